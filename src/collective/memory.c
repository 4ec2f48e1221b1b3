#include "collective/memory.h"

#include <string.h>

#include "base/copy.h"
#include "base/log.h"
#include "collective/sync.h"
#include "core/contacts.h"
#include "core/heap.h"
#include "core/trim.h"

/* A live allocation. */
struct heap_block {
    void *pointer;
    enum ism_region_id heap;
    struct ism_range range;
};

static enum ism_status check_alignment(const char *call, size_t alignment)
{
    if (ISM_LIKELY(ism_is_power_of_two(alignment)))
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID, "%s: the alignment is %zu; pass a power of two", call,
                     alignment);
}

static enum ism_status identify(struct ism_job *job, const char *call, struct heap_block *block)
{
    return ism_heap_identify(job, call, block->pointer, &block->heap, &block->range);
}

static uint64_t place_of(const struct heap_block *block)
{
    return ism_place_value(ism_place_at(block->heap, block->range.offset));
}

static void release(struct ism_job *job, const struct heap_block *block)
{
    ism_heap_release(job, block->heap, block->pointer);
    ism_trim(job, block->heap, block->range.size);
}

/* Keeps a block that has just been taken, or is NULL, on all PEs or on none. */
static enum ism_status agree_on_block(struct ism_team *world, struct ism_sync_request *sync,
                                      enum ism_region_id heap, struct ism_span block,
                                      void **pointer)
{
    char *taken = block.base;
    if (taken == NULL && sync->failure == ISM_OK)
        sync->failure = ISM_ERR_NO_MEMORY;
    const enum ism_status status = ism_quiet_and_sync(world, sync);
    if (status != ISM_OK && taken != NULL)
        ism_heap_release(world->job, heap, taken);
    if (status == ISM_OK)
        ism_contacts_refresh(world->job, heap,
                             (size_t)(taken - world->job->regions[heap].base) + block.size);
    *pointer = status == ISM_OK ? taken : NULL;
    return status;
}

/* Under ISOMEM_CHECKS=warn, PEs that ask for different sizes all get the largest. */
static enum ism_status level_sizes(struct ism_team *world, const char *call, enum ism_kind kind,
                                   size_t *size)
{
    if (ISM_LIKELY(world->job->settings.checks != ISM_CHECKS_WARN))
        return ISM_OK;
    uint64_t bounds[] = {*size, ~*size};
    const struct ism_share share = {.part = bounds,
                                    .size = sizeof bounds,
                                    .result = bounds,
                                    .total = sizeof bounds,
                                    .kernel = ism_reduce_kernel_for(ISM_UINT64, ISM_MAX),
                                    .count = ISM_COUNT_OF(bounds)};
    const enum ism_status status = ism_sync_exchange(
        world,
        &(struct ism_sync_request){.call = call, .signature = {.kind = kind}, .share = &share});
    *size = bounds[0];
    if (status != ISM_OK || bounds[0] == ~bounds[1] || world->rank != 0)
        return status;
    return ism_tolerate(ISM_CHECKS_WARN,
                        "%s: the PEs ask for sizes from %zu to %zu bytes, and all get the largest; "
                        "pass the same size on all of them",
                        call, (size_t)~bounds[1], *size);
}

enum ism_status ism_allocate(struct ism_team *world, const char *call,
                             const struct ism_allocation_request *request, void **pointer)
{
    *pointer = NULL;
    if (request->size == 0)
        return ISM_OK;
    const uint64_t start = ism_collective_begin(world, call);
    size_t size = request->size;
    const enum ism_status status = level_sizes(world, call, ISM_KIND_ALLOCATE, &size);
    if (status != ISM_OK)
        return ism_collective_end(world, call, start, status);
    struct ism_sync_request sync = {
        .call = call,
        .signature = {ISM_KIND_ALLOCATE, {size, request->alignment, request->heap}},
        .failure = check_alignment(call, request->alignment)};
    void *taken = NULL;
    if (sync.failure == ISM_OK)
        taken = ism_heap_take(world->job, call, request->heap, size, request->alignment);
    if (taken != NULL && request->zeroed)
        memset(taken, 0, size);
    return ism_collective_end(
        world, call, start,
        agree_on_block(world, &sync, request->heap, (struct ism_span){taken, size, true}, pointer));
}

enum ism_status ism_free(struct ism_team *world, const char *call, void *pointer)
{
    if (pointer == NULL)
        return ISM_OK;
    const uint64_t start = ism_collective_begin(world, call);
    struct heap_block block = {.pointer = pointer};
    const enum ism_status found = identify(world->job, call, &block);
    const struct ism_sync_request sync = {
        .call = call, .signature = {ISM_KIND_FREE, {place_of(&block)}}, .failure = found};
    const enum ism_status status = ism_quiet_and_sync(world, &sync);
    if (status == ISM_OK)
        release(world->job, &block);
    return ism_collective_end(world, call, start, status);
}

/* ISM_ERR_NO_MEMORY, with the block as it was, unless it works on every PE. */
static enum ism_status resize_in_place(struct ism_team *world, struct ism_sync_request sync,
                                       const struct heap_block *block, size_t size)
{
    struct ism_job *job = world->job;
    const bool resized = ism_heap_resize(job, sync.call, block->heap, block->pointer, size);
    sync.failure = resized ? ISM_OK : ISM_ERR_NO_MEMORY;
    const enum ism_status status = ism_sync_exchange(world, &sync);
    if (status != ISM_OK && resized)
        (void)ism_heap_resize(job, sync.call, block->heap, block->pointer, block->range.size);
    if (status == ISM_OK)
        ism_contacts_refresh(job, block->heap, block->range.offset + size);
    if (status == ISM_OK && size < block->range.size)
        ism_trim(job, block->heap, block->range.size - size);
    return status;
}

static enum ism_status move(struct ism_team *world, struct ism_sync_request sync,
                            const struct heap_block *block, size_t size, size_t alignment,
                            void **moved)
{
    void *taken = ism_heap_take(world->job, sync.call, block->heap, size, alignment);
    if (taken != NULL)
        ism_copy(taken, block->pointer, ism_min(size, block->range.size));
    const enum ism_status status =
        agree_on_block(world, &sync, block->heap, (struct ism_span){taken, size, true}, moved);
    if (status == ISM_OK)
        release(world->job, block);
    return status;
}

static enum ism_status reallocate(struct ism_team *world, const char *call, void *pointer,
                                  size_t size, size_t alignment, void **moved)
{
    struct heap_block block = {.pointer = pointer};
    const bool found = identify(world->job, call, &block) == ISM_OK;
    const struct ism_sync_request sync = {
        .call = call,
        .signature = {ISM_KIND_REALLOCATE, {size, alignment, place_of(&block)}},
        .failure = found ? check_alignment(call, alignment) : ISM_ERR_MISMATCH};
    /* After this, nobody writes to the old block. */
    enum ism_status status = ism_quiet_and_sync(world, &sync);
    if (status != ISM_OK)
        return status;
    if ((block.range.offset & (alignment - 1)) == 0) {
        status = resize_in_place(world, sync, &block, size);
        if (status == ISM_OK)
            *moved = pointer;
        if (status != ISM_ERR_NO_MEMORY)
            return status;
    }
    return move(world, sync, &block, size, alignment, moved);
}

enum ism_status ism_reallocate(struct ism_team *world, const char *call, void *pointer, size_t size,
                               size_t alignment, void **moved)
{
    const uint64_t start = ism_collective_begin(world, call);
    *moved = NULL;
    enum ism_status status = level_sizes(world, call, ISM_KIND_REALLOCATE, &size);
    if (status == ISM_OK)
        status = reallocate(world, call, pointer, size, alignment, moved);
    return ism_collective_end(world, call, start, status);
}
