/* Starting and ending the job, and asking about it. */
#include <stdlib.h>
#include <unistd.h>

#include "collective/collective.h"
#include "collective/watched.h"
#include "config.h"
#include "control/ending.h"
#include "core/globals.h"
#include "core/jobs.h"
#include "openshmem/handle.h"

struct ism_osh_state ism_osh;

static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int depth; /* initializations that await their shmem_finalize */
static atomic_int thread_level;
static bool finalizes_at_exit;
static pid_t starter; /* the process that last started the job; a forked child is another */
static atomic_bool ending_job;
static atomic_bool runs_exit_handlers; /* because the job has ended */

/* Of the last job. */
static struct {
    int pe;
    int n_pes;
    enum ism_checks checks;
} last;

static _Noreturn void end_job(int status)
{
    atomic_store(&ending_job, true);
    ism_job_end(&ism_osh.job, status);
}

static void drop_message(int level, const char *message)
{
    (void)level, (void)message;
}

static void volunteer_while_waiting(void *unused)
{
    ism_ending_volunteer();
    ism_wait_limit_thread(ism_now() + 10 * ISM_MILLISECOND, volunteer_while_waiting, unused);
}

/* The other PEs are gone or going. So a handler's call that needs them fails, without a message,
 * and that abandons the handler. */
static void prepare_for_exit_handlers(void)
{
    atomic_store(&ending_job, true);
    atomic_store(&runs_exit_handlers, true);
    ism_osh.world = NULL;
    ism_log_set_sink(drop_message);
    ism_wait_limit_thread(0, volunteer_while_waiting, NULL);
}

void ism_osh_abort(void)
{
    if (atomic_load(&runs_exit_handlers))
        ism_await_ending();
    if (!ism_log_enabled(ISM_LOG_ERROR))
        ism_log(ISM_LOG_FATAL, "ending the job: a call failed; SHMEM_LOG_LEVEL=ERROR shows why");
    if (!ism_is_ending())
        ism_ending_expect_volunteers(NULL);
    end_job(EXIT_FAILURE);
}

#define TOO_EARLY "%s: called before shmem_init; call shmem_init first"
#define TOO_LATE "%s: called after shmem_finalize; move it before that, or call shmem_init again"

void ism_osh_explain_not_running(const char *call)
{
    if (!atomic_load(&runs_exit_handlers))
        ism_log(ISM_LOG_ERROR, starter == 0 ? TOO_EARLY : TOO_LATE, call);
}

void ism_osh_tolerate_late_call(const char *call)
{
    if (starter == 0)
        ism_osh_world(call);
    if (!atomic_load(&runs_exit_handlers))
        ism_osh_require(ism_tolerate(last.checks, TOO_LATE, call));
}

static void stop(const char *call)
{
    ism_osh_require(ism_world_finish(ism_osh.world, call));
    ism_ending_expect_volunteers(NULL);
    ism_wait_limit_thread(0, NULL, NULL);
    ism_osh_teams_stop();
    ism_osh.world = NULL;
    ism_osh.memory_only = false;
    finalizes_at_exit = false;
    atomic_store(&depth, 0);
}

/* In a forked child, and once the job is ending, exit handlers must not take part in it. */
static bool is_bystander(void)
{
    return atomic_load(&ending_job) || (starter != 0 && starter != getpid());
}

static void finalize_implicitly(void)
{
    if (finalizes_at_exit && !is_bystander())
        stop("shmem_finalize");
}

static void print_information(const struct ism_settings *settings)
{
    if (settings->print_version || settings->print_info)
        ism_log_notice("%s %s, OpenSHMEM %d.%d", SHMEM_VENDOR_STRING, ISM_VERSION,
                       SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
    struct ism_setting_info info;
    for (size_t row = 0; settings->print_info && ism_settings_describe(row, &info); row++)
        ism_log_notice("%s%s%s: %s. Takes %s%s%s", info.name, info.value ? "=" : "",
                       info.value ? info.value : "", info.help, info.forms,
                       info.fallback[0] ? "; default " : "", info.fallback);
}

/* Active sets match differently under SHMEM_THREAD_MULTIPLE, so all PEs must see it alike. */
static void agree_on_threads(bool multiple)
{
    const size_t n_pes = (size_t)ism_osh.job.n_pes;
    bool *all = malloc(n_pes * sizeof *all);
    if (all == NULL)
        ism_osh_require(ism_memory_error("the PEs' thread levels"));
    ism_osh_require(ism_control_allgather(ism_osh.job.control, &multiple, sizeof multiple, all));
    ism_osh.threads_multiple = memchr(all, true, n_pes) != NULL;
    free(all);
}

static enum ism_status start(int level)
{
    const struct ism_job_config config = {
        .boot.method = ISM_BOOT_AUTO, .heap_size = ISM_SIZE_UNSET, .share_globals = true};
    struct ism_team *world;
    const enum ism_status status = ism_world_start(&ism_osh.job, &config, &world);
    if (status != ISM_OK)
        return status;
    starter = getpid();
    last.pe = ism_osh.job.pe;
    last.n_pes = ism_osh.job.n_pes;
    last.checks = ism_osh.job.settings.checks;
    ism_ending_expect_volunteers(prepare_for_exit_handlers);
    ism_wait_limit_thread(0, volunteer_while_waiting, NULL);
    agree_on_threads(level == SHMEM_THREAD_MULTIPLE);
    ism_osh_teams_start(world);
    ism_osh.world = world;
    ism_osh.memory_only =
        ism_osh.job.network == NULL && ism_osh.job.trace == NULL && !ism_race_checked();
    /* All levels run the same code but for active sets, so the lower ones save nothing. */
    atomic_store(&thread_level, SHMEM_THREAD_SERIALIZED);
    if (ism_osh.job.pe == 0)
        print_information(&ism_osh.job.settings);
    return ISM_OK;
}

/* An inner initialization may ask for threads too. Once all PEs allow for them there is nothing to
 * agree on, and another thread may be using the team. */
static enum ism_status nest(const char *call, int level)
{
    if (ism_osh.threads_multiple || is_bystander())
        return ISM_OK;
    bool all_serial = level != SHMEM_THREAD_MULTIPLE;
    ism_osh_require(ism_team_agree(ism_osh.world, call, &all_serial));
    ism_osh.threads_multiple = !all_serial;
    return ISM_OK;
}

static enum ism_status initialize(const char *call, int level)
{
    pthread_mutex_lock(&setup_lock);
    const enum ism_status status = atomic_load(&depth) == 0 ? start(level) : nest(call, level);
    if (status == ISM_OK) {
        if (level == SHMEM_THREAD_MULTIPLE)
            atomic_store(&thread_level, level);
        atomic_fetch_add(&depth, 1);
    }
    pthread_mutex_unlock(&setup_lock);
    return status;
}

void pshmem_init(void)
{
    ism_osh_require(initialize(ISM_CALLED, SHMEM_THREAD_SINGLE));
}
ISM_PUBLIC(shmem_init)

int pshmem_init_thread(int requested, int *provided)
{
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
        return ism_error(ISM_ERR_INVALID,
                         "%s: %d is not a thread level; pass SHMEM_THREAD_SINGLE, _FUNNELED, "
                         "_SERIALIZED or _MULTIPLE",
                         ISM_CALLED, requested);
    const enum ism_status status = initialize(ISM_CALLED, requested);
    if (status == ISM_OK && provided != NULL)
        *provided = atomic_load(&thread_level);
    return (int)status;
}
ISM_PUBLIC(shmem_init_thread)

void pstart_pes(int npes)
{
    (void)npes;
    if (finalizes_at_exit)
        return;
    ism_osh_require(initialize(ISM_CALLED, SHMEM_THREAD_SINGLE));
    ism_jobs_finalize_at_exit(ISM_FINALIZE_OPENSHMEM, finalize_implicitly);
    finalizes_at_exit = true;
}
ISM_PUBLIC(start_pes)

void pshmem_finalize(void)
{
    if (is_bystander())
        return;
    pthread_mutex_lock(&setup_lock);
    if (atomic_load(&depth) == 0 && starter != 0) {
        (void)ism_tolerate(last.checks ? ISM_CHECKS_WARN : ISM_CHECKS_OFF,
                           "%s: called after shmem_finalize, and ignored; remove one of the calls",
                           ISM_CALLED);
    } else if (atomic_load(&depth) == 1) {
        stop(ISM_CALLED);
    } else {
        ism_osh_require(ISM_WATCHED(ism_barrier)(ism_osh_world(ISM_CALLED), ISM_CALLED));
        atomic_fetch_sub(&depth, 1);
    }
    pthread_mutex_unlock(&setup_lock);
}
ISM_PUBLIC(shmem_finalize)

void pshmem_global_exit(int status)
{
    ism_ending_commit();
    end_job(status);
}
ISM_PUBLIC(shmem_global_exit)

void pshmem_query_initialized(int *initialized)
{
    ism_osh_require_given(ISM_CALLED, "initialized", initialized);
    *initialized = atomic_load(&depth) > 0;
}
ISM_PUBLIC(shmem_query_initialized)

void pshmem_query_thread(int *provided)
{
    ism_osh_world(ISM_CALLED);
    ism_osh_require_given(ISM_CALLED, "provided", provided);
    *provided = atomic_load(&thread_level);
}
ISM_PUBLIC(shmem_query_thread)

ISM_INLINE int recall(const char *call, const int *value)
{
    if (ISM_UNLIKELY(ism_osh.world == NULL))
        ism_osh_tolerate_late_call(call);
    return *value;
}

ISM_ROUTINE(int, shmem_my_pe, (void), return recall(ISM_CALLED, &last.pe))
ISM_ROUTINE(int, _my_pe, (void), return recall(ISM_CALLED, &last.pe))
ISM_ROUTINE(int, shmem_n_pes, (void), return recall(ISM_CALLED, &last.n_pes))
ISM_ROUTINE(int, _num_pes, (void), return recall(ISM_CALLED, &last.n_pes))

static bool has_pe(const char *call, int pe)
{
    return (unsigned)pe < (unsigned)ism_osh_job(call)->n_pes;
}

int pshmem_pe_accessible(int pe)
{
    return has_pe(ISM_CALLED, pe);
}
ISM_PUBLIC(shmem_pe_accessible)

int pshmem_addr_accessible(const void *addr, int pe)
{
    return has_pe(ISM_CALLED, pe) &&
           (ism_is_symmetric(&ism_osh.job, addr) || ism_is_constant(&ism_osh.job, addr, 1));
}
ISM_PUBLIC(shmem_addr_accessible)

void pshmem_info_get_version(int *major, int *minor)
{
    ism_osh_require_given(ISM_CALLED, "major", major);
    ism_osh_require_given(ISM_CALLED, "minor", minor);
    *major = SHMEM_MAJOR_VERSION;
    *minor = SHMEM_MINOR_VERSION;
}
ISM_PUBLIC(shmem_info_get_version)

void pshmem_info_get_name(char *name)
{
    ism_osh_require_given(ISM_CALLED, "name", name);
    memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}
ISM_PUBLIC(shmem_info_get_name)

void pshmem_pcontrol(int level, ...)
{
    (void)level;
}
ISM_PUBLIC(shmem_pcontrol)
