#include "core/trim.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "core/contacts.h"
#include "core/heap.h"
#include "transport/shm/commit.h"
#include "transport/shm/shm.h"

#define LEAST_RANGE (32 * ISM_MIB)

/* Memory that had to be taken again is kept for this many times as long as taking it took. That
 * bounds the share of its time that a loop of allocations can lose. */
enum {
    PATIENCE = 100
};

/* The next run of huge pages in [*first, end) that are all trimmed, or all not. Gives its end. */
static size_t next_run(const struct ism_trimming *state, bool is_trimmed, size_t *first, size_t end)
{
    while (*first < end && state->pages[*first] != is_trimmed)
        ++*first;
    size_t last = *first;
    while (last < end && state->pages[last] == is_trimmed)
        last++;
    return last;
}

static void trim_range(struct ism_job *job, enum ism_region_id heap, struct ism_range range)
{
    struct ism_region *region = &job->regions[heap];
    struct ism_trimming *state = &job->trimming[heap];
    const size_t end = ism_min(range.offset + range.size, region->size);
    if (range.offset + LEAST_RANGE > end)
        return;
    size_t first = ism_round_up(range.offset, ISM_HUGE_PAGE) / ISM_HUGE_PAGE;
    for (size_t last; (last = next_run(state, false, &first, end / ISM_HUGE_PAGE)) > first;
         first = last) {
        if (!ism_shm_give_back(job->shm, ism_heap_index(heap), first * ISM_HUGE_PAGE,
                               last * ISM_HUGE_PAGE))
            return;
        memset(state->pages + first, true, last - first);
        state->trimmed += (last - first) * ISM_HUGE_PAGE;
    }
}

void ism_trim(struct ism_job *job, enum ism_region_id heap, size_t freed)
{
    struct ism_region *region = &job->regions[heap];
    struct ism_trimming *state = &job->trimming[heap];
    state->freed += freed;
    if (ISM_LIKELY(state->freed < LEAST_RANGE) || ism_now() < state->not_before)
        return;
    state->freed = 0;
    if (ism_has_rdma(job)) /* an adapter would go on using the old pages */
        return;
    if (state->pages == NULL)
        state->pages = calloc(region->capacity / ISM_HUGE_PAGE, sizeof *state->pages);
    struct ism_range range = {0, LEAST_RANGE - 1};
    while (state->pages != NULL && ism_allocator_next_free(region->allocator, &range))
        trim_range(job, heap, range);
}

bool ism_refill(struct ism_job *job, enum ism_region_id heap, struct ism_range range,
                struct ism_memory_room *room, size_t *missing)
{
    struct ism_trimming *state = &job->trimming[heap];
    const size_t end = ism_round_up(range.offset + range.size, ISM_HUGE_PAGE) / ISM_HUGE_PAGE;
    size_t first = range.offset / ISM_HUGE_PAGE;
    for (size_t last; (last = next_run(state, true, &first, end)) > first; first = last) {
        const uint64_t start = ism_now();
        *missing = (last - first) * ISM_HUGE_PAGE;
        if (!ism_shm_refill(job->shm, ism_heap_index(heap), first * ISM_HUGE_PAGE,
                            last * ISM_HUGE_PAGE, room))
            return false;
        memset(state->pages + first, false, last - first);
        state->trimmed -= *missing;
        state->not_before = ism_max(state->not_before, start) + PATIENCE * (ism_now() - start);
    }
    return true;
}
