/* All that the doctor has to say, and the two forms in which it says it. */
#ifndef DOCTOR_REPORT_H
#define DOCTOR_REPORT_H

#include <limits.h>
#include <stdbool.h>

#include "findings.h"
#include "transport/network.h"

/* In the order of the test's steps. */
enum link_fault {
    LINK_NO_START,
    LINK_UNREACHABLE,
    LINK_SILENT,
    LINK_STALLS, /* on large transfers only */
    LINK_CHANGES_DATA,
    LINK_WORKS
};

/* One link from one host to another. */
struct link_result {
    int to;   /* a host's number */
    int link; /* its number among the links to that host */
    char device[sizeof((struct ism_link_info){0}.device)];
    bool rdma;
    enum link_fault fault;
    double round_trip; /* nanoseconds */
    double rate;       /* bytes per nanosecond */
};

struct host_report {
    char name[HOST_NAME_MAX + 1];
    int first_pe;
    struct findings findings;
    struct link_result *links;
    size_t n_links;
};

struct report {
    struct host_report *hosts;
    size_t n_hosts;
};

/* As the report spells it, such as "no answer". */
const char *link_fault_name(enum link_fault fault);

size_t report_count(const struct report *report, enum severity severity);
void report_print_text(const struct report *report);
void report_print_json(const struct report *report);

#endif
