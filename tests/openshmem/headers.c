/* Valid as C99, C11 and C++. builds.sh compiles it with every warning on. */

/* A program's own macros must not leak into the routines' names. */
#define uint unsigned
#define uchar unsigned char
#define SHMEMX_OLD_NAMES
#include <mpp/shmem.h>
#include <mpp/shmemx.h>
#include <pshmem.h>

static shmem_team_t team = SHMEM_TEAM_WORLD;
static shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
static long sync_array[_SHMEM_BARRIER_SYNC_SIZE] = {_SHMEM_SYNC_VALUE};
static uint word;

#ifdef __cplusplus
/* A program's own overload takes the place of ours. */
static inline long shmem_g(const long *source, int pe)
{
    return shmem_long_g(source, pe) + 100;
}

static bool overloads_work()
{
    static long long bits = 12, sum;
    static double pair[2];
    static uint64_t flag;
    const double values[2] = {1.5, 2.5};
    long long old = 0;
    shmem_atomic_fetch_xor_nbi(ctx, &old, &bits, 6, 0);
    shmem_put_signal(pair, values, 2, &flag, 1, SHMEM_SIGNAL_SET, 0);
    shmem_signal_add(ctx, &flag, 2, 0);
    shmem_quiet();
    shmem_wait_until(&flag, SHMEM_CMP_EQ, 3);
    return old == 12 && shmem_sum_reduce(team, &sum, &bits, 1) == 0 && sum == 10 &&
           shmem_test_any(&bits, 1, NULL, SHMEM_CMP_EQ, 10) == 0 && shmem_g(&pair[1], 0) > 2 &&
           shmem_cswap(&bits, 10, 11, 0) == 10 && shmem_g(sync_array, 0) == 100;
}
#endif

int main(void)
{
    const double start = shmemx_wtime();
    const long others[] = {_SHMEM_BCAST_SYNC_SIZE,   _SHMEM_COLLECT_SYNC_SIZE,
                           _SHMEM_REDUCE_SYNC_SIZE,  _SHMEM_REDUCE_MIN_WRKDATA_SIZE,
                           SHMEM_ALLTOALL_SYNC_SIZE, SHMEM_ALLTOALLS_SYNC_SIZE};
    const int comparisons = 1 << _SHMEM_CMP_EQ | 1 << _SHMEM_CMP_NE | 1 << _SHMEM_CMP_GT |
                            1 << _SHMEM_CMP_GE | 1 << _SHMEM_CMP_LT | 1 << _SHMEM_CMP_LE;
    shmem_init();
    shmem_ctx_uint_p(ctx, &word, 3, 0);
    shmem_sync(0, 0, 1, sync_array);
    shmem_wait_until(sync_array, SHMEM_CMP_EQ, SHMEM_SYNC_VALUE);
    pshmem_team_sync(team);
#ifdef __cplusplus
    if (!overloads_work())
        shmem_global_exit(1);
#endif
    if (my_pe() != 0 || num_pes() != 1 || !(shmemx_wtime() > start && shmemx_wtime() < start + 600))
        shmem_global_exit(1);
#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
    /* A generic form evaluates each argument once. */
    const uint *source = &word;
    shmem_ctx_t *context = &ctx;
    shmem_p(&word, shmem_g(*context++, source++, 0), 0);
    shmem_add(&word, shmem_fetch(&word, 0) - 3, 0);
    if (source != &word + 1 || context != &ctx + 1 || shmem_sync(team) != 0)
        shmem_global_exit(1);
#endif
    shmem_finalize();
    return !(word == 3 && comparisons == 63 && others[0] > 0);
}
