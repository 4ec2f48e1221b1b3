#include "cann/engine_rules.h"

#include <inttypes.h>

#include "aclshmem/host/data_plane/shmem_host_rma.h"
#include "base/log.h"
#include "device/memory.h"

static const size_t udma_limit = 256 * ISM_MIB;

static const struct engine {
    const char *name;
    uint32_t least_buffer;
} engines[ACLSHMEM_DATA_OP_MAX + 1] = {[ACLSHMEM_DATA_OP_MTE] = {"MTE", 1},
                                       [ACLSHMEM_DATA_OP_SDMA] = {"SDMA", 64},
                                       [ACLSHMEM_DATA_OP_ROCE] = {"ROCE", 128},
                                       [ACLSHMEM_DATA_OP_UDMA] = {"UDMA", 128}};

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
                     call, caller.instance->context.id, engines[engine].name);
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
                     call, pe, engines[engine].name);
}

static size_t scratch_offset(const struct ism_block *block, const void *address)
{
    return (uintptr_t)address - (uintptr_t)block->scratch;
}

static enum ism_status check_in_scratch(const struct ism_block *block, const char *call,
                                        const char *role, const void *address, size_t size)
{
    const size_t offset = scratch_offset(block, address);
    if (offset >= ISM_SCRATCH_SIZE)
        return ism_error(
            ISM_ERR_INVALID,
            "%s: %s (%p) is not in this block's scratch; take it from isomem_scratch()", call, role,
            address);
    if (size > ISM_SCRATCH_SIZE - offset)
        return ism_error(ISM_ERR_INVALID,
                         "%s: %s needs %zu bytes, but the scratch ends after %zu; use a lower "
                         "offset or a smaller size",
                         call, role, size, ISM_SCRATCH_SIZE - offset);
    return ISM_OK;
}

static enum ism_status check_buffer_size(const char *call, int engine, uint32_t size)
{
    if (size >= engines[engine].least_buffer)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID, "%s: ub_size is %u; %s needs at least %u bytes of scratch",
                     call, size, engines[engine].name, engines[engine].least_buffer);
}

void isomem_engine_buffer(const char *call, int engine, const void *buf, uint32_t size)
{
    struct ism_block *block = ism_running_block;
    if (block == NULL)
        return; /* the call that follows says so */
    if (size == UINT32_MAX)
        size = engines[engine].least_buffer;
    if (check_buffer_size(call, engine, size) != ISM_OK ||
        check_in_scratch(block, call, "buf", buf, size) != ISM_OK)
        ism_block_fail(block, (struct ism_site){call, buf, ISM_NO_PEER});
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
    if (caller.block == NULL || ism_is_symmetric(caller.job, address) ||
        !ism_may_outlast_call(address) /* on the stack */)
        return ISM_OK;
    if (scratch_offset(caller.block, address) < ISM_SCRATCH_SIZE)
        return check_in_scratch(caller.block, call, role, address, size);
    return caller.job->settings.checks ? check_allocated(caller.block, call, role, address, size)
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
        return check_in_scratch(caller.block, call, role, move->local, move->local_size);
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

static int configure(const char *call, int engine, uint64_t offset, uint32_t size)
{
    enum ism_status status = check_buffer_size(call, engine, size);
    if (status == ISM_OK && (offset > ISM_SCRATCH_SIZE || size > ISM_SCRATCH_SIZE - offset))
        status = ism_error(ISM_ERR_INVALID,
                           "%s: %u bytes at offset %" PRIu64
                           " do not fit in a block's scratch of %d; use a lower offset",
                           call, size, offset, ISM_SCRATCH_SIZE);
    return ism_leave(ism_enter(), ism_site_of(call), status) == ISM_OK ? ACLSHMEM_SUCCESS
                                                                       : ACLSHMEM_INVALID_VALUE;
}

#define DEFINE_CONFIG(name, engine)                                                                \
    int aclshmemx_set_##name##_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id)         \
    {                                                                                              \
        (void)sync_id;                                                                             \
        return configure(__func__, ACLSHMEM_DATA_OP_##engine, offset, ub_size);                    \
    }
DEFINE_CONFIG(mte, MTE)
DEFINE_CONFIG(sdma, SDMA)
DEFINE_CONFIG(rdma, ROCE)
DEFINE_CONFIG(udma, UDMA)
