/* The type families of CANN SHMEM, each as X(name, type), and the two 16-bit reals. */
#ifndef ISOMEM_SHMEM_COMMON_MACROS_H
#define ISOMEM_SHMEM_COMMON_MACROS_H

#include "acl/acl_base.h"

/* clang-format off */
#define ISOMEM_WORD_TYPES(X) \
    X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define ISOMEM_INTEGER_TYPES(X) \
    X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t) ISOMEM_WORD_TYPES(X)
#define ISOMEM_SHORT_REAL_TYPES(X) X(half, isomem_half_t) X(bfloat16, isomem_bfloat16_t)

#define ISOMEM_WAIT_TYPES(X) ISOMEM_INTEGER_TYPES(X) X(char, char) X(float, float)
#define ISOMEM_RMA_TYPES(X) ISOMEM_WAIT_TYPES(X) X(double, double) ISOMEM_SHORT_REAL_TYPES(X)
#define ISOMEM_SWAP_TYPES(X) ISOMEM_WORD_TYPES(X) X(float, float)
#define ISOMEM_ADD_TYPES(X) \
    ISOMEM_SWAP_TYPES(X) X(int8, int8_t) X(int16, int16_t) ISOMEM_SHORT_REAL_TYPES(X)

#define ISOMEM_RMA_SIZES(X) X(8) X(16) X(32) X(64) X(128)

/* CANN's own lists: FUNC(name, type) or FUNC(bits), with semicolons between. The order is not
 * promised. A list of ours cannot make them, since it has no way to pass FUNC on. */
#define ACLSHMEM_P2P_SYNC_TYPE_FUNC(FUNC) \
    FUNC(float, float); FUNC(int8, int8_t); FUNC(int16, int16_t); FUNC(int32, int32_t); \
    FUNC(int64, int64_t); FUNC(uint8, uint8_t); FUNC(uint16, uint16_t); FUNC(uint32, uint32_t); \
    FUNC(uint64, uint64_t); FUNC(char, char)
#define ACLSHMEM_TYPE_FUNC(FUNC) ACLSHMEM_P2P_SYNC_TYPE_FUNC(FUNC); FUNC(double, double)
#define ACLSHMEM_SIZE_FUNC(FUNC) FUNC(8); FUNC(16); FUNC(32); FUNC(64); FUNC(128)
/* clang-format on */

/* Both round up to a multiple. */
#ifndef ALIGN_UP
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#endif
#ifndef ALIGN_TO
#define ALIGN_TO(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#endif

#define ACLSHMEM_HOST_API __attribute__((visibility("default")))

/* IEEE binary16 and bfloat16, as bit patterns. C converts with the four functions below, C++ also
 * by itself. Narrowing rounds to nearest even. */
#ifdef __cplusplus
#define ISOMEM_SHORT_REAL_MEMBERS(T)                                                               \
    T() = default;                                                                                 \
    inline T(float value);                                                                         \
    inline operator float() const;                                                                 \
    ISOMEM_VOLATILE_MEMBERS(T)
#ifdef __CCE_AICORE__ /* there they are built-in types; templates leave the struct trivial */
#define ISOMEM_VOLATILE_MEMBERS(T)                                                                 \
    template <int = 0> T(const volatile T &other) : bits(other.bits)                               \
    {                                                                                              \
    }                                                                                              \
    template <int = 0> void operator=(const T &other) volatile                                     \
    {                                                                                              \
        bits = other.bits;                                                                         \
    }                                                                                              \
    template <int = 0> operator float() const volatile                                             \
    {                                                                                              \
        return T(*this);                                                                           \
    }
#else
#define ISOMEM_VOLATILE_MEMBERS(T)
#endif
#else
#define ISOMEM_SHORT_REAL_MEMBERS(T)
#endif

#if defined(__cplusplus) && defined(__clang__)
/* The members above do not change how such a value is returned. */
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif

#define ISOMEM_DECLARE_SHORT_REAL(N, T)                                                            \
    typedef struct T {                                                                             \
        uint16_t bits;                                                                             \
        ISOMEM_SHORT_REAL_MEMBERS(T)                                                               \
    } T;                                                                                           \
    ISOMEM_API_BEGIN                                                                               \
    T isomem_##N##_from_float(float value);                                                        \
    float isomem_##N##_to_float(T value);                                                          \
    ISOMEM_API_END
ISOMEM_SHORT_REAL_TYPES(ISOMEM_DECLARE_SHORT_REAL)

#ifdef __cplusplus
#define ISOMEM_DEFINE_SHORT_REAL(N, T)                                                             \
    inline T::T(float value) : bits(isomem_##N##_from_float(value).bits)                           \
    {                                                                                              \
    }                                                                                              \
    inline T::operator float() const                                                               \
    {                                                                                              \
        return isomem_##N##_to_float(*this);                                                       \
    }
ISOMEM_SHORT_REAL_TYPES(ISOMEM_DEFINE_SHORT_REAL)

/* A member's or an argument's default, which C lacks. */
#define ISOMEM_DEFAULT(...) = __VA_ARGS__
#else
#define ISOMEM_DEFAULT(...)
#endif

#endif
