#include "sanitizer/actor.h"

#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

/* The actors of this process. */
static struct {
    _Atomic uint32_t lock;
    uint32_t n_threads;
    uint16_t generation; /* of the arena that the idle ones lie in */
    size_t n_idle;
    struct ism_actor *idle[ISM_CLOCK_WIDTH];
} process;

static size_t clock_width(void)
{
    return ism_arena->n_components + 1;
}

/* A thread that takes an actor over seems to come after its last one. So it does if its creator has
 * joined that; if not, races between the two are missed, which is worth it once clocks are wide. */
static struct ism_actor *take_idle(struct ism_race_mark creator)
{
    if (process.generation != ism_arena_generation)
        process.n_idle = 0;
    process.generation = ism_arena_generation;
    const struct ism_actor *parent = creator.actor != 0 ? ism_actor_of(creator.actor) : NULL;
    for (size_t i = process.n_idle; i-- > 0;) {
        struct ism_actor *actor = process.idle[i];
        if (process.n_idle > 64 ||
            (parent != NULL && parent->clock[actor->id] + 1 >= actor->time)) {
            process.idle[i] = process.idle[--process.n_idle];
            return actor;
        }
    }
    return NULL;
}

static struct ism_actor *make_actor(void)
{
    const uint16_t id = ism_component_create();
    const ism_ref ref = id != 0 ? ism_arena_take(sizeof(struct ism_actor)) : 0;
    if (ref == 0)
        return NULL;
    struct ism_actor *actor = ism_at(ref);
    actor->id = id;
    actor->time = 1;
    actor->process = getpid();
    ism_arena->actors[id] = ref;
    return actor;
}

struct ism_actor *ism_actor_create(struct ism_race_mark creator)
{
    if (creator.generation != ism_arena_generation)
        creator.actor = 0;
    ism_word_lock(&process.lock);
    struct ism_actor *actor = take_idle(creator);
    if (actor == NULL)
        actor = make_actor();
    if (actor != NULL) {
        actor->block = -1;
        actor->number = process.n_threads++;
    }
    ism_word_unlock(&process.lock, 0);
    if (actor != NULL && creator.actor != 0)
        ism_actor_follow(actor, creator.actor, creator.time);
    return actor;
}

void ism_actor_retire(struct ism_actor *actor)
{
    ism_word_lock(&process.lock);
    if (process.generation == ism_arena_generation)
        process.idle[process.n_idle++] = actor;
    ism_word_unlock(&process.lock, 0);
}

static void advance(struct ism_actor *actor)
{
    if (ISM_UNLIKELY(++actor->time == INT32_MAX))
        ism_give_up("a thread has made 2 billion calls; check a shorter run");
}

void ism_actor_tick(struct ism_actor *actor, uint32_t site, uint16_t channel)
{
    actor->releases[actor->n_releases++ % ISM_RELEASES_KEPT] =
        (struct ism_release){actor->time, site, channel};
    actor->exposed = true;
    advance(actor);
}

/* Comes before each change. Nobody reads a clock that no time exposes. */
static void retire_clock(struct ism_actor *actor)
{
    if (!actor->exposed)
        return;
    ism_word_lock(&actor->lock);
    const size_t slot = actor->n_retired++ % ISM_OLD_CLOCKS;
    memcpy(actor->old_clocks[slot], actor->clock, clock_width() * sizeof *actor->clock);
    actor->retired_at[slot] = actor->time;
    ism_word_unlock(&actor->lock, 0);
    actor->exposed = false;
    advance(actor);
}

void ism_actor_learn(struct ism_actor *actor, uint16_t component, uint32_t value)
{
    if (component == 0 || actor->clock[component] >= value)
        return;
    retire_clock(actor);
    actor->clock[component] = value;
}

/* Under the actor's lock. */
static const uint32_t *clock_at(const struct ism_actor *actor, uint32_t time)
{
    const uint32_t *clock = actor->clock;
    for (uint32_t age = 1; age <= ism_min(actor->n_retired, ISM_OLD_CLOCKS); age++) {
        const size_t slot = (actor->n_retired - age) % ISM_OLD_CLOCKS;
        if (actor->retired_at[slot] < time)
            break;
        clock = actor->old_clocks[slot];
    }
    return clock;
}

/* In whole groups, which compilers turn into vector instructions even at -O2. */
static void join(uint32_t *restrict into, const uint32_t *restrict from, size_t width)
{
    for (size_t group = 0; group < width; group += 16)
        for (size_t i = 0; i < 16; i++)
            into[group + i] = into[group + i] > from[group + i] ? into[group + i] : from[group + i];
}

void ism_actor_follow(struct ism_actor *actor, uint16_t other, uint32_t time)
{
    if (ism_actor_follows(actor, other, time))
        return;
    retire_clock(actor);
    struct ism_actor *leader = ism_actor_of(other);
    ism_word_lock(&leader->lock);
    join(actor->clock, clock_at(leader, time), clock_width());
    ism_word_unlock(&leader->lock, 0);
    actor->clock[other] = time;
}
