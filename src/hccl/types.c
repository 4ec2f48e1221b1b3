#include "hccl/types.h"

#include <inttypes.h>

#include "device/memory.h"

#define ROW(name, size, type) [HCCL_DATA_TYPE_##name] = {#name, size, type}
#define NOT_REDUCED ISM_TYPE_COUNT

static const struct {
    const char *name;
    size_t size;
    enum ism_type type;
} types[] = {
    ROW(INT8, 1, ISM_INT8),       ROW(INT16, 2, ISM_INT16),    ROW(INT32, 4, ISM_INT32),
    ROW(INT64, 8, ISM_INT64),     ROW(UINT8, 1, ISM_UINT8),    ROW(UINT16, 2, ISM_UINT16),
    ROW(UINT32, 4, ISM_UINT32),   ROW(UINT64, 8, ISM_UINT64),  ROW(FP16, 2, ISM_HALF),
    ROW(BFP16, 2, ISM_BFLOAT16),  ROW(FP32, 4, ISM_FLOAT),     ROW(FP64, 8, ISM_DOUBLE),
    ROW(INT128, 16, NOT_REDUCED), ROW(HIF8, 1, NOT_REDUCED),   ROW(FP8E4M3, 1, NOT_REDUCED),
    ROW(FP8E5M2, 1, NOT_REDUCED), ROW(FP8E8M0, 1, NOT_REDUCED)};

static const enum ism_reduce_op ops[] = {[HCCL_REDUCE_SUM] = ISM_SUM,
                                         [HCCL_REDUCE_PROD] = ISM_PROD,
                                         [HCCL_REDUCE_MAX] = ISM_MAX,
                                         [HCCL_REDUCE_MIN] = ISM_MIN};

HcclResult ism_hccl_type_size(const char *call, HcclDataType type, size_t *size)
{
    if ((unsigned)type >= ISM_COUNT_OF(types) || types[type].name == NULL)
        return ism_error(HCCL_E_PARA, "%s: %d is not a data type; pass an HCCL_DATA_TYPE_ constant",
                         call, (int)type);
    *size = types[type].size;
    return HCCL_SUCCESS;
}

HcclResult ism_hccl_reduction(const char *call, HcclDataType hccl_type, HcclReduceOp hccl_op,
                              enum ism_type *type, enum ism_reduce_op *op)
{
    size_t size;
    const HcclResult result = ism_hccl_type_size(call, hccl_type, &size);
    if (result != HCCL_SUCCESS)
        return result;
    if ((unsigned)hccl_op >= ISM_COUNT_OF(ops))
        return ism_error(HCCL_E_PARA,
                         "%s: %d is not a reduction; pass HCCL_REDUCE_SUM, PROD, MAX or MIN", call,
                         (int)hccl_op);
    if (types[hccl_type].type == NOT_REDUCED)
        return ism_error(HCCL_E_NOT_SUPPORT,
                         "%s: HCCL_DATA_TYPE_%s can be moved but not reduced; convert it to "
                         "another type first",
                         call, types[hccl_type].name);
    *type = types[hccl_type].type;
    *op = ops[hccl_op];
    return HCCL_SUCCESS;
}

HcclResult ism_hccl_part(const char *call, const char *role, const void *buffer, uint64_t start,
                         uint64_t count, HcclDataType type, struct ism_part *part)
{
    const size_t address_space = (size_t)1 << 56;
    size_t width;
    const HcclResult result = ism_hccl_type_size(call, type, &width);
    *part = (struct ism_part){NULL, 0};
    if (result != HCCL_SUCCESS || count == 0)
        return result;
    if (buffer == NULL)
        return ism_hccl_refuse_null(call, role);
    if (count > address_space / width || start > address_space / width)
        return ism_error(HCCL_E_PARA,
                         "%s: %s cannot hold %" PRIu64 " elements from element %" PRIu64
                         " on; pass counts and displacements as uint64_t, in elements",
                         call, role, count, start);
    *part = (struct ism_part){(char *)buffer + start * width, count * width};
    return ism_hccl_result(ism_device_check(call, role, buffer, (start + count) * width));
}
