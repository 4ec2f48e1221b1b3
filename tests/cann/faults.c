/* Each rule of the engines, crashes in a block, and the exception report. */
#include <signal.h>
#include <sys/mman.h>

#include "aclshmem_kernel.h"
#include "harness.h"
#include "isomem.h"

enum {
    BLOCKS = 4,
    CULPRIT = 2
};

static char *small, *large, *device_memory, *shut, *read_only;
static char private_memory[256];
static int32_t *never;
static void (*mistake)(char *ub);
static isomem_fault_t seen;
static int callbacks;

static void note(void *info)
{
    seen = *(const isomem_fault_t *)info;
    callbacks++;
}

/* The other blocks wait in three ways, and must all be let go. */
static void kernel(void)
{
    const uint32_t block = isomem_block_index();
    if (block == CULPRIT) {
        mistake(isomem_scratch());
        return;
    }
    if (block == 0)
        aclshmem_barrier_all();
    else if (block == 1)
        aclshmem_signal_wait_until(never, ACLSHMEM_CMP_NE, 0);
    else
        while (!aclshmem_int32_test(never, ACLSHMEM_CMP_NE, 0)) {
        }
    CHECK(!"a block went on after its sibling's fault");
}

static void check_fault(void (*body)(char *), const char *pattern, int line)
{
    char full[512];
    mistake = body;
    callbacks = 0;
    check_equal(run_in_kernel(kernel, BLOCKS), ACL_ERROR_RT_AICORE_EXCEPTION, "sync", __FILE__,
                line);
    snprintf(full, sizeof full, "^[^\n]*kernel test_kernel failed in block 2: %s[^\n]*\n$",
             pattern);
    check_logged(full, __FILE__, line);
    CHECK(callbacks == 1 && seen.block == CULPRIT);
}
#define CHECK_FAULT(body, pattern) check_fault(body, pattern, __LINE__)

/* clang-format off */
#define MISTAKES(X) \
    X(roce_short_buffer, aclshmemx_roce_put_nbi(small, small, ub + ISOMEM_SCRATCH_SIZE - 127, 1, next), \
      "aclshmemx_roce_put_nbi: buf needs 128 bytes, but the scratch ends after 127") \
    X(udma_short_buffer, aclshmemx_udma_get_nbi(small, small, ub + ISOMEM_SCRATCH_SIZE - 127, 1, next), \
      "aclshmemx_udma_get_nbi: buf needs 128") \
    X(foreign_buffer, aclshmemx_roce_quiet(next, private_memory, 0), \
      "aclshmemx_roce_quiet: buf .* is not in this block's scratch") \
    X(barrier_buffer, aclshmemx_roce_barrier_all(NULL, 0), "aclshmemx_roce_barrier_all: buf") \
    X(sdma_small_buffer, aclshmemx_sdma_put_nbi(small, small, ub, 63, 1, me, 0), \
      "aclshmemx_sdma_put_nbi: ub_size is 63; SDMA needs at least 64") \
    X(mte_large_buffer, aclshmemx_mte_put_nbi(small, small, ub + 1, ISOMEM_SCRATCH_SIZE, 1, me, 0), \
      "aclshmemx_mte_put_nbi: buf needs 196608") \
    X(mte_short_form, aclshmemx_mte_get_nbi(device_memory, small, 1, me, 0), \
      "aclshmemx_mte_get_nbi: dst .* is not in this block's scratch") \
    X(mte_past_remote, aclshmemx_mte_put_nbi(small, ub, 65, me, 0), "aclshmemx_mte_put_nbi: 65 bytes.* of 64") \
    X(mte_past_local, aclshmemx_mte_get_nbi(device_memory, large, ub, 64, 33, me, 0), \
      "aclshmemx_mte_get_nbi: 33 bytes at dst.* has 32") \
    X(mte_past_rows, aclshmemx_mte_put_nbi(small, ub, ((non_contiguous_copy_param){3, 1, 1, 32}), me, 0), \
      "aclshmemx_mte_put_nbi: 65 bytes") \
    X(roce_private_local, aclshmemx_roce_put_nbi(small, device_memory, ub, 1, next), \
      "aclshmemx_roce_put_nbi: src, which RoCE reads, .* is not symmetric") \
    X(roce_past_local, aclshmemx_roce_get_nbi(small, large, ub, 65, next), "aclshmemx_roce_get_nbi: 65 bytes.* of 64") \
    X(roce_past_remote, aclshmemx_roce_put_nbi(small, large, ub, 65, next), "aclshmemx_roce_put_nbi: 65 bytes.* of 64") \
    X(udma_too_much, aclshmemx_udma_put_nbi(large, large, ub, (256 << 20) + 1, next), ".*UDMA's 256 MiB") \
    X(bad_pe, aclshmemx_udma_atomic_inc(never, n_pes), "aclshmemx_udma_atomic_inc: PE 2 is out of range") \
    X(open_batch, aclshmemx_roce_get_nbi(small, large, ub, 1, next, 0, (aclshmemx_defer_t){&(aclshmemx_submit_state_t){0}}), \
      "the block's end: deferred transfers have not been submitted") \
    X(plain_call, aclshmem_char_p(private_memory, 1, next), "aclshmem_char_p: .* not symmetric") \
    X(plain_past_local, aclshmem_getmem(device_memory, large, 33, next), \
      "aclshmem_getmem: 33 bytes at dst.* has 32") \
    X(plain_past_scratch, aclshmem_getmem(ub + ISOMEM_SCRATCH_SIZE - 8, large, 9, next), \
      "aclshmem_getmem: dst needs 9 bytes") \
    X(strided_past_local, aclshmem_char_iget(device_memory, large, 16, 1, 3, next), \
      "aclshmem_char_iget: 33 bytes at dst.* has 32") \
    X(signal_past_local, aclshmem_putmem_signal(large, device_memory, 33, never, 1, 0, next), \
      "aclshmemx_putmem_signal: 33 bytes at src.* has 32") \
    X(bad_comparison, aclshmem_int32_test(never, 6, 0), "aclshmem_int32_test: ") \
    X(bad_signal, aclshmemx_signal_op(never, 1, 9, next), "aclshmemx_signal_op: sig_op is 9") \
    X(bad_config, aclshmemx_set_udma_config(0, 64, 0), "aclshmemx_set_udma_config: ub_size is 64") \
    X(bad_frame, isomem_profile_start(1024), "isomem_profile_start: there is no frame 1024") \
    X(bad_team, aclshmem_barrier(5), "aclshmem_barrier: 5 is not a team") \
    X(bad_link, isomem_link_put(small, small, 1, next, 9), "isomem_link_put: there is no link 9") \
    X(host_call, aclshmem_malloc(8), "aclshmem_malloc is a host call") \
    X(own_stream, aclrtSynchronizeStream(stream), "aclrtSynchronizeStream is a host call") \
    X(past_scratch, *(volatile char *)(ub + ISOMEM_SCRATCH_SIZE) = 1, "SIGSEGV at .* past the block's 192 KiB") \
    X(wild_store, *(volatile char *)shut = 1, "SIGSEGV at address 0x[0-9a-f]+; check the kernel's pointers") \
    X(wild_source, aclshmem_putmem(small, shut, 64, me), "aclshmem_putmem: SIGSEGV") \
    X(wild_sdma_source, aclshmemx_sdma_put_nbi(small, shut, ub, 64, 64, me, 0), "aclshmemx_sdma_put_nbi: SIGSEGV") \
    X(sdma_into_constant, aclshmemx_sdma_get_nbi(read_only, small, ub, 64, 64, me, 0), "aclshmemx_sdma_get_nbi: SIGSEGV")

#define REMOTE_MISTAKES(X) \
    X(mte_to_host, aclshmemx_mte_put_nbi(small, ub, 1, next, 0), ".* on another host, and MTE reaches only mapped") \
    X(sdma_to_host, aclshmemx_sdma_get_nbi(small, small, ub, 64, 1, next, 0), ".* and SDMA reaches only mapped") \
    X(mte_atomic_to_host, aclshmemx_mte_atomic_inc(never, next), "aclshmemx_mte_atomic_inc: PE . is on another")
/* clang-format on */

#define DEFINE_MISTAKE(name, statement, pattern)                                                   \
    static void name(char *ub)                                                                     \
    {                                                                                              \
        (void)ub;                                                                                  \
        (void)(statement);                                                                         \
    }
MISTAKES(DEFINE_MISTAKE)
REMOTE_MISTAKES(DEFINE_MISTAKE)
#define RUN_MISTAKE(name, statement, pattern) CHECK_FAULT(name, pattern);

static void reports(void)
{
    char pattern[512];
    CHECK_REFUSED(aclshmemx_report_exception(), 0, "the first of [0-9]+: kernel test_kernel");
    CHECK_REFUSED(aclshmemx_report_exception(), 0, "^$");

    CHECK_FAULT(roce_past_remote, "");
    CHECK(strcmp(seen.call, "aclshmemx_roce_put_nbi") == 0 && seen.address == small &&
          seen.peer == next);
    snprintf(pattern, sizeof pattern,
             "exception report: kernel test_kernel, block 2, call aclshmemx_roce_put_nbi, address "
             "%p, peer %d: [^.]* would carry on \\(called from [^)]*\\)\n$",
             (void *)small, next);
    CHECK_REFUSED(aclshmemx_report_exception(), 0, pattern);

    CHECK_EQUAL(aclshmemx_enable_exception_report(note, ACLSHMEMX_EXCEPTION_REPORT_DEBUG), 0);
    CHECK_FAULT(wild_store, "");
    CHECK(seen.call == NULL && seen.address == shut && seen.peer == -1);
    CHECK_REFUSED(aclshmemx_report_exception(), 0,
                  "call none, .* peer none: .*; no network operation was outstanding");
}

static void clean_up_too_early(void *info)
{
    CHECK_EQUAL(aclrtSynchronizeStream(stream), ACL_ERROR_INVALID_PARAM);
    CHECK_EQUAL(aclrtSynchronizeDevice(), ACL_ERROR_INVALID_PARAM);
    CHECK_EQUAL(aclrtDestroyStream(stream), ACL_ERROR_INVALID_PARAM);
    CHECK_EQUAL(aclrtResetDevice(0), ACL_ERROR_INVALID_PARAM);
    CHECK_EQUAL(aclFinalize(), ACL_ERROR_INVALID_PARAM);
    CHECK_EQUAL(aclshmem_finalize(), ACLSHMEM_INNER_ERROR);
    note(info);
}

static void a_callback_cannot_wait_for_its_kernel(void)
{
    CHECK_EQUAL(
        aclshmemx_enable_exception_report(clean_up_too_early, ACLSHMEMX_EXCEPTION_REPORT_INFO), 0);
    mistake = bad_team;
    callbacks = 0;
    CHECK_REFUSED(run_in_kernel(kernel, BLOCKS), ACL_ERROR_RT_AICORE_EXCEPTION,
                  "aclrtDestroyStream: .* could wait for itself");
    CHECK_EQUAL(callbacks, 1);
}

static void meet(void)
{
    aclshmem_barrier_all();
}

int main(int argc, char **argv)
{
    signal(SIGSEGV, SIG_DFL); /* a sanitizer's handler would get the copy engine's crashes */
    harness_open(argc, argv);
    CHECK_EQUAL(aclshmemx_enable_exception_report(note, ACLSHMEMX_EXCEPTION_REPORT_INFO), 0);
    harness_init(ALL_ENGINES);
    small = symmetric(64);
    large = memset(symmetric(4096), 1, 4096);
    never = symmetric(sizeof *never);
    CHECK_EQUAL(aclrtMalloc((void **)&device_memory, 32, ACL_MEM_MALLOC_HUGE_FIRST), 0);
    shut = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    read_only = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    MISTAKES(RUN_MISTAKE)
    if (aclshmem_ptr(small, next) == NULL) {
        REMOTE_MISTAKES(RUN_MISTAKE)
    }
    reports();
    a_callback_cannot_wait_for_its_kernel();
    CHECK_EQUAL(run_in_kernel(meet, BLOCKS), 0);
    CHECK(small[1] == 0 && small[63] == 0 && large[0] == 1);
    CHECK_EQUAL(aclrtFree(device_memory), 0);

    /* A finalize forgets the callback; and an engine must be asked for. */
    CHECK_EQUAL(aclshmem_finalize(), 0);
    harness_init(ACLSHMEM_DATA_OP_MTE);
    small = large = symmetric(128);
    never = symmetric(sizeof *never);
    mistake = roce_past_remote;
    callbacks = 0;
    CHECK_REFUSED(run_in_kernel(kernel, BLOCKS), ACL_ERROR_RT_AICORE_EXCEPTION,
                  "add ACLSHMEM_DATA_OP_ROCE");
    CHECK_EQUAL(callbacks, 0);
    return harness_close();
}
