/* Calls in which each pair of PEs has bytes of its own: all-to-all, scatter, gather, reduce-scatter
 * and an all-gather of parts that differ. Each round moves one step of every pair's bytes, through
 * the slots on a host and as a message between hosts. All of a round's sources are read before its
 * dests are written, which lets the two start at the same address. */
#include "base/copy.h"
#include "base/log.h"
#include "collective/staging_state.h"
#include "collective/transfer.h"

/* The messages that a PE holds in one round. */
#define ROUND_LIMIT (8 * ISM_MIB)

struct exchange {
    struct ism_staging *staging;
    const struct ism_staged_call *call;
    int pe;
    int n_pes;
    size_t step;
};

static const struct ism_part nothing;

static struct ism_part source_for(const struct exchange *exchange, int pe)
{
    const struct ism_staged_call *call = exchange->call;
    if (call->n_sources == 0 || (call->kind == ISM_STAGED_GATHER && pe != call->root))
        return nothing;
    return call->sources[call->n_sources == 1 ? 0 : pe];
}

static struct ism_part dest_for(const struct exchange *exchange, int pe)
{
    const struct ism_staged_call *call = exchange->call;
    if (call->n_dests == 0 || (call->kind == ISM_STAGED_SCATTER && pe != call->root))
        return nothing;
    return call->dests[call->n_dests == 1 ? 0 : pe];
}

static bool is_near(const struct exchange *exchange, int pe)
{
    return ism_job_shares_host(exchange->staging->job, pe);
}

static struct ism_pair pair_with(const struct exchange *exchange, int pe)
{
    return (struct ism_pair){exchange->staging->team, exchange->call->name, pe};
}

/* Where in a slot the bytes for that PE lie. A pair uses the same lines in both directions. */
static size_t offset_for(const struct exchange *exchange, int pe)
{
    const struct ism_staging *staging = exchange->staging;
    return staging->is_pair ? 0 : (size_t)staging->job->place_of[pe] * exchange->step;
}

static void fill_slot(const struct exchange *exchange, size_t done)
{
    const struct ism_team *team = exchange->staging->team;
    for (int i = 0; i < team->n_local; i++) {
        const int pe = team->members[i].pe;
        const struct ism_part part = ism_part_from(source_for(exchange, pe), done, exchange->step);
        if (pe != exchange->pe && part.size != 0)
            ism_copy_for_reader(ism_slot_to_fill(exchange->staging) + offset_for(exchange, pe),
                                part.data, part.size);
    }
}

/* Each PE starts with its successor, so that no receiver is served by all at once. */
static enum ism_status send_messages(const struct exchange *exchange, size_t done)
{
    enum ism_status status = ISM_OK;
    for (int i = 1; i < exchange->n_pes && status == ISM_OK; i++) {
        const int pe = (exchange->pe + i) % exchange->n_pes;
        const struct ism_part part = ism_part_from(source_for(exchange, pe), done, exchange->step);
        if (!is_near(exchange, pe) && part.size != 0)
            status = ism_pair_send(pair_with(exchange, pe), part.data, part.size);
    }
    return status;
}

/* Sets the operand of another PE, which sends `size` bytes in this round. */
static enum ism_status receive(const struct exchange *exchange, int pe, size_t size)
{
    struct ism_staging *staging = exchange->staging;
    if (is_near(exchange, pe)) {
        staging->operands[pe] = ism_slot_to_read(staging, pe) + offset_for(exchange, exchange->pe);
        return ISM_OK;
    }
    struct ism_message *message;
    const enum ism_status status = ism_pair_expect(pair_with(exchange, pe), size, &message);
    if (status == ISM_OK) {
        staging->messages[pe] = message;
        staging->operands[pe] = message->data;
    }
    return status;
}

static void discard_messages(const struct exchange *exchange)
{
    struct ism_message **messages = exchange->staging->messages;
    for (int pe = 0; pe < exchange->n_pes; pe++) {
        if (messages[pe] != NULL)
            ism_pair_discard(pair_with(exchange, pe), messages[pe]);
        messages[pe] = NULL;
    }
}

static enum ism_status fill_dests(const struct exchange *exchange, size_t done)
{
    const struct ism_staging *staging = exchange->staging;
    const bool reduces = exchange->call->kind == ISM_STAGED_REDUCE_SCATTER;
    staging->operands[exchange->pe] =
        ism_part_from(source_for(exchange, exchange->pe), done, exchange->step).data;
    enum ism_status status = ISM_OK;
    struct ism_part dest = nothing;
    for (int i = 0; i < exchange->n_pes && status == ISM_OK; i++) {
        const int pe = (exchange->pe + exchange->n_pes - i) % exchange->n_pes;
        dest = ism_part_from(dest_for(exchange, pe), done, exchange->step);
        if (dest.size != 0 && i != 0)
            status = receive(exchange, pe, dest.size);
        if (dest.size != 0 && status == ISM_OK && !reduces)
            ism_move(dest.data, staging->operands[pe], dest.size);
    }
    if (dest.size != 0 && status == ISM_OK && reduces)
        ism_reduce_operands(staging, exchange->call, dest);
    discard_messages(exchange);
    return status;
}

/* What the first sync tells all PEs about the sizes. */
struct totals {
    uint64_t largest;
    uint64_t balance; /* 0 if each pair agrees: senders add a digest, and receivers subtract it */
};

static void merge_totals(void *dest, const void *left, const void *right, size_t count)
{
    (void)count;
    const struct totals *a = left;
    const struct totals *b = right;
    *(struct totals *)dest =
        (struct totals){ism_max(a->largest, b->largest), a->balance + b->balance};
}

static uint64_t digest_of(int from, int to, size_t size)
{
    return ism_digest(ism_digest(ism_digest(0, (uint64_t)from << 32 | (uint64_t)to), size), 0);
}

static struct totals own_totals(const struct exchange *exchange)
{
    struct totals totals = {0};
    for (int pe = 0; pe < exchange->n_pes; pe++) {
        const size_t size = source_for(exchange, pe).size;
        totals.largest = ism_max(totals.largest, size);
        totals.balance += digest_of(exchange->pe, pe, size) -
                          digest_of(pe, exchange->pe, dest_for(exchange, pe).size);
    }
    return totals;
}

static struct ism_share share_of(void *value, size_t size, ism_reduce_kernel *merge)
{
    return (struct ism_share){
        .part = value, .size = size, .result = value, .total = size, .kernel = merge, .count = 1};
}

/* A pair whose sizes differ, unless they are equal. */
struct dispute_of_pair {
    int from;
    int to;
    size_t sent;
    size_t expected;
};

static void merge_disputes(void *dest, const void *left, const void *right, size_t count)
{
    (void)count;
    const struct dispute_of_pair *first = left;
    const struct dispute_of_pair merged =
        first->sent != first->expected ? *first : *(const struct dispute_of_pair *)right;
    *(struct dispute_of_pair *)dest = merged;
}

/* A round that moves each pair's size in place of its bytes. */
static enum ism_status find_dispute(const struct exchange *exchange, struct dispute_of_pair *found)
{
    struct ism_staging *staging = exchange->staging;
    enum ism_status status = ISM_OK;
    for (int pe = 0; pe < exchange->n_pes && status == ISM_OK; pe++) {
        const size_t size = source_for(exchange, pe).size;
        if (pe == exchange->pe)
            continue;
        if (is_near(exchange, pe))
            memcpy(ism_slot_to_fill(staging) + offset_for(exchange, pe), &size, sizeof size);
        else
            status = ism_pair_send(pair_with(exchange, pe), &size, sizeof size);
    }
    if (status == ISM_OK)
        status = ism_swap_slots(staging, &(struct ism_sync_request){.call = exchange->call->name},
                                false);
    for (int pe = 0; pe < exchange->n_pes && status == ISM_OK; pe++) {
        struct dispute_of_pair dispute = {pe, exchange->pe, source_for(exchange, pe).size,
                                          dest_for(exchange, pe).size};
        if (pe != exchange->pe && (status = receive(exchange, pe, sizeof dispute.sent)) == ISM_OK)
            memcpy(&dispute.sent, staging->operands[pe], sizeof dispute.sent);
        merge_disputes(found, found, &dispute, 1);
    }
    discard_messages(exchange);
    return status;
}

static ISM_COLD enum ism_status explain_imbalance(const struct exchange *exchange)
{
    struct ism_team *team = exchange->staging->team;
    const char *call = exchange->call->name;
    struct dispute_of_pair dispute = {0};
    const struct ism_share share = share_of(&dispute, sizeof dispute, merge_disputes);
    enum ism_status status = find_dispute(exchange, &dispute);
    if (status == ISM_OK)
        status = ism_sync_exchange(team, &(struct ism_sync_request){.call = call, .share = &share});
    if (status != ISM_OK)
        return status;
    if (team->rank == 0 || team->job->embedded)
        ism_log(ISM_LOG_ERROR,
                "mismatched collectives: PE %d calls %s with %zu bytes for PE %d, which expects "
                "%zu; pass the same count at both ends",
                dispute.from, call, dispute.sent, dispute.to, dispute.expected);
    status = ism_sync_again(team, call); /* nobody returns before the message is written */
    return status != ISM_OK ? status : ISM_ERR_MISMATCH;
}

static struct ism_signature signature_of(const struct ism_staged_call *call)
{
    switch (call->kind) {
    case ISM_STAGED_REDUCE_SCATTER:
        return (struct ism_signature){ISM_KIND_REDUCE_SCATTER, {call->type, call->op}};
    case ISM_STAGED_SCATTER:
        return (struct ism_signature){ISM_KIND_SCATTER, {(uint64_t)call->root}};
    case ISM_STAGED_GATHER:
        return (struct ism_signature){ISM_KIND_GATHER, {(uint64_t)call->root}};
    case ISM_STAGED_ALLGATHER_VARYING:
        return (struct ism_signature){.kind = ISM_KIND_ALLGATHER_VARYING};
    default:
        return (struct ism_signature){.kind = ISM_KIND_ALLTOALL_VARYING};
    }
}

/* The same on all hosts, and a multiple of every element's size. */
static size_t step_of(const struct ism_staging *staging)
{
    const size_t per_pair = ISM_SLOT_SIZE / (size_t)staging->most_local;
    const size_t step = ism_min(per_pair, ROUND_LIMIT / (size_t)staging->job->n_pes);
    const size_t unit = step >= ISM_CACHE_LINE ? ISM_CACHE_LINE : sizeof(max_align_t);
    return step / unit * unit;
}

enum ism_status ism_staged_exchange(struct ism_staging *staging, const struct ism_staged_call *call)
{
    const struct exchange exchange = {staging, call, staging->job->pe, staging->job->n_pes,
                                      step_of(staging)};
    struct totals totals = own_totals(&exchange);
    const struct ism_share share = share_of(&totals, sizeof totals, merge_totals);
    const struct ism_sync_request sync = {
        .call = call->name, .signature = signature_of(call), .share = &share};
    enum ism_status status = ISM_OK;
    for (size_t done = 0; status == ISM_OK && (done == 0 || done < totals.largest);
         done += exchange.step) {
        fill_slot(&exchange, done);
        status = ism_swap_slots(staging, &sync, done == 0);
        if (status == ISM_OK && totals.balance != 0)
            return explain_imbalance(&exchange);
        if (status == ISM_OK)
            status = send_messages(&exchange, done);
        if (status == ISM_OK)
            status = fill_dests(&exchange, done);
    }
    return status;
}
