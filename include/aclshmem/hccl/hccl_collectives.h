/* Collectives, sends and receives, on any memory. Each is queued on the stream, and never waits for
 * another rank. Counts and displacements are in elements; their arrays hold a uint64_t for each
 * rank, and are copied. An output and an input may overlap only where parts of them start at the
 * same address.
 *
 * All ranks make the same collective calls in the same order, one thread at a time, and the calls
 * run in that order even on different streams. A bad argument is refused at once, on that rank.
 * Ranks that disagree get a message, and their streams' synchronisations fail. */
#ifndef ISOMEM_HCCL_COLLECTIVES_H
#define ISOMEM_HCCL_COLLECTIVES_H

#include "hccl/hccl_types.h"

typedef enum {
    HCCL_SEND = 0,
    HCCL_RECV = 1,
    HCCL_SEND_RECV_RESERVED = 2
} HcclSendRecvType;

typedef struct HcclSendRecvItemDef {
    HcclSendRecvType sendRecvType;
    void *buf;
    uint64_t count;
    HcclDataType dataType;
    uint32_t remoteRank;
} HcclSendRecvItem;

ISOMEM_API_BEGIN

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);
HcclResult HcclBroadcast(void *buf, uint64_t count, HcclDataType type, uint32_t root, HcclComm comm,
                         aclrtStream stream);

/* All ranks get the same bits. Sums of FP16 and BFP16 accumulate in float within a host. Only the
 * root of HcclReduce needs `recv`. */
HcclResult HcclAllReduce(const void *send, void *recv, uint64_t count, HcclDataType type,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclReduce(const void *send, void *recv, uint64_t count, HcclDataType type,
                      HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatter(const void *send, void *recv, uint64_t recv_count, HcclDataType type,
                             HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatterV(const void *send, const void *send_counts, const void *send_displs,
                              void *recv, uint64_t recv_count, HcclDataType type, HcclReduceOp op,
                              HcclComm comm, aclrtStream stream);

HcclResult HcclAllGather(const void *send, void *recv, uint64_t send_count, HcclDataType type,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclAllGatherV(const void *send, uint64_t send_count, void *recv,
                          const void *recv_counts, const void *recv_displs, HcclDataType type,
                          HcclComm comm, aclrtStream stream);

/* Only the root needs `send`. */
HcclResult HcclScatter(const void *send, void *recv, uint64_t recv_count, HcclDataType type,
                       uint32_t root, HcclComm comm, aclrtStream stream);

/* These write `recv`, which HCCL declares const. In `count_matrix`, row i has what rank i sends to
 * each rank, and the parts of a buffer follow each other. */
HcclResult HcclAlltoAll(const void *send, uint64_t send_count, HcclDataType send_type,
                        const void *recv, uint64_t recv_count, HcclDataType recv_type,
                        HcclComm comm, aclrtStream stream);
HcclResult HcclAlltoAllV(const void *send, const void *send_counts, const void *send_displs,
                         HcclDataType send_type, const void *recv, const void *recv_counts,
                         const void *recv_displs, HcclDataType recv_type, HcclComm comm,
                         aclrtStream stream);
HcclResult HcclAlltoAllVC(const void *send, const void *count_matrix, HcclDataType send_type,
                          const void *recv, HcclDataType recv_type, HcclComm comm,
                          aclrtStream stream);

/* Between two ranks, sends and receives match in order, and have the same number of bytes. A send
 * may hold its stream until the receive runs. The items of a batch all advance together. */
HcclResult HcclSend(const void *buf, uint64_t count, HcclDataType type, uint32_t rank,
                    HcclComm comm, aclrtStream stream);
HcclResult HcclRecv(void *buf, uint64_t count, HcclDataType type, uint32_t rank, HcclComm comm,
                    aclrtStream stream);
HcclResult HcclBatchSendRecv(const HcclSendRecvItem *items, uint32_t n_items, HcclComm comm,
                             aclrtStream stream);

/* The first failure that any of the above has met on a stream, or HCCL_SUCCESS. */
HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult *error);

ISOMEM_API_END

#endif
