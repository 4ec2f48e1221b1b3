#include "transport/shm/handover.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

/* Datagrams, so that a stranger who finds the name cannot hold the giver up by saying nothing. The
 * kernel vouches for a sender's user, and the token for its job. */
struct invitation {
    struct sockaddr_un address;
    socklen_t length;
    size_t token;
};

struct datagram {
    size_t number;
    struct sockaddr_un address;
    socklen_t length;
    size_t n_fds;
    int fds[ISM_PARCEL_FDS];
};

struct ancillary {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct ucred)) +
                                       CMSG_SPACE(ISM_PARCEL_FDS * sizeof(int))];
};

static enum ism_status open_socket(int *fd)
{
    const int on = 1;
    const struct sockaddr_un unnamed = {.sun_family = AF_UNIX};
    *fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (*fd < 0)
        return ism_system_error(errno, "cannot open a socket to this host's other PEs");
    if (setsockopt(*fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0 &&
        bind(*fd, (const struct sockaddr *)&unnamed, sizeof unnamed.sun_family) == 0)
        return ISM_OK;
    ism_log_errno(errno, "cannot bind a socket for this host's other PEs");
    close(*fd);
    return ISM_ERR_SYSTEM;
}

static void close_fds(const struct datagram *datagram)
{
    for (size_t i = 0; i < datagram->n_fds; i++)
        close(datagram->fds[i]);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion" /* in musl's macro */
static struct cmsghdr *next_item(struct msghdr *message, struct cmsghdr *item)
{
    return CMSG_NXTHDR(message, item);
}
#pragma GCC diagnostic pop

/* Collects the descriptors, and says whether the sender is this user. */
static bool read_ancillary(struct msghdr *message, struct datagram *datagram)
{
    bool trusted = false;
    datagram->n_fds = 0;
    for (struct cmsghdr *item = CMSG_FIRSTHDR(message); item; item = next_item(message, item)) {
        if (item->cmsg_type == SCM_CREDENTIALS) {
            struct ucred sender;
            memcpy(&sender, CMSG_DATA(item), sizeof sender);
            trusted = sender.uid == getuid();
        } else if (item->cmsg_type == SCM_RIGHTS) {
            /* The credentials come first, which leaves room for ISM_PARCEL_FDS and no more. */
            datagram->n_fds = (item->cmsg_len - CMSG_LEN(0)) / sizeof(int);
            memcpy(datagram->fds, CMSG_DATA(item), datagram->n_fds * sizeof(int));
        }
    }
    return trusted;
}

/* Waits for a datagram from this user, as long as the job lives. */
static enum ism_status await_datagram(struct ism_control *control, int fd,
                                      struct datagram *datagram, struct ism_wait *wait)
{
    for (;;) {
        struct ancillary ancillary;
        struct iovec body = {&datagram->number, sizeof datagram->number};
        struct msghdr message = {.msg_name = &datagram->address,
                                 .msg_namelen = sizeof datagram->address,
                                 .msg_iov = &body,
                                 .msg_iovlen = 1,
                                 .msg_control = &ancillary,
                                 .msg_controllen = sizeof ancillary};
        const ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (size >= 0) {
            datagram->length = message.msg_namelen;
            if (read_ancillary(&message, datagram) && size == sizeof datagram->number)
                return ISM_OK;
            close_fds(datagram);
        } else if (errno != EAGAIN && errno != EINTR) {
            return ism_system_error(errno, "cannot hear from this host's other PEs");
        }
        ism_wait_check(wait);
        const enum ism_status status = ism_control_check(control);
        if (status != ISM_OK)
            return status;
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 50);
    }
}

static enum ism_status receive(struct ism_control *control, int fd, struct datagram *datagram)
{
    struct ism_wait wait = ism_wait_begin(ism_control_waits(control), "init", ISM_NO_PEER);
    const enum ism_status status = await_datagram(control, fd, datagram, &wait);
    ism_wait_end(&wait);
    return status;
}

static enum ism_status send_datagram(struct ism_control *control, int fd, struct datagram *datagram)
{
    struct ancillary ancillary = {0};
    struct iovec body = {&datagram->number, sizeof datagram->number};
    struct msghdr message = {.msg_name = &datagram->address,
                             .msg_namelen = datagram->length,
                             .msg_iov = &body,
                             .msg_iovlen = 1};
    if (datagram->n_fds != 0) {
        message.msg_control = &ancillary;
        message.msg_controllen = CMSG_SPACE(sizeof datagram->fds);
        struct cmsghdr *item = CMSG_FIRSTHDR(&message);
        item->cmsg_level = SOL_SOCKET;
        item->cmsg_type = SCM_RIGHTS;
        item->cmsg_len = CMSG_LEN(sizeof datagram->fds);
        memcpy(CMSG_DATA(item), datagram->fds, sizeof datagram->fds);
    }
    while (sendmsg(fd, &message, MSG_NOSIGNAL) < 0) {
        if (errno == ECONNREFUSED)
            return ISM_OK; /* that PE has gone, and the control channel is about to say why */
        if (errno != EINTR && errno != ETOOMANYREFS)
            return ism_system_error(errno, "cannot reach another PE of this host");
        /* A user's descriptors in flight are limited, so the takers must catch up first. */
        const enum ism_status status = ism_control_check(control);
        if (status != ISM_OK)
            return status;
        poll(NULL, 0, 1);
    }
    return ISM_OK;
}

static enum ism_status serve(struct ism_control *control, const char *name, int fd, int takers,
                             const struct ism_parcel *parcel)
{
    struct invitation invitation;
    memset(&invitation, 0, sizeof invitation);
    invitation.length = sizeof invitation.address;
    if (getsockname(fd, (struct sockaddr *)&invitation.address, &invitation.length) != 0 ||
        getrandom(&invitation.token, sizeof invitation.token, 0) < 0)
        return ism_system_error(errno, "cannot invite this host's other PEs");
    enum ism_status status = ism_control_publish(control, name, &invitation, sizeof invitation);
    while (status == ISM_OK && takers > 0) {
        struct datagram datagram;
        status = receive(control, fd, &datagram);
        if (status != ISM_OK)
            break;
        close_fds(&datagram);
        if (datagram.number != invitation.token)
            continue;
        datagram.number = parcel->number;
        datagram.n_fds = ISM_PARCEL_FDS;
        memcpy(datagram.fds, parcel->fds, sizeof datagram.fds);
        status = send_datagram(control, fd, &datagram);
        takers--;
    }
    return status;
}

enum ism_status ism_handover_give(struct ism_control *control, const char *name, int takers,
                                  const struct ism_parcel *parcel)
{
    if (takers == 0)
        return ISM_OK;
    int fd;
    enum ism_status status = open_socket(&fd);
    if (status != ISM_OK)
        return status;
    status = serve(control, name, fd, takers, parcel);
    close(fd);
    return status;
}

static enum ism_status ask(struct ism_control *control, int fd, const struct invitation *invitation,
                           struct ism_parcel *parcel)
{
    struct datagram datagram = {
        .number = invitation->token, .address = invitation->address, .length = invitation->length};
    enum ism_status status = send_datagram(control, fd, &datagram);
    while (status == ISM_OK) {
        status = receive(control, fd, &datagram);
        if (status != ISM_OK ||
            (datagram.length == invitation->length &&
             memcmp(&datagram.address, &invitation->address, datagram.length) == 0))
            break;
        close_fds(&datagram);
    }
    if (status != ISM_OK)
        return status;
    if (datagram.n_fds != ISM_PARCEL_FDS) {
        close_fds(&datagram);
        return ism_system_error(EMFILE, "cannot receive this host's shared memory");
    }
    memcpy(parcel->fds, datagram.fds, sizeof parcel->fds);
    parcel->number = datagram.number;
    return ISM_OK;
}

enum ism_status ism_handover_take(struct ism_control *control, const char *name, int giver,
                                  struct ism_parcel *parcel)
{
    void *invitation;
    size_t size;
    enum ism_status status = ism_control_lookup(control, giver, name, 0, &invitation, &size);
    if (status != ISM_OK)
        return status;
    int fd;
    if (size != sizeof(struct invitation))
        status = ism_error(ISM_ERR_PEER, "PE %d sent a malformed invitation", giver);
    else if ((status = open_socket(&fd)) == ISM_OK) {
        status = ask(control, fd, invitation, parcel);
        close(fd);
    }
    free(invitation);
    return status;
}
