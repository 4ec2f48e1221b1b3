/* An OpenSHMEM program for the scripts beside it. Usage: victim SCENE [NUMBER] */
#include <shmem.h>
#include <string.h>
#include <unistd.h>

#include "support/check.h"

#ifndef ROUNDS
#define ROUNDS 200
#endif

static long flag;
static long total;
static long lock;

static int next_pe(void)
{
    return (shmem_my_pe() + 1) % shmem_n_pes();
}

/* Tells the script which process this PE is. */
static void announce(void)
{
    char name[32];
    snprintf(name, sizeof name, "pid.%d", shmem_my_pe());
    FILE *file = fopen(name, "w");
    CHECK(file != NULL);
    fprintf(file, "%d\n", (int)getpid());
    CHECK_EQUAL(fclose(file), 0);
    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        CHECK_EQUAL(symlink("pid.0", "ready"), 0);
}

static void await_go(void)
{
    while (access("go", F_OK) != 0)
        usleep(1000);
}

static void work(long unused)
{
    (void)unused;
    static const long one = 1;
    static long sum;
    static long part;
    for (long round = 1; round <= ROUNDS; round++) {
        long *block = shmem_malloc(64 << 10);
        CHECK(block != NULL);
        shmem_long_put(block, &one, 1, next_pe());
        shmem_set_lock(&lock);
        shmem_long_atomic_add(&total, 1, 0);
        shmem_clear_lock(&lock);
        shmem_barrier_all();
        part = *block;
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &part, 1);
        CHECK_EQUAL(sum, shmem_n_pes());
        shmem_free(block);
    }
}

/* Until the file "go" appears, the given PE is outside the library, the next one waits for a value,
 * and the others are in a barrier. */
static void stand_still(long absent)
{
    announce();
    if (shmem_my_pe() == absent) {
        await_go();
        shmem_long_p(&flag, 42, next_pe());
    } else if (shmem_my_pe() == (absent + 1) % shmem_n_pes()) {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 42);
    }
    shmem_barrier_all();
}

static void poll_by_gets(long unused)
{
    (void)unused;
    while (shmem_my_pe() == 1 && shmem_long_g(&flag, 0) == 0) {
    }
    shmem_barrier_all();
}

static void all_compute(long unused)
{
    (void)unused;
    announce();
    await_go();
}

static void leave_early(long status)
{
    shmem_barrier_all();
    if (shmem_my_pe() == 1)
        exit((int)status);
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

static void all_leave(long unused)
{
    (void)unused;
    shmem_barrier_all();
    printf("result of PE %d\n", shmem_my_pe());
    exit(0);
}

static void allocate_mib(long size)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        char *block = shmem_malloc((size_t)size << 20);
        printf("%s\n", block != NULL ? "allocated" : "null");
        shmem_free(block);
    }
    char *small = shmem_malloc(64);
    CHECK(small != NULL);
    shmem_char_p(small, 'x', next_pe());
    shmem_barrier_all();
    CHECK_EQUAL(*small, 'x');
}

static void send_known_amounts(long puts)
{
    char *block = shmem_calloc(2, 1000);
    for (long i = 0; i < puts; i++)
        shmem_long_p(&flag, i, next_pe());
    shmem_putmem(block, block + 1000, 1000, next_pe());
    shmem_barrier_all();
    shmem_getmem(block, block + 1000, 300, next_pe());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(long number);
    } scenes[] = {{"work", work},
                  {"stand-still", stand_still},
                  {"poll", poll_by_gets},
                  {"compute", all_compute},
                  {"leave", leave_early},
                  {"all-leave", all_leave},
                  {"allocate", allocate_mib},
                  {"send", send_known_amounts}};
    size_t scene = 0;
    CHECK(argc > 1);
    while (strcmp(scenes[scene].name, argv[1]) != 0)
        CHECK(++scene < sizeof scenes / sizeof *scenes);
    shmem_init();
    scenes[scene].play(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    shmem_finalize();
    return 0;
}
