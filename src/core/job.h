/* A job: the PEs, their symmetric memory and the ways to reach it. A process can hold several. */
#ifndef ISM_CORE_JOB_H
#define ISM_CORE_JOB_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/host_names.h"
#include "base/settings.h"
#include "base/status.h"
#include "base/wait.h"
#include "bootstrap/bootstrap.h"
#include "core/allocator.h"
#include "core/registry.h"
#include "transport/network.h"
#include "transport/reach.h"

enum ism_region_id {
    ISM_REGION_HEAP,
    ISM_REGION_GLOBALS,
    ISM_REGION_SECOND_HEAP, /* CANN's HOST_SIDE */
    ISM_REGION_COUNT        /* higher numbers are the registry's */
};

/* See trim.h. */
struct ism_trimming {
    bool *pages;           /* by huge page: it has been given back; NULL until one is */
    atomic_size_t trimmed; /* their bytes */
    size_t freed;          /* since the last look at the free ranges */
    uint64_t not_before;
};

/* A range of symmetric memory. An object has the same offset in it on every PE. */
struct ism_region {
    char *base;
    /* What the inline paths accept: `size`, or 0 to send every call through the router's full
     * checks (tracing, SHMEM_DEBUG, a job that is not running). */
    atomic_size_t fast_size;
    char **mapped;                /* by PE: its base in this process, or NULL if it has none */
    struct ism_allocator *bounds; /* checks transfers against allocations; NULL if nothing does */

    atomic_size_t size; /* backed by memory so far, but for what is trimmed */
    size_t capacity;
    struct ism_allocator *allocator; /* NULL for the globals */
};

struct ism_job_config {
    struct ism_boot_config boot;
    size_t heap_size; /* ISM_SIZE_UNSET: SHMEM_SYMMETRIC_SIZE if set, else what the host has */
    const char *heap_size_name; /* what a user raises; NULL: SHMEM_SYMMETRIC_SIZE */
    size_t heap_tail;           /* address space after each heap that is never allocated */
    bool second_heap;           /* of the same size */
    bool offers_unallocated;    /* the first heap, unless ISOMEM_CHECKS is on */
    bool share_globals;         /* the executable's variables; one job of a process at most */
    bool wants_network;         /* open it even on one host, if it is built in */
    bool without_network;       /* never open it, so that no fault of a link fails the start */
    bool cann_classes;          /* RoCE takes CANN's traffic class and service level by default */
    /* The heap is open from the start, takes memory as it is touched, and has no allocations. Peers
     * reach it, and registered memory, only after ism_grant_access. */
    bool on_demand;
    size_t sync_area_size; /* per local PE; see ism_job.sync_area */
};

/* The interfaces own the storage, so that OpenSHMEM's can lie at a fixed address. A job that is not
 * running is all zero, and the router refuses it with a message. */
struct ism_job {
    struct ism_region regions[ISM_REGION_COUNT];
    int n_pes;
    int pe;
    _Atomic(struct ism_network *) network; /* NULL while the job has none */

    int n_hosts;
    int *host_of;            /* by PE; hosts are numbered in the order of their first PEs */
    int *place_of;           /* by PE: its number among those of its host */
    int n_local;             /* PEs on this host */
    struct ism_bell **bells; /* by PE; NULL on another host */
    void *sync_area; /* n_local * sync_area_size bytes that this host's PEs share, zero at first */

    bool embedded; /* in an interpreter; see guard.h */
    struct ism_waits waits;
    struct ism_control *control;
    struct ism_trace *trace; /* NULL unless ISOMEM_TRACE is set */
    struct ism_settings settings;
    struct ism_registry registry;

    /* The rest is the core's own. */
    struct ism_shm *shm;
    struct ism_globals *globals;       /* NULL unless the job shares them */
    struct ism_neighbours *neighbours; /* only in a job that is on demand */
    pthread_mutex_t access_lock;       /* for opening the network, and serving neighbours */
    const char *heap_size_name;
    bool background; /* never the current job */
    bool heap_grows;
    bool offers_unallocated;
    bool cann_classes;
    struct ism_trimming trimming[ISM_REGION_COUNT];
    bool exhaustion_reported;
    bool one_machine; /* every PE shares this kernel and network namespace */
    struct ism_host_names host_names;
    struct ism_reach reach;
    bool shares_keys; /* some PE has RDMA links */
    size_t keys_shared_up_to[ISM_REGION_COUNT];
    /* Operations that took the network to a PE of this host, and how many a quiet has covered. */
    _Atomic uint64_t loopback_started;
    _Atomic uint64_t loopback_completed;
    struct ism_job *next;
};

/* Collective. Reads the settings, meets the other PEs and maps their memory. When it fails on one
 * PE it fails on all, and leaves nothing behind. A process that exits with the job running ends it
 * as ism_control_leave says. */
enum ism_status ism_job_start(struct ism_job *job, const struct ism_job_config *config);

/* Lets call.pe reach `memory` of this PE as `region`, by the route of that call. If the call asks
 * for the network, opens it where it is built in. */
enum ism_status ism_grant_access(struct ism_job *job, struct ism_call call, unsigned region,
                                 struct ism_span memory);

/* Collective, after a quiet and a barrier. */
void ism_job_stop(struct ism_job *job);

/* Ends every PE with `status`; only this process, if the job is not running. */
_Noreturn void ism_job_end(struct ism_job *job, int status);

/* The running job that was started or chosen last, or NULL: the one that isomem.h acts on. A
 * background job never is; making it current only lists it for the exit. */
struct ism_job *ism_job_current(void);
void ism_job_make_current(struct ism_job *job);

static inline bool ism_job_is_running(const struct ism_job *job)
{
    return job->n_pes != 0;
}

static inline bool ism_job_shares_host(const struct ism_job *job, int pe)
{
    return job->host_of[pe] == job->host_of[job->pe];
}

#endif
