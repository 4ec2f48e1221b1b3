/* Turns records into packets. */
#include <stdlib.h>

#include "transport/ucx/internal.h"

enum {
    UNASKED_MAX = ISM_MAX_KEPT / 16
};

static bool is_report(const struct ism_packet *packet)
{
    return packet->header.common.stream == ISM_REPORT;
}

void ism_packet_finish(struct ism_packet *packet, bool sent)
{
    struct ism_endpoint *endpoint = packet->endpoint;
    struct ism_transfer *transfer = packet->transfer;
    if (!is_report(packet)) {
        endpoint->link->net->backlog--;
        if (--endpoint->backlog == 0 && endpoint->deferred)
            ism_endpoint_make_due(endpoint);
    }
    packet->transfer = NULL;
    packet->is_leaving = false;
    ism_packet_rest(packet, sent);
    if (transfer != NULL)
        ism_transfer_piece_done(transfer);
}

/* A report may be stuck in a connection that carries nothing, so it holds no batch back. */
void ism_packet_queue(struct ism_packet *packet)
{
    struct ism_net *net = packet->endpoint->link->net;
    packet->is_leaving = true;
    packet->carrier = NULL;
    packet->next = NULL;
    *net->outgoing_end = packet;
    net->outgoing_end = &packet->next;
    if (!is_report(packet)) {
        packet->endpoint->backlog++;
        net->backlog++;
    }
}

/* Asking before a limit is reached keeps a stream flowing. */
static bool should_ask(const struct ism_endpoint *endpoint, const struct ism_packet *packet)
{
    const struct ism_net *net = endpoint->link->net;
    return endpoint->wants_ack ||
           endpoint->sent - ism_max(endpoint->asked, endpoint->acked) >= ISM_WINDOW / 4 ||
           (packet->size != 0 && (ism_min(endpoint->unasked, endpoint->n_kept) >= UNASKED_MAX ||
                                  net->kept_bytes >= ISM_KEPT_LIMIT / 2));
}

/* Gives the packet its place in the endpoint's stream. */
static void enqueue(struct ism_endpoint *endpoint, struct ism_packet *packet)
{
    const uint64_t position = endpoint->sent;
    endpoint->sent += packet->size;
    const bool asks = should_ask(endpoint, packet);
    if (asks)
        endpoint->asked = endpoint->sent;
    endpoint->unasked = asks ? 0 : endpoint->unasked + 1;
    packet->header.common = (struct ism_packet_header){.source = (uint32_t)endpoint->link->net->pe,
                                                       .stream = (uint16_t)endpoint->remote_link,
                                                       .wants_ack = asks,
                                                       .position = position,
                                                       .acked = endpoint->received,
                                                       .credit = endpoint->peer->queue.granted};
    endpoint->wants_ack = endpoint->owes_header = endpoint->deferred = false;
    if (packet->size != 0)
        ism_packet_keep(packet);
    ism_packet_queue(packet);
}

static void enqueue_attached(struct ism_endpoint *endpoint, const struct ism_head *head,
                             const void *payload, struct ism_transfer *transfer)
{
    struct ism_packet *packet = ism_packet_create(endpoint, 0);
    packet->transfer = transfer;
    packet->data = payload;
    packet->size = head->record.size;
    packet->header.head = *head;
    packet->header_size += ism_head_size(head->record.kind);
    enqueue(endpoint, packet);
}

void ism_endpoint_report(struct ism_endpoint *endpoint, const struct ism_link_report *report)
{
    const struct ism_net *net = endpoint->link->net;
    const size_t address_size = endpoint->peer->has_answered ? 0 : net->worker_address_size;
    struct ism_packet *packet = ism_packet_create(endpoint, sizeof *report + address_size);
    memcpy(mempcpy(packet->buffer, report, sizeof *report), net->worker_address, address_size);
    packet->size = sizeof *report + address_size;
    packet->header.common = (struct ism_packet_header){
        .source = (uint32_t)net->pe, .stream = ISM_REPORT, .credit = endpoint->peer->queue.granted};
    ism_packet_queue(packet);
}

static void introduce(struct ism_endpoint *endpoint)
{
    const struct ism_net *net = endpoint->link->net;
    if (endpoint->introduced)
        return;
    endpoint->introduced = true;
    const struct ism_head head = {
        .record = {.kind = ISM_RECORD_WORKER_ADDRESS, .size = (uint32_t)net->worker_address_size}};
    enqueue_attached(endpoint, &head, net->worker_address, NULL);
}

static void open_batch(struct ism_endpoint *endpoint)
{
    introduce(endpoint);
    endpoint->batch = ism_packet_create(endpoint, ISM_BATCH);
    endpoint->cursor = endpoint->batch->buffer;
    endpoint->limit = endpoint->cursor + endpoint->link->batch_max;
}

static void seal_batch(struct ism_endpoint *endpoint)
{
    struct ism_packet *packet = endpoint->batch;
    if (packet == NULL)
        return;
    packet->size = (size_t)(endpoint->cursor - packet->buffer);
    endpoint->written = ism_endpoint_written(endpoint);
    endpoint->batch_writes = false;
    endpoint->batch = NULL;
    endpoint->cursor = endpoint->limit = NULL;
    if (endpoint->peer->fast_path == endpoint)
        endpoint->peer->fast_path = NULL;
    enqueue(endpoint, packet);
}

void ism_endpoint_append(struct ism_endpoint *endpoint, const struct ism_head *head,
                         const void *payload)
{
    if (endpoint->batch != NULL &&
        ism_record_length(&head->record) > (size_t)(endpoint->limit - endpoint->cursor))
        seal_batch(endpoint);
    if (endpoint->batch == NULL)
        open_batch(endpoint);
    endpoint->cursor = ism_record_write(endpoint->cursor, head, payload);
}

void ism_endpoint_attach(struct ism_endpoint *endpoint, const struct ism_head *head,
                         const void *payload, struct ism_transfer *transfer)
{
    const bool wants_ack = endpoint->wants_ack;
    endpoint->wants_ack = false; /* the later packet's acknowledgement covers both */
    introduce(endpoint);
    seal_batch(endpoint);
    endpoint->wants_ack = wants_ack;
    enqueue_attached(endpoint, head, payload, transfer);
}

void ism_endpoint_make_due(struct ism_endpoint *endpoint)
{
    struct ism_net *net = endpoint->link->net;
    if (endpoint->is_due)
        return;
    endpoint->is_due = true;
    endpoint->next_due = net->due;
    net->due = endpoint;
}

void ism_endpoint_hold(struct ism_endpoint *endpoint)
{
    struct ism_net *net = endpoint->link->net;
    if (endpoint->is_held)
        return;
    if (net->n_held == ISM_MAX_HELD)
        ism_net_release_held(net);
    endpoint->is_held = true;
    endpoint->next_held = net->held;
    net->held = endpoint;
    net->n_held++;
}

void ism_net_release_held(struct ism_net *net)
{
    for (struct ism_endpoint *endpoint = net->held; endpoint != NULL;
         endpoint = endpoint->next_held) {
        endpoint->is_held = false;
        ism_endpoint_make_due(endpoint);
    }
    net->held = NULL;
    net->n_held = 0;
}

void ism_endpoint_ask_ack(struct ism_endpoint *endpoint, uint64_t position)
{
    if (position <= endpoint->acked || position <= endpoint->asked)
        return;
    endpoint->wants_ack = true;
    ism_endpoint_make_due(endpoint);
}

/* Behind a backlog a packet would only wait, so the batch stays open and may still grow. */
static void flush(struct ism_endpoint *endpoint)
{
    if (endpoint->batch == NULL && !endpoint->wants_ack && !endpoint->owes_header)
        return;
    if (endpoint->backlog > 0) {
        endpoint->deferred = true;
        return;
    }
    if (endpoint->batch == NULL)
        open_batch(endpoint);
    seal_batch(endpoint);
}

struct ism_packet *ism_net_next_packet(struct ism_net *net)
{
    while (net->outgoing == NULL && net->due != NULL) {
        struct ism_endpoint *endpoint = net->due;
        net->due = endpoint->next_due;
        endpoint->is_due = false;
        flush(endpoint);
    }
    struct ism_packet *packet = net->outgoing;
    if (packet != NULL) {
        net->outgoing = packet->next;
        if (net->outgoing == NULL)
            net->outgoing_end = &net->outgoing;
    }
    return packet;
}

void ism_endpoint_expect(struct ism_endpoint *endpoint, struct ism_fetch fetch)
{
    const size_t capacity = endpoint->fetch_capacity;
    if (endpoint->fetches_sent - endpoint->fetches_done == capacity) {
        const size_t larger = ism_max(4, 2 * capacity);
        struct ism_fetch *ring =
            ism_net_checked(endpoint->link->net, malloc(larger * sizeof *ring));
        for (uint64_t i = endpoint->fetches_done; i != endpoint->fetches_sent; i++)
            ring[i & (larger - 1)] = endpoint->fetches[i & (capacity - 1)];
        free(endpoint->fetches);
        endpoint->fetches = ring;
        endpoint->fetch_capacity = larger;
    }
    endpoint->fetches[endpoint->fetches_sent++ & (endpoint->fetch_capacity - 1)] = fetch;
    endpoint->awaited += fetch.size;
}

bool ism_endpoint_has_room(const struct ism_endpoint *endpoint)
{
    const struct ism_net *net = endpoint->link->net;
    return endpoint->sent - endpoint->acked < ISM_WINDOW && endpoint->awaited < ISM_WINDOW &&
           endpoint->zero_copy_bytes < ISM_WINDOW &&
           endpoint->fetches_sent - endpoint->fetches_done < ISM_MAX_FETCHES &&
           (endpoint->backlog == 0 || net->backlog < ISM_MAX_BACKLOG) &&
           endpoint->n_kept < ISM_MAX_KEPT &&
           (net->kept_bytes < ISM_KEPT_LIMIT || endpoint->asked <= endpoint->acked);
}
