#include "spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "binding.h"
#include "bootstrap/launcher_socket.h"
#include "output.h"

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

struct spawn_plan {
    const struct options *options;
    const struct inheritance *inheritance;
    struct binding binding;
    struct ism_launch_info launch;
    pid_t parent;
    int nothing;     /* standard input of all but PE 0 */
    int failures[2]; /* a pipe for the errno of an exec that failed */
};

static void export_number(const char *name, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv(name, text, 1);
}

/* PEs stay in our process group, so that PE 0 can read the terminal and job control reaches all. */
static _Noreturn void become_pe(const struct spawn_plan *plan, const int writers[2])
{
    const int pe = plan->launch.pe;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != plan->parent)
        _exit(EXIT_FAILURE);
    const bool bound = binding_apply(&plan->binding, pe);
    if (pe != 0)
        dup2(plan->nothing, STDIN_FILENO);
    dup2(writers[0], STDOUT_FILENO);
    dup2(writers[1], STDERR_FILENO);
    fcntl(plan->launch.launcher_socket, F_SETFD, 0);
    if (plan->options->report_bindings)
        binding_report(pe, bound);

    char launch[96];
    ism_launch_info_write(&plan->launch, launch, sizeof launch);
    setenv("ISOMEM_LAUNCHER", launch, 1);
    export_number("ISOMEM_PE", pe);
    export_number("ISOMEM_NPES", plan->options->separate_jobs ? 1 : plan->launch.n_pes);
    setrlimit(RLIMIT_NOFILE, &plan->inheritance->descriptors);
    sigprocmask(SIG_SETMASK, &plan->inheritance->blocked, NULL);

    char **command = plan->options->command;
    execvp(command[0], command);
    if (errno == ENOENT && strchr(command[0], '/') == NULL)
        execv(command[0], command); /* in the current directory, as other launchers allow */
    const int error = errno;
    _exit(write(plan->failures[1], &error, sizeof error) > 0 ? STATUS_NOT_FOUND : EXIT_FAILURE);
}

static int start_pe(struct spawn_plan *plan, int pe, pid_t *pid)
{
    int writers[2];
    plan->launch.pe = pe;
    if (!output_add_pe(writers) || (*pid = fork()) < 0) {
        *pid = 0;
        ism_log_errno(errno, "oshrun cannot start PE %d of %d", pe, plan->launch.n_pes);
        return EXIT_FAILURE;
    }
    if (*pid == 0)
        become_pe(plan, writers);
    close(writers[0]);
    close(writers[1]);
    return 0;
}

/* Waits until every PE has run exec, which closes its end of the pipe. */
static int check_execs(const struct spawn_plan *plan)
{
    int error = 0;
    close(plan->failures[1]);
    if (read(plan->failures[0], &error, sizeof error) <= 0)
        return 0;
    ism_log(ISM_LOG_ERROR, "oshrun cannot run \"%s\": %s; check %s", plan->options->command[0],
            strerror(error), error == ENOENT ? "the name and PATH" : "that it is an executable");
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int spawn_pes(const struct options *options, const struct inheritance *inheritance,
              int launcher_socket, pid_t *pids)
{
    struct spawn_plan plan = {.options = options, .inheritance = inheritance, .parent = getpid()};
    struct stat launcher_socket_status;
    plan.nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (plan.nothing < 0 || fstat(launcher_socket, &launcher_socket_status) != 0 ||
        pipe2(plan.failures, O_CLOEXEC) != 0) {
        ism_log_errno(errno, "oshrun cannot prepare the PEs' descriptors");
        return EXIT_FAILURE;
    }
    plan.launch =
        (struct ism_launch_info){launcher_socket, launcher_socket_status.st_ino, 0, options->n_pes};
    binding_plan(&plan.binding, options->binding, options->n_pes);
    int status = 0;
    for (int pe = 0; status == 0 && pe < options->n_pes; pe++)
        status = start_pe(&plan, pe, &pids[pe]);
    if (status == 0)
        status = check_execs(&plan);
    close(plan.failures[0]);
    close(plan.nothing);
    return status;
}
