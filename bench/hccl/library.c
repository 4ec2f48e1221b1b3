/* The harness on HCCL's collectives, with private buffers as MPI has them. Each call is followed by
 * the synchronisation of its stream. OpenSHMEM only starts the job and hands out the root info. */
#include <hccl/hccl.h>
#include <shmem.h>
#include <stdlib.h>

#include "../harness/collectives.h"

const struct bench_case *const library_cases[] = {collective_cases, NULL};

static HcclComm comm;
static aclrtStream stream;

/* The library has said why. */
static void require(bool succeeded)
{
    if (!succeeded)
        shmem_global_exit(EXIT_FAILURE);
}

static void complete(HcclResult queued)
{
    require(queued == HCCL_SUCCESS && aclrtSynchronizeStream(stream) == ACL_SUCCESS);
}

void library_start(bool threads)
{
    (void)threads;
    static HcclRootInfo made;
    static HcclRootInfo info;
    shmem_init();
    require(shmem_my_pe() != 0 || HcclGetRootInfo(&made) == HCCL_SUCCESS);
    shmem_broadcastmem(SHMEM_TEAM_WORLD, &info, &made, sizeof info, 0);
    require(aclrtCreateStream(&stream) == ACL_SUCCESS);
    complete(HcclCommInitRootInfo((uint32_t)shmem_n_pes(), &info, (uint32_t)shmem_my_pe(), &comm));
}

void library_finish(void)
{
    require(HcclCommDestroy(comm) == HCCL_SUCCESS && aclrtDestroyStream(stream) == ACL_SUCCESS);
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
    complete(HcclBarrier(comm, stream));
}

double library_max(double value)
{
    complete(HcclAllReduce(&value, &value, 1, HCCL_DATA_TYPE_FP64, HCCL_REDUCE_MAX, comm, stream));
    return value;
}

bool library_prepare_allreduce(struct bench_work *work)
{
    (void)work;
    return true;
}

void library_allreduce(double *dest, const double *source, size_t count)
{
    complete(
        HcclAllReduce(source, dest, count, HCCL_DATA_TYPE_FP64, HCCL_REDUCE_SUM, comm, stream));
}

void library_allgather(double *dest, const double *source, size_t count)
{
    complete(HcclAllGather(source, dest, count, HCCL_DATA_TYPE_FP64, comm, stream));
}

void library_alltoall(double *dest, const double *source, size_t count)
{
    complete(HcclAlltoAll(source, count, HCCL_DATA_TYPE_FP64, dest, count, HCCL_DATA_TYPE_FP64,
                          comm, stream));
}

void library_broadcast(double *dest, const double *source, size_t count, int root)
{
    complete(HcclBroadcast(library_pe() == root ? (void *)source : dest, count, HCCL_DATA_TYPE_FP64,
                           (uint32_t)root, comm, stream));
}
