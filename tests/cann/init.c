/* What init refuses, the calls that work without it, and starting again. One PE. */
#include "harness.h"
#include "shmem.h"
#include "support/entries.h"

static aclshmemx_init_attr_t attr;

static int init(void)
{
    return aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr);
}

#define REFUSES(change, status, pattern)                                                           \
    (attr = harness_attributes(ACLSHMEM_DATA_OP_MTE), (void)(change),                              \
     CHECK_REFUSED(init(), status, pattern))
#define SET_ADDRESS(text) snprintf(attr.ip_port, sizeof attr.ip_port, "%s", text)

static void bad_attributes(void)
{
    aclshmemx_uniqueid_t empty = ACLSHMEM_UNIQUEID_INITIALIZER;
    CHECK_REFUSED(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, NULL), -1, "attr is NULL");
    REFUSES(attr.my_pe = 1, ACLSHMEM_INVALID_PARAM, "my_pe is 1, but n_pes is 1");
    REFUSES(attr.my_pe = -1, ACLSHMEM_INVALID_VALUE, "my_pe is -1");
    REFUSES(attr.n_pes = 0, -2, "n_pes is 0");
    REFUSES(attr.n_pes = ACLSHMEM_MAX_PES + 1, -2, "n_pes is 16385");
    REFUSES(attr.local_mem_size = 0, -2, "local_mem_size is 0");
    REFUSES(attr.local_mem_size = ACLSHMEM_MAX_LOCAL_SIZE + 1, -2, "40 GiB");
    REFUSES(attr.option_attr.shm_init_timeout = 0, -2, "shm_init_timeout is 0");
    REFUSES(attr.option_attr.control_operation_timeout = 0, -2, "control_operation_timeout 0");
    REFUSES(attr = harness_attributes(0), -2, "data_op_engine_type is 0");
    REFUSES(attr = harness_attributes(16), -2, "data_op_engine_type is 16");
    REFUSES(SET_ADDRESS(""), -1, "no unique id");
    REFUSES(SET_ADDRESS("127.0.0.1:20000"), -1, "give tcp://host:port");
    REFUSES(SET_ADDRESS("tcp://127.0.0.1:1024"), -1, "from 1025");
    REFUSES(SET_ADDRESS("tcp://127.0.0.1:65536"), -1, "65536");
    REFUSES(memset(attr.ip_port, 'x', sizeof attr.ip_port), -1, "\"x{64}\"");
    REFUSES((SET_ADDRESS(""), attr.comm_args = &empty), -1, "no unique id");

    attr = harness_attributes(ACLSHMEM_DATA_OP_MTE);
    CHECK_REFUSED(aclshmemx_init_attr(ACLSHMEMX_INIT_MAX, &attr), -1, "no way to meet");
    CHECK_REFUSED(
        aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_UNIQUEID | ACLSHMEMX_INIT_WITH_DEFAULT, &attr), -1,
        "does not point to a unique id");

    REFUSES(attr.instance_id = 1, -2, "set SHMEM_INSTANCE_PORT_RANGE");
    setenv("SHMEM_INSTANCE_PORT_RANGE", "20001:20000", 1);
    REFUSES(attr.instance_id = 1, -2, "SHMEM_INSTANCE_PORT_RANGE");
    setenv("SHMEM_INSTANCE_PORT_RANGE", "20000:20001", 1);
    REFUSES(attr.instance_id = 1, -2, "give port 0");
    REFUSES(attr.instance_id = 2, -2, "no port for instance 2");
    REFUSES(attr.instance_id = UINT64_MAX, -2, "no port for instance");
    unsetenv("SHMEM_INSTANCE_PORT_RANGE");
}

static void unique_id_arguments(void)
{
    aclshmemx_uniqueid_t uid;
    attr = harness_attributes(ACLSHMEM_DATA_OP_SDMA);
    CHECK_REFUSED(aclshmemx_get_uniqueid(NULL), -1, "uid is NULL");
    CHECK_REFUSED(aclshmemx_set_attr_uniqueid_args(0, 1, 1, NULL, &attr), -1, "NULL");
    CHECK_REFUSED(aclshmemx_set_attr_uniqueid_args(0, 16385, 1, &uid, &attr), -2, "n_pes");
    CHECK_REFUSED(aclshmemx_set_attr_uniqueid_args(16384, 1, 1, &uid, &attr), -2, "my_pe");
    CHECK_REFUSED(aclshmemx_set_attr_uniqueid_args(0, 1, -5, &uid, &attr), -2, "size is -5");
    CHECK_EQUAL(aclshmemx_set_attr_uniqueid_args(3, 7, 99, &uid, &attr), 0);
    CHECK(attr.my_pe == 3 && attr.n_pes == 7 && attr.local_mem_size == 99 &&
          attr.comm_args == &uid);
    CHECK_EQUAL(attr.option_attr.data_op_engine_type, ACLSHMEM_DATA_OP_SDMA);
}

static void without_an_instance(void)
{
    int major = 0, minor = 0;
    char name[ACLSHMEM_MAX_NAME_LEN];
    aclshmem_team_t team;
    aclshmem_info_get_version(&major, &minor);
    int untouched = -1;
    aclshmem_info_get_version(&untouched, NULL);
    aclshmem_info_get_version(NULL, &untouched);
    CHECK_EQUAL(untouched, -1);
    aclshmem_info_get_name(name);
    aclshmem_info_get_name(NULL);
    CHECK(major == 1 && minor == 1 && strcmp(name, "ACLSHMEM v1.1.1") == 0);
    CHECK_EQUAL(aclshmemx_init_status(), ACLSHMEM_STATUS_NOT_INITIALIZED);
    CHECK(aclshmem_my_pe() == -1 && aclshmem_n_pes() == -1);
    CHECK(aclshmemx_get_heap_base(DEVICE_SIDE) == NULL && aclshmem_ptr(name, 0) == NULL);
    CHECK_EQUAL(aclshmemx_instance_ctx_get()->id, 0);
    CHECK_EQUAL(util_get_ffts_config(), 0);
    CHECK_EQUAL(aclshmem_finalize(), 0);
    aclshmem_global_exit(3);
    CHECK_SILENT();

    CHECK_REFUSED(aclshmem_malloc(8) == NULL, true, "aclshmem_malloc: .*not initialized");
    CHECK_REFUSED(aclshmem_char_g(name, 0), 0, "aclshmem_char_g: .*not initialized");
    CHECK_REFUSED(aclshmem_fcollectmem(0, name, name, 1), ACLSHMEM_NOT_INITED, "not initialized");
    CHECK_REFUSED(aclshmem_team_split_strided(0, 0, 1, 1, &team), -1, "not initialized");
    aclshmem_barrier_all();
    CHECK_LOGGED("aclshmem_barrier_all: .*not initialized");
    aclshmemx_quiet_on_stream(stream);
    CHECK_LOGGED("aclshmemx_quiet_on_stream: .*not initialized");
    CHECK_EQUAL(aclrtSynchronizeStream(stream), ACL_ERROR_RT_AICORE_EXCEPTION);
    CHECK_EQUAL(aclshmemx_finalize(9), ACLSHMEM_SUCCESS);
    CHECK_REFUSED(aclshmemx_instance_ctx_set(9), -4, "instance 9 is not running");

    CHECK_EQUAL(aclshmemx_set_qp_num(ACLSHMEM_DATA_OP_ROCE, ACLSHMEM_MAX_QP_NUM), 0);
    CHECK_EQUAL(aclshmemx_set_qp_num(ACLSHMEM_DATA_OP_SDMA, 48), 0);
    CHECK_REFUSED(aclshmemx_set_qp_num(ACLSHMEM_DATA_OP_UDMA, 33), -2, "use 1 to 32");
    CHECK_REFUSED(aclshmemx_set_qp_num(ACLSHMEM_DATA_OP_ROCE, 0), -2, "count is 0");
    CHECK_REFUSED(aclshmemx_set_qp_num(ACLSHMEM_DATA_OP_MTE, 1), ACLSHMEM_NOT_SUPPORTED,
                  "engine 1");
}

static void settings_of_the_program(void)
{
    CHECK_EQUAL(aclshmemx_set_mte_config(0, 16 * 1024, 0), 0);
    CHECK_EQUAL(aclshmemx_set_udma_config(189 * 1024, 128, 0), 0);
    CHECK_EQUAL(aclshmemx_rdma_config(190 * 1024, 128, 0), 0);
    CHECK_EQUAL(aclshmemx_sdma_config(191 * 1024, 64, 0), 0);
    CHECK_REFUSED(aclshmemx_set_rdma_config(0, 127, 0), -2, "at least 128");
    CHECK_REFUSED(aclshmemx_set_udma_config(0, 127, 0), -2, "at least 128");
    CHECK_REFUSED(aclshmemx_set_sdma_config(0, 63, 0), -2, "at least 64");
    CHECK_REFUSED(aclshmemx_set_mte_config(191 * 1024, 1025, 0), -2, "do not fit");
    CHECK_REFUSED(aclshmemx_enable_exception_report(NULL, (aclshmemx_exception_report_level_t)2),
                  -1, "level is 2");

    CHECK_REFUSED(aclshmemx_set_log_level(5), -2, "level is 5");
    CHECK_EQUAL(aclshmemx_set_log_level(4), 0);
    CHECK_REFUSED(aclshmemx_set_log_level(-1), -2, "^$");
    CHECK_EQUAL(aclshmemx_set_log_level(1), 0);
    harness_init(ACLSHMEM_DATA_OP_MTE);
    aclshmem_team_destroy(ACLSHMEM_TEAM_WORLD);
    CHECK_SILENT(); /* the init has put the level back to ERROR */
    CHECK_EQUAL(aclshmemx_set_log_level(2), 0);
    aclshmem_team_destroy(ACLSHMEM_TEAM_WORLD);
    CHECK_LOGGED("lasts until finalize");

    CHECK_EQUAL(aclshmemx_init_status(), ACLSHMEM_STATUS_IS_INITIALIZED);
    REFUSES(0, ACLSHMEM_INNER_ERROR, "running already");
    CHECK_REFUSED(aclshmemx_set_qp_num(ACLSHMEM_DATA_OP_ROCE, 2), -100, "before the first init");
    CHECK_EQUAL(shmem_finalize(), 0);
}

static void tls_that_cannot_work(void)
{
    static char huge[10241];
    CHECK_REFUSED(aclshmemx_set_conf_store_tls(true, huge, sizeof huge), -2, "at most 10240");
    REFUSES(0, -4, "TLS is enabled, but tls_info has no tlsCert");
    CHECK_EQUAL(aclshmemx_set_conf_store_tls(false, NULL, 0), 0);
}

static void do_nothing(void)
{
}

static void starts_again_without_leaks(void)
{
    size_t descriptors = 0;
    for (int round = 0; round < 20; round++) {
        attr = harness_attributes(ACLSHMEM_DATA_OP_MTE);
        attr.comm_args = (void *)16; /* dangling */
        CHECK_EQUAL(init(), 0);
        CHECK_EQUAL(run_in_kernel(do_nothing, 2), 0);
        CHECK_EQUAL(aclshmem_finalize(), 0);
        CHECK(round == 0 || count_entries("/proc/self/fd") == descriptors);
        descriptors = count_entries("/proc/self/fd");
    }
}

int main(int argc, char **argv)
{
    _Static_assert(sizeof(aclshmem_init_optional_attr_t) == 24, "as its version says");
    _Static_assert(sizeof(aclshmemx_uniqueid_t) == 136, "as its version says");
    _Static_assert(sizeof(aclshmem_team_config_t) == 64, "as documented");
    harness_open(argc, argv);
    without_an_instance();
    bad_attributes();
    unique_id_arguments();
    tls_that_cannot_work();
    settings_of_the_program();
    without_an_instance();
    starts_again_without_leaks();
    return harness_close();
}
