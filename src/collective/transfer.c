#include "collective/transfer.h"

#include "base/log.h"
#include "collective/sync.h"
#include "core/operation.h"

static struct ism_call call_to(struct ism_pair pair, bool nonblocking)
{
    return (struct ism_call){.name = pair.call, .pe = pair.pe, .nonblocking = nonblocking};
}

static enum ism_status move(struct ism_pair pair, enum ism_operation_kind kind,
                            struct ism_place place, const void *local, size_t size,
                            bool nonblocking)
{
    struct ism_operation operation =
        ism_transfer_of(kind, call_to(pair, nonblocking), place, local, size);
    operation.label = kind == ISM_PUT ? "collective put" : "collective get";
    operation.is_awaited = kind == ISM_PUT;
    return size != 0 ? ism_execute(pair.team->job, &operation) : ISM_OK;
}

enum ism_status ism_pair_put(struct ism_pair pair, struct ism_place dest, const void *source,
                             size_t size)
{
    return move(pair, ISM_PUT, dest, source, size, false);
}

enum ism_status ism_pair_get(struct ism_pair pair, void *dest, struct ism_place source, size_t size)
{
    return move(pair, ISM_GET, source, dest, size, false);
}

enum ism_status ism_pair_start_get(struct ism_pair pair, void *dest, struct ism_place source,
                                   size_t size)
{
    return move(pair, ISM_GET, source, dest, size, true);
}

enum ism_status ism_pair_quiet(struct ism_pair pair)
{
    return ism_quiet_network(pair.team->job, pair.call, pair.pe);
}

enum ism_status ism_pair_send(struct ism_pair pair, const void *data, size_t size)
{
    return ism_send(pair.team->job, call_to(pair, false), pair.team->id, data, size);
}

struct ism_message *ism_pair_receive(struct ism_pair pair)
{
    return ism_receive(pair.team->job, call_to(pair, false), pair.team->id);
}

void ism_pair_discard(struct ism_pair pair, struct ism_message *message)
{
    ism_discard(pair.team->job, message);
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
