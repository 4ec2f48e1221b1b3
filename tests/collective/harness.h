/* What the job tests of this layer share. A program lists its cases; its arguments choose some. */
#ifndef TESTS_COLLECTIVE_HARNESS_H
#define TESTS_COLLECTIVE_HARNESS_H

#include "collective/collective.h"
#include "collective/memory.h"
#include "collective/sync.h"
#include "core/heap.h"
#include "core/router.h"
#include "support/check.h"

#define CHECK_OK(status) CHECK_EQUAL(status, ISM_OK)

struct test_case {
    const char *name;
    void (*run)(void);
};

extern struct ism_job job;
extern struct ism_team *world;

/* The argument "scattered" deals the PEs out to three hosts, unevenly and interleaved. The argument
 * "spinning" has them behave as if each had a core. */
int run_cases(int argc, char **argv, const struct test_case *cases, size_t count);

void *allocate(size_t size);
void release(void *pointer);

/* NULL on a PE that is left out. */
struct ism_team *split(struct ism_team *parent, int start, int stride, int size);

/* Checks by an all-gather that a team works, and that its members are these PEs. */
void check_members(struct ism_team *team, int start, int stride, int size);

#endif
