/* Each PE in turn makes a mistake that the others do not. All must get the same status, one message
 * must say what happened before any of them returns, and the team must go on working. */
#include <regex.h>
#include <sched.h>
#include <string.h>

#include "base/log.h"
#include "base/numbers.h"
#include "collective/harness.h"

#define ROOM (256 * ISM_KIB)

static char *dest;
static char *source;
static char *spare;
static char message[1024];
static int *n_messages; /* symmetric */

static struct ism_buffers longs(size_t count)
{
    return (struct ism_buffers){dest, source, count, sizeof(int64_t)};
}

static enum ism_status reduce(struct ism_buffers buffers, enum ism_type type, enum ism_reduce_op op)
{
    return ism_allreduce(world, "reduce", &buffers, type, op);
}

static enum ism_status sum(struct ism_buffers buffers)
{
    return reduce(buffers, ISM_INT64, ISM_SUM);
}

static enum ism_status broadcast(struct ism_buffers buffers, int root)
{
    return ism_broadcast(world, "broadcast", &buffers, root, true);
}

static enum ism_status gather(struct ism_buffers buffers, bool collects)
{
    return collects ? ism_collect(world, "collect", &buffers)
                    : ism_allgather(world, "allgather", &buffers);
}

static enum ism_status alltoall(struct ism_buffers buffers, ptrdiff_t stride)
{
    return ism_alltoall(world, "alltoall", &buffers, stride, 1);
}

static enum ism_status scan(struct ism_buffers buffers, bool inclusive)
{
    return ism_scan(world, "scan", &buffers, ISM_INT64, inclusive);
}

static enum ism_status take(size_t size, size_t alignment)
{
    void *pointer = &job;
    const struct ism_allocation_request request = {ISM_REGION_HEAP, size, alignment, false};
    const enum ism_status status = ism_allocate(world, "malloc", &request, &pointer);
    CHECK(pointer == NULL);
    return status;
}

static enum ism_status resize(void *pointer, size_t size)
{
    const enum ism_status status = ism_reallocate(world, "realloc", pointer, size, 16, &pointer);
    CHECK(pointer == NULL);
    return status;
}

static enum ism_status cut(int start, int stride, int size)
{
    struct ism_team *team;
    const enum ism_status status = ism_team_split(world, "split", start, stride, size, &team);
    CHECK(team == NULL);
    return status;
}

static enum ism_status cut_grid(int range)
{
    struct ism_team *teams[2];
    const enum ism_status status = ism_team_split_2d(world, "grid", range, &teams[0], &teams[1]);
    CHECK(teams[0] == NULL && teams[1] == NULL);
    return status;
}

static struct ism_buffers with(void *other_dest, const void *other_source, size_t count)
{
    return (struct ism_buffers){other_dest, other_source, count, sizeof(int64_t)};
}

#define BARRIER ism_barrier(world, "barrier")

/* X(name, status, the culprit's call, the others' call, two patterns for the message). In a
 * pattern, @ stands for the culprit. */
/* clang-format off */
#define MISTAKES(X) \
    X(kind, MISMATCH, sum(longs(1)), BARRIER, "@ calls reduce[,;]", "^mismatched collectives: .*calls barrier") \
    X(large_kind, MISMATCH, BARRIER, sum(longs(20000)), "@ calls barrier", "calls reduce") \
    X(finish, MISMATCH, ism_world_finish(world, "finalize"), BARRIER, "@ calls finalize", "calls barrier") \
    X(gathers, MISMATCH, gather(longs(1), true), gather(longs(1), false), "@ calls collect", "calls allgather") \
    X(count, MISMATCH, sum(longs(3)), sum(longs(2)), "@ calls reduce with count 3", "with count 2") \
    X(algorithm, MISMATCH, sum(longs(20000)), sum(longs(78)), "@ calls reduce with count 20000", "count 78") \
    X(empty, MISMATCH, sum(longs(0)), sum(longs(70)), "@ calls reduce with count 0", "count 70") \
    X(type, MISMATCH, reduce(longs(2), ISM_DOUBLE, ISM_SUM), sum(longs(2)), "@ calls reduce with type DOUBLE", "type INT64") \
    X(op, MISMATCH, reduce(longs(2), ISM_INT64, ISM_MAX), sum(longs(2)), "@ calls reduce with operation MAX", "operation SUM") \
    X(place, MISMATCH, sum(with(dest + 8, source, 2)), sum(longs(2)), "@ calls reduce with dest at offset [0-9]+ of the heap", "pass the same dest") \
    X(root, MISMATCH, broadcast(longs(1), 1), broadcast(longs(1), 0), "@ calls broadcast with root 1", "root 0") \
    X(part, MISMATCH, gather(longs(2), false), gather(longs(1), false), "@ calls allgather with size 16 bytes", "size 8 bytes") \
    X(collect_place, MISMATCH, gather(with(dest + 8, source, 1), true), gather(longs(2), true), "@ calls collect with dest", "same dest") \
    X(stride, MISMATCH, alltoall(longs(1), 2), alltoall(longs(1), 1), "@ calls alltoall with dest stride 2", "dest stride 1") \
    X(form, MISMATCH, scan(longs(1), false), scan(longs(1), true), "@ calls scan with form exclusive", "inclusive") \
    X(triplet, MISMATCH, cut(1, -1, 2), cut(0, 1, 2), "@ calls split with start 1", "start 0") \
    X(range, MISMATCH, cut_grid(2), cut_grid(1), "@ calls grid with x range 2", "x range 1") \
    X(size, INVALID, take(128, 16), take(64, 16), "@ calls malloc with size 128 bytes", "^Asymmetric alloc size detected: .*size 64 bytes") \
    X(alignment, INVALID, take(64, 32), take(64, 16), "@ calls malloc with alignment 32", "alignment 16") \
    X(malloc_kind, MISMATCH, BARRIER, take(64, 16), "@ calls barrier", "calls malloc") \
    X(new_size, INVALID, resize(spare, 128), resize(spare, 256), "@ calls realloc with size 128", "^Asymmetric alloc size detected: .*256") \
    X(old_block, MISMATCH, resize(source, 128), resize(spare, 128), "@ calls realloc with pointer", "same pointer") \
    X(pointer, MISMATCH, ism_free(world, "free", source), ism_free(world, "free", spare), "@ calls free with pointer at offset", "same pointer") \
    X(interior, INVALID, ism_free(world, "free", spare + 16), ism_free(world, "free", spare), "^free: ", "16 bytes inside") \
    X(bad_alignment, INVALID, take(64, 3), take(64, 16), "^malloc: the alignment is 3", "power of two") \
    X(private_dest, INVALID, sum(with(message, source, 2)), sum(longs(2)), "^reduce: .*dest", "symmetric") \
    X(null_source, INVALID, sum(with(dest, NULL, 20000)), sum(longs(20000)), "^reduce: .*source", "null") \
    X(short_dest, INVALID, gather(with(spare, source, 8), true), gather(longs(8), true), "^collect: .*dest", "64") \
    X(short_source, INVALID, sum(with(dest, spare, 9)), sum(longs(9)), "^reduce: .*source", "72.*64") \
    X(overflow, INVALID, alltoall(longs(SIZE_MAX / 4), 1), alltoall(longs(1), 1), "^alltoall: ", "overflow") \
    X(overlap, INVALID, sum(with(dest, dest + 8, 2)), sum(longs(2)), "^reduce: source .* overlaps dest", "or the same one") \
    X(same_buffer, INVALID, alltoall(with(dest, dest, 1), 1), alltoall(longs(1), 1), "^alltoall: source .* overlaps dest", "separate buffers( \\(called from .*)?$") \
    X(bad_op, INVALID, reduce(longs(2), ISM_DOUBLE, ISM_XOR), sum(longs(2)), "^reduce: the type DOUBLE has no operation XOR", "integer") \
    X(bad_root, INVALID, broadcast(longs(900), -1), broadcast(longs(900), 0), "^broadcast: the root is -1", "from 0 to") \
    X(bad_stride, INVALID, alltoall(longs(1), 0), alltoall(longs(1), 1), "^alltoall: the strides are 0", "at least 1") \
    X(bad_size, INVALID, cut(0, 1, 0), cut(0, 1, 2), "^split: the size is 0", "at least 1") \
    X(repeated_pe, INVALID, cut(0, 0, 2), cut(0, 1, 2), "^split: stride 0 with size 2", "several times") \
    X(bad_reach, INVALID, cut(1, INT32_MAX, 3), cut(0, 1, 2), "^split: .* to PE 4294967295", "between 0 and") \
    X(bad_range, INVALID, cut_grid(0), cut_grid(1), "^grid: the x range is 0", "at least 1")
/* clang-format on */

#define DEFINE_MISTAKE(name, status, wrong, right, ...)                                            \
    static enum ism_status make_##name(bool is_culprit)                                            \
    {                                                                                              \
        return is_culprit ? wrong : right;                                                         \
    }
MISTAKES(DEFINE_MISTAKE)

static const struct mistake {
    const char *name;
    enum ism_status (*make)(bool is_culprit);
    enum ism_status status;
    const char *patterns[2];
} mistakes[] = {
#define LIST_MISTAKE(name, status, wrong, right, ...)                                              \
    {#name, make_##name, ISM_ERR_##status, {__VA_ARGS__}},
    MISTAKES(LIST_MISTAKE)};

static void keep_message(int level, const char *text)
{
    CHECK_EQUAL(level, ISM_LOG_ERROR);
    const char *body = strstr(text, "isomem: PE ");
    snprintf(message, sizeof message, "%s", body != NULL ? strchr(body + 8, ':') + 2 : text);
    message[strcspn(message, "\n")] = '\0';
    sched_yield(); /* a PE that does not wait for the message gets ahead of it */
    ++*n_messages;
}

static void check_message(const char *pattern, int culprit)
{
    char full[256];
    if (pattern[0] == '@')
        snprintf(full, sizeof full, "PE %d%s", culprit, pattern + 1);
    else
        snprintf(full, sizeof full, "%s", pattern);
    regex_t regex;
    CHECK_EQUAL(regcomp(&regex, full, REG_EXTENDED | REG_NOSUB), 0);
    const bool matches = regexec(&regex, message, 0, NULL, 0) == 0;
    regfree(&regex);
    if (!matches)
        fprintf(stderr, "\"%s\" is not in: %s\n", full, message);
    CHECK(matches);
}

static int messages_of(int pe)
{
    int count;
    CHECK_OK(ism_get(&job, (struct ism_call){.name = "get", .pe = pe}, &count, n_messages, 1,
                     sizeof count));
    return count;
}

static void check_mistake(const struct mistake *mistake, int culprit, int *total)
{
    *n_messages = 0;
    memset(dest, 0, 64);
    const enum ism_status status = mistake->make(job.pe == culprit);
    if (status != mistake->status)
        fprintf(stderr, "mistake %s of PE %d: %s\n", mistake->name, culprit, message);
    CHECK_EQUAL(status, mistake->status);
    CHECK(messages_of(0) + messages_of(culprit) != 0);
    CHECK(memchr(dest, 1, 64) == NULL);
    for (size_t i = 0; i < ISM_COUNT_OF(mistake->patterns) && *n_messages != 0; i++)
        check_message(mistake->patterns[i], culprit);
    CHECK_OK(ism_allreduce(world, "count", &(struct ism_buffers){total, n_messages, 1, sizeof(int)},
                           ISM_INTEGER_TYPE(int), ISM_SUM));
    CHECK_EQUAL(*total, 1);
}

static void case_mistakes(void)
{
    dest = allocate(ROOM);
    source = allocate(ROOM);
    spare = allocate(64);
    memset(source, 1, ROOM);
    n_messages = allocate(sizeof *n_messages);
    int *total = allocate(sizeof *total);
    const size_t used = ism_allocator_used(job.regions[ISM_REGION_HEAP].allocator);
    ism_log_set_sink(keep_message);
    for (int culprit = 0; culprit < job.n_pes; culprit += culprit < 8 && job.n_pes > 9 ? 8 : 1) {
        for (size_t i = 0; i < ISM_COUNT_OF(mistakes); i++)
            check_mistake(&mistakes[i], culprit, total);
    }
    CHECK_EQUAL(ism_allocator_used(job.regions[ISM_REGION_HEAP].allocator), used);

    struct ism_team *team;
    CHECK_EQUAL(ism_team_borrow(world, "set", (job.pe + 1) % job.n_pes, 1, 1, 0, &team),
                ISM_ERR_INVALID);
    check_message("^set: this PE is not in the active set", 0);
    CHECK_EQUAL(ism_team_borrow(world, "set", 0, 2, job.n_pes, 0, &team), ISM_ERR_INVALID);
    check_message("^set: start 0, stride 2 and size", 0);
    ism_log_set_sink(NULL);
}

/* With ISOMEM_CHECKS=off calls are not compared, but a failure still reaches all. */
static void case_unchecked(void)
{
    dest = source = allocate(64);
    CHECK_OK(job.pe == 0 ? sum(longs(0)) : BARRIER);
    CHECK_EQUAL(take(64, job.pe == 0 ? 3 : 16), ISM_ERR_INVALID);
}

/* PE 0 gives up on a team that the others never use. */
static void case_cancelled(void)
{
    static const atomic_bool cancel = true;
    n_messages = allocate(sizeof *n_messages);
    struct ism_team *team = split(world, 0, 1, job.n_pes);
    if (job.pe != 0)
        return;
    ism_wait_configure_thread(&cancel, false);
    CHECK_EQUAL(ism_sync(team, "first"), ISM_ERR_CANCELLED);
    ism_wait_configure_thread(NULL, false);
    ism_log_set_sink(keep_message);
    CHECK_EQUAL(ism_sync(team, "second"), ISM_ERR_MISMATCH);
    check_message("^second: an earlier collective on this team was called off", 0);
    ism_log_set_sink(NULL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"mistakes", case_mistakes}, {"unchecked", case_unchecked}, {"cancelled", case_cancelled}};
    return run_cases(argc, argv, cases, ISM_COUNT_OF(cases));
}
