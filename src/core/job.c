#include "core/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "config.h"
#include "control/ending.h"
#include "core/contacts.h"
#include "core/globals.h"
#include "core/guard.h"
#include "core/heap.h"
#include "core/host_map.h"
#include "core/jobs.h"
#include "core/last_thread.h"
#include "core/race.h"
#include "core/router.h"
#include "core/trace.h"
#include "transport/shm/neighbour.h"
#include "transport/shm/shm.h"

static void report_stall(void *context, uint64_t waited, bool fatal)
{
    const struct ism_job *job = context;
    ism_control_report_stall(job->control, waited, fatal);
}

static void describe(void *context, struct ism_text *text)
{
    struct ism_job *job = context;
    ism_waits_describe(&job->waits, text);
    ism_waits_describe(ism_process_waits(), text);
    if (text->length != 0)
        return;
    const char *call = ism_sample_calls(job);
    if (call != NULL)
        ism_text_add(text, "in a loop that calls %s", call);
    else
        ism_text_add(text, "outside the library");
}

static enum ism_status open_heap(struct ism_job *job, enum ism_region_id id, size_t capacity)
{
    struct ism_region *region = &job->regions[id];
    region->mapped = calloc((size_t)job->n_pes, sizeof *region->mapped);
    if (region->mapped == NULL)
        return ism_memory_error("the table of PEs");
    for (int pe = 0; pe < job->n_pes; pe++)
        if (ism_job_shares_host(job, pe))
            region->mapped[pe] = ism_shm_heap(job->shm, ism_heap_index(id), job->place_of[pe]);
    region->base = region->mapped[job->pe];
    region->capacity = capacity;
    const enum ism_status status = ism_allocator_create(capacity, &region->allocator);
    region->bounds = job->settings.checks ? region->allocator : NULL;
    return status;
}

static enum ism_status open_waits(struct ism_job *job)
{
    job->bells = calloc((size_t)job->n_pes, sizeof(struct ism_bell *));
    if (job->bells == NULL)
        return ism_memory_error("the table of PEs");
    for (int pe = 0; pe < job->n_pes; pe++)
        if (ism_job_shares_host(job, pe))
            job->bells[pe] = ism_shm_bell(job->shm, job->place_of[pe]);
    job->waits.bell = job->bells[job->pe];
    job->waits.stall_after = job->settings.stall_time;
    job->waits.timeout_after = job->embedded ? 0 : job->settings.timeout_time;
    job->waits.job = job;
    job->waits.stalled = report_stall;
    return ISM_OK;
}

static enum ism_status open_network(struct ism_job *job)
{
    const struct ism_network_config config = {.control = job->control,
                                              .settings = &job->settings,
                                              .waits = &job->waits,
                                              .reach = &job->reach,
                                              .cann_classes = job->cann_classes,
                                              .private_regions = 1U << ISM_REGION_GLOBALS};
    struct ism_network *network;
    const enum ism_status status = ism_network_open(&config, &network);
    if (status == ISM_OK) {
        job->waits.poll = network->ops->poll;
        job->waits.release = network->ops->release;
        job->waits.leave = network->ops->leave;
        /* Both are sequentially consistent, and publish the network to threads that already run. */
        job->waits.network = network;
        job->network = network;
    }
    return status;
}

/* For a job that has no need of it. ISOMEM_REQUIRE_RDMA makes its absence an error. */
static bool can_have_network(const struct ism_job *job)
{
    return ism_network_is_built_in() || job->settings.require_rdma;
}

enum ism_status ism_grant_access(struct ism_job *job, struct ism_call call, unsigned region,
                                 struct ism_span memory)
{
    pthread_mutex_lock(&job->access_lock);
    enum ism_status status = call.by_network && job->network == NULL && can_have_network(job)
                                 ? open_network(job)
                                 : ISM_OK;
    const enum ism_route route = ism_choose_route(job, call, region);
    if (status == ISM_OK && route == ISM_ROUTE_NETWORK)
        status = job->network->ops->expose(job->network, region, memory);
    else if (status == ISM_OK && route == ISM_ROUTE_NEIGHBOUR)
        status = ism_neighbours_serve(job->neighbours);
    pthread_mutex_unlock(&job->access_lock);
    return status;
}

static bool is_registered(void *registry, struct ism_span range)
{
    return ism_registry_find(registry, range) != NULL;
}

/* The bounce areas lie before the sync area. */
static enum ism_status open_on_demand(struct ism_job *job)
{
    job->neighbours =
        ism_neighbours_create(&(struct ism_neighbours_config){.areas = job->sync_area,
                                                              .n_local = job->n_local,
                                                              .local = job->place_of[job->pe],
                                                              .waits = &job->waits,
                                                              .control = job->control,
                                                              .permits = is_registered,
                                                              .context = &job->registry});
    job->sync_area = (char *)job->sync_area + (size_t)job->n_local * ISM_BOUNCE_AREA_SIZE;
    if (job->neighbours == NULL)
        return ISM_ERR_NO_MEMORY;
    return ism_shm_open_heaps(job->shm, 0, ism_shm_heap_capacity(job->shm))
               ? ISM_OK
               : ism_system_error(errno, "cannot map the heaps of this host");
}

/* Pages outside the allocations then come as they are touched. */
static enum ism_status open_unallocated(struct ism_job *job)
{
    const struct ism_span heap = {ism_shm_heap(job->shm, 0, job->place_of[job->pe]),
                                  ism_shm_heap_capacity(job->shm), true};
    if (!ism_shm_open_heaps(job->shm, 0, heap.size))
        return ism_system_error(errno, "cannot map the heaps of this host");
    return job->network != NULL ? job->network->ops->expose(job->network, ISM_REGION_HEAP, heap)
                                : ISM_OK;
}

/* Hosts may have reserved different amounts; the heap is symmetric up to the least. This is also
 * the barrier after which peers may touch this PE's globals. */
static enum ism_status agree_on_capacity(struct ism_job *job, size_t *capacity)
{
    size_t *all = calloc((size_t)job->n_pes, sizeof *all);
    if (all == NULL)
        return ism_memory_error("the table of PEs");
    *capacity = ism_shm_heap_capacity(job->shm);
    const enum ism_status status =
        ism_control_allgather(job->control, capacity, sizeof *capacity, all);
    for (int pe = 0; pe < job->n_pes && status == ISM_OK; pe++)
        *capacity = ism_min(*capacity, all[pe]);
    free(all);
    return status;
}

static enum ism_status assemble(struct ism_job *job, const struct ism_job_config *config)
{
    struct ism_image image = {0};
    if (config->share_globals)
        ism_image_find(&image);
    const struct ism_job_signature signature = {
        .version = ISM_VERSION,
        .heap_size =
            config->heap_size != ISM_SIZE_UNSET ? config->heap_size : job->settings.symmetric_size,
        .program = image.identity + ism_race_checked(), /* checked PEs start differently */
        .second_heap = config->second_heap,
        .wants_network = config->wants_network && ism_network_is_built_in(),
        .checks = (uint8_t)job->settings.checks,
        .tracing = job->settings.trace_file[0] != '\0'};
    job->cann_classes = config->cann_classes;
    job->heap_grows = signature.heap_size == ISM_SIZE_UNSET;
    enum ism_status status = ism_host_map_build(job, &signature);
    if (status != ISM_OK)
        return status;

    int first_local = 0;
    while (!ism_job_shares_host(job, first_local))
        first_local++;
    const struct ism_shm_config shm = {
        .first_pe = first_local,
        .n_local = job->n_local,
        .local = job->place_of[job->pe],
        .n_heaps = config->second_heap ? 2 : 1,
        .heap_size = signature.heap_size,
        .heap_tail = config->heap_tail,
        .sync_area_size = config->sync_area_size + (config->on_demand ? ISM_BOUNCE_AREA_SIZE : 0),
        .globals = config->share_globals ? &image : NULL,
        .globals_choice = (enum ism_globals_choice)job->settings.globals};
    status = ism_shm_open(job->control, &shm, &job->shm);
    if (status != ISM_OK)
        return status;
    job->sync_area = ism_shm_sync_area(job->shm);

    status = open_waits(job);
    if (status == ISM_OK && config->on_demand)
        status = open_on_demand(job);
    if (status == ISM_OK && config->without_network)
        (void)ism_contacts_survey(job); /* a failure of the job shows at the next exchange */
    else if (status == ISM_OK && (status = ism_contacts_survey(job)) == ISM_OK &&
             (job->n_hosts > 1 || (config->wants_network && can_have_network(job))))
        status = open_network(job);
    if (status == ISM_OK && signature.tracing)
        status = ism_trace_start(job);
    if (status == ISM_OK && config->share_globals)
        status = ism_globals_open(job, &image);
    if (status == ISM_OK && job->n_hosts > 1 && job->network != NULL)
        status = ism_contacts_share(job);
    job->offers_unallocated = config->offers_unallocated;
    if (status == ISM_OK && job->offers_unallocated && job->settings.checks != ISM_CHECKS_ON)
        status = open_unallocated(job);
    size_t capacity = 0;
    if (status == ISM_OK)
        status = agree_on_capacity(job, &capacity);
    if (status == ISM_OK && config->share_globals) {
        ism_globals_connect(job);
        ism_region_set_size(job, &job->regions[ISM_REGION_GLOBALS], image.size);
    }
    if (status == ISM_OK)
        status = open_heap(job, ISM_REGION_HEAP, capacity);
    if (status == ISM_OK && config->second_heap)
        status = open_heap(job, ISM_REGION_SECOND_HEAP, capacity);
    if (status == ISM_OK)
        ISM_RACE(job_started, job, ism_control_allgather);
    return status;
}

/* What is left once the network and the control channel are closed. */
static void dismantle(struct ism_job *job)
{
    ism_trace_discard(job);
    ism_globals_close(job);
    if (job->neighbours != NULL)
        ism_neighbours_destroy(job->neighbours);
    ism_registry_clear(&job->registry);
    for (size_t id = 0; id < ISM_REGION_COUNT; id++) {
        if (job->regions[id].allocator != NULL)
            ism_allocator_destroy(job->regions[id].allocator);
        free(job->regions[id].mapped);
        free(job->trimming[id].pages);
    }
    if (job->shm != NULL)
        ism_shm_close(job->shm);
    free(job->bells);
    ism_host_map_free(job);
    pthread_mutex_destroy(&job->access_lock);
    pthread_mutex_destroy(&job->waits.lock);
    memset(job, 0, sizeof *job);
}

/* Else the heap's file or a connection would take the number of a closed stream, and printf would
 * write into it. Reading or writing the stand-in fails just as it did before. */
static void occupy_closed_streams(void)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        const int fd = fcntl(stream, F_GETFD) < 0 ? open("/", O_PATH | O_CLOEXEC) : -1;
        if (fd > STDERR_FILENO)
            close(fd);
    }
}

enum ism_status ism_job_start(struct ism_job *job, const struct ism_job_config *config)
{
    occupy_closed_streams();
    memset(job, 0, sizeof *job);
    enum ism_status status = ism_settings_read(&job->settings);
    if (status == ISM_OK)
        status = ism_boot_open(&config->boot, &job->settings, &job->control);
    if (status != ISM_OK)
        return status;
    job->pe = ism_control_pe(job->control);
    job->n_pes = ism_control_n_pes(job->control);
    job->embedded = ism_thread_is_guarded();
    job->heap_size_name =
        config->heap_size_name != NULL ? config->heap_size_name : "SHMEM_SYMMETRIC_SIZE";
    pthread_mutex_init(&job->waits.lock, NULL);
    pthread_mutex_init(&job->access_lock, NULL);
    ism_registry_init(&job->registry, ISM_REGION_COUNT);

    status = assemble(job, config);
    if (status != ISM_OK) {
        if (job->network != NULL)
            job->network->ops->close(job->network, true);
        ism_control_abandon(job->control);
        dismantle(job);
        return status;
    }
    ism_process_waits(); /* before a report needs them */
    if (job->embedded)
        ism_control_embed(job->control);
    ism_control_watch(job->control, describe, job);
    job->background = config->boot.background;
    /* An interpreter calls exit itself, and sees to the end of its background jobs. */
    if (!job->embedded || !job->background)
        ism_job_make_current(job);
    if (!job->embedded)
        ism_exit_after_last_thread();
    ism_log(ISM_LOG_DEBUG, "one of %d PEs on %d hosts; the heap can hold %s%s", job->n_pes,
            job->n_hosts, ism_size_text(job->regions[ISM_REGION_HEAP].capacity).text,
            job->waits.oversubscribed ? "; PEs outnumber cores" : "");
    return ISM_OK;
}

void ism_job_stop(struct ism_job *job)
{
    ISM_RACE(job_stopping, job);
    ism_jobs_remove(job);
    if (job->trace != NULL)
        ism_trace_finish(job);
    if (job->network != NULL)
        job->network->ops->close(job->network, false);
    else if (job->neighbours != NULL) /* other PEs may have opened theirs on demand */
        for (int i = 0; i < ISM_CLOSING_BARRIERS; i++)
            ism_control_allgather(job->control, NULL, 0, NULL);
    ism_control_close(job->control);
    dismantle(job);
}

void ism_job_end(struct ism_job *job, int status)
{
    if (ism_race_checked())
        status = isomem_race_checker.exit_status(status);
    if (ism_job_is_running(job))
        ism_control_end_job(job->control, status);
    ism_begin_ending(status, ISM_TIME_TO_EXIT);
    _exit(status);
}
