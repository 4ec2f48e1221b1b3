/* Three instances at once: by address, by the port range with the PEs reversed, and by unique id.
 */
#include <semaphore.h>
#include <time.h>

#include "aclshmem_kernel.h"
#include "harness.h"

static int reversed;
static sem_t go;

static void start_reversed(void)
{
    char text[ACLSHMEM_MAX_IP_PORT_LEN];
    snprintf(text, sizeof text, "%d:%d", spare_port - 7, spare_port);
    setenv("SHMEM_INSTANCE_PORT_RANGE", text, 1);
    aclshmemx_init_attr_t attr = harness_attributes(ACLSHMEM_DATA_OP_MTE);
    attr.instance_id = 7;
    attr.my_pe = reversed;
    snprintf(attr.ip_port, sizeof attr.ip_port, "tcp://127.0.0.1:0");
    CHECK_EQUAL(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr), 0);
    snprintf(text, sizeof text, "tcp://127.0.0.1:%d", spare_port);
    CHECK(strcmp(attr.ip_port, text) == 0);
    unsetenv("SHMEM_INSTANCE_PORT_RANGE");
}

/* The id travels through the active instance. */
static void start_by_unique_id(void)
{
    aclshmemx_uniqueid_t *uid = symmetric(sizeof *uid);
    if (me == 0)
        CHECK_EQUAL(aclshmemx_get_uniqueid(uid), 0);
    CHECK_EQUAL(aclshmem_broadcastmem(ACLSHMEM_TEAM_WORLD, uid, uid, sizeof *uid, 0), 0);
    CHECK_EQUAL(uid->version, ACLSHMEM_UNIQUEID_VERSION);
    aclshmemx_init_attr_t attr = ACLSHMEMX_INIT_ATTR_INITIALIZER;
    CHECK_EQUAL(aclshmemx_set_attr_uniqueid_args(me, n_pes, HEAP_SIZE, uid, &attr), 0);
    attr.instance_id = UINT64_MAX;
    CHECK_EQUAL(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr), 0);
}

static void send_later(const void *arguments)
{
    int32_t *word = *(int32_t *const *)arguments;
    sem_wait(&go);
    CHECK_EQUAL(aclshmemx_instance_ctx_get()->id, 7);
    CHECK_EQUAL(aclshmem_my_pe(), reversed);
    aclshmem_int32_p(word, me + 1, (reversed + 1) % n_pes);
    aclshmem_barrier_all();
}

static int32_t *words[2]; /* of instances 0 and 7 */
static sem_t switched;

/* Odd blocks visit instance 7 twice, while the others stay. */
static void visit(const void *arguments)
{
    (void)arguments;
    for (int round = 0; round < 4; round++) {
        const bool away = isomem_block_index() % 2 == 1 && round % 2 == 1;
        CHECK_EQUAL(aclshmemx_instance_ctx_set(away ? 7 : 0), 0);
        isomem_sync_blocks();
        CHECK_EQUAL(aclshmem_my_pe(), away ? reversed : me);
        aclshmem_int32_atomic_add(words[away], 1, (aclshmem_my_pe() + 1) % n_pes);
    }
}

static void meet_in_two_instances(void)
{
    aclshmemx_instance_ctx_set(isomem_block_index() * UINT64_C(7));
    aclshmem_barrier_all();
}

static void visit_nowhere(void)
{
    aclshmemx_instance_ctx_set(9);
}

static void blocks_choose_their_instance(int32_t *word_of_7)
{
    words[0] = symmetric(sizeof(int32_t));
    words[1] = word_of_7;
    *word_of_7 = 0;
    aclshmem_barrier_all();
    CHECK_EQUAL(isomem_launch("visit", visit, 4, stream, NULL, 0), 0);
    CHECK_EQUAL(aclrtSynchronizeStream(stream), 0);
    aclshmem_barrier_all();
    CHECK(*words[0] == 12 && *words[1] == 4 && aclshmemx_instance_ctx_get()->id == 0);
    CHECK_REFUSED(run_in_kernel(meet_in_two_instances, 2), ACL_ERROR_RT_AICORE_EXCEPTION,
                  "must make the same collective calls");
    CHECK_REFUSED(run_in_kernel(visit_nowhere, 1), ACL_ERROR_RT_AICORE_EXCEPTION,
                  "instance 9 is not running");
}

static void outstay(const void *arguments)
{
    aclshmemx_instance_ctx_set(7);
    sem_post(&switched);
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    **(int *const *)arguments = aclshmem_my_pe();
}

static void finalize_waits_for_a_visitor(void)
{
    int seen = -2;
    int *place = &seen;
    sem_init(&switched, 0, 0);
    CHECK_EQUAL(ISOMEM_LAUNCH(outstay, 1, stream, &place), 0);
    sem_wait(&switched);
    CHECK_EQUAL(aclshmemx_finalize(7), 0);
    CHECK_EQUAL(seen, reversed);
}

int main(int argc, char **argv)
{
    harness_open(argc, argv);
    reversed = n_pes - 1 - me;
    sem_init(&go, 0, 0);
    harness_init(ACLSHMEM_DATA_OP_MTE);
    start_by_unique_id();
    CHECK_EQUAL(aclshmemx_instance_ctx_get()->id, UINT64_MAX);
    start_reversed();
    CHECK_EQUAL(aclshmem_my_pe(), reversed);

    aclshmem_team_t pair;
    CHECK_EQUAL(aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 0, 1, 2, &pair), 0);
    CHECK_EQUAL(aclshmem_team_my_pe(pair), reversed < 2 ? reversed : -1);
    aclshmem_barrier(pair);
    int32_t *word = symmetric(sizeof *word);
    CHECK_EQUAL(ISOMEM_LAUNCH(send_later, 1, stream, &word), 0);

    CHECK_EQUAL(aclshmemx_instance_ctx_set_impl(0), 0);
    CHECK(aclshmem_my_pe() == me && aclshmem_team_n_pes(pair) == -1);
    aclshmem_int32_p(word, 99, me);
    CHECK_LOGGED("not symmetric; use memory from this instance");
    sem_post(&go);
    CHECK_EQUAL(aclrtSynchronizeStream(stream), 0);
    CHECK_EQUAL(*word, next + 1);
    blocks_choose_their_instance(word);

    CHECK_EQUAL(aclshmemx_instance_ctx_set(UINT64_MAX), 0);
    CHECK_REFUSED(aclshmemx_finalize(9), ACLSHMEM_INNER_ERROR, "instance 9 is not running");
    finalize_waits_for_a_visitor();
    CHECK_EQUAL(aclshmemx_instance_ctx_get()->id, 0);
    CHECK_EQUAL(aclshmem_finalize(), 0);
    CHECK_EQUAL(aclshmemx_init_status(), ACLSHMEM_STATUS_NOT_INITIALIZED);
    CHECK_EQUAL(aclshmemx_instance_ctx_set(UINT64_MAX), 0);
    aclshmem_barrier_all();
    return harness_close();
}
