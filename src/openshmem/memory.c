/* The symmetric heap. */
#include "collective/memory.h"

#include "base/numbers.h"
#include "collective/watched.h"
#include "core/address.h"
#include "core/heap.h"
#include "openshmem/routine.h"

/* No two blocks share a cache line, so that a flag in one is not disturbed by puts to the next. */
static const size_t least_alignment = ISM_CACHE_LINE;

/* Exhaustion, and sizes that differ, have been explained and leave NULL on all PEs. */
static void *outcome(enum ism_status status, void *pointer)
{
    if (status != ISM_OK && status != ISM_ERR_NO_MEMORY && status != ISM_ERR_INVALID)
        ism_osh_abort();
    return status == ISM_OK ? pointer : NULL;
}

static void *allocate(const char *call, size_t size, size_t alignment, bool zeroed)
{
    const struct ism_allocation_request request = {
        .heap = ISM_REGION_HEAP,
        .size = size,
        .alignment =
            ism_is_power_of_two(alignment) ? ism_max(alignment, least_alignment) : alignment,
        .zeroed = zeroed};
    void *pointer = NULL;
    const enum ism_status status =
        ISM_WATCHED(ism_allocate)(ism_osh_world(call), call, &request, &pointer);
    return outcome(status, pointer);
}

/* True where ISOMEM_CHECKS passes over a pointer that is no allocation. The barrier shows whether
 * the other PEs have made the same mistake. */
static bool passes_over(const char *call, const void *pointer)
{
    struct ism_job *job = ism_osh_job(call);
    if (job->settings.checks == ISM_CHECKS_ON || ism_heap_has_block(job, pointer))
        return false;
    (void)ism_heap_identify(job, call, pointer, &(enum ism_region_id){0}, &(struct ism_range){0});
    ism_osh_require(ISM_WATCHED(ism_barrier)(ism_osh.world, call));
    return true;
}

static void release(const char *call, void *pointer)
{
    if (pointer == NULL)
        return;
    if (ism_osh.world == NULL)
        ism_osh_tolerate_late_call(call);
    else if (!passes_over(call, pointer))
        ism_osh_require(ISM_WATCHED(ism_free)(ism_osh.world, call, pointer));
}

static void *reallocate(const char *call, void *pointer, size_t size)
{
    if (pointer == NULL)
        return allocate(call, size, least_alignment, false);
    if (size == 0) {
        release(call, pointer);
        return NULL;
    }
    if (passes_over(call, pointer))
        return NULL;
    void *moved = NULL;
    const enum ism_status status = ISM_WATCHED(ism_reallocate)(ism_osh_world(call), call, pointer,
                                                               size, least_alignment, &moved);
    return outcome(status, moved);
}

/* Each also goes by a deprecated name. */
#define HEAP_ROUTINES(malloc_name, align_name, realloc_name, free_name)                            \
    ISM_ROUTINE(void *, malloc_name, (size_t size),                                                \
                return allocate(ISM_CALLED, size, least_alignment, false))                         \
    ISM_ROUTINE(void *, align_name, (size_t alignment, size_t size),                               \
                return allocate(ISM_CALLED, size, alignment, false))                               \
    ISM_ROUTINE(void *, realloc_name, (void *ptr, size_t size),                                    \
                return reallocate(ISM_CALLED, ptr, size))                                          \
    ISM_ROUTINE(void, free_name, (void *ptr), release(ISM_CALLED, ptr))
HEAP_ROUTINES(shmem_malloc, shmem_align, shmem_realloc, shmem_free)
HEAP_ROUTINES(shmalloc, shmemalign, shrealloc, shfree)

void *pshmem_malloc_with_hints(size_t size, long hints)
{
    (void)hints;
    return allocate(ISM_CALLED, size, least_alignment, false);
}
ISM_PUBLIC(shmem_malloc_with_hints)

void *pshmem_calloc(size_t count, size_t size)
{
    return allocate(ISM_CALLED, ism_bytes(count, size), least_alignment, true);
}
ISM_PUBLIC(shmem_calloc)

void *pshmem_ptr(const void *dest, int pe)
{
    void *pointer;
    if (ISM_LIKELY(ism_map_element(&ism_osh.job, dest, 1, pe, &pointer)))
        return pointer;
    return ism_pointer(ism_osh_job(ISM_CALLED), dest, pe);
}
ISM_PUBLIC(shmem_ptr)
