/* The descriptors of channels and hubs. They are listed so that a forked child drops them, which
 * would otherwise hide this process's death, and so that a fatal signal can be told to peers. */
#ifndef ISM_CONTROL_SOCKET_H
#define ISM_CONTROL_SOCKET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "base/clock.h"

/* Each yields non-blocking descriptors that close on exec, or -1 with errno set. */
int ism_socket_open(int family);
int ism_socket_accept(int listen_fd);
int ism_socket_pair(int ends[2]);
int ism_socket_copy(int fd);

/* Starts to connect to a hub. The socket becomes writable when there is an outcome. */
int ism_socket_dial(const struct sockaddr_storage *address);

/* Takes charge of a descriptor that is not a connection. Passes -1 through. */
int ism_socket_adopt(int fd);

/* Does nothing for -1, and keeps errno. */
void ism_socket_close(int fd);

/* A parked listener survives a fork, until one caller claims it. */
void ism_socket_park(int fd);
bool ism_socket_claim(int fd);

/* For a TCP connection between a PE and its hub: has the kernel probe it while idle, and sends the
 * number of a signal that kills this process as urgent data. */
void ism_socket_keep_watch(int fd);

/* Whether any packet has come since the call that last set *packets. */
bool ism_socket_has_heard(int fd, uint32_t *packets);

/* Nanoseconds since any connection of this process got something from the address that `fd` leads
 * to; UINT64_MAX if none has. */
uint64_t ism_socket_host_silence(int fd);

/* Whether the peer's kernel has all that was sent. */
bool ism_socket_is_drained(int fd);

/* As recv without waiting, on such a connection. A signal that the peer has said it dies of is kept
 * out of the data, and stored in *fatal_signal. */
ssize_t ism_socket_receive(int fd, void *data, size_t size, int *fatal_signal);

/* Waits for poll events until `deadline` (0: for ever), and returns those that came. */
int ism_socket_wait(int fd, short events, uint64_t deadline);

/* The time to `deadline` for poll and epoll_wait. */
int ism_milliseconds_until(uint64_t deadline);

#endif
