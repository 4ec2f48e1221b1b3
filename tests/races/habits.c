/* What a checked program may do beside racing. The first argument names it. */
#include <fcntl.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static long data;
static long flag;

static void race(void)
{
    shmem_long_p(&data, 1, 0); /* the race */
    shmem_barrier_all();
}

static int fork_after_race(void)
{
    race();
    const pid_t child = fork();
    if (child == 0)
        exit((int)data - 1 + shmem_my_pe());
    int status;
    return waitpid(child, &status, 0) != child || printf("child %d\n", WEXITSTATUS(status)) < 0;
}

/* The test has made the pipe. */
static int order_by_pipe(void)
{
    const int fd = open("pipe", shmem_my_pe() == 0 ? O_WRONLY : O_RDONLY);
    char byte = 0;
    if (shmem_my_pe() == 0) {
        shmem_long_p(&data, 1, 1);
        shmem_quiet();
        return write(fd, &byte, 1) != 1;
    }
    return read(fd, &byte, 1) != 1 || data != 1;
}

void pool_run(void (*task)(void)) __attribute__((weak));

static void store(void)
{
    data = 1;
}

static int order_by_pool(void)
{
    pool_run(store);
    return shmem_long_g(&data, shmem_my_pe()) != 1;
}

static long long shadow_bytes(void)
{
    for (int fd = 0; fd < 256; fd++) {
        char path[64];
        char target[64] = "";
        struct stat file;
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "isomem-races") &&
            fstat(fd, &file) == 0)
            return (long long)file.st_blocks * 512;
    }
    exit(EXIT_FAILURE);
}

/* Prints the shadow's size after `steps` steps on `size` bytes of a heap of 256 MiB. */
static int measure_shadow(size_t size, long steps)
{
    char *heap = shmem_malloc((size_t)256 << 20);
    for (long step = 1; step <= steps; step++) {
        shmem_ctx_t context;
        shmem_ctx_create(0, &context);
        shmem_ctx_putmem(context, heap, heap + size, size, 1 - shmem_my_pe());
        shmem_ctx_destroy(context);
        shmem_long_atomic_inc(&flag, 1 - shmem_my_pe());
        shmem_long_wait_until(&flag, SHMEM_CMP_GE, step);
        memset(heap, 0, size);
        shmem_barrier_all();
    }
    return shmem_my_pe() == 0 && printf("%lld\n", shadow_bytes()) < 0;
}

static int start_again(void)
{
    data = 1;
    shmem_finalize();
    shmem_init();
    race();
    return 0;
}

int main(int argc, char **argv)
{
    const char *habit = argc > 1 ? argv[1] : "";
    int status = 0;
    shmem_init();
    if (strcmp(habit, "fork") == 0)
        status = fork_after_race();
    else if (strcmp(habit, "pipe") == 0)
        status = order_by_pipe();
    else if (strcmp(habit, "pool") == 0)
        status = order_by_pool();
    else if (strcmp(habit, "again") == 0)
        status = start_again();
    else if (argc == 4)
        status = measure_shadow(strtoul(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
    else
        race();
    if (strcmp(habit, "global_exit") == 0)
        shmem_global_exit(0);
    shmem_finalize();
    if (argc != 4)
        puts("finished");
    return status;
}
