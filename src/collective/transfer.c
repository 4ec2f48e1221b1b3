#include "collective/transfer.h"

#include "base/copy.h"
#include "base/log.h"
#include "collective/sync.h"
#include "core/address.h"

static struct ism_call call_to(struct ism_pair pair, bool nonblocking)
{
    return (struct ism_call){
        .name = pair.call, .pe = pair.pe, .nonblocking = nonblocking, .by_network = true};
}

enum ism_status ism_pair_put(struct ism_pair pair, struct ism_place dest, const void *source,
                             size_t size)
{
    if (size == 0)
        return ISM_OK;
    const struct ism_job *job = pair.team->job;
    const uint64_t start = ism_trace_begin(job);
    char *mapped = ism_place_pointer(job, dest, pair.pe);
    enum ism_status status = ISM_OK;
    if (mapped == NULL)
        status = job->network->ops->put(job->network, call_to(pair, false), dest, source, size);
    else if (mapped != source)
        ism_copy(mapped, source, size);
    ism_trace_end(job, "collective put", start,
                  (struct ism_traffic){.peer = pair.pe, .sent = size});
    return status;
}

static enum ism_status get(struct ism_pair pair, void *dest, struct ism_place source, size_t size,
                           bool nonblocking)
{
    if (size == 0)
        return ISM_OK;
    const struct ism_job *job = pair.team->job;
    const uint64_t start = ism_trace_begin(job);
    const char *mapped = ism_place_pointer(job, source, pair.pe);
    enum ism_status status = ISM_OK;
    if (mapped == NULL)
        status =
            job->network->ops->get(job->network, call_to(pair, nonblocking), dest, source, size);
    else if (mapped != dest)
        ism_copy(dest, mapped, size);
    ism_trace_end(job, "collective get", start,
                  (struct ism_traffic){.peer = pair.pe, .fetched = size});
    return status;
}

enum ism_status ism_pair_get(struct ism_pair pair, void *dest, struct ism_place source, size_t size)
{
    return get(pair, dest, source, size, false);
}

enum ism_status ism_pair_start_get(struct ism_pair pair, void *dest, struct ism_place source,
                                   size_t size)
{
    return get(pair, dest, source, size, true);
}

enum ism_status ism_pair_quiet(struct ism_pair pair)
{
    struct ism_network *network = pair.team->job->network;
    return network->ops->quiet(network, call_to(pair, false));
}

enum ism_status ism_pair_send(struct ism_pair pair, const void *data, size_t size)
{
    struct ism_network *network = pair.team->job->network;
    return network->ops->send(network, call_to(pair, false), pair.team->id, data, size);
}

struct ism_message *ism_pair_receive(struct ism_pair pair)
{
    struct ism_job *job = pair.team->job;
    struct ism_wait wait = ism_wait_begin(&job->waits, pair.call, pair.pe);
    struct ism_message *message;
    do
        message = job->network->ops->receive(job->network, pair.pe, pair.team->id);
    while (message == NULL && ism_wait_pause(&wait));
    (void)ism_wait_end(&wait);
    return message;
}

void ism_pair_discard(struct ism_pair pair, struct ism_message *message)
{
    struct ism_network *network = pair.team->job->network;
    network->ops->discard(network, message);
}

enum ism_status ism_pair_expect(struct ism_pair pair, size_t size, struct ism_message **message)
{
    *message = ism_pair_receive(pair);
    if (*message == NULL)
        return ISM_ERR_CANCELLED;
    const size_t received = (*message)->size;
    if (received == size)
        return ISM_OK;
    ism_pair_discard(pair, *message);
    return ism_error(ISM_ERR_MISMATCH,
                     "%s: PE %d sent %zu bytes where %zu were due, so it is in another call; run "
                     "with ISOMEM_CHECKS=on to learn which",
                     pair.call, pair.pe, received, size);
}

enum ism_status ism_pair_send_place(struct ism_pair pair, struct ism_place place)
{
    return ism_pair_send(pair, &place, sizeof place);
}

enum ism_status ism_pair_await_place(struct ism_pair pair, struct ism_place *place)
{
    struct ism_message *message;
    const enum ism_status status = ism_pair_expect(pair, sizeof *place, &message);
    if (status != ISM_OK)
        return status;
    *place = *(const struct ism_place *)message->data;
    ism_pair_discard(pair, message);
    return ISM_OK;
}

enum ism_status ism_pair_announce(struct ism_pair pair)
{
    return ism_pair_send_place(pair, ism_place_at(0, 0));
}

enum ism_status ism_pair_await_arrival(struct ism_pair pair)
{
    struct ism_place unused;
    return ism_pair_await_place(pair, &unused);
}

enum ism_status ism_spread_on_host(struct ism_team *team, const char *call, struct ism_place dest,
                                   size_t size)
{
    if (team->n_local == 1)
        return ISM_OK;
    const struct ism_pair leader = {team, call, team->members[0].pe};
    enum ism_status status = ism_sync_on_host(team, call);
    if (status == ISM_OK && team->local_rank != 0)
        status = ism_pair_get(leader, ism_own_pointer(team->job, dest), dest, size);
    return status != ISM_OK ? status : ism_sync_on_host(team, call);
}
