#include "transport/devices.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/interfaces.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/proc.h"

#define RDMA_ROOT "/sys/class/infiniband/"

enum {
    GIDS_SEARCHED = 16,
    /* IFF_LOWER_UP, which the C library's header lacks. IFF_RUNNING follows it up to 1 s later. */
    HAS_CARRIER = 1 << 16
};

/* The first line of a small file; empty if it cannot be read. */
static void read_line(const char *path, char *line, size_t capacity)
{
    ism_read_text(path, line, capacity);
    line[strcspn(line, "\n")] = '\0';
}

static void read_port(const struct ism_device *device, const char *file, char *line,
                      size_t capacity)
{
    char path[192];
    snprintf(path, sizeof path, RDMA_ROOT "%s/ports/%u/%s", device->hardware, device->port, file);
    read_line(path, line, capacity);
}

static const char *port_fault(const struct ism_device *device)
{
    char state[32];
    read_port(device, "state", state, sizeof state);
    return strstr(state, "ACTIVE") != NULL ? NULL : "is down";
}

static void describe_port(const char *path, struct ism_device *device)
{
    const char *name = path + strlen(RDMA_ROOT);
    *device = (struct ism_device){.rdma = true};
    device->port = (unsigned)strtoul(strrchr(path, '/') + 1, NULL, 10);
    snprintf(device->hardware, sizeof device->hardware, "%.*s", (int)strcspn(name, "/"), name);
    if (device->port == 1)
        snprintf(device->name, sizeof device->name, "%s", device->hardware);
    else
        snprintf(device->name, sizeof device->name, "%s:%u", device->hardware, device->port % 256);

    char line[32];
    read_port(device, "link_layer", line, sizeof line);
    device->roce = strcmp(line, "Ethernet") == 0;
    read_port(device, "rate", line, sizeof line);
    device->mbit = 1000 * (unsigned)strtoul(line, NULL, 10);
    device->fault = port_fault(device);
}

size_t ism_rdma_devices(struct ism_device *devices)
{
    glob_t ports;
    size_t count = 0;
    if (glob(RDMA_ROOT "*/ports/*", 0, NULL, &ports) == 0)
        for (; count < ports.gl_pathc && count < ISM_MAX_DEVICES; count++)
            describe_port(ports.gl_pathv[count], &devices[count]);
    globfree(&ports);
    return count;
}

bool ism_device_gid(const struct ism_device *device, unsigned index, struct ism_gid *gid)
{
    char file[48];
    struct in6_addr address;
    snprintf(file, sizeof file, "gids/%u", index);
    read_port(device, file, gid->address, sizeof gid->address);
    if (inet_pton(AF_INET6, gid->address, &address) != 1 || IN6_IS_ADDR_UNSPECIFIED(&address))
        return false;
    inet_ntop(AF_INET6, &address, gid->address, sizeof gid->address);
    snprintf(file, sizeof file, "gid_attrs/types/%u", index);
    read_port(device, file, gid->type, sizeof gid->type);
    snprintf(file, sizeof file, "gid_attrs/ndevs/%u", index);
    read_port(device, file, gid->interface, sizeof gid->interface);
    return true;
}

/* UCX takes a device's first address of a family, and overlooks those with a label. */
static const struct ism_interface *first_address(const struct ism_interface *all,
                                                 const char *device, int family)
{
    for (const struct ism_interface *entry = all; entry->name[0] != '\0'; entry++)
        if (entry->address.ss_family == family && strcmp(entry->name, device) == 0)
            return entry;
    return NULL;
}

static size_t count_addresses(const struct ism_interface *all, const char *device, int family)
{
    size_t count = 0;
    for (const struct ism_interface *entry = all; entry->name[0] != '\0'; entry++)
        count += entry->address.ss_family == family && strcmp(entry->device, device) == 0;
    return count;
}

static const struct ism_interface *link_address(const struct ism_interface *all, const char *device,
                                                int family)
{
    const struct ism_interface *entry = first_address(all, device, family);
    return entry != NULL ? entry
                         : first_address(all, device, family == AF_INET ? AF_INET6 : AF_INET);
}

static const char *interface_fault(const struct ism_interface *all, const char *device)
{
    const struct ism_interface *entry = all;
    while (entry->name[0] != '\0' && strcmp(entry->device, device) != 0)
        entry++;
    if (entry->name[0] == '\0')
        return "is gone";
    if ((entry->flags & IFF_RUNNING) == 0 || (entry->flags & HAS_CARRIER) == 0)
        return "is down";
    if (link_address(all, device, AF_INET) != NULL)
        return NULL;
    return count_addresses(all, device, AF_INET) > 0
               ? "has only addresses with a label, which UCX cannot use"
               : "has no IP address";
}

const char *ism_device_fault(const struct ism_device *device)
{
    if (device->rdma)
        return port_fault(device);
    struct ism_interface *all = ism_interfaces_list();
    const char *fault = all != NULL ? interface_fault(all, device->name) : NULL;
    free(all);
    return fault;
}

static void set_address(const struct ism_host_devices *host, const struct ism_interface *entry,
                        struct ism_link_end *end)
{
    const int family = entry->address.ss_family;
    ism_link_end_set_address(end, &entry->address, entry->prefix_bits);
    /* An address without a subnet is of use only with a route, which may be the kernel's own. */
    const bool alone = entry->prefix_bits == (family == AF_INET ? 32 : 128);
    end->routes = (uint8_t)(alone ? ISM_ROUTES_OF_DEVICE
                                  : ism_routes_of(&host->routes, entry->device, family));
}

void ism_interface_describe(const struct ism_host_devices *host, const char *name, int family,
                            struct ism_device *device)
{
    *device = (struct ism_device){.fault = interface_fault(host->interfaces, name)};
    snprintf(device->name, sizeof device->name, "%s", name);
    snprintf(device->hardware, sizeof device->hardware, "%s", name);
    device->end = (struct ism_link_end){.machine = host->machine, .up = device->fault == NULL};
    const struct ism_interface *entry = link_address(host->interfaces, name, family);
    if (entry != NULL) {
        device->address = entry->address;
        set_address(host, entry, &device->end);
        device->end.more_addresses =
            count_addresses(host->interfaces, name, entry->address.ss_family) > 1;
    }

    char path[96];
    char speed[16];
    snprintf(path, sizeof path, "/sys/class/net/%s/speed", device->name);
    read_line(path, speed, sizeof speed);
    device->mbit = isdigit((unsigned char)speed[0]) ? (unsigned)strtoul(speed, NULL, 10) : 0;
}

const struct ism_interface *ism_interface_holding(const struct ism_host_devices *host,
                                                  const struct sockaddr_storage *address)
{
    for (const struct ism_interface *entry = host->interfaces; entry->name[0] != '\0'; entry++)
        if (ism_same_host_address(&entry->address, address))
            return entry;
    return NULL;
}

/* A GID of RoCE is an IP address, with IPv4 mapped into IPv6. */
static bool read_gid_address(const struct ism_device *port, unsigned index,
                             struct sockaddr_storage *address)
{
    struct ism_gid gid;
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (!ism_device_gid(port, index, &gid) || inet_pton(AF_INET6, gid.address, &six.sin6_addr) != 1)
        return false;
    struct sockaddr_in four = {.sin_family = AF_INET};
    memcpy(&four.sin_addr, &six.sin6_addr.s6_addr[12], sizeof four.sin_addr);
    *address = (struct sockaddr_storage){0};
    if (IN6_IS_ADDR_V4MAPPED(&six.sin6_addr))
        memcpy(address, &four, sizeof four);
    else
        memcpy(address, &six, sizeof six);
    return true;
}

/* As UCX does, prefers IPv4 unless the user has chosen a GID. */
static void locate_port(const struct ism_host_devices *host, int gid_index, struct ism_device *port)
{
    struct sockaddr_storage address;
    if (!port->roce) {
        if (read_gid_address(port, 0, &address))
            ism_link_end_set_address(&port->end, &address, 64);
        return;
    }
    const unsigned first = gid_index >= 0 ? (unsigned)gid_index : 0;
    const unsigned end = gid_index >= 0 ? first + 1 : GIDS_SEARCHED;
    for (unsigned index = first; index < end && port->end.family != AF_INET; index++) {
        const struct ism_interface *entry =
            read_gid_address(port, index, &address) ? ism_interface_holding(host, &address) : NULL;
        if (entry != NULL && port->end.family != address.ss_family)
            set_address(host, entry, &port->end);
    }
}

enum ism_status ism_host_devices_read(const struct ism_settings *settings,
                                      struct ism_host_devices **result)
{
    struct ism_host_devices *host = malloc(sizeof *host);
    if (host == NULL)
        return ism_memory_error("the list of network devices");
    if ((host->interfaces = ism_interfaces_list()) == NULL) {
        ism_log_errno(errno, "cannot list the network interfaces");
        free(host);
        return ISM_ERR_SYSTEM;
    }
    host->machine = (uint32_t)ism_namespace_identity();
    ism_routes_read(&host->routes);
    host->n_ports = ism_rdma_devices(host->ports);
    for (size_t i = 0; i < host->n_ports; i++) {
        struct ism_device *port = &host->ports[i];
        port->end = (struct ism_link_end){.machine = host->machine,
                                          .up = port->fault == NULL,
                                          .kind = port->roce ? ISM_LINK_ROCE : ISM_LINK_INFINIBAND,
                                          .position = (uint8_t)i};
        if (port->fault == NULL)
            locate_port(host, settings->gid_index, port);
    }
    *result = host;
    return ISM_OK;
}

void ism_host_devices_free(struct ism_host_devices *host)
{
    free(host->interfaces);
    free(host);
}
