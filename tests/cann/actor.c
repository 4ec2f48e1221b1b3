/* Plays one role, for the scripts that watch a job from outside. Messages take their usual way. */
#include <netinet/in.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "aclshmem_kernel.h"
#include "harness.h"
#include "isomem.h"
#include "support/process.h"

static char **more; /* the arguments after the role */
static aclshmemx_init_attr_t attr;

/* Prints the status, and if it is 0 uses the instance. */
static void try_init(aclshmemx_bootstrap_t flags)
{
    const int status = aclshmemx_init_attr(flags, &attr);
    printf("init: %d\n", status);
    if (status != 0)
        return;
    int32_t *word = symmetric(sizeof *word);
    aclshmem_int32_p(word, me + 1, next);
    aclshmem_barrier_all();
    CHECK_EQUAL(*word, previous + 1);
}

static void plain(void)
{
    try_init(ACLSHMEMX_INIT_WITH_DEFAULT);
}

static void sizes_differ(void)
{
    attr.local_mem_size = (uint64_t)(me + 1) * HEAP_SIZE;
    plain();
}

static void absent_pe(void)
{
    attr.n_pes++;
    attr.option_attr.shm_init_timeout = 1;
    plain();
}

static int listen_on_port(void)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    const struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)strtol(strrchr(attr.ip_port, ':') + 1, NULL, 10)),
        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(fd >= 0);
    CHECK_EQUAL(bind(fd, (const struct sockaddr *)&address, sizeof address), 0);
    CHECK_EQUAL(listen(fd, 8), 0);
    return fd;
}

static void busy_port(void)
{
    listen_on_port();
    absent_pe();
}

static void own_socket(void)
{
    if (me == 0)
        attr.option_attr.sockFd = listen_on_port();
    plain();
}

/* The id travels through the file "uid". */
static void unique_id(void)
{
    aclshmemx_uniqueid_t uid;
    FILE *file;
    if (me == 0) {
        const int status = aclshmemx_get_uniqueid(&uid);
        printf("uniqueid: %d\n", status);
        if (status != 0)
            return;
        file = fopen("uid.new", "w");
        CHECK(file != NULL && fwrite(&uid, sizeof uid, 1, file) == 1 && fclose(file) == 0);
        CHECK_EQUAL(rename("uid.new", "uid"), 0);
    }
    while ((file = fopen("uid", "r")) == NULL)
        usleep(1000);
    CHECK(fread(&uid, sizeof uid, 1, file) == 1 && fclose(file) == 0);
    CHECK_EQUAL(aclshmemx_set_attr_uniqueid_args(me, n_pes, HEAP_SIZE, &uid, &attr), 0);
    try_init(ACLSHMEMX_INIT_WITH_UNIQUEID);
}

static int reverse(const char *cipher, size_t length, char *plain_text, size_t *plain_length)
{
    CHECK(length <= *plain_length);
    for (size_t i = 0; i < length; i++)
        plain_text[i] = cipher[length - 1 - i];
    *plain_length = length;
    return 0;
}

/* tls_info, and optionally the key's text and its password backwards. */
static void tls(void)
{
    CHECK_EQUAL(aclshmemx_set_conf_store_tls(true, more[0], (uint32_t)strlen(more[0])), 0);
    if (more[1] != NULL)
        CHECK_EQUAL(aclshmemx_set_config_store_tls_key(more[1], (uint32_t)strlen(more[1]), more[2],
                                                       (uint32_t)strlen(more[2]), reverse),
                    0);
    attr.option_attr.shm_init_timeout = 20;
    plain();
}

static void limit_address_space(rlim_t bytes)
{
    struct rlimit limit;
    CHECK_EQUAL(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = bytes;
    CHECK_EQUAL(setrlimit(RLIMIT_AS, &limit), 0);
}

static void little_memory(void)
{
    attr.local_mem_size = ACLSHMEM_MAX_LOCAL_SIZE;
    limit_address_space((rlim_t)4 << 30);
    plain();
    setenv("SHMEM_CYCLE_PROF_PE", "0", 1); /* a profile is more than malloc has at hand */
    limit_address_space(0);
    plain();
    limit_address_space((rlim_t)4 << 30);
}

static void global_exit(void)
{
    plain();
    if (me == 1)
        aclshmem_global_exit((int)strtol(more[0], NULL, 10));
    aclshmem_barrier_all();
    CHECK(!"the job went on");
}

static void no_finalize(void)
{
    plain();
    if (me == 1)
        exit(EXIT_SUCCESS);
    aclshmem_barrier_all();
    CHECK(!"the job went on");
}

static void finalize_against_barrier(void)
{
    plain();
    if (me == 1)
        exit(-aclshmem_finalize());
    aclshmem_barrier_all();
    CHECK(!"the job went on");
}

static void print_from_nowhere(void)
{
    const char *volatile nowhere = (const char *)8;
    fprintf(stderr, "%s.\n", nowhere);
}

static void crash_in_library(void)
{
    run_in_kernel(print_from_nowhere, 1);
    CHECK(!"the process went on");
}

static void fail_before_barrier(void)
{
    if (me == 0)
        aclshmem_int32_p(NULL, 1, next);
    aclshmem_barrier_all();
}

static void stranded_peer(void)
{
    plain();
    CHECK_EQUAL(run_in_kernel(fail_before_barrier, 1), ACL_ERROR_RT_AICORE_EXCEPTION);
}

static void sleep_for_ever(void)
{
    for (;;)
        pause();
}

/* The kernel is in no call of ours, so only the host's wait can be reported. */
static void endless_kernel(void)
{
    plain();
    run_in_kernel(sleep_for_ever, 1);
    CHECK(!"the job went on");
}

static void wait_for_a_past_value(void)
{
    int32_t *flag = aclshmemx_get_heap_base(DEVICE_SIDE);
    *flag = 3;
    aclshmem_signal_wait_until(flag, ACLSHMEM_CMP_EQ, 2);
}

static void passed_flag(void)
{
    plain();
    symmetric(sizeof(int32_t));
    run_in_kernel(wait_for_a_past_value, 1);
    CHECK(!"the job went on");
}

static int32_t *peer_process;
static pid_t stopped;

static void stop_peer(void)
{
    CHECK_EQUAL(kill(stopped, SIGSTOP), 0);
    await_process_state(stopped, 'T');
}

static void let_peer_go(void *fault)
{
    (void)fault;
    CHECK_EQUAL(kill(stopped, SIGCONT), 0);
}

static void get_and_fail(void)
{
    aclshmemx_roce_get_nbi(peer_process, peer_process, isomem_scratch(), 1, 1);
    aclshmem_int32_p(NULL, 1, 1);
}

/* PE 1 is stopped from before the get until after the fault. */
static void unanswered_get(void)
{
    harness_init(ACLSHMEM_DATA_OP_ROCE);
    peer_process = symmetric(sizeof *peer_process);
    *peer_process = getpid();
    aclshmem_barrier_all();
    if (me != 0)
        return;
    stopped = aclshmem_int32_g(peer_process, 1);
    CHECK_EQUAL(isomem_link_get(peer_process, peer_process, 4, 1, 0), 0); /* connects */
    stop_peer();
    aclshmemx_enable_exception_report(let_peer_go, ACLSHMEMX_EXCEPTION_REPORT_DEBUG);
    CHECK_EQUAL(run_in_kernel(get_and_fail, 1), ACL_ERROR_RT_AICORE_EXCEPTION);
    aclshmemx_report_exception();
}

static void log_something(void)
{
    plain();
    printf("level: %d\n", aclshmemx_set_log_level((int)strtol(more[0], NULL, 10)));
    aclshmem_int32_p(NULL, 1, 0);
}

static void spend_time_in_frames(void)
{
    for (uint32_t i = 0; i <= isomem_block_index(); i++) {
        SHMEMI_PROF_START(7);
        for (const int64_t start = isomem_cycles(); isomem_cycles() - start < 500;) {
        }
        SHMEMI_PROF_END(7);
    }
}

static void profile(void)
{
    plain();
    CHECK_EQUAL(run_in_kernel(spend_time_in_frames, 2), 0);
    CHECK_EQUAL(run_in_kernel(spend_time_in_frames, 1), 0);
    aclshmem_prof_pe_t *totals = NULL;
    aclshmemx_get_prof(&totals, false);
    if (totals != NULL) {
        CHECK(totals->pe_id == me && totals->block_prof[1].cycles[7] >= 1000);
        printf("PE %d counted %d\n", me, (int)totals->block_prof[1].ccount[7]);
    }
    aclshmemx_show_prof();
}

#define ROLE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } roles[] = {ROLE(plain),
                 ROLE(sizes_differ),
                 ROLE(absent_pe),
                 ROLE(own_socket),
                 ROLE(busy_port),
                 ROLE(unanswered_get),
                 ROLE(unique_id),
                 ROLE(tls),
                 ROLE(little_memory),
                 ROLE(global_exit),
                 ROLE(no_finalize),
                 ROLE(finalize_against_barrier),
                 ROLE(crash_in_library),
                 ROLE(stranded_peer),
                 ROLE(endless_kernel),
                 ROLE(passed_flag),
                 ROLE(log_something),
                 ROLE(profile)};
    CHECK(argc > 5);
    setvbuf(stdout, NULL, _IOLBF, 0);
    harness_open(argc, argv);
    CHECK_EQUAL(aclshmemx_set_extern_logger(NULL), 0);
    attr = harness_attributes(ACLSHMEM_DATA_OP_MTE);
    more = argv + 6;
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
        if (strcmp(argv[5], roles[i].name) == 0) {
            roles[i].play();
            return harness_close();
        }
    }
    return EXIT_FAILURE;
}
