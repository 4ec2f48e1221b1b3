/* The GCC and Clang extensions that the library relies on, under short names. */
#ifndef ISM_BASE_COMPILER_H
#define ISM_BASE_COMPILER_H

#define ISM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ISM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ISM_INLINE static inline __attribute__((always_inline))
#define ISM_NOINLINE __attribute__((noinline))
#define ISM_COLD __attribute__((cold, noinline))
#define ISM_PRINTF(format_index, first_index)                                                      \
    __attribute__((format(printf, format_index, first_index)))
/* On the declaration of a variable: reach it directly, not through the global offset table. */
#define ISM_HIDDEN __attribute__((visibility("hidden")))
/* On a thread-local variable: reach it without a call. That puts all such variables of the library
 * in the loader's static reserve, which may be used up by the time that Python loads it. */
#ifdef ISM_LOADED_LATE
#define ISM_FAST_TLS
#else
#define ISM_FAST_TLS __attribute__((tls_model("initial-exec")))
#endif
#define ISM_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    ISM_CACHE_LINE = 64,
    ISM_MAX_PES = 16384
};

#endif
