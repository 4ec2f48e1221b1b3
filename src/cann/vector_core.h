/* A block of an AscendC kernel is one vector core: the state of its pipes, events and UB.
 *
 * Here every pipe finishes its work in the call. So events and queues order nothing, and are only
 * checked against the rules by which an NPU would hang or read stale data. */
#ifndef ISM_CANN_VECTOR_CORE_H
#define ISM_CANN_VECTOR_CORE_H

#include "aclshmem/device/shmem_device_core.h"
#include "base/log.h"
#include "base/reduce.h"
#include "cann/caller.h"

enum {
    ISM_PIPE_COUNT = ISOMEM_PIPE_FIX + 1,
    ISM_EVENT_IDS = 8,
    ISM_UB_BUFFERS = 64,
    ISM_UB_JUNK = 0xa5 /* fills what an NPU leaves undefined */
};

enum ism_buffer_state {
    ISM_BUFFER_PLAIN, /* in no queue */
    ISM_BUFFER_FREE,
    ISM_BUFFER_HELD,
    ISM_BUFFER_ENQUEUED
};

struct ism_ub_buffer {
    const isomem_ub_arena_t *arena; /* NULL in an empty slot */
    uint64_t handle;
    uint32_t offset;
    uint32_t size;
    uint32_t position;
    enum ism_buffer_state state;
    uint64_t since; /* when it got that state */

    /* A queue's buffers lie in a row of slots. */
    uint64_t queue;
    uint32_t count;
    uint32_t depth;
};

struct ism_vector_core {
    uint32_t ratio;
    unsigned idle_calls; /* pauses since the last sizeable piece of work */

    /* By the two pipes; a bit for each id. */
    uint8_t raised[ISM_PIPE_COUNT][ISM_PIPE_COUNT];
    uint8_t allocated[ISM_PIPE_COUNT][ISM_PIPE_COUNT];

    ism_reduce_kernel *atomic; /* how copies to GM combine; NULL: they overwrite */
    size_t atomic_width;

    isomem_ub_arena_t *arena;
    uint64_t clock; /* numbers handles and changes of state */
    struct ism_ub_buffer buffers[ISM_UB_BUFFERS];
    size_t n_slots; /* those beyond have never been used */

    const struct ism_job *state_job; /* what `state` describes */
    aclshmem_device_host_state_t state;
};

/* The format starts with the call's name. */
#define ISM_CORE_FAULT(block, call, address, format, ...)                                          \
    (ism_log(ISM_LOG_ERROR, "%s: " format, call, __VA_ARGS__),                                     \
     ism_block_fail(block, (struct ism_site){call, address, ISM_NO_PEER}))

/* The running block, which has a core. AscendC's types cannot work elsewhere and have no way to say
 * so, which makes a call from the host the end of the process. */
struct ism_block *ism_require_core(const char *call);

/* The checks at the end of a block, and of an arena. */
void ism_check_events_paired(struct ism_block *block);
void ism_check_queues_drained(struct ism_block *block, const char *call,
                              const isomem_ub_arena_t *arena);

/* For the race checker, which leaves the cube unit's pipes to the scalar one. */
ISM_INLINE enum ism_race_pipe ism_race_pipe_of(isomem_pipe_t pipe)
{
    return pipe == ISOMEM_PIPE_V      ? ISM_RACE_PIPE_V
           : pipe == ISOMEM_PIPE_MTE2 ? ISM_RACE_PIPE_MTE2
           : pipe == ISOMEM_PIPE_MTE3 ? ISM_RACE_PIPE_MTE3
                                      : ISM_RACE_PIPE_S;
}

/* Its numbers for events: those of the queues' buffers, and then the flags. */
enum {
    ISM_FIRST_BUFFER_EVENT = 1,
    ISM_FIRST_FLAG_EVENT = ISM_FIRST_BUFFER_EVENT + ISM_UB_BUFFERS
};
_Static_assert(ISM_FIRST_FLAG_EVENT + ISM_PIPE_COUNT * ISM_PIPE_COUNT * ISM_EVENT_IDS <=
                   ISM_RACE_EVENTS,
               "the race checker has room for every event");

/* NULL if the handle is 0, or its arena has closed. */
struct ism_ub_buffer *ism_ub_buffer_of(struct ism_vector_core *core, uint64_t handle);

/* `rows` of `size` bytes, whose starts lie `pitch` apart. */
struct ism_ub_use {
    const char *call;
    const char *role;
    isomem_pipe_t pipe;
    bool is_write;
    size_t alignment;
    size_t size;
    size_t rows;
    size_t pitch;
};

ISM_INLINE struct ism_ub_use ism_ub_use_of(const char *call, const char *role, isomem_pipe_t pipe,
                                           bool is_write, size_t size)
{
    return (struct ism_ub_use){call, role, pipe, is_write, ISOMEM_UB_BLOCK, size, 1, size};
}

/* Both check an operand, in C kernels too, and give its address. The second is for a use by a pipe.
 */
char *ism_ub_address(struct ism_block *block, isomem_operand_t operand, struct ism_ub_use use);
char *ism_ub_access(struct ism_block *block, isomem_operand_t operand, struct ism_ub_use use);

/* Whether `pointer` lies in the block's UB, or in an AscendC kernel is an offset there. */
bool ism_is_in_ub(const struct ism_block *block, const void *pointer);

/* The far end of a mapped operation. */
ISM_INLINE char *ism_operation_pointer(const struct ism_job *job,
                                       const struct ism_operation *operation)
{
    return operation->place.region < ISM_REGION_COUNT
               ? ism_place_pointer(job, operation->place, operation->call.pe)
               : operation->address;
}

/* Carries out a mapped transfer that ends in GM, by the core's atomic mode if it has one. */
enum ism_status ism_execute_to_gm(struct ism_caller caller, const struct ism_operation *operation);

/* Converts as AscendC's Cast does: what overflows is saturated, and a NaN becomes the integer 0. */
void ism_convert(void *dst, enum ism_type dst_type, const void *src, enum ism_type src_type,
                 isomem_rounding_t rounding, size_t count);

#endif
