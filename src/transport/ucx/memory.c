/* Exposed regions, their registration with RDMA devices, and the keys to those of peers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/proc.h"
#include "transport/ucx/internal.h"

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
    struct description description;
    ucp_rkey_h unpacked[ISM_MAX_LINKS];
    uint32_t generations[ISM_MAX_LINKS]; /* of the connections that those are for */
    char keys[];
};

ucs_status_t ism_link_pin(const struct ism_link *link, void *address, size_t size,
                          ucp_mem_h *handle)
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

static bool may_be_private(const struct ism_net *net, unsigned region)
{
    return region < ISM_SHARED_REGIONS && (net->config.private_regions >> region & 1) != 0;
}

/* Constants or a guard page may lie among a program's variables. */
static bool has_closed_pages(const struct ism_net *net, unsigned region, struct ism_span memory)
{
    bool writable;
    return may_be_private(net, region) &&
           (ism_proc_readable(memory.base, memory.size, &writable) < memory.size || !writable);
}

/* Before Linux 5.9, a write after a fork would part a private page from the adapter. */
static bool fork_would_move(const struct ism_net *net, unsigned region)
{
    struct utsname system;
    return may_be_private(net, region) && uname(&system) == 0 &&
           strverscmp(system.release, "5.9") < 0;
}

/* UCX registers memory for writing only. A segment without keys is reached in packets. */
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
    segment->pinned =
        memory.writable && !fork_would_move(net, region) && !has_closed_pages(net, region, memory);
    for (unsigned i = 0; i < net->n_links && segment->pinned; i++) {
        const struct ism_link *link = &net->links[i];
        if (link->worker == NULL || !link->device.rdma)
            continue;
        if (ism_pinning_check(link, size) != ISM_OK) {
            free_segment(net, segment);
            return ISM_ERR_NO_MEMORY;
        }
        size_t key_size = 0;
        ucs_status_t status = ism_link_pin(link, base + offset, size, &segment->handles[i]);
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
     * happen to these regions, and a child needs the program's variables. */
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

ucp_mem_h ism_link_find_pin(const struct ism_link *link, const void *address, size_t *size)
{
    for (const struct ism_segment *at = link->net->segments; at != NULL; at = at->next) {
        const uint64_t inside = (uintptr_t)address - at->description.address;
        if (at->pinned && inside < at->description.size) {
            *size = ism_min(*size, at->description.size - inside);
            return at->handles[link->index];
        }
    }
    return NULL;
}

static struct ism_remote_segment *remote_segment(const struct ism_peer *peer,
                                                 struct ism_place place)
{
    struct ism_remote_segment *at =
        place.region < peer->n_regions ? peer->segments[place.region] : NULL;
    while (at != NULL && place.offset - at->description.offset >= at->description.size)
        at = at->next;
    return at;
}

static void make_room_for_region(struct ism_net *net, struct ism_peer *peer, unsigned region)
{
    if (region < peer->n_regions)
        return;
    const size_t count = ism_max(region + 1, 2 * peer->n_regions);
    const size_t entry = sizeof(struct ism_remote_segment *);
    peer->segments = ism_net_checked(net, realloc(peer->segments, count * entry));
    memset(peer->segments + peer->n_regions, 0, (count - peer->n_regions) * entry);
    peer->n_regions = count;
}

static void adopt_keys(struct ism_net *net, struct ism_peer *peer, unsigned region,
                       const char *value, size_t size)
{
    make_room_for_region(net, peer, region);
    struct description description;
    while (size >= sizeof description) {
        memcpy(&description, value, sizeof description);
        const size_t keys = keys_size(&description, ISM_MAX_LINKS);
        if (keys > size - sizeof description)
            return;
        if (remote_segment(peer, ism_place_at(region, description.offset)) == NULL) {
            struct ism_remote_segment *segment =
                ism_net_checked(net, calloc(1, sizeof *segment + keys));
            segment->description = description;
            memcpy(segment->keys, value + sizeof description, keys);
            segment->next = peer->segments[region];
            peer->segments[region] = segment;
        }
        value += sizeof description + keys;
        size -= sizeof description + keys;
    }
}

bool ism_peer_learn_keys(struct ism_net *net, struct ism_call call, struct ism_peer *peer,
                         struct ism_place place)
{
    if (remote_segment(peer, place) != NULL)
        return true;

    /* Memory that was never exposed has no keys; packets then let its owner say so. */
    void *value;
    size_t value_size;
    ism_net_unlock(net);
    const enum ism_status status = ism_control_lookup(
        net->config.control, call.pe, key_name(place.region).text, ISM_SECOND, &value, &value_size);
    ism_net_lock(net);
    if (status != ISM_OK)
        return false;
    adopt_keys(net, peer, place.region, value, value_size);
    free(value);
    return true;
}

ucp_rkey_h ism_endpoint_find_key(struct ism_endpoint *endpoint, struct ism_place place,
                                 uint64_t *address, size_t *size)
{
    struct ism_remote_segment *segment = remote_segment(endpoint->peer, place);
    if (segment == NULL || segment->description.key_sizes[endpoint->remote_link] == 0 ||
        !ism_endpoint_connect(endpoint))
        return NULL;
    const struct ism_link_connection *connection = &endpoint->connection;
    const unsigned index = endpoint->link->index;
    if (segment->unpacked[index] == NULL || segment->generations[index] != connection->generation) {
        ucp_rkey_h key;
        const ucs_status_t status = ism_ucx.ucp_ep_rkey_unpack(
            connection->ucp_ep,
            segment->keys + keys_size(&segment->description, endpoint->remote_link), &key);
        if (status != UCS_OK) {
            ism_endpoint_fail(endpoint, ism_ucx.ucs_status_string(status));
            return NULL;
        }
        if (segment->unpacked[index] != NULL)
            ism_ucx.ucp_rkey_destroy(segment->unpacked[index]);
        segment->unpacked[index] = key;
        segment->generations[index] = connection->generation;
    }
    const size_t inside = place.offset - segment->description.offset;
    *address = segment->description.address + inside;
    *size = ism_min(*size, segment->description.size - inside);
    return segment->unpacked[index];
}

static void free_remote_segments(const struct ism_net *net, struct ism_remote_segment *first)
{
    for (struct ism_remote_segment *at = first, *next; at != NULL; at = next) {
        next = at->next;
        for (unsigned i = 0; i < net->n_links; i++)
            if (at->unpacked[i] != NULL)
                ism_ucx.ucp_rkey_destroy(at->unpacked[i]);
        free(at);
    }
}

void ism_memory_close(struct ism_net *net)
{
    for (struct ism_peer *peer = net->all; peer != NULL; peer = peer->next) {
        for (size_t region = 0; region < peer->n_regions; region++)
            free_remote_segments(net, peer->segments[region]);
        free(peer->segments);
        for (struct ism_transfer *at = peer->transfers; at != NULL; at = at->next)
            ism_zero_copy_end(at);
    }
    for (struct ism_segment *at = net->segments, *next; at != NULL; at = next) {
        next = at->next;
        free_segment(net, at);
    }
    free(net->regions);
}
