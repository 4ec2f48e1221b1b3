/* OpenSHMEM starts the job, and hands out the id of the CANN instance that kernels.asc uses. The
 * two interfaces' headers cannot share a file. */
#include <shmem.h>

#include "../harness/library.h"
#include "instance.h"

void library_start(bool threads)
{
    (void)threads;
    static struct instance_id made;
    static struct instance_id id;
    shmem_init();
    if (shmem_my_pe() == 0)
        instance_make_id(&made);
    shmem_broadcastmem(SHMEM_TEAM_WORLD, &id, &made, sizeof id, 0);
    instance_open(&id, shmem_my_pe(), shmem_n_pes());
}

void library_finish(void)
{
    instance_close();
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

void library_barrier(void)
{
    shmem_barrier_all();
}

double library_max(double value)
{
    static double own;
    static double most;
    own = value;
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, &most, &own, 1);
    return most;
}
