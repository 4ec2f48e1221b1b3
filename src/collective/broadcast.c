/* Broadcast. A large one flows in pieces down a binary tree of hosts, and on each host the members
 * copy it for themselves. */
#include "base/log.h"
#include "base/numbers.h"
#include "collective/algorithm.h"
#include "collective/arguments.h"
#include "collective/leaders.h"

#define PIECE (512 * ISM_KIB)

struct broadcast {
    struct ism_team *team;
    const char *call;
    const struct ism_buffers *buffers;
    size_t size;
    struct ism_places places; /* the source is the root's */
    int root_pe;
    bool to_root;
};

static int host_of_root(const struct broadcast *broadcast)
{
    const int *host_of = broadcast->team->job->host_of;
    int host = 0;
    while (host_of[ism_leader_pe(broadcast->team, host)] != host_of[broadcast->root_pe])
        host++;
    return host;
}

/* Run by the root for its host, and by the leader of every other. */
static enum ism_status relay(const struct broadcast *broadcast, const char *data)
{
    const struct ism_team *team = broadcast->team;
    const int top = host_of_root(broadcast);
    const int node = (team->host - top + team->n_hosts) % team->n_hosts;
    struct ism_pair parent = {team, broadcast->call, broadcast->root_pe};
    if (node > 2)
        parent.pe = ism_leader_pe(team, (top + (node - 1) / 2) % team->n_hosts);

    /* Pieces only pay where somebody passes them on. */
    const size_t piece = team->n_hosts > 3 ? PIECE : broadcast->size;
    enum ism_status status = ISM_OK;
    for (size_t done = 0; done < broadcast->size && status == ISM_OK; done += piece) {
        const struct ism_place place = ism_place_plus(broadcast->places.dest, done);
        if (node != 0)
            status = ism_pair_await_arrival(parent);
        for (int child = 2 * node + 1;
             child <= 2 * node + 2 && child < team->n_hosts && status == ISM_OK; child++) {
            const struct ism_pair pair =
                ism_pair_with_host(team, broadcast->call, (top + child) % team->n_hosts);
            status = ism_pair_put(pair, place, data + done, ism_min(piece, broadcast->size - done));
            if (status == ISM_OK)
                status = ism_pair_announce(pair);
        }
    }
    return status;
}

/* The root serves itself, and all of its host if nobody else can read its source. */
static enum ism_status send_from_root(const struct broadcast *broadcast)
{
    const struct ism_team *team = broadcast->team;
    const void *source = broadcast->buffers->source;
    const bool is_private = !ism_place_is_symmetric(broadcast->places.source);
    enum ism_status status = team->n_hosts > 1 ? relay(broadcast, source) : ISM_OK;
    for (int member = 0; member < team->n_local && status == ISM_OK; member++) {
        const struct ism_pair pair = {team, broadcast->call, team->members[member].pe};
        if (member == team->local_rank ? broadcast->to_root : is_private)
            status = ism_pair_put(pair, broadcast->places.dest, source, broadcast->size);
    }
    return status;
}

static enum ism_status broadcast_large(const struct broadcast *broadcast)
{
    struct ism_team *team = broadcast->team;
    const struct ism_job *job = team->job;
    const char *call = broadcast->call;
    void *dest = broadcast->buffers->dest;
    enum ism_status status = ISM_OK;
    if (!ism_job_shares_host(job, broadcast->root_pe)) {
        if (team->local_rank == 0)
            status = relay(broadcast, dest);
        return status != ISM_OK
                   ? status
                   : ism_spread_on_host(team, call, broadcast->places.dest, broadcast->size);
    }
    if (job->pe == broadcast->root_pe)
        status = send_from_root(broadcast);
    else if (ism_place_is_symmetric(broadcast->places.source))
        status = ism_pair_get((struct ism_pair){team, call, broadcast->root_pe}, dest,
                              broadcast->places.source, broadcast->size);
    return status != ISM_OK ? status : ism_sync_on_host(team, call);
}

enum ism_status ism_broadcast(struct ism_team *team, const char *call,
                              const struct ism_buffers *buffers, int root, bool to_root)
{
    const uint64_t start = ism_collective_begin(team, call);
    const size_t size = ism_bytes(buffers->count, buffers->width);
    const bool is_root = root == team->rank;
    const struct ism_spans spans = {size, is_root ? size : 0, to_root ? 0 : ISM_ANY_OVERLAP};
    struct ism_places places = {0};
    enum ism_status status = ism_check_buffers(team->job, call, buffers, spans, &places);
    if (status == ISM_OK && (root < 0 || root >= team->triplet.size))
        status = ism_error(ISM_ERR_INVALID,
                           "%s: the root is %d; pass its number in the team, from 0 to %d", call,
                           root, team->triplet.size - 1);

    /* The sync carries the data, or else where the root has it. */
    const enum ism_algorithm algorithm = ism_algorithm_for(team, ISM_KIND_BROADCAST, size, size);
    const bool is_small = algorithm == ISM_ALGORITHM_IN_SYNC;
    if (algorithm == ISM_ALGORITHM_PUSHED)
        places.source.region = ISM_REGION_COUNT; /* as if it were private */
    struct ism_share share = {
        .part = &places.source, .result = &places.source, .total = sizeof places.source};
    if (is_small)
        share = (struct ism_share){.part = buffers->source,
                                   .result = is_root && !to_root ? NULL : buffers->dest,
                                   .total = size};
    share.size = is_root ? share.total : 0;
    const struct ism_sync_request sync = {
        .call = call,
        .signature = {ISM_KIND_BROADCAST, {size, (uint64_t)root, ism_place_value(places.dest)}},
        .failure = status,
        .share = status == ISM_OK ? &share : NULL};
    status = ism_sync_exchange(team, &sync);
    if (status == ISM_OK && !is_small)
        status = broadcast_large(&(struct broadcast){team, call, buffers, size, places,
                                                     ism_triplet_pe(team->triplet, root), to_root});
    return ism_collective_end(team, call, start, status);
}
