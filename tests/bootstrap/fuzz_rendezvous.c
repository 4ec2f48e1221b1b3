/* Feeds a listener and its hub damaged conversations, over socket pairs.
 *
 *     fuzz_rendezvous SEED ROUNDS
 *
 * With -DWITH_LIBFUZZER and clang's -fsanitize=fuzzer, libFuzzer makes the inputs instead. */
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "bootstrap/listener.h"
#include "config.h"
#include "support/check.h"

enum {
    N_PES = 2,
    INPUT_MAX = 4096
};

static const unsigned char secret[ISM_PROOF_SIZE] = "sixteen letters!";
static unsigned long n_admitted;
static unsigned long n_outcomes[ISM_JOB_FAILED + 1];

static void count_verdict(void *count, const struct ism_verdict *verdict)
{
    ++*(int *)count;
    n_outcomes[verdict->outcome]++;
}

static struct ism_hello hello_of(int pe)
{
    return (struct ism_hello){ISM_PROTOCOL_MAGIC, ISM_PROTOCOL_VERSION,
                              ISM_VERSION,        .pe = pe,
                              .n_pes = N_PES,     .proof_kind = ISM_PROOF_PLAIN};
}

static void settle(const struct ism_listener *listener)
{
    while (ism_loop_step(listener->loop, 1))
        ism_hub_advance(listener->hub);
}

/* Where the messages of a PE that has joined begin in an undamaged input. */
static const size_t introduction_size =
    2 * sizeof(struct ism_frame) + sizeof(struct ism_hello) + ISM_PROOF_SIZE;

/* A stranger sends the input in two pieces. If it gets in, PE 0 says the same as it does. */
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
    size = size < INPUT_MAX ? size : INPUT_MAX;
    int n_verdicts = 0;
    struct ism_rendezvous_info info = {.listen_fd = -1, .secret = {.kind = ISM_PROOF_PLAIN}};
    memcpy(info.secret.bytes, secret, ISM_SECRET_SIZE);
    struct ism_listener listener = {.loop = epoll_create1(0), .info = &info};
    listener.hub = ism_hub_create(N_PES, &(struct ism_hub_host){listener.loop, ISM_TELL_EVERY_PE,
                                                                &n_verdicts, count_verdict});
    int first[2] = {0};
    int stranger[2] = {0};
    CHECK(listener.hub != NULL && ism_socket_pair(first) == 0 && ism_socket_pair(stranger) == 0);
    const struct ism_hello hello = hello_of(0);
    ism_hub_admit(listener.hub, &hello, ism_framed_socket_over(first[1], 0),
                  (struct ism_process){0, -1});
    ism_listener_receive(&listener, stranger[1]);

    const size_t cut = size == 0 ? 0 : data[size / 2] % size;
    (void)send(stranger[0], data, cut, MSG_NOSIGNAL);
    settle(&listener);
    (void)send(stranger[0], data + cut, size - cut, MSG_NOSIGNAL);
    settle(&listener);
    if (ism_hub_missing(listener.hub) == 0) {
        n_admitted++;
        CHECK(memmem(data, size, secret, sizeof secret) != NULL);
        (void)send(first[0], data + introduction_size, size - introduction_size, MSG_NOSIGNAL);
    } else {
        CHECK_EQUAL(n_verdicts, 0);
    }
    settle(&listener);
    ism_socket_close(first[0]);
    ism_socket_close(stranger[0]);
    settle(&listener);
    CHECK(ism_hub_is_done(listener.hub) && n_verdicts == 1 && listener.n_pending == 0);
    ism_hub_destroy(listener.hub);
    close(listener.loop);
    return 0;
}

static void discard(int level, const char *message)
{
    (void)level, (void)message;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    ism_log_set_sink(discard);
    return 0;
}

#ifndef WITH_LIBFUZZER
static size_t add_frame(unsigned char *at, struct ism_frame frame, const void *payload)
{
    memcpy(at, &frame, sizeof frame);
    memcpy(at + sizeof frame, payload, frame.size);
    return sizeof frame + frame.size;
}

static size_t compose(unsigned char *input, uint64_t *seed)
{
    static const struct {
        enum ism_message_type type;
        uint32_t size;
    } requests[] = {{ISM_MESSAGE_GATHER, 8},
                    {ISM_MESSAGE_PUBLISH, ISM_KEY_SIZE + 20},
                    {ISM_MESSAGE_LOOKUP, ISM_KEY_SIZE},
                    {ISM_MESSAGE_CANCEL, ISM_KEY_SIZE},
                    {ISM_MESSAGE_STALLED, 8},
                    {ISM_MESSAGE_ANSWER, 30},
                    {ISM_MESSAGE_LEAVE, 0},
                    {ISM_MESSAGE_CLOSE, 0},
                    {ISM_MESSAGE_END_JOB, 0},
                    {ISM_MESSAGE_ABANDON, 0}};
    const struct ism_hello hello = hello_of(1);
    size_t size =
        add_frame(input, (struct ism_frame){ISM_MESSAGE_HELLO, sizeof hello, 0, 0}, &hello);
    size +=
        add_frame(input + size, (struct ism_frame){ISM_MESSAGE_PROOF, sizeof secret, 0, 0}, secret);
    for (size_t left = random_below(seed, 10); left > 0; left--) {
        const size_t kind = random_below(seed, 1 + random_below(seed, ISM_COUNT_OF(requests)));
        const unsigned char payload[128] = {(unsigned char)('a' + random_below(seed, 2))};
        const struct ism_frame frame = {requests[kind].type, requests[kind].size,
                                        (uint32_t)random_below(seed, 2),
                                        (int)random_below(seed, 2)};
        size += add_frame(input + size, frame, payload);
    }
    return size;
}

static size_t damage(unsigned char *input, size_t size, uint64_t *seed)
{
    static const int32_t edges[] = {0, 1, 2, -1, 257, 1025, 16384, INT32_MAX, INT32_MIN};
    const size_t at = random_below(seed, size - 4);
    switch (random_below(seed, 3)) {
    case 0:
        input[at] ^= (unsigned char)(1 << random_below(seed, 8));
        return size;
    case 1:
        memcpy(input + at / 4 * 4, &edges[random_below(seed, ISM_COUNT_OF(edges))], 4);
        return size;
    default:
        return at + 5;
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    LLVMFuzzerInitialize(&argc, &argv);
    uint64_t seed = strtoull(argv[1], NULL, 10);
    const unsigned long rounds = strtoul(argv[2], NULL, 10);
    for (unsigned long round = 0; round < rounds; round++) {
        unsigned char input[INPUT_MAX];
        size_t size = compose(input, &seed);
        for (size_t left = random_below(&seed, 4); left > 0; left--)
            size = damage(input, size, &seed);
        LLVMFuzzerTestOneInput(input, size);
    }
    /* The inputs must have reached both sides of the listener, and every way that a job can end. */
    CHECK(n_admitted > rounds / 10 && n_admitted < rounds);
    for (size_t i = 0; i < ISM_COUNT_OF(n_outcomes); i++)
        CHECK(n_outcomes[i] > 0);
    return 0;
}
#endif
