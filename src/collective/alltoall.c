/* All-to-all. Every member writes its blocks straight to their receivers. */
#include "base/copy.h"
#include "base/log.h"
#include "collective/arguments.h"
#include "collective/transfer.h"
#include "core/router.h"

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
    char table[ISM_LONG_PAYLOAD];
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
    if (all->dest_step == width && all->source_step == width)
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

static enum ism_status check(const struct alltoall *all, struct ism_places *places)
{
    const struct ism_buffers *buffers = all->buffers;
    const size_t elements = ism_bytes((size_t)all->team->triplet.size, buffers->count);
    /* Strided buffers may lie in each other's gaps. */
    const bool has_gaps = all->dest_step != buffers->width || all->source_step != buffers->width;
    struct ism_spans spans = {span_of(elements, all->dest_step, buffers->width),
                              span_of(elements, all->source_step, buffers->width),
                              ISM_NEVER_IN_PLACE};
    if (has_gaps && buffers->dest != buffers->source)
        spans.in_place = ISM_ANY_OVERLAP;
    return ism_check_buffers(all->team->job, all->call, buffers, spans, places);
}

enum ism_status ism_alltoall(struct ism_team *team, const char *call,
                             const struct ism_buffers *buffers, ptrdiff_t dest_stride,
                             ptrdiff_t source_stride)
{
    const uint64_t start = ism_collective_begin(team, call);
    const size_t members = (size_t)team->triplet.size;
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

    if (status != ISM_OK || all.block == 0) {
        status = ism_sync_exchange(team, &sync);
    } else if (ism_bytes(members * members, all.block) <= ism_sync_capacity(team)) {
        status = exchange_small(&all, sync);
    } else {
        status = ism_sync_exchange(team, &sync);
        if (status == ISM_OK)
            status = exchange_large(&all, places.dest);
    }
    return ism_collective_end(team, call, start, status);
}
