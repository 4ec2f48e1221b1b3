/* Says what is likely wrong with a link whose test has failed. */
#ifndef DOCTOR_DIAGNOSIS_H
#define DOCTOR_DIAGNOSIS_H

#include "report.h"

/* How one side's test ended. Plain bytes, so that the two hosts can exchange it. */
struct link_end {
    char host[HOST_NAME_MAX + 1];
    struct link_result result;
    int n_links;
    unsigned mtu;       /* 0 if unknown */
    char message[1024]; /* the library's, if that names the cause */
};

/* Takes the message from all that the test's process has printed. */
void diagnosis_pick_message(const char *output, struct link_end *end);

/* The fault of the link as a whole. */
enum link_fault diagnosis_fault(const struct link_end ends[2]);

/* Adds a finding if the link has a fault; with `compares`, also if only its ends' MTUs differ. */
void diagnosis_add(struct findings *findings, const struct link_end ends[2], bool compares);

/* Adds a finding for each host whose links fail to all others, when those work among themselves. */
void diagnosis_find_bad_hosts(struct report *report);

#endif
