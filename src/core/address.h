/* From a symmetric address and a PE to a pointer or a place. */
#ifndef ISM_CORE_ADDRESS_H
#define ISM_CORE_ADDRESS_H

#include <stdint.h>

#include "base/compiler.h"
#include "core/job.h"

/* How far a check goes. */
enum ism_extent_check {
    ISM_CHECK_ELEMENT, /* the region; the allocation too under SHMEM_DEBUG */
    ISM_CHECK_BLOCK    /* the allocation too, unless ISOMEM_CHECKS is off */
};

/* Checks that the job runs and that `size` bytes at `address` are symmetric, and explains if not.
 * `role` is the argument's name in the message. A size of SIZE_MAX is an overflowed count. */
enum ism_status ism_locate(struct ism_job *job, const char *call, const char *role,
                           const void *address, size_t size, enum ism_extent_check check,
                           struct ism_place *place);

/* For a buffer that need not be symmetric: it is not null, and if it is symmetric it fits. */
enum ism_status ism_check_local(struct ism_job *job, const char *call, const char *role,
                                const void *address, size_t size);

/* For a stall report: a routine that the program keeps calling without ever waiting, or NULL. It
 * shuts the inline paths and watches for 0.3 s at most, so that they need leave no trace. */
const char *ism_sample_calls(struct ism_job *job);

enum ism_status ism_check_running(const struct ism_job *job, const char *call);

/* Checks that the job runs and has a PE of that number. */
enum ism_status ism_check_pe(const struct ism_job *job, const char *call, int pe);

enum ism_status ism_report_misaligned(const char *call, const char *role, const void *address,
                                      unsigned width);

/* For a variable that is read or written atomically. */
ISM_INLINE enum ism_status ism_check_aligned(const char *call, const char *role,
                                             const void *address, unsigned width)
{
    return ISM_LIKELY(((uintptr_t)address & (width - 1)) == 0)
               ? ISM_OK
               : ism_report_misaligned(call, role, address, width);
}

/* False for most constants, which lie in no region; see globals.h. */
bool ism_is_symmetric(const struct ism_job *job, const void *address);

/* NULL for a bad PE, a private address, a PE on another host, and globals that are not mapped. */
void *ism_pointer(const struct ism_job *job, const void *address, int pe);

/* A checked place on a checked PE; NULL if that is not mapped. */
ISM_INLINE char *ism_place_pointer(const struct ism_job *job, struct ism_place place, int pe)
{
    char *base = job->regions[place.region].mapped[pe];
    return base == NULL ? NULL : base + place.offset;
}

/* The inline paths below yield false, and never a message, for whatever they cannot do at once. The
 * caller then goes to router.h. Sizes only grow, and a barrier lies between the growth and any use
 * of the new part, so the loads are relaxed. */

ISM_INLINE bool ism_region_map(const struct ism_job *job, const struct ism_region *region,
                               size_t offset, int pe, void **pointer)
{
    if (ISM_UNLIKELY((unsigned)pe >= (unsigned)job->n_pes))
        return false;
    char *base = region->mapped[(unsigned)pe];
    *pointer = (void *)((uintptr_t)base + offset);
    return ISM_LIKELY(base != NULL);
}

/* For one element, aligned to `alignment`, a power of two no smaller than the element. Regions end
 * on a page, so such an element that starts inside one also ends inside it. */
ISM_INLINE bool ism_map_element(const struct ism_job *job, const void *address, size_t alignment,
                                int pe, void **pointer)
{
    if (ISM_UNLIKELY(((uintptr_t)address & (alignment - 1)) != 0))
        return false;
    const struct ism_region *heap = &job->regions[ISM_REGION_HEAP];
    size_t offset = (uintptr_t)address - (uintptr_t)heap->base;
    if (ISM_LIKELY(offset < atomic_load_explicit(&heap->fast_size, memory_order_relaxed)))
        return ism_region_map(job, heap, offset, pe, pointer);
    const struct ism_region *globals = &job->regions[ISM_REGION_GLOBALS];
    offset = (uintptr_t)address - (uintptr_t)globals->base;
    return offset < atomic_load_explicit(&globals->fast_size, memory_order_relaxed) &&
           ism_region_map(job, globals, offset, pe, pointer);
}

ISM_INLINE bool ism_region_surely_holds(const struct ism_region *region, const void *address,
                                        size_t size, enum ism_extent_check check, size_t *offset)
{
    const size_t limit = atomic_load_explicit(&region->fast_size, memory_order_relaxed);
    *offset = (uintptr_t)address - (uintptr_t)region->base;
    if (*offset >= limit)
        return false;
    return check == ISM_CHECK_BLOCK && ISM_LIKELY(region->bounds != NULL)
               ? ism_allocator_surely_holds(region->bounds, *offset, size)
               : size <= limit - *offset;
}

/* ism_locate, where it needs no lock and has nothing to say. */
ISM_INLINE bool ism_locate_fast_as(const struct ism_job *job, const void *address, size_t size,
                                   enum ism_extent_check check, struct ism_place *place)
{
    size_t offset;
    if (ism_region_surely_holds(&job->regions[ISM_REGION_HEAP], address, size, check, &offset))
        *place = ism_place_at(ISM_REGION_HEAP, offset);
    else if (ism_region_surely_holds(&job->regions[ISM_REGION_GLOBALS], address, size,
                                     ISM_CHECK_ELEMENT, &offset))
        *place = ism_place_at(ISM_REGION_GLOBALS, offset);
    else
        return false;
    return true;
}

ISM_INLINE bool ism_locate_fast(const struct ism_job *job, const void *address, size_t size,
                                struct ism_place *place)
{
    return ism_locate_fast_as(job, address, size, ISM_CHECK_BLOCK, place);
}

/* The local side of a transfer may be anywhere, but on the heap it too must fit its allocation. */
ISM_INLINE bool ism_local_surely_fits(const struct ism_job *job, const void *address, size_t size)
{
    const struct ism_region *heap = &job->regions[ISM_REGION_HEAP];
    const size_t offset = (uintptr_t)address - (uintptr_t)heap->base;
    if (offset < atomic_load_explicit(&heap->fast_size, memory_order_relaxed) &&
        heap->bounds != NULL)
        return ism_allocator_surely_holds(heap->bounds, offset, size);
    return address != NULL;
}

/* For `size` bytes, which must lie inside one allocation. */
ISM_INLINE bool ism_map_block(const struct ism_job *job, const void *address, size_t size, int pe,
                              void **pointer)
{
    size_t offset;
    const struct ism_region *heap = &job->regions[ISM_REGION_HEAP];
    if (ISM_LIKELY(ism_region_surely_holds(heap, address, size, ISM_CHECK_BLOCK, &offset)))
        return ism_region_map(job, heap, offset, pe, pointer);
    const struct ism_region *globals = &job->regions[ISM_REGION_GLOBALS];
    return ism_region_surely_holds(globals, address, size, ISM_CHECK_ELEMENT, &offset) &&
           ism_region_map(job, globals, offset, pe, pointer);
}

#endif
