#include "sanitizer/pipes.h"

#include <stdlib.h>

/* By pipe: how many of its calls are over. */
struct pipe_clock {
    uint32_t done[ISM_RACE_PIPES];
};

struct block_pipes {
    const char *ub;
    size_t ub_size;
    struct pipe_clock issued;
    struct pipe_clock known[ISM_RACE_PIPES];
    struct pipe_clock events[ISM_RACE_EVENTS];
};

static _Thread_local struct block_pipes *pipes;

static void join(struct pipe_clock *into, const struct pipe_clock *from)
{
    for (size_t pipe = 0; pipe < ISM_RACE_PIPES; pipe++)
        if (into->done[pipe] < from->done[pipe])
            into->done[pipe] = from->done[pipe];
}

/* A thread has the same UB in all its blocks. */
void ism_pipes_start(const void *ub, size_t size)
{
    if (pipes != NULL && pipes->ub != ub)
        ism_pipes_stop();
    if (pipes == NULL && (pipes = calloc(1, sizeof *pipes)) != NULL) {
        pipes->ub = ub;
        pipes->ub_size = size;
        ism_forget(ub, size);
    }
    ism_pipes_drain();
}

void ism_pipes_drain(void)
{
    if (pipes != NULL)
        pipes->known[ISM_RACE_PIPE_S] = pipes->issued;
}

void ism_pipes_stop(void)
{
    free(pipes);
    pipes = NULL;
}

void ism_pipe_access(struct ism_actor *actor, uint32_t site, enum ism_race_pipe pipe,
                     struct ism_rows rows, bool writes)
{
    if (pipes == NULL)
        return;
    struct ism_access access = ism_access_by(actor, site, writes ? ISM_ACCESS_WRITES : 0);
    if (pipe != ISM_RACE_PIPE_S) {
        access.flags |= ISM_ACCESS_PIPED | ISM_ACCESS_BUFFER;
        access.lane = (uint8_t)pipe;
        if ((access.period = ++pipes->issued.done[pipe]) == UINT32_MAX)
            ism_give_up("a block has made 4 billion calls; check a shorter run");
    }
    ism_check_rows(actor, ism_spot_of(rows.start), rows, &access);
}

void ism_pipe_sets(enum ism_race_pipe pipe, unsigned event)
{
    if (pipes == NULL)
        return;
    struct pipe_clock *clock = &pipes->events[event];
    *clock = pipes->known[pipe];
    join(clock, &pipes->known[ISM_RACE_PIPE_S]);
    clock->done[pipe] = pipes->issued.done[pipe];
}

/* What the scalar unit has waited for is over for all that it issues afterwards. */
void ism_pipe_waits(enum ism_race_pipe pipe, unsigned event)
{
    if (pipes != NULL)
        join(&pipes->known[pipe], &pipes->events[event]);
}

enum ism_race_pipe ism_pipe_of(const struct ism_access *access)
{
    return (access->flags & ISM_ACCESS_PIPED) != 0 ? (enum ism_race_pipe)access->lane
                                                   : ISM_RACE_PIPE_S;
}

bool ism_pipe_has_finished(const struct ism_access *piped, const struct ism_access *later)
{
    const enum ism_race_pipe pipe = ism_pipe_of(later);
    return pipes == NULL || pipe == piped->lane ||
           piped->period > pipes->issued.done[piped->lane] /* by the actor's last thread */ ||
           pipes->known[pipe].done[piped->lane] >= piped->period ||
           pipes->known[ISM_RACE_PIPE_S].done[piped->lane] >= piped->period;
}

bool ism_is_in_own_ub(const void *address, size_t *offset)
{
    return pipes != NULL && (*offset = (uintptr_t)address - (uintptr_t)pipes->ub) < pipes->ub_size;
}

const char *ism_pipe_name(unsigned pipe)
{
    static const char *const names[ISM_RACE_PIPES] = {"S", "V", "MTE2", "MTE3"};
    return names[pipe];
}
