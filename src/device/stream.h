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

/* A device is only a number that groups streams. Each thread has its own; one that has chosen none
 * follows the process's last choice. The first choice of all takes the earlier streams along. */
int ism_device_current(void);
void ism_device_choose(int device);

/* On the current device. */
enum ism_status ism_stream_create(struct ism_stream **stream);

/* Runs what is queued first. */
void ism_stream_destroy(const char *call, struct ism_stream *stream);

/* What a program holds. */
void *ism_stream_handle(const struct ism_stream *stream);

/* Checks a handle that a program passed. NULL is the current device's default stream, which starts
 * on first use. A forked child has none of its parent's streams. */
enum ism_status ism_stream_find(const char *call, void *handle, struct ism_stream **stream);

/* Waits for one device's default stream, and forgets its failure; and ends those of all devices. */
void ism_stream_drain_default(const char *call, int device);
void ism_stream_end_default(const char *call);

/* Returns `size` bytes for the caller to fill and then submit, or NULL after a message. */
void *ism_task_create(ism_task_body *body, size_t size);

/* A captured task runs from a copy of its bytes at each replay, so its payload owns nothing. What
 * it needs for one run it takes in this hook, which is called whenever it enters a queue, under the
 * stream's lock. If the hook fails, the task is dropped, and that is a failure of the stream. */
typedef enum ism_status ism_task_hook(void *payload, struct ism_stream *stream);
void ism_task_on_queue(void *payload, ism_task_hook *hook);

/* Returns the task's number, from 1; or 0 if it was captured or dropped. */
uint64_t ism_stream_submit(struct ism_stream *stream, void *payload);
uint64_t ism_stream_submit_uncaptured(struct ism_stream *stream, void *payload);

/* Until called with NULL, offers the stream's new tasks to `keeper` instead of running them. If
 * that returns true it owns the task, which it can replay on any stream and in the end discards. */
typedef bool ism_task_keeper(struct ism_stream *stream, void *payload);
void ism_stream_capture(struct ism_stream *stream, ism_task_keeper *keeper);
bool ism_stream_is_capturing(const struct ism_stream *stream);
enum ism_status ism_stream_replay(struct ism_stream *stream, const void *payload);
void ism_task_discard(void *payload);

/* Tasks that are submitted under one `series`, with no other task and no synchronisation between
 * them, may leave work for the last of them to finish. A running task asks whether more follow. */
uint64_t ism_stream_submit_in_series(struct ism_stream *stream, void *payload, const void *series);
bool ism_stream_series_goes_on(struct ism_stream *stream);

/* Whether the caller is the stream's running task, and no kernel: a host function, for example. */
bool ism_stream_runs_caller(const struct ism_stream *stream);

/* Refuses a call that would wait for `stream`, or for any if that is NULL, from inside its work. */
enum ism_status ism_stream_check_wait(const char *call, const struct ism_stream *stream);

/* Waits for the tasks queued so far, until `deadline` (0: for ever). ISM_ERR_TIMEOUT is not logged.
 * Otherwise *failure is the status of the first task that failed since the last such report. */
enum ism_status ism_stream_synchronize(const char *call, struct ism_stream *stream,
                                       uint64_t deadline, enum ism_status *failure);

/* The same for every stream of the current device, without a limit. Returns the failure. */
enum ism_status ism_stream_synchronize_all(const char *call);

/* Waits until that task has run, and reports no failure. The stream must outlive the call. */
void ism_stream_await(const char *call, struct ism_stream *stream, uint64_t task);

/* For a program that polls: whether the tasks queued so far have run. */
bool ism_stream_query(const char *call, struct ism_stream *stream);

/* The failure that a synchronisation would report if it ended now. */
enum ism_status ism_stream_failure(struct ism_stream *stream, bool clear);

/* Whether this stream, or any, has a task queued or running. */
bool ism_stream_is_busy(const struct ism_stream *stream);
bool ism_streams_are_busy(void);

/* Whether a task would run at once: the stream is not busy, and is not being captured. */
bool ism_stream_is_idle(const struct ism_stream *stream);

/* Calls `action` once all streams have run what is queued now, on whichever thread comes last.
 * Never waits. */
void ism_streams_defer(void (*action)(void *argument), void *argument);

/* The threads that run this stream's kernels. */
struct ism_block_pool *ism_stream_block_pool(const struct ism_stream *stream);

/* The copy engine of those kernels: a stream that no program sees, and that starts on first use. */
enum ism_status ism_stream_copier(struct ism_stream *stream, struct ism_stream **copier);

#endif
