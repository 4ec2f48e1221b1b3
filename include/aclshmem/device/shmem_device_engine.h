/* Transfers by a chosen engine. They are macros, generic over the element type, which evaluate each
 * argument once. Arguments in brackets are optional, and `sync_id` has no effect.
 *
 * An engine other than MTE must be in the instance's data_op_engine_type. `buf` points into this
 * block's scratch, at a multiple of 32, and its `ub_size` bytes are overwritten. `n` counts
 * elements. The buffers stay in use until the engine's quiet, aclshmem_quiet, a barrier or the
 * kernel's end. What would go wrong on an NPU is a fault; but any number of blocks may use any
 * engine at once. */
#ifndef ISOMEM_SHMEM_DEVICE_ENGINE_H
#define ISOMEM_SHMEM_DEVICE_ENGINE_H

#include "device/shmem_device_block.h"
#include "device/shmem_device_entry.h"
#include "host/data_plane/shmem_host_rma.h"
#include "host/data_plane/shmem_host_so.h"

/* clang-format off */
#ifndef ISOMEM_ASCENDC /* whose templates are in ascendc/shmem_engines.h */

/* MTE: this block's own loads and stores, to a PE of this host. `n` may be a
 * non_contiguous_copy_param. In the short form the local operand lies in the scratch.
 *   (dst, src, [buf, ub_size,] n, pe, sync_id) */
#define aclshmemx_mte_put_nbi(...) \
    ISOMEM_BY_COUNT(ISOMEM_MTE_, __VA_ARGS__)("aclshmemx_mte_put_nbi", ISOMEM_PUT, __VA_ARGS__)
#define aclshmemx_mte_get_nbi(...) \
    ISOMEM_BY_COUNT(ISOMEM_MTE_, __VA_ARGS__)("aclshmemx_mte_get_nbi", ISOMEM_GET, __VA_ARGS__)
#define aclshmemx_mte_quiet() isomem_engine_quiet("aclshmemx_mte_quiet", ACLSHMEM_DATA_OP_MTE, 0)

/* SDMA: a copy thread, to a PE of this host, while the block goes on. `buf` holds 64 bytes.
 *   (dst, src, buf, ub_size, n, pe, sync_id); the quiet and the notify: (buf, ub_size, sync_id) */
#define aclshmemx_sdma_put_nbi(...) \
    ISOMEM_STAGED("aclshmemx_sdma_put_nbi", ACLSHMEM_DATA_OP_SDMA, ISOMEM_PUT, __VA_ARGS__)
#define aclshmemx_sdma_get_nbi(...) \
    ISOMEM_STAGED("aclshmemx_sdma_get_nbi", ACLSHMEM_DATA_OP_SDMA, ISOMEM_GET, __VA_ARGS__)
#define aclshmemx_sdma_quiet(buf, ub_size, sync_id) \
    ISOMEM_QUIET("aclshmemx_sdma_quiet", ACLSHMEM_DATA_OP_SDMA, 0, buf, ub_size, sync_id)
#define aclshmemx_sdma_notify_record(buf, ub_size, sync_id) \
    (ISOMEM_QUIET("aclshmemx_sdma_notify_record", ACLSHMEM_DATA_OP_SDMA, 0, buf, ub_size, sync_id), \
     isomem_notify_block("aclshmemx_sdma_notify_record"))

/* RoCE: the network, even to a PE of this host. `buf` holds 128 bytes. Both operands are symmetric,
 * each inside one allocation. `action` is an aclshmemx_defer_t, or for the last transfer of a batch
 * an aclshmemx_submit_t.
 *   (dst, src, buf, n, pe[, sync_id[, action]]) */
#define aclshmemx_roce_put_nbi(...) \
    ISOMEM_QUEUED("aclshmemx_roce_put_nbi", ACLSHMEM_DATA_OP_ROCE, ISOMEM_PUT, __VA_ARGS__)
#define aclshmemx_roce_get_nbi(...) \
    ISOMEM_QUEUED("aclshmemx_roce_get_nbi", ACLSHMEM_DATA_OP_ROCE, ISOMEM_GET, __VA_ARGS__)
#define aclshmemx_roce_quiet(pe, buf, sync_id) \
    ISOMEM_QUIET("aclshmemx_roce_quiet", ACLSHMEM_DATA_OP_ROCE, (int)(pe), buf, UINT32_MAX, sync_id)

/* A barrier completes all transfers, a sync only blocking ones. `team` is from isomem_team_record.
 *   ([buf, sync_id]); for a team (team[, buf, sync_id]) */
#define aclshmemx_roce_barrier_all(...) ISOMEM_MEET_ALL("aclshmemx_roce_barrier_all", true, __VA_ARGS__)
#define aclshmemx_roce_sync_all(...) ISOMEM_MEET_ALL("aclshmemx_roce_sync_all", false, __VA_ARGS__)
#define aclshmemx_roce_barrier(...) \
    ISOMEM_BY_COUNT(ISOMEM_MEET_, __VA_ARGS__)("aclshmemx_roce_barrier", true, __VA_ARGS__)
#define aclshmemx_roce_team_sync(...) \
    ISOMEM_BY_COUNT(ISOMEM_MEET_, __VA_ARGS__)("aclshmemx_roce_team_sync", false, __VA_ARGS__)
#define aclshmemx_roce_sync aclshmemx_roce_team_sync

/* UDMA: the best route to the peer, for at most 256 MiB. `buf` holds 128 bytes.
 *   (dst, src, buf, n, pe[, sync_id[, action]])
 *   with a uint64_t signal to set: (dst, src, n, sig, signal, pe[, buf[, sync_id]]) */
#define aclshmemx_udma_put_nbi(...) \
    ISOMEM_QUEUED("aclshmemx_udma_put_nbi", ACLSHMEM_DATA_OP_UDMA, ISOMEM_PUT, __VA_ARGS__)
#define aclshmemx_udma_get_nbi(...) \
    ISOMEM_QUEUED("aclshmemx_udma_get_nbi", ACLSHMEM_DATA_OP_UDMA, ISOMEM_GET, __VA_ARGS__)
#define aclshmemx_udma_put_signal_nbi(...) \
    ISOMEM_BY_COUNT(ISOMEM_SIGNAL_, __VA_ARGS__)("aclshmemx_udma_put_signal_nbi", __VA_ARGS__)
#define aclshmemx_udma_quiet(pe) isomem_engine_quiet("aclshmemx_udma_quiet", ACLSHMEM_DATA_OP_UDMA, pe)
#endif

/* The rest is how those calls forward. ISOMEM_BY_COUNT appends the number of arguments to a name,
 * and counts none as one. */
#define ISOMEM_BY_COUNT(name, ...) ISOMEM_NINTH(__VA_ARGS__, name##8, name##7, name##6, name##5, \
                                                name##4, name##3, name##2, name##1, 0)
#define ISOMEM_NINTH(a, b, c, d, e, f, g, h, chosen, ...) chosen

/* The element's size. The comparison draws a diagnostic when the two types differ. */
#define ISOMEM_WIDTH(dst, src) ((void)sizeof((dst) == (src)), sizeof *(dst))
#define ISOMEM_MOVE(call, engine, direction, dst, src, n, pe) \
    isomem_engine_move(call, engine, direction, dst, src, ISOMEM_WIDTH(dst, src), ISOMEM_ROWS(n), pe)
#define ISOMEM_BUFFER(call, engine, buf, ub_size, sync_id) \
    ((void)(sync_id), isomem_engine_buffer(call, engine, buf, ub_size))
#define ISOMEM_STAGED(call, engine, direction, dst, src, buf, ub_size, n, pe, sync_id) \
    (ISOMEM_BUFFER(call, engine, buf, ub_size, sync_id), \
     ISOMEM_MOVE(call, engine, direction, dst, src, n, pe))
#define ISOMEM_QUIET(call, engine, pe, buf, ub_size, sync_id) \
    (ISOMEM_BUFFER(call, engine, buf, ub_size, sync_id), isomem_engine_quiet(call, engine, pe))

#define ISOMEM_MTE_7(call, ...) ISOMEM_STAGED(call, ACLSHMEM_DATA_OP_MTE, __VA_ARGS__)
#define ISOMEM_MTE_5(call, direction, dst, src, n, pe, sync_id) \
    ((void)(sync_id), \
     ISOMEM_MOVE(call, ACLSHMEM_DATA_OP_MTE, (direction) | ISOMEM_LOCAL_IS_SCRATCH, dst, src, n, pe))

#define ISOMEM_QUEUED(call, engine, direction, ...) \
    ISOMEM_BY_COUNT(ISOMEM_QUEUED_, __VA_ARGS__)(call, engine, direction, __VA_ARGS__)
#define ISOMEM_QUEUED_5(...) ISOMEM_QUEUED_6(__VA_ARGS__, 0)
#define ISOMEM_QUEUED_6(call, engine, direction, dst, src, buf, n, pe, sync_id) \
    ISOMEM_STAGED(call, engine, direction, dst, src, buf, UINT32_MAX, n, pe, sync_id)
#define ISOMEM_QUEUED_7(call, engine, direction, dst, src, buf, n, pe, sync_id, action) \
    (ISOMEM_QUEUED_6(call, engine, direction, dst, src, buf, n, pe, sync_id), ISOMEM_ACT(call, action))

#define ISOMEM_MEET_ALL(call, complete, ...) \
    (ISOMEM_BY_COUNT(ISOMEM_MEET_BUFFER_, __VA_ARGS__)(call, __VA_ARGS__), \
     isomem_engine_barrier_all(call, complete))
#define ISOMEM_MEET_BUFFER_1(call, nothing) (void)0 nothing
#define ISOMEM_MEET_BUFFER_2(call, buf, sync_id) \
    ISOMEM_BUFFER(call, ACLSHMEM_DATA_OP_ROCE, buf, UINT32_MAX, sync_id)
#define ISOMEM_MEET_1(call, complete, team) isomem_engine_barrier(call, team, complete)
#define ISOMEM_MEET_3(call, complete, team, buf, sync_id) \
    (ISOMEM_MEET_BUFFER_2(call, buf, sync_id), ISOMEM_MEET_1(call, complete, team))

#define ISOMEM_SIGNAL_6(call, dst, src, n, sig, signal, pe) \
    isomem_engine_put_signal(call, dst, src, ISOMEM_WIDTH(dst, src), n, sig, signal, pe)
#define ISOMEM_SIGNAL_7(...) ISOMEM_SIGNAL_8(__VA_ARGS__, 0)
#define ISOMEM_SIGNAL_8(call, dst, src, n, sig, signal, pe, buf, sync_id) \
    (ISOMEM_BUFFER(call, ACLSHMEM_DATA_OP_UDMA, buf, UINT32_MAX, sync_id), \
     ISOMEM_SIGNAL_6(call, dst, src, n, sig, signal, pe))

/* C chooses by _Generic where C++ overloads. */
#ifdef __cplusplus
#define ISOMEM_OVERLOAD(name, variant) name
#define ISOMEM_ROWS isomem_rows
#define ISOMEM_ACT isomem_act
#define ISOMEM_ACTION_MEMBERS(T) explicit T(aclshmemx_submit_state_t &batch) : state(&batch) {}
#else
#define ISOMEM_OVERLOAD(name, variant) name##_##variant
#define ISOMEM_ROWS(n) \
    _Generic((n), non_contiguous_copy_param: isomem_rows_given, default: isomem_rows_one)(n)
#define ISOMEM_ACT(call, action) \
    _Generic((action), aclshmemx_defer_t: isomem_act_defer, aclshmemx_submit_t: isomem_act_submit) \
    (call, action)
#define ISOMEM_ACTION_MEMBERS(T)
#endif
/* clang-format on */

static inline non_contiguous_copy_param ISOMEM_OVERLOAD(isomem_rows,
                                                        given)(non_contiguous_copy_param rows)
{
    return rows;
}

static inline non_contiguous_copy_param ISOMEM_OVERLOAD(isomem_rows, one)(uint32_t count)
{
    const non_contiguous_copy_param rows = {1, count, count, count};
    return rows;
}

/* In C `aclshmemx_defer_t defer = {&state};`, in C++ `aclshmemx_defer_t defer(state);`. A deferred
 * transfer may leave before its batch is submitted, but the submit must come before aclshmem_quiet,
 * a barrier or the block's end. */
#define ISOMEM_DEFINE_ACTION(name, submit)                                                         \
    typedef struct aclshmemx_##name##_t {                                                          \
        aclshmemx_submit_state_t *state;                                                           \
        ISOMEM_ACTION_MEMBERS(aclshmemx_##name##_t)                                                \
    } aclshmemx_##name##_t;                                                                        \
    static inline void ISOMEM_OVERLOAD(isomem_act, name)(const char *call,                         \
                                                         aclshmemx_##name##_t action)              \
    {                                                                                              \
        isomem_engine_batch(call, action.state, submit);                                           \
    }
ISOMEM_DEFINE_ACTION(defer, false)
ISOMEM_DEFINE_ACTION(submit, true)

#ifdef __cplusplus
/* In C++ the typed _nbi and signal calls also take rows in place of a count. */
#define ISOMEM_ROWS_MOVE(name, T, direction)                                                       \
    static inline void name(T *dst, const T *src, const non_contiguous_copy_param &rows, int pe)   \
    {                                                                                              \
        isomem_engine_move(#name, ISOMEM_BEST_ROUTE, direction, dst, src, sizeof(T), rows, pe);    \
    }
#define ISOMEM_ROWS_SIGNAL(name, T)                                                                \
    static inline void name(T *dst, const T *src, const non_contiguous_copy_param &rows,           \
                            int32_t *sig, int32_t signal, int sig_op, int pe)                      \
    {                                                                                              \
        isomem_engine_move(#name, ISOMEM_BEST_ROUTE, ISOMEM_PUT, dst, src, sizeof(T), rows, pe);   \
        aclshmem_quiet();                                                                          \
        aclshmemx_signal_op(sig, signal, sig_op, pe);                                              \
    }
#define ISOMEM_ROWS_OVERLOADS(N, T)                                                                \
    ISOMEM_ROWS_MOVE(aclshmem_##N##_put_nbi, T, ISOMEM_PUT)                                        \
    ISOMEM_ROWS_MOVE(aclshmem_##N##_get_nbi, T, ISOMEM_GET)                                        \
    ISOMEM_ROWS_SIGNAL(aclshmem_##N##_put_signal, T)                                               \
    ISOMEM_ROWS_SIGNAL(aclshmem_##N##_put_signal_nbi, T)
ISOMEM_RMA_TYPES(ISOMEM_ROWS_OVERLOADS)
#endif

#endif
