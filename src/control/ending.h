/* Ends the process from any thread, whatever the others are doing. */
#ifndef ISM_CONTROL_ENDING_H
#define ISM_CONTROL_ENDING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* How long a PE may take to write out its buffers. */
#define ISM_TIME_TO_FAIL (600 * ISM_MILLISECOND)
#define ISM_TIME_TO_EXIT (3 * ISM_SECOND)

/* Makes sure that the process exits with `status` within `time`, and flushes stdio. Returns only to
 * the first thread that calls it, which then calls _exit. */
void ism_begin_ending(int status, uint64_t time);

bool ism_is_ending(void);

/* For a thread that must not go on, because another is ending the process. */
_Noreturn void ism_await_ending(void);

#endif
