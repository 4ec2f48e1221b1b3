/* The kernel calls that name an engine. */
#include "base/log.h"
#include "cann/engine_rules.h"
#include "cann/operations.h"
#include "cann/staging.h"
#include "cann/team_call.h"
#include "cann/vector_core.h"
#include "device/memory.h"
#include "device/view.h"

static struct ism_call call_by(const char *name, int engine, int pe)
{
    return (struct ism_call){.name = name, .pe = pe, .by_network = engine == ACLSHMEM_DATA_OP_ROCE};
}

/* False on the host, after a message. */
static bool admit(const char *call, int engine, const void *address, int pe)
{
    const struct ism_caller caller = ism_enter_kernel(call);
    if (caller.block == NULL)
        return false;
    ism_leave(caller, (struct ism_site){call, address, pe},
              ism_engine_check_peer(caller, call, engine, pe));
    return true;
}

static size_t span(non_contiguous_copy_param rows, uint32_t pitch, size_t width)
{
    return rows.repeat == 0 || rows.length == 0
               ? 0
               : ism_bytes((size_t)(rows.repeat - 1) * pitch + rows.length, width);
}

static struct ism_engine_move describe(struct ism_call call, int engine, int direction,
                                       const void *dst, const void *src, size_t width,
                                       non_contiguous_copy_param rows)
{
    const bool is_put = (direction & ISOMEM_GET) == 0;
    return (struct ism_engine_move){
        .engine = engine,
        .call = call,
        .is_put = is_put,
        .local_is_scratch = (direction & ISOMEM_LOCAL_IS_SCRATCH) != 0,
        .local = is_put ? src : dst,
        .remote = is_put ? dst : src,
        .local_size = span(rows, is_put ? rows.src_ld : rows.dst_ld, width),
        .remote_size = span(rows, is_put ? rows.dst_ld : rows.src_ld, width)};
}

/* On an NPU, MTE and SDMA to the kernel's own PE copy within any device memory, and that is how a
 * kernel reaches a second view of a heap. */
static bool is_own_device_memory(struct ism_caller caller, const struct ism_engine_move *move)
{
    struct ism_block *block = caller.block;
    if (move->call.pe != caller.job->pe || ism_is_symmetric(caller.job, move->remote))
        return false;
    /* Looking it up takes a lock that all blocks share. */
    const size_t offset = (uintptr_t)move->remote - (uintptr_t)block->reached_start;
    if (offset < block->reached_size && move->remote_size <= block->reached_size - offset)
        return true;
    block->reached_start = move->remote;
    block->reached_size = ism_max(ism_view_room(move->remote), ism_device_room(move->remote));
    return move->remote_size <= block->reached_size;
}

/* MTE and SDMA, whose peer is on this host. */
static enum ism_status copy_rows(struct ism_caller caller, const struct ism_engine_move *move,
                                 const struct ism_strides *rows, size_t width)
{
    const struct ism_call call = move->call;
    struct ism_operation operation = {.kind = move->is_put ? ISM_PUT : ISM_GET,
                                      .call = call,
                                      .local = (char *)move->local,
                                      .strides = *rows};
    if (is_own_device_memory(caller, move))
        ism_operation_aim_here(caller.job, &operation, move->remote);
    else if (!ism_locate_fast(caller.job, move->remote, move->remote_size, &operation.place) &&
             ism_locate(caller.job, call.name, move->is_put ? "dst" : "src", move->remote,
                        move->remote_size, ISM_CHECK_BLOCK, &operation.place) != ISM_OK)
        return ISM_ERR_INVALID;
    if (move->engine == ACLSHMEM_DATA_OP_SDMA) {
        if (ism_may_outlast_call(move->local))
            return ism_block_copy(caller.block, &operation);
        ism_block_await_copies(caller.block); /* the engine keeps its order */
    }
    ism_block_guard(caller.block, call.name, call.pe);
    if (move->engine == ACLSHMEM_DATA_OP_SDMA || (move->local_is_scratch && !move->is_put))
        return ism_execute(caller.job, &operation);
    const enum ism_status status = ism_execute_to_gm(caller, &operation);
    if (caller.block->staging != NULL) {
        const char *source =
            move->is_put ? move->local : ism_operation_pointer(caller.job, &operation);
        ism_pass_through_staging(caller.block, call.name,
                                 source + (ptrdiff_t)(rows->blocks - 1) * rows->source_stride,
                                 rows->size, width);
    }
    return status;
}

static enum ism_status transfer(struct ism_caller caller, const struct ism_engine_move *move,
                                void *dst, const void *src, size_t width,
                                non_contiguous_copy_param rows)
{
    if (move->engine == ACLSHMEM_DATA_OP_MTE || move->engine == ACLSHMEM_DATA_OP_SDMA)
        return copy_rows(caller, move,
                         &(struct ism_strides){rows.length * width, rows.repeat,
                                               (ptrdiff_t)(rows.dst_ld * width),
                                               (ptrdiff_t)(rows.src_ld * width)},
                         width);
    struct ism_call call = move->call;
    call.nonblocking = ism_may_outlast_call(move->local);
    ism_guard_copy(caller, call);
    if (rows.repeat == 1)
        return (move->is_put ? ism_put : ism_get)(caller.job, call, dst, src, rows.length, width);
    const struct ism_layout layout = {width, rows.length, rows.repeat, rows.dst_ld, rows.src_ld};
    return (move->is_put ? ism_put_strided : ism_get_strided)(caller.job, call, dst, src, &layout);
}

/* The local operand of an MTE copy that is not staged. */
static void *find_in_ub(struct ism_block *block, const char *call, bool is_put, const void *operand,
                        size_t width, non_contiguous_copy_param rows)
{
    struct ism_ub_use use =
        ism_ub_use_of(call, is_put ? "src" : "dst", is_put ? ISOMEM_PIPE_MTE3 : ISOMEM_PIPE_MTE2,
                      !is_put, rows.length * width);
    use.rows = rows.repeat;
    use.pitch = (is_put ? rows.src_ld : rows.dst_ld) * width;
    if (block->core != NULL && use.rows > 1 && use.pitch % ISOMEM_UB_BLOCK != 0)
        ISM_CORE_FAULT(block, call, operand,
                       "the rows of %s lie %zu bytes apart, so some are "
                       "misaligned; in the UB each must be aligned to %d bytes",
                       use.role, use.pitch, ISOMEM_UB_BLOCK);
    return ism_ub_access(block, (isomem_operand_t){(uintptr_t)operand, 0}, use);
}

void isomem_engine_move(const char *call, int engine, int direction, void *dst, const void *src,
                        size_t width, non_contiguous_copy_param rows, int pe)
{
    const struct ism_caller caller = ism_enter_kernel(call);
    if (caller.block == NULL)
        return;
    struct ism_block *block = caller.block;
    const bool is_put = (direction & ISOMEM_GET) == 0;
    if (engine == ISOMEM_BEST_ROUTE && ism_goes_by_mte(block, pe))
        engine = ACLSHMEM_DATA_OP_MTE;
    if (engine == ACLSHMEM_DATA_OP_MTE && block->core != NULL && block->staging == NULL &&
        (direction & ISOMEM_LOCAL_IS_SCRATCH) == 0) {
        const uintptr_t local = (uintptr_t)(is_put ? src : dst);
        if (isomem_ub_offset(local) != local)
            direction |= ISOMEM_LOCAL_IS_SCRATCH;
        else
            ism_stage_by_default(call);
    }
    if ((direction & ISOMEM_LOCAL_IS_SCRATCH) != 0 && rows.repeat != 0 && rows.length != 0) {
        void *local = find_in_ub(block, call, is_put, is_put ? src : dst, width, rows);
        src = is_put ? local : src;
        dst = is_put ? dst : local;
    }
    const struct ism_engine_move move =
        describe(call_by(call, engine, pe), engine, direction, dst, src, width, rows);
    enum ism_status status = ism_engine_check_move(caller, &move);
    if (status == ISM_OK && move.remote_size != 0)
        status = transfer(caller, &move, dst, src, width, rows);
    block->staging = NULL;
    ism_leave(caller, (struct ism_site){call, move.remote, pe}, status);
}

void isomem_engine_put_signal(const char *call, void *dst, const void *src, size_t width,
                              uint32_t count, uint64_t *sig, uint64_t signal, int pe)
{
    const struct ism_caller caller = ism_enter_kernel(call);
    if (caller.block == NULL)
        return;
    const struct ism_engine_move move = describe(
        (struct ism_call){.name = call, .pe = pe, .nonblocking = true}, ACLSHMEM_DATA_OP_UDMA,
        ISOMEM_PUT, dst, src, width, (non_contiguous_copy_param){.repeat = 1, .length = count});
    ism_leave(caller, (struct ism_site){call, dst, pe}, ism_engine_check_move(caller, &move));
    const struct ism_atomic update = {
        .op = ISM_ATOMIC_SET, .width = sizeof *sig, .operand = signal};
    ism_cann_put_signal(move.call, dst, src, count, width, sig, &update);
}

void isomem_engine_relay(const char *call, int pe, int relay_pe)
{
    if (!admit(call, ACLSHMEM_DATA_OP_UDMA, NULL, relay_pe))
        return;
    const int me = ism_instance_here()->job.pe;
    if (pe == me || relay_pe == me || relay_pe == pe)
        ISM_CORE_FAULT(ism_running_block, call, NULL,
                       "the caller, pe and relay_pe are %d, %d and "
                       "%d; all three must differ",
                       me, pe, relay_pe);
}

void isomem_engine_cache_hint(const char *call, const void *src, size_t size, bool is_prefetch)
{
    if (!admit(call, ACLSHMEM_DATA_OP_SDMA, src, ism_instance_here()->job.pe))
        return;
    const struct ism_caller caller = ism_enter();
    if (!is_prefetch)
        ISM_CORE_FAULT(caller.block, call, src, "%s",
                       "an NPU has no such cache operation; use CMO_TYPE_PREFETCH");
    enum ism_status status = ism_check_local(caller.job, call, "src", src, size);
    if (status == ISM_OK)
        status = ism_check_private(caller, call, "src", src, size);
    ism_leave(caller, (struct ism_site){call, src, ISM_NO_PEER}, status);
}

void isomem_engine_batch(const char *call, aclshmemx_submit_state_t *state, bool submit)
{
    struct ism_block *block = ism_running_block;
    if (block == NULL)
        return; /* the move has said so */
    if (state == NULL || (state->pending_count != 0 && block->open_batches == 0)) {
        ism_log(ISM_LOG_ERROR,
                "%s: the batch's state is missing or was not zeroed; give each block an "
                "aclshmemx_submit_state_t of its own",
                call);
        ism_block_fail(block, (struct ism_site){call, state, ISM_NO_PEER});
    }
    if (!submit && state->pending_count == 0)
        block->open_batches++;
    else if (submit && state->pending_count != 0)
        block->open_batches--;
    state->pending_count = submit ? 0 : state->pending_count + 1;
}

void isomem_engine_atomic(const char *call, int engine, isomem_atomic_op_t op, void *dst,
                          size_t width, const void *value, const void *cond, void *old, int pe)
{
    if (!admit(call, engine, dst, pe))
        return;
    const struct ism_atomic atomic = {(enum ism_atomic_op)op, (unsigned)width,
                                      value != NULL ? ism_pattern_of(value, width) : 0,
                                      cond != NULL ? ism_pattern_of(cond, width) : 0};
    const uint64_t pattern = ism_cann_update(call_by(call, engine, pe), dst, atomic, old != NULL);
    if (old != NULL)
        ism_pattern_store(old, width, pattern);
}

void isomem_engine_quiet(const char *call, int engine, int pe)
{
    const bool is_local = engine == ACLSHMEM_DATA_OP_MTE || engine == ACLSHMEM_DATA_OP_SDMA;
    if (!admit(call, engine, NULL, is_local ? ism_instance_here()->job.pe : pe))
        return;
    if (!is_local) {
        /* A batch to another PE may rightly be open, so this is not ism_cann_quiet. */
        const struct ism_caller caller = ism_enter();
        ism_leave(caller, (struct ism_site){call, NULL, pe}, ism_quiet(caller.job, call, pe));
        return;
    }
    if (engine == ACLSHMEM_DATA_OP_SDMA) {
        ism_block_await_copies(ism_running_block);
        ism_block_poll(ism_running_block);
    }
    ISM_RACE(quiet, ism_running_block->job, call, 0, ISM_ALL_PES);
    ism_fence_full(); /* as in ism_quiet */
}

static void barrier(const char *call, aclshmem_team_t team, bool complete)
{
    if (admit(call, ACLSHMEM_DATA_OP_ROCE, NULL, ism_instance_here()->job.pe))
        ism_cann_barrier(call, team, complete);
}

int isomem_engine_barrier(const char *call, const aclshmemx_team_t *team, bool complete)
{
    barrier(call, team != NULL ? team->team_idx : ACLSHMEM_TEAM_INVALID, complete);
    return 0;
}

void isomem_engine_barrier_all(const char *call, bool complete)
{
    barrier(call, ACLSHMEM_TEAM_WORLD, complete);
}
