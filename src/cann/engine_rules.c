#include "cann/engine_rules.h"

#include <inttypes.h>

#include "base/log.h"
#include "cann/vector_core.h"
#include "device/memory.h"

static const size_t udma_limit = 256 * ISM_MIB;

const struct ism_engine ism_engines[ACLSHMEM_DATA_OP_MAX + 1] = {
    [ACLSHMEM_DATA_OP_MTE] = {"MTE", 1, {0, 16 * 1024, 0}},
    [ACLSHMEM_DATA_OP_SDMA] = {"SDMA", 64, {191 * 1024, 64, 0}},
    [ACLSHMEM_DATA_OP_ROCE] = {"ROCE", 128, {190 * 1024, 128, 0}},
    [ACLSHMEM_DATA_OP_UDMA] = {"UDMA", 128, {189 * 1024, 128, 0}}};

static enum ism_status check_engine(struct ism_caller caller, const char *call, int engine)
{
    if (ISM_LIKELY((caller.instance->engines & engine) != 0))
        return ISM_OK;
    const enum ism_status status = ism_check_running(caller.job, call);
    if (status != ISM_OK || engine == ISOMEM_BEST_ROUTE)
        return status;
    return ism_error(ISM_ERR_INVALID,
                     "%s: instance %" PRIu64 " was started without this engine; add "
                     "ACLSHMEM_DATA_OP_%s to option_attr.data_op_engine_type",
                     call, caller.instance->context.id, ism_engines[engine].name);
}

enum ism_status ism_engine_check_peer(struct ism_caller caller, const char *call, int engine,
                                      int pe)
{
    enum ism_status status = check_engine(caller, call, engine);
    if (status == ISM_OK && (unsigned)pe >= (unsigned)caller.job->n_pes)
        status = ism_check_pe(caller.job, call, pe);
    if (status != ISM_OK || ism_job_shares_host(caller.job, pe) ||
        (engine != ACLSHMEM_DATA_OP_MTE && engine != ACLSHMEM_DATA_OP_SDMA))
        return status;

    return ism_error(ISM_ERR_INVALID,
                     "%s: PE %d is on another host, and %s reaches only mapped peers; use a RoCE "
                     "or UDMA call, or one that names no engine",
                     call, pe, ism_engines[engine].name);
}

static size_t scratch_offset(const struct ism_block *block, const void *address)
{
    return (uintptr_t)address - (uintptr_t)block->scratch;
}

/* Kernels use the same private buffer over and over, and looking it up takes a lock. */
static enum ism_status check_allocated(struct ism_block *block, const char *call, const char *role,
                                       const char *address, size_t size)
{
    const size_t offset = (uintptr_t)address - (uintptr_t)block->checked_start;
    if (offset < block->checked_size && size <= block->checked_size - offset)
        return ISM_OK;
    block->checked_start = address;
    block->checked_size = ism_device_room(address);
    if (block->checked_size == 0)
        block->checked_size = size; /* not ours to know */
    return size <= block->checked_size ? ISM_OK : ism_device_check(call, role, address, size);
}

enum ism_status ism_check_private(struct ism_caller caller, const char *call, const char *role,
                                  const void *address, size_t size)
{
    if (caller.block == NULL || ism_is_symmetric(caller.job, address))
        return ISM_OK;
    if (scratch_offset(caller.block, address) < ISM_SCRATCH_SIZE) {
        struct ism_ub_use use = ism_ub_use_of(call, role, ISOMEM_PIPE_S, false, size);
        use.alignment = 1;
        ism_ub_address(caller.block, (isomem_operand_t){(uintptr_t)address, 0}, use);
        return ISM_OK;
    }
    const bool is_on_stack = !ism_may_outlast_call(address);
    return caller.job->settings.checks && !is_on_stack
               ? check_allocated(caller.block, call, role, address, size)
               : ISM_OK;
}

static enum ism_status check_local(struct ism_caller caller, const struct ism_engine_move *move)
{
    const char *call = move->call.name;
    const char *role = move->is_put ? "src" : "dst";
    if (move->engine == ACLSHMEM_DATA_OP_ROCE)
        return ism_locate(caller.job, call,
                          move->is_put ? "src, which RoCE reads," : "dst, which RoCE writes,",
                          move->local, move->local_size, ISM_CHECK_BLOCK, &(struct ism_place){0});
    if (move->local_is_scratch)
        return ISM_OK; /* checked when it was found there */
    if (move->local == NULL || ism_is_symmetric(caller.job, move->local))
        return ism_check_local(caller.job, call, role, move->local, move->local_size);
    return ism_check_private(caller, call, role, move->local, move->local_size);
}

enum ism_status ism_engine_check_move(struct ism_caller caller, const struct ism_engine_move *move)
{
    const enum ism_status status =
        ism_engine_check_peer(caller, move->call.name, move->engine, move->call.pe);
    if (status != ISM_OK || move->local_size == 0)
        return status;
    if (move->engine == ACLSHMEM_DATA_OP_UDMA && move->remote_size > udma_limit)
        return ism_error(ISM_ERR_INVALID,
                         "%s: %zu bytes are more than UDMA's 256 MiB; split the transfer",
                         move->call.name, move->remote_size);
    return check_local(caller, move);
}
