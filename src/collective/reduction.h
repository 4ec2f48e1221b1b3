/* What the large forms of all-reduce and scan share. */
#ifndef ISM_COLLECTIVE_REDUCTION_H
#define ISM_COLLECTIVE_REDUCTION_H

#include "base/copy.h"
#include "collective/arguments.h"
#include "collective/transfer.h"

enum {
    ISM_REDUCE_BLOCK = 8192, /* stays in the first cache, beside its operands */
    ISM_LEAST_SLICE = 512
};

struct ism_reduction {
    struct ism_team *team;
    const char *call;
    ism_reduce_kernel *kernel;
    size_t width;
    size_t size;
    struct ism_places places;
};

ISM_INLINE enum ism_status ism_reduction_check(struct ism_reduction *reduction,
                                               const struct ism_buffers *buffers,
                                               enum ism_type type, enum ism_reduce_op op)
{
    reduction->kernel = ism_reduce_kernel_for(type, op);
    reduction->width = ism_type_size(type);
    reduction->size = ism_bytes(buffers->count, reduction->width);
    if (ISM_UNLIKELY(reduction->kernel == NULL))
        return ism_refuse_operation(reduction->call, type, op);
    const struct ism_spans spans = {reduction->size, reduction->size, 0};
    return ism_check_buffers(reduction->team->job, reduction->call, buffers, spans,
                             &reduction->places);
}

/* Part `index` of `size` bytes cut into `parts`, on cache lines and so between elements. Parts have
 * a least size, so the last ones may be empty. */
static inline struct ism_range ism_slice(size_t size, int parts, int index)
{
    const size_t even = (size + (size_t)parts - 1) / (size_t)parts;
    const size_t each = ism_round_up(ism_max(even, ISM_LEAST_SLICE), ISM_CACHE_LINE);
    const size_t begin = ism_min(each * (size_t)index, size);
    return (struct ism_range){begin, ism_min(each, size - begin)};
}

/* Before the first sync: lets the other members find this one's operand. A private one is copied
 * to dest, and reduced in place. */
static inline void ism_reduction_publish(struct ism_reduction *reduction,
                                         const struct ism_buffers *buffers)
{
    if (!ism_place_is_symmetric(reduction->places.source)) {
        ism_copy(buffers->dest, buffers->source, reduction->size);
        reduction->places.source = reduction->places.dest;
    }
    ism_publish_source(reduction->team, reduction->places.source);
}

static inline struct ism_pair ism_reduction_pair(const struct ism_reduction *reduction, int member)
{
    return (struct ism_pair){reduction->team, reduction->call, reduction->team->members[member].pe};
}

/* A block of the buffers of a member on this host; see ism_pair_read. */
static inline const char *ism_reduction_read(const struct ism_reduction *reduction, int member,
                                             struct ism_range block, char *spare)
{
    const struct ism_place source = ism_published_source(reduction->team, member);
    return ism_pair_read(ism_reduction_pair(reduction, member),
                         ism_place_plus(source, block.offset), block.size, spare);
}

static inline void ism_reduction_write(const struct ism_reduction *reduction, int member,
                                       struct ism_range block, const char *result)
{
    ism_pair_write(ism_reduction_pair(reduction, member),
                   ism_place_plus(reduction->places.dest, block.offset), result, block.size);
}

/* The all-reduce of a range of the `source` places into dest, among the members that have this
 * one's local rank: its lane. It needs the roster, and scratch of the size that the first function
 * gives. */
size_t ism_reduce_hosts_scratch(size_t size);
enum ism_status ism_reduce_hosts(const struct ism_reduction *reduction, struct ism_range range,
                                 char *scratch);

#endif
