#include "device/block_barrier.h"

#include "base/atomic.h"
#include "base/log.h"
#include "core/race.h"
#include "device/kernel.h"

/* Every store to the atomics releases, under the lock, and pairs with the acquiring loads in
 * await_round. The lock has gathered the work of all blocks before it. */

/* Where blocks meet for the race checker: one gathers all arrivals, and the rest follow that one.
 */
static const void *arrivals_of(const struct ism_kernel *kernel)
{
    return kernel->pool;
}

static const void *opening_of(const struct ism_kernel *kernel)
{
    return (const char *)kernel->pool + 1;
}

void ism_block_barrier_start(struct ism_kernel *kernel)
{
    pthread_mutex_init(&kernel->barrier.lock, NULL);
    ISM_RACE_RELEASE(opening_of(kernel));
}

void ism_block_barrier_join(const struct ism_block *block)
{
    ISM_RACE_ACQUIRE(opening_of(block->kernel));
}

void ism_block_barrier_stop(struct ism_kernel *kernel)
{
    ISM_RACE_ACQUIRE(arrivals_of(kernel));
    pthread_mutex_destroy(&kernel->barrier.lock);
}

void ism_block_barrier_ring(struct ism_kernel *kernel)
{
    ism_fence_full(); /* pairs with the barrier before a sleep, so that no sleeper is missed */
    ism_bell_ring(ism_block_pool_bell(kernel->pool));
}

static void open_if_complete(const struct ism_block *block)
{
    struct ism_kernel *kernel = block->kernel;
    struct ism_block_barrier *barrier = &kernel->barrier;
    ISM_RACE_RELEASE(arrivals_of(kernel));
    if (barrier->ended + barrier->in_sync + barrier->in_collective < kernel->launch.n_blocks ||
        atomic_load_explicit(&kernel->cancelled, memory_order_relaxed))
        return;
    if (barrier->in_collective > 0) {
        atomic_store_explicit(&barrier->leader, barrier->last_block + 1, memory_order_release);
        if (barrier->last_block != block->index)
            ism_block_barrier_ring(kernel);
    } else if (barrier->in_sync > 0) {
        barrier->in_sync = 0;
        ISM_RACE_ACQUIRE(arrivals_of(kernel));
        ISM_RACE_RELEASE(opening_of(kernel));
        atomic_fetch_add_explicit(&barrier->sync_round, 1, memory_order_release);
        ism_block_barrier_ring(kernel);
    }
}

static bool is_leader(const struct ism_block *block)
{
    return atomic_load_explicit(&block->kernel->barrier.leader, memory_order_acquire) ==
           block->index + 1;
}

static void explain(const void *subject, struct ism_text *text)
{
    const struct ism_kernel *kernel = subject;
    ism_text_add(text, "waiting for the other blocks of kernel %s", kernel->name);
}

/* Takes over the lock, and waits until the round is over or this block is to lead it. */
static enum ism_status await_round(struct ism_block *block, const char *call, atomic_uint *rounds)
{
    struct ism_kernel *kernel = block->kernel;
    const unsigned round = atomic_load_explicit(rounds, memory_order_relaxed);
    open_if_complete(block);
    pthread_mutex_unlock(&kernel->barrier.lock);

    struct ism_wait wait = ism_wait_begin(kernel->waits, call, ISM_NO_PEER);
    wait.bell = ism_block_pool_bell(kernel->pool);
    wait.explain = explain;
    wait.subject = kernel;
    while (atomic_load_explicit(rounds, memory_order_acquire) == round && !is_leader(block) &&
           ism_wait_pause(&wait)) {
    }
    ISM_RACE_ACQUIRE(is_leader(block) ? arrivals_of(kernel) : opening_of(kernel));
    return ism_wait_end(&wait);
}

enum ism_status ism_block_sync(struct ism_block *block, const char *call)
{
    struct ism_block_barrier *barrier = &block->kernel->barrier;
    ISM_RACE(pipes_drained, block->job, true);
    pthread_mutex_lock(&barrier->lock);
    barrier->in_sync++;
    return await_round(block, call, &barrier->sync_round);
}

enum ism_status ism_block_collective(struct ism_block *block, const char *call, uint64_t key,
                                     enum ism_status (*action)(const void *), const void *argument)
{
    ISM_RACE(pipes_drained, block->job, false);
    if (block->count == 1)
        return action(argument);
    struct ism_block_barrier *barrier = &block->kernel->barrier;
    pthread_mutex_lock(&barrier->lock);
    if (barrier->in_collective > 0 && barrier->key != key) {
        ism_log(ISM_LOG_ERROR,
                "%s: block %u is in %s, with another team or other arguments; the blocks of a "
                "kernel must make the same collective calls",
                call, barrier->last_block, barrier->call);
        pthread_mutex_unlock(&barrier->lock);
        return ISM_ERR_MISMATCH;
    }
    barrier->in_collective++;
    barrier->last_block = block->index;
    barrier->call = call;
    barrier->key = key;
    enum ism_status status = await_round(block, call, &barrier->collective_round);
    if (status != ISM_OK || !is_leader(block))
        return status;

    status = action(argument);
    if (status != ISM_OK)
        return status; /* the others stay until the failure calls their waits off */
    ISM_RACE_RELEASE(opening_of(block->kernel));
    pthread_mutex_lock(&barrier->lock);
    barrier->in_collective = 0;
    atomic_store_explicit(&barrier->leader, 0, memory_order_release);
    atomic_fetch_add_explicit(&barrier->collective_round, 1, memory_order_release);
    pthread_mutex_unlock(&barrier->lock);
    ism_block_barrier_ring(block->kernel);
    return ISM_OK;
}

void ism_block_barrier_leave(struct ism_block *block)
{
    struct ism_block_barrier *barrier = &block->kernel->barrier;
    pthread_mutex_lock(&barrier->lock);
    barrier->ended++;
    open_if_complete(block);
    pthread_mutex_unlock(&barrier->lock);
}
