#include "bootstrap/interface.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/interfaces.h"
#include "base/log.h"
#include "base/text.h"

/* How likely other hosts are to reach an interface. */
enum rank {
    UNUSABLE,
    BRIDGE,
    TUNNEL,
    ORDINARY,
    ORDINARY_WITH_DEFAULT_ROUTE,
    RANK_COUNT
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

/* These have the same address on every host, and lead only to its containers or guests. Docker
 * names a network's bridge "br-" and twelve hexadecimal digits. */
static bool is_dead_end(const char *name)
{
    static const char *const prefixes[] = {"docker", "virbr", "podman", "cni",
                                           "lxcbr",  "lxdbr", NULL};
    return starts_with_any(name, prefixes) ||
           (strncmp(name, "br-", 3) == 0 && strspn(name + 3, "0123456789abcdef") == 12);
}

static enum rank rank_of(const struct ism_interface *interface)
{
    static const char *const tunnels[] = {"veth", "tun", "tap", NULL};
    const char *name = interface->device;
    if ((interface->flags & IFF_RUNNING) == 0 || is_dead_end(name))
        return UNUSABLE;
    if (starts_with_any(name, tunnels))
        return TUNNEL;
    if (has_default_route(name))
        return ORDINARY_WITH_DEFAULT_ROUTE;
    char path[64];
    snprintf(path, sizeof path, "/sys/class/net/%s/bridge", name);
    return access(path, F_OK) == 0 ? BRIDGE : ORDINARY;
}

static bool has_address(const struct ism_interface *interface)
{
    return interface->address.ss_family != AF_UNSPEC && (interface->flags & IFF_UP) != 0;
}

/* Higher is better, and 0 is out. In the order of their weight: not loopback, an early pattern,
 * IPv4, and the rank. */
static int score_of(const struct ism_interface_filter *filter, const struct ism_interface *each)
{
    const int pattern = has_address(each) ? ism_interface_rank(filter, each) : -1;
    const enum rank rank = pattern >= 0 ? rank_of(each) : UNUSABLE;
    if (pattern < 0 || (rank == UNUSABLE && filter->including == 0))
        return 0;
    int score = !ism_address_is_loopback(&each->address);
    score = score * (ISM_MAX_PATTERNS + 1) + ISM_MAX_PATTERNS - pattern;
    score = score * 2 + (each->address.ss_family == AF_INET);
    return score * RANK_COUNT + ((each->flags & IFF_LOOPBACK) != 0 ? UNUSABLE : (int)rank);
}

/* Of equals, the one that the kernel lists first comes first. */
static void collect(const struct ism_interface_filter *filter, const struct ism_interface *all,
                    struct ism_addresses *addresses)
{
    int scores[ISM_MAX_ADDRESSES + 1];
    struct sockaddr_storage sorted[ISM_MAX_ADDRESSES + 1];
    int count = 0;
    for (const struct ism_interface *each = all; each->name[0] != '\0'; each++) {
        const int score = score_of(filter, each);
        if (score == 0)
            continue;
        int at = count;
        for (; at > 0 && scores[at - 1] < score; at--) {
            scores[at] = scores[at - 1];
            sorted[at] = sorted[at - 1];
        }
        scores[at] = score;
        sorted[at] = each->address;
        count += count < ISM_MAX_ADDRESSES;
    }
    for (int i = 0; i < count && (i == 0 || !ism_address_is_loopback(&sorted[i])); i++)
        ism_addresses_add(addresses, &sorted[i]);
}

static enum ism_status explain_lack(const char *wanted, const struct ism_interface *all)
{
    if (wanted[0] == '\0')
        return ism_error(ISM_ERR_NETWORK,
                         "no usable interface, not even loopback, for PE 0 to listen on; bring one "
                         "up, or set SHMEM_UID_SOCK_IFNAME or SHMEM_UID_SESSION_ID");
    char buffer[512];
    struct ism_text seen = ism_text_over(buffer, sizeof buffer);
    for (const struct ism_interface *each = all; each->name[0] != '\0'; each++)
        if (has_address(each))
            ism_text_add(&seen, " %s:inet%d", each->name,
                         each->address.ss_family == AF_INET ? 4 : 6);
    return ism_error(ISM_ERR_NETWORK,
                     "SHMEM_UID_SOCK_IFNAME=%s: no usable interface matches; give names, prefixes "
                     "or subnets, such as eth0,ib or 10.1.0.0/16. This host has:%s",
                     wanted, seen.length > 0 ? buffer : " none");
}

enum ism_status ism_hub_addresses_find(const char *wanted, struct ism_addresses *addresses)
{
    *addresses = (struct ism_addresses){0};
    struct ism_interface *all = ism_interfaces_list();
    if (all == NULL)
        return ism_system_error(errno, "cannot list the network interfaces");
    struct ism_interface_filter filter;
    enum ism_status status =
        ism_interface_filter_parse("SHMEM_UID_SOCK_IFNAME", wanted, false, all, &filter);
    if (status == ISM_OK)
        collect(&filter, all, addresses);
    if (status == ISM_OK && addresses->count == 0)
        status = explain_lack(wanted, all);
    free(all);
    return status;
}

enum ism_status ism_hub_addresses_choose(const char *wanted, struct ism_addresses *addresses)
{
    const enum ism_status status = ism_hub_addresses_find(wanted, addresses);
    if (status == ISM_OK && (wanted[0] == '\0' || wanted[0] == '^') &&
        ism_address_is_loopback(&addresses->list[0]))
        ism_log(ISM_LOG_WARN,
                "no interface leads to other hosts, so PE 0 listens on loopback and only PEs of "
                "this host can join; choose one with SHMEM_UID_SOCK_IFNAME");
    return status;
}

static bool is_neighbour(const struct ism_interface *all, const struct sockaddr_storage *address)
{
    for (const struct ism_interface *each = all; each->name[0] != '\0'; each++)
        if ((each->flags & IFF_RUNNING) != 0 &&
            ism_same_subnet(&each->address, address, each->prefix_bits))
            return true;
    return false;
}

void ism_addresses_prefer_neighbours(struct ism_addresses *addresses)
{
    struct ism_interface *all = addresses->count > 1 ? ism_interfaces_list() : NULL;
    if (all == NULL)
        return;
    struct ism_addresses sorted = {0};
    for (int i = 0; i < addresses->count; i++)
        if (is_neighbour(all, &addresses->list[i]))
            ism_addresses_add(&sorted, &addresses->list[i]);
    for (int i = 0; i < addresses->count; i++)
        ism_addresses_add(&sorted, &addresses->list[i]);
    *addresses = sorted;
    free(all);
}
