/* Streams: ordered queues of tasks, each run by a thread of its own. All calls are thread-safe. */
#ifndef ISM_DEVICE_STREAM_H
#define ISM_DEVICE_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

struct ism_stream;

/* A task logs its own failure. The tasks behind it still run. */
typedef enum ism_status ism_task_body(void *payload);

enum ism_status ism_stream_create(struct ism_stream **stream);

/* Runs what is queued first. */
void ism_stream_destroy(const char *call, struct ism_stream *stream);

/* What a program holds. */
void *ism_stream_handle(const struct ism_stream *stream);

/* Checks a handle that a program passed. NULL is the default stream, which starts on first use. A
 * forked child has none of its parent's streams. */
enum ism_status ism_stream_find(const char *call, void *handle, struct ism_stream **stream);

/* Ends the default stream, if it has started. */
void ism_stream_end_default(const char *call);

/* Returns `size` bytes for the caller to fill and then submit, or NULL after a message. */
void *ism_task_create(ism_task_body *body, size_t size);
/* Returns the task's number, from 1. */
uint64_t ism_stream_submit(struct ism_stream *stream, void *payload);

/* Tasks that are submitted under one `series`, with no other task and no synchronisation between
 * them, may leave work for the last of them to finish. A running task asks whether more follow. */
uint64_t ism_stream_submit_in_series(struct ism_stream *stream, void *payload, const void *series);
bool ism_stream_series_goes_on(struct ism_stream *stream);

/* Refuses a call that would wait for `stream`, or for any if that is NULL, from inside its work. */
enum ism_status ism_stream_check_wait(const char *call, const struct ism_stream *stream);

/* Waits for the tasks queued so far, until `deadline` (0: for ever). ISM_ERR_TIMEOUT is not logged.
 * Otherwise *failure is the status of the first task that failed since the last such report. */
enum ism_status ism_stream_synchronize(const char *call, struct ism_stream *stream,
                                       uint64_t deadline, enum ism_status *failure);

/* The same for every stream, without a limit. Returns the failure. */
enum ism_status ism_stream_synchronize_all(const char *call);

/* Waits until that task has run, and reports no failure. The stream must outlive the call. */
void ism_stream_await(const char *call, struct ism_stream *stream, uint64_t task);

/* Whether any stream has a task queued or running. */
bool ism_streams_are_busy(void);

/* Calls `action` once all streams have run what is queued now, on whichever thread comes last.
 * Never waits. */
void ism_streams_defer(void (*action)(void *argument), void *argument);

/* The threads that run this stream's kernels. */
struct ism_block_pool *ism_stream_block_pool(const struct ism_stream *stream);

/* The copy engine of those kernels: a stream that no program sees, and that starts on first use. */
enum ism_status ism_stream_copier(struct ism_stream *stream, struct ism_stream **copier);

#endif
