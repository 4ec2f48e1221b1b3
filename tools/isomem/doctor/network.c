/* Interfaces, TCP ports and the choice of links. Nothing here sends a packet. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/interfaces.h"
#include "base/text.h"
#include "bootstrap/address.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/interface.h"
#include "checks.h"

/* The address without its port. */
static struct ism_address_text host_text(const struct sockaddr_storage *address)
{
    struct ism_address_text text = ism_address_text(address);
    *strrchr(text.text, ':') = '\0';
    return text;
}

static void list_interfaces(struct findings *findings)
{
    struct ism_interface *all = ism_interfaces_list();
    if (all == NULL)
        return; /* the choice below fails too, and says why */
    char buffer[480];
    struct ism_text list = ism_text_over(buffer, sizeof buffer);
    for (const struct ism_interface *each = all; each->name[0] != '\0'; each++)
        if (each->address.ss_family != AF_UNSPEC && (each->flags & IFF_RUNNING) != 0)
            ism_text_add(&list, "%s%s %s", list.length > 0 ? ", " : "", each->name,
                         host_text(&each->address).text);
    free(all);
    if (list.length > 0)
        findings_add(findings, SEVERITY_OK, "interface", NULL, "up: %s", buffer);
}

void check_interfaces(struct checkup *checkup)
{
    list_interfaces(&checkup->findings);
    struct ism_addresses chosen;
    const char *wanted = checkup->settings.session_interface;
    findings_listen(&checkup->findings, SEVERITY_PROBLEM, "interface",
                    "name one in SHMEM_UID_SOCK_IFNAME");
    const enum ism_status status = ism_boot_address_is_valid(wanted, NULL)
                                       ? ism_address_resolve(wanted, &chosen)
                                       : ism_hub_addresses_choose(wanted, &chosen);
    findings_stop_listening();
    if (status != ISM_OK)
        return;
    checkup->address = chosen.list[0];
    char buffer[400];
    struct ism_text list = ism_text_over(buffer, sizeof buffer);
    for (int i = 0; i < chosen.count; i++)
        ism_text_add(&list, "%s%s", i > 0 ? ", " : "", host_text(&chosen.list[i]).text);
    findings_add(&checkup->findings, SEVERITY_OK, "interface", NULL,
                 "given no address, PE 0 listens at %s", buffer);
}

/* 0, or why the address cannot be bound. */
static int try_binding(const struct sockaddr_storage *address)
{
    const int on = 1;
    const int fd = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    const bool bound = setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                       bind(fd, (const struct sockaddr *)address, ism_address_size(address)) == 0;
    const int error = bound ? 0 : errno;
    close(fd);
    return error;
}

static void check_session_port(struct checkup *checkup)
{
    struct findings *findings = &checkup->findings;
    struct ism_addresses addresses;
    findings_listen(findings, SEVERITY_PROBLEM, "port", "correct SHMEM_UID_SESSION_ID");
    const enum ism_status status =
        ism_address_resolve(checkup->settings.session_address, &addresses);
    findings_stop_listening();
    if (status != ISM_OK)
        return;
    for (const struct sockaddr_storage *address = addresses.list;
         address < addresses.list + addresses.count; address++) {
        const int error = try_binding(address);
        if (error == EADDRNOTAVAIL || error == EAFNOSUPPORT)
            continue;
        if (error == 0)
            findings_add(findings, SEVERITY_OK, "port", NULL, "PE 0 can listen at %s",
                         ism_address_text(address).text);
        else
            findings_add(findings, SEVERITY_PROBLEM, "port",
                         "choose another port above 1024 in SHMEM_UID_SESSION_ID; `ss -tlnp` shows "
                         "which are taken",
                         "PE 0 cannot listen at %s: %s", ism_address_text(address).text,
                         strerror(error));
        if (!ism_address_is_wildcard(address))
            checkup->address = *address;
        return;
    }
    findings_add(findings, SEVERITY_REMARK, "port",
                 "if PE 0 is to run here, give one of this host's addresses",
                 "SHMEM_UID_SESSION_ID is %s, which is not on this host",
                 checkup->settings.session_address);
}

static void check_range(struct checkup *checkup, const char *name, struct ism_port_range range)
{
    if (!range.given)
        return;
    struct sockaddr_storage address = checkup->address;
    if (address.ss_family == AF_UNSPEC)
        address.ss_family = AF_INET;
    const int total = range.last - range.first + 1;
    int unused = 0;
    for (int port = range.first; port <= range.last; port++) {
        ism_address_set_port(&address, (uint16_t)port);
        unused += try_binding(&address) == 0;
    }
    findings_add(&checkup->findings, unused == 0 ? SEVERITY_PROBLEM : SEVERITY_OK, "port",
                 unused == 0 ? "widen or move the range; `ss -tlnp` shows which ports are taken"
                             : NULL,
                 "%s: %d of %d ports are free", name, unused, total);
}

void check_ports(struct checkup *checkup)
{
    const size_t before = checkup->findings.count;
    if (*checkup->settings.session_address != '\0')
        check_session_port(checkup);
    check_range(checkup, "ISOMEM_PORT_RANGE", checkup->settings.data_ports);
    check_range(checkup, "SHMEM_INSTANCE_PORT_RANGE", checkup->settings.instance_ports);
    if (checkup->findings.count == before)
        findings_add(
            &checkup->findings, SEVERITY_REMARK, "port",
            "behind a firewall, set SHMEM_UID_SESSION_ID and ISOMEM_PORT_RANGE to open ports",
            "jobs on several hosts listen on any free ports");
}

void check_links(struct checkup *checkup)
{
    struct ism_link_plan *plan = &checkup->plan;
    const bool has_address = checkup->address.ss_family != AF_UNSPEC;
    findings_listen(&checkup->findings, SEVERITY_PROBLEM, "links", "correct ISOMEM_LINKS");
    const enum ism_status status =
        checkup->reach != NULL
            ? ism_links_plan(&checkup->settings, checkup->reach, true, plan)
            : ism_links_choose(&checkup->settings, has_address ? &checkup->address : NULL, true,
                               plan);
    if (status != ISM_OK)
        *plan = (struct ism_link_plan){0};
    findings_stop_listening();

    char buffer[400];
    struct ism_text usable = ism_text_over(buffer, sizeof buffer);
    for (const struct ism_device *link = plan->devices; link < plan->devices + plan->count; link++)
        if (link->fault == NULL)
            ism_text_add(&usable, "%s%s (%s)", usable.length > 0 ? ", " : "", link->name,
                         link->rdma ? "RDMA" : "TCP");
    for (const struct ism_device *link = plan->devices; link < plan->devices + plan->count; link++)
        if (link->fault != NULL)
            findings_add(&checkup->findings,
                         usable.length > 0 ? SEVERITY_WARNING : SEVERITY_PROBLEM, "links",
                         "bring it up with an address, or name other devices in ISOMEM_LINKS",
                         "%s %s, so jobs cannot use it", link->name, link->fault);
    if (plan->named && strcmp(buffer, "lo (TCP)") == 0 && checkup->settings.pes_per_host <= 0)
        findings_add(&checkup->findings, SEVERITY_WARNING, "links",
                     "for a job on several hosts, name another device in ISOMEM_LINKS",
                     "the only link is lo, which leads to no other host");
    else if (usable.length > 0 && checkup->has_ucx)
        findings_add(&checkup->findings, SEVERITY_OK, "links", NULL,
                     "data for other hosts goes over %s", buffer);
}
