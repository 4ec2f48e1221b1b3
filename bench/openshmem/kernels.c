/* Small applications. SIZE is the data of each PE. */
#include "cases.h"

/* Random access: each PE adds 1 to random counters all over the job. */

struct spot {
    int pe;
    size_t index;
};

/* Update `n` of a PE. Multiplying and shifting scales to a range without a division. */
static inline struct spot random_spot(int from, long n, int n_pes, size_t counters)
{
    uint64_t bits = ((uint64_t)n + ((uint64_t)from << 44)) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 31)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits ^= bits >> 29;
    return (struct spot){.pe = (int)((bits >> 32) * (uint64_t)n_pes >> 32),
                         .index = (size_t)((bits & UINT32_MAX) * counters >> 32)};
}

static bool prepare_random_access(struct bench_work *work)
{
    work->dest = bench_buffer(work, work->size);
    return work->dest != NULL;
}

static void run_random_access(struct bench_work *work, long first, long end)
{
    const struct bench_work own = *work;
    long *table = own.dest;
    for (long n = first; n < end; n++) {
        const struct spot spot = random_spot(own.pe, n, own.n_pes, own.size / sizeof *table);
        shmem_long_atomic_add(&table[spot.index], 1, spot.pe);
    }
    shmem_quiet();
}

/* Gives each counter a weight. The weights of all updates must add up to those found in the
 * tables, which a lost or misplaced update upsets. */
static bool check_random_access(struct bench_work *work)
{
    static long balance;
    const long *table = work->dest;
    const size_t counters = work->size / sizeof *table;
    uint64_t own = 0;
    for (size_t i = 0; i < counters; i++)
        own += (uint64_t)table[i] * bench_pattern(work->pe, i);
    for (long n = 0; n < work->done; n++) {
        const struct spot spot = random_spot(work->pe, n, work->n_pes, counters);
        own -= bench_pattern(spot.pe, spot.index);
    }
    balance = 0;
    shmem_barrier_all();
    shmem_long_atomic_add(&balance, (long)own, 0);
    shmem_barrier_all();
    return balance == 0;
}

/* Stencil: five-point Jacobi on a square of doubles per PE, stacked into a column. Each step adds 1
 * to the mean of the neighbours, so that the plane row + column + step is an exact solution. */

enum {
    FROM_ABOVE = 0,
    FROM_BELOW = FLAG_SPACING
};

static struct stencil {
    size_t edge;      /* rows 1 to `edge` are this PE's; rows 0 and `edge` + 1 are halos */
    double *grids[2]; /* by the parity of the step */
} stencil;

static double plane(const struct bench_work *work, size_t row, size_t column, long step)
{
    return (double)((long)((size_t)work->pe * stencil.edge + row + column) + step);
}

static void set_row(const struct bench_work *work, double *grid, size_t row, long step)
{
    for (size_t column = 0; column < stencil.edge; column++)
        grid[row * stencil.edge + column] = plane(work, row, column, step);
}

static bool prepare_stencil(struct bench_work *work)
{
    size_t edge = 1;
    while ((edge + 1) * (edge + 1) * sizeof(double) <= work->size)
        edge++;
    stencil.edge = edge;
    for (size_t i = 0; i < 2; i++)
        stencil.grids[i] = bench_buffer(work, (edge + 2) * edge * sizeof(double));
    work->flags = bench_buffer(work, (FROM_BELOW + 1) * sizeof(long));
    if (work->out_of_memory)
        return false;
    for (size_t row = 0; row < edge + 2; row++)
        set_row(work, stencil.grids[0], row, 0);
    return true;
}

static void relax(const struct bench_work *work, double *restrict next,
                  const double *restrict current, long step)
{
    const size_t edge = stencil.edge;
    for (size_t row = 1; row <= edge; row++) {
        const size_t start = row * edge;
        next[start] = plane(work, row, 0, step);
        for (size_t i = start + 1; i < start + edge - 1; i++)
            next[i] =
                0.25 * (current[i - edge] + current[i + edge] + current[i - 1] + current[i + 1]) +
                1;
        next[start + edge - 1] = plane(work, row, edge - 1, step);
    }
}

/* A neighbour can be one step ahead at most, and then writes to the other grid. */
static void exchange_halos(const struct bench_work *work, double *grid, long step)
{
    const size_t edge = stencil.edge;
    const bool above = work->pe > 0;
    const bool below = work->pe < work->n_pes - 1;
    if (above)
        shmem_double_put(&grid[(edge + 1) * edge], &grid[edge], edge, work->pe - 1);
    else
        set_row(work, grid, 0, step);
    if (below)
        shmem_double_put(grid, &grid[edge * edge], edge, work->pe + 1);
    else
        set_row(work, grid, edge + 1, step);
    shmem_fence();
    if (above)
        shmem_long_p(&work->flags[FROM_BELOW], step, work->pe - 1);
    if (below)
        shmem_long_p(&work->flags[FROM_ABOVE], step, work->pe + 1);
    if (above)
        shmem_long_wait_until(&work->flags[FROM_ABOVE], SHMEM_CMP_GE, step);
    if (below)
        shmem_long_wait_until(&work->flags[FROM_BELOW], SHMEM_CMP_GE, step);
}

static void run_stencil(struct bench_work *work, long first, long end)
{
    for (long step = first + 1; step <= end; step++) {
        relax(work, stencil.grids[step & 1], stencil.grids[~step & 1], step);
        exchange_halos(work, stencil.grids[step & 1], step);
    }
    shmem_quiet();
}

static bool check_stencil(struct bench_work *work)
{
    const double *grid = stencil.grids[work->done & 1];
    for (size_t row = 0; row < stencil.edge + 2; row++)
        for (size_t column = 0; column < stencil.edge; column++)
            if (grid[row * stencil.edge + column] != plane(work, row, column, work->done))
                return false;
    return true;
}

/* Overlap: PE 0 needs a word from a PE that has just left a barrier to compute. */

static bool prepare_overlap(struct bench_work *work)
{
    uint64_t *word = work->dest = bench_buffer(work, sizeof *word);
    if (word != NULL)
        *word = bench_pattern(work->pe, 0);
    return word != NULL;
}

static void run_overlap(struct bench_work *work, long first, long end)
{
    for (long n = first; n < end; n++) {
        shmem_barrier_all();
        if (work->pe == 0)
            work->wrong |=
                (uint64_t)shmem_long_g(work->dest, work->peer) != bench_pattern(work->peer, 0);
        for (const double until = bench_now() + 200e-6; bench_now() < until;) {
        }
    }
}

const struct bench_case kernel_cases[] = {
    {"overlap", "A barrier, one shmem_long_g by PE 0, and 200 microseconds of work on every PE",
     prepare_overlap, .run = run_overlap},
    {"random_access", "One atomic add by each PE, anywhere in tables of SIZE bytes",
     prepare_random_access, run_random_access, check_random_access, .least = 8,
     .most = 64 * BENCH_MIB, .usual = 16 * BENCH_MIB},
    {"stencil", "One Jacobi step on SIZE bytes per PE, with its halo exchange", prepare_stencil,
     run_stencil, check_stencil, .least = 128, .most = 64 * BENCH_MIB, .usual = 32 * BENCH_KIB},
    {0}};
