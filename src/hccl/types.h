/* HCCL's element types and reductions, in the library's terms. Both calls explain a refusal. */
#ifndef ISM_HCCL_TYPES_H
#define ISM_HCCL_TYPES_H

#include "base/reduce.h"
#include "hccl/result.h"

HcclResult ism_hccl_type_size(const char *call, HcclDataType type, size_t *size);

HcclResult ism_hccl_reduction(const char *call, HcclDataType hccl_type, HcclReduceOp hccl_op,
                              enum ism_type *type, enum ism_reduce_op *op);

#endif
