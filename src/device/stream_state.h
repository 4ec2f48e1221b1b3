/* What stream.c, which runs one stream, shares with stream_list.c, which knows them all. */
#ifndef ISM_DEVICE_STREAM_STATE_H
#define ISM_DEVICE_STREAM_STATE_H

#include "base/wait.h"
#include "device/stream.h"

struct ism_stream_task;

struct ism_stream {
    pthread_mutex_t lock;
    struct ism_stream_task *first;
    struct ism_stream_task **tail;
    const void *open_series; /* that the next task may continue, or NULL */
    enum ism_status failure;
    unsigned waiters;
    pthread_cond_t waiters_left;

    /* Written under the lock. They are sequentially consistent: `completed` publishes the tasks'
     * work. */
    _Atomic uint64_t submitted;
    _Atomic uint64_t completed;
    atomic_bool closing;
    struct ism_event queued;
    struct ism_event progressed;

    pthread_t thread;
    struct ism_block_pool *pool;
    _Atomic(struct ism_stream *) copier;
    _Atomic(ism_task_keeper *) keeper;

    /* Under the list's lock. */
    uintptr_t handle; /* later streams have greater ones */
    int device;
    bool is_default;
    struct ism_stream *next;
};

enum ism_status ism_stream_start(const char *name, struct ism_stream **started);
void ism_stream_stop(struct ism_stream *stream);

/* Takes over the stream's lock, and so keeps it from being freed. False after the deadline. */
bool ism_stream_drain_and_unlock(const char *call, struct ism_stream *stream, uint64_t deadline,
                                 enum ism_status *failure);

#endif
