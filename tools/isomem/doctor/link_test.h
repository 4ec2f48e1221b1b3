/* Tests one link between two hosts, in a job of two processes of its own. Whatever becomes of that
 * job, the doctor's goes on. */
#ifndef DOCTOR_LINK_TEST_H
#define DOCTOR_LINK_TEST_H

#include "bootstrap/bootstrap.h"
#include "report.h"

/* The hidden option with which the doctor runs itself as one of the two. */
#define LINK_TEST_OPTION "--link-test"

/* It goes to the process over its standard input. */
struct link_order {
    int side; /* its PE */
    int link;
    bool one_machine;
    struct ism_unique_id id; /* for side 1 */
};

/* It comes back the same way, after each step. */
struct link_progress {
    struct ism_unique_id id;   /* from side 0 */
    struct link_result result; /* with the fault that applies if no further step succeeds */
    int n_links;
    bool has_started;
    bool knows_cause; /* what the process has printed says why it failed */
};

/* The process's main function. */
int link_test_serve(void);

#endif
