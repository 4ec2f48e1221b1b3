/* Connects to whichever of a host's addresses answers first. */
#ifndef ISM_BOOTSTRAP_CONNECT_H
#define ISM_BOOTSTRAP_CONNECT_H

#include <poll.h>

#include "bootstrap/address.h"

struct ism_connector {
    const struct ism_addresses *addresses;

    /* The rest starts as zero. */
    int n_started;
    uint64_t started_at;                      /* the last one */
    struct pollfd pending[ISM_MAX_ADDRESSES]; /* fd is -1 once it has an outcome */
    int errors[ISM_MAX_ADDRESSES];            /* ETIMEDOUT for no answer */
};

/* The next connection that succeeds, and the index of its address. -1 once every address has had
 * its turn, or at `deadline` (0: never). An address has a head start over those after it. */
int ism_connector_next(struct ism_connector *connector, uint64_t deadline, int *index);

/* Gives up the connections that are still pending. */
void ism_connector_close(struct ism_connector *connector);

#endif
