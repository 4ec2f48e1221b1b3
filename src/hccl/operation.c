#include "hccl/operation.h"

#include "base/clock.h"
#include "base/copy.h"
#include "core/trace.h"
#include "hccl/graph.h"

static struct ism_call network_call(const struct ism_hccl_task *operation)
{
    const struct ism_hccl_channel *channel = operation->channel;
    const bool on_link = channel->link != ISM_ANY_LINK;
    return (struct ism_call){.name = operation->call,
                             .pe = channel->peer,
                             .nonblocking = operation->nonblocking,
                             .by_network = true,
                             .on_link = on_link,
                             .link = on_link ? (uint8_t)channel->link : 0};
}

static enum ism_status transfer_by_network(const struct ism_hccl_task *operation)
{
    struct ism_network *network = operation->comm->network;
    const struct ism_access *access = &operation->access;
    const unsigned region = access->region->number;
    const struct ism_place place = ism_place_at(
        region, access->offset + (region == ISM_REGION_HEAP ? operation->comm->buffer_offset : 0));
    const struct ism_call call = network_call(operation);
    return access->writes ? network->ops->put(network, call, place, access->local, access->size)
                          : network->ops->get(network, call, access->local, place, access->size);
}

/* Unlike a peer's, ranges of one process may overlap. */
static void copy_here(void *dest, const void *source, size_t size)
{
    if ((uintptr_t)dest - (uintptr_t)source < size || (uintptr_t)source - (uintptr_t)dest < size)
        memmove(dest, source, size);
    else
        ism_copy(dest, source, size);
}

static enum ism_status transfer(const struct ism_hccl_task *operation)
{
    struct ism_hccl_channel *channel = operation->channel;
    const struct ism_access *access = &operation->access;
    if (channel->by_network)
        return transfer_by_network(operation);
    char *remote;
    if (access->region->number == ISM_REGION_HEAP)
        remote = ism_channel_peer_buffer(channel) + access->offset;
    else if (channel->peer == operation->comm->job.pe)
        remote = (char *)(uintptr_t)(access->region->address + access->offset);
    else
        return ism_neighbour_access(operation->call, operation->comm, channel->peer,
                                    &channel->peer_is_open, *access);
    copy_here(access->writes ? remote : access->local, access->writes ? access->local : remote,
              access->size);
    return ISM_OK;
}

static enum ism_status record(const struct ism_hccl_task *operation)
{
    const struct ism_hccl_channel *channel = operation->channel;
    const struct ism_job *job = &operation->comm->job;
    if (channel == NULL || !channel->by_network) {
        /* Pairs with the acquire in take_record, whose caller goes on to use the earlier data. */
        atomic_fetch_add_explicit(operation->notify.recorded, 1, memory_order_release);
        ism_bell_ring(job->bells[channel != NULL ? channel->peer : job->pe]);
        return ISM_OK;
    }
    struct ism_network *network = operation->comm->network;
    const size_t offset =
        ism_notifies_offset(job->pe, channel->mode) + operation->notify.index * sizeof(uint64_t);
    const struct ism_atomic add = {.op = ISM_ATOMIC_ADD, .width = sizeof(uint64_t), .operand = 1};
    return network->ops->atomic(network, network_call(operation),
                                ism_place_at(ISM_REGION_HEAP, offset), &add, NULL);
}

/* Several threads may wait on one notify; each record goes to one of them. */
static bool take_record(const struct ism_hccl_task *operation)
{
    uint64_t taken = *operation->notify.taken;
    while (taken < atomic_load_explicit(operation->notify.recorded, memory_order_acquire))
        if (atomic_compare_exchange_weak(operation->notify.taken, &taken, taken + 1))
            return true;
    return false;
}

static void explain(const void *subject, struct ism_text *text)
{
    const struct ism_hccl_task *operation = subject;
    ism_text_add(text, "for a record on notify %u", operation->notify.index);
}

static enum ism_status report_silence(const struct ism_hccl_task *operation)
{
    char buffer[32];
    struct ism_text sender = ism_text_over(buffer, sizeof buffer);
    if (operation->channel != NULL)
        ism_text_add(&sender, "rank %d", operation->channel->peer);
    else
        ism_text_add(&sender, "another thread");
    return ism_error(ISM_ERR_TIMEOUT,
                     "%s: no record came from %s on notify %u within %u s; match each wait with a "
                     "record, or wait longer",
                     operation->call, buffer, operation->notify.index, operation->notify.seconds);
}

static enum ism_status await_record(const struct ism_hccl_task *operation)
{
    if (take_record(operation))
        return ISM_OK;
    const uint64_t seconds = operation->notify.seconds;
    const uint64_t deadline = seconds == 0 ? UINT64_MAX : ism_now() + seconds * ISM_SECOND;
    struct ism_waits *waits = &operation->comm->job.waits;
    struct ism_wait wait =
        ism_wait_begin(waits, operation->call,
                       operation->channel != NULL ? operation->channel->peer : ISM_NO_PEER);
    wait.bell = waits->bell;
    wait.explain = explain;
    wait.subject = operation;
    bool taken = false;
    while (!taken && (wait.stage == ISM_WAIT_SPINNING || ism_now() < deadline) &&
           ism_wait_pause(&wait))
        taken = take_record(operation);
    const enum ism_status status = ism_wait_end(&wait);
    return taken || status != ISM_OK ? status : report_silence(operation);
}

static enum ism_status perform(const struct ism_hccl_task *operation)
{
    if (ism_operation_lingers(operation) && !operation->nonblocking) {
        struct ism_network *network = operation->comm->network;
        network->ops->fence(network, operation->call);
    }
    switch (operation->kind) {
    case ISM_OPERATION_TRANSFER:
        return transfer(operation);
    case ISM_OPERATION_RECORD:
        return record(operation);
    case ISM_OPERATION_WAIT:
        return await_record(operation);
    case ISM_OPERATION_COPY:
        copy_here(operation->copy.dest, operation->copy.source, operation->copy.size);
        break;
    }
    return ISM_OK;
}

enum ism_status ism_operation_run(const struct ism_hccl_task *operation)
{
    const struct ism_job *job = &operation->comm->job;
    const uint64_t start = ism_trace_begin(job);
    const enum ism_status status = perform(operation);
    struct ism_traffic traffic = {.peer = operation->channel != NULL ? operation->channel->peer
                                                                     : ISM_NO_PEER};
    if (operation->kind == ISM_OPERATION_TRANSFER)
        *(operation->access.writes ? &traffic.sent : &traffic.fetched) = operation->access.size;
    ism_trace_end(job, operation->call, start, traffic);
    return status;
}
