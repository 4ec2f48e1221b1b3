/* A peer's last words are heard, however they fall among its messages and its end. */
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "bootstrap/address.h"
#include "control/framed_socket.h"
#include "control/socket.h"
#include "support/unit.h"

static void connect_over_loopback(struct ism_framed_socket *speaker,
                                  struct ism_framed_socket *hearer)
{
    struct ism_addresses addresses;
    int listen_fd;
    assert_int_equal(ism_address_resolve("127.0.0.1:0", &addresses), ISM_OK);
    assert_int_equal(ism_address_listen(&addresses, &listen_fd), ISM_OK);
    const struct sockaddr_storage address = ism_address_of(listen_fd);
    *speaker = ism_framed_socket_over(socket(AF_INET, SOCK_STREAM, 0), 0);
    assert_int_equal(
        connect(speaker->fd, (const struct sockaddr *)&address, ism_address_size(&address)), 0);
    setsockopt(speaker->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)); /* as a PE does */
    ism_socket_wait(listen_fd, POLLIN, 0);
    *hearer = ism_framed_socket_over(ism_socket_accept(listen_fd), 0);
    hearer->over_ip = true;
    ism_socket_keep_watch(hearer->fd);
    ism_socket_close(listen_fd);
}

/* Closing a socket with unread data resets its connection. */
static void check_fatal_signal(uint32_t before, uint32_t after, bool resets)
{
    struct ism_framed_socket speaker, hearer;
    connect_over_loopback(&speaker, &hearer);
    for (uint32_t id = 0; id <= before + after; id++) {
        if (id == before)
            assert_int_equal(send(speaker.fd, &(char){SIGABRT}, 1, MSG_OOB), 1);
        if (id < before + after)
            ism_framed_socket_send(
                &speaker, (struct ism_control_message){.type = ISM_MESSAGE_REPLY, .id = id});
    }
    if (resets) {
        ism_framed_socket_send(&hearer, (struct ism_control_message){.type = ISM_MESSAGE_QUERY});
        ism_socket_wait(speaker.fd, POLLIN, 0);
    }
    ism_framed_socket_close(&speaker);
    ism_socket_wait(hearer.fd, POLLRDHUP, 0);

    struct ism_control_message message;
    for (uint32_t id = 0; id < before + after; id++) {
        assert_int_equal(ism_framed_socket_receive(&hearer, &message), ISM_RECEIVED);
        assert_int_equal(message.id, id);
    }
    assert_int_equal(ism_framed_socket_receive(&hearer, &message), ISM_DISCONNECTED);
    assert_int_equal(hearer.error, 0);
    assert_int_equal(hearer.fatal_signal, SIGABRT);
    ism_framed_socket_close(&hearer);
}

static void fatal_signal_are_heard(void **state)
{
    (void)state;
    for (uint32_t before = 0; before < 3; before++) {
        for (uint32_t after = 0; after < 2; after++) {
            check_fatal_signal(before, after, false);
            check_fatal_signal(before, after, true);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fatal_signal_are_heard)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
