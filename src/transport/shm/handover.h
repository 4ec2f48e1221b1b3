/* Passes descriptors from a host's first PE to its other PEs. The socket has an abstract name, so
 * no file can be left behind. */
#ifndef ISM_TRANSPORT_SHM_HANDOVER_H
#define ISM_TRANSPORT_SHM_HANDOVER_H

#include <stddef.h>

#include "control/control.h"

enum {
    ISM_PARCEL_FDS = 2
};

struct ism_parcel {
    int fds[ISM_PARCEL_FDS];
    size_t number; /* travels with them */
};

/* Returns once `takers` PEs have been served. The caller keeps its descriptors. A `name` serves
 * one handover of a job. */
enum ism_status ism_handover_give(struct ism_control *control, const char *name, int takers,
                                  const struct ism_parcel *parcel);
enum ism_status ism_handover_take(struct ism_control *control, const char *name, int giver,
                                  struct ism_parcel *parcel);

#endif
