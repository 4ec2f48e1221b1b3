#include "core/guard.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"

static const uint64_t check_interval = 50 * ISM_MILLISECOND;

/* A PE may leave right after its last call, while the others are still finishing theirs. */
static const uint64_t time_to_finish = 2 * ISM_SECOND;

static _Thread_local bool is_guarded;

bool ism_thread_is_guarded(void)
{
    return is_guarded;
}

void ism_job_fail(struct ism_job *job, const char *reason)
{
    ism_control_fail(job->control, reason);
    job->waits.abandoned = true;
}

static bool give_up(struct ism_guard *guard, enum ism_status status, const char *what)
{
    char reason[256];
    snprintf(reason, sizeof reason, "%s on PE %d %s", guard->call, guard->job->pe, what);
    ism_log(ISM_LOG_ERROR, "%s", reason);
    guard->status = status;
    ism_job_fail(guard->job, reason);
    return false;
}

static bool time_out(struct ism_guard *guard, uint64_t timeout)
{
    char buffer[192];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    char doing[128];
    struct ism_text waits = ism_text_over(doing, sizeof doing);
    ism_waits_describe(&guard->job->waits, &waits);
    ism_text_add(&text, "timed out after %g s", ism_seconds(timeout));
    if (waits.length != 0)
        ism_text_add(&text, " (%s)", doing);
    return give_up(guard, ISM_ERR_TIMEOUT, buffer);
}

bool ism_guard_check(struct ism_guard *guard)
{
    struct ism_job *job = guard->job;
    const uint64_t now = ism_now();
    if (guard->lost_at == 0 && ism_control_has_failed(job->control))
        guard->lost_at = now;
    if (guard->lost_at != 0 && now - guard->lost_at >= time_to_finish)
        job->waits.abandoned = true;
    if (job->waits.abandoned)
        return false;
    if (guard->interrupted != NULL && guard->interrupted() != 0)
        return give_up(guard, ISM_ERR_CANCELLED, "was interrupted");
    const uint64_t timeout = ism_earlier(guard->timeout, job->settings.timeout_time);
    if (timeout != 0 && now - guard->began >= timeout && guard->lost_at == 0)
        return time_out(guard, timeout);
    return true;
}

static void check_again(void *guard)
{
    if (ism_guard_check(guard))
        ism_wait_limit_thread(ism_now() + check_interval, check_again, guard);
}

bool ism_guard_begin(struct ism_guard *guard)
{
    is_guarded = true;
    guard->status = ISM_OK;
    guard->lost_at = 0;
    ism_log_capture(guard->message, sizeof guard->message);
    if (guard->job == NULL)
        return true;
    guard->began = ism_now();
    ism_wait_limit_thread(guard->began + check_interval, check_again, guard);
    return !guard->job->waits.abandoned;
}

enum ism_status ism_guard_end(struct ism_guard *guard, enum ism_status status)
{
    ism_wait_limit_thread(0, NULL, NULL);
    /* Some waits return no status, so the call may not know that they were cut short. */
    if (guard->status != ISM_OK) {
        status = guard->status;
    } else if (guard->job != NULL && guard->job->waits.abandoned) {
        (void)ism_control_check(guard->job->control); /* for its message */
        status = ISM_ERR_PEER;
    }
    ism_log_capture(NULL, 0);
    is_guarded = false;
    return status;
}
