/* Kernels without a job: blocks, meetings, faults and profiles. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "device/kernel.h"
#include "support/check.h"
#include "support/unit.h"

static struct ism_job no_job;
static struct ism_stream *stream;
static atomic_uint count;
static struct {
    unsigned reports;
    unsigned block;
    char message[ISM_FAULT_TEXT_MAX];
} last_fault;

static void note_fault(struct ism_job *job, const struct ism_fault *fault)
{
    (void)job;
    last_fault.reports++;
    last_fault.block = fault->block;
    snprintf(last_fault.message, sizeof last_fault.message, "%s", fault->message);
}

static enum ism_status run(void (*body)(const void *), unsigned n_blocks,
                           struct ism_block_profile *profile)
{
    count = 0;
    last_fault.reports = 0;
    const struct ism_launch launch = {.name = "under_test",
                                      .body = body,
                                      .arguments = &n_blocks,
                                      .arguments_size = sizeof n_blocks,
                                      .n_blocks = n_blocks,
                                      .job = &no_job,
                                      .profile = profile,
                                      .failed = note_fault};
    enum ism_status status = ism_kernel_launch("test", stream, &launch);
    if (status == ISM_OK)
        assert_int_equal(ism_stream_synchronize("test", stream, 0, &status), ISM_OK);
    return status;
}

static void require(enum ism_status status)
{
    ism_block_leave(ism_running_block, (struct ism_site){"test", NULL, ISM_NO_PEER}, status);
}

static void sync_blocks(void)
{
    require(ism_block_sync(ism_running_block, "sync"));
}

static void count_in_rounds(const void *arguments)
{
    const struct ism_block *block = ism_running_block;
    CHECK_EQUAL(block->count, *(const unsigned *)arguments);
    memset(block->scratch, (int)block->index, ISM_SCRATCH_SIZE);
    for (unsigned round = 1; round <= 10; round++) {
        count++;
        sync_blocks();
        CHECK_EQUAL(count, round * block->count);
        sync_blocks();
    }
    CHECK_EQUAL(block->scratch[0], block->index);
    CHECK_EQUAL(block->scratch[ISM_SCRATCH_SIZE - 1], block->index);
}

static void blocks_meet_and_keep_their_own_scratch(void **state)
{
    (void)state;
    static const unsigned counts[] = {1, 2, ISM_MAX_BLOCKS, 3};
    for (size_t i = 0; i < ISM_COUNT_OF(counts); i++) {
        assert_int_equal(run(count_in_rounds, counts[i], NULL), ISM_OK);
        assert_int_equal(count, 10 * counts[i]);
    }
    assert_int_equal(run(count_in_rounds, 0, NULL), ISM_ERR_INVALID);
    assert_int_equal(run(count_in_rounds, ISM_MAX_BLOCKS + 1, NULL), ISM_ERR_INVALID);
    assert_int_equal(count, 0);
}

static void blocks_meet_on_one_core(void **state)
{
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    struct ism_stream *unbound = stream;
    assert_int_equal(ism_stream_create(&stream), ISM_OK);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    blocks_meet_and_keep_their_own_scratch(state);
    ism_stream_destroy("test", stream);
    stream = unbound;
}

static enum ism_status count_once(const void *argument)
{
    (void)argument;
    count++;
    return ISM_OK;
}

static void collective(uint64_t key)
{
    require(ism_block_collective(ism_running_block, "collective", key, count_once, NULL));
}

static void all_then_one_then_the_last(const void *arguments)
{
    (void)arguments;
    for (unsigned round = 1; round <= 10; round++) {
        collective(round);
        CHECK_EQUAL(count, round);
    }
    if (ism_running_block->index == 0)
        collective(0);
    sync_blocks();
    CHECK_EQUAL(count, 11);
    if (ism_running_block->index == 2)
        collective(0);
}

static void a_collective_runs_once_whoever_calls_it(void **state)
{
    (void)state;
    assert_int_equal(run(all_then_one_then_the_last, 7, NULL), ISM_OK);
    assert_int_equal(count, 12);
}

static void disagree(const void *arguments)
{
    (void)arguments;
    collective(ism_running_block->index == 1);
}

static void fail_in_block_3(const void *arguments)
{
    (void)arguments;
    struct ism_block *block = ism_running_block;
    if (block->index == 3)
        require(ism_error(ISM_ERR_INVALID, "a broken rule"));
    else if (block->index % 3 == 0)
        sync_blocks();
    else if (block->index % 3 == 1)
        collective(0);
    else
        for (;; sched_yield())
            ism_block_poll(block);
    count++;
}

static void ignore_an_error(const void *arguments)
{
    (void)arguments;
    ism_log(ISM_LOG_ERROR, "only returned");
}

static void a_fault_ends_every_block_and_spares_the_stream(void **state)
{
    (void)state;
    assert_int_not_equal(run(fail_in_block_3, 9, NULL), ISM_OK);
    assert_int_equal(count, 0);
    assert_int_equal(last_fault.reports, 1);
    assert_int_equal(last_fault.block, 3);
    assert_string_equal(last_fault.message, "a broken rule");

    assert_int_not_equal(run(disagree, 4, NULL), ISM_OK);
    assert_int_equal(count, 0);
    assert_non_null(strstr(last_fault.message, "must make the same collective calls"));

    assert_int_not_equal(run(ignore_an_error, 1, NULL), ISM_OK);
    assert_string_equal(last_fault.message, "only returned");
    assert_int_equal(run(count_in_rounds, 9, NULL), ISM_OK);
}

static void spend_cycles(const void *arguments)
{
    (void)arguments;
    struct ism_block *block = ism_running_block;
    for (unsigned i = 0; i <= block->index; i++) {
        require(ism_frame_begin(block, "begin", ISM_PROFILE_FRAMES - 1));
        for (const uint64_t start = ism_now(); ism_now() - start < 100 * ISM_MICROSECOND;) {
        }
        require(ism_frame_end(block, "end", ISM_PROFILE_FRAMES - 1));
    }
}

static void end_unopened_frame(const void *arguments)
{
    (void)arguments;
    require(ism_frame_end(ism_running_block, "end", 5));
}

static void frames_are_counted_by_block(void **state)
{
    (void)state;
    static struct ism_block_profile profile[ISM_MAX_BLOCKS];
    const uint64_t start = ism_now();
    assert_int_equal(run(spend_cycles, 3, profile), ISM_OK);
    const uint64_t microseconds = (ism_now() - start) / ISM_MICROSECOND + 1;
    for (unsigned block = 0; block < 3; block++) {
        assert_int_equal(profile[block].counts[ISM_PROFILE_FRAMES - 1], block + 1);
        assert_in_range(profile[block].cycles[ISM_PROFILE_FRAMES - 1], (block + 1) * 100 * 50,
                        microseconds * 50);
        assert_int_equal(profile[block].counts[0], 0);
    }
    assert_int_equal(profile[3].counts[ISM_PROFILE_FRAMES - 1], 0);
    assert_int_not_equal(run(end_unopened_frame, 1, profile), ISM_OK);
    assert_non_null(strstr(last_fault.message, "frame 5 has not been started"));
}

enum {
    CHAIN = 2000
};
static int chain[CHAIN + 1] = {42};

static void copy_along_the_chain(const void *unused)
{
    (void)unused;
    for (size_t i = 0; i < CHAIN; i++) {
        struct ism_operation copy = ism_transfer_of(ISM_PUT, (struct ism_call){.name = "copy"},
                                                    ism_place_at(0, 0), &chain[i], sizeof(int));
        ism_operation_aim_here(&no_job, &copy, &chain[i + 1]);
        require(ism_block_copy(ism_running_block, &copy));
    }
}

static void copies_keep_their_order_past_the_queues_depth(void **state)
{
    (void)state;
    assert_int_equal(run(copy_along_the_chain, 1, NULL), ISM_OK);
    assert_int_equal(chain[CHAIN], 42);
}

int main(void)
{
    CHECK_EQUAL(ism_stream_create(&stream), ISM_OK);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_keep_their_order_past_the_queues_depth),
        cmocka_unit_test(blocks_meet_and_keep_their_own_scratch),
        cmocka_unit_test(blocks_meet_on_one_core),
        cmocka_unit_test(a_collective_runs_once_whoever_calls_it),
        cmocka_unit_test(a_fault_ends_every_block_and_spares_the_stream),
        cmocka_unit_test(frames_are_counted_by_block)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ism_stream_destroy("test", stream);
    return failed;
}
