/* Every mistake gets a status and one message, and harms nothing. */
#include <string.h>
#include <sys/mman.h>

#include "base/machine.h"
#include "hccl/harness.h"

static void check_communicator_calls(HcclComm comm)
{
    HcclRootInfo info = {{0}};
    HcclComm other;
    uint32_t number;
    CommLink *links;
    REFUSED(HcclGetRootInfo(NULL), HCCL_E_PTR, "HcclGetRootInfo: the root info is NULL");
    REFUSED(HcclCommInitRootInfo(1, NULL, 0, &other), HCCL_E_PTR, "root info is NULL");
    REFUSED(HcclCommInitRootInfo(1, &info, 0, NULL), HCCL_E_PTR, "comm is NULL");
    REFUSED(HcclCommInitRootInfo(0, &info, 0, &other), HCCL_E_PARA, "rank 0 of 0; use 1 to 16384");
    REFUSED(HcclCommInitRootInfo(2, &info, 2, &other), HCCL_E_PARA, "rank 2 of 2");
    REFUSED(HcclCommInitRootInfo(16385, &info, 0, &other), HCCL_E_PARA, "of 16385");
    REFUSED(HcclCommInitRootInfo(1, &info, 0, &other), HCCL_E_PARA, "root info is not valid");
    REFUSED(HcclGetRankSize(NULL, &number), HCCL_E_PTR, "communicator is null");
    REFUSED(HcclGetRankSize(&info, &number), HCCL_E_PARA, "is not a communicator");
    REFUSED(HcclGetHcclBuffer(comm, NULL, NULL), HCCL_E_PTR, "buffer is NULL");
    REFUSED(HcclRankGraphGetLayers(comm, NULL, &number), HCCL_E_PTR, "layers is NULL");
    REFUSED(HcclRankGraphGetLinks(comm, 0, 0, 1, &links, NULL), HCCL_E_PTR, "count is NULL");
    REFUSED(HcclRankGraphGetLinks(comm, 3, 0, 1, &links, &number), HCCL_E_PARA, "layer 3 .*0 to 2");
    REFUSED(HcclRankGraphGetLinks(comm, 0, 0, 2, &links, &number), HCCL_E_PARA, "ranks 0 to 1");

    ThreadHandle thread;
    const CommEngine engine = COMM_ENGINE_CPU_TS;
    REFUSED(HcclThreadAcquire(comm, engine, 1, 0, NULL), HCCL_E_PTR, "is NULL");
    REFUSED(HcclThreadAcquire(comm, COMM_ENGINE_AIV, 1, 0, &thread), HCCL_E_PARA, "AIV. has no");
    REFUSED(HcclThreadAcquire(comm, engine, 0, 0, &thread), HCCL_E_PARA, "count is 0");
    REFUSED(HcclThreadAcquire(comm, engine, 1, 1025, &thread), HCCL_E_PARA, "1025 notifies");
    REFUSED(HcclThreadAcquire(comm, engine, 1025, 0, &thread), HCCL_E_UNAVAIL, "limit of 1024");
    REFUSED(HcclThreadAcquireWithStream(comm, engine, &info, 0, &thread), HCCL_E_PARA,
            "not a stream");
}

static HcclResult try_to_register(HcclComm comm, const char *tag, void *address, uint64_t size)
{
    return HcclCommMemReg(comm, tag, &(CommMem){COMM_MEM_TYPE_DEVICE, address, size},
                          &(HcclMemHandle){0});
}

static void check_registration(HcclComm comm)
{
    char tag[257] = {0};
    memset(tag, 't', 256);
    REFUSED(try_to_register(comm, NULL, tag, 1), HCCL_E_PTR, "tag is NULL");
    REFUSED(try_to_register(comm, "a", NULL, 1), HCCL_E_PTR, "addr is NULL");
    REFUSED(try_to_register(comm, "a", tag, 0), HCCL_E_PARA, "size is 0");
    REFUSED(try_to_register(comm, "a", tag, UINT64_MAX), HCCL_E_PARA, "size is 18446");
    REFUSED(try_to_register(comm, tag, tag, 1), HCCL_E_PARA, "256 characters; use 1 to 255");
    OK(try_to_register(comm, tag + 1, tag, 1));
    REFUSED(try_to_register(comm, tag + 1, tag, 1), HCCL_E_PARA, "registered already");
    REFUSED(HcclCommMemReg(comm, "a", &(CommMem){COMM_MEM_TYPE_INVALID, tag, 1}, &(void *){0}),
            HCCL_E_PARA, "type is -1");

    const size_t page = ism_page_size();
    char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages, page, PROT_READ) == 0);
    REFUSED(try_to_register(comm, "a", pages + page - 8, 9), HCCL_E_PARA, "only 8 are readable");
    munmap(pages, 2 * page);

    void *device;
    OK(aclrtMalloc(&device, 100, ACL_MEM_MALLOC_HUGE_FIRST));
    REFUSED(try_to_register(comm, "a", device, 101), HCCL_E_PARA, "101 bytes .* has 100");
    for (int count = 1; count < 65533; count++) {
        snprintf(tag, sizeof tag, "%d", count);
        OK(try_to_register(comm, tag, device, 100));
    }
    REFUSED(try_to_register(comm, "a", device, 100), HCCL_E_UNAVAIL, "at most 65533 regions");
    OK(aclrtFree(device));
}

/* The descriptor is the second of its batch. */
static HcclResult try_to_acquire(HcclComm comm, HcclChannelDesc desc)
{
    const HcclChannelDesc descs[] = {describe(next, COMM_PROTOCOL_HCCS), desc};
    return HcclChannelAcquire(comm, COMM_ENGINE_CPU_TS, descs, 2, (ChannelHandle[2]){0});
}

static void check_descriptors(HcclComm comm, HcclMemHandle foreign)
{
    HcclChannelDesc desc;
    REFUSED(HcclChannelDescInit(NULL, 1), HCCL_E_PTR, "is NULL");
    OK(HcclChannelDescInit(&desc, 1));
    CHECK(desc.header.version == 1 && desc.header.magicWord == 0x0f0f0f0f);
    CHECK(desc.header.size == sizeof desc && desc.raws[127] == 0xff);
    CHECK(desc.notifyNum == 0 && desc.memHandles == NULL && desc.memHandleNum == 0);
    CHECK(desc.channelProtocol == COMM_PROTOCOL_RESERVED);
    CHECK(desc.remoteEndpoint.loc.locType == ENDPOINT_LOC_TYPE_RESERVED);
    REFUSED(try_to_acquire(comm, desc), HCCL_E_PARA, "1 has remoteRank 4294967295; use 0 to 1");
    REFUSED(try_to_acquire(comm, (HcclChannelDesc){0}), HCCL_E_PARA, "HcclChannelDescInit");

    const CommEngine engine = COMM_ENGINE_CPU_TS;
    ChannelHandle out;
    desc = describe(next, COMM_PROTOCOL_HCCS);
    REFUSED(HcclChannelAcquire(NULL, engine, &desc, 1, &out), HCCL_E_PTR, "communicator is null");
    REFUSED(HcclChannelAcquire(comm, engine, NULL, 1, &out), HCCL_E_PTR, "descriptors is NULL");
    REFUSED(HcclChannelAcquire(comm, engine, &desc, 1, NULL), HCCL_E_PTR, "channels is NULL");
    REFUSED(HcclChannelAcquire(comm, engine, &desc, 0, &out), HCCL_E_PARA, "0; use 1 to 1048576");
    REFUSED(HcclChannelAcquire(comm, engine, &desc, 1048577, &out), HCCL_E_PARA, "is 1048577");
    desc.notifyNum = 65;
    REFUSED(try_to_acquire(comm, desc), HCCL_E_PARA, "notifyNum 65; use at most 64");
    desc.notifyNum = 0;
    desc.memHandleNum = 257;
    REFUSED(try_to_acquire(comm, desc), HCCL_E_PARA, "memHandleNum 257; use at most 256");
    desc.memHandleNum = 1;
    REFUSED(try_to_acquire(comm, desc), HCCL_E_PTR, "memHandles is NULL");
    desc.memHandles = &foreign;
    REFUSED(try_to_acquire(comm, desc), HCCL_E_PARA, "belongs to another communicator");
}

void part_arguments(void)
{
    HcclComm comm = open_comm();
    HcclComm other = open_comm();
    check_communicator_calls(comm);
    check_registration(comm);
    check_descriptors(comm, register_memory(other, "foreign", &rank, 1));

    const struct ring ring = open_ring(comm, COMM_ENGINE_CPU_TS, describe(0, COMM_PROTOCOL_HCCS));
    pass_round(&ring, 10, 1);
    void *buffer;
    uint64_t size;
    REFUSED(HcclChannelGetHcclBuffer(other, ring.to_next, &buffer, &size), HCCL_E_PARA, "another");
    REFUSED(HcclChannelGetHcclBuffer(comm, ring.to_next, &buffer, NULL), HCCL_E_PTR, "size is");
    REFUSED(HcclChannelGetRemoteMems(comm, ring.to_next, NULL, NULL, NULL), HCCL_E_PTR, "count is");
    REFUSED(HcommChannelFenceOnThread(0, ring.to_next), HCCL_E_PTR, "thread is null");
    REFUSED(HcommChannelFenceOnThread(ring.to_next, ring.thread), HCCL_E_PARA, "not a channel");
    REFUSED(HcommChannelFenceOnThread(new_thread(other), ring.to_next), HCCL_E_PARA, "another");
    OK(HcclCommDestroy(comm));
    new_thread(other); /* takes the place of a handle that has ended */
    REFUSED(HcommThreadSynchronize(ring.thread), HCCL_E_PARA, "HcclCommDestroy has ended it");
    REFUSED(HcclCommDestroy(comm), HCCL_E_PARA, "HcclCommDestroy has ended it");
    OK(HcclCommDestroy(other));
}

static void check_notifies(const struct ring *ring)
{
    const ThreadHandle thread = ring->thread;
    REFUSED(HcommChannelNotifyRecordOnThread(thread, ring->to_next, NOTIFIES), HCCL_E_PARA,
            "no notify 4: the channel has 4 on rank .*raise notifyNum");
    REFUSED(HcommChannelNotifyWaitOnThread(thread, ring->to_next, NOTIFIES, 1), HCCL_E_PARA,
            "no notify 4");
    REFUSED(HcommThreadNotifyRecordOnThread(thread, thread, NOTIFIES), HCCL_E_PARA, "thread has 4");
    REFUSED(HcommThreadNotifyWaitOnThread(thread, NOTIFIES, 1), HCCL_E_PARA, "thread has 4");
    const ChannelHandle cpu =
        acquire(ring->comm, COMM_ENGINE_CPU, describe(rank, COMM_PROTOCOL_ROCE));
    REFUSED(HcommChannelNotifyWaitOnThread(0, cpu, 0, 0), HCCL_E_PARA, "cannot wait for ever");
}

void part_ranges(void)
{
    static const char constant[64] = "constant";
    char small[100] = {0};
    HcclComm comm = open_comm();
    HcclMemHandle handles[] = {register_memory(comm, "small", small, sizeof small),
                               register_memory(comm, "constant", constant, sizeof constant)};
    HcclChannelDesc desc = describe(0, COMM_PROTOCOL_HCCS);
    desc.memHandles = handles;
    desc.memHandleNum = 2;
    const struct ring ring = open_ring(comm, COMM_ENGINE_AICPU_TS, desc);
    const ThreadHandle thread = ring.thread;
    const ChannelHandle channel = ring.to_next;
    CommMem *mems;
    OK(HcclChannelGetRemoteMems(comm, channel, &(uint32_t){0}, &mems, &(char **){0}));
    char *own = own_buffer(comm);
    char *remote = mems[0].addr;

    REFUSED(HcommWriteOnThread(thread, channel, remote + BUFFER_SIZE - 8, own, 9), HCCL_E_PARA,
            "HcommWriteOnThread: dst runs past \"HcclBuffer\" of rank .: 9 bytes at offset "
            "2097144, but it has 2097152; move less, or raise HCCL_BUFFSIZE");
    REFUSED(HcommWriteNbiOnThread(thread, channel, remote, own + 1, BUFFER_SIZE), HCCL_E_PARA,
            "src runs past \"HcclBuffer\"");
    REFUSED(HcommReadOnThread(thread, channel, own + 1, remote, UINT64_MAX), HCCL_E_PARA,
            "dst runs past");
    REFUSED(HcommReadNbiOnThread(thread, channel, own, mems[1].addr, 101), HCCL_E_PARA,
            "src runs past \"small\" .* 101 bytes at offset 0, but it has 100");
    REFUSED(HcommReadOnThread(thread, channel, small, remote, 101), HCCL_E_PARA,
            "dst runs past \"small\"");
    REFUSED(HcommWriteOnThread(thread, channel, remote - 8, own, 8), HCCL_E_PARA,
            "dst .* is in no memory that rank . offers");
    REFUSED(HcommWriteOnThread(thread, channel, remote, (void *)16, 8), HCCL_E_PARA,
            "8 bytes at src 0x10, only 0 are readable");
    REFUSED(HcommReadOnThread(thread, channel, "a literal", remote, 8), HCCL_E_PARA,
            "dst .* is read-only");
    REFUSED(HcommWriteOnThread(thread, channel, mems[2].addr, own, 8), HCCL_E_PARA, "read-only");
    REFUSED(HcommReadOnThread(thread, channel, (void *)constant, remote, 8), HCCL_E_PARA,
            "read-only");
    REFUSED(HcommWriteOnThread(thread, channel, NULL, own, 8), HCCL_E_PTR, "dst is NULL");
    REFUSED(HcommLocalCopyOnThread(thread, own, NULL, 8), HCCL_E_PTR, "src is NULL");
    REFUSED(HcommLocalCopyOnThread(thread, own + BUFFER_SIZE - 1, small, 2), HCCL_E_PARA,
            "dst runs past");
    check_notifies(&ring);

    OK(HcommReadOnThread(thread, channel, small, mems[2].addr, sizeof constant));
    OK(HcommThreadSynchronize(thread));
    CHECK(strcmp(small, "constant") == 0 && own[BUFFER_SIZE - 8] == 0);
    OK(HcclCommDestroy(comm));
}
