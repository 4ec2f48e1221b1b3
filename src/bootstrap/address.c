#include "bootstrap/address.h"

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
    if (error != 0)
        return ism_error(ISM_ERR_NETWORK,
                         "cannot resolve PE 0's address \"%s\": %s; check the name, or give an IP "
                         "address",
                         text, gai_strerror(error));
    *addresses = (struct ism_addresses){0};
    for (const struct addrinfo *each = found;
         each != NULL && (size_t)addresses->count < ISM_COUNT_OF(addresses->list);
         each = each->ai_next) {
        struct sockaddr_storage *address = &addresses->list[addresses->count++];
        memcpy(address, each->ai_addr, each->ai_addrlen);
        ism_address_set_port(address, spelling.port);
    }
    freeaddrinfo(found);
    return ISM_OK;
}

static int listen_at(const struct sockaddr_storage *address)
{
    const int on = 1;
    const int fd = ism_socket_open(address->ss_family);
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
        *listen_fd = listen_at(&addresses->list[i]);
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
