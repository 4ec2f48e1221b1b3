#include "bootstrap/interface.h"

#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "bootstrap/address.h"

/* How likely other hosts are to reach an interface. */
enum rank {
    UNUSABLE,
    LOOPBACK,
    BRIDGE,
    TUNNEL,
    ORDINARY,
    ORDINARY_WITH_DEFAULT_ROUTE
};

struct wanted_interface {
    char name[64];
    int family;
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes != NULL && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes != NULL;
}

static bool has_default_route(const char *name)
{
    FILE *routes = fopen("/proc/thread-self/net/route", "re");
    if (routes == NULL)
        return false;
    bool found = false;
    char line[256];
    while (!found && fgets(line, sizeof line, routes) != NULL) {
        char device[64];
        char mask[16];
        found = sscanf(line, "%63s %*s %*s %*s %*s %*s %*s %15s", device, mask) == 2 &&
                strcmp(device, name) == 0 && strcmp(mask, "00000000") == 0;
    }
    fclose(routes);
    return found;
}

static enum rank rank_of(const struct ifaddrs *interface)
{
    /* These have the same address on every host, and lead only to its containers or guests. */
    static const char *const dead_ends[] = {"docker", "br-",   "virbr", "podman",
                                            "cni",    "lxcbr", "lxdbr", NULL};
    static const char *const tunnels[] = {"veth", "tun", "tap", NULL};
    const char *name = interface->ifa_name;
    if ((interface->ifa_flags & IFF_LOOPBACK) != 0)
        return LOOPBACK;
    if ((interface->ifa_flags & IFF_RUNNING) == 0 || starts_with_any(name, dead_ends))
        return UNUSABLE;
    if (starts_with_any(name, tunnels))
        return TUNNEL;
    if (has_default_route(name))
        return ORDINARY_WITH_DEFAULT_ROUTE;
    char path[64];
    snprintf(path, sizeof path, "/sys/class/net/%s/bridge", name);
    return access(path, F_OK) == 0 ? BRIDGE : ORDINARY;
}

/* A link-local address needs the other host's name for the link, which no unique id can hold. */
static bool read_address(const struct ifaddrs *interface, struct sockaddr_storage *address)
{
    const struct sockaddr *found = interface->ifa_addr;
    if (found == NULL || (found->sa_family != AF_INET && found->sa_family != AF_INET6) ||
        (interface->ifa_flags & IFF_UP) == 0)
        return false;
    *address = (struct sockaddr_storage){.ss_family = found->sa_family};
    memcpy(address, found, ism_address_size(address));
    return found->sa_family == AF_INET ||
           !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)found)->sin6_addr);
}

static struct wanted_interface read_wanted(const char *text)
{
    struct wanted_interface wanted_interface = {.family = AF_UNSPEC};
    snprintf(wanted_interface.name, sizeof wanted_interface.name, "%s", text);
    char *colon = strrchr(wanted_interface.name, ':');
    if (colon == NULL)
        return wanted_interface;
    if (strcasecmp(colon, ":inet4") == 0)
        wanted_interface.family = AF_INET;
    else if (strcasecmp(colon, ":inet6") == 0)
        wanted_interface.family = AF_INET6;
    if (wanted_interface.family != AF_UNSPEC)
        *colon = '\0';
    return wanted_interface;
}

enum ism_status ism_interface_choose(const char *wanted, struct ism_interface *chosen)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return ism_system_error(errno, "cannot list the network interfaces");
    const struct wanted_interface wanted_interface = read_wanted(wanted);
    char buffer[512];
    struct ism_text seen = ism_text_over(buffer, sizeof buffer);
    int best = 0;
    for (const struct ifaddrs *each = interfaces; each != NULL; each = each->ifa_next) {
        struct sockaddr_storage address;
        if (!read_address(each, &address))
            continue;
        const bool four = address.ss_family == AF_INET;
        ism_text_add(&seen, " %s:inet%d", each->ifa_name, four ? 4 : 6);
        enum rank rank = UNUSABLE;
        if (wanted[0] == '\0')
            rank = rank_of(each);
        else if (strcmp(each->ifa_name, wanted_interface.name) == 0 &&
                 (wanted_interface.family == AF_UNSPEC ||
                  wanted_interface.family == address.ss_family))
            rank = ORDINARY;
        const int score = 2 * (int)rank + four;
        if (rank != UNUSABLE && score > best) {
            best = score;
            snprintf(chosen->name, sizeof chosen->name, "%s", each->ifa_name);
            chosen->address = address;
        }
    }
    freeifaddrs(interfaces);

    if (best == 0 && wanted[0] != '\0')
        return ism_error(ISM_ERR_NETWORK,
                         "SHMEM_UID_SOCK_IFNAME=%s: no usable interface has that name and such an "
                         "address; write name, name:inet4 or name:inet6. This host has:%s",
                         wanted, seen.length > 0 ? buffer : " none");
    if (best == 0)
        return ism_error(ISM_ERR_NETWORK,
                         "no usable interface, not even loopback, for PE 0 to listen on; bring one "
                         "up, or set SHMEM_UID_SOCK_IFNAME or SHMEM_UID_SESSION_ID");
    if (best / 2 == LOOPBACK)
        ism_log(ISM_LOG_WARN,
                "no interface leads to other hosts, so PE 0 listens on loopback and only PEs of "
                "this host can join; choose one with SHMEM_UID_SOCK_IFNAME");
    return ISM_OK;
}
