/* A mark: a point in a stream's queue, which the host and other streams can wait for. Thread-safe.
 */
#ifndef ISM_DEVICE_MARK_H
#define ISM_DEVICE_MARK_H

#include "base/wait.h"
#include "core/race.h"
#include "device/stream.h"

struct ism_mark {
    atomic_uint holders;
    atomic_bool
        reached; /* sequentially consistent: it publishes the next three, and earlier work */
    uint64_t time;
    struct ism_race_mark passed;
    enum ism_status failure; /* of earlier work on its stream, not yet reported by then */
    bool moves_failure;
    struct ism_event event;
};

/* Queues a new mark, which the caller holds; NULL after a message. With `moves_failure`, a failure
 * leaves this stream, and goes to those that wait for the mark. Marks are never captured. */
struct ism_mark *ism_mark_queue(struct ism_stream *stream, bool moves_failure);

/* The stream's later tasks run after the mark is reached. */
enum ism_status ism_mark_queue_wait(const char *call, struct ism_mark *mark,
                                    struct ism_stream *stream);

/* False after the deadline (0: none). */
bool ism_mark_await(const char *call, struct ism_mark *mark, uint64_t deadline);

/* For a program that polls: whether it has been reached. */
bool ism_mark_query(const char *call, struct ism_mark *mark);

/* Both take NULL. */
struct ism_mark *ism_mark_hold(struct ism_mark *mark);
void ism_mark_release(struct ism_mark *mark);

#endif
