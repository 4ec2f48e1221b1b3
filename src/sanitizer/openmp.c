/* OpenMP: gcc's runtime by its entry points, and LLVM's by the standard's tool interface.
 *
 * Regions, barriers and locks are followed exactly. A task, and whatever waits for tasks, comes
 * after every task that this process has created or finished by then. */
#include <stdlib.h>

#include "sanitizer/interpose.h"
#include "sanitizer/thread.h"

struct openmp_region {
    struct ism_race_mark fork;
    char barriers[2]; /* they take turns, since a fast thread may already be in the next */
    char join;
    void (*body)(void *);
    void *data;
};

/* The innermost region of a thread. */
struct openmp_member {
    struct openmp_region *region;
    unsigned n_barriers;
};

static _Thread_local struct openmp_member member;
static const char tasks, unnamed_critical, ordered;

void ism_openmp_task_begins(void)
{
    ism_acquire_at(&tasks);
}

void ism_openmp_task_ends(void)
{
    ism_release_at(&tasks);
}

/* For a call in which gcc's runtime may run tasks, or wait for them. */
static uintptr_t schedule(const struct ism_intercepted *call)
{
    const uint32_t outer = ism_self.task_depth;
    ism_self.task_depth = ism_self.depth + 1;
    const uintptr_t result = ism_pass_on(call);
    ism_self.task_depth = outer;
    ism_acquire_at(&tasks);
    return result;
}

static uintptr_t create_task(const struct ism_intercepted *call)
{
    ism_release_at(&tasks);
    return schedule(call);
}

/* A thread of the pool runs tasks after its part of the region too. */
static void run_member(void *argument)
{
    struct openmp_region *region = argument;
    const struct openmp_member outer = member;
    member = (struct openmp_member){region, 0};
    ism_self.task_depth = 0;
    ism_follow(region->fork);
    region->body(region->data);
    ism_release_at(&region->join);
    ism_self.task_depth = ism_self.depth + 1;
    member = outer;
}

static uintptr_t run_region(const struct ism_intercepted *call)
{
    struct openmp_region region = {.fork = ism_mark(NULL),
                                   .body = (void (*)(void *))call->words[0],
                                   .data = (void *)call->words[1]};
    struct ism_intercepted ours = *call;
    ours.words[0] = (uintptr_t)run_member;
    ours.words[1] = (uintptr_t)&region;
    const uintptr_t result = schedule(&ours);
    ism_acquire_at(&region.join);
    return result;
}

static const void *next_barrier(void)
{
    return member.region != NULL ? &member.region->barriers[member.n_barriers++ % 2] : &ordered;
}

static uintptr_t barrier(const struct ism_intercepted *call)
{
    const void *round = next_barrier();
    ism_release_at(round);
    const uintptr_t result = schedule(call);
    ism_acquire_at(round);
    return result;
}

static uintptr_t enter_at(const struct ism_intercepted *call, const void *object)
{
    const uintptr_t result = ism_pass_on(call);
    ism_acquire_at(object);
    return result;
}

static uintptr_t leave_at(const struct ism_intercepted *call, const void *object)
{
    ism_release_at(object);
    return ism_pass_on(call);
}

#define DEFINE_HANDLERS(kind, object)                                                              \
    static uintptr_t enter_##kind(const struct ism_intercepted *call)                              \
    {                                                                                              \
        return enter_at(call, object);                                                             \
    }                                                                                              \
    static uintptr_t leave_##kind(const struct ism_intercepted *call)                              \
    {                                                                                              \
        return leave_at(call, object);                                                             \
    }
DEFINE_HANDLERS(named, (const void *)call->words[0])
DEFINE_HANDLERS(unnamed, &unnamed_critical)
DEFINE_HANDLERS(ordered, &ordered)

/* clang-format off */
#define ENTRY_POINTS(X) \
    X(GOMP_parallel, run_region) X(GOMP_parallel_sections, run_region) \
    X(GOMP_parallel_loop_static, run_region) X(GOMP_parallel_loop_dynamic, run_region) \
    X(GOMP_parallel_loop_guided, run_region) X(GOMP_parallel_loop_runtime, run_region) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, run_region) \
    X(GOMP_parallel_loop_nonmonotonic_guided, run_region) \
    X(GOMP_parallel_loop_nonmonotonic_runtime, run_region) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, run_region) \
    X(GOMP_barrier, barrier) X(GOMP_barrier_cancel, barrier) X(GOMP_loop_end, barrier) \
    X(GOMP_loop_end_cancel, barrier) X(GOMP_sections_end, barrier) \
    X(GOMP_sections_end_cancel, barrier) \
    X(GOMP_critical_start, enter_unnamed) X(GOMP_critical_end, leave_unnamed) \
    X(GOMP_atomic_start, enter_unnamed) X(GOMP_atomic_end, leave_unnamed) \
    X(GOMP_critical_name_start, enter_named) X(GOMP_critical_name_end, leave_named) \
    X(omp_set_lock, enter_named) X(omp_test_lock, enter_named) X(omp_unset_lock, leave_named) \
    X(omp_set_nest_lock, enter_named) X(omp_test_nest_lock, enter_named) \
    X(omp_unset_nest_lock, leave_named) \
    X(GOMP_ordered_start, enter_ordered) X(GOMP_ordered_end, leave_ordered) \
    X(GOMP_doacross_wait, enter_ordered) X(GOMP_doacross_post, leave_ordered) \
    X(GOMP_doacross_ull_wait, enter_ordered) X(GOMP_doacross_ull_post, leave_ordered) \
    X(GOMP_task, create_task) X(GOMP_taskloop, create_task) X(GOMP_taskloop_ull, create_task) \
    X(GOMP_taskwait, schedule) X(GOMP_taskwait_depend, schedule) X(GOMP_taskgroup_end, schedule) \
    X(GOMP_single_copy_start, create_task) X(GOMP_single_copy_end, create_task) \
    X(GOMP_parallel_reductions, refuse)
/* clang-format on */

static uintptr_t refuse(const struct ism_intercepted *call)
{
    ism_give_up("it cannot see how a parallel region with task reductions orders its threads");
    return ism_pass_on(call);
}
ENTRY_POINTS(ISM_INTERCEPT)

/* The numbers and layouts of omp-tools.h, which the OpenMP standard fixes. */
enum {
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END = 4,
    ON_TASK_CREATE = 5,
    ON_TASK_SCHEDULE = 6,
    ON_IMPLICIT_TASK = 7,
    ON_SYNC_REGION = 23,
    SCOPE_BEGINS = 1,
    SYNC_TASKWAIT = 5,
    SYNC_TASKGROUP = 6,
    SYNC_REDUCTION = 7
};

struct openmp_tool {
    int (*initialize)(void (*(*look_up)(const char *))(void), int device, void *data);
    void (*finalize)(void *data);
    uint64_t data;
};

/* A worker may report the end of a region's last barrier when the region is long gone. That is
 * harmless, since it only takes an address. */
static void parallel_begins(void *task, const void *frame, struct openmp_region **region)
{
    (void)task;
    (void)frame;
    if ((*region = calloc(1, sizeof **region)) != NULL)
        (*region)->fork = ism_mark(NULL);
    else
        ism_give_up("it is out of memory");
}

static void parallel_ends(struct openmp_region **region)
{
    if (*region != NULL) {
        ism_acquire_at(&(*region)->barriers[0]);
        ism_acquire_at(&(*region)->barriers[1]);
    }
    ism_acquire_at(&tasks);
    free(*region);
}

static void implicit_task(int endpoint, struct openmp_region **region, struct openmp_member **outer)
{
    if (endpoint == SCOPE_BEGINS && region != NULL && *region != NULL) {
        if ((*outer = malloc(sizeof **outer)) != NULL)
            **outer = member;
        member = (struct openmp_member){*region, 0};
        ism_follow((*region)->fork);
    } else if (endpoint != SCOPE_BEGINS && *outer != NULL) {
        member = **outer;
        free(*outer);
        *outer = NULL;
    }
}

static void sync_region(int kind, int endpoint, const void *region)
{
    const bool is_barrier = kind != SYNC_TASKWAIT && kind != SYNC_TASKGROUP &&
                            kind != SYNC_REDUCTION && member.region != NULL;
    if (endpoint == SCOPE_BEGINS) {
        if (is_barrier)
            ism_release_at(&member.region->barriers[member.n_barriers % 2]);
    } else if (region != NULL) { /* else it ends the region, whose next one this thread is in */
        if (is_barrier)
            ism_acquire_at(next_barrier());
        ism_acquire_at(&tasks);
    }
}

static void task_switches(void)
{
    ism_release_at(&tasks);
    ism_acquire_at(&tasks);
}

/* The runtime reports a release only after it, when the next holder may have gone ahead. So we
 * intercept those; the entry points above serve its locks. */
ISM_INTERCEPT(__kmpc_end_ordered, leave_ordered)
ISM_INTERCEPT(__kmpc_ordered, enter_ordered)
ISM_INTERCEPT(__kmpc_doacross_post, leave_ordered)
ISM_INTERCEPT(__kmpc_doacross_wait, enter_ordered)
DEFINE_HANDLERS(critical, (const void *)call->words[2])
ISM_INTERCEPT(__kmpc_critical, enter_critical)
ISM_INTERCEPT(__kmpc_critical_with_hint, enter_critical)
ISM_INTERCEPT(__kmpc_end_critical, leave_critical)

static int start_tool(void (*(*look_up)(const char *))(void), int device, void *data)
{
    (void)device;
    (void)data;
    typedef void callback(void);
    int (*set)(int, callback *) = (int (*)(int, callback *))look_up("ompt_set_callback");
    set(ON_PARALLEL_BEGIN, (callback *)parallel_begins);
    set(ON_PARALLEL_END, (callback *)parallel_ends);
    set(ON_IMPLICIT_TASK, (callback *)implicit_task);
    set(ON_SYNC_REGION, (callback *)sync_region);
    set(ON_TASK_CREATE, ism_openmp_task_ends);
    set(ON_TASK_SCHEDULE, task_switches);
    return 1;
}

static void end_tool(void *data)
{
    (void)data;
}

ISM_EXPORT_FUNCTION(struct openmp_tool *, ompt_start_tool, (void))
{
    static struct openmp_tool tool = {start_tool, end_tool, 0};
    return &tool;
}
