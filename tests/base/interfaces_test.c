/* The patterns that choose interfaces, on an invented host. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/interfaces.h"
#include "base/text.h"
#include "support/unit.h"

static struct ism_interface host[9];

static int invent_host(void **state)
{
    (void)state;
    static const char *const rows[][2] = {{"lo", "127.0.0.1"},       {"eth1", "10.1.0.5"},
                                          {"eth1:a", "10.1.128.5"},  {"eth10", "10.2.0.5"},
                                          {"docker0", "172.17.0.1"}, {"ib0", "192.168.0.5"},
                                          {"ib1", "fd00:1::5"}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        struct sockaddr_in four = {.sin_family = AF_INET};
        struct sockaddr_in6 six = {.sin6_family = AF_INET6};
        snprintf(host[i].name, sizeof host[i].name, "%s", rows[i][0]);
        if (inet_pton(AF_INET, rows[i][1], &four.sin_addr) == 1)
            memcpy(&host[i].address, &four, sizeof four);
        else if (inet_pton(AF_INET6, rows[i][1], &six.sin6_addr) == 1)
            memcpy(&host[i].address, &six, sizeof six);
    }
    return 0;
}

static void filters_choose_in_their_order(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", " lo eth1 eth1:a eth10 docker0 ib0 ib1"},
        {"eth1", " eth1 eth1:a"},
        {"eth1:a", " eth1:a"},
        {"eth", " eth1 eth1:a eth10"},
        {"=eth", ""},
        {"=ib0,eth", " ib0"},
        {" ib , lo ", " ib0 ib1 lo"},
        {"*0", " eth10 docker0 ib0"},
        {"ib[1-3]", " ib1"},
        {"ib:inet6", " ib1"},
        {"ib:INET4", " ib0"},
        {"^docker,lo", " eth1 eth1:a eth10 ib0 ib1"},
        {"^=docker,lo,eth1", " eth10 docker0 ib0 ib1"},
        {"^docker,^lo,^10.0.0.0/8", " ib0 ib1"},
        {"eth,^eth10", " eth1 eth1:a"},
        {"10.1.0.0/16", " eth1 eth1:a"},
        {"10.1.0.0/17", " eth1"},
        {"10.2.0.5", " eth10"},
        {"fd00::/16,0.0.0.0/1", " ib1 lo eth1 eth1:a eth10"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct ism_interface_filter filter;
        assert_int_equal(ism_interface_filter_parse("X", cases[i][0], false, host, &filter),
                         ISM_OK);
        char buffer[128];
        struct ism_text chosen = ism_text_over(buffer, sizeof buffer);
        for (int rank = 0; rank < ISM_MAX_PATTERNS; rank++)
            for (const struct ism_interface *each = host; each->name[0] != '\0'; each++)
                if (ism_interface_rank(&filter, each) == rank)
                    ism_text_add(&chosen, " %s", each->name);
        assert_string_equal(buffer, cases[i][1]);
    }
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const char *const mistakes[] = {",",      "eth0,",  "^",           "=",
                                           "eth0/8", "eth0=0", "10.0.0.0/33", "10.0.0/8",
                                           "eth0=x", ":inet4", "^eth0=2"};
    struct ism_interface_filter filter;
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        assert_int_equal(ism_interface_filter_parse("X", mistakes[i], true, host, &filter),
                         ISM_ERR_INVALID);
    assert_int_equal(ism_interface_filter_parse("X", "ib=3", false, host, &filter),
                     ISM_ERR_INVALID);
    assert_int_equal(ism_interface_filter_parse("X", "=ib0 = 3,lo", true, host, &filter), ISM_OK);
    assert_int_equal(filter.patterns[0].weight, 3);
    assert_int_equal(filter.patterns[1].weight, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(filters_choose_in_their_order),
                                       cmocka_unit_test(mistakes_are_refused)};
    return cmocka_run_group_tests(tests, invent_host, NULL);
}
