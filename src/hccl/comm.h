/* A communicator: a world of its own, whose PEs are the ranks.
 *
 * Each rank's heap holds the notifies of every channel that it could have, and then the HCCL
 * buffer. All of it is mapped from the start, but takes no memory. */
#ifndef ISM_HCCL_COMM_H
#define ISM_HCCL_COMM_H

#include "base/notify.h"
#include "collective/team.h"
#include "core/operation.h"
#include "hccl/handle.h"
#include "hccl/rules.h"

struct ism_comm {
    struct ism_job job;
    struct ism_team *world;
    uint64_t *buffers; /* by rank, in that rank's address space */
    size_t buffer_offset;
    size_t buffer_size;

    /* Thread 0's nonblocking transfers over the network, on all channels. */
    _Atomic uint64_t nbi_started;
    _Atomic uint64_t nbi_completed;

    /* Guards all below, and the making of channels. Never held while waiting for a peer's call. */
    pthread_mutex_t lock;
    bool buffer_is_backed;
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

/* Where in a rank's heap a notify of its channel to `peer` lies. */
static inline size_t ism_notify_offset(int peer, unsigned mode, uint32_t index)
{
    return (ism_channel_number(peer, mode) * ISM_HCCL_MAX_NOTIFIES + index) *
           sizeof(struct ism_notify);
}

static inline enum ism_chip ism_comm_chip(const struct ism_comm *comm)
{
    return (enum ism_chip)comm->job.settings.hccl_chip;
}

#endif
