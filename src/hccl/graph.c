#include "hccl/graph.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "core/router.h"

enum {
    HOST_LAYER = 0,
    NETWORK_LAYER = 2,
    STAMP_MAGIC = 0x6b6e696c
};

static const char devices_key[] = "hccl.devices";

/* Lies in a CommAddr behind the address, which two links may share. Programs copy an endpoint field
 * by field, so its other spare bytes would be lost. */
struct stamp {
    uint32_t magic;
    int32_t link; /* among the network links of the two ranks, or ISM_ANY_LINK */
    uint32_t rank;
    uint32_t other_rank;
};
#define STAMP_OFFSET (sizeof((CommAddr){0}.raws) - sizeof(struct stamp))

/* A rank's links that are up. */
struct devices {
    size_t count;
    struct ism_link_info links[ISM_MAX_LINKS];
};

struct pair {
    uint64_t ranks;
    uint32_t count;
    CommLink links[];
};

/* An RDMA device has no IP address. */
static CommAddr address_of(const struct ism_link_info *link)
{
    const void *address = &link->address;
    if (link->address.ss_family == AF_INET)
        return (CommAddr){.type = COMM_ADDR_TYPE_IP_V4,
                          .addr = ((const struct sockaddr_in *)address)->sin_addr};
    if (link->address.ss_family == AF_INET6)
        return (CommAddr){.type = COMM_ADDR_TYPE_IP_V6,
                          .addr6 = ((const struct sockaddr_in6 *)address)->sin6_addr};
    return (CommAddr){.type = COMM_ADDR_TYPE_ID};
}

enum ism_status ism_graph_publish(struct ism_comm *comm)
{
    if (comm->job.n_hosts == 1)
        return ISM_OK;
    struct devices own = {0};
    own.count = ism_links(&comm->job, comm->job.pe, own.links);
    return ism_control_publish(comm->job.control, devices_key, &own, sizeof own);
}

static enum ism_status fetch_devices(struct ism_comm *comm, uint32_t rank, struct devices *devices)
{
    void *value;
    size_t size;
    const enum ism_status status =
        ism_control_lookup(comm->job.control, (int)rank, devices_key, 0, &value, &size);
    if (status != ISM_OK)
        return status;
    memcpy(devices, value, ism_min(size, sizeof *devices));
    devices->count = ism_min(devices->count, ISM_MAX_LINKS);
    free(value);
    return ISM_OK;
}

/* Where the other end lacks some of a rank's links, only the name tells which are left. */
static CommAddr address_among(const struct devices *devices, const struct devices *shared, size_t i)
{
    if (devices->count == shared->count)
        return address_of(&devices->links[i]);
    for (size_t k = 0; k < devices->count; k++)
        if (strncmp(devices->links[k].device, shared->links[i].device,
                    sizeof shared->links[i].device) == 0)
            return address_of(&devices->links[k]);
    return (CommAddr){.type = COMM_ADDR_TYPE_ID};
}

static EndpointDesc endpoint_at(const struct ism_comm *comm, CommProtocol protocol,
                                CommAddr address, struct stamp stamp)
{
    EndpointDesc endpoint = {.protocol = protocol, .commAddr = address};
    if (address.type == COMM_ADDR_TYPE_ID)
        endpoint.commAddr.id = stamp.link == ISM_ANY_LINK ? stamp.rank : (uint32_t)stamp.link;
    memcpy(endpoint.commAddr.raws + STAMP_OFFSET, &stamp, sizeof stamp);
    endpoint.loc.locType = ENDPOINT_LOC_TYPE_DEVICE;
    endpoint.loc.device.devPhyId = (uint32_t)comm->job.place_of[stamp.rank];
    endpoint.loc.device.superDevId = stamp.rank;
    endpoint.loc.device.serverIdx = (uint32_t)comm->job.host_of[stamp.rank];
    return endpoint;
}

static void fill_link(const struct ism_comm *comm, const uint32_t ranks[2], int number,
                      const CommAddr addresses[2], CommLink *link)
{
    const CommProtocol protocol = number != ISM_ANY_LINK                ? COMM_PROTOCOL_ROCE
                                  : ism_comm_chip(comm) == ISM_CHIP_950 ? COMM_PROTOCOL_UB_CTP
                                                                        : COMM_PROTOCOL_HCCS;
    link->header = (CommAbiHeader){COMM_LINK_VERSION, COMM_LINK_MAGIC_WORD, sizeof *link, 0};
    EndpointDesc *ends[] = {&link->srcEndpointDesc, &link->dstEndpointDesc};
    for (int end = 0; end < 2; end++)
        *ends[end] = endpoint_at(comm, protocol, addresses[end],
                                 (struct stamp){STAMP_MAGIC, number, ranks[end], ranks[1 - end]});
    link->linkAttr.linkProtocol = protocol;
    link->linkAttr.hop = 1;
}

static enum ism_status survey(struct ism_comm *comm, const uint32_t ranks[2],
                              struct devices ends[2], struct devices *shared)
{
    enum ism_status status = ISM_OK;
    for (int end = 0; end < 2 && status == ISM_OK; end++)
        status = fetch_devices(comm, ranks[end], &ends[end]);
    const uint32_t own = (uint32_t)comm->job.pe;
    if (ranks[0] == own || ranks[1] == own)
        shared->count = ism_links(&comm->job, (int)ranks[ranks[0] == own], shared->links);
    else
        *shared = ends[ends[1].count < ends[0].count];
    return status;
}

static int compare_pairs(const void *a, const void *b)
{
    const uint64_t left = ((const struct pair *)a)->ranks;
    const uint64_t right = ((const struct pair *)b)->ranks;
    return (left > right) - (left < right);
}

/* Under the lock. */
static enum ism_status find_pair(struct ism_comm *comm, const uint32_t ranks[2], bool on_one_host,
                                 struct pair **found)
{
    const struct pair key = {.ranks = (uint64_t)ranks[0] << 32 | ranks[1]};
    struct pair *const *known = tfind(&key, &comm->pairs, compare_pairs);
    if (known != NULL) {
        *found = *known;
        return ISM_OK;
    }
    struct devices ends[2] = {0};
    struct devices shared = {.count = 1};
    const enum ism_status status = on_one_host ? ISM_OK : survey(comm, ranks, ends, &shared);
    if (status != ISM_OK)
        return status;
    struct pair *pair = calloc(1, sizeof *pair + shared.count * sizeof pair->links[0]);
    if (pair != NULL)
        *pair = (struct pair){.ranks = key.ranks, .count = (uint32_t)shared.count};
    if (pair == NULL || tsearch(pair, &comm->pairs, compare_pairs) == NULL) {
        free(pair);
        return ism_memory_error("the rank graph");
    }
    for (size_t i = 0; i < shared.count; i++) {
        const CommAddr addresses[] = {address_among(&ends[0], &shared, i),
                                      address_among(&ends[1], &shared, i)};
        fill_link(comm, ranks, on_one_host ? ISM_ANY_LINK : (int)i, addresses, &pair->links[i]);
    }
    *found = pair;
    return ISM_OK;
}

void ism_graph_free(struct ism_comm *comm)
{
    tdestroy(comm->pairs, free);
    free(comm->layers);
}

HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t **layers, uint32_t *count)
{
    static uint32_t all[] = {HOST_LAYER, 1, NETWORK_LAYER};
    if (layers == NULL || count == NULL)
        return ism_hccl_refuse_null(__func__, layers == NULL ? "layers" : "count");
    struct ism_comm *found;
    const HcclResult result = ism_comm_find(__func__, comm, &found);
    if (result == HCCL_SUCCESS) {
        *layers = all;
        *count = found->job.n_hosts > 1 ? ISM_COUNT_OF(all) : 1;
    }
    return result;
}

/* A layer is cut into instances: hosts, or for the network's one with every rank. */
struct layer {
    uint32_t *ranks; /* of the caller's instance */
    uint32_t n_ranks;
    uint32_t *sizes; /* of all instances */
    uint32_t n_instances;
    CommTopo topology;
};

/* The number of ranks, all ranks, this host's ranks, and each host's number of ranks. */
static uint32_t *make_lists(const struct ism_job *job)
{
    const size_t n_ranks = (size_t)job->n_pes;
    uint32_t *lists =
        calloc(1 + n_ranks + (size_t)job->n_local + (size_t)job->n_hosts, sizeof *lists);
    if (lists == NULL)
        return NULL;
    lists[0] = (uint32_t)n_ranks;
    uint32_t *local = lists + 1 + n_ranks;
    for (int rank = 0; rank < job->n_pes; rank++) {
        lists[1 + rank] = (uint32_t)rank;
        if (ism_job_shares_host(job, rank))
            local[job->place_of[rank]] = (uint32_t)rank;
        local[job->n_local + job->host_of[rank]]++;
    }
    return lists;
}

static HcclResult find_layer(const char *call, HcclComm handle, uint32_t number, bool has_room,
                             struct layer *layer)
{
    if (!has_room)
        return ism_hccl_refuse_null(call, "the place for a result");
    struct ism_comm *comm;
    const HcclResult result = ism_comm_find(call, handle, &comm);
    if (result != HCCL_SUCCESS)
        return result;
    if (number > NETWORK_LAYER)
        return ism_error(HCCL_E_PARA, "%s: there is no layer %u; use 0 to %d", call, number,
                         NETWORK_LAYER);
    const struct ism_job *job = &comm->job;
    pthread_mutex_lock(&comm->lock);
    if (comm->layers == NULL)
        comm->layers = make_lists(job);
    uint32_t *lists = comm->layers;
    pthread_mutex_unlock(&comm->lock);
    if (lists == NULL)
        return (void)ism_memory_error("the rank graph"), HCCL_E_MEMORY;
    uint32_t *local = lists + 1 + job->n_pes;
    if (number == NETWORK_LAYER)
        *layer = (struct layer){lists + 1, lists[0], lists, 1, COMM_TOPO_CLOS};
    else
        *layer = (struct layer){local, (uint32_t)job->n_local, local + job->n_local,
                                (uint32_t)job->n_hosts,
                                number == HOST_LAYER ? COMM_TOPO_1DMESH : COMM_TOPO_CLOS};
    return HCCL_SUCCESS;
}

HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t **ranks,
                                        uint32_t *count)
{
    struct layer found;
    const HcclResult result =
        find_layer(__func__, comm, layer, ranks != NULL && count != NULL, &found);
    if (result == HCCL_SUCCESS) {
        *ranks = found.ranks;
        *count = found.n_ranks;
    }
    return result;
}

HcclResult HcclRankGraphGetRankSizeByLayer(HcclComm comm, uint32_t layer, uint32_t *count)
{
    struct layer found;
    const HcclResult result = find_layer(__func__, comm, layer, count != NULL, &found);
    if (result == HCCL_SUCCESS)
        *count = found.n_ranks;
    return result;
}

HcclResult HcclRankGraphGetTopoTypeByLayer(HcclComm comm, uint32_t layer, CommTopo *topology)
{
    struct layer found;
    const HcclResult result = find_layer(__func__, comm, layer, topology != NULL, &found);
    if (result == HCCL_SUCCESS)
        *topology = found.topology;
    return result;
}

HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t **sizes,
                                               uint32_t *count)
{
    struct layer found;
    const HcclResult result =
        find_layer(__func__, comm, layer, sizes != NULL && count != NULL, &found);
    if (result == HCCL_SUCCESS) {
        *sizes = found.sizes;
        *count = found.n_instances;
    }
    return result;
}

HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t src_rank,
                                 uint32_t dst_rank, CommLink **links, uint32_t *count)
{
    if (links == NULL || count == NULL)
        return ism_hccl_refuse_null(__func__, links == NULL ? "links" : "count");
    struct ism_comm *found;
    const HcclResult result = ism_comm_find(__func__, comm, &found);
    if (result != HCCL_SUCCESS)
        return result;
    const uint32_t n_ranks = (uint32_t)found->job.n_pes;
    if (layer > NETWORK_LAYER || src_rank >= n_ranks || dst_rank >= n_ranks)
        return ism_error(
            HCCL_E_PARA,
            "%s: layer %u from rank %u to rank %u; use layers 0 to %d and ranks 0 to %u", __func__,
            layer, src_rank, dst_rank, NETWORK_LAYER, n_ranks - 1);

    const bool on_one_host = found->job.host_of[src_rank] == found->job.host_of[dst_rank];
    struct pair *pair = NULL;
    enum ism_status status = ISM_OK;
    if (src_rank != dst_rank && layer == (on_one_host ? HOST_LAYER : NETWORK_LAYER)) {
        pthread_mutex_lock(&found->lock);
        status = find_pair(found, (const uint32_t[]){src_rank, dst_rank}, on_one_host, &pair);
        pthread_mutex_unlock(&found->lock);
    }
    if (status == ISM_OK) {
        *links = pair != NULL ? pair->links : NULL;
        *count = pair != NULL ? pair->count : 0;
    }
    return ism_hccl_result(status);
}

HcclResult ism_graph_link_of(const char *call, const struct ism_comm *comm,
                             const HcclChannelDesc *desc, uint32_t index, int *link)
{
    struct stamp stamp;
    memcpy(&stamp, desc->localEndpoint.commAddr.raws + STAMP_OFFSET, sizeof stamp);
    *link = ISM_ANY_LINK;
    if (stamp.magic != STAMP_MAGIC)
        return HCCL_SUCCESS;
    const uint32_t own = (uint32_t)comm->job.pe;
    if ((stamp.rank != own || stamp.other_rank != desc->remoteRank) &&
        (stamp.rank != desc->remoteRank || stamp.other_rank != own))
        return ism_error(HCCL_E_PARA,
                         "%s: descriptor %u has the endpoints of a link between ranks %u and %u; "
                         "copy those of a link from rank %u to rank %u",
                         call, index, stamp.rank, stamp.other_rank, own, desc->remoteRank);
    *link = stamp.link;
    return HCCL_SUCCESS;
}
