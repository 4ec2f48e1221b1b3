/* One end of a channel. */
#ifndef ISM_HCCL_CHANNEL_H
#define ISM_HCCL_CHANNEL_H

#include "hccl/memory.h"

/* What one end tells the other through the job's store. */
struct ism_channel_info {
    uint32_t attempt; /* counts from 1 */
    uint32_t withdrawn;
    uint32_t notifies;
    uint32_t refused_attempt; /* the peer's last one whose regions were too many or too few */
    uint32_t refused_for;     /* this end's number of regions at that time */
    uint32_t n_regions;
    struct ism_hccl_region regions[]; /* the HCCL buffer first */
};

/* The peer's info, and the arrays that HcclChannelGetRemoteMems hands out. It never changes. */
struct ism_far_end {
    struct ism_channel_info *info;
    char **tags;
    CommMem mems[];
};

struct ism_hccl_channel {
    struct ism_comm *comm;
    int peer;
    unsigned mode;
    uint64_t handle;

    /* Under the communicator's lock, and constant once the channel is made. */
    bool made;
    unsigned batches;              /* that are making it */
    struct ism_channel_info *info; /* the last one */
    struct ism_call hints;         /* with the peer; the name is not set */
    /* Under that lock. */
    uint32_t refused_attempt;
    uint32_t refused_for;
    bool warned;

    /* NULL until the peer's info is taken: for a channel that is made, only if it was made to
     * break a circle of waits. */
    _Atomic(struct ism_far_end *) far_end;
};

static inline CommEngine ism_channel_engine(const struct ism_hccl_channel *channel)
{
    return ism_hccl_modes[channel->mode].engine;
}

static inline bool ism_channel_takes_network(const struct ism_hccl_channel *channel)
{
    return ism_takes_network(&channel->comm->job, channel->hints);
}

/* Unless `comm` is NULL, the channel must belong to it. */
HcclResult ism_hccl_channel_find(const char *call, const struct ism_comm *comm, uint64_t handle,
                                 struct ism_hccl_channel **channel);

/* Where this rank sees the peer's HCCL buffer: its mapping, if the channel uses that. */
char *ism_channel_peer_buffer(const struct ism_hccl_channel *channel);

/* Under the lock. Takes over the info, whatever the outcome. */
enum ism_status ism_channel_connect(struct ism_hccl_channel *channel,
                                    struct ism_channel_info *info);
void ism_channel_disconnect(struct ism_hccl_channel *channel);

/* Checks the remote side of a transfer on a connected channel, and aims it there. */
enum ism_status ism_channel_locate(const struct ism_hccl_channel *channel, const void *address,
                                   struct ism_operation *operation);

void ism_hccl_channels_free(struct ism_comm *comm);

#endif
