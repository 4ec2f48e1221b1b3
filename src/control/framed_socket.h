/* Framed messages over one stream socket. No call blocks, and none is thread-safe. */
#ifndef ISM_CONTROL_FRAMED_SOCKET_H
#define ISM_CONTROL_FRAMED_SOCKET_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "control/protocol.h"

/* Bytes that any number of framed sockets send without a copy each. */
struct ism_blob {
    size_t references;
    size_t size;
    unsigned char data[];
};

/* Copies `data` unless it is NULL. NULL when out of memory. */
struct ism_blob *ism_blob_create(const void *data, size_t size);
void ism_blob_release(struct ism_blob *blob);

/* What stands between a framed socket and its socket, such as TLS. Results are as of recv and send.
 */
struct ism_cipher {
    ssize_t (*read)(struct ism_cipher *cipher, void *data, size_t size);
    ssize_t (*write)(struct ism_cipher *cipher, const void *data, size_t size);
    void (*destroy)(struct ism_cipher *cipher);
    int fatal_signal; /* from ism_socket_receive, with which it reads the socket */
};

struct ism_framed_socket {
    int fd; /* -1 once closed */
    struct ism_cipher *cipher;
    size_t payload_max;
    bool over_ip;
    int error;        /* why the connection ended; 0 if the peer closed it */
    bool was_reset;   /* rather than closed in order, or it cannot be told */
    int fatal_signal; /* the signal that the peer died of, if it could tell */

    unsigned char *input;
    size_t capacity;
    size_t begin;
    size_t end;
    struct ism_queued *first;
    struct ism_queued *last;
};

/* A message of the control channel. */
struct ism_control_message {
    enum ism_message_type type;
    uint32_t id;
    int32_t value;
    const void *data; /* unaligned; of a received message, valid until the next receive */
    size_t size;
};

enum ism_receipt {
    ISM_RECEIVED,
    ISM_NOTHING_YET,
    ISM_DISCONNECTED /* `error` is EPROTO if what came was not a frame */
};

/* Takes the descriptor over. */
struct ism_framed_socket ism_framed_socket_over(int fd, size_t payload_max);
void ism_framed_socket_close(struct ism_framed_socket *socket);

/* Sends what the socket takes and queues the rest. A failure shows at the next receive. */
void ism_framed_socket_send(struct ism_framed_socket *socket, struct ism_control_message message);
void ism_framed_socket_send_blob(struct ism_framed_socket *socket,
                                 struct ism_control_message header, struct ism_blob *payload);

/* True once nothing is queued. */
bool ism_framed_socket_flush(struct ism_framed_socket *socket);

/* Repeat until it yields no message: more may be buffered, where poll does not see it. */
enum ism_receipt ism_framed_socket_receive(struct ism_framed_socket *socket,
                                           struct ism_control_message *message);

/* A message that carries text. */
struct ism_control_message ism_text_message(enum ism_message_type type, int value,
                                            const char *text);

/* Copies a message's text with a terminator, and without control characters. */
void ism_message_text(const struct ism_control_message *message, char *text, size_t capacity);

#endif
