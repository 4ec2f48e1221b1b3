/* The host's 16-bit reals, which have the bits of a kernel's half and bfloat16_t. */
#ifndef ISOMEM_OPDEV_SHORT_REAL_H
#define ISOMEM_OPDEV_SHORT_REAL_H

#include "host_device/shmem_common_macros.h"

/* Any number converts to one through float, and it converts to float. `member` holds the bits. */
#define ISOMEM_HOST_SHORT_REAL(name, N, member)                                                    \
    struct name {                                                                                  \
        uint16_t member = 0;                                                                       \
        name() = default;                                                                          \
        template <typename Number,                                                                 \
                  typename = decltype(static_cast<float>(*static_cast<Number *>(nullptr)))>        \
        name(Number number) : member(isomem_##N##_from_float(static_cast<float>(number)).bits)     \
        {                                                                                          \
        }                                                                                          \
        operator float() const                                                                     \
        {                                                                                          \
            isomem_##N##_t real;                                                                   \
            real.bits = member;                                                                    \
            return real;                                                                           \
        }                                                                                          \
        name &operator+=(float other)                                                              \
        {                                                                                          \
            return *this = *this + other;                                                          \
        }                                                                                          \
        name &operator-=(float other)                                                              \
        {                                                                                          \
            return *this = *this - other;                                                          \
        }                                                                                          \
        name &operator*=(float other)                                                              \
        {                                                                                          \
            return *this = *this * other;                                                          \
        }                                                                                          \
        name &operator/=(float other)                                                              \
        {                                                                                          \
            return *this = *this / other;                                                          \
        }                                                                                          \
    }

#endif
