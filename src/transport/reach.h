/* Which of this host's interfaces lead to the job's other hosts. */
#ifndef ISM_TRANSPORT_REACH_H
#define ISM_TRANSPORT_REACH_H

#include "transport/network.h"

/* Empty for a job on one machine. */
struct ism_reach {
    size_t count;
    struct sockaddr_storage addresses[ISM_MAX_LINKS];
};

/* Collective, in a job on several machines. `leaders` has each host's first PE, and this PE is on
 * the one numbered `host`. A fault in one host's settings fails only its leader's call. */
enum ism_status ism_reach_survey(struct ism_control *control, const struct ism_settings *settings,
                                 const int *leaders, int n_hosts, int host,
                                 struct ism_reach *reach);

#endif
