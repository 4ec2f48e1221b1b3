/* Addresses of a rendezvous: their spelling, and listening at them. */
#ifndef ISM_BOOTSTRAP_ADDRESS_H
#define ISM_BOOTSTRAP_ADDRESS_H

#include "base/ip_address.h"
#include "base/status.h"

/* All that one name stands for, in the resolver's order. */
struct ism_addresses {
    int count;
    struct sockaddr_storage list[8];
};

/* Takes host:port or [ipv6]:port, optionally after tcp:// or tcp6://. */
enum ism_status ism_address_resolve(const char *text, struct ism_addresses *addresses);

/* Listens at the first of the addresses that belongs to this host. */
enum ism_status ism_address_listen(const struct ism_addresses *addresses, int *listen_fd);

#endif
