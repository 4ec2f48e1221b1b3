/* Where the blocks of one kernel wait for each other.
 *
 * A barrier opens when no block can still come: each is in it, has ended, or (for a collective)
 * waits in ism_block_sync. So a collective works whether every block calls it or only one does. */
#ifndef ISM_DEVICE_BLOCK_BARRIER_H
#define ISM_DEVICE_BLOCK_BARRIER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/status.h"

struct ism_block;
struct ism_kernel;

struct ism_block_barrier {
    pthread_mutex_t lock; /* guards all but the atomics' loads */
    unsigned ended;
    unsigned in_sync;
    unsigned in_collective;
    atomic_uint sync_round;
    atomic_uint collective_round;
    atomic_uint leader; /* 1 + the block that is to run the collective, or 0 */

    /* The collective, as the last block to come called it. */
    unsigned last_block;
    const char *call;
    uint64_t key;
};

/* Before the kernel's blocks start, as each one starts, and after all have ended. */
void ism_block_barrier_start(struct ism_kernel *kernel);
void ism_block_barrier_join(const struct ism_block *block);
void ism_block_barrier_stop(struct ism_kernel *kernel);

/* A barrier of this kernel's blocks. */
enum ism_status ism_block_sync(struct ism_block *block, const char *call);

/* One of the blocks that call it runs `action` for all. `key` is a digest of the arguments, on
 * which they must agree. When the action fails, the caller must fail its block. */
enum ism_status ism_block_collective(struct ism_block *block, const char *call, uint64_t key,
                                     enum ism_status (*action)(const void *), const void *argument);

/* The block has ended, and nobody waits for it any more. */
void ism_block_barrier_leave(struct ism_block *block);

/* Wakes the blocks that wait in a barrier. */
void ism_block_barrier_ring(struct ism_kernel *kernel);

#endif
