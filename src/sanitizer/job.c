#include "sanitizer/job.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/numbers.h"
#include "sanitizer/access.h"
#include "sanitizer/site.h"
#include "sanitizer/table.h"
#include "sanitizer/thread.h"

#define NO_HANDLE UINTPTR_MAX

/* Records are never freed, so the list is read without the lock. */
static _Atomic(struct ism_checked_job *) checked_jobs;
static struct ism_checked_job no_job = {.is_cann = true, .n_pes = 1};
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;

/* What each PE tells the others at the start. */
struct arena_offer {
    struct ism_arena_address arena;
    uint64_t identity;
    int32_t process;
    bool is_in_use; /* by another job */
    bool has_given_up;
};

struct ism_checked_job *ism_first_checked_job(void)
{
    return checked_jobs;
}

static struct ism_checked_job *find_job(const struct ism_job *job)
{
    struct ism_checked_job *checked = checked_jobs;
    while (checked != NULL && checked->job != job)
        checked = checked->next;
    return checked;
}

struct ism_checked_job *ism_checked_job(const struct ism_job *job)
{
    return ism_job_is_running(job) ? find_job(job) : &no_job;
}

void ism_checker_start_alone(void)
{
    if (ism_arena != NULL || ism_has_given_up())
        return;
    pthread_mutex_lock(&start_lock);
    if (ism_arena == NULL && ism_arena_create())
        ism_shadow_forget_pages();
    pthread_mutex_unlock(&start_lock);
}

static struct arena_offer own_offer(void)
{
    struct arena_offer offer = {.arena = ism_arena_address(),
                                .identity = ism_digest(ism_private_space(), ism_now()),
                                .process = getpid(),
                                .has_given_up = ism_has_given_up()};
    for (const struct ism_checked_job *other = checked_jobs; other != NULL; other = other->next)
        offer.is_in_use |= other->job != NULL;
    return offer;
}

/* Every PE comes to the same result, so one of them speaks. */
static void give_up_together(const struct ism_job *job, const char *why)
{
    ism_give_up(job->pe == 0 ? why : NULL);
}

static void share_arena(const struct ism_job *job, const struct arena_offer *offers)
{
    const struct arena_offer *chosen = offers;
    for (const struct arena_offer *offer = offers; offer < offers + job->n_pes; offer++) {
        if (offer->has_given_up)
            ism_give_up(NULL);
        else if (offer->is_in_use && !chosen->is_in_use)
            chosen = offer;
        else if (offer->is_in_use && offer->arena.inode != chosen->arena.inode)
            give_up_together(job, "a job joins PEs of jobs that were checked apart; start one of "
                                  "all PEs first");
    }
    pthread_mutex_lock(&start_lock);
    if (!ism_has_given_up() && chosen->arena.inode != ism_arena_address().inode &&
        ism_arena_join(chosen->arena)) {
        ism_shadow_forget_pages();
        no_job.queues = NULL; /* a kernel may still be looking at them */
    }
    pthread_mutex_unlock(&start_lock);
}

static struct ism_checked_job *add_job(const struct ism_job *job, const struct arena_offer *offers)
{
    int32_t *processes = calloc((size_t)job->n_pes, sizeof *processes);
    pthread_mutex_lock(&start_lock);
    struct ism_checked_job *checked = find_job(NULL);
    if (checked == NULL && (checked = calloc(1, sizeof *checked)) != NULL) {
        checked->next = checked_jobs;
        checked_jobs = checked;
    }
    if (checked != NULL && processes != NULL) {
        for (int pe = 0; pe < job->n_pes; pe++)
            processes[pe] = offers[pe].process;
        checked->processes = processes;
        checked->n_pes = job->n_pes;
        checked->identity = offers[0].identity;
        checked->is_cann = job->regions[ISM_REGION_GLOBALS].base == NULL;
        checked->job = job;
    } else {
        free(processes);
        checked = NULL;
        ism_give_up("it is out of memory");
    }
    pthread_mutex_unlock(&start_lock);
    return checked;
}

static void track_regions(const struct ism_checked_job *checked, bool tracked)
{
    const struct ism_job *job = checked->job;
    for (unsigned id = 0; id < ISM_REGION_COUNT; id++)
        for (int pe = 0; pe < job->n_pes && job->regions[id].mapped != NULL; pe++) {
            const char *base = job->regions[id].mapped[pe];
            if (base != NULL && tracked)
                ism_track((struct ism_tracked_range){
                    (uintptr_t)base, job->regions[id].capacity,
                    ism_spot_at(checked, pe, ism_place_at(id, 0)).space, 0});
            else if (base != NULL)
                ism_untrack(base);
        }
}

static void meet_at_start(const struct ism_checked_job *checked, bool arrives)
{
    struct ism_actor *actor = checked != NULL ? ism_checker_enter() : NULL;
    if (actor == NULL)
        return;
    if (arrives)
        ism_release(actor, ism_spot_of_key(checked, 0), 0);
    else
        ism_acquire(actor, ism_spot_of_key(checked, 0));
    ism_checker_leave();
}

static void agree(const struct ism_job *job, ism_race_allgather *allgather,
                  struct arena_offer *offers)
{
    if (job->pe == 0)
        ism_checker_start_alone();
    struct arena_offer own = own_offer();
    if (allgather(job->control, &own, sizeof own, offers) != ISM_OK)
        return;
    share_arena(job, offers);
    const struct ism_checked_job *checked = ism_has_given_up() ? NULL : add_job(job, offers);
    if (checked != NULL)
        track_regions(checked, true);
    meet_at_start(checked, true);
    own = own_offer();
    if (allgather(job->control, &own, sizeof own, offers) != ISM_OK)
        return;
    for (int pe = 0; pe < job->n_pes; pe++)
        if (offers[pe].has_given_up)
            ism_give_up(NULL);
    meet_at_start(checked, false);
}

void ism_checked_job_start(const struct ism_job *job, ism_race_allgather *allgather)
{
    if (checked_jobs == NULL)
        ism_log_set_pe(job->pe);
    if (job->neighbours != NULL) {
        give_up_together(job, "it cannot see how HCCL orders accesses");
        return;
    }
    if (!job->one_machine) {
        give_up_together(job, "it needs all PEs on one machine; run the job on one to check it");
        return;
    }
    pthread_mutex_lock(&start_lock);
    ism_find_library_code();
    pthread_mutex_unlock(&start_lock);
    struct arena_offer *offers = calloc((size_t)job->n_pes, sizeof *offers);
    if (offers == NULL) { /* the other PEs would wait for this one */
        (void)ism_memory_error("the race checker");
        _exit(EXIT_FAILURE);
    }
    agree(job, allgather, offers);
    free(offers);
}

void ism_checked_job_stop(const struct ism_job *job)
{
    struct ism_checked_job *checked = find_job(job);
    if (checked == NULL)
        return;
    track_regions(checked, false);
    pthread_mutex_lock(&start_lock);
    for (struct ism_queue *queue = checked->queues, *next; queue != NULL; queue = next) {
        next = queue->next;
        free(queue);
    }
    checked->queues = NULL;
    tdestroy(checked->collective_counts, free);
    checked->collective_counts = NULL;
    checked->job = NULL;
    free(checked->processes);
    pthread_mutex_unlock(&start_lock);
}

struct ism_spot ism_spot_at(const struct ism_checked_job *checked, int pe, struct ism_place place)
{
    const uint64_t space = checked->identity + (uint64_t)pe * ISM_REGION_COUNT + place.region;
    return (struct ism_spot){ism_digest(0, space), place.offset, NULL, true};
}

struct ism_spot ism_spot_of_key(const struct ism_checked_job *checked, uint64_t key)
{
    return (struct ism_spot){checked->identity, ism_digest(0, key) % (1 << 20), NULL, true};
}

static struct ism_queue *find_queue(const struct ism_checked_job *checked, uintptr_t handle)
{
    struct ism_queue *queue = checked->queues;
    while (queue != NULL && queue->handle != handle)
        queue = queue->next;
    return queue;
}

struct ism_queue *ism_queue_of(struct ism_checked_job *checked, uintptr_t handle)
{
    struct ism_queue *queue = find_queue(checked, handle);
    if (ISM_LIKELY(queue != NULL))
        return queue;
    const size_t size = sizeof *queue + (size_t)checked->n_pes * sizeof *queue->targets;
    ism_word_lock(&checked->lock);
    if ((queue = find_queue(checked, handle)) != NULL ||
        (queue = find_queue(checked, NO_HANDLE)) != NULL) {
        queue->handle = handle;
    } else if ((queue = calloc(1, size)) != NULL) {
        queue->handle = handle;
        queue->next = checked->queues;
        checked->queues = queue;
    } else {
        ism_give_up("it is out of memory");
    }
    ism_word_unlock(&checked->lock, 0);
    return queue;
}

void ism_queue_end(struct ism_queue *queue)
{
    queue->team = 0;
    queue->in_shared_domain = false;
    queue->handle = NO_HANDLE;
}

uint64_t ism_count_collective(struct ism_checked_job *checked, uint64_t team)
{
    ism_word_lock(&checked->lock);
    uint32_t *count = ism_table_value(&checked->collective_counts, team);
    const uint32_t number = count != NULL ? ++*count : 0;
    ism_word_unlock(&checked->lock, 0);
    return number;
}
