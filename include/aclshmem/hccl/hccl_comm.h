/* Communicators. A process can hold several, also beside OpenSHMEM and CANN SHMEM. Every call on
 * one is thread-safe, but for its destruction. */
#ifndef ISOMEM_HCCL_COMM_H
#define ISOMEM_HCCL_COMM_H

#include "hccl/hccl_types.h"

ISOMEM_API_BEGIN

/* One rank calls it for each communicator, and starts listening for the others. */
HcclResult HcclGetRootInfo(HcclRootInfo *info);

/* Collective. Waits ISOMEM_CONNECT_SECONDS for the other ranks. From then on the loss of a rank
 * ends every other rank's process. */
HcclResult HcclCommInitRootInfo(uint32_t n_ranks, const HcclRootInfo *info, uint32_t rank,
                                HcclComm *comm);

/* The same with a config, which HcclCommConfigInit has first filled with the defaults. */
void HcclCommConfigInit(HcclCommConfig *config);
HcclResult HcclCommInitRootInfoConfig(uint32_t n_ranks, const HcclRootInfo *info, uint32_t rank,
                                      const HcclCommConfig *config, HcclComm *comm);

/* Collective on the listed ranks of *comm, which pass the same list and id; `rank` is the caller's
 * index in it. Any other rank need not call, or passes NULL and HCCL_INVALID_SUBCOMM_ID. The new
 * communicator is independent of the old one. */
HcclResult HcclCreateSubCommConfig(const HcclComm *comm, uint32_t n_ranks, const uint32_t *ranks,
                                   uint64_t id, uint32_t rank, const HcclCommConfig *config,
                                   HcclComm *sub_comm);

/* Writes at most COMM_NAME_MAX_LENGTH bytes. */
HcclResult HcclGetCommName(HcclComm comm, char *name);

HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t *n_ranks);

/* Collective. Finishes the queued work, then frees the buffer, channels, threads and registrations.
 * Having done so, it returns any failure of that work that no call has returned yet. */
HcclResult HcclCommDestroy(HcclComm comm);

ISOMEM_API_END

#endif
