#include "cann/launch.h"

#include "aclshmem/host/shmem_host_launch.h"
#include "cann/acl.h"
#include "cann/caller.h"
#include "cann/exception.h"
#include "cann/team_call.h"

_Static_assert(ISOMEM_MAX_BLOCKS == ISM_MAX_BLOCKS &&
                   ACLSHMEM_CYCLE_PROF_MAX_BLOCK == ISM_MAX_BLOCKS,
               "the limit on blocks");
_Static_assert(sizeof(aclshmem_prof_block_t) == sizeof(struct ism_block_profile),
               "the layout of a profile");

static void end_block(struct ism_block *block)
{
    const char *call = "the block's end";
    const struct ism_caller caller = {ism_instance_of(block->job), block->job, block};
    ism_leave(caller, ism_site_of(call), ism_settle(caller, call));
}

static void note_fault(struct ism_job *job, const struct ism_fault *fault)
{
    if (ism_job_is_running(job)) {
        ism_instance_of(job)->has_faulted = true;
        ism_instance_of(job)->has_new_fault = true;
    }
    ism_exception_record(job, fault);
}

static void finish(struct ism_job *job)
{
    ism_instance_release(ism_instance_of(job), false);
}

static void finish_implicit(struct ism_job *job)
{
    ism_instance_release(ism_instance_of(job), true);
}

static enum ism_status count(struct ism_kernel *kernel, bool implicit)
{
    if (kernel->launch.owner == 0)
        return ISM_OK;
    kernel->launch.finished = implicit ? finish_implicit : finish;
    return ism_instance_hold(kernel->launch.owner, kernel->name, implicit);
}

enum ism_status ism_count_kernel(struct ism_kernel *kernel)
{
    return count(kernel, false);
}

enum ism_status ism_count_implicit_kernel(struct ism_kernel *kernel)
{
    return count(kernel, true);
}

static enum ism_status submit(struct ism_instance *instance, const char *call,
                              struct ism_launch launch, aclrtStream handle)
{
    struct ism_stream *stream;
    const enum ism_status status = ism_stream_find(call, handle, &stream);
    launch.job = &instance->job;
    launch.owner = instance->handle;
    launch.block_ended = end_block;
    launch.failed = note_fault;
    launch.left = finish;
    return status != ISM_OK ? status : ism_kernel_launch(call, stream, &launch);
}

enum ism_status ism_queue_call(struct ism_instance *instance, struct ism_stream_call call,
                               aclrtStream stream)
{
    const struct ism_launch launch = {.name = call.name,
                                      .body = call.body,
                                      .arguments = call.arguments,
                                      .arguments_size = call.size,
                                      .n_blocks = 1,
                                      .queued = call.queued};
    const enum ism_status status = ism_check_running(&instance->job, call.name);
    return status != ISM_OK ? status : submit(instance, call.name, launch, stream);
}

static enum ism_status fail(void *payload)
{
    (void)payload;
    return ISM_ERR_INVALID;
}

void ism_queue_failure(const char *call, aclrtStream stream)
{
    struct ism_stream *found;
    void *task = ism_stream_find(call, stream, &found) == ISM_OK ? ism_task_create(fail, 0) : NULL;
    if (task != NULL)
        ism_stream_submit(found, task);
}

uint64_t util_get_ffts_config(void)
{
    return 0;
}

aclError isomem_launch(const char *name, isomem_kernel_t *kernel, uint32_t blocks,
                       aclrtStream stream, const void *arguments, size_t size)
{
    ism_refuse_in_kernel(__func__);
    struct ism_instance *instance = ism_active_instance();
    void *profile = instance->profile != NULL ? instance->profile->block_prof : NULL;
    const struct ism_launch launch = {.name = name,
                                      .body = kernel,
                                      .arguments = arguments,
                                      .arguments_size = size,
                                      .n_blocks = blocks,
                                      .profile = profile,
                                      .queued = ism_count_kernel};
    const enum ism_status status =
        instance->job.settings.launch_barrier ? ism_queue_launch_barrier(instance, stream) : ISM_OK;
    return ism_acl_code(status != ISM_OK ? status : submit(instance, __func__, launch, stream));
}
