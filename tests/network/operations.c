/* Every operation of the network, around a ring of PEs. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "network/harness.h"

/* On both sides of each size at which the transport changes its method. */
static const size_t sizes[] = {1,     2,     3,      4,      7,      8,       9,
                               2000,  2001,  8000,   8001,   16384,  16385,   32768,
                               65535, 65536, 262144, 262145, 600001, 1 << 20, (5 << 20) + 3};
enum {
    LARGEST = (5 << 20) + 3,
    GUARD = 64
};

static char global_block[300000 + 2 * GUARD];
static const char constant_block[300000] = {1, 2, 3};

static uint64_t seed_of(int pe, size_t round)
{
    return (uint64_t)pe << 32 | round;
}

static void exchange(char *block, char *local, size_t size, struct ism_call call)
{
    char *middle = block + GUARD - size % 5;
    memset(block, 0, size + 2 * GUARD);
    fill(local, size, seed_of(job.pe, size));
    barrier();
    OK(ism_put(&job, call, middle, local, size, 1));
    if (call.nonblocking)
        quiet();
    memset(local, 0, size + 1);
    barrier();
    CHECK(is_filled(middle, size, seed_of(previous_pe(), size)));
    CHECK(middle[-1] == 0 && middle[size] == 0);

    local[size] = 'g';
    OK(ism_get(&job, call, local, middle, size, 1));
    if (call.nonblocking)
        OK(ism_quiet(&job, "quiet", call.pe));
    CHECK(is_filled(local, size, seed_of(job.pe, size)));
    CHECK_EQUAL(local[size], 'g');
    barrier();
}

static void transfers(void)
{
    char *block = allocate(LARGEST + 2 * GUARD);
    char *symmetric = allocate(LARGEST + 1);
    char *private = private_buffer(LARGEST + 1);
    for (size_t i = 0; i < ISM_COUNT_OF(sizes); i++) {
        exchange(block, i % 2 ? private : symmetric, sizes[i], to(next_pe()));
        exchange(block, i % 2 ? symmetric : private, sizes[i], later_to(next_pe()));
        if (sizes[i] <= sizeof constant_block)
            exchange(global_block, private, sizes[i], to(next_pe()));
    }
    OK(ism_put(&job, to(next_pe()), block, constant_block, sizeof constant_block, 1));
    barrier();
    CHECK(memcmp(block, constant_block, sizeof constant_block) == 0);
    free(private);
}

/* Each block makes the heap grow, and starts in the segment before. */
static void growth(void)
{
    for (size_t size = 3 * ISM_MIB; size <= 24 * ISM_MIB; size *= 2) {
        char *block = allocate(2 * size + 3 * (size_t)GUARD);
        exchange(block, block + size + 2 * GUARD, size, to(next_pe()));
    }
}

static void pipelined(void)
{
    enum {
        COUNT = 30000,
        BLOCKS = 150, /* more than may be unfinished at once */
        BLOCK = 40000
    };
    uint64_t *words = allocate(COUNT * sizeof *words);
    uint64_t *seen = private_buffer(COUNT * sizeof *seen);
    for (uint64_t i = 0; i < COUNT; i++)
        put_word(to(next_pe()), &words[i], 3 * i);
    quiet();
    for (size_t i = 0; i < COUNT; i++)
        OK(ism_get(&job, later_to(next_pe()), &seen[i], &words[i], 1, sizeof *words));
    quiet();
    for (size_t i = 0; i < COUNT; i++)
        CHECK_EQUAL(seen[i], 3 * i);

    const struct ism_atomic increment = {.op = ISM_ATOMIC_ADD, .width = 8, .operand = 1};
    for (size_t i = 0; i < COUNT; i++)
        OK(ism_update(&job, later_to(next_pe()), words, &increment, &seen[i]));
    quiet();
    for (size_t i = 0; i < COUNT; i++)
        CHECK_EQUAL(seen[i], i);
    free(seen);

    char *blocks = allocate((size_t)BLOCKS * BLOCK);
    char *source = private_buffer((size_t)BLOCKS * BLOCK);
    fill(source, (size_t)BLOCKS * BLOCK, 7);
    for (size_t i = 0; i < BLOCKS; i++)
        OK(ism_put(&job, later_to(next_pe()), blocks + i * BLOCK, source + i * BLOCK, BLOCK, 1));
    barrier();
    CHECK(is_filled(blocks, (size_t)BLOCKS * BLOCK, 7));
    free(source);
}

/* Random operations give what they give on a local model, and spare the neighbouring bytes. */
static void atomics(void)
{
    uint64_t *word = allocate(sizeof *word);
    uint64_t model = 0;
    uint64_t seed = 1;
    for (int round = 0; round < 600; round++) {
        struct ism_atomic atomic = {.op = random_below(&seed, ISM_ATOMIC_NOTIFY),
                                    .width = 1U << random_below(&seed, 4),
                                    .operand = random_next(&seed)};
        if (!ism_atomic_is_valid(atomic))
            continue;
        const size_t offset = random_below(&seed, 8 / atomic.width) * atomic.width;
        atomic.compare = ism_atomic_load((char *)&model + offset, atomic.width) + (round & 1);
        const bool fetches = atomic.op != ISM_ATOMIC_SET && random_below(&seed, 2) == 0;
        uint64_t fetched = UINT64_MAX;
        uint64_t expected = UINT64_MAX;
        OK(ism_update(&job, to(next_pe()), (char *)word + offset, &atomic,
                      fetches ? &fetched : NULL));
        const uint64_t old = ism_atomic_apply((char *)&model + offset, atomic);
        if (fetches)
            ism_atomic_store(&expected, atomic.width, old);
        CHECK_EQUAL(fetched, expected);
    }
    barrier();
    CHECK_EQUAL(*word, model);
}

/* PE 0 adds in its own memory while the others add through the network. */
static void contention(void)
{
    enum {
        ADDS = 100000
    };
    uint64_t *counter = allocate(sizeof *counter);
    const struct ism_atomic add = {.op = ISM_ATOMIC_ADD, .width = 8, .operand = 1};
    const uint64_t remote = (uint64_t)(job.n_pes - 1) * ADDS;
    uint64_t local = 0;
    if (job.pe == 0) {
        while (ism_atomic_apply(counter, add) - local++ < remote && local < 50 * (uint64_t)ADDS) {
        }
    } else {
        for (int i = 0; i < ADDS; i++)
            OK(ism_update(&job, to(0), counter, &add, NULL));
    }
    barrier();
    CHECK_EQUAL(*counter, job.pe == 0 ? local + remote : 0);
}

static struct ism_message *await_message(int pe, uint64_t key)
{
    struct ism_message *message;
    AWAIT((message = job.network->ops->receive(job.network, pe, key)) != NULL);
    return message;
}

static void send_filled(int pe, uint64_t key, size_t size, uint64_t seed)
{
    char *data = private_buffer(size + 1);
    fill(data, size, seed);
    OK(job.network->ops->send(job.network, to(pe), key, data, size));
    memset(data, 0, size);
    free(data);
}

static void expect_filled(int pe, uint64_t key, size_t size, uint64_t seed)
{
    struct ism_message *message = await_message(pe, key);
    CHECK_EQUAL(message->size, size);
    CHECK_EQUAL((uintptr_t)message->data % 16, 0);
    CHECK(is_filled(message->data, size, seed));
    job.network->ops->discard(job.network, message);
}

/* Whatever paths the data and the announcement take, the data is there first. The fences are the
 * network's own: to a PE that is also mapped, the router's would be a quiet. */
static void ordering(void)
{
    char *block = allocate(LARGEST);
    uint64_t *flags = allocate(2 * sizeof *flags);
    char *source = private_buffer(LARGEST);
    char *stale = allocate(LARGEST);
    uint64_t seed = 2;
    for (uint64_t round = 1; round <= 120; round++) {
        const size_t size = sizes[random_below(&seed, ISM_COUNT_OF(sizes) - (round % 8 != 0))];
        const struct ism_call call = on_any_link(next_pe(), &seed);
        fill(source, size, round);
        OK(ism_put(&job, on_any_link(next_pe(), &seed), block, stale,
                   sizes[random_below(&seed, ISM_COUNT_OF(sizes) - 1)], 1));
        OK(job.network->ops->fence(job.network, "fence"));
        if (round % 3 == 0) {
            const struct ism_atomic set = {.op = ISM_ATOMIC_SET, .width = 8, .operand = round};
            OK(ism_put_signal(&job, call, block, source, size, 1, &flags[0], &set));
        } else {
            OK(ism_put(&job, call, block, source, size, 1));
        }
        if (round % 3 == 1) {
            OK(job.network->ops->fence(job.network, "fence"));
            put_word(on_any_link(next_pe(), &seed), &flags[0], round);
        }
        if (round % 3 == 2) {
            send_filled(next_pe(), 1, round % 2 * 100000, round);
            expect_filled(previous_pe(), 1, round % 2 * 100000, round);
        } else {
            AWAIT(ism_atomic_load(&flags[0], 8) == round);
        }
        CHECK(is_filled(block, size, round));
        put_word(to(previous_pe()), &flags[1], round);
        AWAIT(ism_atomic_load(&flags[1], 8) == round);
    }
    quiet();
    free(source);
}

static void messages(void)
{
    const size_t count = ISM_COUNT_OF(sizes) - 1;
    for (size_t i = 0; i < count; i++) {
        send_filled(next_pe(), i % 2, sizes[count - 1 - i], i);
        send_filled(next_pe(), UINT64_MAX, 0, 0);
    }
    for (size_t key = 2; key-- > 0;)
        for (size_t i = key; i < count; i += 2)
            expect_filled(previous_pe(), key, sizes[count - 1 - i], i);
    for (size_t i = 0; i < count; i++)
        expect_filled(previous_pe(), UINT64_MAX, 0, 0);
    barrier();
    CHECK(job.network->ops->receive(job.network, previous_pe(), 0) == NULL);
    barrier();

    /* Past the limit on unclaimed messages, since the receiver wants the last one first. */
    for (size_t i = 0; i <= 20 && job.pe == 0; i++)
        send_filled(job.n_pes - 1, i == 20, job.n_pes > 1 ? ISM_MIB : 1, i);
    for (size_t i = 0; i <= 20 && job.pe == job.n_pes - 1; i++)
        expect_filled(0, i == 0, job.n_pes > 1 ? ISM_MIB : 1, (i + 20) % 21);
}

/* Nobody calls the library while these complete: neither the target nor, later, the origin. */
static void unattended(void)
{
    uint64_t *words = allocate(100 * sizeof *words);
    for (uint64_t round = 1; round <= 20; round++) {
        const size_t count = round % 2 == 0 ? 1 : 100;
        for (size_t i = 0; i < count; i++)
            put_word(to(next_pe()), &words[i], round);
        while (ism_atomic_load(&words[count - 1], 8) < round)
            sched_yield();
    }
    barrier();
    char *block = allocate(4 * (size_t)LARGEST);
    const struct ism_call call = later_to(next_pe());
    fill(block, 2 * (size_t)LARGEST, 5);
    uint64_t *last = (uint64_t *)(block + 20 * ISM_MIB) - 1;
    OK(ism_put(&job, call, block + 10 * ISM_MIB + 8, block, 10 * ISM_MIB - 8, 1));
#ifndef __SANITIZE_THREAD__ /* the word is written as part of a block */
    while (ism_atomic_load(last, 8) == 0)
        sched_yield();
#endif
    barrier();
    CHECK(*last != 0 && is_filled(block + 10 * ISM_MIB + 8, 10 * ISM_MIB - 8, 5));
}

enum {
    THREADS = 4,
    THREAD_BLOCK = 200000,
    THREAD_ROUNDS = 60
};

struct worker {
    pthread_t thread;
    uint64_t number;
    char *block;
    uint64_t *counter;
};

static void *work(void *argument)
{
    const struct worker *worker = argument;
    char *local = private_buffer(THREAD_BLOCK);
    uint64_t seed = worker->number;
    const struct ism_atomic add = {.op = ISM_ATOMIC_ADD, .width = 8, .operand = 1};
    for (uint64_t round = 0; round < THREAD_ROUNDS; round++) {
        const size_t size = 1 + random_below(&seed, round % 2 ? THREAD_BLOCK : 500);
        fill(local, size, round);
        OK(ism_put(&job, on_any_link(next_pe(), &seed), worker->block, local, size, 1));
        for (int i = 0; i < 100; i++)
            OK(ism_update(&job, to(next_pe()), worker->counter, &add, NULL));
        quiet();
        memset(local, 0, size);
        OK(ism_get(&job, to(next_pe()), local, worker->block, size, 1));
        CHECK(is_filled(local, size, round));
        send_filled(next_pe(), worker->number, round % 3 * 50000, round);
        expect_filled(previous_pe(), worker->number, round % 3 * 50000, round);
    }
    free(local);
    return NULL;
}

static void threads(void)
{
    struct worker workers[THREADS];
    uint64_t *counter = allocate(sizeof *counter);
    for (uint64_t i = 0; i < THREADS; i++)
        workers[i] =
            (struct worker){.number = i, .block = allocate(THREAD_BLOCK), .counter = counter};
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_join(workers[i].thread, NULL), 0);
    barrier();
    CHECK_EQUAL(*counter, THREADS * THREAD_ROUNDS * 100);
}

/* Run first, it has each pair of PEs connect from both ends at once. */
static void all_pairs(void)
{
    uint64_t *words = allocate((size_t)job.n_pes * sizeof *words);
    for (int pe = 0; pe < job.n_pes; pe++)
        put_word(to(pe), &words[job.pe], seed_of(job.pe, (size_t)pe + 1));
    barrier();
    for (int pe = 0; pe < job.n_pes; pe++)
        CHECK_EQUAL(words[pe], seed_of(pe, (size_t)job.pe + 1));
}

/* Every PE floods the other half of the job at once. */
static void all_to_all(void)
{
    enum {
        BLOCK = 100000
    };
    const int half = job.n_pes / 2;
    const int others = job.pe < half ? half : 0;
    char *blocks = allocate((size_t)job.n_pes * BLOCK);
    char *own = blocks + (size_t)job.pe * BLOCK;
    for (size_t round = 0; round < 2; round++) {
        fill(own, BLOCK, seed_of(job.pe, round));
        for (int pe = others; pe < others + half; pe++)
            OK(ism_put(&job, later_to(pe), own, own, BLOCK, 1));
        barrier();
        for (int pe = others; pe < others + half; pe++)
            CHECK(is_filled(blocks + (size_t)pe * BLOCK, BLOCK, seed_of(pe, round)));
        barrier();
    }
}

static const struct ism_network_ops *real_ops;
static int quiets;

static enum ism_status count_quiet(struct ism_network *network, struct ism_call call)
{
    quiets++;
    return real_ops->quiet(network, call);
}

/* Only the first fence after a put that looped back through the network has to complete it. */
static void loopback_fence(void)
{
    uint64_t *word = allocate(sizeof *word);
    real_ops = job.network->ops;
    struct ism_network_ops counting = *real_ops;
    counting.quiet = count_quiet;
    job.network->ops = &counting;
    for (int round = 1; round <= 3; round++) {
        put_word(to(job.pe), word, (uint64_t)round);
        for (int i = 0; i < 10; i++)
            OK(ism_fence(&job, "fence"));
        CHECK_EQUAL(quiets, round);
        CHECK_EQUAL(*word, round);
    }
    job.network->ops = real_ops;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"transfers", transfers}, {"growth", growth},         {"pipelined", pipelined},
        {"atomics", atomics},     {"contention", contention}, {"ordering", ordering},
        {"messages", messages},   {"unattended", unattended}, {"threads", threads},
        {"all_pairs", all_pairs}, {"all_to_all", all_to_all}, {"loopback_fence", loopback_fence}};
    return run_scenarios(argc, argv, scenarios, ISM_COUNT_OF(scenarios));
}
