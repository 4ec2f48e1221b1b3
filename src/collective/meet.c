/* The meet, and its fastest form: that of a few members on one host. */
#include <stdlib.h>

#include "base/copy.h"
#include "base/log.h"
#include "collective/notes.h"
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

ISM_NOINLINE const struct ism_note *ism_note_wait(const struct ism_team *team, const char *call,
                                                  int local_rank, struct ism_bell *bell)
{
    const struct ism_note *note = ism_note_of(team, local_rank);
    const uint16_t sequence = team->sequence;
    struct ism_wait wait = ism_wait_begin(&team->job->waits, call, team->members[local_rank].pe);
    wait.bell = bell;
    while (!ism_note_is_posted(note, sequence) && ism_wait_pause(&wait)) {
    }
    return ism_wait_end(&wait) == ISM_OK ? note : NULL;
}

ISM_INLINE void post_flat(struct ism_team *team, const struct ism_meeting *meeting, uint64_t digest)
{
    team->sequence++;
    struct ism_note *note = ism_note_of(team, team->local_rank);
    const struct ism_share *share = meeting->share;
    if (share != NULL && share->size != 0)
        ism_copy(ism_payload(note), share->part, share->size);
    note->failure = (uint8_t)meeting->failure;
    note->offset = share != NULL ? (uint16_t)share->offset : 0;
    note->size = share != NULL ? (uint16_t)share->size : 0;
    note->digest = digest;
    ism_note_post(note, team->sequence);
    ism_bell_ring(ism_bell_of(team, team->local_rank));
}

/* The cache line of this PE's own note has gone to its readers, so its part is read from where it
 * came, unless the result has overwritten it by then. */
ISM_INLINE const void *operand(const struct ism_team *team, const struct ism_share *share,
                               int member)
{
    const bool intact = member <= 1 || share->part != share->result;
    return member == team->local_rank && intact ? share->part
                                                : ism_payload(ism_note_of(team, member));
}

ISM_INLINE void reduce_flat(const struct ism_team *team, const struct ism_share *share)
{
    const void *left = operand(team, share, 0);
    for (int member = 1; member < team->n_local; member++) {
        share->kernel(share->result, left, operand(team, share, member), share->count);
        left = share->result;
    }
}

ISM_INLINE void place_own_part(const struct ism_share *share)
{
    if (share->size != 0)
        ism_copy((char *)share->result + share->offset, share->part, share->size);
}

ISM_INLINE void gather_flat(const struct ism_team *team, const struct ism_share *share)
{
    place_own_part(share);
    for (int member = 0; member < team->n_local; member++) {
        if (member == team->local_rank)
            continue;
        const struct ism_note *note = ism_note_of(team, member);
        /* With the checks off, a part may belong to another call. */
        if (note->size != 0 && (size_t)note->offset + note->size <= share->total)
            ism_copy((char *)share->result + note->offset, ism_payload(note), note->size);
    }
}

ISM_INLINE struct ism_verdict exchange_flat(struct ism_team *team,
                                            const struct ism_meeting *meeting, uint64_t digest)
{
    post_flat(team, meeting, digest);
    struct ism_verdict verdict = {.failure = meeting->failure};
    for (int member = 0; member < team->n_local; member++) {
        if (member == team->local_rank)
            continue;
        const struct ism_note *note =
            ism_note_await(team, meeting->call, member, ism_bell_of(team, member));
        if (ISM_UNLIKELY(note == NULL))
            return (struct ism_verdict){.failure = ISM_ERR_CANCELLED};
        verdict.mismatch |= note->digest != digest;
        if (ISM_UNLIKELY(note->failure > verdict.failure))
            verdict.failure = note->failure;
    }
    const struct ism_share *share = meeting->share;
    if (share == NULL || share->result == NULL || verdict.mismatch || verdict.failure != ISM_OK)
        return verdict;
    if (share->kernel != NULL)
        reduce_flat(team, share);
    else
        gather_flat(team, share);
    return verdict;
}

ISM_INLINE struct ism_verdict exchange(struct ism_team *team, const struct ism_meeting *meeting,
                                       uint64_t digest)
{
    if (ISM_LIKELY(team->shape == ISM_SHAPE_FLAT))
        return exchange_flat(team, meeting, digest);
    if (team->shape == ISM_SHAPE_TREE)
        return ism_exchange_in_tree(team, meeting, digest, true);
    if (meeting->share != NULL && meeting->share->result != NULL)
        place_own_part(meeting->share);
    return (struct ism_verdict){.failure = meeting->failure};
}

struct ism_verdict ism_exchange_unchecked(struct ism_team *team, const struct ism_meeting *meeting)
{
    return exchange(team, meeting, 0);
}

enum ism_status ism_meet(struct ism_team *team, const struct ism_meeting *meeting)
{
    if (ISM_UNLIKELY(team->shape == ISM_SHAPE_BROKEN))
        return ism_error(ISM_ERR_MISMATCH,
                         "%s: an earlier collective on this team was called off part-way, so its "
                         "members are out of step; correct the fault that interrupted it",
                         meeting->call);
    const uint64_t digest = ism_signature_digest(&meeting->signature) & team->digest_mask;
    const struct ism_verdict verdict = exchange(team, meeting, digest);
    if (ISM_UNLIKELY(verdict.mismatch))
        return ism_explain_mismatch(team, meeting, verdict.failure);
    return verdict.failure;
}

enum ism_status ism_complete_and_meet(struct ism_team *team, const struct ism_meeting *meeting)
{
    /* On one host every operation is a store, which the note's release publishes. */
    if (team->job->network != NULL) {
        const enum ism_status status =
            ism_pair_quiet((struct ism_pair){team, meeting->call, ISM_ALL_PES});
        if (status != ISM_OK)
            return status;
    }
    return ism_meet(team, meeting);
}

static ISM_NOINLINE enum ism_status meet_plainly(struct ism_team *team, const char *call)
{
    return ism_meet(team, &(struct ism_meeting){.call = call});
}

static ISM_COLD enum ism_status explain_barrier(struct ism_team *team, const char *call,
                                                enum ism_status failure)
{
    return ism_explain_mismatch(team, &(struct ism_meeting){.call = call}, failure);
}

/* Its own copy of the flat exchange, from which the compiler drops all that is about data. */
enum ism_status ism_meet_again(struct ism_team *team, const char *call)
{
    if (ISM_UNLIKELY(team->shape != ISM_SHAPE_FLAT))
        return meet_plainly(team, call);
    const struct ism_verdict verdict = exchange_flat(team, &(struct ism_meeting){.call = call}, 0);
    return ISM_UNLIKELY(verdict.mismatch) ? explain_barrier(team, call, verdict.failure)
                                          : verdict.failure;
}

enum ism_status ism_meet_on_host(struct ism_team *team, const char *call)
{
    if (team->n_hosts == 1)
        return ism_meet_again(team, call);
    return ism_exchange_in_tree(team, &(struct ism_meeting){.call = call}, 0, false).failure;
}
