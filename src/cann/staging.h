/* The UB buffers that the engines stage their data in. */
#ifndef ISM_CANN_STAGING_H
#define ISM_CANN_STAGING_H

#include "aclshmem/device/shmem_device_core.h"
#include "cann/caller.h"

/* Chooses the buffer of aclshmemx_set_mte_config for the block's next MTE copy. For AscendC only.
 */
void ism_stage_by_default(const char *call);

/* Leaves in the block's staging buffer what a copy of `size` bytes from `source` leaves there. */
void ism_pass_through_staging(struct ism_block *block, const char *call, const char *source,
                              size_t size, size_t width);

/* In an AscendC kernel, a call that names no engine reaches a mapped peer by MTE. */
ISM_INLINE bool ism_goes_by_mte(const struct ism_block *block, int pe)
{
    return block != NULL && block->core != NULL && (unsigned)pe < (unsigned)block->job->n_pes &&
           ism_job_shares_host(block->job, pe);
}

#endif
