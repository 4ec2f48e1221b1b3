/* Fence and quiet. An endpoint keeps its own order, so only a change of path has to wait. */
#include "transport/ucx/internal.h"

static unsigned path_of(const struct ism_endpoint *endpoint)
{
    return endpoint == NULL ? 0 : 1U << endpoint->link->index;
}

static unsigned paths_with_writes(const struct ism_peer *peer)
{
    unsigned paths = 0;
    for (unsigned i = 0; i < peer->n_usable; i++)
        if (ism_endpoint_written(peer->usable[i]) > peer->usable[i]->acked)
            paths |= path_of(peer->usable[i]);
    for (const struct ism_transfer *at = peer->transfers; at != NULL; at = at->next)
        if (at->head.record.kind == ISM_RECORD_PUT || at->head.record.kind == ISM_RECORD_UPDATE)
            return paths | ISM_TRANSFER_BIT;
    return paths;
}

static void ask_acks(const struct ism_peer *peer, const struct ism_endpoint *except)
{
    for (unsigned i = 0; i < peer->n_usable; i++)
        if (peer->usable[i] != except)
            ism_endpoint_ask_ack(peer->usable[i], ism_endpoint_written(peer->usable[i]));
}

/* It waits only for what is there now, so that other threads' operations cannot starve it. */
static void complete(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                     const struct ism_endpoint *except, bool fetches_too)
{
    const uint64_t transfers = peer->transfers_started;
    ISM_NET_AWAIT(net, call, ism_transfers_done(peer, transfers));

    const unsigned count = peer->n_usable;
    uint64_t written[ISM_MAX_LINKS];
    uint64_t fetches[ISM_MAX_LINKS];
    for (unsigned i = 0; i < count; i++) {
        const struct ism_endpoint *endpoint = peer->usable[i];
        fetches[i] = fetches_too ? endpoint->fetches_sent : 0;
        written[i] =
            path_of(except) == 1U << endpoint->link->index ? 0 : ism_endpoint_written(endpoint);
    }
    ask_acks(peer, except);
    ism_net_transmit(net);
    for (unsigned i = 0; i < count; i++) {
        const struct ism_endpoint *endpoint = peer->usable[i];
        ISM_NET_AWAIT(net, call,
                      endpoint->acked >= written[i] && endpoint->fetches_done >= fetches[i]);
    }
}

void ism_peer_order_writes(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                           const struct ism_endpoint *endpoint)
{
    if ((paths_with_writes(peer) & ~path_of(endpoint)) != 0)
        complete(net, call, peer, endpoint, false);
}

void ism_peer_obey_fence(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                         const struct ism_endpoint *endpoint)
{
    const uint64_t fences = atomic_load_explicit(&net->fences, memory_order_relaxed);
    if (peer->fences != fences) {
        peer->fences = fences;
        peer->fenced = paths_with_writes(peer);
        peer->fast_path = NULL;
    }
    if ((peer->fenced & ~path_of(endpoint)) == 0)
        return;
    /* Transfers that were unfinished at the fence may have put pieces on `endpoint` since. */
    const unsigned left =
        (peer->fenced & (path_of(endpoint) | ISM_TRANSFER_BIT)) != 0 ? path_of(endpoint) : 0;
    ism_peer_order_writes(net, call, peer, endpoint);
    if (peer->fences == fences)
        peer->fenced = left;
    if (peer->fast_path != endpoint)
        peer->fast_path = NULL;
}

/* Each peer notices the new count at its next operation. The caller's own order of calls, or its
 * own synchronisation with other threads, makes that operation see it. */
enum ism_status ism_net_fence(struct ism_network *network, const char *call)
{
    struct ism_net *net = (struct ism_net *)network;
    (void)call;
    if (atomic_load_explicit(&net->needs_fences, memory_order_relaxed))
        atomic_fetch_add_explicit(&net->fences, 1, memory_order_relaxed);
    return ISM_OK;
}

void ism_peer_make_busy(struct ism_net *net, struct ism_peer *peer)
{
    if (peer->is_busy)
        return;
    peer->is_busy = true;
    peer->quiets = net->quiets;
    peer->next_busy = net->busy;
    net->busy = peer;
    atomic_store_explicit(&net->has_busy, true, memory_order_relaxed);
}

bool ism_peer_is_idle(const struct ism_peer *peer)
{
    for (unsigned i = 0; i < peer->n_usable; i++)
        if (peer->usable[i]->fetches_done != peer->usable[i]->fetches_sent)
            return false;
    return peer->transfers == NULL && paths_with_writes(peer) == 0;
}

/* The first busy peer that quiet number `quiet` still has to wait for. Idle ones leave the list. */
static struct ism_peer *next_to_complete(struct ism_net *net, uint64_t quiet)
{
    for (struct ism_peer **place = &net->busy; *place != NULL;) {
        struct ism_peer *peer = *place;
        if (ism_peer_is_idle(peer)) {
            *place = peer->next_busy;
            peer->is_busy = false;
            peer->fenced = 0;
            ism_stripe_choose_best(peer);
        } else if (peer->quiets < quiet) {
            return peer;
        } else {
            place = &peer->next_busy;
        }
    }
    /* Pairs with the acquire in ism_net_quiet, whose caller goes on to read fetched data. */
    atomic_store_explicit(&net->has_busy, net->busy != NULL, memory_order_release);
    if (net->busy == NULL)
        atomic_store_explicit(&net->needs_fences, ism_net_has_paths(net), memory_order_relaxed);
    return NULL;
}

static void note_quiet(struct ism_peer *peer)
{
    peer->quiets_each_transfer = peer->transfers_started - peer->transfers_at_quiet == 1;
    peer->transfers_at_quiet = peer->transfers_started;
}

static void quiet_all(struct ism_net *net, struct ism_call call)
{
    for (struct ism_peer *peer = net->busy; peer != NULL; peer = peer->next_busy) {
        note_quiet(peer);
        ask_acks(peer, NULL);
    }
    ism_net_transmit(net);
    const uint64_t quiet = ++net->quiets;
    for (struct ism_peer *peer; (peer = next_to_complete(net, quiet)) != NULL;) {
        call.pe = peer->pe;
        complete(net, call, peer, NULL, true);
        peer->quiets = ism_max(peer->quiets, quiet);
    }
}

enum ism_status ism_net_quiet(struct ism_network *network, struct ism_call call)
{
    struct ism_net *net = (struct ism_net *)network;
    if (!atomic_load_explicit(&net->has_busy, memory_order_acquire))
        return ISM_OK;
    ism_net_lock(net);
    ism_net_note_follower(net);
    if (call.pe == ISM_ALL_PES) {
        quiet_all(net, call);
    } else if (net->peers[call.pe] != NULL) {
        note_quiet(net->peers[call.pe]);
        complete(net, call, net->peers[call.pe], NULL, true);
    }
    const enum ism_status status = net->broken != NULL ? ism_net_check_broken(net, call) : ISM_OK;
    ism_net_unlock(net);
    return status;
}
