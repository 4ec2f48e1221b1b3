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

/* The whole ending. `settle` runs before the process may go. With ISM_TIME_TO_EXIT it is orderly: a
 * volunteer, if there is one, calls exit, which alone writes out C++'s streams. */
_Noreturn void ism_end_process(int status, uint64_t time, void (*settle)(void *context),
                               void *context);

/* Allows for volunteers, or with NULL rules them out. One calls `prepare`, and then exit. */
void ism_ending_expect_volunteers(void (*prepare)(void));

/* For a thread of the program that waits in the library, to call now and then. It does not return
 * if the process is to exit. Called from an exit handler then, it abandons that handler. */
void ism_ending_volunteer(void);

/* Makes this thread the volunteer of the ending that it is about to cause. */
void ism_ending_commit(void);

/* What a launcher must hear from a process that ends with `status` and runs no exit handlers. */
void ism_ending_set_farewell(void (*farewell)(int status));

bool ism_is_ending(void);

/* For a thread that must not go on, because another is ending the process. */
_Noreturn void ism_await_ending(void);

#endif
