/* Runs the parts of the suite that its arguments name. */
#include "suite.h"

#include <stdalign.h>
#include <stdarg.h>

int me, n_pes, next, previous;
unsigned char *areas[AREAS];
struct route routes[ROUTES];
struct group groups[GROUPS];
long sync_array[SHMEM_SYNC_SIZE];

static alignas(64) unsigned char global_area[AREA_SIZE];
static char current_case[256];

void testing(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

static void name_failed_case(void)
{
    if (current_case[0] != '\0')
        fprintf(stderr, "PE %d of %d failed in: %s\n", me, n_pes, current_case);
}

void fill(void *buffer, size_t size, int pe, size_t seed)
{
    uint64_t state = seed * 100003 + (uint64_t)pe;
    for (size_t done = 0; done < size; done += sizeof state) {
        const uint64_t word = random_next(&state);
        memcpy((char *)buffer + done, &word, size - done < sizeof word ? size - done : sizeof word);
    }
}

uint64_t load_bits(const void *from, size_t width)
{
    return width == 2   ? *(const uint16_t *)from
           : width == 4 ? *(const uint32_t *)from
                        : *(const uint64_t *)from;
}

void store_bits(void *to, size_t width, uint64_t bits)
{
    if (width == 2)
        *(uint16_t *)to = (uint16_t)bits;
    else if (width == 4)
        *(uint32_t *)to = (uint32_t)bits;
    else
        *(uint64_t *)to = bits;
}

shmem_team_t split(shmem_team_t parent, int start, int stride, int size)
{
    shmem_team_t team;
    CHECK_EQUAL(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team), 0);
    return team;
}

bool shares_host(int pe)
{
    const char *text = getenv("ISOMEM_PES_PER_HOST");
    const long per_host = text == NULL ? n_pes : strtol(text, NULL, 10);
    return pe / per_host == me / per_host;
}

static struct group group_of(int start, int stride, int size)
{
    shmem_team_t team = split(SHMEM_TEAM_WORLD, start, stride, size);
    return (struct group){start, stride, size, shmem_team_my_pe(team), team};
}

void suite_begin(int thread_level)
{
    int provided = -1;
    CHECK_EQUAL(shmem_init_thread(thread_level, &provided), 0);
    CHECK(provided >= thread_level);
    me = shmem_my_pe();
    n_pes = shmem_n_pes();
    next = (me + 1) % n_pes;
    previous = (me + n_pes - 1) % n_pes;
    areas[0] = shmem_malloc(AREA_SIZE);
    areas[1] = global_area;
    CHECK(areas[0] != NULL);

    groups[0] = (struct group){0, 1, n_pes, me, SHMEM_TEAM_WORLD};
    groups[1] = group_of(n_pes - 1, -1, n_pes);
    groups[2] = group_of((n_pes - 1) % 2, 2, (n_pes + 1) / 2);

    shmem_ctx_t world;
    shmem_ctx_t reversed;
    CHECK_EQUAL(shmem_ctx_create(0, &world), 0);
    CHECK_EQUAL(shmem_team_create_ctx(groups[1].team, SHMEM_CTX_SERIALIZED, &reversed), 0);
    const struct route all[ROUTES] = {{false, false, SHMEM_CTX_DEFAULT, next},
                                      {false, true, SHMEM_CTX_DEFAULT, next},
                                      {false, true, world, next},
                                      {false, true, reversed, n_pes - 1 - next},
                                      {true, false, SHMEM_CTX_DEFAULT, next},
                                      {true, true, reversed, n_pes - 1 - next}};
    memcpy(routes, all, sizeof all);
}

/* Teams, contexts and the heap's area are left for the library to free. */
void suite_end(void)
{
    shmem_finalize();
}

static const struct {
    const char *name;
    void (*run)(void);
} parts[] = {{"rma", test_rma},
             {"atomics", test_atomics},
             {"waits", test_waits},
             {"collectives", test_collectives},
             {"reductions", test_reductions},
             {"teams", test_teams},
             {"memory", test_memory},
             {"setup", test_setup},
             {"random", test_random},
             {"threads", test_threads}};

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    atexit(name_failed_case);
    suite_begin(strcmp(argv[1], "threads") == 0 ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SINGLE);
    for (int i = 1; i < argc; i++) {
        size_t part = 0;
        testing("%s", argv[i]);
        while (strcmp(argv[i], parts[part].name) != 0)
            CHECK(++part < COUNT_OF(parts));
        parts[part].run();
        shmem_barrier_all();
    }
    suite_end();
    current_case[0] = '\0';
    return 0;
}
