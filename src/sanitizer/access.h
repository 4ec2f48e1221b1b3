/* The rules: which accesses conflict, and when one is over before another begins.
 *
 * A load, a store or a blocking get is over at its actor's time. A transfer that outlasts its call
 * also names a channel, and a period of it. It is over for those whose clocks show that period,
 * which a quiet gives to its caller, and a flag from a later period to whoever sees it. It is over
 * too for those who have seen it arrive, or its signal: they learn its time in its actor's lane. */
#ifndef ISM_SANITIZER_ACCESS_H
#define ISM_SANITIZER_ACCESS_H

#include "sanitizer/actor.h"
#include "sanitizer/shadow.h"

enum ism_access_flag {
    ISM_ACCESS_WRITES = 1 << 0,
    ISM_ACCESS_ATOMIC = 1 << 1,
    ISM_ACCESS_HOST_CODE = 1 << 2, /* two of these in one process are ThreadSanitizer's business */
    ISM_ACCESS_FENCEABLE = 1 << 3, /* the remote side of a put or atomic that outlasts its call */
    ISM_ACCESS_BUFFER = 1 << 4,    /* the local side of a non-blocking call */
    ISM_ACCESS_IN_LANE = 1 << 5,   /* the data of a signal, or seen by a wait */
    ISM_ACCESS_COLLECTIVE = 1 << 6,
    ISM_ACCESS_EARLY = 1 << 7,
    ISM_ACCESS_SMALL = 1 << 8, /* it may be a flag, in a kernel */
    ISM_ACCESS_POLLS = 1 << 9, /* a read in a kernel, which may be waiting for one */
    ISM_ACCESS_PIPED = 1 << 10 /* `lane` is a pipe of a block, and `period` counts its work */
};

/* Kernels also set a flag by a copy of the least size that the UB takes, and poll several so. */
enum {
    ISM_SMALL_SIZE = 32,
    ISM_POLL_SIZE = 512
};

/* The types of accesses, after the values of enum ism_datatype. An atomic of type 0 goes with every
 * other of the same width. */
enum {
    ISM_TYPE_OF_LANGUAGE = 4,
    ISM_TYPE_OF_ATOMIC_COPY, /* goes with every width too */
    ISM_TYPE_OF_WIDE_COPY,   /* polls no flag that a plain store sets */
    ISM_TYPE_OF_PLAIN_STORE,
    ISM_TYPE_IN_SHARED_DOMAIN = 8
};

struct ism_access {
    _Atomic ism_ref next;
    uint32_t time;
    uint32_t period;
    uint32_t site : 20;
    uint32_t flags : 12;
    uint16_t actor;
    uint16_t channel; /* 0: it is over when its call returns */
    uint8_t bytes;    /* a mask; 0 in a spare entry */
    uint8_t lane;
    uint8_t type;
};

/* An access that the actor makes now. */
ISM_INLINE struct ism_access ism_access_by(const struct ism_actor *actor, uint32_t site,
                                           unsigned flags)
{
    return (struct ism_access){
        .time = actor->time, .site = site & 0xfffff, .flags = flags & 0xfff, .actor = actor->id};
}

/* All of these are for a thread inside the checker. */

/* Reports the races of an access to `size` bytes, and remembers it. */
void ism_check(struct ism_actor *actor, struct ism_spot spot, size_t size,
               const struct ism_access *access);
void ism_check_rows(struct ism_actor *actor, struct ism_spot first, struct ism_rows rows,
                    const struct ism_access *access);

/* Whether a load or store of part of a word could add nothing. */
bool ism_is_repeat(const struct ism_actor *actor, struct ism_spot spot, size_t size,
                   unsigned flags);

/* The actor has read this flag, and so comes after the writes that it holds. */
void ism_observe(struct ism_actor *actor, struct ism_spot spot, size_t size);

/* The lane of the actor's last write to a flag by that channel; 0 if there is none. */
uint8_t ism_lane_at(const struct ism_actor *actor, struct ism_spot spot, uint16_t channel);

/* For an object at which actors meet. It has a list apart from that of its bytes. */
void ism_release(struct ism_actor *actor, struct ism_spot spot, uint32_t site);
void ism_acquire(struct ism_actor *actor, struct ism_spot spot);

/* Drops what is known of whole words of private memory. */
void ism_forget(const void *start, size_t size);

#endif
