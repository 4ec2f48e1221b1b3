#include "control/exit_cause.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ip_address.h"
#include "base/numbers.h"
#include "base/proc.h"
#include "control/socket.h"

/* Unlike a host's identity it is never a guess, which could blame the end of another process. */
uint64_t ism_pid_space(void)
{
    char boot_id[64];
    struct stat space;
    if (!ism_read_text("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id) ||
        stat("/proc/self/ns/pid", &space) != 0)
        return 0;
    return ism_digest_bytes(space.st_ino, boot_id, strlen(boot_id)) | 1;
}

struct ism_process ism_process_follow(pid_t pid)
{
    struct ism_process process = {.pid = pid, .pidfd = -1};
#ifdef SYS_pidfd_open
    /* Valgrind prints a long warning at a system call that it does not know. */
    const char *preloaded = getenv("LD_PRELOAD");
    if (pid > 0 && (preloaded == NULL || strstr(preloaded, "vgpreload") == NULL))
        process.pidfd = ism_socket_adopt((int)syscall(SYS_pidfd_open, pid, 0));
#endif
    return process;
}

void ism_process_forget(struct ism_process *process)
{
    ism_socket_close(process->pidfd);
    process->pidfd = -1;
}

/* The status is in /proc from before a process's sockets close until its parent reaps it. */
static bool status_of_dying(pid_t pid, int *wait_status)
{
    struct ism_proc_stat stat;
    if (!ism_proc_stat("/proc", pid, &stat) || !stat.is_exiting)
        return false;
    *wait_status = stat.wait_status;
    return true;
}

/* PIDFD_GET_INFO with PIDFD_INFO_EXIT, of Linux 6.15: newer than the headers that we build with. */
static bool status_of_reaped(int pidfd, int *wait_status)
{
    const uint64_t exit_wanted = 1 << 3;
    struct process_info {
        uint64_t mask;
        uint32_t unused[13];
        int32_t exit_code;
    } info = {.mask = exit_wanted};
    if (pidfd < 0 || syscall(SYS_ioctl, pidfd, _IOWR(0xFF, 11, struct process_info), &info) != 0 ||
        (info.mask & exit_wanted) == 0)
        return false;
    *wait_status = info.exit_code;
    return true;
}

int ism_describe_end(struct ism_text *text, int pe, int wait_status)
{
    if (!WIFSIGNALED(wait_status)) {
        ism_text_add(text, "PE %d exited with status %d", pe, WEXITSTATUS(wait_status));
        return WEXITSTATUS(wait_status);
    }
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS)};
#undef NAMED
    const int number = WTERMSIG(wait_status);
    ism_text_add(text, "PE %d was killed by signal %d", pe, number);
    if ((size_t)number < ISM_COUNT_OF(names) && names[number] != NULL)
        ism_text_add(text, " (%s)", names[number]);
    if (number == SIGKILL)
        ism_text_add(text, "; if nobody sent it, see `dmesg` for a lack of memory");
    return 128 + number;
}

int ism_describe_early_end(struct ism_text *text, int pe, int wait_status)
{
    const int status = ism_describe_end(text, pe, wait_status);
    if (!WIFSIGNALED(wait_status))
        ism_text_add(text, " without calling finalize; call shmem_finalize, aclshmem_finalize or "
                           "HcclCommDestroy on every PE");
    return status != 0 ? status : EXIT_FAILURE;
}

int ism_describe_loss(struct ism_text *text, int pe, const struct ism_session *session,
                      const struct ism_process *process)
{
    int wait_status = session->fatal_signal;
    /* After an error, the process may have ended because of that same error. */
    const bool ask_kernel = session->error == 0 && process->pid > 0;
    if (wait_status != 0 || (ask_kernel && (status_of_dying(process->pid, &wait_status) ||
                                            status_of_reaped(process->pidfd, &wait_status))))
        return ism_describe_early_end(text, pe, wait_status);
    ism_text_add(text, "the connection to PE %d was lost", pe);
    if (session->error == 0)
        ism_text_add(text, ", as when a process gets SIGKILL or calls _exit or exec; see its host");
    else if (session->error == EPROTO)
        ism_text_add(text, ": what came over it was not a message of isomem");
    else if (session->error == ENOMEM)
        ism_text_add(text, ": out of memory for a message; check `ulimit -v` and free memory");
    else
        ism_text_add(
            text, " for over %g s (ISOMEM_OUTAGE_SECONDS): the network is cut or its host is down",
            ism_seconds(session->outage_time));
    return EXIT_FAILURE;
}

void ism_describe_place(struct ism_text *text, int pe, const struct ism_session *session)
{
    if (session->peer.ss_family != AF_UNSPEC)
        ism_text_add(text, " [%s: PE %d]", ism_address_text_without_port(&session->peer).text, pe);
}
