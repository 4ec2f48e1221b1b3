#include "control/ending.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    atomic_bool begun;
    int status;
    struct timespec deadline;
} ending;

/* Flushing can block for ever on a pipe that nobody reads. */
static void *exit_at_deadline(void *unused)
{
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &ending.deadline, NULL) != 0) {
    }
    syscall(SYS_exit_group, ending.status); /* under TSan, even _exit waits for stdout's lock */
    return unused;
}

/* A thread that is blocked in a read holds its stream's lock, so fflush(NULL) could wait for ever.
 * The lock is never given back, so that no half of a later line follows. */
static void flush_stream(FILE *stream, uint64_t deadline)
{
    const struct timespec pause = ism_timespec(200 * ISM_MICROSECOND);
    while (ftrylockfile(stream) != 0) {
        if (__fpending(stream) == 0)
            return;
        if (ism_now() >= deadline)
            break;
        nanosleep(&pause, NULL);
    }
    if (__fpending(stream) > 0)
        fflush_unlocked(stream);
}

#ifdef __GLIBC__
/* glibc exports these, but no longer declares them. */
void *_IO_iter_begin(void);
void *_IO_iter_end(void);
void *_IO_iter_next(void *iterator);
FILE *_IO_iter_file(void *iterator);
#endif

static void flush_streams(uint64_t deadline)
{
#ifdef __GLIBC__
    for (void *i = _IO_iter_begin(); i != _IO_iter_end(); i = _IO_iter_next(i))
        flush_stream(_IO_iter_file(i), deadline);
#else
    flush_stream(stdout, deadline);
    flush_stream(stderr, deadline);
    fflush(NULL);
#endif
}

void ism_begin_ending(int status, uint64_t time)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL); /* SIGPIPE above all, which would change the status */
    if (atomic_exchange(&ending.begun, true))
        ism_await_ending();
    const uint64_t now = ism_now();
    ending.status = status;
    ending.deadline = ism_timespec(now + time);
    pthread_t watchdog;
    if (pthread_create(&watchdog, NULL, exit_at_deadline, NULL) == 0)
        pthread_detach(watchdog);
    flush_streams(now + time / 4);
}

bool ism_is_ending(void)
{
    return ending.begun;
}

void ism_await_ending(void)
{
    for (;;)
        pause();
}
