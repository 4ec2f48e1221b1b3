/* The ACL runtime's devices, events, notifies, graphs and AICPU kernels. */
#include <pthread.h>
#include <semaphore.h>

#include "aclshmem_kernel.h"
#include "harness.h"
#include "runtime/rt_ffts.h"
#include "securec.h"
#include "shmemi_host_common.h"

#define CHECK_INVALID(call, pattern) CHECK_REFUSED(call, ACL_ERROR_INVALID_PARAM, pattern)
#define OK(call) CHECK_EQUAL(call, 0)
#define RELAXED ACL_MODEL_RI_CAPTURE_MODE_RELAXED

static aclrtStream other;
static sem_t gate;
static char steps[32];

static void await_gate(void *unused)
{
    (void)unused;
    OK(sem_wait(&gate));
}

static void hold_up(aclrtStream on)
{
    OK(aclrtLaunchHostFunc(on, await_gate, NULL));
}

static void add_step(void *name)
{
    steps[strlen(steps)] = *(const char *)name;
}

static void step(aclrtStream on, const char *name)
{
    OK(aclrtLaunchHostFunc(on, add_step, (void *)name));
}

static void check_steps(const char *expected)
{
    fprintf(stderr, "steps: %s\n", steps);
    CHECK(strcmp(steps, expected) == 0);
    memset(steps, 0, sizeof steps);
}

static void check_blocked(aclrtStream on)
{
    aclrtStreamStatus status;
    CHECK_EQUAL(aclrtSynchronizeStreamWithTimeout(on, 5), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    OK(aclrtStreamQuery(on, &status));
    CHECK_EQUAL(status, ACL_STREAM_STATUS_NOT_READY);
}

static void fault(const void *arguments)
{
    (void)arguments;
    aclshmem_malloc(1);
}

static void on_a_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, body, argument));
    OK(pthread_join(thread, NULL));
}

static int32_t current_device(void)
{
    int32_t device;
    OK(aclrtGetDevice(&device));
    return device;
}

/* Device 3's default stream is held up meanwhile. */
static void *use_another_device(void *unused)
{
    CHECK_EQUAL(current_device(), 3);
    OK(aclrtSetDevice(5));
    step(NULL, "t");
    OK(aclrtSynchronizeDevice());
    check_steps("t");
    OK(aclrtResetDevice(5));
    return unused;
}

static void devices(void)
{
    uint32_t count;
    aclrtRunMode mode;
    OK(aclrtGetDeviceCount(&count));
    CHECK_EQUAL(count, 8);
    setenv("ISOMEM_DEVICE_COUNT", "0", 1);
    CHECK_INVALID(aclrtGetDeviceCount(&count), "ISOMEM_DEVICE_COUNT");
    setenv("ISOMEM_DEVICE_COUNT", "3", 1);
    OK(aclrtGetDeviceCount(&count));
    CHECK_EQUAL(count, 3);
    OK(aclrtGetRunMode(&mode));
    CHECK_EQUAL(mode, ACL_HOST);

    hold_up(NULL);
    OK(aclrtSetDevice(3)); /* the first choice takes that stream along */
    on_a_thread(use_another_device, NULL);
    CHECK_EQUAL(current_device(), 3);
    check_blocked(NULL);
    step(NULL, "m");
    OK(sem_post(&gate));
    OK(aclrtResetDevice(3));
    check_steps("m");

    aclrtContext own, created, current;
    OK(aclrtGetCurrentContext(&own));
    OK(aclrtCreateContext(&created, 6));
    OK(aclrtGetCurrentContext(&current));
    CHECK(current == created && current_device() == 6);
    OK(aclrtSetCurrentContext(own));
    CHECK_EQUAL(current_device(), 3);
    OK(aclrtSetCurrentContext(created));
    CHECK_EQUAL(current_device(), 6);
    OK(aclrtDestroyContext(created));
    CHECK_INVALID(aclrtSetCurrentContext(created), "not a context");
    CHECK_INVALID(aclrtDestroyContext(own), "not a context");
    OK(aclrtSetCurrentContext(own));
}

static void the_chosen_chip(void)
{
    const char *chip = getenv("ISOMEM_HCCL_CHIP");
    CHECK(chip != NULL);
    const bool is_950 = strcmp(chip, "950") == 0;
    CHECK(strcmp(aclrtGetSocName(), is_950                    ? "isomem-cpu-as-Ascend950"
                                    : strcmp(chip, "A2") == 0 ? "isomem-cpu-as-Ascend910B"
                                                              : "isomem-cpu-as-Ascend910_93") == 0);
    const int64_t before = isomem_cycles();
    const int64_t between = isomem_chip_cycles() / (is_950 ? 20 : 1);
    CHECK(before <= between && between <= isomem_cycles());
}

static void synchronize_from_inside(void *result)
{
    *(aclError *)result = aclrtSynchronizeStream(stream);
}

static void streams(void)
{
    aclError result = 0;
    aclrtStreamStatus status;
    CHECK_REFUSED(aclrtCreateStreamWithConfig(&other, 0, 4), ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                  "flags is 0x4");
    OK(aclrtCreateStreamWithConfig(&other, 0, ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC));
    OK(aclrtLaunchHostFunc(stream, synchronize_from_inside, &result));
    do
        OK(aclrtStreamQuery(stream, &status));
    while (status != ACL_STREAM_STATUS_COMPLETE);
    CHECK_INVALID(result, "could wait for itself");

    void *memory;
    OK(aclrtMalloc(&memory, 64, ACL_MEM_MALLOC_HUGE_FIRST_P2P));
    OK(aclrtCmoAsync(memory, 64, ACL_RT_CMO_TYPE_PREFETCH, stream));
    CHECK_INVALID(aclrtCmoAsync(memory, 65, ACL_RT_CMO_TYPE_PREFETCH, stream), "run past");
    CHECK_INVALID(aclrtCmoAsync(memory, 64, ACL_RT_CMO_TYPE_FLUSH, stream), "type is 3");
    OK(aclrtFree(memory));
}

static bool is_complete(aclrtEvent event)
{
    aclrtEventRecordedStatus status;
    OK(aclrtQueryEventStatus(event, &status));
    return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
}

static void events(void)
{
    aclrtEvent start, end, fresh;
    float time;
    OK(aclrtCreateEvent(&start));
    OK(aclrtCreateEventWithFlag(&end, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE));
    OK(aclrtCreateEventExWithFlag(&fresh, ACL_EVENT_CAPTURE_STREAM_PROGRESS));
    CHECK(!is_complete(start) && is_complete(fresh));
    OK(aclrtStreamWaitEvent(stream, fresh));
    OK(aclrtSynchronizeEvent(start));
    CHECK_REFUSED(aclrtEventElapsedTime(&time, start, end), ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID,
                  "start event has no record");

    OK(aclrtRecordEvent(start, stream));
    OK(aclrtSynchronizeEvent(start));
    hold_up(stream);
    step(stream, "a");
    OK(aclrtRecordEvent(end, stream));
    /* The wait keeps the record that it was queued for. */
    OK(aclrtRecordEvent(fresh, stream));
    OK(aclrtStreamWaitEvent(other, fresh));
    OK(aclrtRecordEvent(fresh, NULL));
    OK(aclrtDestroyEvent(fresh));
    step(other, "b");
    check_blocked(other);
    CHECK(!is_complete(end));
    CHECK_EQUAL(aclrtSynchronizeEventWithTimeout(end, 5), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT);
    CHECK_REFUSED(aclrtEventElapsedTime(&time, start, end), ACL_ERROR_RT_EVENT_NOT_COMPLETE,
                  "end event is not complete");
    OK(sem_post(&gate));
    OK(aclrtSynchronizeStream(other));
    check_steps("ab");
    CHECK(is_complete(end));
    OK(aclrtEventElapsedTime(&time, start, end));
    CHECK(time >= 10 && time < 120000); /* two time-outs lie between them */
    OK(aclrtResetEvent(end, stream));
    CHECK(!is_complete(end));

    OK(isomem_launch("fault", fault, 1, stream, NULL, 0));
    OK(aclrtRecordEvent(end, stream));
    CHECK_REFUSED(aclrtSynchronizeEvent(end), ACL_ERROR_RT_AICORE_EXCEPTION, "kernel fault failed");
    CHECK_EQUAL(aclrtSynchronizeStream(stream), ACL_ERROR_RT_AICORE_EXCEPTION);
    CHECK_INVALID(aclrtRecordEvent(fresh, stream), "not an event");
    CHECK_REFUSED(aclrtCreateEventWithFlag(&fresh, 0x40), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "0x40");
    OK(aclrtDestroyEvent(start));
    OK(aclrtDestroyEvent(end));
}

static void notifies(void)
{
    aclrtNotify notify;
    CHECK_INVALID(aclrtCreateNotify(&notify, 2), "flags is 0x2");
    OK(aclrtCreateNotify(&notify, ACL_NOTIFY_DEFAULT));
    OK(aclrtWaitAndResetNotify(notify, other, 0));
    step(other, "b");
    check_blocked(other);
    step(stream, "a");
    OK(aclrtRecordNotify(notify, stream));
    OK(aclrtSynchronizeStream(other));
    check_steps("ab");

    /* Two records are one. */
    OK(aclrtRecordNotify(notify, stream));
    OK(aclrtRecordNotify(notify, stream));
    OK(aclrtWaitAndResetNotify(notify, stream, 1));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtWaitAndResetNotify(notify, stream, 1));
    OK(aclrtDestroyNotify(notify));
    CHECK_REFUSED(aclrtSynchronizeStream(stream), ACL_ERROR_RT_AICORE_EXCEPTION,
                  "no record within 1 s");
    CHECK_INVALID(aclrtRecordNotify(notify, stream), "not a notify");
}

static int32_t *words; /* symmetric */

static void copy_and_notify(const void *arguments)
{
    (void)arguments;
    const uint32_t block = isomem_block_index();
    aclshmemx_sdma_put_nbi(&words[2 + block], &words[block], isomem_scratch(), 64, 1, me, 0);
    aclshmemx_sdma_notify_record(isomem_scratch(), 64, 0);
}

static void notifies_of_blocks(void)
{
    words[0] = 10, words[1] = 11;
    for (int block = 0; block < 2; block++) {
        OK(aclrtWaitAndResetNotify(g_state_host.notify_arr[block], g_state_host.default_stream, 0));
        check_blocked(g_state_host.default_stream);
    }
    OK(isomem_launch("copy_and_notify", copy_and_notify, 2, stream, NULL, 0));
    OK(aclrtSynchronizeStream(g_state_host.default_stream));
    CHECK(words[2] == 10 && words[3] == 11);
    OK(aclrtSynchronizeStream(stream));
    const Result result = aclshmemi_control_barrier_all();
    OK(result);
}

static void add_to_word(const void *arguments)
{
    aclshmem_int32_atomic_add(&words[0], *(const int32_t *)arguments, me);
}

/* Returns a graph for use after the finalize. */
static aclmdlRI a_graph_is_replayed(void)
{
    int32_t input = 0, output = 0, term = 5;
    aclmdlRI graph, open;
    aclmdlRICaptureStatus status;
    OK(aclmdlRICaptureBegin(stream, RELAXED));
    OK(aclrtMemcpyAsync(&words[0], 4, &input, 4, ACL_MEMCPY_HOST_TO_DEVICE, stream));
    OK(ISOMEM_LAUNCH(add_to_word, 3, stream, &term));
    term = 1000;
    aclshmemx_putmem_on_stream(&words[1], &words[0], 4, next, stream);
    aclshmemx_barrier_all_on_stream(stream);
    OK(aclshmemx_int32_sum_reduce_on_stream(ACLSHMEM_TEAM_WORLD, &words[2], &words[1], 1, stream));
    OK(aclrtMemcpyAsync(&output, 4, &words[2], 4, ACL_MEMCPY_DEVICE_TO_HOST, stream));
    OK(aclmdlRICaptureGetInfo(stream, &status, &open));
    CHECK_EQUAL(status, ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    CHECK_REFUSED(aclmdlRIExecuteAsync(open, other), ACL_ERROR_RT_MODEL_CAPTURED, "still being");
    OK(aclmdlRICaptureEnd(stream, &graph));
    CHECK(open == graph);
    OK(aclmdlRICaptureGetInfo(stream, &status, NULL));
    CHECK_EQUAL(status, ACL_MODEL_RI_CAPTURE_STATUS_NONE);
    OK(aclrtSynchronizeStream(stream));
    CHECK_EQUAL(output, 0);

    const aclrtStream on[] = {stream, other, NULL};
    for (int round = 0; round < 6; round++) {
        input = 100 * round + me;
        OK(aclmdlRIExecuteAsync(graph, on[round % 3]));
        aclshmemx_barrier_all_on_stream(on[round % 3]); /* takes its turn among the graph's */
        OK(aclrtSynchronizeStream(on[round % 3]));
        CHECK_EQUAL(output, n_pes * (100 * round + 15) + n_pes * (n_pes - 1) / 2);
    }
    return graph;
}

static void follow(aclrtStream later, aclrtStream earlier, aclrtEvent event)
{
    OK(aclrtRecordEvent(event, earlier));
    OK(aclrtStreamWaitEvent(later, event));
}

/* The branch that is captured first waits for the other, so they must run side by side. */
static void a_graph_forks_and_joins(bool faults)
{
    aclrtEvent event;
    aclrtNotify notify;
    aclmdlRI graph;
    OK(aclrtCreateEvent(&event));
    OK(aclrtCreateNotify(&notify, 0));
    OK(aclmdlRICaptureBegin(stream, RELAXED));
    step(stream, "a");
    follow(other, stream, event);
    OK(aclrtWaitAndResetNotify(notify, other, 0));
    step(other, "c");
    if (faults)
        OK(isomem_launch("fault", fault, 1, other, NULL, 0));
    step(stream, "b");
    OK(aclrtRecordNotify(notify, stream));
    follow(stream, other, event);
    step(stream, "d");
    CHECK_REFUSED(aclmdlRICaptureEnd(other, &graph), ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED,
                  "only joined");
    OK(aclmdlRICaptureEnd(stream, &graph));
    CHECK_REFUSED(aclrtSynchronizeEvent(event), ACL_ERROR_RT_EVENT_CAPTURED, "part of a graph");
    CHECK_REFUSED(aclrtStreamWaitEvent(other, event), ACL_ERROR_RT_EVENT_CAPTURED, "has ended");
    OK(aclrtDestroyEvent(event));
    for (int round = 0; round < 3; round++)
        OK(aclmdlRIExecuteAsync(graph, other));
    OK(aclmdlRIDestroy(graph));
    CHECK_REFUSED(aclrtSynchronizeStream(other), faults ? ACL_ERROR_RT_AICORE_EXCEPTION : 0,
                  faults ? "kernel fault failed" : "^$");
    check_steps("abcdabcdabcd");
    CHECK_INVALID(aclmdlRIExecuteAsync(graph, stream), "not a graph");
    OK(aclrtDestroyNotify(notify));
}

static void *fill(void *result)
{
    char byte;
    *(aclError *)result = aclrtMemset(&byte, 1, 0, 1);
    return NULL;
}

static void *end_capture(void *result)
{
    *(aclError *)result = aclmdlRICaptureEnd(stream, &(aclmdlRI){NULL});
    return NULL;
}

static void capture_modes(void)
{
    for (aclmdlRICaptureMode mode = 0; mode <= RELAXED; mode++) {
        const aclError refused = ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT;
        aclError here, elsewhere;
        aclmdlRI graph;
        OK(aclmdlRICaptureBegin(stream, mode));
        fill(&here);
        on_a_thread(fill, &elsewhere);
        CHECK_EQUAL(elsewhere, mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL ? refused : 0);
        CHECK_REFUSED(here, mode != RELAXED ? refused : 0, mode != RELAXED ? "MemsetAsync" : "^$");
        aclmdlRICaptureMode own = RELAXED;
        OK(aclmdlRICaptureThreadExchangeMode(&own));
        fill(&here);
        CHECK(here == 0 && own == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
        OK(aclmdlRICaptureThreadExchangeMode(&own));
        if (mode != RELAXED) {
            on_a_thread(end_capture, &elsewhere);
            CHECK_REFUSED(elsewhere, ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD, "another thread");
        }
        OK(aclmdlRICaptureEnd(stream, &graph));
        OK(aclmdlRIDestroy(graph));
    }
}

static void mistakes_in_a_capture(void)
{
    aclrtEvent event;
    aclmdlRI graph;
    CHECK_REFUSED(aclmdlRICaptureBegin(NULL, RELAXED), ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT,
                  "default stream");
    CHECK_INVALID(aclmdlRICaptureBegin(stream, (aclmdlRICaptureMode)3), "mode is 3");
    CHECK_REFUSED(aclmdlRICaptureEnd(stream, &graph), ACL_ERROR_RT_STREAM_NOT_CAPTURED,
                  "not being");
    OK(aclrtCreateEvent(&event));
    OK(aclrtRecordEvent(event, other));
    OK(aclmdlRICaptureBegin(stream, RELAXED));
    const aclError captured = ACL_ERROR_RT_STREAM_CAPTURED;
    CHECK_REFUSED(aclmdlRICaptureBegin(stream, RELAXED), captured, "is being captured");
    CHECK_REFUSED(aclrtSynchronizeStream(stream), captured, "is being captured");
    CHECK_REFUSED(aclrtDestroyStream(stream), captured, "is being captured");
    CHECK_REFUSED(aclrtStreamWaitEvent(stream, event), ACL_ERROR_RT_CAPTURE_DEPENDENCY, "outside");

    OK(aclrtRecordEvent(event, stream));
    OK(aclmdlRICaptureBegin(other, RELAXED));
    CHECK_REFUSED(aclrtStreamWaitEvent(other, event), ACL_ERROR_STREAM_CAPTURE_CONFLICT,
                  "different captures");
    OK(aclmdlRICaptureEnd(other, &graph));
    CHECK_REFUSED(aclmdlRIExecuteAsync(graph, stream), captured, "is being captured");
    OK(aclmdlRIDestroy(graph));

    OK(aclrtStreamWaitEvent(other, event));
    follow(stream, other, event);
    step(other, "x");
    CHECK_REFUSED(aclmdlRICaptureEnd(stream, &graph), ACL_ERROR_RT_STREAM_UNJOINED, "not wait for");
    step(other, "y");
    OK(aclrtSynchronizeDevice());
    check_steps("y");
    OK(aclrtDestroyEvent(event));
}

static aclrtArgsHandle arguments_for(aclrtFuncHandle add, uint8_t result, int32_t *sum,
                                     int32_t term)
{
    aclrtArgsHandle arguments;
    aclrtParamHandle parameter;
    OK(aclrtKernelArgsInit(add, &arguments));
    OK(aclrtKernelArgsAppend(arguments, &result, sizeof result, &parameter));
    OK(aclrtKernelArgsAppend(arguments, &sum, sizeof sum, &parameter));
    OK(aclrtKernelArgsAppend(arguments, &term, sizeof term, &parameter));
    CHECK_INVALID(aclrtKernelArgsAppend(arguments, &term, 65536, &parameter), "limit of 65536");
    CHECK_INVALID(aclrtLaunchKernelWithConfig(add, 1, stream, NULL, arguments, NULL), "not ready");
    OK(aclrtKernelArgsFinalize(arguments));
    return arguments;
}

static void aicpu_kernels(const char *program)
{
    aclrtBinHandle binary;
    aclrtFuncHandle add, again;
    aclrtBinaryLoadOption option = {ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE, {.cpuKernelMode = 0}};
    aclrtLaunchKernelAttr limit = {ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT, {.timeout = 100}};
    int32_t sum = 0;
    CHECK_REFUSED(aclrtBinaryLoadFromFile("absent.json", NULL, &binary), ACL_ERROR_INVALID_FILE,
                  "absent.json as JSON .*No such file");
    CHECK_REFUSED(aclrtBinaryLoadFromFile(program, NULL, &binary), ACL_ERROR_INVALID_FILE, "JSON");
    OK(aclrtBinaryLoadFromFile(AICPU_KERNELS, &(aclrtBinaryLoadOptions){&option, 1}, &binary));
    CHECK_INVALID(aclrtBinaryGetFunction(binary, "Sub", &add),
                  "no \"Sub\" with an opInfo.kernelSo");
    CHECK_INVALID(aclrtBinaryGetFunction(binary, "NoSymbol", &add), "with absent as extern");
    CHECK_INVALID(aclrtBinaryGetFunction(binary, "NoLibrary", &add), "build libabsent.so");
    OK(aclrtBinaryGetFunction(binary, "Add", &add));
    OK(aclrtBinaryGetFunction(binary, "Add", &again));
    CHECK(add == again);

    hold_up(stream);
    aclrtArgsHandle first = arguments_for(add, 0, &sum, 7);
    OK(aclrtLaunchKernelWithConfig(add, 2, stream, &(aclrtLaunchKernelCfg){&limit, 1}, first,
                                   NULL));
    CHECK_INVALID(aclrtLaunchKernelWithConfig(add, 0, stream, NULL, first, NULL), "0 blocks");
    OK(aclrtLaunchKernelWithConfig(add, 1, stream, NULL, arguments_for(add, 9, &sum, 100), NULL));
    CHECK_INVALID(aclrtLaunchKernelWithConfig(add, 1, stream, NULL, first, NULL), "not a list");
    OK(aclrtBinaryUnLoad(binary));
    CHECK_INVALID(aclrtKernelArgsInit(add, &first), "not a function");
    CHECK_EQUAL(sum, 0);
    OK(sem_post(&gate));
    CHECK_REFUSED(aclrtSynchronizeStream(stream), ACL_ERROR_RT_AICORE_EXCEPTION,
                  "kernel Add failed in block 0: it returned 9");
    CHECK_EQUAL(sum, 114);
}

static void toolkit_names(void)
{
    char text[4] = "xyz";
    const rtError_t status = RT_ERROR_NONE;
    CHECK(strcpy_s(text, sizeof text, "abc") == status && strcmp(text, "abc") == 0);
    CHECK(strcpy_s(text, sizeof text, "abcd") == ERANGE && text[0] == 0);
    CHECK(strncpy_s(text, sizeof text, "abcd", 2) == EOK && strcmp(text, "ab") == 0);
    CHECK(sprintf_s(text, sizeof text, "%d", 123) == 3 && strcmp(text, "123") == 0);
    CHECK(sprintf_s(text, sizeof text, "%d", 1234 + me) == -1 && text[0] == 0);
    CHECK(memset_s(text, 2, 'm', 3) == ERANGE && text[1] == 'm' && text[2] != 'm');
    CHECK(memcpy_s(text, sizeof text, "pq", 3) == EOK && strcmp(text, "pq") == 0);
    CHECK(memcpy_s(text, 2, "rs", 3) == ERANGE && text[0] == 0 && text[1] == 0);
    CHECK(memcpy_s(text, 2, NULL, 1) == EINVAL && memset_s(NULL, 1, 0, 1) == EINVAL);

    size_t bytes = 0;
#define ADD_SIZE(name, type) bytes += sizeof(type)
#define ADD_BITS(bits) bytes += (bits) / 8
    ACLSHMEM_TYPE_FUNC(ADD_SIZE);
    ACLSHMEM_SIZE_FUNC(ADD_BITS);
    CHECK_EQUAL(bytes, 43 + 31);
    CHECK(ALIGN_UP(bytes, UB_ALIGN_SIZE) == 96 && ALIGN_TO(bytes, 37) == 74);
}

int main(int argc, char **argv)
{
    harness_open(argc, argv);
    OK(sem_init(&gate, 0, 0));
    toolkit_names();
    the_chosen_chip();
    devices();
    streams();
    events();
    notifies();
    a_graph_forks_and_joins(false);
    a_graph_forks_and_joins(true);
    capture_modes();
    mistakes_in_a_capture();
    aicpu_kernels(argv[0]);

    harness_init(ACLSHMEM_DATA_OP_SDMA);
    words = symmetric(4 * sizeof *words);
    notifies_of_blocks();
    aclmdlRI graph = a_graph_is_replayed();
    OK(aclshmem_finalize());
    CHECK_INVALID(aclmdlRIExecuteAsync(graph, other), "instance that has been finalized");
    OK(aclmdlRIDestroy(graph));
    OK(aclrtDestroyStream(other));
    return harness_close();
}
