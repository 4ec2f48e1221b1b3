/* Addresses of a rendezvous: their spelling, and listening at them. */
#ifndef ISM_BOOTSTRAP_ADDRESS_H
#define ISM_BOOTSTRAP_ADDRESS_H

#include "base/ip_address.h"
#include "base/status.h"
#include "control/protocol.h"

enum {
    ISM_MAX_ADDRESSES = 16
};

/* Addresses of one host, the most promising first. */
struct ism_addresses {
    int count;
    struct sockaddr_storage list[ISM_MAX_ADDRESSES];
};

/* Does nothing if the list is full, or has that address and port. */
void ism_addresses_add(struct ism_addresses *addresses, const struct sockaddr_storage *address);
void ism_addresses_set_port(struct ism_addresses *addresses, uint16_t port);

/* Ports play no part. */
bool ism_addresses_hold(const struct ism_addresses *addresses,
                        const struct sockaddr_storage *address);

/* All get the first one's port. Those that do not fit are left out. */
struct ism_packed_addresses ism_addresses_pack(const struct ism_addresses *addresses);
void ism_addresses_unpack(const struct ism_packed_addresses *packed,
                          struct ism_addresses *addresses);

/* Takes host:port or [ipv6]:port, optionally after tcp:// or tcp6://. */
enum ism_status ism_address_resolve(const char *text, struct ism_addresses *addresses);

/* The same for an address that a launcher gave in the variable `source`. */
enum ism_status ism_address_resolve_from(const char *source, const char *text,
                                         struct ism_addresses *addresses);

/* Whether `text`, which resolves to `addresses`, is a name that means loopback only on its own
 * host. Debian maps a host's name to 127.0.1.1 there. */
bool ism_address_is_own_name(const char *text, const struct ism_addresses *addresses);

/* Every address of this host, of both families if it has both. */
struct sockaddr_storage ism_address_everywhere(uint16_t port);

/* A listening socket, or -1 with errno set. */
int ism_address_try_listen(const struct sockaddr_storage *address);

/* Listens at the first of the addresses that belongs to this host. */
enum ism_status ism_address_listen(const struct ism_addresses *addresses, int *listen_fd);

#endif
