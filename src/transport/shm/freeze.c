#include "transport/shm/freeze.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "transport/shm/threads.h"

static const int wake_up_mark = 0x15031e3;

static void pause_briefly(void)
{
    const struct timespec time = ism_timespec(100 * ISM_MICROSECOND);
    nanosleep(&time, NULL);
}

/* The instruction runs again on return, so a fault of another cause repeats until the program's own
 * action is back. A signal that was sent is kept alive likewise. */
static void hold_writer(int signal_number, siginfo_t *cause, void *unused)
{
    (void)unused;
    if (cause->si_code == SI_QUEUE && cause->si_value.sival_int == wake_up_mark)
        return;
    const int saved_errno = errno;
    pause_briefly();
    if (cause->si_code <= 0)
        (void)raise(signal_number);
    errno = saved_errno;
}

/* The kernel knows its futex by the old page, so nobody could wake it. After a signal it looks at
 * the word again, and sleeps on the new page. */
static void wake_up(int thread)
{
    siginfo_t cause = {.si_signo = SIGSEGV, .si_code = SI_QUEUE};
    cause.si_value.sival_int = wake_up_mark;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SIGSEGV, &cause);
}

static void protect(const struct ism_image *image, int protection)
{
    for (size_t i = 0; i < image->n_segments; i++) {
        const struct ism_data_segment *segment = &image->segments[i];
        mprotect(image->base + segment->start, segment->end - segment->start, protection);
    }
}

void ism_freeze(const struct ism_image *image, struct ism_freeze *freeze)
{
    const struct ism_thread_survey threads = ism_survey_threads(image, NULL);
    const struct sigaction hold = {.sa_sigaction = hold_writer,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    freeze->in_force = threads.may_write && !threads.blocks_faults &&
                       sigaction(SIGSEGV, &hold, &freeze->displaced) == 0;
    if (freeze->in_force)
        protect(image, PROT_READ);
}

void ism_thaw(const struct ism_image *image, const struct ism_freeze *freeze)
{
    if (!freeze->in_force)
        return;
    protect(image, PROT_READ | PROT_WRITE);
    (void)ism_survey_threads(image, wake_up);
    /* A thread may have lost its core between a fault and the delivery of the signal. */
    do
        pause_briefly();
    while (ism_survey_threads(image, NULL).has_fault_pending);
    sigaction(SIGSEGV, &freeze->displaced, NULL);
}
