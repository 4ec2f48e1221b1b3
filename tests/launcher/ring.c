/* A small job that moves data to its neighbour and says where it ran.
 * Arguments: exit=STATUS, abort, again, hold (until the file "go" exists). */
#include <limits.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/check.h"

enum {
    SIZE = 1 << 20
};

static void pass_on(void)
{
    static long arrivals;
    static unsigned char sent[SIZE];
    const int me = shmem_my_pe();
    const int n_pes = shmem_n_pes();
    arrivals = 0;
    unsigned char *received = shmem_malloc(SIZE);
    CHECK(received != NULL);
    memset(sent, me + 1, SIZE);
    shmem_putmem(received, sent, SIZE, (me + 1) % n_pes);
    shmem_long_atomic_inc(&arrivals, 0);
    shmem_barrier_all();
    CHECK_EQUAL(received[SIZE - 1], (me + n_pes - 1) % n_pes + 1);
    CHECK_EQUAL(arrivals, me == 0 ? n_pes : 0);
    shmem_free(received);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    shmem_init();
    pass_on();
    if (strcmp(mode, "again") == 0) {
        shmem_finalize();
        shmem_init();
        pass_on();
    }
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    printf("PE %d of %d on %s\n", shmem_my_pe(), shmem_n_pes(), host);
    if (strcmp(mode, "hold") == 0 && fflush(stdout) == 0)
        while (access("go", F_OK) != 0)
            usleep(10000);
    shmem_barrier_all();
    if (shmem_my_pe() == shmem_n_pes() - 1 && strcmp(mode, "abort") == 0)
        abort();
    if (shmem_my_pe() == shmem_n_pes() - 1 && strncmp(mode, "exit=", 5) == 0)
        shmem_global_exit((int)strtol(mode + 5, NULL, 10));
    shmem_finalize();
    return 0;
}
