/* The memory that the checkers of all PEs share. It is address space, and costs what is touched. */
#ifndef ISM_SANITIZER_ARENA_H
#define ISM_SANITIZER_ARENA_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

/* A place in the arena, in words, which means the same in every process. 0 is none. */
typedef uint32_t ism_ref;

enum {
    ISM_CLOCK_WIDTH = 16384, /* the most components that a clock can have */
    ISM_PAGE_BUCKETS = 1 << 18,
    ISM_MAX_SITES = 1 << 20,
    ISM_SEEN_SLOTS = 1 << 16
};

/* Its atomics are sequentially consistent, unless their use says otherwise. */
struct ism_arena {
    _Atomic uint64_t used; /* words */
    atomic_bool stopped;   /* the check has been given up */
    atomic_uint races;
    atomic_uint n_sites;
    _Alignas(ISM_CACHE_LINE) atomic_uint n_components;
    _Atomic ism_ref actors[ISM_CLOCK_WIDTH];     /* by component, for those that are actors */
    _Atomic uint32_t completed[ISM_CLOCK_WIDTH]; /* likewise for channels: the last period */
    _Atomic ism_ref pages[ISM_PAGE_BUCKETS];     /* a hash table of chains */
    _Atomic ism_ref sites[ISM_MAX_SITES];
    _Atomic uint64_t seen[ISM_SEEN_SLOTS];
};

/* NULL until something is to be checked, and in a forked child. */
extern ISM_HIDDEN _Atomic(struct ism_arena *) ism_arena;

/* Counts the arenas that this process has used, from 1. Nothing of an earlier one is valid. */
extern ISM_HIDDEN _Atomic uint16_t ism_arena_generation;

/* What another process needs to join this one's arena. The inode is 0 if there is none. */
struct ism_arena_address {
    uint64_t inode;
    int32_t process;
    int32_t fd;
};

struct ism_arena_address ism_arena_address(void);

/* Each replaces this process's arena; or gives up the check, and is false. One thread at a time. */
bool ism_arena_create(void);
bool ism_arena_join(struct ism_arena_address address);

ISM_INLINE void *ism_at(ism_ref ref)
{
    /* Relaxed: whoever has a reference has seen the arena. */
    return (uint64_t *)atomic_load_explicit(&ism_arena, memory_order_relaxed) + ref;
}

/* Zeroed, and never given back. These give 0, and give up the check, when nothing is left. */
ism_ref ism_arena_take(size_t size);
uint16_t ism_component_create(void);

/* True for the first caller with that digest, on whichever PE. */
bool ism_is_first(uint64_t digest);

/* Ends the check on all PEs, and says why unless that has been said or `why` is NULL. */
ISM_COLD void ism_give_up(const char *why);
bool ism_has_given_up(void);

/* Whether this process, or one that shared an arena with it, has reported a race. */
bool ism_has_raced(void);

/* Sets the top bit of a word, as a lock, and gives the rest. Unlocking stores a new rest. */
#define ISM_WORD_LOCKED 0x80000000U
uint32_t ism_word_lock(_Atomic uint32_t *word);

ISM_INLINE void ism_word_unlock(_Atomic uint32_t *word, uint32_t value)
{
    atomic_store_explicit(word, value, memory_order_release); /* pairs with ism_word_lock */
}

#endif
