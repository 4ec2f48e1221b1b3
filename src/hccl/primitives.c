/* The Hcomm calls that wait, order, or stay within the rank. Each checks a task, and hands it to a
 * thread. */
#include "hccl/primitives.h"

#include "device/memory.h"
#include "hccl/reduce.h"

HcclResult ism_hcomm_begin(const char *call, const ThreadHandle *thread_handle,
                           ChannelHandle channel_handle, struct ism_hccl_task *task,
                           struct ism_hccl_thread **thread)
{
    *thread = NULL;
    const HcclResult result = ism_hccl_channel_find(call, NULL, channel_handle, &task->channel);
    if (result != HCCL_SUCCESS)
        return result;
    task->comm = task->channel->comm;
    task->operation.call = task->channel->hints;
    task->operation.call.name = call;
    if (thread_handle == NULL ||
        (*thread_handle == 0 && !ism_engine_has_threads(ism_channel_engine(task->channel))))
        return HCCL_SUCCESS;
    return ism_hccl_thread_find(call, task->comm, *thread_handle, thread);
}

static int32_t code(enum ism_status status)
{
    return (int32_t)ism_hccl_result(status);
}

enum ism_status ism_hcomm_check_notify(const char *call, uint32_t index,
                                       const struct ism_channel_info *end, int rank)
{
    if (index < end->notifies)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: there is no notify %u: the channel has %u on rank %d; use a lower index, "
                     "or raise notifyNum there",
                     call, index, end->notifies, rank);
}

static int32_t wait_on_channel(const char *call, const ThreadHandle *thread, ChannelHandle channel,
                               uint32_t index, uint32_t seconds)
{
    struct ism_hccl_task task = {.kind = ISM_TASK_WAIT, .index = index, .seconds = seconds};
    struct ism_hccl_thread *queue;
    const HcclResult result = ism_hcomm_begin(call, thread, channel, &task, &queue);
    if (result != HCCL_SUCCESS)
        return (int32_t)result;
    struct ism_hccl_channel *found = task.channel;
    const int rank = found->comm->job.pe;
    if (ism_hcomm_check_notify(call, index, found->info, rank) != ISM_OK)
        return HCCL_E_PARA;
    if (seconds == 0 && ism_channel_engine(found) == COMM_ENGINE_CPU)
        return ism_error(HCCL_E_PARA,
                         "%s: the time-out is 0, but the CPU engine cannot wait for ever; give 1 s "
                         "or more",
                         call);
    task.notify = (void *)(ism_comm_heap(found->comm, rank) +
                           ism_notify_offset(found->peer, found->mode, index));

    return code(ism_hccl_submit(queue, &task));
}

int32_t HcommChannelNotifyWaitOnThread(ThreadHandle thread, ChannelHandle channel,
                                       uint32_t local_index, uint32_t seconds)
{
    return wait_on_channel(__func__, &thread, channel, local_index, seconds);
}

int32_t HcommChannelNotifyWait(ChannelHandle channel, uint32_t local_index, uint32_t seconds)
{
    return wait_on_channel(__func__, NULL, channel, local_index, seconds);
}

static int32_t fence_channel(const char *call, const ThreadHandle *thread, ChannelHandle channel)
{
    struct ism_hccl_task task = {0};
    struct ism_hccl_thread *queue;
    const HcclResult result = ism_hcomm_begin(call, thread, channel, &task, &queue);
    if (result != HCCL_SUCCESS)
        return (int32_t)result;
    return code(queue != NULL ? ism_hccl_fence(call, queue)
                              : ism_quiet_network(&task.comm->job, call, ISM_ALL_PES));
}

int32_t HcommChannelFenceOnThread(ThreadHandle thread, ChannelHandle channel)
{
    return fence_channel(__func__, &thread, channel);
}

int32_t HcommChannelDrainOnThread(ThreadHandle thread, ChannelHandle channel)
{
    return fence_channel(__func__, &thread, channel);
}

int32_t HcommChannelFence(ChannelHandle channel)
{
    return fence_channel(__func__, NULL, channel);
}

int32_t HcommFenceOnThread(ThreadHandle thread)
{
    if (thread == 0)
        return code(ism_hccl_fence_thread_zero(__func__));
    struct ism_hccl_thread *queue;
    const HcclResult result = ism_hccl_thread_find(__func__, NULL, thread, &queue);
    return result != HCCL_SUCCESS ? (int32_t)result : code(ism_hccl_fence(__func__, queue));
}

int32_t HcommThreadSynchronize(ThreadHandle thread)
{
    struct ism_hccl_thread *queue;
    const HcclResult result = ism_hccl_thread_find(__func__, NULL, thread, &queue);
    return result != HCCL_SUCCESS ? (int32_t)result : code(ism_hccl_synchronize(__func__, queue));
}

static enum ism_status check_range(const struct ism_hccl_task *task, const char *role,
                                   const void *address)
{
    const char *call = task->operation.call.name;
    const size_t size = task->operation.strides.size;
    if ((uintptr_t)address - (uintptr_t)ism_comm_buffer(task->comm) < task->comm->buffer_size ||
        size > PTRDIFF_MAX)
        return ism_hccl_check_local(call, task->comm, role, address, size, false);
    return ism_device_check(call, role, address, size);
}

struct local_reduction {
    HcommDataType type;
    HcommReduceOp op;
};

/* `reduction` is NULL for a copy. */
static int32_t move_locally(const char *call, ThreadHandle thread, void *dst, const void *src,
                            uint64_t count, const struct local_reduction *reduction)
{
    struct ism_hccl_thread *queue;
    HcclResult result = ism_hccl_thread_find(call, NULL, thread, &queue);
    if (result != HCCL_SUCCESS || count == 0)
        return (int32_t)result;
    if (dst == NULL || src == NULL)
        return ism_hccl_refuse_null(call, dst == NULL ? "dst" : "src");
    struct ism_hccl_task task = {.kind = ISM_TASK_LOCAL_COPY,
                                 .comm = queue->comm,
                                 .operation = {.kind = ISM_PUT,
                                               .call.name = call,
                                               .address = dst,
                                               .local = (char *)src,
                                               .strides.size = count}};
    if (reduction != NULL)
        result = ism_task_make_reduction(&task, dst, src, reduction->type, reduction->op);
    if (result != HCCL_SUCCESS)
        return (int32_t)result;
    if (check_range(&task, "dst", dst) != ISM_OK || check_range(&task, "src", src) != ISM_OK)
        return HCCL_E_PARA;
    return code(ism_hccl_submit(queue, &task));
}

int32_t HcommLocalCopyOnThread(ThreadHandle thread, void *dst, const void *src, uint64_t bytes)
{
    return move_locally(__func__, thread, dst, src, bytes, NULL);
}

int32_t HcommLocalReduceOnThread(ThreadHandle thread, void *dst, const void *src, uint64_t count,
                                 HcommDataType type, HcommReduceOp op)
{
    return move_locally(__func__, thread, dst, src, count, &(struct local_reduction){type, op});
}

/* A record or a wait on `thread`, with a notify of `owner`. */
static int32_t use_notify(struct ism_hccl_task task, ThreadHandle thread, ThreadHandle owner)
{
    struct ism_hccl_thread *queue;
    struct ism_hccl_thread *holder;
    HcclResult result = ism_hccl_thread_find(task.operation.call.name, NULL, thread, &queue);
    if (result == HCCL_SUCCESS)
        result = ism_hccl_thread_find(task.operation.call.name, queue->comm, owner, &holder);
    if (result != HCCL_SUCCESS)
        return (int32_t)result;
    const uint32_t index = task.index;
    if (index >= holder->n_notifies)
        return ism_error(HCCL_E_PARA,
                         "%s: there is no notify %u: the thread has %u; use a lower index, or "
                         "acquire the thread with more",
                         task.operation.call.name, index, holder->n_notifies);
    task.comm = queue->comm;
    task.notify = &holder->notifies[index];

    return code(ism_hccl_submit(queue, &task));
}

int32_t HcommThreadNotifyRecordOnThread(ThreadHandle thread, ThreadHandle target, uint32_t index)
{
    const struct ism_hccl_task task = {
        .kind = ISM_TASK_LOCAL_RECORD, .operation.call.name = __func__, .index = index};

    return use_notify(task, thread, target);
}

int32_t HcommThreadNotifyWaitOnThread(ThreadHandle thread, uint32_t index, uint32_t seconds)
{
    const struct ism_hccl_task task = {
        .kind = ISM_TASK_WAIT, .operation.call.name = __func__, .index = index, .seconds = seconds};

    return use_notify(task, thread, thread);
}

/* An NPU gathers the tasks between these to send them at once, and locks a communicator for its
 * AICPU kernel. Here a task is queued in its call, and every call is thread-safe. */

int32_t HcommBatchModeStart(const char *tag)
{
    (void)tag;
    return HCCL_SUCCESS;
}

int32_t HcommBatchModeEnd(const char *tag)
{
    (void)tag;
    return HCCL_SUCCESS;
}

int32_t HcommAcquireComm(const char *name)
{
    return name != NULL ? HCCL_SUCCESS : ism_hccl_refuse_null(__func__, "name");
}

int32_t HcommReleaseComm(const char *name)
{
    return name != NULL ? HCCL_SUCCESS : ism_hccl_refuse_null(__func__, "name");
}
