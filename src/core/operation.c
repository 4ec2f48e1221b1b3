#include "core/operation.h"

#include "base/notify.h"
#include "core/globals.h"
#include "core/race.h"
#include "core/trace.h"
#include "transport/shm/neighbour.h"

_Thread_local struct ism_race_context ism_race_context;

static void update_on_host(struct ism_job *job, const struct ism_operation *operation,
                           void *fetched)
{
    const struct ism_atomic *atomic = operation->atomic;
    void *target = ism_place_pointer(job, operation->variable, operation->call.pe);
    if (atomic->op == ISM_ATOMIC_NOTIFY) {
        ism_notify_record(target);
        return;
    }
    const uint64_t old =
        ISM_LIKELY(target != NULL)
            ? ism_atomic_apply(target, *atomic)
            : ism_private_globals_update(job, operation->call, operation->variable.offset, *atomic);
    if (fetched != NULL)
        ism_atomic_store(fetched, atomic->width, old);
    if (atomic->op != ISM_ATOMIC_FETCH)
        ism_bell_ring(job->bells[operation->call.pe]);
}

static void run_mapped(struct ism_job *job, const struct ism_operation *operation)
{
    if (operation->kind == ISM_UPDATE) {
        update_on_host(job, operation, operation->local);
        return;
    }
    char *remote = operation->place.region < ISM_REGION_COUNT
                       ? ism_place_pointer(job, operation->place, operation->call.pe)
                       : operation->address;
    char *dest = operation->kind == ISM_GET ? operation->local : remote;
    const char *source = operation->kind == ISM_GET ? remote : operation->local;
    if (operation->is_awaited)
        ism_copy_for_reader(dest, source, operation->strides.size);
    else if (operation->strides.blocks == 1)
        ism_move(dest, source, operation->strides.size);
    else
        ism_copy_strided(dest, source, &operation->strides);
    if (operation->kind == ISM_PUT_SIGNAL)
        update_on_host(job, operation, NULL);
}

static enum ism_status run_on_neighbour(struct ism_job *job, const struct ism_operation *operation)
{
    const struct ism_call call = operation->call;
    if (operation->place.region != ISM_REGION_GLOBALS)
        return ism_neighbour_copy(job->neighbours, call, job->place_of[call.pe],
                                  (struct ism_span){operation->address, operation->strides.size,
                                                    operation->kind == ISM_PUT},
                                  operation->local);
    ism_private_globals_copy(job, operation);
    if (operation->kind == ISM_PUT_SIGNAL)
        update_on_host(job, operation, NULL);
    return ISM_OK;
}

/* The blocks of a get travel at once, rather than one round trip each. */
static enum ism_status move_blocks(struct ism_network *network,
                                   const struct ism_operation *operation)
{
    const struct ism_strides *strides = &operation->strides;
    const bool gets = operation->kind == ISM_GET;
    struct ism_call each = operation->call;
    each.nonblocking |= gets;
    enum ism_status status = ISM_OK;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)strides->blocks && status == ISM_OK; i++) {
        char *local = operation->local + i * (gets ? strides->dest_stride : strides->source_stride);
        const struct ism_place place = ism_place_plus(
            operation->place, (size_t)(i * (gets ? strides->source_stride : strides->dest_stride)));
        status = gets ? network->ops->get(network, each, local, place, strides->size)
                      : network->ops->put(network, each, place, local, strides->size);
    }
    return status == ISM_OK && gets && !operation->call.nonblocking
               ? network->ops->quiet(network, operation->call)
               : status;
}

ISM_INLINE enum ism_status run_networked(struct ism_network *network,
                                         const struct ism_operation *operation)
{
    const struct ism_call call = operation->call;
    const size_t size = operation->strides.size;
    if (operation->fenced)
        network->ops->fence(network, call.name);
    if (operation->kind == ISM_UPDATE)
        return network->ops->atomic(network, call, operation->variable, operation->atomic,
                                    operation->local);
    if (operation->kind == ISM_PUT_SIGNAL)
        return network->ops->put_signal(network, call, operation->place, operation->local, size,
                                        operation->variable, operation->atomic);
    if (operation->strides.blocks != 1)
        return move_blocks(network, operation);
    return operation->kind == ISM_PUT
               ? network->ops->put(network, call, operation->place, operation->local, size)
               : network->ops->get(network, call, operation->local, operation->place, size);
}

static ISM_COLD void trace(const struct ism_job *job, const struct ism_operation *operation,
                           uint64_t start)
{
    struct ism_traffic traffic = {.peer = operation->call.pe};
    *(operation->kind == ISM_GET ? &traffic.fetched : &traffic.sent) =
        operation->strides.size * operation->strides.blocks;
    const struct ism_atomic *atomic = operation->atomic;
    if (atomic != NULL && atomic->op != ISM_ATOMIC_FETCH && atomic->op != ISM_ATOMIC_NOTIFY)
        traffic.sent += atomic->width;
    if (atomic != NULL && operation->kind == ISM_UPDATE && operation->local != NULL)
        traffic.fetched += atomic->width;
    ism_trace_end(job, operation->label != NULL ? operation->label : operation->call.name, start,
                  traffic);
}

enum ism_status ism_execute(struct ism_job *job, const struct ism_operation *operation)
{
    const uint64_t start = ism_trace_begin(job);
    const struct ism_call call = operation->call;
    ISM_RACE(operation_begins, job, operation, ism_race_context_of(call.name));
    enum ism_status status = ISM_OK;
    switch (ism_choose_route(job, call, operation->place.region)) {
    case ISM_ROUTE_MAPPED:
        run_mapped(job, operation);
        break;
    case ISM_ROUTE_NEIGHBOUR:
        status = run_on_neighbour(job, operation);
        break;
    case ISM_ROUTE_NETWORK:
        status = run_networked(job->network, operation);
        if (ISM_UNLIKELY(ism_job_shares_host(job, call.pe)))
            job->loopback_started++; /* afterwards, so that a quiet that sees it covers it */
        break;
    }
    ISM_RACE(operation_ended, job, operation);
    if (ISM_UNLIKELY(job->trace != NULL))
        trace(job, operation, start);
    return status;
}

enum ism_status ism_quiet_network(struct ism_job *job, const char *call, int pe)
{
    struct ism_network *network = job->network;
    return network != NULL ? network->ops->quiet(network, (struct ism_call){.name = call, .pe = pe})
                           : ISM_OK;
}

/* The network's fence cannot hold back a later store to a PE of this host. These are counts rather
 * than a flag, so that no caller goes ahead while another one's quiet is under way. A late store of
 * a lower count only costs one more round. */
static enum ism_status complete_loopback(struct ism_job *job, const char *call)
{
    const uint64_t started = job->loopback_started;
    if (ISM_LIKELY(started == job->loopback_completed))
        return ISM_OK;
    enum ism_status status = ISM_OK;
    for (int pe = 0; pe < job->n_pes && status == ISM_OK; pe++)
        if (ism_job_shares_host(job, pe))
            status = ism_quiet_network(job, call, pe);
    if (status == ISM_OK)
        job->loopback_completed = started;
    return status;
}

enum ism_status ism_fence(struct ism_job *job, const char *call)
{
    ISM_RACE(fence, job, call, ism_race_context_of(call));
    /* Orders our stores to mapped peers; pairs with the acquire in a waiting PE's load. */
    ism_fence_release();
    struct ism_network *network = job->network;
    if (network == NULL)
        return ism_check_running(job, call);
    const enum ism_status status = complete_loopback(job, call);
    return status != ISM_OK ? status : network->ops->fence(network, call);
}

enum ism_status ism_quiet(struct ism_job *job, const char *call, int pe)
{
    enum ism_status status =
        pe == ISM_ALL_PES ? ism_check_running(job, call) : ism_check_pe(job, call, pe);
    if (status != ISM_OK)
        return status;
    const uint64_t start = ism_trace_begin(job);
    /* Complete means visible to all: a later load must not pass our stores. Pairs with the same
     * fence in a peer's quiet. */
    ism_fence_full();
    ISM_RACE(quiet, job, call, ism_race_context_of(call), pe);
    status = ism_quiet_network(job, call, pe);
    ism_trace_end(job, call, start, (struct ism_traffic){.peer = ISM_NO_PEER});
    return status;
}

enum ism_status ism_send(struct ism_job *job, struct ism_call call, uint64_t key, const void *data,
                         size_t size)
{
    return job->network->ops->send(job->network, call, key, data, size);
}

struct ism_message *ism_receive(struct ism_job *job, struct ism_call call, uint64_t key)
{
    struct ism_network *network = job->network;
    struct ism_wait wait = ism_wait_begin(&job->waits, call.name, call.pe);
    struct ism_message *message;
    while ((message = network->ops->receive(network, call.pe, key)) == NULL &&
           ism_wait_pause(&wait)) {
    }
    (void)ism_wait_end(&wait);
    return message;
}

struct ism_message *ism_try_receive(struct ism_job *job, int pe, uint64_t key)
{
    return job->network->ops->receive(job->network, pe, key);
}

void ism_discard(struct ism_job *job, struct ism_message *message)
{
    job->network->ops->discard(job->network, message);
}

void ism_describe_outstanding(struct ism_job *job, struct ism_text *text)
{
    if (job->network != NULL)
        job->network->ops->describe(job->network, text);
}
