/* The pairing of links, and the names of hosts in messages. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/host_names.h"
#include "base/numbers.h"
#include "support/check.h"
#include "support/unit.h"
#include "transport/network.h"
#include "transport/pairing.h"

/* Words such as "t10.0.0.1": TCP, RoCE or InfiniBand; a capital has routes, and "-" is down. */
static size_t read_ends(const char *words, uint32_t machine, struct ism_link_end *ends)
{
    size_t count = 0;
    char word[48];
    for (int length; sscanf(words, "%47s%n", word, &length) == 1; words += length, count++) {
        struct ism_link_end *end = &ends[count];
        *end = (struct ism_link_end){.machine = machine,
                                     .up = word[0] != '-',
                                     .kind = strchr("rR", word[0]) != NULL ? ISM_LINK_ROCE
                                             : word[0] == 'i'              ? ISM_LINK_INFINIBAND
                                                                           : ISM_LINK_TCP,
                                     .routes = word[0] < 'a' ? ISM_ROUTES_OF_DEVICE : 0,
                                     .position = (uint8_t)count};
        const bool six = strchr(word, ':') != NULL;
        end->prefix_bits = six ? 64 : 24;
        if (inet_pton(six ? AF_INET6 : AF_INET, word + 1, end->address) == 1)
            end->family = six ? AF_INET6 : AF_INET;
    }
    return count;
}

static void links_pair_by_what_reaches(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"t10.1.0.1 t10.2.0.1", "t10.2.0.2 t10.1.0.2", " 0-1 1-0"},
        {"t10.1.0.1 t10.1.0.2", "t10.1.0.3 t10.1.0.4", " 0-0 1-1"},
        {"t127.0.0.1 t172.17.0.1 t10.1.0.1", "t127.0.0.1 t172.17.0.1 t10.1.0.2", " 2-2"},
        {"T10.1.0.1 T10.2.0.1", "T10.3.0.1 T10.4.0.1", " 0-0 1-1"},
        {"t192.168.0.1 T10.1.0.1", "T10.3.0.1", " 1-0"},
        {"t10.1.0.1 T10.2.0.1", "t10.1.0.2 t10.4.0.1", " 0-0"},
        {"t10.1.0.1", "T10.2.0.1", ""},
        {"T10.1.0.1", "Tfd00::1", ""},
        {"t10.1.0.1", "r10.1.0.2", ""},
        {"r10.1.0.1 r10.2.0.1", "r10.2.0.2", " 1-0"},
        {"r10.1.0.1 r", "r10.1.0.2 r", " 0-0"},
        {"r r", "r r", " 0-0 1-1"},
        {"- R10.2.0.1 R10.3.0.1", "R10.4.0.1 - R10.6.0.1", " 2-2"},
        {"- ife80::1 ife80::2", "ife80::3 - ife80::4", " 2-2"},
        {"- ife80::1", "ife80::3", " 1-0"},
        {"ifd01::1 ifd02::1", "ifd02::2 ifd01::2", " 0-1 1-0"},
    };
    for (size_t i = 0; i < ISM_COUNT_OF(cases); i++) {
        struct ism_link_end first[ISM_MAX_LINKS];
        struct ism_link_end second[ISM_MAX_LINKS];
        const size_t n_first = read_ends(cases[i][0], 1, first);
        const size_t n_second = read_ends(cases[i][1], 2, second);
        struct ism_link_pair forth[ISM_MAX_LINKS];
        struct ism_link_pair back[ISM_MAX_LINKS];
        const size_t count = ism_links_pair(first, n_first, second, n_second, true, forth);
        assert_int_equal(ism_links_pair(second, n_second, first, n_first, false, back), count);
        char buffer[64];
        struct ism_text pairs = ism_text_over(buffer, sizeof buffer);
        for (size_t k = 0; k < count; k++) {
            ism_text_add(&pairs, " %u-%u", forth[k].ours, forth[k].theirs);
            assert_true(forth[k].ours == back[k].theirs && forth[k].theirs == back[k].ours);
        }
        assert_string_equal(buffer, cases[i][2]);
    }
}

static void check_named(const char *message, const char *suffix)
{
    char buffer[256];
    char expected[256];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    ism_add_with_host_names(&text, message, NULL);
    snprintf(expected, sizeof expected, "%s%s", message, suffix);
    assert_string_equal(buffer, expected);
}

static void messages_name_hosts(void **state)
{
    (void)state;
    struct ism_host_name names[] = {{"h1"}, {"h2"}};
    struct ism_host_names job = {4, (const int[]){0, 0, 1, 1}, names, {"h1"}, NULL};
    struct ism_host_names local_job = {.n_pes = 3, .own = {"h1"}};
    check_named("PE 2 died", "");
    ism_host_names_list(&job);
    check_named("", "");
    check_named("PE 2 died, and PE 2 stays dead", " [h2: PE 2]");
    check_named("PE 2 died [h2: PE 2]", "");
    check_named("report:\n    PEs 0-1, 3: waiting", " [h1: PEs 0-1; h2: PE 3]");
    check_named("rank 3, 1 byte", " [h2: rank 3]");
    check_named("PE 3 is out of range: it has PEs 0 to 1, PEs 0..1, PE 4, TYPE 1, PE -1", "");
    ism_host_names_list(&local_job);
    check_named("PE 1, PE 2 and PE 3", " [h1: PE 1; h2: PE 3]");
    ism_host_names_unlist(&job);
    check_named("PE 1", "");
    ism_host_names_unlist(&local_job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(links_pair_by_what_reaches),
                                       cmocka_unit_test(messages_name_hosts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
