#include "core/condition.h"

#include <inttypes.h>
#include <string.h>

#include "base/atomic.h"
#include "base/half.h"
#include "base/log.h"
#include "base/numbers.h"
#include "core/address.h"
#include "core/race.h"
#include "core/trace.h"

static int64_t as_signed(uint64_t bits, unsigned width)
{
    const unsigned unused = 64 - 8 * width;
    return (int64_t)(bits << unused) >> unused;
}

static uint64_t as_unsigned(uint64_t bits, unsigned width)
{
    return bits & UINT64_MAX >> (64 - 8 * width);
}

static double as_real(uint64_t bits, unsigned width)
{
    if (width == sizeof(float))
        return ism_float_from_bits((uint32_t)bits);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

/* One comparison of one variable. */
struct test {
    struct ism_variable variable;
    enum ism_compare compare;
    uint64_t value;
};

ISM_INLINE bool holds(const struct test *test, uint64_t seen)
{
    enum ism_outcome outcome;
    if (ISM_UNLIKELY(test->variable.kind == ISM_REAL)) {
        const double a = as_real(seen, test->variable.width);
        const double b = as_real(test->value, test->variable.width);
        outcome = a < b ? ISM_LESS : a > b ? ISM_GREATER : a == b ? ISM_EQUAL : ISM_UNORDERED;
    } else {
        outcome = ism_integer_outcome(test->variable, seen, test->value);
    }
    return ism_accepted_outcomes((int)test->compare) >> outcome & 1;
}

/* Arm has no acquiring load for it. The bytes may belong to different writes. */
static ISM_COLD uint64_t load_misaligned(struct ism_variable variable)
{
    uint64_t word = 0;
    for (unsigned i = 0; i < variable.width; i++)
        ((char *)&word)[i] = (char)ism_atomic_load((const char *)variable.address + i, 1);
    return ism_atomic_load(&word, variable.width);
}

/* Acquires: pairs with the release in the atomic, fence or signal that wrote the variable. */
ISM_INLINE uint64_t load(const struct test *test)
{
    const struct ism_variable variable = test->variable;
    return ISM_LIKELY(((uintptr_t)variable.address & (variable.width - 1)) == 0)
               ? ism_atomic_load(variable.address, variable.width)
               : load_misaligned(variable);
}

static void add_number(struct ism_text *text, struct ism_variable variable, uint64_t bits)
{
    if (variable.kind == ISM_REAL)
        ism_text_add(text, "%g", as_real(bits, variable.width));
    else if (variable.kind == ISM_SIGNED)
        ism_text_add(text, "%" PRId64, as_signed(bits, variable.width));
    else
        ism_text_add(text, "%" PRIu64, as_unsigned(bits, variable.width));
}

static void add_expectation(struct ism_text *text, const struct test *test)
{
    static const char *const symbols[] = {"==", "!=", ">", ">=", "<", "<="};
    ism_text_add(text, " to be %s ", symbols[test->compare]);
    add_number(text, test->variable, test->value);
    ism_text_add(text, " (it is ");
    const uint64_t seen = load(test);
    add_number(text, test->variable, seen);
    ism_text_add(text, ")");
    const struct test beyond = {test->variable, ISM_COMPARE_GT, test->value};
    if (test->compare == ISM_COMPARE_EQ && holds(&beyond, seen))
        ism_text_add(text, ", which has already passed that value: wait for >=, or if kernels must "
                           "start together set ISOMEM_LAUNCH_BARRIER=on");
}

static void explain_variable(const void *subject, struct ism_text *text)
{
    ism_text_add(text, "waiting for a variable");
    add_expectation(text, subject);
}

static enum ism_status check(struct ism_job *job, const char *call, struct ism_variable first,
                             size_t count, int compare, bool is_checked)
{
    if (ISM_UNLIKELY(compare < ISM_COMPARE_EQ || compare > ISM_COMPARE_LE))
        return ism_error(ISM_ERR_INVALID,
                         "%s: %d is not a comparison; use one of the CMP_ constants, from 0 to 5",
                         call, compare);
    if (count == 0)
        return ism_check_running(job, call);
    const char *role = "the variable";
    const size_t size = ism_bytes(count, first.width);
    const enum ism_extent_check extent = count == 1 ? ISM_CHECK_ELEMENT : ISM_CHECK_BLOCK;
    struct ism_place place;
    if (!is_checked && !ism_locate_fast_as(job, first.address, size, extent, &place) &&
        ism_locate(job, call, role, first.address, size, extent, &place) != ISM_OK)
        return ISM_ERR_INVALID;
    if (ISM_LIKELY(((uintptr_t)first.address & (first.width - 1)) == 0))
        return ISM_OK;
    return ism_tolerate(job->settings.checks,
                        "%s: %s (%p) is misaligned, so half of a write may be seen; put it at a "
                        "multiple of %u",
                        call, role, first.address, first.width);
}

ISM_INLINE enum ism_status await_variable(struct ism_job *job, const char *call,
                                          struct ism_variable variable, int compare, uint64_t value,
                                          uint64_t *seen, bool is_checked)
{
    const enum ism_status status = check(job, call, variable, 1, compare, is_checked);
    if (ISM_UNLIKELY(status != ISM_OK))
        return status;
    const uint64_t start = ism_trace_begin(job);
    const struct test test = {variable, (enum ism_compare)compare, value};
    struct ism_wait wait = ism_wait_begin(&job->waits, call, ISM_NO_PEER);
    wait.explain = explain_variable;
    wait.subject = &test;
    uint64_t bits;
    while (!holds(&test, bits = load(&test)) && ism_wait_pause(&wait)) {
    }
    *seen = bits;
    ISM_RACE(observe, variable.address, variable.width);
    ism_trace_end(job, call, start, (struct ism_traffic){.peer = ISM_NO_PEER});
    return ism_wait_end(&wait);
}

enum ism_status ism_variable_wait(struct ism_job *job, const char *call,
                                  struct ism_variable variable, int compare, uint64_t value,
                                  uint64_t *seen)
{
    return await_variable(job, call, variable, compare, value, seen, false);
}

enum ism_status ism_checked_variable_wait(struct ism_job *job, const char *call,
                                          struct ism_variable variable, int compare, uint64_t value,
                                          uint64_t *seen)
{
    return await_variable(job, call, variable, compare, value, seen, true);
}

static struct test test_of(const struct ism_condition *condition, size_t index)
{
    const unsigned width = condition->width;
    const char *value =
        (const char *)condition->values + (condition->value_each ? index * width : 0);
    return (struct test){
        {(const char *)condition->variables + index * width, width, condition->kind},
        (enum ism_compare)condition->compare,
        ism_atomic_load(value, width)};
}

static bool counts(const struct ism_condition *condition, size_t index)
{
    return condition->excluded == NULL || condition->excluded[index] == 0;
}

static bool holds_at(const struct ism_condition *condition, size_t index)
{
    const struct test test = test_of(condition, index);
    return holds(&test, load(&test));
}

/* The first variable from `index` on that counts and fails; else the count. */
static size_t next_failing(const struct ism_condition *condition, size_t index)
{
    while (index < condition->count && (!counts(condition, index) || holds_at(condition, index)))
        index++;
    return index;
}

/* Each variable that holds must be returned sooner or later. Calls on one array take turns; when
 * arrays alternate, the search starts at a random place. */
static size_t find_any(const struct ism_condition *condition)
{
    static _Thread_local struct {
        const void *variables;
        size_t index;
        uint64_t random;
    } last;
    if (condition->count == 0)
        return SIZE_MAX;
    if (last.variables != condition->variables) {
        last.variables = condition->variables;
        last.index = last.random = ism_digest(last.random, 1);
    }
    size_t index = condition->takes_lowest ? condition->count - 1 : last.index % condition->count;
    for (size_t i = 0; i < condition->count; i++) {
        index = index + 1 < condition->count ? index + 1 : 0;
        if (counts(condition, index) && holds_at(condition, index))
            return last.index = index;
    }
    return SIZE_MAX;
}

static size_t find_some(const struct ism_condition *condition)
{
    size_t found = 0;
    for (size_t i = 0; i < condition->count; i++)
        if (counts(condition, i) && holds_at(condition, i))
            condition->indices[found++] = i;
    return found;
}

static size_t failed_result(const struct ism_condition *condition)
{
    return condition->quantifier == ISM_ANY ? SIZE_MAX : 0;
}

/* Under ISM_ALL, the variables before *settled have been seen to hold, and are not read again. */
static size_t evaluate(const struct ism_condition *condition, size_t *settled)
{
    if (condition->quantifier == ISM_ANY)
        return find_any(condition);
    if (condition->quantifier == ISM_SOME)
        return find_some(condition);
    *settled = next_failing(condition, *settled);
    return *settled == condition->count;
}

/* Tells the race checker of the variables that the result speaks for. A failed test of one variable
 * does too, since a program may poll for as long as a test holds. */
static ISM_COLD void tell_checker(const struct ism_condition *condition, size_t result)
{
    const bool is_all = condition->quantifier == ISM_ALL;
    if (result == failed_result(condition) && !(is_all && condition->count == 1))
        return;
    const size_t count = is_all ? condition->count : condition->quantifier == ISM_ANY ? 1 : result;
    for (size_t i = 0; i < count; i++) {
        const size_t index = is_all                             ? i
                             : condition->quantifier == ISM_ANY ? result
                                                                : condition->indices[i];
        if (counts(condition, index))
            isomem_race_checker.observe(test_of(condition, index).variable.address,
                                        condition->width);
    }
}

static bool is_empty(const struct ism_condition *condition)
{
    for (size_t i = 0; i < condition->count; i++)
        if (counts(condition, i))
            return false;
    return true;
}

static void explain_set(const void *subject, struct ism_text *text)
{
    const struct ism_condition *condition = subject;
    ism_text_add(text, "waiting for %s of %zu variables",
                 condition->quantifier == ISM_ALL ? "all" : "any", condition->count);
    const size_t index = next_failing(condition, 0);
    if (index < condition->count) {
        const struct test test = test_of(condition, index);
        ism_text_add(text, ", such as element %zu", index);
        add_expectation(text, &test);
    }
}

static enum ism_status check_condition(struct ism_job *job, const char *call,
                                       const struct ism_condition *condition)
{
    if (condition->count != 0 && condition->values == NULL)
        return ism_error(ISM_ERR_INVALID, "%s: the values to compare with are a null pointer",
                         call);
    if (condition->count != 0 && condition->quantifier == ISM_SOME && condition->indices == NULL)
        return ism_error(ISM_ERR_INVALID, "%s: indices is a null pointer; pass an array of %zu",
                         call, condition->count);
    return check(job, call,
                 (struct ism_variable){condition->variables, condition->width, condition->kind},
                 condition->count, condition->compare, condition->is_checked);
}

enum ism_status ism_condition_test(struct ism_job *job, const char *call,
                                   const struct ism_condition *condition, size_t *result)
{
    const enum ism_status status = check_condition(job, call, condition);
    size_t settled = 0;
    *result = status == ISM_OK ? evaluate(condition, &settled) : failed_result(condition);
    if (ism_race_checked() && status == ISM_OK)
        tell_checker(condition, *result);
    if (status == ISM_OK && *result == failed_result(condition))
        ism_wait_once(&job->waits);
    return status;
}

enum ism_status ism_condition_wait(struct ism_job *job, const char *call,
                                   const struct ism_condition *condition, size_t *result)
{
    *result = failed_result(condition);
    const enum ism_status status = check_condition(job, call, condition);
    if (status != ISM_OK || (condition->quantifier != ISM_ALL && is_empty(condition)))
        return status;
    const uint64_t start = ism_trace_begin(job);
    struct ism_wait wait = ism_wait_begin(&job->waits, call, ISM_NO_PEER);
    wait.explain = explain_set;
    wait.subject = condition;
    size_t settled = 0;
    while ((*result = evaluate(condition, &settled)) == failed_result(condition) &&
           ism_wait_pause(&wait)) {
    }
    if (ism_race_checked())
        tell_checker(condition, *result);
    ism_trace_end(job, call, start, (struct ism_traffic){.peer = ISM_NO_PEER});
    return ism_wait_end(&wait);
}
