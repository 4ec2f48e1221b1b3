/* Transfers, and the signals behind them. Whoever drives the links issues their pieces as room
 * appears. */
#include <stdlib.h>

#include "transport/ucx/internal.h"

enum {
    STRIPE_MIN = 64 << 10,
    ZERO_COPY_PIECE = 1 << 20,
    /* After this much, an acknowledgement that a quiet may never need costs little. */
    EARLY_ACK_MIN = 128 << 10,
    GLANCE_MIN = 256 << 10 /* copying less is quicker than looking for acknowledgements */
};

struct ism_endpoint *ism_transfer_endpoint(struct ism_call call, struct ism_endpoint *endpoint,
                                           size_t size)
{
    return call.on_link || endpoint->peer->n_usable == 1 || size < STRIPE_MIN ? endpoint : NULL;
}

void ism_transfer_piece_done(struct ism_transfer *transfer)
{
    if (--transfer->pieces != 0 || transfer->remaining != 0)
        return;
    struct ism_peer *peer = transfer->peer;
    struct ism_transfer **place = &peer->transfers;
    while (*place != transfer)
        place = &(*place)->next;
    *place = transfer->next;
    peer->n_transfers--;
    ism_transfer_recall_loans(transfer);
    if (transfer->zero_copy)
        ism_zero_copy_end(transfer);
    free(transfer);
}

static void start_pumping(struct ism_net *net, struct ism_peer *peer)
{
    if (peer->is_pumping)
        return;
    peer->is_pumping = true;
    peer->next_pumping = net->pumping;
    net->pumping = peer;
}

/* It shares the number of the whole, so whoever waits for that waits for both. */
void ism_transfer_repeat(struct ism_transfer *transfer, struct ism_place place, char *local,
                         size_t size)
{
    struct ism_peer *peer = transfer->peer;
    struct ism_net *net = peer->best->link->net;
    struct ism_transfer *again = ism_net_checked(net, malloc(sizeof *again));
    *again =
        (struct ism_transfer){.head.record = {.kind = transfer->head.record.kind, .place = place},
                              .remaining = size,
                              .endpoint = transfer->endpoint,
                              .peer = peer,
                              .next = transfer->next,
                              .number = transfer->number,
                              .lends = transfer->lends,
                              .named = transfer->named,
                              .repeats = true};
    again->local = local;
    transfer->next = again;
    peer->n_transfers++;
    start_pumping(net, peer);
}

static enum ism_direction direction_of(const struct ism_transfer *transfer)
{
    return transfer->head.record.kind == ISM_RECORD_GET ? ISM_INWARD : ISM_OUTWARD;
}

/* Whether a put's last piece asks for the acknowledgement, which spares a quiet a packet of its
 * own. A program that followed its last put with a quiet will probably do so again. */
static bool asks_early(const struct ism_transfer *transfer, size_t size)
{
    const struct ism_peer *peer = transfer->peer;
    return size >= EARLY_ACK_MIN ||
           (peer->quiets_each_transfer && transfer->number == peer->transfers_at_quiet);
}

static void queue_packet(struct ism_endpoint *endpoint, struct ism_transfer *transfer, size_t size)
{
    struct ism_head *head = &transfer->head;
    head->record.size = (uint32_t)size;
    if (head->record.kind == ISM_RECORD_GET) {
        ism_endpoint_append(endpoint, head, NULL);
        ism_endpoint_expect(endpoint, (struct ism_fetch){transfer->local, size, transfer});
        ism_endpoint_make_due(endpoint);
        return;
    }
    const bool writes = head->record.kind == ISM_RECORD_PUT;
    const bool metered = endpoint->peer->n_usable > 1;
    endpoint->wants_ack |=
        metered || (writes && size == transfer->remaining && asks_early(transfer, size));
    ism_endpoint_attach(endpoint, head, transfer->local, transfer);
    if (writes)
        endpoint->written = endpoint->sent;
}

/* The last piece is left no smaller than the one before, where that is possible. */
static size_t piece_size(size_t remaining, size_t most)
{
    if (remaining <= most)
        return remaining;
    return remaining < 2 * most ? ism_min(most, ism_round_up(remaining / 2, ISM_CACHE_LINE)) : most;
}

/* It waits only for what was there when its turn came, so that later puts cannot starve it. */
static bool issue_signal(struct ism_transfer *signal)
{
    struct ism_peer *peer = signal->peer;
    if (peer->transfers != signal)
        return false;
    for (unsigned i = 0; i < peer->n_usable && !signal->is_next; i++) {
        struct ism_endpoint *other = peer->usable[i];
        signal->awaited[i] = other == signal->endpoint ? 0 : ism_endpoint_written(other);
        ism_endpoint_ask_ack(other, signal->awaited[i]);
    }
    signal->is_next = true;
    for (unsigned i = 0; i < peer->n_usable; i++)
        if (peer->usable[i]->acked < signal->awaited[i])
            return false;
    if (!ism_endpoint_has_room(signal->endpoint))
        return false;
    ism_endpoint_append(signal->endpoint, &signal->head, signal->local);
    signal->endpoint->batch_writes = true;
    ism_endpoint_make_due(signal->endpoint);
    signal->remaining = 0;
    peer->n_signals--;
    return true;
}

static bool issue_piece(struct ism_transfer *transfer)
{
    if (transfer->head.record.kind == ISM_RECORD_UPDATE)
        return issue_signal(transfer);
    if (transfer->repeats && !ism_peer_is_settled(transfer->peer))
        return false;
    const enum ism_direction direction = direction_of(transfer);
    struct ism_endpoint *endpoint = transfer->endpoint;
    size_t size = transfer->remaining;
    if (endpoint == NULL)
        endpoint = ism_stripe_choose(transfer->peer, direction, &size);
    if (endpoint == NULL || !ism_endpoint_has_room(endpoint))
        return false;

    transfer->pieces++;
    size_t issued = 0;
    if (transfer->zero_copy && endpoint->link->device.rdma && ism_endpoint_is_up(endpoint))
        issued = ism_zero_copy_start(endpoint, transfer, piece_size(size, ZERO_COPY_PIECE));
    if (issued == 0) {
        issued = piece_size(size, endpoint->link->packet_max);
        queue_packet(endpoint, transfer, issued);
        if (endpoint->peer->n_usable > 1)
            ism_meter_start(&endpoint->meters[direction], issued);
    }
    if (transfer->named)
        ism_endpoint_note_named(endpoint);
    if (transfer->endpoint == NULL)
        ism_stripe_assign(endpoint, direction, issued);
    *(direction == ISM_INWARD ? &endpoint->bytes_got : &endpoint->bytes_put) += issued;

    transfer->local += issued;
    transfer->remaining -= issued;
    if (transfer->head.record.kind == ISM_RECORD_MESSAGE)
        transfer->head.part.offset += (uint32_t)issued;
    else
        transfer->head.record.place = ism_place_plus(transfer->head.record.place, issued);
    return true;
}

/* False once the peer has no piece left to issue. */
static bool pump(struct ism_peer *peer, bool *issued)
{
    bool goes_on = false;
    for (struct ism_transfer *transfer = peer->transfers, *next; transfer != NULL;
         transfer = next) {
        transfer->pieces++; /* keeps it alive, should UCX finish a piece at once */
        while (transfer->remaining != 0 && issue_piece(transfer))
            *issued = true;
        goes_on |= transfer->remaining != 0;
        next = transfer->next;
        ism_transfer_piece_done(transfer);
    }
    return goes_on;
}

/* Packets that leave at once make room, and no event tells of it. So it goes round again. */
void ism_net_pump(struct ism_net *net)
{
    ism_net_fail_over(net);
    for (bool issued = true; issued;) {
        issued = false;
        for (struct ism_peer **place = &net->pumping; *place != NULL;) {
            struct ism_peer *peer = *place;
            peer->is_pumping = pump(peer, &issued);
            if (peer->is_pumping)
                place = &peer->next_pumping;
            else
                *place = peer->next_pumping;
        }
        ism_net_transmit(net);
    }
}

static bool is_unfinished(const struct ism_peer *peer, uint64_t number)
{
    const struct ism_transfer *transfer = peer->transfers;
    while (transfer != NULL && transfer->number < number)
        transfer = transfer->next;
    return transfer != NULL && transfer->number == number;
}

/* What is unacknowledged when the transfer ends has to be copied. Most of a large one has been
 * acknowledged by then, but nobody has looked. Looking also frees buffers that are still cached. */
static void send_and_glance(struct ism_net *net, struct ism_call call,
                            struct ism_transfer *transfer)
{
    transfer->pieces++;
    ism_net_pump(net);
    ISM_NET_AWAIT(net, call, transfer->remaining == 0 && transfer->pieces == 1);
    if (transfer->loans != 0)
        ism_net_glance(net);
    ism_transfer_piece_done(transfer);
}

void ism_transfer_run(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                      const struct ism_transfer *wanted)
{
    const unsigned kind = wanted->head.record.kind;
    const bool signals = kind == ISM_RECORD_UPDATE;
    ISM_NET_AWAIT(net, call,
                  (signals ? peer->n_signals : peer->n_transfers - peer->n_signals) <
                      ISM_MAX_TRANSFERS);
    /* A small write is copied, since its caller would otherwise wait for a round trip. */
    const bool is_small_write =
        kind == ISM_RECORD_PUT && wanted->zero_copy && wanted->remaining < ISM_ZERO_COPY_MIN;
    const bool returns_early = is_small_write && !call.nonblocking;
    const size_t copied = signals || returns_early ? wanted->remaining : 0;
    const uint64_t number = peer->transfers_started++;
    struct ism_transfer *transfer = ism_net_checked(net, malloc(sizeof *transfer + copied));
    *transfer = *wanted;
    transfer->peer = peer;
    transfer->number = number;
    transfer->lends = !call.nonblocking;
    transfer->named = call.on_link;
    transfer->is_unrepeatable = is_small_write;
    if (copied != 0)
        transfer->local = memcpy(transfer->copy, wanted->local, copied);
    struct ism_transfer **end = &peer->transfers;
    while (*end != NULL)
        end = &(*end)->next;
    *end = transfer;
    peer->n_transfers++;
    peer->n_signals += signals;

    if (call.nonblocking || kind == ISM_RECORD_PUT || signals)
        ism_peer_make_busy(net, peer);
    if (call.nonblocking)
        atomic_store_explicit(&net->needs_fences, true, memory_order_relaxed);
    if (transfer->endpoint == NULL)
        ism_stripe_begin(peer, direction_of(transfer));
    start_pumping(net, peer);
    if (net->replays && transfer->lends && kind != ISM_RECORD_GET &&
        net->kept_bytes + wanted->remaining >= GLANCE_MIN)
        send_and_glance(net, call, transfer);
    ism_net_pump(net);
    if (!call.nonblocking && !returns_early)
        ISM_NET_AWAIT(net, call, !is_unfinished(peer, number));
}
