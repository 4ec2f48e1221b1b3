/* Runs a collective on a team, for the host, a kernel or a stream. */
#ifndef ISM_CANN_TEAM_CALL_H
#define ISM_CANN_TEAM_CALL_H

#include "cann/instance.h"
#include "collective/collective.h"

enum ism_team_operation {
    ISM_TEAM_SYNC,
    ISM_TEAM_BARRIER,
    ISM_TEAM_BROADCAST,
    ISM_TEAM_FCOLLECT,
    ISM_TEAM_COLLECT,
    ISM_TEAM_ALLTOALL,
    ISM_TEAM_REDUCE,
    ISM_TEAM_INSCAN,
    ISM_TEAM_EXSCAN
};

struct ism_team_call {
    const char *name;
    aclshmem_team_t team;
    enum ism_team_operation operation;
    struct ism_buffers buffers;
    int root;
    enum ism_type type;
    enum ism_reduce_op op;
};

/* Both return the interface's status code. */
int ism_team_call_run(const struct ism_team_call *call);
int ism_team_call_queue(const struct ism_team_call *call, aclrtStream stream);

/* A barrier of all PEs of a running instance, before a kernel. */
enum ism_status ism_queue_launch_barrier(struct ism_instance *instance, aclrtStream stream);

/* A barrier, or a sync unless `complete`. ACLSHMEM_TEAM_INVALID does nothing. */
void ism_cann_barrier(const char *name, aclshmem_team_t team, bool complete);

#endif
