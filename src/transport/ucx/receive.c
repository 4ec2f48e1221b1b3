/* Applies incoming packets. Nothing in them is trusted, nor aligned. */
#include <stdlib.h>

#include "base/notify.h"
#include "transport/ucx/internal.h"

#define BULK_MIN (64 * ISM_KIB)

/* Packets overtake each other when a stream changes its link; nor does UCX promise an order. */
struct ism_early_packet {
    struct ism_early_packet *next;
    uint64_t position;
    size_t header_size;
    size_t size;
    char bytes[];
};

static const char outside[] = "it reaches outside this PE's symmetric memory";
static const char read_only[] = "it writes to memory that is read-only";
static const char cut_short[] = "it is cut short";

ISM_INLINE char *locate(const struct ism_net *net, struct ism_place place, size_t size)
{
    if (ISM_UNLIKELY(place.region >= net->n_regions))
        return NULL;
    const struct ism_span *region = &net->regions[place.region];
    const size_t offset = place.offset;
    return offset < region->size && size <= region->size - offset ? region->base + offset : NULL;
}

/* Bulk transfers do not count: the progress thread would take turns with the program at them. */
static void note_service(struct ism_net *net, size_t size)
{
    net->has_served |= size < BULK_MIN;
}

/* `source` may be used later only if it is too large for a batch, and so lies in a region. */
static void reply(struct ism_endpoint *endpoint, const void *source, uint32_t size)
{
    const struct ism_head head = {.record = {.kind = ISM_RECORD_REPLY, .size = size}};
    note_service(endpoint->link->net, size);
    if (size > endpoint->link->small_max) {
        ism_endpoint_attach(endpoint, &head, source, NULL);
    } else {
        ism_endpoint_append(endpoint, &head, source);
        ism_endpoint_make_due(endpoint);
    }
}

ISM_INLINE const char *apply_atomic(struct ism_endpoint *endpoint, const struct ism_record *record,
                                    const char *payload)
{
    struct ism_atomic atomic = {.op = (enum ism_atomic_op)record->op, .width = record->width};
    const bool compares = atomic.op == ISM_ATOMIC_COMPARE_SWAP;
    if (record->size != (compares ? 16 : 8) || !ism_atomic_is_valid(atomic))
        return "it holds an unknown atomic operation";
    const struct ism_net *net = endpoint->link->net;
    const bool notifies = atomic.op == ISM_ATOMIC_NOTIFY;
    char *target = locate(net, record->place, notifies ? sizeof(struct ism_notify) : atomic.width);
    if (target == NULL)
        return outside;
    if (ISM_UNLIKELY(!net->regions[record->place.region].writable))
        return read_only;
    if (((uintptr_t)target & (atomic.width - 1)) != 0)
        return "it holds a misaligned atomic operation";
    memcpy(&atomic.operand, payload, 8);
    if (compares)
        memcpy(&atomic.compare, payload + 8, 8);
    uint64_t old = 0;
    if (ISM_UNLIKELY(notifies))
        ism_notify_record((struct ism_notify *)target);
    else
        old = ism_atomic_apply(target, atomic);
    if (record->kind == ISM_RECORD_FETCH) {
        uint64_t value;
        ism_atomic_store(&value, atomic.width, old);
        reply(endpoint, &value, atomic.width);
    }
    return NULL;
}

/* A word may be a flag that follows a fence. Its store releases the earlier records' data to the
 * PE that waits on it with ism_atomic_load. */
ISM_INLINE void apply_put(char *dest, const char *payload, uint32_t size)
{
    if (size == 8 && (uintptr_t)dest % 8 == 0) {
        uint64_t value;
        memcpy(&value, payload, 8);
        ism_atomic_store(dest, 8, value);
        return;
    }
    ism_fence_release();
    ism_copy(dest, payload, size);
}

static const char *apply_reply(struct ism_endpoint *endpoint, const char *payload, size_t size)
{
    if (endpoint->fetches_done == endpoint->fetches_sent)
        return "it answers nothing that was asked";
    const struct ism_fetch *fetch =
        &endpoint->fetches[endpoint->fetches_done & (endpoint->fetch_capacity - 1)];
    if (fetch->size != size)
        return "it answers with another size than was asked for";
    ism_copy(fetch->dest, payload, size);
    endpoint->fetches_done++;
    endpoint->awaited -= size;
    if (fetch->transfer != NULL) {
        ism_meter_finish(&endpoint->meters[ISM_INWARD], size);
        ism_transfer_piece_done(fetch->transfer);
    }
    return NULL;
}

ISM_INLINE const char *apply(struct ism_endpoint *endpoint, const struct ism_head *head,
                             const char *payload)
{
    struct ism_net *net = endpoint->link->net;
    const struct ism_record *record = &head->record;
    char *memory;
    switch (record->kind) {
    case ISM_RECORD_PUT:
        memory = locate(net, record->place, record->size);
        if (memory == NULL)
            return outside;
        if (ISM_UNLIKELY(!net->regions[record->place.region].writable))
            return read_only;
        apply_put(memory, payload, record->size);
        return NULL;
    case ISM_RECORD_GET:
        memory = locate(net, record->place, record->size);
        if (memory == NULL)
            return outside;
        if (record->size > endpoint->link->packet_max)
            return "it asks for more than a packet holds";
        reply(endpoint, memory, record->size);
        return NULL;
    case ISM_RECORD_UPDATE:
    case ISM_RECORD_FETCH:
        return apply_atomic(endpoint, record, payload);
    case ISM_RECORD_REPLY:
        return apply_reply(endpoint, payload, record->size);
    case ISM_RECORD_MESSAGE:
        return ism_tagged_message_accept(net, endpoint->peer, head, payload);
    default:
        return "it holds an unknown record";
    }
}

ISM_INLINE bool read_head(struct ism_head *head, const char *bytes, size_t size)
{
    if (size < sizeof head->record)
        return false;
    memcpy(&head->record, bytes, sizeof head->record);
    if (head->record.kind != ISM_RECORD_MESSAGE)
        return true;
    if (size < sizeof *head)
        return false;
    memcpy(&head->part, bytes + sizeof head->record, sizeof head->part);
    return true;
}

static const char *apply_batch(struct ism_endpoint *endpoint, const char *data, size_t size)
{
    while (size != 0) {
        struct ism_head head;
        if (!read_head(&head, data, size))
            return cut_short;
        const size_t length = ism_record_length(&head.record);
        if (length > size)
            return cut_short;
        const char *fault = apply(endpoint, &head, data + ism_head_size(head.record.kind));
        if (fault != NULL)
            return fault;
        data += length;
        size -= length;
    }
    return NULL;
}

static const char *apply_data(struct ism_endpoint *endpoint, const char *attached,
                              size_t attached_size, const char *data, size_t size)
{
    struct ism_head head;
    if (attached_size != 0) {
        if (!read_head(&head, attached, attached_size) || ism_payload_size(&head.record) != size)
            return cut_short;
        if (head.record.kind == ISM_RECORD_WORKER_ADDRESS) {
            const char *fault =
                ism_peer_adopt_worker_address(endpoint->link->net, endpoint->peer, data, size);
            if (fault != NULL || endpoint->address != NULL)
                return fault;
        }
    }
    if (endpoint->address == NULL)
        return "its sender has not introduced itself on this link";
    return attached_size != 0 ? apply(endpoint, &head, data) : apply_batch(endpoint, data, size);
}

static const char *apply_counts(struct ism_endpoint *endpoint,
                                const struct ism_packet_header *common)
{
    struct ism_message_queue *queue = &endpoint->peer->queue;
    if (common->acked > endpoint->sent || common->credit > queue->spent)
        return "it acknowledges what was never sent";
    if (common->acked > endpoint->acked)
        ism_endpoint_acknowledge(endpoint, common->acked);
    queue->credit = ism_max(queue->credit, common->credit);
    return NULL;
}

/* A packet that comes again is only acknowledged. One without data takes no room in the stream. */
static const char *apply_packet(struct ism_endpoint *endpoint, const char *header,
                                size_t header_size, const char *data, size_t size)
{
    struct ism_packet_header common;
    memcpy(&common, header, sizeof common);
    const char *fault = apply_counts(endpoint, &common);
    if (fault != NULL)
        return fault;
    if (ISM_LIKELY(common.position == endpoint->received)) {
        fault =
            apply_data(endpoint, header + sizeof common, header_size - sizeof common, data, size);
        if (fault != NULL)
            return fault;
        endpoint->received += size;
    } else if (size > endpoint->received - common.position) {
        return "it overlaps an earlier packet";
    }
    if (common.wants_ack != 0) {
        endpoint->owes_header = true;
        note_service(endpoint->link->net, size);
        ism_endpoint_make_due(endpoint);
    }
    return NULL;
}

static const char *keep_for_later(struct ism_endpoint *endpoint, uint64_t position,
                                  const void *header, size_t header_size, const void *data,
                                  size_t size)
{
    struct ism_early_packet **place = &endpoint->early;
    for (; *place != NULL && (*place)->position <= position; place = &(*place)->next)
        if ((*place)->position == position && size != 0 && (*place)->size == size) {
            memcpy((*place)->bytes, header, sizeof(struct ism_packet_header)); /* it may ask now */
            return NULL;
        }
    const size_t length = sizeof *endpoint->early + header_size + size;
    if (endpoint->early_bytes + length > 8 * (size_t)ISM_WINDOW)
        return "too many packets before it are missing";
    struct ism_early_packet *packet = ism_net_checked(endpoint->link->net, malloc(length));
    *packet = (struct ism_early_packet){
        .next = *place, .position = position, .header_size = header_size, .size = size};
    memcpy(packet->bytes, header, header_size);
    if (size != 0)
        memcpy(packet->bytes + header_size, data, size);
    *place = packet;
    endpoint->early_bytes += length;
    return NULL;
}

static void drop_first_early(struct ism_endpoint *endpoint)
{
    struct ism_early_packet *packet = endpoint->early;
    endpoint->early = packet->next;
    endpoint->early_bytes -= sizeof *packet + packet->header_size + packet->size;
    free(packet);
}

void ism_endpoint_drop_early(struct ism_endpoint *endpoint)
{
    while (endpoint->early != NULL)
        drop_first_early(endpoint);
}

const char *ism_packet_accept(struct ism_link *link, const void *header, size_t header_size,
                              const void *data, size_t size)
{
    struct ism_packet_header common;
    if (header_size < sizeof common)
        return cut_short;
    memcpy(&common, header, sizeof common);
    if (common.source >= (uint32_t)link->net->n_pes)
        return "the job has no such PE";
    struct ism_peer *peer = ism_peer_of(link->net, (int)common.source);
    struct ism_endpoint *carrier = &peer->endpoints[link->index];
    peer->has_answered = carrier->connection.heard = true;
    if (ISM_UNLIKELY(common.stream == ISM_REPORT)) {
        const char *fault = apply_counts(carrier, &common);
        return fault != NULL ? fault : ism_link_report_accept(carrier, data, size);
    }
    if (common.stream >= link->net->n_links)
        return "it belongs to no link";
    struct ism_endpoint *endpoint = &peer->endpoints[common.stream];
    if (ISM_UNLIKELY(common.position > endpoint->received))
        return keep_for_later(endpoint, common.position, header, header_size, data, size);

    const char *fault = apply_packet(endpoint, header, header_size, data, size);
    while (fault == NULL && endpoint->early != NULL &&
           endpoint->early->position <= endpoint->received) {
        const struct ism_early_packet *next = endpoint->early;
        fault = apply_packet(endpoint, next->bytes, next->header_size,
                             next->bytes + next->header_size, next->size);
        drop_first_early(endpoint);
    }
    return fault;
}
