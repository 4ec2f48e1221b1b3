/* HCCL's collectives, sends and receives, against a model. */
#include "hccl/collectives.h"

#include <string.h>

#include "base/compiler.h"
#include "base/half.h"
#include "base/numbers.h"

enum {
    FENCE = 64, /* bytes after each buffer that no call may touch */
    UNTOUCHED = 0xa5
};

HcclComm comm;
aclrtStream stream;

void begin_collectives(void)
{
    OK(aclrtCreateStream(&stream));
    comm = open_comm();
}

void end_collectives(void)
{
    OK(HcclCommDestroy(comm));
    OK(aclrtDestroyStream(stream));
}

static char *allocate(size_t size)
{
    char *memory = malloc(size + FENCE);
    CHECK(memory != NULL);
    return memset(memory, UNTOUCHED, size + FENCE);
}

static bool is_untouched(const char *memory, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((uint8_t)memory[i] != UNTOUCHED)
            return false;
    return true;
}

static void release(char *memory, size_t size)
{
    CHECK(is_untouched(memory + size, FENCE));
    free(memory);
}

/* X(type, C type, the conversion from a whole number) */
#define NUMBERS(X)                                                                                 \
    X(INT8, int8_t, )                                                                              \
    X(INT16, int16_t, )                                                                            \
    X(INT32, int32_t, )                                                                            \
    X(INT64, int64_t, )                                                                            \
    X(UINT8, uint8_t, )                                                                            \
    X(UINT16, uint16_t, )                                                                          \
    X(UINT32, uint32_t, )                                                                          \
    X(UINT64, uint64_t, )                                                                          \
    X(FP32, float, )                                                                               \
    X(FP64, double, )                                                                              \
    X(FP16, uint16_t, ism_half_from_float) X(BFP16, uint16_t, ism_bfloat16_from_float)

/* Returns the type's size. */
static size_t encode(char *place, HcclDataType type, int number)
{
#define ENCODE(name, T, convert)                                                                   \
    if (type == HCCL_DATA_TYPE_##name) {                                                           \
        const T element = (T)convert(number);                                                      \
        memcpy(place, &element, sizeof element);                                                   \
        return sizeof element;                                                                     \
    }
    NUMBERS(ENCODE)
    abort();
}

struct reduction {
    HcclDataType type;
    HcclReduceOp op;
    size_t width;
};

static struct reduction reduction_of(HcclDataType type, HcclReduceOp op)
{
    char element[8];
    return (struct reduction){type, op, encode(element, type, 0)};
}

/* So small that every type holds every result exactly. */
static int operand(struct reduction reduction, uint32_t from, size_t index)
{
    const int bits = (int)((index * 8 + from) * UINT64_C(0x9e3779b97f4a7c15) >> 60);
    const bool is_unsigned =
        reduction.type >= HCCL_DATA_TYPE_UINT64 && reduction.type <= HCCL_DATA_TYPE_UINT32;
    return reduction.op == HCCL_REDUCE_PROD ? 1 + bits % 2 : is_unsigned ? bits : bits - 7;
}

static char *operands(struct reduction reduction, size_t count)
{
    char *memory = allocate(count * reduction.width);
    for (size_t i = 0; i < count; i++)
        encode(memory + i * reduction.width, reduction.type, operand(reduction, rank, i));
    return memory;
}

static void expect_reduced(struct reduction reduction, const char *result, size_t start,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int value = operand(reduction, 0, start + i);
        for (uint32_t from = 1; from < n_ranks; from++) {
            const int term = operand(reduction, from, start + i);
            if (reduction.op == HCCL_REDUCE_SUM)
                value += term;
            else if (reduction.op == HCCL_REDUCE_PROD)
                value *= term;
            else if ((reduction.op == HCCL_REDUCE_MAX) == (term > value))
                value = term;
        }
        char expected[8];
        CHECK(memcmp(result + i * reduction.width, expected,
                     encode(expected, reduction.type, value)) == 0);
    }
}

static void check_allreduce(struct reduction reduction, size_t count, bool in_place)
{
    const size_t size = count * reduction.width;
    char *send = operands(reduction, count);
    char *recv = allocate(size);
    const uint32_t root = (uint32_t)(count % n_ranks);
    RUN(HcclReduce(send, recv, count, reduction.type, reduction.op, root, comm, stream));
    if (rank == root)
        expect_reduced(reduction, recv, 0, count);
    else
        CHECK(is_untouched(recv, size));
    char *result = in_place ? send : memset(recv, 0, size);
    RUN(HcclAllReduce(send, result, count, reduction.type, reduction.op, comm, stream));
    expect_reduced(reduction, result, 0, count);
    release(send, size);
    release(recv, size);
}

/* Counts that differ by pair, and are sometimes 0. */
static uint64_t varied(size_t count, uint32_t from, uint32_t to)
{
    return count * ((from * 3 + to * 5 + 1) % 4) / 3;
}

/* Parts in reverse order, with a gap of one element after each. Returns the whole length. */
static size_t lay_out(const uint64_t *counts, uint64_t *starts)
{
    size_t length = 0;
    for (uint32_t i = n_ranks; i-- > 0; length += counts[i] + 1)
        starts[i] = length;
    return length;
}

static void check_reduce_scatter(struct reduction reduction, size_t count, bool in_place)
{
    const size_t size = count * reduction.width;
    const size_t length = (count + 1) * n_ranks;
    char *send = operands(reduction, length);
    char *recv = allocate(size);
    uint64_t counts[MOST_RANKS] = {0};
    uint64_t starts[MOST_RANKS] = {0};
    for (uint32_t to = 0; to < n_ranks; to++)
        counts[to] = varied(count, 0, to);
    lay_out(counts, starts);
    RUN(HcclReduceScatterV(send, counts, starts, recv, counts[rank], reduction.type, reduction.op,
                           comm, stream));
    expect_reduced(reduction, recv, starts[rank], counts[rank]);
    CHECK(
        is_untouched(recv + counts[rank] * reduction.width, size - counts[rank] * reduction.width));

    char *result = !in_place ? recv : rank % 2 == 0 ? send + rank * size : send;
    RUN(HcclReduceScatter(send, result, count, reduction.type, reduction.op, comm, stream));
    expect_reduced(reduction, result, rank * count, count);
    release(send, length * reduction.width);
    release(recv, size);
}

/* The moves are of INT16, and each pair has bytes of its own. */
enum {
    WIDTH = 2,
    TO_ALL = MOST_RANKS
};
static const HcclDataType moved = HCCL_DATA_TYPE_INT16;

static uint64_t seed_of(uint32_t from, uint32_t to)
{
    return from * (TO_ALL + 1) + to;
}

static void check_rooted(size_t count)
{
    const size_t size = count * WIDTH;
    const uint32_t root = (uint32_t)((count + 1) % n_ranks);
    char *all = allocate(size * n_ranks);
    char *own = allocate(size);
    for (uint32_t to = 0; to < n_ranks && rank == root; to++)
        fill(all + to * size, size, seed_of(root, to));
    RUN(HcclScatter(rank == root ? all : NULL, own, count, moved, root, comm, stream));
    CHECK(holds(own, size, seed_of(root, rank)));
    RUN(HcclBroadcast(own, count, moved, root, comm, stream));
    CHECK(holds(own, size, seed_of(root, root)));
    release(all, size * n_ranks);
    release(own, size);
}

static void check_allgather(size_t count, bool in_place)
{
    const size_t size = count * WIDTH;
    const size_t room = (size + WIDTH) * n_ranks;
    char *all = allocate(room);
    char *own = allocate(size);
    uint64_t counts[MOST_RANKS] = {0};
    uint64_t starts[MOST_RANKS] = {0};
    for (uint32_t from = 0; from < n_ranks; from++)
        counts[from] = varied(count, from, 0);
    lay_out(counts, starts);
    char *send = in_place ? all + starts[rank] * WIDTH : own;
    fill(send, counts[rank] * WIDTH, seed_of(rank, 0));
    RUN(HcclAllGatherV(send, counts[rank], all, counts, starts, moved, comm, stream));
    for (uint32_t from = 0; from < n_ranks; from++) {
        CHECK(holds(all + starts[from] * WIDTH, counts[from] * WIDTH, seed_of(from, 0)));
        CHECK(is_untouched(all + (starts[from] + counts[from]) * WIDTH, WIDTH));
    }

    send = !in_place ? own : rank % 2 == 0 ? all + rank * size : all;
    fill(send, size, seed_of(rank, TO_ALL));
    RUN(HcclAllGather(send, all, count, moved, comm, stream));
    for (uint32_t from = 0; from < n_ranks; from++)
        CHECK(holds(all + from * size, size, seed_of(from, TO_ALL)));
    release(all, room);
    release(own, size);
}

enum form {
    EQUAL,
    EQUAL_IN_PLACE,
    BY_VECTORS,
    BY_MATRIX
};

static void check_alltoall(size_t count, enum form form)
{
    const size_t room = (count + 1) * WIDTH * n_ranks;
    char *send = allocate(room);
    char *recv = form == EQUAL_IN_PLACE ? send : allocate(room);
    uint64_t matrix[MOST_RANKS * MOST_RANKS] = {0};
    uint64_t counts[2][MOST_RANKS] = {{0}};
    uint64_t starts[2][MOST_RANKS + 1] = {{0}};
    for (uint32_t i = 0; i < n_ranks * n_ranks; i++)
        matrix[i] = form >= BY_VECTORS ? varied(count, i / n_ranks, i % n_ranks) : count;
    for (int side = 0; side < 2; side++) {
        for (uint32_t peer = 0; peer < n_ranks; peer++) {
            counts[side][peer] = matrix[side == 0 ? rank * n_ranks + peer : peer * n_ranks + rank];
            starts[side][peer + 1] = starts[side][peer] + counts[side][peer];
        }
        if (form == BY_VECTORS)
            lay_out(counts[side], starts[side]);
    }
    for (uint32_t to = 0; to < n_ranks; to++)
        fill(send + starts[0][to] * WIDTH, counts[0][to] * WIDTH, seed_of(rank, to));
    if (form == BY_VECTORS)
        RUN(HcclAlltoAllV(send, counts[0], starts[0], moved, recv, counts[1], starts[1], moved,
                          comm, stream));
    else if (form == BY_MATRIX)
        RUN(HcclAlltoAllVC(send, matrix, moved, recv, moved, comm, stream));
    else
        RUN(HcclAlltoAll(send, count, moved, recv, count * WIDTH, HCCL_DATA_TYPE_HIF8, comm,
                         stream));
    for (uint32_t from = 0; from < n_ranks; from++)
        CHECK(holds(recv + starts[1][from] * WIDTH, counts[1][from] * WIDTH, seed_of(from, rank)));
    if (recv != send)
        release(recv, room);
    release(send, room);
}

/* Every receive comes first in the batch, and one pair is this rank itself. */
static void check_batch(size_t count)
{
    const size_t size = count * WIDTH;
    char *send = allocate(size * n_ranks);
    char *recv = allocate(size * n_ranks);
    HcclSendRecvItem items[2 * MOST_RANKS];
    for (uint32_t peer = 0; peer < n_ranks; peer++) {
        fill(send + peer * size, size, seed_of(rank, peer));
        items[peer] = (HcclSendRecvItem){HCCL_RECV, recv + peer * size, count, moved, peer};
        items[n_ranks + peer] =
            (HcclSendRecvItem){HCCL_SEND, send + peer * size, count, moved, peer};
    }
    RUN(HcclBatchSendRecv(items, 2 * n_ranks, comm, stream));
    for (uint32_t from = 0; from < n_ranks; from++)
        CHECK(holds(recv + from * size, size, seed_of(from, rank)));
    release(send, size * n_ranks);
    release(recv, size * n_ranks);
}

/* Rank 0's bytes go down the ranks, as two messages. */
static void check_chain(size_t count)
{
    char *data = allocate(count * WIDTH);
    const size_t first = count / 3;
    if (rank == 0) {
        fill(data, count * WIDTH, count);
    } else {
        OK(HcclRecv(data, first, moved, previous, comm, stream));
        OK(HcclRecv(data + first * WIDTH, count - first, moved, previous, comm, stream));
    }
    if (next != 0) {
        OK(HcclSend(data, first, moved, next, comm, stream));
        OK(HcclSend(data + first * WIDTH, count - first, moved, next, comm, stream));
    }
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(data, count * WIDTH, count));
    release(data, count * WIDTH);
}

/* A sum of the narrow type alone would lose each 1 beside `large`. Only this host's ranks add. */
static void check_accumulation(HcclDataType type, int large, size_t count)
{
    uint32_t adders = 0;
    const uint32_t per_host = (uint32_t)atoi(getenv("ISOMEM_PES_PER_HOST") ?: "8");
    while (adders + 2 < ism_min(per_host, n_ranks))
        adders += 2;
    char *data = allocate(count * 2);
    for (size_t i = 0; i < count; i++)
        encode(data + 2 * i, type, rank == 0 ? large : rank <= adders);
    RUN(HcclAllReduce(data, data, count, type, HCCL_REDUCE_SUM, comm, stream));
    char expected[2];
    encode(expected, type, large + (int)adders);
    for (size_t i = 0; i < count; i++)
        CHECK(memcmp(data + 2 * i, expected, 2) == 0);
    release(data, count * 2);
}

static void check_all_calls(size_t count, bool in_place)
{
    const struct reduction sum =
        reduction_of(in_place ? HCCL_DATA_TYPE_BFP16 : HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM);
    check_allreduce(sum, count, in_place);
    check_reduce_scatter(sum, count, in_place);
    check_allgather(count, in_place);
    check_alltoall(count, in_place ? EQUAL_IN_PLACE : EQUAL);
    check_alltoall(count, in_place ? BY_MATRIX : BY_VECTORS);
    check_rooted(count);
    check_batch(count);
    check_chain(count);
    RUN(HcclBarrier(comm, stream));
}

void part_collectives(void)
{
    begin_collectives();
    for (HcclDataType type = 0; type <= HCCL_DATA_TYPE_BFP16; type++)
        for (HcclReduceOp op = 0; op <= HCCL_REDUCE_MIN; op++)
            check_allreduce(reduction_of(type, op), 37, op % 2);
    check_reduce_scatter(reduction_of(HCCL_DATA_TYPE_INT64, HCCL_REDUCE_MIN), 3001, false);
    const size_t counts[] = {0, 1, 333, 9001, 600000 / n_ranks + 1};
    for (size_t i = 0; i < 2 * ISM_COUNT_OF(counts); i++)
        check_all_calls(counts[i / 2], i % 2);
    check_accumulation(HCCL_DATA_TYPE_BFP16, 256, 5);
    check_accumulation(HCCL_DATA_TYPE_FP16, 2048, 150001);
    end_collectives();
}

/* More than the staging area holds, and than the network lets a sender run ahead. */
void part_large_collectives(void)
{
    begin_collectives();
    check_allreduce(reduction_of(HCCL_DATA_TYPE_FP64, HCCL_REDUCE_MAX), 600001, true);
    check_accumulation(HCCL_DATA_TYPE_BFP16, 256, 1100001);
    check_allgather(800001, false);
    check_rooted(2200001);
    check_chain(6000001);
    end_collectives();
}

/* The stream fails on every rank, rank 0 says why, and the communicator goes on working. */
#define DISAGREE(call, pattern) (catch_on_first(), OK(call), expect_disagreement(pattern, __LINE__))

static void catch_on_first(void)
{
    if (rank == 0)
        catch_messages();
}

static void expect_disagreement(const char *pattern, int line)
{
    check_true(aclrtSynchronizeStream(stream) != ACL_SUCCESS, pattern, __FILE__, line);
    if (rank == 0)
        expect_message(pattern, __FILE__, line);
    check_allreduce(reduction_of(HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM), 40000, true);
}

static void check_disagreements(char *a, char *b)
{
    const bool odd = rank == 1;
    const HcclDataType type = HCCL_DATA_TYPE_FP32;
    const HcclReduceOp op = HCCL_REDUCE_SUM;
    DISAGREE(HcclAllReduce(a, b, odd ? 1 << 21 : 1 << 20, type, op, comm, stream),
             "PE 0 calls HcclAllReduce with count 1048576, but PE 1 .* count 2097152");
    DISAGREE(HcclAllReduce(a, b, 4, odd ? HCCL_DATA_TYPE_BFP16 : type, op, comm, stream),
             "with type FLOAT, but PE 1 .* BFLOAT16");
    DISAGREE(HcclReduce(a, b, 4, type, op, odd, comm, stream), "with root 0, but PE 1 .* root 1");
    DISAGREE(HcclBroadcast(a, 4, type, odd, comm, stream), "with root 0, but PE 1 .* root 1");
    DISAGREE(HcclScatter(a, b, 4, type, odd, comm, stream), "with root 0, but PE 1 .* root 1");
    DISAGREE(HcclAllGather(a, b, 4 + odd, type, comm, stream), "size 16 bytes, but PE 1 .* 20");
    DISAGREE(HcclReduceScatter(a, b, 4, type, odd ? HCCL_REDUCE_MAX : op, comm, stream),
             "with operation SUM, but PE 1 .* MAX");
    DISAGREE(HcclAlltoAll(a, 4, type, b, 4 + odd, type, comm, stream),
             "PE 0 calls HcclAlltoAll with 16 bytes for PE 1, which expects 20");
    const uint64_t starts[MOST_RANKS] = {0};
    const uint64_t own[MOST_RANKS] = {0, odd};
    DISAGREE(HcclAlltoAllV(a, own, starts, type, b, starts, starts, type, comm, stream),
             "PE 1 calls HcclAlltoAllV with 4 bytes for PE 1, which expects 0");
    DISAGREE(odd ? HcclBarrier(comm, stream) : HcclAllReduce(a, b, 4, type, op, comm, stream),
             "PE 0 calls HcclAllReduce, but PE 1 calls HcclBarrier");
    HcclResult error;
    OK(HcclGetCommAsyncError(comm, &error));
    CHECK_EQUAL(error, HCCL_E_PARA);

    if (rank == 0)
        DISAGREE(HcclRecv(b, 4, type, 1, comm, stream), "PE 1 sent 20 bytes, but .* for 16");
    else
        OK(odd ? HcclSend(a, 5, type, 0, comm, stream) : HCCL_SUCCESS);
    if (rank != 0)
        check_allreduce(reduction_of(HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM), 40000, true);
    check_chain(100);
}

void part_collective_mistakes(void)
{
    begin_collectives();
    const size_t size = 8 << 20;
    char *a = allocate(size);
    char *b = allocate(size);
    const HcclDataType type = HCCL_DATA_TYPE_FP32;
    const HcclReduceOp op = HCCL_REDUCE_SUM;
    REFUSED(HcclAllReduce(a, b, 1, HCCL_DATA_TYPE_FP8E4M3, op, comm, stream), HCCL_E_NOT_SUPPORT,
            "HCCL_DATA_TYPE_FP8E4M3 can be moved but not reduced");
    REFUSED(HcclBroadcast(a, 1, (HcclDataType)13, 0, comm, stream), HCCL_E_PARA,
            "13 is not a data");
    REFUSED(HcclReduce(a, b, 1, type, HCCL_REDUCE_RESERVED, 0, comm, stream), HCCL_E_PARA,
            "255 is not a reduction");
    REFUSED(HcclScatter(a, b, 1, type, n_ranks, comm, stream), HCCL_E_PARA, "the root is");
    REFUSED(HcclSend(a, 1, type, n_ranks, comm, stream), HCCL_E_PARA, "the remote rank is");
    REFUSED(HcclAllGather(a, NULL, 1, type, comm, stream), HCCL_E_PTR, "recvBuf is NULL");
    REFUSED(HcclAlltoAllVC(a, NULL, type, b, type, comm, stream), HCCL_E_PTR, "array of counts");
    REFUSED(HcclAllReduce(a, a + 4, 2, type, op, comm, stream), HCCL_E_PARA, "overlaps the output");
    REFUSED(HcclAllReduce(a, b, UINT64_MAX, type, op, comm, stream), HCCL_E_PARA, "cannot hold");
    REFUSED(HcclBarrier(NULL, stream), HCCL_E_PTR, "communicator is null");
    REFUSED(HcclBarrier(comm, a), HCCL_E_PARA, "is not a stream");
    void *device;
    OK(aclrtMalloc(&device, 4096, ACL_MEM_MALLOC_HUGE_FIRST));
    REFUSED(HcclAllGather(a, device, 1024, type, comm, stream), HCCL_E_PARA, "recvBuf");
    OK(aclrtFree(device));
    HcclResult error;
    OK(HcclGetCommAsyncError(comm, &error));
    OK(error);

    check_disagreements(a, b);
    if (rank == 0) {
        catch_messages();
        OK(HcclRecv(b, 1, type, 1, comm, stream));
        CHECK(aclrtSynchronizeStream(stream) != ACL_SUCCESS);
        expect_message("PE 1 has left without the matching send", __FILE__, __LINE__);
    }
    end_collectives();
    release(a, size);
    release(b, size);
}
