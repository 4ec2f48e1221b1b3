/* This host's network interfaces, as the kernel lists them at this moment. */
#ifndef ISM_BASE_INTERFACES_H
#define ISM_BASE_INTERFACES_H

#include <net/if.h>

#include "base/ip_address.h"

/* An interface has one entry without an address, and one more for each of its IP addresses.
 * Link-local ones are left out: using one needs the other host's name for the link. */
struct ism_interface {
    char name[IF_NAMESIZE];
    unsigned flags;                  /* IFF_UP and so on */
    struct sockaddr_storage address; /* with port 0, or of family AF_UNSPEC */
};

/* An array for the caller to free, which ends with an empty name. NULL with errno set. */
struct ism_interface *ism_interfaces_list(void);

#endif
