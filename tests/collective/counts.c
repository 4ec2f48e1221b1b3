/* What the collectives cost as a job grows, in syncs, messages and bytes. PE 0 prints the counts.
 * All hosts have the same number of PEs. */
#include <inttypes.h>

#include "base/numbers.h"
#include "collective/model.h"

struct counts {
    uint64_t syncs; /* of the team, or of its members on one host */
    uint64_t messages;
    uint64_t transfers;
    uint64_t bytes;
};

static struct counts counts;
static const struct ism_network_ops *real;

static enum ism_status count_send(struct ism_network *network, struct ism_call call, uint64_t key,
                                  const void *data, size_t size)
{
    counts.messages++;
    counts.bytes += size;
    return real->send(network, call, key, data, size);
}

static enum ism_status count_put(struct ism_network *network, struct ism_call call,
                                 struct ism_place dest, const void *source, size_t size)
{
    counts.transfers++;
    counts.bytes += size;
    return real->put(network, call, dest, source, size);
}

static enum ism_status count_get(struct ism_network *network, struct ism_call call, void *dest,
                                 struct ism_place source, size_t size)
{
    counts.transfers++;
    counts.bytes += size;
    return real->get(network, call, dest, source, size);
}

static void begin_counting(const struct ism_team *team)
{
    static struct ism_network_ops counting;
    real = job.network->ops;
    counting = *real;
    counting.send = count_send;
    counting.put = count_put;
    counting.get = count_get;
    job.network->ops = &counting;
    counts = (struct counts){.syncs = team->sequence};
}

/* Leaves this PE's counts in `counts`, and returns the sums over all PEs. */
static struct counts end_counting(const struct ism_team *team, const char *name)
{
    job.network->ops = real;
    counts.syncs = (uint16_t)(team->sequence - counts.syncs);
    struct counts *all = allocate(2 * sizeof *all);
    const size_t n = sizeof counts / sizeof(uint64_t);
    CHECK_OK(ism_allreduce(world, "sum",
                           &(struct ism_buffers){&all[0], &counts, n, sizeof(uint64_t)}, ISM_UINT64,
                           ISM_SUM));
    CHECK_OK(ism_allreduce(world, "most",
                           &(struct ism_buffers){&all[1], &counts, n, sizeof(uint64_t)}, ISM_UINT64,
                           ISM_MAX));
    const struct counts sum = all[0], most = all[1];
    release(all);
    if (job.pe == 0)
        printf("%s, %d PEs on %d hosts: %" PRIu64 " syncs, %" PRIu64 " messages and %" PRIu64
               " transfers; one PE moves at most %" PRIu64 " bytes\n",
               name, job.n_pes, job.n_hosts, most.syncs, sum.messages, sum.transfers, most.bytes);
    return sum;
}

static uint64_t messages_of_a_sync(void)
{
    begin_counting(world);
    CHECK_OK(ism_sync(world, "sync"));
    return end_counting(world, "sync").messages;
}

/* The sizes go round once, whatever the number of members. A split team has the smaller sync. */
static void case_collect(void)
{
    struct ism_team *team = split(world, 0, 1, job.n_pes);
    struct arena arena = arena_create(64 * ISM_KIB);
    const uint64_t per_sync = messages_of_a_sync();
    begin_counting(team);
    run_trial(team, &arena, (struct trial){COLLECT, SYMMETRIC, 100, 1});
    CHECK(end_counting(team, "collect").messages <= 5 * per_sync);
    CHECK(counts.syncs <= 6);
    arena_destroy(&arena);
    ism_team_destroy(team);
}

static void case_alltoall(void)
{
    struct arena arena = arena_create(64 * ISM_KIB);
    const uint64_t per_sync = messages_of_a_sync();
    int *source = (int *)arena.symmetric, *dest = (int *)arena.dest;
    for (int pe = 0; pe < job.n_pes; pe++)
        source[pe] = job.pe * job.n_pes + pe;
    begin_counting(world);
    CHECK_OK(ism_alltoall(world, "alltoall", &(struct ism_buffers){dest, source, 1, sizeof *dest},
                          1, 1));
    const struct counts sum = end_counting(world, "all-to-all");
    CHECK_EQUAL(sum.messages - per_sync, (uint64_t)job.n_hosts * (uint64_t)(job.n_hosts - 1));
    CHECK_EQUAL(sum.transfers, 0);
    for (int pe = 0; pe < job.n_pes; pe++)
        CHECK_EQUAL(dest[pe], pe * job.n_pes + job.pe);
    arena_destroy(&arena);
}

/* Each PE of a host has its share of the traffic. */
static void case_allreduce(void)
{
    const size_t share = 64 * ISM_KIB, count = share * (size_t)job.n_local / sizeof(int);
    int *vector = allocate(count * sizeof *vector);
    for (size_t i = 0; i < count; i++)
        vector[i] = (int)i + job.pe;
    begin_counting(world);
    CHECK_OK(ism_allreduce(world, "sum", &(struct ism_buffers){vector, vector, count, sizeof(int)},
                           ISM_INT32, ISM_SUM));
    end_counting(world, "large all-reduce");
    CHECK(counts.bytes >= share && counts.bytes <= 2 * share);
    for (size_t i = 0; i < count; i++)
        CHECK_EQUAL(vector[i], job.n_pes * (int)i + job.n_pes * (job.n_pes - 1) / 2);
    release(vector);
}

/* Between two hosts, a collective of moderate size is one message each way, without padding. */
static void case_one_round(void)
{
    static const enum collective collectives[] = {BROADCAST, ALLGATHER, ALLTOALL, ALLREDUCE};
    struct arena arena = arena_create(256 * ISM_KIB);
    for (size_t i = 0; i < ISM_COUNT_OF(collectives); i++) {
        begin_counting(world);
        run_trial(world, &arena, (struct trial){collectives[i], SYMMETRIC, 32 * ISM_KIB, 0});
        const struct counts sum = end_counting(world, "32 KiB");
        CHECK_EQUAL(sum.messages, 2);
        CHECK_EQUAL(sum.transfers, 0);
        CHECK(counts.bytes <= 32 * ISM_KIB + ISM_SYNC_HEADER);
    }
    arena_destroy(&arena);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"collect", case_collect},
                                             {"alltoall", case_alltoall},
                                             {"allreduce", case_allreduce},
                                             {"one_round", case_one_round}};
    return run_cases(argc, argv, cases, ISM_COUNT_OF(cases));
}
