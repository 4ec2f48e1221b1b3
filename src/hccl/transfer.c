/* The Hcomm calls that move data over a channel, or record on one. Each is an entry of a batch. */
#include <stdio.h>

#include "hccl/channel_info.h"
#include "hccl/primitives.h"
#include "hccl/reduce.h"

enum transfer_flags {
    READS = 1,
    WRITES = 2,
    REDUCES = 4,
    RECORDS = 8,
    NONBLOCKING = 16,
    THREADLESS = 32 /* the call takes no thread */
};

struct hcomm_transfer {
    unsigned flags;
    void *dst;
    const void *src;
    uint64_t count; /* of bytes, unless it reduces */
    HcommDataType type;
    HcommReduceOp op;
    uint32_t notify;
};

/* The tasks of one transfer: the data, the record, or both. */
struct checked_transfer {
    struct ism_hccl_task tasks[2];
    size_t count;
};

/* `task` has its channel and its call. */
static HcclResult check_data(const struct hcomm_transfer *transfer, struct ism_hccl_task *task)
{
    const char *call = task->operation.call.name;
    const bool writes = (transfer->flags & WRITES) != 0;
    if (transfer->dst == NULL || transfer->src == NULL)
        return ism_hccl_refuse_null(call, transfer->dst == NULL ? "dst" : "src");
    task->operation =
        ism_transfer_of(writes ? ISM_PUT : ISM_GET, task->operation.call, ism_place_at(0, 0),
                        writes ? transfer->src : transfer->dst, transfer->count);
    task->operation.call.nonblocking = (transfer->flags & NONBLOCKING) != 0;
    task->operation.fenced = writes && !task->operation.call.nonblocking;
    if ((transfer->flags & REDUCES) != 0) {
        const HcclResult result = ism_task_make_reduction(task, transfer->dst, transfer->src,
                                                          transfer->type, transfer->op);
        if (result != HCCL_SUCCESS)
            return result;
    }
    enum ism_status status =
        ism_hccl_check_local(call, task->comm, writes ? "src" : "dst", task->operation.local,
                             task->operation.strides.size, !writes);
    if (status == ISM_OK)
        status = ism_channel_require_peer(call, task->channel);
    if (status == ISM_OK)
        status = ism_channel_locate(task->channel, writes ? transfer->dst : transfer->src,
                                    &task->operation);
    return ism_hccl_result(status);
}

static HcclResult check_record(uint32_t index, struct ism_hccl_task *task)
{
    static const struct ism_atomic record = {.op = ISM_ATOMIC_NOTIFY, .width = sizeof(uint64_t)};
    struct ism_hccl_channel *channel = task->channel;
    const struct ism_call call = task->operation.call;
    enum ism_status status = ism_channel_require_peer(call.name, channel);
    if (status == ISM_OK)
        status = ism_hcomm_check_notify(call.name, index, channel->far_end->info, channel->peer);
    task->operation = (struct ism_operation){
        .kind = ISM_UPDATE,
        .fenced = true,
        .call = call,
        .variable = ism_place_at(ISM_REGION_HEAP,
                                 ism_notify_offset(task->comm->job.pe, channel->mode, index)),
        .atomic = &record};
    return ism_hccl_result(status);
}

static HcclResult check(const struct hcomm_transfer *transfer, const struct ism_hccl_task *start,
                        struct checked_transfer *checked)
{
    HcclResult result = HCCL_SUCCESS;
    checked->count = 0;
    if ((transfer->flags & (READS | WRITES)) != 0 && transfer->count != 0) {
        checked->tasks[0] = *start;
        result = check_data(transfer, &checked->tasks[checked->count++]);
    }
    if ((transfer->flags & RECORDS) != 0 && result == HCCL_SUCCESS) {
        checked->tasks[checked->count] = *start;
        result = check_record(transfer->notify, &checked->tasks[checked->count++]);
    }
    return result;
}

static HcclResult check_and_submit(const struct hcomm_transfer *transfer,
                                   const struct ism_hccl_task *start,
                                   struct ism_hccl_thread *thread)
{
    struct checked_transfer checked;
    HcclResult result = check(transfer, start, &checked);
    for (size_t i = 0; i < checked.count && result == HCCL_SUCCESS; i++)
        result = ism_hccl_result(ism_hccl_submit(thread, &checked.tasks[i]));
    return result;
}

static int32_t issue(const char *call, ThreadHandle thread, ChannelHandle channel,
                     struct hcomm_transfer transfer)
{
    struct ism_hccl_task start = {0};
    struct ism_hccl_thread *queue;
    const HcclResult result = ism_hcomm_begin(
        call, (transfer.flags & THREADLESS) != 0 ? NULL : &thread, channel, &start, &queue);
    return (int32_t)(result != HCCL_SUCCESS ? result : check_and_submit(&transfer, &start, queue));
}

/* From the enclosing function's `channel`, `dst` and `src`; `...` sets the other fields. */
#define ISSUE(thread, what, ...)                                                                   \
    issue(__func__, thread, channel,                                                               \
          (struct hcomm_transfer){.flags = (what), .dst = dst, .src = src, __VA_ARGS__})

int32_t HcommWriteOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                           uint64_t bytes)
{
    return ISSUE(thread, WRITES, .count = bytes);
}

int32_t HcommReadOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                          uint64_t bytes)
{
    return ISSUE(thread, READS, .count = bytes);
}

int32_t HcommWriteNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                              const void *src, uint64_t bytes)
{
    return ISSUE(thread, WRITES | NONBLOCKING, .count = bytes);
}

int32_t HcommReadNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                             uint64_t bytes)
{
    return ISSUE(thread, READS | NONBLOCKING, .count = bytes);
}

int32_t HcommWriteNbi(ChannelHandle channel, void *dst, const void *src, uint64_t bytes)
{
    return ISSUE(0, WRITES | NONBLOCKING | THREADLESS, .count = bytes);
}

int32_t HcommReadNbi(ChannelHandle channel, void *dst, const void *src, uint64_t bytes)
{
    return ISSUE(0, READS | NONBLOCKING | THREADLESS, .count = bytes);
}

int32_t HcommWriteWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                     const void *src, uint64_t bytes, uint32_t remote_index)
{
    return ISSUE(thread, WRITES | RECORDS, .count = bytes, .notify = remote_index);
}

int32_t HcommWriteWithNotifyNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                        const void *src, uint64_t bytes, uint32_t remote_index)
{
    return ISSUE(thread, WRITES | RECORDS | NONBLOCKING, .count = bytes, .notify = remote_index);
}

int32_t HcommWriteWithNotifyNbi(ChannelHandle channel, void *dst, const void *src, uint64_t bytes,
                                uint32_t remote_index)
{
    return ISSUE(0, WRITES | RECORDS | NONBLOCKING | THREADLESS, .count = bytes,
                 .notify = remote_index);
}

int32_t HcommWriteReduceOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                 const void *src, uint64_t count, HcommDataType type,
                                 HcommReduceOp op)
{
    return ISSUE(thread, WRITES | REDUCES, .count = count, .type = type, .op = op);
}

int32_t HcommReadReduceOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                const void *src, uint64_t count, HcommDataType type,
                                HcommReduceOp op)
{
    return ISSUE(thread, READS | REDUCES, .count = count, .type = type, .op = op);
}

int32_t HcommWriteReduceWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                           const void *src, uint64_t count, HcommDataType type,
                                           HcommReduceOp op, uint32_t remote_index)
{
    return ISSUE(thread, WRITES | REDUCES | RECORDS, .count = count, .type = type, .op = op,
                 .notify = remote_index);
}

int32_t HcommChannelNotifyRecordOnThread(ThreadHandle thread, ChannelHandle channel,
                                         uint32_t remote_index)
{
    return issue(__func__, thread, channel,
                 (struct hcomm_transfer){RECORDS, .notify = remote_index});
}

int32_t HcommChannelNotifyRecord(ChannelHandle channel, uint32_t remote_index)
{
    return issue(__func__, 0, channel,
                 (struct hcomm_transfer){RECORDS | THREADLESS, .notify = remote_index});
}

/* The flags are 0 for an unknown type. */
static struct hcomm_transfer transfer_of(const HcommBatchTransferDesc *desc)
{
#define FIELDS(form, size)                                                                         \
    .dst = desc->transferInfo.form.dst, .src = desc->transferInfo.form.src,                        \
    .count = desc->transferInfo.form.size
#define REDUCTION(form)                                                                            \
    FIELDS(form, count), .type = desc->transferInfo.form.dataType,                                 \
                         .op = desc->transferInfo.form.reduceOp
    switch (desc->transType) {
    case HCOMM_TRANSFER_TYPE_WRITE:
        return (struct hcomm_transfer){WRITES, FIELDS(write, len)};
    case HCOMM_TRANSFER_TYPE_READ:
        return (struct hcomm_transfer){READS, FIELDS(read, len)};
    case HCOMM_TRANSFER_TYPE_WRITE_REDUCE:
        return (struct hcomm_transfer){WRITES | REDUCES, REDUCTION(reduce)};
    case HCOMM_TRANSFER_TYPE_READ_REDUCE:
        return (struct hcomm_transfer){READS | REDUCES, REDUCTION(reduce)};
    case HCOMM_TRANSFER_TYPE_WRITE_WITH_NOTIFY:
        return (struct hcomm_transfer){WRITES | RECORDS, FIELDS(writeWithNotify, len),
                                       .notify = desc->transferInfo.writeWithNotify.notifyIdx};
    case HCOMM_TRANSFER_TYPE_WRITE_REDUCE_WITH_NOTIFY:
        return (struct hcomm_transfer){WRITES | REDUCES | RECORDS, REDUCTION(writeReduceWithNotify),
                                       .notify =
                                           desc->transferInfo.writeReduceWithNotify.notifyIdx};
    case HCOMM_TRANSFER_TYPE_NOTIFY_RECORD:
        return (struct hcomm_transfer){RECORDS,
                                       .notify = desc->transferInfo.notifyRecord.notifyIdx};
    default:
        return (struct hcomm_transfer){0};
    }
}

int32_t HcommBatchTransferOnThread(ThreadHandle thread, ChannelHandle channel,
                                   const HcommBatchTransferDesc *descs, uint32_t count)
{
    if (descs == NULL)
        return ism_hccl_refuse_null(__func__, "the list of descriptors");
    struct ism_hccl_task start = {0};
    struct ism_hccl_thread *queue;
    HcclResult result = ism_hcomm_begin(__func__, &thread, channel, &start, &queue);
    for (uint32_t i = 0; i < count && result == HCCL_SUCCESS; i++) {
        const struct hcomm_transfer transfer = transfer_of(&descs[i]);
        char call[64];
        snprintf(call, sizeof call, "%s: descriptor %u", __func__, i);
        start.operation.call.name = call;
        if (transfer.flags == 0)
            return ism_error(HCCL_E_PARA, "%s: transType is %d; use an HCOMM_TRANSFER_TYPE_ value",
                             call, (int)descs[i].transType);
        result = check(&transfer, &start, &(struct checked_transfer){0});
    }
    start.operation.call.name = __func__;
    for (uint32_t i = 0; i < count && result == HCCL_SUCCESS; i++) {
        const struct hcomm_transfer transfer = transfer_of(&descs[i]);
        result = check_and_submit(&transfer, &start, queue);
    }
    return (int32_t)result;
}
