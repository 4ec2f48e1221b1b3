#include "bootstrap/launcher_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "control/socket.h"

union one_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

void ism_launch_info_write(const struct ism_launch_info *launch, char *text, size_t capacity)
{
    snprintf(text, capacity, "%d:%" PRIu64 ":%d:%d", launch->launcher_socket, launch->inode,
             launch->pe, launch->n_pes);
}

bool ism_launch_info_read(const char *text, struct ism_launch_info *launch)
{
    uint64_t fields[4];
    for (size_t i = 0; i < ISM_COUNT_OF(fields); i++) {
        char *end;
        fields[i] = strtoull(text, &end, 10);
        if (end == text || (i + 1 < ISM_COUNT_OF(fields) && *end != ':'))
            return false;
        text = end + 1;
    }
    *launch = (struct ism_launch_info){(int)fields[0], fields[1], (int)fields[2], (int)fields[3]};
    return fields[2] < fields[3] && fields[3] <= ISM_MAX_PES;
}

static bool pass(int launcher_socket, const struct ism_hello *hello, int fd)
{
    union one_descriptor control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof fd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct iovec part = {(void *)hello, sizeof *hello};
    const struct msghdr header = {.msg_iov = &part,
                                  .msg_iovlen = 1,
                                  .msg_control = &control,
                                  .msg_controllen = sizeof control};
    const struct timespec pause = ism_timespec(ISM_MILLISECOND);
    while (sendmsg(launcher_socket, &header, MSG_NOSIGNAL) < 0) {
        if (errno == ETOOMANYREFS) /* the user's descriptors in flight, until oshrun catches up */
            nanosleep(&pause, NULL);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

enum ism_status ism_launcher_connect(const struct ism_launch_info *launch,
                                     const struct ism_hello *hello,
                                     struct ism_framed_socket *socket)
{
    struct stat launcher_socket;
    if (fstat(launch->launcher_socket, &launcher_socket) != 0 ||
        !S_ISSOCK(launcher_socket.st_mode) || launcher_socket.st_ino != launch->inode)
        return ism_error(ISM_ERR_INVALID,
                         "cannot reach oshrun: descriptor %d was closed on the way to this "
                         "program; have the wrapper keep it open (in Python: close_fds=False)",
                         launch->launcher_socket);
    fcntl(launch->launcher_socket, F_SETFD,
          FD_CLOEXEC); /* the programs that a PE starts are not that PE */
    int ends[2];
    if (ism_socket_pair(ends) != 0)
        return ism_system_error(errno, "cannot create the socket that leads to oshrun");
    const bool passed = pass(launch->launcher_socket, hello, ends[1]);
    ism_socket_close(ends[1]);
    if (!passed) {
        ism_socket_close(ends[0]);
        return ism_system_error(errno, "cannot reach oshrun, which may have been killed");
    }
    *socket = ism_framed_socket_over(ends[0], ISM_MEMBER_PAYLOAD_MAX);
    return ISM_OK;
}

ssize_t ism_launcher_accept(int launcher_socket, void *hello, size_t capacity, int *fd)
{
    union one_descriptor control;
    struct iovec part = {hello, capacity};
    struct msghdr header = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(launcher_socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    *fd = -1;
    if (size >= 0 && CMSG_FIRSTHDR(&header) != NULL && control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len >= CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return size;
}
