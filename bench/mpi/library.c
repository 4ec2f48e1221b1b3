/* The harness on MPI, whose own collectives are a further peer. */
#include <mpi.h>
#include <stdlib.h>

#include "../harness/collectives.h"

const struct bench_case *const library_cases[] = {collective_cases, NULL};

static int rank;
static int n_ranks;

void library_start(bool threads)
{
    (void)threads;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &n_ranks);
}

void library_finish(void)
{
    MPI_Finalize();
}

int library_pe(void)
{
    return rank;
}

int library_n_pes(void)
{
    return n_ranks;
}

void *library_allocate(size_t size)
{
    void *memory = NULL;
    if (library_max(posix_memalign(&memory, 4096, size) != 0) == 0)
        return memory;
    free(memory);
    return NULL;
}

void library_free(void *memory)
{
    free(memory);
}

void library_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

double library_max(double value)
{
    double largest;
    MPI_Allreduce(&value, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}

bool library_prepare_allreduce(struct bench_work *work)
{
    (void)work;
    return true;
}

void library_allreduce(double *dest, const double *source, size_t count)
{
    MPI_Allreduce(source, dest, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void library_allgather(double *dest, const double *source, size_t count)
{
    MPI_Allgather(source, (int)count, MPI_DOUBLE, dest, (int)count, MPI_DOUBLE, MPI_COMM_WORLD);
}

void library_alltoall(double *dest, const double *source, size_t count)
{
    MPI_Alltoall(source, (int)count, MPI_DOUBLE, dest, (int)count, MPI_DOUBLE, MPI_COMM_WORLD);
}

void library_broadcast(double *dest, const double *source, size_t count, int root)
{
    MPI_Bcast(rank == root ? (void *)source : dest, (int)count, MPI_DOUBLE, root, MPI_COMM_WORLD);
}
