#include "transport/routes.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include "base/ip_address.h"
#include "base/numbers.h"

static void add_device(struct ism_routes *routes, unsigned index, int family)
{
    for (size_t i = 0; i < routes->count; i++)
        if (routes->devices[i].index == index && routes->devices[i].family == family)
            return;
    if (routes->count == ISM_COUNT_OF(routes->devices)) {
        routes->unknown = true;
        return;
    }
    routes->devices[routes->count].index = index;
    routes->devices[routes->count++].family = family;
}

static void add_next_hops(struct ism_routes *routes, const char *at, const char *end, int family)
{
    struct rtnexthop hop;
    for (; at + sizeof hop <= end; at += ism_max(hop.rtnh_len, sizeof hop)) {
        memcpy(&hop, at, sizeof hop);
        add_device(routes, (unsigned)hop.rtnh_ifindex, family);
    }
}

static void add_route(struct ism_routes *routes, const char *at, const char *end)
{
    struct rtmsg route;
    memcpy(&route, at, sizeof route);
    if (route.rtm_type != RTN_UNICAST || route.rtm_protocol == RTPROT_KERNEL)
        return;
    struct rtattr attribute;
    for (at += sizeof route; at + sizeof attribute <= end;
         at += ism_round_up(ism_max(attribute.rta_len, sizeof attribute), RTA_ALIGNTO)) {
        memcpy(&attribute, at, sizeof attribute);
        if (attribute.rta_type == RTA_OIF) {
            uint32_t index;
            memcpy(&index, at + sizeof attribute, sizeof index);
            add_device(routes, index, route.rtm_family);
        } else if (attribute.rta_type == RTA_MULTIPATH) {
            add_next_hops(routes, at + sizeof attribute, at + attribute.rta_len, route.rtm_family);
        }
    }
}

/* False if the list breaks off. */
static bool read_dump(int fd, struct ism_routes *routes)
{
    char buffer[8192];
    for (ssize_t size; (size = recv(fd, buffer, sizeof buffer, 0)) > 0;) {
        struct nlmsghdr header;
        for (const char *at = buffer; at + sizeof header <= buffer + size;
             at += ism_round_up(header.nlmsg_len, NLMSG_ALIGNTO)) {
            memcpy(&header, at, sizeof header);
            if (header.nlmsg_type != RTM_NEWROUTE)
                return header.nlmsg_type == NLMSG_DONE;
            add_route(routes, at + sizeof header, at + header.nlmsg_len);
        }
    }
    return false;
}

/* By netlink, since /proc/net/route lacks the tables that give each rail its own gateway. */
void ism_routes_read(struct ism_routes *routes)
{
    const struct {
        struct nlmsghdr header;
        struct rtmsg route;
    } request = {.header = {.nlmsg_len = sizeof request,
                            .nlmsg_type = RTM_GETROUTE,
                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    *routes = (struct ism_routes){0};
    const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0 || send(fd, &request, sizeof request, 0) < 0 || !read_dump(fd, routes))
        routes->unknown = true;
    if (fd >= 0)
        close(fd);
}

enum ism_link_routes ism_routes_of(const struct ism_routes *routes, const char *device, int family)
{
    const unsigned index = if_nametoindex(device);
    enum ism_link_routes found = routes->unknown ? ISM_ROUTES_OF_HOST : ISM_ROUTES_NONE;
    for (size_t i = 0; i < routes->count; i++) {
        if (routes->devices[i].family != family)
            continue;
        if (routes->devices[i].index == index)
            return ISM_ROUTES_OF_DEVICE;
        found = ISM_ROUTES_OF_HOST;
    }
    return found;
}

struct sockaddr_storage ism_route_source(const struct sockaddr_storage *destination)
{
    struct sockaddr_storage address = *destination;
    ism_address_set_port(&address, 9); /* any but 0 */
    struct sockaddr_storage source = {0};
    const int fd = socket(address.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return source;
    if (connect(fd, (const struct sockaddr *)&address, ism_address_size(&address)) == 0)
        source = ism_address_of(fd);
    close(fd);
    return source;
}
