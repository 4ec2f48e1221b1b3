/* Messages for collectives and channels. They are numbered, so their parts may take any endpoints.
 */
#include <stdlib.h>

#include "transport/ucx/internal.h"

/* Fixed, since both ends must count alike. */
static size_t cost_of(size_t size)
{
    return size + 64;
}

static enum ism_status await_credit(struct ism_net *net, struct ism_call call,
                                    const struct ism_message_queue *queue)
{
    struct ism_wait wait = ism_wait_begin(net->config.waits, call.name, call.pe);
    while (queue->spent - queue->credit >= ISM_UNCLAIMED_LIMIT && ism_net_pause(net, &wait)) {
    }
    return ism_wait_end(&wait);
}

static enum ism_status send_message(struct ism_net *net, struct ism_call call, uint64_t key,
                                    const void *data, size_t size)
{
    struct ism_endpoint *endpoint;
    enum ism_status status = ism_endpoint_for(net, call, &endpoint);
    if (status != ISM_OK)
        return status;
    struct ism_peer *peer = endpoint->peer;
    status = await_credit(net, call, &peer->queue);
    if (status != ISM_OK)
        return status;
    peer->queue.spent += cost_of(size);
    const bool small = size <= endpoint->link->small_max;
    struct ism_endpoint *only = small ? endpoint : ism_transfer_endpoint(call, endpoint, size);
    ism_net_note_follower(net);
    ism_peer_order_writes(net, call, peer, only);
    if (small)
        ISM_NET_AWAIT(net, call, ism_endpoint_has_room(endpoint));

    const struct ism_head head = {
        .record = {.kind = ISM_RECORD_MESSAGE, .size = (uint32_t)size, .key = key},
        .part = {.number = peer->queue.numbered++, .total = (uint32_t)size}};
    if (small) {
        ism_endpoint_append(endpoint, &head, data);
        ism_endpoint_make_due(endpoint);
        ism_net_transmit(net);
    } else {
        const struct ism_transfer wanted = {
            .head = head, .local = (char *)data, .remaining = size, .endpoint = only};
        call.nonblocking = false;
        ism_transfer_run(net, call, peer, &wanted);
    }
    return ISM_OK;
}

enum ism_status ism_net_send(struct ism_network *network, struct ism_call call, uint64_t key,
                             const void *data, size_t size)
{
    if (size > ISM_MAX_MESSAGE)
        return ism_error(ISM_ERR_LIMIT, "%s: a message of %zu bytes is past the limit of %d",
                         call.name, size, ISM_MAX_MESSAGE);
    struct ism_net *net = ism_net_lock(network);
    const enum ism_status status = send_message(net, call, key, data, size);
    ism_net_unlock(net);
    return status;
}

/* Where the message of that number is or belongs. */
static struct ism_tagged_message **place_of(struct ism_message_queue *queue, uint64_t number)
{
    if (queue->last != NULL && queue->last->number < number)
        return &queue->last->next;
    struct ism_tagged_message **place = &queue->first;
    while (*place != NULL && (*place)->number < number)
        place = &(*place)->next;
    return place;
}

static void insert(struct ism_net *net, struct ism_message_queue *queue,
                   struct ism_tagged_message **place, const struct ism_head *head)
{
    const size_t total = head->part.total;
    struct ism_tagged_message *tagged = ism_net_checked(net, malloc(sizeof *tagged + total));
    *tagged = (struct ism_tagged_message){.message = {.data = tagged->data, .size = total},
                                          .next = *place,
                                          .key = head->record.key,
                                          .number = head->part.number,
                                          .missing = total};
    *place = tagged;
    if (tagged->next == NULL)
        queue->last = tagged;
    queue->arrived += cost_of(total);
    for (; tagged != NULL && tagged->number == queue->known; tagged = tagged->next)
        queue->known++;
    atomic_fetch_add_explicit(&net->unclaimed, 1, memory_order_relaxed);
}

const char *ism_tagged_message_accept(struct ism_net *net, struct ism_peer *peer,
                                      const struct ism_head *head, const void *payload)
{
    struct ism_message_queue *queue = &peer->queue;
    const struct ism_message_part *part = &head->part;
    const size_t size = head->record.size;
    if (part->total > ISM_MAX_MESSAGE || part->offset + size > part->total)
        return "it holds a message that is too long";
    struct ism_tagged_message **place = place_of(queue, part->number);
    if (*place == NULL || (*place)->number != part->number) {
        if (part->number < queue->known)
            return "it holds a message that has come before";
        if (queue->arrived - queue->granted >= ISM_UNCLAIMED_LIMIT + cost_of(ISM_MAX_MESSAGE))
            return "it holds a message for which its sender has no credit";
        insert(net, queue, place, head);
    }
    struct ism_tagged_message *tagged = *place;
    if (tagged->message.size != part->total || size > tagged->missing)
        return "it holds parts of a message that do not fit together";
    if (size != 0)
        memcpy(tagged->data + part->offset, payload, size);
    tagged->missing -= size;
    return NULL;
}

/* Every packet carries the credit; one is sent for its sake only when much has built up. */
static void grant(struct ism_net *net, struct ism_peer *peer, uint64_t credit)
{
    struct ism_message_queue *queue = &peer->queue;
    queue->granted = ism_max(queue->granted, credit);
    if (queue->granted - queue->announced < ISM_UNCLAIMED_LIMIT / 4)
        return;
    queue->announced = queue->granted;
    peer->best->owes_header = true;
    ism_endpoint_make_due(peer->best);
    ism_net_transmit(net);
}

static struct ism_tagged_message *claim(struct ism_net *net, struct ism_peer *peer, uint64_t key)
{
    struct ism_message_queue *queue = &peer->queue;
    struct ism_tagged_message *previous = NULL;
    struct ism_tagged_message *tagged = queue->first;
    for (; tagged != NULL && tagged->key != key; tagged = tagged->next)
        previous = tagged;
    if (tagged == NULL) {
        /* The sender may be out of credit, and what is wanted may come after all of these. */
        if (queue->arrived - queue->granted >= ISM_UNCLAIMED_LIMIT / 2)
            grant(net, peer, queue->arrived);
        return NULL;
    }
    if (tagged->missing != 0 || tagged->number >= queue->known)
        return NULL;
    *(previous != NULL ? &previous->next : &queue->first) = tagged->next;
    if (tagged->next == NULL)
        queue->last = previous;
    atomic_fetch_sub_explicit(&net->unclaimed, 1, memory_order_relaxed);
    queue->claimed += cost_of(tagged->message.size);
    grant(net, peer, queue->claimed);
    return tagged;
}

struct ism_message *ism_net_receive(struct ism_network *network, int pe, uint64_t key)
{
    struct ism_net *net = (struct ism_net *)network;
    if (atomic_load_explicit(&net->unclaimed, memory_order_relaxed) == 0)
        return NULL;
    ism_net_lock(net);
    struct ism_tagged_message *tagged =
        net->peers[pe] != NULL ? claim(net, net->peers[pe], key) : NULL;
    ism_net_unlock(net);
    return tagged != NULL ? &tagged->message : NULL;
}

void ism_net_discard(struct ism_network *network, struct ism_message *message)
{
    (void)network;
    free(message); /* the first member of its struct ism_tagged_message */
}
