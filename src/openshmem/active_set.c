/* The deprecated collectives on active sets, run on a borrowed team. */
#include "collective/watched.h"
#include "core/address.h"
#include "openshmem/collectives.h"

struct active_set {
    int start;
    int log_stride;
    int size;
    const long *sync;
};

/* The distance between members, after checking that the set exists; 0 if it lacks this PE. */
static int checked_stride(const char *call, const struct active_set *set)
{
    const struct ism_job *job = &ism_osh.job;
    /* Any longer stride is past the last PE too, and a set of one PE needs none. */
    const int shift = set->size == 1 ? 0 : set->log_stride < 30 ? set->log_stride : 30;
    if (set->start < 0 || set->log_stride < 0 || set->size < 1 ||
        set->start + (((int64_t)set->size - 1) << shift) >= job->n_pes)
        ism_osh_fatal("%s: PE_start %d, logPE_stride %d and PE_size %d are not an active set; pass "
                      "at least one PE, a logPE_stride of 0 or more, and only PEs from 0 to %d",
                      call, set->start, set->log_stride, set->size, job->n_pes - 1);
    const int stride = 1 << shift;
    const int distance = job->pe - set->start;
    if (distance >= 0 && (distance & (stride - 1)) == 0 && distance >> shift < set->size)
        return stride;
    ism_osh_require(
        ism_tolerate(job->settings.checks,
                     "%s: this PE is not in the active set of PE_start %d, logPE_stride "
                     "%d and PE_size %d; call only on its members",
                     call, set->start, set->log_stride, set->size));
    return 0;
}

/* With one thread, calls on a set match by their order, whichever pSync they bring, and so a wrong
 * order is caught. Threads have no common order: then the pSync says which calls belong together.
 */
static uint64_t tag_of(const char *call, const long *sync)
{
    if (!ism_osh.threads_multiple)
        return 0;
    struct ism_place place;
    ism_osh_require(
        ism_locate(&ism_osh.job, call, "pSync", sync, sizeof *sync, ISM_CHECK_ELEMENT, &place));
    return 1 + (uint64_t)place.offset * ISM_REGION_COUNT + place.region;
}

/* NULL for a PE outside the set, whose call then does nothing. */
static struct ism_team *borrow(const char *call, const struct active_set *set)
{
    struct ism_team *world = ism_osh_world(call);
    const int stride = checked_stride(call, set);
    if (stride == 0)
        return NULL;
    struct ism_team *team;
    ism_osh_require(ism_team_borrow(world, call, set->start, stride, set->size,
                                    tag_of(call, set->sync), &team));
    return team;
}

static size_t checked_count(const char *call, int nreduce)
{
    if (nreduce < 0)
        ism_osh_fatal("%s: nreduce is %d; pass 0 or more", call, nreduce);
    return (size_t)nreduce;
}

/* clang-format off */
/* Runs collective(members, call, ...) on the routine's active set. */
#define ON_SET(collective, ...) \
    struct ism_team *members = \
        borrow(ISM_CALLED, &(struct active_set){PE_start, logPE_stride, PE_size, pSync}); \
    if (members == NULL) \
        return; \
    ism_osh_require(ISM_WATCHED(collective)(members, __VA_ARGS__)); \
    ism_team_return(members)

#define BUFFERS(count, width) ISM_CALLED, &(struct ism_buffers){dest, source, count, width}
#define COLLECTIVE(name, counts, ...) \
    ISM_ROUTINE(void, name, \
                (void *dest, const void *source, ISM_UNWRAP counts, ISOMEM_ACTIVE_SET, long *pSync), \
                ON_SET(__VA_ARGS__))

#define MOVING(SIZE) \
    COLLECTIVE(shmem_broadcast##SIZE, (size_t nelems, int PE_root), \
               ism_broadcast, BUFFERS(nelems, SIZE / 8), PE_root, false) \
    COLLECTIVE(shmem_fcollect##SIZE, (size_t nelems), ism_allgather, BUFFERS(nelems, SIZE / 8)) \
    COLLECTIVE(shmem_collect##SIZE, (size_t nelems), ism_collect, BUFFERS(nelems, SIZE / 8)) \
    COLLECTIVE(shmem_alltoall##SIZE, (size_t nelems), ism_alltoall, BUFFERS(nelems, SIZE / 8), 1, 1) \
    COLLECTIVE(shmem_alltoalls##SIZE, (ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
               ism_alltoall, BUFFERS(nelems, SIZE / 8), dst, sst)

#define REDUCE(N, T, op) \
    ISM_ROUTINE(void, shmem_##N##op##_to_all, \
                (T *dest, const T *source, int nreduce, ISOMEM_ACTIVE_SET, T *pWrk, long *pSync), \
                (void)pWrk; \
                ON_SET(ism_allreduce, BUFFERS(checked_count(ISM_CALLED, nreduce), sizeof(T)), \
                       ISM_TYPE_OF(T), ISM_OP##op))

ISM_ROUTINE(void, shmem_barrier, (ISOMEM_ACTIVE_SET, long *pSync), ON_SET(ism_barrier, ISM_CALLED))
ISM_ROUTINE(void, shmem_sync, (ISOMEM_ACTIVE_SET, long *pSync), ON_SET(ism_sync, ISM_CALLED))
/* clang-format on */

ISOMEM_OLD_SIZES(MOVING)
ISOMEM_OLD_INTEGER(REDUCE, _and)
ISOMEM_OLD_INTEGER(REDUCE, _or)
ISOMEM_OLD_INTEGER(REDUCE, _xor)
ISOMEM_OLD_ORDERED(REDUCE, _max)
ISOMEM_OLD_ORDERED(REDUCE, _min)
ISOMEM_OLD_SUM(REDUCE, _sum)
ISOMEM_OLD_SUM(REDUCE, _prod)
