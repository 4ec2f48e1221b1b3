/* How a PE reaches the hub in oshrun. All PEs inherit one socket, the launcher socket, and each
 * passes a fresh framed socket through it for every channel that it opens. */
#ifndef ISM_BOOTSTRAP_LAUNCHER_SOCKET_H
#define ISM_BOOTSTRAP_LAUNCHER_SOCKET_H

#include <stdint.h>

#include "base/status.h"
#include "control/framed_socket.h"

/* What oshrun tells a PE through ISOMEM_LAUNCHER. */
struct ism_launch_info {
    int launcher_socket;
    uint64_t inode; /* tells the launcher socket from a file that has come to have its number */
    int pe;
    int n_pes;
};

void ism_launch_info_write(const struct ism_launch_info *launch, char *text, size_t capacity);
bool ism_launch_info_read(const char *text, struct ism_launch_info *launch);

/* Hands oshrun the hello and one end of a new framed socket. */
enum ism_status ism_launcher_connect(const struct ism_launch_info *launch,
                                     const struct ism_hello *hello,
                                     struct ism_framed_socket *socket);

/* In oshrun: as recv, without blocking. *fd is the framed socket, or -1 if no descriptor was free.
 */
ssize_t ism_launcher_accept(int launcher_socket, void *hello, size_t capacity, int *fd);

#endif
