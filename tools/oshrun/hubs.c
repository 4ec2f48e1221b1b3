#include "hubs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bootstrap/launcher_socket.h"

struct member {
    unsigned n_clients;
    bool ended;
    int wait_status;
};

struct hosted_hub {
    struct hosted_hub *next;
    unsigned number;
    struct ism_hub *hub;
};

static void fail(const struct hubs *hubs, int pe, const char *reason)
{
    hubs->host.ended(hubs->host.context, &(struct ism_verdict){ISM_JOB_FAILED, ISM_ERR_SYSTEM,
                                                               EXIT_FAILURE, pe, reason});
}

static struct ism_hub *hub_for(struct hubs *hubs, int pe)
{
    const unsigned number = hubs->members[pe].n_clients++;
    struct hosted_hub **at = &hubs->sessions;
    while (*at != NULL && (*at)->number != number)
        at = &(*at)->next;
    if (*at != NULL)
        return (*at)->hub;
    struct hosted_hub *hosted_hub = malloc(sizeof *hosted_hub);
    struct ism_hub *hub = hosted_hub != NULL ? ism_hub_create(hubs->n_pes, &hubs->host) : NULL;
    if (hub == NULL) {
        free(hosted_hub);
        return NULL;
    }
    *hosted_hub = (struct hosted_hub){.number = number, .hub = hub};
    *at = hosted_hub;
    for (int other = 0; other < hubs->n_pes; other++)
        if (hubs->members[other].ended)
            ism_hub_process_ended(hub, other, 0, hubs->members[other].wait_status);
    return hub;
}

/* False, with the reason, if the PE cannot join. */
static bool admit(struct hubs *hubs, const struct ism_hello *hello, int fd, struct ism_text *reason)
{
    if (fd < 0) {
        ism_text_add(reason, "oshrun has no descriptor left for PE %d; raise `ulimit -n`",
                     hello->pe);
        return false;
    }
    struct ism_hub *hub = hub_for(hubs, hello->pe);
    if (hub == NULL) {
        ism_text_add(reason, "oshrun is out of memory; check `ulimit -v`");
        return false;
    }
    if (!ism_hub_accepts(hub, hello, reason)) {
        ism_hub_fail(hub, ISM_ERR_MISMATCH, hello->pe, reason->data);
        return false;
    }
    struct ism_process process = {hello->pid_space == hubs->pid_space ? hello->pid : 0, -1};
    /* Our own children stay in /proc until we reap them; a wrapper's may be gone at once. */
    if (process.pid != 0 && hubs->pids[hello->pe] != process.pid)
        process = ism_process_follow(process.pid);
    ism_hub_admit(hub, hello, ism_framed_socket_over(fd, 0), process);
    return true;
}

/* False if nobody is at the launcher socket. */
static bool accept_pe(struct hubs *hubs)
{
    char bytes[ISM_PENDING_PAYLOAD_MAX];
    int fd;
    const ssize_t size = ism_launcher_accept(hubs->launcher_socket, bytes, sizeof bytes, &fd);
    if (size < 0)
        return false;
    char buffer[ISM_REASON_MAX];
    struct ism_text reason = ism_text_over(buffer, sizeof buffer);
    struct ism_hello hello;
    const bool valid = ism_hello_parse(bytes, (size_t)size, &hello, &reason) == ISM_OK &&
                       hello.n_pes == hubs->n_pes;
    if (valid && admit(hubs, &hello, fd, &reason))
        return true;
    if (reason.length > 0) /* else a program has written to a descriptor that is not its own */
        fail(hubs, valid ? hello.pe : -1, buffer);
    if (fd >= 0) {
        struct ism_framed_socket socket = ism_framed_socket_over(fd, 0);
        ism_framed_socket_send(&socket, ism_text_message(ISM_MESSAGE_FAILED, ISM_ERR_MISMATCH, ""));
        ism_framed_socket_close(&socket);
    }
    return true;
}

static void launcher_socket_ready(void *subject)
{
    accept_pe(subject);
}

bool hubs_open(struct hubs *hubs, int *pes_launcher_socket)
{
    int ends[2];
    hubs->members = calloc((size_t)hubs->n_pes, sizeof *hubs->members);
    if (hubs->members == NULL || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    hubs->launcher_socket = ends[0];
    hubs->watch = (struct ism_watch){launcher_socket_ready, hubs, 0};
    hubs->pid_space = ism_pid_space();
    *pes_launcher_socket = ends[1];
    return ism_loop_watch(hubs->host.loop, hubs->launcher_socket, &hubs->watch, EPOLLIN);
}

static void drop_session(struct hosted_hub **at)
{
    struct hosted_hub *hosted_hub = *at;
    *at = hosted_hub->next;
    ism_hub_destroy(hosted_hub->hub);
    free(hosted_hub);
}

void hubs_close(struct hubs *hubs)
{
    while (hubs->sessions != NULL)
        drop_session(&hubs->sessions);
    free(hubs->members);
}

void hubs_process_ended(struct hubs *hubs, int pe, pid_t pid, int wait_status)
{
    while (accept_pe(hubs)) {
    }
    hubs->members[pe].ended = true;
    hubs->members[pe].wait_status = wait_status;
    for (struct hosted_hub *hosted_hub = hubs->sessions; hosted_hub != NULL;
         hosted_hub = hosted_hub->next)
        ism_hub_process_ended(hosted_hub->hub, pe, pid, wait_status);
}

uint64_t hubs_advance(struct hubs *hubs)
{
    uint64_t deadline = 0;
    for (struct hosted_hub **at = &hubs->sessions; *at != NULL;) {
        struct ism_hub *hub = (*at)->hub;
        deadline = ism_earlier(deadline, ism_hub_advance(hub));
        if (ism_hub_is_done(hub) && ism_hub_missing(hub) == 0) /* else latecomers must be told */
            drop_session(at);
        else
            at = &(*at)->next;
    }
    return deadline;
}
