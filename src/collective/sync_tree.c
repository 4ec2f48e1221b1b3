/* The sync of many members or several hosts. Sync messages are combined up a tree to each host's
 * leader, then between the leaders, and the leader's sync message releases its host.
 *
 * Every level of a tree costs a round of the scheduler when PEs outnumber cores. There the leader
 * reads all sync messages itself, in the tree's order, so that a sum has the same bits either way.
 */
#include <stdlib.h>
#include <string.h>

#include "base/copy.h"
#include "base/log.h"
#include "collective/leaders.h"
#include "collective/sync_message.h"

enum {
    RADIX = ISM_FLAT_MEMBERS
};

/* What a group of members has to say. Between leaders it travels like this, before its payload. */
struct heading {
    uint64_t digest;
    uint32_t offset; /* of the payload in the result */
    uint16_t failure;
    uint16_t mismatch;
};

_Static_assert(sizeof(struct heading) == ISM_SYNC_HEADER, "payloads are aligned for any type");

/* The payload of a gather reaches from the group's first part to its last, with zeros between. */
struct summary {
    struct heading heading;
    size_t size;
    char *payload;
};

/* This member's call. `sum` grows within a buffer of the result's size, with room for a heading
 * before it. */
struct climb {
    const struct ism_team *team;
    const char *call;
    uint64_t digest;
    struct ism_leader_step operation; /* without a kernel: a gather */
    struct summary sum;
};

static struct summary summary_of(const struct ism_sync_message *message)
{
    return (struct summary){{message->digest, message->offset, message->failure, message->mismatch},
                            message->size,
                            ism_payload(message, message->size)};
}

static void replace_payload(struct summary *sum, const struct summary *other)
{
    sum->payload += (ptrdiff_t)other->heading.offset - (ptrdiff_t)sum->heading.offset;
    sum->heading.offset = other->heading.offset;
    sum->size = other->size;
    ism_copy(sum->payload, other->payload, other->size);
}

static void gather_payload(struct summary *sum, const struct summary *other)
{
    char *result = sum->payload - sum->heading.offset;
    const size_t begin = sum->heading.offset, end = begin + sum->size;
    const size_t other_begin = other->heading.offset, other_end = other_begin + other->size;
    const size_t low = ism_min(begin, other_begin), high = ism_max(end, other_end);
    if (end <= other_begin || other_end <= begin) {
        const size_t gap = ism_min(end, other_end);
        memset(result + gap, 0, ism_max(begin, other_begin) - gap);
        ism_copy(result + other_begin, other->payload, other->size);
    } else {
        memset(result + low, 0, begin - low);
        memset(result + end, 0, high - end);
        ism_reduce_kernel_for(ISM_UINT8, ISM_OR)(result + other_begin, result + other_begin,
                                                 other->payload, other->size);
    }
    sum->payload = result + low;
    sum->heading.offset = (uint32_t)low;
    sum->size = high - low;
}

static void merge(const struct climb *climb, struct summary *sum, const struct summary *other,
                  enum ism_side side)
{
    struct heading *heading = &sum->heading;
    if (other->heading.failure > heading->failure)
        heading->failure = other->heading.failure;
    heading->mismatch |= other->heading.mismatch || other->heading.digest != heading->digest;
    /* An oversubscribed leader also merges branches that are in another call than its own. */
    if (heading->mismatch || heading->failure != ISM_OK || heading->digest != climb->digest ||
        other->size == 0)
        return;
    const size_t total = climb->operation.size;
    const bool reduces = climb->operation.kernel != NULL;
    if (other->heading.offset + other->size > total || (reduces && other->size != total))
        heading->mismatch = true;
    else if (side == ISM_SIDE_WHOLE || sum->size == 0)
        replace_payload(sum, other);
    else if (reduces)
        ism_combine(climb->operation, sum->payload, sum->payload, other->payload, side);
    else
        gather_payload(sum, other);
}

/* What lies before the payload is no part of the sum. */
static void prepare_to_send(struct ism_doubling *doubling)
{
    const struct summary *sum = &((const struct climb *)doubling->context)->sum;
    doubling->data = memcpy(sum->payload - ISM_SYNC_HEADER, &sum->heading, ISM_SYNC_HEADER);
    doubling->size = ISM_SYNC_HEADER + sum->size;
}

/* A leader's message may come from any call, so its length is checked before it is read. */
static void merge_received(struct ism_doubling *doubling, const struct ism_message *message,
                           enum ism_side side)
{
    struct climb *climb = doubling->context;
    struct summary other = {.heading = {.mismatch = true}};
    if (message->size >= ISM_SYNC_HEADER) {
        memcpy(&other.heading, message->data, ISM_SYNC_HEADER);
        other.size = message->size - ISM_SYNC_HEADER;
        other.payload = (char *)message->data + ISM_SYNC_HEADER;
    }
    merge(climb, &climb->sum, &other, side);
    prepare_to_send(doubling);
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

static bool merge_children(const struct climb *climb, int member, struct summary *sum);

/* Does what a child would have done before it posted, were the host not oversubscribed. */
static ISM_NOINLINE bool merge_branch(const struct climb *climb, int child,
                                      const struct summary *own, struct summary *sum)
{
    alignas(ISM_SYNC_HEADER) char result[ISM_LONG_PAYLOAD];
    struct summary branch = {.heading = {.digest = own->heading.digest}, .payload = result};
    merge(climb, &branch, own, ISM_SIDE_WHOLE);
    if (!merge_children(climb, child, &branch))
        return false;
    merge(climb, sum, &branch, ISM_SIDE_RIGHT);
    return true;
}

/* Adds the sync messages of all that lie below `member`. False if a wait is called off. */
static bool merge_children(const struct climb *climb, int member, struct summary *sum)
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
            const struct summary other = summary_of(message);
            if (!team->job->waits.oversubscribed || step == 1)
                merge(climb, sum, &other, ISM_SIDE_RIGHT);
            else if (!merge_branch(climb, child, &other, sum))
                return false;
        }
    }
    return true;
}

static void post(const struct ism_team *team, const struct summary *sum)
{
    struct ism_sync_message *message = ism_sync_message_of(team, team->local_rank);
    message->mismatch = (uint8_t)sum->heading.mismatch;
    message->failure = (uint8_t)sum->heading.failure;
    message->offset = (uint16_t)sum->heading.offset;
    message->size = (uint16_t)sum->size;
    message->digest = sum->heading.digest;
    if (sum->size != 0)
        ism_copy_for_reader(ism_payload(message, sum->size), sum->payload, sum->size);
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

/* Each leaves the summary of the whole team in climb->sum. False if a wait is called off. */
static bool follow(struct climb *climb)
{
    const struct ism_team *team = climb->team;
    const int me = team->local_rank;
    if (!team->job->waits.oversubscribed && !merge_children(climb, me, &climb->sum))
        return false;
    post(team, &climb->sum);
    if (!team->job->waits.oversubscribed || arrives_last(team))
        ism_bell_ring(bell_upward(team, me));
    const struct ism_sync_message *all =
        ism_sync_message_await(team, climb->call, 0, ism_bell_of(team, 0));
    if (all != NULL)
        climb->sum = summary_of(all);
    return all != NULL;
}

static bool lead(struct climb *climb, bool between_hosts)
{
    const struct ism_team *team = climb->team;
    if (!merge_children(climb, 0, &climb->sum))
        return false;
    if (between_hosts && team->n_hosts > 1) {
        struct ism_doubling doubling = {.merge = merge_received, .context = climb};
        prepare_to_send(&doubling);
        if (ism_leaders_double(team, climb->call, &doubling) != ISM_OK)
            return false;
    }
    if (team->n_local > 1) {
        post(team, &climb->sum);
        ism_bell_ring(ism_bell_of(team, 0));
    }
    return true;
}

static void deliver(const struct ism_share *share, const struct summary *all)
{
    size_t begin = all->heading.offset;
    size_t end = begin + all->size;
    if (share->substitute != NULL && share->offset == begin)
        begin += share->size;
    else if (share->substitute != NULL && share->offset + share->size == end)
        end = share->offset;
    if (share->substitute != NULL)
        ism_copy((char *)share->result + share->offset, share->substitute, share->size);
    if (begin < end && end <= share->total)
        ism_copy((char *)share->result + begin, all->payload + (begin - all->heading.offset),
                 end - begin);
}

struct ism_sync_result ism_exchange_in_tree(struct ism_team *team,
                                            const struct ism_sync_request *sync, uint64_t digest,
                                            bool between_hosts)
{
    const struct ism_share *share = sync->share;
    enum ism_status failure = sync->failure;
    alignas(ISM_CACHE_LINE) char near[ISM_CACHE_LINE + ISM_LONG_PAYLOAD];
    char *far = NULL;
    if (share != NULL && share->total > ISM_LONG_PAYLOAD) {
        far = malloc(ISM_CACHE_LINE + share->total);
        if (far == NULL) {
            failure = ism_memory_error("a collective");
            share = NULL;
        }
    }
    /* With the checks off, results must still have one size. */
    const bool is_unchecked = team->digest_mask == 0;
    if (is_unchecked && share != NULL)
        digest = share->total;
    struct climb climb = {.team = team,
                          .call = sync->call,
                          .digest = digest,
                          .sum = {.heading = {.digest = digest, .failure = (uint16_t)failure},
                                  .payload = (far != NULL ? far : near) + ISM_CACHE_LINE}};
    if (share != NULL) {
        climb.operation = (struct ism_leader_step){share->kernel, share->count, share->total};
        const struct summary own = {
            {.offset = (uint32_t)share->offset}, share->size, (char *)share->part};
        if (share->size != 0)
            replace_payload(&climb.sum, &own);
    }

    team->sequence++;
    struct ism_sync_result verdict = {.failure = ISM_ERR_CANCELLED};
    if (team->local_rank == 0 ? lead(&climb, between_hosts) : follow(&climb)) {
        verdict.failure = climb.sum.heading.failure;
        verdict.mismatch =
            climb.sum.heading.mismatch && !(is_unchecked && verdict.failure != ISM_OK);
    }
    if (share != NULL && share->result != NULL && !verdict.mismatch && verdict.failure == ISM_OK)
        deliver(share, &climb.sum);
    free(far);
    return verdict;
}
