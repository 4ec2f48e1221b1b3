/* The optional libraries, and what each is for. */
#ifndef TOOL_COMPONENTS_H
#define TOOL_COMPONENTS_H

#include <stdbool.h>

#include "config.h"

enum component_id {
    COMPONENT_UCX,
    COMPONENT_PMIX,
    COMPONENT_HWLOC,
    COMPONENT_OPENSSL,
    COMPONENT_COUNT
};

struct component {
    const char *name;
    bool built_in;
    const char *purpose;
    const char *package; /* Debian's, with the headers */
};

static const struct component components[COMPONENT_COUNT] = {
    [COMPONENT_UCX] = {"UCX", ISM_HAVE_UCX, "jobs on several hosts", "libucx-dev"},
    [COMPONENT_PMIX] = {"PMIx", ISM_HAVE_PMIX, "Open MPI's mpirun and srun --mpi=pmix",
                        "libpmix-dev"},
    [COMPONENT_HWLOC] = {"hwloc", ISM_HAVE_HWLOC, "binding by topology", "libhwloc-dev"},
    [COMPONENT_OPENSSL] = {"OpenSSL", ISM_HAVE_OPENSSL, "job keys and TLS", "libssl-dev"},
};

#endif
