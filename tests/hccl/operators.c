/* What programs that build their own collectives call, beyond plain transfers. */
#include <pthread.h>
#include <string.h>

#include "aclshmem/hccl/hccl_res_expt.h"
#include "aclshmem/hccl_rank_graph.h"
#include "base/half.h"
#include "hccl/harness.h"

enum {
    COUNT = 70001, /* elements of 4 and 8 bytes cross the edge of a lock's window */
    HALF = BUFFER_SIZE / 2
};

#define INT32_SUM HCOMM_DATA_TYPE_INT32, HCOMM_REDUCE_SUM

static void *device_memory(size_t size)
{
    void *memory;
    OK(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
    return memset(memory, 0, size);
}

/* Its channels offer `size` bytes at `memory` too. */
static struct ring ring_offering(void *memory, size_t size, CommEngine engine, char **remote)
{
    HcclComm comm = open_comm();
    HcclMemHandle handle = register_memory(comm, "offered", memory, size);
    HcclChannelDesc desc = describe(0, COMM_PROTOCOL_HCCS);
    desc.memHandles = &handle;
    desc.memHandleNum = 1;
    const struct ring ring = open_ring(comm, engine, desc);
    CommMem *mems;
    OK(HcclChannelGetRemoteMems(comm, ring.to_next, &(uint32_t){0}, &mems, &(char **){0}));
    *remote = mems[1].addr;
    return ring;
}

/* clang-format off */
#define PLAIN_TYPES(X) \
    X(INT8, int8_t) X(INT16, int16_t) X(INT32, int32_t) X(INT64, int64_t) X(UINT8, uint8_t) \
    X(UINT16, uint16_t) X(UINT32, uint32_t) X(UINT64, uint64_t) X(FP32, float) X(FP64, double)
/* clang-format on */

/* Returns the element's size. */
static size_t store(HcommDataType type, void *array, size_t index, int value)
{
    switch (type) {
#define STORE(NAME, T)                                                                             \
    case HCOMM_DATA_TYPE_##NAME:                                                                   \
        ((T *)array)[index] = (T)value;                                                            \
        return sizeof(T);
        PLAIN_TYPES(STORE)
    default:
        ((uint16_t *)array)[index] = type == HCOMM_DATA_TYPE_FP16
                                         ? ism_half_from_float((float)value)
                                         : ism_bfloat16_from_float((float)value);
        return sizeof(uint16_t);
    }
}

/* Small enough for a product of two to be exact in every type. */
static int term(uint32_t owner, size_t index, unsigned side)
{
    return (int)((index * (3 + 2 * side) + index / 11 + owner) % 11);
}

static void fill_terms(HcommDataType type, void *array, size_t count, unsigned side)
{
    for (size_t i = 0; i < count; i++)
        store(type, array, i, term(rank, i, side));
}

/* `dst` was side 0 of this rank, and has met side 1 of `source`, but for its last element. */
static void check_reduced(HcommDataType type, HcommReduceOp op, const char *dst, size_t count,
                          uint32_t source)
{
    for (size_t i = 0; i < count; i++) {
        const int a = term(rank, i, 0), b = term(source, i, 1);
        const int results[] = {a + b, a * b, a > b ? a : b, a < b ? a : b};
        _Alignas(8) char expected[8];
        const size_t width = store(type, expected, 0, i + 1 < count ? results[op] : a);
        CHECK(memcmp(dst + i * width, expected, width) == 0);
    }
}

static void reduce_every_way(const struct ring *ring, HcommDataType type, HcommReduceOp op,
                             size_t count, char *offered, char *remote, char *unregistered)
{
    fill_terms(type, offered, count, 0);
    fill_terms(type, unregistered, count, 1);
    meet();
    OK(HcommWriteReduceWithNotifyOnThread(ring->thread, ring->to_next, remote, unregistered,
                                          count - 1, type, op, 2));
    OK(HcommChannelNotifyWaitOnThread(ring->thread, ring->to_previous, 2, LONG_WAIT));
    OK(HcommFenceOnThread(ring->thread));
    check_reduced(type, op, offered, count, previous);

    fill_terms(type, offered, count, 1);
    for (int is_local = 0; is_local < 2; is_local++) {
        fill_terms(type, unregistered, count, 0);
        meet();
        OK(is_local
               ? HcommLocalReduceOnThread(ring->thread, unregistered, offered, count - 1, type, op)
               : HcommReadReduceOnThread(ring->thread, ring->to_next, unregistered, remote,
                                         count - 1, type, op));
        OK(HcommChannelDrainOnThread(ring->thread, ring->to_next));
        check_reduced(type, op, unregistered, count, is_local ? rank : next);
    }
}

void part_reductions(void)
{
    char *offered = device_memory(COUNT * sizeof(uint64_t));
    char *unregistered = device_memory(COUNT * sizeof(uint64_t));
    char *remote;
    const struct ring ring =
        ring_offering(offered, COUNT * sizeof(uint64_t), COMM_ENGINE_AICPU, &remote);
    char *buffer = own_buffer(ring.comm) + 8;
    char *peer = peer_buffer(ring.comm, ring.to_next) + 8;
    for (HcommDataType type = 0; type <= HCOMM_DATA_TYPE_BFP16; type++) {
        for (HcommReduceOp op = 0; op <= HCOMM_REDUCE_MIN; op++) {
            const size_t count = op == HCOMM_REDUCE_SUM && type % 3 == 2 ? COUNT : 67;
            const bool in_buffer = ((unsigned)type + op) % 2 == 0;
            reduce_every_way(&ring, type, op, count, in_buffer ? buffer : offered,
                             in_buffer ? peer : remote, unregistered);
        }
    }

    const ThreadHandle thread = ring.thread;
    const ChannelHandle channel = ring.to_next;
    REFUSED(HcommWriteReduceOnThread(thread, channel, peer, buffer, 1, HCOMM_DATA_TYPE_HIF8, 0),
            HCCL_E_NOT_SUPPORT, "HIF8");
    REFUSED(HcommWriteReduceOnThread(thread, channel, peer, buffer, 1, 0, HCOMM_REDUCE_RESERVED),
            HCCL_E_PARA, "255 is not a reduction");
    REFUSED(HcommReadReduceOnThread(thread, channel, buffer + 2, peer, 1, INT32_SUM), HCCL_E_PARA,
            "misaligned");
    REFUSED(HcommWriteReduceOnThread(thread, channel, remote, buffer, 2 * COUNT + 1, INT32_SUM),
            HCCL_E_PARA, "dst runs past \"offered\"");
    REFUSED(HcommReadReduceOnThread(thread, channel, unregistered, peer, 2 * COUNT + 1, INT32_SUM),
            HCCL_E_PARA, "at dst .* run past its allocation");
    REFUSED(
        HcommLocalReduceOnThread(thread, &(int32_t){0}, &(int32_t){0}, UINT64_MAX / 2, INT32_SUM),
        HCCL_E_PARA, "at dst .* are readable");
    OK(HcclCommDestroy(ring.comm));
    OK(aclrtFree(offered));
    OK(aclrtFree(unregistered));
}

/* Two threads of every rank add into rank 0's buffer and into its registered memory, all at once.
 */
void part_shared_sums(void)
{
    enum {
        ROUNDS = 25
    };
    int32_t *offered = device_memory(COUNT * sizeof *offered);
    int32_t *ones = device_memory(COUNT * sizeof *ones);
    for (size_t i = 0; i < COUNT; i++)
        ones[i] = 1;
    HcclComm comm = open_comm();
    HcclMemHandle handle = register_memory(comm, "sums", offered, COUNT * sizeof *offered);
    HcclChannelDesc desc = describe(0, COMM_PROTOCOL_HCCS);
    desc.memHandles = &handle;
    desc.memHandleNum = 1;
    const ChannelHandle to_root = acquire(comm, COMM_ENGINE_AICPU_TS, desc);
    for (desc.remoteRank = 1; rank == 0 && desc.remoteRank < n_ranks; desc.remoteRank++)
        acquire(comm, COMM_ENGINE_AICPU_TS, desc);
    CommMem *mems;
    OK(HcclChannelGetRemoteMems(comm, to_root, &(uint32_t){0}, &mems, &(char **){0}));
    const ThreadHandle threads[] = {new_thread(comm), new_thread(comm)};
    int32_t *sums[] = {(int32_t *)own_buffer(comm), offered};
    meet();
    for (int i = 0; i < 2 * ROUNDS; i++) {
        OK(HcommWriteReduceOnThread(threads[0], to_root, mems[i % 2].addr, ones, COUNT, INT32_SUM));
        OK(rank == 0 ? HcommLocalReduceOnThread(threads[1], sums[i % 2], ones, COUNT, INT32_SUM)
                     : HcommWriteReduceOnThread(threads[1], to_root, mems[i % 2].addr, ones, COUNT,
                                                INT32_SUM));
    }
    OK(HcommThreadSynchronize(threads[0]));
    OK(HcommThreadSynchronize(threads[1]));
    meet();
    for (size_t i = 0; rank == 0 && i < 2 * COUNT; i++)
        CHECK_EQUAL(sums[i % 2][i / 2], 2 * ROUNDS * n_ranks);
    OK(HcclCommDestroy(comm));
    OK(aclrtFree(offered));
    OK(aclrtFree(ones));
}

static int32_t write_and_record(int form, const struct ring *ring, void *dst, const void *src,
                                size_t size)
{
    if (form == 0)
        return HcommWriteWithNotifyOnThread(ring->thread, ring->to_next, dst, src, size, 3);
    if (form == 1)
        return HcommWriteWithNotifyNbiOnThread(ring->thread, ring->to_next, dst, src, size, 3);
    if (form == 2)
        return HcommWriteWithNotifyNbi(ring->to_next, dst, src, size, 3);
    OK(HcommWriteNbi(ring->to_next, dst, src, size));
    return HcommChannelNotifyRecord(ring->to_next, 3);
}

/* The local side comes from malloc. */
void part_notifying(void)
{
    HcclComm comm = open_comm();
    const struct ring rings[] = {
        open_ring(comm, COMM_ENGINE_AICPU, describe(0, COMM_PROTOCOL_HCCS)),
        open_ring(comm, COMM_ENGINE_CPU, describe(0, COMM_PROTOCOL_ROCE))};
    CHECK_EQUAL(acquire(comm, COMM_ENGINE_AICPU_TS, describe(next, COMM_PROTOCOL_HCCS)),
                rings[0].to_next);
    char *inbox = own_buffer(comm);
    char *local = malloc(HALF);
    CHECK(local != NULL);
    for (unsigned round = 0; round < 16; round++) {
        const struct ring *ring = &rings[round % 2];
        char *remote = peer_buffer(comm, ring->to_next);
        const size_t size = round < 8 ? 100 : round < 14 ? HALF : 0;
        fill(local, size, round + rank);
        OK(write_and_record((int)round / 2 % 4, ring, remote, local, size));
        OK(HcommChannelNotifyWait(ring->to_previous, 3, LONG_WAIT));
        CHECK(holds(inbox, size, round + previous));
        OK(HcommChannelFenceOnThread(ring->thread, ring->to_next));
        meet();
        memset(local, 0, size);
        OK(HcommReadNbi(ring->to_next, local, remote, size));
        OK(round % 4 < 2 ? HcommChannelFence(ring->to_next) : HcommFenceOnThread(0));
        CHECK(holds(local, size, round + rank));
        meet();
    }
    const char before = inbox[0];
    local[0] = (char)~local[0];
    REFUSED(HcommWriteWithNotifyOnThread(rings[0].thread, rings[0].to_next,
                                         peer_buffer(comm, rings[0].to_next), local, 1, NOTIFIES),
            HCCL_E_PARA, "no notify 4");
    OK(HcommThreadSynchronize(rings[0].thread));
    meet();
    CHECK_EQUAL(inbox[0], before);
    OK(HcclCommDestroy(comm));
    OK(HcommFenceOnThread(0));
    free(local);
}

void part_batches(void)
{
    int32_t words[] = {1, 20, 300, 4000, 50000, 0, 600000};
    HcclComm comm = open_comm();
    const struct ring ring = open_ring(comm, COMM_ENGINE_AICPU_TS, describe(0, COMM_PROTOCOL_HCCS));
    const int32_t *own = (int32_t *)own_buffer(comm);
    int32_t *remote = (int32_t *)peer_buffer(comm, ring.to_next);
#define SUM_OF_ONE(dst, src) 1, dst, src, HCOMM_REDUCE_SUM, HCOMM_DATA_TYPE_INT32
    HcommBatchTransferDesc descs[] = {
        {HCOMM_TRANSFER_TYPE_WRITE, .transferInfo.write = {4, remote, &words[0]}},
        {HCOMM_TRANSFER_TYPE_WRITE_REDUCE, .transferInfo.reduce = {SUM_OF_ONE(remote, &words[1])}},
        {HCOMM_TRANSFER_TYPE_WRITE_WITH_NOTIFY,
         .transferInfo.writeWithNotify = {4, remote + 1, &words[2], 0}},
        {HCOMM_TRANSFER_TYPE_WRITE_REDUCE_WITH_NOTIFY,
         .transferInfo.writeReduceWithNotify = {SUM_OF_ONE(remote + 1, &words[3]), 1}},
        {HCOMM_TRANSFER_TYPE_READ, .transferInfo.read = {4, &words[5], remote}},
        {HCOMM_TRANSFER_TYPE_READ_REDUCE,
         .transferInfo.reduce = {SUM_OF_ONE(&words[6], remote + 1)}},
        {HCOMM_TRANSFER_TYPE_NOTIFY_RECORD, .transferInfo.notifyRecord = {2}},
        {.transType = HCOMM_TRANSFER_TYPE_INVALID}};
    REFUSED(HcommBatchTransferOnThread(ring.thread, ring.to_next, descs, 8), HCCL_E_PARA,
            "descriptor 7: transType is -1");
    descs[7] = (HcommBatchTransferDesc){HCOMM_TRANSFER_TYPE_READ,
                                        .transferInfo.read = {4, words, remote - 1}};
    REFUSED(HcommBatchTransferOnThread(ring.thread, ring.to_next, descs, 8), HCCL_E_PARA,
            "descriptor 7: src .* is in no memory");
    OK(HcommThreadSynchronize(ring.thread));
    meet();
    CHECK(own[0] == 0 && own[1] == 0);
    meet();

    char name[COMM_NAME_MAX_LENGTH];
    OK(HcclGetCommName(comm, name));
    OK(HcommAcquireComm(name));
    OK(HcommBatchModeStart("batch"));
    OK(HcommBatchTransferOnThread(ring.thread, ring.to_next, descs, 7));
    for (uint32_t index = 0; index < 3; index++)
        OK(HcommChannelNotifyWaitOnThread(ring.thread, ring.to_previous, index, LONG_WAIT));
    OK(HcommBatchModeEnd("batch"));
    OK(HcommReleaseComm(name));
    OK(HcommThreadSynchronize(ring.thread));
    CHECK(own[0] == 21 && own[1] == 4300 && words[5] == 21 && words[6] == 604300);
    OK(HcclCommDestroy(comm));
}

void part_contexts(void)
{
    const CommEngine engine = COMM_ENGINE_AICPU;
    HcclComm comm = open_comm(), other = open_comm();
    void *context, *found, *second;
    uint64_t size;
    char tag[257] = "";
    CHECK_EQUAL(HcclEngineCtxGet(comm, "op", engine, &found, &size), HCCL_E_NOT_FOUND);
    OK(HcclEngineCtxCreate(comm, "op", engine, 6, &context));
    CHECK_EQUAL(HcclEngineCtxGet(other, "op", engine, &found, &size), HCCL_E_NOT_FOUND);
    OK(HcclEngineCtxCreate(comm, "op", COMM_ENGINE_CPU_TS, 9, &second));
    OK(HcclEngineCtxCopy(comm, engine, "op", "abc", 3, 2));
    OK(HcclEngineCtxGet(comm, "op", engine, &found, &size));
    CHECK(found == context && found != second && size == 6 && memcmp(found, "\0\0abc", 6) == 0);
    REFUSED(HcclEngineCtxCreate(comm, "op", engine, 6, &found), HCCL_E_PARA, "\"op\" already");
    REFUSED(HcclEngineCtxCreate(comm, "new", engine, 0, &found), HCCL_E_PARA, "size is 0");
    REFUSED(HcclEngineCtxCreate(comm, "new", engine, UINT64_MAX, &found), HCCL_E_MEMORY, "cannot");
    REFUSED(HcclEngineCtxCreate(comm, "new", (CommEngine)6, 1, &found), HCCL_E_PARA, "6 is not an");
    REFUSED(HcclEngineCtxCopy(comm, engine, "op", "abc", 3, 4), HCCL_E_PARA, "run past \"op\"");
    memset(tag, 't', 256);
    REFUSED(HcclEngineCtxCreate(comm, tag, engine, 1, &found), HCCL_E_PARA, "256 characters");
    OK(HcclEngineCtxCreate(comm, tag + 1, engine, 1, &found));
    OK(HcclEngineCtxDestroy(comm, "op", engine));
    REFUSED(HcclEngineCtxDestroy(comm, "op", engine), HCCL_E_NOT_FOUND, "no context \"op\"");
    REFUSED(HcclEngineCtxCopy(comm, engine, "op", "abc", 3, 0), HCCL_E_NOT_FOUND, "no context");

    ThreadHandle threads[2], exported[2];
    OK(HcclThreadAcquire(comm, engine, 1, 1, &threads[0]));
    OK(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU, NULL, 1, &threads[1]));
    OK(HcclThreadExportToCommEngine(comm, 2, threads, COMM_ENGINE_AICPU_TS, exported));
    OK(HcommThreadNotifyRecordOnThread(threads[0], exported[1], 0));
    OK(HcommThreadNotifyWaitOnThread(threads[1], 0, LONG_WAIT));
    OK(HcommThreadSynchronize(threads[1]));
    REFUSED(HcclThreadExportToCommEngine(other, 2, threads, engine, exported), HCCL_E_PARA,
            "another communicator");

    char *buffer = own_buffer(comm);
    for (char kept = 0; kept < 2; kept++) {
        buffer[BUFFER_SIZE - 1] = 1;
        OK(HcclGetHcclBufferCleared(comm, &found, &size));
        CHECK(found == buffer && size == BUFFER_SIZE && buffer[BUFFER_SIZE - 1] == kept);
    }
    OK(HcclCommDestroy(comm));
    OK(HcclCommDestroy(other));
}

/* On one host, or with two ranks on the first and one on the second. */
void part_layers(void)
{
    HcclComm comm = open_comm();
    for (uint32_t layer = 0; layer < 3; layer++) {
        uint32_t *ranks, *sizes, count, size, n_instances, listed = 0;
        CommTopo topology;
        OK(HcclRankGraphGetRanksByLayer(comm, layer, &ranks, &count));
        OK(HcclRankGraphGetRankSizeByLayer(comm, layer, &size));
        OK(HcclRankGraphGetInstSizeListByLayer(comm, layer, &sizes, &n_instances));
        OK(HcclRankGraphGetTopoTypeByLayer(comm, layer, &topology));
        for (uint32_t peer = 0; peer < n_ranks; peer++)
            if (layer == 2 || is_near(comm, peer))
                CHECK(listed < count && ranks[listed++] == peer);
        CHECK(listed == count && size == count);
        CHECK(layer == 2 || n_ranks == 2 ? n_instances == 1 && sizes[0] == n_ranks
                                         : n_instances == 2 && sizes[0] == 2 && sizes[1] == 1);
        CHECK_EQUAL(topology, layer == 0 ? COMM_TOPO_1DMESH : COMM_TOPO_CLOS);
    }
    REFUSED(HcclRankGraphGetRankSizeByLayer(comm, 3, &(uint32_t){0}), HCCL_E_PARA, "no layer 3");
    REFUSED(HcclRankGraphGetTopoTypeByLayer(comm, 0, NULL), HCCL_E_PTR, "is NULL");
    OK(HcclCommDestroy(comm));
}

/* Channel work and a collective in one graph, which is replayed on another stream. */
void part_captured(void)
{
    HcclComm comm = open_comm();
    struct ring ring = open_ring(comm, COMM_ENGINE_AICPU_TS, describe(0, COMM_PROTOCOL_HCCS));
    int32_t *own = (int32_t *)own_buffer(comm);
    int32_t *remote = (int32_t *)peer_buffer(comm, ring.to_next);
    int32_t sum = 0;
    aclrtStream stream;
    aclmdlRI graph;
    OK(aclrtCreateStream(&stream));
    OK(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, stream, 0, &ring.thread));
    OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    OK(HcommWriteNbiOnThread(ring.thread, ring.to_next, remote + 1, own, sizeof *own));
    OK(HcommChannelFenceOnThread(ring.thread, ring.to_next));
    OK(HcommReadNbiOnThread(ring.thread, ring.to_next, own + 2, remote + 1, sizeof *own));
    OK(HcommChannelNotifyRecordOnThread(ring.thread, ring.to_next, 0));
    OK(HcommChannelNotifyWaitOnThread(ring.thread, ring.to_previous, 0, LONG_WAIT));
    OK(HcommLocalCopyOnThread(ring.thread, &sum, own + 1, sizeof sum));
    OK(HcclAllReduce(&sum, &sum, 1, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm, stream));
    REFUSED(HcommThreadSynchronize(ring.thread), HCCL_E_PARA, "being captured");
    OK(aclmdlRICaptureEnd(stream, &graph));
    OK(aclrtDestroyStream(stream));
    CHECK_EQUAL(sum, 0);
    for (uint32_t round = 1; round <= 5; round++) {
        own[0] = (int32_t)(round * 100 + rank);
        OK(aclmdlRIExecuteAsync(graph, NULL));
        OK(aclrtSynchronizeStream(NULL));
        CHECK_EQUAL(own[2], own[0]);
        CHECK_EQUAL(sum, round * 100 * n_ranks + n_ranks * (n_ranks - 1) / 2);
    }
    OK(HcclCommDestroy(comm));
    REFUSED(aclmdlRIExecuteAsync(graph, NULL), ACL_ERROR_INVALID_PARAM,
            "HcclCommDestroy has ended");
    OK(aclmdlRIDestroy(graph));
}

struct operator_call {
    struct ring ring;
    ThreadHandle waiter; /* on the launch's stream, if the ring's thread is not */
    int32_t *own;
    int32_t *remote;
};

/* As an AICPU kernel does, on the stream's thread. */
static void queue_operator(void *argument)
{
    const struct operator_call *call = argument;
    const struct ring *ring = &call->ring;
    OK(HcommWriteReduceWithNotifyOnThread(ring->thread, ring->to_next, call->remote, call->own + 1,
                                          1, INT32_SUM, 0));
    OK(HcommChannelNotifyWaitOnThread(ring->thread, ring->to_previous, 0, LONG_WAIT));
    OK(HcommChannelFenceOnThread(ring->thread, ring->to_next));
    if (call->waiter != 0)
        OK(HcommThreadNotifyRecordOnThread(ring->thread, call->waiter, 0));
}

void part_from_a_stream(void)
{
    HcclComm comm = open_comm();
    struct operator_call call = {
        .ring = open_ring(comm, COMM_ENGINE_AICPU, describe(0, COMM_PROTOCOL_HCCS)),
        .own = (int32_t *)own_buffer(comm)};
    call.remote = (int32_t *)peer_buffer(comm, call.ring.to_next);
    call.own[1] = (int32_t)rank + 1;
    OK(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, NULL, 1, &call.waiter));
    for (uint32_t round = 1; round <= 2; round++) {
        int32_t result = 0;
        OK(aclrtLaunchHostFunc(NULL, queue_operator, &call));
        if (call.waiter != 0)
            OK(HcommThreadNotifyWaitOnThread(call.waiter, 0, LONG_WAIT));
        OK(aclrtMemcpyAsync(&result, 4, call.own, 4, ACL_MEMCPY_DEVICE_TO_HOST, NULL));
        OK(aclrtSynchronizeStream(NULL));
        CHECK_EQUAL(result, round * (previous + 1));
        call.ring.thread = call.waiter;
        call.waiter = 0;
        meet();
    }
    OK(HcclCommDestroy(comm));
}

enum {
    N_THREADS = 4
};

static HcclRootInfo root_info;

/* Every rank works on the default stream, which is its device's own. */
static void *be_a_rank(void *argument)
{
    const uint32_t own = (uint32_t)(uintptr_t)argument, after = (own + 1) % N_THREADS,
                   before = (own + N_THREADS - 1) % N_THREADS;
    HcclComm comm;
    int32_t device;
    OK(aclrtSetDevice((int32_t)own));
    OK(HcclCommInitRootInfo(N_THREADS, &root_info, own, &comm));
    OK(aclrtGetDevice(&device));
    CHECK_EQUAL(device, own);

    int32_t *words = device_memory(3 * sizeof *words);
    HcclMemHandle handle = register_memory(comm, "words", words, 3 * sizeof *words);
    HcclChannelDesc descs[] = {describe(after, COMM_PROTOCOL_HCCS),
                               describe(before, COMM_PROTOCOL_HCCS)};
    descs[1].memHandles = &handle;
    descs[1].memHandleNum = 1;
    ChannelHandle channels[2];
    ThreadHandle thread;
    CommMem *mems;
    OK(HcclChannelAcquire(comm, COMM_ENGINE_AICPU, descs, 2, channels));
    OK(HcclChannelGetRemoteMems(comm, channels[0], &(uint32_t){0}, &mems, &(char **){0}));
    OK(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, NULL, 0, &thread));
    words[1] = (int32_t)own + 1;
    for (int round = 1; round <= 10; round++) {
        OK(HcommWriteReduceWithNotifyOnThread(thread, channels[0], mems[1].addr, &words[1], 1,
                                              INT32_SUM, 0));
        OK(HcommChannelNotifyWaitOnThread(thread, channels[1], 0, LONG_WAIT));
        OK(HcommLocalCopyOnThread(thread, &words[2], &words[0], sizeof *words));
        OK(HcclAllReduce(&words[2], &words[2], 1, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm,
                         NULL));
        OK(aclrtSynchronizeDevice());
        CHECK_EQUAL(words[2], round * N_THREADS * (N_THREADS + 1) / 2);
    }
    CHECK_EQUAL(words[0], 10 * (before + 1));
    OK(HcclCommDestroy(comm));
    OK(aclrtFree(words));
    OK(aclrtResetDevice(device));
    return NULL;
}

void part_rank_threads(void)
{
    pthread_t threads[N_THREADS];
    OK(HcclGetRootInfo(&root_info));
    for (uintptr_t i = 0; i < N_THREADS; i++)
        OK(pthread_create(&threads[i], NULL, be_a_rank, (void *)i));
    for (size_t i = 0; i < N_THREADS; i++)
        OK(pthread_join(threads[i], NULL));
}
