/* The two heaps. */
#include "harness.h"
#include "isomem.h"
#include "shmem.h"

/* What all PEs find together, one of them says. */
static void check_said_once(const char *pattern)
{
    CHECK_LOGGED(me == 0 ? pattern : "^$");
}

static void allocation(aclshmem_mem_type_t side)
{
    char *base = aclshmemx_get_heap_base(side);
    char *first = aclshmemx_malloc(1, side);
    char *second = aclshmemx_calloc(3, 11, side);
    char *aligned = aclshmemx_align(4096, 1, side);
    CHECK(first == base && second == base + 16 && aligned == base + 4096);
    aclshmem_char_p(second + 32, (char)(me + 1), next);
    aclshmem_barrier_all();
    CHECK_EQUAL(second[32], previous + 1);
    aclshmemx_free(second, side);
    CHECK(aclshmemx_calloc(33, 1, side) == second && second[32] == 0);
    aclshmemx_free(second, side);
    aclshmemx_free(first, side);
    aclshmem_free(aligned);

    char *whole = aclshmemx_malloc(HEAP_SIZE, side);
    CHECK(whole == base);
    aclshmem_char_p(whole + HEAP_SIZE - 1, 5, next);
    aclshmem_barrier_all();
    CHECK_EQUAL(whole[HEAP_SIZE - 1], 5);
}

static void refusals(void)
{
    CHECK(aclshmem_malloc(0) == NULL && aclshmem_calloc(0, 4) == NULL);
    aclshmem_free(NULL);
    CHECK_SILENT();
    CHECK(aclshmem_malloc(HEAP_SIZE + 1) == NULL);
    check_said_once("no room for 8388609 bytes.*Raise local_mem_size");
    CHECK(aclshmem_calloc(SIZE_MAX / 2, 4) == NULL);
    CHECK_LOGGED("aclshmem_calloc: the size overflows");
    CHECK(aclshmem_align(24, 8) == NULL);
    CHECK_LOGGED("alignment is 24; pass a power of two");
    CHECK(aclshmem_malloc(64 + (size_t)me) == NULL);
    check_said_once("Asymmetric alloc size detected.*64.*65");
    CHECK_REFUSED(aclshmemx_malloc(8, (aclshmem_mem_type_t)2) == NULL, true, "no kind of memory");

    char *block = aclshmem_align(64, 64);
    aclshmem_free(block + 16);
    CHECK_LOGGED("16 bytes inside an allocation");
    aclshmem_free(block);
    CHECK_SILENT();
    aclshmem_free(block);
    CHECK_LOGGED("double free");
}

int main(int argc, char **argv)
{
    harness_open(argc, argv);
    aclshmemx_init_attr_t attr = harness_attributes(ACLSHMEM_DATA_OP_MTE);
    attr.local_mem_size = HEAP_SIZE - ACLSHMEM_PAGE_SIZE + 1; /* is rounded up */
    CHECK_EQUAL(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr), 0);
    refusals();
    allocation(DEVICE_SIDE);
    allocation(HOST_SIDE);
    isomem_heap_t heap;
    CHECK_EQUAL(isomem_heap_query(&heap, sizeof heap), 0);
    CHECK_EQUAL(heap.used, HEAP_SIZE); /* of the device side alone */
    return harness_close();
}
