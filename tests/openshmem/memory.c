/* Allocation under its new and old names, and pointers to other PEs' memory. */
#include "suite.h"

/* The block is aligned, and symmetric to its last byte. */
static void check_block(unsigned char *block, size_t size, size_t alignment)
{
    CHECK(block != NULL && (uintptr_t)block % alignment == 0);
    shmem_uchar_p(&block[size - 1], (unsigned char)(me + 1), next);
    shmem_barrier_all();
    CHECK_EQUAL(block[size - 1], previous + 1);
}

static void try_allocation(void *(*allocate)(size_t), void *(*align)(size_t, size_t),
                           void *(*resize)(void *, size_t), void (*release)(void *))
{
    unsigned char pattern[100];
    fill(pattern, sizeof pattern, me, 0);
    unsigned char *block = resize(NULL, sizeof pattern);
    unsigned char *neighbour = allocate(1);
    check_block(block, sizeof pattern, 64);
    check_block(neighbour, 1, 64);
    memcpy(block, pattern, sizeof pattern);
    static const size_t sizes[] = {101, 5000, 3000000, 200};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        block = resize(block, sizes[i]);
        check_block(block, sizes[i], 64);
        CHECK(memcmp(block, pattern, sizeof pattern) == 0);
    }
    CHECK(resize(block, 0) == NULL);
    release(neighbour);

    for (size_t alignment = 8; alignment <= 2 << 20; alignment *= 8) {
        block = align(alignment, 3);
        check_block(block, 3, alignment < 64 ? 64 : alignment);
        release(block);
    }
    /* These need no other PE. */
    if (me == 0) {
        CHECK(allocate(0) == NULL && align(64, 0) == NULL && resize(NULL, 0) == NULL);
        release(NULL);
    }
}

/* Calls rather than addresses, so that the check of coverage sees each routine when it runs. */
#define CALLERS(age, allocate, align, resize, release)                                             \
    static void *age##_allocate(size_t size)                                                       \
    {                                                                                              \
        return allocate(size);                                                                     \
    }                                                                                              \
    static void *age##_align(size_t alignment, size_t size)                                        \
    {                                                                                              \
        return align(alignment, size);                                                             \
    }                                                                                              \
    static void *age##_resize(void *block, size_t size)                                            \
    {                                                                                              \
        return resize(block, size);                                                                \
    }                                                                                              \
    static void age##_release(void *block)                                                         \
    {                                                                                              \
        release(block);                                                                            \
    }
CALLERS(new, shmem_malloc, shmem_align, shmem_realloc, shmem_free)
CALLERS(old, shmalloc, shmemalign, shrealloc, shfree)

static void try_zeroed_reuse(void)
{
    enum {
        SIZE = 70000
    };
    testing("calloc");
    unsigned char *block =
        shmem_malloc_with_hints(SIZE, SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE);
    check_block(block, SIZE, 64);
    memset(block, 0xff, SIZE);
    shmem_free(block);
    block = shmem_calloc(SIZE / 7, 7);
    CHECK_EQUAL(shmem_uchar_g(&block[SIZE - 1], next), 0);
    for (size_t i = 0; i < SIZE; i++)
        CHECK_EQUAL(block[i], 0);
    shmem_free(block);
    CHECK(shmem_calloc(0, 8) == NULL && shmem_calloc(8, 0) == NULL);
}

/* The heap has no size set, and grows under blocks that stay where they are. */
static void try_growth(void)
{
    testing("growth");
    unsigned char *blocks[6];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = shmem_malloc((size_t)1 << (19 + i));
        check_block(blocks[i], (size_t)1 << (19 + i), 64);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK_EQUAL(shmem_uchar_g(&blocks[i][((size_t)1 << (19 + i)) - 1], next), me + 1);
        shmem_free(blocks[i]);
    }
}

static void try_pointers(int *words, bool are_mapped)
{
    testing("pointers");
    int private = 0;
    memset(words, 0, (size_t)n_pes * sizeof *words);
    shmem_barrier_all();
    CHECK(shmem_ptr(words, me) == words);
    for (int pe = -1; pe <= n_pes; pe++) {
        const bool exists = pe >= 0 && pe < n_pes;
        int *theirs = shmem_ptr(&words[me], pe);
        CHECK_EQUAL(theirs != NULL, exists && (are_mapped ? shares_host(pe) : pe == me));
        CHECK_EQUAL(shmem_pe_accessible(pe), exists);
        CHECK_EQUAL(shmem_addr_accessible(words, pe), exists);
        CHECK(!shmem_addr_accessible(&private, pe) && shmem_ptr(&private, pe) == NULL);
        if (theirs != NULL)
            *theirs = me + 1;
    }
    shmem_barrier_all();
    for (int pe = 0; pe < n_pes; pe++)
        CHECK_EQUAL(words[pe], (are_mapped ? shares_host(pe) : pe == me) ? pe + 1 : 0);
}

void test_memory(void)
{
    try_allocation(new_allocate, new_align, new_resize, new_release);
    testing("the deprecated allocation routines");
    try_allocation(old_allocate, old_align, old_resize, old_release);
    try_zeroed_reuse();
    try_growth();
    const char *globals = getenv("ISOMEM_GLOBALS");
    try_pointers((int *)areas[0], true);
    try_pointers((int *)areas[1], globals == NULL || strcmp(globals, "private") != 0);
}
