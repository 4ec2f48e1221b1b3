#include "base/interfaces.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_link_local(const struct sockaddr *address)
{
    return address->sa_family == AF_INET6 &&
           IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

struct ism_interface *ism_interfaces_list(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return NULL;
    size_t count = 0;
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next)
        count++;
    struct ism_interface *list = calloc(count + 1, sizeof *list);
    struct ism_interface *next = list;
    for (const struct ifaddrs *each = all; each != NULL && list != NULL; each = each->ifa_next) {
        const struct sockaddr *address = each->ifa_addr;
        if (address != NULL && is_link_local(address))
            continue;
        snprintf(next->name, sizeof next->name, "%s", each->ifa_name);
        next->flags = each->ifa_flags;
        if (address != NULL && (address->sa_family == AF_INET || address->sa_family == AF_INET6)) {
            next->address.ss_family = address->sa_family;
            memcpy(&next->address, address, ism_address_size(&next->address));
        }
        next++;
    }
    freeifaddrs(all);
    return list;
}
