/* Contexts and sessions. */
#include "openshmem/context.h"

#include <stdlib.h>

#include "collective/watched.h"

enum {
    MOST_CONTEXTS = 8190
};

static atomic_size_t n_contexts;

void ism_osh_refuse_target(shmem_ctx_t ctx, int rank, const char *call)
{
    const struct ism_osh_team *context = ism_osh_expect(&ism_osh_contexts, call, ctx);
    ism_osh_fatal("%s: PE %d is out of range: the context's team has PEs 0 to %d; number PEs as "
                  "that team does, or use shmem_team_translate_pe",
                  call, rank, context->size - 1);
}

static bool list_members(struct ism_osh_team *team)
{
    if (team->pes != NULL)
        return true;
    int *pes = malloc((size_t)team->size * sizeof *pes);
    if (pes == NULL)
        return false;
    for (int rank = 0; rank < team->size; rank++)
        pes[rank] = ism_team_pe_of(team->members, rank);
    /* Sequentially consistent: whoever sees the pointer sees the list. */
    if (!atomic_compare_exchange_strong(&team->pes, &(int *){NULL}, pes))
        free(pes);
    return true;
}

static enum ism_status add_context(const char *call, struct ism_osh_team *team, shmem_ctx_t *ctx)
{
    if (!list_members(team))
        return ism_memory_error("a context");
    const bool fits = n_contexts++ < MOST_CONTEXTS;
    if (fits && (*ctx = (shmem_ctx_t)ism_handle_create(&ism_osh_contexts, team, team)) != NULL) {
        ISM_RACE(context_created, &ism_osh.job, (uintptr_t)*ctx, (uintptr_t)team,
                 ism_team_descends_from_host(team->members));
        return ISM_OK;
    }
    n_contexts--;
    return fits ? ISM_ERR_NO_MEMORY
                : ism_error(ISM_ERR_LIMIT,
                            "%s: this PE has %d contexts, which is the limit; destroy some with "
                            "shmem_ctx_destroy",
                            call, MOST_CONTEXTS);
}

static int create(const char *call, shmem_team_t team, long options, shmem_ctx_t *ctx)
{
    if (!ism_osh_is_given(call, "ctx", ctx))
        return ISM_ERR_INVALID;
    *ctx = SHMEM_CTX_INVALID;
    if (team == SHMEM_TEAM_INVALID)
        return ISM_ERR_INVALID;
    struct ism_osh_team *found = ism_osh_find(&ism_osh_teams, call, team);
    if (found == NULL)
        return ISM_ERR_INVALID;
    if ((options & ~(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE)) != 0)
        return ism_error(ISM_ERR_INVALID,
                         "%s: options %#lx has unknown bits; pass 0, or combine "
                         "SHMEM_CTX_SERIALIZED, SHMEM_CTX_PRIVATE and SHMEM_CTX_NOSTORE",
                         call, (unsigned long)options);
    return (int)add_context(call, found, ctx);
}

int pshmem_ctx_create(long options, shmem_ctx_t *ctx)
{
    return create(ISM_CALLED, SHMEM_TEAM_WORLD, options, ctx);
}
ISM_PUBLIC(shmem_ctx_create)

int pshmem_team_create_ctx(shmem_team_t team, long options, shmem_ctx_t *ctx)
{
    return create(ISM_CALLED, team, options, ctx);
}
ISM_PUBLIC(shmem_team_create_ctx)

void pshmem_ctx_destroy(shmem_ctx_t ctx)
{
    if (ctx == SHMEM_CTX_INVALID)
        return;
    ism_osh_expect(&ism_osh_contexts, ISM_CALLED, ctx);
    ism_osh_note_context(ISM_CALLED, ctx);
    ism_osh_require(ism_quiet(&ism_osh.job, ISM_CALLED, ISM_ALL_PES));
    /* Programs fall back to the default context when a creation fails, and destroy it all the same.
     */
    if (ctx == SHMEM_CTX_DEFAULT)
        return;
    ISM_RACE(contexts_ended, &ism_osh.job, (uintptr_t)ctx);
    ism_handle_drop((uintptr_t)ctx);
    n_contexts--;
}
ISM_PUBLIC(shmem_ctx_destroy)

void ism_osh_release_contexts_of(const struct ism_osh_team *team)
{
    if (team != NULL)
        ISM_RACE(contexts_ended, &ism_osh.job, (uintptr_t)team);
    n_contexts -= ism_handles_drop(&ism_osh_contexts, team, NULL);
}

int pshmem_ctx_get_team(shmem_ctx_t ctx, shmem_team_t *team)
{
    if (!ism_osh_is_given(ISM_CALLED, "team", team))
        return ISM_ERR_INVALID;
    const struct ism_osh_team *context =
        ctx == SHMEM_CTX_INVALID ? NULL : ism_osh_find(&ism_osh_contexts, ISM_CALLED, ctx);
    *team = context == NULL ? SHMEM_TEAM_INVALID : context->handle;
    return context == NULL ? ISM_ERR_INVALID : ISM_OK;
}
ISM_PUBLIC(shmem_ctx_get_team)

void pshmem_ctx_session_start(shmem_ctx_t ctx, long options,
                              const shmem_ctx_session_config_t *config, long config_mask)
{
    (void)options;
    (void)config;
    (void)config_mask;
    ism_osh_context_is_usable(ISM_CALLED, ctx);
}
ISM_PUBLIC(shmem_ctx_session_start)

void pshmem_ctx_session_stop(shmem_ctx_t ctx)
{
    ism_osh_context_is_usable(ISM_CALLED, ctx);
}
ISM_PUBLIC(shmem_ctx_session_stop)
