#include "cann/exception.h"

#include "aclshmem/host/utils/shmem_host_exception.h"
#include "base/log.h"

enum {
    REPORT_MAX = 8192
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct reporting {
    aclshmemx_exception_info_callback_t callback;
    aclshmemx_exception_report_level_t level;
    unsigned faults; /* since the last report */
    char report[REPORT_MAX];
} state;

static void describe(struct ism_job *job, const struct ism_fault *fault, struct ism_text *text)
{
    const struct ism_site site = fault->site;
    ism_text_add(text, "kernel %s, block %u, call %s, address %#zx, peer ", fault->kernel,
                 fault->block, site.call != NULL ? site.call : "none", (size_t)site.address);
    if (site.peer != ISM_NO_PEER)
        ism_text_add(text, "%d", site.peer);
    else
        ism_text_add(text, "none");
    ism_text_add(text, ": %s", fault->message);
    if (state.level != ACLSHMEMX_EXCEPTION_REPORT_DEBUG)
        return;
    const size_t before = text->length;
    ism_describe_outstanding(job, text);
    if (text->length == before)
        ism_text_add(text, "; no network operation was outstanding");
}

void ism_exception_record(struct ism_job *job, const struct ism_fault *fault)
{
    pthread_mutex_lock(&lock);
    if (state.faults++ == 0) {
        struct ism_text text = ism_text_over(state.report, sizeof state.report);
        describe(job, fault, &text);
    }
    const aclshmemx_exception_info_callback_t callback = state.callback;
    pthread_mutex_unlock(&lock);
    if (callback != NULL)
        callback(&(isomem_fault_t){.kernel = fault->kernel,
                                   .block = fault->block,
                                   .peer = fault->site.peer,
                                   .call = fault->site.call,
                                   .address = fault->site.address,
                                   .message = fault->message});
}

void ism_exception_reset(void)
{
    pthread_mutex_lock(&lock);
    state.callback = NULL;
    state.level = ACLSHMEMX_EXCEPTION_REPORT_INFO;
    state.faults = 0;
    pthread_mutex_unlock(&lock);
}

int aclshmemx_enable_exception_report(aclshmemx_exception_info_callback_t callback,
                                      aclshmemx_exception_report_level_t level)
{
    if ((unsigned)level > ACLSHMEMX_EXCEPTION_REPORT_DEBUG)
        return ism_error(ACLSHMEM_INVALID_PARAM,
                         "%s: the level is %d; use ACLSHMEMX_EXCEPTION_REPORT_INFO or _DEBUG",
                         __func__, (int)level);
    pthread_mutex_lock(&lock);
    state.callback = callback;
    state.level = level;
    pthread_mutex_unlock(&lock);
    return ACLSHMEM_SUCCESS;
}

int aclshmemx_report_exception(void)
{
    pthread_mutex_lock(&lock);
    const struct reporting seen = state; /* the program's logger runs outside the lock */
    state.faults = 0;
    pthread_mutex_unlock(&lock);
    if (seen.faults == 1)
        ism_log(ISM_LOG_ERROR, "exception report: %s", seen.report);
    else if (seen.faults > 1)
        ism_log(ISM_LOG_ERROR, "exception report, the first of %u: %s", seen.faults, seen.report);
    return ACLSHMEM_SUCCESS;
}
