#include "matrix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/proc.h"
#include "control/protocol.h"
#include "control/socket.h"
#include "diagnosis.h"
#include "link_test.h"

#define TIME_TO_START (40 * ISM_SECOND)
#define TIME_PER_STEP (8 * ISM_SECOND)

/* This host's part in the tests with one other host. */
struct pairing {
    struct ism_job *job;
    const struct ism_link_plan *plan;
    struct host_report *own;
    char *const *environment; /* of the test's process */
    int partner;              /* a host */
    int side;
    int link;
};

struct test_process {
    pid_t pid; /* -1 if it did not start */
    int socket;
    int output; /* a file with what it prints */
    struct link_progress progress;
};

int first_pe_of_host(const struct ism_job *job, int host)
{
    int pe = 0;
    while (job->host_of[pe] != host)
        pe++;
    return pe;
}

/* Between fork and exec of a process that has threads, so with system calls only. */
static _Noreturn void become_test(const struct pairing *pairing, int socket, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(socket, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execve("/proc/self/exe", (char *const[]){"isomem", "doctor", LINK_TEST_OPTION, NULL},
           pairing->environment);
    _exit(EXIT_FAILURE);
}

static void start_test(const struct pairing *pairing, const struct ism_unique_id *id,
                       struct test_process *test, struct link_end *end)
{
    const struct link_order order = {pairing->side, pairing->link, pairing->job->one_machine, *id};
    int sockets[2] = {-1, -1};
    test->output = memfd_create("isomem-doctor", MFD_CLOEXEC);
    if (test->output >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 &&
        send(sockets[0], &order, sizeof order, 0) > 0)
        test->pid = fork();
    if (test->pid == 0)
        become_test(pairing, sockets[1], test->output);
    if (test->pid < 0)
        snprintf(end->message, sizeof end->message, "no process for the test: %s", strerror(errno));
    if (sockets[1] >= 0)
        close(sockets[1]);
    test->socket = sockets[0];
}

/* False at the process's end, or if a step takes too long. */
static bool hear(struct test_process *test)
{
    const uint64_t time = test->progress.has_started ? TIME_PER_STEP : TIME_TO_START;
    return test->pid > 0 && ism_socket_wait(test->socket, POLLIN, ism_now() + time) != 0 &&
           recv(test->socket, &test->progress, sizeof test->progress, 0) > 0;
}

static void end_test(struct test_process *test, struct link_end *end)
{
    int status = 0;
    if (test->pid > 0) {
        kill(test->pid, SIGKILL);
        waitpid(test->pid, &status, 0);
    }
    char output[4096];
    const ssize_t length = pread(test->output, output, sizeof output - 1, 0);
    output[length > 0 ? length : 0] = '\0';
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        snprintf(end->message, sizeof end->message, "the test's process died: %s",
                 strsignal(WTERMSIG(status)));
    else if (test->progress.knows_cause)
        diagnosis_pick_message(output, end);
    if (test->socket >= 0)
        close(test->socket);
    if (test->output >= 0)
        close(test->output);
    end->result = test->progress.result;
    end->n_links = test->progress.n_links;
}

/* Of the link's IP interface, which a RoCE port has too. 0 if unknown. */
static unsigned mtu_of(const struct ism_link_plan *plan, const char *device)
{
    struct ism_interface *all = ism_interfaces_list();
    uint64_t mtu = 0;
    for (size_t i = 0; all != NULL && i < plan->count; i++) {
        const struct sockaddr_storage address = ism_link_end_address(&plan->devices[i].end);
        for (const struct ism_interface *each = all; each->name[0] != '\0'; each++) {
            char folder[64];
            snprintf(folder, sizeof folder, "/sys/class/net/%s", each->device);
            if (strcmp(plan->devices[i].name, device) == 0 &&
                ism_same_host_address(&each->address, &address))
                mtu = ism_read_number(folder, "mtu", "", 10, 0);
        }
    }
    free(all);
    return (unsigned)mtu;
}

static enum ism_status say(const struct pairing *pairing, const char *subject, const void *value,
                           size_t size)
{
    char key[ISM_KEY_SIZE];
    snprintf(key, sizeof key, "doctor.%s.%d.%d", subject, pairing->partner, pairing->link);
    return ism_control_publish(pairing->job->control, key, value, size);
}

static enum ism_status await(const struct pairing *pairing, const char *subject, void *value,
                             size_t size)
{
    const struct ism_job *job = pairing->job;
    char key[ISM_KEY_SIZE];
    snprintf(key, sizeof key, "doctor.%s.%d.%d", subject, job->host_of[job->pe], pairing->link);
    void *found;
    size_t found_size;
    const enum ism_status status = ism_control_lookup(
        job->control, first_pe_of_host(job, pairing->partner), key, 0, &found, &found_size);
    if (status != ISM_OK)
        return status;
    if (found_size == size)
        memcpy(value, found, size);
    free(found);
    return found_size == size ? ISM_OK
                              : ism_error(ISM_ERR_MISMATCH, "the hosts run different builds of "
                                                            "isomem; install the same on all");
}

/* Side 1 says that it is free, side 0 answers with the unique id, and both then say how it went. */
static enum ism_status test_link(const struct pairing *pairing, struct link_end ends[2])
{
    struct link_end *own = &ends[pairing->side];
    struct test_process test = {.pid = -1, .socket = -1, .output = -1};
    struct ism_unique_id id = {{0}};
    char is_free = 1;
    enum ism_status status = pairing->side == 0 ? await(pairing, "free", &is_free, 1)
                                                : say(pairing, "free", &is_free, 1);
    if (status == ISM_OK && pairing->side == 1)
        status = await(pairing, "id", &id, sizeof id);
    if (status != ISM_OK)
        return status;
    if (pairing->side == 0 || ism_unique_id_is_valid(&id))
        start_test(pairing, &id, &test, own);
    bool goes_on = hear(&test);
    if (pairing->side == 0)
        status = say(pairing, "id", &test.progress.id, sizeof id);
    while (goes_on && status == ISM_OK)
        goes_on = hear(&test);
    end_test(&test, own);
    own->mtu = mtu_of(pairing->plan, own->result.device);
    snprintf(own->host, sizeof own->host, "%s", pairing->own->name);
    if (status == ISM_OK)
        status = say(pairing, "end", own, sizeof *own);
    return status == ISM_OK ? await(pairing, "end", &ends[1 - pairing->side], sizeof *own) : status;
}

static void add_result(const struct pairing *pairing, int link, struct link_result result)
{
    struct host_report *own = pairing->own;
    result.to = pairing->partner;
    result.link = link;
    if (result.device[0] == '\0' && (size_t)link < pairing->plan->count) {
        memcpy(result.device, pairing->plan->devices[link].name, sizeof result.device);
        result.rdma = pairing->plan->devices[link].rdma;
    }
    own->links = doctor_resize(own->links, own->n_links + 1, sizeof result);
    own->links[own->n_links++] = result;
}

static enum ism_status test_pair(struct pairing *pairing)
{
    int n_links = 1;
    for (pairing->link = 0; pairing->link < n_links; pairing->link++) {
        struct link_end ends[2];
        memset(ends, 0, sizeof ends);
        const enum ism_status status = test_link(pairing, ends);
        if (status != ISM_OK)
            return status;
        struct link_result result = ends[pairing->side].result;
        result.fault = diagnosis_fault(ends);
        add_result(pairing, pairing->link, result);
        if (pairing->side == 0)
            diagnosis_add(&pairing->own->findings, ends, pairing->job->pe == 0);
        n_links = ends[0].n_links < ends[1].n_links ? ends[0].n_links : ends[1].n_links;
        /* Hosts that cannot start a job together can use none of their links. */
        for (int link = pairing->link + 1; n_links == 0 && (size_t)link < pairing->plan->count;
             link++)
            add_result(pairing, link, (struct link_result){.fault = result.fault});
    }
    return ISM_OK;
}

static bool is_passed_on(const char *variable, bool sets_links)
{
    static const char *const dropped[] = {
        "ISOMEM_PE=",           "ISOMEM_NPES=",  "SHMEM_UID_SESSION_ID=",
        "ISOMEM_PES_PER_HOST=", "ISOMEM_TRACE=", "SHMEM_DEBUG=",
        "SHMEM_LOG_",           "SHMEM_INFO=",   "SHMEM_VERSION="};
    for (size_t i = 0; i < ISM_COUNT_OF(dropped); i++)
        if (strncmp(variable, dropped[i], strlen(dropped[i])) == 0)
            return false;
    return !sets_links || strncmp(variable, "ISOMEM_LINKS=", strlen("ISOMEM_LINKS=")) != 0;
}

/* `links` is a setting, or empty. The caller frees the list, and not its strings. */
static char **make_environment(char *links)
{
    size_t count = 0;
    while (environ[count] != NULL)
        count++;
    char **list = doctor_resize(NULL, count + 3, sizeof *list);
    char **next = list;
    for (size_t i = 0; i < count; i++)
        if (is_passed_on(environ[i], links[0] != '\0'))
            *next++ = environ[i];
    *next++ = "ISOMEM_PES_PER_HOST=1";
    if (links[0] != '\0')
        *next++ = links;
    *next = NULL;
    return list;
}

/* In round r, the hosts h and h ^ r test each other. So every pair meets once, the rounds grow only
 * with the number of hosts, and no host is in two tests at a time. */
enum ism_status matrix_measure(struct ism_job *job, const struct ism_link_plan *plan,
                               struct host_report *own)
{
    /* Left to themselves, two hosts may choose other interfaces than the whole job does. */
    char links[ISM_SETTING_TEXT_MAX];
    struct ism_text setting = ism_text_over(links, sizeof links);
    for (size_t i = 0; i < plan->count && !plan->named && !plan->devices[i].rdma; i++)
        ism_text_add(&setting, "%s%s", i == 0 ? "ISOMEM_LINKS=" : ",", plan->devices[i].name);
    char **environment = make_environment(links);
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would free a process's id before its kill */

    const int host = job->host_of[job->pe];
    int rounds = 1;
    while (rounds < job->n_hosts)
        rounds *= 2;
    enum ism_status status = ISM_OK;
    for (int round = 1; round < rounds && status == ISM_OK; round++) {
        const int partner = host ^ round;
        if (partner < job->n_hosts)
            status = test_pair(
                &(struct pairing){job, plan, own, environment, partner, .side = host > partner});
    }
    free(environment);
    return status;
}
