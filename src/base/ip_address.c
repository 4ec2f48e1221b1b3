#include "base/ip_address.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

union address {
    struct sockaddr_storage any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

socklen_t ism_address_size(const struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

uint16_t ism_address_port(const struct sockaddr_storage *address)
{
    const union address as = {*address};
    return ntohs(address->ss_family == AF_INET ? as.four.sin_port : as.six.sin6_port);
}

void ism_address_set_port(struct sockaddr_storage *address, uint16_t port)
{
    union address as = {*address};
    if (address->ss_family == AF_INET)
        as.four.sin_port = htons(port);
    else
        as.six.sin6_port = htons(port);
    *address = as.any;
}

bool ism_address_is_loopback(const struct sockaddr_storage *address)
{
    const union address as = {*address};
    if (address->ss_family == AF_INET)
        return ntohl(as.four.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&as.six.sin6_addr) ||
           (IN6_IS_ADDR_V4MAPPED(&as.six.sin6_addr) &&
            as.six.sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
}

bool ism_address_is_wildcard(const struct sockaddr_storage *address)
{
    const union address as = {*address};
    return address->ss_family == AF_INET ? as.four.sin_addr.s_addr == htonl(INADDR_ANY)
                                         : IN6_IS_ADDR_UNSPECIFIED(&as.six.sin6_addr);
}

struct ism_address_text ism_address_text(const struct sockaddr_storage *address)
{
    char host[INET6_ADDRSTRLEN + 17] = "?";
    getnameinfo((const struct sockaddr *)address, ism_address_size(address), host, sizeof host,
                NULL, 0, NI_NUMERICHOST);
    const bool six = address->ss_family == AF_INET6;
    struct ism_address_text result;
    snprintf(result.text, sizeof result.text, "%s%s%s:%u", six ? "[" : "", host, six ? "]" : "",
             ism_address_port(address));
    return result;
}

struct ism_address_text ism_address_text_without_port(const struct sockaddr_storage *address)
{
    struct ism_address_text result = {"?"};
    getnameinfo((const struct sockaddr *)address, ism_address_size(address), result.text,
                sizeof result.text, NULL, 0, NI_NUMERICHOST);
    return result;
}

static struct sockaddr_storage end_of(int fd, bool own)
{
    union address as = {{0}};
    socklen_t size = sizeof as;
    if (own)
        getsockname(fd, (struct sockaddr *)&as, &size);
    else
        getpeername(fd, (struct sockaddr *)&as, &size);
    if (as.any.ss_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&as.six.sin6_addr))
        return as.any;
    union address plain = {{.ss_family = AF_INET}}; /* as its interface knows it */
    plain.four.sin_port = as.six.sin6_port;
    memcpy(&plain.four.sin_addr, &as.six.sin6_addr.s6_addr[12], sizeof plain.four.sin_addr);
    return plain.any;
}

struct sockaddr_storage ism_address_of(int fd)
{
    return end_of(fd, true);
}

struct sockaddr_storage ism_peer_address_of(int fd)
{
    return end_of(fd, false);
}

bool ism_connection_is_local(int fd)
{
    struct sockaddr_storage own = {0};
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof own;
    if (getsockname(fd, (struct sockaddr *)&own, &size) != 0 ||
        getpeername(fd, (struct sockaddr *)&peer, &size) != 0)
        return false;
    return own.ss_family == AF_UNIX || ism_address_is_loopback(&peer) ||
           ism_same_host_address(&own, &peer);
}

bool ism_same_host_address(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
    const union address left = {*a};
    const union address right = {*b};
    if (a->ss_family != b->ss_family)
        return false;
    if (a->ss_family == AF_INET)
        return left.four.sin_addr.s_addr == right.four.sin_addr.s_addr;
    return a->ss_family == AF_INET6 &&
           IN6_ARE_ADDR_EQUAL(&left.six.sin6_addr, &right.six.sin6_addr);
}
