/* Element-wise reductions, with vector kernels chosen for this CPU at run time. */
#ifndef ISM_BASE_REDUCE_H
#define ISM_BASE_REDUCE_H

#include <stddef.h>

enum ism_type {
    ISM_INT8,
    ISM_INT16,
    ISM_INT32,
    ISM_INT64,
    ISM_UINT8,
    ISM_UINT16,
    ISM_UINT32,
    ISM_UINT64,
    ISM_HALF,
    ISM_BFLOAT16,
    ISM_FLOAT,
    ISM_DOUBLE,
    ISM_LONG_DOUBLE,
    ISM_COMPLEX_FLOAT,
    ISM_COMPLEX_DOUBLE,
    ISM_TYPE_COUNT
};

/* The ism_type of a C integer type, as a constant. */
#define ISM_INTEGER_TYPE(T)                                                                        \
    ((enum ism_type)(((T)-1 > 0 ? ISM_UINT8 : ISM_INT8) + __builtin_ctz(sizeof(T))))

enum ism_reduce_op {
    ISM_AND,
    ISM_OR,
    ISM_XOR,
    ISM_MAX,
    ISM_MIN,
    ISM_SUM,
    ISM_PROD,
    ISM_REDUCE_OP_COUNT
};

/* dest[i] = left[i] op right[i]. `dest` may be equal to either operand. Integers wrap, and a NaN
 * wins every maximum and minimum. */
typedef void ism_reduce_kernel(void *dest, const void *left, const void *right, size_t count);

/* NULL if the type lacks the operation. */
ism_reduce_kernel *ism_reduce_kernel_for(enum ism_type type, enum ism_reduce_op op);

/* All variants give the same bits, but for the payload that is left of two NaNs. */
enum ism_reduce_variant {
    ISM_REDUCE_PORTABLE,
    ISM_REDUCE_AVX2,
    ISM_REDUCE_AVX512,
    ISM_REDUCE_VARIANT_COUNT
};

/* NULL too if this CPU lacks the variant. */
ism_reduce_kernel *ism_reduce_kernel_in(enum ism_reduce_variant variant, enum ism_type type,
                                        enum ism_reduce_op op);

/* From and to ISM_HALF or ISM_BFLOAT16. The ranges are disjoint. */
void ism_widen(float *dest, const void *source, size_t count, enum ism_type type);
void ism_narrow(void *dest, const float *source, size_t count, enum ism_type type);

size_t ism_type_size(enum ism_type type);

/* For messages. */
const char *ism_type_name(enum ism_type type);
const char *ism_reduce_op_name(enum ism_reduce_op op);

#endif
