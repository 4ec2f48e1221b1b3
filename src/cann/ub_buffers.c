/* What TPipe, TBuf and TQue do: buffers in the UB, and queues of them. */
#include <inttypes.h>

#include "cann/vector_core.h"

enum {
    VECIN = 9,               /* in TPosition */
    HELD_IN_ONE_POSITION = 8 /* each takes one of the position's events */
};

struct ism_ub_buffer *ism_ub_buffer_of(struct ism_vector_core *core, uint64_t handle)
{
    struct ism_ub_buffer *buffer = &core->buffers[handle % ISM_UB_BUFFERS];
    return buffer->arena != NULL && buffer->handle == handle ? buffer : NULL;
}

static isomem_operand_t operand_of(const struct ism_ub_buffer *buffer)
{
    return (isomem_operand_t){buffer->offset, buffer->handle};
}

void isomem_arena_open(isomem_ub_arena_t *arena)
{
    struct ism_vector_core *core = ism_require_core("TPipe")->core;
    *arena = (isomem_ub_arena_t){.outer = core->arena};
    core->arena = arena;
}

/* A NULL arena stands for all. */
void ism_check_queues_drained(struct ism_block *block, const char *call,
                              const isomem_ub_arena_t *arena)
{
    for (const struct ism_ub_buffer *buffer = block->core->buffers;
         buffer < block->core->buffers + block->core->n_slots; buffer++)
        if (buffer->state == ISM_BUFFER_ENQUEUED && (arena == NULL || buffer->arena == arena))
            ISM_CORE_FAULT(
                block, "EnQue", block->scratch + buffer->offset,
                "the tensor at UB offset %u is still in its queue at %s, which on an NPU "
                "leaves an event set; DeQue it",
                buffer->offset, call);
}

void isomem_arena_close(isomem_ub_arena_t *arena)
{
    struct ism_block *block = ism_require_core("TPipe");
    struct ism_vector_core *core = block->core;
    ism_check_queues_drained(block, "the end of its TPipe", arena);
    for (size_t i = 0; i < core->n_slots; i++)
        if (core->buffers[i].arena == arena)
            core->buffers[i] = (struct ism_ub_buffer){0};
    arena->used = 0;
    for (isomem_ub_arena_t **link = &core->arena; *link != NULL; link = &(*link)->outer)
        if (*link == arena) {
            *link = arena->outer;
            return;
        }
}

isomem_ub_arena_t *isomem_arena_current(void)
{
    return ism_require_core("GetTPipePtr")->core->arena;
}

/* The first of `count` empty slots in a row, or NULL. */
static struct ism_ub_buffer *find_slots(struct ism_vector_core *core, uint32_t count)
{
    uint32_t run = 0;
    for (size_t i = 0; i < ISM_UB_BUFFERS; i++) {
        run = core->buffers[i].arena == NULL ? run + 1 : 0;
        if (run == count)
            return &core->buffers[i + 1 - count];
    }
    return NULL;
}

isomem_operand_t isomem_arena_add(isomem_ub_arena_t *arena, uint32_t position, uint32_t count,
                                  uint64_t size, uint32_t depth)
{
    const char *call = "InitBuffer";
    struct ism_block *block = ism_require_core(call);
    struct ism_vector_core *core = block->core;
    if (count == 0)
        ISM_CORE_FAULT(block, call, NULL, "a queue cannot have %u buffers; give it 1 or more",
                       count);
    const size_t room = ISM_SCRATCH_SIZE - arena->used;
    if (size > room || ism_round_up(size, ISOMEM_UB_BLOCK) * count > room)
        ISM_CORE_FAULT(block, call, NULL,
                       "%u x %" PRIu64 " bytes overfill the UB, of whose %d "
                       "bytes %zu are left; use smaller tiles",
                       count, size, ISM_SCRATCH_SIZE, room);
    struct ism_ub_buffer *first = find_slots(core, count);
    if (first == NULL)
        ISM_CORE_FAULT(block, call, NULL, "a kernel cannot have more than %d buffers; merge some",
                       ISM_UB_BUFFERS);
    core->n_slots = ism_max(core->n_slots, (size_t)(first - core->buffers) + count);
    const uint64_t handle = ++core->clock * ISM_UB_BUFFERS + (uint64_t)(first - core->buffers);
    for (uint32_t i = 0; i < count; i++) {
        first[i] = (struct ism_ub_buffer){.arena = arena,
                                          .handle = handle + i,
                                          .offset = arena->used,
                                          .size = (uint32_t)ism_round_up(size, ISOMEM_UB_BLOCK),
                                          .position = position,
                                          .state = depth != 0 ? ISM_BUFFER_FREE : ISM_BUFFER_PLAIN,
                                          .queue = handle,
                                          .count = count,
                                          .depth = depth};
        arena->used += first[i].size;
    }
    return operand_of(first);
}

static struct ism_ub_buffer *find_queue(struct ism_block *block, const char *call, uint64_t handle)
{
    struct ism_ub_buffer *queue = ism_ub_buffer_of(block->core, handle);
    if (queue == NULL)
        ISM_CORE_FAULT(block, call, NULL, "%s",
                       "the queue has no buffers; pass it to InitBuffer, "
                       "of a TPipe that lasts as long as it is used");
    return queue;
}

static uint32_t count_in(const struct ism_ub_buffer *queue, enum ism_buffer_state state)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < queue->count; i++)
        count += queue[i].state == state;
    return count;
}

/* The buffer that has had the state for longest, or NULL. */
static struct ism_ub_buffer *oldest_in(struct ism_ub_buffer *queue, enum ism_buffer_state state)
{
    struct ism_ub_buffer *oldest = NULL;
    for (uint32_t i = 0; i < queue->count; i++)
        if (queue[i].state == state && (oldest == NULL || queue[i].since < oldest->since))
            oldest = &queue[i];
    return oldest;
}

static struct ism_ub_buffer *allocate(struct ism_block *block, const char *call,
                                      struct ism_ub_buffer *queue)
{
    struct ism_ub_buffer *buffer = oldest_in(queue, ISM_BUFFER_FREE);
    if (buffer == NULL)
        ISM_CORE_FAULT(block, call, NULL,
                       "all %u buffers of the queue are in use, and an NPU would "
                       "wait for ever; free one with FreeTensor, or give InitBuffer a higher count",
                       queue->count);
    unsigned held = 0;
    for (const struct ism_ub_buffer *other = block->core->buffers;
         other < block->core->buffers + block->core->n_slots; other++)
        held += other->state >= ISM_BUFFER_HELD && other->position == queue->position;
    if (held == HELD_IN_ONE_POSITION)
        ISM_CORE_FAULT(block, call, NULL,
                       "%u tensors of this position are in use, which is an "
                       "NPU's limit; free one with FreeTensor, or use a TBuf",
                       held);
    return buffer;
}

static struct ism_ub_buffer *find_held(struct ism_block *block, const char *call,
                                       const struct ism_ub_buffer *queue, uint64_t handle)
{
    struct ism_ub_buffer *buffer = ism_ub_buffer_of(block->core, handle);
    if (buffer == NULL || buffer->queue != queue->handle)
        ISM_CORE_FAULT(block, call, NULL, "%s",
                       "the tensor is not from this queue; take it from "
                       "the queue's AllocTensor or DeQue");
    if (buffer->state != ISM_BUFFER_HELD)
        ISM_CORE_FAULT(block, call, block->scratch + buffer->offset,
                       "the tensor at UB offset %u %s", buffer->offset,
                       buffer->state == ISM_BUFFER_FREE
                           ? "has been freed; take one from AllocTensor"
                           : "is in the queue; DeQue it first");
    return buffer;
}

/* A queue sets and waits for the events between the pipe that fills its buffers and the one that
 * empties them. */
static ISM_COLD void tell_checker(const struct ism_block *block, isomem_queue_action_t step,
                                  const struct ism_ub_buffer *buffer)
{
    const bool leads_in = buffer->position == VECIN;
    const enum ism_race_pipe fills = leads_in ? ISM_RACE_PIPE_MTE2 : ISM_RACE_PIPE_V;
    const enum ism_race_pipe empties = leads_in ? ISM_RACE_PIPE_V : ISM_RACE_PIPE_MTE3;
    const unsigned event = ISM_FIRST_BUFFER_EVENT + (unsigned)(buffer - block->core->buffers);
    if (step == ISOMEM_QUEUE_ENQUEUE || step == ISOMEM_QUEUE_FREE) {
        isomem_race_checker.pipe_sets(step == ISOMEM_QUEUE_FREE ? empties : fills, event);
        return;
    }
    /* A TQueBind's pipes are others, so any queue may have waited for the copies. */
    if (step == ISOMEM_QUEUE_DEQUEUE)
        isomem_race_checker.pipe_waits(block->job, ISM_RACE_PIPE_MTE2, empties, event);
    else
        isomem_race_checker.pipe_waits(block->job, ISM_RACE_PIPE_MTE3, fills, event);
    isomem_race_checker.buffer_handed_over(block->scratch + buffer->offset, buffer->size);
}

isomem_operand_t isomem_queue_step(const char *call, isomem_queue_action_t step, uint64_t queue,
                                   uint64_t buffer)
{
    struct ism_block *block = ism_require_core(call);
    struct ism_ub_buffer *first = find_queue(block, call, queue);
    struct ism_ub_buffer *moved = step == ISOMEM_QUEUE_ALLOCATE ? allocate(block, call, first)
                                  : step == ISOMEM_QUEUE_DEQUEUE
                                      ? oldest_in(first, ISM_BUFFER_ENQUEUED)
                                      : find_held(block, call, first, buffer);
    if (moved == NULL)
        ISM_CORE_FAULT(block, call, NULL, "%s",
                       "the queue is empty, and an NPU would wait for ever; EnQue a tensor first");
    if (step == ISOMEM_QUEUE_ENQUEUE && count_in(first, ISM_BUFFER_ENQUEUED) == first->depth)
        ISM_CORE_FAULT(block, call, block->scratch + moved->offset,
                       "the queue is full at its depth "
                       "of %u; DeQue first, or declare a deeper TQue",
                       first->depth);
    moved->state = step == ISOMEM_QUEUE_ENQUEUE ? ISM_BUFFER_ENQUEUED
                   : step == ISOMEM_QUEUE_FREE  ? ISM_BUFFER_FREE
                                                : ISM_BUFFER_HELD;
    moved->since = ++block->core->clock;
    isomem_core_pause();
    if (ism_race_checked())
        tell_checker(block, step, moved);
    return operand_of(moved);
}

uint32_t isomem_queue_count(const char *call, isomem_queue_action_t step, uint64_t queue)
{
    return count_in(find_queue(ism_require_core(call), call, queue),
                    step == ISOMEM_QUEUE_ALLOCATE ? ISM_BUFFER_FREE : ISM_BUFFER_ENQUEUED);
}
