#include "collective/harness.h"

#include <string.h>

enum {
    MOST_PES = 256
};

struct ism_job job;
struct ism_team *world;

static int *gathered;

void *allocate(size_t size)
{
    void *pointer;
    const struct ism_allocation_request request = {
        .heap = ISM_REGION_HEAP, .size = size, .alignment = 16};
    CHECK_OK(ism_allocate(world, "allocate", &request, &pointer));
    return pointer;
}

void release(void *pointer)
{
    CHECK_OK(ism_free(world, "release", pointer));
}

struct ism_team *split(struct ism_team *parent, int start, int stride, int size)
{
    struct ism_team *team;
    CHECK_OK(ism_team_split(parent, "split", start, stride, size, &team));
    return team;
}

void check_members(struct ism_team *team, int start, int stride, int size)
{
    CHECK_EQUAL(ism_team_size(team), size);
    CHECK_EQUAL(start + ism_team_rank(team) * stride, job.pe);
    CHECK_OK(ism_allgather(team, "check_members",
                           &(struct ism_buffers){gathered, &job.pe, 1, sizeof job.pe}));
    for (int rank = 0; rank < size; rank++) {
        CHECK_EQUAL(gathered[rank], start + rank * stride);
        CHECK_EQUAL(ism_team_pe_of(team, rank), gathered[rank]);
        CHECK_EQUAL(ism_team_rank_of(team, gathered[rank]), rank);
    }
}

static void start(void)
{
    const struct ism_job_config config = {.heap_size = ISM_SIZE_UNSET};
    CHECK_OK(ism_world_start(&job, &config, &world));
    CHECK(job.n_pes <= MOST_PES);
}

/* A PE's host is its number divided by the setting, so each PE picks its host through the divisor.
 * It learns its number from a first job. */
static void scatter(void)
{
    const int pe = job.pe;
    const int host = pe == job.n_pes - 1 ? 0 : pe % 3;
    char divisor[16];
    snprintf(divisor, sizeof divisor, "%d", host == 0 ? MOST_PES : pe / host);
    CHECK_OK(ism_world_finish(world, "finish"));
    setenv("ISOMEM_PES_PER_HOST", divisor, 1);
    start();
    CHECK_EQUAL(job.host_of[pe], host);
}

int run_cases(int argc, char **argv, const struct test_case *cases, size_t count)
{
    start();
    int first = 1;
    for (; first < argc; first++) {
        if (strcmp(argv[first], "scattered") == 0)
            scatter();
        else if (strcmp(argv[first], "spinning") == 0)
            job.waits.oversubscribed = false;
        else
            break;
    }
    gathered = allocate(MOST_PES * sizeof *gathered);
    CHECK(first < argc);
    for (int i = first; i < argc; i++) {
        size_t found = 0;
        while (found < count && strcmp(cases[found].name, argv[i]) != 0)
            found++;
        CHECK(found < count);
        cases[found].run();
    }
    CHECK_OK(ism_world_finish(world, "finish"));
    return EXIT_SUCCESS;
}
