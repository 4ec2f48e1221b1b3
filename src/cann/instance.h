/* A CANN instance: one job, with its table of teams. And the list of them, with the active one. */
#ifndef ISM_CANN_INSTANCE_H
#define ISM_CANN_INSTANCE_H

#include "aclshmem/host/shmem_host_def.h"
#include "collective/team.h"

/* Keeps the collectives of kernels and streams on one team apart, and those queued from the host in
 * their order. It outlives the team, for the sake of calls that are still queued. */
struct ism_turns {
    uint64_t issued;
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
    aclshmem_prof_pe_t *profile; /* NULL unless this PE is profiled */
    struct ism_team_slot *teams; /* ACLSHMEM_MAX_TEAMS of them */

    atomic_uint kernels;          /* queued or running, with the streams' copies */
    atomic_uint implicit_kernels; /* of those, the ones that the host's ordering calls wait for */
    atomic_bool has_faulted;
    atomic_bool has_new_fault; /* since the host's last collective */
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

/* Adding makes the instance active, and removing makes instance 0 active. */
void ism_instance_add(struct ism_instance *instance);
void ism_instance_remove(struct ism_instance *instance);

struct ism_instance *ism_instance_find(uint64_t id);
bool ism_any_instance(void);

/* The size of the heap, of any instance and mapped PE, that starts at `address`; else 0. */
size_t ism_instance_heap_at(const void *address);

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
