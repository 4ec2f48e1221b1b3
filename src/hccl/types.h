/* HCCL's element types and reductions, in the library's terms. The calls explain a refusal. */
#ifndef ISM_HCCL_TYPES_H
#define ISM_HCCL_TYPES_H

#include "collective/staging.h"
#include "hccl/result.h"

HcclResult ism_hccl_type_size(const char *call, HcclDataType type, size_t *size);

HcclResult ism_hccl_reduction(const char *call, HcclDataType hccl_type, HcclReduceOp hccl_op,
                              enum ism_type *type, enum ism_reduce_op *op);

/* `count` elements of a buffer, from element `start` on. `role` names the buffer. */
HcclResult ism_hccl_part(const char *call, const char *role, const void *buffer, uint64_t start,
                         uint64_t count, HcclDataType type, struct ism_part *part);

#endif
