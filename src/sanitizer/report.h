/* What the user reads about a race. */
#ifndef ISM_SANITIZER_REPORT_H
#define ISM_SANITIZER_REPORT_H

#include "sanitizer/access.h"

enum {
    ISM_RACE_EXIT_STATUS = 66
};

/* Once for each pair of lines in the job. The actor is making the later access, in `spot`'s word.
 */
ISM_COLD void ism_report_race(const struct ism_actor *actor, struct ism_spot spot,
                              const struct ism_access *earlier, const struct ism_access *later);

/* Allocations are recorded so that reports can name them. Freeing gives the size of device memory,
 * and otherwise 0. */
void ism_note_allocation(const char *call, const void *start, size_t size, bool is_device_memory);
size_t ism_note_free(const void *start);

#endif
