/* Exposed regions, their registration with RDMA devices, and reads and writes in place. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "transport/ucx/internal.h"

enum {
    ZERO_COPY_MIN = 32 << 10,
    PRIVATE_ZERO_COPY_MIN = 256 << 10, /* a buffer that has to be registered first */
    POPULATE_WRITE = 23                /* MADV_POPULATE_WRITE, which older headers lack */
};

/* What a peer needs to reach a segment. A region's are published together, each followed by the
 * keys of its links. */
struct description {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
    uint32_t key_sizes[ISM_MAX_LINKS];
};

struct ism_segment {
    struct ism_segment *next;
    unsigned region;
    bool pinned;
    struct description description;
    ucp_mem_h handles[ISM_MAX_LINKS];
    void *keys[ISM_MAX_LINKS];
};

struct ism_remote_segment {
    struct ism_remote_segment *next;
    unsigned region;
    struct description description;
    ucp_rkey_h unpacked[ISM_MAX_LINKS];
    char keys[];
};

struct piece {
    struct ism_endpoint *endpoint;
    struct ism_transfer *transfer;
    size_t size;
    ucp_mem_h pinned;
    unsigned requests;
    bool failed;
};

static ucs_status_t pin(const struct ism_link *link, void *address, size_t size, ucp_mem_h *handle)
{
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                         .address = address,
                                         .length = size};
    ucp_mem_h result;
    const ucs_status_t status = ism_ucx.ucp_mem_map(link->context, &params, &result);
    if (status == UCS_OK)
        *handle = result;
    return status;
}

static void free_segment(const struct ism_net *net, struct ism_segment *segment)
{
    for (unsigned i = 0; i < net->n_links; i++) {
        if (segment->keys[i] != NULL)
            ism_ucx.ucp_rkey_buffer_release(segment->keys[i]);
        if (segment->handles[i] != NULL)
            ism_ucx.ucp_mem_unmap(net->links[i].context, segment->handles[i]);
    }
    free(segment);
}

/* UCX registers memory for writing only. So a read-only segment gets no keys, and goes in packets.
 */
static enum ism_status add_segment(struct ism_net *net, unsigned region, struct ism_span memory,
                                   size_t offset)
{
    char *base = memory.base;
    const size_t size = memory.size - offset;
    struct ism_segment *segment = calloc(1, sizeof *segment);
    if (segment == NULL)
        return ism_memory_error("a registered segment");
    segment->region = region;
    segment->description =
        (struct description){.offset = offset, .size = size, .address = (uintptr_t)(base + offset)};
    segment->pinned = memory.writable;
    for (unsigned i = 0; i < net->n_links && segment->pinned; i++) {
        const struct ism_link *link = &net->links[i];
        if (link->worker == NULL || !link->device.rdma)
            continue;
        if (ism_pinning_check(link, size) != ISM_OK) {
            free_segment(net, segment);
            return ISM_ERR_NO_MEMORY;
        }
        size_t key_size = 0;
        ucs_status_t status = pin(link, base + offset, size, &segment->handles[i]);
        if (status == UCS_OK)
            status = ism_ucx.ucp_rkey_pack(link->context, segment->handles[i], &segment->keys[i],
                                           &key_size);
        if (status != UCS_OK) {
            char buffer[160];
            struct ism_text hint = ism_text_over(buffer, sizeof buffer);
            ism_add_locked_memory_hint(&hint);
            free_segment(net, segment);
            return ism_error(ISM_ERR_NO_MEMORY, "cannot register %s of memory with %s (%s)%s",
                             ism_size_text(size).text, link->device.name,
                             ism_ucx.ucs_status_string(status), buffer);
        }
        segment->description.key_sizes[i] = (uint32_t)key_size;
    }
    /* Verbs hides registered memory from a forked child, lest a copy-on-write move it. That cannot
     * happen to a shared mapping, and a child needs the program's variables. */
    if (region < ISM_SHARED_REGIONS)
        madvise(base + offset, size, MADV_DOFORK);
    segment->next = net->segments;
    net->segments = segment;
    return ISM_OK;
}

struct key_name {
    char text[32];
};

static struct key_name key_name(unsigned region)
{
    struct key_name name;
    snprintf(name.text, sizeof name.text, ISM_REGION_KEYS_FORMAT, region);
    return name;
}

static size_t keys_size(const struct description *description, unsigned n_links)
{
    size_t size = 0;
    for (unsigned i = 0; i < n_links; i++)
        size += description->key_sizes[i];
    return size;
}

/* With the lock for exposing alone, under which the segments do not change. */
static enum ism_status publish_keys(const struct ism_net *net, unsigned region)
{
    size_t size = 0;
    for (const struct ism_segment *at = net->segments; at != NULL; at = at->next)
        if (at->region == region)
            size += sizeof at->description + keys_size(&at->description, ISM_MAX_LINKS);
    char *value = malloc(size + 1);
    if (value == NULL)
        return ism_memory_error("the keys of registered memory");
    char *cursor = value;
    for (const struct ism_segment *at = net->segments; at != NULL; at = at->next) {
        if (at->region != region)
            continue;
        cursor = mempcpy(cursor, &at->description, sizeof at->description);
        for (unsigned i = 0; i < ISM_MAX_LINKS; i++)
            if (at->keys[i] != NULL)
                cursor = mempcpy(cursor, at->keys[i], at->description.key_sizes[i]);
    }
    const enum ism_status status =
        ism_control_publish(net->config.control, key_name(region).text, value, size);
    free(value);
    return status;
}

static enum ism_status extend(struct ism_net *net, unsigned region, struct ism_span memory)
{
    if (region >= net->n_regions) {
        const size_t count = ism_max(region + 1, 2 * net->n_regions);
        struct ism_span *regions = realloc(net->regions, count * sizeof *regions);
        if (regions == NULL)
            return ism_memory_error("the table of exposed memory");
        memset(regions + net->n_regions, 0, (count - net->n_regions) * sizeof *regions);
        net->regions = regions;
        net->n_regions = count;
    }
    struct ism_span *exposed = &net->regions[region];
    if (exposed->size != 0 && exposed->base != memory.base)
        return ism_error(ISM_ERR_INVALID, "region %u is already exposed at %p", region,
                         (void *)exposed->base);
    if (memory.size <= exposed->size)
        return ISM_OK;
    const enum ism_status status =
        net->has_rdma ? add_segment(net, region, memory, exposed->size) : ISM_OK;
    if (status == ISM_OK)
        *exposed = memory;
    return status;
}

enum ism_status ism_net_expose(struct ism_network *network, unsigned region, struct ism_span memory)
{
    struct ism_net *net = (struct ism_net *)network;
    if (region >= ISM_MAX_REGIONS)
        return ism_error(ISM_ERR_LIMIT, "a PE can expose at most %d regions of memory",
                         ISM_MAX_REGIONS);
    pthread_mutex_lock(&net->expose_lock);
    ism_net_lock(net);
    enum ism_status status = extend(net, region, memory);
    ism_net_unlock(net);
    if (status == ISM_OK && net->has_rdma)
        status = publish_keys(net, region);
    pthread_mutex_unlock(&net->expose_lock);
    return status;
}

static const struct ism_segment *local_segment(const struct ism_net *net, const void *address)
{
    const struct ism_segment *at = net->segments;
    while (at != NULL &&
           (!at->pinned || (uintptr_t)address - at->description.address >= at->description.size))
        at = at->next;
    return at;
}

static struct ism_remote_segment *remote_segment(const struct ism_peer *peer,
                                                 struct ism_place place)
{
    struct ism_remote_segment *at = peer->segments;
    while (at != NULL && (at->region != place.region ||
                          place.offset - at->description.offset >= at->description.size))
        at = at->next;
    return at;
}

static void adopt_keys(struct ism_net *net, struct ism_peer *peer, unsigned region,
                       const char *value, size_t size)
{
    struct description description;
    while (size >= sizeof description) {
        memcpy(&description, value, sizeof description);
        const size_t keys = keys_size(&description, ISM_MAX_LINKS);
        if (keys > size - sizeof description)
            return;
        if (remote_segment(peer, ism_place_at(region, description.offset)) == NULL) {
            struct ism_remote_segment *segment =
                ism_net_checked(net, calloc(1, sizeof *segment + keys));
            segment->region = region;
            segment->description = description;
            memcpy(segment->keys, value + sizeof description, keys);
            segment->next = peer->segments;
            peer->segments = segment;
        }
        value += sizeof description + keys;
        size -= sizeof description + keys;
    }
}

bool ism_zero_copy_prepare(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                           const struct ism_transfer *transfer)
{
    const size_t size = transfer->remaining;
    const struct ism_endpoint *endpoint =
        transfer->endpoint != NULL ? transfer->endpoint : peer->best;
    if (!endpoint->link->device.rdma || size < ZERO_COPY_MIN ||
        (size < PRIVATE_ZERO_COPY_MIN && local_segment(net, transfer->local) == NULL))
        return false;
    const struct ism_place last = ism_place_plus(transfer->head.record.place, size - 1);
    if (remote_segment(peer, last) != NULL)
        return true;

    /* Memory that was never exposed has no keys; packets then let its owner say so. */
    void *value;
    size_t value_size;
    ism_net_unlock(net);
    const enum ism_status status = ism_control_lookup(
        net->config.control, call.pe, key_name(last.region).text, ISM_SECOND, &value, &value_size);
    ism_net_lock(net);
    if (status != ISM_OK)
        return false;
    adopt_keys(net, peer, last.region, value, value_size);
    free(value);
    return true;
}

static ucp_rkey_h key_for(struct ism_endpoint *endpoint, struct ism_remote_segment *segment)
{
    const unsigned index = endpoint->remote_link;
    if (segment->unpacked[index] != NULL || segment->description.key_sizes[index] == 0)
        return segment->unpacked[index];
    ucp_rkey_h key;
    const ucs_status_t status = ism_ucx.ucp_ep_rkey_unpack(
        endpoint->ucp_ep, segment->keys + keys_size(&segment->description, index), &key);
    if (status != UCS_OK) {
        ism_endpoint_fail(endpoint, ism_ucx.ucs_status_string(status));
        return NULL;
    }
    return segment->unpacked[index] = key;
}

/* UCX registers memory for writing, and complains about a constant. So the kernel is asked first,
 * where it knows how to answer. */
static bool pin_private(struct ism_link *link, char *address, size_t size, ucp_mem_h *handle)
{
    const size_t inside = (uintptr_t)address % (size_t)getpagesize();
    if (link->cannot_pin || (madvise(address - inside, size + inside, POPULATE_WRITE) != 0 &&
                             madvise(address - inside, 0, POPULATE_WRITE) == 0))
        return false;
    if (pin(link, address, size, handle) == UCS_OK)
        return true;
    char buffer[160];
    struct ism_text hint = ism_text_over(buffer, sizeof buffer);
    ism_add_locked_memory_hint(&hint);
    ism_log(ISM_LOG_WARN, "cannot register a private buffer with %s, so such buffers are copied%s",
            link->device.name, buffer);
    link->cannot_pin = true;
    return false;
}

static struct ism_meter *meter_of(const struct piece *piece)
{
    const bool reads = piece->transfer->head.record.kind == ISM_RECORD_GET;
    return &piece->endpoint->meters[reads ? ISM_INWARD : ISM_OUTWARD];
}

/* A piece that has failed never completes its transfer: the job is about to end. */
static void finish_request(struct piece *piece, ucs_status_t status)
{
    if (status != UCS_OK) {
        piece->failed = true;
        ism_endpoint_fail(piece->endpoint, ism_ucx.ucs_status_string(status));
    }
    if (--piece->requests != 0)
        return;
    if (piece->pinned != NULL)
        ism_ucx.ucp_mem_unmap(piece->endpoint->link->context, piece->pinned);
    if (!piece->failed) {
        piece->endpoint->zero_copy_bytes -= piece->size;
        ism_meter_finish(meter_of(piece), piece->size);
        ism_transfer_piece_done(piece->transfer);
    }
    free(piece);
}

static void on_request(void *request, ucs_status_t status, void *piece)
{
    finish_request(piece, status);
    ism_ucx.ucp_request_free(request);
}

/* A write is complete only after a flush. */
static void post(struct piece *piece, ucp_mem_h handle, uint64_t remote, ucp_rkey_h key)
{
    ucp_ep_h ucp_ep = piece->endpoint->ucp_ep;
    char *local = piece->transfer->local;
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 UCP_OP_ATTR_FIELD_MEMH,
                                 .cb.send = on_request,
                                 .user_data = piece,
                                 .memh = handle};
    const bool reads = piece->transfer->head.record.kind == ISM_RECORD_GET;
    const unsigned count = reads ? 1 : 2;
    ucs_status_ptr_t requests[2];
    piece->requests = count + 1;
    if (reads) {
        requests[0] = ism_ucx.ucp_get_nbx(ucp_ep, local, piece->size, remote, key, &param);
    } else {
        requests[0] = ism_ucx.ucp_put_nbx(ucp_ep, local, piece->size, remote, key, &param);
        param.op_attr_mask &= ~(uint32_t)UCP_OP_ATTR_FIELD_MEMH;
        requests[1] = ism_ucx.ucp_ep_flush_nbx(ucp_ep, &param);
    }
    ucs_status_t status = UCS_OK;
    for (unsigned i = 0; i < count; i++) {
        if (UCS_PTR_IS_PTR(requests[i]))
            continue;
        piece->requests--;
        if (status == UCS_OK)
            status = UCS_PTR_STATUS(requests[i]);
    }
    finish_request(piece, status);
}

size_t ism_zero_copy_start(struct ism_endpoint *endpoint, struct ism_transfer *transfer,
                           size_t size)
{
    struct ism_net *net = endpoint->link->net;
    const struct ism_place place = transfer->head.record.place;
    struct ism_remote_segment *theirs = remote_segment(endpoint->peer, place);
    ucp_rkey_h key =
        theirs != NULL && ism_endpoint_connect(endpoint) ? key_for(endpoint, theirs) : NULL;
    if (key == NULL)
        return 0;
    const size_t inside = place.offset - theirs->description.offset;
    size = ism_min(size, theirs->description.size - inside);

    const struct ism_segment *ours = local_segment(net, transfer->local);
    ucp_mem_h pinned = NULL;
    if (ours != NULL)
        size = ism_min(size, ours->description.address + ours->description.size -
                                 (uintptr_t)transfer->local);
    else if (!pin_private(endpoint->link, transfer->local, size, &pinned))
        return 0;

    struct piece *piece = ism_net_checked(net, malloc(sizeof *piece));
    *piece =
        (struct piece){.endpoint = endpoint, .transfer = transfer, .size = size, .pinned = pinned};
    endpoint->zero_copy_bytes += size;
    ism_meter_start(meter_of(piece), size);
    net->watching = true;
    post(piece, ours != NULL ? ours->handles[endpoint->link->index] : pinned,
         theirs->description.address + inside, key);
    return size;
}

void ism_memory_close(struct ism_net *net)
{
    for (struct ism_peer *peer = net->all; peer != NULL; peer = peer->next) {
        for (struct ism_remote_segment *at = peer->segments, *next; at != NULL; at = next) {
            next = at->next;
            for (unsigned i = 0; i < net->n_links; i++)
                if (at->unpacked[i] != NULL)
                    ism_ucx.ucp_rkey_destroy(at->unpacked[i]);
            free(at);
        }
    }
    for (struct ism_segment *at = net->segments, *next; at != NULL; at = next) {
        next = at->next;
        free_segment(net, at);
    }
    free(net->regions);
}
