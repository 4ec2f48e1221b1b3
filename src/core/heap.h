/* One PE's side of the symmetric heaps. collective/memory.h keeps the PEs in step. */
#ifndef ISM_CORE_HEAP_H
#define ISM_CORE_HEAP_H

#include "core/job.h"

/* The number of a heap among the host's shared memory. */
static inline unsigned ism_heap_index(enum ism_region_id heap)
{
    return heap == ISM_REGION_HEAP ? 0 : 1;
}

/* Sets how much of a region is backed, and so how much the checks accept. */
void ism_region_set_size(const struct ism_job *job, struct ism_region *region, size_t size);

/* In a job that is on demand: backs whole huge pages of this PE's heap. `what` names them. */
enum ism_status ism_heap_back(struct ism_job *job, const char *call, const char *what,
                              struct ism_range range);

/* Allocates, and backs the block with memory. `size` is not 0 and `alignment` is a power of two.
 * NULL on exhaustion, which the job's log explains once. */
void *ism_heap_take(struct ism_job *job, const char *call, enum ism_region_id heap, size_t size,
                    size_t alignment);

bool ism_heap_has_block(struct ism_job *job, const void *pointer);

/* The allocation that starts at `pointer`; else ISM_ERR_INVALID, and a message that names a double
 * or interior free. The message follows ISOMEM_CHECKS. */
enum ism_status ism_heap_identify(struct ism_job *job, const char *call, const void *pointer,
                                  enum ism_region_id *heap, struct ism_range *block);

/* The next two take a pointer that ism_heap_identify accepts. */
void ism_heap_release(struct ism_job *job, enum ism_region_id heap, void *pointer);

/* Changes the size in place; false, with nothing changed, if that cannot be done. */
bool ism_heap_resize(struct ism_job *job, const char *call, enum ism_region_id heap, void *pointer,
                     size_t size);

#endif
