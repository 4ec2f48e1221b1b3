/* What surrounds each of the host's collectives.
 *
 * A kernel that faults never sends what its peers' kernels wait for, and their hosts then never
 * leave aclrtSynchronizeStream. So after a fault, this PE's next collective waits for a bounded
 * time only, and then ends the job with a report of who is where. */
#ifndef ISM_CANN_HOST_CALL_H
#define ISM_CANN_HOST_CALL_H

#include "cann/instance.h"

struct ism_host_call {
    struct ism_job *job;
    const char *name;
    bool limited;
};

/* The instance is running. */
void ism_host_call_begin(struct ism_host_call *call, struct ism_instance *instance,
                         const char *name);
void ism_host_call_end(struct ism_host_call *call);

/* For a collective that has no status to return: after a mismatch it cannot keep its promise. */
void ism_end_job_on_mismatch(struct ism_instance *instance, enum ism_status status);

#endif
