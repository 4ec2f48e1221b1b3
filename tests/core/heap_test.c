/* What a heap costs, and how it grows and runs out. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/numbers.h"
#include "core/heap.h"
#include "core/router.h"
#include "support/check.h"

static struct ism_job job;

static void start(size_t heap_size)
{
    CHECK_EQUAL(ism_job_start(&job, &(struct ism_job_config){.heap_size = heap_size}), ISM_OK);
}

static void meet(void)
{
    CHECK_EQUAL(ism_control_allgather(job.control, NULL, 0, NULL), ISM_OK);
}

static char *take(size_t size, size_t alignment)
{
    char *block = ism_heap_take(&job, "take", ISM_REGION_HEAP, size, alignment);
    meet();
    return block;
}

/* The memory behind the host's heap file, as the kernel counts it. */
static size_t cost_per_pe(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    CHECK(descriptors != NULL);
    struct stat file = {0};
    for (const struct dirent *entry; (entry = readdir(descriptors)) != NULL;) {
        char target[64] = "";
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "isomem-heap") != NULL)
            CHECK_EQUAL(fstatat(dirfd(descriptors), entry->d_name, &file, 0), 0);
    }
    closedir(descriptors);
    CHECK(file.st_size != 0);
    meet();
    return (size_t)file.st_blocks * 512 / (size_t)job.n_local;
}

static void write_to_next(char *byte)
{
    const char value = (char)(job.pe + 1);
    const struct ism_call call = {.name = "put", .pe = (job.pe + 1) % job.n_pes};
    CHECK_EQUAL(ism_put(&job, call, byte, &value, 1, 1), ISM_OK);
    meet();
    CHECK_EQUAL(*byte, (job.pe + job.n_pes - 1) % job.n_pes + 1);
}

static void a_large_heap_costs_what_is_used(void)
{
    start(ISM_GIB);
    char *small = take(ISM_KIB, 16);
    CHECK(small != NULL);
    write_to_next(small + ISM_KIB - 1);
    CHECK(cost_per_pe() <= 4 * ISM_MIB);

    char *aligned = take(1, 16 * ISM_MIB);
    CHECK(aligned != NULL && (uintptr_t)aligned % (16 * ISM_MIB) == 0);
    CHECK(take(ISM_GIB, 16) == NULL);
    CHECK(take(1, 2 * ISM_GIB) == NULL);
    ism_job_stop(&job);
}

static void memory_is_there_once_it_is_allocated(void)
{
    start(ISM_SIZE_UNSET);
    char *first = take(20 * ISM_MIB, 16);
    CHECK(first != NULL && cost_per_pe() >= 20 * ISM_MIB);
    CHECK(ism_heap_resize(&job, "resize", ISM_REGION_HEAP, first, 70 * ISM_MIB));
    meet();
    write_to_next(first + 70 * ISM_MIB - 1);
    ism_job_stop(&job);
}

static void more_than_the_host_has_is_refused(void)
{
    start(4 * ism_memory_installed());
    CHECK(take(2 * ism_memory_installed(), 16) == NULL);
    CHECK(cost_per_pe() <= 4 * ISM_MIB);
    char *block = take(ISM_MIB, 16);
    CHECK(block != NULL);
    write_to_next(block);
    ism_job_stop(&job);
}

int main(void)
{
    a_large_heap_costs_what_is_used();
    memory_is_there_once_it_is_allocated();
    more_than_the_host_has_is_refused();
    return 0;
}
