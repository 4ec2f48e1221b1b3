/* A batch of channels: check all, info all, await all, and only then make them. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "core/router.h"
#include "hccl/channel_info.h"
#include "hccl/graph.h"

enum {
    MOST_DESCRIPTORS = 1 << 20,
    CCU_NOTIFIES = 8
};

static const char call[] = "HcclChannelAcquire";

/* A channel of the batch, however many descriptors name it. */
struct channel_request {
    const HcclChannelDesc *desc; /* the first of them */
    unsigned mode;
    int link;
    struct ism_hccl_channel *channel;
    bool is_making;
};

struct batch {
    struct ism_comm *comm;
    CommEngine engine;
    const HcclChannelDesc *descs;
    uint32_t count;
    uint32_t *request_of;  /* by descriptor */
    uint32_t *request_for; /* by the channel's number; plus one */
    struct channel_request *requests;
    uint32_t n_requests;
};

HcclResult HcclChannelDescInit(HcclChannelDesc *descs, uint32_t count)
{
    if (descs == NULL)
        return ism_hccl_refuse_null(__func__, "the list of descriptors");
    for (HcclChannelDesc *desc = descs; desc < descs + count; desc++) {
        memset(desc, 0xff, sizeof *desc); /* no rank, and every protocol and type RESERVED */
        desc->header =
            (CommAbiHeader){HCCL_CHANNEL_VERSION, HCCL_CHANNEL_MAGIC_WORD, sizeof *desc, 0};
        desc->notifyNum = 0;
        desc->memHandles = NULL;
        desc->memHandleNum = 0;
    }
    return HCCL_SUCCESS;
}

static HcclResult find_region(const struct batch *batch, const HcclChannelDesc *desc, uint32_t i,
                              const struct ism_registered **region)
{
    void *object = NULL;
    const HcclResult result = ism_hccl_handle_find(call, batch->comm, ISM_HCCL_MEMORY,
                                                   (uintptr_t)desc->memHandles[i], &object);
    *region = object;
    return result;
}

static HcclResult check_fields(const struct batch *batch, uint32_t index)
{
    const HcclChannelDesc *desc = &batch->descs[index];
    if (desc->header.magicWord != HCCL_CHANNEL_MAGIC_WORD)
        return ism_error(HCCL_E_PARA,
                         "%s: descriptor %u has the magic word %#x, not %#x; start it with "
                         "HcclChannelDescInit",
                         call, index, desc->header.magicWord, HCCL_CHANNEL_MAGIC_WORD);
    if (desc->remoteRank >= (uint32_t)batch->comm->job.n_pes)
        return ism_error(HCCL_E_PARA, "%s: descriptor %u has remoteRank %u; use 0 to %d", call,
                         index, desc->remoteRank, batch->comm->job.n_pes - 1);
    if (desc->notifyNum > ISM_HCCL_MAX_NOTIFIES)
        return ism_error(HCCL_E_PARA, "%s: descriptor %u has notifyNum %u; use at most %d", call,
                         index, desc->notifyNum, ISM_HCCL_MAX_NOTIFIES);
    if (desc->memHandleNum > ISM_HCCL_MAX_OFFERED)
        return ism_error(HCCL_E_PARA, "%s: descriptor %u has memHandleNum %u; use at most %d", call,
                         index, desc->memHandleNum, ISM_HCCL_MAX_OFFERED);
    if (desc->memHandleNum != 0 && desc->memHandles == NULL)
        return ism_error(HCCL_E_PTR,
                         "%s: descriptor %u has memHandleNum %u, but memHandles is NULL; point it "
                         "at handles from HcclCommMemReg",
                         call, index, desc->memHandleNum);
    HcclResult result = HCCL_SUCCESS;
    const struct ism_registered *region;
    for (uint32_t i = 0; i < desc->memHandleNum && result == HCCL_SUCCESS; i++)
        result = find_region(batch, desc, i, &region);
    return result;
}

static HcclResult add_request(struct batch *batch, uint32_t index)
{
    const HcclChannelDesc *desc = &batch->descs[index];
    const enum ism_chip chip = ism_comm_chip(batch->comm);
    struct channel_request request = {.desc = desc};
    HcclResult result = check_fields(batch, index);
    if (result == HCCL_SUCCESS)
        result = ism_hccl_mode_find(call, chip, batch->engine, desc->channelProtocol, index,
                                    &request.mode);
    if (result == HCCL_SUCCESS)
        result = ism_graph_link_of(call, batch->comm, desc, index, &request.link);
    if (result != HCCL_SUCCESS)
        return result;

    const int peer = (int)desc->remoteRank;
    uint32_t *known = &batch->request_for[ism_channel_number(peer, request.mode)];
    if ((chip == ISM_CHIP_A2 || chip == ISM_CHIP_A3) &&
        (*known != 0 || peer == batch->comm->job.pe))
        return ism_error(HCCL_E_PARA,
                         "%s: descriptor %u names rank %d, %s, which ISOMEM_HCCL_CHIP=%s refuses; "
                         "leave it out",
                         call, index, peer,
                         *known != 0 ? "like an earlier one" : "the caller's own",
                         ism_chip_name(chip));
    if (*known == 0) {
        batch->requests[batch->n_requests++] = request;
        *known = batch->n_requests;
    }
    batch->request_of[index] = *known - 1;
    return HCCL_SUCCESS;
}

/* Gives the router its hints, and lets the peer reach the notifies and the buffer. */
static enum ism_status open_end(struct ism_hccl_channel *channel, int link)
{
    struct ism_comm *comm = channel->comm;
    struct ism_job *job = &comm->job;
    const bool is_roce = ism_hccl_modes[channel->mode].protocol == COMM_PROTOCOL_ROCE;
    channel->hints = (struct ism_call){.pe = channel->peer,
                                       .by_network = is_roce && channel->peer != job->pe,
                                       .on_link = link != ISM_ANY_LINK,
                                       .link = (uint8_t)link};
    struct ism_link_info links[ISM_MAX_LINKS];
    if (link != ISM_ANY_LINK && (ism_job_shares_host(job, channel->peer) ||
                                 (size_t)link >= ism_links(job, channel->peer, links)))
        return ism_error(ISM_ERR_INVALID,
                         "%s: there is no network link %d to rank %d; copy the endpoints from this "
                         "communicator's HcclRankGraphGetLinks",
                         call, link, channel->peer);
    return ism_grant_access(job, channel->hints, ISM_REGION_HEAP,
                            (struct ism_span){ism_comm_heap(comm, job->pe),
                                              comm->buffer_offset + comm->buffer_size, true});
}

static enum ism_status make_info(const struct batch *batch, const struct channel_request *request)
{
    const bool is_ccu = batch->engine == COMM_ENGINE_CCU;
    const uint32_t n_handles = is_ccu ? 0 : request->desc->memHandleNum;
    struct ism_channel_info *info =
        calloc(1, sizeof *info + (1 + n_handles) * sizeof info->regions[0]);
    if (info == NULL)
        return ism_memory_error("a channel");
    info->notifies = is_ccu ? CCU_NOTIFIES : request->desc->notifyNum;
    info->regions[info->n_regions++] = ism_hccl_buffer_region(batch->comm, batch->comm->job.pe);
    enum ism_status status = open_end(request->channel, request->link);
    for (uint32_t i = 0; i < n_handles && status == ISM_OK; i++) {
        const struct ism_registered *region;
        if (find_region(batch, request->desc, i, &region) != HCCL_SUCCESS) {
            status = ISM_ERR_INVALID;
        } else {
            info->regions[info->n_regions++] = ism_hccl_region_of(region);
            status = ism_grant_access(&batch->comm->job, request->channel->hints, region->number,
                                      region->memory);
        }
    }
    if (status == ISM_OK)
        return ism_channel_info_publish(request->channel, info);
    free(info);
    return status;
}

static bool is_offered(const struct ism_channel_info *info, const struct ism_registered *region)
{
    for (uint32_t i = 1; i < info->n_regions; i++)
        if (info->regions[i].number == region->number)
            return true;
    return false;
}

/* What the request asks for that its channel lacks, or NULL. */
static const char *unmet_part(const struct batch *batch, const struct channel_request *request)
{
    const struct ism_hccl_channel *channel = request->channel;
    if (request->link != ISM_ANY_LINK &&
        (!channel->hints.on_link || request->link != channel->hints.link))
        return "another link";
    if (batch->engine == COMM_ENGINE_CCU)
        return NULL;
    if (request->desc->notifyNum > channel->info->notifies)
        return "more notifies";
    const struct ism_registered *region;
    for (uint32_t i = 0; i < request->desc->memHandleNum; i++)
        if (find_region(batch, request->desc, i, &region) == HCCL_SUCCESS &&
            !is_offered(channel->info, region))
            return "more memory";
    return NULL;
}

static void warn_if_unmet(const struct batch *batch, const struct channel_request *request)
{
    struct ism_hccl_channel *channel = request->channel;
    const char *part = channel->warned ? NULL : unmet_part(batch, request);
    if (part == NULL)
        return;
    channel->warned = true;
    ism_log(ISM_LOG_WARN,
            "%s: descriptor %td asks for %s, but the channel to rank %d exists and is reused as it "
            "is; ask for everything the first time",
            call, request->desc - batch->descs, part, channel->peer);
}

/* Under the lock. Another thread's batch may be making the same channel. */
static enum ism_status begin_request(const struct batch *batch, struct channel_request *request)
{
    struct ism_comm *comm = batch->comm;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): add_request has filled every request */
    const int peer = (int)request->desc->remoteRank;
    struct ism_hccl_channel **place = &comm->channels[ism_channel_number(peer, request->mode)];
    if (*place == NULL) {
        if ((*place = malloc(sizeof **place)) == NULL)
            return ism_memory_error("a channel");
        **place = (struct ism_hccl_channel){.comm = comm, .peer = peer, .mode = request->mode};
    }
    struct ism_hccl_channel *channel = request->channel = *place;
    enum ism_status status = ISM_OK;
    if (channel->handle == 0)
        status = ism_hccl_handle_create(comm, ISM_HCCL_CHANNEL, channel, &channel->handle);
    if (channel->made || channel->batches != 0)
        warn_if_unmet(batch, request);
    else if (status == ISM_OK)
        status = make_info(batch, request);
    request->is_making = status == ISM_OK && !channel->made;
    channel->batches += request->is_making;
    return status;
}

static enum ism_status fulfil(const struct batch *batch)
{
    struct channel_request *const end = batch->requests + batch->n_requests;
    enum ism_status status = ISM_OK;
    pthread_mutex_lock(&batch->comm->lock);
    for (struct channel_request *request = batch->requests; request < end && status == ISM_OK;
         request++)
        status = begin_request(batch, request);
    pthread_mutex_unlock(&batch->comm->lock);

    const uint64_t start = ism_now();
    for (const struct channel_request *request = batch->requests; request < end && status == ISM_OK;
         request++)
        if (request->is_making)
            status = ism_channel_await_peer(call, request->channel, start);

    pthread_mutex_lock(&batch->comm->lock);
    for (const struct channel_request *request = batch->requests; request < end; request++) {
        if (!request->is_making)
            continue;
        request->channel->made |= status == ISM_OK;
        if (--request->channel->batches == 0 && !request->channel->made)
            ism_channel_info_withdraw(request->channel);
    }
    pthread_mutex_unlock(&batch->comm->lock);
    return status;
}

static HcclResult run_batch(struct batch *batch, ChannelHandle *channels)
{
    HcclResult result = HCCL_SUCCESS;
    for (uint32_t i = 0; i < batch->count && result == HCCL_SUCCESS; i++)
        result = add_request(batch, i);
    if (result == HCCL_SUCCESS)
        result = ism_hccl_result(fulfil(batch));
    for (uint32_t i = 0; i < batch->count && result == HCCL_SUCCESS; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): fulfil has set every channel */
        channels[i] = batch->requests[batch->request_of[i]].channel->handle;
    return result;
}

HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc *descs,
                              uint32_t count, ChannelHandle *channels)
{
    if (descs == NULL || channels == NULL)
        return ism_hccl_refuse_null(call, descs == NULL ? "the list of descriptors" : "channels");
    struct batch batch = {.engine = ism_engine_meant_by(engine), .descs = descs, .count = count};
    HcclResult result = ism_comm_find(call, comm, &batch.comm);
    if (result != HCCL_SUCCESS)
        return result;
    if (count < 1 || count > MOST_DESCRIPTORS)
        return ism_error(HCCL_E_PARA, "%s: the count is %u; use 1 to %d", call, count,
                         MOST_DESCRIPTORS);

    const size_t n_numbers = ism_channel_number(batch.comm->job.n_pes, 0);
    batch.request_of = calloc(count, sizeof *batch.request_of);
    batch.request_for = calloc(n_numbers, sizeof *batch.request_for);
    batch.requests = calloc(ism_min(count, n_numbers), sizeof *batch.requests);
    result = batch.request_of != NULL && batch.request_for != NULL && batch.requests != NULL
                 ? run_batch(&batch, channels)
                 : ism_hccl_result(ism_memory_error("a batch of channels"));
    free(batch.request_of);
    free(batch.request_for);
    free(batch.requests);
    return result;
}
