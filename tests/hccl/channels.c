/* How channels are made and reused, and which way they take. */
#include <pthread.h>
#include <string.h>

#include "hccl/harness.h"
#include "transport/network.h"

/* By engine: a bit for each protocol. */
struct table {
    const char *chip;
    unsigned protocols[COMM_ENGINE_CCU + 1];
};
#define WITH(protocol) (1U << COMM_PROTOCOL_##protocol)
#define OLDER (WITH(ROCE) | WITH(HCCS) | WITH(HCCS_ONLY))
static const struct table tables[] = {
    {"a2", {[COMM_ENGINE_CPU_TS] = OLDER}},
    {"A3", {[COMM_ENGINE_AICPU_TS] = OLDER}},
    {"950",
     {[COMM_ENGINE_CPU] = WITH(ROCE),
      [COMM_ENGINE_AICPU_TS] = WITH(UBOE) | WITH(UB_CTP) | WITH(ROCE),
      [COMM_ENGINE_AIV] = WITH(UB_CTP) | WITH(UB_MEM) | WITH(ROCE),
      [COMM_ENGINE_CCU] = WITH(UB_CTP)}}};

/* Tries every pair, against the union of `count` tables. */
static void try_pairs(HcclComm comm, const struct table *first, size_t count,
                      void (*use)(HcclComm, CommEngine, HcclChannelDesc))
{
    for (CommEngine engine = COMM_ENGINE_RESERVED; engine <= COMM_ENGINE_CCU; engine++) {
        unsigned protocols = 0;
        for (size_t i = 0; i < count && engine >= 0; i++)
            protocols |=
                first[i].protocols[engine == COMM_ENGINE_AICPU ? COMM_ENGINE_AICPU_TS : engine];
        for (CommProtocol protocol = COMM_PROTOCOL_RESERVED; protocol <= COMM_PROTOCOL_UBG;
             protocol++) {
            const HcclChannelDesc desc = describe(next, protocol);
            if (protocol >= 0 && (protocols >> protocol & 1) != 0)
                use(comm, engine, desc);
            else
                REFUSED(HcclChannelAcquire(comm, engine, &desc, 1, &(ChannelHandle){0}),
                        HCCL_E_PARA, "does not go with protocol .* use .*_TS with ");
        }
    }
}

static void carry_data(HcclComm comm, CommEngine engine, HcclChannelDesc desc)
{
    static ChannelHandle last;
    const struct ring ring = open_ring(comm, engine, desc);
    CHECK(ring.to_next != last);
    last = ring.to_next;
    const uint64_t before = bytes_put(comm, next, -1);
    pass_round(&ring, 1000, 100 * (uint64_t)engine + 10 * (uint64_t)desc.channelProtocol);
    const bool by_network = !is_near(comm, next) || (desc.channelProtocol == COMM_PROTOCOL_ROCE &&
                                                     ism_network_is_built_in());
    CHECK_EQUAL(bytes_put(comm, next, -1) - before, by_network ? 1000 : 0);
    if (rank == 0)
        CHECK(acquire(comm, engine, desc) == ring.to_next);
}

static void check_ccu(void)
{
    HcclComm comm = open_comm();
    HcclMemHandle handle = register_memory(comm, "extra", &rank, sizeof rank);
    HcclChannelDesc desc = describe(0, COMM_PROTOCOL_UB_CTP);
    desc.notifyNum = rank == 0 ? 64 : 0;
    desc.memHandles = &handle;
    desc.memHandleNum = 1;
    const struct ring ring = open_ring(comm, COMM_ENGINE_CCU, desc);
    uint32_t count;
    OK(HcclChannelGetRemoteMems(comm, ring.to_next, &count, &(CommMem *){0}, &(char **){0}));
    CHECK_EQUAL(count, 1);
    OK(HcommChannelNotifyRecordOnThread(0, ring.to_next, 7));
    OK(HcommChannelNotifyWaitOnThread(0, ring.to_previous, 7, LONG_WAIT));
    REFUSED(HcommChannelNotifyRecordOnThread(0, ring.to_next, 8), HCCL_E_PARA, "has 8 on rank");
    OK(HcclCommDestroy(comm));
}

void part_modes(void)
{
    HcclComm comm = open_comm();
    try_pairs(comm, tables, ISM_COUNT_OF(tables), carry_data);
    HcclChannelDesc greedy = describe(next, COMM_PROTOCOL_HCCS);
    greedy.notifyNum++;
    REFUSED(HcclChannelAcquire(comm, COMM_ENGINE_CPU_TS, &greedy, 1, &(ChannelHandle){0}),
            HCCL_SUCCESS, "warning: .* more notifies, but the channel .* is reused");
    OK(HcclCommDestroy(comm));
    check_ccu();
}

static void only_acquire(HcclComm comm, CommEngine engine, HcclChannelDesc desc)
{
    acquire(comm, engine, desc);
}

void part_chips(void)
{
    for (size_t i = 0; i < ISM_COUNT_OF(tables); i++) {
        setenv("ISOMEM_HCCL_CHIP", tables[i].chip, true);
        HcclComm comm = open_comm();
        try_pairs(comm, &tables[i], 1, only_acquire);
        CommLink *link;
        OK(HcclRankGraphGetLinks(comm, 0, rank, next, &link, &(uint32_t){0}));
        const CommProtocol protocol = link->linkAttr.linkProtocol;
        const CommEngine engine = i == 0 ? COMM_ENGINE_CPU_TS : COMM_ENGINE_AICPU_TS;
        const HcclChannelDesc descs[] = {describe(rank, protocol), describe(next, protocol),
                                         describe(next, protocol)};
        ChannelHandle out[3];
        if (strcmp(tables[i].chip, "950") == 0) {
            OK(HcclChannelAcquire(comm, engine, descs, 3, out));
        } else {
            REFUSED(HcclChannelAcquire(comm, engine, descs, 1, out), HCCL_E_PARA, "caller's own");
            REFUSED(HcclChannelAcquire(comm, engine, descs + 1, 2, out), HCCL_E_PARA,
                    "descriptor 1 .* like an earlier one");
        }
        OK(HcclCommDestroy(comm));
    }
}

static uint32_t count_links(HcclComm comm, uint32_t layer, uint32_t src, uint32_t dst,
                            CommLink **links)
{
    uint32_t count;
    OK(HcclRankGraphGetLinks(comm, layer, src, dst, links, &count));
    return count;
}

static void check_graph(HcclComm comm, uint32_t per_host)
{
    const bool over_rdma = getenv("ISOMEM_REQUIRE_RDMA") != NULL;
    uint32_t *layers;
    uint32_t n_layers;
    OK(HcclRankGraphGetLayers(comm, &layers, &n_layers));
    CHECK_EQUAL(n_layers, per_host < n_ranks ? 3 : 1);
    CHECK_EQUAL(layers[n_layers - 1], n_layers - 1);
    for (uint32_t src = 0; src < n_ranks; src++) {
        for (uint32_t dst = 0; dst < n_ranks; dst++) {
            const bool near = src / per_host == dst / per_host;
            CommLink *links;
            CHECK_EQUAL(count_links(comm, 1, src, dst, &links), 0);
            CHECK_EQUAL(count_links(comm, near ? 2 : 0, src, dst, &links), 0);
            const uint32_t count = count_links(comm, near ? 0 : 2, src, dst, &links);
            CHECK_EQUAL(count, src == dst ? 0 : near ? 1 : 2);
            for (const CommLink *link = links; count != 0 && link < links + count; link++) {
                CHECK_EQUAL(link->header.magicWord, 0x0f0e0f0f);
                CHECK_EQUAL(link->linkAttr.linkProtocol,
                            near ? COMM_PROTOCOL_HCCS : COMM_PROTOCOL_ROCE);
                CHECK_EQUAL(link->srcEndpointDesc.commAddr.type,
                            near || over_rdma ? COMM_ADDR_TYPE_ID : COMM_ADDR_TYPE_IP_V4);
                CHECK_EQUAL(link->dstEndpointDesc.loc.device.serverIdx, dst / per_host);
                CHECK_EQUAL(link->dstEndpointDesc.loc.device.devPhyId, dst % per_host);
            }
        }
    }
}

/* Rank 0 writes to the last rank, over one link or, at -1, over all. */
static void write_over(HcclComm comm, CommEngine engine, int link)
{
    const uint32_t peer = n_ranks - 1 - rank;
    HcclChannelDesc desc = describe(peer, COMM_PROTOCOL_ROCE);
    CommLink *links;
    CHECK_EQUAL(count_links(comm, 2, rank, peer, &links), 2);
    if (link >= 0) {
        desc.localEndpoint.commAddr = links[link].srcEndpointDesc.commAddr;
        desc.remoteEndpoint.commAddr = links[link].dstEndpointDesc.commAddr;
        printf("rank %u link %d to %08x\n", rank, link,
               ntohl(desc.remoteEndpoint.commAddr.addr.s_addr));
    }
    const ChannelHandle channel = acquire(comm, engine, desc);
    const ThreadHandle thread = new_thread(comm);
    const uint64_t before[] = {bytes_put(comm, peer, 0), bytes_put(comm, peer, 1)};
    char *own = own_buffer(comm);
    if (rank == 0) {
        fill(own, BUFFER_SIZE, (uint64_t)engine);
        OK(HcommWriteOnThread(thread, channel, peer_buffer(comm, channel), own, BUFFER_SIZE));
    }
    OK(HcommChannelNotifyRecordOnThread(thread, channel, 0));
    OK(HcommChannelNotifyWaitOnThread(thread, channel, 0, LONG_WAIT));
    OK(HcommThreadSynchronize(thread));
    CHECK(holds(own, BUFFER_SIZE, (uint64_t)engine));
    for (int i = 0; i < 2 && rank == 0; i++) {
        const uint64_t bytes = bytes_put(comm, peer, i) - before[i];
        CHECK(link < 0 ? bytes > 0 : bytes == (i == link ? BUFFER_SIZE : 0));
    }
}

/* The last rank makes the root info. On one host, only two ranks ever need the network. */
void part_links(void)
{
    HcclRootInfo info;
    HcclComm comm;
    share_root_info(n_ranks - 1, &info);
    OK(HcclCommInitRootInfo(n_ranks, &info, rank, &comm));
    const bool one_host = is_near(comm, 0) && is_near(comm, n_ranks - 1);
    check_graph(comm, one_host ? n_ranks : n_ranks - 1);
    if (one_host && rank < 2) {
        acquire(comm, COMM_ENGINE_CPU, describe(1 - rank, COMM_PROTOCOL_ROCE));
    } else if (!one_host && (rank == 0 || rank == n_ranks - 1)) {
        write_over(comm, COMM_ENGINE_CPU, -1);
        write_over(comm, COMM_ENGINE_CPU_TS, 0);
        write_over(comm, COMM_ENGINE_AICPU_TS, 1);
    }
    if (n_ranks > 2 && rank == 0) {
        CommLink *link;
        CHECK_EQUAL(count_links(comm, 0, 0, 1, &link), 1);
        HcclChannelDesc desc = describe(2, COMM_PROTOCOL_HCCS);
        desc.localEndpoint = link->srcEndpointDesc;
        REFUSED(HcclChannelAcquire(comm, COMM_ENGINE_CPU_TS, &desc, 1, &(ChannelHandle){0}),
                HCCL_E_PARA, "link between ranks 0 and 1; copy those .* to rank 2");
    }
    OK(HcclCommDestroy(comm));
}

/* One call for each channel, in an order that makes every rank wait for the next. */
void part_any_order(void)
{
    HcclComm comm = open_comm();
    const CommEngine engine = COMM_ENGINE_AICPU_TS;
    struct ring ring = {comm, new_thread(comm), 0, 0};
    ring.to_next = acquire(comm, engine, describe(next, COMM_PROTOCOL_HCCS));
    CHECK(peer_buffer(comm, ring.to_next) != NULL);
    ring.to_previous = acquire(comm, engine, describe(previous, COMM_PROTOCOL_HCCS));
    pass_round(&ring, 100, 1);

    static const CommProtocol protocols[] = {COMM_PROTOCOL_UBOE, COMM_PROTOCOL_UB_CTP};
    for (uint32_t i = 0; i < 2; i++)
        open_ring(comm, engine, describe(0, protocols[(i + rank) % 2]));
    for (uint32_t i = 0; i < 2; i++) {
        ring = open_ring(comm, engine, describe(0, protocols[i]));
        pass_round(&ring, 100, 2 + i);
    }
    OK(HcclCommDestroy(comm));
}

void part_failed_batch(void)
{
    HcclComm comm = open_comm();
    const CommEngine engine = COMM_ENGINE_AICPU_TS;
    const HcclChannelDesc descs[] = {describe(0, COMM_PROTOCOL_HCCS),
                                     describe(1, COMM_PROTOCOL_HCCS)};
    ChannelHandle out[] = {7, 7};
    for (uint32_t turn = 0; turn < 2; turn++) {
        /* Rank 1 must not find what rank 0 offered in the call that failed. */
        if (rank == turn) {
            set_timeout(comm, 100);
            REFUSED(HcclChannelAcquire(comm, engine, descs, 2, out), HCCL_E_TIMEOUT,
                    rank == 0 ? "rank 1 did not acquire a channel to rank 0 with engine AICPU_TS "
                                "and protocol HCCS within 0.1 s.*ISOMEM_CONNECT_SECONDS"
                              : "rank 0 did not acquire");
            CHECK(out[0] == 7 && out[1] == 7);
            set_timeout(comm, 0);
        }
        meet();
    }
    HcclChannelDesc more = describe(0, COMM_PROTOCOL_HCCS);
    more.notifyNum = 64;
    const struct ring ring = open_ring(comm, engine, more);
    pass_round(&ring, 100, 1);
    OK(HcommChannelNotifyRecordOnThread(ring.thread, ring.to_next, 63));
    OK(HcommChannelNotifyWaitOnThread(
        ring.thread, acquire(comm, engine, describe(previous, COMM_PROTOCOL_HCCS)), 63, LONG_WAIT));
    if (rank == 0) { /* nor is the channel that had found its peer left over */
        more.remoteRank = 0;
        OK(HcommChannelNotifyRecordOnThread(ring.thread, acquire(comm, engine, more), 63));
    }
    OK(HcclCommDestroy(comm));
}

void part_equal_regions(void)
{
    HcclComm comm = open_comm();
    HcclMemHandle handle = register_memory(comm, "extra", &rank, sizeof rank);
    HcclChannelDesc desc = describe(1 - rank, COMM_PROTOCOL_ROCE);
    desc.memHandles = &handle;
    desc.memHandleNum = rank;
    if (rank < 2)
        acquire(comm, COMM_ENGINE_AIV, desc);
    for (int i = 0; i < 2 && rank < 2; i++) {
        desc.channelProtocol = i == 0 ? COMM_PROTOCOL_UB_CTP : COMM_PROTOCOL_UB_MEM;
        desc.memHandleNum = rank;
        for (int tries = 0; tries < 3; tries++)
            REFUSED(HcclChannelAcquire(comm, COMM_ENGINE_AIV, &desc, 1, &(ChannelHandle){0}),
                    HCCL_E_PARA,
                    rank == 0 ? "memHandleNum is 0 here and 1 on rank 1.*equally many"
                              : "memHandleNum is 1 here and 0 on rank 0");
        desc.memHandleNum = 1;
        uint32_t count;
        OK(HcclChannelGetRemoteMems(comm, acquire(comm, COMM_ENGINE_AIV, desc), &count,
                                    &(CommMem *){0}, &(char **){0}));
        CHECK_EQUAL(count, 2);
    }
    OK(HcclCommDestroy(comm));
}

/* Were it quadratic, it would pass the test's time-out. */
void part_large_batch(void)
{
    HcclComm comm = open_comm();
    const uint32_t count = rank == 0 ? 1 << 20 : 2;
    HcclChannelDesc *descs = malloc(count * sizeof *descs);
    ChannelHandle *out = malloc(count * sizeof *out);
    CHECK(descs != NULL && out != NULL);
    OK(HcclChannelDescInit(descs, count));
    for (uint32_t i = 0; i < count; i++) {
        descs[i].remoteRank = next;
        descs[i].channelProtocol = i % 2 ? COMM_PROTOCOL_HCCS : COMM_PROTOCOL_HCCS_ONLY;
    }
    OK(HcclChannelAcquire(comm, COMM_ENGINE_CPU_TS, descs, count, out));
    CHECK(out[0] != out[1]);
    for (uint32_t i = 0; i < count; i++)
        CHECK(out[i] == out[i % 2]);
    free(descs);
    free(out);
    OK(HcclCommDestroy(comm));
}

enum {
    CALLERS = 4,
    ROUNDS = 50
};

struct caller {
    pthread_t thread;
    HcclComm comm;
    uint32_t number;
    ChannelHandle channel;
};

static void *call_alongside(void *argument)
{
    struct caller *caller = argument;
    HcclComm comm = caller->comm;
    caller->channel = acquire(comm, COMM_ENGINE_AICPU_TS, describe(next, COMM_PROTOCOL_HCCS));
    uint64_t values[ROUNDS];
    register_memory(comm, (char[]){(char)('a' + caller->number), '\0'}, values, sizeof values);
    const ThreadHandle thread = new_thread(comm);
    const size_t offset = caller->number * sizeof values;
    char *remote = peer_buffer(comm, caller->channel) + offset;
    fill(values, sizeof values, 10 * caller->number + rank);
    for (size_t i = 0; i < ROUNDS; i++) {
        OK(HcommWriteOnThread(thread, caller->channel, remote + 8 * i, &values[i], 8));
        OK(HcommChannelNotifyRecordOnThread(thread, caller->channel, caller->number));
        OK(HcommChannelNotifyWaitOnThread(thread, caller->channel, caller->number, LONG_WAIT));
    }
    OK(HcommThreadSynchronize(thread));
    CHECK(holds(own_buffer(comm) + offset, sizeof values, 10 * caller->number + next));
    return NULL;
}

void part_concurrent(void)
{
    HcclComm comm = open_comm();
    struct caller callers[CALLERS];
    for (uint32_t i = 0; i < CALLERS; i++) {
        callers[i] = (struct caller){.comm = comm, .number = i};
        CHECK(pthread_create(&callers[i].thread, NULL, call_alongside, &callers[i]) == 0);
    }
    for (uint32_t i = 0; i < CALLERS; i++) {
        CHECK(pthread_join(callers[i].thread, NULL) == 0);
        CHECK(callers[i].channel == callers[0].channel);
    }
    OK(HcclCommDestroy(comm));
}
