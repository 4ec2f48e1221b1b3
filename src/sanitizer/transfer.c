#include "sanitizer/transfer.h"

#include "sanitizer/access.h"
#include "sanitizer/pipes.h"
#include "sanitizer/thread.h"

enum {
    FENCEABLE_CHANNEL,
    OTHER_CHANNEL
};

/* A call that is being turned into accesses. */
struct checked_call {
    struct ism_actor *actor;
    const struct ism_checked_job *checked;
    const struct ism_operation *operation;
    const struct ism_queue *queue;
    struct ism_queue_target *target;
    uint32_t site;
    bool is_nonblocking;
    uint16_t channel; /* 0 if the remote side is over when the call returns */
    uint32_t period;
    uint8_t lane;
};

/* Returns the last period that has ended. */
static uint32_t end_period(struct ism_queue_target *target)
{
    uint32_t state = target->state;
    while (state % 2 != 0 && !atomic_compare_exchange_weak(&target->state, &state, state + 1)) {
    }
    return (state + 1) / 2;
}

static uint32_t use_period(struct ism_queue_target *target)
{
    const uint32_t state = target->state;
    if (ISM_UNLIKELY(state > UINT32_MAX - 1024))
        ism_give_up("a PE has made 2 billion fences; check a shorter run");
    return (state % 2 != 0 ? state : atomic_fetch_or(&target->state, 1)) / 2 + 1;
}

static uint16_t channel_of(struct ism_queue_target *target, size_t which)
{
    if (ISM_UNLIKELY(target->channels[which] == 0))
        atomic_compare_exchange_strong(&target->channels[which], &(uint16_t){0},
                                       ism_component_create());
    return target->channels[which];
}

void ism_queue_fence(const struct ism_checked_job *checked, struct ism_queue *queue)
{
    for (int pe = 0, n_pes = checked->n_pes; pe < n_pes; pe++)
        end_period(&queue->targets[pe]);
}

static void complete(struct ism_actor *actor, uint16_t channel, uint32_t period)
{
    if (channel == 0)
        return;
    ism_actor_learn(actor, channel, period);
    uint32_t known = ism_arena->completed[channel];
    while (known < period &&
           !atomic_compare_exchange_weak(&ism_arena->completed[channel], &known, period)) {
    }
}

void ism_queue_quiet(struct ism_actor *actor, const struct ism_checked_job *checked,
                     struct ism_queue *queue, int pe)
{
    const int last = pe == ISM_ALL_PES ? checked->n_pes - 1 : pe;
    for (int each = pe == ISM_ALL_PES ? 0 : pe; each <= last; each++) {
        struct ism_queue_target *target = &queue->targets[each];
        const uint32_t period = end_period(target);
        complete(actor, target->channels[FENCEABLE_CHANNEL], period);
        complete(actor, target->channels[OTHER_CHANNEL], period);
    }
}

static bool takes_pipes(uintptr_t engine)
{
    return engine == ISM_ENGINE_ANY || engine == ISM_ENGINE_MTE || engine == ISM_ENGINE_DATA_COPY;
}

void ism_engine_quiet(struct ism_actor *actor, const struct ism_checked_job *checked,
                      enum ism_engine_kind engine, int pe)
{
    if (takes_pipes(engine))
        ism_pipes_drain();
    for (struct ism_queue *queue = checked->queues; queue != NULL; queue = queue->next)
        if (engine == ISM_ENGINE_ANY || queue->handle == engine ||
            (queue->handle == ISM_ENGINE_ANY && engine != ISM_ENGINE_DATA_COPY) ||
            (queue->handle == ISM_ENGINE_DATA_COPY && engine == ISM_ENGINE_MTE))
            ism_queue_quiet(actor, checked, queue, pe);
}

void ism_pipe_quiet(struct ism_actor *actor, const struct ism_checked_job *checked,
                    enum ism_race_pipe pipe)
{
    for (struct ism_queue *queue = checked->queues; queue != NULL; queue = queue->next)
        for (int pe = 0; pe < checked->n_pes && takes_pipes(queue->handle); pe++) {
            struct ism_queue_target *target = &queue->targets[pe];
            const uint32_t period = end_period(target);
            complete(actor, target->channels[OTHER_CHANNEL], period);
            if (pipe == ISM_RACE_PIPE_MTE3)
                complete(actor, target->channels[FENCEABLE_CHANNEL], period);
        }
}

static struct ism_spot variable_of(const struct ism_checked_job *checked,
                                   const struct ism_operation *operation)
{
    return ism_spot_at(checked, operation->call.pe, operation->variable);
}

static struct ism_spot data_of(const struct ism_checked_job *checked,
                               const struct ism_operation *operation)
{
    return operation->place.region < ISM_REGION_COUNT
               ? ism_spot_at(checked, operation->call.pe, operation->place)
               : ism_spot_of(operation->address);
}

/* To see a flag is to know that all up to its time in its lane has arrived. So a signal gets a lane
 * to itself while they last; but one that adds to the actor's earlier signal shares that one's. */
static uint8_t choose_lane(const struct checked_call *call)
{
    const struct ism_operation *operation = call->operation;
    struct ism_actor *actor = call->actor;
    const bool is_signal = operation->kind == ISM_PUT_SIGNAL;
    const bool adds = operation->atomic != NULL && operation->atomic->op != ISM_ATOMIC_SET;
    const uint8_t earlier =
        operation->atomic != NULL && actor->last_lane != 0
            ? ism_lane_at(actor, variable_of(call->checked, operation), call->channel)
            : 0;
    uint8_t lane = adds ? earlier : 0;
    while (is_signal && (lane == 0 || (!adds && lane == earlier)))
        lane = actor->last_lane = (uint8_t)(actor->last_lane % (ISM_LANES - 1) + 1);
    if (ISM_UNLIKELY(actor->lanes[lane] == 0))
        actor->lanes[lane] = ism_component_create();
    return lane;
}

/* In CANN, a call that is over at its return. The host's calls run in order. A kernel's blocking
 * copy ends with a wait for its pipes, and an atomic of the network follows that engine's writes.
 */
static void follow_engine(const struct checked_call *call, enum ism_engine_kind engine)
{
    const struct ism_operation *operation = call->operation;
    if (call->actor->block < 0)
        ism_engine_quiet(call->actor, call->checked, ISM_ENGINE_ANY, ISM_ALL_PES);
    else if (engine == ISM_ENGINE_ROCE || engine == ISM_ENGINE_UDMA)
        complete(call->actor, call->target->channels[FENCEABLE_CHANNEL], end_period(call->target));
    else if (operation->kind != ISM_UPDATE && !ism_site(call->site)->moves_one_element)
        ism_engine_quiet(call->actor, call->checked, ISM_ENGINE_MTE, ISM_ALL_PES);
}

static void place_in_queue(struct checked_call *call, enum ism_engine_kind engine)
{
    const struct ism_operation *operation = call->operation;
    const bool is_cann = call->checked->is_cann;
    const bool returns_data =
        operation->kind == ISM_GET || (operation->kind == ISM_UPDATE && operation->local != NULL);
    if (call->is_nonblocking || (!is_cann && !returns_data)) {
        if (is_cann)
            end_period(call->target);
        call->period = use_period(call->target);
        call->channel = channel_of(call->target,
                                   operation->kind == ISM_GET ? OTHER_CHANNEL : FENCEABLE_CHANNEL);
        call->lane = choose_lane(call);
    } else if (is_cann) {
        follow_engine(call, engine);
    } else if (operation->kind ==
               ISM_UPDATE) { /* its return shows that fenced writes have arrived */
        ism_actor_learn(call->actor, call->target->channels[FENCEABLE_CHANNEL],
                        call->target->state / 2);
    }
}

static struct ism_access access_of(const struct checked_call *call, unsigned flags,
                                   uint16_t channel)
{
    struct ism_access access = ism_access_by(call->actor, call->site, flags);
    access.channel = channel;
    access.period = call->period;
    access.lane = call->lane;
    return access;
}

static void check_local_side(const struct checked_call *call)
{
    const struct ism_operation *operation = call->operation;
    const struct ism_strides *strides = &operation->strides;
    const bool is_written = operation->kind == ISM_GET || operation->kind == ISM_UPDATE;
    const struct ism_rows rows =
        operation->kind == ISM_UPDATE
            ? ism_one_row(operation->local, operation->atomic->width)
            : (struct ism_rows){operation->local, strides->size, strides->blocks,
                                is_written ? strides->dest_stride : strides->source_stride};
    size_t offset;
    if (call->is_nonblocking && call->checked->is_cann && takes_pipes(call->queue->handle) &&
        ism_is_in_own_ub(rows.start, &offset))
        return; /* it has been checked as the use of a pipe */
    unsigned flags = is_written ? ISM_ACCESS_WRITES : 0;
    uint16_t channel = 0;
    if (call->is_nonblocking) {
        flags |= ISM_ACCESS_BUFFER | (operation->kind == ISM_PUT_SIGNAL ? ISM_ACCESS_IN_LANE : 0);
        flags |= call->checked->is_cann && is_written ? ISM_ACCESS_FENCEABLE : 0;
        channel = is_written ? channel_of(call->target, OTHER_CHANNEL) : call->channel;
    }
    const struct ism_access access = access_of(call, flags, channel);
    ism_check_rows(call->actor, ism_spot_of(rows.start), rows, &access);
}

static unsigned write_flags(const struct checked_call *call)
{
    return ISM_ACCESS_WRITES | (call->channel != 0 ? ISM_ACCESS_FENCEABLE : 0);
}

static bool is_small(const struct ism_checked_job *checked, const struct ism_operation *operation)
{
    return checked->is_cann && operation->strides.size <= ISM_SMALL_SIZE;
}

static bool polls(const struct ism_actor *actor, const struct ism_operation *operation)
{
    return operation->kind == ISM_GET && actor->block >= 0 && operation->strides.blocks == 1 &&
           operation->strides.size <= ISM_POLL_SIZE;
}

static void check_data(const struct checked_call *call)
{
    const struct ism_operation *operation = call->operation;
    const struct ism_strides *strides = &operation->strides;
    const bool gets = operation->kind == ISM_GET;
    unsigned flags = polls(call->actor, operation) ? ISM_ACCESS_POLLS : 0;
    if (!gets)
        flags = write_flags(call) | (operation->kind == ISM_PUT_SIGNAL    ? ISM_ACCESS_IN_LANE
                                     : is_small(call->checked, operation) ? ISM_ACCESS_SMALL
                                                                          : 0);
    struct ism_access access = access_of(call, flags, call->channel);
    access.type = strides->size > ISM_SMALL_SIZE ? ISM_TYPE_OF_WIDE_COPY : 0;
    ism_check_rows(call->actor, data_of(call->checked, operation),
                   (struct ism_rows){NULL, strides->size, strides->blocks,
                                     gets ? strides->source_stride : strides->dest_stride},
                   &access);
}

static void check_variable(const struct checked_call *call, enum ism_datatype datatype)
{
    const struct ism_atomic *atomic = call->operation->atomic;
    unsigned flags = ISM_ACCESS_ATOMIC | (call->checked->is_cann ? ISM_ACCESS_SMALL : 0);
    flags |= write_flags(call) & (atomic->op == ISM_ATOMIC_FETCH ? ISM_ACCESS_FENCEABLE : ~0U);
    struct ism_access access = access_of(call, flags, call->channel);
    access.type =
        (uint8_t)(datatype | (call->queue->in_shared_domain ? ISM_TYPE_IN_SHARED_DOMAIN : 0));
    ism_check(call->actor, variable_of(call->checked, call->operation), atomic->width, &access);
}

void ism_transfer_begins(struct ism_actor *actor, struct ism_checked_job *checked,
                         const struct ism_operation *operation, uintptr_t context)
{
    const uint32_t number = ism_site_of_call(operation->call.name);
    const struct ism_code_site *site = ism_site(number);
    struct ism_queue *queue = ism_queue_of(checked, checked->is_cann ? site->engine : context);
    if (queue == NULL || site->only_observes)
        return;
    struct checked_call call = {.actor = actor,
                                .checked = checked,
                                .operation = operation,
                                .queue = queue,
                                .target = &queue->targets[operation->call.pe],
                                .site = number,
                                .is_nonblocking = site->is_nonblocking};
    ism_self.has_flushed = false;
    place_in_queue(&call, site->engine);
    /* A blocking atomic's result comes back through the library's own variable. */
    if (operation->kind != ISM_UPDATE || (call.is_nonblocking && operation->local != NULL))
        check_local_side(&call);
    if (operation->kind != ISM_UPDATE)
        check_data(&call);
    if (operation->atomic != NULL)
        check_variable(&call, site->datatype);
    ism_actor_tick(actor, number, call.channel);
}

void ism_transfer_ended(struct ism_actor *actor, const struct ism_checked_job *checked,
                        const struct ism_operation *operation)
{
    if (operation->kind == ISM_UPDATE && operation->local != NULL)
        ism_observe(actor, variable_of(checked, operation), operation->atomic->width);
    else if (polls(actor, operation))
        ism_observe(actor, data_of(checked, operation), operation->strides.size);
}
