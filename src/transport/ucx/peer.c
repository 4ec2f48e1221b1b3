/* What we know of another PE, from its first use on. */
#include <stdlib.h>

#include "transport/ucx/internal.h"

static const char worker_address_key[] = ISM_WORKER_ADDRESS_KEY;

enum ism_status ism_worker_address_create(struct ism_net *net)
{
    net->worker_address_size = sizeof *net->worker_address;
    for (unsigned i = 0; i < net->n_links; i++)
        net->worker_address_size += net->links[i].address_size;
    net->worker_address = calloc(1, net->worker_address_size);
    if (net->worker_address == NULL)
        return ism_memory_error("the network's addresses");
    net->worker_address->version = ISM_PACKET_VERSION;
    net->worker_address->n_links = net->n_links;
    char *addresses = (char *)(net->worker_address + 1);
    for (unsigned i = 0; i < net->n_links; i++) {
        const struct ism_link *link = &net->links[i];
        struct ism_worker_address_link *entry = &net->worker_address->links[i];
        entry->address_size = (uint32_t)link->address_size;
        entry->end = link->device.end;
        entry->end.up = link->address_size != 0;
        memcpy(&entry->ip, &link->device.address, sizeof entry->ip);
        if (link->address_size != 0)
            addresses = mempcpy(addresses, link->address, link->address_size);
    }
    return ISM_OK;
}

enum ism_status ism_worker_address_publish(struct ism_net *net)
{
    return ism_control_publish(net->config.control, worker_address_key, net->worker_address,
                               net->worker_address_size);
}

struct ism_peer *ism_peer_of(struct ism_net *net, int pe)
{
    struct ism_peer *peer = net->peers[pe];
    if (ISM_LIKELY(peer != NULL))
        return peer;
    peer = ism_net_checked(net, calloc(1, sizeof *peer + net->n_links * sizeof peer->endpoints[0]));
    peer->pe = pe;
    for (unsigned i = 0; i < net->n_links; i++) {
        peer->endpoints[i].link = &net->links[i];
        peer->endpoints[i].peer = peer;
        TAILQ_INIT(&peer->endpoints[i].kept);
    }
    peer->next = net->all;
    net->all = net->peers[pe] = peer;
    return peer;
}

static bool worker_address_is_valid(const void *bytes, size_t size)
{
    struct ism_worker_address worker_address;
    if (size < sizeof worker_address)
        return false;
    memcpy(&worker_address, bytes, sizeof worker_address);
    if (worker_address.version != ISM_PACKET_VERSION || worker_address.n_links > ISM_MAX_LINKS)
        return false;
    size_t expected = sizeof worker_address;
    for (unsigned i = 0; i < worker_address.n_links; i++)
        expected += worker_address.links[i].address_size;
    return size == expected;
}

static void list_ends(const struct ism_worker_address *worker_address, struct ism_link_end *ends)
{
    for (unsigned i = 0; i < worker_address->n_links; i++) {
        ends[i] = worker_address->links[i].end;
        ends[i].up &= worker_address->links[i].address_size != 0;
    }
}

static const void *address_of_link(const struct ism_worker_address *worker_address, unsigned link)
{
    const char *address = (const char *)(worker_address + 1);
    for (unsigned i = 0; i < link; i++)
        address += worker_address->links[i].address_size;
    return address;
}

/* Both ends come to the same list of usable links, so they number them alike. */
const char *ism_peer_adopt_worker_address(struct ism_net *net, struct ism_peer *peer,
                                          const void *worker_address, size_t size)
{
    if (!worker_address_is_valid(worker_address, size))
        return "it runs another version of isomem";
    if (peer->worker_address != NULL)
        return NULL;
    peer->worker_address = memcpy(ism_net_checked(net, malloc(size)), worker_address, size);
    struct ism_link_end ours[ISM_MAX_LINKS] = {0};
    struct ism_link_end theirs[ISM_MAX_LINKS];
    struct ism_link_pair pairs[ISM_MAX_LINKS];
    list_ends(net->worker_address, ours);
    list_ends(peer->worker_address, theirs);
    const size_t n_pairs = ism_links_pair(ours, net->n_links, theirs, peer->worker_address->n_links,
                                          net->pe <= peer->pe, pairs);
    for (size_t i = 0; i < n_pairs; i++) {
        struct ism_endpoint *endpoint = &peer->endpoints[pairs[i].ours];
        endpoint->remote_link = pairs[i].theirs;
        endpoint->address = address_of_link(peer->worker_address, pairs[i].theirs);
        peer->usable[peer->n_usable++] = endpoint;
    }
    for (unsigned i = 0; i < net->n_links; i++)
        if (ours[i].up && peer->endpoints[i].address == NULL)
            ism_log(ISM_LOG_INFO, "link %s is left out for PE %d, which has none to pair with it",
                    net->links[i].device.name, peer->pe);
    ism_stripe_choose_best(peer);
    return NULL;
}

enum ism_status ism_peer_resolve(struct ism_net *net, struct ism_call call, struct ism_peer **peer)
{
    *peer = ism_peer_of(net, call.pe);
    if (ISM_LIKELY((*peer)->worker_address != NULL))
        return ISM_OK;
    void *worker_address;
    size_t size;
    ism_net_unlock(net);
    const enum ism_status status = ism_control_lookup(
        net->config.control, call.pe, worker_address_key, 0, &worker_address, &size);
    ism_net_lock(net);
    if (status != ISM_OK)
        return status;
    const char *fault = ism_peer_adopt_worker_address(net, *peer, worker_address, size);
    free(worker_address);
    return fault == NULL ? ISM_OK
                         : ism_error(ISM_ERR_MISMATCH, "%s: cannot talk to PE %d: %s", call.name,
                                     call.pe, fault);
}

/* Returns only in an embedded job. */
static enum ism_status end_unreachable(struct ism_net *net, struct ism_call call,
                                       const struct ism_peer *peer)
{
    struct ism_link_end ours[ISM_MAX_LINKS];
    struct ism_link_end theirs[ISM_MAX_LINKS];
    list_ends(net->worker_address, ours);
    list_ends(peer->worker_address, theirs);
    char buffer[1024];
    struct ism_text reason = ism_text_over(buffer, sizeof buffer);
    ism_text_add(&reason, "%s: no link reaches PE %d: ", call.name, call.pe);
    ism_links_explain(ours, net->n_links, theirs, peer->worker_address->n_links, &reason);
    ism_control_fail(net->config.control, buffer);
    return ism_control_check(net->config.control) != ISM_OK ? ISM_ERR_PEER : ISM_ERR_NETWORK;
}

enum ism_status ism_endpoint_for(struct ism_net *net, struct ism_call call,
                                 struct ism_endpoint **endpoint)
{
    struct ism_peer *peer;
    const enum ism_status status = ism_peer_resolve(net, call, &peer);
    if (status != ISM_OK)
        return status;
    if (peer->n_usable == 0)
        return end_unreachable(net, call, peer);
    if (call.on_link && call.link >= peer->n_usable)
        return ism_error(ISM_ERR_INVALID, "%s: there is no link %u to PE %d; choose from 0 to %u",
                         call.name, call.link, call.pe, peer->n_usable - 1);
    *endpoint = call.on_link ? peer->usable[call.link] : peer->best;
    return call.on_link ? ism_endpoint_check_named(*endpoint, call) : ISM_OK;
}

static void free_peer(const struct ism_net *net, struct ism_peer *peer)
{
    for (unsigned i = 0; i < net->n_links; i++) {
        ism_endpoint_drop_kept(&peer->endpoints[i]);
        free(peer->endpoints[i].fetches);
        ism_endpoint_drop_early(&peer->endpoints[i]);
    }
    for (struct ism_tagged_message *tagged = peer->queue.first, *next; tagged != NULL;
         tagged = next) {
        next = tagged->next;
        free(tagged);
    }
    for (struct ism_transfer *transfer = peer->transfers, *next; transfer != NULL;
         transfer = next) {
        next = transfer->next;
        free(transfer);
    }
    free(peer->worker_address);
    free(peer);
}

void ism_peers_free(struct ism_net *net)
{
    for (struct ism_peer *peer = net->all, *next; peer != NULL; peer = next) {
        next = peer->next;
        free_peer(net, peer);
    }
    ism_net_free_pools(net);
    free(net->peers);
}
