#include "descendants.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

#define TIME_TO_DIE (5 * ISM_SECOND)

static void signal_if_descendant(int pid, void *signal_number)
{
    const pid_t self = getpid();
    struct ism_proc_stat stat = {.parent = pid};
    while (ism_proc_stat("/proc", stat.parent, &stat) && stat.parent > 1 && stat.parent != self) {
    }
    if (stat.parent == self && pid != self)
        kill(pid, *(const int *)signal_number);
}

void descendants_signal(int signal_number)
{
    /* A /proc of another PID namespace would name other processes by our children's numbers. */
    char link[16] = "";
    if (readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid())
        ism_proc_each("/proc", signal_if_descendant, &signal_number);
}

static bool reap_finds_survivors(void)
{
    pid_t pid;
    while ((pid = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    return pid == 0;
}

void descendants_kill(void)
{
    const uint64_t deadline = ism_now() + TIME_TO_DIE;
    const struct timespec pause = ism_timespec(5 * ISM_MILLISECOND);
    while (reap_finds_survivors() && ism_now() < deadline) {
        descendants_signal(SIGKILL);
        nanosleep(&pause, NULL);
    }
}
