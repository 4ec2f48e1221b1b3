/* What the library tells the race checker. The checker is a library of its own, src/sanitizer/,
 * which -fsanitize=shmem links. In a program that has it the inline paths are shut, so other
 * programs pay nothing there. */
#ifndef ISM_CORE_RACE_H
#define ISM_CORE_RACE_H

#include "core/operation.h"

/* `count` runs of `size` bytes, whose starts lie `stride` bytes apart. */
struct ism_rows {
    const void *start;
    size_t size;
    size_t count;
    ptrdiff_t stride;
};

ISM_INLINE struct ism_rows ism_one_row(const void *start, size_t size)
{
    return (struct ism_rows){start, size, 1, 0};
}

/* How a call other than a put, get or atomic uses memory. */
enum ism_race_use {
    ISM_RACE_READ,
    ISM_RACE_WRITE,
    ISM_RACE_COMBINE, /* an atomic copy */
    ISM_RACE_COLLECTIVE_READ,
    ISM_RACE_COLLECTIVE_WRITE,
    ISM_RACE_EARLY_WRITE /* by a collective, to a member that may not have entered it */
};

enum ism_race_pipe {
    ISM_RACE_PIPE_S,
    ISM_RACE_PIPE_V,
    ISM_RACE_PIPE_MTE2,
    ISM_RACE_PIPE_MTE3,
    ISM_RACE_PIPES
};

enum {
    ISM_RACE_EVENTS = 1024
};

/* A point in a thread's history, and the program's call that it was in. All zero is no point. */
struct ism_race_mark {
    uint32_t time;
    uint32_t site;
    uint16_t actor;
    uint16_t generation;
};

typedef enum ism_status ism_race_allgather(struct ism_control *control, const void *mine,
                                           size_t size, void *all);

/* A `call` is a routine's name, and lives for ever. A `context` is an OpenSHMEM handle, or 0 for
 * the default one. Everything is thread-safe. */
struct ism_race_checker {
    void (*job_started)(const struct ism_job *job, ism_race_allgather *allgather); /* collective */
    void (*job_stopping)(const struct ism_job *job);
    int (*exit_status)(int status);

    /* While a thread is muted, what it does is the library's own business. Calls nest. */
    void (*mute)(bool muted);

    void (*operation_begins)(const struct ism_job *job, const struct ism_operation *operation,
                             uintptr_t context);
    void (*operation_ended)(const struct ism_job *job, const struct ism_operation *operation);
    void (*fence)(const struct ism_job *job, const char *call, uintptr_t context);
    void (*quiet)(const struct ism_job *job, const char *call, uintptr_t context, int pe);

    /* Contexts of teams that descend from SHMEM_TEAM_SHARED are an atomicity domain apart. Ending
     * completes the context of that handle, or all those of that team. */
    void (*context_created)(const struct ism_job *job, uintptr_t context, uintptr_t team,
                            bool shared_domain);
    void (*contexts_ended)(const struct ism_job *job, uintptr_t context_or_team);

    /* With a job, the rows are symmetric and meant on `pe`. */
    void (*use)(const struct ism_job *job, const char *call, int pe, struct ism_rows rows,
                enum ism_race_use use);
    /* A wait or test has read this variable. */
    void (*observe)(const void *variable, size_t size);

    /* Whoever acquires a key comes after those that have released it. With a job, a key means the
     * same on all its PEs; without, it is an address in this process. */
    void (*release)(const struct ism_job *job, const char *call, uint64_t key);
    void (*acquire)(const struct ism_job *job, uint64_t key);
    /* The key of this PE's next collective on the team of that id. */
    uint64_t (*next_collective)(const struct ism_job *job, uint64_t team);

    /* Device memory is whole pages. */
    void (*allocated)(const char *call, const void *start, size_t size, bool is_device_memory);
    void (*freed)(const void *start);

    /* Whoever follows a mark comes after it. A stream's thread begins each task so. */
    struct ism_race_mark (*mark)(void);
    void (*follow)(struct ism_race_mark mark);
    void (*task_begins)(struct ism_race_mark queued);

    void (*block_begins)(const char *kernel, unsigned index, const void *ub, size_t ub_size);
    void (*block_ends)(void);
    /* The block may be about to poll with plain loads. */
    void (*cache_flushed)(void);

    /* The rows lie in the UB. Events are numbered from 1, and 0 is none. Waiting for a pipe also
     * completes its transfers of that job; and a queue hands its buffer over to whichever pipe
     * takes it. */
    void (*pipe_uses)(const char *call, enum ism_race_pipe pipe, struct ism_rows rows, bool writes);
    void (*pipe_sets)(enum ism_race_pipe pipe, unsigned event);
    void (*pipe_waits)(const struct ism_job *job, enum ism_race_pipe from, enum ism_race_pipe to,
                       unsigned event);
    void (*buffer_handed_over)(const void *start, size_t size);
    /* All pipes have finished; but their _nbi transfers only if `completes`. */
    void (*pipes_drained)(const struct ism_job *job, bool completes);
};

extern const struct ism_race_checker isomem_race_checker
    __attribute__((weak, visibility("default")));

ISM_INLINE bool ism_race_checked(void)
{
    return ISM_UNLIKELY(&isomem_race_checker != NULL);
}

#define ISM_RACE(hook, ...) (ism_race_checked() ? isomem_race_checker.hook(__VA_ARGS__) : (void)0)

ISM_INLINE struct ism_race_mark ism_race_mark(void)
{
    return ism_race_checked() ? isomem_race_checker.mark() : (struct ism_race_mark){0};
}

/* For an object of this process. */
#define ISM_RACE_RELEASE(object) ISM_RACE(release, NULL, NULL, (uintptr_t)(object))
#define ISM_RACE_ACQUIRE(object) ISM_RACE(acquire, NULL, (uintptr_t)(object))

/* A struct ism_call has no room for a context, so a routine that takes one leaves it here. */
struct ism_race_context {
    const char *call;
    uintptr_t handle;
};
extern _Thread_local struct ism_race_context ism_race_context ISM_HIDDEN ISM_FAST_TLS;

ISM_INLINE uintptr_t ism_race_context_of(const char *call)
{
    return ism_race_context.call == call ? ism_race_context.handle : 0;
}

#endif
