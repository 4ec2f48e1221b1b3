/* statics HABIT: PE 1 does something legal with its static storage before shmem_init, which sharing
 * the globals must not disturb. Then every kind of access reaches them. Prints whether they are
 * mapped. */
#include <linux/futex.h>
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/check.h"

/* ACL's headers lie beside another shmem.h. Each call returns 0 if it succeeds. */
int aclInit(const char *config), aclFinalize(void);
int aclrtSetDevice(int32_t device), aclrtResetDevice(int32_t device);
int aclrtLaunchHostFunc(void *stream, void (*function)(void *), void *argument);
int aclrtSynchronizeStream(void *stream);

enum {
    PAGE = 65536, /* or a multiple of it */
    COUNT = 50000
};

static _Alignas(PAGE) char area[64 * PAGE];
static long numbers[COUNT];
static long sums[COUNT];
static long counter;
static long lock;
static uint64_t arrived;
static atomic_int stage;

static void exchange(void)
{
    static long own[COUNT];
    const int me = shmem_my_pe();
    const int n_pes = shmem_n_pes();
    const int next = (me + 1) % n_pes;
    const int previous = (me + n_pes - 1) % n_pes;
    for (long i = 0; i < COUNT; i++)
        own[i] = i + me;
    shmem_long_put_signal(numbers, own, COUNT, &arrived, 1, SHMEM_SIGNAL_ADD, next);
    shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 1);
    for (long i = 0; i < COUNT; i++)
        CHECK_EQUAL(numbers[i], i + previous);

    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sums, numbers, COUNT);
    for (long i = 0; i < COUNT; i++)
        CHECK_EQUAL(sums[i], i * n_pes + n_pes * (n_pes - 1) / 2);
    long strided[3];
    shmem_long_iget(strided, numbers, 1, 5, 3, next);
    CHECK(strided[0] == me && strided[1] == 5 + me && strided[2] == 10 + me);

    for (int i = 0; i < 20; i++) {
        shmem_long_atomic_inc(&counter, 1);
        shmem_set_lock(&lock);
        shmem_long_p(&own[0], shmem_long_g(&own[0], 1) + 1, 1);
        shmem_clear_lock(&lock);
    }
    shmem_barrier_all();
    CHECK(me != 1 || (counter == 20L * n_pes && own[0] == 1 + 20L * n_pes));
    if (me == 0)
        puts(shmem_ptr(&counter, 1) != NULL ? "mapped" : "not mapped");
}

static void *run_job(void *unused)
{
    shmem_init();
    exchange();
    shmem_finalize();
    return unused;
}

static void run_job_beside(void *(*body)(void *), const pthread_attr_t *attributes)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, attributes, body, NULL) == 0);
    while (stage != 1)
        usleep(1000);
    shmem_init();
    stage = 2;
    syscall(SYS_futex, &stage, FUTEX_WAKE, 1);
    CHECK(pthread_join(thread, NULL) == 0);
    exchange();
    shmem_finalize();
}

/* As C++ waits for another thread to construct a static: the kernel knows the word by its page. */
static void *sleep_on_global(void *unused)
{
    stage = 1;
    while (stage == 1)
        syscall(SYS_futex, &stage, FUTEX_WAIT, 1, NULL);
    return unused;
}

static void *sleep_without_signals(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    return sleep_on_global(unused);
}

static void *let_kernel_write(void *unused)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    stage = 1;
    for (char round = 0; stage == 1; round ^= 1)
        CHECK(write(ends[1], &round, 1) == 1 && read(ends[0], area, 1) == 1 && area[0] == round);
    return unused;
}

static void write_on_stream(void *unused)
{
    let_kernel_write(unused);
}

static void run_job_beside_stream(void)
{
    CHECK(aclInit(NULL) == 0 && aclrtSetDevice(0) == 0);
    CHECK_EQUAL(aclrtLaunchHostFunc(NULL, write_on_stream, NULL), 0);
    while (stage != 1)
        usleep(1000);
    shmem_init();
    stage = 2;
    CHECK_EQUAL(aclrtSynchronizeStream(NULL), 0);
    exchange();
    shmem_finalize();
    CHECK(aclrtResetDevice(0) == 0 && aclFinalize() == 0);
}

static void guard_a_page(void)
{
    memset(area, 1, sizeof area);
    CHECK(mprotect(area, PAGE, PROT_NONE) == 0);
    run_job(NULL);
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], area, 1) == -1); /* it still guards */
    CHECK(mprotect(area, PAGE, PROT_READ | PROT_WRITE) == 0 && area[0] == 1);
}

static void map_a_page_anew(void)
{
    const int fd = memfd_create("statics", 0);
    CHECK(fd >= 0 && ftruncate(fd, PAGE) == 0);
    CHECK(mmap(area, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == area);
    run_job(NULL);
    area[0] = 7;
    char seen = 0;
    CHECK(read(fd, &seen, 1) == 1 && seen == 7);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    const char *pe = getenv("ISOMEM_PE");
    CHECK(pe != NULL);
    const char *habit = strcmp(pe, "1") == 0 ? argv[1] : "none";
    pthread_attr_t on_area;
    CHECK(pthread_attr_init(&on_area) == 0 &&
          pthread_attr_setstack(&on_area, area, sizeof area) == 0);
    pthread_t thread;
    if (strcmp(habit, "sleeper") == 0)
        run_job_beside(sleep_on_global, NULL);
    else if (strcmp(habit, "deaf_sleeper") == 0)
        run_job_beside(sleep_without_signals, NULL);
    else if (strcmp(habit, "reader") == 0)
        run_job_beside(let_kernel_write, NULL);
    else if (strcmp(habit, "stream") == 0)
        run_job_beside_stream();
    else if (strcmp(habit, "other_stack") == 0)
        run_job_beside(sleep_on_global, &on_area);
    else if (strcmp(habit, "own_stack") == 0)
        CHECK(pthread_create(&thread, &on_area, run_job, NULL) == 0 &&
              pthread_join(thread, NULL) == 0);
    else if (strcmp(habit, "guard") == 0)
        guard_a_page();
    else if (strcmp(habit, "remapped") == 0)
        map_a_page_anew();
    else
        run_job(NULL);
    return 0;
}
