#include "bootstrap/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "control/socket.h"

struct spelling {
    char host[256];
    uint16_t port;
    int family;
};

void ism_addresses_add(struct ism_addresses *addresses, const struct sockaddr_storage *address)
{
    for (int i = 0; i < addresses->count; i++)
        if (ism_same_host_address(&addresses->list[i], address) &&
            ism_address_port(&addresses->list[i]) == ism_address_port(address))
            return;
    if (addresses->count < ISM_MAX_ADDRESSES)
        addresses->list[addresses->count++] = *address;
}

void ism_addresses_set_port(struct ism_addresses *addresses, uint16_t port)
{
    for (int i = 0; i < addresses->count; i++)
        ism_address_set_port(&addresses->list[i], port);
}

bool ism_addresses_hold(const struct ism_addresses *addresses,
                        const struct sockaddr_storage *address)
{
    for (int i = 0; i < addresses->count; i++)
        if (ism_same_host_address(&addresses->list[i], address))
            return true;
    return false;
}

/* Where the IP address lies in a socket address. */
static size_t ip_offset(bool six)
{
    return six ? offsetof(struct sockaddr_in6, sin6_addr) : offsetof(struct sockaddr_in, sin_addr);
}

static size_t ip_size(bool six)
{
    return six ? sizeof(struct in6_addr) : sizeof(struct in_addr);
}

#define SCOPE_OFFSET offsetof(struct sockaddr_in6, sin6_scope_id)

struct ism_packed_addresses ism_addresses_pack(const struct ism_addresses *addresses)
{
    struct ism_packed_addresses packed = {.port = ism_address_port(&addresses->list[0])};
    size_t used = 0;
    for (int i = 0; i < addresses->count; i++) {
        const char *address = (const char *)&addresses->list[i];
        const bool six = addresses->list[i].ss_family == AF_INET6;
        if (used + ip_size(six) > sizeof packed.bytes)
            continue;
        if (six && i == 0)
            memcpy(&packed.scope, address + SCOPE_OFFSET, sizeof packed.scope);
        memcpy(packed.bytes + used, address + ip_offset(six), ip_size(six));
        used += ip_size(six);
        packed.are_ipv6 |= (uint16_t)(six << packed.count++);
    }
    return packed;
}

void ism_addresses_unpack(const struct ism_packed_addresses *packed,
                          struct ism_addresses *addresses)
{
    *addresses = (struct ism_addresses){0};
    size_t used = 0;
    for (int i = 0; i < packed->count && i < ISM_MAX_ADDRESSES; i++) {
        const bool six = (packed->are_ipv6 >> i & 1) != 0;
        if (used + ip_size(six) > sizeof packed->bytes)
            break;
        struct sockaddr_storage *address = &addresses->list[addresses->count++];
        address->ss_family = six ? AF_INET6 : AF_INET;
        if (six && i == 0)
            memcpy((char *)address + SCOPE_OFFSET, &packed->scope, sizeof packed->scope);
        memcpy((char *)address + ip_offset(six), packed->bytes + used, ip_size(six));
        used += ip_size(six);
    }
    ism_addresses_set_port(addresses, packed->port);
}

static bool skip_prefix(const char **text, const char *prefix)
{
    const bool found = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    if (found)
        *text += strlen(prefix);
    return found;
}

static bool split(const char *text, struct spelling *spelling)
{
    text += strspn(text, " \t");
    const bool six = skip_prefix(&text, "tcp6://");
    if (!six)
        skip_prefix(&text, "tcp://");
    const bool bracketed = skip_prefix(&text, "[");
    spelling->family = six || bracketed ? AF_INET6 : AF_UNSPEC;

    size_t length = 0;
    while (isalnum((unsigned char)text[length]) ||
           (text[length] != '\0' && strchr(bracketed ? ".-_:%" : ".-_", text[length]) != NULL))
        length++;
    if (length == 0 || length >= sizeof spelling->host)
        return false;
    memcpy(spelling->host, text, length);
    spelling->host[length] = '\0';
    text += length;
    if (!skip_prefix(&text, bracketed ? "]:" : ":") || !isdigit((unsigned char)*text))
        return false;
    char *end;
    const unsigned long port = strtoul(text, &end, 10);
    spelling->port = (uint16_t)port;
    return port <= UINT16_MAX && end[strspn(end, " \t")] == '\0';
}

bool ism_boot_address_is_valid(const char *address, uint16_t *port)
{
    struct spelling spelling;
    if (address == NULL || !split(address, &spelling))
        return false;
    if (port != NULL)
        *port = spelling.port;
    return true;
}

enum ism_status ism_address_resolve(const char *text, struct ism_addresses *addresses)
{
    return ism_address_resolve_from(NULL, text, addresses);
}

enum ism_status ism_address_resolve_from(const char *source, const char *text,
                                         struct ism_addresses *addresses)
{
    struct spelling spelling;
    if (!split(text, &spelling))
        return ism_error(ISM_ERR_INVALID,
                         "\"%s\" is not an address for PE 0; write host:port or [ipv6]:port, "
                         "optionally after tcp:// or tcp6://",
                         text);
    const struct addrinfo hints = {.ai_family = spelling.family, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    const int error = getaddrinfo(spelling.host, NULL, &hints, &found);
    if (error == EAI_SYSTEM)
        return ism_system_error(errno, "cannot resolve PE 0's address \"%s\"", text);
    if (error != 0 && source != NULL)
        return ism_error(ISM_ERR_NETWORK,
                         "cannot start the job: cannot resolve the host \"%s\" in %s: %s; make the "
                         "name resolve on every host, or set SHMEM_UID_SESSION_ID to an IP address "
                         "and a port of PE 0's host",
                         spelling.host, source, gai_strerror(error));
    if (error != 0)
        return ism_error(ISM_ERR_NETWORK,
                         "cannot resolve PE 0's address \"%s\": %s; check the name, or give an IP "
                         "address",
                         text, gai_strerror(error));
    *addresses = (struct ism_addresses){0};
    for (const struct addrinfo *each = found; each != NULL; each = each->ai_next) {
        struct sockaddr_storage address = {0};
        memcpy(&address, each->ai_addr, each->ai_addrlen);
        ism_address_set_port(&address, spelling.port);
        ism_addresses_add(addresses, &address);
    }
    freeaddrinfo(found);
    return ISM_OK;
}

bool ism_address_is_own_name(const char *text, const struct ism_addresses *addresses)
{
    struct spelling spelling;
    struct in_addr number;
    return ism_address_is_loopback(&addresses->list[0]) && split(text, &spelling) &&
           inet_aton(spelling.host, &number) == 0 && strchr(spelling.host, ':') == NULL &&
           strcasestr(spelling.host, "localhost") == NULL &&
           strcasestr(spelling.host, "loopback") == NULL;
}

struct sockaddr_storage ism_address_everywhere(uint16_t port)
{
    const int fd = ism_socket_open(AF_INET6);
    struct sockaddr_storage address = {.ss_family = fd >= 0 ? AF_INET6 : AF_INET};
    ism_socket_close(fd);
    ism_address_set_port(&address, port);
    return address;
}

int ism_address_try_listen(const struct sockaddr_storage *address)
{
    const int on = 1;
    const int off = 0;
    const int fd = ism_socket_open(address->ss_family);
    if (fd >= 0 && address->ss_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, (const struct sockaddr *)address, ism_address_size(address)) == 0 &&
        listen(fd, ISM_MAX_PES) == 0)
        return fd;
    ism_socket_close(fd);
    return -1;
}

enum ism_status ism_address_listen(const struct ism_addresses *addresses, int *listen_fd)
{
    for (int i = 0; i < addresses->count; i++) {
        const struct ism_address_text name = ism_address_text(&addresses->list[i]);
        *listen_fd = ism_address_try_listen(&addresses->list[i]);
        if (*listen_fd >= 0)
            return ISM_OK;
        if (errno == EADDRINUSE)
            return ism_error(ISM_ERR_NETWORK,
                             "address in use for bind listen on %s (bind failed): another process, "
                             "a live instance or a second PE 0 holds the port; see `ss -tlnp`, or "
                             "choose another",
                             name.text);
        if (errno == EACCES)
            return ism_error(ISM_ERR_NETWORK,
                             "bind failed on %s: permission denied; choose a port above 1024",
                             name.text);
        if (errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT && errno != EINVAL)
            return ism_system_error(errno, "bind failed on %s", name.text);
    }
    return ism_error(ISM_ERR_NETWORK,
                     "bind failed on %s: the address is not local; give an address of PE 0's host, "
                     "as `ip address` lists them",
                     ism_address_text(&addresses->list[0]).text);
}
