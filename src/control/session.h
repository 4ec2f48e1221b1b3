/* The messages between one PE and its hub, over connections that come and go.
 *
 * Every message goes over every connection, and the receiver takes the first copy. So the loss of
 * one link delays nothing. Messages are kept until the peer confirms them, and a new connection
 * starts with those. docs/control.md lists the states. No call blocks, and none is thread-safe. */
#ifndef ISM_CONTROL_SESSION_H
#define ISM_CONTROL_SESSION_H

#include <poll.h>

#include "control/framed_socket.h"
#include "control/loop.h"

enum {
    ISM_MAX_CONNECTIONS = 4 /* two in use, and the two that they replace */
};

struct ism_session_connection {
    struct ism_framed_socket socket; /* fd is -1 in a free slot */
    struct ism_watch watch;
    bool sends;       /* our RESUME is out, and our RETIRE is not */
    bool confirmed;   /* the peer's RESUME has come, so its end says something about the peer */
    bool retired;     /* the peer will close it */
    bool stale;       /* it has been silent, and TCP may now wait long between its tries */
    uint32_t next;    /* the number of the message that it brings next */
    uint32_t packets; /* that the kernel had received at the last check */
    uint64_t heard_at;
    uint64_t
        silence; /* at the last check; a process that was stopped must not judge by the clock */
    int address; /* on a PE: which of the hub's it leads to */
};

struct ism_session {
    struct ism_session_connection connections[ISM_MAX_CONNECTIONS];
    int loop; /* that watches the connections; -1 if the owner polls them */
    bool over_ip;
    bool watches_for_room; /* the owner wants an event whenever it could write */
    size_t payload_max;
    uint64_t outage_time;
    struct sockaddr_storage peer; /* of the first connection, if that leads to another host */

    /* Messages are numbered from 0 in each direction, modulo 2^32. */
    uint32_t received;
    uint32_t confirmed_received;
    size_t unconfirmed_bytes;
    uint32_t first_kept;
    struct ism_kept_message *oldest;
    struct ism_kept_message *newest;
    size_t reading; /* the connection */

    uint64_t heard_at;
    uint64_t closed_at; /* when a connection ended, if that may have been the peer's death */
    bool awaits_return; /* after a doubtful end, although outages have no limit */
    bool ended;
    int error;        /* why; 0 if the peer closed it */
    int fatal_signal; /* that the peer died of, if it could tell */
};

struct ism_session_config {
    size_t payload_max;
    uint64_t outage_time;
    int loop;
    struct ism_watch watch; /* for every connection */
};

/* Without a connection, until ism_session_start. */
void ism_session_init(struct ism_session *session);

/* Takes over the first connection. False with errno set if the loop cannot watch it. */
bool ism_session_start(struct ism_session *session, struct ism_framed_socket socket,
                       const struct ism_session_config *config);
void ism_session_close(struct ism_session *session);

/* Takes over a further connection, or closes it and returns NULL if there is no room. The end that
 * has dialled speaks first. */
struct ism_session_connection *ism_session_add(struct ism_session *session,
                                               struct ism_framed_socket socket, bool has_dialled);
bool ism_session_has_room(const struct ism_session *session);

/* Has the peer close a connection, which it then does not take for our death. */
void ism_session_retire(struct ism_session *session, struct ism_session_connection *connection);

/* As for a framed socket. */
void ism_session_send(struct ism_session *session, struct ism_control_message message);
void ism_session_send_blob(struct ism_session *session, struct ism_control_message header,
                           struct ism_blob *payload);
enum ism_receipt ism_session_receive(struct ism_session *session,
                                     struct ism_control_message *message);

/* True once the kernel has taken everything, on at least one connection. */
bool ism_session_flush(struct ism_session *session);

/* Whether a connection in use has never been silent for long. */
bool ism_session_is_healthy(const struct ism_session *session);

bool ism_session_has_connection(const struct ism_session *session);

/* Fills up to ISM_MAX_CONNECTIONS entries with the connections that have something to write, or if
 * `to_read` with all, and returns their number. */
size_t ism_session_list(const struct ism_session *session, bool to_read, struct pollfd *fds);

/* Ends every connection in both directions, which wakes whoever polls them. */
void ism_session_shut_down(struct ism_session *session);

/* Whether the peer's kernel has everything. */
bool ism_session_is_delivered(const struct ism_session *session);

/* Call about once a second, over IP. Sets `ended` if the peer has been out of reach for too long.
 */
void ism_session_check(struct ism_session *session, uint64_t now);

#endif
