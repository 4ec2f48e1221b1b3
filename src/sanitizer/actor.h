/* Actors, which are threads, and their vector clocks.
 *
 * A clock has a component for each actor, which says how much of that actor's time is known to be
 * over; and components for transfers, which say how many of them are known to have arrived.
 *
 * No clock travels with a flag or a lock. An access notes its actor and time, and each actor keeps
 * its last few clocks, so whoever sees the access can look up what its actor knew. If that clock
 * has been dropped a later one stands in, which can hide a race and never invents one. */
#ifndef ISM_SANITIZER_ACTOR_H
#define ISM_SANITIZER_ACTOR_H

#include "core/race.h"
#include "sanitizer/arena.h"

enum {
    ISM_OLD_CLOCKS = 64,
    ISM_RELEASES_KEPT = 256,
    ISM_LANES = 8
};

/* A call by which others may have learnt of an actor's past. Reports name it. */
struct ism_release {
    uint32_t time;
    uint32_t site;
    uint16_t channel; /* of a put or atomic; else 0 */
};

/* Only its own thread writes to it. */
struct ism_actor {
    uint16_t id;   /* its component */
    int16_t block; /* the one that it ran last; -1 for a thread of the host */
    int32_t process;
    uint32_t number; /* among the threads of its process */
    /* Components, made on first use, for transfers that a wait has seen arrive; see access.h. */
    uint16_t lanes[ISM_LANES];

    _Alignas(ISM_CACHE_LINE) uint32_t time;
    bool exposed; /* something bears a time since the clock last changed */
    uint8_t last_lane;
    ism_ref spare; /* the rest of a piece of the arena, for accesses */
    ism_ref spare_end;
    uint32_t n_releases;
    struct ism_release releases[ISM_RELEASES_KEPT];

    _Atomic uint32_t lock; /* held to look a clock up, and to retire one */
    uint32_t n_retired;
    uint32_t retired_at[ISM_OLD_CLOCKS]; /* the last time for which each held */
    uint32_t clock[ISM_CLOCK_WIDTH];
    uint32_t old_clocks[ISM_OLD_CLOCKS][ISM_CLOCK_WIDTH];
};

ISM_INLINE struct ism_actor *ism_actor_of(uint16_t id)
{
    return ism_at(ism_arena->actors[id]);
}

/* For a new thread that comes after `creator`, which may be no point. NULL past the limit. */
struct ism_actor *ism_actor_create(struct ism_race_mark creator);

/* Its thread has ended, and a later one may take it over. */
void ism_actor_retire(struct ism_actor *actor);

/* Starts a new time, after an access or mark that others can follow. */
void ism_actor_tick(struct ism_actor *actor, uint32_t site, uint16_t channel);

/* The actor learns that a component has reached `value`; and all that another knew at `time`. */
void ism_actor_learn(struct ism_actor *actor, uint16_t component, uint32_t value);
void ism_actor_follow(struct ism_actor *actor, uint16_t other, uint32_t time);

ISM_INLINE bool ism_actor_follows(const struct ism_actor *actor, uint16_t other, uint32_t time)
{
    return other == actor->id || actor->clock[other] >= time;
}

#endif
