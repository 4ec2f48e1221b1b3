/* Waiting for, and testing, variables. */
#ifndef ISM_CORE_CONDITION_H
#define ISM_CORE_CONDITION_H

#include <stdint.h>

#include "base/atomic.h"
#include "core/address.h"

/* The values of both SHMEM_CMP_ and ACLSHMEM_CMP_. */
enum ism_compare {
    ISM_COMPARE_EQ,
    ISM_COMPARE_NE,
    ISM_COMPARE_GT,
    ISM_COMPARE_GE,
    ISM_COMPARE_LT,
    ISM_COMPARE_LE
};

enum ism_number_kind {
    ISM_SIGNED,
    ISM_UNSIGNED,
    ISM_REAL /* float or double */
};

enum ism_quantifier {
    ISM_ALL, /* result: 1 if all hold or the set is empty, else 0 */
    ISM_ANY, /* result: the index of one that holds, each in its turn; else SIZE_MAX */
    ISM_SOME /* result: how many hold; their indices are written */
};

struct ism_condition {
    const void *variables; /* symmetric, unless the caller has checked them */
    bool is_checked;
    size_t count;
    unsigned width; /* 1, 2, 4 or 8 */
    enum ism_number_kind kind;
    int compare;         /* an ism_compare; anything else is refused */
    const void *values;  /* of the variables' type */
    bool value_each;     /* `values` has `count` entries rather than one */
    const int *excluded; /* NULL, or non-zero for the variables to ignore */
    enum ism_quantifier quantifier;
    bool takes_lowest; /* for ISM_ANY, instead of taking turns */
    size_t *indices;   /* for ISM_SOME */
};

/* On an error the result is that of a failed test. A wait on an empty set returns at once. */
enum ism_status ism_condition_test(struct ism_job *job, const char *call,
                                   const struct ism_condition *condition, size_t *result);
enum ism_status ism_condition_wait(struct ism_job *job, const char *call,
                                   const struct ism_condition *condition, size_t *result);

/* One variable, by the shortest path. `value` and *seen are bit patterns in the low bytes; *seen is
 * the value that ended the wait. */
struct ism_variable {
    const void *address;
    unsigned width;
    enum ism_number_kind kind;
};

enum ism_status ism_variable_wait(struct ism_job *job, const char *call,
                                  struct ism_variable variable, int compare, uint64_t value,
                                  uint64_t *seen);

/* The same for any memory, which the caller has checked. */
enum ism_status ism_checked_variable_wait(struct ism_job *job, const char *call,
                                          struct ism_variable variable, int compare, uint64_t value,
                                          uint64_t *seen);

/* At the top of a word, with the sign bit flipped, every integer compares as unsigned. */
ISM_INLINE uint64_t ism_integer_order(struct ism_variable variable, uint64_t bits)
{
    return (bits << (64 - 8 * variable.width)) ^
           (variable.kind == ISM_SIGNED ? UINT64_C(1) << 63 : 0);
}

enum ism_outcome {
    ISM_LESS,
    ISM_EQUAL,
    ISM_GREATER,
    ISM_UNORDERED /* a NaN */
};

/* The outcomes that satisfy a valid comparison, as a set of bits. */
ISM_INLINE unsigned ism_accepted_outcomes(int compare)
{
    static const unsigned char accepted[] = {[ISM_COMPARE_EQ] = 1 << ISM_EQUAL,
                                             [ISM_COMPARE_NE] = 1 << ISM_LESS | 1 << ISM_GREATER |
                                                                1 << ISM_UNORDERED,
                                             [ISM_COMPARE_GT] = 1 << ISM_GREATER,
                                             [ISM_COMPARE_GE] = 1 << ISM_GREATER | 1 << ISM_EQUAL,
                                             [ISM_COMPARE_LT] = 1 << ISM_LESS,
                                             [ISM_COMPARE_LE] = 1 << ISM_LESS | 1 << ISM_EQUAL};
    return accepted[compare];
}

ISM_INLINE enum ism_outcome ism_integer_outcome(struct ism_variable variable, uint64_t a,
                                                uint64_t b)
{
    a = ism_integer_order(variable, a);
    b = ism_integer_order(variable, b);
    return (enum ism_outcome)((a >= b) + (a > b));
}

/* The inline start of ism_variable_wait for an integer: true if the wait is over within the time
 * that a running peer needs to answer. On false, with nothing logged, call that function. */
ISM_INLINE bool ism_variable_spin(const struct ism_job *job, struct ism_variable variable,
                                  int compare, uint64_t value, uint64_t *seen)
{
    void *own;
    if (ISM_UNLIKELY((unsigned)compare > ISM_COMPARE_LE ||
                     !ism_map_element(job, variable.address, variable.width, job->pe, &own)))
        return false;
    const unsigned accepted = ism_accepted_outcomes(compare);
    /* The loads acquire: they pair with the release in the atomic, fence or signal that wrote. */
    *seen = ism_atomic_load(variable.address, variable.width);
    if (accepted >> ism_integer_outcome(variable, *seen, value) & 1)
        return true;
    const uint64_t first = *seen;
    /* With a network open, a neighbour still answers sooner than one poll would end. */
    const bool has_neighbours = job->n_local > 1 && !job->waits.oversubscribed;
    for (unsigned spins = 512;
         *seen == first && spins != 0 && (ism_waits_may_spin(&job->waits) || has_neighbours);
         spins--)
        *seen = ism_atomic_load(variable.address, variable.width);
    return accepted >> ism_integer_outcome(variable, *seen, value) & 1;
}

#endif
