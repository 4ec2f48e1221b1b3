/* What the files of the UCX transport offer each other. Unless it says otherwise, a function is
 * called with the lock held. Those that take a call may release it while they wait. */
#ifndef ISM_TRANSPORT_UCX_INTERNAL_H
#define ISM_TRANSPORT_UCX_INTERNAL_H

#include <string.h>

#include "base/clock.h"
#include "base/copy.h"
#include "base/log.h"
#include "transport/ucx/state.h"

/* progress.c: the lock, and who drives the links. */
bool ism_net_lock_within(struct ism_net *net, uint64_t time);
void ism_net_lock_slowly(struct ism_net *net);
enum ism_status ism_progress_start(struct ism_net *net);
void ism_progress_stop(struct ism_net *net); /* without the lock, like the next two */
bool ism_net_poll(void *network);
void ism_net_release(void *network);
void ism_net_leave(void *network);
void ism_net_alert(struct ism_net *net, enum ism_alertness needed);
/* Takes what has arrived, without waiting. */
void ism_net_glance(struct ism_net *net);
/* One turn of a wait. After a cancellation it still drives the links, and yields false. */
bool ism_net_pause(struct ism_net *net, struct ism_wait *wait);

ISM_INLINE struct ism_net *ism_net_lock(void *network)
{
    struct ism_net *net = network;
    if (ISM_UNLIKELY(pthread_mutex_trylock(&net->lock) != 0))
        ism_net_lock_slowly(net);
    return net;
}

ISM_INLINE void ism_net_unlock(struct ism_net *net)
{
    pthread_mutex_unlock(&net->lock);
}

/* Not for cancelling: UCX or the peer may still use the caller's buffers. The caller of an embedded
 * job that has failed keeps those, and learns of the failure from its guard. */
#define ISM_NET_AWAIT(net, call, condition)                                                        \
    do {                                                                                           \
        struct ism_wait wait = ism_wait_begin((net)->config.waits, (call).name, (call).pe);        \
        while (!(condition) && !(net)->config.waits->abandoned)                                    \
            ism_net_pause(net, &wait);                                                             \
        ism_wait_end(&wait);                                                                       \
    } while (0)

/* network.c. A network without links, or NULL. */
struct ism_net *ism_net_create(const struct ism_network_config *config, int pe, int n_pes);

/* link.c: workers and endpoints. */
void ism_link_init(struct ism_net *net, unsigned index, const struct ism_device *device,
                   unsigned weight);
enum ism_status ism_link_open(struct ism_link *link);
void ism_link_close(struct ism_link *link);
/* Takes back all that UCX still holds, before the links close. */
void ism_link_drain(struct ism_link *link);
bool ism_endpoint_connect(struct ism_endpoint *endpoint);
/* Over TCP, only after UCX has reported an error, or has had time to. Never from inside a callback.
 */
void ism_endpoint_disconnect(struct ism_endpoint *endpoint);
/* Gives UCX all that is due. Never from inside one of its callbacks. */
void ism_net_transmit(struct ism_net *net);
/* Offers it again what it could not take before, and returns how much it took. */
unsigned ism_net_unblock(struct ism_net *net);

/* peer.c */
enum ism_status ism_worker_address_create(struct ism_net *net);
enum ism_status ism_worker_address_publish(struct ism_net *net);
struct ism_peer *ism_peer_of(struct ism_net *net, int pe);
/* NULL, or what is wrong with the worker address. */
const char *ism_peer_adopt_worker_address(struct ism_net *net, struct ism_peer *peer,
                                          const void *worker_address, size_t size);
enum ism_status ism_peer_resolve(struct ism_net *net, struct ism_call call, struct ism_peer **peer);
/* The endpoint that the call names, or else the best one. */
enum ism_status ism_endpoint_for(struct ism_net *net, struct ism_call call,
                                 struct ism_endpoint **endpoint);
void ism_peers_free(struct ism_net *net);

/* endpoint.c: packets. These only queue them, for ism_net_transmit. */
void ism_endpoint_append(struct ism_endpoint *endpoint, const struct ism_head *head,
                         const void *payload);
/* The payload stays in use until UCX has sent it. */
void ism_endpoint_attach(struct ism_endpoint *endpoint, const struct ism_head *head,
                         const void *payload, struct ism_transfer *transfer);
void ism_endpoint_hold(struct ism_endpoint *endpoint);
void ism_endpoint_make_due(struct ism_endpoint *endpoint);
void ism_endpoint_ask_ack(struct ism_endpoint *endpoint, uint64_t position);
void ism_endpoint_expect(struct ism_endpoint *endpoint, struct ism_fetch fetch);
bool ism_endpoint_has_room(const struct ism_endpoint *endpoint);
void ism_net_release_held(struct ism_net *net);
void ism_endpoint_report(struct ism_endpoint *endpoint, const struct ism_link_report *report);
void ism_packet_queue(struct ism_packet *packet);
struct ism_packet *ism_net_next_packet(struct ism_net *net);
/* UCX has no more use for it. Unless it was `sent`, its connection has failed or it had none. */
void ism_packet_finish(struct ism_packet *packet, bool sent);

/* The position up to which the peer must have applied the endpoint, for its writes to be complete.
 */
static inline uint64_t ism_endpoint_written(const struct ism_endpoint *endpoint)
{
    return endpoint->batch_writes
               ? endpoint->sent + (size_t)(endpoint->cursor - endpoint->batch->buffer)
               : endpoint->written;
}

/* Returns the end of the record, which is ism_record_length bytes on. */
ISM_INLINE char *ism_record_write(char *cursor, const struct ism_head *head, const void *payload)
{
    const size_t head_size = ism_head_size(head->record.kind);
    const size_t size = ism_payload_size(&head->record);
    memcpy(cursor, head, head_size);
    cursor += head_size;
    if (size % 8 != 0)
        memset(cursor + size - size % 8, 0, 8);
    if (size != 0)
        ism_copy(cursor, payload, size);
    return cursor + ism_round_up(size, 8);
}

/* replay.c: the memory of packets, and keeping them until they are acknowledged. */
/* With a buffer of at least `size` bytes, unless that is 0. */
struct ism_packet *ism_packet_create(struct ism_endpoint *endpoint, size_t size);
void ism_packet_free(struct ism_packet *packet);
void ism_packet_keep(struct ism_packet *packet);
void ism_packet_lose(struct ism_packet *packet);
/* Frees it, unless it may be needed again. */
void ism_packet_rest(struct ism_packet *packet, bool sent);
void ism_transfer_recall_loans(struct ism_transfer *transfer);
void ism_endpoint_acknowledge(struct ism_endpoint *endpoint, uint64_t position);
void ism_endpoint_replay(struct ism_endpoint *endpoint);
void ism_endpoint_drop_kept(struct ism_endpoint *endpoint);
void ism_net_free_pools(struct ism_net *net);

/* failover.c: the states of connections. */
static inline bool ism_endpoint_is_up(const struct ism_endpoint *endpoint)
{
    return endpoint->connection.state == ISM_LINK_UP && endpoint->connection.error == NULL;
}

/* As users see it: without replay, a connection stays open while its host is lost. */
enum ism_link_state ism_endpoint_state(const struct ism_endpoint *endpoint);
/* The endpoint whose connection carries this one's stream; NULL if none is up. */
struct ism_endpoint *ism_endpoint_carrier(struct ism_endpoint *endpoint);
/* Whether the peer has confirmed that it, too, has given up all that we have. */
bool ism_peer_is_settled(const struct ism_peer *peer);
/* These three only take note, for ism_net_fail_over. */
void ism_peer_mark_changing(struct ism_peer *peer);
void ism_endpoint_fail(struct ism_endpoint *endpoint, const char *reason);
const char *ism_link_report_accept(struct ism_endpoint *endpoint, const char *data, size_t size);
void ism_endpoint_set_state(struct ism_endpoint *endpoint, enum ism_link_state state);
void ism_net_fail_over(struct ism_net *net);
/* For a call that named the link: before it starts, and after. */
enum ism_status ism_endpoint_check_named(const struct ism_endpoint *endpoint, struct ism_call call);
void ism_endpoint_note_named(struct ism_endpoint *endpoint);
/* Fails once, if a link to call.pe has failed under such a call. */
enum ism_status ism_net_check_broken(struct ism_net *net, struct ism_call call);

/* receive.c. NULL, or what is wrong with the packet. */
const char *ism_packet_accept(struct ism_link *link, const void *header, size_t header_size,
                              const void *data, size_t size);
void ism_endpoint_drop_early(struct ism_endpoint *endpoint);

/* order.c */
/* Whether an operation could overtake a packet that has left. */
static inline bool ism_net_has_paths(const struct ism_net *net)
{
    return net->n_links > 1 || net->has_rdma;
}

bool ism_peer_is_idle(const struct ism_peer *peer);
void ism_peer_make_busy(struct ism_net *net, struct ism_peer *peer);
/* These two wait until an operation on `endpoint` cannot overtake, respectively, what a fence has
 * put before it and any earlier write. With NULL, it may take any path. */
void ism_peer_obey_fence(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                         const struct ism_endpoint *endpoint);
void ism_peer_order_writes(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                           const struct ism_endpoint *endpoint);
enum ism_status ism_net_fence(struct ism_network *network, const char *call);
enum ism_status ism_net_quiet(struct ism_network *network, struct ism_call call);

/* operations.c */
void ism_net_note_follower(struct ism_net *net);
enum ism_status ism_net_put(struct ism_network *network, struct ism_call call,
                            struct ism_place dest, const void *source, size_t size);
enum ism_status ism_net_get(struct ism_network *network, struct ism_call call, void *dest,
                            struct ism_place source, size_t size);
enum ism_status ism_net_atomic(struct ism_network *network, struct ism_call call,
                               struct ism_place target, const struct ism_atomic *atomic,
                               void *fetched);
enum ism_status ism_net_put_signal(struct ism_network *network, struct ism_call call,
                                   struct ism_place dest, const void *source, size_t size,
                                   struct ism_place signal, const struct ism_atomic *update);

/* tagged_message.c */
enum ism_status ism_net_send(struct ism_network *network, struct ism_call call, uint64_t key,
                             const void *data, size_t size);
struct ism_message *ism_net_receive(struct ism_network *network, int pe, uint64_t key);
void ism_net_discard(struct ism_network *network, struct ism_message *message);
const char *ism_tagged_message_accept(struct ism_net *net, struct ism_peer *peer,
                                      const struct ism_head *head, const void *payload);

/* transfer.c */
/* `endpoint` is what ism_endpoint_for chose; the result is NULL if the transfer is to be striped.
 */
struct ism_endpoint *ism_transfer_endpoint(struct ism_call call, struct ism_endpoint *endpoint,
                                           size_t size);
/* Takes the first five fields of `wanted`. Waits until its buffer is free, unless the call is
 * nonblocking. */
void ism_transfer_run(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                      const struct ism_transfer *wanted);
void ism_transfer_piece_done(struct ism_transfer *transfer);
/* Has a piece of it sent again in packets, once the peer is settled. */
void ism_transfer_repeat(struct ism_transfer *transfer, struct ism_place place, char *local,
                         size_t size);
/* Issues the pieces for which there is room, and transmits. */
void ism_net_pump(struct ism_net *net);

static inline bool ism_transfers_done(const struct ism_peer *peer, uint64_t count)
{
    return peer->transfers == NULL || peer->transfers->number >= count;
}

/* stripe.c */
/* The endpoint for the next piece, whose *size it limits; NULL while that endpoint has no room. */
struct ism_endpoint *ism_stripe_choose(struct ism_peer *peer, enum ism_direction direction,
                                       size_t *size);
void ism_stripe_begin(struct ism_peer *peer, enum ism_direction direction);
void ism_stripe_assign(struct ism_endpoint *endpoint, enum ism_direction direction, size_t size);
/* Forgets what it has measured, after a link has come back. */
void ism_stripe_restart(struct ism_endpoint *endpoint);
double ism_stripe_share(const struct ism_endpoint *endpoint);
void ism_stripe_choose_best(struct ism_peer *peer);
void ism_meter_start(struct ism_meter *meter, size_t size);
void ism_meter_finish(struct ism_meter *meter, size_t size);

/* memory.c: exposed regions, and their keys. */
enum ism_status ism_net_expose(struct ism_network *network, unsigned region,
                               struct ism_span memory);
ucs_status_t ism_link_pin(const struct ism_link *link, void *address, size_t size,
                          ucp_mem_h *handle);
/* The registration that holds `address`, to whose end it limits *size; or NULL. */
ucp_mem_h ism_link_find_pin(const struct ism_link *link, const void *address, size_t *size);
/* False if the peer has published no keys for `place`. */
bool ism_peer_learn_keys(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                         struct ism_place place);
/* The same as ism_link_find_pin, in the peer's memory. */
ucp_rkey_h ism_endpoint_find_key(struct ism_endpoint *endpoint, struct ism_place place,
                                 uint64_t *address, size_t *size);
void ism_memory_close(struct ism_net *net);

/* rdma.c: reads and writes by the adapter. */
/* Whether a put or get of any size may go by the adapter now, since nothing else is under way. */
bool ism_zero_copy_is_lone(const struct ism_endpoint *endpoint, unsigned kind, size_t size);
/* Whether RDMA suits the transfer. Learns the peer's keys if it does. */
bool ism_zero_copy_prepare(struct ism_net *net, struct ism_call call, struct ism_endpoint *endpoint,
                           const struct ism_transfer *transfer);
/* Starts a piece of up to `size` bytes and returns its size; 0 if it has to go in packets. */
size_t ism_zero_copy_start(struct ism_endpoint *endpoint, struct ism_transfer *transfer,
                           size_t size);
void ism_zero_copy_end(struct ism_transfer *transfer);

/* limits.c */
enum {
    ISM_LINK_DESCRIPTORS = 16
};
/* 0 if `count` are free, else an errno. */
int ism_descriptors_check(unsigned count);
/* The same, and for the address space that loading UCX or opening a link takes. */
int ism_start_check(unsigned descriptors);
/* For the packets of all peers on one RDMA link. */
unsigned ism_receive_buffers(const struct ism_net *net);
/* What UCX registers for an RDMA link's buffers as it goes. */
size_t ism_pinned_reserve(const struct ism_net *net);
/* Whether `size` more bytes may be registered, with the reserves left over. */
bool ism_may_pin(const struct ism_net *net, size_t size);
enum ism_status ism_pinning_check(const struct ism_link *link, size_t size);
void ism_add_locked_memory_hint(struct ism_text *text);

/* remote_host.c: whether anything gets through from a host, over a TCP link. */
/* Reserves the port that peers probe, and writes it into the device's address. */
enum ism_status ism_link_open_probe_target(struct ism_link *link);
/* Has the next tick watch the peer's host; with `insists`, probe it in any case. */
void ism_endpoint_watch_host(struct ism_endpoint *endpoint, bool insists);
void ism_remote_host_heard(const struct ism_net *net, struct ism_remote_host *host);
/* One tick. True while a host is lost. */
bool ism_link_watch_hosts(struct ism_link *link);
/* Those to `host`, or with NULL all. UCX then finds them reset. */
void ism_link_abort_sockets(struct ism_link *link, const struct ism_remote_host *host);
void ism_link_free_hosts(struct ism_link *link);

/* watch.c: timers, and what the user is told. */
enum {
    ISM_TICKS_PER_SECOND = 8,
    ISM_VERDICT_TICKS = 20 /* of silence, after which a link is down */
};
void ism_net_watch(struct ism_net *net, uint64_t now);
void ism_endpoint_warn(struct ism_endpoint *endpoint);
/* Ends the job if the allocation has failed, since what is under way cannot be taken back. */
void *ism_net_checked(struct ism_net *net, void *allocation);

#endif
