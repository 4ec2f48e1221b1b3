/* What a kernel can ask about its block, and the 16-bit reals. */
#include "aclshmem/device/shmem_device_block.h"
#include "base/half.h"
#include "cann/caller.h"
#include "device/chip.h"

_Static_assert(ISOMEM_SCRATCH_SIZE == ISM_SCRATCH_SIZE, "the size of the scratch");
_Static_assert(ISOMEM_CYCLES_PER_MICROSECOND == ISM_CYCLES_PER_MICROSECOND, "the counter's rate");

uint32_t isomem_block_index(void)
{
    const struct ism_block *block = ism_require_kernel(__func__);
    return block != NULL ? block->index : 0;
}

uint32_t isomem_block_count(void)
{
    const struct ism_block *block = ism_require_kernel(__func__);
    return block != NULL ? block->count : 0;
}

void *isomem_scratch(void)
{
    const struct ism_block *block = ism_require_kernel(__func__);
    return block != NULL ? block->scratch : NULL;
}

void isomem_sync_blocks(void)
{
    const struct ism_caller caller = ism_enter_kernel(__func__);
    if (caller.block == NULL)
        return;
    ism_leave(caller, ism_site_of(__func__), ism_block_sync(caller.block, __func__));
}

int64_t isomem_cycles(void)
{
    return ism_cycles();
}

int64_t isomem_chip_cycles(void)
{
    return ism_chip_cycles();
}

void isomem_profile_start(uint32_t frame)
{
    struct ism_block *block = ism_require_kernel(__func__);
    if (block != NULL)
        ism_block_leave(block, ism_site_of(__func__), ism_frame_begin(block, __func__, frame));
}

void isomem_profile_end(uint32_t frame)
{
    struct ism_block *block = ism_require_kernel(__func__);
    if (block != NULL)
        ism_block_leave(block, ism_site_of(__func__), ism_frame_end(block, __func__, frame));
}

void util_set_ffts_config(uint64_t config)
{
    (void)config;
}

#define DEFINE_CONVERSIONS(N, T)                                                                   \
    T isomem_##N##_from_float(float value)                                                         \
    {                                                                                              \
        return (T){ism_##N##_from_float(value)};                                                   \
    }                                                                                              \
    float isomem_##N##_to_float(T value)                                                           \
    {                                                                                              \
        return ism_##N##_to_float(value.bits);                                                     \
    }
ISOMEM_SHORT_REAL_TYPES(DEFINE_CONVERSIONS)
