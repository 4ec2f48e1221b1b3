/* The order of HCCL's collectives across streams, threads and graphs. */
#include <pthread.h>

#include "base/compiler.h"
#include "hccl/collectives.h"

static void expect_sum(const int32_t *value, int32_t each)
{
    CHECK_EQUAL(*value, each * (int32_t)n_ranks);
}

static void sum(int32_t *value, HcclComm on, aclrtStream queue)
{
    OK(HcclAllReduce(value, value, 1, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, on, queue));
}

/* All sums are alike, so any order of the threads' calls matches that of the other ranks. */
static void *sum_repeatedly(void *queue)
{
    const size_t count = 1 << 18; /* takes long enough for the other thread to come in */
    int32_t *source = calloc(2 * count, sizeof *source);
    CHECK(source != NULL);
    int32_t *result = source + count;
    for (int i = 0; i < 100; i++) {
        source[count - 1] = 7;
        result[count - 1] = 0;
        OK(HcclAllReduce(source, result, count, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm,
                         queue));
        OK(aclrtSynchronizeStream(queue));
        expect_sum(&result[count - 1], 7);
    }
    free(source);
    return NULL;
}

void part_collective_threads(void)
{
    begin_collectives();
    aclrtStream other;
    OK(aclrtCreateStream(&other));
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, sum_repeatedly, other), 0);
    sum_repeatedly(stream);
    CHECK_EQUAL(pthread_join(thread, NULL), 0);
    OK(aclrtDestroyStream(other));
    end_collectives();
}

void part_collective_order(void)
{
    begin_collectives();
    aclrtStream other;
    OK(aclrtCreateStream(&other));
    /* Rank 0's calls return before the others have made theirs, and keep their order. */
    int32_t values[20];
    if (rank != 0)
        meet();
    for (int32_t i = 0; i < (int32_t)ISM_COUNT_OF(values); i++) {
        values[i] = i;
        sum(&values[i], comm, (i + rank) % 3 == 0 ? other : stream);
    }
    int32_t copy = 0;
    OK(aclrtMemcpyAsync(&copy, 4, &values[1], 4, ACL_MEMCPY_HOST_TO_HOST,
                        (1 + rank) % 3 == 0 ? other : stream));
    if (rank == 0)
        meet();
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtSynchronizeStream(other));
    for (int32_t i = 0; i < (int32_t)ISM_COUNT_OF(values); i++)
        expect_sum(&values[i], i);
    expect_sum(&copy, 1);

    aclmdlRI graph;
    int32_t value = 1;
    OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    sum(&value, comm, stream);
    OK(aclmdlRICaptureEnd(stream, &graph));
    CHECK_EQUAL(value, 1);
    OK(aclmdlRIExecuteAsync(graph, stream));
    RUN(aclmdlRIExecuteAsync(graph, stream));
    expect_sum(&value, (int32_t)n_ranks);
    OK(aclmdlRIDestroy(graph));

    value = 7;
    sum(&value, comm, other);
    end_collectives(); /* runs what is queued */
    expect_sum(&value, 7);
    OK(aclrtDestroyStream(other));
}
