/* Failover, on the simulated links of fabric.h.
 *
 *     network_protocol [RUNS [SEED]]    more runs with random cuts
 */
#include "network/fabric.h"
#include "support/check.h"
#include "support/unit.h"

enum {
    BLOCK = 100000,
    SECOND = FABRIC_STEPS_PER_SECOND
};

static unsigned long random_runs = 200;
static uint64_t first_seed = 1;

static struct memory {
    uint64_t counter;
    uint64_t flag;
    unsigned char block[BLOCK];
    unsigned char constant[BLOCK];
} memories[2];

/* What each PE is being sent, and has seen. */
static struct expectation {
    uint64_t added;
    uint64_t announced;
    uint64_t seen;
    size_t size;
} expected[2];

static unsigned n_links;
static void (*disturb)(void);
static uint64_t fault_seed;
static const unsigned char zeros[BLOCK];

#define PLACE(member) ism_place_at(FABRIC_REGION, offsetof(struct memory, member))
#define OK(call) CHECK_EQUAL(call, ISM_OK)

static bool is_all(const unsigned char *bytes, size_t size, unsigned char value)
{
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static unsigned char byte_of(uint64_t round)
{
    return (unsigned char)(round % 200 + 1);
}

/* A target takes its data the moment that it is announced, and erases it. Nothing may write there
 * again until the next round. */
static void take_block(int pe)
{
    CHECK_EQUAL(expected[pe].seen + 1, expected[pe].announced);
    CHECK(is_all(memories[pe].block, expected[pe].size, byte_of(++expected[pe].seen)));
    memset(memories[pe].block, 0, expected[pe].size);
}

static void observe(void)
{
    for (int pe = 0; pe < 2; pe++) {
        CHECK(memories[pe].counter <= expected[pe].added && memories[pe].flag <= 1);
        if (memories[pe].flag == 1)
            take_block(pe);
        memories[pe].flag = 0;
    }
    if (disturb != NULL)
        disturb();
}

static void open_job(unsigned links, uint64_t seed, void (*faults)(void))
{
    memset(memories, 0, sizeof memories);
    memset(expected, 0, sizeof expected);
    for (int pe = 0; pe < 2; pe++)
        memset(memories[pe].constant, 250 + pe, BLOCK);
    fabric_open(n_links = links, seed, (void *[]){&memories[0], &memories[1]}, sizeof memories[0]);
    fabric.observe = observe;
    disturb = faults;
    fault_seed = seed;
}

static struct ism_call call_to(int pe, bool nonblocking)
{
    return (struct ism_call){.name = "test", .pe = pe, .nonblocking = nonblocking};
}

static size_t any_size(uint64_t *seed)
{
    static const size_t most[] = {8, 2000, 30000, BLOCK};
    const size_t limit = most[random_below(seed, ISM_COUNT_OF(most))];
    return limit - random_below(seed, limit / 2);
}

static void take_message(int pe, size_t size)
{
    struct ism_message *message;
    while ((message = ism_net_receive(fabric.networks[pe], 1 - pe, 0)) == NULL)
        fabric_step();
    take_block(pe);
    CHECK(message->size == size && is_all(message->data, size, byte_of(expected[pe].seen)));
    ism_net_discard(fabric.networks[pe], message);
}

static const struct ism_atomic increment = {.op = ISM_ATOMIC_ADD, .width = 8, .operand = 1};

static void send_block(int pe, uint64_t *seed, unsigned char *source)
{
    struct ism_network *network = fabric.networks[1 - pe];
    const struct ism_call call = call_to(pe, random_below(seed, 2) == 0);
    const size_t size = expected[pe].size = any_size(seed);
    const size_t way = random_below(seed, 3);
    CHECK(memcmp(memories[pe].block, zeros, BLOCK) == 0);
    memset(source, byte_of(++expected[pe].announced), BLOCK);
    if (way == 0)
        OK(ism_net_put_signal(network, call, PLACE(block), source, size, PLACE(flag), &increment));
    else
        OK(ism_net_put(network, call, PLACE(block), source, size));
    if (way == 1) {
        OK(ism_net_fence(network, "fence"));
        OK(ism_net_put(network, call_to(pe, false), PLACE(flag), &(uint64_t){1}, 8));
    }
    const size_t message_size = any_size(seed);
    if (way == 2)
        OK(ism_net_send(network, call, 0, source, message_size));
    if (!call.nonblocking)
        memset(source, 0, BLOCK);
    if (way == 2)
        take_message(pe, message_size);
}

static void add_and_fetch(int pe, uint64_t *seed)
{
    static unsigned char copy[BLOCK];
    struct ism_network *network = fabric.networks[1 - pe];
    for (size_t i = random_below(seed, 4); i > 0; i--) {
        expected[pe].added++;
        OK(ism_net_atomic(network, call_to(pe, false), PLACE(counter), &increment, NULL));
    }
    const size_t size = any_size(seed);
    memset(copy, 0, size);
    OK(ism_net_get(network, call_to(pe, random_below(seed, 2) == 0), copy, PLACE(constant), size));
    OK(ism_net_fence(network, "fence"));
    uint64_t old = UINT64_MAX;
    expected[pe].added++;
    OK(ism_net_atomic(network, call_to(pe, random_below(seed, 2) == 0), PLACE(counter), &increment,
                      &old));
    OK(ism_net_quiet(network, call_to(ISM_ALL_PES, false)));
    CHECK(fabric.failure[0] == '\0');
    CHECK_EQUAL(old + 1, expected[pe].added);
    CHECK(is_all(copy, size, 250 + pe));
}

static void run_rounds(unsigned rounds, uint64_t seed)
{
    static unsigned char sources[2][BLOCK];
    for (unsigned round = 0; round < rounds; round++) {
        for (int pe = 0; pe < 2; pe++)
            send_block(pe, &seed, sources[pe]);
        for (int pe = 0; pe < 2; pe++) {
            add_and_fetch(pe, &seed);
            CHECK_EQUAL(expected[pe].seen, expected[pe].announced);
        }
    }
}

static enum ism_link_state state_of(int pe, unsigned link)
{
    struct ism_link_info links[ISM_MAX_LINKS];
    CHECK_EQUAL(fabric.networks[pe]->ops->links(fabric.networks[pe], 1 - pe, links), n_links);
    return links[link].state;
}

static void pass(uint64_t steps)
{
    while (steps-- > 0)
        fabric_step();
}

static bool is_at_rest(int pe)
{
    const struct ism_net *net = (struct ism_net *)fabric.networks[pe];
    return !net->watching && net->kept_bytes == 0;
}

/* With the cables mended, every link returns, nothing stays kept, and no timer runs. */
static void close_job(void)
{
    disturb = NULL;
    memset(fabric.cut_until, 0, sizeof fabric.cut_until);
    do
        pass(SECOND);
    while (!is_at_rest(0) || !is_at_rest(1));
    pass(3 * SECOND);
    for (int pe = 0; pe < 2; pe++) {
        for (unsigned link = 0; link < n_links; link++)
            CHECK_EQUAL(state_of(pe, link), ISM_LINK_UP);
        CHECK_EQUAL(memories[pe].counter, expected[pe].added);
        CHECK(memcmp(memories[pe].block, zeros, BLOCK) == 0);
        CHECK(ism_net_receive(fabric.networks[pe], 1 - pe, 0) == NULL);
    }
    CHECK(fabric.failure[0] == '\0');
    fabric_close();
}

static uint64_t cut_event;
static unsigned cut_cables; /* a set */

/* One cable for good, or both for a while. */
static void cut_at_event(void)
{
    if (fabric.events < cut_event)
        return;
    for (unsigned cable = 0; cable < 2; cable++)
        if ((cut_cables >> cable & 1) != 0)
            fabric.cut_until[cable] = cut_cables == 3 ? fabric.steps + 5 * SECOND : UINT64_MAX;
    disturb = NULL;
}

static void a_cut_at_every_point_loses_and_doubles_nothing(void **state)
{
    (void)state;
    enum {
        ROUNDS = 12
    };
    open_job(2, 1, NULL);
    run_rounds(ROUNDS, 1);
    const uint64_t events = fabric.events;
    assert_int_equal(fabric.warnings, 0);
    close_job();
    unsigned long blocked_writes = 0;
    for (cut_cables = 1; cut_cables <= 3; cut_cables++) {
        for (cut_event = 0; cut_event < events; cut_event++) {
            open_job(2, 1, cut_at_event);
            run_rounds(ROUNDS, 1);
            assert_true(cut_cables == 3 || fabric.warnings <= 1);
            close_job();
            blocked_writes += fabric.blocked_writes;
        }
    }
    printf("%lu points, %lu late writes\n", (unsigned long)events, blocked_writes);
    assert_true(events > 200 && blocked_writes > 0);
}

static void cut_at_random(void)
{
    if (random_below(&fault_seed, 4 * (size_t)SECOND) != 0)
        return;
    const size_t cable = random_below(&fault_seed, n_links);
    bool all_cut = true;
    for (unsigned i = 0; i < n_links; i++)
        all_cut &= i == cable || fabric.cut_until[i] > fabric.steps;
    if (!all_cut || random_below(&fault_seed, 4) == 0)
        fabric.cut_until[cable] = fabric.steps + random_below(&fault_seed, 6 * (size_t)SECOND);
}

static void random_cuts_lose_and_double_nothing(void **state)
{
    (void)state;
    unsigned long moves = 0;
    unsigned long late_packets = 0;
    for (uint64_t seed = first_seed; seed < first_seed + random_runs; seed++) {
        open_job(2 + seed % 2, seed, cut_at_random);
        run_rounds(100, seed);
        close_job();
        moves += fabric.warnings;
        late_packets += fabric.late_packets;
    }
    printf("%lu moves, %lu late packets\n", moves, late_packets);
    assert_true(moves > random_runs && late_packets > random_runs);
}

static uint64_t carried_by(unsigned link)
{
    struct ism_link_info links[ISM_MAX_LINKS];
    fabric.networks[0]->ops->links(fabric.networks[0], 1, links);
    return links[link].bytes_put + links[link].bytes_got;
}

static uint64_t steps_until(unsigned link, enum ism_link_state state)
{
    const uint64_t start = fabric.steps;
    while (state_of(0, link) != state)
        run_rounds(1, fabric.steps);
    return fabric.steps - start;
}

static void a_link_returns_however_late_and_does_not_flap(void **state)
{
    (void)state;
    open_job(2, 2, NULL);
    run_rounds(10, 2);
    uint64_t trial = 0;
    for (unsigned failures = 1; failures <= 3; failures++) {
        fabric.cut_until[1] = UINT64_MAX;
        assert_in_range(steps_until(1, ISM_LINK_DOWN), 0, 5 * SECOND);
        pass(failures == 1 ? 600 * SECOND : SECOND);
        assert_int_equal(fabric.warnings, failures);
        fabric.cut_until[1] = 0;
        steps_until(1, ISM_LINK_RETURNING);
        const uint64_t carried = carried_by(1);
        const uint64_t longer = steps_until(1, ISM_LINK_UP);
        assert_true(longer > trial);
        trial = longer;
        run_rounds(20, 3);
        assert_true(carried_by(1) > carried + BLOCK);
    }
    close_job();
}

static void a_call_that_names_the_link_fails(void **state)
{
    (void)state;
    char message[256] = "";
    static unsigned char copy[BLOCK];
    for (unsigned way = 0; way < 4; way++) {
        open_job(2, 4, NULL);
        run_rounds(3, 4);
        struct ism_network *network = fabric.networks[0];
        struct ism_call call = call_to(1, way % 2 == 0);
        call.on_link = true;
        fabric.cut_until[0] = UINT64_MAX;
        ism_log_capture(message, sizeof message);
        const enum ism_status first = way < 2
                                          ? ism_net_get(network, call, copy, PLACE(constant), BLOCK)
                                          : ism_net_put(network, call, PLACE(block), zeros, 100);
        const enum ism_status quiet = ism_net_quiet(network, call_to(ISM_ALL_PES, false));
        assert_int_equal(way == 1 ? first : quiet, ISM_ERR_NETWORK);
        assert_int_equal(way == 1 ? quiet : first, ISM_OK);
        assert_int_equal(ism_net_put(network, call, PLACE(block), zeros, 1), ISM_ERR_NETWORK);
        ism_log_capture(NULL, 0);
        assert_non_null(strstr(message, "link cable0 to PE 1 has failed"));
        call.link = 1;
        OK(ism_net_put(network, call, PLACE(block), zeros, BLOCK));
        run_rounds(3, 5);
        close_job();
    }
}

static void an_outage_ends_the_job_at_its_limit(void **state)
{
    (void)state;
    open_job(2, 6, NULL);
    run_rounds(3, 6);
    fabric.cut_until[0] = fabric.cut_until[1] = fabric.steps + 25 * SECOND;
    run_rounds(3, 7);
    const uint64_t start = fabric.steps;
    fabric.cut_until[0] = fabric.cut_until[1] = UINT64_MAX;
    uint64_t value;
    ism_net_get(fabric.networks[0], call_to(1, false), &value, PLACE(counter), sizeof value);
    assert_non_null(strstr(fabric.failure, "ISOMEM_OUTAGE_SECONDS=30"));
    assert_in_range(fabric.steps - start, 30 * SECOND, 38 * SECOND);
    fabric_close();
}

static void keeps_nothing(void)
{
    for (int pe = 0; pe < 2; pe++) {
        const struct ism_peer *peer = ((struct ism_net *)fabric.networks[pe])->all;
        CHECK(peer == NULL || peer->endpoints[0].n_kept <= peer->endpoints[0].backlog);
    }
}

static void accept_later(void)
{
    fabric.refuses_connections = fabric.steps < 10 * SECOND;
}

static void one_link_keeps_only_what_never_left(void **state)
{
    (void)state;
    open_job(1, 8, keeps_nothing);
    run_rounds(30, 8);
    close_job();

    open_job(1, 9, accept_later);
    accept_later();
    run_rounds(10, 9);
    assert_true(fabric.steps > 10 * SECOND);
    fabric.cut_until[0] = UINT64_MAX;
    OK(ism_net_put(fabric.networks[0], call_to(1, false), PLACE(block), zeros, 8));
    ism_net_quiet(fabric.networks[0], call_to(1, false));
    assert_non_null(strstr(fabric.failure, "link cable0 to PE 1 has failed"));
    fabric_close();
}

static size_t most_kept;

static void measure_kept(void)
{
    const struct ism_net *net = (struct ism_net *)fabric.networks[0];
    for (unsigned i = 0; i < n_links; i++)
        most_kept = ism_max(most_kept, net->peers[1]->endpoints[i].n_kept);
}

static void memory_for_replay_is_bounded(void **state)
{
    (void)state;
    open_job(2, 10, NULL);
    run_rounds(1, 10);
    disturb = measure_kept;
    fabric.cut_until[0] = fabric.cut_until[1] = fabric.steps + 25 * SECOND;
    pass(SECOND);
    for (int i = 0; i < 3 * ISM_MAX_KEPT; i++) {
        expected[1].added++;
        OK(ism_net_atomic(fabric.networks[0], call_to(1, false), PLACE(counter), &increment, NULL));
        fabric_step();
    }
    assert_in_range(most_kept, ISM_MAX_KEPT, ISM_MAX_KEPT + 2);
    close_job();
}

static const char *link_for_small_operations(int from, int to)
{
    struct ism_link_info links[ISM_MAX_LINKS];
    fabric.networks[from]->ops->links(fabric.networks[from], to, links);
    return ((struct ism_net *)fabric.networks[from])->peers[to]->best->link->device.name;
}

static void small_operations_take_the_near_adapter_or_take_turns(void **state)
{
    (void)state;
    open_job(2, 11, NULL);
    assert_string_equal(link_for_small_operations(0, 0), "cable0");
    assert_string_equal(link_for_small_operations(0, 1), "cable1");
    assert_string_equal(link_for_small_operations(1, 0), "cable1");
    fabric_close();

    open_job(2, 11, NULL);
    ((struct ism_net *)fabric.networks[0])->links[0].is_near = true;
    assert_string_equal(link_for_small_operations(0, 1), "cable0");
    fabric_close();
}

int main(int argc, char **argv)
{
    if (argc > 1)
        random_runs = strtoul(argv[1], NULL, 10);
    if (argc > 2)
        first_seed = strtoull(argv[2], NULL, 10);
    ism_log_set_level(ISM_LOG_ERROR);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_every_point_loses_and_doubles_nothing),
        cmocka_unit_test(random_cuts_lose_and_double_nothing),
        cmocka_unit_test(a_link_returns_however_late_and_does_not_flap),
        cmocka_unit_test(a_call_that_names_the_link_fails),
        cmocka_unit_test(an_outage_ends_the_job_at_its_limit),
        cmocka_unit_test(one_link_keeps_only_what_never_left),
        cmocka_unit_test(memory_for_replay_is_bounded),
        cmocka_unit_test(small_operations_take_the_near_adapter_or_take_turns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
