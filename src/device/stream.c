#include "device/stream.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/handle.h"
#include "base/log.h"
#include "base/thread.h"
#include "core/jobs.h"
#include "device/block_pool.h"

struct task {
    struct task *next;
    ism_task_body *body;
    bool continues_series;
    alignas(max_align_t) unsigned char payload[];
};

/* Its thread sleeps with no time-out, so an idle stream costs nothing. */
struct ism_stream {
    pthread_mutex_t lock;
    pthread_cond_t queued;
    struct ism_event progressed;
    struct task *first;
    struct task **tail;
    const void *open_series; /* that the next task may continue, or NULL */
    uint64_t submitted;
    _Atomic uint64_t completed; /* sequentially consistent: it publishes the tasks' work */
    unsigned waiters;
    enum ism_status failure;
    bool closing;

    pthread_t thread;
    struct ism_block_pool *pool;
    _Atomic(struct ism_stream *) copier;
    uintptr_t handle; /* later streams have greater ones */
    struct ism_stream *next;
};

static const struct ism_handle_kind kind = {.name = "stream"};
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct ism_stream *streams; /* newest first */
static struct ism_stream *default_stream;

static void *serve(void *argument)
{
    struct ism_stream *stream = argument;
    pthread_mutex_lock(&stream->lock);
    while (stream->first != NULL || !stream->closing) {
        struct task *task = stream->first;
        if (task == NULL) {
            pthread_cond_wait(&stream->queued, &stream->lock);
            continue;
        }
        stream->first = task->next;
        if (stream->first == NULL)
            stream->tail = &stream->first;
        pthread_mutex_unlock(&stream->lock);

        const enum ism_status status = task->body(task->payload);
        free(task);

        pthread_mutex_lock(&stream->lock);
        if (stream->failure == ISM_OK)
            stream->failure = status;
        stream->completed++;
        ism_event_signal_all(&stream->progressed);
    }
    while (stream->waiters > 0)
        pthread_cond_wait(&stream->queued, &stream->lock);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

static void forget_streams(void)
{
    pthread_mutex_init(&registry_lock, NULL);
    streams = NULL;
    default_stream = NULL;
}

static void release(struct ism_stream *stream)
{
    pthread_cond_destroy(&stream->queued);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

static enum ism_status start(const char *name, struct ism_stream **started)
{
    struct ism_stream *stream = calloc(1, sizeof *stream);
    if (stream == NULL)
        return ism_memory_error("a stream");
    stream->tail = &stream->first;
    pthread_cond_init(&stream->queued, NULL);
    pthread_mutex_init(&stream->lock, NULL);
    const enum ism_status status = ism_thread_start(&stream->thread, name, serve, stream);
    if (status == ISM_OK)
        *started = stream;
    else
        release(stream);
    return status;
}

static void stop(struct ism_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    stream->closing = true;
    pthread_cond_signal(&stream->queued);
    pthread_mutex_unlock(&stream->lock);
    pthread_join(stream->thread, NULL);
    if (stream->pool != NULL)
        ism_block_pool_destroy(stream->pool);
    if (stream->copier != NULL)
        stop(stream->copier);
    release(stream);
}

static void watch_forks(void)
{
    ism_process_waits(); /* before a kernel needs them */
    pthread_atfork(NULL, NULL, forget_streams);
}

/* Under the registry's lock. */
static enum ism_status add_stream(struct ism_stream **created)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    struct ism_stream *stream;
    enum ism_status status = start("isomem-stream", &stream);
    if (status != ISM_OK)
        return status;
    if ((stream->pool = ism_block_pool_create()) == NULL)
        status = ism_memory_error("a stream");
    else if ((stream->handle = ism_handle_create(&kind, NULL, stream)) == 0)
        status = ISM_ERR_NO_MEMORY;
    if (status != ISM_OK) {
        stop(stream);
        return status;
    }
    stream->next = streams;
    *created = streams = stream;
    return ISM_OK;
}

enum ism_status ism_stream_create(struct ism_stream **stream)
{
    pthread_mutex_lock(&registry_lock);
    const enum ism_status status = add_stream(stream);
    pthread_mutex_unlock(&registry_lock);
    return status;
}

void *ism_stream_handle(const struct ism_stream *stream)
{
    return (void *)stream->handle;
}

enum ism_status ism_stream_copier(struct ism_stream *stream, struct ism_stream **copier)
{
    if ((*copier = stream->copier) != NULL)
        return ISM_OK;
    pthread_mutex_lock(&stream->lock);
    const enum ism_status status =
        (*copier = stream->copier) != NULL ? ISM_OK : start("isomem-copy", copier);
    stream->copier = *copier;
    pthread_mutex_unlock(&stream->lock);
    return status;
}

void ism_stream_destroy(const char *call, struct ism_stream *stream)
{
    pthread_mutex_lock(&registry_lock);
    struct ism_stream **link = &streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    ism_handle_drop(stream->handle);
    pthread_mutex_unlock(&registry_lock);

    pthread_mutex_lock(&stream->lock);
    const uint64_t last = stream->submitted;
    pthread_mutex_unlock(&stream->lock);
    ism_stream_await(call, stream, last);
    stop(stream);
}

enum ism_status ism_stream_find(const char *call, void *handle, struct ism_stream **stream)
{
    if (handle == NULL) {
        pthread_mutex_lock(&registry_lock);
        const enum ism_status status =
            default_stream == NULL ? add_stream(&default_stream) : ISM_OK;
        *stream = default_stream;
        pthread_mutex_unlock(&registry_lock);
        return status;
    }
    const struct ism_handle_slot *slot = ism_handle_find(&kind, (uintptr_t)handle);
    *stream = slot != NULL ? slot->object : NULL;
    if (slot != NULL)
        return ISM_OK;

    return ism_error(ISM_ERR_INVALID,
                     "%s: %p is not a stream, or has been destroyed; pass one from "
                     "aclrtCreateStream, or NULL for the default stream",
                     call, handle);
}

void ism_stream_end_default(const char *call)
{
    pthread_mutex_lock(&registry_lock);
    struct ism_stream *stream = default_stream;
    default_stream = NULL;
    pthread_mutex_unlock(&registry_lock);
    if (stream != NULL)
        ism_stream_destroy(call, stream);
}

void *ism_task_create(ism_task_body *body, size_t size)
{
    struct task *task = malloc(sizeof *task + size);
    if (task == NULL)
        return (void)ism_memory_error("a stream's task"), NULL;
    task->next = NULL;
    task->body = body;
    return task->payload;
}

uint64_t ism_stream_submit_in_series(struct ism_stream *stream, void *payload, const void *series)
{
    struct task *task = (void *)((char *)payload - offsetof(struct task, payload));
    pthread_mutex_lock(&stream->lock);
    task->continues_series = series != NULL && series == stream->open_series;
    stream->open_series = series;
    *stream->tail = task;
    stream->tail = &task->next;
    const uint64_t number = ++stream->submitted;
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->queued);
    return number;
}

uint64_t ism_stream_submit(struct ism_stream *stream, void *payload)
{
    return ism_stream_submit_in_series(stream, payload, NULL);
}

bool ism_stream_series_goes_on(struct ism_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    const bool goes_on = stream->first != NULL && stream->first->continues_series;
    pthread_mutex_unlock(&stream->lock);
    return goes_on;
}

enum ism_status ism_stream_check_wait(const char *call, const struct ism_stream *stream)
{
    if (!ism_block_pool_includes_caller(stream != NULL ? stream->pool : NULL))
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: a kernel or its exception callback could wait for itself here; make the "
                     "call on the host, after the launch",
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
    return ism_wait_end(&wait) == ISM_OK;
}

void ism_stream_await(const char *call, struct ism_stream *stream, uint64_t task)
{
    await(call, stream, task, 0);
}

/* Takes over the stream's lock. As a waiter, the caller keeps the stream from being freed. */
static bool drain_and_unlock(const char *call, struct ism_stream *stream, uint64_t deadline,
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
        pthread_cond_signal(&stream->queued);
    pthread_mutex_unlock(&stream->lock);
    return drained;
}

enum ism_status ism_stream_synchronize(const char *call, struct ism_stream *stream,
                                       uint64_t deadline, enum ism_status *failure)
{
    pthread_mutex_lock(&stream->lock);
    return drain_and_unlock(call, stream, deadline, failure) ? ISM_OK : ISM_ERR_TIMEOUT;
}

/* The newest stream made before `handle`, with its lock taken; NULL if there is none. */
static struct ism_stream *lock_stream_before(uintptr_t handle)
{
    pthread_mutex_lock(&registry_lock);
    struct ism_stream *stream = streams;
    while (stream != NULL && stream->handle >= handle)
        stream = stream->next;
    if (stream != NULL)
        pthread_mutex_lock(&stream->lock);
    pthread_mutex_unlock(&registry_lock);
    return stream;
}

enum ism_status ism_stream_synchronize_all(const char *call)
{
    enum ism_status result = ISM_OK;
    uintptr_t handle = UINTPTR_MAX;
    for (struct ism_stream *stream; (stream = lock_stream_before(handle)) != NULL;) {
        handle = stream->handle;
        enum ism_status failure = ISM_OK;
        drain_and_unlock(call, stream, 0, &failure);
        if (failure != ISM_OK)
            result = failure;
    }
    return result;
}

static bool is_busy(struct ism_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    const bool busy = stream->completed < stream->submitted;
    pthread_mutex_unlock(&stream->lock);
    return busy;
}

bool ism_streams_are_busy(void)
{
    pthread_mutex_lock(&registry_lock);
    struct ism_stream *stream = streams;
    while (stream != NULL && !is_busy(stream))
        stream = stream->next;
    pthread_mutex_unlock(&registry_lock);
    return stream != NULL;
}

struct deferral {
    atomic_uint holders; /* sequentially consistent, so the last one sees the work of all */
    void (*action)(void *argument);
    void *argument;
};

static enum ism_status let_go(void *payload)
{
    struct deferral *deferral = *(struct deferral **)payload;
    if (--deferral->holders == 0) {
        deferral->action(deferral->argument);
        free(deferral);
    }
    return ISM_OK;
}

void ism_streams_defer(void (*action)(void *argument), void *argument)
{
    struct deferral *deferral = malloc(sizeof *deferral);
    if (deferral == NULL) {
        (void)ism_memory_error("a stream's task");
        action(argument);
        return;
    }
    *deferral = (struct deferral){1, action, argument};
    pthread_mutex_lock(&registry_lock);
    for (struct ism_stream *stream = streams; stream != NULL; stream = stream->next) {
        struct deferral **task =
            is_busy(stream) ? ism_task_create(let_go, sizeof(struct deferral *)) : NULL;
        if (task == NULL)
            continue;
        *task = deferral;
        deferral->holders++;
        ism_stream_submit(stream, task);
    }
    pthread_mutex_unlock(&registry_lock);
    let_go(&deferral);
} /* NOLINT(clang-analyzer-unix.Malloc): the last holder frees it */

struct ism_block_pool *ism_stream_block_pool(const struct ism_stream *stream)
{
    return stream->pool;
}
