/* All-gather and collect. On one host every member writes its part to all. Between hosts it writes
 * to its leader, and in each round the leaders double the run of hosts whose parts they have. */
#include <stdlib.h>

#include "base/log.h"
#include "base/numbers.h"
#include "collective/arguments.h"
#include "collective/leaders.h"

enum {
    SIZES_PER_SYNC = ISM_SYNC_PAYLOAD / sizeof(size_t)
};

struct gather {
    struct ism_team *team;
    const char *call;
    const struct ism_buffers *buffers;
    size_t size;           /* of this member's part */
    const size_t *offsets; /* by rank, and the total; NULL if all parts have the same size */
    struct ism_place dest;
    int *team_host; /* by the job's host number; on a leader among several */
};

ISM_INLINE struct gather gather_of(struct ism_team *team, const char *call,
                                   const struct ism_buffers *buffers)
{
    return (struct gather){.team = team,
                           .call = call,
                           .buffers = buffers,
                           .size = ism_bytes(buffers->count, buffers->width)};
}

static size_t offset_of(const struct gather *gather, int rank)
{
    return gather->offsets != NULL ? gather->offsets[rank] : ism_bytes((size_t)rank, gather->size);
}

/* Whether a rank is on one of the `count` hosts that start with ours, going round. */
static bool is_in_run(const struct gather *gather, int rank, int count)
{
    const struct ism_team *team = gather->team;
    const int host = gather->team_host[team->job->host_of[ism_triplet_pe(team->triplet, rank)]];
    return (host - team->host + team->n_hosts) % team->n_hosts < count;
}

/* Parts of neighbouring ranks travel together. */
static enum ism_status put_run(const struct gather *gather, struct ism_pair pair, int count)
{
    const int size = gather->team->triplet.size;
    enum ism_status status = ISM_OK;
    for (int rank = 0; rank < size && status == ISM_OK; rank++) {
        const size_t begin = offset_of(gather, rank);
        while (rank < size && is_in_run(gather, rank, count))
            rank++;
        status = ism_pair_put(pair, ism_place_plus(gather->dest, begin),
                              (const char *)gather->buffers->dest + begin,
                              offset_of(gather, rank) - begin);
    }
    return status != ISM_OK ? status : ism_pair_announce(pair);
}

static enum ism_status gather_between_hosts(const struct gather *gather)
{
    const struct ism_team *team = gather->team;
    const int hosts = team->n_hosts;
    for (int host = 0; host < hosts; host++)
        gather->team_host[team->job->host_of[ism_leader_pe(team, host)]] = host;

    enum ism_status status = ISM_OK;
    for (int have = 1; have < hosts && status == ISM_OK; have *= 2) {
        const int to = (team->host - have + hosts) % hosts;
        const int from = (team->host + have) % hosts;
        status = put_run(gather, ism_pair_with_host(team, gather->call, to),
                         have < hosts - have ? have : hosts - have);
        if (status == ISM_OK)
            status = ism_pair_await_arrival(ism_pair_with_host(team, gather->call, from));
    }
    return status;
}

static enum ism_status gather_large(const struct gather *gather)
{
    struct ism_team *team = gather->team;
    const struct ism_place part = ism_place_plus(gather->dest, offset_of(gather, team->rank));
    const int receivers = team->n_hosts == 1 ? team->n_local : 1;
    enum ism_status status = ISM_OK;
    for (int i = 1; i <= receivers && status == ISM_OK; i++) {
        const int pe = team->members[(team->local_rank + i) % receivers].pe;
        status = ism_pair_put((struct ism_pair){team, gather->call, pe}, part,
                              gather->buffers->source, gather->size);
    }
    if (status == ISM_OK)
        status = ism_sync_on_host(team, gather->call);
    if (status != ISM_OK || team->n_hosts == 1)
        return status;
    if (gather->team_host != NULL)
        status = gather_between_hosts(gather);
    return status != ISM_OK ? status
                            : ism_spread_on_host(team, gather->call, gather->dest,
                                                 offset_of(gather, team->triplet.size));
}

static enum ism_status sync_and_gather_large(struct gather *gather, struct ism_sync_request *sync)
{
    struct ism_team *team = gather->team;
    if (sync->failure == ISM_OK && team->n_hosts > 1 && team->local_rank == 0) {
        gather->team_host = calloc((size_t)team->job->n_hosts, sizeof *gather->team_host);
        if (gather->team_host == NULL)
            sync->failure = ism_memory_error("a gather");
    }
    enum ism_status status = ism_sync_exchange(team, sync);
    if (status == ISM_OK)
        status = gather_large(gather);
    free(gather->team_host);
    return status;
}

/* `largest` bounds every member's part. */
ISM_INLINE enum ism_status run_gather(struct gather *gather, enum ism_kind kind, size_t largest)
{
    struct ism_team *team = gather->team;
    const struct ism_share share = {.part = gather->buffers->source,
                                    .size = gather->size,
                                    .offset = offset_of(gather, team->rank),
                                    .result = gather->buffers->dest,
                                    .total = offset_of(gather, team->triplet.size)};
    const struct ism_spans spans = {share.total, share.size, share.offset};
    struct ism_places places;
    const enum ism_status failure =
        ism_check_buffers(team->job, gather->call, gather->buffers, spans, &places);
    const size_t compared = kind == ISM_KIND_COLLECT ? share.total : share.size;
    struct ism_sync_request sync = {.call = gather->call,
                                    .signature = {kind, {compared, ism_place_value(places.dest)}},
                                    .failure = failure};
    if (failure == ISM_OK && ism_sync_carries(team, largest, share.total)) {
        sync.share = &share;
        return ism_sync_exchange(team, &sync);
    }
    gather->dest = places.dest;
    return sync_and_gather_large(gather, &sync);
}

enum ism_status ism_allgather(struct ism_team *team, const char *call,
                              const struct ism_buffers *buffers)
{
    const uint64_t start = ism_collective_begin(team, call);
    struct gather gather = gather_of(team, call, buffers);
    return ism_collective_end(team, call, start,
                              run_gather(&gather, ISM_KIND_ALLGATHER, gather.size));
}

/* Tells every member the sizes of all parts, in as many syncs as that takes. */
static enum ism_status share_sizes(const struct gather *gather, size_t *sizes)
{
    struct ism_team *team = gather->team;
    const size_t members = (size_t)team->triplet.size;
    struct ism_sync_request sync = {.call = gather->call, .signature = {.kind = ISM_KIND_COLLECT}};
    enum ism_status status = ISM_OK;
    for (size_t first = 0; first < members && status == ISM_OK; first += SIZES_PER_SYNC) {
        const size_t count = ism_min(SIZES_PER_SYNC, members - first);
        const size_t index = (size_t)team->rank - first;
        const struct ism_share share = {.part = &gather->size,
                                        .size = index < count ? sizeof *sizes : 0,
                                        .offset = index < count ? index * sizeof *sizes : 0,
                                        .result = sizes + first,
                                        .total = count * sizeof *sizes};
        sync.share = &share;
        status = ism_sync_exchange(team, &sync);
    }
    return status;
}

/* `offsets` has room for one more than the members. */
static enum ism_status collect(struct gather *gather, size_t *offsets)
{
    const enum ism_status status = share_sizes(gather, offsets + 1);
    if (status != ISM_OK)
        return status;
    size_t largest = 0;
    offsets[0] = 0;
    for (int rank = 1; rank <= gather->team->triplet.size; rank++) {
        largest = ism_max(largest, offsets[rank]);
        if (__builtin_add_overflow(offsets[rank - 1], offsets[rank], &offsets[rank]))
            offsets[rank] = SIZE_MAX;
    }
    gather->offsets = offsets;
    return run_gather(gather, ISM_KIND_COLLECT, largest);
}

enum ism_status ism_collect(struct ism_team *team, const char *call,
                            const struct ism_buffers *buffers)
{
    const uint64_t start = ism_collective_begin(team, call);
    struct gather gather = gather_of(team, call, buffers);
    size_t *offsets = malloc(((size_t)team->triplet.size + 1) * sizeof *offsets);
    enum ism_status status;
    if (offsets != NULL)
        status = collect(&gather, offsets);
    else
        status = ism_sync_exchange(
            team, &(struct ism_sync_request){.call = call,
                                             .signature = {.kind = ISM_KIND_COLLECT},
                                             .failure = ism_memory_error("a collect")});
    free(offsets);
    return ism_collective_end(team, call, start, status);
}
