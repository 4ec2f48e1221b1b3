/* The sync, and its fastest form: that of a few members on one host. */
#include <stdlib.h>
#include <string.h>

#include "base/copy.h"
#include "base/log.h"
#include "collective/sync_message.h"
#include "collective/transfer.h"

/* A status would reach this PE alone, and leave the others waiting. */
void ism_refuse_overlap(struct ism_team *team, const char *call, const char *running)
{
    ism_log(ISM_LOG_FATAL,
            "%s: this PE is still in %s on the same team; make a team's collective calls one at a "
            "time, or give each thread a team of its own",
            call, running);
    ism_job_end(team->job, EXIT_FAILURE);
}

ISM_NOINLINE const struct ism_sync_message *ism_sync_message_wait(const struct ism_team *team,
                                                                  const char *call, int local_rank,
                                                                  struct ism_bell *bell)
{
    const struct ism_sync_message *message = ism_sync_message_of(team, local_rank);
    const uint16_t sequence = team->sequence;
    struct ism_wait wait = ism_wait_begin(&team->job->waits, call, team->members[local_rank].pe);
    wait.bell = bell;
    wait.is_for_neighbour = true;
    while (!ism_sync_message_is_posted(message, sequence) && ism_wait_pause(&wait)) {
    }
    return ism_wait_end(&wait) == ISM_OK ? message : NULL;
}

/* Returns where this member's part can be read from now on. That is not its source: a peer that has
 * its result may already be writing there. Nor is it a short sync message, whose cache lines go to
 * its readers. */
ISM_INLINE const void *post_flat(struct ism_team *team, const struct ism_sync_request *sync,
                                 uint64_t digest, char kept[ISM_SYNC_PAYLOAD])
{
    team->sequence++;
    struct ism_sync_message *message = ism_sync_message_of(team, team->local_rank);
    const struct ism_share *share = sync->share;
    const size_t size = share != NULL ? share->size : 0;
    char *payload = ism_payload(message, size);
    if (size > ISM_SYNC_PAYLOAD) {
        ism_copy_for_reader(payload, share->part, size);
    } else if (size != 0) {
        ism_copy(kept, share->part, size);
        ism_copy(payload, share->part, size);
    }
    message->failure = (uint8_t)sync->failure;
    message->offset = share != NULL ? (uint16_t)share->offset : 0;
    message->size = (uint16_t)size;
    message->digest = digest;
    ism_sync_message_post(message, team->sequence);
    ism_bell_ring(ism_bell_of(team, team->local_rank));
    return size > ISM_SYNC_PAYLOAD ? payload : kept;
}

ISM_INLINE const void *operand(const struct ism_team *team, const struct ism_share *share,
                               int member, const void *own)
{
    return member == team->local_rank ? own
                                      : ism_payload(ism_sync_message_of(team, member), share->size);
}

ISM_INLINE void reduce_flat(const struct ism_team *team, const struct ism_share *share,
                            const void *own)
{
    const void *left = operand(team, share, 0, own);
    for (int member = 1; member < team->n_local; member++) {
        share->kernel(share->result, left, operand(team, share, member, own), share->count);
        left = share->result;
    }
}

ISM_INLINE void place_own_part(const struct ism_share *share, const void *own)
{
    if (share->size != 0)
        ism_copy((char *)share->result + share->offset,
                 share->substitute != NULL ? share->substitute : own, share->size);
}

ISM_INLINE void gather_flat(const struct ism_team *team, const struct ism_share *share,
                            const void *own)
{
    place_own_part(share, own);
    for (int member = 0; member < team->n_local; member++) {
        if (member == team->local_rank)
            continue;
        const struct ism_sync_message *message = ism_sync_message_of(team, member);
        const size_t size = message->size;
        /* With the checks off, a part may belong to another call. */
        if (size != 0 && message->offset + size <= share->total)
            ism_copy((char *)share->result + message->offset, ism_payload(message, size), size);
    }
}

ISM_INLINE struct ism_sync_result await_flat(const struct ism_team *team,
                                             const struct ism_sync_request *sync, uint64_t digest)
{
    struct ism_sync_result verdict = {.failure = sync->failure};
    for (int member = 0; member < team->n_local; member++) {
        if (member == team->local_rank)
            continue;
        const struct ism_sync_message *message =
            ism_sync_message_await(team, sync->call, member, ism_bell_of(team, member));
        if (ISM_UNLIKELY(message == NULL))
            return (struct ism_sync_result){.failure = ISM_ERR_CANCELLED};
        verdict.mismatch |= message->digest != digest;
        if (ISM_UNLIKELY(message->failure > verdict.failure))
            verdict.failure = message->failure;
    }
    return verdict;
}

ISM_INLINE struct ism_sync_result
exchange_flat(struct ism_team *team, const struct ism_sync_request *sync, uint64_t digest)
{
    alignas(ISM_SYNC_HEADER) char kept[ISM_SYNC_PAYLOAD];
    const void *own = post_flat(team, sync, digest, kept);
    const struct ism_sync_result verdict = await_flat(team, sync, digest);
    const struct ism_share *share = sync->share;
    if (share == NULL || share->result == NULL || verdict.mismatch || verdict.failure != ISM_OK)
        return verdict;
    if (share->kernel != NULL)
        reduce_flat(team, share, own);
    else
        gather_flat(team, share, own);
    return verdict;
}

/* Each member writes its part to one baton and reads the other, and then they swap the two. So each
 * writes the lines that it has just read, which spares it fetching them from the other's cache. */
static ISM_NOINLINE struct ism_sync_result
exchange_batons(struct ism_team *team, const struct ism_sync_request *sync, uint64_t digest)
{
    const struct ism_share *share = sync->share;
    const size_t other_size = share->kernel != NULL ? share->size : share->total - share->size;
    const bool guards = ism_sync_guards(team, ism_max(share->size, other_size));
    alignas(ISM_CACHE_LINE) char kept[ISM_GUARDED_PART];
    const void *own = share->part;
    char *written = team->batons[0];
    char *other = team->batons[1];
    if (share->size != 0) {
        ism_copy_for_reader(written, own, share->size);
        own = guards ? own : memcpy(kept, own, share->size);
    }
    const struct ism_sync_request bare = {.call = sync->call};
    const struct ism_sync_result verdict = exchange_flat(team, &bare, digest);
    if (verdict.mismatch || verdict.failure != ISM_OK)
        return verdict;
    team->batons[0] = other;
    team->batons[1] = written;

    if (share->result != NULL)
        place_own_part(share, own);
    if (guards) /* it travels while the other's part is fetched */
        (void)post_flat(team, &bare, digest, kept);
    char *result = share->result;
    const bool is_first = team->local_rank == 0;
    if (result != NULL && share->kernel != NULL)
        share->kernel(result, is_first ? result : other, is_first ? other : result, share->count);
    else if (result != NULL)
        ism_copy(result + (share->offset == 0 ? share->size : 0), other, other_size);
    return guards ? await_flat(team, &bare, digest) : verdict;
}

ISM_INLINE struct ism_sync_result exchange(struct ism_team *team,
                                           const struct ism_sync_request *sync, uint64_t digest)
{
    if (sync->share != NULL && sync->share->total > ISM_SYNC_PAYLOAD && team->batons[0] != NULL)
        return exchange_batons(team, sync, digest);
    if (ISM_LIKELY(team->shape == ISM_SHAPE_FLAT))
        return exchange_flat(team, sync, digest);
    if (team->shape == ISM_SHAPE_TREE)
        return ism_exchange_in_tree(team, sync, digest, true);
    if (sync->share != NULL && sync->share->result != NULL)
        place_own_part(sync->share, sync->share->part);
    return (struct ism_sync_result){.failure = sync->failure};
}

struct ism_sync_result ism_exchange_unchecked(struct ism_team *team,
                                              const struct ism_sync_request *sync)
{
    return exchange(team, sync, 0);
}

enum ism_status ism_sync_exchange(struct ism_team *team, const struct ism_sync_request *sync)
{
    if (ISM_UNLIKELY(team->shape == ISM_SHAPE_BROKEN))
        return ism_error(ISM_ERR_MISMATCH,
                         "%s: an earlier collective on this team was called off part-way, so its "
                         "members are out of step; correct the fault that interrupted it",
                         sync->call);
    const uint64_t digest = ism_signature_digest(&sync->signature) & team->digest_mask;
    const struct ism_sync_result verdict = exchange(team, sync, digest);
    if (ISM_UNLIKELY(verdict.mismatch))
        return ism_explain_mismatch(team, sync, verdict.failure);
    return verdict.failure;
}

enum ism_status ism_quiet_and_sync(struct ism_team *team, const struct ism_sync_request *sync)
{
    /* On one host every operation is a store, which the sync message's release publishes. */
    if (team->job->network != NULL) {
        const enum ism_status status =
            ism_pair_quiet((struct ism_pair){team, sync->call, ISM_ALL_PES});
        if (status != ISM_OK)
            return status;
    }
    return ism_sync_exchange(team, sync);
}

static ISM_NOINLINE enum ism_status sync_plainly(struct ism_team *team, const char *call)
{
    return ism_sync_exchange(team, &(struct ism_sync_request){.call = call});
}

static ISM_COLD enum ism_status explain_barrier(struct ism_team *team, const char *call,
                                                enum ism_status failure)
{
    return ism_explain_mismatch(team, &(struct ism_sync_request){.call = call}, failure);
}

/* Its own copy of the flat exchange, from which the compiler drops all that is about data. */
enum ism_status ism_sync_again(struct ism_team *team, const char *call)
{
    if (ISM_UNLIKELY(team->shape != ISM_SHAPE_FLAT))
        return sync_plainly(team, call);
    const struct ism_sync_result verdict =
        exchange_flat(team, &(struct ism_sync_request){.call = call}, 0);
    return ISM_UNLIKELY(verdict.mismatch) ? explain_barrier(team, call, verdict.failure)
                                          : verdict.failure;
}

enum ism_status ism_sync_on_host(struct ism_team *team, const char *call)
{
    if (team->n_hosts == 1)
        return ism_sync_again(team, call);
    return ism_exchange_in_tree(team, &(struct ism_sync_request){.call = call}, 0, false).failure;
}
