/* One rank of a test: hccl_rank PART RANKS RANK FILE. The ranks meet through the file, so that they
 * can keep in step without the library. */
#ifndef TESTS_HCCL_HARNESS_H
#define TESTS_HCCL_HARNESS_H

#include "aclshmem/acl/acl.h"
#include "aclshmem/hccl/hccl.h"
#include "support/check.h"

/* clang-format off */
#define PARTS(X) \
    X(transfers) X(registered) X(served) X(notifies) X(streams) X(kernels) X(exit_quiet) \
    X(modes) X(links) X(any_order) X(failed_batch) X(equal_regions) X(large_batch) X(concurrent) \
    X(chips) X(several) X(lazy_buffer) X(failed_starts) X(stall) X(lost_rank) X(lost_root) \
    X(arguments) X(ranges) X(read_only) X(reductions) X(shared_sums) X(notifying) X(batches) \
    X(contexts) X(layers) X(captured) X(from_a_stream) X(rank_threads) \
    X(collectives) X(large_collectives) X(collective_order) X(collective_threads) X(collective_mistakes) X(sub_comms)
/* clang-format on */
#define DECLARE_PART(name) void part_##name(void);
PARTS(DECLARE_PART)

#define OK(call) CHECK_EQUAL(call, HCCL_SUCCESS)

/* The call gives `result` and one message, which matches the regular expression. */
#define REFUSED(call, result, pattern)                                                             \
    (catch_messages(), CHECK_EQUAL(call, result), expect_message(pattern, __FILE__, __LINE__))

enum {
    BUFFER_SIZE = 2 << 20, /* with HCCL_BUFFSIZE=1 */
    NOTIFIES = 4,
    LONG_WAIT = 100,
    MOST_RANKS = 8
};

extern uint32_t rank, n_ranks, next, previous;

void catch_messages(void);
void expect_message(const char *pattern, const char *file, int line);

void meet(void);
void share_root_info(uint32_t root, HcclRootInfo *info);
HcclComm open_comm(void);

/* ISOMEM_CONNECT_SECONDS for its channels alone: a start may be slow on a busy machine. */
void set_timeout(HcclComm comm, unsigned milliseconds);

char *own_buffer(HcclComm comm);
char *peer_buffer(HcclComm comm, ChannelHandle channel);
ThreadHandle new_thread(HcclComm comm);
HcclMemHandle register_memory(HcclComm comm, const char *tag, const void *address, size_t size);
HcclChannelDesc describe(uint32_t peer, CommProtocol protocol);
ChannelHandle acquire(HcclComm comm, CommEngine engine, HcclChannelDesc desc);

/* Channels to both neighbours. The descriptor's rank does not matter. */
struct ring {
    HcclComm comm;
    ThreadHandle thread;
    ChannelHandle to_next;
    ChannelHandle to_previous;
};
struct ring open_ring(HcclComm comm, CommEngine engine, HcclChannelDesc desc);

/* Sends `size` bytes that depend on `seed` round the ring, and checks those that come. */
void pass_round(const struct ring *ring, size_t size, uint64_t seed);

void fill(void *memory, size_t size, uint64_t seed);
bool holds(const void *memory, size_t size, uint64_t seed);

/* What the library does first when the process exits without HcclCommDestroy. */
void quiet_as_at_exit(HcclComm comm);

/* What the network has carried to a peer on one link, or on all if that is -1. */
uint64_t bytes_put(HcclComm comm, uint32_t peer, int link);
bool is_near(HcclComm comm, uint32_t peer);

#endif
