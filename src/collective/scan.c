/* Prefix sums. They follow the ranks, whose hosts may interleave, so they use no leaders. */
#include "collective/reduction.h"
#include "collective/transfer.h"

#define PIECE (256 * ISM_KIB)

/* The sync gathers all operands. */
static enum ism_status scan_small(const struct ism_reduction *reduction,
                                  const struct ism_buffers *buffers, struct ism_sync_request sync,
                                  bool inclusive)
{
    struct ism_team *team = reduction->team;
    const size_t size = reduction->size;
    alignas(ISM_SYNC_HEADER) char operands[ISM_LONG_PAYLOAD];
    const struct ism_share share = {.part = buffers->source,
                                    .size = size,
                                    .offset = (size_t)team->rank * size,
                                    .result = operands,
                                    .total = (size_t)team->triplet.size * size};
    sync.share = &share;
    const enum ism_status status = ism_sync_exchange(team, &sync);
    if (status != ISM_OK)
        return status;
    const size_t terms = (size_t)team->rank + inclusive;
    if (terms == 0)
        memset(operands, 0, size);
    for (size_t term = 1; term < terms; term++)
        reduction->kernel(operands, operands, operands + term * size, buffers->count);
    memcpy(buffers->dest, operands, size);
    return ISM_OK;
}

/* Takes a block through all members. It reads a source before it writes the same member's dest. */
static void scan_block(const struct ism_reduction *reduction, size_t offset, size_t size,
                       bool inclusive)
{
    alignas(ISM_CACHE_LINE) char sums[2][ISM_REDUCE_BLOCK];
    alignas(ISM_CACHE_LINE) char spare[ISM_REDUCE_BLOCK];
    const struct ism_range block = {offset, size};
    if (!inclusive)
        memset(sums[1], 0, size);
    for (int member = 0; member < reduction->team->n_local; member++) {
        const char *source = ism_reduction_read(reduction, member, block, spare);
        char *sum = sums[member % 2];
        const char *before = sums[1 - member % 2];
        if (member == 0)
            memcpy(sum, source, size);
        else
            reduction->kernel(sum, before, source, size / reduction->width);
        ism_reduction_write(reduction, member, block, inclusive ? sum : before);
    }
}

static enum ism_status scan_on_host(const struct ism_reduction *reduction, bool inclusive)
{
    struct ism_team *team = reduction->team;
    const struct ism_range slice = ism_slice(reduction->size, team->n_local, team->local_rank);
    for (size_t done = 0; done < slice.size; done += ISM_REDUCE_BLOCK)
        scan_block(reduction, slice.offset + done, ism_min(ISM_REDUCE_BLOCK, slice.size - done),
                   inclusive);
    return ism_sync_on_host(team, reduction->call);
}

/* Among the ranks from `first` on, sends `data` up by `distance`, and takes what comes from below:
 * added to `data`, or in its place. */
static enum ism_status pass_up(const struct ism_reduction *reduction, char *data, size_t size,
                               int first, int distance, bool adds)
{
    const struct ism_team *team = reduction->team;
    struct ism_pair pair = {team, reduction->call, ism_team_pe_of(team, team->rank + distance)};
    enum ism_status status = ISM_OK;
    if (team->rank >= first && pair.pe >= 0)
        status = ism_pair_send(pair, data, size);
    if (status != ISM_OK || team->rank - distance < first)
        return status;

    pair.pe = ism_team_pe_of(team, team->rank - distance);
    struct ism_message *message;
    status = ism_pair_expect(pair, size, &message);
    if (status != ISM_OK)
        return status;
    if (adds)
        reduction->kernel(data, message->data, data, size / reduction->width);
    else
        memcpy(data, message->data, size);
    ism_pair_discard(pair, message);
    return ISM_OK;
}

/* An exclusive scan is an inclusive one of the operands moved up by one rank. */
static enum ism_status scan_piece(const struct ism_reduction *reduction, char *data, size_t size,
                                  bool inclusive)
{
    const struct ism_team *team = reduction->team;
    enum ism_status status = inclusive ? ISM_OK : pass_up(reduction, data, size, 0, 1, false);
    if (!inclusive && team->rank == 0)
        memset(data, 0, size);
    for (int distance = 1; distance < team->triplet.size && status == ISM_OK; distance *= 2)
        status = pass_up(reduction, data, size, inclusive ? 0 : 1, distance, true);
    return status;
}

static enum ism_status scan_by_messages(const struct ism_reduction *reduction,
                                        const struct ism_buffers *buffers, bool inclusive)
{
    enum ism_status status = ISM_OK;
    for (size_t done = 0; done < reduction->size && status == ISM_OK; done += PIECE) {
        char *data = (char *)buffers->dest + done;
        const size_t size = ism_min(PIECE, reduction->size - done);
        /* Low ranks receive little, and would run ahead and flood the others. */
        if (done != 0)
            status = ism_sync_again(reduction->team, reduction->call);
        ism_copy(data, (const char *)buffers->source + done, size);
        if (status == ISM_OK)
            status = scan_piece(reduction, data, size, inclusive);
    }
    return status;
}

static enum ism_status scan_large(struct ism_reduction *reduction,
                                  const struct ism_buffers *buffers,
                                  const struct ism_sync_request *sync, bool inclusive)
{
    struct ism_team *team = reduction->team;
    const bool shares_memory = team->n_hosts == 1 && team->n_local > 1;
    if (shares_memory)
        ism_reduction_publish(reduction, buffers);
    const enum ism_status status = ism_sync_exchange(team, sync);
    if (status != ISM_OK)
        return status;
    return shares_memory ? scan_on_host(reduction, inclusive)
                         : scan_by_messages(reduction, buffers, inclusive);
}

enum ism_status ism_scan(struct ism_team *team, const char *call, const struct ism_buffers *buffers,
                         enum ism_type type, bool inclusive)
{
    const uint64_t start = ism_collective_begin(team, call);
    struct ism_reduction reduction = {.team = team, .call = call};
    enum ism_status status = ism_reduction_check(&reduction, buffers, type, ISM_SUM);
    const struct ism_sync_request sync = {
        .call = call,
        .signature = {ISM_KIND_SCAN,
                      {buffers->count, type, inclusive, ism_place_value(reduction.places.dest)}},
        .failure = status};
    if (status != ISM_OK || reduction.size == 0)
        status = ism_sync_exchange(team, &sync);
    else if (ism_bytes((size_t)team->triplet.size, reduction.size) <= ism_sync_capacity(team))
        status = scan_small(&reduction, buffers, sync, inclusive);
    else
        status = scan_large(&reduction, buffers, &sync, inclusive);
    return ism_collective_end(team, call, start, status);
}
