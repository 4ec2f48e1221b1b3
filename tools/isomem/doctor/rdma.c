/* RDMA ports as the transport sees them, their GIDs, and the RoCE settings. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "checks.h"
#include "transport/devices.h"
#include "verbs.h"

enum {
    MAX_GIDS = 256
};

struct line {
    char text[96];
};

/* What follows `mark` in the file <device>/<folder>/<port>/<file> of sysfs; else empty. */
static struct line attribute(const struct ism_device *port, const char *folder, const char *file,
                             const char *mark)
{
    char text[192];
    snprintf(text, sizeof text, "/sys/class/infiniband/%s/%s/%u/%s", port->hardware, folder,
             port->port, file);
    struct line line = {""};
    FILE *stream = fopen(text, "re");
    if (stream == NULL)
        return line;
    const char *found = fgets(text, sizeof line.text, stream) != NULL ? strstr(text, mark) : NULL;
    fclose(stream);
    if (found != NULL) {
        found += strlen(mark);
        snprintf(line.text, sizeof line.text, "%.*s", (int)strcspn(found, "\n"), found);
    }
    return line;
}

/* From least to most useful between hosts. */
enum gid_kind {
    GID_EMPTY,
    GID_ROCE_V1,
    GID_LINK_LOCAL,
    GID_ROUTABLE
};

struct gid_entry {
    enum gid_kind kind;
    char text[128];
};

static struct gid_entry read_entry(const struct ism_device *port, unsigned index)
{
    struct gid_entry entry = {GID_EMPTY, ""};
    struct ism_gid gid;
    struct in6_addr address;
    /* Some drivers leave the bare link-local prefix in unused entries. */
    if (!ism_device_gid(port, index, &gid) || strcmp(gid.address, "fe80::") == 0 ||
        inet_pton(AF_INET6, gid.address, &address) != 1)
        return entry;
    entry.kind = strcmp(gid.type, "RoCE v2") != 0  ? GID_ROCE_V1
                 : IN6_IS_ADDR_LINKLOCAL(&address) ? GID_LINK_LOCAL
                                                   : GID_ROUTABLE;
    const char *name = gid.address + (IN6_IS_ADDR_V4MAPPED(&address) ? strlen("::ffff:") : 0);
    snprintf(entry.text, sizeof entry.text, "%u (%s, %s on %s)", index, gid.type, name,
             gid.interface);
    return entry;
}

/* Lists the entries of the most useful kind that the port has, and returns that kind. */
static enum gid_kind list_best_entries(const struct ism_device *port, struct ism_text *list)
{
    enum gid_kind best = GID_EMPTY;
    for (unsigned index = 0; index < MAX_GIDS; index++) {
        const struct gid_entry entry = read_entry(port, index);
        if (entry.kind > best) {
            best = entry.kind;
            *list = ism_text_over(list->data, list->capacity);
        }
        if (entry.kind == best && best != GID_EMPTY)
            ism_text_add(list, "%s%s", list->length > 0 ? ", " : "", entry.text);
    }
    return best;
}

static bool check_gids(struct checkup *checkup, const struct ism_device *port,
                       enum severity of_fault)
{
    static const char give_address[] = "give the port's network interface an IP address";
    struct findings *findings = &checkup->findings;
    char buffer[320];
    struct ism_text list = ism_text_over(buffer, sizeof buffer);
    const enum gid_kind best = list_best_entries(port, &list);
    if (best == GID_EMPTY) {
        findings_add(findings, of_fault, "gid", give_address, "%s has no GID", port->name);
        return false;
    }

    const int index = checkup->settings.gid_index;
    if (index < 0) {
        const bool routable = best == GID_ROUTABLE;
        findings_add(findings, routable ? SEVERITY_OK : SEVERITY_WARNING, "gid",
                     routable ? NULL : give_address, "%s has %s: %s", port->name,
                     routable ? "GIDs for RoCE v2" : "only GIDs that cross no router", buffer);
        return true;
    }
    const struct gid_entry chosen = read_entry(port, (unsigned)index);
    const char *remedy = "unset ISOMEM_GID_INDEX, or choose one of the better entries";
    if (chosen.kind == best)
        findings_add(findings, SEVERITY_OK, "gid", NULL, "%s: ISOMEM_GID_INDEX chooses %s",
                     port->name, chosen.text);
    else if (chosen.kind == GID_EMPTY)
        findings_add(findings, of_fault, "gid", remedy,
                     "%s: ISOMEM_GID_INDEX is %d, an empty entry; better: %s", port->name, index,
                     buffer);
    else
        findings_add(findings, SEVERITY_WARNING, "gid", remedy,
                     "%s: ISOMEM_GID_INDEX chooses %s, which crosses no router; better: %s",
                     port->name, chosen.text, buffer);
    return chosen.kind != GID_EMPTY;
}

/* NVIDIA's drivers let an administrator force one class on all of a port's traffic. */
static void check_forced_class(struct checkup *checkup, const struct ism_device *port)
{
    const struct line line = attribute(port, "tc", "traffic_class", "Global tclass=");
    const long forced = *line.text != '\0' ? strtol(line.text, NULL, 10) : -1;
    const int asked = checkup->settings.traffic_class;
    /* The two low bits are for congestion notices. */
    if (forced >= 0 && forced / 4 != asked / 4)
        findings_add(&checkup->findings, SEVERITY_WARNING, "traffic class",
                     "set HCCL_RDMA_TC to the class that the switch keeps lossless, or have the "
                     "forced class removed",
                     "%s forces traffic class %ld, so HCCL_RDMA_TC=%d has no effect", port->name,
                     forced, asked);
}

static void explain_inactive(struct findings *findings, const struct ism_device *port)
{
    /* States read like "4: ACTIVE". */
    const struct line state = attribute(port, "ports", "state", ": ");
    const struct line physical = attribute(port, "ports", "phys_state", ": ");
    const char *remedy = "check the cable and the switch's port";
    if (!port->roce && strcmp(state.text, "INIT") == 0)
        remedy = "start a subnet manager, such as opensm, on the fabric";
    else if (port->roce && strcmp(physical.text, "Disabled") == 0)
        remedy = "bring its network interface up with `ip link set`, and check the cable";
    findings_add(findings, SEVERITY_WARNING, "rdma", remedy, "%s is %s (physical state: %s)",
                 port->name, state.text, physical.text);
}

static bool is_named(const struct checkup *checkup, const struct ism_device *port)
{
    for (size_t i = 0; checkup->plan.named && i < checkup->plan.count; i++)
        if (strcmp(checkup->plan.devices[i].name, port->name) == 0)
            return true;
    return false;
}

static bool check_port(struct checkup *checkup, const struct ism_device *port)
{
    if (port->fault != NULL) {
        explain_inactive(&checkup->findings, port);
        return false;
    }
    findings_add(&checkup->findings, SEVERITY_OK, "rdma", NULL, "%s is active: %s, %u Gbit/s",
                 port->name, port->roce ? "RoCE" : "InfiniBand", port->mbit / 1000);
    /* A job can do without a port that it was not told to use. */
    const enum severity of_fault = is_named(checkup, port) ? SEVERITY_PROBLEM : SEVERITY_WARNING;
    const bool opens = verbs_check_device(&checkup->findings, port->hardware, of_fault);
    if (!port->roce)
        return opens;
    check_forced_class(checkup, port);
    return check_gids(checkup, port, of_fault) && opens;
}

static void explain_lack(struct checkup *checkup, bool has_ports)
{
    const char *lack = has_ports ? "no usable RDMA device" : "no RDMA device";
    if (checkup->settings.require_rdma)
        findings_add(&checkup->findings, SEVERITY_PROBLEM, "rdma",
                     "bring an RDMA port up, or unset ISOMEM_REQUIRE_RDMA to allow TCP",
                     "%s, and ISOMEM_REQUIRE_RDMA is set", lack);
    else
        findings_add(&checkup->findings, SEVERITY_REMARK, "rdma",
                     has_ports ? NULL : "if this host has an RDMA NIC, load its driver",
                     "%s: jobs on several hosts use TCP", lack);
}

void check_rdma(struct checkup *checkup)
{
    static struct ism_device ports[ISM_MAX_DEVICES];
    const size_t count = ism_rdma_devices(ports);
    bool any_usable = false;
    bool any_roce = false;
    for (const struct ism_device *port = ports; port < ports + count; port++) {
        if (!check_port(checkup, port))
            continue;
        any_usable = true;
        any_roce |= port->roce;
        if (checkup->rdma_port == NULL && (!checkup->plan.named || is_named(checkup, port)))
            checkup->rdma_port = port->name;
    }
    const struct ism_settings *settings = &checkup->settings;
    const bool for_all =
        ism_setting_is_given("HCCL_RDMA_TC") && ism_setting_is_given("HCCL_RDMA_SL");
    if (any_roce)
        findings_add(&checkup->findings, SEVERITY_REMARK, "traffic class",
                     "no host can check this: compare with the switch's lossless (PFC) class, and "
                     "set HCCL_RDMA_TC and HCCL_RDMA_SL to match",
                     "RoCE packets carry traffic class %d (DSCP %d) and service level %d%s",
                     settings->traffic_class, settings->traffic_class / 4, settings->service_level,
                     for_all ? "" : " in CANN and HCCL jobs; others take UCX's for what is unset");
    if (!any_usable)
        explain_lack(checkup, count > 0);
}
