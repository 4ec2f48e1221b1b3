/* Times one point: finds a batch length that fits the budget, and keeps the best batch. */
#include <string.h>
#include <time.h>

#include "library.h"

enum {
    BATCHES = 5,
    MAX_GROWTH = 10
};

double bench_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The slowest PE's time, so that all PEs decide alike. */
static double time_batch(const struct bench_case *what, struct bench_work *work, long count)
{
    library_barrier();
    const double start = bench_now();
    what->run(work, work->done, work->done + count);
    const double elapsed = bench_now() - start;
    work->done += count;
    return library_max(elapsed);
}

/* Seconds per operation. A batch that takes less than half its share only says how long the next
 * should be, and then the count starts again: a batch that was short by chance must not win. */
static double best_batch(const struct bench_case *what, struct bench_work *work, double seconds)
{
    const double share = seconds / BATCHES;
    long count = 1;
    time_batch(what, work, count); /* opens connections and maps the peers' pages */
    double best = 0;
    for (int kept = 0; kept < BATCHES;) {
        const double elapsed = time_batch(what, work, count);
        if (elapsed < share / 2) {
            const double growth = elapsed * MAX_GROWTH < share ? MAX_GROWTH : share / elapsed;
            count = (long)((double)count * growth);
            kept = 0;
        } else if (kept++ == 0 || elapsed < best) {
            best = elapsed;
        }
    }
    return best / (double)count;
}

enum bench_outcome bench_measure(struct bench_point *point, double seconds)
{
    const struct bench_case *what = point->what;
    struct bench_work work = {.pe = library_pe(), .n_pes = library_n_pes(), .size = point->size};
    const int last = work.n_pes - 1;
    work.peer = work.pe == 0 ? last : work.pe == last ? 0 : -1;

    enum bench_outcome outcome;
    if (what->prepare == NULL || what->prepare(&work)) {
        point->nanoseconds = best_batch(what, &work, seconds) * 1e9;
        library_barrier();
        const bool right = what->check == NULL || what->check(&work);
        outcome = library_max(!right || work.wrong) == 0 ? BENCH_MEASURED : BENCH_WRONG;
    } else {
        outcome = work.out_of_memory ? BENCH_NO_MEMORY : BENCH_SKIPPED;
    }
    while (work.n_buffers > 0)
        library_free(work.buffers[--work.n_buffers]);
    return outcome;
}

const char *bench_outcome_text(enum bench_outcome outcome)
{
    static const char *const texts[] = {
        [BENCH_MEASURED] = "measured",
        [BENCH_SKIPPED] = "skipped: too large for this many PEs, or not offered",
        [BENCH_NO_MEMORY] = "not measured: the heap is too small; raise SHMEM_SYMMETRIC_SIZE",
        [BENCH_WRONG] = "FAILED: the result is wrong"};
    return texts[outcome];
}

void bench_print_csv_head(FILE *out)
{
    fputs("case,size,pes,nanoseconds\n", out);
}

void bench_print_csv_row(FILE *out, const struct bench_point *point, int n_pes)
{
    fprintf(out, "%s,%zu,%d,%.3f\n", point->what->name, point->size, n_pes, point->nanoseconds);
    fflush(out);
}

void *bench_buffer(struct bench_work *work, size_t size)
{
    void *buffer = work->n_buffers < BENCH_MAX_BUFFERS ? library_allocate(size) : NULL;
    if (buffer == NULL) {
        work->out_of_memory = true;
        return NULL;
    }
    work->buffers[work->n_buffers++] = buffer;
    return memset(buffer, 0, size);
}

void bench_fill(uint64_t *words, size_t size, int pe)
{
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = bench_pattern(pe, i);
}

bool bench_holds(const uint64_t *words, size_t size, int pe)
{
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (words[i] != bench_pattern(pe, i))
            return false;
    return true;
}
