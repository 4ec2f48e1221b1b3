#include "cann/staging.h"

#include <inttypes.h>

#include "aclshmem/host/data_plane/shmem_host_rma.h"
#include "cann/engine_rules.h"
#include "cann/vector_core.h"

/* An instance keeps an engine's configuration in one word, so that any thread may set it. */
enum {
    FIELD_BITS = 20,
    FIELD_MASK = (1 << FIELD_BITS) - 1
};
_Static_assert((int)ISM_SCRATCH_SIZE <= FIELD_MASK, "an offset and a size fit their fields");

static atomic_uint_fast64_t *word_of(struct ism_instance *instance, int engine)
{
    return &instance->staging[__builtin_ctz((unsigned)engine)];
}

static aclshmem_ub_config_t *config_in(aclshmem_device_host_state_t *state, int engine)
{
    return engine == ACLSHMEM_DATA_OP_MTE    ? &state->mte_config
           : engine == ACLSHMEM_DATA_OP_SDMA ? &state->sdma_config
           : engine == ACLSHMEM_DATA_OP_ROCE ? &state->rdma_config
                                             : &state->udma_config;
}

static aclshmem_ub_config_t load_config(struct ism_instance *instance, int engine)
{
    /* Relaxed: the word is all of the data. */
    const uint64_t word = atomic_load_explicit(word_of(instance, engine), memory_order_relaxed);
    if (word == 0)
        return ism_engines[engine].default_buffer;
    return (aclshmem_ub_config_t){(int64_t)(word & FIELD_MASK),
                                  (uint32_t)(word >> FIELD_BITS & FIELD_MASK),
                                  (uint32_t)(word >> 2 * FIELD_BITS)};
}

aclshmem_device_host_state_t *isomem_core_state(void)
{
    struct ism_block *block = ism_require_core("aclshmemi_get_state");
    struct ism_vector_core *core = block->core;
    if (core->state_job == block->job)
        return &core->state;
    struct ism_instance *instance = ism_instance_of(block->job);
    const struct ism_region *heap = &instance->job.regions[ISM_REGION_HEAP];
    core->state_job = block->job;
    core->state = (aclshmem_device_host_state_t){.mype = instance->job.pe,
                                                 .npes = instance->job.n_pes,
                                                 .heap_base = heap->base,
                                                 .heap_size = heap->capacity,
                                                 .profs = instance->profile};
    for (int engine = 1; engine <= ACLSHMEM_DATA_OP_MAX; engine *= 2)
        *config_in(&core->state, engine) = load_config(instance, engine);
    return &core->state;
}

static enum ism_status check_size(const char *call, int engine, uint32_t size)
{
    if (size >= ism_engines[engine].least_buffer)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID, "%s: ub_size is %u; %s needs at least %u bytes of scratch",
                     call, size, ism_engines[engine].name, ism_engines[engine].least_buffer);
}

void isomem_engine_buffer(const char *call, int engine, const void *buf, uint32_t size)
{
    struct ism_block *block = ism_running_block;
    if (block == NULL)
        return; /* the call that follows says so */
    if (size == UINT32_MAX)
        size = ism_engines[engine].least_buffer;
    if (check_size(call, engine, size) != ISM_OK)
        ism_block_fail(block, (struct ism_site){call, buf, ISM_NO_PEER});
    char *address = ism_ub_address(block, (isomem_operand_t){(uintptr_t)buf, 0},
                                   ism_ub_use_of(call, "buf", ISOMEM_PIPE_S, true, size));
    if (engine == ACLSHMEM_DATA_OP_MTE) {
        block->staging = address;
        block->staging_size = size;
    } else if (block->core != NULL) { /* an NPU builds its requests there */
        memset(address, ISM_UB_JUNK, ism_engines[engine].least_buffer);
    }
}

void ism_stage_by_default(const char *call)
{
    const aclshmem_ub_config_t *config = &isomem_core_state()->mte_config;
    isomem_engine_buffer(call, ACLSHMEM_DATA_OP_MTE, (const void *)config->aclshmem_ub,
                         config->ub_size);
}

/* The data goes straight to its place, and only the last pieces, which an NPU leaves behind, are
 * copied to the buffer. */
void ism_pass_through_staging(struct ism_block *block, const char *call, const char *source,
                              size_t size, size_t width)
{
    const size_t piece = block->staging_size / width * width;
    if (piece == 0)
        ISM_CORE_FAULT(block, call, block->staging,
                       "ub_size is %zu, and cannot hold one element "
                       "of %zu bytes; give a larger buffer",
                       block->staging_size, width);
    if (size == 0)
        return;
    const size_t last = (size - 1) % piece + 1;
    memmove(block->staging, source + size - last, last);
    if (size > piece)
        memmove(block->staging + last, source + size - piece, piece - last);
}

static int configure(const char *call, int engine, uint64_t offset, uint32_t size, uint32_t sync_id)
{
    const struct ism_caller caller = ism_enter();
    offset = isomem_ub_offset(offset);
    enum ism_status status = check_size(call, engine, size);
    if (status == ISM_OK && (offset > ISM_SCRATCH_SIZE || size > ISM_SCRATCH_SIZE - offset))
        status = ism_error(ISM_ERR_INVALID,
                           "%s: %u bytes at offset %" PRIu64
                           " do not fit in a block's scratch of %d; use a lower offset",
                           call, size, offset, ISM_SCRATCH_SIZE);
    if (ism_leave(caller, ism_site_of(call), status) != ISM_OK)
        return ACLSHMEM_INVALID_VALUE;
    if (caller.block != NULL && caller.block->core != NULL)
        *config_in(isomem_core_state(), engine) =
            (aclshmem_ub_config_t){(int64_t)offset, size, sync_id};
    if (ism_job_is_running(caller.job))
        atomic_store_explicit(word_of(caller.instance, engine),
                              offset | (uint64_t)size << FIELD_BITS |
                                  (uint64_t)sync_id << 2 * FIELD_BITS,
                              memory_order_relaxed);
    return ACLSHMEM_SUCCESS;
}

#define DEFINE_CONFIG(name, engine)                                                                \
    int aclshmemx_set_##name##_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id)         \
    {                                                                                              \
        return configure(__func__, ACLSHMEM_DATA_OP_##engine, offset, ub_size, sync_id);           \
    }
DEFINE_CONFIG(mte, MTE)
DEFINE_CONFIG(sdma, SDMA)
DEFINE_CONFIG(rdma, ROCE)
DEFINE_CONFIG(udma, UDMA)
