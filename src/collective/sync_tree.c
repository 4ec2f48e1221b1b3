/* The sync of many members or several hosts. Sync messages are combined up a tree to each host's
 * leader, then between the leaders, and the leader's sync message releases its host.
 *
 * Every level of a tree costs a round of the scheduler when PEs outnumber cores. There the leader
 * reads all sync messages itself, in the tree's order, so that a sum has the same bits either way.
 */
#include <string.h>

#include "collective/leaders.h"
#include "collective/sync_message.h"

enum {
    RADIX = ISM_FLAT_MEMBERS
};

/* This member's call, and how its payloads combine. Parts without a kernel are padded with zeros
 * and ORed. */
struct climb {
    const struct ism_team *team;
    const char *call;
    uint64_t digest;
    struct ism_leader_step operation;
};

static void copy_message(struct ism_sync_message *dest, const struct ism_sync_message *source)
{
    dest->mismatch = source->mismatch;
    dest->failure = source->failure;
    dest->offset = 0;
    dest->size = source->size;
    dest->digest = source->digest;
    if (dest->size != 0)
        memcpy(ism_payload(dest), ism_payload(source), dest->size);
}

static void merge_message(const struct climb *climb, struct ism_sync_message *sum,
                          const struct ism_sync_message *other, enum ism_side side)
{
    if (other->failure > sum->failure)
        sum->failure = other->failure;
    if (other->mismatch || other->digest != sum->digest ||
        (sum->failure == ISM_OK && other->size != sum->size))
        sum->mismatch = true;
    /* An oversubscribed leader also merges branches that are in another call than its own. */
    const bool is_ours = sum->digest == climb->digest && sum->size == climb->operation.size;
    if (is_ours && sum->size != 0 && !sum->mismatch && sum->failure == ISM_OK)
        ism_combine(climb->operation, ism_payload(sum), ism_payload(sum), ism_payload(other), side);
}

/* A leader's sync message may come from any call, so its length is checked before it is read. */
static void merge_received(const struct ism_doubling *doubling, const struct ism_message *message,
                           enum ism_side side)
{
    struct ism_sync_message *sum = doubling->data;
    const struct ism_sync_message *other = message->data;
    if (message->size < ISM_SYNC_HEADER || message->size != ISM_SYNC_HEADER + (size_t)other->size)
        sum->mismatch = true;
    else
        merge_message(doubling->context, sum, other, side);
}

/* How many members a subtree can hold: the weight of the lowest digit of its root that is not 0. */
static int span_of(const struct ism_team *team, int member)
{
    int span = 1;
    while (span < team->n_local && member % (span * RADIX) == 0)
        span *= RADIX;
    return span;
}

/* Where the reader of a member's sync message sleeps. An oversubscribed leader has one bell for all
 * of them. */
static struct ism_bell *bell_upward(const struct ism_team *team, int member)
{
    return ism_bell_of(team, team->job->waits.oversubscribed ? 1 : member);
}

/* Adds the sync messages of all that lie below `member`. False if a wait is called off. */
static bool merge_children(const struct climb *climb, int member, struct ism_sync_message *sum)
{
    const struct ism_team *team = climb->team;
    const int span = span_of(team, member);
    for (int step = 1; step < span; step *= RADIX) {
        const int end = member + step * RADIX;
        for (int child = member + step; child < end && child < team->n_local; child += step) {
            const struct ism_sync_message *message =
                ism_sync_message_await(team, climb->call, child, bell_upward(team, child));
            if (message == NULL)
                return false;
            union ism_short_sync_message branch;
            if (team->job->waits.oversubscribed && step > 1) {
                copy_message(&branch.message, message);
                if (!merge_children(climb, child, &branch.message))
                    return false;
                message = &branch.message;
            }
            merge_message(climb, sum, message, ISM_SIDE_RIGHT);
        }
    }
    return true;
}

static void write_own_message(struct ism_sync_message *message, const struct ism_sync_request *sync,
                              uint64_t digest)
{
    const struct ism_share *share = sync->share;
    atomic_init(&message->sequence, 0);
    message->mismatch = false;
    message->failure = (uint8_t)sync->failure;
    message->offset = 0;
    message->size = share != NULL ? (uint16_t)share->total : 0;
    message->digest = digest;
    if (share == NULL)
        return;
    if (share->size != share->total)
        memset(ism_payload(message), 0, share->total);
    if (share->size != 0)
        memcpy(ism_payload(message) + share->offset, share->part, share->size);
}

static void post(const struct ism_team *team, const struct ism_sync_message *sum)
{
    struct ism_sync_message *message = ism_sync_message_of(team, team->local_rank);
    copy_message(message, sum);
    ism_sync_message_post(message, team->sequence);
}

/* Spares a sleeping leader all wake-ups but one. Each member's release pairs with the last one's
 * acquire, so that its ring comes after every sync message. */
static bool arrives_last(const struct ism_team *team)
{
    _Atomic(uint64_t) *arrivals = &team->members[0].slot->arrivals;
    const uint64_t count = atomic_fetch_add_explicit(arrivals, 1, memory_order_acq_rel) + 1;
    return count % (uint64_t)(team->n_local - 1) == 0;
}

/* Each returns the sync message of the whole team, or NULL if a wait is called off. */
static const struct ism_sync_message *follow(const struct climb *climb,
                                             struct ism_sync_message *sum)
{
    const struct ism_team *team = climb->team;
    const int me = team->local_rank;
    if (!team->job->waits.oversubscribed && !merge_children(climb, me, sum))
        return NULL;
    post(team, sum);
    if (!team->job->waits.oversubscribed || arrives_last(team))
        ism_bell_ring(bell_upward(team, me));
    return ism_sync_message_await(team, climb->call, 0, ism_bell_of(team, 0));
}

static const struct ism_sync_message *lead(const struct climb *climb, struct ism_sync_message *sum,
                                           bool between_hosts)
{
    const struct ism_team *team = climb->team;
    if (!merge_children(climb, 0, sum))
        return NULL;
    const struct ism_doubling doubling = {.data = sum,
                                          .size = ISM_SYNC_HEADER + (size_t)sum->size,
                                          .merge = merge_received,
                                          .context = climb};
    if (between_hosts && ism_leaders_double(team, climb->call, &doubling) != ISM_OK)
        return NULL;
    if (team->n_local > 1) {
        post(team, sum);
        ism_bell_ring(ism_bell_of(team, 0));
    }
    return sum;
}

struct ism_sync_result ism_exchange_in_tree(struct ism_team *team,
                                            const struct ism_sync_request *sync, uint64_t digest,
                                            bool between_hosts)
{
    const struct ism_share *share = sync->share;
    struct climb climb = {.team = team, .call = sync->call, .digest = digest};
    if (share != NULL && share->kernel != NULL)
        climb.operation = (struct ism_leader_step){share->kernel, share->count, share->total};
    else if (share != NULL)
        climb.operation = (struct ism_leader_step){ism_reduce_kernel_for(ISM_UINT8, ISM_OR),
                                                   share->total, share->total};
    union ism_long_sync_message sum;
    write_own_message(&sum.message, sync, digest);
    team->sequence++;
    const struct ism_sync_message *all = team->local_rank == 0
                                             ? lead(&climb, &sum.message, between_hosts)
                                             : follow(&climb, &sum.message);
    if (all == NULL)
        return (struct ism_sync_result){.failure = ISM_ERR_CANCELLED};

    const struct ism_sync_result verdict = {.failure = all->failure, .mismatch = all->mismatch};
    if (share != NULL && share->result != NULL && !verdict.mismatch && verdict.failure == ISM_OK)
        memcpy(share->result, ism_payload(all), share->total);
    return verdict;
}
