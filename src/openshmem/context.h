/* A context is a numbering of PEs and nothing more: all share the job's one network. */
#ifndef ISM_OPENSHMEM_CONTEXT_H
#define ISM_OPENSHMEM_CONTEXT_H

#include "core/race.h"
#include "core/router.h"
#include "openshmem/handle.h"

ISM_COLD _Noreturn void ism_osh_refuse_target(shmem_ctx_t ctx, int rank, const char *call);

ISM_INLINE void ism_osh_note_context(const char *call, shmem_ctx_t ctx)
{
    if (ism_race_checked())
        ism_race_context =
            (struct ism_race_context){call, ctx == SHMEM_CTX_DEFAULT ? 0 : (uintptr_t)ctx};
}

/* The job's number of the PE that the context calls `rank`. The router checks the default one's. */
ISM_INLINE int ism_osh_target(const char *call, shmem_ctx_t ctx, int rank)
{
    ism_osh_note_context(call, ctx);
    if (ctx == SHMEM_CTX_DEFAULT)
        return rank;
    const struct ism_handle_slot *slot = ism_handle_find(&ism_osh_contexts, (uintptr_t)ctx);
    const struct ism_osh_team *team = slot != NULL ? slot->object : NULL;
    if (ISM_UNLIKELY(team == NULL || (unsigned)rank >= (unsigned)team->size))
        ism_osh_refuse_target(ctx, rank, call);
    return team->pes[(unsigned)rank];
}

/* The first defines shmem_STEM, the second shmem_ctx_STEM too. One parameter is `pe`; the body gets
 * its target from a struct ism_call named `call`. */
/* clang-format off */
#define ISM_WITHOUT_CTX(type, stem, parameters, ...) \
    ISM_ROUTINE(type, shmem_##stem, parameters, \
                const struct ism_call call = {.name = ISM_CALLED, .pe = pe}; __VA_ARGS__)
#define ISM_WITH_CTX(type, stem, parameters, ...) \
    ISM_WITHOUT_CTX(type, stem, parameters, __VA_ARGS__) \
    ISM_ROUTINE(type, shmem_ctx_##stem, (shmem_ctx_t ctx, ISM_UNWRAP parameters), \
                const int target = ism_osh_target(ISM_CALLED, ctx, pe); \
                const struct ism_call call = {.name = ISM_CALLED, .pe = target}; __VA_ARGS__)
/* clang-format on */

ISM_INLINE struct ism_call ism_osh_nonblocking(struct ism_call call)
{
    call.nonblocking = true;
    return call;
}

/* False for SHMEM_CTX_INVALID, on which some calls do nothing. Any other bad handle ends the job.
 */
ISM_INLINE bool ism_osh_context_is_usable(const char *call, shmem_ctx_t ctx)
{
    ism_osh_note_context(call, ctx);
    return ctx != SHMEM_CTX_INVALID && ism_osh_expect(&ism_osh_contexts, call, ctx) != NULL;
}

/* NULL: those of all teams. */
void ism_osh_release_contexts_of(const struct ism_osh_team *team);

#endif
