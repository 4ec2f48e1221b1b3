/* IPv4 and IPv6 socket addresses. */
#ifndef ISM_BASE_IP_ADDRESS_H
#define ISM_BASE_IP_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

/* "10.0.0.1:7000" or "[::1]:7000". Returned by value, for use inside an argument list. */
struct ism_address_text {
    char text[INET6_ADDRSTRLEN + 32];
};
struct ism_address_text ism_address_text(const struct sockaddr_storage *address);
struct ism_address_text ism_address_text_without_port(const struct sockaddr_storage *address);

socklen_t ism_address_size(const struct sockaddr_storage *address);
uint16_t ism_address_port(const struct sockaddr_storage *address);
void ism_address_set_port(struct sockaddr_storage *address, uint16_t port);
bool ism_address_is_loopback(const struct sockaddr_storage *address);
bool ism_address_is_wildcard(const struct sockaddr_storage *address);

/* The own end of a socket; of family AF_UNSPEC if it has none. */
struct sockaddr_storage ism_address_of(int fd);
struct sockaddr_storage ism_peer_address_of(int fd); /* the other end, likewise */

/* Whether both ends of a connection are on this host. */
bool ism_connection_is_local(int fd);

/* Whether they are equal but for the port. */
bool ism_same_host_address(const struct sockaddr_storage *a, const struct sockaddr_storage *b);

#endif
