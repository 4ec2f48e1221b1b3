/* The vector pipe: element-wise arithmetic in the UB. */
#include <inttypes.h>

#include "base/half.h"
#include "cann/vector_core.h"

/* The public types are passed on by a cast. */
_Static_assert((int)ISOMEM_INT8 == (int)ISM_INT8 && (int)ISOMEM_UINT8 == (int)ISM_UINT8 &&
                   (int)ISOMEM_HALF == (int)ISM_HALF && (int)ISOMEM_FLOAT == (int)ISM_FLOAT,
               "the numbers of the element types");

enum {
    SCALAR_ROW = 1024 /* bytes: a scalar is repeated so often, to stand in for a tensor */
};

/* The two operations that no reduction has. Signed integers wrap as unsigned ones do. */
#define DEFINE_KERNEL(name, T, value)                                                              \
    static void name(void *dst, const void *left, const void *right, size_t count)                 \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            const T a = ((const T *)left)[i], b = ((const T *)right)[i];                           \
            ((T *)dst)[i] = (T)(value);                                                            \
        }                                                                                          \
    }
#define DEFINE_SHORT_REAL(name, N, op)                                                             \
    DEFINE_KERNEL(name##_##N, uint16_t,                                                            \
                  ism_##N##_from_float(ism_##N##_to_float(a) op ism_##N##_to_float(b)))
#define DEFINE_REALS(name, op)                                                                     \
    DEFINE_SHORT_REAL(name, half, op)                                                              \
    DEFINE_SHORT_REAL(name, bfloat16, op)                                                          \
    DEFINE_KERNEL(name##_float, float, a op b)
DEFINE_REALS(subtract, -)
DEFINE_REALS(divide, /)
DEFINE_KERNEL(subtract_8, uint8_t, a - b)
DEFINE_KERNEL(subtract_16, uint16_t, a - b)
DEFINE_KERNEL(subtract_32, uint32_t, a - b)
DEFINE_KERNEL(subtract_64, uint64_t, a - b)

static ism_reduce_kernel *kernel_for(isomem_vector_op_t op, enum ism_type type)
{
    static ism_reduce_kernel *const subtractions[ISM_TYPE_COUNT] = {
        subtract_8,  subtract_16, subtract_32,   subtract_64,       subtract_8,    subtract_16,
        subtract_32, subtract_64, subtract_half, subtract_bfloat16, subtract_float};
    static ism_reduce_kernel *const divisions[ISM_TYPE_COUNT] = {
        [ISM_HALF] = divide_half, [ISM_BFLOAT16] = divide_bfloat16, [ISM_FLOAT] = divide_float};
    switch (op) {
    case ISOMEM_VECTOR_SUB:
        return subtractions[type];
    case ISOMEM_VECTOR_DIV:
        return divisions[type];
    case ISOMEM_VECTOR_ADD:
        return ism_reduce_kernel_for(type, ISM_SUM);
    case ISOMEM_VECTOR_MUL:
        return ism_reduce_kernel_for(type, ISM_PROD);
    default:
        return ism_reduce_kernel_for(type, op == ISOMEM_VECTOR_MAX ? ISM_MAX : ISM_MIN);
    }
}

/* `size` is a multiple of `width`, and not 0. */
static void repeat(char *dst, size_t size, const void *element, size_t width)
{
    memmove(dst, element, width);
    for (size_t done = width; done < size; done *= 2)
        memcpy(dst + done, dst, ism_min(done, size - done));
}

static void apply_scalar(ism_reduce_kernel *kernel, char *dst, const char *left, const void *scalar,
                         size_t size, size_t width)
{
    alignas(ISM_CACHE_LINE) char row[SCALAR_ROW];
    repeat(row, ism_min(size, sizeof row), scalar, width);
    for (size_t done = 0; done < size; done += sizeof row)
        kernel(dst + done, left + done, row, ism_min(size - done, sizeof row) / width);
}

static char *access_for(struct ism_block *block, const char *call, const char *role,
                        isomem_operand_t operand, size_t size)
{
    return ism_ub_access(block, operand,
                         ism_ub_use_of(call, role, ISOMEM_PIPE_V, role[0] == 'd', size));
}

void isomem_ub_vector(const char *call, const isomem_vector_t *vector)
{
    struct ism_block *block = ism_require_core(call);
    if (vector->count < 0)
        ISM_CORE_FAULT(block, call, NULL, "the count is %" PRId64 "; it cannot be negative",
                       vector->count);
    if (vector->count == 0)
        return;
    block->core->idle_calls = 0;
    const enum ism_type dst_type = (enum ism_type)vector->dst_type;
    const enum ism_type src_type = (enum ism_type)vector->src_type;
    const size_t count = (size_t)vector->count, width = ism_type_size(dst_type);
    const size_t size = ism_bytes(count, width);
    if (vector->op == ISOMEM_VECTOR_DUPLICATE) {
        repeat(access_for(block, call, "dst", vector->dst, size), size, vector->scalar, width);
        return;
    }
    const bool has_right = vector->op != ISOMEM_VECTOR_CAST && vector->scalar == NULL;
    const char *left = access_for(block, call, has_right ? "src0" : "src", vector->left,
                                  ism_bytes(count, ism_type_size(src_type)));
    const char *right = has_right ? access_for(block, call, "src1", vector->right, size) : NULL;
    char *dst = access_for(block, call, "dst", vector->dst, size);
    if (vector->op == ISOMEM_VECTOR_CAST)
        ism_convert(dst, dst_type, left, src_type, vector->rounding, count);
    else if (has_right)
        kernel_for(vector->op, dst_type)(dst, left, right, count);
    else
        apply_scalar(kernel_for(vector->op, dst_type), dst, left, vector->scalar, size, width);
}
