/* A CANN instance: one job, with its table of teams. And the list of them, with the active one. */
#ifndef ISM_CANN_INSTANCE_H
#define ISM_CANN_INSTANCE_H

#include "aclshmem/shmemi_host_common.h"
#include "collective/team.h"

/* Keeps the collectives of kernels and streams on one team apart, and those queued from the host in
 * their order. It outlives the team, for the sake of calls that are still queued. */
struct ism_turns {
    atomic_uint_fast64_t issued;
    atomic_uint_fast64_t served;
    atomic_bool busy;
};

struct ism_team_slot {
    struct ism_team *team;              /* for the host's collectives; NULL in a free slot */
    _Atomic(aclshmemx_team_t *) record; /* made on demand */
    struct ism_turns turns;
};

struct ism_instance {
    struct ism_job job; /* first, so that a kernel's job leads here */
    aclshmem_instance_ctx context;
    int engines;
    atomic_uint_fast64_t staging[4]; /* by engine, as cann/staging.c packs it; 0 is the default */
    aclshmem_prof_pe_t *profile;     /* NULL unless this PE is profiled */
    struct ism_team_slot *teams;     /* ACLSHMEM_MAX_TEAMS of them */

    atomic_uint kernels;          /* queued or running, with the streams' copies */
    atomic_uint implicit_kernels; /* of those, the ones that the host's ordering calls wait for */
    atomic_bool has_faulted;
    atomic_bool has_new_fault;        /* since the host's last collective */
    uintptr_t handle;                 /* by which captured work finds it; 0 if it is not running */
    bool is_ending;                   /* under the list's lock: no block may switch to it */
    struct ism_turns launch_turns;    /* of the barriers of ISOMEM_LAUNCH_BARRIER */
    aclshmem_host_state_t host_state; /* filled on first use */
    struct ism_instance *next;
};

/* Never NULL: with no active instance it is one that is not running, which every check refuses. */
extern _Atomic(struct ism_instance *) ism_active ISM_HIDDEN;

/* The load pairs with the store that activates an instance, and so sees it complete. */
ISM_INLINE struct ism_instance *ism_active_instance(void)
{
    return atomic_load_explicit(&ism_active, memory_order_acquire);
}

ISM_INLINE struct ism_instance *ism_instance_of(struct ism_job *job)
{
    return (struct ism_instance *)job;
}

/* Gives it a handle, before it starts; and takes that back. */
enum ism_status ism_instance_open(struct ism_instance *instance);
void ism_instance_close(struct ism_instance *instance);

void ism_host_state_clear(aclshmem_host_state_t *state);

/* Adding makes the instance active, and removing makes instance 0 active. */
void ism_instance_add(struct ism_instance *instance);
void ism_instance_remove(struct ism_instance *instance);

struct ism_instance *ism_instance_find(uint64_t id);
bool ism_any_instance(void);

/* The size of the heap, of any instance and mapped PE, that starts at `address`; else 0. */
size_t ism_instance_heap_at(const void *address);

/* Counts work that enters a queue, for the instance with that handle. Refuses one that has ended.
 * `what` names the work. */
enum ism_status ism_instance_hold(uintptr_t handle, const char *what, bool implicit);

/* Waits for all its work, and from then on lets no block switch to it; `resume` undoes that. */
void ism_instance_drain(struct ism_instance *instance, const char *call);
void ism_instance_resume(struct ism_instance *instance);

/* A kernel has ended; and a wait until none is left of all, or of the implicit ones. */
void ism_instance_release(struct ism_instance *instance, bool implicit);
void ism_instance_await(struct ism_instance *instance, const char *call, atomic_uint *kernels);

/* NULL, with no message, if the handle names no team. */
ISM_INLINE struct ism_team_slot *ism_slot_of(struct ism_instance *instance, aclshmem_team_t handle)
{
    return instance->teams != NULL && (unsigned)handle < ACLSHMEM_MAX_TEAMS &&
                   instance->teams[handle].team != NULL
               ? &instance->teams[handle]
               : NULL;
}

/* The same with a message. */
enum ism_status ism_slot_find(struct ism_instance *instance, const char *call,
                              aclshmem_team_t handle, struct ism_team_slot **slot);

ISM_INLINE struct ism_team *ism_world_of(const struct ism_instance *instance)
{
    return instance->teams[ACLSHMEM_TEAM_WORLD].team;
}

#endif
