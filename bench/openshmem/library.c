/* The harness on OpenSHMEM: team collectives from version 1.5 on, active sets before. */
#include <stdlib.h>

#include "../harness/collectives.h"
#include "cases.h"

#define HAS_TEAMS (SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 105)

const struct bench_case *const library_cases[] = {
    element_cases,    global_cases, transfer_cases, collective_cases,
    allocation_cases, kernel_cases, thread_cases,   NULL};

#if HAS_TEAMS

static void start_collectives(void)
{
}

static void reduce_max(double *dest, const double *source)
{
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, dest, source, 1);
}

bool library_prepare_allreduce(struct bench_work *work)
{
    (void)work;
    return true;
}

void library_allreduce(double *dest, const double *source, size_t count)
{
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, dest, source, count);
}

void library_allgather(double *dest, const double *source, size_t count)
{
    shmem_double_fcollect(SHMEM_TEAM_WORLD, dest, source, count);
}

void library_alltoall(double *dest, const double *source, size_t count)
{
    shmem_double_alltoall(SHMEM_TEAM_WORLD, dest, source, count);
}

void library_broadcast(double *dest, const double *source, size_t count, int root)
{
    shmem_double_broadcast(SHMEM_TEAM_WORLD, dest, source, count, root);
}

#else

/* Successive calls take turns with two sets of work arrays, so they need no barrier between. They
 * lie in the heap, which some libraries reach much faster than globals. */
static struct scratch {
    long sync[SHMEM_SYNC_SIZE];
    double work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
    char apart[128];
} * scratch;
static double *sum_work[2];
static unsigned turn;
static int n_pes;

static void start_collectives(void)
{
    n_pes = shmem_n_pes();
    scratch = shmem_malloc(2 * sizeof *scratch);
    if (scratch == NULL)
        shmem_global_exit(1);
    for (size_t i = 0; i < SHMEM_SYNC_SIZE; i++)
        scratch[0].sync[i] = scratch[1].sync[i] = SHMEM_SYNC_VALUE;
    shmem_barrier_all();
}

static void reduce_max(double *dest, const double *source)
{
    turn ^= 1;
    shmem_double_max_to_all(dest, source, 1, 0, 0, n_pes, scratch[turn].work, scratch[turn].sync);
}

bool library_prepare_allreduce(struct bench_work *work)
{
    for (size_t i = 0; i < 2; i++)
        sum_work[i] = bench_buffer(work, work->size / 2 + sizeof scratch->work);
    return !work->out_of_memory;
}

void library_allreduce(double *dest, const double *source, size_t count)
{
    turn ^= 1;
    shmem_double_sum_to_all(dest, source, (int)count, 0, 0, n_pes, sum_work[turn],
                            scratch[turn].sync);
}

void library_allgather(double *dest, const double *source, size_t count)
{
    turn ^= 1;
    shmem_fcollect64(dest, source, count, 0, 0, n_pes, scratch[turn].sync);
}

void library_alltoall(double *dest, const double *source, size_t count)
{
    turn ^= 1;
    shmem_alltoall64(dest, source, count, 0, 0, n_pes, scratch[turn].sync);
}

void library_broadcast(double *dest, const double *source, size_t count, int root)
{
    turn ^= 1;
    shmem_broadcast64(dest, source, count, root, 0, 0, n_pes, scratch[turn].sync);
}

#endif

void library_start(bool threads)
{
    /* Only on request: some libraries then take a lock in every call. */
    int level;
    if (!threads)
        shmem_init();
    else if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level) != 0)
        exit(EXIT_FAILURE);
    start_collectives();
}

void library_finish(void)
{
    shmem_finalize();
}

int library_pe(void)
{
    return shmem_my_pe();
}

int library_n_pes(void)
{
    return shmem_n_pes();
}

void *library_allocate(size_t size)
{
    return shmem_align(4096, size);
}

void library_free(void *memory)
{
    shmem_free(memory);
}

void library_barrier(void)
{
    shmem_barrier_all();
}

double library_max(double value)
{
    static double own, largest;
    own = value;
    shmem_barrier_all();
    reduce_max(&largest, &own);
    return largest;
}
