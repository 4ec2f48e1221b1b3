/* A communicator: a world of its own, whose PEs are the ranks.
 *
 * Each rank's heap holds the staging area of the collectives, the locks of reducing transfers, the
 * notifies of every channel that it could have, and then the HCCL buffer. The last three are mapped
 * from the start, but take no memory.
 */
#ifndef ISM_HCCL_COMM_H
#define ISM_HCCL_COMM_H

#include "base/notify.h"
#include "collective/staging.h"
#include "core/operation.h"
#include "hccl/handle.h"
#include "hccl/rules.h"

struct ism_comm {
    struct ism_job job;
    struct ism_team *world;
    uint64_t *buffers; /* by rank, in that rank's address space */
    size_t buffer_offset;
    size_t buffer_size;
    char name[COMM_NAME_MAX_LENGTH];

    /* Collectives, sends and receives. The counts are sequentially consistent, and hand the staging
     * area from one thread to the next. */
    struct ism_staging *staging;
    _Atomic uint64_t collectives_queued;
    _Atomic uint64_t collectives_done;
    _Atomic uint64_t open_tasks;
    struct ism_event task_ended;
    _Atomic(enum ism_status) failure;

    /* Thread 0's nonblocking transfers over the network, on all channels. */
    _Atomic uint64_t nbi_started;
    _Atomic uint64_t nbi_completed;
    atomic_bool is_unfenced; /* listed for HcommFenceOnThread(0) */
    LIST_ENTRY(ism_comm) unfenced_link;

    /* Guards all below, and the making of channels. Never held while waiting for a peer's call. */
    pthread_mutex_t lock;
    bool buffer_is_backed;
    bool buffer_was_cleared;
    void *engine_contexts; /* a search tree */
    uint32_t *layers;      /* the lists that the rank graph hands out; made on first use */
    struct ism_hccl_channel **channels; /* by peer and mode; NULL until first asked for */
    void *pairs;                        /* a search tree of the links that were asked for */
    struct ism_hccl_thread *threads;
    unsigned n_threads;
    uint64_t *sub_comms; /* a digest of each that this rank has joined */
    size_t n_sub_comms;
};

HcclResult ism_comm_find(const char *call, HcclComm handle, struct ism_comm **comm);

/* `role` names the argument. */
HcclResult ism_comm_check_rank(const char *call, const struct ism_comm *comm, const char *role,
                               uint32_t rank);
HcclResult ism_comm_check_config(const char *call, const HcclCommConfig *config);

/* All of it has been checked. */
struct ism_comm_plan {
    int n_ranks;
    int rank;
    struct ism_unique_id id;
    HcclCommConfig config;
};

enum ism_status ism_comm_open(const char *call, const struct ism_comm_plan *plan, HcclComm *handle);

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

enum {
    ISM_HCCL_REDUCE_LOCKS = 64
};

static inline size_t ism_reduce_lock_offset(size_t lock)
{
    return ISM_STAGING_SIZE + lock * ISM_CACHE_LINE;
}

/* Where in a rank's heap a notify of its channel to `peer` lies. */
static inline size_t ism_notify_offset(int peer, unsigned mode, uint32_t index)
{
    return ism_reduce_lock_offset(ISM_HCCL_REDUCE_LOCKS) +
           (ism_channel_number(peer, mode) * ISM_HCCL_MAX_NOTIFIES + index) *
               sizeof(struct ism_notify);
}

static inline enum ism_chip ism_comm_chip(const struct ism_comm *comm)
{
    return (enum ism_chip)comm->job.settings.hccl_chip;
}

#endif
