#include "core/globals.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/numbers.h"
#include "transport/shm/neighbour.h"
#include "transport/shm/shm.h"

/* The network's number for RELRO. A job with globals registers nothing, so it is free. */
static const unsigned relro_region = ISM_REGION_COUNT;

struct ism_globals {
    struct ism_image image;
    const struct ism_window *window; /* NULL, like the next, for a PE that is alone on its host */
    struct ism_neighbours *neighbours;
    atomic_bool explained;
};

static struct ism_window_part part_of(const struct ism_job *job, int pe)
{
    return ism_window_part(job->globals->window, (size_t)job->place_of[pe]);
}

static bool holds_variables(void *context, struct ism_span range)
{
    const struct ism_image *image = context;
    const size_t offset = (uintptr_t)range.base - (uintptr_t)image->base;
    return offset < image->size && range.size <= image->size - offset;
}

static enum ism_status open_to_neighbours(struct ism_job *job)
{
    struct ism_globals *globals = job->globals;
    globals->neighbours = ism_neighbours_create(
        &(struct ism_neighbours_config){.areas = ism_window_bounce_areas(globals->window),
                                        .n_local = job->n_local,
                                        .local = job->place_of[job->pe],
                                        .waits = &job->waits,
                                        .control = job->control,
                                        .permits = holds_variables,
                                        .context = &globals->image,
                                        .always_served = true});
    if (globals->neighbours == NULL)
        return ISM_ERR_NO_MEMORY;
    const enum ism_obstacle obstacle = part_of(job, job->pe).obstacle;
    if (obstacle == ISM_NO_OBSTACLE)
        return ISM_OK;
    ism_log(ISM_LOG_INFO, "the global variables stay private, and are slower to reach, because %s",
            ism_obstacle_text(obstacle));
    return ism_neighbours_serve(globals->neighbours);
}

static enum ism_status open_to_network(struct ism_network *network, const struct ism_image *image)
{
    const enum ism_status status = network->ops->expose(
        network, ISM_REGION_GLOBALS, (struct ism_span){image->base, image->size, true});
    return status != ISM_OK || image->relro_size == 0
               ? status
               : network->ops->expose(network, relro_region,
                                      (struct ism_span){image->relro, image->relro_size, false});
}

enum ism_status ism_globals_open(struct ism_job *job, const struct ism_image *image)
{
    struct ism_region *region = &job->regions[ISM_REGION_GLOBALS];
    region->mapped = calloc((size_t)job->n_pes, sizeof *region->mapped);
    job->globals = calloc(1, sizeof *job->globals);
    if (region->mapped == NULL || job->globals == NULL)
        return ism_memory_error("the table of PEs");
    region->mapped[job->pe] = region->base = image->base;
    region->capacity = image->size;
    job->globals->image = *image;
    job->globals->window = ism_shm_window(job->shm);
    const enum ism_status status = job->globals->window != NULL ? open_to_neighbours(job) : ISM_OK;
    return status != ISM_OK || job->network == NULL ? status : open_to_network(job->network, image);
}

void ism_globals_connect(struct ism_job *job)
{
    for (int pe = 0; pe < job->n_pes; pe++) {
        if (pe == job->pe || !ism_job_shares_host(job, pe))
            continue;
        const struct ism_window_part part = part_of(job, pe);
        if (part.obstacle == ISM_NO_OBSTACLE)
            job->regions[ISM_REGION_GLOBALS].mapped[pe] = part.variables;
    }
}

void ism_globals_close(struct ism_job *job)
{
    if (job->globals != NULL && job->globals->neighbours != NULL)
        ism_neighbours_destroy(job->globals->neighbours);
    free(job->globals);
}

static size_t offset_in_relro(const struct ism_image *image, const void *address)
{
    return (uintptr_t)address - (uintptr_t)image->relro;
}

bool ism_is_constant(const struct ism_job *job, const void *address, size_t size)
{
    if (job->globals == NULL)
        return false;
    const struct ism_image *image = &job->globals->image;
    const size_t offset = offset_in_relro(image, address);
    return offset < image->relro_size ? size <= image->relro_size - offset
                                      : ism_image_is_constant(address, size);
}

/* All PEs have the same constants, but for the addresses that the loader writes into RELRO. */
void *ism_constant_pointer(const struct ism_job *job, const void *address, int pe)
{
    const size_t offset = offset_in_relro(&job->globals->image, address);
    return offset < job->globals->image.relro_size && pe != job->pe
               ? part_of(job, pe).relro + offset
               : (void *)address;
}

void ism_aim_at_constant(const struct ism_job *job, struct ism_operation *get, const void *address)
{
    const size_t offset = offset_in_relro(&job->globals->image, address);
    if (offset < job->globals->image.relro_size && ism_takes_network(job, get->call)) {
        get->place = ism_place_at(relro_region, offset);
        get->address = (char *)address;
    } else {
        ism_operation_aim_here(job, get, ism_constant_pointer(job, address, get->call.pe));
    }
}

uint64_t ism_private_globals_update(const struct ism_job *job, struct ism_call call, size_t offset,
                                    struct ism_atomic atomic)
{
    return ism_neighbour_update(job->globals->neighbours, call, job->place_of[call.pe],
                                part_of(job, call.pe).variables + offset, atomic);
}

/* A single word may be a flag that somebody polls, and the kernel's copy could tear it. */
static void copy_word(const struct ism_job *job, struct ism_call call, bool gets, size_t offset,
                      char *local, unsigned width)
{
    uint64_t word = 0;
    if (!gets)
        memcpy(&word, local, width);
    const struct ism_atomic atomic = {.op = gets ? ISM_ATOMIC_FETCH : ISM_ATOMIC_SET,
                                      .width = width,
                                      .operand = ism_atomic_load(&word, width)};
    ism_atomic_store(&word, width, ism_private_globals_update(job, call, offset, atomic));
    if (gets)
        memcpy(local, &word, width);
}

void ism_private_globals_copy(const struct ism_job *job, const struct ism_operation *operation)
{
    const struct ism_call call = operation->call;
    const struct ism_strides *strides = &operation->strides;
    const size_t size = strides->size;
    const size_t offset = operation->place.offset;
    const bool gets = operation->kind == ISM_GET;
    if (strides->blocks == 1 && size <= sizeof(uint64_t) && ism_is_power_of_two(size) &&
        offset % size == 0) {
        copy_word(job, call, gets, offset, operation->local, (unsigned)size);
        return;
    }
    char *there = part_of(job, call.pe).variables + offset;
    const ptrdiff_t stride_there = gets ? strides->source_stride : strides->dest_stride;
    const ptrdiff_t stride_here = gets ? strides->dest_stride : strides->source_stride;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)strides->blocks; i++)
        (void)ism_neighbour_copy(job->globals->neighbours, call, job->place_of[call.pe],
                                 (struct ism_span){there + i * stride_there, size, !gets},
                                 operation->local + i * stride_here);
}

void ism_explain_private_globals(const struct ism_job *job, int pe)
{
    const enum ism_obstacle obstacle = part_of(job, pe).obstacle;
    if (obstacle != ISM_OBSTACLE_SETTING && !atomic_exchange(&job->globals->explained, true))
        ism_log(ISM_LOG_WARN, "there is no pointer to PE %d's global variables, because %s", pe,
                ism_obstacle_text(obstacle));
}
