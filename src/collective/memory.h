/* Symmetric allocation: collective on the world team, with a barrier, and checked across PEs. */
#ifndef ISM_COLLECTIVE_MEMORY_H
#define ISM_COLLECTIVE_MEMORY_H

#include "collective/team.h"

struct ism_allocation_request {
    enum ism_region_id heap;
    size_t size;      /* 0 gives NULL with no barrier; SIZE_MAX is an overflowed count */
    size_t alignment; /* refused unless a power of two */
    bool zeroed;
};

/* *pointer is NULL on all PEs or on none. Exhaustion (ISM_ERR_NO_MEMORY), and sizes that differ or
 * a bad alignment (ISM_ERR_INVALID), leave the job usable. ISM_ERR_MISMATCH means that another PE
 * is in a different call. */
enum ism_status ism_allocate(struct ism_team *world, const char *call,
                             const struct ism_allocation_request *request, void **pointer);

/* NULL does nothing. A double or interior free is ISM_ERR_INVALID, and different pointers on
 * different PEs are ISM_ERR_MISMATCH; nothing is freed then. */
enum ism_status ism_free(struct ism_team *world, const char *call, void *pointer);

/* `pointer` is not NULL and `size` not 0. On a failure the block is unchanged and *moved is NULL;
 * the statuses are those of the two calls above, except that a bad pointer is ISM_ERR_MISMATCH. */
enum ism_status ism_reallocate(struct ism_team *world, const char *call, void *pointer, size_t size,
                               size_t alignment, void **moved);

#endif
