/* Channels carry data and records. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "aclshmem/host/shmem_host_launch.h"
#include "base/compiler.h"
#include "hccl/harness.h"

enum {
    HALF = BUFFER_SIZE / 2,
    PIECES = 8
};

/* Whatever the sizes, and so whichever links they take, a thread's transfers keep their order. */
static void check_order(const struct ring *ring)
{
    char *own = own_buffer(ring->comm);
    char *remote = peer_buffer(ring->comm, ring->to_next) + HALF;
    char *echo = calloc(1, HALF);
    CHECK(echo != NULL);
    register_memory(ring->comm, ring->thread != 0 ? "echo" : "echo at once", echo, HALF);
    meet();
    fill(own, HALF, rank);
    OK(HcommWriteOnThread(ring->thread, ring->to_next, remote, echo, HALF));
    OK(HcommWriteOnThread(ring->thread, ring->to_next, remote + HALF - 8, own + HALF - 8, 8));
    OK(HcommWriteOnThread(ring->thread, ring->to_next, remote, own, HALF - 8));
    OK(HcommReadOnThread(ring->thread, ring->to_next, echo, remote, HALF));
    OK(HcommChannelFenceOnThread(ring->thread, ring->to_next));
    CHECK(holds(echo, HALF, rank));
    meet();
    free(echo);
}

static void check_nonblocking(const struct ring *ring)
{
    char *own = own_buffer(ring->comm);
    char *remote = peer_buffer(ring->comm, ring->to_next);
    fill(own, HALF, 100 + rank);
    for (size_t at = 0; at < HALF; at += HALF / PIECES)
        OK(HcommWriteNbiOnThread(ring->thread, ring->to_next, remote + HALF + at, own + at,
                                 HALF / PIECES));
    OK(HcommChannelNotifyRecordOnThread(ring->thread, ring->to_next, 2));
    OK(HcommChannelNotifyWaitOnThread(ring->thread, ring->to_previous, 2, LONG_WAIT));
    OK(HcommChannelFenceOnThread(ring->thread, ring->to_previous));
    CHECK(holds(own + HALF, HALF, 100 + previous));
    meet();
    memset(own + HALF, 0, HALF);
    for (size_t at = 0; at < HALF; at += HALF / PIECES)
        OK(HcommReadNbiOnThread(ring->thread, ring->to_next, own + HALF + at, remote + at,
                                HALF / PIECES));
    OK(HcommChannelFenceOnThread(ring->thread, ring->to_next));
    CHECK(holds(own + HALF, HALF, 100 + next));
    meet();
}

/* What follows a run of nonblocking reads sees their data, on this channel or another. */
static void check_end_of_run(const struct ring *ring)
{
    const size_t size = HALF - 8;
    char *own = own_buffer(ring->comm);
    char *remote = peer_buffer(ring->comm, ring->to_next);
    memset(own, 0, BUFFER_SIZE);
    fill(own, size, 200 + rank);
    meet();
    OK(HcommReadNbiOnThread(ring->thread, ring->to_next, own + HALF, remote, size));
    OK(HcommWriteOnThread(ring->thread, ring->to_next, remote + size, own + HALF + size - 8, 8));
    OK(HcommChannelFenceOnThread(ring->thread, ring->to_next));
    meet();
    CHECK(memcmp(own + size, own + size - 8, 8) == 0);

    memset(own + HALF, 0, HALF);
    OK(HcommReadNbiOnThread(ring->thread, ring->to_next, own + HALF, remote, size));
    OK(HcommChannelFenceOnThread(ring->thread, ring->to_previous));
    CHECK(holds(own + HALF, size, 200 + next));
    meet();
}

void part_transfers(void)
{
    HcclComm comm = open_comm();
    const struct ring rings[] = {
        open_ring(comm, COMM_ENGINE_AICPU_TS, describe(0, COMM_PROTOCOL_HCCS)),
        open_ring(comm, COMM_ENGINE_CPU, describe(0, COMM_PROTOCOL_ROCE))};
    static const size_t sizes[] = {0, 1, 7, 8, 4097, 70001, HALF};
    for (size_t i = 0; i < ISM_COUNT_OF(rings); i++) {
        for (size_t k = 0; k < ISM_COUNT_OF(sizes); k++)
            pass_round(&rings[i], sizes[k], 10 * k + i);
        check_order(&rings[i]);
        check_nonblocking(&rings[i]);
        check_end_of_run(&rings[i]);
    }
    OK(HcclCommDestroy(comm));
}

enum {
    REGION_SIZE = 600001, /* several bounce buffers */
    REGIONS = 4
};

/* The owner stays outside the library while its memory is read and written. */
static void use_regions(HcclComm comm, const struct ring *ring, char *const regions[REGIONS])
{
    uint32_t count;
    CommMem *mems;
    char **tags;
    OK(HcclChannelGetRemoteMems(comm, ring->to_next, &count, &mems, &tags));
    CHECK_EQUAL(count, 1 + REGIONS);
    CHECK(strcmp(tags[0], "HcclBuffer") == 0 && mems[0].addr == peer_buffer(comm, ring->to_next));
    CHECK(strcmp(tags[2], "heap") == 0 && mems[2].type == COMM_MEM_TYPE_HOST);
    char *own = own_buffer(comm);
    for (uint32_t i = 0; i < REGIONS; i++) {
        CHECK_EQUAL(mems[1 + i].size, REGION_SIZE);
        fill(regions[i], REGION_SIZE, 10 * i + rank);
        meet();
        for (uint32_t turn = 0; turn < n_ranks; turn++) {
            if (turn == rank) {
                OK(HcommReadOnThread(ring->thread, ring->to_next, own, mems[1 + i].addr,
                                     REGION_SIZE));
                OK(HcommThreadSynchronize(ring->thread));
            }
            meet();
        }
        CHECK(holds(own, REGION_SIZE, 10 * i + next));
        OK(HcommWriteOnThread(ring->thread, ring->to_next, (char *)mems[1 + i].addr + 1, own,
                              REGION_SIZE - 1));
        OK(HcommThreadSynchronize(ring->thread));
        meet();
        CHECK(holds(regions[i] + 1, REGION_SIZE - 1, 10 * i + rank));
    }
}

/* As a container's seccomp profile does, and Yama between processes that are not related. */
static void give_up_system_call(unsigned number)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog program = {ISM_COUNT_OF(filter), filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

void part_registered(void)
{
    static char global[REGION_SIZE];
    char stack[REGION_SIZE] = {0};
    void *device;
    OK(aclrtMalloc(&device, REGION_SIZE, ACL_MEM_MALLOC_HUGE_FIRST));
    char *const regions[REGIONS] = {device, malloc(REGION_SIZE), stack, global};
    static const char *const tags[REGIONS] = {"device", "heap", "stack", "global"};
    HcclComm comm = open_comm();
    HcclMemHandle handles[REGIONS];
    for (size_t i = 0; i < REGIONS; i++)
        handles[i] = register_memory(comm, tags[i], regions[i], REGION_SIZE);
    register_memory(comm, "an overlap", stack + 5, 100);
    HcclChannelDesc desc = describe(0, COMM_PROTOCOL_HCCS);
    desc.memHandles = handles;
    desc.memHandleNum = REGIONS;
    const struct ring ring = open_ring(comm, COMM_ENGINE_CPU_TS, desc);
    use_regions(comm, &ring, regions);
    OK(HcclCommDestroy(comm));
    OK(aclrtFree(device));
    free(regions[1]);
}

/* Rank 0 finds out only at its first write, the others at once. */
void part_served(void)
{
    give_up_system_call(SYS_process_vm_writev);
    if (rank != 0)
        give_up_system_call(SYS_process_vm_readv);
    part_registered();
}

/* Memory that cannot be written serves as the source of reads and of writes, at every size. */
void part_read_only(void)
{
    char *constants = mmap(NULL, HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(constants != MAP_FAILED);
    fill(constants, HALF, rank);
    CHECK_EQUAL(mprotect(constants, HALF, PROT_READ), 0);
    HcclComm comm = open_comm();
    HcclMemHandle handle = register_memory(comm, "constants", constants, HALF);
    HcclChannelDesc desc = describe(0, COMM_PROTOCOL_ROCE);
    desc.memHandles = &handle;
    desc.memHandleNum = 1;
    const struct ring ring = open_ring(comm, COMM_ENGINE_CPU, desc);
    uint32_t count;
    CommMem *mems;
    char **tags;
    OK(HcclChannelGetRemoteMems(comm, ring.to_next, &count, &mems, &tags));
    CHECK_EQUAL(count, 2);
    char *own = own_buffer(comm);
    for (size_t size = 8; size <= HALF; size *= 16) {
        memset(own, 0, BUFFER_SIZE);
        meet();
        OK(HcommReadOnThread(0, ring.to_next, own, mems[1].addr, size));
        OK(HcommWriteOnThread(0, ring.to_next, peer_buffer(comm, ring.to_next) + HALF, constants,
                              size));
        OK(HcommChannelFenceOnThread(0, ring.to_next));
        meet();
        CHECK(holds(own, size, next) && holds(own + HALF, size, previous));
    }
    REFUSED(HcommWriteOnThread(0, ring.to_next, mems[1].addr, own, 8), HCCL_E_PARA, "read-only");
    OK(HcclCommDestroy(comm));
}

void part_notifies(void)
{
    HcclComm comm = open_comm();
    const struct ring ring = open_ring(comm, COMM_ENGINE_AICPU_TS, describe(0, COMM_PROTOCOL_HCCS));
    const ThreadHandle other = new_thread(comm);
    for (int i = 0; i < 100; i++)
        OK(HcommChannelNotifyRecordOnThread(ring.thread, ring.to_next, 3));
    OK(HcommChannelNotifyRecordOnThread(ring.thread, ring.to_next, 2));
    OK(HcommThreadSynchronize(ring.thread));
    meet();
    for (int i = 0; i < 100; i++)
        OK(HcommChannelNotifyWaitOnThread(i % 2 ? other : ring.thread, ring.to_previous, 3, 0));
    OK(HcommThreadSynchronize(other));
    OK(HcommThreadSynchronize(ring.thread));

    /* No record is left there, and the work behind the failed wait is dropped. */
    char byte = 0;
    catch_messages();
    OK(HcommChannelNotifyWaitOnThread(ring.thread, ring.to_previous, 3, 1));
    OK(HcommLocalCopyOnThread(ring.thread, &byte, "x", 1));
    CHECK_EQUAL(HcommChannelFenceOnThread(ring.thread, ring.to_next), HCCL_E_TIMEOUT);
    char pattern[128];
    snprintf(pattern, sizeof pattern,
             "WaitOnThread: no record came from rank %u on notify 3 within 1 s", previous);
    expect_message(pattern, __FILE__, __LINE__);
    CHECK_EQUAL(byte, 0);
    pass_round(&ring, 100, 1);
    OK(HcclCommDestroy(comm));
}

void part_streams(void)
{
    HcclComm comm = open_comm();
    aclrtStream stream;
    OK(aclrtCreateStream(&stream));
    ThreadHandle on_stream;
    ThreadHandle again;
    OK(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, stream, 1, &on_stream));
    OK(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, stream, 1, &again));
    CHECK(again == on_stream);

    /* The caller gets past a wait that only its own later call can end. */
    const ThreadHandle thread = new_thread(comm);
    char words[3][8] = {"first"};
    OK(HcommThreadNotifyWaitOnThread(on_stream, 0, 0));
    OK(aclrtMemcpyAsync(words[2], 8, words[1], 8, ACL_MEMCPY_DEFAULT, stream));
    CHECK_EQUAL(aclrtSynchronizeStreamWithTimeout(stream, 10), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    OK(HcommLocalCopyOnThread(thread, words[1], words[0], 8));
    OK(HcommThreadNotifyRecordOnThread(thread, on_stream, 0));
    OK(aclrtSynchronizeStream(stream));
    CHECK(strcmp(words[2], "first") == 0);

    /* A failure reaches the stream's owner, and the thread of another communicator on it. */
    HcclComm second = open_comm();
    ThreadHandle bystander;
    OK(HcclThreadAcquireWithStream(second, COMM_ENGINE_CPU_TS, stream, 0, &bystander));
    catch_messages();
    OK(HcommThreadNotifyWaitOnThread(on_stream, 0, 1));
    CHECK_EQUAL(aclrtSynchronizeStream(stream), ACL_ERROR_RT_AICORE_EXCEPTION);
    expect_message("no record came from another thread on notify 0", __FILE__, __LINE__);
    OK(HcommLocalCopyOnThread(on_stream, words[1], words[0], 8));
    REFUSED(HcommThreadSynchronize(bystander), HCCL_E_RUNTIME, "other work on the thread's stream");
    OK(aclrtDestroyStream(stream));
    REFUSED(HcommThreadSynchronize(bystander), HCCL_E_PARA, "is not a stream");
    OK(HcclCommDestroy(second));
    CHECK_EQUAL(HcclCommDestroy(comm), HCCL_E_TIMEOUT);
}

/* On one host a ROCE channel writes by the network, and another channel shows the same buffer. */
struct watched {
    ChannelHandle channel;
    char *remote;
    const char *mapped;
};

static struct watched watch_next(HcclComm comm, CommEngine engine)
{
    const ChannelHandle channel = acquire(comm, engine, describe(next, COMM_PROTOCOL_ROCE));
    const ChannelHandle view = acquire(comm, COMM_ENGINE_AIV, describe(next, COMM_PROTOCOL_UB_MEM));
    fill(own_buffer(comm), HALF, rank);
    return (struct watched){channel, peer_buffer(comm, channel) + HALF,
                            peer_buffer(comm, view) + HALF};
}

static void check_arrival(const void *arguments)
{
    const struct watched *watched = arguments;
    static char seen[HALF];
    memcpy(seen, watched->mapped, HALF); /* faster than the network could catch up */
    CHECK(holds(seen, HALF, rank));
}

static void synchronize_own_thread(const void *arguments)
{
    CHECK_EQUAL(HcommThreadSynchronize(*(const ThreadHandle *)arguments), HCCL_E_PARA);
}

void part_kernels(void)
{
    HcclComm comm = open_comm();
    const struct watched watched = watch_next(comm, COMM_ENGINE_CPU_TS);
    ThreadHandle thread;
    OK(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, NULL, 1, &thread));

    /* The first wait holds the stream until the kernel lies between two of the thread's calls. */
    OK(HcommThreadNotifyWaitOnThread(thread, 0, 0));
    OK(HcommWriteNbiOnThread(thread, watched.channel, watched.remote, own_buffer(comm), HALF));
    OK(ISOMEM_LAUNCH(check_arrival, 1, NULL, &watched));
    OK(HcommChannelNotifyRecordOnThread(thread, watched.channel, 0));
    OK(HcommThreadNotifyRecordOnThread(new_thread(comm), thread, 0));
    OK(HcommThreadSynchronize(thread));

    catch_messages();
    OK(ISOMEM_LAUNCH(synchronize_own_thread, 2, NULL, &thread));
    CHECK_EQUAL(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_AICORE_EXCEPTION);
    expect_message("HcommThreadSynchronize: .* could wait for itself", __FILE__, __LINE__);
    OK(HcclCommDestroy(comm));
    OK(aclFinalize());
}

void part_exit_quiet(void)
{
    HcclComm comm = open_comm();
    const struct watched watched = watch_next(comm, COMM_ENGINE_CPU);
    OK(HcommWriteNbiOnThread(0, watched.channel, watched.remote, own_buffer(comm), HALF));
    quiet_as_at_exit(comm);
    check_arrival(&watched);
    OK(HcclCommDestroy(comm));
}
