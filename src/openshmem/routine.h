/* What all OpenSHMEM routines share: the job, and how a routine is defined and fails. */
#ifndef ISM_OPENSHMEM_ROUTINE_H
#define ISM_OPENSHMEM_ROUTINE_H

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/numbers.h"
#include "collective/team.h"
#include "core/job.h"
#include "openshmem/pshmem.h"

/* The generic forms that hide a routine of the same name. */
#undef shmem_signal_add
#undef shmem_signal_set
#undef shmem_sync
#undef shmem_wait_until

/* At a fixed address, so that the inline paths need no pointer to find it. */
struct ism_osh_state {
    struct ism_job job;
    struct ism_team *world; /* NULL unless the job runs */
    bool memory_only;       /* the job runs, with no network and no trace */
    bool threads_multiple;  /* some PE asked for SHMEM_THREAD_MULTIPLE */
};
extern ISM_HIDDEN struct ism_osh_state ism_osh;

/* A routine is defined under its pshmem_ name. This adds the public one, which a profiler can
 * replace even in a static link. */
#define ISM_PUBLIC(name) extern __typeof__(p##name) name __attribute__((weak, alias("p" #name)));

/* Inside a routine: its public name. */
#define ISM_CALLED (&__func__[1])

#define ISM_UNWRAP(...) __VA_ARGS__

/* Defines a routine and its public name. `parameters` is in parentheses; the body follows. */
#define ISM_ROUTINE(type, name, parameters, ...)                                                   \
    type p##name parameters                                                                        \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    ISM_PUBLIC(name)

/* Ends the job with status 1, after an error message has said why. */
ISM_COLD _Noreturn void ism_osh_abort(void);
#define ism_osh_fatal(...) (ism_log(ISM_LOG_ERROR, __VA_ARGS__), ism_osh_abort())

/* For a call that cannot return a status. */
ISM_INLINE void ism_osh_require(enum ism_status status)
{
    if (ISM_UNLIKELY(status != ISM_OK))
        ism_osh_abort();
}

/* False, after a message, if the argument called `name` is NULL. */
static inline bool ism_osh_is_given(const char *call, const char *name, const void *pointer)
{
    if (pointer == NULL)
        ism_log(ISM_LOG_ERROR, "%s: %s is NULL; pass the address of a variable", call, name);
    return pointer != NULL;
}

static inline void ism_osh_require_given(const char *call, const char *name, const void *pointer)
{
    if (!ism_osh_is_given(call, name, pointer))
        ism_osh_abort();
}

/* Says whether `call` came before shmem_init or after shmem_finalize. */
ISM_COLD void ism_osh_explain_not_running(const char *call);

/* For a call that finds no job, and can do without one that has been finalized. Ends the process
 * unless ISOMEM_CHECKS lets it carry on. */
ISM_COLD void ism_osh_tolerate_late_call(const char *call);

ISM_INLINE struct ism_team *ism_osh_world(const char *call)
{
    if (ISM_UNLIKELY(ism_osh.world == NULL)) {
        ism_osh_explain_not_running(call);
        ism_osh_abort();
    }
    return ism_osh.world;
}

/* The job, for a call that needs it to run. */
ISM_INLINE struct ism_job *ism_osh_job(const char *call)
{
    ism_osh_world(call);
    return &ism_osh.job;
}

/* A value of up to 8 bytes travels in a register, as the first bytes of this word. */
union ism_osh_word {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
};

/* The value's bit pattern, in the low bytes of the result. */
ISM_INLINE uint64_t ism_osh_bits(const void *value, size_t width)
{
    union ism_osh_word word = {.u64 = 0};
    memcpy(&word, value, ism_min(width, sizeof word));
    return width == 1 ? word.u8 : width == 2 ? word.u16 : width == 4 ? word.u32 : word.u64;
}

ISM_INLINE void ism_osh_from_bits(void *value, size_t width, uint64_t bits)
{
    union ism_osh_word word;
    if (width == 1)
        word.u8 = (uint8_t)bits;
    else if (width == 2)
        word.u16 = (uint16_t)bits;
    else if (width == 4)
        word.u32 = (uint32_t)bits;
    else
        word.u64 = bits;
    memcpy(value, &word, ism_min(width, sizeof word));
}

#endif
