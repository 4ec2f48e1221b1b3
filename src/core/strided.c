/* The router's strided transfers. */
#include "core/router.h"

#include "base/log.h"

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

/* Blocks that touch on both sides are one block. */
static void join_blocks(struct ism_strides *strides)
{
    if (strides->dest_stride == (ptrdiff_t)strides->size &&
        strides->source_stride == (ptrdiff_t)strides->size) {
        strides->size *= strides->blocks;
        strides->blocks = 1;
    }
}

static enum ism_status plan(struct ism_job *job, struct ism_operation *operation, void *dest,
                            const void *source, const struct ism_layout *layout)
{
    const struct ism_call call = operation->call;
    const bool is_put = operation->kind == ISM_PUT;

    struct span to;
    struct span from;
    if (!measure(layout, layout->dest_stride, &to) ||
        !measure(layout, layout->source_stride, &from))
        return ism_error(ISM_ERR_INVALID,
                         "%s: the size of %zu blocks of %zu elements, with strides %td and %td, "
                         "overflows; is a count negative?",
                         call.name, layout->blocks, layout->count, layout->dest_stride,
                         layout->source_stride);
    operation->local = is_put ? (char *)source : dest;
    operation->strides =
        (struct ism_strides){layout->count * layout->width, layout->blocks, to.stride, from.stride};
    join_blocks(&operation->strides);
    dest = (void *)lowest_of(dest, &to);
    source = lowest_of(source, &from);
    const enum ism_status status = ism_aim(job, operation, is_put ? dest : source,
                                           is_put ? to.size : from.size, ISM_CHECK_BLOCK);
    if (status != ISM_OK)
        return status;
    const size_t first = (size_t) - (is_put ? to.lowest : from.lowest);
    operation->place = ism_place_plus(operation->place, first);
    if (operation->address != NULL)
        operation->address += first;
    return is_put ? ism_check_local(job, call.name, "source", source, from.size)
                  : ism_check_local(job, call.name, "dest", dest, to.size);
}

static enum ism_status transfer(struct ism_job *job, enum ism_operation_kind kind,
                                struct ism_call call, void *dest, const void *source,
                                const struct ism_layout *layout)
{
    if (layout->count == 0 || layout->blocks == 0)
        return ism_check_running(job, call.name);
    struct ism_operation operation = {.kind = kind, .call = call};
    const enum ism_status status = plan(job, &operation, dest, source, layout);
    return status != ISM_OK ? status : ism_execute(job, &operation);
}

enum ism_status ism_put_strided(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, const struct ism_layout *layout)
{
    return transfer(job, ISM_PUT, call, dest, source, layout);
}

enum ism_status ism_get_strided(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, const struct ism_layout *layout)
{
    return transfer(job, ISM_GET, call, dest, source, layout);
}
