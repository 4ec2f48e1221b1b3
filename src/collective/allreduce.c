/* All-reduce. In a large one each member reduces one slice for its host, in a single pass. */
#include <stdlib.h>

#include "base/log.h"
#include "collective/reduction.h"
#include "collective/transfer.h"

/* Reads a block of every source before it writes that of any dest, since the two may be the same.
 * The result goes to the first `receivers` members. */
static void reduce_block(const struct ism_reduction *reduction, size_t offset, size_t size,
                         int receivers)
{
    const struct ism_team *team = reduction->team;
    alignas(ISM_CACHE_LINE) char partial[ISM_REDUCE_BLOCK];
    const int first = team->local_rank % receivers;
    char *result = ism_reduction_dest(reduction, first) + offset;
    const size_t count = size / reduction->width;
    const char *left = ism_reduction_source(reduction, 0) + offset;
    for (int member = 1; member < team->n_local; member++) {
        reduction->kernel(member == team->n_local - 1 ? result : partial, left,
                          ism_reduction_source(reduction, member) + offset, count);
        left = partial;
    }
    for (int i = 1; i < receivers; i++)
        memcpy(ism_reduction_dest(reduction, (first + i) % receivers) + offset, result, size);
}

static void trace_slice(const struct ism_team *team, uint64_t start, size_t size, int receivers)
{
    for (int member = 0; member < team->n_local; member++) {
        const struct ism_traffic traffic = {.peer = team->members[member].pe,
                                            .sent = member < receivers ? size : 0,
                                            .fetched = size};
        if (member != team->local_rank)
            ism_trace_end(team->job, "collective reduce", start, traffic);
    }
}

static enum ism_status reduce_on_host(const struct ism_reduction *reduction, int receivers)
{
    struct ism_team *team = reduction->team;
    const uint64_t start = ism_trace_begin(team->job);
    const struct ism_range slice = ism_slice(reduction->size, team->n_local, team->local_rank);
    for (size_t done = 0; done < slice.size; done += ISM_REDUCE_BLOCK)
        reduce_block(reduction, slice.offset + done, ism_min(ISM_REDUCE_BLOCK, slice.size - done),
                     receivers);
    if (team->job->trace != NULL && slice.size != 0)
        trace_slice(team, start, slice.size, receivers);
    return ism_sync_on_host(team, reduction->call);
}

static enum ism_status reduce_everywhere(struct ism_reduction *reduction, char *scratch)
{
    struct ism_team *team = reduction->team;
    enum ism_status status = ISM_OK;
    if (team->n_local > 1) {
        status = reduce_on_host(reduction, 1);
        reduction->places.source = reduction->places.dest;
    }
    if (status == ISM_OK && team->local_rank == 0)
        status = ism_reduce_hosts(reduction, scratch);
    return status != ISM_OK
               ? status
               : ism_spread_on_host(team, reduction->call, reduction->places.dest, reduction->size);
}

static ISM_NOINLINE enum ism_status allreduce_large(struct ism_reduction *reduction,
                                                    const struct ism_buffers *buffers,
                                                    struct ism_sync_request *sync)
{
    struct ism_team *team = reduction->team;
    const bool leads = team->n_hosts > 1 && team->local_rank == 0;
    const size_t scratch_size = leads ? ism_reduce_hosts_scratch(reduction->size) : 0;
    char *scratch = NULL;
    if (scratch_size != 0) {
        scratch = malloc(scratch_size);
        if (scratch == NULL)
            sync->failure = ism_memory_error("a reduction");
    }
    ism_reduction_publish(reduction, buffers);
    enum ism_status status = ism_sync_exchange(team, sync);
    if (status == ISM_OK && team->n_hosts > 1)
        status = reduce_everywhere(reduction, scratch);
    else if (status == ISM_OK)
        status = reduce_on_host(reduction, team->n_local);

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
    /* A member that is alone copies its part to the result, whatever the size. */
    if (status != ISM_OK || share.size <= ism_sync_capacity(team) || team->triplet.size == 1) {
        sync.share = status == ISM_OK ? &share : NULL;
        status = ism_sync_exchange(team, &sync);
    } else {
        status = allreduce_large(&reduction, buffers, &sync);
    }
    return ism_collective_end(team, call, start, status);
}
