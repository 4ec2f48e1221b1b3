/* What the handles of teams and contexts stand for. */
#ifndef ISM_OPENSHMEM_HANDLE_H
#define ISM_OPENSHMEM_HANDLE_H

#include "base/handle.h"
#include "openshmem/routine.h"

/* A context is only a numbering of PEs, so its handle leads to its team, which also owns it. */
struct ism_osh_team {
    struct ism_team *members; /* NULL in a predefined one while no job runs */
    shmem_team_t handle;
    int size;
    int num_contexts;   /* as configured */
    _Atomic(int *) pes; /* by rank, from its first context on */
};

/* SHMEM_TEAM_WORLD and SHMEM_TEAM_SHARED. */
extern ISM_HIDDEN struct ism_osh_team ism_osh_predefined[2];
extern ISM_HIDDEN const struct ism_handle_kind ism_osh_teams;
extern ISM_HIDDEN const struct ism_handle_kind ism_osh_contexts;

/* NULL, with no message, for a bad handle. The default context has the world team's value. */
ISM_INLINE struct ism_osh_team *ism_osh_lookup(const struct ism_handle_kind *kind,
                                               const void *handle)
{
    const uintptr_t index = (uintptr_t)handle - (uintptr_t)SHMEM_TEAM_WORLD;
    if (index < (kind == &ism_osh_teams ? ISM_COUNT_OF(ism_osh_predefined) : 1))
        return ism_osh_predefined[index].members != NULL ? &ism_osh_predefined[index] : NULL;
    const struct ism_handle_slot *slot = ism_handle_find(kind, (uintptr_t)handle);
    return slot != NULL ? slot->object : NULL;
}

/* Says why `handle` is not of that kind. */
ISM_COLD void ism_osh_explain_handle(const struct ism_handle_kind *kind, const char *call,
                                     const void *handle);

/* The handle's team; else NULL, after a message. */
ISM_INLINE struct ism_osh_team *ism_osh_find(const struct ism_handle_kind *kind, const char *call,
                                             const void *handle)
{
    struct ism_osh_team *team = ism_osh_lookup(kind, handle);
    if (ISM_UNLIKELY(team == NULL))
        ism_osh_explain_handle(kind, call, handle);
    return team;
}

/* The same for a call that cannot return a status. */
ISM_INLINE struct ism_osh_team *ism_osh_expect(const struct ism_handle_kind *kind, const char *call,
                                               const void *handle)
{
    struct ism_osh_team *team = ism_osh_find(kind, call, handle);
    if (ISM_UNLIKELY(team == NULL))
        ism_osh_abort();
    return team;
}

/* Make the predefined handles valid, and all handles invalid. The teams themselves are freed by
 * ism_world_finish. */
void ism_osh_teams_start(struct ism_team *world);
void ism_osh_teams_stop(void);

#endif
