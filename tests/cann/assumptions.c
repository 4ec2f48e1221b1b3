/* What programs that run on an NPU take for granted, beyond the interface's own promises. */
#include <time.h>

#include "aclshmem_kernel.h"
#include "harness.h"

#define FAULTS(body, pattern)                                                                      \
    CHECK_REFUSED(run_in_kernel(body, 1), ACL_ERROR_RT_AICORE_EXCEPTION, pattern)

enum {
    COUNT = 4
};

static int32_t *flags, *data;
static int32_t *own_signal; /* from aclrtMalloc */

static void dawdle(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

static void wait_on_a_peers_copy(void)
{
    int32_t *theirs = aclshmem_ptr(flags, next);
    if (me == 0)
        dawdle();
    *data = 50 + me;
    aclshmemx_signal_op(&flags[2], me + 1, ACLSHMEM_SIGNAL_SET, me);
    if (theirs == NULL)
        return;
    CHECK_EQUAL(aclshmem_signal_wait_until(&theirs[2], ACLSHMEM_CMP_GT, 0), next + 1);
    CHECK_EQUAL(aclshmem_int32_g(data, next), 50 + next);
    CHECK_EQUAL(aclshmem_int32_wait_until_any(theirs, COUNT, NULL, ACLSHMEM_CMP_NE, 0), 2);
}

static void wait_past_a_peers_copy(void)
{
    aclshmem_int32_test_all(aclshmem_roce_ptr(flags, next), 64, NULL, ACLSHMEM_CMP_EQ, 0);
}

static void pointers_for_roce(void)
{
    char *theirs = aclshmem_roce_ptr(flags, next);
    CHECK(theirs != NULL && shmem_roce_ptr(flags + 1, next) == theirs + sizeof *flags);
    CHECK(aclshmem_ptr(flags, next) == NULL || aclshmem_ptr(flags, next) == theirs);
    CHECK(aclshmem_roce_ptr(flags, me) == flags && theirs != (char *)flags);
    CHECK(aclshmem_roce_ptr(&theirs, next) == NULL && aclshmem_roce_ptr(flags, n_pes) == NULL);
    FAULTS(wait_past_a_peers_copy, aclshmem_ptr(flags, next) != NULL ? "run past" : "another host");
}

static void any_is_the_lowest(void)
{
    int32_t values[COUNT] = {9, 1, 1, 1};
    flags[0] = 0, flags[1] = flags[2] = flags[3] = 1;
    for (int i = 0; i < 2 * COUNT; i++) {
        CHECK_EQUAL(aclshmem_int32_test_any(flags, COUNT, NULL, ACLSHMEM_CMP_EQ, 1), 1);
        CHECK_EQUAL(aclshmem_int32_test_any_vector(flags, COUNT, (int[COUNT]){0, 1},
                                                   ACLSHMEM_CMP_EQ, values),
                    2);
    }
}

static void signal_in_device_memory(void)
{
    if (isomem_block_index() == 1) {
        CHECK_EQUAL(aclshmem_signal_wait_until(own_signal, ACLSHMEM_CMP_GE, 7), 7);
        CHECK_EQUAL(*data, 99);
        return;
    }
    dawdle();
    aclshmemx_signal_op(own_signal, 3, ACLSHMEM_SIGNAL_SET, me);
    aclshmem_int32_put_signal_nbi(data, &(int32_t){99}, 1, own_signal, 4, ACLSHMEM_SIGNAL_ADD, me);
}

static void signal_a_peers_device_memory(void)
{
    aclshmemx_signal_op(own_signal, 1, ACLSHMEM_SIGNAL_SET, next);
}

static void signal_past_device_memory(void)
{
    aclshmemx_signal_op(own_signal + 1, 1, ACLSHMEM_SIGNAL_SET, me);
}

static void local_signals(void)
{
    CHECK_EQUAL(aclrtMalloc((void **)&own_signal, 6, ACL_MEM_MALLOC_HUGE_FIRST), 0);
    *own_signal = 0;
    CHECK_EQUAL(run_in_kernel(signal_in_device_memory, 2), 0);
    FAULTS(signal_a_peers_device_memory, "not symmetric");
    FAULTS(signal_past_device_memory, "run past its allocation");
    CHECK_EQUAL(aclrtFree(own_signal), 0);
}

/* With no barrier between the launches, a fast PE's next value would overtake this one. */
static void lockstep(const void *arguments)
{
    const int32_t round = *(const int32_t *)arguments;
    aclshmemx_signal_op(&flags[0], round, ACLSHMEM_SIGNAL_SET, next);
    if (me == round % n_pes)
        dawdle();
    CHECK_EQUAL(aclshmem_signal_wait_until(&flags[0], ACLSHMEM_CMP_GE, round), round);
}

static void kernels_start_together(void)
{
    aclmdlRI graph;
    aclshmem_barrier_all();
    CHECK_EQUAL(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED), 0);
    for (int32_t round = 1; round <= 8; round++) {
        CHECK_EQUAL(ISOMEM_LAUNCH(lockstep, 1, stream, &round), 0);
        if (round == 4) {
            CHECK_EQUAL(aclmdlRICaptureEnd(stream, &graph), 0);
            CHECK_EQUAL(aclmdlRIExecuteAsync(graph, stream), 0);
        }
    }
    CHECK_EQUAL(aclmdlRIDestroy(graph), 0);
    CHECK_EQUAL(aclrtSynchronizeStream(stream), 0);
}

int main(int argc, char **argv)
{
    harness_open(argc, argv);
    setenv("ISOMEM_LAUNCH_BARRIER", "on", 1);
    harness_init(ACLSHMEM_DATA_OP_MTE);
    flags = symmetric(COUNT * sizeof *flags);
    data = symmetric(sizeof *data);
    CHECK_EQUAL(run_in_kernel(wait_on_a_peers_copy, 1), 0);
    pointers_for_roce();
    CHECK_EQUAL(run_in_kernel(any_is_the_lowest, 1), 0);
    local_signals();
    kernels_start_together();
    return harness_close();
}
