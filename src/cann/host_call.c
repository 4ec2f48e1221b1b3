#include "cann/host_call.h"

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/thread.h"
#include "cann/caller.h"

enum {
    TIMEOUT_SECONDS = 10
};

static void *watch(void *argument)
{
    struct ism_host_call *call = argument;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += TIMEOUT_SECONDS;
    while (sem_timedwait(&call->done, &deadline) != 0) {
        if (errno == EINTR)
            continue;
        ism_log(ISM_LOG_FATAL,
                "%s: a kernel has failed on this PE, and %d s later other PEs have still not come; "
                "they may be waiting for that kernel. Ending the job: mend the fault above",
                call->name, TIMEOUT_SECONDS);
        ism_boot_report_stall(call->job->boot, TIMEOUT_SECONDS * ISM_SECOND, true);
    }
    return NULL;
}

void ism_host_call_begin(struct ism_host_call *call, struct ism_instance *instance,
                         const char *name)
{
    ism_await_implicit(instance, name);
    call->watched = ISM_UNLIKELY(instance->has_new_fault) && instance->job.n_pes > 1 &&
                    atomic_exchange(&instance->has_new_fault, false);
    if (!call->watched)
        return;
    call->job = &instance->job;
    call->name = name;
    sem_init(&call->done, 0, 0);
    call->watched = ism_thread_start(&call->watcher, "isomem-timeout", watch, call) == ISM_OK;
}

void ism_host_call_end(struct ism_host_call *call)
{
    if (ISM_LIKELY(!call->watched))
        return;
    sem_post(&call->done);
    pthread_join(call->watcher, NULL);
    sem_destroy(&call->done);
}

void ism_end_job_on_mismatch(struct ism_instance *instance, enum ism_status status)
{
    if (status == ISM_ERR_MISMATCH)
        ism_job_end(&instance->job, EXIT_FAILURE);
}
