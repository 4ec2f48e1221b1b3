#include "transport/shm/freeze.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

/* What is true of at least one of the other threads. */
struct threads {
    bool ours_may_write;
    bool may_write;
    bool blocks_faults;
    bool has_fault_pending;
};

static bool lists_fault(int thread, const char *key)
{
    char file[32];
    snprintf(file, sizeof file, "%d/status", thread);
    return (ism_read_number("/proc/self/task", file, key, 16, 0) >> (SIGSEGV - 1) & 1) != 0;
}

static void inspect(int thread, void *context)
{
    static const char own_prefix[] = "isomem-";
    struct threads *threads = context;
    struct ism_proc_stat stat;
    if (thread == gettid() || !ism_proc_stat("/proc/self/task", thread, &stat) ||
        (strncmp(stat.name, own_prefix, strlen(own_prefix)) == 0 && !threads->ours_may_write))
        return;
    const bool blocks = lists_fault(thread, "\nSigBlk:");
    threads->may_write = true;
    threads->blocks_faults |= blocks;
    threads->has_fault_pending |= !blocks && lists_fault(thread, "\nSigPnd:");
}

static struct threads survey(const struct ism_image *image)
{
    struct threads threads = {.ours_may_write = image->holds_libc};
    ism_proc_each("/proc/self/task", inspect, &threads);
    return threads;
}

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
    const int saved_errno = errno;
    pause_briefly();
    if (cause->si_code <= 0)
        (void)raise(signal_number);
    errno = saved_errno;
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
    const struct threads threads = survey(image);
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
    /* A thread may have lost its core between a fault and the delivery of the signal. */
    do
        pause_briefly();
    while (survey(image).has_fault_pending);
    sigaction(SIGSEGV, &freeze->displaced, NULL);
}
