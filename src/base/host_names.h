/* The hosts that PEs run on, for messages. The log adds them to every line that mentions a PE, so
 * that no message can forget to. */
#ifndef ISM_BASE_HOST_NAMES_H
#define ISM_BASE_HOST_NAMES_H

#include "base/text.h"

struct ism_host_name {
    char text[72];
};

/* Of this process's host; printable, and free of quotes and commas. */
struct ism_host_name ism_own_host_name(void);

/* One job's. Constant while it is listed. */
struct ism_host_names {
    int n_pes;
    const int *host_of;          /* by PE */
    struct ism_host_name *names; /* by host; NULL in a job on one machine */
    struct ism_host_name own;
    struct ism_host_names *next;
};

const char *ism_host_name_of(const struct ism_host_names *hosts, int pe);

void ism_host_names_list(struct ism_host_names *hosts);
void ism_host_names_unlist(const struct ism_host_names *hosts); /* need not be listed */

/* Adds `message` to `text`, and after each line that has "PE 3", "PEs 0-2, 5" or "rank 3" their
 * hosts, as in " [h1: PEs 0-2; h2: PE 5]". Jobs on one machine get none. With `hosts` NULL, all
 * listed jobs are asked, and a number on which they differ gets none either. */
void ism_add_with_host_names(struct ism_text *text, const char *message,
                             const struct ism_host_names *hosts);

#endif
