/* Gives the free parts of a heap back to the system, and takes them again when they are allocated.
 * Each PE decides for itself. One thread at a time, as with allocation. */
#ifndef ISM_CORE_TRIM_H
#define ISM_CORE_TRIM_H

#include "base/machine.h"
#include "core/job.h"

/* Notes that `freed` bytes have become free on every PE, and trims the heap if that is worth it. */
void ism_trim(struct ism_job *job, enum ism_region_id heap, size_t freed);

/* Backs what has been trimmed of a range. On failure *room says why, and
 * *missing how much is still needed. */
bool ism_refill(struct ism_job *job, enum ism_region_id heap, struct ism_range range,
                struct ism_memory_room *room, size_t *missing);

#endif
