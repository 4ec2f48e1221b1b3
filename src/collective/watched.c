/* A collective orders its members only as far as its data flows, whatever our algorithm does. */
#include "collective/watched.h"

#include "base/numbers.h"
#include "collective/sync.h"

struct watched_call {
    struct ism_team *team;
    const char *name;
    uint64_t key;
    struct ism_rows source; /* what this PE gives, and gets; empty if nothing */
    struct ism_rows dest;
};

static void use(const struct watched_call *call, struct ism_rows rows, enum ism_race_use how)
{
    isomem_race_checker.use(NULL, call->name, 0, rows, how);
}

static void enter(struct watched_call *call, bool is_awaited)
{
    const struct ism_job *job = call->team->job;
    use(call, call->source, ISM_RACE_COLLECTIVE_READ);
    call->key = isomem_race_checker.next_collective(job, call->team->id);
    if (is_awaited)
        isomem_race_checker.release(job, call->name, call->key);
    isomem_race_checker.mute(true);
}

/* Peers that have left cannot know how far this PE is, so it uses both buffers once more. */
static enum ism_status leave(const struct watched_call *call, enum ism_status status)
{
    isomem_race_checker.mute(false);
    isomem_race_checker.acquire(call->team->job, call->key);
    if (status == ISM_OK) {
        use(call, call->source, ISM_RACE_COLLECTIVE_READ);
        use(call, call->dest, ISM_RACE_COLLECTIVE_WRITE);
    }
    return status;
}

static struct watched_call enter_sync(struct ism_team *team, const char *name)
{
    struct watched_call call = {.team = team, .name = name};
    enter(&call, true);
    return call;
}

static struct watched_call enter_barrier(struct ism_team *team, const char *name)
{
    isomem_race_checker.quiet(team->job, "a barrier", 0, ISM_ALL_PES);
    return enter_sync(team, name);
}

/* With no buffers if their sizes are absurd, which the collective will say. */
static struct watched_call moving(struct ism_team *team, const char *name, struct ism_rows source,
                                  struct ism_rows dest)
{
    const size_t most = team->job->regions[ISM_REGION_HEAP].capacity +
                        team->job->regions[ISM_REGION_GLOBALS].capacity;
    if (ism_bytes(dest.size, dest.count) > most || dest.stride < 0 || source.stride < 0)
        return (struct watched_call){.team = team, .name = name};
    return (struct watched_call){.team = team, .name = name, .source = source, .dest = dest};
}

static size_t bytes_of(const struct ism_buffers *buffers)
{
    return ism_bytes(buffers->count, buffers->width);
}

/* The specification lets a PE write its part into every dest as soon as it enters. A call in place
 * can only mean that nobody does. */
static void write_early(const struct watched_call *call, struct ism_rows part)
{
    const struct ism_team *team = call->team;
    if (call->dest.size == 0 ||
        (uintptr_t)call->source.start - (uintptr_t)call->dest.start <
            (call->dest.count - 1) * (size_t)call->dest.stride + call->dest.size)
        return;
    for (int rank = 0; rank < team->triplet.size; rank++)
        if (rank != team->rank)
            isomem_race_checker.use(team->job, call->name, ism_team_pe_of(team, rank), part,
                                    ISM_RACE_EARLY_WRITE);
}

enum ism_status ism_sync_watched(struct ism_team *team, const char *name)
{
    const struct watched_call call = enter_sync(team, name);
    return leave(&call, ism_sync(team, name));
}

enum ism_status ism_barrier_watched(struct ism_team *team, const char *name)
{
    const struct watched_call call = enter_barrier(team, name);
    return leave(&call, ism_barrier(team, name));
}

enum ism_status ism_broadcast_watched(struct ism_team *team, const char *name,
                                      const struct ism_buffers *buffers, int root, bool to_root)
{
    const bool is_root = team->rank == root;
    const size_t size = bytes_of(buffers);
    struct watched_call call = moving(team, name, ism_one_row(buffers->source, is_root ? size : 0),
                                      ism_one_row(buffers->dest, size));
    if (is_root)
        write_early(&call, call.dest);
    if (is_root && (!to_root || buffers->dest == buffers->source))
        call.dest.size = 0;
    enter(&call, is_root);
    return leave(&call, ism_broadcast(team, name, buffers, root, to_root));
}

enum ism_status ism_allgather_watched(struct ism_team *team, const char *name,
                                      const struct ism_buffers *buffers)
{
    const size_t size = bytes_of(buffers);
    struct watched_call call =
        moving(team, name, ism_one_row(buffers->source, size),
               ism_one_row(buffers->dest, ism_bytes(size, (size_t)team->triplet.size)));
    write_early(&call, ism_one_row((char *)buffers->dest + (size_t)team->rank * size, size));
    enter(&call, true);
    return leave(&call, ism_allgather(team, name, buffers));
}

static enum ism_status add_up(struct ism_team *team, const char *name, uint64_t *number)
{
    const uint64_t start = ism_collective_begin(team, name);
    const struct ism_share share = {.part = number,
                                    .size = sizeof *number,
                                    .result = number,
                                    .total = sizeof *number,
                                    .kernel = ism_reduce_kernel_for(ISM_UINT64, ISM_SUM),
                                    .count = 1};
    const struct ism_sync_request sync = {
        .call = name, .signature = {.kind = ISM_KIND_AGREE}, .share = &share};
    return ism_collective_end(team, name, start, ism_sync_exchange(team, &sync));
}

/* Only the first member knows its place in dest before it has heard from the others. */
enum ism_status ism_collect_watched(struct ism_team *team, const char *name,
                                    const struct ism_buffers *buffers)
{
    uint64_t size = bytes_of(buffers);
    struct watched_call call =
        moving(team, name, ism_one_row(buffers->source, size), ism_one_row(buffers->dest, size));
    if (team->rank == 0)
        write_early(&call, call.dest);
    enter(&call, true);
    enum ism_status status = ism_collect(team, name, buffers);
    if (status == ISM_OK)
        status = add_up(team, name, &size);
    call.dest.size = size;
    return leave(&call, status);
}

static struct ism_rows elements(const void *start, size_t width, size_t count, ptrdiff_t stride)
{
    return stride == 1
               ? ism_one_row(start, ism_bytes(count, width))
               : (struct ism_rows){start, width, count, (ptrdiff_t)((size_t)stride * width)};
}

enum ism_status ism_alltoall_watched(struct ism_team *team, const char *name,
                                     const struct ism_buffers *buffers, ptrdiff_t dest_stride,
                                     ptrdiff_t source_stride)
{
    const size_t width = buffers->width;
    const size_t all = ism_bytes(buffers->count, (size_t)team->triplet.size);
    struct watched_call call =
        moving(team, name, elements(buffers->source, width, all, source_stride),
               elements(buffers->dest, width, all, dest_stride));
    const size_t offset = (size_t)team->rank * bytes_of(buffers) * (size_t)dest_stride;
    write_early(&call,
                elements((char *)buffers->dest + offset, width, buffers->count, dest_stride));
    enter(&call, true);
    return leave(&call, ism_alltoall(team, name, buffers, dest_stride, source_stride));
}

static struct watched_call enter_reduction(struct ism_team *team, const char *name,
                                           const struct ism_buffers *buffers)
{
    struct watched_call call = moving(team, name, ism_one_row(buffers->source, bytes_of(buffers)),
                                      ism_one_row(buffers->dest, bytes_of(buffers)));
    enter(&call, true);
    return call;
}

enum ism_status ism_allreduce_watched(struct ism_team *team, const char *name,
                                      const struct ism_buffers *buffers, enum ism_type type,
                                      enum ism_reduce_op op)
{
    const struct watched_call call = enter_reduction(team, name, buffers);
    return leave(&call, ism_allreduce(team, name, buffers, type, op));
}

enum ism_status ism_scan_watched(struct ism_team *team, const char *name,
                                 const struct ism_buffers *buffers, enum ism_type type,
                                 bool inclusive)
{
    const struct watched_call call = enter_reduction(team, name, buffers);
    return leave(&call, ism_scan(team, name, buffers, type, inclusive));
}

enum ism_status ism_allocate_watched(struct ism_team *world, const char *name,
                                     const struct ism_allocation_request *request, void **pointer)
{
    if (request->size == 0)
        return ism_allocate(world, name, request, pointer);
    const struct watched_call call = enter_barrier(world, name);
    const enum ism_status status = leave(&call, ism_allocate(world, name, request, pointer));
    if (*pointer != NULL)
        isomem_race_checker.allocated(name, *pointer, request->size, false);
    return status;
}

enum ism_status ism_reallocate_watched(struct ism_team *world, const char *name, void *pointer,
                                       size_t size, size_t alignment, void **moved)
{
    const struct watched_call call = enter_barrier(world, name);
    const enum ism_status status =
        leave(&call, ism_reallocate(world, name, pointer, size, alignment, moved));
    if (status == ISM_OK) {
        isomem_race_checker.freed(pointer);
        isomem_race_checker.allocated(name, *moved, size, false);
    }
    return status;
}

enum ism_status ism_free_watched(struct ism_team *world, const char *name, void *pointer)
{
    if (pointer == NULL)
        return ISM_OK;
    const struct watched_call call = enter_barrier(world, name);
    const enum ism_status status = leave(&call, ism_free(world, name, pointer));
    if (status == ISM_OK)
        isomem_race_checker.freed(pointer);
    return status;
}

enum ism_status ism_team_split_watched(struct ism_team *parent, const char *name, int start,
                                       int stride, int size, struct ism_team **team)
{
    const struct watched_call call = enter_sync(parent, name);
    return leave(&call, ism_team_split(parent, name, start, stride, size, team));
}

enum ism_status ism_team_split_2d_watched(struct ism_team *parent, const char *name, int x_range,
                                          struct ism_team **row, struct ism_team **column)
{
    const struct watched_call call = enter_sync(parent, name);
    return leave(&call, ism_team_split_2d(parent, name, x_range, row, column));
}

bool ism_team_descends_from_host(const struct ism_team *team)
{
    return team->triplet.list != NULL;
}
