/* Built with -g and optimised, with the library linked in. */
#include "base/source.h"

#include <stdio.h>
#include <string.h>

#include "base/checks.h"
#include "base/log.h"
#include "support/unit.h"

static char last[1024];
static int messages;
static long table[100];

static void keep(int level, const char *message)
{
    (void)level;
    snprintf(last, sizeof last, "%s", message);
    messages++;
}

static ISM_NOINLINE const struct ism_source *here(void)
{
    return ism_source_of((uintptr_t)__builtin_return_address(0));
}

static void an_address_has_a_file_a_line_and_a_function(void **state)
{
    (void)state;
    const struct ism_source *source = here();
    assert_int_equal(source->line, __LINE__ - 1);
    assert_non_null(strstr(source->file, "tests/base/source_test.c"));
    assert_string_equal(source->function, __func__);
    assert_string_equal(ism_source_of(1)->text, "an unknown place");
    assert_string_equal(ism_source_in("/no/such file", 0x20)->text, "such file+0x20");
}

static void a_variable_has_a_name(void **state)
{
    (void)state;
    struct ism_source_variable variable;
    assert_true(ism_variable_at(&table[99], &variable));
    assert_string_equal(variable.name, "table");
    assert_int_equal(variable.offset, 99 * sizeof(long));
    assert_false(ism_variable_at(&variable, &variable));
}

static void a_mistake_is_refused_warned_of_or_ignored(void **state)
{
    (void)state;
    char expected[256];
    ism_log_set_sink(keep);
    assert_int_equal(ism_tolerate(ISM_CHECKS_OFF, "call: wrong"), ISM_OK);
    assert_int_equal(messages, 0);

    assert_int_equal(ism_tolerate(ISM_CHECKS_ON, "call: wrong"), ISM_ERR_INVALID);
    snprintf(expected, sizeof expected, "(called from source_test.c:%d in ", __LINE__ - 1);
    assert_non_null(strstr(last, "call: wrong; ISOMEM_CHECKS=warn would carry on"));
    assert_non_null(strstr(last, expected));

    for (int i = 0; i < 3; i++) {
        assert_int_equal(ism_tolerate(ISM_CHECKS_WARN, "call: wrong %d", i), ISM_OK);
        assert_int_equal(ism_tolerate(ISM_CHECKS_WARN, "call: wrong %d", i + 10), ISM_OK);
    }
    assert_int_equal(messages, 3);
    assert_non_null(strstr(last, "warning: call: wrong 10 (called from source_test.c:"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_has_a_file_a_line_and_a_function),
        cmocka_unit_test(a_variable_has_a_name),
        cmocka_unit_test(a_mistake_is_refused_warned_of_or_ignored)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
