/* Kernels: a function that runs once per block, on a stream's threads, and how it fails. */
#ifndef ISM_DEVICE_KERNEL_H
#define ISM_DEVICE_KERNEL_H

#include <setjmp.h>
#include <stdalign.h>

#include "core/operation.h"
#include "device/block_barrier.h"
#include "device/block_pool.h"
#include "device/profile.h"
#include "device/stream.h"
#include "device/trap.h"

enum {
    ISM_KERNEL_NAME_MAX = 128,
    ISM_KERNEL_ARGUMENTS_MAX = 64 * 1024,
    ISM_FAULT_TEXT_MAX = 1024
};

/* What a block was doing. */
struct ism_site {
    const char *call;    /* NULL: the kernel's own code */
    const void *address; /* NULL if the call has none */
    int peer;            /* or ISM_NO_PEER */
};

struct ism_fault {
    const char *kernel;
    unsigned block;
    struct ism_site site;
    const char *message;
};

struct ism_launch {
    const char *name; /* copied, as the arguments are */
    void (*body)(const void *arguments);
    const void *arguments;
    size_t arguments_size;
    unsigned n_blocks;
    struct ism_job *job;               /* outlives the kernel; need not be running */
    struct ism_block_profile *profile; /* NULL records nothing */

    /* Optional. Runs each time the kernel enters a queue, as an ism_task_hook does, and may
     * complete this copy of the launch and of the arguments. Until then `job` may be stale. */
    enum ism_status (*queued)(struct ism_kernel *kernel);
    uintptr_t owner; /* for that function */

    /* Each may be NULL. `block_ended` is still a part of the block, and may fail it. `failed` is
     * told of a kernel's first fault, once that has been logged. `finished` comes last of all.
     * `left` is told when a block is done with a job other than the launch's. */
    void (*block_ended)(struct ism_block *block);
    void (*failed)(struct ism_job *job, const struct ism_fault *fault);
    void (*finished)(struct ism_job *job);
    void (*left)(struct ism_job *job);
};

struct ism_kernel {
    struct ism_launch launch;
    char name[ISM_KERNEL_NAME_MAX];
    struct ism_stream *stream;
    struct ism_block_pool *pool;
    struct ism_waits *waits;
    struct ism_code_range code;
    bool oversubscribed;
    atomic_bool cancelled; /* a block has failed; it carries no data, so its order is relaxed */
    struct ism_block_barrier barrier;
    alignas(max_align_t) unsigned char arguments[];
};

struct ism_block {
    struct ism_job *job;
    struct ism_kernel *kernel;
    unsigned index;
    unsigned count;
    char *scratch;
    uintptr_t stack_top;     /* the kernel's frames lie below */
    struct ism_site guarded; /* see ism_block_guard */
    bool in_library; /* in a call that may hold a lock; static linking hides that from the trap */
    bool is_copier;  /* a stand-in, whose crashes go first to a handler that the program has */
    struct ism_stream *copier;
    uint64_t last_copy;    /* its number there; 0 if nothing is outstanding */
    int64_t *frame_starts; /* NULL without a profile */

    /* The interface's own. */
    unsigned open_batches;
    const char *checked_start; /* private memory that has passed a check */
    size_t checked_size;
    const void *reached_start; /* the last private memory that stood in for a peer's */
    size_t reached_size;
    struct ism_vector_core *core; /* NULL unless the kernel is AscendC */
    char *staging;                /* the buffer that the next MTE copy passes through, or NULL */
    size_t staging_size;

    struct ism_site failed_at;
    int signal;    /* the one that ended it, or 0 */
    char *message; /* the first error logged on this thread */
    sigjmp_buf *exit;

    /* Written by the copy engine if a copy of this block is the kernel's first fault. */
    struct ism_site copy_failed_at;
    int copy_signal;
};

/* Queues the kernel. If that fails, none of the launch's functions is called. After a fault the
 * stream's synchronisation fails; otherwise the kernel's transfers are complete when it ends. */
enum ism_status ism_kernel_launch(const char *call, struct ism_stream *stream,
                                  const struct ism_launch *launch);

/* The block that this thread runs, or NULL. */
extern _Thread_local struct ism_block *ism_running_block ISM_HIDDEN ISM_FAST_TLS;

/* Unwinds this block and calls off the waits of its siblings. The reason is the error that this
 * thread has just logged. The caller holds no lock. */
_Noreturn void ism_block_fail(struct ism_block *block, struct ism_site site);

/* The block's later calls act on `job`. If it was on one other than the launch's, its transfers
 * there are completed first. */
enum ism_status ism_block_switch_job(struct ism_block *block, const char *call,
                                     struct ism_job *job);

/* Ends this block if a sibling has failed; but not from the program's logger, which the library may
 * call with a lock held. */
ISM_INLINE void ism_block_poll(struct ism_block *block)
{
    if (ISM_UNLIKELY(atomic_load_explicit(&block->kernel->cancelled, memory_order_relaxed)) &&
        !block->in_library)
        ism_block_fail(block, (struct ism_site){.peer = ISM_NO_PEER});
}

/* These two bracket a call into the library. Leaving with a failure fails the block. The fences
 * order the flags for this thread's signal handler. */
ISM_INLINE void ism_block_enter(struct ism_block *block)
{
    ism_block_poll(block);
    block->in_library = true;
    atomic_signal_fence(memory_order_seq_cst);
}

ISM_INLINE void ism_block_leave(struct ism_block *block, struct ism_site site,
                                enum ism_status status)
{
    atomic_signal_fence(memory_order_seq_cst);
    block->in_library = false;
    block->guarded.call = NULL;
    if (ISM_UNLIKELY(status != ISM_OK))
        ism_block_fail(block, site);
}

/* The rest of this call holds no lock while it touches the program's memory, so a bad pointer can
 * be a fault of the call rather than the end of the process. */
ISM_INLINE void ism_block_guard(struct ism_block *block, const char *call, int peer)
{
    block->guarded.call = call;
    block->guarded.peer = peer;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Whether a transfer may go on using `buffer` after its call has returned. A block's stack goes
 * when it is unwound, so a transfer there must block instead. So must one in an AscendC kernel's
 * UB, which the kernel awaits with an event, and not with a quiet. */
ISM_INLINE bool ism_may_outlast_call(const void *buffer)
{
    const struct ism_block *block = ism_running_block;
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (block == NULL)
        return true;
    return ((uintptr_t)buffer < frame || (uintptr_t)buffer > block->stack_top) &&
           (block->core == NULL ||
            (uintptr_t)buffer - (uintptr_t)block->scratch >= ISM_SCRATCH_SIZE);
}

/* Hands a mapped transfer to the copy engine; and waits for all that this block has handed over. A
 * crash of the engine is a fault of this block, which ends at its next poll. */
enum ism_status ism_block_copy(struct ism_block *block, const struct ism_operation *operation);
void ism_block_await_copies(struct ism_block *block);

#endif
