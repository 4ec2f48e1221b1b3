/* Symmetric allocation. Runs with a heap of 16 MiB. */
#include <string.h>

#include "base/numbers.h"
#include "collective/harness.h"

static size_t heap_used(void)
{
    return ism_allocator_used(job.regions[ISM_REGION_HEAP].allocator);
}

static enum ism_status request(size_t size, size_t alignment, bool zeroed, void **pointer)
{
    return ism_allocate(world, "request",
                        &(struct ism_allocation_request){ISM_REGION_HEAP, size, alignment, zeroed},
                        pointer);
}

static void put_to_next(unsigned char *dest, unsigned char value)
{
    const struct ism_call call = {.name = "put", .pe = (job.pe + 1) % job.n_pes};
    CHECK_OK(ism_put(&job, call, dest, &value, 1, 1));
}

/* A put that follows the call at once is not wiped out by its target's zeroing. */
static void case_zeroed(void)
{
    for (size_t size = 1; size <= 4 * ISM_MIB; size *= 4) {
        void *pointer;
        CHECK_OK(request(size, ism_min(size, 4096), true, &pointer));
        CHECK_EQUAL((uintptr_t)pointer % ism_min(size, 4096), 0);
        unsigned char *bytes = pointer;
        put_to_next(&bytes[size - 1], 7);
        CHECK_OK(ism_barrier(world, "barrier"));
        CHECK_EQUAL(bytes[size - 1], 7);
        for (size_t i = 0; i < size - 1; i++)
            CHECK_EQUAL(bytes[i], 0);
        memset(pointer, 0xff, size);
        release(pointer);
    }
}

static void case_refusals(void)
{
    const size_t used = heap_used();
    void *pointer = &job;
    if (job.pe == 0) {
        CHECK_OK(request(0, 16, false, &pointer));
        CHECK(pointer == NULL);
        CHECK_OK(ism_free(world, "free", NULL));
    }
    CHECK_EQUAL(request(32 * ISM_MIB, 16, false, &pointer), ISM_ERR_NO_MEMORY);
    CHECK_EQUAL(request(SIZE_MAX, 16, true, &pointer), ISM_ERR_NO_MEMORY);
    CHECK_EQUAL(request(64, 24, false, &pointer), ISM_ERR_INVALID);
    CHECK(pointer == NULL);

    /* Only the last PE is out of room. */
    void *ballast = NULL;
    if (job.pe == job.n_pes - 1)
        ballast = ism_heap_take(&job, "ballast", ISM_REGION_HEAP, 12 * ISM_MIB, 16);
    CHECK_EQUAL(request(8 * ISM_MIB, 16, false, &pointer), ISM_ERR_NO_MEMORY);
    CHECK(pointer == NULL);
    if (ballast != NULL)
        ism_heap_release(&job, ISM_REGION_HEAP, ballast);

    char *block = allocate(64);
    CHECK_EQUAL(ism_free(world, "free", block + 16), ISM_ERR_INVALID);
    release(block);
    CHECK_EQUAL(ism_free(world, "free", block), ISM_ERR_INVALID);
    CHECK_EQUAL(ism_reallocate(world, "reallocate", block, 8, 16, &pointer), ISM_ERR_MISMATCH);
    CHECK_EQUAL(heap_used(), used);
}

static unsigned char *reallocate(unsigned char *block, size_t size, size_t alignment)
{
    void *moved;
    CHECK_OK(ism_reallocate(world, "reallocate", block, size, alignment, &moved));
    CHECK_EQUAL((uintptr_t)moved % alignment, 0);
    return moved;
}

static void case_reallocate(void)
{
    const size_t used = heap_used();
    unsigned char *block = allocate(100);
    block[0] = (unsigned char)job.pe;
    CHECK(reallocate(block, 3 * ISM_MIB, 16) == block);
    CHECK(reallocate(block, 50, 16) == block);

    /* A put that is under way reaches the new block. */
    void *neighbour = allocate(16);
    put_to_next(&block[49], 9);
    unsigned char *moved = reallocate(block, ISM_MIB, 16);
    CHECK(moved != block);
    moved = reallocate(moved, 60, 65536);

    void *none = &job;
    CHECK_EQUAL(ism_reallocate(world, "reallocate", moved, 32 * ISM_MIB, 16, &none),
                ISM_ERR_NO_MEMORY);
    CHECK(none == NULL);
    CHECK_EQUAL(moved[0], job.pe);
    CHECK_EQUAL(moved[49], 9);
    release(neighbour);
    release(moved);
    CHECK_EQUAL(heap_used(), used);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"zeroed", case_zeroed}, {"refusals", case_refusals}, {"reallocate", case_reallocate}};
    return run_cases(argc, argv, cases, ISM_COUNT_OF(cases));
}
