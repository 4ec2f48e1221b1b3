/* Runs small jobs of `isomem bench`, which checks its results, on each path that this host has. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../launch.h"
#include "base/clock.h"
#include "base/text.h"
#include "checks.h"

#define TIME_LIMIT (60 * ISM_SECOND)

struct trial {
    const char *path;
    const char *link; /* NULL: shared memory */
    bool rdma;
    const char *remedy;
};

static _Noreturn void become_job(const struct trial *trial, int output)
{
    /* The job is this host's alone, and leaves no file. */
    static const char *const dropped[] = {
        "ISOMEM_LAUNCHER",      "ISOMEM_PE",           "ISOMEM_NPES",     "PMIX_RANK",
        "SHMEM_UID_SESSION_ID", "ISOMEM_PES_PER_HOST", "ISOMEM_LINKS",    "ISOMEM_REQUIRE_RDMA",
        "ISOMEM_TRACE",         "SHMEM_LOG_PATH",      "SHMEM_LOG_LEVEL", "SHMEM_DEBUG",
        "SLURM_JOB_NUM_NODES",  "PBS_NODEFILE",        "LSB_MCPU_HOSTS",  "NHOSTS",
        "ISOMEM_PORT_RANGE",    "SHMEM_INFO",          "SHMEM_VERSION"};
    for (size_t i = 0; i < ISM_COUNT_OF(dropped); i++)
        unsetenv(dropped[i]);
    if (trial->link != NULL) {
        setenv("ISOMEM_PES_PER_HOST", "1", 1);
        setenv("ISOMEM_LINKS", trial->link, 1);
        setenv("ISOMEM_REQUIRE_RDMA", trial->rdma ? "on" : "off", 1);
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0)
        dup2(nothing, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    tool_launch(2, (char *const[]){"bench", "--quiet", "--seconds", "0.001", "p_global",
                                   "fetch_add", "put_fresh:64K", "get:64K", "allreduce:1K", NULL});
    _exit(EXIT_FAILURE);
}

/* Keeps the start of the output, on one line. False if the output does not end in time. */
static bool read_output(int input, struct ism_text *output)
{
    const uint64_t deadline = ism_now() + TIME_LIMIT;
    for (uint64_t now = ism_now(); now < deadline; now = ism_now()) {
        struct pollfd wanted = {.fd = input, .events = POLLIN};
        if (poll(&wanted, 1, (int)((deadline - now) / ISM_MILLISECOND) + 1) <= 0)
            continue;
        char chunk[256];
        const ssize_t length = read(input, chunk, sizeof chunk);
        if (length <= 0)
            return true;
        for (ssize_t i = 0; i < length; i++)
            ism_text_add(output, "%c", chunk[i] == '\n' ? ' ' : chunk[i]);
    }
    return false;
}

static bool run_job(const struct trial *trial, struct ism_text *reason)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        ism_text_add(reason, "no pipe: %s", strerror(errno));
        return false;
    }
    const pid_t job = fork();
    if (job == 0)
        become_job(trial, ends[1]);
    if (job < 0)
        ism_text_add(reason, "no process: %s", strerror(errno));
    close(ends[1]);
    int status = -1;
    if (job > 0) {
        if (!read_output(ends[0], reason)) {
            kill(job, SIGKILL); /* PEs do not outlive their launcher */
            ism_text_add(reason, "no end after %.0f s", ism_seconds(TIME_LIMIT));
        }
        waitpid(job, &status, 0);
    }
    close(ends[0]);
    return status == 0;
}

static void run_trial(struct checkup *checkup, const struct trial *trial)
{
    char buffer[4096];
    struct ism_text reason = ism_text_over(buffer, sizeof buffer);
    const char *link = trial->link != NULL ? trial->link : "this host";
    if (run_job(trial, &reason)) {
        findings_add(&checkup->findings, SEVERITY_OK, "self-test", NULL,
                     "%s on %s: puts, gets, atomics and a reduction between 2 PEs are correct",
                     trial->path, link);
        return;
    }
    /* Jobs that go by RDMA can do without TCP, which a site may shut out with UCX_TLS. */
    const bool is_spare =
        strcmp(link, "lo") == 0 && checkup->plan.count > 0 && checkup->plan.devices[0].rdma;
    const char *ours = strstr(buffer, "isomem: "); /* UCX's own lines come first */
    findings_add(&checkup->findings, is_spare ? SEVERITY_WARNING : SEVERITY_PROBLEM, "self-test",
                 trial->remedy, "%s on %s failed: %.400s", trial->path, link,
                 ours != NULL ? ours : buffer);
}

void check_by_running(struct checkup *checkup)
{
    if (checkup->bad_settings) {
        findings_add(&checkup->findings, SEVERITY_REMARK, "self-test", "mend the settings first",
                     "not run");
        return;
    }
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would lose the exit status */
    run_trial(checkup, &(struct trial){"shared memory", NULL, false,
                                       "run `isomem bench p` to see the whole message"});
    if (!checkup->has_ucx)
        return;
    run_trial(checkup, &(struct trial){"TCP", "lo", false,
                                       "see that lo is up, and that no firewall rule or UCX_ "
                                       "variable shuts out TCP on it"});
    /* The devices that a job would use. What they send to their own address stays on this host. */
    const struct ism_link_plan *plan = &checkup->plan;
    for (const struct ism_device *link = plan->devices; link < plan->devices + plan->count;
         link++) {
        if (link->fault != NULL || strcmp(link->name, "lo") == 0 ||
            (link->rdma && checkup->rdma_port == NULL))
            continue;
        run_trial(checkup, &(struct trial){link->rdma ? "RDMA" : "TCP", link->name, link->rdma,
                                           "mend what is found above about this device, then try "
                                           "it with UCX_LOG_LEVEL=info"});
    }
}
