#include "base/checks.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/numbers.h"
#include "base/source.h"

/* A set that only grows. Each slot is an independent value, so any ordering would do. */
struct seen {
    _Atomic uint64_t keys[4096];
};

/* A key for which there is no room stays new. */
static bool is_new(struct seen *seen, uint64_t key)
{
    key |= 1;
    for (size_t probe = 0; probe < 64; probe++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(
                &seen->keys[((key >> 1) + probe) % ISM_COUNT_OF(seen->keys)], &found, key))
            return true;
        if (found == key)
            return false;
    }
    return true;
}

/* A loop repeats the same stack, which is quick to tell. Unrolled or inlined, one line has many. */
static bool is_first_time(const char *format)
{
    static struct seen stacks;
    static struct seen lines;
    struct ism_stack stack;
    ism_stack_capture(&stack);
    uint64_t key = (uintptr_t)format;
    for (size_t i = 0; i < stack.depth; i++)
        key = ism_digest(key, stack.frames[i]);
    if (!is_new(&stacks, key))
        return false;
    const struct ism_source *caller = ism_stack_caller(&stack);
    if (caller == NULL)
        return true;
    /* Each address has a record of its own, which stands for the line where that is unknown. */
    key = caller->line != 0 ? ism_digest_bytes(caller->line, caller->file, strlen(caller->file))
                            : (uintptr_t)caller;
    return is_new(&lines, ism_digest(key, (uintptr_t)format));
}

enum ism_status ism_tolerate(enum ism_checks checks, const char *format, ...)
{
    if (checks == ISM_CHECKS_OFF ||
        (checks == ISM_CHECKS_WARN && !(ism_log_enabled(ISM_LOG_WARN) && is_first_time(format))))
        return ISM_OK;
    char mistake[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(mistake, sizeof mistake, format, arguments);
    va_end(arguments);
    if (checks == ISM_CHECKS_WARN) {
        ism_log_mistake(ISM_LOG_WARN, "%s", mistake);
        return ISM_OK;
    }
    ism_log_mistake(ISM_LOG_ERROR, "%s; ISOMEM_CHECKS=warn would carry on", mistake);
    return ISM_ERR_INVALID;
}
