/* Which CPUs each PE runs on. */
#ifndef OSHRUN_BINDING_H
#define OSHRUN_BINDING_H

#include "options.h"

enum {
    CPUS_MAX = 8192
};

struct binding {
    int n_cores; /* 0: PEs are not bound */
    int cores_per_pe;
    short core_of[CPUS_MAX]; /* by CPU; -1 outside our mask. Neighbours have close numbers */
};

void binding_plan(struct binding *binding, enum binding_policy policy, int n_pes);

/* Binds the calling process. If the kernel refuses, it runs unbound. False if it is unbound. */
bool binding_apply(const struct binding *binding, int pe);

/* Logs the CPUs that the kernel lets the calling process use. */
void binding_report(int pe, bool bound);

#endif
