/* aclcc: run the C++ compiler on a CANN program, and translate its AscendC on the way.
 *
 * Each C++ source is first preprocessed as a kernel's file. If the result holds AscendC, the
 * compiler gets its translation. Otherwise it is host code, and the compiler gets the source. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arguments.h"
#include "translate.h"

/* CANN's build scripts choose their flags by the date that `bisheng -v` prints. */
#define VERSION_LINE "aclcc (isomem " VERSION "), for the AscendC of 2026-07-01\n"

const struct wrapper wrapper = {"aclcc", "CANN SHMEM and AscendC", "aclshmem", "ISOMEM_CXX", "c++"};

static struct arguments arguments;
static const char *root;
static char *scratch; /* a folder, made on demand */
static bool has_translation;
static bool is_clang;

/* Texts that last as long as the program. */
static struct command_line kept;

static char *keep(char *text)
{
    add(&kept, text);
    return text;
}

static _Noreturn void fail(const char *action, const char *path)
{
    fprintf(stderr, "isomem: aclcc cannot %s %s: %s\n", action, path, strerror(errno));
    exit(EXIT_FAILURE);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* A folder for each input, since the compiler names its outputs after the input. */
static const char *folder_for(const struct input *input)
{
    if (scratch == NULL) {
        const char *parent = getenv("TMPDIR");
        scratch =
            format_text("%s/aclcc-XXXXXX", parent != NULL && *parent != '\0' ? parent : "/tmp");
        if (mkdtemp(scratch) == NULL)
            fail("make the folder", scratch);
        atexit(remove_scratch);
    }
    const char *folder = keep(format_text("%s/%td", scratch, input - arguments.inputs));
    if (mkdir(folder, 0700) != 0)
        fail("make the folder", folder);
    return folder;
}

static const char *with_suffix(const char *path, const char *suffix)
{
    const char *dot = strrchr(basename(path), '.');
    const size_t length = dot != NULL ? (size_t)(dot - path) : strlen(path);
    return keep(format_text("%.*s%s", (int)length, path, suffix));
}

static char *read_file(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "r");
    if (file == NULL || fstat(fileno(file), &status) != 0)
        fail("read", path);
    char *text = resize(NULL, (size_t)status.st_size + 1, 1);
    *size = fread(text, 1, (size_t)status.st_size, file);
    if (ferror(file))
        fail("read", path);
    text[*size] = '\0';
    fclose(file);
    return text;
}

/* Frees `words`. The compiler's messages go to the file `messages`, unless that is NULL. */
static int run_compiler(struct command_line words, const char *messages)
{
    const struct compile_request request = read_request(words.words);
    const struct command_line command = compose(&request, words.words);
    int status = 0;
    const pid_t child = request.show == SHOW_NOTHING ? fork() : -1;
    if (child == 0) {
        if (messages != NULL)
            dup2(open(messages, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
        _exit(run(&command));
    }
    if (request.show != SHOW_NOTHING) {
        status = print_command(&command);
    } else {
        /* Ctrl-C ends the compiler, and then our files can still be removed. */
        void (*handler)(int) = signal(SIGINT, SIG_IGN);
        if (child < 0 || waitpid(child, &status, 0) < 0)
            fail("run", command.words[0]);
        signal(SIGINT, handler);
        status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    free(command.words);
    free(words.words);
    return status;
}

#define ADD(command, ...) add_all(command, (const char *const[]){__VA_ARGS__, NULL})
static void add_all(struct command_line *command, const char *const *words)
{
    for (; *words != NULL; words++)
        add(command, *words);
}

static bool has_option(const char *option)
{
    return arguments.options.count > 0 && is_one_of(option, arguments.options.words);
}

static bool stops_before_link(void)
{
    return arguments.options.count > 0 && read_request(arguments.options.words).stops_before_link;
}

/* bisheng's defaults. The options that follow override them. */
static void add_language(struct command_line *command)
{
    add(command, "-fno-strict-aliasing"); /* kernels view one buffer as several types */
    if (!arguments.has_c_input)
        add(command, "-std=gnu++17");
}

static void add_kernel_macros(struct command_line *command)
{
    if (arguments.is_for_950)
        ADD(command, "-D__CCE_AICORE__=310", "-D__NPU_ARCH__=3510", "-D__DAV_C310_VEC__",
            "-D__DAV_C310__");
    else
        ADD(command, "-D__CCE_AICORE__=220", "-D__NPU_ARCH__=2201", "-D__DAV_C220_VEC__");
    ADD(command, "-D__DAV_VEC__", "-include",
        keep(format_text("%s/include/isomem/aclshmem/ascendc/compiler.h", root)));
}

/* The names that the compiler would choose, if it compiled the source itself. */
static void add_dependency_names(struct command_line *command, const struct input *input)
{
    if (!has_option("-MD") && !has_option("-MMD"))
        return;
    const char *target =
        arguments.output != NULL ? arguments.output : with_suffix(basename(input->path), ".o");
    if (find_option(&arguments, "-MF") == NULL)
        ADD(command, "-MF", with_suffix(target, ".d"));
    if (find_option(&arguments, "-MT") == NULL && find_option(&arguments, "-MQ") == NULL)
        ADD(command, "-MQ", target);
}

static int preprocess(const struct input *input, const char *output, const char *messages)
{
    struct command_line command = {0};
    add(&command, "-DISOMEM_ACLCC");
    add_language(&command);
    add_kernel_macros(&command);
    for (size_t i = 0; i < arguments.options.count; i++) {
        const char *word = arguments.options.words[i];
        const bool has_value = takes_value(word) && i + 1 < arguments.options.count;
        if (strncmp(word, "-o", 2) != 0 &&
            !IS_ONE_OF(word, "-c", "-S", "-fsyntax-only", "-P", "-v"))
            ADD(&command, word, has_value ? arguments.options.words[i + 1] : NULL);
        i += has_value;
    }
    if (has_option("-Wno-macro-redefined")) /* g++ has no name for that warning */
        add(&command, "-Wno-error");
    if (!stops_before_link())
        add(&command, "-Wno-unused-command-line-argument");
    add_dependency_names(&command, input);
    ADD(&command, "-E", "-x", "c++", input->path, "-o", output);
    return run_compiler(command, messages);
}

static void show_file(const char *path)
{
    size_t size;
    char *text = read_file(path, &size);
    fwrite(text, 1, size, stderr);
    free(text);
}

static void prepare(struct input *input)
{
    const char *folder = folder_for(input);
    const char *messages = keep(format_text("%s/messages", folder));
    const char *path =
        keep(format_text("%s/%s", folder, with_suffix(basename(input->path), ".ii")));
    const int status = preprocess(input, path, messages);
    if (status != 0) {
        show_file(messages);
        exit(status);
    }
    size_t size;
    const char *text = keep(read_file(path, &size));
    /* Standard input cannot be read again. */
    if (!input->is_ascendc && strcmp(input->path, "-") != 0 && !is_ascendc(text, size))
        return;
    show_file(messages);
    FILE *output = fopen(path, "w");
    if (output == NULL)
        fail("write", path);
    translate(text, size, arguments.is_vector_only ? 1 : 2, output);
    if (ferror(output) || fclose(output) != 0)
        fail("write", path);
    input->path = path;
    input->language = "c++-cpp-output";
    has_translation = true;
    is_clang = strstr(text, "\n# 1 \"<command line>\"") != NULL; /* g++ has a hyphen there */
}

/* Warnings that a compiler gives only because the macros and comments are gone, or bisheng never.
 */
static void add_quiet_warnings(struct command_line *command)
{
    ADD(command, "-Wno-unknown-pragmas", "-Wno-int-to-pointer-cast", "-Wno-implicit-fallthrough",
        "-Wno-tautological-compare", "-Wno-attributes");
    if (is_clang)
        ADD(command, "-Qunused-arguments", "-Wno-parentheses-equality", "-Wno-unused-value",
            "-Wno-constant-logical-operand", "-Wno-self-assign", "-Wno-pass-failed",
            "-Wno-unknown-warning-option", "-Wno-gnu-line-marker");
}

static struct command_line final_words(bool only_preprocesses)
{
    struct command_line command = {0};
    if (arguments.n_inputs > 0 || find_option(&arguments, "--show") ||
        find_option(&arguments, "-show"))
        add(&command, "-DISOMEM_ACLCC");
    const bool shows_kernel =
        only_preprocesses && arguments.n_inputs > 0 && arguments.inputs[0].may_be_ascendc;
    if (has_translation || shows_kernel)
        add_language(&command);
    if (shows_kernel)
        add_kernel_macros(&command);
    const struct input *input = arguments.inputs;
    const char *language = "none";
    for (size_t i = 0; i <= arguments.options.count; i++) {
        for (; input < arguments.inputs + arguments.n_inputs && input->position == i; input++) {
            /* Before each file: g++ would take a second .c file for C++. */
            if (strcmp(input->language, "none") != 0 || strcmp(language, "none") != 0)
                ADD(&command, "-x", language = input->language);
            add(&command, input->path);
        }
        if (i < arguments.options.count)
            add(&command, arguments.options.words[i]);
    }
    if (has_translation)
        add_quiet_warnings(&command);
    if (arguments.n_inputs > 0 && !stops_before_link()) /* for -lascendcl, -lshmem and their kin */
        add(&command, keep(format_text("-L%s/" TOOLKIT_FOLDER "/lib64", root)));
    return command;
}

/* A compiler answers -v on standard error, and a script may read either stream. */
static void print_version(void)
{
    struct stat out, error;
    fputs(VERSION_LINE, stdout);
    fflush(stdout);
    if (has_option("-v") && fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
        (out.st_dev != error.st_dev || out.st_ino != error.st_ino))
        fputs(VERSION_LINE, stderr);
}

int main(int argc, char **argv)
{
    root = start_wrapper(argc, argv);
    arguments = read_arguments(argv + 1);
    if (arguments.n_inputs == 0 && (has_option("-v") || has_option("--version")))
        print_version();
    const bool only_preprocesses = has_option("-E") || has_option("-M") || has_option("-MM");
    const bool only_shows = read_request((const char *const *)argv + 1).show != SHOW_NOTHING;
    for (size_t i = 0; i < arguments.n_inputs && !only_preprocesses && !only_shows; i++)
        if (arguments.inputs[i].may_be_ascendc)
            prepare(&arguments.inputs[i]);
    const struct command_line words = final_words(only_preprocesses);
    if (words.count == 0) {
        fputs("isomem: aclcc has no input files\n", stderr);
        return EXIT_FAILURE;
    }
    return run_compiler(words, NULL);
}
