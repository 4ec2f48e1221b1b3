/* The staging area, and the choice of an algorithm for each call. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "collective/collective.h"
#include "collective/mailbox.h"
#include "collective/staging_state.h"
#include "core/heap.h"

static int most_local(const struct ism_job *job)
{
    int most = 0;
    for (int pe = 0; pe < job->n_pes; pe++)
        most = job->place_of[pe] < most ? most : job->place_of[pe] + 1;
    return most;
}

enum ism_status ism_staging_create(struct ism_team *world, const char *call,
                                   struct ism_staging **staging)
{
    struct ism_job *job = world->job;
    const size_t size =
        job->n_hosts > 1 ? ISM_STAGING_SIZE : offsetof(struct ism_staging_area, piece);
    if (ism_heap_take(job, call, ISM_REGION_HEAP, size, ISM_LINE_PAIR) == NULL)
        return ISM_ERR_NO_MEMORY;
    struct ism_staging *made = malloc(sizeof *made);
    if (made == NULL)
        return ism_memory_error("a communicator");
    *made =
        (struct ism_staging){.team = world,
                             .job = job,
                             .mailbox = ism_mailbox_create(
                                 job, (struct ism_range){offsetof(struct ism_staging_area, rings),
                                                         sizeof ism_area_of(made, 0)->rings}),
                             .most_local = most_local(job),
                             .is_pair = job->n_pes == 2 && job->n_hosts == 1,
                             .operands = calloc((size_t)job->n_pes, sizeof *made->operands),
                             .messages = calloc((size_t)job->n_pes, sizeof(struct ism_message *))};
    if (made->mailbox == NULL || made->operands == NULL || made->messages == NULL) {
        ism_staging_free(made);
        return ism_memory_error("a communicator");
    }
    *staging = made;
    return ISM_OK;
}

void ism_staging_free(struct ism_staging *staging)
{
    if (staging == NULL)
        return;
    ism_mailbox_free(staging->mailbox);
    free(staging->operands);
    free(staging->messages);
    free(staging);
}

struct ism_mailbox *ism_staging_mailbox(const struct ism_staging *staging)
{
    return staging->mailbox;
}

static bool overlap(struct ism_part a, struct ism_part b)
{
    return a.size != 0 && b.size != 0 &&
           ((uintptr_t)a.data - (uintptr_t)b.data < b.size ||
            (uintptr_t)b.data - (uintptr_t)a.data < a.size);
}

static struct ism_part hull(const struct ism_part *parts, size_t count)
{
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].size != 0) {
            low = ism_min(low, (uintptr_t)parts[i].data);
            high = ism_max(high, (uintptr_t)parts[i].data + parts[i].size);
        }
    }
    return (struct ism_part){(char *)low, high > low ? high - low : 0};
}

enum ism_status ism_staged_check(const struct ism_staged_call *call)
{
    const struct ism_part all_sources = hull(call->sources, call->n_sources);
    for (size_t i = 0; i < call->n_dests; i++) {
        const struct ism_part dest = call->dests[i];
        for (size_t k = 0; k < call->n_sources && overlap(dest, all_sources); k++) {
            const struct ism_part source = call->sources[k];
            if (dest.data != source.data && overlap(dest, source))
                return ism_error(ISM_ERR_INVALID,
                                 "%s: the input (%zu bytes at %p) overlaps the output (%zu bytes "
                                 "at %p); use separate buffers, or start both at one address",
                                 call->name, source.size, (void *)source.data, dest.size,
                                 (void *)dest.data);
        }
    }
    return ISM_OK;
}

/* Relaxed here and in ism_staging_all_ready: it publishes nothing, and only chooses a thread. */
static void promise(const struct ism_staging *staging)
{
    atomic_store_explicit(&ism_area_of(staging, staging->job->pe)->promised, staging->n_calls + 1,
                          memory_order_relaxed);
}

bool ism_staging_all_ready(struct ism_staging *staging, const struct ism_staged_call *call)
{
    const struct ism_job *job = staging->job;
    if (job->n_hosts > 1)
        return false;
    promise(staging);
    const size_t size = call->n_dests != 0 ? call->n_dests * call->dests[0].size : 0;
    /* What a hand-over to another thread would cost, and the drift of PEs that have just worked on
     * that much data. */
    const uint64_t patience =
        job->waits.oversubscribed ? 0 : 100 * ISM_MICROSECOND + ism_min(size / 16, ISM_MILLISECOND);
    uint64_t deadline = 0;
    for (int pe = 0; pe < job->n_pes; pe++) {
        const _Atomic uint64_t *promised = &ism_area_of(staging, pe)->promised;
        while (atomic_load_explicit(promised, memory_order_relaxed) <= staging->n_calls) {
            const uint64_t now = ism_now();
            if (deadline == 0)
                deadline = now + patience;
            if (now >= deadline)
                return false;
        }
    }
    return true;
}

enum ism_status ism_staging_agree(struct ism_staging *staging, const struct ism_sync_request *sync)
{
    const uint64_t start = ism_collective_begin(staging->team, sync->call);
    return ism_collective_end(staging->team, sync->call, start,
                              ism_sync_exchange(staging->team, sync));
}

static enum ism_status run(struct ism_staging *staging, const struct ism_staged_call *call)
{
    if (call->kind == ISM_STAGED_BARRIER)
        return ism_sync(staging->team, call->name);
    const bool reduces = call->kind == ISM_STAGED_ALLREDUCE || call->kind == ISM_STAGED_REDUCE;
    const bool spreads = call->kind == ISM_STAGED_BROADCAST || call->kind == ISM_STAGED_ALLGATHER;
    if (staging->job->n_hosts > 1 && reduces)
        return ism_staged_reduce_between_hosts(staging, call);
    if (staging->job->n_hosts > 1 && spreads)
        return ism_staged_spread_between_hosts(staging, call);
    const uint64_t start = ism_collective_begin(staging->team, call->name);
    const enum ism_status status = reduces   ? ism_staged_reduce_on_host(staging, call)
                                   : spreads ? ism_staged_spread_on_host(staging, call)
                                             : ism_staged_exchange(staging, call);
    return ism_collective_end(staging->team, call->name, start, status);
}

enum ism_status ism_staged_run(struct ism_staging *staging, const struct ism_staged_call *call)
{
    promise(staging);
    staging->n_calls++;
    const enum ism_status status = run(staging, call);
    /* Calls that differ fail on all PEs, with the slots idle, but not after the same swaps. */
    if (status != ISM_OK)
        staging->turn = 0;
    return status;
}
