/* oshrun is two processes, so that no process of the job is left even if one of them gets SIGKILL:
 * the front, which the user started and which only passes signals on, and the supervisor. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "allocation.h"
#include "base/log.h"
#include "descendants.h"
#include "supervisor.h"

/* Else one of our own descriptors would take the place of a stream that is closed. */
static void fill_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static bool raise_descriptor_limit(int n_pes, struct rlimit *before)
{
    const rlim_t needed = 3 * (rlim_t)n_pes + 16;
    getrlimit(RLIMIT_NOFILE, before);
    struct rlimit raised = {before->rlim_max, before->rlim_max};
    if (raised.rlim_max < needed) {
        ism_log(ISM_LOG_ERROR,
                "oshrun needs %llu descriptors for %d PEs, but the descriptor limit is %llu: raise "
                "`ulimit -n`",
                (unsigned long long)needed, n_pes, (unsigned long long)raised.rlim_max);
        return false;
    }
    setrlimit(RLIMIT_NOFILE, &raised);
    return true;
}

/* A signal that is ignored, as SIGHUP under nohup, stays so. */
static sigset_t handled_signals(void)
{
    static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < ISM_COUNT_OF(forwarded); i++) {
        struct sigaction action;
        if (sigaction(forwarded[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, forwarded[i]);
    }
    return signals;
}

/* The terminal signals the process group, but tells only a session's leader of a hang-up. */
static bool reached_whole_group(const siginfo_t *received)
{
    const int number = received->si_signo;
    return received->si_code == SI_KERNEL && number != SIGALRM &&
           (number != SIGHUP || getsid(0) != getpid());
}

static int stand_in_front(pid_t supervisor, const sigset_t *signals)
{
    int wait_status = 0;
    bool interrupted = false;
    while (waitpid(supervisor, &wait_status, WNOHANG) == 0) {
        siginfo_t received;
        const int number = sigwaitinfo(signals, &received);
        interrupted = interrupted || number == SIGINT;
        if (number > 0 && number != SIGCHLD && !reached_whole_group(&received))
            kill(supervisor, number);
    }
    if (WIFSIGNALED(wait_status)) {
        descendants_kill();
        return 128 + WTERMSIG(wait_status);
    }
    if (interrupted && WEXITSTATUS(wait_status) == 128 + SIGINT) {
        /* A shell ends a script or a loop only if its command has died of the interrupt. */
        sigprocmask(SIG_UNBLOCK, signals, NULL);
        raise(SIGINT);
    }
    return WEXITSTATUS(wait_status);
}

int main(int argc, char **argv)
{
    fill_standard_streams();
    const struct options options = options_read(argv + (argc > 0));
    allocation_check();
    struct inheritance inheritance;
    if (!raise_descriptor_limit(options.n_pes, &inheritance.descriptors))
        return EXIT_FAILURE;
    const sigset_t signals = handled_signals();
    sigprocmask(SIG_BLOCK, &signals, &inheritance.blocked);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const pid_t front = getpid();
    const pid_t supervisor = fork();
    if (supervisor < 0) {
        ism_log_errno(errno, "oshrun cannot start its second process");
        return EXIT_FAILURE;
    }
    if (supervisor > 0)
        return stand_in_front(supervisor, &signals);
    prctl(PR_SET_NAME, "isomem-job"); /* so that killing by name leaves one to clean up */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    return supervise(&options, &inheritance, &signals, front);
}
