/* The part of a collective call that must be the same on all members. */
#ifndef ISM_COLLECTIVE_SIGNATURE_H
#define ISM_COLLECTIVE_SIGNATURE_H

#include <stdint.h>

#include "transport/network.h"

/* mismatch.c says what the values of each kind mean. */
enum ism_kind {
    ISM_KIND_BARRIER,
    ISM_KIND_FINISH,
    ISM_KIND_AGREE,
    ISM_KIND_SPLIT,
    ISM_KIND_SPLIT_2D,
    ISM_KIND_ALLOCATE,
    ISM_KIND_REALLOCATE,
    ISM_KIND_FREE,
    ISM_KIND_BROADCAST,
    ISM_KIND_ALLGATHER,
    ISM_KIND_COLLECT,
    ISM_KIND_ALLTOALL,
    ISM_KIND_ALLREDUCE,
    ISM_KIND_SCAN,
    ISM_KIND_REDUCE,
    ISM_KIND_REDUCE_SCATTER,
    ISM_KIND_SCATTER,
    ISM_KIND_GATHER,
    ISM_KIND_ALLGATHER_VARYING,
    ISM_KIND_ALLTOALL_VARYING,
    ISM_KIND_COUNT
};

enum {
    ISM_SIGNATURE_VALUES = 5,
    ISM_PLACE_OFFSET_BITS = 48
};

struct ism_signature {
    enum ism_kind kind;
    uint64_t values[ISM_SIGNATURE_VALUES];
};

static inline uint64_t ism_place_value(struct ism_place place)
{
    return (uint64_t)place.region << ISM_PLACE_OFFSET_BITS | (uint64_t)place.offset;
}

/* The products do not depend on each other, so the CPU overlaps them. The factors are odd, so a
 * difference in one value always shows. A barrier's digest is 0. */
static inline uint64_t ism_signature_digest(const struct ism_signature *signature)
{
    return signature->kind * UINT64_C(0x9e3779b97f4a7c15) +
           signature->values[0] * UINT64_C(0xc2b2ae3d27d4eb4f) +
           signature->values[1] * UINT64_C(0xd6e8feb86659fd93) +
           signature->values[2] * UINT64_C(0xbf58476d1ce4e5b9) +
           signature->values[3] * UINT64_C(0x94d049bb133111eb) +
           signature->values[4] * UINT64_C(0xff51afd7ed558ccd);
}

#endif
