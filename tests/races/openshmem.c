/* OpenSHMEM's rules, on three PEs. */
#include <shmem.h>
#include <stdlib.h>

#include "races/rule.h"

static int me;
static long data[64];
static long result[64];
static long flag;
static long flags[2];
static long lock;
static uint64_t signals[2];
static _Thread_local volatile long sink;

static void tell(int pe)
{
    shmem_long_atomic_inc(&flag, pe);
}

static void await(long count)
{
    shmem_long_wait_until(&flag, SHMEM_CMP_GE, count);
}

static void put_load(void)
{
    if (me == 0)
        RACES(shmem_long_p(&data[1], 1, 1));
    MEND(shmem_barrier_all());
    if (me == 1)
        RACES(sink = data[1]);
}

static void put_put(void)
{
    if (me == 0)
        RACES(shmem_long_p(data, 1, 2));
    MEND(shmem_barrier_all());
    if (me == 1)
        RACES(shmem_long_p(data, 2, 2));
}

static void get_store(void)
{
    long *heap = shmem_malloc(100 * sizeof *heap);
    if (me == 0)
        RACES(sink = shmem_long_g(&heap[5], 1));
    MEND(shmem_sync_all());
    if (me == 1)
        RACES(heap[5] = 1);
    shmem_free(heap);
}

static void no_fence(void)
{
    if (me == 0) {
        RACES(shmem_long_p(data, 1, 1));
        MEND(shmem_fence());
        shmem_long_atomic_set(&flag, 1, 1);
    } else if (me == 1) {
        await(1);
        RACES(sink = data[0]);
    }
}

static void put_as_flag(void)
{
    if (me == 0) {
        RACES(shmem_long_put(data, result, 64, 1));
        MEND(shmem_fence());
        shmem_long_p(&flag, 1, 1);
    } else if (me == 1) {
        await(1);
        flag = 0;
        RACES(sink = data[63]);
    }
}

static void overwrite(void)
{
    if (me != 0)
        return;
    RACES(shmem_long_p(data, 1, 1));
    MEND(shmem_fence());
    RACES(shmem_long_p(data, 2, 1));
}

static void read_back(void)
{
    if (me != 0)
        return;
    RACES(shmem_long_p(data, 1, 1));
    shmem_fence();
    MEND(shmem_quiet());
    RACES(sink = shmem_long_g(data, 1));
}

static void fence_to_other_pe(void)
{
    if (me == 0) {
        RACES(shmem_long_p(data, 1, 1));
        shmem_fence();
        MEND(shmem_quiet());
        tell(2);
    } else if (me == 2) {
        await(1);
        RACES(sink = shmem_long_g(data, 1));
    }
}

static void sync_for_barrier(void)
{
    if (me == 0)
        RACES(shmem_long_p(data, 1, 1));
    MEND(shmem_quiet());
    shmem_sync_all();
    if (me == 1)
        RACES(sink = data[0]);
}

static void other_context(void)
{
    shmem_ctx_t one, other;
    shmem_ctx_create(0, &one);
    shmem_ctx_create(0, &other);
    if (me == 0)
        RACES(shmem_ctx_long_p(one, data, 1, 1));
    shmem_ctx_quiet(mended ? one : other);
    shmem_barrier_all();
    if (me == 1)
        RACES(sink = data[0]);
}

static void destroyed_context(void)
{
    shmem_ctx_t context;
    shmem_ctx_create(0, &context);
    if (me == 0)
        RACES(shmem_ctx_long_p(context, data, 1, 1));
    MEND(shmem_ctx_destroy(context));
    shmem_barrier_all();
    if (me == 1)
        RACES(sink = data[0]);
}

static void fence_of_other_context(void)
{
    shmem_ctx_t context;
    shmem_ctx_create(0, &context);
    if (me == 0) {
        RACES(shmem_ctx_long_p(context, data, 1, 1));
        shmem_ctx_fence(mended ? context : SHMEM_CTX_DEFAULT);
        shmem_ctx_long_atomic_set(context, &flag, 1, 1);
    } else if (me == 1) {
        await(1);
        RACES(sink = data[0]);
    }
}

static void quiet_of_other_pe(void)
{
    if (me == 0) {
        RACES(shmem_long_p(data, 1, 1));
        shmem_pe_quiet(&(int){mended ? 1 : 2}, 1);
        tell(1);
    } else if (me == 1) {
        await(1);
        RACES(sink = data[0]);
    }
}

static void team_without_peer(void)
{
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, mended ? 1 : 2, 2, NULL, 0, &team);
    if (me == 0)
        RACES(shmem_long_p(data, 1, 1));
    shmem_quiet();
    if (team != SHMEM_TEAM_INVALID)
        shmem_team_sync(team);
    if (me == 1)
        RACES(sink = data[0]);
}

static void active_set(void)
{
    static long sync[SHMEM_BARRIER_SYNC_SIZE];
    if (me == 0)
        RACES(shmem_long_p(data, 1, 1));
    if (me != (mended ? 2 : 1))
        shmem_barrier(0, mended ? 0 : 1, 2, sync);
    if (me == 1)
        RACES(sink = data[0]);
}

static void second_barrier(void)
{
    for (int step = 0; step < 20; step++) {
        if (me == 0)
            RACES(shmem_long_p(data, step, 1));
        shmem_barrier_all();
        if (me == 1)
            RACES(sink = data[0]);
        MEND(shmem_barrier_all());
    }
}

static void bytes(void)
{
    if (me == 0)
        RACES(shmem_putmem((char *)data + 1, result, mended ? 10 : 11, 1));
    if (me == 1)
        RACES(((char *)data)[11] = 1);
}

static void strides(void)
{
    if (me == 0)
        RACES(shmem_int_iput((int *)data, (int *)result, 2, 1, 8, 2));
    if (me == 1)
        RACES(shmem_int_iput((int *)data + 1, (int *)result, mended ? 2 : 3, 1, 8, 2));
}

static void through_pointer(void)
{
    long *peer = shmem_ptr(data, 1);
    if (me == 0)
        RACES(*peer = 1);
    MEND(shmem_sync_all());
    if (me == 1)
        RACES(sink = data[0]);
}

static void copies(void)
{
    long *heap = shmem_malloc(sizeof data);
    if (me == 0)
        RACES(memcpy(shmem_ptr(heap, 1), result, 24));
    MEND(shmem_barrier_all());
    if (me == 1)
        RACES(memset(heap + 2, 0, 16));
}

static void source_on_stack(void)
{
    long source[4] = {0};
    RACES(shmem_long_put_nbi(&data[4 * me], source, 4, 0));
    shmem_fence();
    MEND(shmem_quiet());
    RACES(((volatile long *)source)[2] = 1);
    shmem_quiet();
}

static void dest_from_malloc(void)
{
    long *dest = malloc(sizeof data);
    RACES(shmem_long_get_nbi(dest, data, 64, 0));
    shmem_fence();
    MEND(shmem_quiet());
    RACES(sink = dest[63]);
    shmem_quiet();
    free(dest);
}

static void freed_source(void)
{
    long *source = calloc(4, sizeof *source);
    RACES(shmem_long_put_nbi(&data[4 * me], source, 4, 0));
    MEND(shmem_quiet());
    RACES(free(source));
}

static void fetched_later(void)
{
    long fetched;
    RACES(shmem_long_atomic_fetch_inc_nbi(&fetched, data, 0));
    MEND(shmem_quiet());
    RACES(sink = fetched);
    shmem_quiet();
}

static void open_get(void)
{
    if (me == 0) {
        RACES(shmem_long_get_nbi(result, data, 1, 1));
        shmem_fence();
        MEND(shmem_quiet());
        tell(1);
    } else if (me == 1) {
        await(1);
        RACES(data[0] = 1);
    }
}

static void atomic_and_store(void)
{
    if (me == 1)
        RACES(shmem_long_atomic_add(data, 1, 0));
    else if (mended)
        shmem_long_atomic_add(data, 1, 0);
    else if (me == 0)
        RACES(data[0] = 1);
}

static void atomic_and_get(void)
{
    if (me == 1)
        RACES(shmem_long_atomic_add(data, 1, 0));
    else if (mended)
        sink = shmem_long_atomic_fetch(data, 0);
    else
        RACES(sink = shmem_long_g(data, 0));
}

static void atomic_widths(void)
{
    if (me == 0 || mended)
        RACES(shmem_int64_atomic_inc(data, 0));
    else
        RACES(shmem_int_atomic_inc((int *)data, 0));
}

static void atomic_types(void)
{
    if (me == 0 || mended)
        RACES(shmem_long_atomic_set(data, 1, 0));
    else
        RACES(shmem_double_atomic_set((double *)data, 1, 0));
}

static void atomic_domains(void)
{
    shmem_ctx_t context;
    shmem_team_create_ctx(mended ? SHMEM_TEAM_WORLD : SHMEM_TEAM_SHARED, 0, &context);
    if (me == 0)
        RACES(shmem_ctx_long_atomic_inc(context, data, 0));
    else
        RACES(shmem_long_atomic_inc(data, 0));
}

static void language_atomic(void)
{
    if (me != 0 || mended)
        RACES(shmem_long_atomic_inc(data, 0));
    else
        RACES(__atomic_fetch_add(data, 1, __ATOMIC_SEQ_CST));
}

static void early_reset(void)
{
    if (me == 0) {
        shmem_long_atomic_set(&flags[0], 1, 1);
        MEND(await(1));
        RACES(shmem_long_atomic_set(&flags[1], 1, 1));
    } else if (me == 1) {
        shmem_long_wait_until(&flags[0], SHMEM_CMP_EQ, 1);
        flags[0] = 0;
        RACES(flags[1] = 0);
        tell(0);
    }
}

static void signal_of_other_put(void)
{
    if (me == 0) {
        RACES(shmem_long_p(&data[0], 1, 1));
        MEND(shmem_fence());
        shmem_long_put_signal(&data[1], result, 1, signals, 1, SHMEM_SIGNAL_SET, 1);
    } else if (me == 1) {
        shmem_signal_wait_until(signals, SHMEM_CMP_EQ, 1);
        sink = data[1];
        RACES(sink = data[0]);
    }
}

static void wrong_signal(void)
{
    if (me == 0) {
        RACES(shmem_long_put_signal(&data[0], result, 1, &signals[0], 1, SHMEM_SIGNAL_SET, 1));
        shmem_long_put_signal(&data[1], result, 1, &signals[1], 1, SHMEM_SIGNAL_SET, 1);
    } else if (me == 1) {
        while (shmem_signal_fetch(&signals[mended ? 0 : 1]) == 0) {
        }
        RACES(sink = data[0]);
    }
}

/* Twenty signals that add up vouch for all their data; the last of twenty that set does not. */
static void many_signals(void)
{
    const int op = mended ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET;
    for (uint64_t i = 1; i <= 20 && me == 0; i++)
        RACES(shmem_long_put_signal_nbi(&data[i], result, 1, signals, mended ? 1 : i, op, 1));
    if (me != 1)
        return;
    shmem_signal_wait_until(signals, SHMEM_CMP_EQ, 20);
    for (int i = 1; i <= 20; i++)
        RACES(sink = data[i]);
}

static void wait_for_any(void)
{
    if (me != 2) {
        RACES(shmem_long_p(&data[me], 1, 2));
        shmem_fence();
        shmem_long_atomic_set(&flags[me], 1, 2);
        return;
    }
    sink = data[shmem_long_wait_until_any(flags, 2, NULL, SHMEM_CMP_EQ, 1)];
    MEND(shmem_long_wait_until_all(flags, 2, NULL, SHMEM_CMP_EQ, 1));
    RACES(sink = data[0] + data[1]);
}

static void polling_test(void)
{
    if (me == 0) {
        RACES(shmem_long_p(data, 1, 1));
        MEND(shmem_fence());
        tell(1);
    } else if (me == 1) {
        while (shmem_long_test(&flag, SHMEM_CMP_EQ, 0)) {
        }
        RACES(sink = data[0]);
    }
}

static void volatile_poll(void)
{
    if (me == 0) {
        shmem_long_p(data, 1, 1);
        shmem_fence();
        RACES(shmem_long_atomic_set(&flag, 1, 1));
    } else if (me == 1) {
        MEND(await(1));
        RACES(while (*(volatile long *)&flag == 0) continue);
        sink = data[0];
    }
}

static void chain(void)
{
    if (me == 0) {
        RACES(shmem_long_p(data, 1, 2));
        MEND(shmem_quiet());
        tell(1);
        return;
    }
    while (shmem_long_atomic_fetch(&flag, me) == 0) {
    }
    if (me == 1)
        tell(2);
    else
        RACES(sink = data[0]);
}

static void locks(void)
{
    for (int i = 0; i < 5; i++) {
        MEND(if (me == 0) shmem_set_lock(&lock); else while (shmem_test_lock(&lock)) continue);
        RACES(shmem_long_p(data, shmem_long_g(data, 0) + 1, 0));
        MEND(shmem_clear_lock(&lock));
    }
}

static void lock_of_atomics(void)
{
    while (shmem_long_atomic_compare_swap(&lock, 0, 1, 0) != 0) {
    }
    RACES(shmem_long_p(data, me, 1));
    shmem_fence();
    MEND(shmem_quiet());
    shmem_long_atomic_set(&lock, 0, 0);
}

static void reduction_source(void)
{
    if (me == 0)
        RACES(shmem_long_atomic_inc(data, 1));
    MEND(shmem_barrier_all());
    RACES(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, result, data, 1));
}

static void reduction_dest(void)
{
    RACES(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, result, data, 4));
    MEND(shmem_sync_all());
    if (me == 0)
        RACES(sink = shmem_long_g(&result[3], 1));
}

static void reduction_orders(void)
{
    if (me == 0)
        RACES(data[8] = 1);
    for (int i = 0; i < 3 && mended; i++) {
        data[0] = result[0];
        shmem_long_max_reduce(SHMEM_TEAM_WORLD, result, data, 1);
    }
    if (me == 1)
        RACES(sink = shmem_long_g(&data[8], 0));
}

static void broadcast_dest(void)
{
    RACES(result[0] = 0);
    MEND(shmem_sync_all());
    for (int i = 0; i < 2; i++)
        RACES(shmem_long_broadcast(SHMEM_TEAM_WORLD, result, data, 1, 0));
    sink = result[0];
}

static void broadcast_is_no_barrier(void)
{
    if (me == 1)
        RACES(data[8] = 1);
    shmem_long_broadcast(SHMEM_TEAM_WORLD, result, data, 1, mended ? 1 : 0);
    if (me == 0)
        RACES(sink = shmem_long_g(&data[8], 1));
}

static void collect_dest(void)
{
    RACES(shmem_long_collect(SHMEM_TEAM_WORLD, result, data, (size_t)me + 1));
    if (me == 0)
        RACES(shmem_long_p(&result[mended ? 6 : 5], 1, 1));
}

static void alltoall_dest(void)
{
    RACES(result[mended ? 1 : 2] = 0);
    RACES(shmem_long_alltoalls(SHMEM_TEAM_WORLD, result, data, 2, 1, 1));
}

static const struct rule rules[] = {
    {"put_load", put_load, "race at offset 8 of the variable data, on PE 1$"},
    {"put_put", put_put, "write by PE 1, thread 0: shmem_long_p at openshmem.c:[0-9]+ in put_put"},
    {"get_store", get_store, "offset 40 of the allocation by shmem_malloc at openshmem.c:[0-9]+ "},
    {"no_fence", no_fence, "fix: add shmem_fence between lines [0-9]+ and [0-9]+$"},
    {"put_as_flag", put_as_flag, "add shmem_fence between"},
    {"overwrite", overwrite, "add shmem_fence between"},
    {"read_back", read_back, "add shmem_quiet between"},
    {"fence_to_other_pe", fence_to_other_pe, "add shmem_quiet between .* a fence orders only"},
    {"sync_for_barrier", sync_for_barrier, "add shmem_quiet between .* shmem_sync_all, unlike"},
    {"other_context", other_context, "add shmem_ctx_quiet .* only the default context"},
    {"destroyed_context", destroyed_context, "add shmem_ctx_quiet"},
    {"fence_of_other_context", fence_of_other_context, "add shmem_ctx_fence between"},
    {"quiet_of_other_pe", quiet_of_other_pe, "add shmem_fence between"},
    {"team_without_peer", team_without_peer, "a barrier that includes both PEs"},
    {"active_set", active_set, "a barrier that includes both PEs"},
    {"second_barrier", second_barrier, "nothing orders them"},
    {"bytes", bytes, "offset 11 of the variable data"},
    {"strides", strides, "offset (16|40) of the variable data"},
    {"through_pointer", through_pointer, "write by PE 0, thread 0: a store at"},
    {"copies", copies, "write by PE 0, thread 0: memcpy at"},
    {"source_on_stack", source_on_stack, "add shmem_quiet between .* owns its buffer"},
    {"dest_from_malloc", dest_from_malloc, "add shmem_quiet between .* owns its buffer"},
    {"freed_source", freed_source, ": free at"},
    {"fetched_later", fetched_later, "owns its buffer"},
    {"open_get", open_get, "add shmem_quiet between"},
    {"atomic_and_store", atomic_and_store, "use an atomic or a wait for both"},
    {"atomic_and_get", atomic_and_get, "use an atomic or a wait for both"},
    {"atomic_widths", atomic_widths, "use one type for both"},
    {"atomic_types", atomic_types, "use one type for both"},
    {"atomic_domains", atomic_domains, "one atomicity domain"},
    {"language_atomic", language_atomic, "use the library's atomics"},
    {"early_reset", early_reset, "offset 8 of the variable flags"},
    {"signal_of_other_put", signal_of_other_put, "add shmem_fence between"},
    {"wrong_signal", wrong_signal, "add shmem_fence between"},
    {"many_signals", many_signals, "add shmem_fence between the calls of line"},
    {"wait_for_any", wait_for_any, "nothing orders them"},
    {"polling_test", polling_test, "add shmem_fence between"},
    {"volatile_poll", volatile_poll, "use an atomic or a wait for both"},
    {"chain", chain, "add shmem_quiet between"},
    {"locks", locks, "of the variable data, on PE 0"},
    {"lock_of_atomics", lock_of_atomics, "add shmem_quiet between"},
    {"reduction_source", reduction_source, "read by PE 1, thread 0: shmem_long_sum_reduce"},
    {"reduction_dest", reduction_dest, "write by PE 1, thread 0: shmem_long_sum_reduce"},
    {"reduction_orders", reduction_orders, "nothing orders them"},
    {"broadcast_dest", broadcast_dest, "dest must be ready on all members"},
    {"broadcast_is_no_barrier", broadcast_is_no_barrier, "nothing orders them"},
    {"collect_dest", collect_dest, "offset 40 of the variable result"},
    {"alltoall_dest", alltoall_dest, "dest must be ready on all members"},
    {NULL, NULL, NULL}};

int main(int argc, char **argv)
{
    const struct rule *rule = choose_rule(rules, argc, argv);
    if (rule == NULL)
        return argc != 1;
    shmem_init();
    me = shmem_my_pe();
    rule->body();
    shmem_finalize();
    return 0;
}
