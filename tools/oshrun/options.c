#include "options.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/compiler.h"
#include "base/log.h"
#include "base/parse.h"
#include "config.h"

enum {
    STATUS_USAGE = 2
};

static const char usage[] =
    "usage: oshrun [options] program [arguments]\n"
    "Starts the PEs of a job on this host.\n\n"
    "  -n N, -np N          number of PEs, 1 to 16384 (default: 1)\n"
    "  -x VAR[=value]       set a variable for the PEs, which inherit all others too\n"
    "  --bind-to core|none  bind each PE to one core, or not at all (default: to an\n"
    "                       equal share of the cores, if there are enough)\n"
    "  --report-bindings    have each PE say which CPUs it runs on\n"
    "  --tag-output         start each line of output with its PE's number\n"
    "  --version            print the version\n"
    "  -h, --help           print this\n\n"
    "PE 0 reads standard input. The exit status is that of the first PE to fail, or\n"
    "128 plus the signal that killed it. Each PE finds its number in ISOMEM_PE.\n";

static _Noreturn void refuse(const char *word, const char *problem)
{
    ism_log(ISM_LOG_ERROR, "oshrun: \"%s\" %s; see `oshrun --help`", word, problem);
    exit(STATUS_USAGE);
}

static _Noreturn void print_and_exit(const char *text)
{
    exit(fputs(text, stdout) >= 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* One dash is as good as two, as with other launchers. */
static const char *name_of(const char *word)
{
    return word + (word[1] == '-' ? 2 : 1);
}

/* The value of the option `name`, from "-name value" or "-name=value"; NULL for another option. */
static const char *value_of(char ***cursor, const char *name)
{
    const char *word = **cursor;
    if (strncmp(name_of(word), name, strlen(name)) != 0)
        return NULL;
    const char *rest = name_of(word) + strlen(name);
    if (rest[0] == '=')
        return rest + 1;
    if (rest[0] >= '0' && rest[0] <= '9')
        return rest;
    if (rest[0] != '\0')
        return NULL;
    if (*++*cursor == NULL)
        refuse(word, "needs a value");
    return **cursor;
}

static int read_count(const char *value)
{
    long count;
    if (!ism_parse_integer(value, 1, ISM_MAX_PES, &count))
        refuse(value, "is not a number of PEs from 1 to 16384");
    return (int)count;
}

static enum binding_policy read_binding(const char *value)
{
    if (strcasecmp(value, "core") == 0)
        return BIND_CORE;
    if (strcasecmp(value, "none") != 0)
        refuse(value, "is not a value of --bind-to, which takes core or none");
    return BIND_NONE;
}

static bool asks_for_one_pe(const char *count)
{
    long one;
    return count != NULL && ism_parse_integer(count, 1, 1, &one);
}

static void export_variable(struct options *options, const char *value)
{
    if (value[0] == '=' || value[0] == '\0')
        refuse(value, "is not a value of -x, which takes VAR or VAR=value");
    if (strchr(value, '=') != NULL)
        putenv((char *)value);
    else if (getenv(value) == NULL)
        ism_log(ISM_LOG_WARN, "oshrun: -x %s: the variable is not set", value);
    if (strncmp(value, "ISOMEM_NPES=", strlen("ISOMEM_NPES=")) == 0)
        options->separate_jobs = asks_for_one_pe(getenv("ISOMEM_NPES"));
}

/* The options with which mpirun, mpiexec and srun spread a job over hosts. */
static bool names_hosts(const char *name)
{
    static const char *const names[] = {
        "H",        "host",     "hosts",    "hostfile", "default-hostfile", "f", "machinefile",
        "machines", "rankfile", "N",        "nodes",    "nodelist",         "w", "ppn",
        "perhost",  "pernode",  "npernode", "map-by",   "ntasks-per-node"};
    const size_t length = strcspn(name, "=0123456789");
    for (size_t i = 0; i < ISM_COUNT_OF(names); i++)
        if (strlen(names[i]) == length && strncmp(name, names[i], length) == 0)
            return true;
    return false;
}

static void refuse_second_program(char **command)
{
    for (; *command != NULL; command++)
        if (strcmp(*command, ":") == 0)
            refuse(":", "would start a second program, but oshrun runs one. Use mpirun or mpiexec "
                        "for `a : b`. To pass \":\" to the program, write -- before its name");
}

struct options options_read(char **arguments)
{
    /* With ISOMEM_PE, the count is that of an oshrun further out. */
    struct options options = {.n_pes = 1,
                              .binding = BIND_SHARE,
                              .separate_jobs = asks_for_one_pe(getenv("ISOMEM_NPES")) &&
                                               getenv("ISOMEM_PE") == NULL};
    bool verbatim = false;
    for (; *arguments != NULL && (*arguments)[0] == '-'; arguments++) {
        const char *name = name_of(*arguments);
        const char *value;
        if (strcmp(*arguments, "--") == 0) {
            arguments++;
            verbatim = true;
            break;
        }
        if (strcmp(name, "h") == 0 || strcmp(name, "help") == 0)
            print_and_exit(usage);
        if (strcmp(name, "V") == 0 || strcmp(name, "version") == 0)
            print_and_exit("oshrun (isomem) " ISM_VERSION "\n");
        if ((value = value_of(&arguments, "n")) != NULL ||
            (value = value_of(&arguments, "np")) != NULL)
            options.n_pes = read_count(value);
        else if ((value = value_of(&arguments, "x")) != NULL)
            export_variable(&options, value);
        else if ((value = value_of(&arguments, "bind-to")) != NULL)
            options.binding = read_binding(value);
        else if (strcmp(name, "report-bindings") == 0)
            options.report_bindings = true;
        else if (strcmp(name, "tag-output") == 0)
            options.tag_output = true;
        else if (names_hosts(name))
            refuse(*arguments, "is not an option: oshrun starts PEs on this host only. Use mpirun, "
                               "mpiexec or srun for several hosts");
        /* Scripts written for Open MPI pass these two, which ask for what we always do. */
        else if (strcmp(name, "oversubscribe") != 0 && strcmp(name, "allow-run-as-root") != 0)
            refuse(*arguments, "is not an option");
    }
    if (*arguments == NULL) {
        fputs("isomem: oshrun: no program to run\n", stderr);
        fputs(usage, stderr);
        exit(STATUS_USAGE);
    }
    if (!verbatim)
        refuse_second_program(arguments);
    options.command = arguments;
    return options;
}
