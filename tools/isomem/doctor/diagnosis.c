#include "diagnosis.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void diagnosis_pick_message(const char *output, struct link_end *end)
{
    const char *chosen = output;
    for (const char *line = output; *line != '\0';) {
        const size_t length = strcspn(line, "\n");
        if (strncmp(line, "isomem: ", strlen("isomem: ")) == 0 &&
            memmem(line, length, "warning: ", strlen("warning: ")) == NULL) {
            chosen = findings_skip_prefix(line);
            break;
        }
        line += length + (line[length] != '\0');
    }
    snprintf(end->message, sizeof end->message, "%.*s", (int)strcspn(chosen, "\n"), chosen);
}

enum link_fault diagnosis_fault(const struct link_end ends[2])
{
    const enum link_fault first = ends[0].result.fault;
    const enum link_fault second = ends[1].result.fault;
    /* A side that was ended by the other's failure may not have got as far. */
    if ((ends[0].message[0] != '\0') != (ends[1].message[0] != '\0'))
        return ends[0].message[0] != '\0' ? first : second;
    return first < second ? first : second;
}

/* The library's message, cut into its finding and its remedy. */
struct cause {
    char text[400];
    char remedy[sizeof((struct finding){0}.remedy)];
};

/* The message speaks of the test's two PEs, which the user knows only as hosts. Side 1 has dialled,
 * and so knows more. */
static struct cause cause_of(const struct link_end ends[2], enum link_fault fault)
{
    static const char *const preambles[] = {
        "ending the job: ", "cannot start the job: ", "isomem doctor: "};
    const char *at = ends[ends[1].result.fault == fault && ends[1].message[0] != '\0'].message;
    for (size_t i = 0; i < ISM_COUNT_OF(preambles); i++)
        if (strncmp(at, preambles[i], strlen(preambles[i])) == 0)
            at += strlen(preambles[i]);
    const char *hosts = strrchr(at, '['); /* which the log has added */
    const char *end = hosts != NULL && strstr(hosts, ": PE") != NULL ? hosts - 1 : strchr(at, '\0');

    struct cause cause;
    struct ism_text parts[] = {ism_text_over(cause.text, sizeof cause.text),
                               ism_text_over(cause.remedy, sizeof cause.remedy)};
    for (int part = 0, depth = 0; at < end; at++) {
        depth += (*at == '(') - (*at == ')');
        if (part == 0 && depth == 0 && strncmp(at, "; ", 2) == 0) {
            part++;
            at++;
        } else if (strncmp(at, "PE ", 3) == 0 && (at[3] == '0' || at[3] == '1') &&
                   !isdigit((unsigned char)at[4])) {
            ism_text_add(&parts[part], "%s", ends[at[3] - '0'].host);
            at += 3;
        } else {
            ism_text_add(&parts[part], "%c", *at);
        }
    }
    return cause;
}

struct end_text {
    char text[160];
};

static struct end_text text_of(const struct link_end *end)
{
    struct end_text result;
    struct ism_text text = ism_text_over(result.text, sizeof result.text);
    ism_text_add(&text, "%s (%s", end->host, end->result.device);
    if (end->mtu != 0)
        ism_text_add(&text, ", MTU %u", end->mtu);
    ism_text_add(&text, ")");
    return result;
}

static void add_start_failure(struct findings *findings, const struct link_end ends[2],
                              enum link_fault fault)
{
    const struct cause cause = cause_of(ends, fault);
    const bool never_met = fault == LINK_UNREACHABLE && strstr(cause.text, "did not") != NULL;
    const char *remedy = cause.remedy;
    if (never_met)
        remedy = "check the routes and firewalls of both hosts, with `ip route get` and ping; "
                 "behind a firewall, set ISOMEM_PORT_RANGE to open ports";
    else if (remedy[0] == '\0')
        remedy = "mend what the other findings of both hosts name";
    findings_add(findings, SEVERITY_PROBLEM, "link", remedy, "%s and %s cannot %s: %s",
                 ends[0].host, ends[1].host,
                 fault == LINK_UNREACHABLE ? "reach each other" : "start a job together",
                 cause.text[0] != '\0' ? cause.text : "the test gave no reason");
}

void diagnosis_add(struct findings *findings, const struct link_end ends[2], bool compares)
{
    static const char same_mtu[] = "give both devices, and every switch port between them, the "
                                   "same MTU; `ping -M do -s SIZE` finds the largest that passes";
    const enum link_fault fault = diagnosis_fault(ends);
    const struct end_text first = text_of(&ends[0]);
    const struct end_text second = text_of(&ends[1]);
    const bool mtus_differ = ends[0].mtu != 0 && ends[1].mtu != 0 && ends[0].mtu != ends[1].mtu;
    if (fault == LINK_NO_START || fault == LINK_UNREACHABLE)
        add_start_failure(findings, ends, fault);
    else if (fault == LINK_SILENT)
        findings_add(findings, SEVERITY_PROBLEM, "link",
                     ends[0].result.rdma
                         ? "check that both ports are on one fabric and VLAN, and their GIDs"
                         : "check the cable, the VLAN, the routes and the firewall of these "
                           "devices; behind a firewall, set ISOMEM_PORT_RANGE to open ports",
                     "nothing gets through between %s and %s", first.text, second.text);
    else if (fault == LINK_STALLS)
        findings_add(findings, SEVERITY_PROBLEM, "link", same_mtu,
                     "small messages pass between %s and %s, but large ones do not: likely an MTU "
                     "mismatch%s",
                     first.text, second.text, mtus_differ ? "" : " with a switch or a router");
    else if (fault == LINK_CHANGES_DATA)
        findings_add(findings, SEVERITY_PROBLEM, "link",
                     "leave it out with ISOMEM_LINKS, and have its NICs and cables examined",
                     "data sent between %s and %s came back changed", first.text, second.text);
    else if (compares && mtus_differ)
        findings_add(findings, SEVERITY_REMARK, "link", same_mtu,
                     "the MTUs of %s and %s differ, though the link works", first.text,
                     second.text);
}

static size_t count_faults(const struct host_report *host, int link)
{
    size_t count = 0;
    for (size_t i = 0; i < host->n_links; i++)
        count += host->links[i].link == link && host->links[i].fault != LINK_WORKS;
    return count;
}

void diagnosis_find_bad_hosts(struct report *report)
{
    struct host_report *const end = report->hosts + report->n_hosts;
    for (int link = 0; report->n_hosts > 2 && link < ISM_MAX_LINKS; link++) {
        bool any_works = false;
        for (const struct host_report *host = report->hosts; host < end; host++)
            any_works |= count_faults(host, link) < report->n_hosts - 1;
        for (struct host_report *host = report->hosts; any_works && host < end; host++)
            if (count_faults(host, link) == report->n_hosts - 1)
                findings_add(&host->findings, SEVERITY_PROBLEM, "link",
                             "look first at this host's device, its cable and its switch port",
                             "link %d of %s fails to every other host", link, host->name);
    }
}
