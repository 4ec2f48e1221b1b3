#include "support/unit.h"

#include "base/handle.h"

static const struct ism_handle_kind apples = {.name = "apple"};
static const struct ism_handle_kind pears = {.name = "pear"};
static int objects[2 * ISM_HANDLES_PER_PAGE];

static void a_stale_or_foreign_handle_is_refused(void **state)
{
    (void)state;
    const uintptr_t first = ism_handle_create(&apples, NULL, &objects[0]);
    assert_ptr_equal(ism_handle_find(&apples, first)->object, &objects[0]);
    assert_null(ism_handle_find(&pears, first));
    assert_null(ism_handle_find(&apples, 0));
    assert_null(ism_handle_find(&apples, UINTPTR_MAX));
    assert_false(ism_handle_is_stale(first));
    ism_handle_drop(first);

    const uintptr_t second = ism_handle_create(&apples, NULL, &objects[1]);
    assert_null(ism_handle_find(&apples, first));
    assert_true(ism_handle_is_stale(first));
    ism_handle_drop(second);
}

static void mark(void *object)
{
    *(int *)object = 1;
}

static void an_owner_drops_only_its_own(void **state)
{
    (void)state;
    static uintptr_t handles[ISM_COUNT_OF(objects)];
    static const char owners[2];
    for (size_t i = 0; i < ISM_COUNT_OF(objects); i++)
        handles[i] = ism_handle_create(&pears, &owners[i % 2], &objects[i]);
    assert_int_equal(ism_handles_drop(&apples, &owners[1], mark), 0);
    assert_int_equal(ism_handles_drop(&pears, &owners[1], mark), ISM_COUNT_OF(objects) / 2);
    for (size_t i = 0; i < ISM_COUNT_OF(objects); i++) {
        assert_int_equal(objects[i], i % 2);
        assert_int_equal(ism_handle_find(&pears, handles[i]) == NULL, i % 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stale_or_foreign_handle_is_refused),
                                       cmocka_unit_test(an_owner_drops_only_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
