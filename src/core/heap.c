#include "core/heap.h"

#include "base/log.h"
#include "core/race.h"
#include "core/trim.h"
#include "transport/shm/commit.h"
#include "transport/shm/shm.h"

void ism_region_set_size(const struct ism_job *job, struct ism_region *region, size_t size)
{
    /* Relaxed: see the inline paths in address.h. */
    atomic_store_explicit(&region->size, size, memory_order_relaxed);
    if (job->trace == NULL && !job->settings.debug && !ism_race_checked())
        atomic_store_explicit(&region->fast_size, size, memory_order_relaxed);
}

/* Every PE runs out of a heap's capacity together, so one of them speaks. */
static ISM_COLD void report_full(struct ism_job *job, const char *call, struct ism_region *region,
                                 size_t size)
{
    if (job->pe != 0 || job->exhaustion_reported)
        return;
    job->exhaustion_reported = true;
    const struct ism_size_text capacity = ism_size_text(region->capacity);
    const struct ism_size_text used = ism_size_text(ism_allocator_used(region->allocator));
    if (job->heap_grows)
        ism_log(ISM_LOG_ERROR,
                "%s: no room for %zu bytes: the symmetric heap can grow to %s, which the host's "
                "memory or `ulimit -v` allows, and %s are in use. Allocate less, or set %s",
                call, size, capacity.text, used.text, job->heap_size_name);
    else
        ism_log(
            ISM_LOG_ERROR,
            "%s: no room for %zu bytes: the symmetric heap holds %s, and %s are in use. Raise %s",
            call, size, capacity.text, used.text, job->heap_size_name);
}

static ISM_COLD void report_shortage(struct ism_job *job, const char *call, size_t growth,
                                     struct ism_memory_room room)
{
    if (ism_shm_claim_report(job->shm))
        ism_log(ISM_LOG_ERROR,
                "%s: out of memory: the symmetric heap must grow by %s on each of this host's "
                "%d PEs, but %s leaves %s. Allocate less, or run fewer PEs per host",
                call, ism_size_text(growth).text, job->n_local, room.limit,
                ism_size_text(room.bytes).text);
}

/* Segments grow with the heap, so that a network card has few of them to register. */
static ISM_COLD bool grow(struct ism_job *job, const char *call, enum ism_region_id heap,
                          size_t end)
{
    struct ism_region *region = &job->regions[heap];
    const unsigned index = ism_heap_index(heap);
    const size_t size = atomic_load_explicit(&region->size, memory_order_relaxed);
    const size_t needed = ism_round_up(end, ISM_HUGE_PAGE);
    const size_t ample = ism_round_up(size + ism_min(size / 4, 256 * ISM_MIB), ISM_HUGE_PAGE);
    size_t new_size = ism_max(needed, ism_min(ample, region->capacity));

    struct ism_memory_room room;
    while (!ism_shm_grow(job->shm, index, size, new_size, &room)) {
        if (new_size > needed) {
            new_size = needed;
            continue;
        }
        report_shortage(job, call, needed - size, room);
        return false;
    }
    if (job->network != NULL &&
        job->network->ops->expose(job->network, heap,
                                  (struct ism_span){region->base, new_size, true}) != ISM_OK) {
        ism_shm_shrink(job->shm, index, new_size, size);
        return false;
    }
    ism_region_set_size(job, region, new_size);
    return true;
}

static bool back(struct ism_job *job, const char *call, enum ism_region_id heap,
                 struct ism_range block)
{
    struct ism_memory_room room;
    size_t missing;
    if (job->trimming[heap].trimmed != 0 && !ism_refill(job, heap, block, &room, &missing)) {
        report_shortage(job, call, missing, room);
        return false;
    }
    const size_t end = block.offset + block.size;
    return end <= atomic_load_explicit(&job->regions[heap].size, memory_order_relaxed) ||
           grow(job, call, heap, end);
}

enum ism_status ism_heap_back(struct ism_job *job, const char *call, const char *what,
                              struct ism_range range)
{
    struct ism_memory_room room;
    if (ism_shm_back(job->shm, 0, range.offset, range.offset + range.size, &room))
        return ISM_OK;
    return ism_error(
        ISM_ERR_NO_MEMORY,
        "%s: out of memory: %s has %s, but %s leaves %s; lower %s, or run fewer ranks per host",
        call, what, ism_size_text(range.size).text, room.limit, ism_size_text(room.bytes).text,
        job->heap_size_name);
}

void *ism_heap_take(struct ism_job *job, const char *call, enum ism_region_id heap, size_t size,
                    size_t alignment)
{
    struct ism_region *region = &job->regions[heap];
    if (alignment > ISM_HUGE_PAGE && alignment > ism_shm_heap_alignment(region->capacity)) {
        if (job->pe == 0)
            ism_log(ISM_LOG_ERROR, "%s: an alignment of %zu is past this heap's limit of %s", call,
                    alignment, ism_size_text(ism_shm_heap_alignment(region->capacity)).text);
        return NULL;
    }
    size_t offset;
    if (!ism_allocator_take(region->allocator, size, alignment, &offset)) {
        report_full(job, call, region, size);
        return NULL;
    }
    if (back(job, call, heap, (struct ism_range){offset, size}))
        return region->base + offset;
    ism_allocator_release(region->allocator, offset);
    return NULL;
}

/* ISM_REGION_COUNT if it lies on no heap. */
static enum ism_region_id heap_of(const struct ism_job *job, const void *pointer, size_t *offset)
{
    enum ism_region_id id = 0;
    for (; id < ISM_REGION_COUNT; id++) {
        const struct ism_region *region = &job->regions[id];
        *offset = (uintptr_t)pointer - (uintptr_t)region->base;
        if (region->allocator != NULL && *offset < region->capacity)
            break;
    }
    return id;
}

bool ism_heap_has_block(struct ism_job *job, const void *pointer)
{
    size_t offset;
    struct ism_range block;
    const enum ism_region_id heap = heap_of(job, pointer, &offset);
    return heap != ISM_REGION_COUNT &&
           ism_allocator_find(job->regions[heap].allocator, offset, &block) &&
           block.offset == offset;
}

enum ism_status ism_heap_identify(struct ism_job *job, const char *call, const void *pointer,
                                  enum ism_region_id *heap, struct ism_range *block)
{
    const enum ism_checks checks = job->settings.checks;
    size_t offset;
    const enum ism_region_id id = heap_of(job, pointer, &offset);
    if (id == ISM_REGION_COUNT) {
        (void)ism_tolerate(checks,
                           "%s: %p is not on the symmetric heap; pass a pointer that a symmetric "
                           "allocation returned",
                           call, pointer);
    } else if (!ism_allocator_find(job->regions[id].allocator, offset, block)) {
        (void)ism_tolerate(checks,
                           "%s: %p is not allocated: a double free, or a pointer that no "
                           "allocation returned. Free each block once",
                           call, pointer);
    } else if (block->offset != offset) {
        (void)ism_tolerate(checks,
                           "%s: %p lies %zu bytes inside an allocation of %zu bytes; pass the "
                           "pointer that the allocation returned",
                           call, pointer, offset - block->offset, block->size);
    } else {
        *heap = id;
        return ISM_OK;
    }
    return ISM_ERR_INVALID;
}

void ism_heap_release(struct ism_job *job, enum ism_region_id heap, void *pointer)
{
    const struct ism_region *region = &job->regions[heap];
    ism_allocator_release(region->allocator, (size_t)((char *)pointer - region->base));
}

bool ism_heap_resize(struct ism_job *job, const char *call, enum ism_region_id heap, void *pointer,
                     size_t size)
{
    const struct ism_region *region = &job->regions[heap];
    struct ism_range block;
    if (!ism_allocator_find(region->allocator, (size_t)((char *)pointer - region->base), &block) ||
        !ism_allocator_resize(region->allocator, block.offset, size))
        return false;
    if (back(job, call, heap, (struct ism_range){block.offset, size}))
        return true;
    ism_allocator_resize(region->allocator, block.offset, block.size);
    return false;
}
