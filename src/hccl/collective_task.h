/* Collectives, sends and receives as work on a stream. */
#ifndef ISM_HCCL_COLLECTIVE_TASK_H
#define ISM_HCCL_COLLECTIVE_TASK_H

#include "hccl/comm.h"

/* A communicator's collectives run in the order in which they were queued, whatever their streams.
 * The sources follow the dests in one array. */
HcclResult ism_hccl_queue_collective(HcclComm handle, struct ism_comm *comm,
                                     const struct ism_staged_call *call, aclrtStream stream);

/* Waits for all such work of a communicator whose handle has been dropped. */
void ism_hccl_collectives_finish(const char *call, struct ism_comm *comm);

#endif
