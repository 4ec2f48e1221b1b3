/* What a program's calls cost in packets, between two PEs with one TCP link. */
#include "network/harness.h"
#include "transport/ucx/internal.h"

enum {
    BLOCK = 32 << 10, /* too large for a batch */
    PUTS = 16
};

static __typeof__(ism_ucx.ucp_am_send_nbx) real_send;

/* Packets that ask for an acknowledgement. */
static struct requests {
    unsigned with_data;
    unsigned bare;
} requests;

static ucs_status_ptr_t count_and_send(ucp_ep_h endpoint, unsigned id, const void *header,
                                       size_t header_size, const void *data, size_t size,
                                       const ucp_request_param_t *param)
{
    const struct ism_packet_header *common = header;
    *(size != 0 ? &requests.with_data : &requests.bare) += common->wants_ack;
    return real_send(endpoint, id, header, header_size, data, size, param);
}

static struct requests put_and_quiet(char *block, int rounds, int puts_per_round)
{
    struct ism_net *net = ism_net_lock(job.network);
    requests = (struct requests){0};
    real_send = ism_ucx.ucp_am_send_nbx;
    ism_ucx.ucp_am_send_nbx = count_and_send;
    ism_net_unlock(net);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < puts_per_round; i++)
            OK(ism_put(&job, to(1), block, block, BLOCK, 1));
        quiet();
    }
    ism_net_lock(job.network);
    ism_ucx.ucp_am_send_nbx = real_send;
    const struct requests counted = requests;
    ism_net_unlock(net);
    return counted;
}

/* Each first round shows the library the program's habit. */
static void acknowledgements(void)
{
    char *block = allocate(BLOCK);
    if (job.pe != 0)
        return;
    put_and_quiet(block, 1, 1);
    const struct requests lone = put_and_quiet(block, PUTS, 1);
    CHECK_EQUAL(lone.with_data, PUTS);
    CHECK_EQUAL(lone.bare, 0);

    CHECK_EQUAL(put_and_quiet(block, 1, PUTS).with_data, 1);
    const struct requests streams = put_and_quiet(block, 2, PUTS);
    CHECK_EQUAL(streams.with_data, 0);
    CHECK_EQUAL(streams.bare, 2);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"acknowledgements", acknowledgements}};
    return run_scenarios(argc, argv, scenarios, ISM_COUNT_OF(scenarios));
}
