/* The profiling interface: every routine of shmem.h under a second name, with a "p" in front.
 *
 * A tool defines shmem_long_put, say, and calls pshmem_long_put from it. That works with the shared
 * and the static library, and the library itself never calls a public name, so nothing is counted
 * twice. The generic forms only choose a typed routine, and have no twin. */
#ifndef ISOMEM_PSHMEM_H
#define ISOMEM_PSHMEM_H

#include "shmem.h"

#undef ISOMEM_ROUTINE
#define ISOMEM_ROUTINE(type, name, ...) ISOMEM_DIRECT type p##name(__VA_ARGS__)

#include "shmem/routines.h"

#endif
