/* Moves streams off a connection that has failed, and back. docs/failover.md gives the protocol;
 * watch.c keeps its time. */
#include "transport/ucx/internal.h"

enum {
    STEADY_TICKS = 60 * ISM_TICKS_PER_SECOND, /* after which earlier failures are forgiven */
    LONGEST_TRIAL_DOUBLINGS = 3
};

enum ism_link_state ism_endpoint_state(const struct ism_endpoint *endpoint)
{
    const struct ism_link_connection *connection = &endpoint->connection;
    if (connection->error != NULL || (connection->host != NULL && connection->host->lost))
        return ISM_LINK_DOWN;
    return connection->state == ISM_LINK_RETURNING && !connection->answers ? ISM_LINK_DOWN
                                                                           : connection->state;
}

struct ism_endpoint *ism_endpoint_carrier(struct ism_endpoint *endpoint)
{
    const struct ism_peer *peer = endpoint->peer;
    if (ism_endpoint_is_up(endpoint))
        return endpoint;
    if (peer->spare != NULL && ism_endpoint_is_up(peer->spare))
        return peer->spare;
    for (unsigned i = 0; i < peer->n_usable; i++)
        if (ism_endpoint_is_up(peer->usable[i]))
            return peer->usable[i];
    return NULL;
}

bool ism_peer_is_settled(const struct ism_peer *peer)
{
    for (unsigned i = 0; i < peer->n_usable; i++) {
        const struct ism_link_connection *connection = &peer->usable[i]->connection;
        if (connection->error != NULL || connection->their_generation != connection->generation)
            return false;
    }
    return true;
}

void ism_peer_mark_changing(struct ism_peer *peer)
{
    struct ism_net *net = peer->endpoints[0].link->net;
    if (peer->is_changing)
        return;
    peer->is_changing = true;
    peer->next_changing = net->changing;
    net->changing = peer;
}

void ism_endpoint_fail(struct ism_endpoint *endpoint, const char *reason)
{
    if (endpoint->connection.error == NULL)
        endpoint->connection.error = reason;
    ism_peer_mark_changing(endpoint->peer);
}

/* Every count in a report only rises, so one that comes late or twice does no harm. */
const char *ism_link_report_accept(struct ism_endpoint *endpoint, const char *data, size_t size)
{
    struct ism_net *net = endpoint->link->net;
    struct ism_peer *peer = endpoint->peer;
    struct ism_link_report report;
    if (size < sizeof report)
        return "it is cut short";
    memcpy(&report, data, sizeof report);
    const char *fault =
        size == sizeof report
            ? NULL
            : ism_peer_adopt_worker_address(net, peer, data + sizeof report, size - sizeof report);
    if (fault != NULL)
        return fault;
    struct ism_link_connection *connection = &endpoint->connection;
    if (endpoint->address == NULL || report.echo > connection->pinged)
        return "it reports on a link that is not in use";

    for (unsigned i = 0; i < peer->n_usable; i++) {
        struct ism_endpoint *each = peer->usable[i];
        const unsigned index = each->link->index;
        if (report.acked[index] > each->sent)
            return "it acknowledges what was never sent";
        if (report.acked[index] > each->acked)
            ism_endpoint_acknowledge(each, report.acked[index]);
        if (report.generations[index] > each->connection.their_generation)
            each->connection.their_generation = report.generations[index];
    }
    if (report.ping > connection->their_ping)
        connection->their_ping = report.ping;
    if (report.echo > connection->answered) {
        connection->answered = report.echo;
        connection->answers = true;
    }
    if (connection->host != NULL)
        ism_remote_host_heard(net, connection->host);
    if (connection->state == ISM_LINK_UP)
        peer->spare = endpoint;
    ism_peer_mark_changing(peer);
    return NULL;
}

void ism_endpoint_set_state(struct ism_endpoint *endpoint, enum ism_link_state state)
{
    struct ism_link_connection *connection = &endpoint->connection;
    connection->state = state;
    connection->since = endpoint->link->net->ticks;
    connection->wants_ping = state == ISM_LINK_RETURNING;
    ism_peer_mark_changing(endpoint->peer);
}

/* UCX pairs the nth connection that one PE opens with the nth of the other. Only by opening ours
 * can we close the queue pair into which the peer's writes of that generation would still land. */
static void close_skipped_generations(struct ism_endpoint *endpoint, uint32_t generation)
{
    const struct ism_link_connection *connection = &endpoint->connection;
    for (uint32_t i = connection->opened; i < generation; i++)
        if (ism_endpoint_connect(endpoint))
            ism_endpoint_disconnect(endpoint);
}

static void lose_packets_on(const struct ism_endpoint *carrier)
{
    const struct ism_peer *peer = carrier->peer;
    for (unsigned i = 0; i < peer->n_usable; i++) {
        struct ism_packet *packet;
        TAILQ_FOREACH(packet, &peer->usable[i]->kept, kept)
        if (packet->carrier == carrier)
            ism_packet_lose(packet);
    }
}

/* A TCP connection that only the peer has given up stays open: UCX cannot close a working one
 * safely, and what it still delivers is known by its position. */
static void give_up(struct ism_endpoint *endpoint)
{
    struct ism_net *net = endpoint->link->net;
    struct ism_link_connection *connection = &endpoint->connection;
    const bool closes = connection->error != NULL || endpoint->link->device.rdma;
    if (connection->state == ISM_LINK_UP) {
        if (net->ticks - connection->since >= STEADY_TICKS)
            connection->failures = 0;
        connection->failures++;
        connection->attempts = 0;
        connection->interrupted = true;
        if (connection->cause == NULL) /* or the watch knew better */
            connection->cause =
                connection->error != NULL ? connection->error : "the other end has lost it";
        if (endpoint->link->device.rdma && connection->error != NULL)
            connection->unnoticed = connection->silent;
    }
    const uint32_t generation =
        (uint32_t)ism_max(connection->generation + 1, connection->their_generation);
    connection->generation = generation;
    lose_packets_on(endpoint);
    if (closes) {
        ism_endpoint_disconnect(endpoint);
        endpoint->irreplaceable = endpoint->forgotten;
    }
    if (endpoint->link->device.rdma)
        close_skipped_generations(endpoint, generation);
    connection->error = NULL;
    connection->answered = connection->pinged;
    connection->unproven = connection->established = connection->answers = false;
    connection->silent = connection->outrun = 0;
    ism_endpoint_set_state(endpoint, ISM_LINK_DOWN);
    net->watching = true;
}

/* A link that keeps failing has to answer for longer, unless it is the only hope. */
static bool has_passed_trial(struct ism_endpoint *endpoint)
{
    const struct ism_link_connection *connection = &endpoint->connection;
    const size_t trial = (size_t)ISM_TICKS_PER_SECOND
                         << ism_min(connection->failures - 1, LONGEST_TRIAL_DOUBLINGS);
    return connection->answers && endpoint->zero_copy_bytes == 0 &&
           endpoint->acked >= endpoint->irreplaceable &&
           (endpoint->link->net->ticks - connection->since >= trial ||
            ism_endpoint_carrier(endpoint) == NULL);
}

static bool serves_named_call(const struct ism_endpoint *endpoint)
{
    for (const struct ism_transfer *at = endpoint->peer->transfers; at != NULL; at = at->next)
        if (at->named && at->endpoint == endpoint)
            return true;
    return endpoint->acked < endpoint->named_written ||
           endpoint->fetches_done < endpoint->named_fetches;
}

/* The peer has closed what we have, and has said how far each stream got. */
static void resume(struct ism_endpoint *endpoint)
{
    struct ism_net *net = endpoint->link->net;
    struct ism_link_connection *connection = &endpoint->connection;
    const struct ism_endpoint *carrier = ism_endpoint_carrier(endpoint);
    if (carrier == NULL)
        return;
    if (connection->interrupted && serves_named_call(endpoint))
        net->broken = endpoint;
    if (connection->interrupted && carrier != endpoint) {
        if (net->pe <= endpoint->peer->pe) /* both ends know of it, and one speaks */
            ism_endpoint_warn(endpoint);
        connection->warned = true;
    }
    connection->interrupted = false;
    if (endpoint->n_lost != 0)
        ism_endpoint_replay(endpoint);
}

static void send_report(struct ism_endpoint *endpoint)
{
    struct ism_link_connection *connection = &endpoint->connection;
    if (connection->wants_ping) {
        connection->pinged++;
        connection->wants_ping = connection->unproven = false;
    }
    connection->echoed = connection->their_ping;
    struct ism_link_report report = {.ping = connection->pinged, .echo = connection->echoed};
    for (unsigned i = 0; i < endpoint->peer->n_usable; i++) {
        const struct ism_endpoint *each = endpoint->peer->usable[i];
        report.generations[each->remote_link] = each->connection.generation;
        report.acked[each->remote_link] = each->received;
    }
    ism_endpoint_report(endpoint, &report);
}

static void change(struct ism_peer *peer)
{
    bool announces = false;
    for (unsigned i = 0; i < peer->n_usable; i++) {
        const struct ism_link_connection *connection = &peer->usable[i]->connection;
        if (connection->error != NULL || connection->their_generation > connection->generation) {
            give_up(peer->usable[i]);
            announces = true;
        }
    }
    for (unsigned i = 0; i < peer->n_usable; i++) {
        struct ism_endpoint *endpoint = peer->usable[i];
        struct ism_link_connection *connection = &endpoint->connection;
        const bool is_asked = connection->their_ping != connection->echoed;
        if (connection->state == ISM_LINK_DOWN && is_asked && connection->error == NULL)
            ism_endpoint_set_state(endpoint, ISM_LINK_RETURNING);
        if (connection->state == ISM_LINK_RETURNING && has_passed_trial(endpoint)) {
            ism_endpoint_set_state(endpoint, ISM_LINK_UP);
            ism_stripe_restart(endpoint);
        }
        connection->wants_ping |= announces;
        if (connection->state != ISM_LINK_DOWN && (connection->wants_ping || is_asked))
            send_report(endpoint);
    }
    for (unsigned i = 0; i < peer->n_usable && ism_peer_is_settled(peer); i++)
        resume(peer->usable[i]);
}

void ism_net_fail_over(struct ism_net *net)
{
    while (net->changing != NULL) {
        struct ism_peer *peer = net->changing;
        net->changing = peer->next_changing;
        peer->is_changing = false;
        if (!net->closing && !net->has_failed)
            change(peer);
    }
}

static enum ism_status refuse(const struct ism_endpoint *endpoint, struct ism_call call)
{
    return ism_error(ISM_ERR_NETWORK,
                     "%s: link %s to PE %d has failed, and a call that names a link takes no "
                     "other; check the device at both ends and the way between them",
                     call.name, endpoint->link->device.name, endpoint->peer->pe);
}

enum ism_status ism_endpoint_check_named(const struct ism_endpoint *endpoint, struct ism_call call)
{
    return ism_endpoint_state(endpoint) == ISM_LINK_UP ? ISM_OK : refuse(endpoint, call);
}

void ism_endpoint_note_named(struct ism_endpoint *endpoint)
{
    endpoint->named_written = ism_endpoint_written(endpoint);
    endpoint->named_fetches = endpoint->fetches_sent;
}

enum ism_status ism_net_check_broken(struct ism_net *net, struct ism_call call)
{
    const struct ism_endpoint *endpoint = net->broken;
    if (endpoint == NULL || (call.pe != ISM_ALL_PES && call.pe != endpoint->peer->pe))
        return ISM_OK;
    net->broken = NULL;
    return refuse(endpoint, call);
}
