/* Collectives, in the same loops for OpenSHMEM and for MPI.
 *
 * The data is fresh: each round writes every cache line of the source, makes the call, and reads
 * every line of the result. A cached case repeats the call on data that nobody touches. */
#include "collectives.h"

enum operation {
    ALLREDUCE,
    ALLGATHER,
    ALLTOALL,
    BROADCAST
};

#define LARGEST_BUFFER (32 * BENCH_MIB)

static struct shape {
    enum operation operation;
    bool fresh;
    size_t count;
    size_t source_blocks;
    size_t dest_blocks;
    /* A fast PE may write one result while a slow one still reads the one before. */
    double *results[2];
} shape;

static void run_barrier(struct bench_work *work, long first, long end)
{
    (void)work;
    for (long n = first; n < end; n++)
        library_barrier();
}

static int root_of(const struct bench_work *work, long round)
{
    return shape.fresh ? (int)(round % work->n_pes) : 0;
}

static void call(const struct bench_work *work, double *dest, long round)
{
    static library_collective *const calls[] = {[ALLREDUCE] = library_allreduce,
                                                [ALLGATHER] = library_allgather,
                                                [ALLTOALL] = library_alltoall};
    if (shape.operation != BROADCAST) {
        calls[shape.operation](dest, work->source, shape.count);
        return;
    }
    library_broadcast(dest, work->source, shape.count, root_of(work, round));
    /* A root could run ahead of the others, unless two PEs take turns. */
    if (!shape.fresh || work->n_pes > 2)
        library_barrier();
}

static bool prepare(struct bench_work *work, enum operation operation, bool fresh)
{
    const size_t n_pes = (size_t)work->n_pes;
    shape =
        (struct shape){.operation = operation,
                       .fresh = fresh,
                       .count = work->size / sizeof(double),
                       .source_blocks = operation == ALLTOALL ? n_pes : 1,
                       .dest_blocks = operation == ALLTOALL || operation == ALLGATHER ? n_pes : 1};
    if (work->size > LARGEST_BUFFER / shape.dest_blocks)
        return false;
    double *source = work->source = bench_buffer(work, work->size * shape.source_blocks);
    shape.results[0] = bench_buffer(work, work->size * shape.dest_blocks);
    shape.results[1] =
        fresh ? bench_buffer(work, work->size * shape.dest_blocks) : shape.results[0];
    if (work->out_of_memory || (operation == ALLREDUCE && !library_prepare_allreduce(work)))
        return false;
    for (size_t i = 0; i < shape.count * shape.source_blocks; i++)
        source[i] = (double)bench_pattern(work->pe, i);
    return true;
}

static void run_cached(struct bench_work *work, long first, long end)
{
    for (long n = first; n < end; n++)
        call(work, shape.results[0], n);
}

static bool has_source(const struct bench_work *work, long round)
{
    return shape.operation != BROADCAST || work->pe == root_of(work, round);
}

static bool has_result(const struct bench_work *work, long round)
{
    return shape.operation != BROADCAST || work->pe != root_of(work, round);
}

/* What the first word of each line of the result holds, when those of the sources hold `stamp`. */
static double stamp_result(const struct bench_work *work, double stamp)
{
    return shape.operation == ALLREDUCE ? stamp * work->n_pes : stamp;
}

static void run_fresh(struct bench_work *work, long first, long end)
{
    const struct shape own = shape;
    double *source = work->source;
    size_t wrong = 0;
    for (long n = first; n < end; n++) {
        const double stamp = (double)(n + 1);
        const size_t blocks_written = has_source(work, n) ? own.source_blocks : 0;
        const size_t blocks_read = has_result(work, n) ? own.dest_blocks : 0;
        for (size_t block = 0; block < blocks_written; block++)
            for (size_t i = 0; i < own.count; i += BENCH_LINE_WORDS)
                source[block * own.count + i] = stamp;
        double *result = shape.results[n & 1];
        call(work, result, n);
        const double expected = stamp_result(work, stamp);
        for (size_t block = 0; block < blocks_read; block++)
            for (size_t i = 0; i < own.count; i += BENCH_LINE_WORDS)
                wrong += result[block * own.count + i] != expected;
    }
    work->wrong |= wrong != 0;
}

static double expected_word(const struct bench_work *work, size_t block, size_t index)
{
    if (shape.operation == ALLREDUCE) {
        uint64_t sum = 0;
        for (int pe = 0; pe < work->n_pes; pe++)
            sum += bench_pattern(pe, index);
        return (double)sum;
    }
    if (shape.operation == BROADCAST)
        return (double)bench_pattern(root_of(work, work->done - 1), index);
    const size_t start = shape.operation == ALLTOALL ? (size_t)work->pe * shape.count : 0;
    return (double)bench_pattern((int)block, start + index);
}

static bool check(struct bench_work *work)
{
    const double *result = shape.results[(work->done - 1) & 1];
    for (size_t block = 0; has_result(work, work->done - 1) && block < shape.dest_blocks; block++) {
        for (size_t i = 0; i < shape.count; i++) {
            const double expected = shape.fresh && i % BENCH_LINE_WORDS == 0
                                        ? stamp_result(work, (double)work->done)
                                        : expected_word(work, block, i);
            if (result[block * shape.count + i] != expected)
                return false;
        }
    }
    return true;
}

#define COLLECTIVES(X)                                                                             \
    X(allreduce, ALLREDUCE, "Sum of SIZE bytes of doubles")                                        \
    X(allgather, ALLGATHER, "All-gather of SIZE bytes per PE")                                     \
    X(alltoall, ALLTOALL, "All-to-all of SIZE bytes per pair")                                     \
    X(broadcast, BROADCAST, "Broadcast of SIZE bytes")

#define DEFINE_PREPARE(id, operation, text)                                                        \
    static bool prepare_cached_##id(struct bench_work *work)                                       \
    {                                                                                              \
        return prepare(work, operation, false);                                                    \
    }                                                                                              \
    static bool prepare_fresh_##id(struct bench_work *work)                                        \
    {                                                                                              \
        return prepare(work, operation, true);                                                     \
    }
COLLECTIVES(DEFINE_PREPARE)

#define SIZES BENCH_MOVES_UP_TO(16 * BENCH_MIB)
#define ROWS(id, operation, text)                                                                  \
    {#id, text ", written before and read after", prepare_fresh_##id, run_fresh, check, SIZES},    \
        {#id "_fresh", "The same as " #id, prepare_fresh_##id, run_fresh, check, SIZES},           \
        {#id "_cached", text ", on unchanged data", prepare_cached_##id, run_cached, check, SIZES},

const struct bench_case collective_cases[] = {
    {.name = "barrier", .summary = "Barrier of all PEs", .run = run_barrier}, COLLECTIVES(ROWS){0}};
