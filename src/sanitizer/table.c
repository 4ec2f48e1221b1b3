#include "sanitizer/table.h"

#include <search.h>
#include <stdlib.h>

#include "sanitizer/arena.h"

struct table_row {
    uint64_t key;
    uint32_t value;
};

static int compare_keys(const void *a, const void *b)
{
    const uint64_t left = ((const struct table_row *)a)->key;
    const uint64_t right = ((const struct table_row *)b)->key;
    return (left > right) - (left < right);
}

uint32_t *ism_table_value(void **tree, uint64_t key)
{
    const struct table_row wanted = {key, 0};
    struct table_row **found = tfind(&wanted, tree, compare_keys);
    if (found != NULL)
        return &(*found)->value;
    struct table_row *row = malloc(sizeof *row);
    if (row != NULL) {
        *row = wanted;
        if (tsearch(row, tree, compare_keys) != NULL)
            return &row->value;
    }
    free(row);
    ism_give_up("it is out of memory");
    return NULL;
}
