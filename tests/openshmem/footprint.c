/* Freed memory goes back to the system and comes again when needed, and isomem.h tells of it. */
#include <isomem.h>
#include <shmem.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/check.h"

#define MIB ((size_t)1 << 20)
#define LARGE (48 * MIB)

static isomem_heap_t heap(void)
{
    isomem_heap_t info;
    CHECK_EQUAL(isomem_heap_query(&info, sizeof info), 0);
    CHECK(info.used <= info.resident && info.resident <= info.capacity);
    return info;
}

/* As the kernel sees it. */
static bool is_resident(const char *address)
{
    unsigned char state = 0;
    const uintptr_t page = (uintptr_t)address & ~((uintptr_t)getpagesize() - 1);
    CHECK(mincore((void *)page, 1, &state) == 0);
    return state & 1;
}

static char *allocate_and_use(size_t size)
{
    char *block = shmem_malloc(size);
    CHECK(block != NULL && is_resident(block) && is_resident(block + size / 2));
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    shmem_char_p(block + size / 2, 5, next);
    shmem_barrier_all();
    CHECK_EQUAL(block[size / 2], 5);
    return block;
}

static void free_between_neighbours(void)
{
    char *before = shmem_malloc(1000);
    char *block = allocate_and_use(LARGE);
    char *after = shmem_malloc(1000);
    before[999] = after[0] = 6;
    CHECK_EQUAL(heap().used, LARGE + 1008 + 1008);
    const size_t peak = heap().resident;
    shmem_free(block);
    CHECK(!is_resident(block + LARGE / 2) && heap().resident <= peak - LARGE + 4 * MIB);
    CHECK(heap().used == 1008 + 1008 && before[999] == 6 && after[0] == 6);
}

static void free_in_pieces(void)
{
    char *pieces[LARGE / MIB];
    for (size_t i = 0; i < LARGE / MIB; i++)
        pieces[i] = shmem_malloc(MIB);
    for (size_t i = 0; i < LARGE / MIB; i++)
        shmem_free(pieces[i]);
    CHECK(!is_resident(pieces[10]));
}

static void shrink_and_grow(void)
{
    char *block = allocate_and_use(LARGE);
    block[99] = 7;
    CHECK(shmem_realloc(block, 100) == block && !is_resident(block + LARGE / 2));
    CHECK(shmem_realloc(block, LARGE) == block && is_resident(block + LARGE / 2));
    CHECK_EQUAL(block[99], 7);
}

static void loop(void)
{
    const int rounds = 40;
    int given_back = 0;
    for (int round = 0; round < rounds; round++) {
        shmem_free(allocate_and_use(LARGE));
        given_back += heap().resident < LARGE;
    }
    CHECK(given_back >= 1 && given_back < rounds / 2);
}

int main(void)
{
    isomem_heap_t info = {.used = 9};
    CHECK_EQUAL(isomem_heap_query(&info, sizeof info), -1);
    void (*const parts[])(void) = {free_between_neighbours, free_in_pieces, shrink_and_grow, loop};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        shmem_init();
        CHECK_EQUAL(isomem_heap_query(NULL, sizeof info), -1);
        CHECK(isomem_heap_query(&info, sizeof info.capacity) == 0 && info.used == 9);
        CHECK(info.capacity == heap().capacity && heap().used == 0);
        parts[i]();
        shmem_finalize();
    }
    return 0;
}
