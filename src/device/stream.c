/* One stream: its queue, its thread, and the waits for it. */
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/thread.h"
#include "core/jobs.h"
#include "core/race.h"
#include "device/block_pool.h"
#include "device/stream_state.h"

struct ism_stream_task {
    struct ism_stream_task *next;
    ism_task_body *body;
    ism_task_hook *on_queue;
    size_t size;
    const void *series;
    bool continues_series;
    struct ism_race_mark queued;
    alignas(max_align_t) unsigned char payload[];
};

static _Thread_local const struct ism_stream *served;

static struct ism_stream_task *task_of(const void *payload)
{
    return (void *)((const char *)payload - offsetof(struct ism_stream_task, payload));
}

/* NULL once the stream is to end. Waking a sleeper costs more than most tasks do, so this waits as
 * the host does: it yields for a moment, and only then sleeps, with no time-out. */
static struct ism_stream_task *take_task(struct ism_stream *stream)
{
    struct ism_wait wait = ism_wait_begin(ism_process_waits(), NULL, ISM_NO_PEER);
    wait.event = &stream->queued;
    while (!ism_stream_is_busy(stream) && !stream->closing)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);

    pthread_mutex_lock(&stream->lock);
    struct ism_stream_task *task = stream->first;
    if (task != NULL && (stream->first = task->next) == NULL)
        stream->tail = &stream->first;
    pthread_mutex_unlock(&stream->lock);
    return task;
}

/* To the race checker, the copy engine's work is that of the blocks that ask for it. */
static bool is_the_programs(const struct ism_stream *stream)
{
    return stream->pool != NULL;
}

static void run_task(struct ism_stream *stream, struct ism_stream_task *task)
{
    if (is_the_programs(stream))
        ISM_RACE(task_begins, task->queued);
    const enum ism_status status = task->body(task->payload);
    free(task);
    if (is_the_programs(stream))
        ISM_RACE_RELEASE(stream);
    pthread_mutex_lock(&stream->lock);
    if (stream->failure == ISM_OK)
        stream->failure = status;
    stream->completed++;
    pthread_mutex_unlock(&stream->lock);
    ism_event_signal_all(&stream->progressed);
}

static void *serve(void *argument)
{
    struct ism_stream *stream = argument;
    served = stream;
    for (struct ism_stream_task *task; (task = take_task(stream)) != NULL;)
        run_task(stream, task);
    return NULL;
}

static void release(struct ism_stream *stream)
{
    pthread_cond_destroy(&stream->waiters_left);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

enum ism_status ism_stream_start(const char *name, struct ism_stream **started)
{
    struct ism_stream *stream = calloc(1, sizeof *stream);
    if (stream == NULL)
        return ism_memory_error("a stream");
    stream->tail = &stream->first;
    pthread_cond_init(&stream->waiters_left, NULL);
    pthread_mutex_init(&stream->lock, NULL);
    const enum ism_status status = ism_thread_start(&stream->thread, name, serve, stream);
    if (status == ISM_OK)
        *started = stream;
    else
        release(stream);
    return status;
}

void ism_stream_stop(struct ism_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    stream->closing = true;
    while (stream->waiters > 0)
        pthread_cond_wait(&stream->waiters_left, &stream->lock);
    pthread_mutex_unlock(&stream->lock);
    ism_event_signal_all(&stream->queued);
    pthread_join(stream->thread, NULL);
    if (stream->pool != NULL)
        ism_block_pool_destroy(stream->pool);
    if (stream->copier != NULL)
        ism_stream_stop(stream->copier);
    release(stream);
}

enum ism_status ism_stream_copier(struct ism_stream *stream, struct ism_stream **copier)
{
    if ((*copier = stream->copier) != NULL)
        return ISM_OK;
    pthread_mutex_lock(&stream->lock);
    const enum ism_status status =
        (*copier = stream->copier) != NULL ? ISM_OK : ism_stream_start("isomem-copy", copier);
    stream->copier = *copier;
    pthread_mutex_unlock(&stream->lock);
    return status;
}

struct ism_block_pool *ism_stream_block_pool(const struct ism_stream *stream)
{
    return stream->pool;
}

void *ism_task_create(ism_task_body *body, size_t size)
{
    struct ism_stream_task *task = malloc(sizeof *task + size);
    if (task == NULL)
        return (void)ism_memory_error("a stream's task"), NULL;
    *task = (struct ism_stream_task){.body = body, .size = size};
    return task->payload;
}

void ism_task_on_queue(void *payload, ism_task_hook *hook)
{
    task_of(payload)->on_queue = hook;
}

void ism_task_discard(void *payload)
{
    free(task_of(payload));
}

/* Every task enters a queue here. One that its hook refuses is freed. */
static enum ism_status enqueue(struct ism_stream *stream, struct ism_stream_task *task,
                               uint64_t *number)
{
    task->queued = ism_race_mark();
    pthread_mutex_lock(&stream->lock);
    const enum ism_status status =
        task->on_queue != NULL ? task->on_queue(task->payload, stream) : ISM_OK;
    if (status == ISM_OK) {
        task->continues_series = task->series != NULL && task->series == stream->open_series;
        stream->open_series = task->series;
        *stream->tail = task;
        stream->tail = &task->next;
        *number = ++stream->submitted;
    } else {
        if (stream->failure == ISM_OK)
            stream->failure = status;
        free(task);
    }
    pthread_mutex_unlock(&stream->lock);
    ism_event_signal_all(&stream->queued);
    return status;
}

uint64_t ism_stream_submit_uncaptured(struct ism_stream *stream, void *payload)
{
    uint64_t number = 0;
    enqueue(stream, task_of(payload), &number);
    return number;
}

uint64_t ism_stream_submit_in_series(struct ism_stream *stream, void *payload, const void *series)
{
    task_of(payload)->series = series;
    ism_task_keeper *const keep = stream->keeper;
    return keep != NULL && keep(stream, payload) ? 0
                                                 : ism_stream_submit_uncaptured(stream, payload);
}

uint64_t ism_stream_submit(struct ism_stream *stream, void *payload)
{
    return ism_stream_submit_in_series(stream, payload, NULL);
}

enum ism_status ism_stream_replay(struct ism_stream *stream, const void *payload)
{
    const struct ism_stream_task *task = task_of(payload);
    void *copy = ism_task_create(task->body, task->size);
    if (copy == NULL)
        return ISM_ERR_NO_MEMORY;
    return enqueue(stream, memcpy(task_of(copy), task, sizeof *task + task->size), &(uint64_t){0});
}

void ism_stream_capture(struct ism_stream *stream, ism_task_keeper *keeper)
{
    stream->keeper = keeper;
}

bool ism_stream_is_capturing(const struct ism_stream *stream)
{
    return stream->keeper != NULL;
}

bool ism_stream_series_goes_on(struct ism_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    const bool goes_on = stream->first != NULL && stream->first->continues_series;
    pthread_mutex_unlock(&stream->lock);
    return goes_on;
}

enum ism_status ism_stream_failure(struct ism_stream *stream, bool clear)
{
    pthread_mutex_lock(&stream->lock);
    const enum ism_status failure = stream->failure;
    if (clear)
        stream->failure = ISM_OK;
    pthread_mutex_unlock(&stream->lock);
    return failure;
}

bool ism_stream_is_busy(const struct ism_stream *stream)
{
    const uint64_t submitted = stream->submitted;
    return stream->completed < submitted;
}

bool ism_stream_is_idle(const struct ism_stream *stream)
{
    return !ism_stream_is_busy(stream) && !ism_stream_is_capturing(stream);
}

bool ism_stream_runs_caller(const struct ism_stream *stream)
{
    return served == stream && !ism_block_pool_includes_caller(NULL);
}

enum ism_status ism_stream_check_wait(const char *call, const struct ism_stream *stream)
{
    const bool serves = served != NULL && (stream == NULL || stream == served);
    if (!serves && !ism_block_pool_includes_caller(stream != NULL ? stream->pool : NULL))
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: a kernel or its exception callback could wait for itself here, as could "
                     "a host function; make the call on the host, after the launch",
                     call);
}

static void explain(const void *subject, struct ism_text *text)
{
    const struct ism_stream *stream = subject;
    ism_text_add(text, "waiting for the work on %s",
                 stream->pool != NULL ? "a stream" : "the copy engine");
}

static bool await(const char *call, struct ism_stream *stream, uint64_t task, uint64_t deadline)
{
    struct ism_wait wait = ism_wait_begin(ism_process_waits(), call, ISM_NO_PEER);
    wait.event = &stream->progressed;
    wait.deadline = deadline;
    wait.ignores_cancel = true;
    wait.explain = explain;
    wait.subject = stream;
    while (stream->completed < task && ism_wait_pause(&wait)) {
    }
    if (is_the_programs(stream))
        ISM_RACE_ACQUIRE(stream);
    return ism_wait_end(&wait) == ISM_OK;
}

void ism_stream_await(const char *call, struct ism_stream *stream, uint64_t task)
{
    await(call, stream, task, 0);
}

bool ism_stream_query(const char *call, struct ism_stream *stream)
{
    const uint64_t last = stream->submitted;
    if (stream->completed >= last)
        return await(call, stream, last, 0);
    ism_wait_once(ism_process_waits());
    return false;
}

bool ism_stream_drain_and_unlock(const char *call, struct ism_stream *stream, uint64_t deadline,
                                 enum ism_status *failure)
{
    const uint64_t last = stream->submitted;
    stream->open_series = NULL;
    stream->waiters++;
    pthread_mutex_unlock(&stream->lock);
    const bool drained = await(call, stream, last, deadline);
    pthread_mutex_lock(&stream->lock);
    if (drained) {
        *failure = stream->failure;
        stream->failure = ISM_OK;
    }
    if (--stream->waiters == 0 && stream->closing)
        pthread_cond_signal(&stream->waiters_left);
    pthread_mutex_unlock(&stream->lock);
    return drained;
}

enum ism_status ism_stream_synchronize(const char *call, struct ism_stream *stream,
                                       uint64_t deadline, enum ism_status *failure)
{
    pthread_mutex_lock(&stream->lock);
    return ism_stream_drain_and_unlock(call, stream, deadline, failure) ? ISM_OK : ISM_ERR_TIMEOUT;
}
