/* Reads and writes of the registered memory of another process on this host.
 *
 * The kernel copies it directly where it allows that. Where it does not (Yama, seccomp, another PID
 * namespace), the data passes through the owner's bounce area in shared memory, which a thread
 * serves. */
#ifndef ISM_HCCL_NEIGHBOUR_H
#define ISM_HCCL_NEIGHBOUR_H

#include "hccl/memory.h"

/* Under the lock, before a region is offered to a neighbour. Does nothing the second time. */
enum ism_status ism_server_start(struct ism_comm *comm);
void ism_server_stop(struct ism_comm *comm);

/* Whether the kernel lets us at the memory of `rank`, whose server has started. */
bool ism_neighbour_is_open(const struct ism_comm *comm, int rank);

/* A checked range. */
struct ism_access {
    const struct ism_hccl_region *region;
    uint64_t offset;
    void *local;
    size_t size;
    bool writes;
};

/* Complete on return. `open` is what ism_neighbour_is_open said; a refusal clears it. */
enum ism_status ism_neighbour_access(const char *call, struct ism_comm *comm, int rank,
                                     atomic_bool *open, struct ism_access access);

#endif
