#include "control/framed_socket.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/numbers.h"
#include "control/socket.h"

enum {
    USUAL_CAPACITY = 512
};

struct ism_queued {
    struct ism_queued *next;
    struct ism_frame frame;
    struct ism_blob *payload; /* NULL if empty */
    size_t sent;              /* of the frame and the payload together */
};

struct ism_blob *ism_blob_create(const void *data, size_t size)
{
    struct ism_blob *blob = malloc(sizeof *blob + size);
    if (blob == NULL)
        return NULL;
    blob->references = 1;
    blob->size = size;
    if (data != NULL)
        memcpy(blob->data, data, size);
    return blob;
}

void ism_blob_release(struct ism_blob *blob)
{
    if (blob != NULL && --blob->references == 0)
        free(blob);
}

struct ism_framed_socket ism_framed_socket_over(int fd, size_t payload_max)
{
    return (struct ism_framed_socket){.fd = fd, .payload_max = payload_max};
}

static void drop_first(struct ism_framed_socket *socket)
{
    struct ism_queued *queued = socket->first;
    socket->first = queued->next;
    ism_blob_release(queued->payload);
    free(queued);
}

void ism_framed_socket_close(struct ism_framed_socket *socket)
{
    while (socket->first != NULL)
        drop_first(socket);
    if (socket->cipher != NULL)
        socket->cipher->destroy(socket->cipher);
    ism_socket_close(socket->fd);
    free(socket->input);
    *socket = ism_framed_socket_over(-1, 0);
}

/* Wakes the reader, who still gets what has arrived and then finds the end. */
static void disconnect(struct ism_framed_socket *socket, int error)
{
    if (socket->error == 0 && error != EPIPE && error != ECONNRESET)
        socket->error = error;
    socket->was_reset = true;
    shutdown(socket->fd, SHUT_RDWR);
    while (socket->first != NULL)
        drop_first(socket);
}

static ssize_t write_some(struct ism_framed_socket *socket, struct ism_queued *queued)
{
    struct iovec parts[2];
    size_t count = 0;
    const size_t of_frame = ism_min(queued->sent, sizeof queued->frame);
    const size_t of_payload = queued->sent - of_frame;
    if (of_frame < sizeof queued->frame)
        parts[count++] =
            (struct iovec){(char *)&queued->frame + of_frame, sizeof queued->frame - of_frame};
    if (queued->payload != NULL)
        parts[count++] =
            (struct iovec){queued->payload->data + of_payload, queued->frame.size - of_payload};
    if (socket->cipher != NULL && count > 0)
        return socket->cipher->write(socket->cipher, parts[0].iov_base, parts[0].iov_len);
    const struct msghdr header = {.msg_iov = parts, .msg_iovlen = (uint8_t)count};
    return sendmsg(socket->fd, &header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool ism_framed_socket_flush(struct ism_framed_socket *socket)
{
    while (socket->first != NULL) {
        struct ism_queued *queued = socket->first;
        const ssize_t written = write_some(socket, queued);
        if (written < 0 && (errno == EAGAIN || errno == EINTR))
            return false;
        if (written < 0) {
            disconnect(socket, errno);
            break;
        }
        queued->sent += (size_t)written;
        if (queued->sent == sizeof queued->frame + queued->frame.size)
            drop_first(socket);
    }
    return true;
}

void ism_framed_socket_send_blob(struct ism_framed_socket *socket,
                                 struct ism_control_message header, struct ism_blob *payload)
{
    struct ism_queued *queued = malloc(sizeof *queued);
    if (queued == NULL) {
        disconnect(socket, ENOMEM);
        return;
    }
    *queued =
        (struct ism_queued){.frame = {.type = header.type, .id = header.id, .value = header.value}};
    if (payload != NULL && payload->size > 0) {
        payload->references++;
        queued->payload = payload;
        queued->frame.size = (uint32_t)payload->size;
    }
    if (socket->first == NULL)
        socket->first = queued;
    else
        socket->last->next = queued;
    socket->last = queued;
    ism_framed_socket_flush(socket);
}

void ism_framed_socket_send(struct ism_framed_socket *socket, struct ism_control_message message)
{
    struct ism_blob *payload = ism_blob_create(message.data, message.size);
    if (payload == NULL)
        disconnect(socket, ENOMEM);
    else
        ism_framed_socket_send_blob(socket, message, payload);
    ism_blob_release(payload);
}

/* Moves the unread bytes to the front of a buffer that holds `needed`, and no more than that after
 * a large message. */
static bool make_room(struct ism_framed_socket *socket, size_t needed)
{
    if (socket->begin > 0) {
        memmove(socket->input, socket->input + socket->begin, socket->end - socket->begin);
        socket->end -= socket->begin;
        socket->begin = 0;
    }
    const size_t capacity = ism_max(needed, USUAL_CAPACITY);
    if (capacity == socket->capacity)
        return true;
    unsigned char *input = realloc(socket->input, capacity);
    if (input == NULL)
        return false;
    socket->input = input;
    socket->capacity = capacity;
    return true;
}

static enum ism_receipt ended(struct ism_framed_socket *socket, int error)
{
    if (socket->error == 0 && error != ECONNRESET)
        socket->error = error;
    socket->was_reset |= error != 0;
    return ISM_DISCONNECTED;
}

static ssize_t read_some(struct ism_framed_socket *socket, void *space, size_t size)
{
    if (socket->cipher == NULL)
        return socket->over_ip ? ism_socket_receive(socket->fd, space, size, &socket->fatal_signal)
                               : recv(socket->fd, space, size, MSG_DONTWAIT);
    const ssize_t got = socket->cipher->read(socket->cipher, space, size);
    socket->fatal_signal = socket->cipher->fatal_signal;
    return got;
}

enum ism_receipt ism_framed_socket_receive(struct ism_framed_socket *socket,
                                           struct ism_control_message *message)
{
    for (;;) {
        struct ism_frame frame;
        size_t needed = sizeof frame;
        if (socket->end - socket->begin >= needed) {
            const unsigned char *start = socket->input + socket->begin;
            memcpy(&frame, start, sizeof frame);
            if (frame.type == 0 || frame.type >= ISM_MESSAGE_TYPE_END ||
                frame.size > socket->payload_max)
                return ended(socket, EPROTO);
            needed += frame.size;
            if (socket->end - socket->begin >= needed) {
                *message =
                    (struct ism_control_message){(enum ism_message_type)frame.type, frame.id,
                                                 frame.value, start + sizeof frame, frame.size};
                socket->begin += needed;
                return ISM_RECEIVED;
            }
        }
        if (!make_room(socket, needed))
            return ended(socket, ENOMEM);
        const ssize_t got =
            read_some(socket, socket->input + socket->end, socket->capacity - socket->end);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return ISM_NOTHING_YET;
        if (got <= 0)
            return ended(socket, got == 0 ? 0 : errno);
        socket->end += (size_t)got;
    }
}

struct ism_control_message ism_text_message(enum ism_message_type type, int value, const char *text)
{
    return (struct ism_control_message){
        .type = type, .value = value, .data = text, .size = strnlen(text, ISM_REASON_MAX - 1)};
}

void ism_message_text(const struct ism_control_message *message, char *text, size_t capacity)
{
    const unsigned char *bytes = message->data;
    const size_t length = ism_min(message->size, capacity - 1);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(bytes[i] < ' ' || bytes[i] == 0x7f ? ' ' : bytes[i]);
    text[length] = '\0';
}
