/* Barriers and events between a core's pipes. Each event is one bit for each id. */
#include "cann/vector_core.h"

static const char *const pipe_names[ISM_PIPE_COUNT] = {"S",    "V",    "M",   "MTE1",
                                                       "MTE2", "MTE3", "ALL", "FIX"};

#define EVENT "%s_%s with id %d"
#define EVENT_OF(from, to, id) pipe_names[from], pipe_names[to], id

static struct ism_block *enter(const char *call, isomem_pipe_t from, isomem_pipe_t to, int32_t id)
{
    struct ism_block *block = ism_require_core(call);
    if ((unsigned)from >= ISM_PIPE_COUNT || (unsigned)to >= ISM_PIPE_COUNT ||
        from == ISOMEM_PIPE_ALL || to == ISOMEM_PIPE_ALL)
        ISM_CORE_FAULT(block, call, NULL,
                       "an event cannot join pipes %d and %d; name two single "
                       "pipes, and not PIPE_ALL",
                       (int)from, (int)to);
    if ((unsigned)id >= ISM_EVENT_IDS)
        ISM_CORE_FAULT(block, call, NULL, "there is no event " EVENT "; use an id from 0 to %d",
                       EVENT_OF(from, to, id), ISM_EVENT_IDS - 1);
    return block;
}

static unsigned number_of(isomem_pipe_t from, isomem_pipe_t to, int32_t id)
{
    return ISM_FIRST_FLAG_EVENT + (from * ISM_PIPE_COUNT + to) * ISM_EVENT_IDS + (unsigned)id;
}

void isomem_pipe_barrier(const char *call, isomem_pipe_t pipe)
{
    struct ism_block *block = ism_require_core(call);
    if ((unsigned)pipe >= ISM_PIPE_COUNT)
        ISM_CORE_FAULT(block, call, NULL, "%d is no pipe; use a pipe_t", (int)pipe);
    isomem_core_pause();
    if (pipe == ISOMEM_PIPE_ALL)
        ISM_RACE(pipes_drained, block->job, true);
    else
        ISM_RACE(pipe_waits, block->job, ism_race_pipe_of(pipe), ism_race_pipe_of(pipe), 0);
}

void isomem_event_set(const char *call, isomem_pipe_t from, isomem_pipe_t to, int32_t id)
{
    struct ism_block *block = enter(call, from, to, id);
    uint8_t *raised = &block->core->raised[from][to];
    if ((*raised >> id & 1) != 0)
        ISM_CORE_FAULT(block, call, NULL,
                       "event " EVENT " is set a second time, and an NPU would "
                       "lose one; wait for it first, or use another id",
                       EVENT_OF(from, to, id));
    *raised |= (uint8_t)(1U << id);
    ISM_RACE(pipe_sets, ism_race_pipe_of(from), number_of(from, to, id));
}

void isomem_event_wait(const char *call, isomem_pipe_t from, isomem_pipe_t to, int32_t id)
{
    struct ism_block *block = enter(call, from, to, id);
    uint8_t *raised = &block->core->raised[from][to];
    if ((*raised >> id & 1) == 0)
        ISM_CORE_FAULT(block, call, NULL,
                       "event " EVENT " is not set, and an NPU would wait for "
                       "ever; set it before each wait",
                       EVENT_OF(from, to, id));
    *raised &= (uint8_t) ~(1U << id);
    isomem_core_pause();
    ISM_RACE(pipe_waits, block->job, ism_race_pipe_of(from), ism_race_pipe_of(to),
             number_of(from, to, id));
}

int32_t isomem_event_id(const char *call, isomem_event_id_step_t step, isomem_pipe_t from,
                        isomem_pipe_t to, int32_t id)
{
    struct ism_block *block = enter(call, from, to, id);
    uint8_t *allocated = &block->core->allocated[from][to];
    if (step == ISOMEM_EVENT_ID_RELEASE) {
        if ((*allocated >> id & 1) == 0)
            ISM_CORE_FAULT(block, call, NULL,
                           "event " EVENT " is not allocated; release what "
                           "AllocEventID gave, once",
                           EVENT_OF(from, to, id));
        *allocated &= (uint8_t) ~(1U << id);
        return id;
    }
    id = __builtin_ctz(~(unsigned)*allocated);
    if (id == ISM_EVENT_IDS)
        ISM_CORE_FAULT(block, call, NULL, "all %d ids of event %s_%s are allocated; release one",
                       id, pipe_names[from], pipe_names[to]);
    if (step == ISOMEM_EVENT_ID_ALLOCATE)
        *allocated |= (uint8_t)(1U << id);
    return id;
}

void ism_check_events_paired(struct ism_block *block)
{
    for (int from = 0; from < ISM_PIPE_COUNT; from++)
        for (int to = 0; to < ISM_PIPE_COUNT; to++)
            if (block->core->raised[from][to] != 0)
                ISM_CORE_FAULT(block, "SetFlag", NULL,
                               "event " EVENT " is still set at the "
                               "kernel's end, and on an NPU the next kernel would find it so; wait "
                               "for it",
                               EVENT_OF(from, to, __builtin_ctz(block->core->raised[from][to])));
}
