#include "arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *word, const char *prefix)
{
    return strncmp(word, prefix, strlen(prefix)) == 0;
}

static void add_input(struct arguments *arguments, const char *path, const char *language)
{
    const char *dot = strrchr(path, '.');
    const char *suffix = dot != NULL ? dot : "";
    if (IS_ONE_OF(suffix, ".o", ".a", ".so") || strstr(path, ".so.") != NULL || path[0] == '@')
        language = "none";
    else if (strcmp(language, "none") == 0)
        language = strcmp(suffix, ".c") == 0                                ? "c"
                   : IS_ONE_OF(suffix, ".asc", ".cce")                      ? "asc"
                   : IS_ONE_OF(suffix, ".cpp", ".cc", ".cxx", ".c++", ".C") ? "c++"
                                                                            : "none";
    const bool is_ascendc = IS_ONE_OF(language, "asc", "cce");
    arguments->has_c_input |= strcmp(language, "c") == 0;
    arguments->inputs = resize(arguments->inputs, arguments->n_inputs + 1, sizeof(struct input));
    arguments->inputs[arguments->n_inputs++] =
        (struct input){.path = path,
                       .language = is_ascendc ? "c++" : language,
                       .position = arguments->options.count,
                       .may_be_ascendc = is_ascendc || strcmp(language, "c++") == 0,
                       .is_ascendc = is_ascendc};
}

static void read_architecture(struct arguments *arguments, const char *option)
{
    if (strstr(option, "-cube") != NULL) {
        fprintf(stderr, "isomem: aclcc: %s needs the cube unit, which isomem does not have\n",
                option);
        exit(EXIT_FAILURE);
    }
    arguments->is_for_950 =
        strstr(option, "dav-3510") != NULL || strstr(option, "dav-c310") != NULL;
    arguments->is_vector_only = strstr(option, "-vec") != NULL;
}

/* These tune the code for an NPU, or choose the C++ library that is the default anyway. */
static bool has_no_meaning(const char *word)
{
    return starts_with(word, "--cce-") || starts_with(word, "--npu-") ||
           starts_with(word, "--asc-") ||
           IS_ONE_OF(word, "-Xhost-start", "-Xhost-end", "-Xaicore-start", "-Xaicore-end",
                     "-stdlib=libstdc++");
}

struct arguments read_arguments(char **words)
{
    struct arguments arguments = {0};
    const char *language = "none";
    for (; *words != NULL; words++) {
        const char *word = *words;
        const char *value = takes_value(word) && words[1] != NULL ? *++words : NULL;
        if (starts_with(word, "-x") && (value != NULL || word[2] != '\0')) {
            language = value != NULL ? value : word + 2;
        } else if (starts_with(word, "--npu-arch=") || starts_with(word, "--cce-aicore-arch=")) {
            read_architecture(&arguments, word);
        } else if (word[0] != '-' || word[1] == '\0') {
            add_input(&arguments, word, language);
        } else if (!has_no_meaning(word) && strcmp(word, "-mllvm") != 0) {
            if (starts_with(word, "-o"))
                arguments.output = value != NULL ? value : word + 2;
            add(&arguments.options, word);
            if (value != NULL)
                add(&arguments.options, value);
        }
    }
    return arguments;
}

const char *find_option(const struct arguments *arguments, const char *prefix)
{
    for (size_t i = 0; i < arguments->options.count; i++)
        if (starts_with(arguments->options.words[i], prefix))
            return arguments->options.words[i];
    return NULL;
}
