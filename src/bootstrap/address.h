/* Addresses of a rendezvous: their spelling, and listening at them. */
#ifndef ISM_BOOTSTRAP_ADDRESS_H
#define ISM_BOOTSTRAP_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/status.h"

/* All that one name stands for, in the resolver's order. */
struct ism_addresses {
    int count;
    struct sockaddr_storage list[8];
};

/* Takes host:port or [ipv6]:port, optionally after tcp:// or tcp6://. */
enum ism_status ism_address_resolve(const char *text, struct ism_addresses *addresses);

/* "10.0.0.1:7000" or "[::1]:7000". Returned by value, for use inside an argument list. */
struct ism_address_text {
    char text[INET6_ADDRSTRLEN + 32];
};
struct ism_address_text ism_address_text(const struct sockaddr_storage *address);

socklen_t ism_address_size(const struct sockaddr_storage *address);
uint16_t ism_address_port(const struct sockaddr_storage *address);
void ism_address_set_port(struct sockaddr_storage *address, uint16_t port);
bool ism_address_is_loopback(const struct sockaddr_storage *address);
bool ism_address_is_wildcard(const struct sockaddr_storage *address);

/* The own end of a socket; of family AF_UNSPEC if it has none. */
struct sockaddr_storage ism_address_of(int fd);

/* Listens at the first of the addresses that belongs to this host. */
enum ism_status ism_address_listen(const struct ism_addresses *addresses, int *listen_fd);

#endif
