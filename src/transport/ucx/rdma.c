/* Reads and writes of a peer's memory by the adapter, with no work for its CPU. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "transport/ucx/internal.h"

enum {
    PRIVATE_PIN_MIN = 256 << 10, /* a smaller buffer is copied sooner than it is registered */
    COPIED_PIECE = ISM_ZERO_COPY_MIN - 4096,
    METERED_MIN = 16 << 10,
    POPULATE_WRITE = 23 /* MADV_POPULATE_WRITE, which older headers lack */
};

struct piece {
    struct ism_endpoint *endpoint;
    struct ism_transfer *transfer;
    struct ism_place place;
    char *local;
    size_t size;
    uint64_t remote;
    ucp_rkey_h key;
    uint32_t generation;
    unsigned requests;
    bool failed;
    bool reads_back; /* that is still to come */
    char last_byte;
};

/* Nobody can tell whether a write on a failed link has landed, and a small one may be a flag that
 * its target has seen and reset. So where it could be repeated it goes in a packet, which counts
 * once. */
bool ism_zero_copy_is_lone(const struct ism_endpoint *endpoint, unsigned kind, size_t size)
{
    if (kind == ISM_RECORD_PUT && size < ISM_ZERO_COPY_MIN &&
        (endpoint->link->net->replays || !endpoint->connection.established))
        return false;
    return ism_endpoint_is_up(endpoint) && ism_peer_is_idle(endpoint->peer);
}

bool ism_zero_copy_prepare(struct ism_net *net, struct ism_call call, struct ism_endpoint *endpoint,
                           const struct ism_transfer *transfer)
{
    const size_t size = transfer->remaining;
    if (!endpoint->link->device.rdma)
        return false;
    const bool pays = size >= PRIVATE_PIN_MIN ||
                      (size >= ISM_ZERO_COPY_MIN &&
                       ism_link_find_pin(endpoint->link, transfer->local, &(size_t){0}) != NULL);
    return (pays || ism_zero_copy_is_lone(endpoint, transfer->head.record.kind, size)) &&
           ism_peer_learn_keys(net, call, endpoint->peer,
                               ism_place_plus(transfer->head.record.place, size - 1));
}

/* UCX registers memory for writing, and complains about a constant. So the kernel is asked first,
 * where it knows how to answer. */
static bool may_write(char *address, size_t size)
{
    const size_t inside = (uintptr_t)address % (size_t)getpagesize();
    return madvise(address - inside, size + inside, POPULATE_WRITE) == 0 ||
           madvise(address - inside, 0, POPULATE_WRITE) != 0;
}

/* All that is left of the buffer, at the link's first piece. NULL if it is to be copied. */
static ucp_mem_h pin_private(struct ism_link *link, struct ism_transfer *transfer)
{
    ucp_mem_h *pin = &transfer->pins[link->index];
    if (*pin != NULL || transfer->is_unpinnable || link->cannot_pin)
        return *pin;
    transfer->is_unpinnable = transfer->remaining < PRIVATE_PIN_MIN ||
                              !ism_may_pin(link->net, transfer->remaining) ||
                              !may_write(transfer->local, transfer->remaining);
    if (transfer->is_unpinnable ||
        ism_link_pin(link, transfer->local, transfer->remaining, pin) == UCS_OK)
        return *pin;
    char buffer[160];
    struct ism_text hint = ism_text_over(buffer, sizeof buffer);
    ism_add_locked_memory_hint(&hint);
    ism_log(ISM_LOG_WARN, "cannot register a private buffer with %s, so such buffers are copied%s",
            link->device.name, buffer);
    link->cannot_pin = true;
    return NULL;
}

void ism_zero_copy_end(struct ism_transfer *transfer)
{
    for (unsigned i = 0; i < transfer->peer->n_usable; i++) {
        const struct ism_link *link = transfer->peer->usable[i]->link;
        if (transfer->pins[link->index] != NULL)
            ism_ucx.ucp_mem_unmap(link->context, transfer->pins[link->index]);
    }
}

/* NULL, with *size limited to what UCX copies rather than registers, or else a registration. */
static ucp_mem_h local_pin(struct ism_link *link, struct ism_transfer *transfer, size_t *size)
{
    if (*size < ISM_ZERO_COPY_MIN || !ism_ucx_uses_registrations())
        return NULL;
    ucp_mem_h pin = ism_link_find_pin(link, transfer->local, size);
    if (pin == NULL)
        pin = pin_private(link, transfer);
    if (pin == NULL)
        *size = COPIED_PIECE;
    return pin;
}

static bool reads(const struct piece *piece)
{
    return piece->transfer->head.record.kind == ISM_RECORD_GET;
}

static struct ism_meter *meter_of(const struct piece *piece)
{
    return &piece->endpoint->meters[reads(piece) ? ISM_INWARD : ISM_OUTWARD];
}

static void finish_piece(struct piece *piece)
{
    struct ism_endpoint *endpoint = piece->endpoint;
    endpoint->link->unfinished--;
    endpoint->zero_copy_bytes -= piece->size;
    if (piece->size >= METERED_MIN)
        ism_meter_finish(meter_of(piece), piece->size);
    if (!piece->failed) {
        endpoint->connection.heard = true;
        endpoint->connection.established |= piece->generation == endpoint->connection.generation;
    } else if (piece->transfer->is_unrepeatable) {
        endpoint->irreplaceable = endpoint->forgotten = UINT64_MAX;
        piece->transfer->pieces++; /* it never ends, but the job will */
    } else {
        *(reads(piece) ? &endpoint->bytes_got : &endpoint->bytes_put) -= piece->size;
        ism_transfer_repeat(piece->transfer, piece->place, piece->local, piece->size);
    }
    ism_transfer_piece_done(piece->transfer);
    free(piece);
}

static void note_status(struct piece *piece, ucs_status_t status)
{
    if (status == UCS_OK)
        return;
    piece->failed = true;
    if (piece->generation == piece->endpoint->connection.generation)
        ism_endpoint_fail(piece->endpoint, ism_ucx.ucs_status_string(status));
}

static void count_request(struct piece *piece, ucs_status_ptr_t request)
{
    if (UCS_PTR_IS_PTR(request))
        piece->requests++;
    else
        note_status(piece, UCS_PTR_STATUS(request));
}

static void on_request(void *request, ucs_status_t status, void *argument);

static ucp_request_param_t parameters(struct piece *piece, ucp_mem_h pin)
{
    return (ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 (pin != NULL ? UCP_OP_ATTR_FIELD_MEMH : 0),
                                 .cb.send = on_request,
                                 .user_data = piece,
                                 .memh = pin};
}

/* A flush says that the peer's adapter has the data, not that it is in memory, so what comes
 * through another adapter could overtake it. A read through the same one pushes it there. */
static void read_back(struct piece *piece)
{
    const struct ism_link_connection *connection = &piece->endpoint->connection;
    piece->reads_back = false;
    piece->failed |= piece->generation != connection->generation || connection->ucp_ep == NULL;
    if (piece->failed)
        return;
    const ucp_request_param_t param = parameters(piece, NULL);
    count_request(piece, ism_ucx.ucp_get_nbx(connection->ucp_ep, &piece->last_byte, 1,
                                             piece->remote + piece->size - 1, piece->key, &param));
}

static void finish_request(struct piece *piece)
{
    if (piece->requests == 1 && piece->reads_back)
        read_back(piece);
    if (--piece->requests == 0)
        finish_piece(piece);
}

static void on_request(void *request, ucs_status_t status, void *argument)
{
    note_status(argument, status);
    finish_request(argument);
    ism_ucx.ucp_request_free(request);
}

static void post(struct piece *piece, ucp_mem_h pin)
{
    ucp_ep_h ucp_ep = piece->endpoint->connection.ucp_ep;
    ucp_request_param_t param = parameters(piece, pin);
    piece->requests = 1;
    if (reads(piece)) {
        count_request(piece, ism_ucx.ucp_get_nbx(ucp_ep, piece->local, piece->size, piece->remote,
                                                 piece->key, &param));
    } else {
        count_request(piece, ism_ucx.ucp_put_nbx(ucp_ep, piece->local, piece->size, piece->remote,
                                                 piece->key, &param));
        param = parameters(piece, NULL);
        count_request(piece, ism_ucx.ucp_ep_flush_nbx(ucp_ep, &param));
    }
    finish_request(piece);
}

size_t ism_zero_copy_start(struct ism_endpoint *endpoint, struct ism_transfer *transfer,
                           size_t size)
{
    struct ism_net *net = endpoint->link->net;
    const struct ism_place place = transfer->head.record.place;
    uint64_t remote;
    ucp_rkey_h key = ism_endpoint_find_key(endpoint, place, &remote, &size);
    if (key == NULL)
        return 0;
    ucp_mem_h pin = local_pin(endpoint->link, transfer, &size);

    struct piece *piece = ism_net_checked(net, malloc(sizeof *piece));
    *piece = (struct piece){.endpoint = endpoint,
                            .transfer = transfer,
                            .place = place,
                            .local = transfer->local,
                            .size = size,
                            .remote = remote,
                            .key = key,
                            .generation = endpoint->connection.generation,
                            .reads_back = transfer->head.record.kind == ISM_RECORD_PUT &&
                                          endpoint->peer->worker_address->n_links > 1};
    endpoint->link->unfinished++;
    endpoint->zero_copy_bytes += size;
    if (size >= METERED_MIN)
        ism_meter_start(meter_of(piece), size);
    net->watching = true;
    post(piece, pin);
    return size;
}
