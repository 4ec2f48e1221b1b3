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
#include "base/proc.h"

#define RDMA_ROOT "/sys/class/infiniband/"

enum {
    MAX_WEIGHT = 1000000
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

/* Takes the interface's first address of `family`, or else of the other one. */
static bool find_interface(const struct ism_interface *all, const char *name, int family,
                           struct ism_device *device)
{
    bool found = false;
    bool running = false;
    *device = (struct ism_device){0};
    for (const struct ism_interface *entry = all; entry->name[0] != '\0'; entry++) {
        if (strcmp(entry->name, name) != 0)
            continue;
        found = true;
        running = (entry->flags & IFF_RUNNING) != 0;
        const sa_family_t kind = entry->address.ss_family;
        if (kind != AF_UNSPEC && device->address.ss_family != family &&
            device->address.ss_family != kind)
            device->address = entry->address;
    }
    if (!found)
        return false;
    snprintf(device->name, sizeof device->name, "%s", name);
    snprintf(device->hardware, sizeof device->hardware, "%s", name);
    if (!running)
        device->fault = "is down";
    else if (device->address.ss_family == AF_UNSPEC)
        device->fault = "has no IP address";

    char path[96];
    char speed[16];
    snprintf(path, sizeof path, "/sys/class/net/%s/speed", device->name);
    read_line(path, speed, sizeof speed);
    device->mbit = isdigit((unsigned char)speed[0]) ? (unsigned)strtoul(speed, NULL, 10) : 0;
    return true;
}

const char *ism_device_fault(const struct ism_device *device)
{
    if (device->rdma)
        return port_fault(device);
    struct ism_interface *all = ism_interfaces_list();
    if (all == NULL)
        return NULL;
    struct ism_device now;
    const bool found = find_interface(all, device->name, AF_INET, &now);
    free(all);
    return found ? now.fault : "is gone";
}

struct host {
    struct ism_interface *interfaces;
    int family;
    size_t n_ports;
    struct ism_device ports[ISM_MAX_DEVICES];
};

static bool find_device(const struct host *host, const char *name, struct ism_device *device)
{
    for (size_t i = 0; i < host->n_ports; i++) {
        char with_port[80];
        *device = host->ports[i];
        snprintf(with_port, sizeof with_port, "%s:%u", device->hardware, device->port);
        if (strcmp(name, device->name) == 0 || strcmp(name, with_port) == 0)
            return true;
    }
    return find_interface(host->interfaces, name, host->family, device);
}

static enum ism_status refuse_unknown(const struct host *host, const char *setting,
                                      const char *name)
{
    char buffer[512];
    struct ism_text known = ism_text_over(buffer, sizeof buffer);
    for (size_t i = 0; i < host->n_ports; i++)
        ism_text_add(&known, " %s", host->ports[i].name);
    for (const struct ism_interface *entry = host->interfaces; entry->name[0] != '\0'; entry++)
        if (entry->address.ss_family == AF_UNSPEC)
            ism_text_add(&known, " %s", entry->name);
    return ism_error(ISM_ERR_INVALID, "%s: this host has no device \"%s\"; choose from:%s", setting,
                     name, buffer);
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t end = strlen(text); end > 0 && isblank((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static enum ism_status parse_links(const struct host *host, const char *setting, const char *list,
                                   struct ism_link_plan *plan)
{
    char copy[ISM_SETTING_TEXT_MAX];
    snprintf(copy, sizeof copy, "%s", list);
    bool weighted = false;
    for (char *rest = copy; rest != NULL; plan->count++) {
        if (plan->count == ISM_MAX_LINKS)
            return ism_error(ISM_ERR_LIMIT, "%s=%s: name at most %d devices", setting, list,
                             ISM_MAX_LINKS);
        char *weight = strsep(&rest, ",");
        const char *name = trim(strsep(&weight, "="));
        long value = 1;
        if (*name == '\0' || (weight != NULL && !ism_parse_integer(weight, 1, MAX_WEIGHT, &value)))
            return ism_error(ISM_ERR_INVALID,
                             "%s=%s: expected dev[=weight],... with whole weights from 1 to %d, "
                             "such as eth0=3,eth1=2",
                             setting, list, MAX_WEIGHT);
        if (!find_device(host, name, &plan->devices[plan->count]))
            return refuse_unknown(host, setting, name);
        plan->weights[plan->count] = (unsigned)value;
        weighted |= weight != NULL;
    }
    if (!weighted)
        memset(plan->weights, 0, sizeof plan->weights);
    plan->named = true;
    return ISM_OK;
}

static enum ism_status choose_interface(const struct host *host,
                                        const struct sockaddr_storage *local,
                                        struct ism_link_plan *plan)
{
    const char *name = "lo"; /* also for the addresses of 127/8 that no interface lists */
    for (const struct ism_interface *entry = host->interfaces; entry->name[0] != '\0'; entry++)
        if (local != NULL && ism_same_host_address(&entry->address, local))
            name = entry->name;
    if (!find_interface(host->interfaces, name, host->family, &plan->devices[0]))
        return ism_error(ISM_ERR_NETWORK, "this host has no interface %s; set ISOMEM_LINKS", name);
    plan->count = 1;
    return ISM_OK;
}

static enum ism_status choose(const struct host *host, const struct ism_settings *settings,
                              const struct sockaddr_storage *local, bool try_rdma,
                              struct ism_link_plan *plan)
{
    if (settings->links[0] != '\0')
        return parse_links(host, "ISOMEM_LINKS", settings->links, plan);
    const char *ucx = getenv("UCX_NET_DEVICES");
    if (ucx != NULL && ucx[0] != '\0' && ucx[0] != '^' && strcmp(ucx, "all") != 0)
        return parse_links(host, "UCX_NET_DEVICES", ucx, plan);
    for (size_t i = 0; try_rdma && i < host->n_ports && plan->count < ISM_MAX_LINKS; i++)
        if (host->ports[i].fault == NULL)
            plan->devices[plan->count++] = host->ports[i];
    return plan->count > 0 ? ISM_OK : choose_interface(host, local, plan);
}

static enum ism_status check_rdma(const struct ism_settings *settings,
                                  const struct ism_link_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct ism_device *device = &plan->devices[i];
        struct ism_gid gid;
        if (settings->require_rdma && !device->rdma)
            return ism_error(ISM_ERR_NETWORK,
                             "ISOMEM_REQUIRE_RDMA is set, but %s, so data would go by TCP over %s; "
                             "run `isomem doctor`, or unset it",
                             plan->named ? "a link is not an RDMA device"
                                         : "no usable RDMA device was found",
                             device->name);
        if (device->rdma && device->fault == NULL && settings->gid_index >= 0 &&
            !ism_device_gid(device, (unsigned)settings->gid_index, &gid))
            return ism_error(ISM_ERR_INVALID,
                             "ISOMEM_GID_INDEX=%d: %s has no such GID; `isomem doctor` lists them",
                             settings->gid_index, device->name);
    }
    return ISM_OK;
}

enum ism_status ism_links_choose(const struct ism_settings *settings,
                                 const struct sockaddr_storage *local, bool try_rdma,
                                 struct ism_link_plan *plan)
{
    struct host host = {.family = local != NULL ? local->ss_family : AF_INET};
    if ((host.interfaces = ism_interfaces_list()) == NULL)
        return ism_system_error(errno, "cannot list the network interfaces");
    host.n_ports = ism_rdma_devices(host.ports);
    *plan = (struct ism_link_plan){0};
    const enum ism_status status = choose(&host, settings, local, try_rdma, plan);
    free(host.interfaces);
    return status != ISM_OK ? status : check_rdma(settings, plan);
}
