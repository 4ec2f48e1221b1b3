/* Scenarios for two PEs, whose surroundings a script sets up and whose output it reads. */
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "network/harness.h"

enum {
    BLOCK = 4 << 20
};

static void list(void)
{
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = ism_links(&job, next_pe(), links);
    printf("PE %d links:", job.pe);
    for (size_t i = 0; i < count; i++)
        printf(" %s/%s/%.0f%%", links[i].device, links[i].rdma ? "RDMA" : "TCP",
               100 * links[i].share);
    printf("\n");
}

/* Prints the first link's part of the bytes since the last call, in thousandths. */
static void print_split(const char *what, size_t expected)
{
    static uint64_t before[2];
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = ism_links(&job, 1, links);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += links[i].bytes_put + links[i].bytes_got;
    const uint64_t first = links[0].bytes_put + links[0].bytes_got;
    CHECK_EQUAL(total - before[1], expected);
    printf("%s %d\n", what, (int)(1000 * (first - before[0]) / expected));
    before[0] = first;
    before[1] = total;
}

static void split(void)
{
    enum {
        ROUNDS = 6
    };
    char *block = allocate(BLOCK);
    char *copy = allocate(BLOCK);
    struct ism_network *network = job.network;
    if (job.pe == 0) {
        fill(block, BLOCK, 3);
        for (int i = 0; i < ROUNDS; i++)
            OK(ism_put(&job, to(1), block, block, BLOCK, 1));
        quiet();
        print_split("put", (size_t)ROUNDS * BLOCK);
        for (int i = 0; i < ROUNDS; i++)
            OK(ism_get(&job, later_to(1), copy, block, BLOCK, 1));
        quiet();
        CHECK(is_filled(copy, BLOCK, 3));
        print_split("get", (size_t)ROUNDS * BLOCK);
        for (int i = 0; i < ROUNDS; i++)
            OK(network->ops->send(network, to(1), 0, block, ISM_MIB));
        print_split("message", ROUNDS * ISM_MIB);
        for (size_t i = 0; i < 100; i++)
            OK(ism_put(&job, to(1), copy + 100 * i, block, 100, 1));
        quiet();
        print_split("small", 10000);
        struct ism_call call = to(1);
        call.on_link = true;
        OK(ism_put(&job, call, copy, block, BLOCK, 1));
        print_split("chosen", BLOCK);
    }
    barrier();
    CHECK(is_filled(block, BLOCK, 3) && is_filled(copy, BLOCK, 3));
}

/* From and to the heap, the globals and private memory. */
static void in_place(void)
{
    static char global[ISM_MIB];
    char *heap = allocate(ISM_MIB);
    char *private = private_buffer(ISM_MIB);
    char *const locals[] = {heap, global, private};
    char *const remotes[] = {global, heap, heap};
    for (size_t i = 0; i < ISM_COUNT_OF(locals) && job.pe == 0; i++) {
        fill(locals[i], ISM_MIB, i);
        OK(ism_put(&job, to(1), remotes[i], locals[i], ISM_MIB, 1));
        quiet();
        memset(locals[i], 0, ISM_MIB);
        OK(ism_get(&job, to(1), locals[i], remotes[i], ISM_MIB, 1));
        CHECK(is_filled(locals[i], ISM_MIB, i));
    }
    free(private);
}

static void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(10000);
}

/* Connects all links, says so, and stays until the script has made its change. */
static char *get_ready(void)
{
    char *block = allocate(BLOCK);
    OK(ism_put(&job, to(next_pe()), block, block + BLOCK / 2, BLOCK / 2, 1));
    barrier();
    printf("PE %d ready as %d\n", job.pe, getpid());
    await_file("go");
    return block;
}

static long peak_kib(void)
{
    struct rusage usage;
    CHECK_EQUAL(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

/* Far more than the windows hold, and all of it copied, so the sender must wait for the target. */
static void flood(void)
{
    char *block = get_ready();
    if (job.pe == 0) {
        const long before = peak_kib();
        fill(block, BLOCK, 4);
        OK(ism_put(&job, later_to(1), block, block, BLOCK, 1));
        for (size_t at = 0; at < 16 * (size_t)BLOCK; at += 1024)
            OK(ism_put(&job, to(1), block + at % BLOCK, block + at % BLOCK, 1024, 1));
        quiet();
        printf("grew by %ld MiB\n", (peak_kib() - before) / 1024);
    }
    barrier();
    CHECK(is_filled(block, BLOCK, 4));
}

/* No call waits for these puts, and each PE has unacknowledged data, so no keep-alive runs. */
static void lone_puts(void)
{
    uint64_t *word = (uint64_t *)get_ready() + BLOCK / sizeof *word - 1;
    put_word(to(next_pe()), word, 1);
    AWAIT(ism_atomic_load(word, 8) == 1);
}

/* All three return while the script keeps PE 1 stopped, and the signals keep their order. */
static void signal_later(void)
{
    enum {
        SIZE = 4 * BLOCK
    };
    char *large = allocate(SIZE);
    uint64_t *flag = allocate(sizeof *flag);
    get_ready();
    const size_t sizes[] = {SIZE, 100000, 8};
    if (job.pe == 0) {
        fill(large, SIZE, 6);
        for (size_t i = 0; i < ISM_COUNT_OF(sizes); i++) {
            const struct ism_atomic set = {.op = ISM_ATOMIC_SET, .width = 8, .operand = i + 1};
            OK(ism_put_signal(&job, later_to(1), large, large, sizes[i], 1, flag, &set));
        }
        printf("returned\n");
        await_file("signalled"); /* and no call of ours has to help them along */
    } else {
        AWAIT(ism_atomic_load(flag, 8) != 0);
        CHECK(is_filled(large, SIZE, 6));
        AWAIT(ism_atomic_load(flag, 8) == ISM_COUNT_OF(sizes));
        CHECK_EQUAL(fclose(fopen("signalled", "we")), 0);
    }
    barrier();
    CHECK(job.pe == 0 || *flag == ISM_COUNT_OF(sizes));
}

/* These complete while the script keeps PE 1 stopped. */
static void unassisted(void)
{
    static const size_t sizes[] = {1, 8, 100, 2001, 20000, 32767, 40000, 200000};
    char *block = get_ready();
    char *local = private_buffer(BLOCK);
    for (size_t i = 0; i < ISM_COUNT_OF(sizes) && job.pe == 0; i++) {
        fill(local, sizes[i], i);
        OK(ism_put(&job, to(1), block, local, sizes[i], 1));
        memset(local, 0, sizes[i]);
        quiet();
        OK(ism_get(&job, to(1), local, block, sizes[i], 1));
        CHECK(is_filled(local, sizes[i], i));
    }
    printf("PE %d has completed\n", job.pe);
    free(local);
}

static void small_stream(void)
{
    enum {
        COUNT = 20000
    };
    uint64_t *words = allocate(COUNT * sizeof *words);
    put_word(to(next_pe()), words, 0);
    barrier();
    for (uint64_t i = 0; i < COUNT && job.pe == 0; i++)
        put_word(to(1), &words[i], i);
    barrier();
    for (uint64_t i = 0; i < COUNT && job.pe == 1; i++)
        CHECK_EQUAL(words[i], i);
}

static struct {
    const char *start;
    size_t size;
    atomic_uint count;
} watched;

/* UCX calls these in the place of the verbs library's own. */
void *ibv_reg_mr_iova2(void *domain, void *start, size_t size, uint64_t iova, unsigned access);
void *ibv_reg_mr(void *domain, void *start, size_t size, int access);

__attribute__((visibility("default"))) void *
ibv_reg_mr_iova2(void *domain, void *start, size_t size, uint64_t iova, unsigned access)
{
    __typeof__(ibv_reg_mr_iova2) *real;
    void *symbol = dlsym(dlopen("libibverbs.so.1", RTLD_NOW), __func__);
    CHECK(symbol != NULL);
    memcpy(&real, &symbol, sizeof real);
    watched.count += (uintptr_t)start < (uintptr_t)watched.start + watched.size &&
                     (uintptr_t)watched.start < (uintptr_t)start + size;
    return real(domain, start, size, iova, access);
}

__attribute__((visibility("default"))) void *ibv_reg_mr(void *domain, void *start, size_t size,
                                                        int access)
{
    return ibv_reg_mr_iova2(domain, start, size, (uintptr_t)start, (unsigned)access);
}

static void count_registrations(const char *what, char *remote, char *local, size_t size)
{
    watched.start = local;
    watched.size = size;
    watched.count = 0;
    OK(ism_put(&job, to(1), remote, local, size, 1));
    const unsigned by_put = atomic_exchange(&watched.count, 0);
    OK(ism_get(&job, to(1), local, remote, size, 1));
    printf("%s: %u and %u registrations\n", what, by_put, watched.count);
}

static void registrations(void)
{
    watched.size = SIZE_MAX;
    char *block = allocate(4 * (size_t)BLOCK);
    CHECK(watched.count > 0); /* the heap has grown, so the counting works */
    char *private = private_buffer(BLOCK);
    memset(private, 1, BLOCK);
    if (job.pe == 0) {
        count_registrations("symmetric", block, block, 3 * ISM_MIB);
        count_registrations("private", block, private, 3 * ISM_MIB);
        count_registrations("small", block, private, 100000);
    }
    barrier();
    free(private);
}

/* PE 0 connects to a PE that the script has stopped, and prints its CPU time for the next second.
 */
static void first_contact(void)
{
    uint64_t *word = allocate(sizeof *word);
    printf("PE %d ready as %d\n", job.pe, getpid());
    await_file("go");
    if (job.pe == 0) {
        put_word(to(1), word, 1);
        const clock_t used = clock();
        sleep(1);
        printf("used %ld%% of a core\n", (long)((clock() - used) * 100 / CLOCKS_PER_SEC));
    }
    barrier();
    CHECK_EQUAL(*word, job.pe);
}

/* The receiver claims nothing until the sender has got stuck. */
static void unclaimed(void)
{
    enum {
        COUNT = 40
    };
    struct ism_network *network = job.network;
    char *block = allocate(ISM_MIB);
    uint64_t *sent = allocate(sizeof *sent);
    for (uint64_t i = 1; i <= COUNT && job.pe == 0; i++) {
        OK(network->ops->send(network, to(1), 0, block, ISM_MIB));
        put_word(to(1), sent, i);
    }
    if (job.pe != 1)
        return;
    AWAIT(ism_atomic_load(sent, 8) >= 8);
    usleep(300000);
    CHECK_EQUAL(ism_atomic_load(sent, 8), 8);
    for (int i = 0; i < COUNT; i++) {
        struct ism_message *message;
        AWAIT((message = network->ops->receive(network, 0, 0)) != NULL);
        network->ops->discard(network, message);
    }
}

static long wake_ups(void)
{
    struct rusage usage;
    CHECK_EQUAL(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Sooner or later a time longer than any timer's passes in which no other thread runs. */
static void idle(void)
{
    uint64_t *word = allocate(sizeof *word);
    for (int i = 0; i < 1000; i++)
        put_word(to(next_pe()), word, 1);
    barrier();
    for (int attempt = 0;; attempt++) {
        CHECK(attempt < 10);
        const long before = wake_ups();
        const clock_t used = clock();
        usleep(1200000);
        if (wake_ups() - before <= 2 && clock() - used < CLOCKS_PER_SEC / 100)
            return;
    }
}

static struct {
    struct sigaction actions[NSIG];
    unsigned char mmap_code[16];
    uint64_t environment;
} before_start;

static void observe(__typeof__(before_start) *state)
{
    for (int signal = 1; signal < NSIG; signal++)
        sigaction(signal, NULL, &state->actions[signal]);
    memcpy(state->mmap_code, dlsym(dlopen("libc.so.6", RTLD_NOW), "munmap"),
           sizeof state->mmap_code);
    state->environment = 0;
    for (char **entry = environ; *entry != NULL; entry++)
        if (strncmp(*entry, "UCX_", 4) == 0)
            state->environment = ism_digest_bytes(state->environment, *entry, strlen(*entry));
}

/* The bootstrap layer, which is linked into this program, has handlers of its own. */
static bool is_ours(const struct sigaction *action)
{
    void *handler;
    Dl_info theirs;
    Dl_info ours;
    memcpy(&handler, &action->sa_handler, sizeof handler);
    return dladdr(handler, &theirs) != 0 && dladdr(&job, &ours) != 0 &&
           theirs.dli_fbase == ours.dli_fbase;
}

/* UCX has left the process as it was, and a child that exits takes nothing with it. */
static void tidy(void)
{
    static __typeof__(before_start) now;
    observe(&now);
    for (int signal = 1; signal < NSIG; signal++)
        CHECK(now.actions[signal].sa_handler == before_start.actions[signal].sa_handler ||
              is_ours(&now.actions[signal]));
    CHECK(memcmp(now.mmap_code, before_start.mmap_code, sizeof now.mmap_code) == 0);
    CHECK_EQUAL(now.environment, before_start.environment);

    uint64_t *word = allocate(sizeof *word);
    put_word(to(next_pe()), word, 1);
    barrier();
    const pid_t child = fork();
    if (child == 0)
        exit(ism_atomic_load(word, 8) == 1 && job.n_pes == 2 ? 0 : 1);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    barrier();
    put_word(to(next_pe()), word, 2);
    AWAIT(ism_atomic_load(word, 8) == 2);
}

/* Past the router, which would refuse it. */
static void trespass(void)
{
    const uint64_t value = 1;
    if (job.pe == 0)
        OK(job.network->ops->put(job.network, to(1), ism_place_at(ISM_REGION_HEAP, ISM_GIB), &value,
                                 sizeof value));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"list", list},
                                                {"split", split},
                                                {"in_place", in_place},
                                                {"flood", flood},
                                                {"lone_puts", lone_puts},
                                                {"unclaimed", unclaimed},
                                                {"idle", idle},
                                                {"first_contact", first_contact},
                                                {"tidy", tidy},
                                                {"trespass", trespass},
                                                {"signal_later", signal_later},
                                                {"unassisted", unassisted},
                                                {"small_stream", small_stream},
                                                {"registrations", registrations}};
    observe(&before_start);
    return run_scenarios(argc, argv, scenarios, ISM_COUNT_OF(scenarios));
}
