/* The data collectives give the right bytes, at every size at which the algorithm changes. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/numbers.h"
#include "collective/model.h"
#include "core/operation.h"

__typeof__(ism_has_chiplets) __real_ism_has_chiplets, __wrap_ism_has_chiplets;

/* CHIPLETS holds each PE's answer as a digit, so that any machine tests both sets of limits. */
bool __wrap_ism_has_chiplets(void)
{
    const char *answers = getenv("CHIPLETS");
    return answers != NULL ? answers[job.pe] == '1' : __real_ism_has_chiplets();
}

static void run_sizes(struct ism_team *team, const size_t *sizes, size_t count, size_t capacity,
                      bool every_placing)
{
    struct arena arena = arena_create(capacity);
    uint64_t seed = 0;
    for (size_t i = 0; i < count; i++) {
        for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
            for (enum placing placing = 0; placing < PLACING_COUNT; placing++) {
                if (every_placing || placing == (i + collective) % PLACING_COUNT)
                    run_trial(team, &arena, (struct trial){collective, placing, sizes[i], seed++});
            }
        }
    }
    arena_destroy(&arena);
}

static void case_small(void)
{
    const size_t n = (size_t)job.n_pes;
    const size_t message = ism_sync_capacity(world);
    const size_t sizes[] = {0,
                            1,
                            8,
                            48,
                            49,
                            message / n / n,
                            message / n / n + 1,
                            message / n,
                            message / n + 1,
                            ISM_SYNC_PAYLOAD,
                            ISM_SYNC_PAYLOAD + 1,
                            ISM_GUARDED_PART,
                            message,
                            message + 1,
                            2000};
    run_sizes(world, sizes, ISM_COUNT_OF(sizes), 256 * ISM_KIB, true);
}

static void case_medium(void)
{
    const size_t ring = 32 * ISM_KIB * (size_t)job.n_hosts;
    const size_t sizes[] = {
        8193,     32 * ISM_KIB, 32 * ISM_KIB + 1, 64 * ISM_KIB,      64 * ISM_KIB + 1,
        ring - 8, ring + 8,     128 * ISM_KIB,    128 * ISM_KIB + 1, 200 * ISM_KIB};
    run_sizes(world, sizes, ISM_COUNT_OF(sizes), 512 * ISM_KIB, true);
}

static void case_large(void)
{
    const size_t sizes[] = {512 * ISM_KIB, ISM_MIB + 72, 3 * ISM_MIB + 1000, 5 * ISM_MIB};
    run_sizes(world, sizes, ISM_COUNT_OF(sizes), 5 * ISM_MIB, false);
}

/* No barrier lies between the calls, and PEs outside a team run ahead. */
static void case_random(void)
{
    struct arena arena = arena_create(256 * ISM_KIB);
    uint64_t random = 1;
    for (int round = 0; round < 25; round++) {
        const int step = 1 + (int)random_below(&random, 3);
        const int low = (int)random_below(&random, (size_t)(job.n_pes + 2) / 3);
        const int size = (job.n_pes - low + step - 1) / step;
        const bool reversed = random_below(&random, 2);
        struct ism_team *part = reversed ? split(world, low + (size - 1) * step, -step, size)
                                         : split(world, low, step, size);
        struct ism_team *const teams[] = {world, part, part, part, ism_team_of_host(world)};
        for (int i = 0; i < 20; i++) {
            struct ism_team *team = teams[random_below(&random, ISM_COUNT_OF(teams))];
            const struct trial trial = random_trial(&random, arena.capacity);
            if (team != NULL)
                run_trial(team, &arena, trial);
        }
        ism_team_destroy(part);
    }
    arena_destroy(&arena);
}

struct worker {
    pthread_t thread;
    struct ism_team *team; /* NULL: borrows one for each call */
    struct arena arena;
    uint64_t tag;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    uint64_t random = worker->tag;
    for (int i = 0; i < 150; i++) {
        struct ism_team *team = worker->team;
        if (team == NULL)
            CHECK_OK(ism_team_borrow(world, "borrow", 0, 1, job.n_pes,
                                     worker->tag + 8 * (uint64_t)(i % 40), &team));
        run_trial(team, &worker->arena, random_trial(&random, worker->arena.capacity));
        if (i % 10 == 0 && worker->team != NULL)
            ism_team_destroy(split(team, 0, 1, job.n_pes));
        if (worker->team == NULL)
            ism_team_return(team);
    }
    return NULL;
}

static void case_threads(void)
{
    struct worker workers[4];
    for (size_t i = 0; i < ISM_COUNT_OF(workers); i++) {
        workers[i] = (struct worker){.arena = arena_create(64 * ISM_KIB), .tag = i + 1};
        workers[i].team = i % 2 == 0 ? split(world, 0, 1, job.n_pes) : NULL;
    }
    for (size_t i = 0; i < ISM_COUNT_OF(workers); i++)
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (size_t i = 0; i < ISM_COUNT_OF(workers); i++)
        CHECK_EQUAL(pthread_join(workers[i].thread, NULL), 0);
    for (size_t i = 0; i < ISM_COUNT_OF(workers); i++)
        arena_destroy(&workers[i].arena);
}

/* A sum of mixed magnitudes depends on the order of its terms, and the greatest of zeros of both
 * signs on which operand is the left one. */
static uint64_t reduce_reals(double *dest, size_t count, enum ism_reduce_op op, uint64_t *digests)
{
    double *source = dest + count;
    uint64_t random = (uint64_t)job.pe;
    for (size_t i = 0; i < count; i++) {
        const double term =
            (double)random_next(&random) / (double)(1 + random_below(&random, 1000000));
        source[i] = op == ISM_SUM ? term : random_below(&random, 2) ? 0.0 : -0.0;
    }
    CHECK_OK(ism_allreduce(
        world, "reduce", &(struct ism_buffers){dest, source, count, sizeof *dest}, ISM_DOUBLE, op));
    CHECK(dest[count - 1] >= source[count - 1]);
    const uint64_t digest = ism_digest_bytes(0, dest, count * sizeof *dest);
    CHECK_OK(
        ism_allgather(world, "compare", &(struct ism_buffers){digests, &digest, 1, sizeof digest}));
    for (int pe = 0; pe < job.n_pes; pe++)
        CHECK_EQUAL(digests[pe], digest);
    return digest;
}

/* All PEs get the same bits, whether or not they have a core each. */
static void case_bits(void)
{
    const size_t counts[] = {70, 2000, 5000, 50000};
    double *reals = allocate(2 * counts[ISM_COUNT_OF(counts) - 1] * sizeof *reals);
    uint64_t *digests = allocate((size_t)job.n_pes * sizeof *digests);
    for (size_t i = 0; i < ISM_COUNT_OF(counts); i++) {
        const uint64_t first = reduce_reals(reals, counts[i], ISM_SUM, digests);
        job.waits.oversubscribed = !job.waits.oversubscribed;
        CHECK_EQUAL(reduce_reals(reals, counts[i], ISM_SUM, digests), first);
        reduce_reals(reals, counts[i], ISM_MAX, digests);
    }
    release(digests);
    release(reals);
}

/* A barrier completes puts, and lets nobody through early. */
static void check_barriers(int rounds)
{
    int *marks = allocate(2 * sizeof *marks);
    for (int round = 1; round <= rounds; round++) {
        const struct ism_call call = {.name = "put", .pe = (job.pe + round) % job.n_pes};
        CHECK_OK(ism_put(&job, call, &marks[round % 2], &round, 1, sizeof round));
        CHECK_OK(ism_barrier(world, "barrier"));
        CHECK_EQUAL(marks[round % 2], round);
    }
    release(marks);
}

static void case_barrier(void)
{
    check_barriers(200);
}

/* More syncs than a sequence number counts. */
static void case_wrap(void)
{
    check_barriers(UINT16_MAX + 100);
}

/* A member that has its result may at once write to the others' sources. */
static void case_own_source(void)
{
    long *source = allocate((size_t)job.n_pes * ISM_LONG_PAYLOAD),
         *dest = allocate((size_t)job.n_pes * ISM_LONG_PAYLOAD);
    const struct ism_call call = {.name = "put", .pe = (job.pe + 1) % job.n_pes};
    for (long round = 1; round <= 3000; round++) {
        const size_t count = (size_t[]){1, 100, 500}[round % 3];
        /* In an all-to-all, the word ends the block that stays with its PE. */
        const size_t word = (round % 4 == 3 ? (size_t)call.pe * count : 0) + count - 1;
        const struct ism_buffers buffers = {dest, source, count, sizeof *dest};
        CHECK_OK(ism_put(&job, call, &source[word], &round, 1, sizeof round));
        CHECK_OK(ism_barrier(world, "barrier"));
        if (round % 4 == 0) {
            CHECK_OK(ism_allreduce(world, "sum", &buffers, ISM_INT64, ISM_SUM));
            CHECK_EQUAL(dest[count - 1], round * job.n_pes);
        } else if (round % 4 == 1) {
            CHECK_OK(ism_broadcast(world, "broadcast", &buffers, 0, true));
            CHECK_EQUAL(dest[count - 1], round);
        } else {
            CHECK_OK(round % 4 == 2 ? ism_allgather(world, "gather", &buffers)
                                    : ism_alltoall(world, "all-to-all", &buffers, 1, 1));
            CHECK_EQUAL(dest[(size_t)job.pe * count + count - 1], round);
        }
        const long spoiled = -1;
        CHECK_OK(ism_put(&job, call, &source[word], &spoiled, 1, sizeof spoiled));
        CHECK_OK(ism_fence(&job, "fence"));
    }
    release(dest);
    release(source);
}

static void case_agree(void)
{
    for (int dissenter = -1; dissenter < job.n_pes; dissenter += 1 + job.n_pes / 4) {
        bool all = job.pe != dissenter;
        CHECK_OK(ism_team_agree(world, "agree", &all));
        CHECK_EQUAL(all, dissenter < 0);
    }
}

/* One of each, for jobs that are too large for more. */
static void case_once(void)
{
    const size_t sizes[] = {8, 40000};
    struct arena arena = arena_create(64 * ISM_KIB);
    for (size_t i = 0; i < ISM_COUNT_OF(sizes); i++) {
        for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
            if (job.n_hosts == 1 || (collective != ALLTOALL && collective != SCAN))
                run_trial(world, &arena, (struct trial){collective, SYMMETRIC, sizes[i], i});
        }
    }
    arena_destroy(&arena);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"small", case_small},          {"medium", case_medium},
        {"large", case_large},          {"random", case_random},
        {"threads", case_threads},      {"bits", case_bits},
        {"barrier", case_barrier},      {"wrap", case_wrap},
        {"agree", case_agree},          {"once", case_once},
        {"own_source", case_own_source}};
    return run_cases(argc, argv, cases, ISM_COUNT_OF(cases));
}
