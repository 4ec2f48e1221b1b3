/* The Hcomm calls: they check a task, and hand it to a thread. */
#include "device/memory.h"
#include "hccl/channel_info.h"
#include "hccl/thread.h"

/* Starts a task on a channel. The thread is NULL for work that is done in the call. */
static HcclResult begin(const char *call, struct ism_hccl_task *task, ThreadHandle thread_handle,
                        ChannelHandle channel_handle, struct ism_hccl_thread **thread)
{
    *thread = NULL;
    const HcclResult result = ism_hccl_channel_find(call, NULL, channel_handle, &task->channel);
    if (result != HCCL_SUCCESS)
        return result;
    task->comm = task->channel->comm;
    task->operation.call = task->channel->hints;
    task->operation.call.name = call;
    if (thread_handle == 0 && !ism_engine_has_threads(ism_channel_engine(task->channel)))
        return HCCL_SUCCESS;
    return ism_hccl_thread_find(call, task->comm, thread_handle, thread);
}

static int32_t code(enum ism_status status)
{
    return (int32_t)ism_hccl_result(status);
}

enum transfer_flags {
    READS = 0,
    WRITES = 1,
    NONBLOCKING = 2
};

static int32_t transfer(const char *call, ThreadHandle thread_handle, ChannelHandle channel,
                        void *dst, const void *src, uint64_t bytes, unsigned flags)
{
    const bool writes = (flags & WRITES) != 0;
    struct ism_hccl_task task = {
        .operation = ism_transfer_of(writes ? ISM_PUT : ISM_GET, (struct ism_call){0},
                                     ism_place_at(0, 0), writes ? src : dst, bytes)};
    struct ism_hccl_thread *thread;
    const HcclResult result = begin(call, &task, thread_handle, channel, &thread);
    if (result != HCCL_SUCCESS || bytes == 0)
        return (int32_t)result;
    if (dst == NULL || src == NULL)
        return ism_hccl_refuse_null(call, dst == NULL ? "dst" : "src");
    task.operation.call.nonblocking = (flags & NONBLOCKING) != 0;
    task.operation.fenced = flags == WRITES;
    enum ism_status status = ism_hccl_check_local(call, task.comm, writes ? "src" : "dst",
                                                  task.operation.local, bytes, !writes);
    if (status == ISM_OK)
        status = ism_channel_require_peer(call, task.channel);
    if (status == ISM_OK)
        status = ism_channel_locate(task.channel, writes ? dst : src, &task.operation);
    return code(status != ISM_OK ? status : ism_hccl_submit(thread, &task));
}

int32_t HcommWriteOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                           uint64_t bytes)
{
    return transfer(__func__, thread, channel, dst, src, bytes, WRITES);
}

int32_t HcommReadOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                          uint64_t bytes)
{
    return transfer(__func__, thread, channel, dst, src, bytes, READS);
}

int32_t HcommWriteNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                              const void *src, uint64_t bytes)
{
    return transfer(__func__, thread, channel, dst, src, bytes, WRITES | NONBLOCKING);
}

int32_t HcommReadNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                             uint64_t bytes)
{
    return transfer(__func__, thread, channel, dst, src, bytes, READS | NONBLOCKING);
}

static enum ism_status check_index(const char *call, uint32_t index,
                                   const struct ism_channel_info *end, int rank)
{
    if (index < end->notifies)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: there is no notify %u: the channel has %u on rank %d; use a lower index, "
                     "or raise notifyNum there",
                     call, index, end->notifies, rank);
}

int32_t HcommChannelNotifyRecordOnThread(ThreadHandle thread, ChannelHandle channel,
                                         uint32_t remote_index)
{
    static const struct ism_atomic record = {.op = ISM_ATOMIC_NOTIFY, .width = sizeof(uint64_t)};
    struct ism_hccl_task task = {
        .operation = {.kind = ISM_UPDATE, .fenced = true, .atomic = &record}};
    struct ism_hccl_thread *queue;
    const HcclResult result = begin(__func__, &task, thread, channel, &queue);
    if (result != HCCL_SUCCESS)
        return (int32_t)result;
    struct ism_hccl_channel *found = task.channel;
    enum ism_status status = ism_channel_require_peer(__func__, found);
    if (status == ISM_OK)
        status = check_index(__func__, remote_index, found->far_end->info, found->peer);
    if (status != ISM_OK)
        return code(status);
    task.operation.variable = ism_place_at(
        ISM_REGION_HEAP, ism_notify_offset(found->comm->job.pe, found->mode, remote_index));

    return code(ism_hccl_submit(queue, &task));
}

int32_t HcommChannelNotifyWaitOnThread(ThreadHandle thread, ChannelHandle channel,
                                       uint32_t local_index, uint32_t seconds)
{
    struct ism_hccl_task task = {.kind = ISM_TASK_WAIT, .index = local_index, .seconds = seconds};
    struct ism_hccl_thread *queue;
    const HcclResult result = begin(__func__, &task, thread, channel, &queue);
    if (result != HCCL_SUCCESS)
        return (int32_t)result;
    struct ism_hccl_channel *found = task.channel;
    const int rank = found->comm->job.pe;
    if (check_index(__func__, local_index, found->info, rank) != ISM_OK)
        return HCCL_E_PARA;
    if (seconds == 0 && ism_channel_engine(found) == COMM_ENGINE_CPU)
        return ism_error(HCCL_E_PARA,
                         "%s: the time-out is 0, but the CPU engine cannot wait for ever; give 1 s "
                         "or more",
                         __func__);
    task.notify = (void *)(ism_comm_heap(found->comm, rank) +
                           ism_notify_offset(found->peer, found->mode, local_index));

    return code(ism_hccl_submit(queue, &task));
}

int32_t HcommChannelFenceOnThread(ThreadHandle thread, ChannelHandle channel)
{
    struct ism_hccl_task task = {0};
    struct ism_hccl_thread *queue;
    const HcclResult result = begin(__func__, &task, thread, channel, &queue);
    if (result != HCCL_SUCCESS)
        return (int32_t)result;
    return code(queue != NULL ? ism_hccl_synchronize(__func__, queue)
                              : ism_quiet_network(&task.comm->job, __func__, ISM_ALL_PES));
}

int32_t HcommThreadSynchronize(ThreadHandle thread)
{
    struct ism_hccl_thread *queue;
    const HcclResult result = ism_hccl_thread_find(__func__, NULL, thread, &queue);
    return result != HCCL_SUCCESS ? (int32_t)result : code(ism_hccl_synchronize(__func__, queue));
}

int32_t HcommLocalCopyOnThread(ThreadHandle thread, void *dst, const void *src, uint64_t bytes)
{
    struct ism_hccl_thread *queue;
    const HcclResult result = ism_hccl_thread_find(__func__, NULL, thread, &queue);
    if (result != HCCL_SUCCESS || bytes == 0)
        return (int32_t)result;
    if (dst == NULL || src == NULL)
        return ism_hccl_refuse_null(__func__, dst == NULL ? "dst" : "src");
    struct ism_comm *comm = queue->comm;
    const void *ranges[] = {dst, src};
    for (size_t i = 0; i < ISM_COUNT_OF(ranges); i++) {
        const char *role = i == 0 ? "dst" : "src";
        const bool in_buffer =
            (uintptr_t)ranges[i] - (uintptr_t)ism_comm_buffer(comm) < comm->buffer_size;
        if ((in_buffer ? ism_hccl_check_local(__func__, comm, role, ranges[i], bytes, false)
                       : ism_device_check(__func__, role, ranges[i], bytes)) != ISM_OK)
            return HCCL_E_PARA;
    }
    const struct ism_hccl_task task = {
        .kind = ISM_TASK_LOCAL_COPY,
        .comm = comm,
        .operation = {
            .call.name = __func__, .address = dst, .local = (char *)src, .strides.size = bytes}};

    return code(ism_hccl_submit(queue, &task));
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
