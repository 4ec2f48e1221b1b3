/* Data and notifies over channels. Each call returns an HcclResult.
 *
 * A call checks its arguments and queues the work on `thread`. Once queued work has failed, the
 * thread drops what follows, until a fence or a synchronisation has returned that failure.
 * Channels of the CPU, AIV and CCU engines also take thread 0, which does the work in the call,
 * as the forms without a thread do on any channel.
 *
 * A local range is any memory of this process. A remote one
 * lies inside an entry of HcclChannelGetRemoteMems. A size of 0 does nothing. */
#ifndef ISOMEM_HCOMM_PRIMITIVES_H
#define ISOMEM_HCOMM_PRIMITIVES_H

#include "acl/acl_rt.h"
#include "hccl/hccl_types.h"
#include "hcomm_res_defs.h"
#include "securec.h"

typedef enum {
    HCOMM_DATA_TYPE_INT8 = HCCL_DATA_TYPE_INT8,
    HCOMM_DATA_TYPE_INT16 = HCCL_DATA_TYPE_INT16,
    HCOMM_DATA_TYPE_INT32 = HCCL_DATA_TYPE_INT32,
    HCOMM_DATA_TYPE_FP16 = HCCL_DATA_TYPE_FP16,
    HCOMM_DATA_TYPE_FP32 = HCCL_DATA_TYPE_FP32,
    HCOMM_DATA_TYPE_INT64 = HCCL_DATA_TYPE_INT64,
    HCOMM_DATA_TYPE_UINT64 = HCCL_DATA_TYPE_UINT64,
    HCOMM_DATA_TYPE_UINT8 = HCCL_DATA_TYPE_UINT8,
    HCOMM_DATA_TYPE_UINT16 = HCCL_DATA_TYPE_UINT16,
    HCOMM_DATA_TYPE_UINT32 = HCCL_DATA_TYPE_UINT32,
    HCOMM_DATA_TYPE_FP64 = HCCL_DATA_TYPE_FP64,
    HCOMM_DATA_TYPE_BFP16 = HCCL_DATA_TYPE_BFP16,
    HCOMM_DATA_TYPE_INT128 = HCCL_DATA_TYPE_INT128,
    HCOMM_DATA_TYPE_HIF8 = HCCL_DATA_TYPE_HIF8,
    HCOMM_DATA_TYPE_FP8E4M3 = HCCL_DATA_TYPE_FP8E4M3,
    HCOMM_DATA_TYPE_FP8E5M2 = HCCL_DATA_TYPE_FP8E5M2,
    HCOMM_DATA_TYPE_FP8E8M0 = HCCL_DATA_TYPE_FP8E8M0,
    HCOMM_DATA_TYPE_RESERVED = HCCL_DATA_TYPE_RESERVED
} HcommDataType;

typedef enum {
    HCOMM_REDUCE_SUM = HCCL_REDUCE_SUM,
    HCOMM_REDUCE_PROD = HCCL_REDUCE_PROD,
    HCOMM_REDUCE_MAX = HCCL_REDUCE_MAX,
    HCOMM_REDUCE_MIN = HCCL_REDUCE_MIN,
    HCOMM_REDUCE_RESERVED = HCCL_REDUCE_RESERVED
} HcommReduceOp;

typedef enum {
    HCOMM_TRANSFER_TYPE_INVALID = -1,
    HCOMM_TRANSFER_TYPE_WRITE,
    HCOMM_TRANSFER_TYPE_WRITE_REDUCE,
    HCOMM_TRANSFER_TYPE_WRITE_WITH_NOTIFY,
    HCOMM_TRANSFER_TYPE_WRITE_REDUCE_WITH_NOTIFY,
    HCOMM_TRANSFER_TYPE_READ,
    HCOMM_TRANSFER_TYPE_READ_REDUCE,
    HCOMM_TRANSFER_TYPE_NOTIFY_RECORD
} HcommTransferType;

/* The arguments of the call that `transType` names. `reduce` serves writes and reads. */
typedef struct {
    HcommTransferType transType;
    uint8_t reserved[4];
    union {
        uint8_t raws[56];
        struct {
            uint64_t len;
            void *dst;
            void *src;
        } write, read;
        struct {
            uint64_t len;
            void *dst;
            void *src;
            uint32_t notifyIdx;
        } writeWithNotify;
        struct {
            uint64_t count;
            void *dst;
            void *src;
            HcommReduceOp reduceOp;
            HcommDataType dataType;
        } reduce;
        struct {
            uint64_t count;
            void *dst;
            void *src;
            HcommReduceOp reduceOp;
            HcommDataType dataType;
            uint32_t notifyIdx;
        } writeReduceWithNotify;
        struct {
            uint32_t notifyIdx;
        } notifyRecord;
    } transferInfo;
} HcommBatchTransferDesc;

ISOMEM_API_BEGIN

/* In a write `dst` is remote, in a read `src`. Each takes effect in the thread's order. */
int32_t HcommWriteOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                           uint64_t bytes);
int32_t HcommReadOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                          uint64_t bytes);

/* A run of these may overlap, and complete in any order: at the latest with the next record or
 * fence. */
int32_t HcommWriteNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                              const void *src, uint64_t bytes);
int32_t HcommReadNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst, const void *src,
                             uint64_t bytes);
int32_t HcommWriteNbi(ChannelHandle channel, void *dst, const void *src, uint64_t bytes);
int32_t HcommReadNbi(ChannelHandle channel, void *dst, const void *src, uint64_t bytes);

/* dst[i] = dst[i] op src[i], for `count` aligned elements. Any ranks and threads of a communicator
 * may reduce into the same memory at once. */
int32_t HcommWriteReduceOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                 const void *src, uint64_t count, HcommDataType type,
                                 HcommReduceOp op);
int32_t HcommReadReduceOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                const void *src, uint64_t count, HcommDataType type,
                                HcommReduceOp op);

/* A write and then a record, which is made even for a size of 0. */
int32_t HcommWriteWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                     const void *src, uint64_t bytes, uint32_t remote_index);
int32_t HcommWriteWithNotifyNbiOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                        const void *src, uint64_t bytes, uint32_t remote_index);
int32_t HcommWriteWithNotifyNbi(ChannelHandle channel, void *dst, const void *src, uint64_t bytes,
                                uint32_t remote_index);
int32_t HcommWriteReduceWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void *dst,
                                           const void *src, uint64_t count, HcommDataType type,
                                           HcommReduceOp op, uint32_t remote_index);

/* Makes those calls in order. If one descriptor is wrong, it makes none. */
int32_t HcommBatchTransferOnThread(ThreadHandle thread, ChannelHandle channel,
                                   const HcommBatchTransferDesc *descs, uint32_t count);

/* Adds one record to a notify of the peer, which sees it after the earlier transfers. */
int32_t HcommChannelNotifyRecordOnThread(ThreadHandle thread, ChannelHandle channel,
                                         uint32_t remote_index);
int32_t HcommChannelNotifyRecord(ChannelHandle channel, uint32_t remote_index);

/* Takes one record, and fails with HCCL_E_TIMEOUT if none comes. 0 seconds waits for ever, which
 * the CPU engine refuses. */
int32_t HcommChannelNotifyWaitOnThread(ThreadHandle thread, ChannelHandle channel,
                                       uint32_t local_index, uint32_t seconds);
int32_t HcommChannelNotifyWait(ChannelHandle channel, uint32_t local_index, uint32_t seconds);

/* All block the caller until all that is queued on the thread is complete, at the peers too, and
 * return its first failure. A kernel on the thread's own stream is refused. While that stream is
 * being captured, the last is refused, and the others only keep the graph's work in order. */
int32_t HcommChannelFenceOnThread(ThreadHandle thread, ChannelHandle channel);
int32_t HcommChannelDrainOnThread(ThreadHandle thread, ChannelHandle channel);
int32_t HcommChannelFence(ChannelHandle channel);
int32_t HcommFenceOnThread(ThreadHandle thread);
int32_t HcommThreadSynchronize(ThreadHandle thread);

/* Between any two ranges of this process. */
int32_t HcommLocalCopyOnThread(ThreadHandle thread, void *dst, const void *src, uint64_t bytes);
int32_t HcommLocalReduceOnThread(ThreadHandle thread, void *dst, const void *src, uint64_t count,
                                 HcommDataType type, HcommReduceOp op);

/* Notifies between the threads of one communicator, with the rules of a channel's. */
int32_t HcommThreadNotifyRecordOnThread(ThreadHandle thread, ThreadHandle target, uint32_t index);
int32_t HcommThreadNotifyWaitOnThread(ThreadHandle thread, uint32_t index, uint32_t seconds);

/* An AICPU kernel brackets its work with these. They have no effect: every call queues its work at
 * once, and is thread-safe. */
int32_t HcommBatchModeStart(const char *tag);
int32_t HcommBatchModeEnd(const char *tag);
int32_t HcommAcquireComm(const char *name);
int32_t HcommReleaseComm(const char *name);

ISOMEM_API_END

#endif
