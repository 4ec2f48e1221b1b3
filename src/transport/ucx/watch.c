/* Finds dead links. Silence proves nothing, since the peer may be stopped; but its kernel or its
 * RDMA device would still answer. UCX reports what RDMA devices see. Over TCP the kernel would try
 * for a quarter of an hour, so we look at how its connections fare. */
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/ip_address.h"
#include "base/proc.h"
#include "transport/ucx/internal.h"

enum {
    SILENT_SECONDS = 5,
    LOST_ATTEMPTS = 4
};

/* A peer's death breaks its connections too. The hub can say who died and how, so it goes first. */
static const uint64_t grace = ISM_SECOND + ISM_SECOND / 2;

void *ism_net_checked(struct ism_net *net, void *allocation)
{
    if (allocation != NULL)
        return allocation;
    ism_log_capture(NULL, 0);
    (void)ism_memory_error("the network's buffers");
    ism_control_end_job(net->config.control, 1);
}

void ism_endpoint_fail(struct ism_endpoint *endpoint, const char *reason)
{
    struct ism_net *net = endpoint->link->net;
    if (net->closing || net->fail_at != 0)
        return;
    struct ism_text text = ism_text_over(net->failure, sizeof net->failure);
    ism_text_add(&text, "link %s to PE %d has failed: %s", endpoint->link->device.name,
                 endpoint->peer->pe, reason);
    if (endpoint->link->device.rdma && endpoint->ucp_ep == NULL)
        ism_add_locked_memory_hint(&text);
    ism_text_add(&text, "; check the device at both ends and the way between them, or leave it out "
                        "of ISOMEM_LINKS");
    net->fail_at = net->watch_at = ism_now() + grace;
    net->watching = true;
    ism_net_alert(net, ISM_AWAKE);
}

/* Either data or probes of a full window are sent again and again, and nothing comes back. */
static bool is_unanswered(int socket, struct sockaddr_storage *remote)
{
    socklen_t remote_size = sizeof *remote;
    struct tcp_info info;
    socklen_t info_size = sizeof info;
    return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &info_size) == 0 &&
           info.tcpi_last_ack_recv >= SILENT_SECONDS * 1000 &&
           (info.tcpi_retransmits >= LOST_ATTEMPTS || info.tcpi_probes >= LOST_ATTEMPTS) &&
           getpeername(socket, (struct sockaddr *)remote, &remote_size) == 0;
}

static bool is_silent(const struct ism_endpoint *endpoint)
{
    return endpoint->silent_watches > SILENT_SECONDS;
}

/* UCX does not tell which sockets are its own, but any connection to an endpoint's address will do.
 */
static void examine_socket(int socket, void *context)
{
    const struct ism_link *link = context;
    struct sockaddr_storage host;
    if (!is_unanswered(socket, &host))
        return;
    for (struct ism_peer *peer = link->net->all; peer != NULL; peer = peer->next) {
        struct ism_endpoint *endpoint = &peer->endpoints[link->index];
        if (!is_silent(endpoint))
            continue;
        struct sockaddr_storage theirs = {0};
        memcpy(&theirs, &peer->worker_address->links[endpoint->remote_link].ip,
               sizeof(struct sockaddr_in6));
        if (ism_same_host_address(&host, &theirs))
            ism_endpoint_fail(endpoint, "the other host has stopped answering");
    }
}

/* Covers all silent endpoints of its link: a busy job has hundreds, and as many sockets. */
static void examine(struct ism_endpoint *endpoint)
{
    const struct ism_device *device = &endpoint->link->device;
    const char *fault = ism_device_fault(device);
    if (fault != NULL) {
        char reason[64];
        snprintf(reason, sizeof reason, "the device %s", fault);
        ism_endpoint_fail(endpoint, reason);
    } else if (!device->rdma) {
        ism_proc_each("/proc/self/fd", examine_socket, endpoint->link);
    }
}

/* False once all that the endpoint has sent is known to have arrived. */
static bool watch_endpoint(struct ism_endpoint *endpoint)
{
    const bool waiting = endpoint->sent != endpoint->acked || endpoint->zero_copy_bytes != 0;
    const bool moved = endpoint->acked != endpoint->acked_at_watch;
    endpoint->acked_at_watch = endpoint->acked;
    if (!waiting || moved)
        endpoint->silent_watches = 0;
    if (waiting) {
        ism_endpoint_ask_ack(endpoint, endpoint->sent);
        endpoint->silent_watches++;
    }
    return waiting;
}

void ism_net_watch(struct ism_net *net, uint64_t now)
{
    if (net->fail_at != 0) {
        ism_control_fail(net->config.control, net->failure);
        net->watching = false;
        return;
    }
    net->watch_at = now + ISM_SECOND;
    net->watching = false;
    struct ism_endpoint *silent[ISM_MAX_LINKS] = {0};
    for (const struct ism_peer *peer = net->all; peer != NULL; peer = peer->next) {
        for (unsigned i = 0; i < peer->n_usable; i++) {
            struct ism_endpoint *endpoint = peer->usable[i];
            net->watching |= watch_endpoint(endpoint);
            if (is_silent(endpoint))
                silent[endpoint->link->index] = endpoint;
        }
    }
    for (unsigned i = 0; i < net->n_links; i++)
        if (silent[i] != NULL)
            examine(silent[i]);
}
