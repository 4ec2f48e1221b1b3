/* The clock of failover. Silence proves nothing, since the peer may be slow or stopped; but its
 * kernel or its RDMA device would still answer. UCX reports what RDMA devices see, and
 * remote_host.c asks the kernel. Time is counted in ticks, so it stands still while this process
 * does. */
#include <inttypes.h>
#include <stdio.h>

#include "transport/ucx/internal.h"

enum {
    STALE_TICKS = ISM_TICKS_PER_SECOND / 2, /* without progress, before a ping */
    SUSPECT_TICKS = 2,                      /* without its answer, before a look at the link */
    /* A peer's death breaks its connections too. The hub can say who died and how, so it goes
     * first. */
    GRACE_TICKS = 3 * ISM_TICKS_PER_SECOND / 2,
    LONGEST_RETRY_DOUBLINGS = 5,
    ATTEMPT_TICKS = 5 * ISM_TICKS_PER_SECOND /* UCX's own attempts grow ever rarer, or stop */
};

static const uint64_t tick = ISM_SECOND / ISM_TICKS_PER_SECOND;
static const char no_answer[] = "the other host has stopped answering";

void *ism_net_checked(struct ism_net *net, void *allocation)
{
    if (allocation != NULL)
        return allocation;
    ism_log_capture(NULL, 0);
    (void)ism_memory_error("the network's buffers");
    ism_control_end_job(net->config.control, 1);
}

static void add_failure(struct ism_text *text, const struct ism_endpoint *endpoint)
{
    const struct ism_link_connection *connection = &endpoint->connection;
    const time_t failed_at =
        time(NULL) - (time_t)((connection->unnoticed + connection->away) / ISM_TICKS_PER_SECOND);
    struct tm local;
    char clock[16] = "";
    if (localtime_r(&failed_at, &local) != NULL)
        strftime(clock, sizeof clock, "%H:%M:%S", &local);
    ism_text_add(text, "link %s to PE %d has failed at %s: ", endpoint->link->device.name,
                 endpoint->peer->pe, clock);
    const char *fault = ism_device_fault(&endpoint->link->device);
    if (fault != NULL)
        ism_text_add(text, "the device %s", fault);
    else
        ism_text_add(text, "%s", connection->cause != NULL ? connection->cause : no_answer);
}

static uint32_t machine_of(const struct ism_endpoint *endpoint)
{
    return endpoint->peer->worker_address->links[endpoint->remote_link].end.machine;
}

static bool host_was_named(const struct ism_endpoint *endpoint)
{
    for (const struct ism_peer *peer = endpoint->link->net->all; peer != NULL; peer = peer->next) {
        const struct ism_endpoint *other = &peer->endpoints[endpoint->link->index];
        if (other->connection.warned && machine_of(other) == machine_of(endpoint))
            return true;
    }
    return false;
}

/* The hub lets one PE speak for all, but it is likely to be out of reach if the peer is. */
void ism_endpoint_warn(struct ism_endpoint *endpoint)
{
    if (host_was_named(endpoint))
        return;
    const struct ism_link *link = endpoint->link;
    char buffer[384];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    add_failure(&text, endpoint);
    const struct ism_endpoint *carrier = ism_endpoint_carrier(endpoint);
    if (carrier == NULL || carrier == endpoint) {
        ism_log(ISM_LOG_WARN, "%s; no link is left, so PE %d waits for one to return", buffer,
                link->net->pe);
        return;
    }
    ism_text_add(&text, "; the traffic of PE %d moves to %s", link->net->pe,
                 carrier->link->device.name);
    char topic[32];
    snprintf(topic, sizeof topic, "link %" PRIx64,
             ism_digest(link->device.end.machine, link->index) +
                 ism_digest(machine_of(endpoint), endpoint->remote_link));
    ism_control_warn_once(link->net->config.control, topic, buffer);
}

static void end_job(const struct ism_endpoint *endpoint, bool has_waited)
{
    struct ism_net *net = endpoint->link->net;
    char buffer[640];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    add_failure(&text, endpoint);
    if (has_waited)
        ism_text_add(&text, ", and no link has returned within ISOMEM_OUTAGE_SECONDS=%g",
                     ism_seconds(net->config.settings->outage_time));
    if (endpoint->link->device.rdma && !endpoint->peer->has_answered)
        ism_add_locked_memory_hint(&text);
    ism_text_add(&text, "; check the device at both ends and the way between them, or leave it out "
                        "of ISOMEM_LINKS");
    net->has_failed = true;
    ism_control_fail(net->config.control, buffer);
}

static bool is_pinging(const struct ism_link_connection *connection)
{
    return connection->answered != connection->pinged;
}

static void ping(struct ism_endpoint *endpoint)
{
    endpoint->connection.wants_ping = true;
    ism_peer_mark_changing(endpoint->peer);
}

/* A ping's answer acknowledges every stream, and shows that all before the ping has arrived. */
static bool watch_stream(struct ism_endpoint *endpoint)
{
    struct ism_link_connection *connection = &endpoint->connection;
    const bool waits = endpoint->sent != endpoint->acked || endpoint->zero_copy_bytes != 0 ||
                       connection->unproven ||
                       connection->their_generation != connection->generation;
    const bool moved = endpoint->acked != endpoint->acked_at_watch;
    endpoint->acked_at_watch = endpoint->acked;
    connection->stale = waits && !moved ? connection->stale + 1 : 0;
    struct ism_endpoint *carrier = ism_endpoint_carrier(endpoint);
    if (connection->stale >= STALE_TICKS && carrier != NULL && !is_pinging(&carrier->connection)) {
        connection->stale = 0;
        ping(carrier);
    }
    return waits;
}

/* Our kernel may have seen the ping arrive just before the link failed, so it gets another. */
static void examine_tcp(struct ism_endpoint *endpoint)
{
    const struct ism_link_connection *connection = &endpoint->connection;
    ism_endpoint_watch_host(endpoint, !connection->established);
    if (connection->silent % ISM_TICKS_PER_SECOND == STALE_TICKS)
        ping(endpoint);
}

/* An adapter finds out by itself, but only once it is connected. Connecting takes the peer's
 * software, so until then the link is judged against the others. */
static void examine_rdma(struct ism_endpoint *endpoint, bool peer_was_heard)
{
    struct ism_link_connection *connection = &endpoint->connection;
    const struct ism_peer *peer = endpoint->peer;
    if (connection->state == ISM_LINK_RETURNING) {
        if (connection->silent >= ATTEMPT_TICKS && !connection->established)
            ism_endpoint_fail(endpoint, no_answer);
        return;
    }
    if (!endpoint->link->net->replays)
        return;
    if (ism_device_fault(&endpoint->link->device) != NULL)
        ism_endpoint_fail(endpoint, "the device was down");
    if (connection->established)
        return;
    connection->outrun += peer_was_heard;
    if (connection->outrun >= ISM_VERDICT_TICKS)
        ism_endpoint_fail(endpoint, "the other host does not answer on it");
    for (unsigned i = 0; i < peer->n_usable; i++)
        if (ism_endpoint_is_up(peer->usable[i]) && !is_pinging(&peer->usable[i]->connection))
            ping(peer->usable[i]);
}

static void try_again(struct ism_endpoint *endpoint)
{
    struct ism_link_connection *connection = &endpoint->connection;
    const bool rdma = endpoint->link->device.rdma;
    if (!rdma)
        ism_endpoint_watch_host(endpoint, true);
    const uint64_t waited = endpoint->link->net->ticks - connection->since;
    const size_t doublings = ism_min(connection->attempts, rdma ? 1 : LONGEST_RETRY_DOUBLINGS);
    if (waited < (uint64_t)SUSPECT_TICKS << doublings)
        return;
    /* Connecting through a device that is down would cost a descriptor, which UCX forgets. */
    if ((rdma || (!connection->host->lost && connection->host->heard_at > connection->since)) &&
        ism_device_fault(&endpoint->link->device) == NULL) {
        connection->attempts++;
        ism_endpoint_set_state(endpoint, ISM_LINK_RETURNING);
    }
}

/* Without replay a connection holds the only copy of its packets, so it is left to the kernel. With
 * it, the sockets have been aborted, and UCX gets time to see that: closing a connection that it
 * takes to be working can end the process. */
static void obey_verdict(struct ism_endpoint *endpoint)
{
    struct ism_link_connection *connection = &endpoint->connection;
    if (connection->host == NULL || !connection->host->lost)
        return;
    if (connection->state == ISM_LINK_UP && connection->away == 0) {
        connection->cause = no_answer;
        connection->unnoticed = STALE_TICKS + SUSPECT_TICKS + ISM_VERDICT_TICKS;
    }
    const bool is_due = connection->ucp_ep != NULL
                            ? connection->host->silent > ISM_VERDICT_TICKS + STALE_TICKS
                            : connection->state != ISM_LINK_DOWN;
    if (endpoint->link->net->replays && is_due)
        ism_endpoint_fail(endpoint, no_answer);
}

/* UCX answers a handshake over a connection of its own, and tells nobody if that fails. */
static void limit_tcp_attempt(struct ism_endpoint *endpoint)
{
    struct ism_link_connection *connection = &endpoint->connection;
    if (connection->state != ISM_LINK_RETURNING || connection->ucp_ep == NULL ||
        !connection->is_opening ||
        endpoint->link->net->ticks - connection->opened_at < ATTEMPT_TICKS)
        return;
    connection->has_stalled = true;
    ism_endpoint_fail(endpoint, no_answer);
}

static bool watch_connection(struct ism_endpoint *endpoint, bool peer_was_heard)
{
    struct ism_link_connection *connection = &endpoint->connection;
    connection->silent = is_pinging(connection) && !connection->heard ? connection->silent + 1 : 0;
    connection->heard = false;
    obey_verdict(endpoint);
    if (!endpoint->link->device.rdma)
        limit_tcp_attempt(endpoint);
    if (connection->error != NULL)
        return true;
    if (connection->state == ISM_LINK_DOWN)
        try_again(endpoint);
    else if (connection->silent >= SUSPECT_TICKS && endpoint->link->device.rdma)
        examine_rdma(endpoint, peer_was_heard);
    else if (connection->silent >= SUSPECT_TICKS)
        examine_tcp(endpoint);

    if (connection->state == ISM_LINK_RETURNING && connection->silent >= STALE_TICKS)
        connection->since = endpoint->link->net->ticks; /* its trial starts over */
    if (connection->state == ISM_LINK_RETURNING && !is_pinging(connection))
        ping(endpoint);
    return connection->state != ISM_LINK_UP || is_pinging(connection);
}

static void count_absence(struct ism_endpoint *endpoint)
{
    struct ism_link_connection *connection = &endpoint->connection;
    if (ism_endpoint_state(endpoint) == ISM_LINK_UP) {
        if (connection->warned)
            ism_log(ISM_LOG_INFO, "link %s to PE %d is in use again", endpoint->link->device.name,
                    endpoint->peer->pe);
        connection->away = connection->unnoticed = 0;
        connection->warned = false;
        connection->cause = NULL;
    } else if (++connection->away >= GRACE_TICKS && endpoint->acked < endpoint->irreplaceable) {
        end_job(endpoint, false);
    } else if (connection->away >= GRACE_TICKS && !connection->warned) {
        ism_endpoint_warn(endpoint);
        connection->warned = true;
    }
}

/* A host that answers, with a connection that waits to be accepted, has a PE that is stopped. */
static bool may_reach(const struct ism_endpoint *endpoint)
{
    const struct ism_link_connection *connection = &endpoint->connection;
    const bool is_trying = connection->state == ISM_LINK_RETURNING && connection->error == NULL;
    if (connection->away < GRACE_TICKS)
        return true;
    if (endpoint->link->device.rdma)
        return is_trying && connection->established;
    return (is_trying || connection->has_stalled) &&
           (connection->host == NULL || !connection->host->lost);
}

static void limit_outage(const struct ism_net *net, const struct ism_peer *peer)
{
    const uint64_t limit = net->config.settings->outage_time;
    const struct ism_endpoint *last = NULL;
    for (unsigned i = 0; i < peer->n_usable; i++) {
        const struct ism_link_connection *connection = &peer->usable[i]->connection;
        if (may_reach(peer->usable[i]) || limit == 0 ||
            (connection->unnoticed + connection->away) * tick < limit)
            return;
        if (last == NULL || connection->away < last->connection.away)
            last = peer->usable[i];
    }
    if (last != NULL)
        end_job(last, true);
}

/* False once all is known to have arrived, and every link is up. */
static bool watch_peer(struct ism_net *net, struct ism_peer *peer)
{
    bool heard = false;
    for (unsigned i = 0; i < peer->n_usable; i++)
        heard |= peer->usable[i]->connection.heard;
    bool goes_on = false;
    for (unsigned i = 0; i < peer->n_usable && !net->has_failed; i++) {
        struct ism_endpoint *endpoint = peer->usable[i];
        goes_on |= watch_stream(endpoint);
        goes_on |= watch_connection(endpoint, heard);
        if (endpoint->n_lost != 0)
            ism_peer_mark_changing(peer);
        ism_net_fail_over(net);
        count_absence(endpoint);
    }
    if (!net->has_failed)
        limit_outage(net, peer);
    return goes_on;
}

void ism_net_watch(struct ism_net *net, uint64_t now)
{
    net->watch_at = ism_max(net->watch_at + tick, now + tick / 2);
    net->ticks++;
    net->watching = false;
    if (net->has_failed || net->closing || net->config.waits->abandoned)
        return;
    bool goes_on = false;
    for (unsigned i = 0; i < net->n_links; i++)
        goes_on |= ism_link_watch_hosts(&net->links[i]);
    for (struct ism_peer *peer = net->all; peer != NULL; peer = peer->next)
        goes_on |= watch_peer(net, peer);
    net->watching |= goes_on;
}
