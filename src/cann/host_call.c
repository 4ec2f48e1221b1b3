#include "cann/host_call.h"

#include <stdlib.h>

#include "base/log.h"
#include "cann/caller.h"

enum {
    TIMEOUT_SECONDS = 10
};

static void give_up(void *subject)
{
    const struct ism_host_call *call = subject;
    ism_log(ISM_LOG_FATAL,
            "%s: a kernel has failed on this PE, and %d s later other PEs have still not come; "
            "they may be waiting for that kernel. Ending the job: mend the fault above",
            call->name, TIMEOUT_SECONDS);
    ism_control_report_stall(call->job->control, TIMEOUT_SECONDS * ISM_SECOND, true);
}

void ism_host_call_begin(struct ism_host_call *call, struct ism_instance *instance,
                         const char *name)
{
    ism_await_implicit(instance, name);
    *call =
        (struct ism_host_call){&instance->job, name,
                               ISM_UNLIKELY(instance->has_new_fault) && instance->job.n_pes > 1 &&
                                   atomic_exchange(&instance->has_new_fault, false)};
    if (call->limited)
        ism_wait_limit_thread(ism_now() + TIMEOUT_SECONDS * ISM_SECOND, give_up, call);
}

void ism_host_call_end(struct ism_host_call *call)
{
    if (ISM_UNLIKELY(call->limited))
        ism_wait_limit_thread(0, NULL, NULL);
}

void ism_end_job_on_mismatch(struct ism_instance *instance, enum ism_status status)
{
    if (status == ISM_ERR_MISMATCH && !instance->job.embedded)
        ism_job_end(&instance->job, EXIT_FAILURE);
}
