/* Functions of other libraries by which threads and processes order each other. We export them too,
 * come earlier in the search, and pass each call on. */
#ifndef ISM_SANITIZER_INTERPOSE_H
#define ISM_SANITIZER_INTERPOSE_H

#include <stdint.h>

#include "base/compiler.h"

/* The head of a definition. Its name in C is our own, so that no header's declaration matters. */
#define ISM_EXPORT_FUNCTION(Result, name, parameters)                                              \
    __attribute__((visibility("default"))) Result ism_exported_##name parameters __asm__(#name);   \
    Result ism_exported_##name parameters
#define ISM_EXPORT_ALIAS(name, target)                                                             \
    extern __typeof__(ism_exported_##target) ism_exported_##name __asm__(#name)                    \
        __attribute__((visibility("default"), alias(#target)));

/* Integers and pointers travel alike, and a function ignores arguments past its own. So one
 * signature passes on every call that takes no real number, struct or variable list. */
#define ISM_WORDS                                                                                  \
    (uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,    \
     uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l)
#define ISM_WORD_LIST                                                                              \
    {                                                                                              \
        a, b, c, d, e, f, g, h, i, j, k, l                                                         \
    }

struct ism_intercepted {
    const char *name;
    _Atomic(void *) *next; /* the function that we hide, once it has been looked up */
    uintptr_t caller;
    uintptr_t words[12];
};

/* Defines `name`, which is `handler` with the call. */
#define ISM_INTERCEPT(name, handler)                                                               \
    ISM_EXPORT_FUNCTION(uintptr_t, name, ISM_WORDS)                                                \
    {                                                                                              \
        static _Atomic(void *) next;                                                               \
        struct ism_intercepted call = {#name, &next, (uintptr_t)__builtin_return_address(0),       \
                                       ISM_WORD_LIST};                                             \
        return handler(&call);                                                                     \
    }

uintptr_t ism_pass_on(const struct ism_intercepted *call);

/* Gives up the check if the code that calls a thread's outermost function is a library's whose
 * ordering we cannot see. */
void ism_check_starter(uintptr_t return_address);

void ism_openmp_task_begins(void);
void ism_openmp_task_ends(void);

#endif
