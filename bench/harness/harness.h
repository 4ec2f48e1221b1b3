/* What the benchmark programs share: how a case is described, chosen and timed. Plain C and POSIX,
 * so that it builds with any library's compiler wrapper. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define BENCH_KIB ((size_t)1 << 10)
#define BENCH_MIB ((size_t)1 << 20)

enum {
    BENCH_LINE_WORDS = 8, /* 64 bytes */
    BENCH_MAX_BUFFERS = 8,
    BENCH_MAX_POINTS = 1024
};

/* One case at one size, on this PE. */
struct bench_work {
    int pe;
    int n_pes;
    int peer; /* PE 0 and the last PE are each other's; -1 on the PEs between */
    size_t size;
    long done;    /* operations in earlier batches */
    uint64_t sum; /* of what was read, for the check */
    bool wrong;   /* a batch has seen a wrong value */
    void *source;
    void *dest;
    long *flags;
    void *state;

    void *buffers[BENCH_MAX_BUFFERS];
    size_t n_buffers;
    bool out_of_memory;
};

/* Every PE calls each function. */
struct bench_case {
    const char *name; /* NULL ends a table */
    const char *summary;
    /* False, on all PEs, if the size is of no use here. Optional. */
    bool (*prepare)(struct bench_work *work);
    /* Performs the operations numbered `first` to `end` - 1, and completes them. */
    void (*run)(struct bench_work *work, long first, long end);
    /* Called after a barrier. Also frees what `prepare` made, but for its buffers. Optional. */
    bool (*check)(struct bench_work *work);
    /* The sizes that it accepts and measures by default; all 0 if it has no size. */
    size_t least;
    size_t most;
    size_t usual;        /* the default; 0: from `least` to `most` */
    bool moves_size;     /* an operation moves that many bytes, so it has a bandwidth */
    bool counts_threads; /* the size is a number of threads, not of bytes */
};

#define BENCH_MOVES_UP_TO(bytes) .least = 8, .most = (bytes), .moves_size = true
#define BENCH_TRANSFER_SIZES BENCH_MOVES_UP_TO(64 * BENCH_MIB)

struct bench_point {
    const struct bench_case *what;
    size_t size;
    double nanoseconds; /* per operation, once measured */
};

struct bench_plan {
    double seconds; /* for all the batches of one point */
    size_t step;    /* factor between the sizes of a range */
    size_t count;
    struct bench_point points[BENCH_MAX_POINTS];
    char error[256]; /* why the last call returned false */
};

void bench_plan_init(struct bench_plan *plan);
bool bench_plan_set_seconds(struct bench_plan *plan, const char *text);
bool bench_plan_set_step(struct bench_plan *plan, const char *text);

/* Adds NAME, or NAME:SIZES with sizes and ranges between commas, as in put:8,4K-1M. */
bool bench_plan_add(struct bench_plan *plan, const char *request);
bool bench_plan_needs_threads(const struct bench_plan *plan);
void bench_list_cases(FILE *out);

enum bench_outcome {
    BENCH_MEASURED,
    BENCH_SKIPPED,
    BENCH_NO_MEMORY,
    BENCH_WRONG
};

/* Collective, with the same outcome on all PEs. */
enum bench_outcome bench_measure(struct bench_point *point, double seconds);
const char *bench_outcome_text(enum bench_outcome outcome);

static inline bool bench_failed(enum bench_outcome outcome)
{
    return outcome == BENCH_NO_MEMORY || outcome == BENCH_WRONG;
}

double bench_now(void); /* seconds */

void bench_print_csv_head(FILE *out);
void bench_print_csv_row(FILE *out, const struct bench_point *point, int n_pes);

/* For `prepare`: symmetric memory, zeroed and so touched, that lasts until the case ends. It is
 * NULL when memory runs out. */
void *bench_buffer(struct bench_work *work, size_t size);

/* Word `index` of a PE's data. Below 2^24, so that sums of them are exact as doubles. */
static inline uint64_t bench_pattern(int pe, size_t index)
{
    return 1 + ((((uint64_t)pe << 40) + index) * UINT64_C(0x9e3779b97f4a7c15) >> 41);
}

void bench_fill(uint64_t *words, size_t size, int pe);
bool bench_holds(const uint64_t *words, size_t size, int pe);

#endif
