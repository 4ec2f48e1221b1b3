/* Several threads on each PE mix all operations at random, with the windows full in both
 * directions. Each thread's own fences and quiets must hold among those of the others. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "network/harness.h"

enum {
    THREADS = 4,
    BLOCK = 3 << 20,
    STEPS = 100
};

/* What one thread of one PE owns on every PE. */
struct area {
    uint64_t count;
    char block[BLOCK];
};

struct worker {
    pthread_t thread;
    uint64_t seed;
    struct area *area;
    uint64_t *counts; /* what it has added, by PE */
    char *source;
    char *seen;
    char *ignored;
};

static const struct ism_atomic increment = {.op = ISM_ATOMIC_ADD, .width = 8, .operand = 1};
static char *zeros; /* symmetric, and never written */

static size_t any_size(uint64_t *seed)
{
    return 1 + random_below(seed, (size_t)BLOCK >> random_below(seed, 20));
}

/* The fence is the network's own: to a PE that is also mapped, the router's would be a quiet. */
static void order_somehow(int pe, uint64_t *seed)
{
    if (random_below(seed, 3) != 0)
        OK(job.network->ops->fence(job.network, "fence"));
    else
        OK(ism_quiet(&job, "quiet", random_below(seed, 2) == 0 ? pe : ISM_ALL_PES));
}

static void take_step(struct worker *worker, uint64_t step)
{
    uint64_t *seed = &worker->seed;
    struct area *area = worker->area;
    const int pe = (int)random_below(seed, (size_t)job.n_pes);
    for (size_t i = random_below(seed, 4); i > 0; i--) {
        const struct ism_call put = on_any_link(pe, seed);
        OK(ism_put(&job, put, area->block, zeros, any_size(seed), 1));
        const struct ism_call get = on_any_link((pe + 1) % job.n_pes, seed);
        OK(ism_get(&job, get, worker->ignored, zeros, any_size(seed), 1));
    }
    const size_t additions = step % 2 * random_below(seed, 5000);
    for (size_t i = 0; i < additions; i++)
        OK(ism_update(&job, to(pe), &area->count, &increment, NULL));
    order_somehow(pe, seed);

    const size_t size = any_size(seed);
    fill(worker->source, size, step);
    OK(ism_put(&job, on_any_link(pe, seed), area->block, worker->source, size, 1));
    order_somehow(pe, seed);

    uint64_t count;
    OK(ism_update(&job, on_any_link(pe, seed), &area->count, &increment, &count));
    OK(ism_get(&job, on_any_link(pe, seed), worker->seen, area->block, size, 1));
    OK(ism_quiet(&job, "quiet", step % 3 == 0 ? ISM_ALL_PES : pe));
    CHECK(is_filled(worker->seen, size, step));
    CHECK_EQUAL(count, worker->counts[pe] + additions);
    worker->counts[pe] = count + 1;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    worker->counts = calloc((size_t)job.n_pes, sizeof *worker->counts);
    CHECK(worker->counts != NULL);
    worker->source = private_buffer(3 * (size_t)BLOCK);
    worker->seen = worker->source + BLOCK;
    worker->ignored = worker->seen + BLOCK;
    for (uint64_t step = 1; step <= STEPS; step++)
        take_step(worker, step);
    quiet();
    free(worker->source);
    free(worker->counts);
    return NULL;
}

static void storm(void)
{
    struct worker workers[THREADS];
    zeros = allocate(BLOCK);
    struct area *areas = allocate((size_t)job.n_pes * THREADS * sizeof *areas);
    for (size_t i = 0; i < THREADS; i++) {
        const size_t number = (size_t)job.pe * THREADS + i;
        workers[i] = (struct worker){.seed = number, .area = &areas[number]};
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_join(workers[i].thread, NULL), 0);
}

/* For two PEs whose links a script cuts. Each thread trades blocks with its twin, which erases them
 * on arrival: a put that came twice, late or never would show. */
enum {
    LARGEST_TRADE = 400000
};

struct mailbox {
    uint64_t count;
    uint64_t flag;
    char block[LARGEST_TRADE];
};

static struct mailbox *mailboxes;
static _Atomic uint64_t rounds[THREADS];

static struct ism_message *await_message(uint64_t key)
{
    struct ism_message *message;
    AWAIT((message = job.network->ops->receive(job.network, next_pe(), key)) != NULL);
    return message;
}

/* Twins draw the same numbers, and so know what to expect. */
static void trade_block(size_t number, uint64_t round, uint64_t *seed, char *source)
{
    static const char blank[LARGEST_TRADE];
    struct mailbox *mailbox = &mailboxes[number];
    const size_t size = 1 + random_below(seed, (size_t)LARGEST_TRADE >> random_below(seed, 12));
    const struct ism_call call = random_below(seed, 2) == 0 ? to(next_pe()) : later_to(next_pe());
    fill(source, size, round);
    if (random_below(seed, 2) == 0) {
        OK(ism_put_signal(&job, call, mailbox->block, source, size, 1, &mailbox->flag, &increment));
    } else {
        OK(ism_put(&job, call, mailbox->block, source, size, 1));
        OK(ism_fence(&job, "fence"));
        put_word(to(next_pe()), &mailbox->flag, 1);
    }
    if (!call.nonblocking)
        memset(source, 0, size);
    AWAIT(ism_atomic_load(&mailbox->flag, 8) != 0);
    CHECK_EQUAL(ism_atomic_load(&mailbox->flag, 8), 1);
    CHECK(is_filled(mailbox->block, size, round));
    CHECK(memcmp(mailbox->block + size, blank, LARGEST_TRADE - size) == 0);
    memset(mailbox->block, 0, size);
    ism_atomic_store(&mailbox->flag, 8, 0);
    OK(ism_quiet(&job, "quiet", next_pe()));
}

/* True if either twin has found the file "stop". */
static bool trade_messages(size_t number, uint64_t round, uint64_t *seed, char *source)
{
    const size_t size = random_below(seed, (size_t)LARGEST_TRADE >> random_below(seed, 16));
    fill(source, size, round);
    source[size] = (char)(access("stop", F_OK) == 0);
    OK(job.network->ops->send(job.network, to(next_pe()), number, source, size + 1));
    struct ism_message *message = await_message(number);
    CHECK(message->size == size + 1 && is_filled(message->data, size, round));
    const bool stops = source[size] != 0 || ((const char *)message->data)[size] != 0;
    job.network->ops->discard(job.network, message);
    return stops;
}

static void *trade(void *argument)
{
    const size_t number = (size_t)((struct mailbox *)argument - mailboxes);
    char *source = private_buffer(LARGEST_TRADE);
    uint64_t seed = number;
    uint64_t added = 0;
    for (bool stops = false; !stops; rounds[number]++) {
        for (size_t i = random_below(&seed, 50); i > 0; i--, added++)
            OK(ism_update(&job, to(next_pe()), &mailboxes[number].count, &increment, NULL));
        trade_block(number, rounds[number], &seed, source);
        uint64_t count;
        OK(ism_update(&job, to(next_pe()), &mailboxes[number].count, &increment, &count));
        CHECK_EQUAL(count, added++);
        const size_t size = 1 + random_below(&seed, (size_t)LARGEST_TRADE >> count % 12);
        OK(ism_get(&job, to(next_pe()), source, mailboxes[THREADS].block, size, 1));
        CHECK(is_filled(source, size, (uint64_t)next_pe()));
        stops = trade_messages(number, rounds[number], &seed, source);
    }
    free(source);
    return NULL;
}

/* Appends the slowest thread's rounds and the links' states to the file "progress". */
static void note_progress(FILE *file)
{
    static const char *const names[] = {
        [ISM_LINK_UP] = "up", [ISM_LINK_DOWN] = "down", [ISM_LINK_RETURNING] = "returning"};
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < THREADS; i++)
        least = ism_min(least, rounds[i]);
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = ism_links(&job, next_pe(), links);
    fprintf(file, "%llu", (unsigned long long)least);
    for (size_t i = 0; i < count; i++)
        fprintf(file, " %s", names[links[i].state]);
    fprintf(file, "\n");
    fflush(file);
}

static void endure(void)
{
    pthread_t threads[THREADS];
    mailboxes = allocate((THREADS + 1) * sizeof *mailboxes);
    fill(mailboxes[THREADS].block, LARGEST_TRADE, (uint64_t)job.pe);
    barrier();
    for (size_t i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, trade, &mailboxes[i]), 0);
    if (job.pe == 0) {
        FILE *file = fopen("progress", "we");
        CHECK(file != NULL);
        for (; access("stop", F_OK) != 0; usleep(100000))
            note_progress(file);
        fclose(file);
    }
    for (size_t i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_join(threads[i], NULL), 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"storm", storm}, {"endure", endure}};
    return run_scenarios(argc, argv, scenarios, ISM_COUNT_OF(scenarios));
}
