/* Atomic operations on a user's memory. Local peers and the network's receiver both come here, so
 * they are atomic with each other. */
#ifndef ISM_BASE_ATOMIC_H
#define ISM_BASE_ATOMIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

enum ism_atomic_op {
    ISM_ATOMIC_FETCH,
    ISM_ATOMIC_SET, /* yields no old value */
    ISM_ATOMIC_SWAP,
    ISM_ATOMIC_COMPARE_SWAP,
    ISM_ATOMIC_ADD,
    ISM_ATOMIC_AND,
    ISM_ATOMIC_OR,
    ISM_ATOMIC_XOR,
    ISM_ATOMIC_ADD_FLOAT, /* half or float, by width */
    ISM_ATOMIC_ADD_BFLOAT16,
    ISM_ATOMIC_NOTIFY, /* a record on a struct ism_notify; not for ism_atomic_apply */
    ISM_ATOMIC_OP_COUNT
};

/* Values are bit patterns in the low `width` bytes. */
struct ism_atomic {
    enum ism_atomic_op op;
    unsigned width; /* 1, 2, 4 or 8 */
    uint64_t operand;
    uint64_t compare;
};

/* For operations that come from the network. */
bool ism_atomic_is_valid(struct ism_atomic atomic);
uint64_t ism_atomic_add_real(void *target, struct ism_atomic atomic);

/* Every write releases and every read acquires: an atomic used as a flag or a lock pairs with the
 * waiting PE's ism_atomic_load, and so publishes the puts made before it. */
#define ISM_DEFINE_ATOMIC(bits)                                                                    \
    ISM_INLINE uint64_t ism_atomic_apply##bits(uint##bits##_t *target, struct ism_atomic atomic)   \
    {                                                                                              \
        const uint##bits##_t operand = (uint##bits##_t)atomic.operand;                             \
        uint##bits##_t seen = (uint##bits##_t)atomic.compare;                                      \
        switch (atomic.op) {                                                                       \
        case ISM_ATOMIC_FETCH:                                                                     \
            return __atomic_load_n(target, __ATOMIC_ACQUIRE);                                      \
        case ISM_ATOMIC_SET:                                                                       \
            __atomic_store_n(target, operand, __ATOMIC_RELEASE);                                   \
            return 0;                                                                              \
        case ISM_ATOMIC_SWAP:                                                                      \
            return __atomic_exchange_n(target, operand, __ATOMIC_ACQ_REL);                         \
        case ISM_ATOMIC_COMPARE_SWAP:                                                              \
            __atomic_compare_exchange_n(target, &seen, operand, false, __ATOMIC_ACQ_REL,           \
                                        __ATOMIC_ACQUIRE);                                         \
            return seen;                                                                           \
        case ISM_ATOMIC_ADD:                                                                       \
            return __atomic_fetch_add(target, operand, __ATOMIC_ACQ_REL);                          \
        case ISM_ATOMIC_AND:                                                                       \
            return __atomic_fetch_and(target, operand, __ATOMIC_ACQ_REL);                          \
        case ISM_ATOMIC_OR:                                                                        \
            return __atomic_fetch_or(target, operand, __ATOMIC_ACQ_REL);                           \
        case ISM_ATOMIC_XOR:                                                                       \
            return __atomic_fetch_xor(target, operand, __ATOMIC_ACQ_REL);                          \
        default:                                                                                   \
            return ism_atomic_add_real(target, atomic);                                            \
        }                                                                                          \
    }
ISM_DEFINE_ATOMIC(8)
ISM_DEFINE_ATOMIC(16)
ISM_DEFINE_ATOMIC(32)
ISM_DEFINE_ATOMIC(64)

/* Returns the old value. `target` is aligned to the width. A constant op and width leave one
 * instruction. */
ISM_INLINE uint64_t ism_atomic_apply(void *target, struct ism_atomic atomic)
{
    switch (atomic.width) {
    case 1:
        return ism_atomic_apply8(target, atomic);
    case 2:
        return ism_atomic_apply16(target, atomic);
    case 4:
        return ism_atomic_apply32(target, atomic);
    default:
        return ism_atomic_apply64(target, atomic);
    }
}

ISM_INLINE uint64_t ism_atomic_load(const void *source, unsigned width)
{
    return ism_atomic_apply((void *)source,
                            (struct ism_atomic){.op = ISM_ATOMIC_FETCH, .width = width});
}

/* GCC refuses fences under TSan, which cannot model them; there they become atomic operations. */
ISM_INLINE void ism_fence_full(void)
{
#ifdef __SANITIZE_THREAD__
    int unused = 0;
    __atomic_fetch_add(&unused, 0, __ATOMIC_SEQ_CST);
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

ISM_INLINE void ism_fence_release(void)
{
#ifdef __SANITIZE_THREAD__
    ism_fence_full();
#else
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

ISM_INLINE void ism_fence_acquire_release(void)
{
#ifdef __SANITIZE_THREAD__
    ism_fence_full();
#else
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
}

/* Writes a fetched value into a variable of `width` bytes. */
ISM_INLINE void ism_atomic_store(void *target, unsigned width, uint64_t value)
{
    ism_atomic_apply(target,
                     (struct ism_atomic){.op = ISM_ATOMIC_SET, .width = width, .operand = value});
}

#endif
