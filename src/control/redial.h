/* Keeps a PE connected to a hub on another host by two of its addresses, and replaces any
 * connection that has fallen silent. For the channel's thread, which holds the lock. */
#ifndef ISM_CONTROL_REDIAL_H
#define ISM_CONTROL_REDIAL_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

struct ism_control;

enum {
    ISM_MAX_DIALS = 16
};

/* Idle when all zero. */
struct ism_redial {
    size_t n_pending;
    struct pollfd pending[ISM_MAX_DIALS]; /* sockets that are connecting */
    int addresses[ISM_MAX_DIALS];
    uint64_t give_up_at;
    uint64_t tried_at;
    uint64_t pause; /* between tries for a second connection */
};

/* Does what is due, and returns when to call again at the latest (0: never). Call it also when a
 * pending socket has an event. May release the lock, for as long as the hub takes to answer. */
uint64_t ism_redial_advance(struct ism_control *control);

void ism_redial_stop(struct ism_redial *redial);

#endif
