#include "matrix.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "collective/collective.h"
#include "collective/memory.h"
#include "core/router.h"
#include "harness/harness.h"

#define CALL "isomem doctor"
#define BLOCK ISM_MIB
#define LATENCY_TIME (20 * ISM_MILLISECOND)
#define BANDWIDTH_TIME (100 * ISM_MILLISECOND)

enum {
    BLOCKS_IN_FLIGHT = 4
};

struct probe {
    struct ism_job *job;
    struct ism_call call;
    void *remote;    /* symmetric; only the one host that is testing this one uses it */
    uint64_t *block; /* private */
};

int first_pe_of_host(const struct ism_job *job, int host)
{
    int pe = 0;
    while (job->host_of[pe] != host)
        pe++;
    return pe;
}

/* The shortest of many small gets. */
static enum ism_status time_round_trip(const struct probe *probe, double *nanoseconds)
{
    uint64_t best = UINT64_MAX;
    const uint64_t start = ism_now();
    for (uint64_t before = start, after; before - start < LATENCY_TIME; before = after) {
        uint64_t word;
        const enum ism_status status =
            ism_get(probe->job, probe->call, &word, probe->remote, 1, sizeof word);
        if (status != ISM_OK)
            return status;
        after = ism_now();
        best = after - before < best ? after - before : best;
    }
    *nanoseconds = (double)best;
    return ISM_OK;
}

static enum ism_status put_blocks(const struct probe *probe, int count)
{
    struct ism_call call = probe->call;
    call.nonblocking = true;
    enum ism_status status = ISM_OK;
    for (int i = 0; status == ISM_OK && i < count; i++)
        status = ism_put(probe->job, call, probe->remote, probe->block, BLOCK, 1);
    return status == ISM_OK ? ism_quiet(probe->job, CALL, call.pe) : status;
}

static enum ism_status time_puts(const struct probe *probe, double *rate)
{
    const uint64_t start = ism_now();
    uint64_t elapsed = 0;
    size_t bytes = 0;
    for (; elapsed < BANDWIDTH_TIME; elapsed = ism_now() - start) {
        const enum ism_status status = put_blocks(probe, BLOCKS_IN_FLIGHT);
        if (status != ISM_OK)
            return status;
        bytes += BLOCKS_IN_FLIGHT * BLOCK;
    }
    *rate = (double)bytes / (double)elapsed;
    return ISM_OK;
}

/* The data differs by sender and link, so that an earlier test's cannot pass for this one's. */
static enum ism_status test_link(const struct probe *probe, struct link_result *result)
{
    const int seed = probe->job->pe * ISM_MAX_LINKS + result->link;
    bench_fill(probe->block, BLOCK, seed);
    enum ism_status status = put_blocks(probe, 1); /* opens the connection */
    if (status == ISM_OK)
        status = time_round_trip(probe, &result->round_trip);
    if (status == ISM_OK)
        status = time_puts(probe, &result->rate);
    memset(probe->block, 0, BLOCK);
    if (status == ISM_OK)
        status = ism_get(probe->job, probe->call, probe->block, probe->remote, BLOCK, 1);
    result->correct = bench_holds(probe->block, BLOCK, seed);
    return status;
}

static enum ism_status test_host(struct probe *probe, int host, struct host_report *own)
{
    const int pe = first_pe_of_host(probe->job, host);
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = ism_links(probe->job, pe, links);
    for (size_t link = 0; link < count; link++) {
        probe->call =
            (struct ism_call){.name = CALL, .pe = pe, .on_link = true, .link = (uint8_t)link};
        struct link_result result = {.to = host, .link = (int)link, .rdma = links[link].rdma};
        memcpy(result.device, links[link].device, sizeof result.device);
        const enum ism_status status = test_link(probe, &result);
        if (status != ISM_OK)
            return status;
        own->links = doctor_resize(own->links, own->n_links + 1, sizeof result);
        own->links[own->n_links++] = result;
        if (!result.correct)
            findings_add(&own->findings, SEVERITY_PROBLEM, "link",
                         "leave it out with ISOMEM_LINKS, and have its NIC and cable examined",
                         "data sent over %s to host %d came back changed", result.device, host);
    }
    return ISM_OK;
}

/* In round r, the hosts h and h ^ r test each other in turn. So every pair meets once, the rounds
 * grow only with the number of hosts, and no host is in two tests at a time. */
static enum ism_status test_pairs(struct ism_team *world, struct probe *probe,
                                  struct host_report *own)
{
    const struct ism_job *job = probe->job;
    const int host = job->host_of[job->pe];
    const bool speaks = first_pe_of_host(job, host) == job->pe;
    int rounds = 1;
    while (rounds < job->n_hosts)
        rounds *= 2;
    for (int turn = 2; turn < 2 * rounds; turn++) {
        const int partner = host ^ (turn / 2);
        enum ism_status status = ISM_OK;
        if (speaks && partner < job->n_hosts && (host > partner) == turn % 2)
            status = test_host(probe, partner, own);
        if (status == ISM_OK)
            status = ism_barrier(world, CALL);
        if (status != ISM_OK)
            return status;
    }
    return ISM_OK;
}

enum ism_status matrix_measure(struct ism_team *world, struct host_report *own)
{
    struct probe probe = {.job = ism_team_job(world)};
    const struct ism_allocation_request request = {
        .heap = ISM_REGION_HEAP, .size = BLOCK, .alignment = 4096};
    enum ism_status status = ism_allocate(world, CALL, &request, &probe.remote);
    if (status != ISM_OK)
        return status;
    probe.block = doctor_resize(NULL, BLOCK, 1);
    status = test_pairs(world, &probe, own);
    free(probe.block);
    return status == ISM_OK ? ism_free(world, CALL, probe.remote) : status;
}
