/* Addresses that name a place in a peer's heap. */
#include "aclshmem/host/data_plane/shmem_host_rma.h"
#include "cann/operations.h"

/* One for a PE on another host holds these fields, and faults when it is dereferenced. */
enum {
    HEAP_SHIFT = 40,
    PE_SHIFT = 41,
    TAG_SHIFT = 55
};
_Static_assert(ACLSHMEM_MAX_LOCAL_SIZE >> HEAP_SHIFT == 0 &&
                   ACLSHMEM_MAX_PES == 1 << (TAG_SHIFT - PE_SHIFT),
               "the fields hold every offset and PE");

static const enum ism_region_id heaps[] = {ISM_REGION_HEAP, ISM_REGION_SECOND_HEAP};

static uintptr_t base_on(const struct ism_job *job, size_t heap, int pe)
{
    const char *mapped = job->regions[heaps[heap]].mapped[pe];
    return mapped != NULL
               ? (uintptr_t)mapped
               : (uintptr_t)1 << TAG_SHIFT | (uintptr_t)pe << PE_SHIFT | heap << HEAP_SHIFT;
}

void *aclshmem_roce_ptr(const void *address, int pe)
{
    const struct ism_job *job = &ism_instance_here()->job;
    for (size_t heap = 0; heap < ISM_COUNT_OF(heaps); heap++) {
        const struct ism_region *region = &job->regions[heaps[heap]];
        const size_t offset = (uintptr_t)address - (uintptr_t)region->base;
        if (offset < region->capacity && (unsigned)pe < (unsigned)job->n_pes)
            return (void *)(base_on(job, heap, pe) + offset);
    }
    return NULL;
}

int ism_heap_owner_of(const struct ism_job *job, const void *address, void **own)
{
    for (size_t heap = 0; heap < ISM_COUNT_OF(heaps); heap++) {
        const struct ism_region *region = &job->regions[heaps[heap]];
        for (int pe = 0; pe < job->n_pes; pe++) {
            const size_t offset = (uintptr_t)address - base_on(job, heap, pe);
            if (offset < region->capacity) {
                *own = region->base + offset;
                return pe;
            }
        }
    }
    return ISM_NO_PEER;
}
