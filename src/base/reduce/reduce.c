/* Every kernel is one plain loop, compiled once per instruction set. */
#include "base/reduce.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"
#include "base/half.h"

/* X(variant, type, C type, family). The second list gains nothing from wider registers, and with
 * them GCC fuses a complex product whatever it is told. */
#define VECTOR_TYPES(X, variant)                                                                   \
    X(variant, INT8, int8_t, INTEGER)                                                              \
    X(variant, INT16, int16_t, INTEGER)                                                            \
    X(variant, INT32, int32_t, INTEGER)                                                            \
    X(variant, INT64, int64_t, INTEGER)                                                            \
    X(variant, UINT8, uint8_t, INTEGER)                                                            \
    X(variant, UINT16, uint16_t, INTEGER)                                                          \
    X(variant, UINT32, uint32_t, INTEGER)                                                          \
    X(variant, UINT64, uint64_t, INTEGER)                                                          \
    X(variant, HALF, uint16_t, NARROW)                                                             \
    X(variant, BFLOAT16, uint16_t, NARROW_BUT_SUM)                                                 \
    X(variant, FLOAT, float, REAL)                                                                 \
    X(variant, DOUBLE, double, REAL)
#define SCALAR_TYPES(X, variant)                                                                   \
    X(variant, LONG_DOUBLE, long double, EXTENDED)                                                 \
    X(variant, COMPLEX_FLOAT, float _Complex, COMPLEX)                                             \
    X(variant, COMPLEX_DOUBLE, double _Complex, COMPLEX)
#define ALL_TYPES(X, variant) VECTOR_TYPES(X, variant) SCALAR_TYPES(X, variant)

#define WIDEN_HALF ism_half_to_float
#define WIDEN_BFLOAT16 ism_bfloat16_to_float
#define NARROW_HALF ism_half_from_float
#define NARROW_BFLOAT16 ism_bfloat16_from_float

#define IS_MAX(x, y) ((x) >= (y) || isnan(x))
#define IS_MIN(x, y) ((x) <= (y) || isnan(x))

/* A family's operations on `a` and `b`: X(variant, type, C type, op, store, value). Unsigned
 * arithmetic wraps, and the compiler narrows it to the element's width. */
#define INTEGER(X, v, type, T)                                                                     \
    X(v, type, T, AND, ASSIGN, (a & b))                                                            \
    X(v, type, T, OR, ASSIGN, (a | b))                                                             \
    X(v, type, T, XOR, ASSIGN, (a ^ b))                                                            \
    X(v, type, T, MAX, ASSIGN, (a > b ? a : b))                                                    \
    X(v, type, T, MIN, ASSIGN, (a < b ? a : b))                                                    \
    X(v, type, T, SUM, ASSIGN, ((uint64_t)a + (uint64_t)b))                                        \
    X(v, type, T, PROD, ASSIGN, ((uint64_t)a * (uint64_t)b))
#define NARROW_BUT_SUM(X, v, type, T)                                                              \
    X(v, type, T, MAX, ASSIGN, (IS_MAX(WIDEN_##type(a), WIDEN_##type(b)) ? a : b))                 \
    X(v, type, T, MIN, ASSIGN, (IS_MIN(WIDEN_##type(a), WIDEN_##type(b)) ? a : b))                 \
    X(v, type, T, PROD, ASSIGN, NARROW_##type(WIDEN_##type(a) * WIDEN_##type(b)))
#define NARROW(X, v, type, T)                                                                      \
    NARROW_BUT_SUM(X, v, type, T)                                                                  \
    X(v, type, T, SUM, ASSIGN, NARROW_##type(WIDEN_##type(a) + WIDEN_##type(b)))
#define ARITHMETIC(X, v, type, T, store)                                                           \
    X(v, type, T, SUM, store, (a + b))                                                             \
    X(v, type, T, PROD, store, (a * b))
#define ORDERED(X, v, type, T, store)                                                              \
    X(v, type, T, MAX, store, (IS_MAX(a, b) ? a : b))                                              \
    X(v, type, T, MIN, store, (IS_MIN(a, b) ? a : b))                                              \
    ARITHMETIC(X, v, type, T, store)
#define REAL(X, v, type, T) ORDERED(X, v, type, T, ASSIGN)
#define EXTENDED(X, v, type, T) ORDERED(X, v, type, T, store_extended)
#define COMPLEX(X, v, type, T) ARITHMETIC(X, v, type, T, ASSIGN)

#define ASSIGN(place, value) (*(place) = (value))

/* Clears the padding of x87's format, so that PEs can compare their results byte by byte. */
static inline void store_extended(long double *place, long double value)
{
    const size_t used = LDBL_MANT_DIG == 64 ? 10 : sizeof value;
    memcpy(place, &value, used);
    memset((char *)place + used, 0, sizeof value - used);
}

#define TARGET_PORTABLE
#define TARGET_AVX2 __attribute__((target("avx2")))
#define TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))

#define DEFINE_KERNEL(variant, type, T, op, store, value)                                          \
    TARGET_##variant static void reduce_##variant##_##type##_##op(void *dest, const void *left,    \
                                                                  const void *right, size_t count) \
    {                                                                                              \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++)                                     \
        {                                                                                          \
            const T a = ((const T *)left)[i];                                                      \
            const T b = ((const T *)right)[i];                                                     \
            store((T *)dest + i, (T)(value));                                                      \
        }                                                                                          \
    }
#define DEFINE_KERNELS(variant, type, T, family) family(DEFINE_KERNEL, variant, type, T)

#define LIST_KERNEL(variant, type, T, op, store, value)                                            \
    [ISM_REDUCE_##variant][ISM_##type][ISM_##op] = reduce_##variant##_##type##_##op,
#define LIST_KERNELS(variant, type, T, family) family(LIST_KERNEL, variant, type, T)

#if defined(__x86_64__)
#define EVERY_KERNEL(X) ALL_TYPES(X, PORTABLE) VECTOR_TYPES(X, AVX2) VECTOR_TYPES(X, AVX512)
#define EVERY_VARIANT(X, type) X(PORTABLE, type) X(AVX2, type) X(AVX512, type)
#else
#define EVERY_KERNEL(X) ALL_TYPES(X, PORTABLE)
#define EVERY_VARIANT(X, type) X(PORTABLE, type)
#endif

EVERY_KERNEL(DEFINE_KERNELS)

/* The upper half is the rounded sum. A NaN needs no care here, since its lower half is 0. */
ISM_INLINE uint32_t add_bfloat16(uint16_t a, uint16_t b)
{
    const uint32_t bits = ism_float_bits(ism_bfloat16_to_float(a) + ism_bfloat16_to_float(b));
    return bits + 0x7fffU + (bits >> 16 & 1U);
}

/* Two at a time, which spares a vector loop all its shuffles. */
typedef uint32_t __attribute__((aligned(2), may_alias)) bfloat16_pair;

#define DEFINE_PAIRED_SUM(variant, type)                                                           \
    TARGET_##variant static void reduce_##variant##_##type##_SUM(void *dest, const void *left,     \
                                                                 const void *right, size_t count)  \
    {                                                                                              \
        _Pragma("omp simd") for (size_t i = 0; i < count / 2; i++)                                 \
        {                                                                                          \
            const uint32_t a = ((const bfloat16_pair *)left)[i];                                   \
            const uint32_t b = ((const bfloat16_pair *)right)[i];                                  \
            ((bfloat16_pair *)dest)[i] =                                                           \
                add_bfloat16((uint16_t)a, (uint16_t)b) >> 16 |                                     \
                (add_bfloat16((uint16_t)(a >> 16), (uint16_t)(b >> 16)) & 0xffff0000U);            \
        }                                                                                          \
        if (count % 2 != 0)                                                                        \
            ((uint16_t *)dest)[count - 1] =                                                        \
                (uint16_t)(add_bfloat16(((const uint16_t *)left)[count - 1],                       \
                                        ((const uint16_t *)right)[count - 1]) >>                   \
                           16);                                                                    \
    }
#define LIST_PAIRED_SUM(variant, type) LIST_KERNEL(variant, type, , SUM, , )

EVERY_VARIANT(DEFINE_PAIRED_SUM, BFLOAT16)

static ism_reduce_kernel
    *const kernels[ISM_REDUCE_VARIANT_COUNT][ISM_TYPE_COUNT][ISM_REDUCE_OP_COUNT] = {
        EVERY_KERNEL(LIST_KERNELS) EVERY_VARIANT(LIST_PAIRED_SUM, BFLOAT16)};

#define DEFINE_CONVERSIONS(variant, type)                                                          \
    TARGET_##variant static void widen_##variant##_##type(float *dest, const uint16_t *source,     \
                                                          size_t count)                            \
    {                                                                                              \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++) dest[i] = WIDEN_##type(source[i]);  \
    }                                                                                              \
    TARGET_##variant static void narrow_##variant##_##type(uint16_t *dest, const float *source,    \
                                                           size_t count)                           \
    {                                                                                              \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++) dest[i] = NARROW_##type(source[i]); \
    }
#define LIST_CONVERSIONS(variant, type)                                                            \
    [ISM_REDUCE_##variant][ISM_##type] = {widen_##variant##_##type, narrow_##variant##_##type},
#define EVERY_CONVERSION(X) EVERY_VARIANT(X, HALF) EVERY_VARIANT(X, BFLOAT16)

EVERY_CONVERSION(DEFINE_CONVERSIONS)

static const struct {
    void (*widen)(float *dest, const uint16_t *source, size_t count);
    void (*narrow)(uint16_t *dest, const float *source, size_t count);
} conversions[ISM_REDUCE_VARIANT_COUNT][ISM_TYPE_COUNT] = {EVERY_CONVERSION(LIST_CONVERSIONS)};

static ISM_COLD enum ism_reduce_variant detect_variant(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return ISM_REDUCE_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return ISM_REDUCE_AVX2;
#endif
    return ISM_REDUCE_PORTABLE;
}

static inline enum ism_reduce_variant best_variant(void)
{
    /* Relaxed: every thread that finds it unset stores the same value. */
    static _Atomic(enum ism_reduce_variant) known = ISM_REDUCE_VARIANT_COUNT;
    enum ism_reduce_variant variant = atomic_load_explicit(&known, memory_order_relaxed);
    if (variant == ISM_REDUCE_VARIANT_COUNT) {
        variant = detect_variant();
        atomic_store_explicit(&known, variant, memory_order_relaxed);
    }
    return variant;
}

static inline ism_reduce_kernel *look_up(enum ism_reduce_variant variant, enum ism_type type,
                                         enum ism_reduce_op op)
{
    if ((unsigned)type >= ISM_TYPE_COUNT || (unsigned)op >= ISM_REDUCE_OP_COUNT)
        return NULL;
    ism_reduce_kernel *kernel = kernels[variant][type][op];
    return kernel != NULL ? kernel : kernels[ISM_REDUCE_PORTABLE][type][op];
}

ism_reduce_kernel *ism_reduce_kernel_in(enum ism_reduce_variant variant, enum ism_type type,
                                        enum ism_reduce_op op)
{
    return variant <= best_variant() ? look_up(variant, type, op) : NULL;
}

ism_reduce_kernel *ism_reduce_kernel_for(enum ism_type type, enum ism_reduce_op op)
{
    return look_up(best_variant(), type, op);
}

void ism_widen(float *dest, const void *source, size_t count, enum ism_type type)
{
    conversions[best_variant()][type].widen(dest, source, count);
}

void ism_narrow(void *dest, const float *source, size_t count, enum ism_type type)
{
    conversions[best_variant()][type].narrow(dest, source, count);
}

size_t ism_type_size(enum ism_type type)
{
#define LIST_SIZE(variant, type, T, family) [ISM_##type] = sizeof(T),
    static const unsigned char sizes[ISM_TYPE_COUNT] = {ALL_TYPES(LIST_SIZE, )};
    return (unsigned)type < ISM_TYPE_COUNT ? sizes[type] : 0;
}

const char *ism_type_name(enum ism_type type)
{
#define LIST_NAME(variant, type, T, family) [ISM_##type] = #type,
    static const char *const names[ISM_TYPE_COUNT] = {ALL_TYPES(LIST_NAME, )};
    return (unsigned)type < ISM_TYPE_COUNT ? names[type] : "(unknown)";
}

const char *ism_reduce_op_name(enum ism_reduce_op op)
{
#define LIST_OP_NAME(variant, type, T, op, store, value) [ISM_##op] = #op,
    static const char *const names[ISM_REDUCE_OP_COUNT] = {INTEGER(LIST_OP_NAME, , , )};
    return (unsigned)op < ISM_REDUCE_OP_COUNT ? names[op] : "(unknown)";
}
