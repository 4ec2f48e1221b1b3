#include "control/ending.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum offer {
    NOT_OFFERED,
    OFFERED,
    TAKEN
};

/* The atomics are sequentially consistent; `offer` publishes the status. */
static struct {
    atomic_bool begun;
    int status;
    struct timespec deadline;
    _Atomic(enum offer) offer;
    _Atomic uint64_t volunteer_seen_at;
    _Atomic(void (*)(void)) prepare;
    _Atomic(void (*)(int)) farewell;
} ending;

static _Thread_local enum {
    UNINVOLVED,
    COMMITTED,
    EXITING
} own_role;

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

static uint64_t claim_ending(int status, uint64_t time)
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
    return now;
}

void ism_begin_ending(int status, uint64_t time)
{
    flush_streams(claim_ending(status, time) + time / 4);
}

static _Noreturn void leave(void)
{
    void (*const farewell)(int) = ending.farewell;
    if (farewell != NULL)
        farewell(ending.status);
    _exit(ending.status);
}

/* glibc lets a handler call exit again, and goes on with the next. */
static _Noreturn void abandon_handler(void)
{
#ifdef __GLIBC__
    exit(ending.status);
#else
    flush_streams(0);
    leave();
#endif
}

void ism_ending_volunteer(void)
{
    if (own_role == EXITING)
        abandon_handler();
    ending.volunteer_seen_at = ism_now();
    void (*const prepare)(void) = ending.prepare;
    enum offer expected = OFFERED;
    if (prepare == NULL || !atomic_compare_exchange_strong(&ending.offer, &expected, TAKEN))
        return;
    own_role = EXITING;
    sigset_t pipe_signal;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, NULL);
    flush_streams(ism_now() + ISM_TIME_TO_EXIT / 4); /* in case a handler never returns */
    prepare();
    exit(ending.status);
}

static void nap(void)
{
    const struct timespec time = ism_timespec(ISM_MILLISECOND);
    nanosleep(&time, NULL);
}

/* Returns if nobody takes it. A thread that has waited lately will be back; one that computes may
 * be about to end the job itself. */
static void offer_exit(void)
{
    const uint64_t start = ism_now();
    ending.offer = OFFERED;
    if (own_role == COMMITTED)
        ism_ending_volunteer();
    const bool is_expected = start < ending.volunteer_seen_at + ISM_SECOND / 4;
    const uint64_t deadline = start + (is_expected ? ISM_SECOND : 50 * ISM_MILLISECOND);
    while (ending.offer == OFFERED && ism_now() < deadline)
        nap();
    enum offer expected = OFFERED;
    if (!atomic_compare_exchange_strong(&ending.offer, &expected, NOT_OFFERED))
        ism_await_ending();
}

void ism_end_process(int status, uint64_t time, void (*settle)(void *context), void *context)
{
    const uint64_t began = claim_ending(status, time);
    /* A flush keeps the streams' locks, and so must wait for the volunteer. */
    const bool is_orderly = time == ISM_TIME_TO_EXIT && ending.prepare != NULL;
    if (!is_orderly)
        flush_streams(began + time / 4);
    settle(context);
    if (is_orderly) {
        offer_exit();
        flush_streams(ism_now() + time / 8);
    }
    leave();
}

void ism_ending_expect_volunteers(void (*prepare)(void))
{
    ending.prepare = prepare;
}

void ism_ending_commit(void)
{
    if (own_role == UNINVOLVED)
        own_role = COMMITTED;
    ism_ending_volunteer();
}

void ism_ending_set_farewell(void (*farewell)(int status))
{
    ending.farewell = farewell;
}

bool ism_is_ending(void)
{
    return ending.begun;
}

void ism_await_ending(void)
{
    while (own_role != UNINVOLVED) {
        ism_ending_volunteer();
        nap();
    }
    for (;;)
        pause();
}
