#include "bootstrap/connect.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "control/socket.h"

#define HEAD_START (100 * ISM_MILLISECOND)
#define TIME_PER_CONNECT (3 * ISM_SECOND)

/* Dialling a free port of one's own host can be given that very port, and then reaches itself. */
static bool reached_itself(int fd)
{
    struct sockaddr_storage own = {0};
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof own;
    if (getsockname(fd, (struct sockaddr *)&own, &size) != 0 ||
        getpeername(fd, (struct sockaddr *)&peer, &size) != 0 || memcmp(&own, &peer, size) != 0)
        return false;
    const struct linger at_once = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    return true;
}

static void give_up(struct ism_connector *connector, int index, int error)
{
    ism_socket_close(connector->pending[index].fd);
    connector->pending[index].fd = -1;
    connector->errors[index] = error;
}

static void start_next(struct ism_connector *connector)
{
    const int index = connector->n_started++;
    const int fd = ism_socket_dial(&connector->addresses->list[index]);
    connector->pending[index] = (struct pollfd){.fd = fd, .events = POLLOUT};
    connector->started_at = ism_now();
    if (fd < 0)
        give_up(connector, index, errno);
}

/* The connection, if it has succeeded. */
static int settle(struct ism_connector *connector, int index)
{
    const int fd = connector->pending[index].fd;
    if (fd < 0 || connector->pending[index].revents == 0)
        return -1;
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0 || reached_itself(fd)) {
        give_up(connector, index, error != 0 ? error : ECONNREFUSED);
        return -1;
    }
    connector->pending[index].fd = -1;
    return fd;
}

static bool has_pending(const struct ism_connector *connector)
{
    for (int i = 0; i < connector->n_started; i++)
        if (connector->pending[i].fd >= 0)
            return true;
    return false;
}

int ism_connector_next(struct ism_connector *connector, uint64_t deadline, int *index)
{
    for (;;) {
        const bool more = connector->n_started < connector->addresses->count;
        if (!more && !has_pending(connector))
            return -1;
        const uint64_t due =
            ism_earlier(deadline, connector->started_at + (more ? HEAD_START : TIME_PER_CONNECT));
        if (has_pending(connector) && poll(connector->pending, (nfds_t)connector->n_started,
                                           ism_milliseconds_until(due)) > 0) {
            for (*index = 0; *index < connector->n_started; ++*index) {
                const int fd = settle(connector, *index);
                if (fd >= 0)
                    return fd;
            }
        } else if (more && (!has_pending(connector) || ism_now() >= due)) {
            start_next(connector);
        } else if (ism_now() >= due) {
            return -1;
        }
    }
}

void ism_connector_close(struct ism_connector *connector)
{
    for (int i = 0; i < connector->n_started; i++)
        if (connector->pending[i].fd >= 0)
            give_up(connector, i, ETIMEDOUT);
}
