/* All-to-all. Every member writes its blocks straight to their receivers, unless they are small. */
#include <stdlib.h>

#include "base/copy.h"
#include "base/log.h"
#include "collective/algorithm.h"
#include "collective/arguments.h"
#include "collective/roster.h"
#include "core/router.h"

#define LARGEST_BUNDLE (512 * ISM_KIB)

struct alltoall {
    struct ism_team *team;
    const char *call;
    const struct ism_buffers *buffers;
    size_t block;     /* bytes per pair, without gaps */
    size_t dest_step; /* bytes from one element to the next */
    size_t source_step;
};

/* From the first byte of the first element to the last byte of the last. */
static size_t span_of(size_t elements, size_t step, size_t width)
{
    if (elements == 0 || width == 0)
        return 0;
    size_t span;
    return __builtin_add_overflow(ism_bytes(elements - 1, step), width, &span) ? SIZE_MAX : span;
}

static void copy_elements(void *dest, size_t dest_step, const void *source, size_t source_step,
                          size_t count, size_t width)
{
    if (dest_step == width && source_step == width)
        ism_copy(dest, source, count * width);
    else
        ism_copy_strided(
            dest, source,
            &(struct ism_strides){width, count, (ptrdiff_t)dest_step, (ptrdiff_t)source_step});
}

/* The sync gathers every block of every member, and each picks its own. */
static enum ism_status exchange_small(const struct alltoall *all, struct ism_sync_request sync)
{
    const struct ism_buffers *buffers = all->buffers;
    const size_t members = (size_t)all->team->triplet.size;
    const size_t rank = (size_t)all->team->rank;
    const size_t row = members * all->block;
    alignas(ISM_CACHE_LINE) char table[ISM_LONG_PAYLOAD];
    const struct ism_share share = {.part = table + rank * row,
                                    .size = row,
                                    .offset = rank * row,
                                    .result = table,
                                    .total = members * row};
    copy_elements(table + rank * row, buffers->width, buffers->source, all->source_step,
                  members * buffers->count, buffers->width);
    sync.share = &share;
    const enum ism_status status = ism_sync_exchange(all->team, &sync);
    for (size_t from = 0; from < members && status == ISM_OK; from++)
        copy_elements((char *)buffers->dest + from * buffers->count * all->dest_step,
                      all->dest_step, table + from * row + rank * all->block, buffers->width,
                      buffers->count, buffers->width);
    return status;
}

/* Two members gather the blocks that cross, and each adds the one that stays. */
static enum ism_status swap_blocks(const struct alltoall *all, struct ism_sync_request sync)
{
    const char *source = all->buffers->source;
    const size_t own = (size_t)all->team->rank * all->block;
    struct ism_share share = {.part = source + all->block - own,
                              .size = all->block,
                              .offset = own,
                              .result = all->buffers->dest,
                              .total = 2 * all->block,
                              .substitute = source + own};
    sync.share = &share;
    if (ism_sync_guards(all->team, all->block))
        return ism_sync_exchange(all->team, &sync);

    alignas(ISM_CACHE_LINE) char on_stack[ISM_LONG_PAYLOAD];
    char *kept = all->block <= sizeof on_stack ? on_stack : malloc(all->block);
    if (kept != NULL) {
        share.substitute = memcpy(kept, source + own, all->block);
    } else {
        sync.failure = ism_memory_error("an all-to-all");
        sync.share = NULL;
    }
    const enum ism_status status = ism_sync_exchange(all->team, &sync);
    if (kept != on_stack)
        free(kept);
    return status;
}

static bool has_gaps(const struct alltoall *all)
{
    return all->dest_step != all->buffers->width || all->source_step != all->buffers->width;
}

static struct ism_pair pair_with(const struct alltoall *all, int rank)
{
    return (struct ism_pair){all->team, all->call, ism_triplet_pe(all->team->triplet, rank)};
}

static enum ism_status put_block(const struct alltoall *all, struct ism_place dest, int rank)
{
    const struct ism_team *team = all->team;
    const size_t count = all->buffers->count;
    const size_t width = all->buffers->width;
    const struct ism_pair pair = pair_with(all, rank);
    const size_t own = (size_t)team->rank * count * all->dest_step;
    const char *source =
        (const char *)all->buffers->source + (size_t)rank * count * all->source_step;
    if (!has_gaps(all))
        return ism_pair_put(pair, ism_place_plus(dest, own), source, all->block);
    const struct ism_layout layout = {.width = width,
                                      .count = 1,
                                      .blocks = count,
                                      .dest_stride = (ptrdiff_t)(all->dest_step / width),
                                      .source_stride = (ptrdiff_t)(all->source_step / width)};
    return ism_put_strided(team->job, (struct ism_call){.name = all->call, .pe = pair.pe},
                           (char *)all->buffers->dest + own, source, &layout);
}

static bool is_remote(struct ism_pair pair)
{
    return !ism_job_shares_host(pair.team->job, pair.pe);
}

/* Each member starts with its successor, so that no receiver is served by all at once. A message
 * behind each block says that it has arrived, which is sooner than a quiet and a barrier would. */
static enum ism_status exchange_large(const struct alltoall *all, struct ism_place dest)
{
    struct ism_team *team = all->team;
    const int size = team->triplet.size;
    enum ism_status status = ISM_OK;
    for (int i = 1; i <= size && status == ISM_OK; i++) {
        const int rank = (team->rank + i) % size;
        status = put_block(all, dest, rank);
        if (status == ISM_OK && is_remote(pair_with(all, rank)))
            status = ism_pair_announce(pair_with(all, rank));
    }
    for (int i = 1; i < size && status == ISM_OK; i++) {
        const struct ism_pair pair = pair_with(all, (team->rank + size - i) % size);
        if (is_remote(pair))
            status = ism_pair_await_arrival(pair);
    }
    return status != ISM_OK ? status : ism_sync_on_host(team, all->call);
}

/* A bundle holds the blocks from all members of one host to all of another. The members take turns
 * to send and receive them: this is the local rank on `host` that deals with `other`. */
static int agent_of(const struct ism_team *team, int host, int other)
{
    return other % ism_roster_count(team->roster, host);
}

static struct ism_pair pair_with_agent(const struct alltoall *all, int host)
{
    return ism_pair_with_member(all->team, all->call, host,
                                agent_of(all->team, host, all->team->host));
}

static bool deals_with(const struct ism_team *team, int host)
{
    return agent_of(team, team->host, host) == team->local_rank;
}

static enum ism_status send_bundle(const struct alltoall *all, int host, char *bundle)
{
    const struct ism_team *team = all->team;
    char *next = bundle;
    for (int from = 0; from < team->n_local; from++) {
        const struct ism_pair pair = {team, all->call, team->members[from].pe};
        for (int to = 0; to < ism_roster_count(team->roster, host); to++, next += all->block) {
            const size_t at = (size_t)ism_roster_rank(team->roster, host, to) * all->block;
            const char *block =
                from == team->local_rank
                    ? (const char *)all->buffers->source + at
                    : ism_pair_read(pair, ism_place_plus(ism_published_source(team, from), at),
                                    all->block, next);
            if (block != next)
                ism_copy(next, block, all->block);
        }
    }
    return ism_pair_send(pair_with_agent(all, host), bundle, (size_t)(next - bundle));
}

static enum ism_status receive_bundle(const struct alltoall *all, int host, struct ism_place dest)
{
    const struct ism_team *team = all->team;
    const int senders = ism_roster_count(team->roster, host);
    const struct ism_pair pair = pair_with_agent(all, host);
    struct ism_message *message;
    const enum ism_status status =
        ism_pair_expect(pair, (size_t)senders * (size_t)team->n_local * all->block, &message);
    if (status != ISM_OK)
        return status;
    const char *next = message->data;
    for (int from = 0; from < senders; from++) {
        const struct ism_place place =
            ism_place_plus(dest, (size_t)ism_roster_rank(team->roster, host, from) * all->block);
        for (int to = 0; to < team->n_local; to++, next += all->block)
            ism_pair_write((struct ism_pair){team, all->call, team->members[to].pe}, place, next,
                           all->block);
    }
    ism_pair_discard(pair, message);
    return ISM_OK;
}

static enum ism_status exchange_bundles(const struct alltoall *all, struct ism_places places,
                                        char *bundle)
{
    struct ism_team *team = all->team;
    const int hosts = team->n_hosts;
    const struct ism_place dest = places.dest;
    const bool is_private = !ism_place_is_symmetric(places.source);
    if (is_private)
        ism_copy(all->buffers->dest, all->buffers->source, (size_t)team->triplet.size * all->block);
    ism_publish_source(team, is_private ? dest : places.source);
    enum ism_status status = ism_sync_on_host(team, all->call);
    for (int i = 1; i < hosts && status == ISM_OK; i++) {
        if (deals_with(team, (team->host + i) % hosts))
            status = send_bundle(all, (team->host + i) % hosts, bundle);
    }
    /* Until now a dest may have held a copy of a private source. */
    if (status == ISM_OK)
        status = ism_sync_on_host(team, all->call);
    for (int member = 0; member < team->n_local && status == ISM_OK; member++)
        status = put_block(all, dest, team->members[member].rank);
    for (int i = hosts - 1; i > 0 && status == ISM_OK; i--) {
        if (deals_with(team, (team->host + i) % hosts))
            status = receive_bundle(all, (team->host + i) % hosts, dest);
    }
    return status != ISM_OK ? status : ism_sync_on_host(team, all->call);
}

static enum ism_status exchange_by_host(const struct alltoall *all, struct ism_sync_request sync,
                                        struct ism_places places)
{
    struct ism_team *team = all->team;
    sync.failure = ism_roster_prepare(team);
    const size_t most = sync.failure == ISM_OK ? (size_t)team->roster->most : 1;
    char *bundle = NULL;
    if (sync.failure == ISM_OK && most * most * all->block <= LARGEST_BUNDLE) {
        bundle = malloc(most * most * all->block);
        if (bundle == NULL)
            sync.failure = ism_memory_error("an all-to-all");
    }
    enum ism_status status = ism_sync_exchange(team, &sync);
    if (status == ISM_OK)
        status = bundle != NULL ? exchange_bundles(all, places, bundle)
                                : exchange_large(all, places.dest);
    free(bundle);
    return status;
}

static enum ism_status exchange(const struct alltoall *all, const struct ism_sync_request *sync,
                                struct ism_places places)
{
    struct ism_team *team = all->team;
    const size_t members = (size_t)team->triplet.size;
    const size_t table = ism_bytes(members * members, all->block);
    const enum ism_algorithm algorithm =
        ism_algorithm_for(team, ISM_KIND_ALLTOALL, all->block, table);
    if (algorithm == ISM_ALGORITHM_IN_SYNC && members == 2 && !has_gaps(all))
        return swap_blocks(all, *sync);
    if (algorithm == ISM_ALGORITHM_IN_SYNC && table <= ISM_LONG_PAYLOAD &&
        ism_sync_carries(team, members * all->block, table))
        return exchange_small(all, *sync);
    if (algorithm == ISM_ALGORITHM_BY_HOST && !has_gaps(all))
        return exchange_by_host(all, *sync, places);
    const enum ism_status status = ism_sync_exchange(team, sync);
    return status != ISM_OK ? status : exchange_large(all, places.dest);
}

static enum ism_status check(const struct alltoall *all, struct ism_places *places)
{
    const struct ism_buffers *buffers = all->buffers;
    const size_t elements = ism_bytes((size_t)all->team->triplet.size, buffers->count);
    /* Strided buffers may lie in each other's gaps. */
    struct ism_spans spans = {span_of(elements, all->dest_step, buffers->width),
                              span_of(elements, all->source_step, buffers->width),
                              ISM_NEVER_IN_PLACE};
    if (has_gaps(all) && buffers->dest != buffers->source)
        spans.in_place = ISM_ANY_OVERLAP;
    return ism_check_buffers(all->team->job, all->call, buffers, spans, places);
}

enum ism_status ism_alltoall(struct ism_team *team, const char *call,
                             const struct ism_buffers *buffers, ptrdiff_t dest_stride,
                             ptrdiff_t source_stride)
{
    const uint64_t start = ism_collective_begin(team, call);
    const struct alltoall all = {.team = team,
                                 .call = call,
                                 .buffers = buffers,
                                 .block = ism_bytes(buffers->count, buffers->width),
                                 .dest_step = ism_bytes((size_t)dest_stride, buffers->width),
                                 .source_step = ism_bytes((size_t)source_stride, buffers->width)};
    struct ism_places places = {0};
    enum ism_status status;
    if (dest_stride < 1 || source_stride < 1)
        status = ism_error(ISM_ERR_INVALID,
                           "%s: the strides are %td for dest and %td for source; pass at least 1",
                           call, dest_stride, source_stride);
    else
        status = check(&all, &places);
    const struct ism_sync_request sync = {
        .call = call,
        .signature = {ISM_KIND_ALLTOALL,
                      {buffers->count, buffers->width, (uint64_t)dest_stride,
                       (uint64_t)source_stride, ism_place_value(places.dest)}},
        .failure = status};

    status = status != ISM_OK || all.block == 0 ? ism_sync_exchange(team, &sync)
                                                : exchange(&all, &sync, places);
    return ism_collective_end(team, call, start, status);
}
