/* bisheng's arguments, as g++ and clang++ take them. */
#ifndef ACLCC_ARGUMENTS_H
#define ACLCC_ARGUMENTS_H

#include "wrapper.h"

struct input {
    const char *path;
    const char *language; /* for -x; "none" leaves it to the suffix */
    size_t position;      /* how many options come before it */
    bool may_be_ascendc;
    bool is_ascendc; /* by its suffix or by -x, whatever it holds */
};

struct arguments {
    struct command_line options; /* all but the inputs and their languages */
    struct input *inputs;
    size_t n_inputs;
    const char *output; /* or NULL */
    bool has_c_input;
    bool is_for_950;
    bool is_vector_only;
};

struct arguments read_arguments(char **words);

/* The first option with that prefix, or NULL. */
const char *find_option(const struct arguments *arguments, const char *prefix);

#endif
