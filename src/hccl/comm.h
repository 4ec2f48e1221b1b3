/* A communicator: a job of its own, whose PEs are the ranks.
 *
 * Each rank's heap holds its bounce area (see neighbour.h), the notifies of every channel that it
 * could have, and then the HCCL buffer. All of it is mapped from the start, but takes no memory. */
#ifndef ISM_HCCL_COMM_H
#define ISM_HCCL_COMM_H

#include "core/job.h"
#include "hccl/handle.h"
#include "hccl/rules.h"

enum {
    ISM_HCCL_BOUNCE_AREA_SIZE = 1536 << 10,
    ISM_HCCL_NOTIFIES_SIZE = ISM_HCCL_MAX_NOTIFIES * sizeof(uint64_t) /* of one channel */
};

/* What every rank knows of every other. */
struct ism_rank {
    uint64_t buffer; /* in that rank's address space */
    uint32_t place;  /* among the ranks of its host */
    uint32_t unused;
};

struct ism_comm {
    struct ism_job job;
    struct ism_rank *ranks;
    size_t buffer_offset;
    size_t buffer_size;

    /* Thread 0's nonblocking transfers over the network, on all channels. */
    _Atomic uint64_t nbi_started;
    _Atomic uint64_t nbi_completed;

    /* Guards all below, and the making of channels. Never held while waiting for a peer's call. */
    pthread_mutex_t lock;
    bool buffer_is_backed;
    _Atomic(struct ism_network *) network; /* the job's, for readers without the lock */

    struct ism_hccl_region **regions; /* only grows, and is read without the lock */
    atomic_uint n_regions;
    void *tags; /* a search tree of the regions */
    struct ism_server *server;

    struct ism_hccl_channel **channels; /* by peer and mode; NULL until first asked for */
    void *pairs;                        /* a search tree of the links that were asked for */
    struct ism_hccl_thread *threads;
    unsigned n_threads;
};

HcclResult ism_comm_find(const char *call, HcclComm handle, struct ism_comm **comm);

/* NULL for a rank on another host. */
static inline char *ism_comm_heap(const struct ism_comm *comm, int rank)
{
    return comm->job.regions[ISM_REGION_HEAP].mapped[rank];
}

static inline char *ism_comm_buffer(const struct ism_comm *comm)
{
    return ism_comm_heap(comm, comm->job.pe) + comm->buffer_offset;
}

/* Numbers a rank's channels. */
static inline size_t ism_channel_number(int peer, unsigned mode)
{
    return (size_t)peer * ISM_HCCL_MODES + mode;
}

/* Where in a rank's heap the records of its channel to `peer` are counted. */
static inline size_t ism_notifies_offset(int peer, unsigned mode)
{
    return ISM_HCCL_BOUNCE_AREA_SIZE + ism_channel_number(peer, mode) * ISM_HCCL_NOTIFIES_SIZE;
}

static inline enum ism_chip ism_comm_chip(const struct ism_comm *comm)
{
    return (enum ism_chip)comm->job.settings.hccl_chip;
}

#endif
