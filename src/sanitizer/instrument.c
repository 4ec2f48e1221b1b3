/* What compilers call under -fsanitize=thread, and the C library's functions that the program is
 * linked to have wrapped. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "sanitizer/access.h"
#include "sanitizer/interpose.h"
#include "sanitizer/site.h"
#include "sanitizer/thread.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

enum {
    READS = 0,
    WRITES = ISM_ACCESS_WRITES,
    VOLATILE = 1 << 16
};

/* Volatile is how a kernel sets and polls a flag. On the host that is a race, but the data behind
 * such a flag is not reported as well. */
static unsigned flags_of(const struct ism_actor *actor, unsigned how, size_t size)
{
    const unsigned writes = how & WRITES;
    if (actor->block < 0)
        return writes | ISM_ACCESS_HOST_CODE;
    if (writes != 0)
        return writes | (size <= ISM_SHADOW_WORD ? ISM_ACCESS_SMALL : 0);
    return (how & VOLATILE) != 0 || (ism_self.has_flushed && size <= ISM_SHADOW_WORD)
               ? ISM_ACCESS_POLLS
               : 0;
}

static ISM_NOINLINE void check(const void *address, size_t size, unsigned how, const char *call,
                               uintptr_t caller)
{
    struct ism_actor *actor = size != 0 ? ism_checker_enter() : NULL;
    if (actor == NULL)
        return;
    const struct ism_spot spot = ism_spot_of(address);
    const unsigned flags = flags_of(actor, how, size);
    if (!ism_is_repeat(actor, spot, size, flags)) {
        struct ism_access access = ism_access_by(actor, ism_site_of_code(caller, call), flags);
        access.type = how == WRITES ? ISM_TYPE_OF_PLAIN_STORE : 0;
        ism_check(actor, spot, size, &access);
    }
    if (spot.is_tracked && how == (VOLATILE | WRITES) && actor->block >= 0) {
        ism_actor_tick(actor, 0, 0);
    } else if (spot.is_tracked && (how == VOLATILE || (flags & ISM_ACCESS_POLLS) != 0)) {
        ism_self.polled = address;
        ism_self.polled_size = size;
    }
    if (spot.is_tracked && (how & WRITES) != 0) {
        ism_self.has_flushed = false;
        ism_self.has_stored = actor->block >= 0;
    }
    ism_checker_leave();
}

#define DEFINE_ACCESS(name, size, how)                                                             \
    ISM_EXPORT_FUNCTION(void, __tsan_##name, (const void *address))                                \
    {                                                                                              \
        if (ISM_UNLIKELY(!ism_is_surely_unwatched((uintptr_t)address)))                            \
            check(address, size, how, "", CALLER);                                                 \
    }
#define DEFINE_ACCESSES(prefix, size)                                                              \
    DEFINE_ACCESS(prefix##read##size, size, READS)                                                 \
    DEFINE_ACCESS(prefix##write##size, size, WRITES)                                               \
    DEFINE_ACCESS(prefix##read_write##size, size, WRITES)                                          \
    DEFINE_ACCESS(prefix##volatile_read##size, size, VOLATILE)                                     \
    DEFINE_ACCESS(prefix##volatile_write##size, size, VOLATILE | WRITES)
#define DEFINE_SIZE(size) DEFINE_ACCESSES(, size) DEFINE_ACCESSES(unaligned_, size)
DEFINE_SIZE(1)
DEFINE_SIZE(2)
DEFINE_SIZE(4)
DEFINE_SIZE(8)
DEFINE_SIZE(16)
DEFINE_ACCESS(vptr_read, sizeof(void *), READS)
DEFINE_ACCESS(vptr_update, sizeof(void *), WRITES)

ISM_EXPORT_FUNCTION(void, __tsan_read_range, (const void *address, size_t size))
{
    check(address, size, READS, "", CALLER);
}

ISM_EXPORT_FUNCTION(void, __tsan_write_range, (const void *address, size_t size))
{
    check(address, size, WRITES, "", CALLER);
}

/* Our constructors have run by then. */
ISM_EXPORT_FUNCTION(void, __tsan_init, (void))
{
}

/* A thread's outermost function, and one that the OpenMP runtime calls back, need a closer look. */
ISM_EXPORT_FUNCTION(void, __tsan_func_entry, (const void *return_address))
{
    struct ism_thread_state *self = &ism_self;
    const uint32_t depth = ++self->depth;
    self->returns[depth % ISM_CALLS_KEPT] = (uintptr_t)return_address;
    if (ISM_UNLIKELY(depth == self->task_depth))
        ism_openmp_task_begins();
    else if (ISM_UNLIKELY(depth == 1 && (uintptr_t)return_address != self->known_starter))
        ism_check_starter((uintptr_t)return_address);
}

ISM_EXPORT_FUNCTION(void, __tsan_func_exit, (void))
{
    struct ism_thread_state *self = &ism_self;
    if (ISM_UNLIKELY(self->depth == self->task_depth))
        ism_openmp_task_ends();
    self->depth -= self->depth != 0;
}

/* Newer compilers call the second name. */
#define DEFINE_COPY(name)                                                                          \
    ISM_EXPORT_FUNCTION(void *, __wrap_##name, (void *dest, const void *source, size_t size))      \
    {                                                                                              \
        check(source, size, READS, #name, CALLER);                                                 \
        check(dest, size, WRITES, #name, CALLER);                                                  \
        return memmove(dest, source, size);                                                        \
    }                                                                                              \
    ISM_EXPORT_ALIAS(__tsan_##name, __wrap_##name)
DEFINE_COPY(memcpy)
DEFINE_COPY(memmove)

ISM_EXPORT_FUNCTION(void *, __wrap_memset, (void *dest, int value, size_t size))
{
    check(dest, size, WRITES, "memset", CALLER);
    return memset(dest, value, size);
}
ISM_EXPORT_ALIAS(__tsan_memset, __wrap_memset)

ISM_EXPORT_FUNCTION(int, __wrap_memcmp, (const void *a, const void *b, size_t size))
{
    check(a, size, READS, "memcmp", CALLER);
    check(b, size, READS, "memcmp", CALLER);
    return memcmp(a, b, size);
}

ISM_EXPORT_FUNCTION(void, __wrap_free, (void *pointer))
{
    check(pointer, malloc_usable_size(pointer), WRITES, "free", CALLER);
    free(pointer);
}

/* C++'s delete and delete[]. The program may have its own, so only a size that it gives is known.
 */
#define DEFINE_DELETE(name)                                                                        \
    void name(void *pointer) __attribute__((weak));                                                \
    void name##m(void *pointer, size_t size) __attribute__((weak));                                \
    ISM_EXPORT_FUNCTION(void, __wrap_##name, (void *pointer))                                      \
    {                                                                                              \
        check(pointer, pointer != NULL, WRITES, "delete", CALLER);                                 \
        name(pointer);                                                                             \
    }                                                                                              \
    ISM_EXPORT_FUNCTION(void, __wrap_##name##m, (void *pointer, size_t size))                      \
    {                                                                                              \
        check(pointer, size, WRITES, "delete", CALLER);                                            \
        name##m(pointer, size);                                                                    \
    }
DEFINE_DELETE(_ZdlPv)
DEFINE_DELETE(_ZdaPv)

/* Every atomic of C and C++ counts as a release if it writes, and an acquire if it reads, so the
 * fences add nothing. */
static ISM_NOINLINE void before_atomic(const volatile void *address, size_t size, unsigned how,
                                       uintptr_t caller)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    const struct ism_spot spot = ism_spot_of((const void *)address);
    if (spot.is_tracked) {
        const bool on_host = actor->block < 0;
        struct ism_access access = ism_access_by(actor, ism_site_of_code(caller, ""),
                                                 how | ISM_ACCESS_ATOMIC |
                                                     (on_host         ? ISM_ACCESS_HOST_CODE
                                                      : how == WRITES ? ISM_ACCESS_SMALL
                                                                      : ISM_ACCESS_POLLS));
        access.type = on_host ? ISM_TYPE_OF_LANGUAGE : 0;
        ism_check(actor, spot, size, &access);
        if (how == WRITES)
            ism_actor_tick(actor, access.site, 0);
    } else if (how == WRITES) {
        ism_release(actor, spot, 0);
    }
    ism_checker_leave();
}

static ISM_NOINLINE void after_atomic_read(const volatile void *address, size_t size)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    const struct ism_spot spot = ism_spot_of((const void *)address);
    if (spot.is_tracked)
        ism_observe(actor, spot, size);
    else
        ism_acquire(actor, spot);
    ism_checker_leave();
}

#define ORDER __ATOMIC_SEQ_CST
#define DEFINE_ATOMIC(bits, Result, name, how, parameters, expression)                             \
    ISM_EXPORT_FUNCTION(Result, __tsan_atomic##bits##_##name, parameters)                          \
    {                                                                                              \
        before_atomic(target, sizeof *target, how, CALLER);                                        \
        const Result result = expression;                                                          \
        after_atomic_read(target, sizeof *target);                                                 \
        return result;                                                                             \
    }
#define DEFINE_UPDATE(bits, T, name, builtin)                                                      \
    DEFINE_ATOMIC(bits, T, name, WRITES, (volatile T * target, T value),                           \
                  __atomic_##builtin(target, value, ORDER))
#define DEFINE_COMPARE(bits, T, name)                                                              \
    DEFINE_ATOMIC(bits, int, name, WRITES, (volatile T * target, T * expected, T value),           \
                  __atomic_compare_exchange_n(target, expected, value, false, ORDER, ORDER))

/* The orders, which come last among the arguments, are left out. */
#define DEFINE_ATOMICS(bits, T)                                                                    \
    DEFINE_ATOMIC(bits, T, load, READS, (const volatile T *target),                                \
                  __atomic_load_n(target, ORDER))                                                  \
    ISM_EXPORT_FUNCTION(void, __tsan_atomic##bits##_store, (volatile T * target, T value))         \
    {                                                                                              \
        before_atomic(target, sizeof *target, WRITES, CALLER);                                     \
        __atomic_store_n(target, value, ORDER);                                                    \
    }                                                                                              \
    DEFINE_UPDATE(bits, T, exchange, exchange_n)                                                   \
    DEFINE_UPDATE(bits, T, fetch_add, fetch_add)                                                   \
    DEFINE_UPDATE(bits, T, fetch_sub, fetch_sub)                                                   \
    DEFINE_UPDATE(bits, T, fetch_and, fetch_and)                                                   \
    DEFINE_UPDATE(bits, T, fetch_or, fetch_or)                                                     \
    DEFINE_UPDATE(bits, T, fetch_xor, fetch_xor)                                                   \
    DEFINE_UPDATE(bits, T, fetch_nand, fetch_nand)                                                 \
    DEFINE_COMPARE(bits, T, compare_exchange_strong)                                               \
    DEFINE_COMPARE(bits, T, compare_exchange_weak)                                                 \
    DEFINE_ATOMIC(bits, T, compare_exchange_val, WRITES,                                           \
                  (volatile T * target, T expected, T value),                                      \
                  __sync_val_compare_and_swap(target, expected, value))
DEFINE_ATOMICS(8, uint8_t)
DEFINE_ATOMICS(16, uint16_t)
DEFINE_ATOMICS(32, uint32_t)
DEFINE_ATOMICS(64, uint64_t)

/* The guard of a static variable of C++ is an atomic byte, which the program loads before it calls
 * these. They are not intercepted: we could not pass on the calls of a library opened by C code. */
int __cxa_guard_acquire(void *guard) __attribute__((weak));
void __cxa_guard_release(void *guard) __attribute__((weak));

ISM_EXPORT_FUNCTION(int, __wrap___cxa_guard_acquire, (void *guard))
{
    const int is_first = __cxa_guard_acquire(guard);
    after_atomic_read(guard, 1);
    return is_first;
}

ISM_EXPORT_FUNCTION(void, __wrap___cxa_guard_release, (void *guard))
{
    before_atomic(guard, 1, WRITES, CALLER);
    __cxa_guard_release(guard);
}

ISM_EXPORT_FUNCTION(void, __tsan_atomic_thread_fence, (void))
{
    atomic_thread_fence(memory_order_seq_cst);
}

/* The call itself keeps the compiler from moving accesses. */
ISM_EXPORT_FUNCTION(void, __tsan_atomic_signal_fence, (void))
{
}

/* ThreadSanitizer's annotations, by which a program tells of an order that we cannot see. */
ISM_EXPORT_FUNCTION(void, __tsan_release, (void *object))
{
    ism_release_at(object);
}

ISM_EXPORT_FUNCTION(void, __tsan_acquire, (void *object))
{
    ism_acquire_at(object);
}
