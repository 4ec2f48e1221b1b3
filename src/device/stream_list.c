/* The process's streams, the devices that they belong to, and what waits for all of them. */
#include <stdlib.h>

#include "base/handle.h"
#include "base/log.h"
#include "core/jobs.h"
#include "device/block_pool.h"
#include "device/stream_state.h"

enum {
    NO_DEVICE = -1
};

static const struct ism_handle_kind kind = {.name = "stream"};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ism_stream *streams;         /* newest first */
static atomic_int last_device = NO_DEVICE; /* that any thread chose; written under the lock */
static _Thread_local int own_device = NO_DEVICE;

int ism_device_current(void)
{
    const int device = own_device != NO_DEVICE ? own_device : last_device;
    return device != NO_DEVICE ? device : 0;
}

void ism_device_choose(int device)
{
    own_device = device;
    pthread_mutex_lock(&lock);
    if (last_device == NO_DEVICE)
        for (struct ism_stream *stream = streams; stream != NULL; stream = stream->next)
            stream->device = device;
    last_device = device;
    pthread_mutex_unlock(&lock);
}

static void forget_streams(void)
{
    pthread_mutex_init(&lock, NULL);
    streams = NULL;
}

static void watch_forks(void)
{
    ism_process_waits(); /* before a kernel needs them */
    pthread_atfork(NULL, NULL, forget_streams);
}

/* Under the lock. */
static enum ism_status add_stream(bool is_default, struct ism_stream **created)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    struct ism_stream *stream;
    enum ism_status status = ism_stream_start("isomem-stream", &stream);
    if (status != ISM_OK)
        return status;
    if ((stream->pool = ism_block_pool_create()) == NULL)
        status = ism_memory_error("a stream");
    else if ((stream->handle = ism_handle_create(&kind, NULL, stream)) == 0)
        status = ISM_ERR_NO_MEMORY;
    if (status != ISM_OK) {
        ism_stream_stop(stream);
        return status;
    }
    stream->device = ism_device_current();
    stream->is_default = is_default;
    stream->next = streams;
    *created = streams = stream;
    return ISM_OK;
}

enum ism_status ism_stream_create(struct ism_stream **stream)
{
    pthread_mutex_lock(&lock);
    const enum ism_status status = add_stream(false, stream);
    pthread_mutex_unlock(&lock);
    return status;
}

void *ism_stream_handle(const struct ism_stream *stream)
{
    return (void *)stream->handle;
}

/* Takes over the lock. */
static void destroy_and_unlock(const char *call, struct ism_stream *stream)
{
    struct ism_stream **link = &streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    ism_handle_drop(stream->handle);
    pthread_mutex_unlock(&lock);
    ism_stream_await(call, stream, stream->submitted);
    ism_stream_stop(stream);
}

void ism_stream_destroy(const char *call, struct ism_stream *stream)
{
    pthread_mutex_lock(&lock);
    destroy_and_unlock(call, stream);
}

/* Under the lock. NO_DEVICE stands for any. */
static struct ism_stream *default_stream_of(int device)
{
    struct ism_stream *stream = streams;
    while (stream != NULL &&
           (!stream->is_default || (device != NO_DEVICE && stream->device != device)))
        stream = stream->next;
    return stream;
}

enum ism_status ism_stream_find(const char *call, void *handle, struct ism_stream **stream)
{
    if (handle == NULL) {
        pthread_mutex_lock(&lock);
        *stream = default_stream_of(ism_device_current());
        const enum ism_status status = *stream == NULL ? add_stream(true, stream) : ISM_OK;
        pthread_mutex_unlock(&lock);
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

void ism_stream_drain_default(const char *call, int device)
{
    pthread_mutex_lock(&lock);
    struct ism_stream *stream = default_stream_of(device);
    if (stream != NULL)
        pthread_mutex_lock(&stream->lock);
    pthread_mutex_unlock(&lock);
    if (stream != NULL)
        ism_stream_drain_and_unlock(call, stream, 0, &(enum ism_status){ISM_OK});
}

void ism_stream_end_default(const char *call)
{
    pthread_mutex_lock(&lock);
    for (struct ism_stream *stream; (stream = default_stream_of(NO_DEVICE)) != NULL;) {
        destroy_and_unlock(call, stream);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
}

/* This device's newest stream made before `handle`, with its lock taken; NULL if there is none. */
static struct ism_stream *lock_stream_before(uintptr_t handle)
{
    pthread_mutex_lock(&lock);
    const int device = ism_device_current();
    struct ism_stream *stream = streams;
    while (stream != NULL && (stream->handle >= handle || stream->device != device))
        stream = stream->next;
    if (stream != NULL)
        pthread_mutex_lock(&stream->lock);
    pthread_mutex_unlock(&lock);
    return stream;
}

enum ism_status ism_stream_synchronize_all(const char *call)
{
    enum ism_status result = ISM_OK;
    uintptr_t handle = UINTPTR_MAX;
    for (struct ism_stream *stream; (stream = lock_stream_before(handle)) != NULL;) {
        handle = stream->handle;
        enum ism_status failure = ISM_OK;
        ism_stream_drain_and_unlock(call, stream, 0, &failure);
        if (failure != ISM_OK)
            result = failure;
    }
    return result;
}

bool ism_streams_are_busy(void)
{
    pthread_mutex_lock(&lock);
    const struct ism_stream *stream = streams;
    while (stream != NULL && !ism_stream_is_busy(stream))
        stream = stream->next;
    pthread_mutex_unlock(&lock);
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
    pthread_mutex_lock(&lock);
    for (struct ism_stream *stream = streams; stream != NULL; stream = stream->next) {
        struct deferral **task =
            ism_stream_is_busy(stream) ? ism_task_create(let_go, sizeof(struct deferral *)) : NULL;
        if (task == NULL)
            continue;
        *task = deferral;
        deferral->holders++;
        ism_stream_submit_uncaptured(stream, task);
    }
    pthread_mutex_unlock(&lock);
    let_go(&deferral);
} /* NOLINT(clang-analyzer-unix.Malloc): the last holder frees it */
