#include "hccl/channel.h"

#include <stdlib.h>

#include "hccl/channel_info.h"

HcclResult ism_hccl_channel_find(const char *call, const struct ism_comm *comm, uint64_t handle,
                                 struct ism_hccl_channel **channel)
{
    void *object = NULL;
    const HcclResult result = ism_hccl_handle_find(call, comm, ISM_HCCL_CHANNEL, handle, &object);
    *channel = object;
    return result;
}

char *ism_channel_peer_buffer(const struct ism_hccl_channel *channel)
{
    const struct ism_comm *comm = channel->comm;
    return ism_channel_takes_network(channel)
               ? (char *)(uintptr_t)comm->buffers[channel->peer]
               : ism_comm_heap(comm, channel->peer) + comm->buffer_offset;
}

/* A region goes by its owner's address. By chance that may also lie in our mapping of the owner's
 * buffer; the region then moves to where no process has memory. */
static void *address_shown(const struct ism_hccl_channel *channel,
                           const struct ism_hccl_region *region)
{
    const uint64_t buffer = (uintptr_t)ism_channel_peer_buffer(channel);
    if (region->number == ISM_REGION_HEAP)
        return (void *)(uintptr_t)buffer;
    const bool clashes = buffer != channel->comm->buffers[channel->peer] &&
                         region->address < buffer + channel->comm->buffer_size &&
                         buffer < region->address + region->size;
    return (void *)(uintptr_t)(region->address + (clashes ? UINT64_C(1) << 62 : 0));
}

enum ism_status ism_channel_connect(struct ism_hccl_channel *channel, struct ism_channel_info *info)
{
    const size_t count = info->n_regions;
    struct ism_far_end *end = malloc(sizeof *end + count * (sizeof(CommMem) + sizeof(char *)));
    if (end == NULL) {
        free(info);
        return ism_memory_error("a channel");
    }
    end->info = info;
    end->tags = (void *)&end->mems[count];
    for (size_t i = 0; i < count; i++) {
        struct ism_hccl_region *region = &info->regions[i];
        region->tag[ISM_HCCL_TAG_SIZE - 1] = '\0';
        end->tags[i] = region->tag;
        end->mems[i] =
            (CommMem){(CommMemType)region->type, address_shown(channel, region), region->size};
    }
    channel->far_end = end;
    return ISM_OK;
}

void ism_channel_disconnect(struct ism_hccl_channel *channel)
{
    struct ism_far_end *end = atomic_exchange(&channel->far_end, NULL);
    if (end != NULL)
        free(end->info);
    free(end);
}

enum ism_status ism_channel_locate(const struct ism_hccl_channel *channel, const void *address,
                                   struct ism_operation *operation)
{
    const struct ism_far_end *end = channel->far_end;
    const size_t size = operation->strides.size;
    const bool writes = operation->kind == ISM_PUT;
    const struct ism_hccl_region *nearest = NULL;
    uint64_t nearest_offset = 0;
    for (size_t i = 0; i < end->info->n_regions; i++) {
        const struct ism_hccl_region *region = &end->info->regions[i];
        const uint64_t offset = (uintptr_t)address - (uintptr_t)end->mems[i].addr;
        if (offset >= region->size)
            continue;
        if (size <= region->size - offset && (region->writable || !writes)) {
            const size_t start =
                region->number == ISM_REGION_HEAP ? channel->comm->buffer_offset : 0;
            operation->place = ism_place_at(region->number, start + offset);
            operation->address = (char *)(uintptr_t)(region->address + offset);
            return ISM_OK;
        }
        nearest = region;
        nearest_offset = offset;
    }
    const char *call = operation->call.name;
    const char *role = writes ? "dst" : "src";
    if (nearest != NULL)
        return ism_hccl_refuse_range(call, role, nearest_offset, size, nearest, channel->peer);
    return ism_error(ISM_ERR_INVALID,
                     "%s: %s %p is in no memory that rank %d offers on this channel; take the "
                     "address from HcclChannelGetHcclBuffer or HcclChannelGetRemoteMems",
                     call, role, address, channel->peer);
}

void ism_hccl_channels_free(struct ism_comm *comm)
{
    for (size_t i = 0; i < ism_channel_number(comm->job.n_pes, 0); i++) {
        struct ism_hccl_channel *channel = comm->channels[i];
        if (channel == NULL)
            continue;
        ism_channel_disconnect(channel);
        free(channel->info);
        free(channel);
    }
}

static HcclResult find_in(const char *call, HcclComm comm, uint64_t handle,
                          struct ism_hccl_channel **channel)
{
    struct ism_comm *owner;
    const HcclResult result = ism_comm_find(call, comm, &owner);
    return result != HCCL_SUCCESS ? result : ism_hccl_channel_find(call, owner, handle, channel);
}

HcclResult HcclChannelGetHcclBuffer(HcclComm comm, ChannelHandle channel, void **buffer,
                                    uint64_t *size)
{
    if (buffer == NULL || size == NULL)
        return ism_hccl_refuse_null(__func__, buffer == NULL ? "buffer" : "size");
    struct ism_hccl_channel *found;
    const HcclResult result = find_in(__func__, comm, channel, &found);
    if (result == HCCL_SUCCESS) {
        *buffer = ism_channel_peer_buffer(found);
        *size = found->comm->buffer_size;
    }
    return result;
}

HcclResult HcclChannelGetRemoteMems(HcclComm comm, ChannelHandle channel, uint32_t *count,
                                    CommMem **mems, char ***tags)
{
    if (count == NULL || mems == NULL || tags == NULL)
        return ism_hccl_refuse_null(__func__, count == NULL  ? "count"
                                              : mems == NULL ? "mems"
                                                             : "tags");
    struct ism_hccl_channel *found;
    HcclResult result = find_in(__func__, comm, channel, &found);
    if (result == HCCL_SUCCESS)
        result = ism_hccl_result(ism_channel_require_peer(__func__, found));
    if (result != HCCL_SUCCESS)
        return result;
    struct ism_far_end *end = found->far_end;
    *count = end->info->n_regions;
    *mems = end->mems;
    *tags = end->tags;
    return HCCL_SUCCESS;
}
