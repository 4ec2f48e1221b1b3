/* oshrun's command line. */
#ifndef OSHRUN_OPTIONS_H
#define OSHRUN_OPTIONS_H

#include <stdbool.h>

enum binding_policy {
    BIND_SHARE, /* an equal share of the cores each, if there are enough */
    BIND_CORE,
    BIND_NONE
};

struct options {
    int n_pes;
    enum binding_policy binding;
    bool report_bindings;
    bool tag_output;
    bool separate_jobs; /* the user has set ISOMEM_NPES=1 */
    char **command;
};

/* Applies -x to the environment. Exits after --help, --version or a mistake. */
struct options options_read(char **arguments);

#endif
