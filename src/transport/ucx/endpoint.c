/* Turns records into packets. */
#include <stdlib.h>

#include "transport/ucx/internal.h"

enum {
    MAX_SPARE_BATCHES = 8
};

static struct ism_packet *new_batch(struct ism_net *net)
{
    struct ism_packet *packet = net->spare_batches;
    if (packet != NULL) {
        net->spare_batches = packet->next;
        net->n_spare_batches--;
    } else {
        packet = ism_net_checked(net, malloc(sizeof *packet + ISM_BATCH));
    }
    packet->transfer = NULL;
    packet->data = packet->batch;
    packet->header_size = sizeof packet->header.common;
    return packet;
}

void ism_packet_finish(struct ism_packet *packet)
{
    struct ism_endpoint *endpoint = packet->endpoint;
    struct ism_net *net = endpoint->link->net;
    net->backlog--;
    if (--endpoint->backlog == 0 && endpoint->deferred)
        ism_endpoint_make_due(endpoint);
    if (packet->transfer != NULL)
        ism_transfer_piece_done(packet->transfer);
    if (packet->header_size == sizeof packet->header.common &&
        net->n_spare_batches < MAX_SPARE_BATCHES) {
        packet->next = net->spare_batches;
        net->spare_batches = packet;
        net->n_spare_batches++;
    } else {
        free(packet);
    }
}

/* Gives the packet its place in the endpoint's stream. */
static void enqueue(struct ism_endpoint *endpoint, struct ism_packet *packet)
{
    struct ism_net *net = endpoint->link->net;
    const uint64_t position = endpoint->sent;
    endpoint->sent += packet->size;
    /* Asking before the window is full keeps a stream flowing. */
    const bool asks = endpoint->wants_ack ||
                      endpoint->sent - ism_max(endpoint->asked, endpoint->acked) >= ISM_WINDOW / 4;
    if (asks)
        endpoint->asked = endpoint->sent;
    packet->header.common = (struct ism_packet_header){.source = (uint32_t)net->pe,
                                                       .wants_ack = asks,
                                                       .position = position,
                                                       .acked = endpoint->received,
                                                       .credit = endpoint->peer->queue.granted};
    endpoint->wants_ack = endpoint->owes_header = endpoint->deferred = false;

    packet->endpoint = endpoint;
    packet->next = NULL;
    *net->outgoing_end = packet;
    net->outgoing_end = &packet->next;
    endpoint->backlog++;
    net->backlog++;
}

static void enqueue_attached(struct ism_endpoint *endpoint, const struct ism_head *head,
                             const void *payload, struct ism_transfer *transfer)
{
    struct ism_packet *packet = ism_net_checked(endpoint->link->net, malloc(sizeof *packet));
    packet->transfer = transfer;
    packet->data = payload;
    packet->size = head->record.size;
    packet->header.head = *head;
    packet->header_size = sizeof packet->header.common + ism_head_size(head->record.kind);
    enqueue(endpoint, packet);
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
    endpoint->batch = new_batch(endpoint->link->net);
    endpoint->cursor = endpoint->batch->batch;
    endpoint->limit = endpoint->cursor + endpoint->link->batch_max;
}

static void seal_batch(struct ism_endpoint *endpoint)
{
    struct ism_packet *packet = endpoint->batch;
    if (packet == NULL)
        return;
    packet->size = (size_t)(endpoint->cursor - packet->batch);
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
    return endpoint->sent - endpoint->acked < ISM_WINDOW && endpoint->awaited < ISM_WINDOW &&
           endpoint->zero_copy_bytes < ISM_WINDOW &&
           endpoint->fetches_sent - endpoint->fetches_done < ISM_MAX_FETCHES &&
           (endpoint->backlog == 0 || endpoint->link->net->backlog < ISM_MAX_BACKLOG);
}
