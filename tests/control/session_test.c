/* Two ends of a session, and between them a seeded network that delays each connection by any
 * number of bytes and cuts it at any byte. */
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "control/session.h"
#include "support/check.h"
#include "support/unit.h"

enum {
    PE,
    HUB,
    N_CABLES = 3,
    PAYLOAD_MAX = 700
};

struct cable {
    int ends[2]; /* the network's descriptors, towards each side; -1 without a connection */
    struct ism_session_connection *connections[2];
};

static struct world {
    uint64_t random;
    struct ism_session sessions[2];
    uint32_t sent[2];
    uint32_t received[2];
    struct cable cables[N_CABLES];
    size_t n_cuts;
    size_t n_retired;
} world;

static size_t size_of(uint32_t number)
{
    return (size_t)number * 37 % PAYLOAD_MAX;
}

static void send_next(int side)
{
    unsigned char payload[PAYLOAD_MAX];
    const uint32_t number = world.sent[side]++;
    memset(payload, (int)(number & 0xff), sizeof payload);
    ism_session_send(
        &world.sessions[side],
        (struct ism_control_message){ISM_MESSAGE_REPLY, number, side, payload, size_of(number)});
}

static enum ism_receipt receive_all(int side)
{
    struct ism_control_message message;
    enum ism_receipt receipt;
    while ((receipt = ism_session_receive(&world.sessions[side], &message)) == ISM_RECEIVED) {
        const uint32_t number = world.received[side]++;
        CHECK(message.id == number && message.value == !side && message.size == size_of(number));
        for (size_t i = 0; i < message.size; i++)
            CHECK_EQUAL(((const unsigned char *)message.data)[i], number & 0xff);
    }
    ism_session_flush(&world.sessions[side]);
    return receipt;
}

static struct ism_framed_socket plug(struct cable *cable, int side)
{
    int pair[2];
    CHECK(ism_socket_pair(pair) == 0);
    cable->ends[side] = pair[0];
    struct ism_framed_socket socket = ism_framed_socket_over(pair[1], 0);
    socket.over_ip = true;
    return socket;
}

static void unplug(struct cable *cable)
{
    ism_socket_close(cable->ends[PE]);
    ism_socket_close(cable->ends[HUB]);
    *cable = (struct cable){.ends = {-1, -1}};
}

static void dial(struct cable *cable)
{
    if (cable->ends[PE] >= 0 || receive_all(PE) != ISM_NOTHING_YET ||
        receive_all(HUB) != ISM_NOTHING_YET)
        return;
    for (int side = PE; side <= HUB; side++) {
        cable->connections[side] =
            ism_session_add(&world.sessions[side], plug(cable, side), side == PE);
        CHECK(cable->connections[side] != NULL);
    }
}

/* After a long silence, both kernels give the connection up. What was on its way is lost. */
static void cut(struct cable *cable)
{
    if (cable->ends[PE] < 0 || cable->connections[PE]->retired)
        return;
    for (int side = PE; side <= HUB; side++) {
        cable->connections[side]->silence = 60 * ISM_SECOND;
        cable->connections[side]->socket.was_reset = true; /* which a socket pair cannot be */
    }
    unplug(cable);
    world.n_cuts++;
}

static void retire(struct cable *cable)
{
    if (cable->ends[PE] >= 0 && cable->connections[PE]->confirmed &&
        cable->connections[PE]->sends) {
        ism_session_retire(&world.sessions[PE], cable->connections[PE]);
        world.n_retired++;
    }
}

/* False if there was nothing to carry. */
static bool carry(struct cable *cable, int from, size_t most)
{
    char bytes[4096];
    const ssize_t size = cable->ends[from] >= 0
                             ? recv(cable->ends[from], bytes, ism_min(most, sizeof bytes), MSG_PEEK)
                             : -1;
    if (size == 0)
        unplug(cable);
    const ssize_t taken =
        size > 0 ? send(cable->ends[!from], bytes, (size_t)size, MSG_NOSIGNAL) : 0;
    if (taken > 0)
        CHECK_EQUAL(recv(cable->ends[from], bytes, (size_t)taken, 0), taken);
    return taken > 0 || size == 0;
}

static void step(void)
{
    struct cable *cable = &world.cables[random_below(&world.random, N_CABLES)];
    const int side = (int)random_below(&world.random, 2);
    const size_t choice = random_below(&world.random, 100);
    if (choice < 8)
        send_next(side);
    else if (choice < 65)
        carry(cable, side, 1 + random_below(&world.random, choice % 2 != 0 ? 20 : 2000));
    else if (choice < 93)
        CHECK_EQUAL(receive_all(side), ISM_NOTHING_YET);
    else if (choice < 97)
        dial(cable);
    else if (choice < 99)
        cut(cable);
    else
        retire(cable);
}

static void settle(void)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (struct cable *cable = world.cables; cable < world.cables + N_CABLES; cable++) {
            dial(cable);
            for (int side = PE; side <= HUB; side++) {
                CHECK_EQUAL(receive_all(side), ISM_NOTHING_YET);
                moved |= carry(cable, side, SIZE_MAX);
            }
        }
    }
}

static void begin(uint64_t seed)
{
    world = (struct world){.random = seed};
    for (int i = 0; i < N_CABLES; i++)
        world.cables[i] = (struct cable){.ends = {-1, -1}};
    const struct ism_session_config config = {PAYLOAD_MAX, 30 * ISM_SECOND, .loop = -1};
    for (int side = PE; side <= HUB; side++) {
        struct ism_session *session = &world.sessions[side];
        ism_session_init(session);
        CHECK(ism_session_start(session, plug(world.cables, side), &config));
        world.cables[0].connections[side] = session->connections;
    }
}

static void close_all(void)
{
    for (int side = PE; side <= HUB; side++)
        ism_session_close(&world.sessions[side]);
    for (int i = 0; i < N_CABLES; i++)
        unplug(&world.cables[i]);
}

static void run(uint64_t seed)
{
    begin(seed);
    for (int i = 0; i < 5000; i++)
        step();
    settle();
    CHECK(world.n_cuts > 10 && world.n_retired > 0);
    for (int side = PE; side <= HUB; side++) {
        CHECK_EQUAL(world.received[side], world.sent[!side]);
        CHECK(world.sent[side] - world.sessions[side].first_kept < 32);
    }

    /* One end dies right after its last words. */
    const int dying = (int)(seed % 2);
    send_next(dying);
    ism_session_close(&world.sessions[dying]);
    for (struct cable *cable = world.cables; cable < world.cables + N_CABLES; cable++)
        while (cable->ends[PE] >= 0)
            CHECK(carry(cable, dying, SIZE_MAX));
    CHECK_EQUAL(receive_all(!dying), ISM_DISCONNECTED);
    CHECK_EQUAL(world.received[!dying], world.sent[dying]);
    close_all();
}

static void every_message_arrives_once_and_in_order(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++)
        run(seed);
}

/* They come on the first connection while the reader is busy with the second, which then ends. */
static void last_words_come_before_the_end(void **state)
{
    (void)state;
    begin(0);
    settle();
    send_next(HUB);
    CHECK(carry(&world.cables[1], HUB, SIZE_MAX));
    struct ism_control_message message;
    CHECK_EQUAL(ism_session_receive(&world.sessions[PE], &message), ISM_RECEIVED);
    world.received[PE]++;
    send_next(HUB);
    CHECK(carry(&world.cables[0], HUB, SIZE_MAX));
    unplug(&world.cables[1]);
    CHECK_EQUAL(receive_all(PE), ISM_DISCONNECTED);
    CHECK_EQUAL(world.received[PE], 2);
    close_all();
}

/* The hub resets the old connection once it has the new one, and the PE finds both at once. */
static void replacement_overrules_a_reset(void **state)
{
    (void)state;
    for (int is_replaced = 0; is_replaced <= 1; is_replaced++) {
        begin(0);
        dial(&world.cables[1]);
        if (is_replaced) {
            CHECK(carry(&world.cables[1], PE, SIZE_MAX));
            CHECK_EQUAL(receive_all(HUB), ISM_NOTHING_YET);
            CHECK(carry(&world.cables[1], HUB, SIZE_MAX));
        }
        world.cables[0].connections[PE]->socket.was_reset = true;
        unplug(&world.cables[0]);
        CHECK_EQUAL(receive_all(PE), is_replaced ? ISM_NOTHING_YET : ISM_DISCONNECTED);
        close_all();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_message_arrives_once_and_in_order),
                                       cmocka_unit_test(last_words_come_before_the_end),
                                       cmocka_unit_test(replacement_overrules_a_reset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
