#include "device/stream.h"

#include <errno.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "device/block_pool.h"

struct task {
    struct task *next;
    ism_task_body *body;
    bool continues_series;
    alignas(max_align_t) unsigned char payload[];
};

/* Both sides of every hand-over are in this process, so they sleep on conditions with no time-out,
 * and an idle stream costs nothing. */
struct ism_stream {
    pthread_mutex_t lock;
    pthread_cond_t queued;
    pthread_cond_t progressed;
    struct task *first;
    struct task **tail;
    const void *open_series; /* that the next task may continue, or NULL */
    uint64_t submitted;
    uint64_t completed;
    unsigned waiters;
    enum ism_status failure;
    bool closing;

    pthread_t thread;
    struct ism_block_pool *pool;
    uint64_t serial; /* in order of creation */
    struct ism_stream *next;
};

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
        pthread_cond_broadcast(&stream->progressed);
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
    ism_block_pool_destroy(stream->pool);
    pthread_cond_destroy(&stream->progressed);
    pthread_cond_destroy(&stream->queued);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

/* Under the registry's lock. */
static enum ism_status add_stream(struct ism_stream **created)
{
    static uint64_t serials;
    struct ism_stream *stream = calloc(1, sizeof *stream);
    struct ism_block_pool *pool = stream != NULL ? ism_block_pool_create() : NULL;
    if (pool == NULL) {
        free(stream);
        return ism_memory_error("a stream");
    }
    stream->pool = pool;
    stream->tail = &stream->first;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&stream->progressed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&stream->queued, NULL);
    pthread_mutex_init(&stream->lock, NULL);

    const enum ism_status status =
        ism_thread_start(&stream->thread, "isomem-stream", serve, stream);
    if (status != ISM_OK) {
        release(stream);
        return status;
    }
    if (serials == 0)
        pthread_atfork(NULL, NULL, forget_streams);
    stream->serial = ++serials;
    stream->next = streams;
    streams = stream;
    *created = stream;
    return ISM_OK;
}

enum ism_status ism_stream_create(struct ism_stream **stream)
{
    pthread_mutex_lock(&registry_lock);
    const enum ism_status status = add_stream(stream);
    pthread_mutex_unlock(&registry_lock);
    return status;
}

static struct ism_stream **link_to(const void *handle)
{
    struct ism_stream **link = &streams;
    while (*link != NULL && *link != handle)
        link = &(*link)->next;
    return link;
}

void ism_stream_destroy(struct ism_stream *stream)
{
    pthread_mutex_lock(&registry_lock);
    *link_to(stream) = stream->next;
    pthread_mutex_unlock(&registry_lock);

    pthread_mutex_lock(&stream->lock);
    stream->closing = true;
    pthread_cond_signal(&stream->queued);
    pthread_mutex_unlock(&stream->lock);
    pthread_join(stream->thread, NULL);
    release(stream);
}

enum ism_status ism_stream_find(const char *call, void *handle, struct ism_stream **stream)
{
    pthread_mutex_lock(&registry_lock);
    const enum ism_status status =
        handle == NULL && default_stream == NULL ? add_stream(&default_stream) : ISM_OK;
    *stream = handle == NULL ? default_stream : *link_to(handle);
    pthread_mutex_unlock(&registry_lock);
    if (status != ISM_OK || *stream != NULL)
        return status;
    return ism_error(ISM_ERR_INVALID,
                     "%s: %p is not a stream, or has been destroyed; pass one from "
                     "aclrtCreateStream, or NULL for the default stream",
                     call, handle);
}

void ism_stream_end_default(void)
{
    pthread_mutex_lock(&registry_lock);
    struct ism_stream *stream = default_stream;
    default_stream = NULL;
    pthread_mutex_unlock(&registry_lock);
    if (stream != NULL)
        ism_stream_destroy(stream);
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

void ism_stream_submit_in_series(struct ism_stream *stream, void *payload, const void *series)
{
    struct task *task = (void *)((char *)payload - offsetof(struct task, payload));
    pthread_mutex_lock(&stream->lock);
    task->continues_series = series != NULL && series == stream->open_series;
    stream->open_series = series;
    *stream->tail = task;
    stream->tail = &task->next;
    stream->submitted++;
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->queued);
}

void ism_stream_submit(struct ism_stream *stream, void *payload)
{
    ism_stream_submit_in_series(stream, payload, NULL);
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

/* Takes over the stream's lock. As a waiter, the caller keeps the stream from being freed. */
static bool drain_and_unlock(struct ism_stream *stream, uint64_t time, enum ism_status *failure)
{
    const struct timespec deadline = ism_timespec(time == ISM_FOREVER ? 0 : ism_now() + time);
    const uint64_t target = stream->submitted;
    int error = 0;
    stream->open_series = NULL;
    stream->waiters++;
    while (stream->completed < target && error != ETIMEDOUT)
        error = time == ISM_FOREVER
                    ? pthread_cond_wait(&stream->progressed, &stream->lock)
                    : pthread_cond_timedwait(&stream->progressed, &stream->lock, &deadline);
    const bool drained = stream->completed >= target;
    if (drained) {
        *failure = stream->failure;
        stream->failure = ISM_OK;
    }
    if (--stream->waiters == 0 && stream->closing)
        pthread_cond_signal(&stream->queued);
    pthread_mutex_unlock(&stream->lock);
    return drained;
}

enum ism_status ism_stream_synchronize(struct ism_stream *stream, uint64_t time,
                                       enum ism_status *failure)
{
    pthread_mutex_lock(&stream->lock);
    return drain_and_unlock(stream, time, failure) ? ISM_OK : ISM_ERR_TIMEOUT;
}

/* The newest stream made before `serial`, with its lock taken; NULL if there is none. */
static struct ism_stream *lock_stream_before(uint64_t serial)
{
    pthread_mutex_lock(&registry_lock);
    struct ism_stream *stream = streams;
    while (stream != NULL && stream->serial >= serial)
        stream = stream->next;
    if (stream != NULL)
        pthread_mutex_lock(&stream->lock);
    pthread_mutex_unlock(&registry_lock);
    return stream;
}

enum ism_status ism_stream_synchronize_all(void)
{
    enum ism_status result = ISM_OK;
    uint64_t serial = UINT64_MAX;
    for (struct ism_stream *stream; (stream = lock_stream_before(serial)) != NULL;) {
        serial = stream->serial;
        enum ism_status failure = ISM_OK;
        drain_and_unlock(stream, ISM_FOREVER, &failure);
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
