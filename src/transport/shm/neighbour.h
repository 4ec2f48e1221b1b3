/* Reads and writes of the private memory of another process on this host.
 *
 * The kernel copies it directly where it allows that. Where it does not (Yama, seccomp, another PID
 * namespace), the data passes through the owner's bounce area in shared memory, which a thread of
 * the owner serves. */
#ifndef ISM_TRANSPORT_SHM_NEIGHBOUR_H
#define ISM_TRANSPORT_SHM_NEIGHBOUR_H

#include "transport/network.h"

enum {
    ISM_BOUNCE_AREA_SIZE = (1 << 20) + 4096
};

struct ism_neighbours;

/* All of it outlives the neighbours. */
struct ism_neighbours_config {
    char *areas; /* shared, and zero at first: one for each PE of the host */
    int n_local;
    int local;
    struct ism_waits *waits;
    struct ism_control *control;
    /* Whether peers may touch that range of this process. */
    bool (*permits)(void *context, struct ism_span range);
    void *context;
    /* A failure of the owner ends this process too, so whatever the kernel refuses can be left to
     * the owner's thread. No copy fails then. */
    bool always_served;
};

/* NULL, with a message, when out of memory. */
struct ism_neighbours *ism_neighbours_create(const struct ism_neighbours_config *config);
void ism_neighbours_destroy(struct ism_neighbours *neighbours);

/* Lets the others at this process. One thread at a time; does nothing the second time. */
enum ism_status ism_neighbours_serve(struct ism_neighbours *neighbours);

/* Writes `there` if that is `writable`, and else reads it. Complete on return. `owner` is the
 * number of call.pe on this host, and serves. */
enum ism_status ism_neighbour_copy(struct ism_neighbours *neighbours, struct ism_call call,
                                   int owner, struct ism_span there, char *here);

/* The owner's thread applies it to `target`, which is an address there. Gives the old value. */
uint64_t ism_neighbour_update(struct ism_neighbours *neighbours, struct ism_call call, int owner,
                              void *target, struct ism_atomic atomic);

#endif
