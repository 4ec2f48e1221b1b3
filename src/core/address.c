#include "core/address.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "core/globals.h"

enum ism_status ism_check_running(const struct ism_job *job, const char *call)
{
    if (ISM_LIKELY(ism_job_is_running(job)))
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: the library is not initialized; call it after init and before finalize",
                     call);
}

enum ism_status ism_check_pe(const struct ism_job *job, const char *call, int pe)
{
    if (ISM_LIKELY((unsigned)pe < (unsigned)job->n_pes))
        return ISM_OK;
    if (ism_check_running(job, call) != ISM_OK)
        return ISM_ERR_INVALID;
    return ism_error(ISM_ERR_INVALID, "%s: PE %d is out of range; use a number from 0 to %d", call,
                     pe, job->n_pes - 1);
}

enum ism_status ism_report_misaligned(const char *call, const char *role, const void *address,
                                      unsigned width)
{
    return ism_error(ISM_ERR_INVALID,
                     "%s: %s (%p) is misaligned; an atomic variable of %u bytes must lie at a "
                     "multiple of %u",
                     call, role, address, width, width);
}

static bool find_place(const struct ism_job *job, const void *address, struct ism_place *place)
{
    for (unsigned id = 0; id < ISM_REGION_COUNT; id++) {
        const struct ism_region *region = &job->regions[id];
        const size_t offset = (uintptr_t)address - (uintptr_t)region->base;
        if (offset < region->capacity) {
            *place = ism_place_at(id, offset);
            return true;
        }
    }
    return false;
}

bool ism_is_symmetric(const struct ism_job *job, const void *address)
{
    struct ism_place place;
    return find_place(job, address, &place);
}

void *ism_pointer(const struct ism_job *job, const void *address, int pe)
{
    struct ism_place place;
    if ((unsigned)pe >= (unsigned)job->n_pes || !ism_job_shares_host(job, pe))
        return NULL;
    if (!find_place(job, address, &place))
        return ism_is_constant(job, address, 1) ? ism_constant_pointer(job, address, pe) : NULL;
    void *pointer = ism_place_pointer(job, place, pe);
    if (pointer == NULL)
        ism_explain_private_globals(job, pe);
    return pointer;
}

static ISM_COLD enum ism_status report_overflow(const char *call, const char *role)
{
    return ism_error(ISM_ERR_INVALID,
                     "%s: the size of %s overflows size_t; look for a negative count or stride",
                     call, role);
}

static ISM_COLD enum ism_status report_private(const struct ism_job *job, const char *call,
                                               const char *role, const void *address)
{
    if (ism_check_running(job, call) != ISM_OK)
        return ISM_ERR_INVALID;
    if (ism_is_constant(job, address, 1))
        return ism_error(ISM_ERR_INVALID,
                         "%s: %s (%p) is a constant, which can only be read, and only up to its "
                         "end; remove its const, or check the count",
                         call, role, address);
    return ism_error(ISM_ERR_INVALID, "%s: %s (%p) is not symmetric; use %s", call, role, address,
                     job->regions[ISM_REGION_GLOBALS].base != NULL
                         ? "memory from shmem_malloc, or a writable global or static variable of "
                           "the executable"
                         : "memory from this instance's symmetric heap");
}

static enum ism_status check_extent(const struct ism_job *job, const char *call, const char *role,
                                    struct ism_place place, size_t size,
                                    enum ism_extent_check check)
{
    const struct ism_region *region = &job->regions[place.region];
    const size_t offset = place.offset;
    const void *address = region->base + offset;
    const size_t limit = atomic_load_explicit(&region->size, memory_order_relaxed);
    const bool is_backed = offset < limit && size <= limit - offset;
    if (is_backed &&
        (region->bounds == NULL || (check == ISM_CHECK_ELEMENT && !job->settings.debug) ||
         ism_allocator_surely_holds(region->bounds, offset, size)))
        return ISM_OK;
    const bool is_offered = job->offers_unallocated && place.region == ISM_REGION_HEAP &&
                            size <= region->capacity - offset;
    if (is_offered && region->bounds == NULL)
        return ISM_OK;

    if (size == SIZE_MAX)
        return report_overflow(call, role);
    if (region->allocator == NULL)
        return ism_error(ISM_ERR_INVALID,
                         "%s: %zu bytes at %s (%p) run past the program's global variables, which "
                         "end after %zu bytes; check the count",
                         call, size, role, address, limit - offset);
    struct ism_range block;
    const bool allocated = ism_allocator_find(region->allocator, offset, &block);
    if (allocated && size <= block.size - (offset - block.offset))
        return ISM_OK;
    char mistake[256];
    if (allocated)
        snprintf(mistake, sizeof mistake,
                 "%zu bytes at offset %zu of %s run past its allocation of %zu bytes; check the "
                 "count, or allocate more",
                 size, offset - block.offset, role, block.size);
    else
        snprintf(mistake, sizeof mistake,
                 "%s (%p) is on the symmetric heap but in no allocation; it was freed, or an index "
                 "is out of range",
                 role, address);
    if (is_backed || is_offered)
        return ism_tolerate(job->settings.checks, "%s: %s", call, mistake);
    return ism_error(ISM_ERR_INVALID, "%s: %s", call, mistake);
}

/* Each is an independent value. */
static struct {
    atomic_int samplers;
    atomic_uint calls;
    _Atomic(const char *) last_call;
} sample;

const char *ism_sample_calls(struct ism_job *job)
{
    size_t sizes[ISM_REGION_COUNT];
    const unsigned before = sample.calls;
    sample.samplers++;
    for (size_t id = 0; id < ISM_REGION_COUNT; id++)
        sizes[id] = atomic_exchange(&job->regions[id].fast_size, 0);
    const struct timespec pause = ism_timespec(10 * ISM_MILLISECOND);
    const uint64_t deadline = ism_now() + 300 * ISM_MILLISECOND;
    while (sample.calls - before < 2 && ism_now() < deadline)
        nanosleep(&pause, NULL);
    for (size_t id = 0; id < ISM_REGION_COUNT; id++) /* unless the heap has grown meanwhile */
        atomic_compare_exchange_strong(&job->regions[id].fast_size, &(size_t){0}, sizes[id]);
    sample.samplers--;
    return sample.calls - before < 2 ? NULL : sample.last_call;
}

enum ism_status ism_locate(struct ism_job *job, const char *call, const char *role,
                           const void *address, size_t size, enum ism_extent_check check,
                           struct ism_place *place)
{
    if (ISM_UNLIKELY(atomic_load_explicit(&sample.samplers, memory_order_relaxed) != 0)) {
        sample.last_call = call;
        sample.calls++;
    }
    if (ISM_UNLIKELY(!find_place(job, address, place)))
        return report_private(job, call, role, address);
    return check_extent(job, call, role, *place, size, check);
}

enum ism_status ism_check_local(struct ism_job *job, const char *call, const char *role,
                                const void *address, size_t size)
{
    struct ism_place place;
    if (address == NULL)
        return ism_error(ISM_ERR_INVALID, "%s: %s is a null pointer; pass a buffer of %zu bytes",
                         call, role, size);
    if (find_place(job, address, &place))
        return check_extent(job, call, role, place, size, ISM_CHECK_BLOCK);
    return size == SIZE_MAX ? report_overflow(call, role) : ISM_OK;
}
