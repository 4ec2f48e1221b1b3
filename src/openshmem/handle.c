#include "openshmem/handle.h"

struct ism_osh_team ism_osh_predefined[2];
const struct ism_handle_kind ism_osh_teams = {.name = "team", .survives_fork = true};
const struct ism_handle_kind ism_osh_contexts = {.name = "context", .survives_fork = true};

void ism_osh_explain_handle(const struct ism_handle_kind *kind, const char *call,
                            const void *handle)
{
    const bool is_team = kind == &ism_osh_teams;

    if (ism_osh.world == NULL)
        ism_osh_explain_not_running(call);
    else if (handle == NULL && is_team)
        ism_log(ISM_LOG_ERROR,
                "%s: the team is SHMEM_TEAM_INVALID; call only on the PEs to which the split gave "
                "a team",
                call);
    else if (handle == NULL)
        ism_log(ISM_LOG_ERROR,
                "%s: the context is SHMEM_CTX_INVALID; check that its creation returned 0, or use "
                "SHMEM_CTX_DEFAULT",
                call);
    else if (ism_handle_is_stale((uintptr_t)handle))
        ism_log(ISM_LOG_ERROR,
                "%s: %s %p has been destroyed; use it only before %sshmem_team_destroy or the last "
                "shmem_finalize",
                call, kind->name, handle, is_team ? "" : "shmem_ctx_destroy, its team's ");
    else
        ism_log(ISM_LOG_ERROR,
                "%s: %p is not a %s; pass a predefined handle, or one that this PE has created",
                call, handle, kind->name);
}
