/* The router's strided transfers. */
#include "core/router.h"

#include "base/log.h"
#include "core/route.h"
#include "core/trace.h"

/* The bytes that one side of a transfer touches, relative to its first block. */
struct span {
    ptrdiff_t stride;
    ptrdiff_t lowest; /* negative with a negative stride */
    size_t size;
};

static bool measure(const struct ism_layout *layout, ptrdiff_t stride, struct span *span)
{
    ptrdiff_t block;
    ptrdiff_t last;
    ptrdiff_t size;
    if (__builtin_mul_overflow(layout->count, layout->width, &block) ||
        __builtin_mul_overflow(stride, layout->width, &span->stride) ||
        __builtin_mul_overflow(span->stride, layout->blocks - 1, &last) ||
        (last < 0 ? __builtin_sub_overflow(block, last, &size)
                  : __builtin_add_overflow(block, last, &size)))
        return false;
    span->lowest = last < 0 ? last : 0;
    span->size = (size_t)size;
    return true;
}

static const void *lowest_of(const void *first, const struct span *span)
{
    return (const void *)((uintptr_t)first + (uintptr_t)span->lowest);
}

struct strided_plan {
    struct ism_strides strides;
    struct ism_route remote; /* of the first block */
};

static enum ism_status make_plan(struct ism_job *job, struct ism_call call, void *dest,
                                 const void *source, const struct ism_layout *layout, bool is_put,
                                 struct strided_plan *plan)
{
    struct span to;
    struct span from;
    if (!measure(layout, layout->dest_stride, &to) ||
        !measure(layout, layout->source_stride, &from))
        return ism_error(ISM_ERR_INVALID,
                         "%s: the size of %zu blocks of %zu elements, with strides %td and %td, "
                         "overflows; is a count negative?",
                         call.name, layout->blocks, layout->count, layout->dest_stride,
                         layout->source_stride);
    plan->strides =
        (struct ism_strides){layout->count * layout->width, layout->blocks, to.stride, from.stride};
    dest = (void *)lowest_of(dest, &to);
    source = lowest_of(source, &from);
    enum ism_status status =
        is_put ? ism_route(job, call, "dest", dest, to.size, ISM_CHECK_BLOCK, &plan->remote)
               : ism_route_source(job, call, source, from.size, ISM_CHECK_BLOCK, &plan->remote);
    if (status != ISM_OK)
        return status;
    const size_t first = (size_t) - (is_put ? to.lowest : from.lowest);
    plan->remote.place = ism_place_plus(plan->remote.place, first);
    if (plan->remote.pointer != NULL)
        plan->remote.pointer += first;
    return is_put ? ism_check_local(job, call.name, "source", source, from.size)
                  : ism_check_local(job, call.name, "dest", dest, to.size);
}

/* Blocks that touch on both sides are one block. */
static void join_blocks(struct ism_strides *strides)
{
    if (strides->dest_stride == (ptrdiff_t)strides->size &&
        strides->source_stride == (ptrdiff_t)strides->size) {
        strides->size *= strides->blocks;
        strides->blocks = 1;
    }
}

static enum ism_status put_blocks(struct ism_network *network, struct ism_call call,
                                  const char *source, const struct strided_plan *plan)
{
    const struct ism_strides *strides = &plan->strides;
    enum ism_status status = ISM_OK;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)strides->blocks && status == ISM_OK; i++)
        status = network->ops->put(
            network, call, ism_place_plus(plan->remote.place, (size_t)(i * strides->dest_stride)),
            source + i * strides->source_stride, strides->size);
    return status;
}

/* All blocks travel at once, rather than one round trip each. */
static enum ism_status get_blocks(struct ism_network *network, struct ism_call call, char *dest,
                                  const struct strided_plan *plan)
{
    const struct ism_strides *strides = &plan->strides;
    struct ism_call each = call;
    each.nonblocking = true;
    enum ism_status status = ISM_OK;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)strides->blocks && status == ISM_OK; i++)
        status = network->ops->get(
            network, each, dest + i * strides->dest_stride,
            ism_place_plus(plan->remote.place, (size_t)(i * strides->source_stride)),
            strides->size);
    return status != ISM_OK || call.nonblocking ? status : network->ops->quiet(network, call);
}

static enum ism_status transfer(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, const struct ism_layout *layout, bool is_put)
{
    if (layout->count == 0 || layout->blocks == 0)
        return ism_check_running(job, call.name);
    struct strided_plan plan;
    enum ism_status status = make_plan(job, call, dest, source, layout, is_put, &plan);
    if (status != ISM_OK)
        return status;
    join_blocks(&plan.strides);

    const uint64_t start = ism_trace_begin(job);
    if (plan.remote.pointer == NULL)
        status = is_put ? put_blocks(job->network, call, source, &plan)
                        : get_blocks(job->network, call, dest, &plan);
    else if (is_put)
        ism_copy_strided(plan.remote.pointer, source, &plan.strides);
    else
        ism_copy_strided(dest, plan.remote.pointer, &plan.strides);
    const size_t size = plan.strides.size * plan.strides.blocks;
    ism_trace_end(job, call.name, start,
                  (struct ism_traffic){call.pe, is_put ? size : 0, is_put ? 0 : size});
    return status;
}

enum ism_status ism_put_strided(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, const struct ism_layout *layout)
{
    return transfer(job, call, dest, source, layout, true);
}

enum ism_status ism_get_strided(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, const struct ism_layout *layout)
{
    return transfer(job, call, dest, source, layout, false);
}
