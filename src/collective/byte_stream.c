#include "collective/byte_stream.h"

#include "collective/sync_area.h"
#include "core/operation.h"

#define RING_STEP (32 * ISM_KIB) /* after which the other end can start on it */
#define LARGEST_MESSAGE (512 * ISM_KIB)
#define WINDOW (4 * ISM_MIB) /* so far below the network's own limit that a send never meets it */
#define MESSAGE_COST 64

/* Teams' keys are digests. */
enum {
    KEY_DATA = 1,
    KEY_CONFIRMATION
};

/* Each count's release pairs with the other end's acquire, and hands over the bytes below it. */
struct byte_ring {
    alignas(ISM_LINE_PAIR) _Atomic uint64_t written;
    alignas(ISM_LINE_PAIR) _Atomic uint64_t read;
    alignas(ISM_LINE_PAIR) char bytes[];
};

size_t ism_byte_streams_limit(struct ism_range rings)
{
    return rings.size / (sizeof(struct byte_ring) + ISM_LINE_PAIR);
}

static size_t ring_size(const struct ism_byte_streams *streams)
{
    return streams->rings.size / (size_t)streams->job->n_local / ISM_LINE_PAIR * ISM_LINE_PAIR;
}

static struct byte_ring *ring_between(const struct ism_byte_streams *streams, int from, int to)
{
    const size_t offset =
        streams->rings.offset + (size_t)streams->job->place_of[from] * ring_size(streams);
    return (void *)(streams->job->regions[ISM_REGION_HEAP].mapped[to] + offset);
}

static size_t write_ring(struct ism_byte_streams *streams, const char *data, size_t size)
{
    struct byte_ring *ring = ring_between(streams, streams->job->pe, streams->call.pe);
    const size_t capacity = ring_size(streams) - sizeof *ring;
    const size_t at = streams->written % capacity;
    size = ism_min(ism_min(size, RING_STEP), capacity - at);
    if (streams->written + size - streams->confirmed > capacity)
        streams->confirmed = atomic_load_explicit(&ring->read, memory_order_acquire);
    size = ism_min(size, capacity - (streams->written - streams->confirmed));
    if (size != 0) {
        ism_copy_for_reader(ring->bytes + at, data, size);
        atomic_store_explicit(&ring->written, streams->written + size, memory_order_release);
        ism_bell_ring(streams->job->bells[streams->call.pe]);
    }
    return size;
}

static size_t read_ring(const struct ism_byte_streams *streams, char *data, size_t size)
{
    struct byte_ring *ring = ring_between(streams, streams->call.pe, streams->job->pe);
    const size_t capacity = ring_size(streams) - sizeof *ring;
    const size_t at = streams->read % capacity;
    const size_t ready = atomic_load_explicit(&ring->written, memory_order_acquire) - streams->read;
    size = ism_min(ism_min(size, RING_STEP), ism_min(ready, capacity - at));
    if (size != 0) {
        ism_copy(data, ring->bytes + at, size);
        atomic_store_explicit(&ring->read, streams->read + size, memory_order_release);
        ism_bell_ring(streams->job->bells[streams->call.pe]);
    }
    return size;
}

static bool has_credit(struct ism_byte_streams *streams)
{
    while (streams->spent - streams->confirmed >= WINDOW) {
        struct ism_message *message =
            ism_try_receive(streams->job, streams->call.pe, KEY_CONFIRMATION);
        if (message == NULL)
            return false;
        streams->confirmed = *(const uint64_t *)message->data;
        ism_discard(streams->job, message);
    }
    return true;
}

enum ism_status ism_bytes_write(struct ism_byte_streams *streams, const char *data, size_t size,
                                size_t *moved)
{
    enum ism_status status = ISM_OK;
    if (ism_job_shares_host(streams->job, streams->call.pe)) {
        size = write_ring(streams, data, size);
    } else if (has_credit(streams)) {
        size = ism_min(size, LARGEST_MESSAGE);
        streams->spent += size + MESSAGE_COST;
        status = ism_send(streams->job, streams->call, KEY_DATA, data, size);
    } else {
        size = 0;
    }
    streams->written += size;
    *moved += size;
    return status;
}

static enum ism_status finish_message(struct ism_byte_streams *streams)
{
    streams->consumed += streams->message->size + MESSAGE_COST;
    ism_discard(streams->job, streams->message);
    streams->message = NULL;
    streams->position = 0;
    if (streams->consumed - streams->reported < WINDOW / 4)
        return ISM_OK;
    streams->reported = streams->consumed;
    return ism_send(streams->job, streams->call, KEY_CONFIRMATION, &streams->reported,
                    sizeof streams->reported);
}

enum ism_status ism_bytes_read(struct ism_byte_streams *streams, char *data, size_t size,
                               size_t *moved)
{
    enum ism_status status = ISM_OK;
    if (ism_job_shares_host(streams->job, streams->call.pe)) {
        size = read_ring(streams, data, size);
    } else {
        if (streams->message == NULL)
            streams->message = ism_try_receive(streams->job, streams->call.pe, KEY_DATA);
        if (streams->message == NULL)
            return ISM_OK;
        size = ism_min(size, streams->message->size - streams->position);
        ism_copy(data, (const char *)streams->message->data + streams->position, size);
        streams->position += size;
        if (streams->position == streams->message->size)
            status = finish_message(streams);
    }
    streams->read += size;
    *moved += size;
    return status;
}

void ism_byte_streams_close(struct ism_byte_streams *streams)
{
    if (streams->message != NULL)
        ism_discard(streams->job, streams->message);
    streams->message = NULL;
}
