#include "link_test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "bootstrap/rendezvous_info.h"
#include "core/heap.h"
#include "core/router.h"
#include "harness/harness.h"

#define CALL "isomem doctor"
#define BLOCK ISM_MIB
#define LATENCY_TIME (20 * ISM_MILLISECOND)
#define BANDWIDTH_TIME (100 * ISM_MILLISECOND)
#define TIME_TO_MEET (7 * ISM_SECOND)

enum {
    BLOCKS_IN_FLIGHT = 4
};

struct probe {
    struct link_order order;
    struct link_progress progress;
    struct ism_job job;
    struct ism_call call;
    void *remote;    /* symmetric */
    uint64_t *block; /* private */
};

static void tell(const struct probe *probe)
{
    send(STDIN_FILENO, &probe->progress, sizeof probe->progress, MSG_NOSIGNAL);
}

/* The shortest of many small gets. */
static enum ism_status time_round_trip(struct probe *probe)
{
    uint64_t word;
    uint64_t best = UINT64_MAX;
    /* The first opens the connection. */
    enum ism_status status =
        ism_get(&probe->job, probe->call, &word, probe->remote, 1, sizeof word);
    const uint64_t start = ism_now();
    for (uint64_t before = start, after; status == ISM_OK && before - start < LATENCY_TIME;
         before = after) {
        status = ism_get(&probe->job, probe->call, &word, probe->remote, 1, sizeof word);
        after = ism_now();
        best = after - before < best ? after - before : best;
    }
    probe->progress.result.round_trip = (double)best;
    return status;
}

static enum ism_status put_blocks(struct probe *probe, int count)
{
    struct ism_call call = probe->call;
    call.nonblocking = true;
    enum ism_status status = ISM_OK;
    for (int i = 0; status == ISM_OK && i < count; i++)
        status = ism_put(&probe->job, call, probe->remote, probe->block, BLOCK, 1);
    return status == ISM_OK ? ism_quiet(&probe->job, CALL, call.pe) : status;
}

static enum ism_status warm_up(struct probe *probe)
{
    bench_fill(probe->block, BLOCK, probe->order.side + 1);
    return put_blocks(probe, 1);
}

static enum ism_status time_puts(struct probe *probe)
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
    probe->progress.result.rate = (double)bytes / (double)elapsed;
    return ISM_OK;
}

static enum ism_status read_back(struct probe *probe)
{
    memset(probe->block, 0, BLOCK);
    return ism_get(&probe->job, probe->call, probe->block, probe->remote, BLOCK, 1);
}

/* The two sides take turns, and wait for each other on the control channel. So both see each step
 * end, and neither disturbs the other's measurement. */
static enum ism_status take_turns(struct probe *probe, enum link_fault fault,
                                  enum ism_status (*step)(struct probe *probe))
{
    enum ism_status status = ISM_OK;
    probe->progress.result.fault = fault;
    for (int side = 0; side < 2 && status == ISM_OK; side++) {
        tell(probe);
        if (side == probe->order.side)
            status = step(probe);
        if (status == ISM_OK)
            status = ism_control_allgather(probe->job.control, NULL, 0, NULL);
    }
    return status;
}

/* A firewall that has a range open for the data would shut out any other port. */
static void choose_port(struct ism_settings *settings)
{
    const struct ism_port_range range = settings->data_ports;
    for (int port = range.last; range.given && port >= range.first; port--) {
        const struct sockaddr_storage address = ism_address_everywhere((uint16_t)port);
        const int fd = ism_address_try_listen(&address);
        ism_socket_close(fd);
        if (fd >= 0) {
            snprintf(settings->session_address, sizeof settings->session_address, "%s",
                     ism_address_text(&address).text);
            return;
        }
    }
}

static enum ism_status start_job(struct probe *probe)
{
    struct link_order *order = &probe->order;
    if (order->side == 0) {
        static struct ism_settings settings;
        enum ism_status status = ism_settings_read(&settings);
        if (status == ISM_OK && !order->one_machine)
            choose_port(&settings);
        if (status == ISM_OK)
            status = ism_unique_id_create_for(&settings, order->one_machine, &order->id);
        if (status != ISM_OK)
            return status;
        probe->progress.id = order->id;
        tell(probe);
    }
    const struct ism_job_config config = {.boot = {.method = ISM_BOOT_UNIQUE_ID,
                                                   .pe = order->side,
                                                   .n_pes = 2,
                                                   .unique_id = &order->id,
                                                   .connect_time = TIME_TO_MEET},
                                          .heap_size = BLOCK};
    const enum ism_status status = ism_job_start(&probe->job, &config);
    if (status == ISM_ERR_TIMEOUT)
        probe->progress.result.fault = LINK_UNREACHABLE;
    if (status != ISM_OK)
        return status;
    /* Not through a team, whose exchange would take some other link. */
    probe->remote = ism_heap_take(&probe->job, CALL, ISM_REGION_HEAP, BLOCK, 4096);
    probe->block = doctor_resize(NULL, BLOCK, 1);
    return probe->remote != NULL ? ism_control_allgather(probe->job.control, NULL, 0, NULL)
                                 : ISM_ERR_NO_MEMORY;
}

static enum ism_status test(struct probe *probe)
{
    struct link_progress *progress = &probe->progress;
    struct ism_link_info links[ISM_MAX_LINKS];
    const int link = probe->order.link;
    probe->call = (struct ism_call){.name = CALL, .pe = 1 - probe->order.side};
    progress->has_started = true;
    progress->n_links = (int)ism_links(&probe->job, probe->call.pe, links);
    if (link >= progress->n_links) {
        /* The library explains it when it is asked to transfer, and ends the job. */
        progress->knows_cause = true;
        return take_turns(probe, LINK_UNREACHABLE, time_round_trip);
    }
    probe->call.on_link = true;
    probe->call.link = (uint8_t)link;
    progress->result.rdma = links[link].rdma;
    memcpy(progress->result.device, links[link].device, sizeof progress->result.device);

    enum ism_status status = take_turns(probe, LINK_SILENT, time_round_trip);
    if (status == ISM_OK)
        status = take_turns(probe, LINK_STALLS, warm_up);
    if (status == ISM_OK)
        status = take_turns(probe, LINK_STALLS, time_puts);
    if (status == ISM_OK)
        status = take_turns(probe, LINK_STALLS, read_back);
    if (status == ISM_OK)
        progress->result.fault = bench_holds(probe->block, BLOCK, probe->order.side + 1)
                                     ? LINK_WORKS
                                     : LINK_CHANGES_DATA;
    return status;
}

int link_test_serve(void)
{
    static struct probe probe;
    if (recv(STDIN_FILENO, &probe.order, sizeof probe.order, 0) != sizeof probe.order) {
        fputs("isomem doctor: " LINK_TEST_OPTION " is for the doctor's own use\n", stderr);
        return EXIT_FAILURE;
    }
    enum ism_status status = start_job(&probe);
    if (status == ISM_OK)
        status = test(&probe);
    probe.progress.knows_cause |= status != ISM_OK && status != ISM_ERR_PEER;
    tell(&probe);
    /* Closing the network would need every link. The barrier lets the other side tell too. */
    if (status == ISM_OK)
        ism_control_allgather(probe.job.control, NULL, 0, NULL);
    _exit(EXIT_SUCCESS);
}
