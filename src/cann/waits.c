/* Waits and tests. */
#include "aclshmem/host/data_plane/shmem_host_p2p_sync.h"
#include "base/log.h"
#include "cann/operations.h"
#include "core/condition.h"
#include "core/race.h"
#include "device/memory.h"

enum {
    QUANTIFIER_MASK = ISOMEM_WAIT_ANY | ISOMEM_WAIT_SOME
};

_Static_assert((int)ISOMEM_WAIT_ANY == ISM_ANY && (int)ISOMEM_WAIT_SOME == ISM_SOME,
               "the numbers of the quantifiers");

static enum ism_number_kind kind_of(int form)
{
    return (form & ISOMEM_WAIT_REAL) != 0       ? ISM_REAL
           : (form & ISOMEM_WAIT_UNSIGNED) != 0 ? ISM_UNSIGNED
                                                : ISM_SIGNED;
}

static struct ism_caller enter_to_wait(const char *call)
{
    const struct ism_caller caller = ism_enter();
    if (caller.block == NULL)
        ism_await_implicit(caller.instance, call);
    return caller;
}

/* A core can poll any memory that it reaches: a peer's copy, or the device's own. *is_checked is
 * false for every other address, which the core then accepts or explains. */
static enum ism_status check_other_memory(struct ism_job *job, const char *call,
                                          const void *variables, size_t size, bool *is_checked)
{
    *is_checked = false;
    if (ISM_LIKELY(ism_is_symmetric(job, variables)) || size == 0 || !ism_job_is_running(job))
        return ISM_OK;
    void *own;
    const int peer = ism_heap_owner_of(job, variables, &own);
    *is_checked = peer != ISM_NO_PEER || ism_device_room(variables) != 0;
    if (peer == ISM_NO_PEER)
        return ism_device_check(call, "the variable", variables, size);
    if (!ism_job_shares_host(job, peer))
        return ism_error(ISM_ERR_INVALID,
                         "%s: the variable is that of PE %d, on another host; wait on this PE's "
                         "own, and let that PE signal it",
                         call, peer);
    return ism_locate(job, call, "the variable", own, size, ISM_CHECK_BLOCK,
                      &(struct ism_place){0});
}

/* Pairs with the release of a signal in device memory. */
static void follow_local_signals(const void *variables, size_t width, size_t count)
{
    for (size_t i = 0; ism_race_checked() && i < count; i++)
        ISM_RACE(acquire, NULL, (uintptr_t)variables + i * width);
}

size_t isomem_wait_form(const char *call, int form, const void *ivars, size_t width, size_t count,
                        size_t *indices, const int *status, int cmp, const void *values)
{
    const bool blocking = (form & ISOMEM_WAIT_BLOCKING) != 0;
    struct ism_condition condition = {.variables = ivars,
                                      .count = count,
                                      .width = (unsigned)width,
                                      .kind = kind_of(form),
                                      .compare = cmp,
                                      .values = values,
                                      .value_each = (form & ISOMEM_WAIT_VECTOR) != 0,
                                      .excluded = status,
                                      .quantifier = (enum ism_quantifier)(form & QUANTIFIER_MASK),
                                      .takes_lowest = !blocking,
                                      .indices = indices};
    const struct ism_caller caller = blocking ? enter_to_wait(call) : ism_enter();
    size_t result = condition.quantifier == ISM_ANY ? SIZE_MAX : 0;
    enum ism_status outcome =
        check_other_memory(caller.job, call, ivars, ism_bytes(count, width), &condition.is_checked);
    if (outcome == ISM_OK)
        outcome = (blocking ? ism_condition_wait : ism_condition_test)(caller.job, call, &condition,
                                                                       &result);
    if (outcome == ISM_OK && condition.is_checked)
        follow_local_signals(ivars, width, count);
    ism_leave(caller, (struct ism_site){call, ivars, ISM_NO_PEER}, outcome);
    return result;
}

static uint64_t wait_for_one(const char *call, int form, const void *ivar, unsigned width, int cmp,
                             uint64_t value)
{
    const struct ism_caller caller = enter_to_wait(call);
    const struct ism_variable variable = {ivar, width, kind_of(form)};
    uint64_t seen = 0;
    bool is_checked;
    enum ism_status status = check_other_memory(caller.job, call, ivar, width, &is_checked);
    if (status == ISM_OK)
        status = (is_checked ? ism_checked_variable_wait
                             : ism_variable_wait)(caller.job, call, variable, cmp, value, &seen);
    if (is_checked)
        follow_local_signals(ivar, width, 1);
    ism_leave(caller, (struct ism_site){call, ivar, ISM_NO_PEER}, status);
    return seen;
}

int32_t isomem_wait_signal(const char *call, const int32_t *sig, int cmp, int32_t value)
{
    return (int32_t)wait_for_one(call, 0, sig, sizeof *sig, cmp, (uint32_t)value);
}

void aclshmem_signal_wait_until(int32_t *sig, int cmp, int32_t value)
{
    isomem_wait_signal(__func__, sig, cmp, value);
}

static bool has_room(const char *call, const void *res_out)
{
    return res_out != NULL ||
           ism_error(false, "%s: res_out is NULL; pass room for the result", call);
}

#define DEFINE_WAIT_ALL(name, T, form, parameter, values)                                          \
    void name(T *ivars, size_t count, const int *status, int cmp, parameter)                       \
    {                                                                                              \
        isomem_wait_form(#name, form, ivars, sizeof(T), count, NULL, status, cmp, values);         \
    }
#define DEFINE_WITH_RESULT(Result, name, T, form, parameter, values)                               \
    void name(T *ivars, size_t count, const int *status, int cmp, parameter, Result *res_out)      \
    {                                                                                              \
        if (has_room(#name, res_out))                                                              \
            *res_out = (Result)isomem_wait_form(#name, form, ivars, sizeof(T), count, NULL,        \
                                                status, cmp, values);                              \
    }
#define DEFINE_TEST_ALL(...) DEFINE_WITH_RESULT(int, __VA_ARGS__)
#define DEFINE_ANY(...) DEFINE_WITH_RESULT(size_t, __VA_ARGS__)
#define DEFINE_SOME(name, T, form, parameter, values)                                              \
    void name(T *ivars, size_t count, size_t *indices, const int *status, int cmp, parameter,      \
              size_t *res_out)                                                                     \
    {                                                                                              \
        if (has_room(#name, res_out))                                                              \
            *res_out = isomem_wait_form(#name, form, ivars, sizeof(T), count, indices, status,     \
                                        cmp, values);                                              \
    }

#define DEFINE_TYPED(N, T)                                                                         \
    void aclshmem_##N##_wait_until(T *ivar, int cmp, T value)                                      \
    {                                                                                              \
        wait_for_one(__func__, ISOMEM_WAIT_KIND(T), ivar, sizeof(T), cmp,                          \
                     ism_pattern_of(&value, sizeof(T)));                                           \
    }                                                                                              \
    void aclshmem_##N##_wait(T *ivar, T value)                                                     \
    {                                                                                              \
        wait_for_one(__func__, ISOMEM_WAIT_KIND(T), ivar, sizeof(T), ACLSHMEM_CMP_NE,              \
                     ism_pattern_of(&value, sizeof(T)));                                           \
    }                                                                                              \
    void aclshmem_##N##_test(T *ivar, int cmp, T value, int *res_out)                              \
    {                                                                                              \
        if (has_room(__func__, res_out))                                                           \
            *res_out = (int)isomem_wait_form(__func__, ISOMEM_WAIT_KIND(T), ivar, sizeof(T), 1,    \
                                             NULL, NULL, cmp, &value);                             \
    }                                                                                              \
    ISOMEM_WAIT_FORMS(N, T, DEFINE_WAIT_ALL, DEFINE_TEST_ALL, DEFINE_ANY, DEFINE_SOME)
ISOMEM_WAIT_TYPES(DEFINE_TYPED)
