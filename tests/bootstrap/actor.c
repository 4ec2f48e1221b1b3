/* A PE that does what its arguments say, so that a script can stage any course of a job.
 *
 *     actor open watch gather 1:raise=11 close
 *
 * A step with a number in front is for that PE only. A call that fails prints its status and ends
 * the process with status 3. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "bootstrap/address.h"
#include "bootstrap/bootstrap.h"
#include "pattern.h"
#include "support/check.h"
#include "support/entries.h"

static struct ism_settings settings;
static struct ism_boot_config config;
static struct ism_unique_id unique_id;
static struct ism_control *control;
static int me;
static int n_pes;
static pthread_mutex_t doing_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *doing = "outside the library";

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void expect_success(enum ism_status status)
{
    static const char *const names[] = {"ok",     "invalid", "mismatch", "memory",  "limit",
                                        "system", "timeout", "peer",     "network", "unsupported"};
    if (status == ISM_OK)
        return;
    printf("PE %d failed: %s\n", me, (size_t)status < ISM_COUNT_OF(names) ? names[status] : "?");
    if (control != NULL)
        ism_control_abandon(control);
    exit(3);
}

static void close_channel(void)
{
    const enum ism_status status = ism_control_close(control);
    control = NULL;
    expect_success(status);
}

static void pause_for(uint64_t time)
{
    const struct timespec pause = ism_timespec(time);
    nanosleep(&pause, NULL);
}

static void write_file(const char *name, const void *data, size_t size)
{
    char draft[64];
    snprintf(draft, sizeof draft, "draft.%d", (int)getpid());
    FILE *file = fopen(draft, "w");
    CHECK(file != NULL && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    CHECK(rename(draft, name) == 0);
}

static void step_await(const char *name)
{
    while (access(name, F_OK) != 0)
        pause_for(2 * ISM_MILLISECOND);
}

/* Writes this process's id to NAME.PE. */
static void step_mark(const char *prefix)
{
    char name[64];
    char pid[16];
    snprintf(name, sizeof name, "%s.%d", prefix, me);
    write_file(name, pid, (size_t)snprintf(pid, sizeof pid, "%d", (int)getpid()));
}

/* Makes the next open use a unique id, which goes through a file. */
static void step_id(const char *name)
{
    if (me == 0) {
        expect_success(ism_unique_id_create(&settings, &unique_id));
        write_file(name, &unique_id, sizeof unique_id);
    }
    step_await(name);
    FILE *file = fopen(name, "r");
    CHECK(file != NULL && fread(&unique_id, sizeof unique_id, 1, file) == 1 && fclose(file) == 0);
    config = (struct ism_boot_config){
        .method = ISM_BOOT_UNIQUE_ID, .pe = me, .n_pes = n_pes, .unique_id = &unique_id};
}

static void step_by_mpi(const char *unused)
{
    (void)unused;
    config = (struct ism_boot_config){.method = ISM_BOOT_MPI};
}

/* Makes the next open use TLS with a revocation list, which the settings cannot express. */
static void step_revoke(const char *list)
{
    static const char *authorities[2];
    static const char *lists[2];
    static struct ism_tls_config tls;
    authorities[0] = settings.tls_authority;
    lists[0] = list;
    tls = (struct ism_tls_config){.certificate_file = settings.tls_certificate,
                                  .key_file = settings.tls_key,
                                  .key_password = "open sesame",
                                  .authority_files = authorities,
                                  .revocation_files = lists};
    config.tls = &tls;
}

static void step_open(const char *unused)
{
    (void)unused;
    expect_success(ism_settings_read(&settings));
    expect_success(ism_boot_open(&config, &settings, &control));
    me = ism_control_pe(control);
    n_pes = ism_control_n_pes(control);
}

static void describe(void *context, struct ism_text *text)
{
    (void)context;
    pthread_mutex_lock(&doing_lock);
    ism_text_add(text, "%s", doing);
    pthread_mutex_unlock(&doing_lock);
}

static void step_doing(const char *text)
{
    pthread_mutex_lock(&doing_lock);
    doing = text;
    pthread_mutex_unlock(&doing_lock);
}

static void step_gather(const char *text)
{
    const size_t size = text[0] != '\0' ? (size_t)number(text) : 8;
    unsigned char mine[256];
    unsigned char *all = malloc(size * (size_t)n_pes + 1);
    CHECK(all != NULL);
    for (size_t i = 0; i < size; i++)
        mine[i] = byte_of(me, i);
    expect_success(ism_control_allgather(control, mine, size, all));
    for (size_t i = 0; i < size * (size_t)n_pes; i++)
        CHECK_EQUAL(all[i], byte_of((int)(i / size), i % size));
    free(all);
}

/* Publishes that many bytes, with the count as the key. */
static void step_publish(const char *key)
{
    const size_t size = (size_t)number(key);
    unsigned char *value = malloc(size + 1);
    CHECK(value != NULL);
    for (size_t i = 0; i < size; i++)
        value[i] = byte_of(me, i);
    expect_success(ism_control_publish(control, key, value, size));
    free(value);
}

/* Reads what the next PE publishes. */
static void step_lookup(const char *key)
{
    const int owner = (me + 1) % n_pes;
    void *value = NULL;
    size_t size = 0;
    expect_success(ism_control_lookup(control, owner, key, 0, &value, &size));
    CHECK_EQUAL(size, number(key));
    for (size_t i = 0; i < size; i++)
        CHECK_EQUAL(((unsigned char *)value)[i], byte_of(owner, i));
    free(value);
}

/* Exchanges of every kind, until PE 0 sees the file. */
static void step_busy(const char *name)
{
    bool *done = calloc((size_t)n_pes, sizeof *done);
    CHECK(done != NULL);
    while (!done[0]) {
        step_gather("200");
        step_publish("20000");
        step_lookup("20000");
        pause_for(20 * ISM_MILLISECOND);
        const bool seen = access(name, F_OK) == 0;
        expect_success(ism_control_allgather(control, &seen, sizeof seen, done));
    }
    free(done);
}

static void step_cycles(const char *count)
{
    size_t descriptors = 0;
    size_t threads = 0;
    for (int i = 0; i < number(count); i++) {
        step_open("");
        step_gather("");
        step_publish("100");
        step_lookup("100");
        close_channel();
        if (i == 0) {
            descriptors = count_entries("/proc/self/fd");
            threads = count_entries("/proc/self/task");
        }
    }
    CHECK_EQUAL(count_entries("/proc/self/fd"), descriptors);
    while (count_entries("/proc/self/task") > threads) /* a joined thread lingers for a moment */
        pause_for(ISM_MILLISECOND);
}

/* Opens a second channel beside the first, and uses it. */
static void step_second(const char *unused)
{
    struct ism_control *first = control;
    step_open(unused);
    step_gather("3");
    close_channel();
    control = first;
}

static void *read_for_ever(void *unused)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    FILE *stream = fdopen(ends[0], "r");
    flockfile(stdout);
    flockfile(stream);
    step_mark("locked");
    (void)fgetc(stream);
    return unused;
}

/* Leaves text in the buffers of stdout and of the file log.PE, and stdio's locks in bad hands. */
static void step_clog(const char *text)
{
    char name[32];
    snprintf(name, sizeof name, "log.%d", me);
    FILE *log = fopen(name, "w");
    CHECK(log != NULL);
    fprintf(log, "%s %d\n", text, me);
    printf("%s %d\n", text, me);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, read_for_ever, NULL) == 0 && pthread_detach(thread) == 0);
    snprintf(name, sizeof name, "locked.%d", me);
    step_await(name);
}

/* The child must have no channel, and stays until the file appears. */
static void step_fork(const char *name)
{
    const size_t descriptors = count_entries("/proc/self/fd");
    if (fork() != 0)
        return;
    CHECK(count_entries("/proc/self/fd") < descriptors);
    ism_control_leave(control, 0);
    step_mark("child");
    step_await(name);
    _exit(0);
}

static void step_raise(const char *signal_number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    raise(number(signal_number));
}

static void step_address(const char *unused)
{
    (void)unused;
    struct sockaddr_storage address;
    const bool known = ism_control_local_address(control, &address);
    printf("PE %d is at %s\n", me, known ? ism_address_text(&address).text : "no address");
}

static bool is(const char *step, const char *name)
{
    return strcspn(step, "=") == strlen(name) && strncmp(step, name, strlen(name)) == 0;
}

static void take_short_step(const char *step, const char *argument)
{
    if (is(step, "watch")) {
        ism_control_watch(control, describe, NULL);
    } else if (is(step, "close")) {
        close_channel();
    } else if (is(step, "abandon")) {
        ism_control_abandon(control);
    } else if (is(step, "hello")) {
        printf("PE %d of %d\n", me, n_pes);
    } else if (is(step, "stall") || is(step, "time_out")) {
        ism_control_report_stall(control, 60 * ISM_SECOND, is(step, "time_out"));
    } else if (is(step, "leave")) {
        ism_control_leave(control, number(argument));
        exit(number(argument));
    } else if (is(step, "end")) {
        ism_control_end_job(control, number(argument));
    } else if (is(step, "vanish")) {
        _exit(number(argument));
    } else if (is(step, "system")) {
        CHECK_EQUAL(system(argument), 0);
    } else {
        CHECK(is(step, "hold"));
        for (;;)
            pause();
    }
}

static void take_step(const char *step)
{
#define STEP(name)                                                                                 \
    {                                                                                              \
#name, step_##name                                                                         \
    }
    static const struct {
        const char *name;
        void (*take)(const char *argument);
    } steps[] = {STEP(await),   STEP(mark),   STEP(id),     STEP(by_mpi),  STEP(revoke),
                 STEP(open),    STEP(doing),  STEP(gather), STEP(publish), STEP(lookup),
                 STEP(cycles),  STEP(second), STEP(clog),   STEP(fork),    STEP(raise),
                 STEP(address), STEP(busy)};
    const char *argument = strchr(step, '=') != NULL ? strchr(step, '=') + 1 : "";
    for (size_t i = 0; i < ISM_COUNT_OF(steps); i++) {
        if (is(step, steps[i].name)) {
            steps[i].take(argument);
            return;
        }
    }
    take_short_step(step, argument);
}

int main(int argc, char **argv)
{
    expect_success(ism_settings_read(&settings));
    me = settings.pe;
    n_pes = settings.n_pes;
    for (int i = 1; i < argc; i++) {
        char *rest;
        const long pe = strtol(argv[i], &rest, 10);
        if (rest == argv[i])
            take_step(rest);
        else if (pe == me)
            take_step(rest + 1);
    }
    return 0;
}
