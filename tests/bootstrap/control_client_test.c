/* The calls of a channel, with threads as its PEs, and the spelling of addresses. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bootstrap/address.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/rendezvous_info.h"
#include "support/check.h"
#include "support/unit.h"

enum {
    N_READERS = 4,
    N_KEYS = 300
};

static struct ism_settings settings;

struct pe {
    struct ism_boot_config config;
    struct ism_control *control;
    pthread_t thread;
};

static void *open_pe(void *argument)
{
    struct pe *pe = argument;
    CHECK_EQUAL(ism_boot_open(&pe->config, &settings, &pe->control), ISM_OK);
    return NULL;
}

static void *close_pe(void *argument)
{
    CHECK_EQUAL(ism_control_close(((struct pe *)argument)->control), ISM_OK);
    return NULL;
}

static void on_all(struct pe *pes, int n_pes, void *(*body)(void *))
{
    for (int i = 0; i < n_pes; i++)
        assert_int_equal(pthread_create(&pes[i].thread, NULL, body, &pes[i]), 0);
    for (int i = 0; i < n_pes; i++)
        pthread_join(pes[i].thread, NULL);
}

static void open_job(struct pe *pes, int n_pes)
{
    static struct ism_unique_id id;
    assert_int_equal(ism_unique_id_create(&settings, &id), ISM_OK);
    for (int i = 0; i < n_pes; i++)
        pes[i].config = (struct ism_boot_config){
            .method = ISM_BOOT_UNIQUE_ID, .pe = i, .n_pes = n_pes, .unique_id = &id};
    on_all(pes, n_pes, open_pe);
}

static void check_value(struct ism_control *control, const char *key, uint64_t time,
                        const char *text)
{
    void *value = NULL;
    size_t size = SIZE_MAX;
    CHECK_EQUAL(ism_control_lookup(control, 0, key, time, &value, &size), ISM_OK);
    CHECK(size == strlen(text) && memcmp(value, text, size) == 0);
    free(value);
}

static void *read_keys(void *control)
{
    for (int i = 0; i < N_KEYS; i++) {
        char key[16];
        snprintf(key, sizeof key, "key %d", i);
        check_value(control, key, 0, key);
    }
    return NULL;
}

static void check_store(int n_pes)
{
    struct pe pes[2];
    open_job(pes, n_pes);
    struct ism_control *writer = pes[0].control;
    struct ism_control *reader = pes[n_pes - 1].control;
    void *value;
    size_t size;
    assert_int_equal(ism_control_lookup(reader, 0, "late", ISM_MILLISECOND, &value, &size),
                     ISM_ERR_TIMEOUT);
    assert_int_equal(ism_control_publish(writer, "late", "first", 5), ISM_OK);
    check_value(reader, "late", 1, "first");
    assert_int_equal(ism_control_publish(writer, "late", NULL, 0), ISM_OK);
    check_value(reader, "late", 1, "");

    pthread_t threads[N_READERS];
    for (int i = 0; i < N_READERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_keys, reader), 0);
    for (int i = 0; i < N_KEYS; i++) {
        char key[16];
        snprintf(key, sizeof key, "key %d", i);
        assert_int_equal(ism_control_publish(writer, key, key, strlen(key)), ISM_OK);
    }
    for (int i = 0; i < N_READERS; i++)
        pthread_join(threads[i], NULL);
    on_all(pes, n_pes, close_pe);
}

static void listener_waits_for_pe_0(void **state)
{
    (void)state;
    struct ism_unique_id id;
    assert_int_equal(ism_unique_id_create(&settings, &id), ISM_OK);
    struct ism_rendezvous_info meetings[2] = {{.listen_fd = -1}, {.listen_fd = -1}};
    for (int pe = 1; pe >= 0; pe--)
        assert_int_equal(ism_unique_id_open(&id, pe, false, &meetings[pe]), ISM_OK);
    assert_int_equal(meetings[1].listen_fd, -1);
    assert_true(meetings[0].listen_fd >= 0);
    ism_rendezvous_stop_listening(&meetings[0]);
}

static void store_of_one_pe(void **state)
{
    (void)state;
    check_store(1);
}

static void store_at_the_hub(void **state)
{
    (void)state;
    check_store(2);
}

static void limits_are_refused(void **state)
{
    (void)state;
    struct pe pe;
    open_job(&pe, 1);
    char message[256];
    char key[65] = {0};
    void *value;
    size_t size;
    ism_log_capture(message, sizeof message);
    memset(key, 'k', 63);
    assert_int_equal(ism_control_publish(pe.control, key, "", 0), ISM_OK);
    key[63] = 'k';
    assert_int_equal(ism_control_publish(pe.control, key, "", 0), ISM_ERR_LIMIT);
    assert_non_null(strstr(message, "longer than 63"));
    assert_int_equal(ism_control_publish(pe.control, "k", "", (16 << 20) + 1), ISM_ERR_LIMIT);
    assert_int_equal(ism_control_allgather(pe.control, key, 257, key), ISM_ERR_LIMIT);
    assert_int_equal(ism_control_lookup(pe.control, 1, "k", 1, &value, &size), ISM_ERR_INVALID);
    ism_log_capture(NULL, 0);
    close_pe(&pe);
}

static void socket_bound_in_advance_serves_twice(void **state)
{
    (void)state;
    struct ism_addresses any_port;
    assert_int_equal(ism_address_resolve("127.0.0.1:0", &any_port), ISM_OK);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(fd >= 0);
    assert_int_equal(bind(fd, (struct sockaddr *)any_port.list, sizeof(struct sockaddr_in)), 0);
    const struct sockaddr_storage bound = ism_address_of(fd);
    const struct ism_address_text address = ism_address_text(&bound);
    for (int round = 0; round < 2; round++) {
        struct pe pes[2] = {{.config = {ISM_BOOT_ADDRESS, 0, 2, address.text, .listen_fd = fd}},
                            {.config = {ISM_BOOT_ADDRESS, 1, 2, address.text, .listen_fd = 0}}};
        on_all(pes, 2, open_pe);
        on_all(pes, 2, close_pe);
    }
    assert_int_equal(close(fd), 0);
}

static void damaged_unique_id_is_invalid(void **state)
{
    (void)state;
    struct ism_unique_id id = {{0}};
    assert_false(ism_unique_id_is_valid(NULL));
    assert_false(ism_unique_id_is_valid(&id));
    assert_int_equal(ism_unique_id_create(&settings, &id), ISM_OK);
    assert_true(ism_unique_id_is_valid(&id));
    id.bytes[20] ^= 1;
    assert_false(ism_unique_id_is_valid(&id));
}

static void spellings_of_addresses(void **state)
{
    (void)state;
    static const char *const valid[] = {
        "host:80",         "tcp://10.0.0.1:80", " TCP://a-b.c_d:80 ",
        "tcp6://[::1]:80", "[fe80::1%eth0]:80", "tcp6://name:80"};
    static const char *const invalid[] = {
        "",      "host",    "host:", ":80",    "host:65536", "host:-1", "host:8x", "::1:80",
        "[::1]", "[::1:80", "[]:80", "a b:80", "udp://h:80", "tcp://",  NULL};
    for (size_t i = 0; i < ISM_COUNT_OF(valid); i++) {
        uint16_t port = 0;
        assert_true(ism_boot_address_is_valid(valid[i], &port));
        assert_int_equal(port, 80);
    }
    for (size_t i = 0; i < ISM_COUNT_OF(invalid); i++)
        assert_false(ism_boot_address_is_valid(invalid[i], &(uint16_t){0}));
}

int main(void)
{
    CHECK_EQUAL(ism_settings_parse(&settings, (char *[]){"SHMEM_UID_SOCK_IFNAME=lo", NULL}),
                ISM_OK);
    const struct CMUnitTest tests[] = {cmocka_unit_test(listener_waits_for_pe_0),
                                       cmocka_unit_test(store_of_one_pe),
                                       cmocka_unit_test(store_at_the_hub),
                                       cmocka_unit_test(limits_are_refused),
                                       cmocka_unit_test(socket_bound_in_advance_serves_twice),
                                       cmocka_unit_test(damaged_unique_id_is_invalid),
                                       cmocka_unit_test(spellings_of_addresses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
