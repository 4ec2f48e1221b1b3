#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/router.h"
#include "hccl/comm.h"
#include "hccl/harness.h"

uint32_t rank, n_ranks, next, previous;

static struct {
    atomic_uint arrivals;
    HcclRootInfo info;
} * shared;

static char message[1024];
static atomic_int n_messages;

static void keep_message(int level, const char *text)
{
    (void)level;
    snprintf(message, sizeof message, "%s", text);
    n_messages++;
}

void catch_messages(void)
{
    n_messages = 0;
    ism_log_set_sink(keep_message);
}

void expect_message(const char *pattern, const char *file, int line)
{
    ism_log_set_sink(NULL);
    check_equal(n_messages, 1, "the number of messages", file, line);
    regex_t expression;
    CHECK(regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    check_true(regexec(&expression, message, 0, NULL, 0) == 0, message, file, line);
    regfree(&expression);
}

void meet(void)
{
    static unsigned due;
    due += n_ranks;
    shared->arrivals++;
    while (shared->arrivals < due)
        usleep(500);
}

void share_root_info(uint32_t root, HcclRootInfo *info)
{
    if (rank == root)
        OK(HcclGetRootInfo(&shared->info));
    meet();
    *info = shared->info;
    meet();
}

HcclComm open_comm(void)
{
    HcclRootInfo info;
    HcclComm comm;
    share_root_info(0, &info);
    OK(HcclCommInitRootInfo(n_ranks, &info, rank, &comm));
    return comm;
}

static struct ism_comm *inside(HcclComm comm)
{
    struct ism_comm *found;
    OK(ism_comm_find("test", comm, &found));
    return found;
}

void set_timeout(HcclComm comm, unsigned milliseconds)
{
    inside(comm)->job.settings.connect_time = milliseconds * ISM_MILLISECOND;
}

char *own_buffer(HcclComm comm)
{
    void *buffer;
    uint64_t size;
    OK(HcclGetHcclBuffer(comm, &buffer, &size));
    CHECK_EQUAL(size, BUFFER_SIZE);
    return buffer;
}

char *peer_buffer(HcclComm comm, ChannelHandle channel)
{
    void *buffer;
    uint64_t size;
    OK(HcclChannelGetHcclBuffer(comm, channel, &buffer, &size));
    CHECK(size >= BUFFER_SIZE);
    return buffer;
}

ThreadHandle new_thread(HcclComm comm)
{
    ThreadHandle thread;
    OK(HcclThreadAcquire(comm, COMM_ENGINE_AICPU_TS, 1, NOTIFIES, &thread));
    return thread;
}

HcclMemHandle register_memory(HcclComm comm, const char *tag, const void *address, size_t size)
{
    HcclMemHandle handle;
    OK(HcclCommMemReg(comm, tag, &(CommMem){COMM_MEM_TYPE_HOST, (void *)address, size}, &handle));
    return handle;
}

HcclChannelDesc describe(uint32_t peer, CommProtocol protocol)
{
    HcclChannelDesc desc;
    OK(HcclChannelDescInit(&desc, 1));
    desc.remoteRank = peer;
    desc.channelProtocol = protocol;
    desc.notifyNum = NOTIFIES;
    return desc;
}

ChannelHandle acquire(HcclComm comm, CommEngine engine, HcclChannelDesc desc)
{
    ChannelHandle channel;
    OK(HcclChannelAcquire(comm, engine, &desc, 1, &channel));
    return channel;
}

struct ring open_ring(HcclComm comm, CommEngine engine, HcclChannelDesc desc)
{
    HcclChannelDesc descs[] = {desc, desc};
    descs[0].remoteRank = next;
    descs[1].remoteRank = previous;
    ChannelHandle channels[2];
    OK(HcclChannelAcquire(comm, engine, descs, 2, channels));
    return (struct ring){comm, ism_engine_has_threads(engine) ? new_thread(comm) : 0, channels[0],
                         channels[1]};
}

void fill(void *memory, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)memory)[i] = (uint8_t)random_next(&seed);
}

bool holds(const void *memory, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)memory)[i] != (uint8_t)random_next(&seed))
            return false;
    return true;
}

void pass_round(const struct ring *ring, size_t size, uint64_t seed)
{
    char *outbox = own_buffer(ring->comm);
    char *inbox = peer_buffer(ring->comm, ring->to_next) + BUFFER_SIZE / 2;
    fill(outbox, size, seed + rank);
    OK(HcommChannelNotifyRecordOnThread(ring->thread, ring->to_previous, 0));
    OK(HcommChannelNotifyWaitOnThread(ring->thread, ring->to_next, 0, LONG_WAIT));
    OK(HcommWriteOnThread(ring->thread, ring->to_next, inbox, outbox, size));
    OK(HcommChannelNotifyRecordOnThread(ring->thread, ring->to_next, 1));
    OK(HcommChannelNotifyWaitOnThread(ring->thread, ring->to_previous, 1, LONG_WAIT));
    OK(HcommChannelFenceOnThread(ring->thread, ring->to_next));
    CHECK(holds(outbox + BUFFER_SIZE / 2, size, seed + previous));
}

void quiet_as_at_exit(HcclComm comm)
{
    CHECK_EQUAL(ism_quiet(&inside(comm)->job, "exit", ISM_ALL_PES), ISM_OK);
}

uint64_t bytes_put(HcclComm comm, uint32_t peer, int link)
{
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = ism_links(&inside(comm)->job, (int)peer, links);

    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += link < 0 || (size_t)link == i ? links[i].bytes_put : 0;
    return bytes;
}

bool is_near(HcclComm comm, uint32_t peer)
{
    return ism_comm_heap(inside(comm), (int)peer) != NULL;
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, 5);
    n_ranks = (uint32_t)atoi(argv[2]);
    rank = (uint32_t)atoi(argv[3]);
    CHECK(rank < n_ranks && n_ranks <= MOST_RANKS);
    next = (rank + 1) % n_ranks;
    previous = (rank + n_ranks - 1) % n_ranks;
    const int fd = open(argv[4], O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, sizeof *shared) == 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(shared != MAP_FAILED && close(fd) == 0);
    setenv("HCCL_BUFFSIZE", "1", true);

#define LIST_PART(name) {#name, part_##name},
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {PARTS(LIST_PART)};
    for (size_t i = 0; i < ISM_COUNT_OF(parts); i++) {
        if (strcmp(parts[i].name, argv[1]) == 0) {
            parts[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
