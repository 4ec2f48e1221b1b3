#include "bootstrap/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bootstrap/interface.h"

#define TIME_TO_INTRODUCE (30 * ISM_SECOND)
#define TIME_WITHOUT_DESCRIPTORS (100 * ISM_MILLISECOND)

enum {
    SPARE_PENDING = 32, /* beyond the PEs that are missing */
    WARNINGS_MAX = 5,
    FOLLOWED_PES_MAX = 256 /* each costs a second descriptor */
};

enum stage {
    SILENT,
    GREETING,
    PROVING
};

struct ism_pending_connection {
    struct ism_listener *listener;
    struct ism_pending_connection *older;
    struct ism_pending_connection *newer;
    struct ism_framed_socket socket;
    struct ism_watch watch;
    enum stage stage;
    bool may_join; /* else it may only return */
    uint64_t deadline;
    struct ism_hello hello;
    unsigned char nonce[ISM_NONCE_SIZE];
};

/* Frees the pending connection, and returns its framed socket. */
static struct ism_framed_socket release(struct ism_listener *listener,
                                        struct ism_pending_connection *pending)
{
    const struct ism_framed_socket socket = pending->socket;
    ism_loop_watch(listener->loop, socket.fd, &pending->watch, 0);
    if (pending->older != NULL)
        pending->older->newer = pending->newer;
    if (pending->newer != NULL)
        pending->newer->older = pending->older;
    if (pending == listener->oldest)
        listener->oldest = pending->newer;
    if (pending == listener->newest)
        listener->newest = pending->older;
    listener->n_pending--;
    free(pending);
    return socket;
}

static void dismiss(struct ism_listener *listener, struct ism_pending_connection *pending)
{
    struct ism_framed_socket socket = release(listener, pending);
    char unread[4096]; /* it would make the close a reset, which can overtake the refusal */
    (void)recv(socket.fd, unread, sizeof unread, MSG_DONTWAIT);
    ism_framed_socket_close(&socket);
}

static void note_refusal(const struct ism_pending_connection *pending, const char *reason)
{
    if (!pending->may_join || pending->hello.ticket != 0)
        return;
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    getpeername(pending->socket.fd, (struct sockaddr *)&peer, &size);
    char note[ISM_REASON_MAX];
    snprintf(note, sizeof note, "a connection from %s was refused: %.800s",
             ism_address_text(&peer).text, reason);
    ism_hub_set_hint(pending->listener->hub, note);
    if (pending->listener->n_warnings < WARNINGS_MAX) {
        pending->listener->n_warnings++;
        ism_log(ISM_LOG_WARN, "%s", note);
    }
}

static void refuse(struct ism_pending_connection *pending, const char *reason)
{
    note_refusal(pending, reason);
    ism_framed_socket_send(&pending->socket,
                           ism_text_message(ISM_MESSAGE_REFUSED, ISM_ERR_MISMATCH, reason));
    dismiss(pending->listener, pending);
}

/* A PE of another job that is searching for its own hub is no cause for a warning. */
static void send_elsewhere(struct ism_pending_connection *pending)
{
    ism_framed_socket_send(&pending->socket,
                           ism_text_message(ISM_MESSAGE_REFUSED, ISM_ERR_CANCELLED,
                                            "the port serves another job; choose a free port"));
    dismiss(pending->listener, pending);
}

static bool is_served_at(const struct ism_rendezvous_info *info,
                         const struct sockaddr_storage *address)
{
    const struct sockaddr_storage bound = ism_address_of(info->listen_fd);
    if (info->only_these)
        return ism_addresses_hold(&info->addresses, address);
    return ism_address_is_wildcard(&bound)
               ? bound.ss_family == AF_INET6 || address->ss_family == AF_INET
               : ism_same_host_address(&bound, address);
}

static void second_socket_ready(void *subject);

static int open_second_socket(struct ism_listener *listener)
{
    const struct sockaddr_storage everywhere = ism_address_everywhere(0);
    const int fd = ism_address_try_listen(&everywhere);
    listener->second_watch = (struct ism_watch){second_socket_ready, listener, 0};
    if (fd >= 0 && ism_loop_watch(listener->loop, fd, &listener->second_watch, EPOLLIN))
        return listener->second_fd = fd;
    ism_socket_close(fd);
    return -1;
}

/* So that a PE can reach the hub when the link that it came by is down. `fd` is the connection of
 * the first PE that has not come over loopback. */
static void open_ways_back(struct ism_listener *listener, int fd)
{
    const struct ism_rendezvous_info *info = listener->info;
    struct ism_addresses *ways = &listener->ways_back;
    struct ism_addresses found;
    char unused[256];
    ism_log_capture(unused, sizeof unused);
    if (ism_hub_addresses_find(info->wanted, &found) != ISM_OK)
        found.count = 0;
    ism_log_capture(NULL, 0);
    *ways = (struct ism_addresses){1, {ism_address_of(fd)}};
    ism_addresses_set_port(ways, 0);
    bool first_serves = !info->frees_port;
    for (int i = 0; i < found.count && !ism_address_is_loopback(&found.list[i]); i++) {
        ism_addresses_add(ways, &found.list[i]);
        first_serves = first_serves && is_served_at(info, &found.list[i]);
    }
    const int listen_fd = first_serves ? info->listen_fd : open_second_socket(listener);
    const struct sockaddr_storage bound = ism_address_of(listen_fd);
    ism_addresses_set_port(ways, ism_address_port(&bound));
    if (listen_fd < 0)
        ways->count = 0;
}

/* Frees the pending connection, and returns its framed socket with the admission sent. */
static struct ism_framed_socket let_in(struct ism_pending_connection *pending)
{
    struct ism_listener *listener = pending->listener;
    struct ism_admission admission = {.pid_space = listener->pid_space,
                                      .pid = getpid(),
                                      .pe = listener->info->hub_pe,
                                      .ticket = listener->ticket,
                                      .ways_back = ism_addresses_pack(&listener->ways_back)};
    ism_proof_make(&listener->info->secret, ISM_PROVER_HUB, &pending->hello, pending->nonce,
                   admission.proof);
    struct ism_framed_socket socket = release(listener, pending);
    socket.over_ip = true;
    ism_socket_keep_watch(socket.fd);
    ism_framed_socket_send(&socket, (struct ism_control_message){ISM_MESSAGE_ADMITTED, 0, 0,
                                                                 &admission, sizeof admission});
    return socket;
}

static void readmit(struct ism_pending_connection *pending)
{
    struct ism_hub *hub = pending->listener->hub;
    const struct ism_hello hello = pending->hello;
    ism_hub_readmit(hub, &hello, let_in(pending));
}

static void admit(struct ism_pending_connection *pending)
{
    struct ism_listener *listener = pending->listener;
    const struct ism_hello hello = pending->hello;
    if (hello.ticket != 0) {
        readmit(pending);
        return;
    }
    char reason[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    if (!ism_hub_accepts(listener->hub, &hello, &text)) {
        refuse(pending, reason);
        /* Who knows a unique id belongs to this job, which then can never be complete. */
        if (listener->info->secret.unique && ism_hub_missing(listener->hub) > 0)
            ism_hub_fail(listener->hub, ISM_ERR_MISMATCH, 0, reason);
        return;
    }
    const struct sockaddr_storage reached_at = ism_address_of(pending->socket.fd);
    if (listener->ways_back.count == 0 && listener->info->job == 0 &&
        !ism_address_is_loopback(&reached_at))
        open_ways_back(listener, pending->socket.fd);
    listener->n_pes = hello.n_pes;
    const struct ism_framed_socket socket = let_in(pending);
    struct ism_process process = {.pidfd = -1};
    if (listener->pid_space != 0 && hello.pid_space == listener->pid_space)
        process = hello.n_pes <= FOLLOWED_PES_MAX ? ism_process_follow(hello.pid)
                                                  : (struct ism_process){hello.pid, -1};
    if (listener->info->frees_port && ism_hub_missing(listener->hub) == 1)
        ism_listener_stop_listening(listener);
    ism_hub_admit(listener->hub, &hello, socket, process);
}

static bool belongs_here(const struct ism_pending_connection *pending)
{
    const struct ism_listener *listener = pending->listener;
    const struct ism_hello *hello = &pending->hello;
    if (hello->ticket != 0)
        return hello->ticket == listener->ticket && hello->n_pes == listener->n_pes;
    return pending->may_join && hello->job == listener->info->job;
}

/* Each of the next three returns false once the pending connection is gone. */
static bool hear_hello(struct ism_pending_connection *pending,
                       const struct ism_control_message *message)
{
    const enum ism_proof_kind kind = pending->listener->info->secret.kind;
    char reason[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    const enum ism_status status =
        ism_hello_parse(message->data, message->size, &pending->hello, &text);
    if (status == ISM_OK && !belongs_here(pending)) {
        send_elsewhere(pending);
    } else if (status == ISM_ERR_MISMATCH) {
        refuse(pending, reason);
    } else if (status == ISM_OK && pending->hello.proof_kind != kind) {
        refuse(pending, "the job keys differ, or only one side has one; give all PEs the same "
                        "ISOMEM_JOB_KEY or unique id, and each job its own port");
    } else if (status == ISM_OK && kind == ISM_PROOF_NONE) {
        admit(pending);
    } else if (status != ISM_OK || ism_random_fill(pending->nonce, ISM_NONCE_SIZE) != ISM_OK) {
        dismiss(pending->listener, pending);
    } else {
        pending->stage = PROVING;
        ism_framed_socket_send(&pending->socket,
                               (struct ism_control_message){ISM_MESSAGE_CHALLENGE, 0, 0,
                                                            pending->nonce, ISM_NONCE_SIZE});
        return true;
    }
    return false;
}

static bool hear(struct ism_pending_connection *pending, const struct ism_control_message *message)
{
    if (pending->stage == GREETING && message->type == ISM_MESSAGE_HELLO)
        return hear_hello(pending, message);
    if (pending->stage != PROVING || message->type != ISM_MESSAGE_PROOF ||
        message->size != ISM_PROOF_SIZE)
        dismiss(pending->listener, pending);
    else if (ism_proof_holds(&pending->listener->info->secret, ISM_PROVER_PE, &pending->hello,
                             pending->nonce, message->data))
        admit(pending);
    else
        refuse(pending, "the job keys differ; give all PEs the same ISOMEM_JOB_KEY or unique id, "
                        "and each job its own port");
    return false;
}

/* The first byte shows a PE whose TLS setting is not ours, who can then be told so. */
static bool hear_first_byte(struct ism_pending_connection *pending)
{
    struct ism_tls *tls = pending->listener->info->tls;
    unsigned char first = 0;
    const ssize_t got = recv(pending->socket.fd, &first, 1, MSG_PEEK | MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN)
        return true;
    pending->stage = GREETING;
    if (tls == NULL && first == ISM_TLS_FIRST_BYTE)
        refuse(pending, "it speaks TLS, but PE 0 does not; turn TLS on for every PE or for none");
    else if (tls != NULL && first == ISM_MESSAGE_HELLO)
        refuse(pending, "PE 0 requires TLS; turn TLS on for every PE or for none");
    else if (got <= 0 || (tls != NULL && (first != ISM_TLS_FIRST_BYTE ||
                                          !ism_tls_secure(tls, &pending->socket, true))))
        dismiss(pending->listener, pending);
    else
        return true;
    return false;
}

static void pending_ready(void *subject)
{
    struct ism_pending_connection *pending = subject;
    struct ism_framed_socket *socket = &pending->socket;
    if (pending->stage == SILENT && !hear_first_byte(pending))
        return;
    struct ism_control_message message;
    enum ism_receipt receipt = ISM_NOTHING_YET;
    while (pending->stage != SILENT &&
           (receipt = ism_framed_socket_receive(socket, &message)) == ISM_RECEIVED)
        if (!hear(pending, &message))
            return;
    if (ism_tls_failure(socket) != NULL) {
        char reason[256];
        snprintf(reason, sizeof reason, "TLS failed: %s", ism_tls_failure(socket));
        note_refusal(pending, reason);
    }
    const bool writes = !ism_framed_socket_flush(socket) || ism_tls_wants_to_write(socket);
    if (receipt == ISM_DISCONNECTED ||
        !ism_loop_watch(pending->listener->loop, socket->fd, &pending->watch,
                        writes ? EPOLLIN | EPOLLOUT : EPOLLIN))
        dismiss(pending->listener, pending);
}

/* Drops an old pending connection, a silent one if it can. If that was a PE, it dials again. */
static void make_room(struct ism_listener *listener)
{
    struct ism_pending_connection *victim = listener->oldest;
    for (int i = 0; victim != NULL && victim->stage != SILENT && i < SPARE_PENDING; i++)
        victim = victim->newer;
    dismiss(listener, victim != NULL && victim->stage == SILENT ? victim : listener->oldest);
}

static void receive(struct ism_listener *listener, int fd, bool may_join)
{
    /* Any PE may connect again, once there is a way back. */
    const int expected =
        listener->ways_back.count > 0 ? listener->n_pes : ism_hub_missing(listener->hub);
    while (listener->oldest != NULL && listener->n_pending >= SPARE_PENDING + expected)
        make_room(listener);
    struct ism_pending_connection *pending = malloc(sizeof *pending);
    if (pending == NULL) {
        ism_socket_close(fd);
        return;
    }
    *pending = (struct ism_pending_connection){
        .listener = listener,
        .older = listener->newest,
        .socket = ism_framed_socket_over(fd, ISM_PENDING_PAYLOAD_MAX),
        .watch = {pending_ready, pending, 0},
        .may_join = may_join,
        .deadline = ism_now() + TIME_TO_INTRODUCE};
    *(listener->newest != NULL ? &listener->newest->newer : &listener->oldest) = pending;
    listener->newest = pending;
    listener->n_pending++;
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    pending_ready(pending);
}

void ism_listener_receive(struct ism_listener *listener, int fd)
{
    receive(listener, fd, true);
}

static void run_out_of_descriptors(struct ism_listener *listener)
{
    if (listener->oldest != NULL) {
        make_room(listener);
    } else if (ism_hub_missing(listener->hub) > 0) {
        struct rlimit limit = {0};
        getrlimit(RLIMIT_NOFILE, &limit);
        char reason[256];
        snprintf(reason, sizeof reason,
                 "PE 0 needs a descriptor for every PE, and lacks %d; its descriptor limit is "
                 "%llu: raise `ulimit -n`",
                 ism_hub_missing(listener->hub), (unsigned long long)limit.rlim_cur);
        ism_hub_fail(listener->hub, ISM_ERR_SYSTEM, 0, reason);
    } else {
        ism_loop_watch(listener->loop, listener->info->listen_fd, &listener->watch, 0);
        ism_loop_watch(listener->loop, listener->second_fd, &listener->second_watch, 0);
        listener->listen_again_at = ism_now() + TIME_WITHOUT_DESCRIPTORS;
    }
}

/* -1 if there is no connection. */
static int accept_at(struct ism_listener *listener, int listen_fd)
{
    const int fd = ism_socket_accept(listen_fd);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS))
        run_out_of_descriptors(listener);
    else if (fd < 0 && errno == EINVAL) /* the program has shut down the socket that it lent us */
        ism_listener_stop_listening(listener);
    return fd;
}

static void listener_ready(void *subject)
{
    struct ism_listener *listener = subject;
    const int fd = accept_at(listener, listener->info->listen_fd);
    if (fd < 0)
        return;
    const struct sockaddr_storage reached_at = ism_address_of(fd);
    if (!listener->info->only_these || is_served_at(listener->info, &reached_at))
        ism_listener_receive(listener, fd);
    else
        ism_socket_close(fd);
}

static void second_socket_ready(void *subject)
{
    struct ism_listener *listener = subject;
    const int fd = accept_at(listener, listener->second_fd);
    if (fd >= 0)
        receive(listener, fd, false);
}

bool ism_listener_open(struct ism_listener *listener)
{
    const int fd = listener->info->listen_fd;
    listener->watch.ready = listener_ready;
    listener->watch.subject = listener;
    return (fd < 0 || ism_loop_watch(listener->loop, fd, &listener->watch, EPOLLIN)) &&
           (listener->second_fd == 0 ||
            ism_loop_watch(listener->loop, listener->second_fd, &listener->second_watch, EPOLLIN));
}

void ism_listener_stop_listening(struct ism_listener *listener)
{
    ism_loop_watch(listener->loop, listener->info->listen_fd, &listener->watch, 0);
    ism_rendezvous_stop_listening(listener->info);
}

void ism_listener_close(struct ism_listener *listener)
{
    ism_listener_stop_listening(listener);
    if (listener->second_fd != 0) {
        ism_loop_watch(listener->loop, listener->second_fd, &listener->second_watch, 0);
        ism_socket_close(listener->second_fd);
        listener->second_fd = 0;
    }
    while (listener->oldest != NULL)
        dismiss(listener, listener->oldest);
}

uint64_t ism_listener_advance(struct ism_listener *listener)
{
    const uint64_t now = ism_now();
    while (listener->oldest != NULL && listener->oldest->deadline <= now)
        dismiss(listener, listener->oldest);
    if (listener->listen_again_at != 0 && listener->listen_again_at <= now &&
        ism_listener_open(listener))
        listener->listen_again_at = 0;
    return ism_earlier(listener->listen_again_at,
                       listener->oldest != NULL ? listener->oldest->deadline : 0);
}
