/* Puts, gets and atomics. */
#include "transport/ucx/internal.h"

/* A call could have shared a lone operation's packet if it follows within half the time that
 * sending took, whatever the machine's speed. These bound that time. */
static const uint64_t always_prompt = 3 * ISM_MICROSECOND;
static const uint64_t never_prompt = 100 * ISM_MICROSECOND;

void ism_net_note_follower(struct ism_net *net)
{
    if (net->lone_at != 0)
        net->expects_more = ism_now() - net->lone_at < net->prompt;
    net->lone_at = 0;
}

/* The first of a burst leaves at once, and the rest are batched. Where bursts follow each other the
 * first is held too, as long as the progress thread ticks anyway; a tick that finds the application
 * gone ends that. */
static bool should_hold(struct ism_net *net, const struct ism_endpoint *endpoint)
{
    if (endpoint->is_held)
        return true;
    const bool follows_lone = net->lone_at != 0;
    ism_net_note_follower(net);
    return net->expects_more &&
           (follows_lone ||
            atomic_load_explicit(&net->alertness, memory_order_relaxed) >= ISM_TICKING);
}

/* Sends or holds the open batch, after an operation that nobody waits for yet. */
static void dispatch(struct ism_net *net, struct ism_endpoint *endpoint)
{
    struct ism_peer *peer = endpoint->peer;
    ism_peer_make_busy(net, peer);
    if (should_hold(net, endpoint)) {
        ism_endpoint_hold(endpoint);
        const bool unfenced = (peer->fenced & ~(1U << endpoint->link->index)) == 0;
        if (endpoint == peer->best && endpoint->batch_writes && unfenced)
            peer->fast_path = endpoint;
        ism_net_transmit(net);
        ism_net_alert(net, ISM_TICKING);
    } else {
        const uint64_t began = ism_now();
        ism_endpoint_make_due(endpoint);
        ism_net_transmit(net);
        net->lone_at = ism_now();
        net->prompt = ism_min(ism_max((net->lone_at - began) / 2, always_prompt), never_prompt);
    }
}

static void await_turn(struct ism_net *net, struct ism_call call, struct ism_endpoint *endpoint)
{
    ism_peer_obey_fence(net, call, endpoint->peer, endpoint);
    if (ISM_UNLIKELY(!ism_endpoint_has_room(endpoint)))
        ISM_NET_AWAIT(net, call, ism_endpoint_has_room(endpoint));
}

static void append_write(struct ism_endpoint *endpoint, const struct ism_head *head,
                         const void *payload)
{
    ism_endpoint_append(endpoint, head, payload);
    endpoint->batch_writes = true;
}

static void fetch(struct ism_net *net, struct ism_call call, struct ism_endpoint *endpoint,
                  const struct ism_head *head, const void *payload, struct ism_fetch result)
{
    await_turn(net, call, endpoint);
    ism_endpoint_append(endpoint, head, payload);
    ism_endpoint_expect(endpoint, result);
    if (call.nonblocking) {
        endpoint->batch_writes |= head->record.kind == ISM_RECORD_FETCH;
        dispatch(net, endpoint);
        return;
    }
    const uint64_t count = endpoint->fetches_sent;
    ism_net_note_follower(net);
    ism_endpoint_make_due(endpoint);
    ism_net_transmit(net);
    ISM_NET_AWAIT(net, call, endpoint->fetches_done >= count);
}

static void transfer(struct ism_net *net, struct ism_call call, struct ism_endpoint *endpoint,
                     struct ism_head head, const void *local, size_t size)
{
    struct ism_transfer wanted = {.head = head,
                                  .local = (char *)local,
                                  .remaining = size,
                                  .endpoint = ism_transfer_endpoint(call, endpoint, size)};
    wanted.zero_copy = ism_zero_copy_prepare(net, call, endpoint, &wanted);
    ism_peer_obey_fence(net, call, endpoint->peer, wanted.zero_copy ? NULL : wanted.endpoint);
    ism_transfer_run(net, call, endpoint->peer, &wanted);
}

ISM_INLINE bool is_transfer(const struct ism_endpoint *endpoint, unsigned kind, size_t size)
{
    return size > endpoint->link->small_max ||
           (endpoint->link->device.rdma && ism_zero_copy_is_lone(endpoint, kind, size));
}

ISM_INLINE enum ism_status conclude(struct ism_net *net, struct ism_call call,
                                    struct ism_endpoint *endpoint)
{
    if (ISM_LIKELY(!call.on_link))
        return ISM_OK;
    ism_endpoint_note_named(endpoint);
    return net->broken == endpoint ? ism_net_check_broken(net, call) : ISM_OK;
}

ISM_INLINE struct ism_head head_at(enum ism_record_kind kind, struct ism_place place, size_t size)
{
    return (struct ism_head){
        .record = {.kind = (uint8_t)kind, .size = (uint32_t)size, .place = place}};
}

ISM_INLINE struct ism_head atomic_head(enum ism_record_kind kind, struct ism_place target,
                                       const struct ism_atomic *atomic)
{
    struct ism_head head = head_at(kind, target, atomic->op == ISM_ATOMIC_COMPARE_SWAP ? 16 : 8);
    head.record.op = (uint8_t)atomic->op;
    head.record.width = (uint16_t)atomic->width;
    return head;
}

/* The endpoint whose open batch takes `length` more bytes with no further ado, or NULL. */
ISM_INLINE struct ism_endpoint *fast_path_endpoint(const struct ism_net *net, struct ism_call call,
                                                   size_t length)
{
    const struct ism_peer *peer = net->peers[call.pe];
    if (peer == NULL || call.on_link)
        return NULL;
    struct ism_endpoint *endpoint = peer->fast_path;
    const bool open = endpoint != NULL && length <= (size_t)(endpoint->limit - endpoint->cursor) &&
                      peer->fences == atomic_load_explicit(&net->fences, memory_order_relaxed);
    return open ? endpoint : NULL;
}

ISM_INLINE bool put_fast_path(const struct ism_net *net, struct ism_call call,
                              struct ism_place dest, const void *source, size_t size)
{
    const struct ism_head head = head_at(ISM_RECORD_PUT, dest, size);
    struct ism_endpoint *endpoint = fast_path_endpoint(net, call, ism_record_length(&head.record));
    if (ISM_UNLIKELY(endpoint == NULL || (size > 8 && size > endpoint->link->small_max)))
        return false;
    endpoint->bytes_put += size;
    endpoint->cursor = ism_record_write(endpoint->cursor, &head, source);
    return true;
}

static ISM_NOINLINE enum ism_status put(struct ism_net *net, struct ism_call call,
                                        struct ism_place dest, const void *source, size_t size)
{
    if (size == 0 || put_fast_path(net, call, dest, source, size))
        return ISM_OK;
    struct ism_endpoint *endpoint;
    const enum ism_status status = ism_endpoint_for(net, call, &endpoint);
    if (status != ISM_OK)
        return status;
    const struct ism_head head = head_at(ISM_RECORD_PUT, dest, size);
    if (is_transfer(endpoint, ISM_RECORD_PUT, size)) {
        transfer(net, call, endpoint, head, source, size);
    } else {
        await_turn(net, call, endpoint);
        append_write(endpoint, &head, source);
        endpoint->bytes_put += size;
        dispatch(net, endpoint);
    }
    return conclude(net, call, endpoint);
}

enum ism_status ism_net_put(struct ism_network *network, struct ism_call call,
                            struct ism_place dest, const void *source, size_t size)
{
    struct ism_net *net = ism_net_lock(network);
    const enum ism_status status = size == 8 && put_fast_path(net, call, dest, source, 8)
                                       ? ISM_OK
                                       : put(net, call, dest, source, size);
    ism_net_unlock(net);
    return status;
}

enum ism_status ism_net_get(struct ism_network *network, struct ism_call call, void *dest,
                            struct ism_place source, size_t size)
{
    struct ism_net *net = ism_net_lock(network);
    struct ism_endpoint *endpoint;
    enum ism_status status = ism_endpoint_for(net, call, &endpoint);
    if (status == ISM_OK && size != 0) {
        const struct ism_head head = head_at(ISM_RECORD_GET, source, size);
        if (is_transfer(endpoint, ISM_RECORD_GET, size)) {
            transfer(net, call, endpoint, head, dest, size);
        } else {
            endpoint->bytes_got += size;
            fetch(net, call, endpoint, &head, NULL, (struct ism_fetch){.dest = dest, .size = size});
        }
        status = conclude(net, call, endpoint);
    }
    ism_net_unlock(net);
    return status;
}

static ISM_NOINLINE enum ism_status update(struct ism_net *net, struct ism_call call,
                                           struct ism_place target, const struct ism_atomic *atomic,
                                           void *fetched)
{
    struct ism_endpoint *endpoint;
    const enum ism_status status = ism_endpoint_for(net, call, &endpoint);
    if (status != ISM_OK)
        return status;
    const uint64_t operands[] = {atomic->operand, atomic->compare};
    const struct ism_head head =
        atomic_head(fetched != NULL ? ISM_RECORD_FETCH : ISM_RECORD_UPDATE, target, atomic);
    if (fetched != NULL) {
        fetch(net, call, endpoint, &head, operands,
              (struct ism_fetch){.dest = fetched, .size = atomic->width});
    } else {
        await_turn(net, call, endpoint);
        append_write(endpoint, &head, operands);
        dispatch(net, endpoint);
    }
    return conclude(net, call, endpoint);
}

enum ism_status ism_net_atomic(struct ism_network *network, struct ism_call call,
                               struct ism_place target, const struct ism_atomic *atomic,
                               void *fetched)
{
    struct ism_net *net = ism_net_lock(network);
    enum ism_status status = ISM_OK;
    const struct ism_head head = atomic_head(ISM_RECORD_UPDATE, target, atomic);
    struct ism_endpoint *endpoint =
        fetched == NULL && head.record.size == 8
            ? fast_path_endpoint(net, call, ism_record_length(&head.record))
            : NULL;
    if (ISM_LIKELY(endpoint != NULL))
        endpoint->cursor = ism_record_write(endpoint->cursor, &head, &atomic->operand);
    else
        status = update(net, call, target, atomic, fetched);
    ism_net_unlock(net);
    return status;
}

/* A signal that has to wait for its data joins the transfers, and so do those that follow it. */
static void queue_signal(struct ism_net *net, struct ism_call call, struct ism_endpoint *endpoint,
                         struct ism_head head, const uint64_t *operands)
{
    const struct ism_transfer wanted = {.head = head,
                                        .local = (char *)operands,
                                        .remaining = head.record.size,
                                        .endpoint = endpoint};
    ism_transfer_run(net, call, endpoint->peer, &wanted);
}

enum ism_status ism_net_put_signal(struct ism_network *network, struct ism_call call,
                                   struct ism_place dest, const void *source, size_t size,
                                   struct ism_place signal, const struct ism_atomic *update)
{
    struct ism_net *net = ism_net_lock(network);
    struct ism_endpoint *endpoint;
    enum ism_status status = ism_endpoint_for(net, call, &endpoint);
    if (status == ISM_OK) {
        const struct ism_head data = head_at(ISM_RECORD_PUT, dest, size);
        const struct ism_head flag = atomic_head(ISM_RECORD_UPDATE, signal, update);
        const uint64_t operands[] = {update->operand, update->compare};
        /* Behind a transfer that fills the window, even a small one would have to wait. */
        const bool queues = size > endpoint->link->small_max ||
                            (call.nonblocking && endpoint->peer->transfers != NULL &&
                             !ism_endpoint_has_room(endpoint));
        if (!queues)
            await_turn(net, call, endpoint);
        if (queues && size != 0) {
            transfer(net, call, endpoint, data, source, size);
        } else if (size != 0) {
            append_write(endpoint, &data, source);
            endpoint->bytes_put += size;
        }
        if (queues || endpoint->peer->n_signals != 0) {
            queue_signal(net, call, endpoint, flag, operands);
        } else {
            append_write(endpoint, &flag, operands);
            dispatch(net, endpoint);
        }
        status = conclude(net, call, endpoint);
    }
    ism_net_unlock(net);
    return status;
}
