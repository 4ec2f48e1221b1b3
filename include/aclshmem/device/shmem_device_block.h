/* What AscendC gives a kernel as language features. Outside a kernel, the calls that need a block
 * log an error and give 0 or NULL. */
#ifndef ISOMEM_SHMEM_DEVICE_BLOCK_H
#define ISOMEM_SHMEM_DEVICE_BLOCK_H

#include "host_device/shmem_common_types.h"

#define ISOMEM_SCRATCH_SIZE (192U * 1024U)
#define ISOMEM_CYCLES_PER_MICROSECOND 50

#if defined(__CCE_AICORE__) && !defined(ISOMEM_ACLSHMEM_KERNEL_H)
#define ISOMEM_ASCENDC
#else
/* There is one address space and one kind of core. */
#define __gm__
#define __ubuf__
#define __aicore__
#define ACLSHMEM_DEVICE static inline
typedef uint8_t *GM_ADDR;
#endif
typedef isomem_half_t half;
typedef isomem_bfloat16_t bfloat16_t;

ISOMEM_API_BEGIN

uint32_t isomem_block_index(void);
uint32_t isomem_block_count(void);

/* This block's UB: ISOMEM_SCRATCH_SIZE bytes that start on a page, with undefined contents. */
void *isomem_scratch(void);

/* A barrier of the blocks of this kernel that have not ended. It completes no transfer. */
void isomem_sync_blocks(void);

/* A counter that all blocks and all processes of a machine share. The host may read it too. */
int64_t isomem_cycles(void);

/* The same at the rate of the chip that ISOMEM_HCCL_CHIP names, as profiles count. */
int64_t isomem_chip_cycles(void);

/* Waits for the block's SDMA copies, and raises its notify in g_state_host. Blocks past the 48th
 * have none. `call` is for messages. */
void isomem_notify_block(const char *call);

/* Bracket a frame, from 0 to 1023, for aclshmemx_get_prof. Different frames may overlap. */
void isomem_profile_start(uint32_t frame);
void isomem_profile_end(uint32_t frame);
#define SHMEMI_PROF_START isomem_profile_start
#define SHMEMI_PROF_END isomem_profile_end

/* No effect. */
void util_set_ffts_config(uint64_t config);

/* All blocks of all members meet. Blocking puts have then arrived; _nbi transfers need not have. */
void aclshmemx_sync_vec(aclshmem_team_t team);
void aclshmemx_sync_vec_all(void);
#define aclshmemx_barrier_vec aclshmemx_sync_vec
#define aclshmemx_barrier_all_vec aclshmemx_sync_vec_all

ISOMEM_API_END

#endif
