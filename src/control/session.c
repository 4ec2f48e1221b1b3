#include "control/session.h"

#include <errno.h>
#include <stdlib.h>

#include "base/ip_address.h"

/* The kernel probes an idle connection after two seconds, and then every second. */
#define PROBE_TIME (3 * ISM_SECOND)
#define STALE_AFTER (4 * ISM_SECOND)
/* A kernel may give up a connection that is silent for longer, and answer with a reset. */
#define DOUBTFUL_AFTER (10 * ISM_SECOND)
#define DROPPED_AFTER (20 * ISM_SECOND)
/* How long a peer has to come back after such a reset, if outages have no limit. */
#define TIME_TO_RETURN (30 * ISM_SECOND)

/* They bound what the peer keeps for us. */
enum {
    CONFIRM_AFTER_MESSAGES = 32,
    CONFIRM_AFTER_BYTES = 64 << 10
};

struct ism_kept_message {
    struct ism_kept_message *next;
    struct ism_control_message header;
    struct ism_blob *payload;
};

static struct ism_session_connection *last_of(struct ism_session *session)
{
    return &session->connections[ISM_MAX_CONNECTIONS - 1];
}

static bool is_open(const struct ism_session_connection *connection)
{
    return connection->socket.fd >= 0;
}

static bool watch(const struct ism_session *session, struct ism_session_connection *connection)
{
    const bool writes = connection->socket.first != NULL || session->watches_for_room;
    return session->loop < 0 ||
           ism_loop_watch(session->loop, connection->socket.fd, &connection->watch,
                          EPOLLIN | (writes ? EPOLLOUT : 0));
}

static void drop(const struct ism_session *session, struct ism_session_connection *connection)
{
    if (session->loop >= 0)
        ism_loop_watch(session->loop, connection->socket.fd, &connection->watch, 0);
    ism_framed_socket_close(&connection->socket);
    *connection = (struct ism_session_connection){.socket.fd = -1, .watch = connection->watch};
}

static void end(struct ism_session *session, int error)
{
    if (!session->ended)
        session->error = error;
    session->ended = true;
}

void ism_session_init(struct ism_session *session)
{
    *session = (struct ism_session){.loop = -1};
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++)
        each->socket.fd = -1;
}

static bool plug_in(struct ism_session *session, struct ism_session_connection *connection,
                    struct ism_framed_socket socket)
{
    connection->socket = socket;
    connection->socket.payload_max = session->payload_max;
    session->heard_at = connection->heard_at = ism_now();
    return watch(session, connection);
}

bool ism_session_start(struct ism_session *session, struct ism_framed_socket socket,
                       const struct ism_session_config *config)
{
    session->loop = config->loop;
    session->over_ip = socket.over_ip;
    if (socket.over_ip && !ism_connection_is_local(socket.fd))
        session->peer = ism_peer_address_of(socket.fd);
    session->payload_max = config->payload_max;
    session->outage_time = config->outage_time;
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++)
        each->watch = config->watch;
    session->connections[0].sends = session->connections[0].confirmed = true;
    return plug_in(session, &session->connections[0], socket);
}

static void forget_oldest(struct ism_session *session)
{
    struct ism_kept_message *kept = session->oldest;
    session->oldest = kept->next;
    session->first_kept++;
    ism_blob_release(kept->payload);
    free(kept);
}

void ism_session_close(struct ism_session *session)
{
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++)
        if (is_open(each))
            drop(session, each);
    while (session->oldest != NULL)
        forget_oldest(session);
}

static void send_on(const struct ism_session *session, struct ism_session_connection *connection,
                    struct ism_control_message header, struct ism_blob *payload)
{
    ism_framed_socket_send_blob(&connection->socket, header, payload);
    watch(session, connection);
}

static void send_on_all(struct ism_session *session, struct ism_control_message header,
                        struct ism_blob *payload)
{
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++)
        if (each->sends)
            send_on(session, each, header, payload);
}

static void resume(const struct ism_session *session, struct ism_session_connection *connection)
{
    connection->sends = true;
    send_on(session, connection,
            (struct ism_control_message){.type = ISM_MESSAGE_RESUME, .id = session->first_kept},
            NULL);
    send_on(session, connection,
            (struct ism_control_message){.type = ISM_MESSAGE_CONFIRM, .id = session->received},
            NULL);
    for (const struct ism_kept_message *kept = session->oldest; kept != NULL; kept = kept->next)
        send_on(session, connection, kept->header, kept->payload);
}

/* A free slot, or one whose connection the peer will not miss; else ISM_MAX_CONNECTIONS. */
static size_t find_room(const struct ism_session *session, bool has_dialled)
{
    size_t found = ISM_MAX_CONNECTIONS;
    for (size_t i = 0; i < ISM_MAX_CONNECTIONS; i++) {
        const struct ism_session_connection *each = &session->connections[i];
        if (!is_open(each))
            return i;
        if (each->silence >= DROPPED_AFTER || (!has_dialled && !each->confirmed))
            found = i;
    }
    return found;
}

bool ism_session_has_room(const struct ism_session *session)
{
    return find_room(session, true) < ISM_MAX_CONNECTIONS;
}

/* Without a FIN, which could arrive much later. */
static void abort_connection(const struct ism_session *session,
                             struct ism_session_connection *connection)
{
    const struct linger at_once = {.l_onoff = 1};
    setsockopt(connection->socket.fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    drop(session, connection);
}

struct ism_session_connection *ism_session_add(struct ism_session *session,
                                               struct ism_framed_socket socket, bool has_dialled)
{
    const size_t slot = find_room(session, has_dialled);
    if (slot == ISM_MAX_CONNECTIONS) {
        ism_framed_socket_close(&socket);
        return NULL;
    }
    struct ism_session_connection *connection = &session->connections[slot];
    if (is_open(connection))
        abort_connection(session, connection);
    if (!plug_in(session, connection, socket)) {
        drop(session, connection);
        return NULL;
    }
    if (has_dialled)
        resume(session, connection);
    return connection;
}

void ism_session_retire(struct ism_session *session, struct ism_session_connection *connection)
{
    connection->sends = false;
    connection->retired = true;
    send_on(session, connection, (struct ism_control_message){.type = ISM_MESSAGE_RETIRE}, NULL);
}

void ism_session_shut_down(struct ism_session *session)
{
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++)
        if (is_open(each))
            shutdown(each->socket.fd, SHUT_RDWR);
}

/* The owner finds the end at its next receive. */
static void run_out_of_memory(struct ism_session *session)
{
    end(session, ENOMEM);
    ism_session_shut_down(session);
}

void ism_session_send_blob(struct ism_session *session, struct ism_control_message header,
                           struct ism_blob *payload)
{
    if (session->over_ip) {
        struct ism_kept_message *kept = malloc(sizeof *kept);
        if (kept == NULL) {
            run_out_of_memory(session);
            return;
        }
        *kept = (struct ism_kept_message){.header = header, .payload = payload};
        if (payload != NULL)
            payload->references++;
        *(session->oldest != NULL ? &session->newest->next : &session->oldest) = kept;
        session->newest = kept;
    }
    send_on_all(session, header, payload);
}

void ism_session_send(struct ism_session *session, struct ism_control_message message)
{
    struct ism_blob *payload = ism_blob_create(message.data, message.size);
    if (payload == NULL)
        run_out_of_memory(session);
    else
        ism_session_send_blob(session, message, payload);
    ism_blob_release(payload);
}

bool ism_session_flush(struct ism_session *session)
{
    bool flushed = false;
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++) {
        if (is_open(each)) {
            flushed |= ism_framed_socket_flush(&each->socket) && each->sends;
            watch(session, each);
        }
    }
    return flushed;
}

bool ism_session_is_healthy(const struct ism_session *session)
{
    for (size_t i = 0; i < ISM_MAX_CONNECTIONS; i++)
        if (session->connections[i].sends && !session->connections[i].stale)
            return true;
    return false;
}

bool ism_session_has_connection(const struct ism_session *session)
{
    struct pollfd fds[ISM_MAX_CONNECTIONS];
    return ism_session_list(session, true, fds) > 0;
}

size_t ism_session_list(const struct ism_session *session, bool to_read, struct pollfd *fds)
{
    size_t count = 0;
    for (size_t i = 0; i < ISM_MAX_CONNECTIONS; i++) {
        const struct ism_framed_socket *socket = &session->connections[i].socket;
        const int events = (to_read ? POLLIN : 0) | (socket->first != NULL ? POLLOUT : 0);
        if (socket->fd >= 0 && events != 0)
            fds[count++] = (struct pollfd){.fd = socket->fd, .events = (short)events};
    }
    return count;
}

bool ism_session_is_delivered(const struct ism_session *session)
{
    for (size_t i = 0; i < ISM_MAX_CONNECTIONS; i++) {
        const struct ism_session_connection *each = &session->connections[i];
        if (each->sends && each->socket.first == NULL && ism_socket_is_drained(each->socket.fd))
            return true;
    }
    return false;
}

static bool has_answering(struct ism_session *session)
{
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++)
        if (each->confirmed && !each->retired && each->silence < STALE_AFTER)
            return true;
    return false;
}

/* Only the peer's death closes a connection in use. A reset may instead mean that the peer has
 * given up this one connection: after a long silence, or while another still answers. */
static void judge_end(struct ism_session *session, struct ism_session_connection *connection)
{
    const struct ism_session_connection was = *connection;
    const int error = was.socket.error;
    const bool in_use = was.confirmed && !was.retired;
    drop(session, connection);
    if (was.socket.fatal_signal != 0)
        session->fatal_signal = was.socket.fatal_signal;
    if (!session->over_ip || was.socket.fatal_signal != 0 ||
        (in_use && (!was.socket.was_reset || error == EPROTO || error == ENOMEM)))
        end(session, error);
    if (session->ended || !in_use || error != 0)
        return;
    if (was.silence < DOUBTFUL_AFTER) {
        session->closed_at = ism_now(); /* judged once the other connections have been read */
    } else if (session->outage_time == 0 && !has_answering(session)) {
        session->heard_at = ism_now();
        session->awaits_return = true;
    }
}

static bool is_before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

static void count_received(struct ism_session *session, size_t size)
{
    session->received++;
    session->unconfirmed_bytes += size;
    if (!session->over_ip ||
        (session->received - session->confirmed_received < CONFIRM_AFTER_MESSAGES &&
         session->unconfirmed_bytes < CONFIRM_AFTER_BYTES))
        return;
    session->confirmed_received = session->received;
    session->unconfirmed_bytes = 0;
    send_on_all(session,
                (struct ism_control_message){.type = ISM_MESSAGE_CONFIRM, .id = session->received},
                NULL);
}

/* True if the message is news for the owner. */
static bool take(struct ism_session *session, struct ism_session_connection *connection,
                 const struct ism_control_message *message)
{
    if (message->type == ISM_MESSAGE_RESUME && !connection->confirmed &&
        !is_before(session->received, message->id)) {
        connection->confirmed = true;
        connection->next = message->id;
        session->awaits_return = false;
        if (!connection->sends && !connection->retired)
            resume(session, connection);
    } else if (!connection->confirmed ||
               (message->type == ISM_MESSAGE_RETIRE && session->over_ip)) {
        drop(session, connection);
    } else if (message->type == ISM_MESSAGE_CONFIRM) {
        while (session->oldest != NULL && is_before(session->first_kept, message->id))
            forget_oldest(session);
    } else if (connection->next++ == session->received) {
        count_received(session, message->size);
        return true;
    }
    return false;
}

enum ism_receipt ism_session_receive(struct ism_session *session,
                                     struct ism_control_message *message)
{
    while (session->reading < ISM_MAX_CONNECTIONS) {
        struct ism_session_connection *connection = &session->connections[session->reading];
        const enum ism_receipt receipt =
            is_open(connection) ? ism_framed_socket_receive(&connection->socket, message)
                                : ISM_NOTHING_YET;
        if (receipt == ISM_NOTHING_YET) {
            session->reading++;
        } else if (receipt == ISM_DISCONNECTED) {
            judge_end(session, connection);
            session->reading = 0; /* one that was read before may now hold the peer's last words */
        } else if (take(session, connection, message)) {
            return ISM_RECEIVED;
        }
    }
    session->reading = 0;
    if (session->closed_at != 0 && !has_answering(session))
        end(session, 0);
    return session->ended ? ISM_DISCONNECTED : ISM_NOTHING_YET;
}

/* Any packet counts, a probe or its answer too. They come from the peer's kernel, so a process that
 * is stopped is not silent. */
static void listen_to(struct ism_session_connection *connection, uint64_t now)
{
    if (ism_socket_has_heard(connection->socket.fd, &connection->packets))
        connection->heard_at = now;
    connection->silence = now > connection->heard_at ? now - connection->heard_at : 0;
    connection->stale |= connection->silence >= STALE_AFTER;
}

static bool is_out_of_reach(const struct ism_session *session, uint64_t now)
{
    const uint64_t limit = session->awaits_return ? TIME_TO_RETURN : session->outage_time;
    const uint64_t deadline = ism_deadline(session->heard_at + PROBE_TIME, limit);
    return deadline != 0 && now >= deadline;
}

/* A congested switch can starve one connection for long, while others to that host get through. */
static void listen_to_host(struct ism_session *session, uint64_t now)
{
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++) {
        const uint64_t silence = is_open(each) ? ism_socket_host_silence(each->socket.fd) : now;
        if (silence < now && now - silence > session->heard_at)
            session->heard_at = now - silence;
    }
}

void ism_session_check(struct ism_session *session, uint64_t now)
{
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++) {
        if (is_open(each))
            listen_to(each, now);
        if (each->heard_at > session->heard_at)
            session->heard_at = each->heard_at;
    }
    const bool answers = has_answering(session);
    for (struct ism_session_connection *each = session->connections; each <= last_of(session);
         each++)
        if (answers && each->silence >= DROPPED_AFTER) /* or its queue would grow for ever */
            abort_connection(session, each);

    /* The connection that seemed to answer when another ended may just have been cut. */
    if (session->closed_at != 0 && session->heard_at > session->closed_at + PROBE_TIME / 2)
        session->closed_at = 0;
    if (session->closed_at != 0 && now >= session->heard_at + STALE_AFTER)
        end(session, 0);
    if (is_out_of_reach(session, now))
        listen_to_host(session, now);
    if (is_out_of_reach(session, now))
        end(session, session->awaits_return ? 0 : ETIMEDOUT);
}
