/* All-gather and collect. On one host every member writes its part to all. Between hosts it writes
 * to its leader, and in each round the leaders double the run of hosts whose parts they have. */
#include <stdlib.h>

#include "base/log.h"
#include "base/numbers.h"
#include "collective/algorithm.h"
#include "collective/arguments.h"
#include "collective/leaders.h"
#include "collective/roster.h"

#define PIECE (16 * ISM_KIB) /* stays in the first cache */

struct gather {
    struct ism_team *team;
    const char *call;
    const struct ism_buffers *buffers;
    size_t size; /* of this member's part */
    /* By rank, and the total; NULL if all parts have the same size. Only a leader needs the
     * others'. */
    const size_t *offsets;
    struct ism_place dest;
    size_t piece;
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
    const int host = team->roster->host_of[rank];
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
    for (size_t done = 0; done < gather->size; done += gather->piece) {
        for (int i = 1; i <= receivers && status == ISM_OK; i++) {
            const int pe = team->members[(team->local_rank + i) % receivers].pe;
            status =
                ism_pair_put((struct ism_pair){team, gather->call, pe}, ism_place_plus(part, done),
                             (const char *)gather->buffers->source + done,
                             ism_min(gather->piece, gather->size - done));
        }
    }
    if (status == ISM_OK)
        status = ism_sync_on_host(team, gather->call);
    if (status != ISM_OK || team->n_hosts == 1)
        return status;
    if (team->local_rank == 0)
        status = gather_between_hosts(gather);
    return status != ISM_OK ? status
                            : ism_spread_on_host(team, gather->call, gather->dest,
                                                 offset_of(gather, team->triplet.size));
}

static enum ism_status sync_and_gather_large(struct gather *gather, struct ism_sync_request *sync)
{
    struct ism_team *team = gather->team;
    if (sync->failure == ISM_OK && team->n_hosts > 1 && team->local_rank == 0)
        sync->failure = ism_roster_prepare(team);
    const enum ism_status status = ism_sync_exchange(team, sync);
    return status != ISM_OK ? status : gather_large(gather);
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
    const enum ism_algorithm algorithm =
        ism_algorithm_for(team, ISM_KIND_ALLGATHER, largest, share.total);
    if (failure == ISM_OK && algorithm == ISM_ALGORITHM_IN_SYNC) {
        sync.share = &share;
        return ism_sync_exchange(team, &sync);
    }
    gather->dest = places.dest;
    gather->piece = algorithm == ISM_ALGORITHM_IN_PIECES ? PIECE : gather->size;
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

/* Turns the sizes that follow offsets[0] into offsets, and returns the largest. */
static size_t add_up(size_t *offsets, int members)
{
    size_t largest = 0;
    offsets[0] = 0;
    for (int rank = 1; rank <= members; rank++) {
        largest = ism_max(largest, offsets[rank]);
        if (__builtin_add_overflow(offsets[rank - 1], offsets[rank], &offsets[rank]))
            offsets[rank] = SIZE_MAX;
    }
    return largest;
}

/* The leaders learn all sizes, and each leaves its members their offsets. */
static enum ism_status place_parts(const struct gather *gather, size_t *offsets, size_t *largest)
{
    const struct ism_team *team = gather->team;
    const size_t bytes = (size_t)team->triplet.size * sizeof *offsets;
    size_t *sizes = memset(offsets + 1, 0, bytes);
    sizes[team->rank] = gather->size;
    for (int member = 1; member < team->n_local; member++)
        sizes[team->members[member].rank] = team->members[member].slot->part.size;
    const enum ism_status status = ism_leaders_reduce(
        team, gather->call, sizes,
        (struct ism_leader_step){ism_reduce_kernel_for(ISM_UINT8, ISM_OR), bytes, bytes});
    *largest = add_up(offsets, team->triplet.size);
    for (int member = 1; member < team->n_local; member++) {
        struct ism_member_slot *slot = team->members[member].slot;
        slot->part.offset = offsets[team->members[member].rank];
        slot->part.total = offsets[team->triplet.size];
        slot->part.largest = *largest;
    }
    return status;
}

/* For a team whose sizes do not fit a sync. */
static enum ism_status ask_leader(const struct gather *gather, const struct ism_sync_request *sync,
                                  size_t *offsets, size_t *largest)
{
    struct ism_team *team = gather->team;
    struct ism_member_slot *slot = team->members[team->local_rank].slot;
    const bool leads = team->local_rank == 0;
    if (!leads)
        slot->part.size = gather->size;
    enum ism_status status = ism_sync_exchange(team, sync);
    if (status == ISM_OK && leads)
        status = place_parts(gather, offsets, largest);
    if (status == ISM_OK)
        status = ism_sync_on_host(team, gather->call);
    if (status == ISM_OK && !leads) {
        offsets[team->rank] = slot->part.offset;
        offsets[team->triplet.size] = slot->part.total;
        *largest = slot->part.largest;
    }
    return status;
}

/* `offsets` has room for one more than the members. */
static enum ism_status collect(struct gather *gather, size_t *offsets)
{
    struct ism_team *team = gather->team;
    const struct ism_share share = {.part = &gather->size,
                                    .size = sizeof *offsets,
                                    .offset = (size_t)team->rank * sizeof *offsets,
                                    .result = offsets + 1,
                                    .total = (size_t)team->triplet.size * sizeof *offsets};
    struct ism_sync_request sync = {.call = gather->call, .signature = {.kind = ISM_KIND_COLLECT}};
    size_t largest = 0;
    enum ism_status status;
    if (ism_sync_carries(team, share.size, share.total)) {
        sync.share = &share;
        status = ism_sync_exchange(team, &sync);
        if (status == ISM_OK)
            largest = add_up(offsets, team->triplet.size);
    } else {
        status = ask_leader(gather, &sync, offsets, &largest);
    }
    gather->offsets = offsets;
    return status != ISM_OK ? status : run_gather(gather, ISM_KIND_COLLECT, largest);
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
