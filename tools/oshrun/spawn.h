/* Starts the PEs' processes. */
#ifndef OSHRUN_SPAWN_H
#define OSHRUN_SPAWN_H

#include <signal.h>
#include <sys/resource.h>

#include "options.h"

/* What oshrun was given and has changed for itself, and the PEs get back. */
struct inheritance {
    sigset_t blocked;
    struct rlimit descriptors;
};

/* Fills `pids`, and returns 0, or else oshrun's exit status after a message. Needs output_prepare,
 * and a process that has only one thread. */
int spawn_pes(const struct options *options, const struct inheritance *inheritance,
              int launcher_socket, pid_t *pids);

#endif
