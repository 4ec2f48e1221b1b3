#include "collective/model.h"

#include <string.h>

#include "base/numbers.h"

enum {
    GUARD = 64,
    UNTOUCHED = 0xee,
    SHIFT = 16,
    SHIFTS = 5
};

struct run {
    struct ism_team *team;
    const struct arena *arena;
    struct trial trial;
    uint64_t random;
    size_t members;
    size_t rank;
    size_t span; /* of dest */
};

struct arena arena_create(size_t capacity)
{
    struct arena arena = {.capacity = capacity};
    arena.dest = allocate(capacity + GUARD);
    arena.symmetric = allocate(capacity + SHIFTS * SHIFT);
    arena.private = malloc(capacity);
    arena.expected = malloc(capacity + GUARD);
    CHECK(arena.private != NULL && arena.expected != NULL);
    return arena;
}

void arena_destroy(struct arena *arena)
{
    release(arena->dest);
    release(arena->symmetric);
    free(arena->private);
    free(arena->expected);
}

/* Bytes `offset` and following of a member's source. */
static void fill(const struct run *run, unsigned char *data, size_t rank, size_t offset,
                 size_t size)
{
    const uint64_t key = ism_digest(run->trial.seed, rank);
    while (size != 0) {
        const uint64_t word = ism_digest(key, offset / 8);
        const size_t length = ism_min(8 - offset % 8, size);
        if (length == 8)
            memcpy(data, &word, 8);
        else
            memcpy(data, (const char *)&word + offset % 8, length);
        data += length;
        offset += length;
        size -= length;
    }
}

/* Clears dest and the model, and returns the filled source. `own` is its offset if in place. */
static const void *prepare(struct run *run, size_t span, size_t size, size_t own)
{
    const struct arena *arena = run->arena;
    unsigned char *const sources[PLACING_COUNT] = {[SYMMETRIC] = arena->symmetric,
                                                   [IN_PLACE] = arena->dest + own,
                                                   [SHIFTED] = arena->symmetric +
                                                               run->rank % SHIFTS * SHIFT,
                                                   [PRIVATE] = arena->private};
    run->span = span;
    memset(arena->dest, UNTOUCHED, span + GUARD);
    fill(run, sources[run->trial.placing], run->rank, 0, size);
    memcpy(arena->expected, arena->dest, span + GUARD);
    return sources[run->trial.placing];
}

static void run_broadcast(struct run *run)
{
    const size_t size = ism_min(run->trial.size, run->arena->capacity);
    const size_t root = random_below(&run->random, run->members);
    const bool to_root = random_below(&run->random, 2);
    const struct ism_buffers buffers = {run->arena->dest, prepare(run, size, size, 0), size, 1};
    if (to_root || run->rank != root)
        fill(run, run->arena->expected, root, 0, size);
    CHECK_OK(ism_broadcast(run->team, "broadcast", &buffers, (int)root, to_root));
}

/* In a collect, about a third of the parts are empty and a third are shorter. */
static size_t part_size(const struct run *run, size_t rank)
{
    const size_t size = ism_min(run->trial.size, run->arena->capacity / run->members);
    const uint64_t choice = ism_digest(run->trial.seed + 1, rank);
    if (run->trial.collective == ALLGATHER || choice % 3 == 0)
        return size;
    return choice % 3 == 1 ? 0 : choice / 3 % (size + 1);
}

static void run_gather(struct run *run)
{
    CHECK(run->members != 0);
    size_t total = 0;
    size_t own = 0;
    for (size_t rank = 0; rank < run->members; rank++) {
        own = rank == run->rank ? total : own;
        total += part_size(run, rank);
    }
    const size_t size = part_size(run, run->rank);
    const struct ism_buffers buffers = {run->arena->dest, prepare(run, total, size, own), size, 1};
    for (size_t rank = 0, offset = 0; rank < run->members; offset += part_size(run, rank++))
        fill(run, run->arena->expected + offset, rank, 0, part_size(run, rank));
    CHECK_OK(run->trial.collective == ALLGATHER ? ism_allgather(run->team, "allgather", &buffers)
                                                : ism_collect(run->team, "collect", &buffers));
}

static void run_alltoall(struct run *run)
{
    const bool strided = run->trial.size < 4096 && random_below(&run->random, 2);
    const size_t dest_stride = strided ? 1 + random_below(&run->random, 3) : 1;
    const size_t source_stride = strided ? 1 + random_below(&run->random, 3) : 1;
    const size_t width = strided ? (size_t)1 << random_below(&run->random, 5) : 1;
    const size_t team_area =
        run->arena->capacity / run->members / ism_max(dest_stride, source_stride);
    const size_t count = ism_min(run->trial.size, team_area) / width;
    const size_t row = run->members * count * width;
    if (run->trial.placing == IN_PLACE)
        run->trial.placing = SYMMETRIC;
    const struct ism_buffers buffers = {
        run->arena->dest, prepare(run, row * dest_stride, row * source_stride, 0), count, width};
    const size_t at_once = strided ? 1 : count;
    for (size_t from = 0; from < run->members; from++) {
        for (size_t i = 0; i < count; i += at_once)
            fill(run, run->arena->expected + (from * count + i) * dest_stride * width, from,
                 (run->rank * count + i) * source_stride * width, at_once * width);
    }
    CHECK_OK(ism_alltoall(run->team, "alltoall", &buffers, (ptrdiff_t)dest_stride,
                          (ptrdiff_t)source_stride));
}

/* Integers, whose results do not depend on the order. The kernels have a test of their own. */
static void run_reduction(struct run *run)
{
    const bool scans = run->trial.collective == SCAN;
    const enum ism_type type = (enum ism_type)random_below(&run->random, ISM_UINT64 + 1);
    const enum ism_reduce_op op = scans || random_below(&run->random, 2) ? ISM_SUM : ISM_XOR;
    const bool inclusive = random_below(&run->random, 2);
    const size_t width = ism_type_size(type);
    const size_t size = ism_min(ism_round_up(run->trial.size, width), run->arena->capacity);
    const struct ism_buffers buffers = {run->arena->dest, prepare(run, size, size, 0), size / width,
                                        width};
    CHECK_OK(scans ? ism_scan(run->team, "scan", &buffers, type, inclusive)
                   : ism_allreduce(run->team, "allreduce", &buffers, type, op));

    memset(run->arena->expected, 0, size);
    for (size_t rank = 0; rank < (scans ? run->rank + inclusive : run->members); rank++) {
        fill(run, run->arena->private, rank, 0, size);
        ism_reduce_kernel_for(type, op)(run->arena->expected, run->arena->expected,
                                        run->arena->private, buffers.count);
    }
}

void run_trial(struct ism_team *team, const struct arena *arena, struct trial trial)
{
    static void (*const runners[COLLECTIVE_COUNT])(struct run *) = {
        [BROADCAST] = run_broadcast, [ALLGATHER] = run_gather,    [COLLECT] = run_gather,
        [ALLTOALL] = run_alltoall,   [ALLREDUCE] = run_reduction, [SCAN] = run_reduction};
    struct run run = {.team = team,
                      .arena = arena,
                      .trial = trial,
                      .random = trial.seed,
                      .members = (size_t)ism_team_size(team),
                      .rank = (size_t)ism_team_rank(team)};
    runners[trial.collective](&run);
    if (memcmp(arena->dest, arena->expected, run.span + GUARD) == 0)
        return;
    size_t wrong = 0;
    while (arena->dest[wrong] == arena->expected[wrong])
        wrong++;
    fprintf(stderr,
            "rank %zu of %zu: collective %d, placing %d, size %zu: byte %zu of %zu differs\n",
            run.rank, run.members, trial.collective, trial.placing, trial.size, wrong, run.span);
    exit(EXIT_FAILURE);
}

struct trial random_trial(uint64_t *random, size_t largest)
{
    struct trial trial = {.seed = random_next(random)};
    trial.collective = (enum collective)random_below(random, COLLECTIVE_COUNT);
    trial.placing = (enum placing)random_below(random, PLACING_COUNT);
    trial.size = random_below(random, (largest >> random_below(random, 14)) + 1);
    return trial;
}
