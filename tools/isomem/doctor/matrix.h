/* Tests every link between every two hosts of a job. */
#ifndef DOCTOR_MATRIX_H
#define DOCTOR_MATRIX_H

#include "core/job.h"
#include "report.h"
#include "transport/devices.h"

/* The PE that speaks for a host. */
int first_pe_of_host(const struct ism_job *job, int host);

/* Collective among those PEs, which add their results and findings to `own`. `plan` has the links
 * that a job would use. Fails only if the control channel does. */
enum ism_status matrix_measure(struct ism_job *job, const struct ism_link_plan *plan,
                               struct host_report *own);

#endif
