#include "supervisor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "control/ending.h"
#include "descendants.h"
#include "hubs.h"
#include "output.h"

/* How long processes get to end by themselves, and then after SIGTERM. */
#define TIME_AFTER_FAILURE (500 * ISM_MILLISECOND)
#define TIME_AFTER_SIGNAL (2 * ISM_SECOND)
#define TIME_AFTER_LAST_PE (500 * ISM_MILLISECOND)
#define TIME_AFTER_SIGTERM (250 * ISM_MILLISECOND)
#define SECONDS_FOR_READER 2

struct supervisor {
    struct hubs hubs;
    pid_t front;
    pid_t *pids; /* by PE; 0 once reaped */
    int n_running;
    bool has_children;
    int signals;
    struct ism_watch signal_watch;

    bool finalized;    /* the PEs' last job ended in order, so none waits for another */
    bool explained;    /* the user knows why the job ends */
    bool status_fixed; /* by the first failure, or by a global exit */
    int status;
    int culprit; /* a PE that failed outside a job, and its wait status */
    int culprit_status;
    int stop_signal;
    uint64_t terminate_at;
    uint64_t kill_at;
};

static void fix_status(struct supervisor *self, int status)
{
    if (!self->status_fixed)
        self->status = status;
    self->status_fixed = true;
}

static void end_within(struct supervisor *self, uint64_t time)
{
    if (self->kill_at == 0)
        self->terminate_at = ism_earlier(self->terminate_at, ism_now() + time);
}

static void explain(struct supervisor *self, int pe, const char *reason)
{
    ism_log_set_pe(pe);
    if (!self->explained)
        ism_log(ISM_LOG_ERROR, "%s%s", self->finalized ? "" : "ending the job: ", reason);
    self->explained = true;
}

static void blame(struct supervisor *self, int pe, int wait_status)
{
    char reason[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    ism_describe_end(&text, pe, wait_status);
    explain(self, pe, reason);
}

static void job_ended(void *context, const struct ism_verdict *verdict)
{
    struct supervisor *self = context;
    self->finalized = verdict->outcome == ISM_JOB_FINISHED;
    if (verdict->outcome == ISM_JOB_EXITED) {
        self->explained = true;
        fix_status(self, verdict->exit_status);
        end_within(self, ISM_TIME_TO_EXIT);
    } else if (verdict->outcome == ISM_JOB_FAILED) {
        /* As in a shell, a reader that has seen enough is no cause for a message. */
        self->explained = self->explained || verdict->exit_status == 128 + SIGPIPE;
        explain(self, verdict->pe, verdict->reason);
        fix_status(self, verdict->exit_status);
        end_within(self, TIME_AFTER_FAILURE);
    }
}

static void pe_ended(struct supervisor *self, int pe, int wait_status)
{
    const pid_t pid = self->pids[pe];
    hubs_process_ended(&self->hubs, pe, pid, wait_status);
    self->pids[pe] = 0;
    if (--self->n_running == 0)
        end_within(self, TIME_AFTER_LAST_PE);
    if (wait_status == 0)
        return;
    const bool killed = WIFSIGNALED(wait_status);
    if (!self->status_fixed) {
        self->culprit = pe;
        self->culprit_status = wait_status;
    }
    fix_status(self, killed ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
    if (killed && WTERMSIG(wait_status) != SIGPIPE)
        blame(self, pe, wait_status);
    if (!self->finalized)
        end_within(self, TIME_AFTER_FAILURE);
}

static void reap(struct supervisor *self)
{
    pid_t pid;
    int wait_status;
    while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0)
        for (int pe = 0; pe < self->hubs.n_pes; pe++)
            if (self->pids[pe] == pid)
                pe_ended(self, pe, wait_status);
    self->has_children = pid == 0;
}

static void signal_pes(const struct supervisor *self, int signal_number)
{
    for (int pe = 0; pe < self->hubs.n_pes; pe++)
        if (self->pids[pe] != 0)
            kill(self->pids[pe], signal_number);
}

/* What was sent to the whole process group, as by the terminal, has reached the PEs already. */
static void obey(struct supervisor *self, const struct signalfd_siginfo *received)
{
    const int number = (int)received->ssi_signo;
    if ((pid_t)received->ssi_pid == self->front)
        signal_pes(self, number);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) {
        self->explained = true;
        self->stop_signal = number;
        end_within(self, TIME_AFTER_SIGNAL);
    }
}

static void take_signals(void *subject)
{
    struct supervisor *self = subject;
    struct signalfd_siginfo received;
    while (read(self->signals, &received, sizeof received) > 0)
        if (received.ssi_signo != SIGCHLD)
            obey(self, &received);
    reap(self);
}

static void terminate(struct supervisor *self)
{
    if (self->n_running > 0 && self->culprit_status != 0)
        blame(self, self->culprit, self->culprit_status);
    if (self->n_running > 0 && self->stop_signal != 0)
        fix_status(self, 128 + self->stop_signal);
    self->explained = true;
    descendants_signal(SIGTERM);
    self->terminate_at = 0;
    self->kill_at = ism_now() + TIME_AFTER_SIGTERM;
}

static void run(struct supervisor *self)
{
    while (self->has_children && getppid() == self->front) {
        const uint64_t hub_deadline = hubs_advance(&self->hubs);
        const uint64_t now = ism_now();
        if (self->kill_at != 0 && now >= self->kill_at)
            return;
        if (self->terminate_at != 0 && now >= self->terminate_at)
            terminate(self);
        ism_loop_step(self->hubs.host.loop,
                      ism_earlier(hub_deadline, ism_earlier(self->terminate_at, self->kill_at)));
    }
    if (self->has_children)
        explain(self, -1, "oshrun was killed");
}

static pid_t front_at_finish;

static void limit_finish(int signal_number)
{
    if (signal_number != SIGCHLD || getppid() != front_at_finish)
        alarm(SECONDS_FOR_READER);
}

/* A slow reader gets all the time that it needs, until we are told to stop. */
static void finish_output(const struct supervisor *self, const sigset_t *signals)
{
    front_at_finish = self->front;
    const struct sigaction action = {.sa_handler = limit_finish};
    for (int number = 1; number < NSIG; number++)
        if (number != SIGALRM && sigismember(signals, number) == 1)
            sigaction(number, &action, NULL);
    sigprocmask(SIG_UNBLOCK, signals, NULL);
    limit_finish(self->stop_signal != 0 ? self->stop_signal : SIGCHLD);
    output_finish();
}

static bool prepare(struct supervisor *self, const sigset_t *signals, int *launcher_socket)
{
    const int loop = epoll_create1(EPOLL_CLOEXEC);
    self->hubs.host = (struct ism_hub_host){loop, ISM_TELL_HOST, self, job_ended};
    self->hubs.pids = self->pids = calloc((size_t)self->hubs.n_pes, sizeof *self->pids);
    self->signals = signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC);
    self->signal_watch = (struct ism_watch){take_signals, self, 0};
    return loop >= 0 && self->pids != NULL && self->signals >= 0 &&
           ism_loop_watch(loop, self->signals, &self->signal_watch, EPOLLIN) &&
           hubs_open(&self->hubs, launcher_socket);
}

int supervise(const struct options *options, const struct inheritance *inheritance,
              const sigset_t *signals, pid_t front)
{
    struct supervisor self = {.hubs.n_pes = options->n_pes,
                              .front = front,
                              .n_running = options->n_pes,
                              .has_children = true};
    int launcher_socket;
    if (!prepare(&self, signals, &launcher_socket) ||
        !output_prepare(options->n_pes, options->tag_output)) {
        ism_log_errno(errno, "oshrun cannot set itself up");
        free(self.pids);
        return EXIT_FAILURE;
    }
    self.status = spawn_pes(options, inheritance, launcher_socket, self.pids);
    const bool started = self.status == 0 && output_start();
    if (started)
        run(&self);
    signal_pes(&self, SIGKILL);
    descendants_kill();
    hubs_close(&self.hubs);
    free(self.pids);
    if (started)
        finish_output(&self, signals);
    return self.status == 0 && (!started || output_failed()) ? EXIT_FAILURE : self.status;
}
