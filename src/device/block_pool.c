#include "device/block_pool.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/thread.h"
#include "core/jobs.h"

/* A worker's memory: a guard, the scratch, a guard, and the stack for signals. The guards turn an
 * overrun of the scratch into a fault. Each part is whole pages on every machine. */
enum {
    GUARD_SIZE = 64 * 1024,
    SIGNAL_STACK_OFFSET = GUARD_SIZE + ISM_SCRATCH_SIZE + GUARD_SIZE,
    SIGNAL_STACK_SIZE = 128 * 1024,
    WORKER_SIZE = SIGNAL_STACK_OFFSET + SIGNAL_STACK_SIZE
};

enum {
    EAGER_WORKERS = 4 /* that stay awake for a moment after a kernel; more would crowd the cores */
};

/* The atomics here are sequentially consistent. `has_work` publishes the pool's body and argument,
 * and `running` the workers' results. */
struct worker {
    struct ism_block_pool *pool;
    char *memory;
    bool has_signal_stack;
    pthread_t thread;
    atomic_bool has_work;
    struct ism_event started;
};

struct ism_block_pool {
    struct ism_bell bell;
    pthread_mutex_t lock; /* guards n_workers */
    unsigned n_workers;
    ism_worker_body *body; /* NULL tells a worker to end */
    void *argument;
    atomic_uint running;
    struct ism_event done;
    struct worker workers[ISM_MAX_BLOCKS];
};

static _Thread_local const struct ism_block_pool *working_for;

static void start(struct worker *worker)
{
    worker->has_work = true;
    ism_event_signal_all(&worker->started);
}

/* False if the worker is to end. */
static bool await_start(struct worker *worker)
{
    struct ism_wait wait = ism_wait_begin(ism_process_waits(), NULL, ISM_NO_PEER);
    wait.event = &worker->started;
    wait.sleeps_at_once = worker - worker->pool->workers >= EAGER_WORKERS;
    while (!worker->has_work)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);
    worker->has_work = false;
    return worker->pool->body != NULL;
}

/* So that an overflow of the thread's stack can be reported. A sanitizer brings its own. */
static void give_signal_stack(struct worker *worker)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
        stack =
            (stack_t){.ss_sp = worker->memory + SIGNAL_STACK_OFFSET, .ss_size = SIGNAL_STACK_SIZE};
        sigaltstack(&stack, NULL);
    }
    worker->has_signal_stack = true;
}

static void work(struct worker *worker)
{
    struct ism_block_pool *pool = worker->pool;
    if (!worker->has_signal_stack)
        give_signal_stack(worker);
    working_for = pool;
    pool->body(pool->argument, (unsigned)(worker - pool->workers), worker->memory + GUARD_SIZE);
    working_for = NULL;
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    while (await_start(worker)) {
        work(worker);
        if (--worker->pool->running == 0)
            ism_event_signal_all(&worker->pool->done);
    }
    return NULL;
}

struct ism_block_pool *ism_block_pool_create(void)
{
    struct ism_block_pool *pool = aligned_alloc(alignof(struct ism_block_pool), sizeof *pool);
    if (pool == NULL)
        return NULL;
    memset(pool, 0, sizeof *pool);
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

static void release_worker(struct worker *worker)
{
    munmap(worker->memory, WORKER_SIZE);
}

void ism_block_pool_destroy(struct ism_block_pool *pool)
{
    pool->body = NULL;
    for (unsigned i = 1; i < pool->n_workers; i++)
        start(&pool->workers[i]);
    for (unsigned i = 0; i < pool->n_workers; i++) {
        if (i > 0)
            pthread_join(pool->workers[i].thread, NULL);
        release_worker(&pool->workers[i]);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static enum ism_status add_worker(struct ism_block_pool *pool)
{
    char *memory = mmap(NULL, WORKER_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return ism_system_error(errno, "cannot map the scratch of block %u", pool->n_workers);
    struct worker *worker = &pool->workers[pool->n_workers];
    *worker = (struct worker){.pool = pool, .memory = memory};

    enum ism_status status = ISM_OK;
    if (mprotect(memory + GUARD_SIZE, ISM_SCRATCH_SIZE, PROT_READ | PROT_WRITE) != 0 ||
        mprotect(memory + SIGNAL_STACK_OFFSET, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE) != 0)
        status = ism_system_error(errno, "cannot open the scratch of block %u", pool->n_workers);
    else if (pool->n_workers > 0)
        status = ism_thread_start(&worker->thread, "isomem-block", serve, worker);
    if (status == ISM_OK)
        pool->n_workers++;
    else
        release_worker(worker);
    return status;
}

enum ism_status ism_block_pool_grow(struct ism_block_pool *pool, unsigned n_workers)
{
    enum ism_status status = ISM_OK;
    pthread_mutex_lock(&pool->lock);
    while (status == ISM_OK && pool->n_workers < n_workers)
        status = add_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void ism_block_pool_run(struct ism_block_pool *pool, unsigned n_workers, ism_worker_body *body,
                        void *argument)
{
    pool->body = body;
    pool->argument = argument;
    pool->running = n_workers - 1;
    for (unsigned i = 1; i < n_workers; i++)
        start(&pool->workers[i]);
    work(&pool->workers[0]);

    struct ism_wait wait = ism_wait_begin(ism_process_waits(), NULL, ISM_NO_PEER);
    wait.event = &pool->done;
    while (pool->running != 0)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);
}

bool ism_block_pool_includes_caller(const struct ism_block_pool *pool)
{
    return working_for != NULL && (pool == NULL || pool == working_for);
}

struct ism_bell *ism_block_pool_bell(struct ism_block_pool *pool)
{
    return &pool->bell;
}
