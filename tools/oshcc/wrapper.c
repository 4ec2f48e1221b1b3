#include "wrapper.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "race_flags.h"

#define RUNNING_MARK "OSHCC_IS_RUNNING"

/* Where the wrapper's own tree keeps things. */
static struct {
    char root[PATH_MAX];
    char headers[PATH_MAX + 32];
    char common_headers[PATH_MAX + 32];
    char library_search[PATH_MAX + 32];
} tree;

bool is_one_of(const char *word, const char *const *list)
{
    while (*list != NULL && strcmp(word, *list) != 0)
        list++;
    return *list != NULL;
}

static enum show show_option(const char *word)
{
    if (strncmp(word, "--", 2) == 0)
        word++;
    if (IS_ONE_OF(word, "-showme", "-show"))
        return SHOW_COMMAND;
    if (strcmp(word, "-showme:compile") == 0)
        return SHOW_COMPILE_FLAGS;
    return strcmp(word, "-showme:link") == 0 ? SHOW_LINK_FLAGS : SHOW_NOTHING;
}

bool takes_value(const char *word)
{
    return IS_ONE_OF(word, "-o", "-x", "-I", "-L", "-D", "-U", "-B", "-T", "-u", "-z", "-MF", "-MT",
                     "-MQ", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
                     "-isysroot", "--sysroot", "--param", "-target", "-Xlinker", "-Xassembler",
                     "-Xpreprocessor", "-Xclang", "-mllvm");
}

/* A header is precompiled, and never linked. */
static bool is_header(const char *word)
{
    const char *suffix = strrchr(word, '.');
    return suffix != NULL && IS_ONE_OF(suffix, ".h", ".hh", ".hpp", ".hxx");
}

struct compile_request read_request(const char *const *arguments)
{
    struct compile_request request = {0};
    bool has_linkable = false;
    for (; *arguments != NULL; arguments++) {
        const char *word = *arguments;
        if (show_option(word) != SHOW_NOTHING) {
            request.show = show_option(word);
        } else if (IS_ONE_OF(word, "-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only",
                             "--analyze")) {
            request.stops_before_link = true;
        } else if (IS_ONE_OF(word, "-static", "--static", "-static-pie")) {
            request.links_statically = true;
        } else if (takes_value(word) && arguments[1] != NULL) {
            arguments++;
        } else if (word[0] != '-' || word[1] == '\0' || word[1] == 'l') {
            request.has_input = true;
            has_linkable = has_linkable || !is_header(word);
        }
    }
    if (request.has_input && !has_linkable)
        request.stops_before_link = true;
    return request;
}

static bool find_tree(void)
{
    char *root = tree.root;
    if (realpath("/proc/self/exe", root) == NULL)
        return false;
    for (int i = 0; i < 2; i++) { /* drops "/bin/oshcc" */
        char *slash = strrchr(root, '/');
        if (slash != NULL)
            *slash = '\0';
    }
    snprintf(tree.headers, sizeof tree.headers, "-I%s/include/isomem/%s", root, wrapper.headers);
    snprintf(tree.common_headers, sizeof tree.common_headers, "-I%s/include/isomem/common", root);
    snprintf(tree.library_search, sizeof tree.library_search, "-L%s/lib", root);
    return true;
}

static void *require_memory(void *memory)
{
    if (memory == NULL) {
        fprintf(stderr, "isomem: %s is out of memory\n", wrapper.name);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *resize(void *memory, size_t count, size_t size)
{
    return require_memory(realloc(memory, count * size));
}

char *format_text_va(const char *format, va_list arguments)
{
    char *text;
    return require_memory(vasprintf(&text, format, arguments) >= 0 ? text : NULL);
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_va(format, arguments);
    va_end(arguments);
    return text;
}

void add(struct command_line *command, const char *word)
{
    command->words = resize(command->words, command->count + 2, sizeof *command->words);
    command->words[command->count++] = word;
    command->words[command->count] = NULL;
}

/* The setting may hold several words, as in "ccache gcc". */
static void add_compiler(struct command_line *command)
{
    static char words[PATH_MAX];
    const char *setting = getenv(wrapper.compiler_setting);
    snprintf(words, sizeof words, "%s", setting != NULL ? setting : "");
    for (char *word = strtok(words, " \t"); word != NULL; word = strtok(NULL, " \t"))
        add(command, word);
    if (command->count == 0)
        add(command, wrapper.default_compiler);
}

static void add_sanitizers(struct command_line *command)
{
    if (sizeof SANITIZERS > 1)
        add(command, "-fsanitize=" SANITIZERS);
}

static void add_compile_flags(struct command_line *command)
{
    add(command, tree.headers);
    add(command, tree.common_headers);
    add(command, "-fno-plt"); /* one jump less on every put */
    add_sanitizers(command);
}

static void add_link_flags(struct command_line *command, bool statically)
{
    static char rpath[PATH_MAX + 64];
    const char *directory = tree.library_search + strlen("-L");
    add(command, tree.library_search);
    if (!statically && strchr(directory, ',') == NULL) {
        snprintf(rpath, sizeof rpath, "-Wl,-rpath,%s", directory);
        add(command, rpath);
    } else if (!statically) { /* -Wl would split the name at its commas */
        snprintf(rpath, sizeof rpath, "-rpath=%s", directory);
        add(command, "-Xlinker");
        add(command, rpath);
    }
    if (strcmp(wrapper.headers, "openshmem") == 0)
        add(command, "-lisomem_old_names");
    add(command, "-lisomem");
    if (statically) {
        add(command, "-pthread");
        add(command, "-ldl");
    }
    add_sanitizers(command);
}

static void add_race_flags(struct command_line *command, bool compiles, bool links)
{
    struct command_line compiler = {0};
    add_compiler(&compiler);
    if (compiles)
        add_race_compile_flags(command, &compiler, tree.root);
    if (links)
        add_race_link_flags(command);
    free(compiler.words);
}

struct command_line compose(const struct compile_request *request, const char *const *arguments)
{
    struct command_line command = {0};
    const bool builds = request->has_input || request->show == SHOW_COMMAND;
    const bool checks_races = asks_for_race_checker(arguments);
    if (request->show == SHOW_COMPILE_FLAGS) {
        add_compile_flags(&command);
        add_race_flags(&command, checks_races, false);
    } else if (request->show == SHOW_LINK_FLAGS) {
        add_race_flags(&command, false, checks_races);
        add_link_flags(&command, request->links_statically);
    } else {
        const bool links = builds && !request->stops_before_link;
        add_compiler(&command);
        if (builds) /* first: our shmem.h beats another's, and the user's -fplt beats ours */
            add_compile_flags(&command);
        if (builds && checks_races)
            add_race_flags(&command, true, links);
        for (; *arguments != NULL; arguments++) {
            const char *word = without_race_checker(*arguments);
            if (word != NULL && show_option(word) == SHOW_NOTHING)
                add(&command, word);
        }
        if (builds && checks_races) /* gcc would instrument only when it links, and not be told */
            add(&command, "-fno-lto");
        if (links)
            add_link_flags(&command, request->links_statically);
    }
    return command;
}

/* Quoted where a shell would otherwise take a word apart. */
static void print_word(const char *word)
{
    if (word[0] != '\0' && strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]#{}") == NULL) {
        fputs(word, stdout);
        return;
    }
    putchar('"');
    for (; *word != '\0'; word++)
        printf(strchr("\"\\$`", *word) != NULL ? "\\%c" : "%c", *word);
    putchar('"');
}

int print_command(const struct command_line *command)
{
    for (const char **word = command->words; *word != NULL; word++) {
        print_word(*word);
        putchar(word[1] != NULL ? ' ' : '\n');
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run(const struct command_line *command)
{
    if (getenv(RUNNING_MARK) != NULL) {
        fprintf(stderr, "isomem: %s has been started by itself; set %s to a real compiler\n",
                wrapper.name, wrapper.compiler_setting);
        return EXIT_FAILURE;
    }
    setenv(RUNNING_MARK, "1", 1);
    execvp(command->words[0], (char **)command->words);
    const int error = errno;
    fprintf(stderr,
            "isomem: %s cannot run the compiler \"%s\": %s; install it, or name another in %s\n",
            wrapper.name, command->words[0], strerror(error), wrapper.compiler_setting);
    return error == ENOENT ? 127 : 126;
}

const char *start_wrapper(int argc, char **argv)
{
    if (argc == 1 || (argc == 2 && strcmp(argv[1], "--help") == 0)) {
        fprintf(argc == 1 ? stderr : stdout,
                "usage: %s [compiler options] file...\n"
                "Compiles and links %s programs with isomem.\n\n"
                "  --showme           print the command instead of running it\n"
                "  --showme:compile   print the flags for compiling\n"
                "  --showme:link      print the flags for linking\n"
                "  -fsanitize=shmem   check the program for races as it runs\n\n"
                "All else goes to the compiler: %s, or %s.\n",
                wrapper.name, wrapper.interface, wrapper.compiler_setting,
                wrapper.default_compiler);
        exit(argc == 1 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    if (!find_tree()) {
        fprintf(stderr, "isomem: %s cannot find its installation through /proc/self/exe: %s\n",
                wrapper.name, strerror(errno));
        exit(EXIT_FAILURE);
    }
    return tree.root;
}
