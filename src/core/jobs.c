#include "core/jobs.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/at_exit.h"
#include "base/log.h"
#include "control/ending.h"
#include "core/router.h"

/* The current job comes first, and background jobs last. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct ism_job *) jobs;

/* The program may finalize in an exit handler or a destructor of its own, so we act last. Only an
 * on_exit handler learns the status, and only a destructor runs late enough: the later of the two
 * does the work. That is on_exit if a library's constructor started the job. */
static struct {
    pid_t owner; /* not a forked child */
    int status;
    int steps_done;
    void (*finalizers[ISM_FINALIZER_COUNT])(void);
} exiting;

static void take_exit_step(void)
{
    if (++exiting.steps_done < 2 || exiting.owner != getpid() || ism_is_ending())
        return;
    for (size_t i = 0; i < ISM_FINALIZER_COUNT && exiting.status == 0; i++)
        if (exiting.finalizers[i] != NULL)
            exiting.finalizers[i]();
    for (struct ism_job *job = jobs; job != NULL; job = job->next) {
        struct ism_network *network = job->network;
        if (exiting.status == 0 && (network == NULL || network->ops->can_quiet(network)))
            ism_quiet(job, "exit", ISM_ALL_PES);
        ism_control_leave(job->control, exiting.status);
    }
}

static void note_exit_status(int status, void *unused)
{
    (void)unused;
    exiting.status = status & 0xff;
    take_exit_step();
}

__attribute__((destructor(101))) static void note_destructors_done(void)
{
    take_exit_step();
}

/* Under the lock. */
static void watch_exit(void)
{
    if (exiting.owner == 0)
        ism_at_exit(note_exit_status);
    else if (exiting.owner != getpid())
        jobs = NULL; /* those are the parent's */
    exiting.owner = getpid();
}

void ism_jobs_finalize_at_exit(enum ism_finalizer which, void (*finalize)(void))
{
    pthread_mutex_lock(&lock);
    watch_exit();
    exiting.finalizers[which] = finalize;
    pthread_mutex_unlock(&lock);
}

/* Under the lock. The head changes in one store, since ism_job_current takes no lock. */
static struct ism_job *jobs_without(const struct ism_job *job)
{
    struct ism_job *first = jobs;
    struct ism_job **link = &first;
    while (*link != NULL && *link != job)
        link = &(*link)->next;
    if (*link != NULL)
        *link = job->next;
    return first;
}

struct ism_job *ism_job_current(void)
{
    struct ism_job *first = jobs;
    return first != NULL && !first->background ? first : NULL;
}

void ism_job_make_current(struct ism_job *job)
{
    pthread_mutex_lock(&lock);
    watch_exit();
    struct ism_job *first = jobs_without(job);
    struct ism_job **link = &first;
    while (job->background && *link != NULL)
        link = &(*link)->next;
    job->next = *link;
    *link = job;
    jobs = first;
    pthread_mutex_unlock(&lock);
    if (!job->background)
        ism_log_set_pe(job->pe);
}

void ism_jobs_remove(struct ism_job *job)
{
    pthread_mutex_lock(&lock);
    jobs = jobs_without(job);
    pthread_mutex_unlock(&lock);
}

/* The lock keeps the job from stopping meanwhile. */
static void report_stall(void *context, uint64_t waited, bool fatal)
{
    pthread_mutex_lock(&lock);
    if (jobs != NULL && exiting.owner == getpid()) {
        ism_control_report_stall(jobs->control, waited, fatal);
        pthread_mutex_unlock(&lock);
        return;
    }
    pthread_mutex_unlock(&lock);
    char buffer[512];
    struct ism_text doing = ism_text_over(buffer, sizeof buffer);
    ism_waits_describe(context, &doing);
    ism_log(ISM_LOG_FATAL, "stall report: this process has waited %.1f s %s; %s",
            ism_seconds(waited), buffer,
            fatal ? "ISOMEM_TIMEOUT_SECONDS ends it"
                  : "the wait goes on (ISOMEM_TIMEOUT_SECONDS would end it)");
    if (fatal) {
        ism_begin_ending(EXIT_FAILURE, ISM_TIME_TO_FAIL);
        _exit(EXIT_FAILURE);
    }
}

/* They never spin, since what they wait for needs a core too. */
static struct ism_bell process_bell;
static struct ism_waits process_waits = {
    .bell = &process_bell, .oversubscribed = true, .job = &process_waits, .stalled = report_stall};

static void forget_waits(void)
{
    pthread_mutex_init(&process_waits.lock, NULL);
    LIST_INIT(&process_waits.long_waits);
}

static void prepare_waits(void)
{
    struct ism_settings settings;
    char mistake[1]; /* is for init to report */
    ism_log_capture(mistake, sizeof mistake);
    if (ism_settings_read(&settings) == ISM_OK) {
        process_waits.stall_after = settings.stall_time;
        process_waits.timeout_after = settings.timeout_time;
    }
    ism_log_capture(NULL, 0);
    forget_waits();
    pthread_atfork(NULL, NULL, forget_waits);
}

struct ism_waits *ism_process_waits(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_waits);
    return &process_waits;
}
