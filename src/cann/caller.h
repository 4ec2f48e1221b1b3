/* Host code and kernels call the same functions. This is all that differs: which instance a call
 * acts on, and whether a mistake comes back or is a fault. */
#ifndef ISM_CANN_CALLER_H
#define ISM_CANN_CALLER_H

#include "cann/instance.h"
#include "core/race.h"
#include "core/router.h"
#include "device/kernel.h"

struct ism_caller {
    struct ism_instance *instance;
    struct ism_job *job;     /* the instance's */
    struct ism_block *block; /* NULL on the host */
};

/* For calls that cannot fail. A block may repeat them for ever, so it looks for a sibling's fault.
 */
ISM_INLINE struct ism_instance *ism_instance_here(void)
{
    struct ism_block *block = ism_running_block;
    if (block == NULL)
        return ism_active_instance();
    ism_block_poll(block);
    return ism_instance_of(block->job);
}

ISM_INLINE struct ism_caller ism_enter_block(struct ism_block *block)
{
    ism_block_enter(block);
    struct ism_instance *instance = ism_instance_of(block->job);
    return (struct ism_caller){instance, &instance->job, block};
}

ISM_INLINE struct ism_caller ism_enter(void)
{
    if (ism_running_block != NULL)
        return ism_enter_block(ism_running_block);
    struct ism_instance *instance = ism_active_instance();
    return (struct ism_caller){instance, &instance->job, NULL};
}

/* For a call that only kernels may make. */
void ism_refuse_on_host(const char *call);

/* On the host the caller has no block, and has been told so. */
ISM_INLINE struct ism_caller ism_enter_kernel(const char *call)
{
    const struct ism_caller caller = ism_enter();
    if (ISM_UNLIKELY(caller.block == NULL))
        ism_refuse_on_host(call);
    return caller;
}

/* Yields `status`, unless that is a failure in a kernel. */
ISM_INLINE enum ism_status ism_leave(struct ism_caller caller, struct ism_site site,
                                     enum ism_status status)
{
    if (caller.block != NULL)
        ism_block_leave(caller.block, site, status);
    return status;
}

ISM_INLINE struct ism_site ism_site_of(const char *call)
{
    return (struct ism_site){.call = call, .peer = ISM_NO_PEER};
}

/* Before a transfer: if it will be a plain copy, a bad local pointer can be survived. */
ISM_INLINE void ism_guard_copy(struct ism_caller caller, struct ism_call call)
{
    if (caller.block != NULL && (unsigned)call.pe < (unsigned)caller.job->n_pes &&
        !ism_takes_network(caller.job, call))
        ism_block_guard(caller.block, call.name, call.pe);
}

/* Before the host orders or waits: lets what it queued on the NULL stream finish. */
ISM_INLINE void ism_await_implicit(struct ism_instance *instance, const char *call)
{
    if (ISM_UNLIKELY(instance->implicit_kernels != 0) || ism_race_checked())
        ism_instance_await(instance, call, &instance->implicit_kernels);
}

/* Before a quiet or a barrier: finishes the caller's work that the router does not know of. */
enum ism_status ism_settle(struct ism_caller caller, const char *call);

/* A fault, in a kernel. */
void ism_refuse_in_kernel(const char *call);

/* For a call that waits for streams: the same, and in an exception callback a message and false. */
bool ism_may_await_streams(const char *call);

/* The running block; on the host NULL, after a message. */
struct ism_block *ism_require_kernel(const char *call);

/* The interface's code for the outcome of a call on that instance. */
int ism_status_code(const struct ism_instance *instance, enum ism_status status);

#endif
