#include "control/redial.h"

#include "base/ip_address.h"
#include "base/log.h"
#include "control/client.h"

#define TIME_TO_CONNECT (1500 * ISM_MILLISECOND) /* for two tries of the kernel's */
#define TIME_TO_GREET (3 * ISM_SECOND)
#define SHORTEST_PAUSE (500 * ISM_MILLISECOND)
#define LONGEST_PAUSE (30 * ISM_SECOND)
#define HEAD_START_PER_PE (2 * ISM_MILLISECOND) /* so that the hub is not stormed */

static bool is_fresh(const struct ism_session_connection *connection)
{
    return connection->sends && !connection->stale;
}

/* To `address`, or to any if that is negative. */
static int count_fresh(const struct ism_session *session, int address, bool confirmed_only)
{
    int count = 0;
    for (size_t i = 0; i < ISM_MAX_CONNECTIONS; i++) {
        const struct ism_session_connection *each = &session->connections[i];
        count += is_fresh(each) && (address < 0 || each->address == address) &&
                 (each->confirmed || !confirmed_only);
    }
    return count;
}

static void retire_replaced(struct ism_session *session, int wanted)
{
    for (size_t i = 0; i < ISM_MAX_CONNECTIONS; i++) {
        struct ism_session_connection *each = &session->connections[i];
        if (each->sends && each->stale &&
            (count_fresh(session, each->address, true) > 0 ||
             count_fresh(session, -1, true) >= wanted))
            ism_session_retire(session, each);
    }
}

void ism_redial_stop(struct ism_redial *redial)
{
    while (redial->n_pending > 0)
        ism_socket_close(redial->pending[--redial->n_pending].fd);
}

static void dial_unused(struct ism_control *control)
{
    struct ism_redial *redial = &control->redial;
    for (int i = 0; i < control->n_hub_addresses && redial->n_pending < ISM_MAX_DIALS; i++) {
        if (count_fresh(&control->session, i, false) > 0)
            continue;
        const int fd = ism_socket_dial(&control->hub_addresses[i]);
        if (fd >= 0) {
            redial->addresses[redial->n_pending] = i;
            redial->pending[redial->n_pending++] = (struct pollfd){.fd = fd, .events = POLLOUT};
        }
    }
}

static bool hub_is_remote(const struct ism_control *control)
{
    return control->session.peer.ss_family != AF_UNSPEC;
}

static bool is_connected(const struct ism_control *control, int fd)
{
    int error = 0;
    socklen_t size = sizeof error;
    /* An address that the hub's host has in common with this one leads nowhere. */
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 && error == 0 &&
           !(hub_is_remote(control) && ism_connection_is_local(fd));
}

static bool greet(struct ism_control *control, int fd, int address)
{
    struct ism_framed_socket socket;
    pthread_mutex_unlock(&control->lock);
    const bool admitted = control->greet(control, fd, ism_now() + TIME_TO_GREET, &socket);
    pthread_mutex_lock(&control->lock);
    if (!admitted)
        return false;
    struct ism_session_connection *connection = ism_session_add(&control->session, socket, true);
    if (connection == NULL)
        return false;
    connection->address = address;
    ism_log(ISM_LOG_INFO, "the control channel has a new connection to PE %d, at %s",
            control->hub_pe, ism_address_text(&control->hub_addresses[address]).text);
    return true;
}

/* Takes one socket that has an outcome. True if that gave a new connection. */
static bool take_outcome(struct ism_control *control)
{
    struct ism_redial *redial = &control->redial;
    if (poll(redial->pending, redial->n_pending, 0) <= 0)
        return false;
    size_t i = 0;
    while (redial->pending[i].revents == 0)
        i++;
    const int fd = redial->pending[i].fd;
    const int address = redial->addresses[i];
    redial->pending[i] = redial->pending[--redial->n_pending];
    redial->addresses[i] = redial->addresses[redial->n_pending];
    if (is_connected(control, fd))
        return greet(control, fd, address);
    ism_socket_close(fd);
    return false;
}

uint64_t ism_redial_advance(struct ism_control *control)
{
    struct ism_redial *redial = &control->redial;
    /* Within a host, a connection falls silent only if its address is taken off the interface. */
    const int wanted = hub_is_remote(control) && control->n_hub_addresses > 1 ? 2 : 1;
    retire_replaced(&control->session, wanted);
    if (count_fresh(&control->session, -1, true) >= wanted)
        redial->pause = SHORTEST_PAUSE;
    if (redial->n_pending > 0 && take_outcome(control))
        ism_redial_stop(redial);
    const uint64_t now = ism_now();
    if (now >= redial->give_up_at)
        ism_redial_stop(redial);
    if (redial->n_pending > 0)
        return redial->give_up_at;
    const int fresh = count_fresh(&control->session, -1, false);
    if (fresh >= wanted || !ism_session_has_room(&control->session))
        return 0;

    if (redial->tried_at == 0) {
        redial->tried_at = now;
        redial->pause = (uint64_t)control->pe * HEAD_START_PER_PE;
    }
    const uint64_t due = redial->tried_at + (fresh == 0 ? SHORTEST_PAUSE : redial->pause);
    if (now < due)
        return due;
    redial->tried_at = now;
    redial->give_up_at = now + TIME_TO_CONNECT;
    redial->pause = ism_earlier(redial->pause + SHORTEST_PAUSE + redial->pause / 4, LONGEST_PAUSE);
    dial_unused(control);
    return now + SHORTEST_PAUSE;
}
