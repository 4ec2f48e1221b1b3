/* The life of a group, and the calls on it. */
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "bootstrap/rendezvous_info.h"
#include "core/jobs.h"
#include "python/binding.h"

static const char closing_call[] = "destroy_process_group (or exit)";

struct ism_group {
    struct ism_job job;
    struct ism_team *world;
    struct ism_staging *staging;
    struct ism_mailbox *mailbox;

    /* All three are sequentially consistent: a caller sees `closed`, or the closer sees the caller.
     */
    atomic_bool closed;
    atomic_uint callers;
    atomic_uint owners; /* Python, and the closer */

    /* The courier advances the letters that no thread waits for. */
    pthread_mutex_t lock;
    pthread_cond_t posted;
    bool has_courier;
    pthread_t courier;
};

/* The groups that are closing. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    unsigned count;
} closers = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};

static void await_closers(void)
{
    pthread_mutex_lock(&closers.lock);
    while (closers.count != 0)
        pthread_cond_wait(&closers.ended, &closers.lock);
    pthread_mutex_unlock(&closers.lock);
}

static void count_closer(bool begins)
{
    pthread_mutex_lock(&closers.lock);
    closers.count = begins ? closers.count + 1 : closers.count - 1;
    pthread_cond_broadcast(&closers.ended);
    pthread_mutex_unlock(&closers.lock);
}

static void forget_closers(void)
{
    pthread_mutex_init(&closers.lock, NULL);
    pthread_cond_init(&closers.ended, NULL);
    closers.count = 0;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_closers);
}

static void nap(void)
{
    const struct timespec time = ism_timespec(ISM_MILLISECOND);
    nanosleep(&time, NULL);
}

size_t isomem_python_id_size(void)
{
    return sizeof(struct ism_unique_id);
}

int isomem_python_make_id(bool one_host, struct ism_unique_id *id)
{
    struct ism_guard *guard = ism_python_guard(NULL, NULL, 0, NULL);
    ism_guard_begin(guard);
    struct ism_settings settings;
    enum ism_status status = ism_settings_read(&settings);
    if (status == ISM_OK)
        status = ism_unique_id_create_for(&settings, one_host, id);
    return (int)ism_guard_end(guard, status);
}

static enum ism_status start(struct ism_group *group, struct ism_boot_config boot)
{
    const struct ism_job_config config = {.boot = boot, .heap_size = ISM_STAGING_SIZE};
    enum ism_status status = ism_world_start(&group->job, &config, &group->world);
    if (status != ISM_OK)
        return status;
    status = ism_staging_create(group->world, "init_process_group", &group->staging);
    if (status != ISM_OK) {
        ism_job_fail(&group->job, isomem_python_message());
        return status;
    }
    group->mailbox = ism_staging_mailbox(group->staging);
    return ism_control_allgather(group->job.control, NULL, 0, NULL);
}

int isomem_python_open(const struct ism_unique_id *id, int rank, int size, uint64_t timeout,
                       struct ism_group **group)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    ism_jobs_finalize_at_exit(ISM_FINALIZE_GROUPS, await_closers);
    struct ism_guard *guard = ism_python_guard(NULL, NULL, 0, NULL);
    ism_guard_begin(guard);
    struct ism_group *made = calloc(1, sizeof *made);
    if (made == NULL)
        return (int)ism_guard_end(guard, ism_memory_error("a group"));
    made->owners = 1;
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->posted, NULL);
    const enum ism_status status =
        start(made, (struct ism_boot_config){.method = ISM_BOOT_UNIQUE_ID,
                                             .pe = rank,
                                             .n_pes = size,
                                             .unique_id = id,
                                             .connect_time = timeout,
                                             .background = true});
    if (status == ISM_OK)
        *group = made;
    else
        isomem_python_release(made);
    return (int)ism_guard_end(guard, status);
}

/* The threads of a failed job still use it. */
void isomem_python_release(struct ism_group *group)
{
    if (--group->owners != 0 || ism_job_is_running(&group->job))
        return;
    ism_staging_free(group->staging);
    pthread_cond_destroy(&group->posted);
    pthread_mutex_destroy(&group->lock);
    free(group);
}

/* Whatever this gives, `leave` follows. */
static enum ism_status enter(struct ism_group *group, struct ism_guard *guard)
{
    group->callers++;
    if (!group->closed)
        return ism_guard_begin(guard) ? ISM_OK : ISM_ERR_PEER;
    guard->job = NULL;
    ism_guard_begin(guard);
    return ism_error(ISM_ERR_INVALID, "%s: the group has been destroyed; make a new one",
                     guard->call);
}

static int leave(struct ism_group *group, struct ism_guard *guard, enum ism_status status)
{
    status = ism_guard_end(guard, status);
    group->callers--;
    return (int)status;
}

int isomem_python_run(struct ism_group *group, const char *call,
                      const struct ism_packed_call *packed, bool if_ready, uint64_t timeout,
                      ism_interrupted *interrupted)
{
    const struct ism_staged_call staged = {.name = call,
                                           .kind = (enum ism_staged_kind)packed->kind,
                                           .type = (enum ism_type)packed->type,
                                           .op = (enum ism_reduce_op)packed->op,
                                           .root = (int)packed->root,
                                           .dests = packed->parts,
                                           .sources = packed->parts + packed->n_dests,
                                           .n_dests = packed->n_dests,
                                           .n_sources = packed->n_sources};
    struct ism_guard *guard = ism_python_guard(&group->job, call, timeout, interrupted);
    enum ism_status status = enter(group, guard);
    if (status == ISM_OK)
        status = ism_staged_check(&staged);
    if (status == ISM_OK && if_ready && !ism_staging_all_ready(group->staging, &staged)) {
        leave(group, guard, status);
        return ISM_NOT_READY;
    }
    if (status == ISM_OK)
        status = ism_staged_run(group->staging, &staged);
    return leave(group, guard, status);
}

static bool has_errand(const struct ism_group *group)
{
    return !group->closed && !group->job.waits.abandoned &&
           ism_mailbox_is_unattended(group->mailbox);
}

/* Most letters are awaited at once, so the courier first gives their owner time to do that. */
static void *carry_letters(void *argument)
{
    struct ism_group *group = argument;
    while (!group->closed) {
        nap();
        while (has_errand(group)) {
            struct ism_wait wait = ism_wait_begin(&group->job.waits, NULL, ISM_NO_PEER);
            wait.sleeps_at_once = true;
            while (has_errand(group) && !ism_mailbox_advance(group->mailbox) &&
                   ism_wait_pause(&wait)) {
            }
            ism_wait_end(&wait);
        }
        pthread_mutex_lock(&group->lock);
        if (!group->closed && !has_errand(group))
            pthread_cond_wait(&group->posted, &group->lock);
        pthread_mutex_unlock(&group->lock);
    }
    return NULL;
}

static enum ism_status call_courier(struct ism_group *group)
{
    if (!has_errand(group))
        return ISM_OK;
    enum ism_status status = ISM_OK;
    pthread_mutex_lock(&group->lock);
    if (!group->has_courier && !group->closed) {
        status = ism_thread_start(&group->courier, "isomem-courier", carry_letters, group);
        group->has_courier = status == ISM_OK;
    }
    pthread_cond_signal(&group->posted);
    pthread_mutex_unlock(&group->lock);
    return status;
}

size_t isomem_python_letter_size(void)
{
    return sizeof(struct ism_letter);
}

int isomem_python_post(struct ism_group *group, struct ism_letter *letter, bool sends, void *data,
                       size_t size, int rank, int64_t tag, uint64_t timeout)
{
    *letter = (struct ism_letter){.call = sends ? "send" : "recv",
                                  .data = data,
                                  .size = size,
                                  .tag = tag,
                                  .pe = rank,
                                  .sends = sends,
                                  .may_be_shorter = true};
    struct ism_guard *guard = ism_python_guard(&group->job, letter->call, timeout, NULL);
    enum ism_status status = enter(group, guard);
    if (status == ISM_OK)
        status = ism_mailbox_post(group->mailbox, letter);
    if (status == ISM_OK)
        status = call_courier(group);
    return leave(group, guard, status);
}

bool isomem_python_is_done(const struct ism_letter *letter)
{
    return letter->done;
}

int isomem_python_await(struct ism_group *group, struct ism_letter *letter, uint64_t timeout,
                        ism_interrupted *interrupted)
{
    struct ism_guard *guard = ism_python_guard(&group->job, letter->call, timeout, interrupted);
    enum ism_status status = enter(group, guard);
    if (status == ISM_OK)
        status = ism_mailbox_await(group->mailbox, letter);
    if (status == ISM_OK || status == ISM_ERR_MISMATCH) {
        const enum ism_status called = call_courier(group); /* for the other letters */
        status = status != ISM_OK ? status : called;
    }
    return leave(group, guard, status);
}

int isomem_python_sender(const struct ism_letter *letter)
{
    return letter->sender;
}

void isomem_python_abort(struct ism_group *group, const char *reason)
{
    group->callers++;
    if (!group->closed)
        ism_job_fail(&group->job, reason);
    group->callers--;
}

static void *finish(void *argument)
{
    struct ism_group *group = argument;
    while (group->callers != 0)
        nap();
    group->job.waits.stall_after = 0; /* the other ranks may have hours of work left */
    struct ism_guard *guard = ism_python_guard(&group->job, closing_call, 0, NULL);
    const enum ism_status status =
        ism_guard_begin(guard) ? ism_world_finish(group->world, closing_call) : ISM_ERR_PEER;
    ism_guard_end(guard, status);
    if (status != ISM_OK)
        ism_job_fail(&group->job, guard->message);
    isomem_python_release(group);
    count_closer(false);
    return NULL;
}

void isomem_python_close(struct ism_group *group)
{
    pthread_mutex_lock(&group->lock);
    group->closed = true;
    pthread_cond_signal(&group->posted);
    pthread_mutex_unlock(&group->lock);
    if (group->has_courier)
        pthread_join(group->courier, NULL);
    struct ism_guard *guard = ism_python_guard(NULL, NULL, 0, NULL);
    ism_guard_begin(guard);
    ism_mailbox_close(group->mailbox); /* a failure here is the job's, which the closer meets */
    ism_guard_end(guard, ISM_OK);

    group->owners++;
    count_closer(true);
    pthread_t closer;
    if (ism_thread_start(&closer, "isomem-close", finish, group) == ISM_OK)
        pthread_detach(closer);
    else
        finish(group);
}
