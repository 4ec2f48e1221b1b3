/* The exchange with which every collective starts: a barrier that compares the members' calls,
 * spreads any failure, and combines a little data. */
#ifndef ISM_COLLECTIVE_SYNC_H
#define ISM_COLLECTIVE_SYNC_H

#include "base/numbers.h"
#include "base/reduce.h"
#include "collective/signature.h"
#include "collective/team_state.h"
#include "core/trace.h"

/* A member's data. With a kernel, the result is the reduction of all parts, which have the same
 * size. Without one, each part is copied to its offset, and together they cover the result. */
struct ism_share {
    const void *part;
    size_t size;
    size_t offset;
    void *result; /* NULL: not wanted here. It may be, or hold, the part */
    size_t total;
    ism_reduce_kernel *kernel;
    size_t count; /* for the kernel */
    /* Optional: takes the part's place in this member's own result. It is read after the others may
     * have returned, unless the sync guards it. */
    const void *substitute;
};

struct ism_sync_request {
    const char *call;
    struct ism_signature signature;
    enum ism_status failure;       /* this member's own, which it has logged */
    const struct ism_share *share; /* NULL with a failure, or when there is no data */
};

/* Every member gets the same status, unless its wait is called off. The result is written only on
 * success. */
enum ism_status ism_sync_exchange(struct ism_team *team, const struct ism_sync_request *sync);

/* The same, after completing this PE's operations. */
enum ism_status ism_quiet_and_sync(struct ism_team *team, const struct ism_sync_request *sync);

/* Plain barriers inside a collective: of the team, and of its members on this host. */
enum ism_status ism_sync_again(struct ism_team *team, const char *call);
enum ism_status ism_sync_on_host(struct ism_team *team, const char *call);

/* A member that has its result may write to another's source at once, so a sync copies each part
 * before it starts. With batons and a part of this size, a second sync is the cheaper guard. */
#define ISM_GUARDED_PART (2 * ISM_KIB)

static inline bool ism_sync_guards(const struct ism_team *team, size_t size)
{
    return team->batons[0] != NULL && size >= ISM_GUARDED_PART;
}

/* The most bytes that a sync's result can have, whatever its parts. With one member on each host it
 * can have more, at the price of an allocation. */
static inline size_t ism_sync_capacity(const struct ism_team *team)
{
    return team->capacity;
}

/* Whether a sync can carry parts of up to `size` bytes that add up to `total`. */
static inline bool ism_sync_carries(const struct ism_team *team, size_t size, size_t total)
{
    if (team->batons[0] != NULL)
        return size <= ISM_BATON;
    return (team->shape == ISM_SHAPE_FLAT ? size : total) <= team->capacity;
}

ISM_COLD _Noreturn void ism_refuse_overlap(struct ism_team *team, const char *call,
                                           const char *running);

/* The first step of every collective. The mark is relaxed, since a correct program orders its calls
 * itself. It is no lock: an exchange would slow every barrier, only to catch the threads that enter
 * within nanoseconds of each other too. */
ISM_INLINE uint64_t ism_collective_begin(struct ism_team *team, const char *call)
{
    const char *running = atomic_load_explicit(&team->running, memory_order_relaxed);
    if (ISM_UNLIKELY(running != NULL))
        ism_refuse_overlap(team, call, running);
    atomic_store_explicit(&team->running, call, memory_order_relaxed);
    return ism_trace_begin(team->job);
}

/* The last step. `start` is the first step's result. */
ISM_INLINE enum ism_status ism_collective_end(struct ism_team *team, const char *call,
                                              uint64_t start, enum ism_status status)
{
    if (ISM_UNLIKELY(status == ISM_ERR_CANCELLED))
        team->shape = ISM_SHAPE_BROKEN;
    atomic_store_explicit(&team->running, NULL, memory_order_relaxed);
    ism_trace_end(team->job, call, start, (struct ism_traffic){.peer = ISM_NO_PEER});
    return status;
}

#endif
