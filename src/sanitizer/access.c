#include "sanitizer/access.h"

#include "base/numbers.h"
#include "sanitizer/pipes.h"
#include "sanitizer/report.h"

enum {
    ACCESS_WORDS = sizeof(struct ism_access) / sizeof(uint64_t),
    ACCESSES_AT_ONCE = 512,
    RACES_AT_ONCE = 8 /* of one word */
};

/* An entry never leaves its list, so a list can be read without its lock, and is no longer than the
 * most that it had to hold at once. Acquires: pairs with the store that linked the entry. */
static struct ism_access *entry_at(const _Atomic ism_ref *link)
{
    const ism_ref ref = atomic_load_explicit(link, memory_order_acquire) & ~ISM_WORD_LOCKED;
    return ref != 0 ? ism_at(ref) : NULL;
}

#define FOR_EACH_ENTRY(entry, word)                                                                \
    for (struct ism_access *entry = entry_at(word); entry != NULL; entry = entry_at(&entry->next))

static _Atomic ism_ref *word_in(struct ism_shadow_page *page, uint64_t offset)
{
    return &page->words[offset % ISM_SHADOW_PAGE / ISM_SHADOW_WORD];
}

/* Of the first word that they touch. */
static uint8_t mask_of(uint64_t offset, size_t size)
{
    return (uint8_t)(((1U << ism_min(size, ISM_SHADOW_WORD)) - 1) << offset % ISM_SHADOW_WORD);
}

static bool both(const struct ism_access *a, const struct ism_access *b, unsigned flag)
{
    return (a->flags & b->flags & flag) != 0;
}

static bool pair(const struct ism_access *a, const struct ism_access *b, unsigned one,
                 unsigned other)
{
    return ((a->flags & one) != 0 && (b->flags & other) != 0) ||
           ((b->flags & one) != 0 && (a->flags & other) != 0);
}

static bool are_atomic_together(const struct ism_access *a, const struct ism_access *b)
{
    return a->type == ISM_TYPE_OF_ATOMIC_COPY || b->type == ISM_TYPE_OF_ATOMIC_COPY ||
           (a->bytes == b->bytes && (a->type == b->type || a->type == 0 || b->type == 0));
}

static bool is_poll_of(const struct ism_access *read, const struct ism_access *write)
{
    return (read->flags & ISM_ACCESS_POLLS) != 0 && (write->flags & ISM_ACCESS_SMALL) != 0 &&
           (read->type != ISM_TYPE_OF_WIDE_COPY || write->type != ISM_TYPE_OF_PLAIN_STORE);
}

static bool may_overlap(const struct ism_actor *actor, const struct ism_access *old,
                        const struct ism_access *new)
{
    if (((old->flags | new->flags) & ISM_ACCESS_WRITES) == 0)
        return true;
    if (both(old, new, ISM_ACCESS_ATOMIC) && are_atomic_together(old, new))
        return true;
    return is_poll_of(old, new) || is_poll_of(new, old) ||
           pair(old, new, ISM_ACCESS_EARLY, ISM_ACCESS_COLLECTIVE) ||
           (both(old, new, ISM_ACCESS_HOST_CODE) &&
            ism_actor_of(old->actor)->process == actor->process);
}

static bool precedes(const struct ism_actor *actor, const struct ism_access *old,
                     const struct ism_access *new)
{
    if ((old->flags & ISM_ACCESS_PIPED) != 0)
        return old->actor != actor->id || ism_pipe_has_finished(old, new);
    if (!ism_actor_follows(actor, old->actor, old->time))
        return false;
    if (old->channel == 0 || actor->clock[old->channel] >= old->period)
        return true;
    if ((old->flags & ISM_ACCESS_IN_LANE) != 0 &&
        actor->clock[ism_actor_of(old->actor)->lanes[old->lane]] >= old->time)
        return true;
    return both(old, new, ISM_ACCESS_FENCEABLE) && old->channel == new->channel &&
           old->period < new->period;
}

/* Whether all that would conflict with the old access would with the new one too. */
static bool covers(const struct ism_access *new, const struct ism_access *old)
{
    if ((new->flags &ISM_ACCESS_WRITES) == 0 && (old->flags & ISM_ACCESS_WRITES) != 0)
        return false;
    if ((new->flags &(ISM_ACCESS_EARLY | ISM_ACCESS_POLLS) & ~old->flags) != 0)
        return false;
    return (new->flags &ISM_ACCESS_ATOMIC) == 0 ||
           ((old->flags & ISM_ACCESS_ATOMIC) != 0 && old->type == new->type &&
            old->bytes == new->bytes);
}

/* Whether the new access ends no sooner than the old, though they may be under way together. */
static bool outlasts(const struct ism_access *new, const struct ism_access *old)
{
    return old->actor == new->actor && old->channel == new->channel && old->channel != 0 &&
           ((old->flags ^ new->flags) & ~(unsigned)ISM_ACCESS_IN_LANE) == 0;
}

static bool is_same(const struct ism_access *a, const struct ism_access *b)
{
    return a->actor == b->actor && a->time == b->time && a->site == b->site &&
           a->flags == b->flags && a->channel == b->channel && a->period == b->period &&
           (a->flags & ISM_ACCESS_ATOMIC) == 0;
}

static ism_ref take_entry(struct ism_actor *actor)
{
    if (actor->spare == actor->spare_end) {
        if ((actor->spare = ism_arena_take(ACCESSES_AT_ONCE * sizeof(struct ism_access))) == 0)
            return actor->spare_end = 0;
        actor->spare_end = actor->spare + ACCESSES_AT_ONCE * ACCESS_WORDS;
    }
    actor->spare += ACCESS_WORDS;
    return actor->spare - ACCESS_WORDS;
}

static void fill(struct ism_access *entry, const struct ism_access *access)
{
    entry->time = access->time;
    entry->period = access->period;
    entry->site = access->site;
    entry->flags = access->flags;
    entry->actor = access->actor;
    entry->channel = access->channel;
    entry->bytes = access->bytes;
    entry->lane = access->lane;
    entry->type = access->type;
}

/* A buffer in private memory may be freed, and used again by a thread that we see no order with. */
static bool has_really_ended(const struct ism_access *access)
{
    return (access->flags & ISM_ACCESS_PIPED) == 0 &&
           ism_arena->completed[access->channel] >= access->period;
}

static void check_word(struct ism_actor *actor, _Atomic ism_ref *word, struct ism_spot spot,
                       const struct ism_access *new)
{
    struct ism_access races[RACES_AT_ONCE];
    size_t n_races = 0;
    bool is_kept = spot.is_tracked || (new->flags &ISM_ACCESS_BUFFER) != 0;
    struct ism_access *spare = NULL;
    ism_ref first = ism_word_lock(word);
    FOR_EACH_ENTRY (old, word) {
        if (!spot.is_tracked && has_really_ended(old))
            old->bytes = 0;
        if ((old->bytes & new->bytes) != 0) {
            const bool is_over = precedes(actor, old, new);
            const bool races_it = !is_over && !may_overlap(actor, old, new);
            if (ISM_UNLIKELY(races_it) && n_races < RACES_AT_ONCE)
                fill(&races[n_races++], old);
            if (is_kept && (is_over || outlasts(new, old)) && covers(new, old))
                old->bytes &= (uint8_t) ~new->bytes;
        }
        if (old->bytes == 0) {
            spare = old;
        } else if (is_kept && is_same(old, new)) {
            old->bytes |= new->bytes;
            is_kept = false;
        }
    }
    const ism_ref added = is_kept && spare == NULL ? take_entry(actor) : 0;
    if (added != 0) {
        spare = ism_at(added);
        atomic_store_explicit(&spare->next, first, memory_order_relaxed); /* unlocking releases */
        first = added;
    }
    if (is_kept && spare != NULL)
        fill(spare, new);
    ism_word_unlock(word, first);
    for (size_t i = 0; i < n_races; i++)
        ism_report_race(actor, spot, &races[i], new);
}

static struct ism_spot spot_plus(struct ism_spot spot, ptrdiff_t bytes)
{
    spot.offset += (uint64_t)bytes;
    if (spot.address != NULL)
        spot.address = (const char *)spot.address + bytes;
    return spot;
}

static void check_in_page(struct ism_actor *actor, struct ism_spot spot, size_t size,
                          const struct ism_access *access)
{
    const bool is_kept = spot.is_tracked || (access->flags & ISM_ACCESS_BUFFER) != 0;
    struct ism_shadow_page *page = ism_shadow_page(spot, is_kept);
    struct ism_access part;
    fill(&part, access);
    while (page != NULL && size > 0) {
        const size_t length = ism_min(size, ISM_SHADOW_WORD - spot.offset % ISM_SHADOW_WORD);
        _Atomic ism_ref *word = word_in(page, spot.offset);
        part.bytes = mask_of(spot.offset, length);
        if (is_kept || entry_at(word) != NULL)
            check_word(actor, word, spot, &part);
        spot = spot_plus(spot, (ptrdiff_t)length);
        size -= length;
    }
}

void ism_check(struct ism_actor *actor, struct ism_spot spot, size_t size,
               const struct ism_access *access)
{
    actor->exposed = true;
    for (;;) {
        const size_t length = ism_min(size, ISM_SHADOW_PAGE - spot.offset % ISM_SHADOW_PAGE);
        check_in_page(actor, spot, length, access);
        if ((size -= length) == 0 || ism_arena->stopped)
            return;
        spot = spot_plus(spot, (ptrdiff_t)length);
        if (spot.address != NULL)
            spot = ism_spot_of(spot.address);
    }
}

void ism_check_rows(struct ism_actor *actor, struct ism_spot first, struct ism_rows rows,
                    const struct ism_access *access)
{
    for (size_t row = 0; row < rows.count && rows.size != 0; row++) {
        const struct ism_spot spot = spot_plus(first, (ptrdiff_t)row * rows.stride);
        ism_check(actor, row != 0 && spot.address != NULL ? ism_spot_of(spot.address) : spot,
                  rows.size, access);
    }
}

/* Takes no lock. An entry that another actor is filling may be read half done, and a repeat seen
 * that is none: at worst, that hides a race. */
bool ism_is_repeat(const struct ism_actor *actor, struct ism_spot spot, size_t size, unsigned flags)
{
    if (spot.offset % ISM_SHADOW_WORD + size > ISM_SHADOW_WORD)
        return false;
    struct ism_shadow_page *page = ism_shadow_page(spot, false);
    if (page == NULL)
        return !spot.is_tracked;
    const uint8_t bytes = mask_of(spot.offset, size);
    bool is_repeat = !spot.is_tracked;
    FOR_EACH_ENTRY (old, word_in(page, spot.offset)) {
        if ((old->bytes & bytes) == 0)
            continue;
        /* This actor's own transfer may have come since. */
        if (!spot.is_tracked || (old->flags & (ISM_ACCESS_PIPED | ISM_ACCESS_BUFFER)) != 0)
            return false;
        is_repeat |= old->actor == actor->id && old->time == actor->time &&
                     (old->bytes & bytes) == bytes &&
                     (old->flags | (flags & ISM_ACCESS_WRITES)) == old->flags &&
                     ((old->flags ^ flags) & ~(unsigned)ISM_ACCESS_WRITES) == 0;
    }
    return is_repeat;
}

/* Under its list's lock. */
static void see_arrive(struct ism_actor *actor, struct ism_access *write)
{
    ism_actor_follow(actor, write->actor, write->time);
    if (write->channel == 0)
        return;
    write->flags |= ISM_ACCESS_IN_LANE;
    ism_actor_learn(actor, ism_actor_of(write->actor)->lanes[write->lane], write->time);
    if ((write->flags & ISM_ACCESS_FENCEABLE) != 0)
        ism_actor_learn(actor, write->channel, write->period - 1);
}

void ism_observe(struct ism_actor *actor, struct ism_spot spot, size_t size)
{
    while (spot.is_tracked && size > 0) {
        struct ism_shadow_page *page = ism_shadow_page(spot, false);
        if (page == NULL)
            return;
        const size_t length = ism_min(size, ISM_SHADOW_WORD - spot.offset % ISM_SHADOW_WORD);
        _Atomic ism_ref *word = word_in(page, spot.offset);
        const ism_ref first = ism_word_lock(word);
        FOR_EACH_ENTRY (old, word)
            if ((old->flags & ISM_ACCESS_WRITES) != 0 &&
                (old->bytes & mask_of(spot.offset, length)) != 0)
                see_arrive(actor, old);
        ism_word_unlock(word, first);
        spot = spot_plus(spot, (ptrdiff_t)length);
        size -= length;
    }
}

/* Takes no lock, since only this actor makes the entries that it looks for. */
uint8_t ism_lane_at(const struct ism_actor *actor, struct ism_spot spot, uint16_t channel)
{
    struct ism_shadow_page *page = ism_shadow_page(spot, false);
    if (page != NULL)
        FOR_EACH_ENTRY (old, word_in(page, spot.offset))
            if (old->actor == actor->id && old->channel == channel &&
                (old->bytes & mask_of(spot.offset, 1)) != 0 &&
                (old->flags & ISM_ACCESS_WRITES) != 0)
                return old->lane;
    return 0;
}

static struct ism_spot meeting_at(struct ism_spot spot)
{
    return (struct ism_spot){~spot.space, spot.offset, NULL, true};
}

void ism_release(struct ism_actor *actor, struct ism_spot spot, uint32_t site)
{
    const struct ism_access release =
        ism_access_by(actor, site, ISM_ACCESS_WRITES | ISM_ACCESS_ATOMIC);
    ism_check(actor, meeting_at(spot), 1, &release);
    ism_actor_tick(actor, site, 0);
}

void ism_acquire(struct ism_actor *actor, struct ism_spot spot)
{
    ism_observe(actor, meeting_at(spot), 1);
}

static void forget_word(_Atomic ism_ref *word)
{
    const ism_ref first = ism_word_lock(word);
    FOR_EACH_ENTRY (old, word)
        old->bytes = 0;
    ism_word_unlock(word, first);
}

void ism_forget(const void *start, size_t size)
{
    const uint64_t end = (uintptr_t)start + size;
    for (uint64_t offset = (uintptr_t)start; offset < end;) {
        const uint64_t stop = ism_min(end, ism_round_up(offset + 1, ISM_SHADOW_PAGE));
        struct ism_shadow_page *page = ism_shadow_page(
            (struct ism_spot){.space = ism_private_space(), .offset = offset}, false);
        for (; page != NULL && offset < stop; offset += ISM_SHADOW_WORD)
            if (entry_at(word_in(page, offset)) != NULL)
                forget_word(word_in(page, offset));
        offset = stop;
    }
}
