/* Opens and closes the network, and reports on it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ip_address.h"
#include "base/machine.h"
#include "transport/ucx/internal.h"

static size_t list_links(struct ism_network *network, int pe, struct ism_link_info *links)
{
    struct ism_net *net = ism_net_lock(network);
    struct ism_peer *peer;
    const struct ism_call call = {.name = "listing the links", .pe = pe};
    const size_t count = ism_peer_resolve(net, call, &peer) == ISM_OK ? peer->n_usable : 0;
    for (size_t i = 0; i < count; i++) {
        const struct ism_endpoint *endpoint = peer->usable[i];
        links[i] = (struct ism_link_info){.rdma = endpoint->link->device.rdma,
                                          .state = ism_endpoint_state(endpoint),
                                          .address = endpoint->link->device.address,
                                          .share = ism_stripe_share(endpoint),
                                          .bytes_put = endpoint->bytes_put,
                                          .bytes_got = endpoint->bytes_got};
        if (!links[i].rdma)
            ism_address_set_port(&links[i].address, 0);
        snprintf(links[i].device, sizeof links[i].device, "%s", endpoint->link->device.name);
    }
    ism_net_unlock(net);
    return count;
}

static void describe_endpoint(const struct ism_endpoint *endpoint, struct ism_text *text)
{
    const uint64_t written = ism_endpoint_written(endpoint);
    const uint64_t unconfirmed =
        written - ism_min(written, endpoint->acked) + endpoint->zero_copy_bytes;
    const uint64_t fetches = endpoint->fetches_sent - endpoint->fetches_done;
    if (unconfirmed != 0 || fetches != 0)
        ism_text_add(text, "; to PE %d on %s: %s unconfirmed, %" PRIu64 " fetches unanswered",
                     endpoint->peer->pe, endpoint->link->device.name,
                     ism_size_text(unconfirmed).text, fetches);
    if (ism_endpoint_state(endpoint) != ISM_LINK_UP)
        ism_text_add(text, "; link %s to PE %d is down", endpoint->link->device.name,
                     endpoint->peer->pe);
}

static void describe(struct ism_network *network, struct ism_text *text)
{
    struct ism_net *net = (struct ism_net *)network;
    if (!ism_net_lock_within(net, 100 * ISM_MILLISECOND)) {
        ism_text_add(text, "; a thread is inside UCX");
        return;
    }
    for (const struct ism_peer *peer = net->all; peer != NULL; peer = peer->next)
        for (unsigned i = 0; i < peer->n_usable; i++)
            describe_endpoint(peer->usable[i], text);
    ism_net_unlock(net);
}

/* If the lock comes free even once, the caller's own thread does not hold it. */
static bool can_quiet(struct ism_network *network)
{
    struct ism_net *net = (struct ism_net *)network;
    if (!atomic_load_explicit(&net->has_busy, memory_order_relaxed))
        return true;
    if (ism_net_lock_within(net, 2 * ISM_SECOND)) {
        ism_net_unlock(net);
        return true;
    }
    ism_log(ISM_LOG_WARN,
            "exit: another call holds the network, so the last puts may be lost; in a signal "
            "handler, only set a flag, and finalize outside it");
    return false;
}

static size_t count_sound(const struct ism_link_plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        count += plan->devices[i].fault == NULL;
    return count;
}

static void close_links(struct ism_net *net)
{
    for (unsigned i = 0; i < net->n_links; i++)
        ism_link_close(&net->links[i]);
}

static void close_network(struct ism_network *network, bool abandon)
{
    struct ism_net *net = (struct ism_net *)network;
    /* After the first barrier nobody needs another message; after the second nobody takes a closed
     * connection for a failure. The progress thread serves the slower PEs meanwhile. */
    char nothing;
    if (!abandon) {
        ism_net_release(net);
        abandon = ism_control_allgather(net->config.control, &nothing, 0, &nothing) != ISM_OK;
    }
    ism_net_lock(net);
    net->closing = true;
    ism_net_unlock(net);
    if (!abandon)
        ism_control_allgather(net->config.control, &nothing, 0, &nothing);

    ism_progress_stop(net);
    for (unsigned i = 0; i < net->n_links; i++)
        ism_link_drain(&net->links[i]);
    ism_memory_close(net);
    close_links(net);
    ism_peers_free(net);
    if (net->wake_fd >= 0)
        close(net->wake_fd);
    pthread_mutex_destroy(&net->lock);
    pthread_mutex_destroy(&net->expose_lock);
    free(net->worker_address);
    free(net);
}

static const struct ism_network_ops operations = {.expose = ism_net_expose,
                                                  .put = ism_net_put,
                                                  .get = ism_net_get,
                                                  .atomic = ism_net_atomic,
                                                  .put_signal = ism_net_put_signal,
                                                  .fence = ism_net_fence,
                                                  .quiet = ism_net_quiet,
                                                  .can_quiet = can_quiet,
                                                  .send = ism_net_send,
                                                  .receive = ism_net_receive,
                                                  .discard = ism_net_discard,
                                                  .poll = ism_net_poll,
                                                  .release = ism_net_release,
                                                  .leave = ism_net_leave,
                                                  .links = list_links,
                                                  .describe = describe,
                                                  .close = close_network};

/* Of the RDMA ports that were found and not named, those that cannot be opened are left out. */
static enum ism_status open_planned(struct ism_net *net, const struct ism_link_plan *plan)
{
    const bool may_fail = !plan->named && plan->devices[0].rdma;
    unsigned opened = 0;
    net->n_links = (unsigned)plan->count;
    net->has_rdma = false;
    ism_allow_connections((size_t)net->n_pes * (net->n_links + 2)); /* with two to the hub */
    for (unsigned i = 0; i < net->n_links; i++)
        ism_link_init(net, i, &plan->devices[i], plan->weights[i]);
    net->replays = count_sound(plan) > 1;
    for (unsigned i = 0; i < net->n_links; i++) {
        const struct ism_device *device = &plan->devices[i];
        if (device->fault != NULL) {
            ism_log(ISM_LOG_WARN, "link %s %s, and is left out", device->name, device->fault);
            continue;
        }
        const enum ism_status status = ism_link_open(&net->links[i]);
        if (status != ISM_OK && (!may_fail || (opened == 0 && i + 1 == net->n_links))) {
            close_links(net);
            return status;
        }
        if (status != ISM_OK)
            continue;
        ism_log(ISM_LOG_INFO, "link %u is %s, by %s", i, device->name,
                device->rdma ? "RDMA" : "TCP");
        net->has_rdma |= device->rdma;
        opened++;
    }
    atomic_init(&net->needs_fences, ism_net_has_paths(net));
    return opened != 0 ? ISM_OK
                       : ism_error(ISM_ERR_NETWORK, "no link is up; bring a device up, or name "
                                                    "another in ISOMEM_LINKS");
}

static enum ism_status open_links(struct ism_net *net)
{
    const struct ism_settings *settings = net->config.settings;
    struct ism_link_plan plan;
    enum ism_status status = ism_links_plan(settings, net->config.reach, true, &plan);
    if (status != ISM_OK)
        return status;
    if (plan.named || !plan.devices[0].rdma)
        return open_planned(net, &plan);

    /* A container, for one, may list RDMA devices that it cannot open. */
    char reason[512] = "";
    ism_log_capture(reason, sizeof reason);
    status = open_planned(net, &plan);
    ism_log_capture(NULL, 0);
    if (status == ISM_OK && reason[0] != '\0')
        ism_log(ISM_LOG_WARN, "going on with the other RDMA ports: %s", reason);
    if (status == ISM_OK)
        return ISM_OK;
    if (settings->require_rdma)
        return ism_error(status, "%s", reason);
    ism_log(ISM_LOG_WARN, "falling back to TCP: %s", reason);
    status = ism_links_plan(settings, net->config.reach, false, &plan);
    return status != ISM_OK ? status : open_planned(net, &plan);
}

bool ism_network_is_built_in(void)
{
    return true;
}

struct ism_net *ism_net_create(const struct ism_network_config *config, int pe, int n_pes)
{
    struct ism_net *net = calloc(1, sizeof *net);
    struct ism_peer **peers = calloc((size_t)n_pes, sizeof(struct ism_peer *));
    if (net == NULL || peers == NULL) {
        free(net);
        free(peers);
        return NULL;
    }
    net->base.ops = &operations;
    net->config = *config;
    net->pe = pe;
    net->n_pes = n_pes;
    net->peers = peers;
    net->outgoing_end = &net->outgoing;
    net->wake_fd = -1;
    atomic_init(&net->alertness, ISM_AWAKE);
    pthread_mutex_init(&net->lock, NULL);
    pthread_mutex_init(&net->expose_lock, NULL);
    return net;
}

enum ism_status ism_network_open(const struct ism_network_config *config,
                                 struct ism_network **network)
{
    const int error = ism_start_check(4);
    if (error != 0)
        return ism_system_error(error, "cannot load UCX");
    const char *version;
    enum ism_status status = ism_ucx_load(config->settings, &version);
    if (status != ISM_OK)
        return status;
    ism_log(ISM_LOG_DEBUG, "loaded UCX %s", version);
    struct ism_net *net =
        ism_net_create(config, ism_control_pe(config->control), ism_control_n_pes(config->control));
    if (net == NULL)
        return ism_memory_error("the network");
    status = open_links(net);
    if (status == ISM_OK)
        status = ism_worker_address_create(net);
    if (status == ISM_OK)
        status = ism_progress_start(net);
    if (status == ISM_OK)
        status = ism_worker_address_publish(net);
    if (status != ISM_OK) {
        close_network(&net->base, true);
        return status;
    }
    *network = &net->base;
    return ISM_OK;
}
