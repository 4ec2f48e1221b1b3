/* Calls that an interpreter makes. It expects an exception, with a text, where a C program would be
 * ended, and it must be able to interrupt a wait.
 *
 * A job that starts under a guard is embedded: its failure does not end the process. A wait that a
 * guard calls off leaves the PEs out of step, so it fails the job on all of them. A failed job can
 * only be dropped: it keeps its memory, and may go on using the buffers of the interrupted call. */
#ifndef ISM_CORE_GUARD_H
#define ISM_CORE_GUARD_H

#include "core/job.h"

struct ism_guard {
    struct ism_job *job; /* embedded and running, or NULL */
    const char *call;
    uint64_t timeout;         /* nanoseconds; 0: none but ISOMEM_TIMEOUT_SECONDS */
    int (*interrupted)(void); /* optional; asked now and then during a long wait */

    enum ism_status status; /* why the guard has called the waits off */
    uint64_t began;
    uint64_t lost_at;
    char message[1024]; /* the first error that this thread has logged */
};

/* The caller has set the first four fields. False if the job has already failed. */
bool ism_guard_begin(struct ism_guard *guard);

/* What ism_guard_begin has the waits do, for a caller that waits elsewhere. False once the job has
 * failed. */
bool ism_guard_check(struct ism_guard *guard);

/* Takes the call's status, and gives the one to report. ISM_ERR_CANCELLED is an interruption. */
enum ism_status ism_guard_end(struct ism_guard *guard, enum ism_status status);

bool ism_thread_is_guarded(void);

/* Fails an embedded job on all its PEs, and calls its waits off on this one. */
void ism_job_fail(struct ism_job *job, const char *reason);

#endif
