/* Atomics by a chosen engine: aclshmemx_{mte,roce,udma}_atomic_*. They are macros, generic over the
 * types of the aclshmem_<type>_atomic_* call of the same name, whose contract they share. */
#ifndef ISOMEM_SHMEM_DEVICE_ENGINE_AMO_H
#define ISOMEM_SHMEM_DEVICE_ENGINE_AMO_H

#include "device/shmem_device_engine.h"

/* clang-format off */
#ifndef ISOMEM_ASCENDC /* whose templates are in ascendc/shmem_engines.h */
#define aclshmemx_mte_atomic_fetch(...) ISOMEM_AMO_FETCH(ISOMEM_BY_MTE, __VA_ARGS__)
#define aclshmemx_mte_atomic_set(...) ISOMEM_AMO_SET(ISOMEM_BY_MTE, __VA_ARGS__)
#define aclshmemx_mte_atomic_swap(...) ISOMEM_AMO_SWAP(ISOMEM_BY_MTE, __VA_ARGS__)
#define aclshmemx_mte_atomic_compare_swap(...) ISOMEM_AMO_COMPARE_SWAP(ISOMEM_BY_MTE, __VA_ARGS__)
#define aclshmemx_mte_atomic_inc(...) ISOMEM_AMO_INC(ISOMEM_BY_MTE, __VA_ARGS__)
#define aclshmemx_mte_atomic_add(...) ISOMEM_AMO_ADD(ISOMEM_BY_MTE, __VA_ARGS__)
#define aclshmemx_mte_atomic_fetch_inc(...) ISOMEM_AMO_FETCH_INC(ISOMEM_BY_MTE, __VA_ARGS__)
#define aclshmemx_mte_atomic_fetch_add(...) ISOMEM_AMO_FETCH_ADD(ISOMEM_BY_MTE, __VA_ARGS__)

#define aclshmemx_roce_atomic_fetch(...) ISOMEM_AMO_FETCH(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_set(...) ISOMEM_AMO_SET(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_swap(...) ISOMEM_AMO_SWAP(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_compare_swap(...) ISOMEM_AMO_COMPARE_SWAP(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_inc(...) ISOMEM_AMO_INC(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_add(...) ISOMEM_AMO_ADD(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_fetch_inc(...) ISOMEM_AMO_FETCH_INC(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_fetch_add(...) ISOMEM_AMO_FETCH_ADD(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_and(...) ISOMEM_AMO_AND(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_or(...) ISOMEM_AMO_OR(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_xor(...) ISOMEM_AMO_XOR(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_fetch_and(...) ISOMEM_AMO_FETCH_AND(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_fetch_or(...) ISOMEM_AMO_FETCH_OR(ISOMEM_BY_ROCE, __VA_ARGS__)
#define aclshmemx_roce_atomic_fetch_xor(...) ISOMEM_AMO_FETCH_XOR(ISOMEM_BY_ROCE, __VA_ARGS__)

#define aclshmemx_udma_atomic_fetch(...) ISOMEM_AMO_FETCH(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_set(...) ISOMEM_AMO_SET(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_swap(...) ISOMEM_AMO_SWAP(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_compare_swap(...) ISOMEM_AMO_COMPARE_SWAP(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_inc(...) ISOMEM_AMO_INC(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_add(...) ISOMEM_AMO_ADD(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_fetch_inc(...) ISOMEM_AMO_FETCH_INC(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_fetch_add(...) ISOMEM_AMO_FETCH_ADD(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_and(...) ISOMEM_AMO_AND(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_or(...) ISOMEM_AMO_OR(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_xor(...) ISOMEM_AMO_XOR(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_fetch_and(...) ISOMEM_AMO_FETCH_AND(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_fetch_or(...) ISOMEM_AMO_FETCH_OR(ISOMEM_BY_UDMA, __VA_ARGS__)
#define aclshmemx_udma_atomic_fetch_xor(...) ISOMEM_AMO_FETCH_XOR(ISOMEM_BY_UDMA, __VA_ARGS__)
#endif

/* The rest is how those calls forward. */
#define ISOMEM_BY_MTE(op) "aclshmemx_mte_atomic_" op, ACLSHMEM_DATA_OP_MTE
#define ISOMEM_BY_ROCE(op) "aclshmemx_roce_atomic_" op, ACLSHMEM_DATA_OP_ROCE
#define ISOMEM_BY_UDMA(op) "aclshmemx_udma_atomic_" op, ACLSHMEM_DATA_OP_UDMA

#define ISOMEM_AMO_FETCH(BY, src, pe) \
    ISOMEM_FOR(SWAP, exchange, src)(BY("fetch"), ISOMEM_ATOMIC_FETCH, src, 0, pe)
#define ISOMEM_AMO_SET(BY, dst, value, pe) \
    (void)ISOMEM_FOR(SWAP, exchange, dst)(BY("set"), ISOMEM_ATOMIC_SET, dst, value, pe)
#define ISOMEM_AMO_SWAP(BY, dst, value, pe) \
    ISOMEM_FOR(SWAP, exchange, dst)(BY("swap"), ISOMEM_ATOMIC_SWAP, dst, value, pe)
#define ISOMEM_AMO_COMPARE_SWAP(BY, dst, cond, value, pe) \
    ISOMEM_FOR(WORD, compare, dst)(BY("compare_swap"), dst, cond, value, pe)
#define ISOMEM_AMO_ADD(BY, dst, value, pe) ISOMEM_FOR(ADD, add, dst)(BY("add"), dst, value, pe)
#define ISOMEM_AMO_WORD(by, op, fetch, dst, value, pe) \
    ISOMEM_FOR(WORD, word, dst)(by, ISOMEM_ATOMIC_##op, fetch, dst, value, pe)
#define ISOMEM_AMO_INC(BY, dst, pe) (void)ISOMEM_AMO_WORD(BY("inc"), ADD, false, dst, 1, pe)
#define ISOMEM_AMO_FETCH_INC(BY, dst, pe) ISOMEM_AMO_WORD(BY("fetch_inc"), ADD, true, dst, 1, pe)
#define ISOMEM_AMO_AND(BY, ...) (void)ISOMEM_AMO_WORD(BY("and"), AND, false, __VA_ARGS__)
#define ISOMEM_AMO_OR(BY, ...) (void)ISOMEM_AMO_WORD(BY("or"), OR, false, __VA_ARGS__)
#define ISOMEM_AMO_XOR(BY, ...) (void)ISOMEM_AMO_WORD(BY("xor"), XOR, false, __VA_ARGS__)
#define ISOMEM_AMO_FETCH_ADD(BY, ...) ISOMEM_AMO_WORD(BY("fetch_add"), ADD, true, __VA_ARGS__)
#define ISOMEM_AMO_FETCH_AND(BY, ...) ISOMEM_AMO_WORD(BY("fetch_and"), AND, true, __VA_ARGS__)
#define ISOMEM_AMO_FETCH_OR(BY, ...) ISOMEM_AMO_WORD(BY("fetch_or"), OR, true, __VA_ARGS__)
#define ISOMEM_AMO_FETCH_XOR(BY, ...) ISOMEM_AMO_WORD(BY("fetch_xor"), XOR, true, __VA_ARGS__)

/* The function below of that kind, for the type that `pointer` points to. */
#ifdef __cplusplus
#define ISOMEM_FOR(family, kind, pointer) isomem_amo_##kind
#else
#define ISOMEM_FOR(family, kind, pointer) \
    _Generic((pointer) ISOMEM_##family##_TYPES(ISOMEM_CHOICE_##kind))
#define ISOMEM_CHOICE_exchange(N, T) , T *: isomem_amo_exchange_##N
#define ISOMEM_CHOICE_compare(N, T) , T *: isomem_amo_compare_##N
#define ISOMEM_CHOICE_add(N, T) , T *: isomem_amo_add_##N
#define ISOMEM_CHOICE_word(N, T) , T *: isomem_amo_word_##N
#endif
/* clang-format on */

#define ISOMEM_DEFINE_EXCHANGE(N, T)                                                               \
    static inline T ISOMEM_OVERLOAD(isomem_amo_exchange, N)(                                       \
        const char *call, int engine, isomem_atomic_op_t op, T *dst, T value, int pe)              \
    {                                                                                              \
        T old = 0;                                                                                 \
        isomem_engine_atomic(call, engine, op, dst, sizeof(T), &value, NULL,                       \
                             op == ISOMEM_ATOMIC_SET ? NULL : &old, pe);                           \
        return old;                                                                                \
    }
ISOMEM_SWAP_TYPES(ISOMEM_DEFINE_EXCHANGE)

#define ISOMEM_DEFINE_ADD(N, T)                                                                    \
    static inline void ISOMEM_OVERLOAD(isomem_amo_add, N)(const char *call, int engine, T *dst,    \
                                                          T value, int pe)                         \
    {                                                                                              \
        isomem_engine_atomic(call, engine, ISOMEM_ADDITION_OF(T), dst, sizeof(T), &value, NULL,    \
                             NULL, pe);                                                            \
    }
ISOMEM_ADD_TYPES(ISOMEM_DEFINE_ADD)

#define ISOMEM_DEFINE_WORD(N, T)                                                                   \
    static inline T ISOMEM_OVERLOAD(isomem_amo_word, N)(                                           \
        const char *call, int engine, isomem_atomic_op_t op, bool fetch, T *dst, T value, int pe)  \
    {                                                                                              \
        T old = 0;                                                                                 \
        isomem_engine_atomic(call, engine, op, dst, sizeof(T), &value, NULL, fetch ? &old : NULL,  \
                             pe);                                                                  \
        return old;                                                                                \
    }                                                                                              \
    static inline T ISOMEM_OVERLOAD(isomem_amo_compare, N)(const char *call, int engine, T *dst,   \
                                                           T cond, T value, int pe)                \
    {                                                                                              \
        T old = 0;                                                                                 \
        isomem_engine_atomic(call, engine, ISOMEM_ATOMIC_COMPARE_SWAP, dst, sizeof(T), &value,     \
                             &cond, &old, pe);                                                     \
        return old;                                                                                \
    }
ISOMEM_WORD_TYPES(ISOMEM_DEFINE_WORD)

#endif
