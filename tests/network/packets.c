/* The packet parser, fed by a network that has no UCX behind it.
 *
 *     network_packets [ROUNDS [SEED]]    a longer fuzzing run, best in a build with ASan
 */
#include <string.h>

#include "support/check.h"
#include "support/unit.h"
#include "transport/ucx/internal.h"

enum {
    REGION = 3,
    REGION_SIZE = 40000,
    GUARD = 4096,
    SENDER = 1
};

static unsigned long fuzz_rounds = 20000;
static uint64_t fuzz_seed = 1;

struct target {
    struct ism_net *net;
    struct ism_endpoint *endpoint;
    char *memory; /* a guard lies on each side */
};

struct packet {
    struct {
        struct ism_packet_header common;
        struct ism_head head;
    } header;
    size_t header_size;
    size_t size;
    char data[2048];
};

/* What the target would send is dropped. */
static void drain(const struct target *target)
{
    for (struct ism_packet *packet; (packet = ism_net_next_packet(target->net)) != NULL;)
        ism_packet_finish(packet, true);
}

/* In buffers of the exact size, so that ASan sees any read past them. */
static const char *deliver(const struct target *target, const struct packet *packet)
{
    char *header = malloc(packet->header_size + 1);
    char *data = malloc(packet->size + 1);
    CHECK(header != NULL && data != NULL);
    const char *fault = ism_packet_accept(
        &target->net->links[0], memcpy(header + 1, &packet->header, packet->header_size),
        packet->header_size, memcpy(data + 1, packet->data, packet->size), packet->size);
    free(header);
    free(data);
    drain(target);
    return fault;
}

static struct packet empty_packet(const struct target *target)
{
    return (struct packet){
        .header.common = {.source = SENDER, .position = target->endpoint->received},
        .header_size = sizeof(struct ism_packet_header)};
}

static struct packet attached(const struct target *target, struct ism_head head,
                              const void *payload)
{
    struct packet packet = empty_packet(target);
    packet.header.head = head;
    packet.header_size += ism_head_size(head.record.kind);
    packet.size = ism_payload_size(&head.record);
    memcpy(packet.data, payload, packet.size);
    return packet;
}

static void add(struct packet *packet, struct ism_head head, const void *payload)
{
    packet->size =
        (size_t)(ism_record_write(packet->data + packet->size, &head, payload) - packet->data);
}

static struct ism_head head_of(enum ism_record_kind kind, unsigned region, size_t offset,
                               uint32_t size)
{
    return (struct ism_head){.record = {.kind = kind,
                                        .op = ISM_ATOMIC_ADD,
                                        .width = 8,
                                        .size = size,
                                        .place = ism_place_at(region, offset)}};
}

static struct target open_target(bool introduced)
{
    static const struct ism_network_config config;
    struct target target = {.net = ism_net_create(&config, 0, 2),
                            .memory = calloc(1, REGION_SIZE + 2 * GUARD)};
    CHECK(target.net != NULL && target.memory != NULL);
    target.memory += GUARD;
    struct ism_net *net = target.net;
    net->n_links = 1;
    ism_link_init(net, 0, &(struct ism_device){.name = "none", .end.family = AF_INET}, 0);
    net->links[0].address = (ucp_address_t *)"address";
    net->links[0].address_size = 8;
    assert_int_equal(ism_worker_address_create(net), ISM_OK);
    assert_int_equal(
        ism_net_expose(&net->base, REGION, (struct ism_span){target.memory, REGION_SIZE, true}),
        ISM_OK);
    target.endpoint = ism_peer_of(net, SENDER)->endpoints;
    if (introduced) {
        const struct packet worker_address =
            attached(&target, head_of(ISM_RECORD_WORKER_ADDRESS, 0, 0, net->worker_address_size),
                     net->worker_address);
        assert_null(deliver(&target, &worker_address));
    }
    return target;
}

static void close_target(const struct target *target)
{
    static const char zeros[GUARD];
    assert_memory_equal(target->memory - GUARD, zeros, GUARD);
    assert_memory_equal(target->memory + REGION_SIZE, zeros, GUARD);
    target->net->base.ops->close(&target->net->base, true);
    free(target->memory - GUARD);
}

static void expect_refusal(struct ism_head head, const char *words)
{
    const struct target target = open_target(true);
    struct packet packet = empty_packet(&target);
    add(&packet, head, "some bytes of payload");
    const char *fault = deliver(&target, &packet);
    assert_true(fault != NULL && strstr(fault, words) != NULL);
    close_target(&target);
}

static void bad_records_are_refused(void **state)
{
    (void)state;
    for (enum ism_record_kind kind = ISM_RECORD_PUT; kind <= ISM_RECORD_FETCH; kind++) {
        expect_refusal(head_of(kind, REGION, REGION_SIZE - 7, 8), "outside");
        expect_refusal(head_of(kind, REGION, SIZE_MAX - 7, 8), "outside");
        expect_refusal(head_of(kind, REGION - 1, 0, 8), "outside");
        expect_refusal(head_of(kind, ISM_MAX_REGIONS - 1, 0, 8), "outside");
    }
    expect_refusal(head_of(ISM_RECORD_UPDATE, REGION, 4, 8), "misaligned");
    expect_refusal(head_of(ISM_RECORD_UPDATE, REGION, 0, 4), "unknown atomic");
    expect_refusal(head_of(ISM_RECORD_REPLY, 0, 0, 8), "nothing that was asked");
    expect_refusal(head_of(ISM_RECORD_MESSAGE, 0, 0, 8), "too long");
    expect_refusal(head_of(ISM_RECORD_MESSAGE + 1, 0, 0, 8), "unknown record");
}

static void a_read_only_region_is_not_written(void **state)
{
    (void)state;
    static const char constants[16];
    for (enum ism_record_kind kind = ISM_RECORD_PUT; kind <= ISM_RECORD_FETCH; kind++) {
        const struct target target = open_target(true);
        const struct ism_span memory = {(char *)constants, sizeof constants, false};
        assert_int_equal(ism_net_expose(&target.net->base, REGION + 1, memory), ISM_OK);
        struct packet packet = empty_packet(&target);
        add(&packet, head_of(kind, REGION + 1, 0, 8), "8 bytes.");
        const char *fault = deliver(&target, &packet);
        if (kind == ISM_RECORD_GET)
            assert_null(fault);
        else
            assert_true(fault != NULL && strstr(fault, "read-only") != NULL);
        close_target(&target);
    }
}

static void a_stranger_is_refused(void **state)
{
    (void)state;
    const struct target target = open_target(false);
    struct packet packet = empty_packet(&target);
    add(&packet, head_of(ISM_RECORD_PUT, REGION, 0, 1), "x");
    assert_non_null(deliver(&target, &packet));
    packet.header.common.source = 2;
    assert_non_null(deliver(&target, &packet));
    assert_int_equal(target.memory[0], 0);
    close_target(&target);
}

static void packets_are_applied_in_their_order(void **state)
{
    (void)state;
    const struct target target = open_target(true);
    struct packet packets[3];
    for (size_t i = 0; i < 3; i++) {
        packets[i] = attached(&target, head_of(ISM_RECORD_PUT, REGION, REGION_SIZE - 3 + i, 3 - i),
                              &"aaabbbccc"[3 * i]);
        if (i > 0)
            packets[i].header.common.position =
                packets[i - 1].header.common.position + packets[i - 1].size;
    }
    assert_null(deliver(&target, &packets[2]));
    assert_null(deliver(&target, &packets[1]));
    assert_int_equal(target.memory[REGION_SIZE - 1], 0);
    assert_null(deliver(&target, &packets[0]));
    assert_memory_equal(target.memory + REGION_SIZE - 3, "abc", 3);
    assert_null(deliver(&target, &packets[0]));
    assert_memory_equal(target.memory + REGION_SIZE - 3, "abc", 3);
    packets[0].header.common.position = packets[2].header.common.position;
    assert_non_null(deliver(&target, &packets[0]));
    close_target(&target);
}

static void a_message_waits_for_earlier_ones(void **state)
{
    (void)state;
    const struct target target = open_target(true);
    struct ism_network *network = &target.net->base;
    static const struct ism_message_part parts[] = {{1, 1, 0}, {0, 2, 1}, {0, 2, 0}};
    for (size_t i = 0; i < 3; i++) {
        assert_null(ism_net_receive(network, SENDER, 0));
        struct ism_head head = head_of(ISM_RECORD_MESSAGE, 0, 0, 1);
        head.part = parts[i];
        const struct packet packet = attached(&target, head, &"cba"[i]);
        assert_null(deliver(&target, &packet));
    }
    for (size_t i = 0; i < 2; i++) {
        struct ism_message *message = ism_net_receive(network, SENDER, 0);
        assert_int_equal(message->size, 2 - i);
        assert_memory_equal(message->data, &"abc"[2 * i], 2 - i);
        ism_net_discard(network, message);
    }
    close_target(&target);
}

/* Valid, and often at the very end of the region. */
static struct ism_head random_head(const struct target *target, uint64_t *seed, uint64_t *messages)
{
    static char replies[200];
    const enum ism_record_kind kind = ISM_RECORD_PUT + random_below(seed, ISM_RECORD_MESSAGE);
    const bool atomic = kind == ISM_RECORD_UPDATE || kind == ISM_RECORD_FETCH;
    const uint32_t size =
        atomic ? 8 : 1 + random_below(seed, kind == ISM_RECORD_GET ? REGION_SIZE : sizeof replies);
    const size_t slack = random_below(seed, 2) * random_below(seed, REGION_SIZE - size + 1);
    struct ism_head head = head_of(kind, REGION, REGION_SIZE - size - slack / 8 * 8, size);
    if (kind == ISM_RECORD_REPLY)
        ism_endpoint_expect(target->endpoint, (struct ism_fetch){.dest = replies, .size = size});
    if (kind == ISM_RECORD_MESSAGE)
        head.part = (struct ism_message_part){.number = (*messages)++, .total = size};
    return head;
}

static void damage(struct packet *packet, uint64_t *seed)
{
    const bool header = packet->size == 0 || random_below(seed, 4) == 0;
    unsigned char *bytes = header ? (void *)&packet->header : (void *)packet->data;
    size_t *size = header ? &packet->header_size : &packet->size;
    if (*size == 0)
        return;
    const size_t at = random_below(seed, random_below(seed, 2) ? *size : ism_min(*size, 32));
    switch (random_below(seed, 8)) {
    case 0:
        *size = at;
        break;
    case 1:
    case 2:
        memset(bytes + at, 0xff, ism_min(*size - at, 4));
        break;
    case 3:
    case 4:
        bytes[at]++;
        break;
    default:
        bytes[at] ^= 1U << random_below(seed, 8);
    }
}

/* A session is a few sound packets, and then damaged ones until one is refused. */
static void fuzz(void **state)
{
    (void)state;
    char payload[200];
    memset(payload, 0x5a, sizeof payload);
    unsigned long refused = 0;
    for (unsigned long round = 0; round < fuzz_rounds; round++) {
        const struct target target = open_target(true);
        uint64_t messages = 0;
        const char *fault = NULL;
        for (int turn = 0; turn < 8 && fault == NULL; turn++) {
            struct packet packet = empty_packet(&target);
            const size_t records = random_below(&fuzz_seed, 6);
            if (records == 0)
                packet = attached(&target, random_head(&target, &fuzz_seed, &messages), payload);
            for (size_t i = 0; i < records; i++)
                add(&packet, random_head(&target, &fuzz_seed, &messages), payload);
            for (int i = 2; i < turn; i++)
                damage(&packet, &fuzz_seed);
            fault = deliver(&target, &packet);
            if (turn <= 2)
                assert_null(fault);
        }
        refused += fault != NULL;
        close_target(&target);
    }
    assert_true(refused > fuzz_rounds / 2);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        fuzz_rounds = strtoul(argv[1], NULL, 10);
    if (argc > 2)
        fuzz_seed = strtoull(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {cmocka_unit_test(bad_records_are_refused),
                                       cmocka_unit_test(a_stranger_is_refused),
                                       cmocka_unit_test(a_read_only_region_is_not_written),
                                       cmocka_unit_test(packets_are_applied_in_their_order),
                                       cmocka_unit_test(a_message_waits_for_earlier_ones),
                                       cmocka_unit_test(fuzz)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
