/* What isomem.h shows while a script cuts link 1 and mends it. */
#include <isomem.h>
#include <shmem.h>
#include <unistd.h>

#include "support/check.h"

static int state_of(int link)
{
    isomem_link_t info;
    CHECK_EQUAL(isomem_link_query(1, link, &info, sizeof info), 0);
    return info.state;
}

static void follow_the_link(long *remote)
{
    long value = 0;
    CHECK_EQUAL(isomem_link_get(&value, remote, sizeof value, 1, 1), 0);
    CHECK_EQUAL(state_of(1), ISOMEM_LINK_UP);
    printf("in use\n");
    while (isomem_link_get(&value, remote, sizeof value, 1, 1) == 0)
        usleep(10000);

    CHECK_EQUAL(state_of(1), ISOMEM_LINK_DOWN);
    CHECK_EQUAL(state_of(0), ISOMEM_LINK_UP);
    CHECK(isomem_link_put(remote, &value, sizeof value, 1, 1) != 0);
    CHECK_EQUAL(shmem_long_g(remote, 1), 1);
    printf("refused\n");

    while (state_of(1) != ISOMEM_LINK_UP)
        usleep(10000);
    value = 0;
    CHECK_EQUAL(isomem_link_get(&value, remote, sizeof value, 1, 1), 0);
    CHECK_EQUAL(value, 1);
}

int main(void)
{
    static long number;
    setvbuf(stdout, NULL, _IOLBF, 0);
    shmem_init();
    number = shmem_my_pe();
    shmem_barrier_all();
    if (number == 0)
        follow_the_link(&number);
    shmem_finalize();
    return 0;
}
