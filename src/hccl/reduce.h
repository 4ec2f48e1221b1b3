/* Transfers that reduce: dst[i] = dst[i] op src[i]. */
#ifndef ISM_HCCL_REDUCE_H
#define ISM_HCCL_REDUCE_H

#include "hccl/task.h"

/* Turns a transfer or a local copy, whose size is a count of elements so far, into a reduction. */
HcclResult ism_task_make_reduction(struct ism_hccl_task *task, const void *dst, const void *src,
                                   HcommDataType type, HcommReduceOp op);

/* Complete when it returns, at the peer too. */
enum ism_status ism_task_reduce(const struct ism_hccl_task *task);

#endif
