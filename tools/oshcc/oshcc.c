/* oshcc and oshc++: run the compiler with what an OpenSHMEM program needs. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef FOR_CXX
#define NAME "oshc++"
#define COMPILER_SETTING "ISOMEM_CXX"
#define DEFAULT_COMPILER "c++"
#else
#define NAME "oshcc"
#define COMPILER_SETTING "ISOMEM_CC"
#define DEFAULT_COMPILER "cc"
#endif

#define RUNNING_MARK "OSHCC_IS_RUNNING"
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

enum {
    ADDED_WORDS_MAX = 64,
    COMPILER_WORDS_MAX = 32
};

enum show {
    SHOW_NOTHING,
    SHOW_COMMAND,
    SHOW_COMPILE_FLAGS,
    SHOW_LINK_FLAGS
};

struct compile_request {
    enum show show;
    bool has_input;
    bool stops_before_link;
    bool links_statically;
};

struct command_line {
    const char **words;
    size_t count;
};

/* Where the wrapper's own tree keeps things. */
static struct {
    char headers[PATH_MAX + 32];
    char common_headers[PATH_MAX + 32];
    char library_search[PATH_MAX + 32];
} tree;

static bool is_one_of(const char *word, const char *const *list)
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

static bool takes_value(const char *word)
{
    return IS_ONE_OF(word, "-o", "-x", "-I", "-L", "-D", "-U", "-B", "-T", "-u", "-z", "-MF", "-MT",
                     "-MQ", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
                     "-isysroot", "--sysroot", "--param", "-target", "-Xlinker", "-Xassembler",
                     "-Xpreprocessor", "-Xclang");
}

/* A header is precompiled, and never linked. */
static bool is_header(const char *word)
{
    const char *suffix = strrchr(word, '.');
    return suffix != NULL && IS_ONE_OF(suffix, ".h", ".hh", ".hpp", ".hxx");
}

static struct compile_request read_request(char **arguments)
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
    char root[PATH_MAX];
    if (realpath("/proc/self/exe", root) == NULL)
        return false;
    for (int i = 0; i < 2; i++) { /* drops "/bin/oshcc" */
        char *slash = strrchr(root, '/');
        if (slash != NULL)
            *slash = '\0';
    }
    snprintf(tree.headers, sizeof tree.headers, "-I%s/include/isomem/openshmem", root);
    snprintf(tree.common_headers, sizeof tree.common_headers, "-I%s/include/isomem/common", root);
    snprintf(tree.library_search, sizeof tree.library_search, "-L%s/lib", root);
    return true;
}

static void add(struct command_line *command, const char *word)
{
    command->words[command->count++] = word;
}

/* The setting may hold several words, as in "ccache gcc". */
static void add_compiler(struct command_line *command)
{
    static char words[PATH_MAX];
    const char *setting = getenv(COMPILER_SETTING);
    snprintf(words, sizeof words, "%s", setting != NULL ? setting : "");
    for (char *word = strtok(words, " \t"); word != NULL && command->count < COMPILER_WORDS_MAX;
         word = strtok(NULL, " \t"))
        add(command, word);
    if (command->count == 0)
        add(command, DEFAULT_COMPILER);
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
    add(command, "-lisomem");
    if (statically) {
        add(command, "-pthread");
        add(command, "-ldl");
    }
    add_sanitizers(command);
}

static void compose(struct command_line *command, const struct compile_request *request,
                    char **arguments)
{
    const bool builds = request->has_input || request->show == SHOW_COMMAND;
    if (request->show == SHOW_COMPILE_FLAGS) {
        add_compile_flags(command);
    } else if (request->show == SHOW_LINK_FLAGS) {
        add_link_flags(command, request->links_statically);
    } else {
        add_compiler(command);
        if (builds) /* first: our shmem.h beats another's, and the user's -fplt beats ours */
            add_compile_flags(command);
        for (; *arguments != NULL; arguments++)
            if (show_option(*arguments) == SHOW_NOTHING)
                add(command, *arguments);
        if (builds && !request->stops_before_link)
            add_link_flags(command, request->links_statically);
    }
    add(command, NULL);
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

static int print_command(const struct command_line *command)
{
    for (const char **word = command->words; *word != NULL; word++) {
        print_word(*word);
        putchar(word[1] != NULL ? ' ' : '\n');
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const struct command_line *command)
{
    if (getenv(RUNNING_MARK) != NULL) {
        fprintf(stderr, "isomem: " NAME " has been started by itself; set " COMPILER_SETTING
                        " to a real compiler\n");
        return EXIT_FAILURE;
    }
    setenv(RUNNING_MARK, "1", 1);
    execvp(command->words[0], (char **)command->words);
    const int error = errno;
    fprintf(stderr,
            "isomem: " NAME " cannot run the compiler \"%s\": %s; install it, or name another in "
            "%s\n",
            command->words[0], strerror(error), COMPILER_SETTING);
    return error == ENOENT ? 127 : 126;
}

int main(int argc, char **argv)
{
    if (argc == 1 || (argc == 2 && strcmp(argv[1], "--help") == 0)) {
        fputs("usage: " NAME " [compiler options] file...\n"
              "Compiles and links OpenSHMEM programs with isomem.\n\n"
              "  --showme           print the command instead of running it\n"
              "  --showme:compile   print the flags for compiling\n"
              "  --showme:link      print the flags for linking\n\n"
              "All else goes to the compiler: " COMPILER_SETTING ", or " DEFAULT_COMPILER ".\n",
              argc == 1 ? stderr : stdout);
        return argc == 1 ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    struct command_line command = {calloc((size_t)argc + ADDED_WORDS_MAX, sizeof(char *)), 0};
    if (command.words == NULL || !find_tree()) {
        perror("isomem: " NAME " cannot find its installation through /proc/self/exe");
        free(command.words);
        return EXIT_FAILURE;
    }
    const struct compile_request request = read_request(argv + 1);
    compose(&command, &request, argv + 1);
    const int status = request.show != SHOW_NOTHING ? print_command(&command) : run(&command);
    free(command.words);
    return status;
}
