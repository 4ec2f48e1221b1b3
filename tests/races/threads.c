/* The ways in which threads order each other. In each rule one thread of a PE stores, and another
 * gets that variable. */
#include <pthread.h>
#include <semaphore.h>
#include <shmem.h>
#include <stdatomic.h>
#include <threads.h>

#include "races/rule.h"

/* Not every compiler that reads this file has omp.h. */
int omp_get_thread_num(void);

static long data;
static _Thread_local volatile long sink;

static void produce(void)
{
    RACES(data = 1);
}

static void consume(void)
{
    RACES(sink = shmem_long_g(&data, shmem_my_pe()));
}

static void *run(void *body)
{
    (*(void (**)(void))body)();
    return NULL;
}

static void run_together(void (*theirs)(void), void (*ours)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, &theirs);
    ours();
    pthread_join(thread, NULL);
}

static void produce_if_racy(void)
{
    if (!mended)
        produce();
}

static void create(void)
{
    MEND(produce());
    run_together(consume, produce_if_racy);
}

static void join(void)
{
    run_together(consume, produce_if_racy);
    MEND(produce());
}

static int consume_in_c11(void *unused)
{
    consume();
    return unused != NULL;
}

static void c11_threads(void)
{
    thrd_t thread;
    MEND(produce());
    thrd_create(&thread, consume_in_c11, NULL);
    produce_if_racy();
    thrd_join(thread, NULL);
    MEND(produce());
}

/* `give` follows the store and `take` precedes the get, in the twin. */
#define HANDOVER(name, give, take)                                                                 \
    static void name##_gives(void)                                                                 \
    {                                                                                              \
        produce();                                                                                 \
        MEND(give);                                                                                \
    }                                                                                              \
    static void name##_takes(void)                                                                 \
    {                                                                                              \
        MEND(take);                                                                                \
        consume();                                                                                 \
    }                                                                                              \
    static void name(void)                                                                         \
    {                                                                                              \
        run_together(name##_gives, name##_takes);                                                  \
    }

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static bool ready;
static atomic_int global_flag;
static atomic_int *private_flag;

static void signal_ready(void)
{
    pthread_mutex_lock(&mutex);
    ready = true;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
}

static void await_ready(void)
{
    pthread_mutex_lock(&mutex);
    while (!ready)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void write_ready(void)
{
    pthread_rwlock_wrlock(&rwlock);
    ready = true;
    pthread_rwlock_unlock(&rwlock);
}

static void poll_ready(void)
{
    for (bool seen = false; !seen; thrd_yield()) {
        pthread_rwlock_rdlock(&rwlock);
        seen = ready;
        pthread_rwlock_unlock(&rwlock);
    }
}

static void poll_flag(atomic_int *flag)
{
    while (atomic_load(flag) == 0)
        thrd_yield();
}

HANDOVER(condition, signal_ready(), await_ready())
HANDOVER(read_write_lock, write_ready(), poll_ready())
HANDOVER(posix_barrier, pthread_barrier_wait(&barrier), pthread_barrier_wait(&barrier))
HANDOVER(posix_semaphore, sem_post(&semaphore), sem_wait(&semaphore))
HANDOVER(global_atomic, global_flag = 1, poll_flag(&global_flag))
HANDOVER(private_atomic, (*private_flag)++, poll_flag(private_flag))

static void consume_after_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (mended)
        pthread_once(&once, produce);
    else
        produce();
    consume();
}

static void run_once(void)
{
    run_together(consume_after_once, consume_after_once);
}

static long other_data;

static void put(void)
{
    RACES(shmem_long_p(&other_data, 1, 1));
}

/* A quiet completes what another thread has put before it. */
static void quiet_of_other_thread(void)
{
    if (shmem_my_pe() == 0) {
        run_together(put, thrd_yield);
        MEND(shmem_quiet());
    }
    shmem_sync_all();
    if (shmem_my_pe() == 1)
        RACES(sink = other_data);
}

static void openmp_region(void)
{
    MEND(produce());
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        consume();
    else
        produce_if_racy();
    MEND(produce());
}

static void openmp_barrier(void)
{
    for (int region = 0; region < 3; region++) {
#pragma omp parallel num_threads(3)
        for (int step = 0; step < 3; step++) {
            if (omp_get_thread_num() == 1)
                produce();
#pragma omp barrier
            if (omp_get_thread_num() == 2)
                consume();
            if (mended) {
#pragma omp barrier
            }
        }
    }
}

static void openmp_loops(void)
{
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1)
            produce_if_racy();
        if (mended) {
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 8; i++)
                if (i == 5)
                    produce();
        }
        if (omp_get_thread_num() == 0 || mended)
            consume();
    }
}

static void openmp_critical(void)
{
#pragma omp parallel num_threads(2)
    for (int step = 0; step < 50; step++) {
        if (omp_get_thread_num() == 0) {
#pragma omp critical(ours)
            produce();
        } else if (mended) { /* NOLINT(bugprone-branch-clone): the pragmas differ */
#pragma omp critical(ours)
            consume();
        } else {
#pragma omp critical(theirs)
            consume();
        }
    }
}

static void openmp_tasks(void)
{
#pragma omp parallel num_threads(2)
    if (!mended) {
        (omp_get_thread_num() == 0 ? produce : consume)();
    } else if (omp_get_thread_num() == 0) {
        for (int step = 0; step < 20; step++) {
            produce();
#pragma omp task
            consume();
#pragma omp taskwait
        }
#pragma omp task depend(out : data)
        produce();
#pragma omp task depend(in : data)
        consume();
    }
    produce();
}

#define RULE(name)                                                                                 \
    {                                                                                              \
#name, name, "nothing orders the two threads"                                              \
    }
static const struct rule rules[] = {
    RULE(create),
    RULE(join),
    RULE(c11_threads),
    RULE(condition),
    RULE(read_write_lock),
    RULE(posix_barrier),
    RULE(posix_semaphore),
    RULE(global_atomic),
    RULE(private_atomic),
    RULE(run_once),
    {"quiet_of_other_thread", quiet_of_other_thread, "write by PE 0, thread 1: shmem_long_p"},
    RULE(openmp_region),
    RULE(openmp_barrier),
    RULE(openmp_loops),
    RULE(openmp_critical),
    RULE(openmp_tasks),
    {NULL, NULL, NULL}};

int main(int argc, char **argv)
{
    const struct rule *rule = choose_rule(rules, argc, argv);
    if (rule == NULL)
        return argc != 1;
    atomic_int flag = 0;
    private_flag = &flag;
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0});
    rule->body();
    shmem_finalize();
    private_flag = NULL;
    return 0;
}
