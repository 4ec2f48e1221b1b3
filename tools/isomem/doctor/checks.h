/* The checks of one host, in the order in which they run. */
#ifndef DOCTOR_CHECKS_H
#define DOCTOR_CHECKS_H

#include <stdbool.h>

#include "base/settings.h"
#include "findings.h"
#include "transport/devices.h"

struct checkup {
    struct findings findings;

    /* What earlier checks leave for later ones. */
    struct ism_settings settings; /* the defaults, if the user's are bad */
    bool bad_settings;
    bool has_ucx;
    struct sockaddr_storage address; /* at which other hosts would reach this one, if known */
    const struct ism_reach *reach;   /* in a job: the addresses that lead to its other hosts */
    struct ism_link_plan plan;       /* empty if no links can be chosen */
    const char *rdma_port;           /* the first that a job would use; else NULL */
};

void check_settings(struct checkup *checkup);
void check_libraries(struct checkup *checkup);
void check_interfaces(struct checkup *checkup);
void check_ports(struct checkup *checkup);
void check_links(struct checkup *checkup);
void check_rdma(struct checkup *checkup);
void check_limits(struct checkup *checkup);
void check_by_running(struct checkup *checkup);

#endif
