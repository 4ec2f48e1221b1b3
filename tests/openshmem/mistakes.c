/* Makes the mistake that its argument names, on 2 PEs. mistakes.sh says what must come of it. */
#include <pthread.h>
#include <shmem.h>
#include <stdatomic.h>
#include <string.h>

#include "support/check.h"
#include "support/process.h"

static const char *chosen;
static bool found;
static long global[16];
static long sync_array[SHMEM_SYNC_SIZE];
static uint64_t signal_word;

static bool is(const char *name)
{
    const bool same = strcmp(name, chosen) == 0;
    found |= same;
    return same;
}

static shmem_team_t everyone(void)
{
    shmem_team_t team;
    CHECK_EQUAL(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &team), 0);
    return team;
}

/* PE 1 alone makes these, while PE 0 waits. `block` has 64 bytes; `freed` had. */
static void misuse_memory(long *block, long *freed)
{
    long local[32] = {0};
    const int negative = -1;
    if (is("pe_too_high"))
        shmem_long_p(block, 1, 2);
    if (is("pe_negative"))
        shmem_long_atomic_fetch(global, -1);
    if (is("pe_in_quiet"))
        shmem_pe_quiet(&negative, 1);
    if (is("private_dest"))
        shmem_long_put(local, global, 1, 0);
    if (is("private_source"))
        shmem_long_g(local, 0);
    if (is("private_signal"))
        shmem_putmem_signal(block, local, 8, (uint64_t *)local, 1, SHMEM_SIGNAL_SET, 0);
    if (is("private_wait"))
        shmem_long_wait_until(local, SHMEM_CMP_EQ, 1);
    if (is("private_lock"))
        shmem_set_lock(local);
    if (is("null_source"))
        shmem_putmem(block, NULL, 8, 0);
    if (is("null_fetch"))
        shmem_long_atomic_fetch_nbi(NULL, block, 0);
    if (is("count_overflow"))
        shmem_long_put(block, local, ((size_t)1 << 61) + 1, 0);
    if (is("misaligned_atomic"))
        shmem_long_atomic_add((long *)((char *)block + 4), 1, 0);
    if (is("put_past_end"))
        shmem_long_put(block, local, 9, 0);
    if (is("get_past_end"))
        shmem_getmem_nbi(local, block + 1, 57, 0);
    if (is("local_past_end"))
        shmem_long_get(block, global, 9, 0);
    if (is("signalled_past_end"))
        shmem_long_put_signal(block, local, 9, &signal_word, 1, SHMEM_SIGNAL_ADD, 0);
    if (is("strided_past_end"))
        shmem_long_iput(block, local, 4, 1, 3, 0);
    if (is("element_past_end"))
        shmem_long_p(block + 8, 1, 0);
    if (is("use_after_free"))
        shmem_long_put(freed, local, 1, 0);
    if (is("zero_stride"))
        shmem_long_iput(block, local, 0, 1, 2, 0);
    if (is("short_block_stride"))
        shmem_long_ibget(local, block, 3, 2, 3, 2, 0);
    if (is("signal_op"))
        shmem_putmem_signal(block, local, 8, &signal_word, 1, 7, 0);
    if (is("comparison"))
        shmem_long_test(block, 9, 0);
    if (is("lock_not_held"))
        shmem_clear_lock(global);
}

/* These too. The handles have been destroyed, and their slots taken again. */
static void misuse_handles(shmem_team_t team, shmem_ctx_t ctx, shmem_ctx_t orphan)
{
    shmem_ctx_t live;
    CHECK_EQUAL(shmem_ctx_create(0, &live), 0);
    if (is("destroyed_context"))
        shmem_ctx_long_p(ctx, global, 1, 0);
    if (is("context_destroyed_twice"))
        shmem_ctx_destroy(ctx);
    if (is("context_of_destroyed_team"))
        shmem_ctx_quiet(orphan);
    if (is("invalid_context"))
        shmem_ctx_long_g(SHMEM_CTX_INVALID, global, 0);
    if (is("garbage_context"))
        shmem_ctx_fence((shmem_ctx_t)global);
    if (is("pe_outside_context"))
        shmem_ctx_long_atomic_inc(live, global, 2);
    if (is("destroyed_team"))
        shmem_long_sum_reduce(team, global, global, 1);
    if (is("destroyed_team_query"))
        shmem_team_my_pe(team);
    if (is("destroy_world"))
        shmem_team_destroy(SHMEM_TEAM_WORLD);
    if (is("null_config"))
        shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, SHMEM_TEAM_NUM_CONTEXTS, &team);
    if (is("active_set_too_long"))
        shmem_barrier(1, 0, 2, sync_array);
    if (is("active_set_stride"))
        shmem_barrier(1, 64, 2, sync_array);
    if (is("outside_active_set"))
        shmem_barrier(0, 0, 1, sync_array);
    if (is("negative_nreduce"))
        shmem_long_sum_to_all(global, global, -1, 1, 0, 1, global + 8, sync_array);

    if (is("context_from_destroyed_team"))
        CHECK(shmem_team_create_ctx(team, 0, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
    if (is("context_options"))
        CHECK(shmem_ctx_create(64, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
    if (is("invalid_team"))
        CHECK(shmem_team_sync(SHMEM_TEAM_INVALID) != 0);
    if (is("thread_level"))
        CHECK(shmem_init_thread(4, NULL) != 0);
    if (is("too_many_contexts")) {
        int count = 2;
        while (shmem_ctx_create(0, &ctx) == 0)
            count++;
        CHECK_EQUAL(count, 8190);
        shmem_ctx_destroy(live);
        CHECK_EQUAL(shmem_ctx_create(0, &ctx), 0);
    }
}

/* Both PEs take part in these. */
static void misuse_collectives(int me, long *block, long *freed)
{
    long local[2];
    shmem_team_t team = SHMEM_TEAM_WORLD;
    if (is("different_calls"))
        me == 0 ? shmem_barrier_all() : (void)shmem_long_sum_reduce(team, global, global, 1);
    if (is("finalize_against_barrier"))
        me == 0 ? shmem_barrier_all() : shmem_finalize();
    if (is("inner_init_against_barrier"))
        me == 0 ? shmem_barrier_all() : shmem_init();
    if (is("allocation_against_barrier"))
        me == 0 ? shmem_barrier_all() : (void)shmem_malloc(8);
    if (is("different_counts"))
        shmem_long_fcollect(team, global, block, 1 + (size_t)me);
    if (is("different_roots"))
        shmem_long_broadcast(team, global, block, 1, me);
    if (is("different_operations"))
        me == 0 ? shmem_long_max_to_all(global, block, 1, 0, 0, 2, global + 8, sync_array)
                : shmem_long_min_to_all(global, block, 1, 0, 0, 2, global + 8, sync_array);
    if (is("different_splits"))
        shmem_team_split_strided(team, 0, 1, 1 + me, NULL, 0, &team);
    if (is("different_frees")) {
        long *other = shmem_malloc(8);
        shmem_free(me == 0 ? block : other);
    }
    if (is("double_free"))
        shmem_free(me == 0 ? block : freed);
    if (is("interior_free"))
        shmem_free(block + me);
    if (is("bad_root"))
        shmem_long_broadcast(team, global, block, 1, 2 * me);
    if (is("private_result"))
        shmem_long_sum_reduce(team, me == 0 ? global : local, block, 1);
    if (is("result_past_end"))
        shmem_long_fcollect(team, block + 7 * me, global, 1);
    if (is("alltoall_stride"))
        shmem_long_alltoalls(team, global, block, 1 - me, 1, 1);

    if (is("different_sizes"))
        CHECK(shmem_malloc(me == 0 ? 64 : 128) == NULL);
    if (is("different_resizes"))
        CHECK(shmem_realloc(block, me == 0 ? 640 : 1280) == NULL);
    if (is("bad_alignment"))
        CHECK(shmem_align(me == 0 ? 8 : 24, 8) == NULL);
    if (is("exhaustion"))
        CHECK(shmem_malloc(1 << 30) == NULL && shmem_realloc(block, 1 << 30) == NULL &&
              shmem_calloc(SIZE_MAX / 2, 4) == NULL);
    if (is("bad_triplet"))
        CHECK(shmem_team_split_strided(team, 1, 1, 2, NULL, 0, &team) != 0 &&
              team == SHMEM_TEAM_INVALID);
}

static atomic_bool entering;

static void *join_main_thread(void *unused)
{
    while (!entering)
        usleep(1000);
    await_process_state(getpid(), 'S');
    if (is("overlapping_reduction"))
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, global, global, 1);
    if (is("overlapping_allocation"))
        shmem_malloc(8);
    if (is("overlapping_split"))
        everyone();
    if (is("overlapping_finalize"))
        shmem_finalize();
    return unused;
}

/* PE 0 never comes, so PE 1 is asleep in a barrier when its second thread calls. */
static void overlap_collectives(int me)
{
    pthread_t second;
    CHECK_EQUAL(shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL), 0);
    if (me == 0)
        shmem_long_wait_until(global, SHMEM_CMP_EQ, -1);
    CHECK_EQUAL(pthread_create(&second, NULL, join_main_thread, NULL), 0);
    entering = true;
    shmem_barrier_all();
}

static void misuse_stopped_library(const char *put, const char *query, const char *finalize)
{
    if (is(put))
        shmem_long_p(global, 1, 0);
    if (is(query))
        CHECK_EQUAL(shmem_my_pe(), 1);
    if (is(finalize))
        shmem_finalize();
}

/* What other libraries let pass. Each is made twice, by one line, and must have its effect. */
static void be_sloppy(int me, long *freed)
{
    static long one = 1;
    static long sum = -1;
    char *small = shmem_calloc(1, 4);
    const short flag = 0x0102;
    for (int round = 0; round < 2; round++) {
        if (is("sloppy_padding")) {
            if (me == 1)
                shmem_putmem(small, "abcdef", 7, 0);
            shmem_barrier_all();
            CHECK(me == 1 || strcmp(small, "abcdef") == 0);
        }
        if (is("sloppy_nonmember")) {
            shmem_long_sum_to_all(&sum, &one, 1, 0, 1, 1, global, sync_array);
            CHECK_EQUAL(sum, me == 0 ? 1 : -1);
        }
        if (is("sloppy_wait") && me == 0)
            shmem_putmem(small + 1, &flag, sizeof flag, 1);
        if (is("sloppy_wait") && me == 1)
            shmem_short_wait_until((short *)(small + 1), SHMEM_CMP_EQ, flag);
        if (is("sloppy_realloc"))
            CHECK(shmem_realloc(freed + 8, 200) == NULL);
        if (is("sloppy_free"))
            shmem_free(freed + 8);
        char *block = is("sloppy_sizes") ? shmem_calloc(1, 1001 + 999 * (size_t)me) : NULL;
        if (block != NULL) {
            shmem_putmem(block + 1990, "123456789", 10, 1 - me);
            shmem_barrier_all();
            CHECK(strcmp(block + 1990, "123456789") == 0);
            puts("allocated");
        }
    }
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, 2);
    chosen = argv[1];
    misuse_stopped_library("put_before_init", "query_before_init", "finalize_before_init");
    shmem_init();
    const int me = shmem_my_pe();
    long *block = shmem_calloc(8, sizeof *block);
    long *freed = shmem_malloc(64);
    shmem_free(freed);

    shmem_team_t team = everyone();
    shmem_ctx_t ctx;
    shmem_ctx_t orphan;
    CHECK(shmem_ctx_create(0, &ctx) == 0 && shmem_team_create_ctx(team, 0, &orphan) == 0);
    shmem_ctx_destroy(ctx);
    shmem_team_destroy(team);
    shmem_ctx_t successor;
    CHECK_EQUAL(shmem_team_create_ctx(everyone(), 0, &successor), 0);

    if (me == 1) {
        misuse_memory(block, freed);
        misuse_handles(team, ctx, orphan);
    }
    misuse_collectives(me, block, freed);
    if (strncmp(chosen, "sloppy_", strlen("sloppy_")) == 0)
        be_sloppy(me, freed);
    if (strncmp(chosen, "overlapping_", strlen("overlapping_")) == 0)
        overlap_collectives(me);

    /* After a mistake that only returns a status, the job works as before. */
    shmem_barrier_all();
    shmem_long_p(block, 5, 1 - me);
    shmem_free(shmem_malloc(8));
    CHECK_EQUAL(block[0], 5);
    shmem_finalize();
    if (me == 1) {
        misuse_stopped_library("put_after_finalize", "query_after_finalize", "finalize_twice");
        if (is("free_after_finalize"))
            shmem_free(block);
        if (is("context_after_finalize"))
            shmem_ctx_quiet(successor);
        CHECK(found);
        puts("survived");
    }
    return 0;
}
