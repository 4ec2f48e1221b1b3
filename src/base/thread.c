#include "base/thread.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

enum ism_status ism_thread_start(pthread_t *thread, const char *name, void *(*body)(void *),
                                 void *argument)
{
    /* A fault whose signal is blocked would kill the process without running any handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < ISM_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0)
        return ism_system_error(error, "cannot start the thread %s", name);
    pthread_setname_np(*thread, name);
    return ISM_OK;
}

/* By the wall clock, since TSan does not know the call that takes another. */
bool ism_lock_within(pthread_mutex_t *mutex, uint64_t time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const struct timespec limit =
        ism_timespec((uint64_t)now.tv_sec * ISM_SECOND + (uint64_t)now.tv_nsec + time);
    return pthread_mutex_timedlock(mutex, &limit) == 0;
}

int ism_thread_id(void)
{
    return (int)syscall(SYS_gettid); /* glibc has gettid only from 2.30 on */
}

/* Before Linux 6.12 this has no effect. Only the newest C libraries have the calls and their type.
 */
void ism_thread_ask_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = 100 * ISM_MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
