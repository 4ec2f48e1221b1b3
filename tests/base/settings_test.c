#include "support/unit.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/settings.h"
#include "base/text.h"
#include "support/check.h"

static struct ism_settings settings;
static char logged[4096];

static void keep_message(int level, const char *message)
{
    (void)level;
    snprintf(logged, sizeof logged, "%s", message);
}

static enum ism_status parse_two(const char *first, const char *second)
{
    char *const environment[] = {(char *)first, (char *)second, NULL};
    logged[0] = '\0';
    return ism_settings_parse(&settings, environment);
}

static enum ism_status parse(const char *variable)
{
    return parse_two(variable, NULL);
}

static void assert_logged(const char *text)
{
    if (strstr(logged, text) == NULL)
        fail_msg("'%s' is not in '%s'", text, logged);
}

static void defaults(void **state)
{
    (void)state;
    assert_int_equal(parse(NULL), ISM_OK);
    assert_int_equal(settings.symmetric_size, ISM_SIZE_UNSET);
    assert_int_equal(settings.traffic_class, 132);
    assert_int_equal(settings.service_level, 4);
    assert_int_equal(settings.pe, -1);
    assert_int_equal(settings.log_level, -1);
    assert_int_equal(settings.stall_time, 60 * ISM_SECOND);
    assert_int_equal(settings.timeout_time, 0);
    assert_true(settings.checks);
    assert_false(settings.debug);
    assert_false(settings.data_ports.given);
    assert_string_equal(logged, "");
}

static void sizes_as_people_write_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t size;
    } good[] = {{"0", 0},
                {"4096", 4096},
                {"100 bytes", 100},
                {"20m", 20971520},
                {"3.1M", 3250586},
                {".5m", 524288},
                {"20kk", 20480},
                {"1g", ISM_GIB},
                {"1.5G", 3 * ISM_GIB / 2},
                {"512MB", 512 * ISM_MIB},
                {" 2 GiB \r", 2 * ISM_GIB},
                {"1e3", 1000},
                {"+1T", 1024 * ISM_GIB}};
    static const char *const bad[] = {"",    "G",   "-1",   "1,5G", "1.2.3", "0x10",
                                      "nan", "inf", "12 x", "1 2",  "1e99",  "99999999T"};
    size_t size = 0;
    for (size_t i = 0; i < ISM_COUNT_OF(good); i++) {
        assert_true(ism_parse_size(good[i].text, &size));
        assert_int_equal(size, good[i].size);
    }
    for (size_t i = 0; i < ISM_COUNT_OF(bad); i++)
        if (ism_parse_size(bad[i], &size))
            fail_msg("'%s' was taken as %zu", bad[i], size);
}

static void blanks_and_case_do_not_matter(void **state)
{
    (void)state;
    assert_int_equal(parse_two("ISOMEM_CHECKS= Off ", "SHMEM_LOG_LEVEL=debug"), ISM_OK);
    assert_false(settings.checks);
    assert_int_equal(settings.log_level, ISM_LOG_DEBUG);
    assert_int_equal(parse_two("ISOMEM_CHECKS=Warn", "ISOMEM_TRACE=OFF"), ISM_OK);
    assert_int_equal(settings.checks, ISM_CHECKS_WARN);
    assert_string_equal(settings.trace_file, "");
    assert_int_equal(parse_two("ISOMEM_CHECKS=1", "ISOMEM_TRACE=0"), ISM_OK);
    assert_int_equal(settings.checks, ISM_CHECKS_ON);
    assert_string_equal(settings.trace_file, "");
    assert_int_equal(parse_two("ISOMEM_PORT_RANGE= 10 : 20", "ISOMEM_STALL_SECONDS=0.5 s"), ISM_OK);
    assert_true(settings.data_ports.given);
    assert_int_equal(settings.data_ports.first, 10);
    assert_int_equal(settings.data_ports.last, 20);
    assert_int_equal(settings.stall_time, ISM_SECOND / 2);
    assert_int_equal(parse_two("ISOMEM_LINKS= eth9 ", "ISOMEM_NPES="), ISM_OK);
    assert_string_equal(settings.links, "eth9");
    assert_int_equal(settings.n_pes, -1);
}

static void old_names_yield_to_new_ones(void **state)
{
    (void)state;
    assert_int_equal(parse_two("SMA_SYMMETRIC_SIZE=1k", "SMA_DEBUG="), ISM_OK);
    assert_int_equal(settings.symmetric_size, 1024);
    assert_true(settings.debug);
    assert_int_equal(parse_two("SMA_SYMMETRIC_SIZE=1k", "SHMEM_SYMMETRIC_SIZE=2k"), ISM_OK);
    assert_int_equal(settings.symmetric_size, 2048);
}

static void bad_values_get_the_accepted_forms(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"SMA_SYMMETRIC_SIZE=lots", "SMA_SYMMETRIC_SIZE='lots' is not valid; expected a size"},
        {"ISOMEM_NPES=16385", "a whole number from 1 to 16384"},
        {"ISOMEM_PE=1x", "a whole number from 0 to 16383"},
        {"ISOMEM_CHECKS=maybe", "on or off"},
        {"SHMEM_LOG_LEVEL=loud", "one of DEBUG, INFO, WARN, ERROR, FATAL"},
        {"ISOMEM_PORT_RANGE=20:10", "first:last"},
        {"ISOMEM_PORT_RANGE=1:65536", "first:last"},
        {"ISOMEM_TIMEOUT_SECONDS=5m", "seconds"}};
    for (size_t i = 0; i < ISM_COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i][0]), ISM_ERR_INVALID);
        assert_logged(cases[i][1]);
    }
}

static void bad_roce_values_fall_back(void **state)
{
    (void)state;
    assert_int_equal(parse_two("HCCL_RDMA_TC=130", "HCCL_RDMA_SL=7"), ISM_OK);
    assert_logged("a multiple of 4 from 0 to 255. Using 132");
    assert_int_equal(settings.traffic_class, 132);
    assert_int_equal(settings.service_level, 7);
}

static void mistyped_names_get_a_suggestion(void **state)
{
    (void)state;
    assert_int_equal(parse("ISOMEM_TIMEOUT_SECOND=5"), ISM_OK);
    assert_logged("did you mean ISOMEM_TIMEOUT_SECONDS?");
    assert_int_equal(parse("isomem_trace=x"), ISM_OK);
    assert_logged("did you mean ISOMEM_TRACE?");
    assert_int_equal(parse("ISOMEM_SYMMETRIC_SIZE=1g"), ISM_OK);
    assert_logged("did you mean SHMEM_SYMMETRIC_SIZE?");
    assert_int_equal(parse("ISOMEM_QQQQQQQQQQQQQQQQQQQ=1"), ISM_OK);
    assert_logged("`isomem info` lists them");
}

static void a_secret_is_never_printed(void **state)
{
    (void)state;
    char variable[2 * ISM_SETTING_TEXT_MAX];
    snprintf(variable, sizeof variable, "ISOMEM_JOB_KEY=hunter%01500d", 2);
    assert_int_equal(parse(variable), ISM_ERR_INVALID);
    assert_logged("at most 1023 characters");
    assert_null(strstr(logged, "hunter"));
}

/* Whatever is accepted lies in its range, and whatever is refused is explained. */
static void fuzz(void **state)
{
    (void)state;
    static const char *const pieces[] = {"0",  "1",  "7",  "65535", "99999999999999999999",
                                         "-",  "+",  ".",  "e",     ":",
                                         " ",  "\n", "k",  "G",     "s",
                                         "on", "|",  "%n", "\xff",  "="};
    size_t n_settings = 0;
    struct ism_setting_info info;
    while (ism_settings_describe(n_settings, &info))
        n_settings++;
    uint64_t seed = 1;
    for (int round = 0; round < 30000 && n_settings != 0; round++) {
        char buffer[2 * ISM_SETTING_TEXT_MAX];
        struct ism_text variable = ism_text_over(buffer, sizeof buffer);
        ism_settings_describe(random_below(&seed, n_settings), &info);
        ism_text_add(&variable, random_below(&seed, 20) != 0 ? "%s=" : "%s", info.name);
        for (size_t n = random_below(&seed, round % 100 == 0 ? 800 : 5); n > 0; n--)
            ism_text_add(&variable, "%s", pieces[random_below(&seed, ISM_COUNT_OF(pieces))]);
        if (parse(buffer) != ISM_OK)
            assert_logged("is not valid; expected");
        assert_true(settings.pe >= -1 && settings.pe < ISM_MAX_PES);
        assert_true(settings.traffic_class % 4 == 0 && settings.traffic_class < 256);
        assert_true(settings.data_ports.first <= settings.data_ports.last);
        assert_non_null(memchr(settings.links, '\0', sizeof settings.links));
    }
}

int main(void)
{
    ism_log_set_sink(keep_message);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(sizes_as_people_write_them),
        cmocka_unit_test(blanks_and_case_do_not_matter),
        cmocka_unit_test(old_names_yield_to_new_ones),
        cmocka_unit_test(bad_values_get_the_accepted_forms),
        cmocka_unit_test(bad_roce_values_fall_back),
        cmocka_unit_test(mistyped_names_get_a_suggestion),
        cmocka_unit_test(a_secret_is_never_printed),
        cmocka_unit_test(fuzz),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
