#include "hccl/thread.h"

#include <stdlib.h>
#include <string.h>

#include "device/stream.h"

enum {
    MOST_THREADS = 1024,
    MOST_NOTIFIES = 1024
};

struct queued_task {
    struct ism_hccl_thread *thread;
    uint64_t thread_handle;
    struct ism_stream *stream;
    struct ism_hccl_task task;
};

HcclResult ism_hccl_thread_find(const char *call, const struct ism_comm *comm, uint64_t handle,
                                struct ism_hccl_thread **thread)
{
    void *object = NULL;
    const HcclResult result = ism_hccl_handle_find(call, comm, ISM_HCCL_THREAD, handle, &object);
    *thread = object;
    return result;
}

static enum ism_status settle(const char *call, struct ism_hccl_thread *thread)
{
    if (!thread->lingers)
        return ISM_OK;
    thread->lingers = false;
    return ism_quiet_network(&thread->comm->job, call,
                             thread->ordered_on != NULL ? thread->ordered_on->peer : ISM_ALL_PES);
}

/* The network keeps the writes and records of one channel in order, and the peer cannot answer
 * them early. Anything else must wait for a round trip. */
static bool may_follow_at_once(const struct ism_hccl_thread *thread,
                               const struct ism_hccl_task *task)
{
    if (task->operation.call.nonblocking && thread->ordered_on == NULL)
        return true;
    return task->channel != NULL && task->channel == thread->ordered_on &&
           !task->operation.call.nonblocking &&
           (task->kind == ISM_TASK_WAIT || ism_task_lingers(task));
}

static enum ism_status run_in_order(struct ism_hccl_thread *thread,
                                    const struct ism_hccl_task *task)
{
    const enum ism_status status =
        may_follow_at_once(thread, task) ? ISM_OK : settle(task->operation.call.name, thread);
    if (status != ISM_OK)
        return status;
    if (ism_task_lingers(task)) {
        thread->lingers = true;
        thread->ordered_on = task->operation.call.nonblocking ? NULL : task->channel;
    }
    return ism_task_run(task);
}

/* Work that follows a failed wait would use data that has not come, so it is dropped. */
static enum ism_status run_task(void *payload)
{
    const struct queued_task *queued = payload;
    struct ism_hccl_thread *thread = queued->thread;
    enum ism_status status = thread->failure;
    if (status == ISM_OK && (status = run_in_order(thread, &queued->task)) != ISM_OK)
        thread->failure = status;
    /* A kernel, a copy or a synchronisation that comes next must find the work complete. */
    if (thread->lingers && !ism_stream_series_goes_on(queued->stream))
        settle(queued->task.operation.call.name, thread);
    thread->queued--; /* the last use: ism_hccl_threads_finish may now free the communicator */
    return status;
}

static enum ism_status stream_of(const char *call, const struct ism_hccl_thread *thread,
                                 struct ism_stream **stream)
{
    *stream = thread->own_stream;
    return *stream != NULL ? ISM_OK : ism_stream_find(call, thread->lent_stream, stream);
}

/* Counts rather than a flag, so that no caller goes ahead while another one's quiet is under way.
 * A late store of a lower count only costs one more quiet. */
static enum ism_status end_nbi_run(const char *call, struct ism_comm *comm)
{
    const uint64_t started = comm->nbi_started;
    if (started == comm->nbi_completed)
        return ISM_OK;
    const enum ism_status status = ism_quiet_network(&comm->job, call, ISM_ALL_PES);
    if (status == ISM_OK)
        comm->nbi_completed = started;
    return status;
}

/* The communicators in which thread 0 has ever left a transfer under way. */
static pthread_rwlock_t unfenced_lock = PTHREAD_RWLOCK_INITIALIZER;
static LIST_HEAD(, ism_comm) unfenced;

static void list_unfenced(struct ism_comm *comm, bool listed)
{
    pthread_rwlock_wrlock(&unfenced_lock);
    if (listed && !comm->is_unfenced)
        LIST_INSERT_HEAD(&unfenced, comm, unfenced_link);
    else if (!listed && comm->is_unfenced)
        LIST_REMOVE(comm, unfenced_link);
    comm->is_unfenced = listed;
    pthread_rwlock_unlock(&unfenced_lock);
}

enum ism_status ism_hccl_fence_thread_zero(const char *call)
{
    enum ism_status status = ISM_OK;
    pthread_rwlock_rdlock(&unfenced_lock);
    for (struct ism_comm *comm = LIST_FIRST(&unfenced); comm != NULL && status == ISM_OK;
         comm = LIST_NEXT(comm, unfenced_link))
        status = end_nbi_run(call, comm);
    pthread_rwlock_unlock(&unfenced_lock);
    return status;
}

/* Of the transfers, only nonblocking ones outlast the call, and no other work may overtake them. */
static enum ism_status run_at_once(const struct ism_hccl_task *task)
{
    struct ism_comm *comm = task->comm;
    enum ism_status status =
        task->operation.call.nonblocking ? ISM_OK : end_nbi_run(task->operation.call.name, comm);
    if (status == ISM_OK)
        status = ism_task_run(task);
    if (status != ISM_OK || task->operation.kind == ISM_UPDATE || !ism_task_lingers(task))
        return status;
    if (!task->operation.call.nonblocking)
        return ism_quiet_network(&comm->job, task->operation.call.name, task->channel->peer);
    if (!comm->is_unfenced)
        list_unfenced(comm, true);
    comm->nbi_started++;
    return ISM_OK;
}

/* A graph may outlive the communicator. */
static enum ism_status count_task(void *payload, struct ism_stream *stream)
{
    struct queued_task *queued = payload;
    if (ism_hccl_thread_find(queued->task.operation.call.name, NULL, queued->thread_handle,
                             &queued->thread) != HCCL_SUCCESS)
        return ISM_ERR_INVALID;
    queued->stream = stream;
    queued->thread->queued++;
    return ISM_OK;
}

/* For an AICPU kernel on the thread's own stream. Queued, its work would run behind what the host
 * has launched since, and after the synchronisation that is meant to cover it. */
static enum ism_status run_in_place(struct ism_hccl_thread *thread,
                                    const struct ism_hccl_task *task)
{
    const enum ism_status status = run_in_order(thread, task);
    return status != ISM_OK ? status : settle(task->operation.call.name, thread);
}

enum ism_status ism_hccl_submit(struct ism_hccl_thread *thread, const struct ism_hccl_task *task)
{
    if (thread == NULL)
        return run_at_once(task);
    struct ism_stream *stream;
    const enum ism_status status = stream_of(task->operation.call.name, thread, &stream);
    if (status != ISM_OK)
        return status;
    if (ism_stream_runs_caller(stream))
        return run_in_place(thread, task);
    struct queued_task *queued = ism_task_create(run_task, sizeof *queued);
    if (queued == NULL)
        return ISM_ERR_NO_MEMORY;
    *queued = (struct queued_task){.thread_handle = thread->handle, .task = *task};
    ism_task_on_queue(queued, count_task);
    ism_stream_submit_in_series(stream, queued, thread);
    return ISM_OK;
}

enum ism_status ism_hccl_synchronize(const char *call, struct ism_hccl_thread *thread)
{
    struct ism_stream *stream;
    enum ism_status status = stream_of(call, thread, &stream);
    if (status == ISM_OK)
        status = ism_stream_check_wait(call, stream);
    if (status != ISM_OK)
        return status;
    if (ism_stream_is_capturing(stream))
        return ism_error(ISM_ERR_INVALID,
                         "%s: the thread's stream is being captured, so its work does not run yet; "
                         "call aclmdlRICaptureEnd first",
                         call);
    enum ism_status stream_failure = ISM_OK;
    ism_stream_synchronize(call, stream, 0, &stream_failure);
    status = atomic_exchange(&thread->failure, ISM_OK);
    if (status != ISM_OK || stream_failure == ISM_OK || thread->own_stream != NULL)
        return status;
    return ism_error(ISM_ERR_CANCELLED,
                     "%s: other work on the thread's stream has failed; see its message", call);
}

enum ism_status ism_hccl_fence(const char *call, struct ism_hccl_thread *thread)
{
    struct ism_stream *stream;
    const enum ism_status status = stream_of(call, thread, &stream);
    if (status != ISM_OK)
        return status;
    return ism_stream_is_capturing(stream) || ism_stream_runs_caller(stream)
               ? ism_hccl_submit(thread, &(struct ism_hccl_task){.kind = ISM_TASK_FENCE,
                                                                 .comm = thread->comm,
                                                                 .operation.call.name = call})
               : ism_hccl_synchronize(call, thread);
}

static void free_newest(struct ism_comm *comm)
{
    struct ism_hccl_thread *thread = comm->threads;
    comm->threads = thread->next;
    comm->n_threads--;
    if (thread->own_stream != NULL)
        ism_stream_destroy("HcclCommDestroy", thread->own_stream);
    if (thread->handle != 0)
        ism_handle_drop(thread->handle);
    free(thread);
}

enum ism_status ism_hccl_threads_finish(const char *call, struct ism_comm *comm)
{
    enum ism_status failure = ISM_OK;
    /* Not through the streams, since the program may have destroyed its own. */
    for (const struct ism_hccl_thread *at = comm->threads; at != NULL; at = at->next) {
        struct ism_wait wait = ism_wait_begin(&comm->job.waits, call, ISM_NO_PEER);
        while (at->queued != 0)
            ism_wait_pause(&wait);
        ism_wait_end(&wait);
        if (at->failure != ISM_OK)
            failure = at->failure;
    }
    while (comm->threads != NULL)
        free_newest(comm);
    list_unfenced(comm, false);
    return failure;
}

/* Under the lock. What fails leaves nothing. */
static enum ism_status add_thread(struct ism_comm *comm, uint32_t notifies, bool owns_stream)
{
    struct ism_hccl_thread *thread =
        calloc(1, sizeof *thread + notifies * sizeof thread->notifies[0]);
    if (thread == NULL)
        return ism_memory_error("an HCCL thread");
    thread->comm = comm;
    thread->n_notifies = notifies;
    thread->next = comm->threads;
    comm->threads = thread;
    comm->n_threads++;
    enum ism_status status = owns_stream ? ism_stream_create(&thread->own_stream) : ISM_OK;
    if (status == ISM_OK)
        status = ism_hccl_handle_create(comm, ISM_HCCL_THREAD, thread, &thread->handle);
    if (status != ISM_OK)
        free_newest(comm);
    return status;
}

/* Under the lock. All or none. */
static enum ism_status add_threads(const char *call, struct ism_comm *comm, uint32_t count,
                                   uint32_t notifies, bool own_streams, ThreadHandle *handles)
{
    const unsigned before = comm->n_threads;
    if (count > MOST_THREADS - before)
        return ism_error(ISM_ERR_LIMIT,
                         "%s: %u threads on top of %u pass a communicator's limit of %d; acquire "
                         "threads once, and keep their handles",
                         call, count, before, MOST_THREADS);
    enum ism_status status = ISM_OK;
    for (uint32_t i = 0; i < count && status == ISM_OK; i++)
        status = add_thread(comm, notifies, own_streams);
    while (status != ISM_OK && comm->n_threads > before)
        free_newest(comm);
    const struct ism_hccl_thread *thread = comm->threads;
    for (uint32_t i = count; i-- > 0 && status == ISM_OK; thread = thread->next)
        handles[i] = thread->handle;
    return status;
}

static HcclResult check_request(const char *call, HcclComm handle, CommEngine engine,
                                uint32_t notifies, const ThreadHandle *threads,
                                struct ism_comm **comm)
{
    if (threads == NULL)
        return ism_hccl_refuse_null(call, "the place for the threads");
    const HcclResult result = ism_comm_find(call, handle, comm);
    if (result != HCCL_SUCCESS)
        return result;
    if (ism_check_engine(call, engine) != HCCL_SUCCESS)
        return HCCL_E_PARA;
    if (notifies > MOST_NOTIFIES)
        return ism_error(HCCL_E_PARA, "%s: %u notifies for a thread; use at most %d", call,
                         notifies, MOST_NOTIFIES);
    return HCCL_SUCCESS;
}

HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count,
                             uint32_t notifies_per_thread, ThreadHandle *threads)
{
    struct ism_comm *found;
    const HcclResult result =
        check_request(__func__, comm, engine, notifies_per_thread, threads, &found);
    if (result != HCCL_SUCCESS)
        return result;
    if (!ism_engine_has_threads(engine))
        return ism_error(HCCL_E_PARA,
                         "%s: engine %d (%s) has no threads; use COMM_ENGINE_CPU_TS or _AICPU_TS, "
                         "or pass thread 0 to the Hcomm calls",
                         __func__, engine, ism_engine_name(engine));
    if (count == 0)
        return ism_error(HCCL_E_PARA, "%s: the count is 0; use 1 to %d", __func__, MOST_THREADS);
    pthread_mutex_lock(&found->lock);
    const enum ism_status status =
        add_threads(__func__, found, count, notifies_per_thread, true, threads);
    pthread_mutex_unlock(&found->lock);
    return ism_hccl_result(status);
}

HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle *thread)
{
    struct ism_comm *found;
    const HcclResult result = check_request(__func__, comm, engine, notifies, thread, &found);
    if (result != HCCL_SUCCESS)
        return result;
    enum ism_status status = ism_stream_find(__func__, stream, &(struct ism_stream *){NULL});
    pthread_mutex_lock(&found->lock);
    const struct ism_hccl_thread *known = found->threads;
    while (known != NULL && (known->own_stream != NULL || known->lent_stream != stream ||
                             known->n_notifies < notifies))
        known = known->next;
    if (status == ISM_OK && known != NULL)
        *thread = known->handle;
    else if (status == ISM_OK &&
             (status = add_threads(__func__, found, 1, notifies, false, thread)) == ISM_OK)
        found->threads->lent_stream = stream;
    pthread_mutex_unlock(&found->lock);
    return ism_hccl_result(status);
}

HcclResult HcclThreadExportToCommEngine(HcclComm comm, uint32_t count, const ThreadHandle *threads,
                                        CommEngine engine, ThreadHandle *exported)
{
    if (threads == NULL)
        return ism_hccl_refuse_null(__func__, "the list of threads");
    struct ism_comm *found;
    HcclResult result = check_request(__func__, comm, engine, 0, exported, &found);
    for (uint32_t i = 0; i < count && result == HCCL_SUCCESS; i++)
        result = ism_hccl_thread_find(__func__, found, threads[i], &(struct ism_hccl_thread *){0});
    if (result == HCCL_SUCCESS)
        memmove(exported, threads, count * sizeof *threads);
    return result;
}
