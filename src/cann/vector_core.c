/* The launch of an AscendC kernel, and the life of each of its cores. */
#include "cann/vector_core.h"

#include <sched.h>
#include <stdlib.h>

#include "cann/launch.h"

enum {
    PAUSES_PER_YIELD = 32
};

static _Thread_local isomem_launch_config_t *open_config;

void isomem_launch_open(isomem_launch_config_t *config)
{
    ism_refuse_in_kernel("a launch");
    config->outer = open_config;
    open_config = config;
}

void isomem_launch_close(isomem_launch_config_t *config)
{
    open_config = config->outer;
    if (config->is_taken)
        return;
    ism_log(ISM_LOG_ERROR, "a launch started no kernel; define the function with __global__ "
                           "__aicore__, and compile it with aclcc");
    ism_queue_failure("a launch", config->stream);
}

void isomem_launch_cores(const char *name, uint32_t ratio, isomem_kernel_t *body,
                         const void *arguments, size_t size)
{
    isomem_launch_config_t *config = open_config;
    if (config == NULL || config->is_taken) {
        ism_log(ISM_LOG_ERROR,
                "%s: this kernel was called like a function, and does not run; "
                "launch it with <<<blocks, nullptr, stream>>>",
                name);
        return;
    }
    config->is_taken = true;
    if (config->blocks < 1 || config->blocks > ISOMEM_MAX_BLOCKS / ratio)
        ism_log(ISM_LOG_ERROR, "%s: this kernel cannot have %u blocks; use 1 to %u%s", name,
                config->blocks, ISOMEM_MAX_BLOCKS / ratio,
                ratio > 1 ? ", since each block of a mixed kernel has two vector cores" : "");
    else if (isomem_launch(name, body, config->blocks * ratio, config->stream, arguments, size) ==
             ACL_SUCCESS)
        return;
    ism_queue_failure(name, config->stream); /* a launch has no result */
}

bool isomem_in_kernel(void)
{
    return ism_running_block != NULL;
}

void isomem_core_run(uint32_t ratio, isomem_kernel_t *body, const void *arguments)
{
    struct ism_block *block = ism_require_kernel(__func__);
    if (block == NULL)
        return;
    struct ism_vector_core core = {.ratio = ratio};
    block->core = &core;
    body(arguments);
    ism_check_events_paired(block);
    ism_check_queues_drained(block, "the block's end", NULL);
    block->core = NULL;
}

struct ism_block *ism_require_core(const char *call)
{
    struct ism_block *block = ism_running_block;
    if (ISM_LIKELY(block != NULL && block->core != NULL)) {
        ism_block_poll(block);
        return block;
    }
    ism_log(block != NULL ? ISM_LOG_ERROR : ISM_LOG_FATAL,
            "%s: only an AscendC kernel can make this call; start one with <<<...>>>", call);
    if (block != NULL)
        ism_block_fail(block, ism_site_of(call));
    abort();
}

uint32_t isomem_core_ratio(void)
{
    return ism_require_core("GetBlockNum")->core->ratio;
}

void isomem_core_trap(const char *call)
{
    struct ism_block *block = ism_require_core(call);
    ISM_CORE_FAULT(block, call, NULL, "%s", "the kernel has stopped itself");
}

void isomem_core_pause(void)
{
    struct ism_vector_core *core = ism_require_core("a cache call")->core;
    /* Kernels publish and poll with plain stores and loads around these calls: this pairs
     * with the same fence in the core that polls. */
    ism_fence_acquire_release();
    if (ism_race_checked())
        isomem_race_checker.cache_flushed();
    if (++core->idle_calls % PAUSES_PER_YIELD == 0)
        sched_yield();
}
