#include "device/kernel.h"

#include <signal.h>
#include <string.h>

#include "base/log.h"
#include "base/machine.h"
#include "core/jobs.h"
#include "core/race.h"

_Thread_local struct ism_block *ism_running_block;

enum {
    COPIES_AHEAD = 256 /* that a block may have queued */
};

/* True for the first fault of a kernel. */
static bool cancel(struct ism_kernel *kernel)
{
    if (atomic_exchange_explicit(&kernel->cancelled, true, memory_order_relaxed))
        return false;
    ism_block_barrier_ring(kernel);
    ism_bell_ring(kernel->waits->bell);
    return true;
}

struct copy {
    struct ism_block *block;
    struct ism_operation operation;
};

/* False after a crash. */
static ISM_NOINLINE bool copy_guarded(struct ism_block *stand_in,
                                      const struct ism_operation *operation)
{
    if (sigsetjmp(*stand_in->exit, 0) != 0)
        return false;
    ism_block_guard(stand_in, operation->call.name, operation->call.pe);
    ism_execute(stand_in->job, operation);
    return true;
}

/* The trap takes the copy thread for a block. The real one outlives its copies, and reads their
 * fault once it has waited for them. */
static enum ism_status run_copy(void *payload)
{
    const struct copy *copy = payload;
    struct ism_block *block = copy->block;
    sigjmp_buf exit;
    struct ism_block stand_in = {
        .job = block->job, .kernel = block->kernel, .exit = &exit, .is_copier = true};
    ism_running_block = &stand_in;
    ISM_RACE(mute, true);
    const bool copied = copy_guarded(&stand_in, &copy->operation);
    ISM_RACE(mute, false);
    ism_running_block = NULL;
    if (!copied && cancel(block->kernel)) {
        block->copy_failed_at = stand_in.failed_at;
        block->copy_signal = stand_in.signal;
    }
    return ISM_OK;
}

enum ism_status ism_block_copy(struct ism_block *block, const struct ism_operation *operation)
{
    const enum ism_status status = ism_stream_copier(block->kernel->stream, &block->copier);
    if (status != ISM_OK)
        return status;
    struct copy *copy = ism_task_create(run_copy, sizeof *copy);
    if (copy == NULL)
        return ISM_ERR_NO_MEMORY;
    *copy = (struct copy){block, *operation};
    ISM_RACE(operation_begins, block->job, operation, 0);
    block->last_copy = ism_stream_submit(block->copier, copy);
    ism_stream_await(operation->call.name, block->copier,
                     block->last_copy - ism_min(block->last_copy, COPIES_AHEAD));
    return ISM_OK;
}

void ism_block_await_copies(struct ism_block *block)
{
    if (block->last_copy != 0)
        ism_stream_await("a kernel", block->copier, block->last_copy);
    block->last_copy = 0;
}

_Noreturn void ism_block_fail(struct ism_block *block, struct ism_site site)
{
    ism_block_await_copies(block); /* they may write to the frames that are about to go */
    block->failed_at = site;
    siglongjmp(*block->exit, 1);
}

enum ism_status ism_block_switch_job(struct ism_block *block, const char *call, struct ism_job *job)
{
    const struct ism_launch *launch = &block->kernel->launch;
    enum ism_status status = ISM_OK;
    ism_block_await_copies(block);
    if (block->job != launch->job) {
        status = ism_quiet(block->job, call, ISM_ALL_PES);
        launch->left(block->job);
    }
    block->job = job;
    return status;
}

/* False if the block was unwound. */
static ISM_NOINLINE bool run_body(struct ism_block *block)
{
    const struct ism_launch *launch = &block->kernel->launch;
    if (sigsetjmp(*block->exit, 0) != 0)
        return false;
    launch->body(block->kernel->arguments);
    ism_block_await_copies(block);
    if (launch->block_ended != NULL)
        launch->block_ended(block);
    return true;
}

static void describe_signal(const struct ism_block *block)
{
    struct ism_text text = ism_text_over(block->message, ISM_FAULT_TEXT_MAX);
    const char *call = block->failed_at.call;
    const uintptr_t offset = (uintptr_t)block->failed_at.address - (uintptr_t)block->scratch;
    if (call != NULL)
        ism_text_add(&text, "%s: ", call);
    ism_text_add(&text, "%s at address %p; ", ism_trap_name(block->signal),
                 block->failed_at.address);
    if (block->signal == SIGFPE)
        ism_text_add(&text, "look for a division by zero");
    else if (offset >= ISM_SCRATCH_SIZE && offset < ISM_SCRATCH_SIZE + 64 * ISM_KIB)
        ism_text_add(&text, "that is past the block's %d KiB of scratch", ISM_SCRATCH_SIZE / 1024);
    else
        ism_text_add(&text, "check the kernel's pointers, indices and use of the stack");
}

static void report_fault(const struct ism_block *block)
{
    struct ism_kernel *kernel = block->kernel;
    if (block->signal != 0)
        describe_signal(block);
    const struct ism_fault fault = {
        .kernel = kernel->name,
        .block = block->index,
        .site = block->failed_at,
        /* When PEs disagree, only one of them says how. */
        .message = block->message[0] != '\0' ? block->message : "see the message of another PE"};
    ism_log(ISM_LOG_ERROR, "kernel %s failed in block %u: %s", fault.kernel, fault.block,
            fault.message);
    if (kernel->launch.failed != NULL)
        kernel->launch.failed(block->job, &fault);
}

static void run_block(void *argument, unsigned index, char *scratch)
{
    struct ism_kernel *kernel = argument;
    char message[ISM_FAULT_TEXT_MAX];
    int64_t frame_starts[ISM_PROFILE_FRAMES];
    sigjmp_buf exit;
    struct ism_block block = {.job = kernel->launch.job,
                              .kernel = kernel,
                              .index = index,
                              .count = kernel->launch.n_blocks,
                              .scratch = scratch,
                              .stack_top = (uintptr_t)__builtin_frame_address(0),
                              .failed_at = {.peer = ISM_NO_PEER},
                              .message = message,
                              .exit = &exit};
    if (kernel->launch.profile != NULL)
        block.frame_starts = memset(frame_starts, 0, sizeof frame_starts);

    ism_wait_configure_thread(&kernel->cancelled, kernel->oversubscribed);
    ism_log_capture(message, sizeof message);
    ism_running_block = &block;
    ISM_RACE(block_begins, kernel->name, index, scratch, ISM_SCRATCH_SIZE);
    ism_block_barrier_join(&block);
    const bool returned = run_body(&block);
    if (ism_race_checked())
        isomem_race_checker.block_ends();
    ism_running_block = NULL;
    ism_log_capture(NULL, 0);
    ism_wait_configure_thread(NULL, false);

    if (block.copy_signal != 0) {
        block.failed_at = block.copy_failed_at;
        block.signal = block.copy_signal;
    }
    /* An error that a call only returned is a fault too, or its message would be lost. */
    if (block.copy_signal != 0 || ((!returned || message[0] != '\0') && cancel(kernel)))
        report_fault(&block);
    if (block.job != kernel->launch.job)
        ism_block_switch_job(&block, "the end of a kernel", kernel->launch.job);
    ism_block_barrier_leave(&block);
}

static bool outnumbers_cores(const struct ism_launch *launch)
{
    return launch->n_blocks > 1 &&
           launch->n_blocks * ism_max((size_t)launch->job->n_local, 1) > ism_affinity().count;
}

static enum ism_status run_kernel(void *payload)
{
    struct ism_kernel *kernel = payload;
    struct ism_job *job = kernel->launch.job;
    kernel->code = ism_trap_arm((uintptr_t)kernel->launch.body);
    kernel->oversubscribed = outnumbers_cores(&kernel->launch);
    ism_block_barrier_start(kernel);
    ism_block_pool_run(kernel->pool, kernel->launch.n_blocks, run_block, kernel);
    ism_block_barrier_stop(kernel);
    ISM_RACE(quiet, job, "the end of a kernel", 0, ISM_ALL_PES);

    const enum ism_status status =
        job->network != NULL ? ism_quiet(job, "the end of a kernel", ISM_ALL_PES) : ISM_OK;
    if (kernel->launch.finished != NULL)
        kernel->launch.finished(job);
    return atomic_load_explicit(&kernel->cancelled, memory_order_relaxed) ? ISM_ERR_INVALID
                                                                          : status;
}

static enum ism_status check_launch(const char *call, const struct ism_launch *launch)
{
    if (launch->name == NULL || launch->body == NULL ||
        (launch->arguments == NULL && launch->arguments_size != 0))
        return ism_error(ISM_ERR_INVALID,
                         "%s: the kernel, its name or its arguments are NULL; pass all three",
                         call);
    if (launch->n_blocks < 1 || launch->n_blocks > ISM_MAX_BLOCKS)
        return ism_error(ISM_ERR_INVALID, "%s: kernel %s cannot have %u blocks; use 1 to %d", call,
                         launch->name, launch->n_blocks, ISM_MAX_BLOCKS);
    if (launch->arguments_size > ISM_KERNEL_ARGUMENTS_MAX)
        return ism_error(ISM_ERR_INVALID,
                         "%s: kernel %s has %zu bytes of arguments, and the limit is %d; pass a "
                         "pointer to the data instead",
                         call, launch->name, launch->arguments_size, ISM_KERNEL_ARGUMENTS_MAX);
    return ISM_OK;
}

static enum ism_status bind_to_stream(void *payload, struct ism_stream *stream)
{
    struct ism_kernel *kernel = payload;
    const struct ism_launch *launch = &kernel->launch;
    kernel->stream = stream;
    kernel->pool = ism_stream_block_pool(stream);
    enum ism_status status = ism_block_pool_grow(kernel->pool, launch->n_blocks);
    if (status == ISM_OK && launch->queued != NULL)
        status = launch->queued(kernel);
    if (status == ISM_OK)
        kernel->waits = ism_job_is_running(launch->job) ? &launch->job->waits : ism_process_waits();
    return status;
}

enum ism_status ism_kernel_launch(const char *call, struct ism_stream *stream,
                                  const struct ism_launch *launch)
{
    enum ism_status status = check_launch(call, launch);
    if (status == ISM_OK)
        status = ism_block_pool_grow(ism_stream_block_pool(stream), launch->n_blocks);
    if (status != ISM_OK)
        return status;
    struct ism_kernel *kernel =
        ism_task_create(run_kernel, sizeof *kernel + launch->arguments_size);
    if (kernel == NULL)
        return ISM_ERR_NO_MEMORY;
    *kernel = (struct ism_kernel){.launch = *launch};
    ism_task_on_queue(kernel, bind_to_stream);
    memcpy(kernel->name, launch->name, strnlen(launch->name, sizeof kernel->name - 1));
    if (launch->arguments_size != 0)
        memcpy(kernel->arguments, launch->arguments, launch->arguments_size);
    ism_stream_submit(stream, kernel);
    return ISM_OK;
}
