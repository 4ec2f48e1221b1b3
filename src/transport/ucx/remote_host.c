/* Whether anything from a host gets through on a TCP link. One starved socket proves nothing: all
 * of the link's sockets to that host are asked, and its kernel is probed with fresh connections,
 * which do not back off. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ip_address.h"
#include "transport/ucx/internal.h"

enum {
    RECENT_MILLISECONDS = 2 * 1000 / ISM_TICKS_PER_SECOND,
    LOST_PROBE_TICKS = ISM_TICKS_PER_SECOND / 2,
    EPOLL_DEPTH = 2
};

/* Nobody listens there, so the kernel refuses a probe at once, whatever the PE does. A range of
 * ports may be all that a firewall lets in and all be taken; then any answer of its first one will
 * do. */
enum ism_status ism_link_open_probe_target(struct ism_link *link)
{
    struct sockaddr_storage *address = &link->device.address;
    const struct ism_port_range *ports = &link->net->config.settings->data_ports;
    ism_address_set_port(address, ports->given ? ports->first : 0);
    if (ports->given)
        return ISM_OK;
    link->probe_target = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link->probe_target < 0 ||
        bind(link->probe_target, (struct sockaddr *)address, ism_address_size(address)) != 0)
        return ism_system_error(errno, "cannot open link %s", link->device.name);
    *address = ism_address_of(link->probe_target);
    return ISM_OK;
}

static struct ism_remote_host *find_host(const struct ism_link *link,
                                         const struct sockaddr_storage *address)
{
    struct ism_remote_host *host = link->hosts;
    while (host != NULL && !ism_same_host_address(&host->address, address))
        host = host->next;
    return host;
}

void ism_endpoint_watch_host(struct ism_endpoint *endpoint, bool insists)
{
    struct ism_link *link = endpoint->link;
    struct ism_remote_host *host = endpoint->connection.host;
    if (host == NULL) {
        struct sockaddr_storage address = {0};
        memcpy(&address, &endpoint->peer->worker_address->links[endpoint->remote_link].ip,
               sizeof(struct sockaddr_in6));
        host = find_host(link, &address);
        if (host == NULL) {
            host = ism_net_checked(link->net, malloc(sizeof *host));
            *host = (struct ism_remote_host){
                .next = link->hosts, .address = address, .probes = {-1, -1}};
            link->hosts = host;
        }
        endpoint->connection.host = host;
    }
    if (host->attention != ISM_HOST_PROBED)
        host->attention = insists ? ISM_HOST_PROBED : ISM_HOST_WATCHED;
}

typedef void socket_visitor(int socket, struct ism_remote_host *host, const void *context);

/* Unlike getpeername, this also knows where a socket is still connecting to. */
static struct ism_remote_host *host_of(const struct ism_link *link, int socket)
{
    struct sockaddr_storage address = {0};
    socklen_t size = ism_address_size(&link->device.address);
    return getsockopt(socket, SOL_SOCKET, SO_PEERNAME, &address, &size) == 0
               ? find_host(link, &address)
               : NULL;
}

/* UCX does not tell which sockets are a worker's, but they are in the epoll set within its own. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as EPOLL_DEPTH */
static void visit_sockets(const struct ism_link *link, int epoll, unsigned depth,
                          socket_visitor *visit, const void *context)
{
    char line[160];
    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", epoll);
    FILE *members = fopen(line, "re");
    if (members == NULL)
        return;
    while (fgets(line, sizeof line, members) != NULL) {
        if (strncmp(line, "tfd:", 4) != 0)
            continue;
        const int member = (int)strtol(line + 4, NULL, 10);
        int listens;
        socklen_t size = sizeof listens;
        if (getsockopt(member, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0) {
            if (depth > 1)
                visit_sockets(link, member, depth - 1, visit, context);
        } else if (listens == 0) {
            visit(member, host_of(link, member), context);
        }
    }
    fclose(members);
}

/* A full window, whose probes are answered, is not awaited: the PE behind it is merely slow. */
static void examine_socket(int socket, struct ism_remote_host *host, const void *context)
{
    (void)context;
    struct tcp_info info;
    socklen_t size = sizeof info;
    if (host == NULL || getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return;
    host->has_sockets = true;
    host->is_awaited |= info.tcpi_unacked != 0 || info.tcpi_probes != 0;
    host->was_heard |=
        info.tcpi_state == TCP_ESTABLISHED &&
        ism_min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) < RECENT_MILLISECONDS;
}

/* Closing a working connection, UCX would wait for room for its farewell, and might send that in
 * the middle of a packet. Dissolving it first also drops what the kernel would deliver later.
 * UCX overlooks an error unless the socket is readable too, which the shutdown makes it. */
static void abort_socket(int socket, struct ism_remote_host *host, const void *wanted)
{
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (wanted != NULL && host != wanted)
        return;
    (void)connect(socket, &nowhere, sizeof nowhere);
    shutdown(socket, SHUT_RDWR);
}

void ism_link_abort_sockets(struct ism_link *link, const struct ism_remote_host *host)
{
    visit_sockets(link, link->event_fd, EPOLL_DEPTH, abort_socket, host);
}

static void close_probe(int *probe)
{
    if (*probe >= 0)
        close(*probe);
    *probe = -1;
}

static void stop_probing(struct ism_remote_host *host)
{
    for (size_t i = 0; i < ISM_COUNT_OF(host->probes); i++)
        close_probe(&host->probes[i]);
    host->silent = 0;
}

void ism_remote_host_heard(const struct ism_net *net, struct ism_remote_host *host)
{
    stop_probing(host);
    host->lost = false;
    host->heard_at = net->ticks;
}

/* From the link's own address, or the answer could come by another link. */
static void start_probe(const struct ism_link *link, struct ism_remote_host *host, int *probe)
{
    close_probe(probe);
    struct sockaddr_storage own = link->device.address;
    ism_address_set_port(&own, 0);
    const struct linger reset = {.l_onoff = 1};
    *probe = socket(own.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*probe < 0 || setsockopt(*probe, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) != 0 ||
        bind(*probe, (struct sockaddr *)&own, ism_address_size(&own)) != 0 ||
        (connect(*probe, (struct sockaddr *)&host->address, ism_address_size(&own)) != 0 &&
         errno != EINPROGRESS))
        close_probe(probe);
}

static bool is_answered(int *probe)
{
    struct pollfd event = {.fd = *probe, .events = POLLOUT};
    int error;
    socklen_t size = sizeof error;
    if (*probe < 0 || poll(&event, 1, 0) != 1 ||
        getsockopt(*probe, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
        return false;
    close_probe(probe);
    return error == 0 || error == ECONNREFUSED;
}

static void watch_host(struct ism_link *link, struct ism_remote_host *host)
{
    if (host->was_heard || is_answered(&host->probes[0]) || is_answered(&host->probes[1])) {
        ism_remote_host_heard(link->net, host);
        return;
    }
    if (!host->lost && host->attention != ISM_HOST_PROBED &&
        (host->attention == ISM_HOST_UNWATCHED || !host->is_awaited)) {
        stop_probing(host);
        return;
    }
    if (host->silent % ISM_VERDICT_TICKS == 0)
        start_probe(link, host, &host->probes[0]);
    else if (!host->lost || host->silent % LOST_PROBE_TICKS == 0)
        start_probe(link, host, &host->probes[1]);
    host->lost |= ++host->silent > ISM_VERDICT_TICKS;
    if (host->lost && host->has_sockets && link->net->replays)
        ism_link_abort_sockets(link, host);
}

bool ism_link_watch_hosts(struct ism_link *link)
{
    bool looks = false;
    for (struct ism_remote_host *host = link->hosts; host != NULL; host = host->next) {
        host->has_sockets = host->is_awaited = host->was_heard = false;
        looks |= host->lost || host->attention != ISM_HOST_UNWATCHED;
    }
    if (looks)
        visit_sockets(link, link->event_fd, EPOLL_DEPTH, examine_socket, NULL);
    bool any_lost = false;
    for (struct ism_remote_host *host = link->hosts; host != NULL; host = host->next) {
        watch_host(link, host);
        host->attention = ISM_HOST_UNWATCHED;
        any_lost |= host->lost;
    }
    return any_lost;
}

void ism_link_free_hosts(struct ism_link *link)
{
    close_probe(&link->probe_target);
    while (link->hosts != NULL) {
        struct ism_remote_host *host = link->hosts;
        link->hosts = host->next;
        stop_probing(host);
        free(host);
    }
}
