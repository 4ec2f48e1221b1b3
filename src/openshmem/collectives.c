/* Collectives on teams. Programs ignore their results, so a failure ends the job. */
#include "openshmem/collectives.h"

#include "collective/watched.h"
#include "openshmem/handle.h"

static ISM_COLD int refuse_team(const char *call, shmem_team_t team)
{
    ism_osh_explain_handle(&ism_osh_teams, call, team);
    /* Nobody waits for a PE that a split has left out, and it expects no data. */
    if (team != SHMEM_TEAM_INVALID || ism_osh.world == NULL)
        ism_osh_abort();
    return ISM_ERR_INVALID;
}

ISM_INLINE struct ism_team *members_of(shmem_team_t team)
{
    const struct ism_osh_team *found = ism_osh_lookup(&ism_osh_teams, team);
    return found != NULL ? found->members : NULL;
}

ISM_INLINE int succeed_or_end(enum ism_status status)
{
    ism_osh_require(status);
    return 0;
}

/* Runs collective(members, call, ...) on the routine's `team`. */
#define ON_TEAM(collective, ...)                                                                   \
    struct ism_team *members = members_of(team);                                                   \
    return ISM_LIKELY(members != NULL)                                                             \
               ? succeed_or_end(ISM_WATCHED(collective)(members, __VA_ARGS__))                     \
               : refuse_team(ISM_CALLED, team)

void pshmem_barrier_all(void)
{
    ism_osh_require(ISM_WATCHED(ism_barrier)(ism_osh_world(ISM_CALLED), ISM_CALLED));
}
ISM_PUBLIC(shmem_barrier_all)

void pshmem_sync_all(void)
{
    ism_osh_require(ISM_WATCHED(ism_sync)(ism_osh_world(ISM_CALLED), ISM_CALLED));
}
ISM_PUBLIC(shmem_sync_all)

int pshmem_team_sync(shmem_team_t team)
{
    ON_TEAM(ism_sync, ISM_CALLED);
}
ISM_PUBLIC(shmem_team_sync)

/* clang-format off */
#define BUFFERS(width) ISM_CALLED, &(struct ism_buffers){dest, source, nelems, width}
#define COLLECTIVE(T, name, ...) \
    ISM_ROUTINE(int, name, (shmem_team_t team, T *dest, const T *source, size_t nelems), \
                ON_TEAM(__VA_ARGS__))

#define MOVING(T, width, stem, form) \
    ISM_ROUTINE(int, stem##broadcast##form, \
                (shmem_team_t team, T *dest, const T *source, size_t nelems, int PE_root), \
                ON_TEAM(ism_broadcast, BUFFERS(width), PE_root, true)) \
    COLLECTIVE(T, stem##fcollect##form, ism_allgather, BUFFERS(width)) \
    COLLECTIVE(T, stem##collect##form, ism_collect, BUFFERS(width)) \
    COLLECTIVE(T, stem##alltoall##form, ism_alltoall, BUFFERS(width), 1, 1) \
    ISM_ROUTINE(int, stem##alltoalls##form, \
                (shmem_team_t team, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
                 size_t nelems), \
                ON_TEAM(ism_alltoall, BUFFERS(width), dst, sst))
#define TYPED_MOVING(N, T, A) MOVING(T, sizeof(T), shmem_##N##_, )

#define REDUCE(N, T, op) \
    COLLECTIVE(T, shmem_##N##op##_reduce, ism_allreduce, BUFFERS(sizeof(T)), ISM_TYPE_OF(T), \
               ISM_OP##op)
#define SCANS(N, T, A) \
    COLLECTIVE(T, shmem_##N##_sum_inscan, ism_scan, BUFFERS(sizeof(T)), ISM_TYPE_OF(T), true) \
    COLLECTIVE(T, shmem_##N##_sum_exscan, ism_scan, BUFFERS(sizeof(T)), ISM_TYPE_OF(T), false)
/* clang-format on */

ISOMEM_RMA(TYPED_MOVING, )
MOVING(void, 1, shmem_, mem)
ISOMEM_LOGIC(REDUCE, _and)
ISOMEM_LOGIC(REDUCE, _or)
ISOMEM_LOGIC(REDUCE, _xor)
ISOMEM_RMA(REDUCE, _max)
ISOMEM_RMA(REDUCE, _min)
ISOMEM_SUM(REDUCE, _sum)
ISOMEM_SUM(REDUCE, _prod)
ISOMEM_SUM(SCANS, )
