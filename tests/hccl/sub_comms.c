/* Communicators that are made of some of another's ranks, and their names. */
#include <string.h>

#include "hccl/collectives.h"

void part_sub_comms(void)
{
    begin_collectives();
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    config.hcclBufferSize = 3;
    uint32_t ranks[MOST_RANKS] = {0};
    uint32_t size = 0;
    uint32_t own = 0;
    for (uint32_t i = n_ranks; i-- > 0;) {
        own = i == rank ? size : own;
        if (i % 2 == rank % 2)
            ranks[size++] = i;
    }
    char name[COMM_NAME_MAX_LENGTH];
    char expected[2 * COMM_NAME_MAX_LENGTH];
    OK(HcclGetCommName(comm, name));
    snprintf(expected, sizeof expected, "%s", name);
    RUN(HcclBroadcast(name, sizeof name, HCCL_DATA_TYPE_INT8, 0, comm, stream));
    CHECK(name[0] != '\0' && strcmp(name, expected) == 0);
    snprintf(expected, sizeof expected, "%s_sub_5", name);

    for (int round = 0; round < 2; round++) {
        HcclComm half;
        OK(HcclCreateSubCommConfig(&comm, size, ranks, 5, own, &config, &half));
        OK(HcclGetCommName(half, name));
        CHECK(strcmp(name, expected) == 0);
        uint32_t gathered[MOST_RANKS] = {0};
        RUN(HcclAllGather(&rank, gathered, 1, HCCL_DATA_TYPE_UINT32, half, stream));
        CHECK(memcmp(gathered, ranks, sizeof ranks) == 0);
        void *buffer;
        uint64_t bytes;
        OK(HcclGetHcclBuffer(half, &buffer, &bytes));
        CHECK_EQUAL(bytes, 6 << 20);
        OK(HcclCommDestroy(half));
        snprintf(config.hcclCommName, sizeof config.hcclCommName, "mine");
        snprintf(expected, sizeof expected, "mine");
    }

    HcclComm none = NULL;
    OK(HcclCreateSubCommConfig(&comm, 0, NULL, HCCL_INVALID_SUBCOMM_ID, 0, &config, &none));
    REFUSED(HcclCreateSubCommConfig(&comm, 2, (uint32_t[]){rank, rank}, 1, 0, &config, &none),
            HCCL_E_PARA, "is listed twice");
    REFUSED(HcclCreateSubCommConfig(&comm, 1, &next, 1, 0, &config, &none), HCCL_E_PARA,
            "entry 0 of the list is rank");
    REFUSED(HcclCreateSubCommConfig(&comm, 1, &n_ranks, 1, 0, &config, &none), HCCL_E_PARA,
            "the listed rank is");
    REFUSED(HcclCreateSubCommConfig(&comm, 1, &rank, 1, 0, &(HcclCommConfig){0}, &none),
            HCCL_E_PARA, "call HcclCommConfigInit");
    if (rank == 0) {
        set_timeout(comm, 50);
        REFUSED(HcclCreateSubCommConfig(&comm, 2, (uint32_t[]){1, 0}, 1, 1, &config, &none),
                HCCL_E_TIMEOUT, "rank 1 has not made the call");
    }
    CHECK(none == NULL);

    HcclRootInfo info;
    HcclComm named;
    share_root_info(0, &info);
    OK(HcclCommInitRootInfoConfig(n_ranks, &info, rank, &config, &named));
    OK(HcclGetCommName(named, name));
    CHECK(strcmp(name, "mine") == 0);
    OK(HcclCommDestroy(named));
    end_collectives();
}
