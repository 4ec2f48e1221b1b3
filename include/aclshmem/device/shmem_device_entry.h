/* The untyped functions behind the engine calls. Kernels reach them through the typed forms.
 * `call` names the caller in messages, and `engine` is one ACLSHMEM_DATA_OP_ value. */
#ifndef ISOMEM_SHMEM_DEVICE_ENTRY_H
#define ISOMEM_SHMEM_DEVICE_ENTRY_H

#include "host_device/shmem_common_types.h"

/* `repeat` rows of `length` elements, whose starts lie `src_ld` and `dst_ld` elements apart. */
typedef struct non_contiguous_copy_param {
    uint32_t repeat;
    uint32_t length;
    uint32_t src_ld;
    uint32_t dst_ld;
} non_contiguous_copy_param;

/* One batch of RoCE or UDMA transfers. It starts zeroed. */
typedef struct aclshmemx_submit_state_t {
    uint32_t pending_count ISOMEM_DEFAULT(0);
} aclshmemx_submit_state_t;

enum {
    ISOMEM_BEST_ROUTE = 0, /* in place of an engine */
    ISOMEM_PUT = 0,
    ISOMEM_GET = 1,
    ISOMEM_LOCAL_IS_SCRATCH = 2 /* a flag beside those two */
};

typedef enum isomem_atomic_op {
    ISOMEM_ATOMIC_FETCH,
    ISOMEM_ATOMIC_SET,
    ISOMEM_ATOMIC_SWAP,
    ISOMEM_ATOMIC_COMPARE_SWAP,
    ISOMEM_ATOMIC_ADD,
    ISOMEM_ATOMIC_AND,
    ISOMEM_ATOMIC_OR,
    ISOMEM_ATOMIC_XOR,
    ISOMEM_ATOMIC_ADD_FLOAT, /* half or float, by width */
    ISOMEM_ATOMIC_ADD_BFLOAT16
} isomem_atomic_op_t;

/* The operation that adds values of type T, as a constant. */
#ifdef __cplusplus
#define ISOMEM_IS_SAME(T, U) __is_same(T, U)
#else
#define ISOMEM_IS_SAME(T, U) __builtin_types_compatible_p(T, U)
#endif
#define ISOMEM_ADDITION_OF(T)                                                                      \
    (ISOMEM_IS_SAME(T, isomem_bfloat16_t)                           ? ISOMEM_ATOMIC_ADD_BFLOAT16   \
     : ISOMEM_IS_SAME(T, isomem_half_t) || ISOMEM_IS_SAME(T, float) ? ISOMEM_ATOMIC_ADD_FLOAT      \
                                                                    : ISOMEM_ATOMIC_ADD)

ISOMEM_API_BEGIN

/* Checks an engine's staging buffer, for the next move. `size` is UINT32_MAX if the call states
 * none. */
void isomem_engine_buffer(const char *call, int engine, const void *buf, uint32_t size);

void isomem_engine_move(const char *call, int engine, int direction, void *dst, const void *src,
                        size_t width, non_contiguous_copy_param rows, int pe);

/* Checks a relay's PEs; the move that follows goes straight to `pe`. */
void isomem_engine_relay(const char *call, int pe, int relay_pe);

/* Checks a cache operation, which has no other effect. */
void isomem_engine_cache_hint(const char *call, const void *src, size_t size, bool is_prefetch);

/* Notes that the last move joined a batch, or with `submit` closed it. */
void isomem_engine_batch(const char *call, aclshmemx_submit_state_t *state, bool submit);

/* `value`, `cond` and `old` point to `width` bytes, or are NULL where the operation has none. */
void isomem_engine_atomic(const char *call, int engine, isomem_atomic_op_t op, void *dst,
                          size_t width, const void *value, const void *cond, void *old, int pe);

/* UDMA's put, with a 64-bit signal that it sets. */
void isomem_engine_put_signal(const char *call, void *dst, const void *src, size_t width,
                              uint32_t count, uint64_t *sig, uint64_t signal, int pe);

/* `pe` is not read for MTE and SDMA. */
void isomem_engine_quiet(const char *call, int engine, int pe);

/* RoCE's barrier, or without `complete` its sync. A NULL team does nothing. Returns 0. */
int isomem_engine_barrier(const char *call, const aclshmemx_team_t *team, bool complete);
void isomem_engine_barrier_all(const char *call, bool complete);

ISOMEM_API_END

#endif
