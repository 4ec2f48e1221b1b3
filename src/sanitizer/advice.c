#include "sanitizer/advice.h"

#include <string.h>

#include "base/numbers.h"
#include "sanitizer/pipes.h"
#include "sanitizer/site.h"

static bool has_flag(const struct ism_access *access, unsigned flag)
{
    return (access->flags & flag) != 0;
}

static void add_place(struct ism_text *text, uint32_t from, uint32_t to)
{
    const struct ism_source *first = ism_site_source(from);
    const struct ism_source *second = ism_site_source(to);
    if (to == 0)
        ism_text_add(text, " after %s", first->text);
    else if (first->line == 0 || strcmp(first->file, second->file) != 0)
        ism_text_add(text, " between %s and %s", first->text, second->text);
    else if (first->line == second->line)
        ism_text_add(text, " between the calls of line %u", first->line);
    else
        ism_text_add(text, " between lines %u and %u", first->line, second->line);
}

/* The call by which the actor learnt that an access had begun; all zero if that is forgotten. Its
 * maker runs on, so the entry may be a later one, and the advice less exact. */
static struct ism_release release_after(const struct ism_actor *actor,
                                        const struct ism_access *access)
{
    const struct ism_actor *maker = ism_actor_of(access->actor);
    for (size_t i = 0; i < ISM_RELEASES_KEPT; i++)
        if (maker->releases[i].time == actor->clock[maker->id] &&
            maker->releases[i].time > access->time)
            return maker->releases[i];
    return (struct ism_release){0};
}

static const char *quiet_for(const struct ism_code_site *site, bool is_cann)
{
    static const char *const engines[ISM_ENGINE_COUNT] = {
        "aclshmem_quiet",       "aclshmemx_mte_quiet",
        "aclshmemx_sdma_quiet", "aclshmemx_roce_quiet",
        "aclshmemx_udma_quiet", "PipeBarrier<PIPE_ALL> or an event from its pipe"};
    if (is_cann)
        return engines[site->engine];
    return strstr(site->call, "_ctx_") != NULL ? "shmem_ctx_quiet on its context" : "shmem_quiet";
}

/* The earlier access has begun before the later one, but need not be over. */
static void advise_completion(struct ism_text *text, const struct ism_actor *actor,
                              const struct ism_access *earlier, const struct ism_access *later,
                              bool is_cann)
{
    const struct ism_code_site *site = ism_site(earlier->site);
    const struct ism_release next =
        earlier->actor != later->actor
            ? release_after(actor, earlier)
            : (struct ism_release){later->time, later->site,
                                   has_flag(later, ISM_ACCESS_FENCEABLE) ? later->channel : 0};
    const bool fence_does =
        !is_cann && has_flag(earlier, ISM_ACCESS_FENCEABLE) && next.channel == earlier->channel;
    ism_text_add(text, "add %s",
                 !fence_does                           ? quiet_for(site, is_cann)
                 : strstr(site->call, "_ctx_") != NULL ? "shmem_ctx_fence"
                                                       : "shmem_fence");
    add_place(text, earlier->site, next.site);
    const char *next_call = ism_site(next.site)->call;
    if (has_flag(earlier, ISM_ACCESS_BUFFER))
        ism_text_add(text, "; a non-blocking call owns its buffer until then");
    else if (next.channel == 0 && strstr(next_call, "sync") != NULL)
        ism_text_add(text, "; %s, unlike a barrier, completes no transfer", next_call);
    else if (!is_cann && !fence_does && strstr(next_call, "barrier") == NULL)
        ism_text_add(text, "; a fence orders only puts and atomics, to one PE on one context");
    else if (!is_cann && !fence_does)
        ism_text_add(text, "; a barrier completes only the default context");
}

static void advise_order(struct ism_text *text, const struct ism_actor *actor,
                         const struct ism_access *earlier, const struct ism_access *later)
{
    const struct ism_actor *other = ism_actor_of(earlier->actor);
    if (has_flag(earlier, ISM_ACCESS_EARLY) || has_flag(later, ISM_ACCESS_EARLY))
        ism_text_add(text, "add a sync before the collective: dest must be ready on all members "
                           "before any of them calls it");
    else if (other->process != actor->process)
        ism_text_add(text,
                     "nothing orders them; add a barrier that includes both PEs, a signal and "
                     "a wait, or a lock");
    else if (other->block < 0 && actor->block < 0)
        ism_text_add(text, "nothing orders the two threads; add a lock, a barrier or a join");
    else if (other->block < 0 || actor->block < 0)
        ism_text_add(text, "nothing orders the host and the stream; add aclrtSynchronizeStream");
    else
        ism_text_add(text,
                     "nothing orders them; add SyncAll or a flag between blocks, and an event "
                     "between streams");
    if (has_flag(earlier, ISM_ACCESS_ATOMIC) != has_flag(later, ISM_ACCESS_ATOMIC))
        ism_text_add(text, ". Or use an atomic or a wait for both");
}

void ism_add_advice(struct ism_text *text, const struct ism_actor *actor,
                    const struct ism_access *earlier, const struct ism_access *later, bool is_cann)
{
    const unsigned types = earlier->type ^ later->type;
    if (has_flag(earlier, ISM_ACCESS_ATOMIC) && has_flag(later, ISM_ACCESS_ATOMIC)) {
        ism_text_add(text, "%s",
                     earlier->type == ISM_TYPE_OF_LANGUAGE || later->type == ISM_TYPE_OF_LANGUAGE
                         ? "use the library's atomics for both; those of C and C++ are not atomic "
                           "with them"
                     : (types & ISM_TYPE_IN_SHARED_DOMAIN) != 0
                         ? "use contexts of one atomicity domain; teams that descend from "
                           "SHMEM_TEAM_SHARED are apart from the rest"
                         : "use one type for both; atomics of different types are not atomic with "
                           "each other");
    } else if (!ism_actor_follows(actor, earlier->actor, earlier->time)) {
        advise_order(text, actor, earlier, later);
    } else if (has_flag(earlier, ISM_ACCESS_PIPED)) {
        ism_text_add(text, "add SetFlag and WaitFlag of HardEvent::%s_%s",
                     ism_pipe_name(earlier->lane), ism_pipe_name(ism_pipe_of(later)));
        add_place(text, earlier->site, later->site);
        ism_text_add(text, ", or pass the buffer through a queue");
    } else {
        advise_completion(text, actor, earlier, later, is_cann);
    }
}
