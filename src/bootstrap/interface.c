#include "bootstrap/interface.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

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

static enum rank rank_of(const struct ism_interface *interface)
{
    /* These have the same address on every host, and lead only to its containers or guests. */
    static const char *const dead_ends[] = {"docker", "br-",   "virbr", "podman",
                                            "cni",    "lxcbr", "lxdbr", NULL};
    static const char *const tunnels[] = {"veth", "tun", "tap", NULL};
    const char *name = interface->name;
    if ((interface->flags & IFF_LOOPBACK) != 0)
        return LOOPBACK;
    if ((interface->flags & IFF_RUNNING) == 0 || starts_with_any(name, dead_ends))
        return UNUSABLE;
    if (starts_with_any(name, tunnels))
        return TUNNEL;
    if (has_default_route(name))
        return ORDINARY_WITH_DEFAULT_ROUTE;
    char path[64];
    snprintf(path, sizeof path, "/sys/class/net/%s/bridge", name);
    return access(path, F_OK) == 0 ? BRIDGE : ORDINARY;
}

static struct wanted_interface read_wanted(const char *text)
{
    struct wanted_interface asked = {.family = AF_UNSPEC};
    snprintf(asked.name, sizeof asked.name, "%s", text);
    char *colon = strrchr(asked.name, ':');
    if (colon == NULL)
        return asked;
    if (strcasecmp(colon, ":inet4") == 0)
        asked.family = AF_INET;
    else if (strcasecmp(colon, ":inet6") == 0)
        asked.family = AF_INET6;
    if (asked.family != AF_UNSPEC)
        *colon = '\0';
    return asked;
}

enum ism_status ism_interface_choose(const char *wanted, struct ism_interface *chosen)
{
    struct ism_interface *interfaces = ism_interfaces_list();
    if (interfaces == NULL)
        return ism_system_error(errno, "cannot list the network interfaces");
    const struct wanted_interface asked = read_wanted(wanted);
    char buffer[512];
    struct ism_text seen = ism_text_over(buffer, sizeof buffer);
    int best = 0;
    for (const struct ism_interface *each = interfaces; each->name[0] != '\0'; each++) {
        const struct sockaddr_storage address = each->address;
        if (address.ss_family == AF_UNSPEC || (each->flags & IFF_UP) == 0)
            continue;

        const bool four = address.ss_family == AF_INET;
        ism_text_add(&seen, " %s:inet%d", each->name, four ? 4 : 6);
        enum rank rank = UNUSABLE;
        if (wanted[0] == '\0')
            rank = rank_of(each);
        else if (strcmp(each->name, asked.name) == 0 &&
                 (asked.family == AF_UNSPEC || asked.family == address.ss_family))
            rank = ORDINARY;
        const int score = 2 * (int)rank + four;
        if (rank != UNUSABLE && score > best) {
            best = score;
            *chosen = *each;
        }
    }
    free(interfaces);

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
