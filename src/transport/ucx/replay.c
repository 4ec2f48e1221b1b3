/* The memory of packets. A PE with several links keeps each until it is acknowledged, so that it
 * can be sent again over another. With one link, only a packet that never left is kept. */
#include <stdlib.h>

#include "transport/ucx/internal.h"

enum {
    EXACT_MAX = ISM_BATCH / 4,
    SPARE_BYTES = 8 * ISM_BATCH, /* in each pool */
    SPARE_BYTES_WITH_REPLAY = 2 * ISM_WINDOW
};

static const size_t pooled_sizes[ISM_BUFFER_EXACT] = {ISM_BATCH, ISM_TCP_PACKET};

static void take_buffer(struct ism_net *net, struct ism_packet *packet, size_t size)
{
    const enum ism_buffer_kind kind = size <= EXACT_MAX || size > ISM_TCP_PACKET ? ISM_BUFFER_EXACT
                                      : size <= ISM_BATCH                        ? ISM_BUFFER_BATCH
                                                                                 : ISM_BUFFER_LARGE;
    if (kind != ISM_BUFFER_EXACT && net->pools[kind].first != NULL) {
        struct ism_buffer_pool *pool = &net->pools[kind];
        packet->buffer = pool->first;
        memcpy(&pool->first, packet->buffer, sizeof pool->first);
        pool->count--;
    } else {
        packet->buffer =
            ism_net_checked(net, malloc(kind == ISM_BUFFER_EXACT ? size : pooled_sizes[kind]));
    }
    packet->buffer_kind = kind;
    packet->data = packet->buffer;
}

static void return_buffer(struct ism_net *net, char *buffer, enum ism_buffer_kind kind)
{
    const size_t spare = net->replays ? SPARE_BYTES_WITH_REPLAY : SPARE_BYTES;
    if (buffer == NULL || kind == ISM_BUFFER_EXACT ||
        net->pools[kind].count * pooled_sizes[kind] >= spare) {
        free(buffer);
        return;
    }
    struct ism_buffer_pool *pool = &net->pools[kind];
    memcpy(buffer, &pool->first, sizeof pool->first);
    pool->first = buffer;
    pool->count++;
}

void ism_net_free_pools(struct ism_net *net)
{
    for (size_t kind = 0; kind < ISM_COUNT_OF(net->pools); kind++) {
        for (void *buffer = net->pools[kind].first, *next; buffer != NULL; buffer = next) {
            memcpy(&next, buffer, sizeof next);
            free(buffer);
        }
    }
}

struct ism_packet *ism_packet_create(struct ism_endpoint *endpoint, size_t size)
{
    struct ism_net *net = endpoint->link->net;
    struct ism_packet *packet = ism_net_checked(net, malloc(sizeof *packet));
    *packet =
        (struct ism_packet){.endpoint = endpoint, .header_size = sizeof packet->header.common};
    if (size != 0)
        take_buffer(net, packet, size);
    return packet;
}

void ism_packet_free(struct ism_packet *packet)
{
    return_buffer(packet->endpoint->link->net, packet->buffer, packet->buffer_kind);
    free(packet);
}

static uint64_t end_of(const struct ism_packet *packet)
{
    return packet->header.common.position + packet->size;
}

void ism_packet_keep(struct ism_packet *packet)
{
    struct ism_endpoint *endpoint = packet->endpoint;
    TAILQ_INSERT_TAIL(&endpoint->kept, packet, kept);
    packet->is_kept = true;
    endpoint->n_kept++;
    if (endpoint->link->net->replays)
        endpoint->link->net->kept_bytes += packet->size;
    if (packet->transfer != NULL && packet->transfer->lends) {
        packet->lender = packet->transfer;
        packet->lender->loans++;
    }
}

static void end_loan(struct ism_packet *packet)
{
    if (packet->lender != NULL)
        packet->lender->loans--;
    packet->lender = NULL;
}

static void stop_keeping(struct ism_endpoint *endpoint, struct ism_packet *packet)
{
    TAILQ_REMOVE(&endpoint->kept, packet, kept);
    packet->is_kept = false;
    endpoint->n_kept--;
    endpoint->n_lost -= packet->is_lost;
    if (endpoint->link->net->replays)
        endpoint->link->net->kept_bytes -= packet->size;
    end_loan(packet);
    if (!packet->is_leaving)
        ism_packet_free(packet);
}

/* Into a buffer that suits its size. */
static void move_data(struct ism_packet *packet)
{
    struct ism_net *net = packet->endpoint->link->net;
    const void *data = packet->data;
    char *buffer = packet->buffer;
    const enum ism_buffer_kind kind = packet->buffer_kind;
    take_buffer(net, packet, packet->size);
    memcpy(packet->buffer, data, packet->size);
    return_buffer(net, buffer, kind);
    end_loan(packet);
}

void ism_packet_lose(struct ism_packet *packet)
{
    if (!packet->is_kept || packet->is_lost)
        return;
    packet->is_lost = true;
    packet->endpoint->n_lost++;
}

void ism_packet_rest(struct ism_packet *packet, bool sent)
{
    struct ism_endpoint *endpoint = packet->endpoint;
    if (!packet->is_kept) {
        ism_packet_free(packet);
    } else if (sent && !packet->is_lost && !endpoint->link->net->replays) {
        endpoint->forgotten = ism_max(endpoint->forgotten, end_of(packet));
        stop_keeping(endpoint, packet);
    } else {
        if (packet->buffer != NULL && packet->buffer_kind != ISM_BUFFER_EXACT &&
            packet->size <= EXACT_MAX)
            move_data(packet);
        if (packet->is_lost && packet->carrier != NULL) /* its replay has waited for UCX */
            ism_peer_mark_changing(endpoint->peer);
    }
}

/* Copying this late spares all that is acknowledged by now, and does not delay the sending. */
void ism_transfer_recall_loans(struct ism_transfer *transfer)
{
    const struct ism_peer *peer = transfer->peer;
    struct ism_packet *places[ISM_MAX_LINKS] = {0};
    for (unsigned i = 0; i < peer->n_usable && transfer->loans != 0; i++)
        places[i] = TAILQ_LAST(&peer->usable[i]->kept, ism_packet_list);
    for (unsigned i = 0; transfer->loans != 0; i = i + 1 < peer->n_usable ? i + 1 : 0) {
        struct ism_packet *packet = places[i];
        if (packet == NULL)
            continue;
        places[i] = TAILQ_PREV(packet, ism_packet_list, kept);
        if (packet->lender == transfer)
            move_data(packet);
    }
}

void ism_endpoint_acknowledge(struct ism_endpoint *endpoint, uint64_t position)
{
    ism_meter_finish(&endpoint->meters[ISM_OUTWARD], position - endpoint->acked);
    endpoint->acked = position;
    for (struct ism_packet *packet = TAILQ_FIRST(&endpoint->kept), *next;
         packet != NULL && end_of(packet) <= position; packet = next) {
        next = TAILQ_NEXT(packet, kept);
        stop_keeping(endpoint, packet);
    }
}

/* A late original may be acknowledged while UCX still reads the repetition, and then the caller's
 * buffer is gone. So what is repeated is copied. */
void ism_endpoint_replay(struct ism_endpoint *endpoint)
{
    struct ism_packet *packet;
    TAILQ_FOREACH(packet, &endpoint->kept, kept)
    if (packet->is_lost && packet->is_leaving)
        return;
    TAILQ_FOREACH(packet, &endpoint->kept, kept)
    {
        if (!packet->is_lost)
            continue;
        if (packet->buffer == NULL)
            move_data(packet);
        packet->is_lost = false;
        if (--endpoint->n_lost == 0)
            packet->header.common.wants_ack = true;
        ism_packet_queue(packet);
    }
}

void ism_endpoint_drop_kept(struct ism_endpoint *endpoint)
{
    for (struct ism_packet *packet = TAILQ_FIRST(&endpoint->kept), *next; packet != NULL;
         packet = next) {
        next = TAILQ_NEXT(packet, kept);
        ism_packet_free(packet);
    }
    if (endpoint->batch != NULL)
        ism_packet_free(endpoint->batch);
}
