/* The first exchange of a job: who shares a host with whom, and whether all agree on the job. */
#ifndef ISM_CORE_HOST_MAP_H
#define ISM_CORE_HOST_MAP_H

#include "core/job.h"

/* What must be equal on every PE. */
struct ism_job_signature {
    char version[16];
    uint64_t heap_size;
    uint64_t program; /* 0 in a job without globals */
    uint8_t second_heap;
    uint8_t wants_network;
    uint8_t checks;
    uint8_t tracing;
    uint32_t unused; /* no padding, since the bytes are digested */
};

/* Collective. Sets the job's hosts, their names and places, n_local, one_machine and
 * waits.oversubscribed. */
enum ism_status ism_host_map_build(struct ism_job *job, const struct ism_job_signature *signature);

/* After the control channel is closed. */
void ism_host_map_free(struct ism_job *job);

#endif
