/* The process's running jobs, and what happens to them when it exits without finalizing. */
#ifndef ISM_CORE_JOBS_H
#define ISM_CORE_JOBS_H

#include "core/job.h"

/* ism_job_make_current adds a job. */
void ism_jobs_remove(struct ism_job *job);

/* An exit with status 0 calls `finalize` after the program's own handlers and destructors, and
 * before it reports the jobs that still run. There is one for each of these. */
enum ism_finalizer {
    ISM_FINALIZE_OPENSHMEM,
    ISM_FINALIZE_GROUPS,
    ISM_FINALIZER_COUNT
};
void ism_jobs_finalize_at_exit(enum ism_finalizer which, void (*finalize)(void));

/* For waits that belong to no one job, such as those for a stream. Every job's stall report has
 * them. The first call reads the settings, and so must not be made inside a kernel. */
struct ism_waits *ism_process_waits(void);

#endif
