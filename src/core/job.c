#include "core/job.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "bootstrap/ending.h"
#include "config.h"
#include "core/heap.h"
#include "core/host_map.h"
#include "core/jobs.h"
#include "core/last_thread.h"
#include "core/trace.h"
#include "transport/shm/shm.h"

static void report_stall(void *context, uint64_t waited, bool fatal)
{
    const struct ism_job *job = context;
    ism_boot_report_stall(job->boot, waited, fatal);
}

static void describe(void *context, struct ism_text *text)
{
    struct ism_job *job = context;
    ism_waits_describe(&job->waits, text);
}

static enum ism_status map_region(struct ism_job *job, enum ism_region_id id)
{
    struct ism_region *region = &job->regions[id];
    region->mapped = calloc((size_t)job->n_pes, sizeof *region->mapped);
    if (region->mapped == NULL)
        return ism_memory_error("the table of PEs");
    for (int pe = 0, local = 0; pe < job->n_pes; pe++) {
        if (!ism_job_shares_host(job, pe))
            continue;
        if (id != ISM_REGION_GLOBALS)
            region->mapped[pe] = ism_shm_heap(job->shm, ism_heap_index(id), local);
        else
            region->mapped[pe] = pe == job->pe ? region->base : ism_shm_globals(job->shm, local);
        local++;
    }
    region->base = region->mapped[job->pe];
    return ISM_OK;
}

static enum ism_status open_heap(struct ism_job *job, enum ism_region_id id, size_t capacity)
{
    struct ism_region *region = &job->regions[id];
    region->capacity = capacity;
    enum ism_status status = map_region(job, id);
    if (status == ISM_OK)
        status = ism_allocator_create(capacity, &region->allocator);
    region->bounds = job->settings.checks ? region->allocator : NULL;
    return status;
}

static enum ism_status open_globals(struct ism_job *job, const struct ism_image *image)
{
    struct ism_region *region = &job->regions[ISM_REGION_GLOBALS];
    region->base = image->base;
    region->capacity = image->size;
    ism_region_set_size(job, region, image->size);
    enum ism_status status = map_region(job, ISM_REGION_GLOBALS);
    if (status == ISM_OK && job->network != NULL)
        status =
            job->network->ops->expose(job->network, ISM_REGION_GLOBALS, image->base, image->size);
    return status;
}

static enum ism_status open_waits(struct ism_job *job)
{
    job->bells = calloc((size_t)job->n_pes, sizeof(struct ism_bell *));
    if (job->bells == NULL)
        return ism_memory_error("the table of PEs");
    for (int pe = 0, local = 0; pe < job->n_pes; pe++)
        if (ism_job_shares_host(job, pe))
            job->bells[pe] = ism_shm_bell(job->shm, local++);
    job->waits.bell = job->bells[job->pe];
    job->waits.stall_after = job->settings.stall_time;
    job->waits.timeout_after = job->settings.timeout_time;
    job->waits.job = job;
    job->waits.stalled = report_stall;
    return ISM_OK;
}

static enum ism_status open_network(struct ism_job *job, bool one_machine)
{
    const struct ism_network_config config = {job->boot, &job->settings, &job->waits, one_machine};
    const enum ism_status status = ism_network_open(&config, &job->network);
    if (status == ISM_OK) {
        job->waits.network = job->network;
        job->waits.poll = job->network->ops->poll;
        job->waits.release = job->network->ops->release;
    }
    return status;
}

/* Hosts may have reserved different amounts; the heap is symmetric up to the least. This is also
 * the barrier after which peers may touch this PE's globals. */
static enum ism_status agree_on_capacity(struct ism_job *job, size_t *capacity)
{
    size_t *all = calloc((size_t)job->n_pes, sizeof *all);
    if (all == NULL)
        return ism_memory_error("the table of PEs");
    *capacity = ism_shm_heap_capacity(job->shm);
    const enum ism_status status = ism_boot_allgather(job->boot, capacity, sizeof *capacity, all);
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
        .program = image.identity,
        .second_heap = config->second_heap,
        .wants_network = config->wants_network && ism_network_is_built_in(),
        .checks = job->settings.checks,
        .tracing = job->settings.trace_file[0] != '\0'};
    job->heap_grows = signature.heap_size == ISM_SIZE_UNSET;
    struct ism_host_map host_map = {0};
    enum ism_status status = ism_host_map_build(job, &signature, &host_map);
    if (status != ISM_OK)
        return status;

    const struct ism_shm_config shm = {.first_pe = host_map.first_local,
                                       .n_local = job->n_local,
                                       .local = host_map.local,
                                       .n_heaps = config->second_heap ? 2 : 1,
                                       .heap_size = signature.heap_size,
                                       .heap_tail = config->heap_tail,
                                       .sync_area_size = config->sync_area_size,
                                       .globals = config->share_globals ? &image : NULL};
    status = ism_shm_open(job->boot, &shm, &job->shm);
    if (status != ISM_OK)
        return status;
    job->sync_area = ism_shm_sync_area(job->shm);

    status = open_waits(job);
    const bool needs_network = job->n_hosts > 1 || signature.wants_network ||
                               (config->wants_network && job->settings.require_rdma);
    if (status == ISM_OK && needs_network)
        status = open_network(job, host_map.one_machine);
    if (status == ISM_OK && signature.tracing)
        status = ism_trace_start(job);
    if (status == ISM_OK && config->share_globals)
        status = open_globals(job, &image);
    size_t capacity = 0;
    if (status == ISM_OK)
        status = agree_on_capacity(job, &capacity);
    if (status == ISM_OK)
        status = open_heap(job, ISM_REGION_HEAP, capacity);
    if (status == ISM_OK && config->second_heap)
        status = open_heap(job, ISM_REGION_SECOND_HEAP, capacity);
    return status;
}

/* What is left once the network and the control channel are closed. */
static void dismantle(struct ism_job *job)
{
    ism_trace_discard(job);
    for (size_t id = 0; id < ISM_REGION_COUNT; id++) {
        if (job->regions[id].allocator != NULL)
            ism_allocator_destroy(job->regions[id].allocator);
        free(job->regions[id].mapped);
    }
    if (job->shm != NULL)
        ism_shm_close(job->shm);
    free(job->bells);
    free(job->host_of);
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
        status = ism_boot_open(&config->boot, &job->settings, &job->boot);
    if (status != ISM_OK)
        return status;
    job->pe = ism_boot_pe(job->boot);
    job->n_pes = ism_boot_n_pes(job->boot);
    job->heap_size_name =
        config->heap_size_name != NULL ? config->heap_size_name : "SHMEM_SYMMETRIC_SIZE";
    pthread_mutex_init(&job->waits.lock, NULL);

    status = assemble(job, config);
    if (status != ISM_OK) {
        if (job->network != NULL)
            job->network->ops->close(job->network, true);
        ism_boot_abandon(job->boot);
        dismantle(job);
        return status;
    }
    ism_boot_watch(job->boot, describe, job);
    job->background = config->boot.background;
    ism_job_make_current(job);
    ism_exit_after_last_thread();
    ism_log(ISM_LOG_DEBUG, "one of %d PEs on %d hosts; the heap can hold %s%s", job->n_pes,
            job->n_hosts, ism_size_text(job->regions[ISM_REGION_HEAP].capacity).text,
            job->waits.oversubscribed ? "; PEs outnumber cores" : "");
    return ISM_OK;
}

void ism_job_stop(struct ism_job *job)
{
    ism_jobs_remove(job);
    if (job->trace != NULL)
        ism_trace_finish(job);
    if (job->network != NULL)
        job->network->ops->close(job->network, false);
    ism_boot_close(job->boot);
    dismantle(job);
}

void ism_job_end(struct ism_job *job, int status)
{
    if (ism_job_is_running(job))
        ism_boot_end_job(job->boot, status);
    ism_begin_ending(status, ISM_TIME_TO_EXIT);
    _exit(status);
}
