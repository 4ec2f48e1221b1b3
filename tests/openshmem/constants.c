/* Constants are symmetric wherever the linker puts them. builds.sh links this in many ways. */
#include <shmem.h>

#include "support/check.h"

enum {
    COUNT = 100000 /* with -mcmodel=medium, such arrays get segments of their own */
};

struct entry {
    const void *address;
    long value;
};

const long small[3] = {11, 22, 33};
const long large[COUNT] = {11, 22, 33, [COUNT - 1] = 44};
long result[COUNT] = {1};
long zeroed[COUNT];
/* The loader writes the addresses, so these are RELRO. */
const struct entry entries[2] = {{zeroed, 55}, {result, 66}};
const struct entry many_entries[COUNT] = {{zeroed, 55}, [COUNT - 1] = {result, 66}};

static void read_table(const long *table, size_t count, long last, int pe)
{
    CHECK(shmem_addr_accessible(table, pe));
    shmem_long_get(zeroed, table, count, pe);
    CHECK(zeroed[0] == 11 && zeroed[count - 1] == last);
    shmem_long_iget(zeroed, table, 1, 2, 2, pe);
    CHECK(zeroed[0] == 11 && zeroed[1] == 33);
    CHECK_EQUAL(shmem_long_g(&table[1], pe), 22);
    CHECK_EQUAL(shmem_long_atomic_fetch(&table[2], pe), 33);
    const long *theirs = shmem_ptr(table, pe);
    CHECK_EQUAL(theirs != NULL, shmem_ptr(zeroed, pe) != NULL);
    CHECK(theirs == NULL || theirs[count - 1] == last);

    shmem_barrier_all();
    shmem_long_broadcast(SHMEM_TEAM_WORLD, result, table, count, 0);
    CHECK(result[0] == 11 && result[count - 1] == last);
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, result, table, count);
    CHECK(result[0] == 11L * shmem_n_pes() && result[count - 1] == last * shmem_n_pes());
}

static void read_entry(const struct entry *entry, int pe)
{
    static const void *own_address;
    own_address = result;
    shmem_barrier_all();
    const void *their_address;
    shmem_getmem(&their_address, &own_address, sizeof their_address, pe);
    struct entry got;
    shmem_getmem(&got, entry, sizeof got, pe);
    CHECK(got.address == their_address && got.value == 66);
    CHECK_EQUAL(shmem_long_g(&entry->value, pe), 66);
}

int main(void)
{
    shmem_init();
    for (int pe = 0; pe < shmem_n_pes(); pe++) {
        read_table(small, 3, 33, pe);
        read_table(large, COUNT, 44, pe);
        read_entry(&entries[1], pe);
        read_entry(&many_entries[COUNT - 1], pe);
    }
    shmem_finalize();
    return 0;
}
