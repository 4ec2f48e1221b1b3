/* Checks on a collective's buffers. A member that fails one still goes to the sync. */
#ifndef ISM_COLLECTIVE_ARGUMENTS_H
#define ISM_COLLECTIVE_ARGUMENTS_H

#include "collective/collective.h"
#include "collective/sync.h"
#include "core/address.h"

/* The buffers' places. That of a private or empty buffer has a region beyond the symmetric ones. */
struct ism_places {
    struct ism_place dest;
    struct ism_place source;
};

static inline bool ism_place_is_symmetric(struct ism_place place)
{
    return place.region < ISM_REGION_COUNT;
}

/* The bytes that a call touches on this PE. SIZE_MAX is an overflowed count. */
struct ism_spans {
    size_t dest;
    size_t source;
    size_t in_place; /* the one offset in `dest` at which `source` may lie, or one of these: */
};
#define ISM_NEVER_IN_PLACE SIZE_MAX
#define ISM_ANY_OVERLAP (SIZE_MAX - 1)

ISM_INLINE bool ism_buffers_clash(const struct ism_buffers *buffers, struct ism_spans spans)
{
    const size_t ahead = (uintptr_t)buffers->source - (uintptr_t)buffers->dest;
    if (ISM_LIKELY(ahead >= spans.dest && 0 - ahead >= spans.source))
        return false;
    const bool is_in_place = ahead < spans.dest && ahead == spans.in_place;
    return spans.source != 0 && spans.in_place != ISM_ANY_OVERLAP && !is_in_place;
}

enum ism_status ism_check_buffers_fully(struct ism_job *job, const char *call,
                                        const struct ism_buffers *buffers, struct ism_spans spans,
                                        struct ism_places *places);

ISM_INLINE enum ism_status ism_check_buffers(struct ism_job *job, const char *call,
                                             const struct ism_buffers *buffers,
                                             struct ism_spans spans, struct ism_places *places)
{
    if (ISM_LIKELY(spans.dest != 0 &&
                   ism_locate_fast(job, buffers->dest, spans.dest, &places->dest) &&
                   ism_locate_fast(job, buffers->source, spans.source, &places->source) &&
                   !ism_buffers_clash(buffers, spans)))
        return ISM_OK;
    return ism_check_buffers_fully(job, call, buffers, spans, places);
}

enum ism_status ism_refuse_operation(const char *call, enum ism_type type, enum ism_reduce_op op);

#endif
