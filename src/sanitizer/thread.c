#include "sanitizer/thread.h"

#include "sanitizer/access.h"
#include "sanitizer/site.h"

_Thread_local struct ism_thread_state ism_self;

struct ism_actor *ism_checker_enter(void)
{
    struct ism_thread_state *self = &ism_self;
    const struct ism_arena *arena = ism_arena;
    if (arena == NULL || self->muted != 0 || arena->stopped)
        return NULL;
    self->muted++;
    atomic_signal_fence(memory_order_seq_cst); /* for this thread's signal handlers */
    if (ISM_UNLIKELY(self->generation != ism_arena_generation)) {
        self->generation = ism_arena_generation;
        self->queued_site = 0;
        ism_site_cache_drop();
        self->actor = ism_actor_create(self->creator);
    }
    if (ISM_UNLIKELY(self->actor == NULL)) {
        ism_checker_leave();
        return NULL;
    }
    if (ISM_UNLIKELY(self->polled != NULL)) {
        ism_observe(self->actor, ism_spot_of(self->polled), self->polled_size);
        self->polled = NULL;
    }
    return self->actor;
}

struct ism_race_mark ism_mark(const char *call)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return (struct ism_race_mark){0};
    const struct ism_race_mark mark = {actor->time, call != NULL ? ism_site_of_call(call) : 0,
                                       actor->id, ism_self.generation};
    ism_actor_tick(actor, mark.site, 0);
    ism_checker_leave();
    return mark;
}

void ism_follow(struct ism_race_mark mark)
{
    struct ism_actor *actor = mark.actor != 0 ? ism_checker_enter() : NULL;
    if (actor == NULL)
        return;
    if (mark.generation == ism_self.generation)
        ism_actor_follow(actor, mark.actor, mark.time);
    ism_checker_leave();
}

void ism_release_at(const void *object)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    ism_release(actor, ism_spot_of(object), 0);
    ism_checker_leave();
}

void ism_acquire_at(const void *object)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    ism_acquire(actor, ism_spot_of(object));
    ism_checker_leave();
}
