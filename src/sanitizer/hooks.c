/* What libisomem calls, and the process's exit status. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "sanitizer/pipes.h"
#include "sanitizer/report.h"
#include "sanitizer/thread.h"
#include "sanitizer/transfer.h"

/* For a hook that has a job. Unless the actor is NULL, the hook must leave the checker. */
struct entered_job {
    struct ism_actor *actor;
    struct ism_checked_job *checked;
};

static struct entered_job enter(const struct ism_job *job)
{
    struct ism_checked_job *checked = ism_checked_job(job);
    return (struct entered_job){checked != NULL ? ism_checker_enter() : NULL, checked};
}

static struct entered_job enter_with_or_without(const struct ism_job *job)
{
    return job != NULL ? enter(job) : (struct entered_job){ism_checker_enter(), NULL};
}

static void job_stopping(const struct ism_job *job)
{
    const struct entered_job in = enter(job);
    if (in.actor != NULL) {
        ism_engine_quiet(in.actor, in.checked, ISM_ENGINE_ANY, ISM_ALL_PES);
        ism_checker_leave();
    }
    ism_checked_job_stop(job);
}

static int exit_status(int status)
{
    return ism_has_raced() ? ISM_RACE_EXIT_STATUS : status;
}

static void mute(bool muted)
{
    ism_self.muted += muted ? 1U : ~0U;
}

static void operation_begins(const struct ism_job *job, const struct ism_operation *operation,
                             uintptr_t context)
{
    const struct entered_job in = enter(job);
    if (in.actor == NULL)
        return;
    ism_transfer_begins(in.actor, in.checked, operation, context);
    ism_checker_leave();
}

static void operation_ended(const struct ism_job *job, const struct ism_operation *operation)
{
    if (operation->local == NULL)
        return;
    const struct entered_job in = enter(job);
    if (in.actor == NULL)
        return;
    ism_transfer_ended(in.actor, in.checked, operation);
    ism_checker_leave();
}

static void quiet(const struct ism_job *job, const char *call, uintptr_t context, int pe)
{
    const struct entered_job in = enter(job);
    if (in.actor == NULL)
        return;
    struct ism_queue *queue;
    if (in.checked->is_cann)
        ism_engine_quiet(in.actor, in.checked, ism_engine_named(call), pe);
    else if ((queue = ism_queue_of(in.checked, context)) != NULL)
        ism_queue_quiet(in.actor, in.checked, queue, pe);
    ism_checker_leave();
}

/* CANN's fence waits as its quiet does. */
static void fence(const struct ism_job *job, const char *call, uintptr_t context)
{
    const struct entered_job in = enter(job);
    if (in.actor == NULL)
        return;
    struct ism_queue *queue;
    if (in.checked->is_cann)
        ism_engine_quiet(in.actor, in.checked, ism_engine_named(call), ISM_ALL_PES);
    else if ((queue = ism_queue_of(in.checked, context)) != NULL)
        ism_queue_fence(in.checked, queue);
    ism_checker_leave();
}

static void context_created(const struct ism_job *job, uintptr_t context, uintptr_t team,
                            bool shared_domain)
{
    struct ism_checked_job *checked = ism_checked_job(job);
    struct ism_queue *queue = checked != NULL ? ism_queue_of(checked, context) : NULL;
    if (queue != NULL) {
        queue->team = team;
        queue->in_shared_domain = shared_domain;
    }
}

static void contexts_ended(const struct ism_job *job, uintptr_t context_or_team)
{
    const struct entered_job in = enter(job);
    if (in.actor == NULL)
        return;
    for (struct ism_queue *queue = in.checked->queues; queue != NULL; queue = queue->next)
        if (queue->handle == context_or_team || queue->team == context_or_team) {
            ism_queue_quiet(in.actor, in.checked, queue, ISM_ALL_PES);
            ism_queue_end(queue);
        }
    ism_checker_leave();
}

/* Not tracked if the address is not symmetric. */
static struct ism_spot spot_on(const struct ism_checked_job *checked, int pe, const void *address)
{
    const struct ism_job *job = checked->job;
    for (unsigned id = 0; id < ISM_REGION_COUNT; id++) {
        const size_t offset = (uintptr_t)address - (uintptr_t)job->regions[id].base;
        if (offset < job->regions[id].capacity)
            return ism_spot_at(checked, pe, ism_place_at(id, offset));
    }
    return (struct ism_spot){.is_tracked = false};
}

static void use(const struct ism_job *job, const char *call, int pe, struct ism_rows rows,
                enum ism_race_use how)
{
    static const unsigned flags[] = {
        [ISM_RACE_READ] = 0,
        [ISM_RACE_WRITE] = ISM_ACCESS_WRITES,
        [ISM_RACE_COMBINE] = ISM_ACCESS_WRITES | ISM_ACCESS_ATOMIC | ISM_ACCESS_SMALL,
        [ISM_RACE_COLLECTIVE_READ] = ISM_ACCESS_COLLECTIVE,
        [ISM_RACE_COLLECTIVE_WRITE] = ISM_ACCESS_COLLECTIVE | ISM_ACCESS_WRITES,
        [ISM_RACE_EARLY_WRITE] = ISM_ACCESS_COLLECTIVE | ISM_ACCESS_WRITES | ISM_ACCESS_EARLY};
    if (rows.size == 0 || rows.count == 0)
        return;
    const struct entered_job in = enter_with_or_without(job);
    if (in.actor == NULL)
        return;
    /* CANN's collectives are ours, and write to no member that has not entered. */
    if (in.checked == NULL || !in.checked->is_cann || how != ISM_RACE_EARLY_WRITE) {
        struct ism_access access = ism_access_by(in.actor, ism_site_of_call(call), flags[how]);
        access.type = how == ISM_RACE_COMBINE ? ISM_TYPE_OF_ATOMIC_COPY : 0;
        ism_check_rows(in.actor,
                       in.checked != NULL ? spot_on(in.checked, pe, rows.start)
                                          : ism_spot_of(rows.start),
                       rows, &access);
        if (how == ISM_RACE_COMBINE)
            ism_actor_tick(in.actor, access.site, 0);
    }
    ism_checker_leave();
}

static void observe(const void *variable, size_t size)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    ism_observe(actor, ism_spot_of(variable), size);
    ism_checker_leave();
}

static struct ism_spot spot_of_key(const struct ism_checked_job *checked, uint64_t key)
{
    return checked != NULL ? ism_spot_of_key(checked, key) : ism_spot_of((void *)(uintptr_t)key);
}

static void release(const struct ism_job *job, const char *call, uint64_t key)
{
    const struct entered_job in = enter_with_or_without(job);
    if (in.actor == NULL)
        return;
    ism_release(in.actor, spot_of_key(in.checked, key), call != NULL ? ism_site_of_call(call) : 0);
    ism_checker_leave();
}

static void acquire(const struct ism_job *job, uint64_t key)
{
    const struct entered_job in = enter_with_or_without(job);
    if (in.actor == NULL)
        return;
    ism_acquire(in.actor, spot_of_key(in.checked, key));
    ism_checker_leave();
}

/* Keys take turns, since a fast member may already be in a later collective. */
static uint64_t next_collective(const struct ism_job *job, uint64_t team)
{
    struct ism_checked_job *checked = ism_checked_job(job);
    return checked != NULL ? ism_digest(team, ism_count_collective(checked, team) % 4) : 0;
}

static void allocated(const char *call, const void *start, size_t size, bool is_device_memory)
{
    ism_note_allocation(call, start, size, is_device_memory);
    if (!is_device_memory)
        return;
    ism_track((struct ism_tracked_range){(uintptr_t)start, ism_round_up(size, ISM_SHADOW_PAGE),
                                         ism_private_space(), (uintptr_t)start});
    if (ism_arena != NULL) /* what it was used for before */
        ism_forget(start, size);
}

static void freed(const void *start)
{
    const size_t size = ism_note_free(start);
    if (size == 0)
        return;
    ism_untrack(start);
    if (ism_arena != NULL)
        ism_forget(start, size);
}

static struct ism_race_mark mark(void)
{
    ism_checker_start_alone();
    return ism_mark("");
}

static void task_begins(struct ism_race_mark queued)
{
    ism_follow(queued);
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    actor->block = 0;
    ism_self.queued_site = queued.generation == ism_self.generation ? queued.site : 0;
    ism_checker_leave();
}

static void block_begins(const char *kernel, unsigned index, const void *ub, size_t ub_size)
{
    ism_self.kernel = kernel;
    ism_self.kernel_digest = ism_digest_bytes(0, kernel, strlen(kernel));
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    actor->block = (int16_t)index;
    ism_pipes_start(ub, ub_size);
    ism_checker_leave();
}

/* A fault leaves the kernel's functions, and perhaps a collective, without a word to us. */
static void block_ends(void)
{
    ism_self.kernel = NULL;
    ism_self.kernel_digest = 0;
    ism_self.depth = 0;
    ism_self.muted = 0;
    ism_self.has_flushed = false;
}

/* Whoever sees a flag that this publishes must not seem to come after what follows it. */
static void cache_flushed(void)
{
    ism_self.has_flushed = true;
    struct ism_actor *actor = ism_self.has_stored ? ism_checker_enter() : NULL;
    if (actor == NULL)
        return;
    ism_self.has_stored = false;
    ism_actor_tick(actor, 0, 0);
    ism_checker_leave();
}

static void pipe_uses(const char *call, enum ism_race_pipe pipe, struct ism_rows rows, bool writes)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    ism_pipe_access(actor, ism_site_of_call(call), pipe, rows, writes);
    ism_checker_leave();
}

static void pipe_waits(const struct ism_job *job, enum ism_race_pipe from, enum ism_race_pipe to,
                       unsigned event)
{
    ism_pipe_waits(to, event);
    if (event != 0) /* else it is a barrier, around which kernels poll */
        ism_self.has_flushed = false;
    if (from != ISM_RACE_PIPE_MTE2 && from != ISM_RACE_PIPE_MTE3)
        return;
    const struct entered_job in = enter(job);
    if (in.actor == NULL)
        return;
    ism_pipe_quiet(in.actor, in.checked, from);
    ism_checker_leave();
}

static void buffer_handed_over(const void *start, size_t size)
{
    if (ism_checker_enter() == NULL)
        return;
    ism_forget(start, size);
    ism_checker_leave();
}

static void pipes_drained(const struct ism_job *job, bool completes)
{
    const struct entered_job in = enter(job);
    if (in.actor == NULL)
        return;
    ism_engine_quiet(in.actor, in.checked, completes ? ISM_ENGINE_MTE : ISM_ENGINE_DATA_COPY,
                     ISM_ALL_PES);
    ism_checker_leave();
}

__attribute__((visibility("default")))
const struct ism_race_checker isomem_race_checker = {.job_started = ism_checked_job_start,
                                                     .job_stopping = job_stopping,
                                                     .exit_status = exit_status,
                                                     .mute = mute,
                                                     .operation_begins = operation_begins,
                                                     .operation_ended = operation_ended,
                                                     .fence = fence,
                                                     .quiet = quiet,
                                                     .context_created = context_created,
                                                     .contexts_ended = contexts_ended,
                                                     .use = use,
                                                     .observe = observe,
                                                     .release = release,
                                                     .acquire = acquire,
                                                     .next_collective = next_collective,
                                                     .allocated = allocated,
                                                     .freed = freed,
                                                     .mark = mark,
                                                     .follow = ism_follow,
                                                     .task_begins = task_begins,
                                                     .block_begins = block_begins,
                                                     .block_ends = block_ends,
                                                     .cache_flushed = cache_flushed,
                                                     .pipe_uses = pipe_uses,
                                                     .pipe_sets = ism_pipe_sets,
                                                     .pipe_waits = pipe_waits,
                                                     .buffer_handed_over = buffer_handed_over,
                                                     .pipes_drained = pipes_drained};

static void end_process(void *unused)
{
    (void)unused;
    if (!ism_has_raced())
        return;
    fflush(NULL);
    _exit(ISM_RACE_EXIT_STATUS);
}

int __cxa_atexit(void (*function)(void *), void *argument, void *library);

/* Unlike atexit's, a handler of no library runs after the destructors of all. */
__attribute__((constructor)) static void watch_exit(void)
{
    __cxa_atexit(end_process, NULL, NULL);
}
