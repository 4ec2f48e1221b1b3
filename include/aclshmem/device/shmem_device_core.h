/* The untyped functions behind AscendC: launches, pipes, events and the Unified Buffer (UB).
 * Kernels reach them through kernel_operator.h. `call` names the caller in messages. A mistake is a
 * fault. */
#ifndef ISOMEM_SHMEM_DEVICE_CORE_H
#define ISOMEM_SHMEM_DEVICE_CORE_H

#include "host/shmem_host_launch.h"
#include "host_device/shmem_common_types.h"

#define ISOMEM_UB_BLOCK 32 /* bytes: the UB's unit of alignment */

typedef enum isomem_pipe {
    ISOMEM_PIPE_S,
    ISOMEM_PIPE_V,
    ISOMEM_PIPE_M,
    ISOMEM_PIPE_MTE1,
    ISOMEM_PIPE_MTE2,
    ISOMEM_PIPE_MTE3,
    ISOMEM_PIPE_ALL,
    ISOMEM_PIPE_FIX
} isomem_pipe_t;

/* What <<<...>>> says, from before the arguments are evaluated until the kernel has taken it. */
typedef struct isomem_launch_config {
    uint32_t blocks;
    aclrtStream stream;
    bool is_taken;
    struct isomem_launch_config *outer;
} isomem_launch_config_t;

/* A TPipe. It lays its buffers out upward from offset 0. */
typedef struct isomem_ub_arena {
    uint32_t used;
    struct isomem_ub_arena *outer;
} isomem_ub_arena_t;

/* In the UB, `address` is an offset or a pointer, and `buffer` is the handle of the buffer that the
 * operand must stay inside, or 0. */
typedef struct isomem_operand {
    uint64_t address;
    uint64_t buffer;
} isomem_operand_t;

typedef enum isomem_event_id_step {
    ISOMEM_EVENT_ID_FETCH,
    ISOMEM_EVENT_ID_ALLOCATE,
    ISOMEM_EVENT_ID_RELEASE
} isomem_event_id_step_t;

typedef enum isomem_queue_action {
    ISOMEM_QUEUE_ALLOCATE,
    ISOMEM_QUEUE_ENQUEUE,
    ISOMEM_QUEUE_DEQUEUE,
    ISOMEM_QUEUE_FREE
} isomem_queue_action_t;

/* `rows` of `length` bytes, with gaps in bytes between them. In the UB a row takes whole blocks. */
typedef struct isomem_copy {
    isomem_pipe_t pipe; /* MTE2 copies into the UB, MTE3 out of it, and V within it */
    isomem_operand_t dst;
    isomem_operand_t src;
    uint32_t rows;
    uint32_t most_rows;
    uint64_t length;
    int64_t dst_gap;
    int64_t src_gap;

    /* Into the UB: elements of `width` bytes before and after each row; NULL leaves them undefined.
     */
    uint32_t width;
    uint32_t left;
    uint32_t right;
    const void *padding;
} isomem_copy_t;

typedef enum isomem_element {
    ISOMEM_INT8,
    ISOMEM_INT16,
    ISOMEM_INT32,
    ISOMEM_INT64,
    ISOMEM_UINT8,
    ISOMEM_UINT16,
    ISOMEM_UINT32,
    ISOMEM_UINT64,
    ISOMEM_HALF,
    ISOMEM_BFLOAT16,
    ISOMEM_FLOAT
} isomem_element_t;

typedef enum isomem_vector_op {
    ISOMEM_VECTOR_NONE,
    ISOMEM_VECTOR_ADD,
    ISOMEM_VECTOR_SUB,
    ISOMEM_VECTOR_MUL,
    ISOMEM_VECTOR_DIV,
    ISOMEM_VECTOR_MAX,
    ISOMEM_VECTOR_MIN,
    ISOMEM_VECTOR_DUPLICATE,
    ISOMEM_VECTOR_CAST
} isomem_vector_op_t;

typedef enum isomem_rounding {
    ISOMEM_ROUND_DEFAULT, /* as the next */
    ISOMEM_ROUND_NEAREST_EVEN,
    ISOMEM_ROUND_DOWN,
    ISOMEM_ROUND_UP,
    ISOMEM_ROUND_NEAREST_AWAY,
    ISOMEM_ROUND_TOWARD_ZERO,
    ISOMEM_ROUND_ODD
} isomem_rounding_t;

/* dst = left op right, where `scalar`, unless NULL, stands for `right`. A cast reads only `left`,
 * and a duplicate only `scalar`. */
typedef struct isomem_vector {
    isomem_vector_op_t op;
    isomem_element_t dst_type;
    isomem_element_t src_type;
    isomem_rounding_t rounding;
    isomem_operand_t dst;
    isomem_operand_t left;
    isomem_operand_t right;
    const void *scalar;
    int64_t count;
} isomem_vector_t;

/* What aclshmemi_get_state() points to: this block's view of its instance. */
typedef struct aclshmem_device_host_state_t {
    int mype;
    int npes;
    void *heap_base;
    size_t heap_size;
    aclshmem_ub_config_t mte_config;
    aclshmem_ub_config_t sdma_config;
    aclshmem_ub_config_t rdma_config;
    aclshmem_ub_config_t udma_config;
    aclshmem_prof_pe_t *profs; /* NULL unless this PE is profiled */
    struct isomem_team_pools {
        char unused;
#ifdef __cplusplus
        inline aclshmemx_team_t *operator[](aclshmem_team_t team) const;
#endif
    } team_pools;
} aclshmem_device_host_state_t;

ISOMEM_API_BEGIN

/* On the host. isomem_launch_cores takes this thread's innermost open configuration, and queues
 * `ratio` vector cores for each of its blocks. Each runs `body`, which calls isomem_core_run. */
void isomem_launch_open(isomem_launch_config_t *config);
void isomem_launch_close(isomem_launch_config_t *config);
void isomem_launch_cores(const char *name, uint32_t ratio, isomem_kernel_t *body,
                         const void *arguments, size_t size);

bool isomem_in_kernel(void);
void isomem_core_run(uint32_t ratio, isomem_kernel_t *body, const void *arguments);
uint32_t isomem_core_ratio(void);
aclshmem_device_host_state_t *isomem_core_state(void);
void isomem_core_trap(const char *call);

/* Orders the block's loads and stores, and in a loop that only polls lets other threads run. */
void isomem_core_pause(void);

/* An offset's address, and back. Each returns any other value as it is. */
uintptr_t isomem_ub_address(uintptr_t offset);
uintptr_t isomem_ub_offset(uintptr_t address);

void isomem_pipe_barrier(const char *call, isomem_pipe_t pipe);
void isomem_event_set(const char *call, isomem_pipe_t from, isomem_pipe_t to, int32_t id);
void isomem_event_wait(const char *call, isomem_pipe_t from, isomem_pipe_t to, int32_t id);

/* The lowest id that is not allocated; or releases `id`. */
int32_t isomem_event_id(const char *call, isomem_event_id_step_t step, isomem_pipe_t from,
                        isomem_pipe_t to, int32_t id);

/* Closing frees the arena's buffers; a second time it does nothing. */
void isomem_arena_open(isomem_ub_arena_t *arena);
void isomem_arena_close(isomem_ub_arena_t *arena);
isomem_ub_arena_t *isomem_arena_current(void);

/* Makes `count` buffers, and gives the first. With a `depth` they are a queue, which the first
 * one's handle names. `position` is a TPosition. */
isomem_operand_t isomem_arena_add(isomem_ub_arena_t *arena, uint32_t position, uint32_t count,
                                  uint64_t size, uint32_t depth);

/* `buffer` is read for an enqueue or a free. The result is the buffer that moved. */
isomem_operand_t isomem_queue_step(const char *call, isomem_queue_action_t step, uint64_t queue,
                                   uint64_t buffer);

/* How many buffers the next allocation, or the next dequeue, can choose from. */
uint32_t isomem_queue_count(const char *call, isomem_queue_action_t step, uint64_t queue);

void isomem_ub_copy(const char *call, const isomem_copy_t *copy);
void isomem_ub_vector(const char *call, const isomem_vector_t *vector);

/* Checks a tensor of `size` bytes, for a call that then takes only its address. */
void isomem_ub_check(const char *call, const char *role, isomem_operand_t operand, size_t size);

/* The checked address of one element, for the scalar pipe. */
void *isomem_ub_element(const char *call, isomem_operand_t operand, size_t width, bool is_write);

/* Later copies to GM combine by ADD, MAX or MIN, until NONE. */
void isomem_ub_atomic(const char *call, isomem_vector_op_t op, isomem_element_t type);

ISOMEM_API_END

#endif
