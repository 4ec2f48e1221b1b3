/* Threads are told apart by their names. One that cannot be placed counts as the program's, so a
 * doubt never ends a process. */
#include "core/last_thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/thread.h"

static const char library_prefix[] = "isomem-";
static const char network_thread[] = "isomem-network";
static const char ucx_thread[] = "async"; /* UCX has one, while a network is open */

static pthread_key_t farewell;
static bool has_farewell;
static _Atomic pid_t watched_process; /* a forked child has no watcher yet */
static sigset_t program_mask;

static const char tasks[] = "/proc/self/task";

/* The threads that run beside the caller. */
struct tally {
    struct ism_proc_stat
        first; /* the main thread, which stays listed as long as the process lives */
    long listed;
    int library;
    int program;
    bool has_network;
    bool has_ucx;
    bool complete; /* no thread came or went meanwhile */
};

static void count_thread(int id, void *context)
{
    struct tally *tally = context;
    struct ism_proc_stat thread;
    if (!ism_proc_stat(tasks, id, &thread))
        return;
    tally->listed++;
    if (thread.is_zombie || id == ism_thread_id())
        return;
    /* The program's threads inherit its name, which may look like one of ours. */
    const bool renamed = strcmp(thread.name, tally->first.name) != 0;
    if (renamed && strncmp(thread.name, library_prefix, strlen(library_prefix)) == 0)
        tally->library++;
    else
        tally->program++;
    tally->has_network |= renamed && strcmp(thread.name, network_thread) == 0;
    tally->has_ucx |= renamed && strcmp(thread.name, ucx_thread) == 0;
}

static struct tally count_threads(void)
{
    struct tally tally = {0};
    if (!ism_proc_stat(tasks, 0, &tally.first))
        return tally;
    ism_proc_each(tasks, count_thread, &tally);
    tally.program -= tally.has_network && tally.has_ucx;
    tally.complete = ism_proc_stat(tasks, 0, &tally.first) && tally.first.n_threads == tally.listed;
    return tally;
}

/* A listing can miss one thread while another ends, so it takes two in a row to be sure. With no
 * other thread of ours left, the C library sees to the exit. */
static void *watch(void *unused)
{
    const struct timespec pause = ism_timespec(200 * ISM_MILLISECOND);
    for (int deserted = 0; deserted < 2;) {
        nanosleep(&pause, NULL);
        const struct tally tally = count_threads();
        if (tally.complete && tally.library == 0) {
            watched_process = 0;
            return unused;
        }
        deserted = tally.complete && tally.program == 0 ? deserted + 1 : 0;
    }
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL); /* exit handlers are the program's code */
    exit(EXIT_SUCCESS);
}

static void start_watching(void *unused)
{
    if (count_threads().library == 0 || atomic_exchange(&watched_process, getpid()) == getpid())
        return;
    pthread_sigmask(SIG_SETMASK, NULL, &program_mask);
    pthread_t watcher;
    if (ism_thread_start(&watcher, "isomem-exit", watch, unused) == ISM_OK)
        pthread_detach(watcher);
    else
        watched_process = 0;
}

static void create_farewell(void)
{
    has_farewell = pthread_key_create(&farewell, start_watching) == 0;
}

void ism_exit_after_last_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_farewell);
    if (has_farewell)
        pthread_setspecific(farewell, &farewell); /* any value but NULL arms the destructor */
}
