/* Jobs for the scripts of this folder. The argument names one. */
#include <shmem.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "core/host_map.h"
#include "support/check.h"

static long inbox[64];
static int process;

/* Every PE puts to every other, and prints the devices that led there. */
static void all_pairs(void)
{
    const int me = shmem_my_pe();
    const int n_pes = shmem_n_pes();
    CHECK(n_pes <= 64);
    for (int pe = 0; pe < n_pes; pe++)
        shmem_long_p(&inbox[me], 1000L * me + pe + 1, pe);
    shmem_barrier_all();
    for (int pe = 0; pe < n_pes; pe++)
        CHECK_EQUAL(inbox[pe], 1000L * pe + me + 1);

    static char large[1 << 19]; /* enough to be split over all links */
    static char copy[sizeof large];
    memset(large, me + 1, sizeof large);
    shmem_barrier_all();
    const int next = (me + 1) % n_pes;
    shmem_getmem(copy, large, sizeof copy, next);
    for (size_t i = 0; i < sizeof copy; i++)
        CHECK_EQUAL(copy[i], next + 1);

    struct ism_job *job = ism_job_current();
    for (int pe = 0; pe < n_pes; pe++) {
        struct ism_link_info links[ISM_MAX_LINKS];
        const size_t count =
            ism_job_shares_host(job, pe) ? 0 : job->network->ops->links(job->network, pe, links);
        char line[256];
        struct ism_text text = ism_text_over(line, sizeof line);
        for (size_t i = 0; i < count; i++)
            ism_text_add(&text, " %s", links[i].device);
        if (count > 0)
            printf("%d to %d:%s\n", me, pe, line);
    }
}

static bool is_stopped(int pid)
{
    char path[64];
    char status[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *file = fopen(path, "r");
    CHECK(file != NULL && fread(status, 1, sizeof status - 1, file) > 0 && fclose(file) == 0);
    return strstr(status, "(stopped)") != NULL;
}

/* Only PE 1 ever lets PE 0 go on, so a first contact that needed the hub would hang. */
static void stopped_pe_0(void)
{
    process = getpid();
    inbox[0] = shmem_my_pe();
    shmem_barrier_all();
    if (shmem_my_pe() != 1)
        return;
    const int first = shmem_int_g(&process, 0);
    CHECK(kill(first, SIGSTOP) == 0);
    while (!is_stopped(first))
        usleep(1000);
    for (int pe = 2; pe < shmem_n_pes(); pe++)
        CHECK_EQUAL(shmem_long_g(inbox, pe), pe);
    CHECK(kill(first, SIGCONT) == 0);
}

/* The others make their first contacts with PEs that have gone. */
static void last_exits(void)
{
    shmem_barrier_all();
    if (shmem_my_pe() == shmem_n_pes() - 1)
        shmem_global_exit(0);
    for (int pe = shmem_n_pes() - 1; pe >= 0; pe--) {
        usleep(4000);
        shmem_long_p(inbox, 1, pe);
        shmem_fence();
    }
}

static void publish_and_read_all(struct ism_job *job, unsigned char round)
{
    unsigned char address[256];
    memset(address, job->pe + round, sizeof address);
    CHECK_EQUAL(ism_control_publish(job->control, "address", address, sizeof address), ISM_OK);
    CHECK_EQUAL(ism_control_replicate(job->control, "address"), ISM_OK);
    CHECK_EQUAL(ism_control_replicate(job->control, "address"), ISM_OK); /* which sends nothing */
    for (int pe = 0; pe < job->n_pes; pe++) {
        void *value;
        size_t size;
        CHECK_EQUAL(ism_control_lookup(job->control, pe, "address", 0, &value, &size), ISM_OK);
        memset(address, pe + round, sizeof address);
        CHECK(size == sizeof address && memcmp(value, address, size) == 0);
        free(value);
    }
}

/* What a start asks of the hub, and a first contact between all pairs, without the cost of UCX. */
static void exchanges(unsigned char rounds)
{
    static struct ism_job job;
    CHECK_EQUAL(ism_settings_read(&job.settings), ISM_OK);
    CHECK_EQUAL(ism_boot_open(&(struct ism_boot_config){0}, &job.settings, &job.control), ISM_OK);
    job.pe = ism_control_pe(job.control);
    job.n_pes = ism_control_n_pes(job.control);
    CHECK_EQUAL(ism_host_map_build(&job, &(struct ism_job_signature){0}), ISM_OK);
    for (int pe = 0; pe < job.n_pes; pe++)
        CHECK_EQUAL(job.host_of[pe], pe / job.settings.pes_per_host);
    for (unsigned char round = 0; round < rounds; round++)
        publish_and_read_all(&job, round);
    ism_control_warn_once(job.control, "topic", "every PE has said this");
    CHECK_EQUAL(ism_control_close(job.control), ISM_OK);
    ism_host_map_free(&job);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    if (strcmp(argv[1], "exchanges") == 0) {
        exchanges(argc > 2 ? (unsigned char)strtol(argv[2], NULL, 10) : 1);
        return 0;
    }
    shmem_init();
    if (strcmp(argv[1], "stopped_pe_0") == 0) {
        stopped_pe_0();
    } else if (strcmp(argv[1], "last_exits") == 0) {
        last_exits();
    } else if (strcmp(argv[1], "last_dies") == 0) {
        if (shmem_my_pe() == shmem_n_pes() - 1)
            (void)raise(SIGTERM);
    } else if (strcmp(argv[1], "first_waits") == 0) {
        if (shmem_my_pe() == 0)
            shmem_long_wait_until(inbox, SHMEM_CMP_NE, 0);
    } else {
        CHECK(strcmp(argv[1], "all_pairs") == 0);
        all_pairs();
    }
    shmem_barrier_all();
    shmem_finalize();
    return 0;
}
