/* All-reduce. In a large one each member reduces one slice for its host, in a single pass. Between
 * hosts the vector is cut into lanes, so that several members of each host drive the network. */
#include <stdlib.h>

#include "base/log.h"
#include "collective/algorithm.h"
#include "collective/reduction.h"
#include "collective/roster.h"

struct allreduce {
    struct ism_reduction reduction;
    const char *source; /* this member's own, which it may have copied for the others */
    int lanes;          /* between hosts */
};

static struct ism_range lane_of(const struct allreduce *all, int member)
{
    return ism_slice(all->reduction.size, all->lanes, member);
}

static const char *operand(const struct allreduce *all, int member, struct ism_range block,
                           char *spare)
{
    return member == all->reduction.team->local_rank
               ? all->source + block.offset
               : ism_reduction_read(&all->reduction, member, block, spare);
}

/* Reads a block of every source before it writes that of the dest, since the two may be the same.
 * The result lies in the receiver's dest, and where that is not mapped also in `partial`. */
static const char *reduce_block(const struct allreduce *all, struct ism_range block, int receiver,
                                char *partial)
{
    const struct ism_reduction *reduction = &all->reduction;
    const struct ism_team *team = reduction->team;
    alignas(ISM_CACHE_LINE) char spare[ISM_REDUCE_BLOCK];
    char *dest = ism_place_pointer(team->job, reduction->places.dest, team->members[receiver].pe);
    char *result = dest != NULL ? dest + block.offset : partial;
    const char *left = operand(all, 0, block, partial);
    for (int member = 1; member < team->n_local; member++) {
        reduction->kernel(member == team->n_local - 1 ? result : partial, left,
                          operand(all, member, block, spare), block.size / reduction->width);
        left = partial;
    }
    if (dest == NULL)
        ism_reduction_write(reduction, receiver, block, result);
    return result;
}

static void trace_block(const struct ism_team *team, uint64_t start, size_t size, int receiver)
{
    for (int member = 0; member < team->n_local; member++) {
        const bool receives = team->n_hosts == 1 || member == receiver;
        const struct ism_traffic traffic = {
            .peer = team->members[member].pe, .sent = receives ? size : 0, .fetched = size};
        if (member != team->local_rank)
            ism_trace_end(team->job, "collective reduce", start, traffic);
    }
}

/* On one host the result goes to all members, and otherwise to the receiver alone. */
static void reduce_range(const struct allreduce *all, struct ism_range range, int receiver)
{
    const struct ism_team *team = all->reduction.team;
    const uint64_t start = ism_trace_begin(team->job);
    for (size_t done = 0; done < range.size; done += ISM_REDUCE_BLOCK) {
        const struct ism_range block = {range.offset + done,
                                        ism_min(ISM_REDUCE_BLOCK, range.size - done)};
        alignas(ISM_CACHE_LINE) char partial[ISM_REDUCE_BLOCK];
        const char *result = reduce_block(all, block, receiver, partial);
        for (int i = 1; i < team->n_local && team->n_hosts == 1; i++)
            ism_reduction_write(&all->reduction, (receiver + i) % team->n_local, block, result);
    }
    if (team->job->trace != NULL && range.size != 0)
        trace_block(team, start, range.size, receiver);
}

static struct ism_range own_slice(const struct allreduce *all)
{
    const struct ism_team *team = all->reduction.team;
    return ism_slice(all->reduction.size, team->n_local, team->local_rank);
}

static enum ism_status reduce_on_host(const struct allreduce *all)
{
    struct ism_team *team = all->reduction.team;
    const struct ism_range slice = own_slice(all);
    if (team->n_hosts == 1)
        reduce_range(all, slice, team->local_rank);
    for (int owner = 0; owner < all->lanes && team->n_hosts > 1; owner++) {
        const struct ism_range lane = lane_of(all, owner);
        const size_t begin = ism_max(slice.offset, lane.offset);
        const size_t end = ism_min(slice.offset + slice.size, lane.offset + lane.size);
        if (begin < end)
            reduce_range(all, (struct ism_range){begin, end - begin}, owner);
    }
    return ism_sync_on_host(team, all->reduction.call);
}

static enum ism_status spread_lanes(const struct allreduce *all)
{
    const struct ism_reduction *reduction = &all->reduction;
    struct ism_team *team = reduction->team;
    enum ism_status status = ism_sync_on_host(team, reduction->call);
    for (int i = 0; i < all->lanes && status == ISM_OK; i++) {
        const int owner = (team->local_rank + i) % all->lanes;
        const struct ism_range lane = lane_of(all, owner);
        const struct ism_place place = ism_place_plus(reduction->places.dest, lane.offset);
        if (owner != team->local_rank)
            status = ism_pair_get((struct ism_pair){team, reduction->call, team->members[owner].pe},
                                  ism_own_pointer(team->job, place), place, lane.size);
    }
    return status != ISM_OK ? status : ism_sync_on_host(team, reduction->call);
}

static enum ism_status reduce_everywhere(struct allreduce *all, char *scratch)
{
    struct ism_reduction *reduction = &all->reduction;
    const struct ism_team *team = reduction->team;
    enum ism_status status = ISM_OK;
    if (team->n_local > 1) {
        status = reduce_on_host(all);
        reduction->places.source = reduction->places.dest;
    }
    if (status == ISM_OK && team->local_rank < all->lanes)
        status = ism_reduce_hosts(reduction, lane_of(all, team->local_rank), scratch);
    return status != ISM_OK || team->n_local == 1 ? status : spread_lanes(all);
}

/* Copies to dest what the others on this host will read. */
static void stage(struct allreduce *all, char *dest)
{
    struct ism_reduction *reduction = &all->reduction;
    const struct ism_range own = own_slice(all);
    const size_t end = own.offset + own.size;
    ism_copy_for_reader(dest, all->source, own.offset);
    ism_copy_for_reader(dest + end, all->source + end, reduction->size - end);
    reduction->places.source = reduction->places.dest;
}

/* The program writes its next source faster if no other core has read this one. The copy waits for
 * the sync, so that a call that fails leaves dest alone. */
static ISM_NOINLINE enum ism_status allreduce_staged(const struct ism_reduction *reduction,
                                                     const struct ism_buffers *buffers,
                                                     const struct ism_sync_request *sync)
{
    struct allreduce all = {.reduction = *reduction, .source = buffers->source, .lanes = 1};
    ism_publish_source(reduction->team, reduction->places.dest);
    enum ism_status status = ism_sync_exchange(reduction->team, sync);
    if (status != ISM_OK)
        return status;
    stage(&all, buffers->dest);
    status = ism_sync_on_host(reduction->team, reduction->call);
    return status != ISM_OK ? status : reduce_on_host(&all);
}

static enum ism_status prepare_lanes(struct allreduce *all, char **scratch)
{
    struct ism_team *team = all->reduction.team;
    const enum ism_status status = ism_roster_prepare(team);
    if (status != ISM_OK)
        return status;
    all->lanes = ism_choose_lanes(team, all->reduction.size);
    if (team->local_rank >= all->lanes)
        return ISM_OK;
    *scratch = malloc(ism_reduce_hosts_scratch(all->reduction.size));
    return *scratch != NULL ? ISM_OK : ism_memory_error("a reduction");
}

static ISM_NOINLINE enum ism_status allreduce_large(const struct ism_reduction *reduction,
                                                    const struct ism_buffers *buffers,
                                                    struct ism_sync_request *sync)
{
    struct ism_team *team = reduction->team;
    struct allreduce all = {.reduction = *reduction, .source = buffers->source, .lanes = 1};
    char *scratch = NULL;
    if (team->n_hosts > 1)
        sync->failure = prepare_lanes(&all, &scratch);
    if (team->n_local > 1 && !ism_place_is_symmetric(reduction->places.source))
        stage(&all, buffers->dest);
    ism_reduction_publish(&all.reduction, buffers);
    enum ism_status status = ism_sync_exchange(team, sync);
    if (status == ISM_OK)
        status = team->n_hosts > 1 ? reduce_everywhere(&all, scratch) : reduce_on_host(&all);

    if (status == ISM_ERR_CANCELLED)
        team->abandoned_scratch = scratch;
    else
        free(scratch);
    return status;
}

enum ism_status ism_allreduce(struct ism_team *team, const char *call,
                              const struct ism_buffers *buffers, enum ism_type type,
                              enum ism_reduce_op op)
{
    const uint64_t start = ism_collective_begin(team, call);
    struct ism_reduction reduction = {.team = team, .call = call};
    enum ism_status status = ism_reduction_check(&reduction, buffers, type, op);
    struct ism_sync_request sync = {
        .call = call,
        .signature = {ISM_KIND_ALLREDUCE,
                      {buffers->count, type, op, ism_place_value(reduction.places.dest)}},
        .failure = status};
    const struct ism_share share = {.part = buffers->source,
                                    .size = reduction.size,
                                    .result = buffers->dest,
                                    .total = reduction.size,
                                    .kernel = reduction.kernel,
                                    .count = buffers->count};
    const enum ism_algorithm algorithm =
        ism_algorithm_for(team, ISM_KIND_ALLREDUCE, share.size, share.size);
    /* A member that is alone copies its part to the result, whatever the size. */
    if (status != ISM_OK || algorithm == ISM_ALGORITHM_IN_SYNC || team->triplet.size == 1) {
        sync.share = status == ISM_OK ? &share : NULL;
        status = ism_sync_exchange(team, &sync);
    } else if (algorithm == ISM_ALGORITHM_STAGED) {
        status = allreduce_staged(&reduction, buffers, &sync);
    } else {
        status = allreduce_large(&reduction, buffers, &sync);
    }
    return ism_collective_end(team, call, start, status);
}
