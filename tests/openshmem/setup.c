/* Queries, and nested and repeated initialization. */
#include "suite.h"

static long survivor;

static bool is_initialized(void)
{
    int initialized = -1;
    shmem_query_initialized(&initialized);
    return initialized != 0;
}

static int thread_level(void)
{
    int level = -1;
    shmem_query_thread(&level);
    return level;
}

static void try_information(void)
{
    int major = 0;
    int minor = 0;
    char name[_SHMEM_MAX_NAME_LEN];
    shmem_info_get_version(&major, &minor);
    shmem_info_get_name(name);
    shmem_pcontrol(1, "ignored");
    CHECK(major == 1 && major == _SHMEM_MAJOR_VERSION);
    CHECK(minor == 6 && minor == _SHMEM_MINOR_VERSION);
    CHECK(strcmp(name, "isomem") == 0 && strcmp(name, _SHMEM_VENDOR_STRING) == 0);
}

static void try_cache_routines(void)
{
    const long before = survivor;
    shmem_set_cache_inv();
    shmem_set_cache_line_inv(&survivor);
    shmem_udcflush();
    shmem_udcflush_line(&survivor);
    shmem_clear_cache_line_inv(&survivor);
    shmem_clear_cache_inv();
    CHECK_EQUAL(survivor, before);
}

static void try_nesting(void)
{
    int provided = -1;
    CHECK(_my_pe() == me && _num_pes() == n_pes);
    CHECK_EQUAL(thread_level(), SHMEM_THREAD_SERIALIZED);
    shmem_init();
    /* Active sets still match when one PE alone has asked for threads. */
    const int level = me == 0 ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SERIALIZED;
    CHECK_EQUAL(shmem_init_thread(level, &provided), 0);
    CHECK(provided == level && thread_level() == level);
    shmem_barrier(0, 0, n_pes, sync_array);
    /* An inner finalize is a barrier, and frees nothing. */
    for (long i = 0; i < 2; i++) {
        long *word = (long *)areas[0] + i;
        shmem_ctx_long_p(routes[3].ctx, word, 40 + i, routes[3].pe);
        shmem_finalize();
        CHECK(is_initialized() && *word == 40 + i);
    }
}

void test_setup(void)
{
    try_nesting();
    /* The last finalize completes a put, and globals keep their values from one job to the next. */
    for (long job = 1; job <= 2; job++) {
        testing("job %ld", job);
        shmem_long_p(&survivor, job * 100 + me, next);
        suite_end();
        CHECK(!is_initialized() && survivor == job * 100 + previous);
        try_information();
        try_cache_routines();
        suite_begin(SHMEM_THREAD_FUNNELED);
        CHECK(is_initialized() && thread_level() == SHMEM_THREAD_SERIALIZED);
        CHECK_EQUAL(shmem_long_g(&survivor, next), job * 100 + me);
        shmem_barrier_all();
    }
}
