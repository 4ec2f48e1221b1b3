#include "network/harness.h"

#include <string.h>

#include "core/heap.h"

struct ism_job job;

void quiet(void)
{
    OK(ism_quiet(&job, "quiet", ISM_ALL_PES));
}

/* A socket orders nothing that ThreadSanitizer can see, but the network's lock does. */
static void meet_progress_thread(void)
{
    struct ism_link_info links[ISM_MAX_LINKS];
    CHECK(ism_links(&job, job.pe, links) > 0);
}

void barrier(void)
{
    char nothing;
    quiet();
    meet_progress_thread();
    OK(ism_control_allgather(job.control, &nothing, 0, &nothing));
    meet_progress_thread();
}

void *allocate(size_t size)
{
    void *block = ism_heap_take(&job, "allocate", ISM_REGION_HEAP, size, 64);
    CHECK(block != NULL);
    memset(block, 0, size);
    barrier();
    return block;
}

void *private_buffer(size_t size)
{
    void *buffer = malloc(size);
    CHECK(buffer != NULL);
    return buffer;
}

int next_pe(void)
{
    return (job.pe + 1) % job.n_pes;
}

int previous_pe(void)
{
    return (job.pe + job.n_pes - 1) % job.n_pes;
}

struct ism_call to(int pe)
{
    return (struct ism_call){.name = "test", .pe = pe, .by_network = true};
}

struct ism_call later_to(int pe)
{
    struct ism_call call = to(pe);
    call.nonblocking = true;
    return call;
}

struct ism_call on_any_link(int pe, uint64_t *seed)
{
    struct ism_link_info links[ISM_MAX_LINKS];
    struct ism_call call = random_below(seed, 2) == 0 ? to(pe) : later_to(pe);
    call.on_link = random_below(seed, 2) == 0;
    call.link = (uint8_t)random_below(seed, ism_links(&job, pe, links));
    return call;
}

void put_word(struct ism_call call, uint64_t *dest, uint64_t value)
{
    OK(ism_put_element(&job, call, dest, &value, sizeof value));
}

void fill(void *data, size_t size, uint64_t seed)
{
    for (size_t at = 0; at < size; at += 8) {
        const uint64_t word = random_next(&seed);
        if (size - at >= 8)
            memcpy((char *)data + at, &word, 8);
        else
            memcpy((char *)data + at, &word, size - at);
    }
}

bool is_filled(const void *data, size_t size, uint64_t seed)
{
    uint64_t differences = 0;
    for (size_t at = 0; at < size; at += 8) {
        const uint64_t expected = random_next(&seed);
        uint64_t word = expected;
        if (size - at >= 8)
            memcpy(&word, (const char *)data + at, 8);
        else
            memcpy(&word, (const char *)data + at, size - at);
        differences |= word ^ expected;
    }
    return differences == 0;
}

int run_scenarios(int argc, char **argv, const struct scenario *scenarios, size_t count)
{
    CHECK(argc > 1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    const struct ism_job_config config = {
        .heap_size = ISM_SIZE_UNSET, .share_globals = true, .wants_network = true};
    if (ism_job_start(&job, &config) != ISM_OK)
        return EXIT_FAILURE;
    for (int i = 1; i < argc; i++) {
        size_t found = 0;
        while (found < count && strcmp(scenarios[found].name, argv[i]) != 0)
            found++;
        CHECK(found < count);
        scenarios[found].run();
        barrier();
    }
    ism_job_stop(&job);
    return EXIT_SUCCESS;
}
