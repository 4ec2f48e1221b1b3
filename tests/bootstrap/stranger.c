/* Connects to a test's own rendezvous on loopback as something other than a proper PE.
 *
 *     stranger PORT KIND [NUMBER]
 */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "config.h"
#include "control/framed_socket.h"
#include "control/socket.h"
#include "pattern.h"
#include "support/check.h"

static struct sockaddr_in address = {.sin_family = AF_INET};

static int dial(void)
{
    const struct timespec pause = ism_timespec(2 * ISM_MILLISECOND);
    for (;;) {
        const int fd = socket(AF_INET, SOCK_STREAM, 0);
        /* From many addresses, or the kernel's search for a free port would take most time. */
        const struct sockaddr_in source = {
            .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK + (unsigned)fd % 200)};
        CHECK(fd >= 0 &&
              setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){1}, sizeof(int)) == 0);
        CHECK(bind(fd, (const struct sockaddr *)&source, sizeof source) == 0);
        if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
            return fd;
        CHECK_EQUAL(errno, ECONNREFUSED);
        close(fd);
        nanosleep(&pause, NULL);
    }
}

static int say(const void *data, size_t size)
{
    const int fd = dial();
    (void)send(fd, data, size, MSG_NOSIGNAL); /* the hub may hang up at any point */
    return fd;
}

static struct ism_control_message await_message(struct ism_framed_socket *socket,
                                                enum ism_message_type type)
{
    struct ism_control_message message = {0};
    while (ism_framed_socket_receive(socket, &message) == ISM_NOTHING_YET)
        ism_socket_wait(socket->fd, POLLIN, 0);
    CHECK_EQUAL(message.type, type);
    return message;
}

static void send_bytes(struct ism_framed_socket *socket, enum ism_message_type type,
                       const void *data, size_t size)
{
    ism_framed_socket_send(socket, (struct ism_control_message){type, 1, 0, data, size});
}

static struct ism_hello hello_of(int pe, int n_pes)
{
    return (struct ism_hello){ISM_PROTOCOL_MAGIC, ISM_PROTOCOL_VERSION, ISM_VERSION, .pe = pe,
                              .n_pes = n_pes};
}

static struct ism_framed_socket greet(struct ism_hello hello)
{
    struct ism_framed_socket socket = ism_framed_socket_over(dial(), ISM_MEMBER_PAYLOAD_MAX);
    send_bytes(&socket, ISM_MESSAGE_HELLO, &hello, sizeof hello);
    return socket;
}

static void print_refusal(struct ism_framed_socket socket)
{
    const struct ism_control_message message = await_message(&socket, ISM_MESSAGE_REFUSED);
    printf("%.*s\n", (int)message.size, (const char *)message.data);
    ism_framed_socket_close(&socket);
}

static _Noreturn void announce_and_stay(void)
{
    puts("in place");
    fflush(stdout);
    for (;;)
        pause();
}

/* Every kind of noise, and then that many connections that say nothing. */
static _Noreturn void pester(int n_silent)
{
    static const char request[] = "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n";
    const struct ism_frame frames[] = {{ISM_MESSAGE_HELLO, UINT32_MAX, 0, 0},
                                       {ISM_MESSAGE_HELLO, sizeof(struct ism_hello), 0, 0},
                                       {ISM_MESSAGE_HELLO, 0, 0, 0},
                                       {ISM_MESSAGE_END_JOB, 0, 0, 9},
                                       {ISM_MESSAGE_PROOF, 0, 0, 0}};
    close(dial());
    const int resetting = dial();
    setsockopt(resetting, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(resetting);
    say(request, strlen(request));
    say(frames, 5);
    say("\x16\x03\x01", 3);
    for (size_t i = 0; i < sizeof frames / sizeof frames[0]; i++)
        say(&frames[i], sizeof frames[i]);
    uint64_t seed = 1;
    uint64_t noise[4096];
    for (size_t i = 0; i < sizeof noise / sizeof noise[0]; i++)
        noise[i] = random_next(&seed);
    say(noise, sizeof noise);
    struct ism_framed_socket socket = greet(hello_of(-1, 2));
    for (int i = 0; i < n_silent; i++)
        dial();
    ism_framed_socket_close(&socket);
    announce_and_stay();
}

/* Listens in PE 0's place, and admits a PE without knowing the key. */
static void pose_as_hub(bool challenges)
{
    const int listen_fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listen_fd >= 0 && bind(listen_fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(listen(listen_fd, 1) == 0);
    struct ism_framed_socket socket =
        ism_framed_socket_over(accept(listen_fd, NULL, NULL), ISM_MEMBER_PAYLOAD_MAX);
    const unsigned char nonce[ISM_NONCE_SIZE] = {0};
    struct ism_admission admission = {0};
    await_message(&socket, ISM_MESSAGE_HELLO);
    if (challenges) { /* and hands the PE its own proof back */
        send_bytes(&socket, ISM_MESSAGE_CHALLENGE, nonce, sizeof nonce);
        const struct ism_control_message proof = await_message(&socket, ISM_MESSAGE_PROOF);
        CHECK(proof.data != NULL && proof.size == ISM_PROOF_SIZE);
        memcpy(admission.proof, proof.data, ISM_PROOF_SIZE);
    }
    send_bytes(&socket, ISM_MESSAGE_ADMITTED, &admission, sizeof admission);
    ism_framed_socket_close(&socket);
}

/* Plays all PEs but 0 through one exchange of a byte each, which a machine can do for thousands. */
static void play_crowd(int n_pes)
{
    CHECK(n_pes > 1);
    struct ism_framed_socket *sockets = calloc((size_t)n_pes, sizeof *sockets);
    CHECK(sockets != NULL);
    for (int pe = 1; pe < n_pes; pe++) {
        sockets[pe] = greet(hello_of(pe, n_pes));
        await_message(&sockets[pe], ISM_MESSAGE_ADMITTED);
    }
    for (int pe = 1; pe < n_pes; pe++) {
        const unsigned char part = byte_of(pe, 0);
        await_message(&sockets[pe], ISM_MESSAGE_WELCOME);
        send_bytes(&sockets[pe], ISM_MESSAGE_GATHER, &part, 1);
    }
    for (int pe = 1; pe < n_pes; pe++) {
        const struct ism_control_message all = await_message(&sockets[pe], ISM_MESSAGE_REPLY);
        CHECK(all.data != NULL && all.size == (size_t)n_pes);
        CHECK_EQUAL(((const unsigned char *)all.data)[n_pes - pe], byte_of(n_pes - pe, 0));
        send_bytes(&sockets[pe], ISM_MESSAGE_CLOSE, NULL, 0);
    }
    for (int pe = 1; pe < n_pes; pe++) {
        await_message(&sockets[pe], ISM_MESSAGE_FINISHED);
        ism_framed_socket_close(&sockets[pe]);
    }
    free(sockets);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3 || argc == 4);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons((uint16_t)strtol(argv[1], NULL, 10));
    const char *kind = argv[2];
    const int number = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;

    struct ism_hello hello = hello_of(1, 2);
    if (strcmp(kind, "pester") == 0) {
        pester(number);
    } else if (strcmp(kind, "crowd") == 0) {
        play_crowd(number);
    } else if (strcmp(kind, "hub") == 0) {
        pose_as_hub(number != 0);
    } else if (strcmp(kind, "protocol") == 0) {
        hello.protocol++;
        print_refusal(greet(hello));
    } else {
        CHECK(strcmp(kind, "version") == 0);
        snprintf(hello.version, sizeof hello.version, "99.1.0");
        print_refusal(greet(hello));
    }
    return 0;
}
