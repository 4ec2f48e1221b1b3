/* Where PE 0 listens when no address is given. */
#ifndef ISM_BOOTSTRAP_INTERFACE_H
#define ISM_BOOTSTRAP_INTERFACE_H

#include "bootstrap/address.h"

/* This host's addresses that other hosts may reach, with port 0. `wanted` is the value of
 * SHMEM_UID_SOCK_IFNAME. Loopback is the last resort, and then the only address. */
enum ism_status ism_hub_addresses_find(const char *wanted, struct ism_addresses *addresses);

/* The same, with a warning if loopback was not asked for. */
enum ism_status ism_hub_addresses_choose(const char *wanted, struct ism_addresses *addresses);

/* Moves to the front the addresses that lie in one of this host's subnets. */
void ism_addresses_prefer_neighbours(struct ism_addresses *addresses);

#endif
