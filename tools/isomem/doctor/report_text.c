/* The report for a terminal. */
#include <stdio.h>
#include <string.h>

#include "plot/plot.h"
#include "report.h"

enum {
    CELL_WIDTH = 22,
    NAME_WIDTH = 16
};

const char *link_fault_name(enum link_fault fault)
{
    static const char *const names[] = {"no start", "unreachable", "no answer",
                                        "stalls",   "wrong data",  "none"};
    return names[fault];
}

size_t report_count(const struct report *report, enum severity severity)
{
    size_t count = 0;
    for (size_t host = 0; host < report->n_hosts; host++)
        for (size_t i = 0; i < report->hosts[host].findings.count; i++)
            count += report->hosts[host].findings.items[i].severity == severity;
    return count;
}

static void print_findings(const struct findings *findings)
{
    for (const struct finding *at = findings->items; at < findings->items + findings->count; at++) {
        printf("  %-8s %-14s %s\n", severity_name(at->severity), at->check, at->text);
        if (*at->remedy != '\0')
            printf("  %-8s %-14s -> %s\n", "", "", at->remedy);
    }
}

static const struct link_result *find_link(const struct host_report *from, size_t to, int link)
{
    for (size_t i = 0; i < from->n_links; i++)
        if ((size_t)from->links[i].to == to && from->links[i].link == link)
            return &from->links[i];
    return NULL;
}

static void print_cell(const struct link_result *result)
{
    char cell[80] = "-";
    if (result != NULL && result->fault == LINK_WORKS) {
        snprintf(cell, sizeof cell, "%s, %s", plot_time_label(result->round_trip).text,
                 plot_rate_label(result->rate).text);
    } else if (result != NULL) {
        snprintf(cell, sizeof cell, "FAILED: %s", link_fault_name(result->fault));
    }
    printf("%*s", CELL_WIDTH + (strstr(cell, "µ") != NULL), cell);
}

/* One of the host's results for that link, if it has any. */
static const struct link_result *any_result(const struct host_report *from, int link)
{
    for (size_t i = 0; i < from->n_links; i++)
        if (from->links[i].link == link)
            return &from->links[i];
    return NULL;
}

static bool has_link(const struct report *report, int link)
{
    for (size_t host = 0; host < report->n_hosts; host++)
        if (any_result(&report->hosts[host], link) != NULL)
            return true;
    return false;
}

/* Without its domain. The number beside it tells apart hosts whose names are cut alike. */
static int name_length(const struct host_report *host)
{
    const size_t length = strcspn(host->name, ".");
    return length < NAME_WIDTH ? (int)length : NAME_WIDTH;
}

static void print_matrix(const struct report *report, int link)
{
    printf("Link %d: round trip and bandwidth, from the row's host to the column's\n%*s", link,
           NAME_WIDTH + 23, "");
    for (size_t to = 0; to < report->n_hosts; to++) {
        const int length = name_length(&report->hosts[to]);
        printf("%*zu %.*s", CELL_WIDTH - 1 - length, to, length, report->hosts[to].name);
    }
    putchar('\n');
    for (size_t from = 0; from < report->n_hosts; from++) {
        const struct host_report *host = &report->hosts[from];
        const struct link_result *any = any_result(host, link);
        printf("  %4zu %-*.*s %-10s %-4s", from, NAME_WIDTH, name_length(host), host->name,
               any != NULL ? any->device : "",
               any == NULL ? ""
               : any->rdma ? "RDMA"
                           : "TCP");
        for (size_t to = 0; to < report->n_hosts; to++)
            print_cell(find_link(host, to, link));
        putchar('\n');
    }
    putchar('\n');
}

void report_print_text(const struct report *report)
{
    for (size_t i = 0; i < report->n_hosts; i++) {
        const struct host_report *host = &report->hosts[i];
        if (report->n_hosts == 1)
            printf("Host %s\n", host->name);
        else
            printf("Host %zu: %s, from PE %d\n", i, host->name, host->first_pe);
        print_findings(&host->findings);
        putchar('\n');
    }
    for (int link = 0; has_link(report, link); link++)
        print_matrix(report, link);
    const size_t problems = report_count(report, SEVERITY_PROBLEM);
    const size_t warnings = report_count(report, SEVERITY_WARNING);
    printf("%zu problem%s, %zu warning%s\n", problems, problems == 1 ? "" : "s", warnings,
           warnings == 1 ? "" : "s");
}
