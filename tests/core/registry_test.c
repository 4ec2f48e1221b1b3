#include "support/unit.h"

#include "core/registry.h"
#include "support/check.h"

static char memory[1000];

static struct ism_span random_span(uint64_t *seed)
{
    return (struct ism_span){memory + random_below(seed, 900), 1 + random_below(seed, 100),
                             random_below(seed, 2) == 0};
}

static bool serves(struct ism_span region, struct ism_span range)
{
    return region.base <= range.base && range.base + range.size <= region.base + region.size &&
           (region.writable || !range.writable);
}

/* The regions overlap, nest and repeat. */
static void a_search_agrees_with_a_scan(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t seed = round;
        struct ism_registry registry;
        struct ism_span regions[100];
        ism_registry_init(&registry, 0);
        for (size_t count = 0; count < ISM_COUNT_OF(regions); count++) {
            char name[32];
            const struct ism_registered *region;
            snprintf(name, sizeof name, "%zu", count);
            regions[count] = random_span(&seed);
            assert_int_equal(ism_registry_add(&registry, "test", name, regions[count], 0, &region),
                             ISM_OK);
            for (int search = 0; search < 50; search++) {
                const struct ism_span range = random_span(&seed);
                bool exists = false;
                for (size_t i = 0; i <= count; i++)
                    exists |= serves(regions[i], range);
                region = ism_registry_find(&registry, range);
                assert_int_equal(region != NULL, exists);
                assert_true(region == NULL || serves(regions[region->number], range));
            }
        }
        ism_registry_clear(&registry);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_search_agrees_with_a_scan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
