/* Which of this host's devices a PE opens as its links. */
#include "transport/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

struct choice {
    struct ism_host_devices *host;
    const char *setting;
    const char *text;
    bool from_ucx;
    struct ism_interface_filter filter;
    int family;
    struct ism_link_plan *plan;
    bool overflows;
};

static enum ism_status begin_choice(const struct ism_settings *settings, struct choice *choice)
{
    const char *ucx = getenv("UCX_NET_DEVICES");
    choice->from_ucx = settings->links[0] == '\0' && ucx != NULL && strcmp(ucx, "all") != 0;
    choice->setting = choice->from_ucx ? "UCX_NET_DEVICES" : "ISOMEM_LINKS";
    choice->text = choice->from_ucx ? ucx : settings->links;
    enum ism_status status = ism_host_devices_read(settings, &choice->host);
    if (status != ISM_OK)
        return status;
    status = ism_interface_filter_parse(choice->setting, choice->text, true,
                                        choice->host->interfaces, &choice->filter);
    if (status != ISM_OK) {
        ism_host_devices_free(choice->host);
        return status;
    }
    for (size_t i = 0; i < choice->host->n_ports; i++)
        ism_interface_filter_know(&choice->filter, choice->host->ports[i].hardware);
    for (size_t i = 0; i < choice->filter.count; i++)
        choice->filter.patterns[i].whole_name |= choice->from_ucx; /* UCX knows no prefixes */
    return ISM_OK;
}

struct port_name {
    char text[80];
};

static struct port_name full_name(const struct ism_device *port)
{
    struct port_name name;
    snprintf(name.text, sizeof name.text, "%s:%u", port->hardware, port->port);
    return name;
}

static bool is_excluded(const struct choice *choice, const struct ism_device *device)
{
    if (device->rdma)
        return ism_interface_is_excluded(&choice->filter, full_name(device).text, NULL);
    return ism_interface_is_excluded(&choice->filter, device->name, &device->address);
}

/* A device that is named twice is two links, but one that two patterns match is one. */
static void add_link(struct choice *choice, const struct ism_device *device, unsigned weight,
                     bool may_repeat)
{
    struct ism_link_plan *plan = choice->plan;
    for (size_t i = 0; i < plan->count && !may_repeat; i++)
        if (strcmp(plan->devices[i].name, device->name) == 0 &&
            plan->devices[i].end.family == device->end.family)
            return;
    if (is_excluded(choice, device))
        return;
    if (plan->count == ISM_MAX_LINKS) {
        choice->overflows = true;
        return;
    }
    plan->devices[plan->count] = *device;
    if (plan->named || !device->rdma)
        plan->devices[plan->count].end.position = (uint8_t)plan->count;
    plan->weights[plan->count++] = weight;
}

static void add_interface(struct choice *choice, const char *name, int family, unsigned weight,
                          bool may_repeat)
{
    struct ism_device device;
    ism_interface_describe(choice->host, name, family, &device);
    add_link(choice, &device, weight, may_repeat);
}

static bool add_named(struct choice *choice, const struct ism_interface_pattern *pattern,
                      int family)
{
    const struct ism_host_devices *host = choice->host;
    for (const struct ism_device *port = host->ports; port < host->ports + host->n_ports; port++) {
        if (strcmp(pattern->name, port->name) == 0 ||
            strcmp(pattern->name, full_name(port).text) == 0) {
            add_link(choice, port, pattern->weight, true);
            return true;
        }
    }
    for (const struct ism_interface *entry = host->interfaces; entry->name[0] != '\0'; entry++) {
        if (strcmp(pattern->name, entry->name) == 0) {
            add_interface(choice, entry->device, family, pattern->weight, true);
            return true;
        }
    }
    return false;
}

/* False if no device matches. */
static bool add_matching(struct choice *choice, const struct ism_interface_pattern *pattern)
{
    const struct ism_host_devices *host = choice->host;
    int family = pattern->family != AF_UNSPEC ? pattern->family : pattern->subnet.ss_family;
    if (family == AF_UNSPEC)
        family = choice->family;
    if (add_named(choice, pattern, family))
        return true;
    bool found = false;
    for (const struct ism_device *port = host->ports; port < host->ports + host->n_ports; port++) {
        if (ism_interface_pattern_matches(pattern, full_name(port).text, NULL) ||
            ism_interface_pattern_matches(pattern, port->hardware, NULL)) {
            add_link(choice, port, pattern->weight, false);
            found = true;
        }
    }
    for (const struct ism_interface *entry = host->interfaces; entry->name[0] != '\0'; entry++) {
        if (entry->address.ss_family != AF_UNSPEC &&
            ism_interface_pattern_matches(pattern, entry->name, &entry->address)) {
            add_interface(choice, entry->device, family, pattern->weight, false);
            found = true;
        }
    }
    return found;
}

static enum ism_status refuse_unknown(const struct choice *choice, const char *name)
{
    const struct ism_host_devices *host = choice->host;
    char buffer[512];
    struct ism_text known = ism_text_over(buffer, sizeof buffer);
    for (size_t i = 0; i < host->n_ports; i++)
        ism_text_add(&known, " %s", host->ports[i].name);
    for (const struct ism_interface *entry = host->interfaces; entry->name[0] != '\0'; entry++)
        if (entry->address.ss_family == AF_UNSPEC)
            ism_text_add(&known, " %s", entry->name);
    return ism_error(ISM_ERR_INVALID, "%s: this host has no device \"%s\"; choose from:%s",
                     choice->setting, name, buffer);
}

/* Sites list loopback for the sake of other programs. It would only make one link count as two. */
static void drop_loopback(struct ism_link_plan *plan)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->devices[i].rdma || !ism_address_is_loopback(&plan->devices[i].address)) {
            plan->devices[kept] = plan->devices[i];
            plan->devices[kept].end.position = (uint8_t)kept;
            plan->weights[kept++] = plan->weights[i];
        }
    }
    if (kept > 0)
        plan->count = kept;
}

/* A name that matches nothing is taken for a slip, unless the list is UCX's: that one is the
 * site's, for all its kinds of host. */
static enum ism_status choose_listed(struct choice *choice, bool one_machine)
{
    struct ism_link_plan *plan = choice->plan;
    bool weighted = false;
    plan->named = true;
    for (size_t i = 0; i < choice->filter.including; i++) {
        const struct ism_interface_pattern *pattern = &choice->filter.patterns[i];
        if (!add_matching(choice, pattern) && !choice->from_ucx &&
            pattern->subnet.ss_family == AF_UNSPEC && strpbrk(pattern->name, "*?[") == NULL)
            return refuse_unknown(choice, pattern->name);
        weighted |= pattern->weight != 0;
    }
    if (plan->count == 0)
        return refuse_unknown(choice, choice->text);
    if (choice->overflows && !choice->from_ucx)
        return ism_error(ISM_ERR_LIMIT, "%s=%s: name at most %d devices", choice->setting,
                         choice->text, ISM_MAX_LINKS);
    for (size_t i = 0; weighted && i < plan->count; i++)
        plan->weights[i] += plan->weights[i] == 0;
    if (!one_machine)
        drop_loopback(plan);
    return ISM_OK;
}

/* A RoCE port without an IP address is a spare one, unless no port has any. */
static void choose_ports(struct choice *choice)
{
    const struct ism_device *ports = choice->host->ports;
    for (int spares = 0; spares <= 1 && choice->plan->count == 0; spares++)
        for (const struct ism_device *port = ports; port < ports + choice->host->n_ports; port++)
            if (port->fault == NULL && (spares || !port->roce || port->end.family != AF_UNSPEC))
                add_link(choice, port, 0, false);
}

static enum ism_status choose(struct choice *choice, const struct ism_reach *reach, bool try_rdma)
{
    if (choice->filter.including > 0)
        return choose_listed(choice, reach->count == 0);
    if (try_rdma)
        choose_ports(choice);
    if (choice->plan->count > 0)
        return ISM_OK;
    for (size_t i = 0; i < reach->count; i++) {
        const struct sockaddr_storage *address = &reach->addresses[i];
        const struct ism_interface *entry = ism_interface_holding(choice->host, address);
        /* No interface lists most addresses of 127/8. */
        add_interface(choice, entry != NULL ? entry->device : "lo", address->ss_family, 0, false);
    }
    if (reach->count == 0) { /* whatever is left out, one machine needs no more */
        choice->filter.count = 0;
        add_interface(choice, "lo", AF_INET, 0, false);
    }
    if (choice->plan->count == 0)
        return ism_error(ISM_ERR_NETWORK,
                         "%s=%s leaves out every device that leads to the other hosts",
                         choice->setting, choice->text);
    return ISM_OK;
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

enum ism_status ism_links_plan(const struct ism_settings *settings, const struct ism_reach *reach,
                               bool try_rdma, struct ism_link_plan *plan)
{
    static const struct ism_reach one_machine;
    if (reach == NULL)
        reach = &one_machine;
    struct choice choice = {.family = reach->count > 0 ? reach->addresses[0].ss_family : AF_INET,
                            .plan = plan};
    *plan = (struct ism_link_plan){0};
    enum ism_status status = begin_choice(settings, &choice);
    if (status != ISM_OK)
        return status;
    status = choose(&choice, reach, try_rdma);
    ism_host_devices_free(choice.host);
    return status != ISM_OK ? status : check_rdma(settings, plan);
}

enum ism_status ism_links_choose(const struct ism_settings *settings,
                                 const struct sockaddr_storage *local, bool try_rdma,
                                 struct ism_link_plan *plan)
{
    if (local == NULL)
        return ism_links_plan(settings, NULL, try_rdma, plan);
    return ism_links_plan(settings, &(struct ism_reach){1, {*local}}, try_rdma, plan);
}

enum ism_status ism_links_candidates(const struct ism_settings *settings,
                                     const struct sockaddr_storage *local,
                                     struct ism_link_candidates *candidates)
{
    struct choice choice = {0};
    const enum ism_status status = begin_choice(settings, &choice);
    if (status != ISM_OK)
        return status;
    const struct ism_interface *met = ism_interface_holding(choice.host, local);
    *candidates = (struct ism_link_candidates){0};
    for (const struct ism_interface *entry = choice.host->interfaces; entry->name[0] != '\0';
         entry++) {
        if (entry->address.ss_family == AF_UNSPEC || (entry->flags & IFF_LOOPBACK) != 0)
            continue;
        struct ism_device device;
        ism_interface_describe(choice.host, entry->device, entry->address.ss_family, &device);
        if (device.fault != NULL || is_excluded(&choice, &device) ||
            !ism_same_host_address(&device.address, &entry->address))
            continue;
        const bool has_met = met != NULL && strcmp(met->device, entry->device) == 0 &&
                             met->address.ss_family == entry->address.ss_family;
        if (candidates->count == ISM_MAX_CANDIDATES && !has_met)
            continue;
        candidates->count += candidates->count < ISM_MAX_CANDIDATES;
        candidates->ends[candidates->count - 1] = device.end;
        if (has_met)
            candidates->met = candidates->count;
    }
    ism_host_devices_free(choice.host);
    return ISM_OK;
}
