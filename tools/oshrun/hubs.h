/* The hubs of the jobs that the PEs form. A PE's n-th channel belongs to the n-th job, whether it
 * comes from the same program or from the next one of a script. */
#ifndef OSHRUN_HUBS_H
#define OSHRUN_HUBS_H

#include "control/hub.h"
#include "control/loop.h"

struct hubs {
    struct ism_hub_host host;
    int n_pes;
    const pid_t *pids; /* by PE: the process that we started */
    int launcher_socket;
    struct ism_watch watch;
    uint64_t pid_space;
    struct member *members;
    struct hosted_hub *sessions; /* oldest first */
};

/* The first three fields are set. Yields the PEs' end of the launcher socket, which must stay open;
 * false with errno set. */
bool hubs_open(struct hubs *hubs, int *pes_launcher_socket);
void hubs_close(struct hubs *hubs);

void hubs_process_ended(struct hubs *hubs, int pe, pid_t pid, int wait_status);

/* As ism_hub_advance. */
uint64_t hubs_advance(struct hubs *hubs);

#endif
