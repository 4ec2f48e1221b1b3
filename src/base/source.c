#include "base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <execinfo.h>
#endif

#include "base/compiler.h"
#include "base/numbers.h"

/* A loaded file that holds an address. */
struct object {
    uintptr_t address;
    uintptr_t bias;
    const char *path; /* NULL if no file holds the address */
    bool is_first;    /* the executable, whose path is of no use */
};

static int match_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct object *object = context;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        if (header->p_type == PT_LOAD &&
            object->address - info->dlpi_addr - header->p_vaddr < header->p_memsz) {
            object->bias = info->dlpi_addr;
            object->path = info->dlpi_name;
            return 1;
        }
    }
    object->is_first = false;
    return 0;
}

static struct object object_at(uintptr_t address)
{
    struct object object = {.address = address, .is_first = true};
    dl_iterate_phdr(match_object, &object);
    return object;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static bool has_one_of(const char *text, const char *const *parts)
{
    while (*parts != NULL && strstr(text, *parts) == NULL)
        parts++;
    return *parts != NULL;
}

/* The empty environment keeps out preloaded libraries, translations and debuginfod's servers. */
static pid_t start_tool(const char *const *command, int output)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return -1;
    pid_t child;
    const bool started =
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawnp(&child, command[0], &actions, NULL, (char **)command, (char *[]){NULL}) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started ? child : -1;
}

static void collect_output(pid_t child, int input, FILE *output)
{
    const int timeout_ms = 20000;
    char piece[4096];
    ssize_t got;
    do {
        const int ready = poll(&(struct pollfd){input, POLLIN, 0}, 1, timeout_ms);
        if (ready == 0)
            kill(child, SIGKILL);
        got = ready > 0 ? read(input, piece, sizeof piece) : ready;
        if (got > 0)
            fwrite(piece, 1, (size_t)got, output);
    } while (got > 0 || (got < 0 && errno == EINTR));
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
}

/* What a tool prints, for the caller to free: nothing if it is missing. NULL when out of memory. */
static char *run_tool(const char *const *command)
{
    char *text = NULL;
    size_t length;
    FILE *output = open_memstream(&text, &length);
    int ends[2];
    if (output == NULL)
        return NULL;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        const pid_t child = start_tool(command, ends[1]);
        close(ends[1]);
        if (child > 0)
            collect_output(child, ends[0], output);
        close(ends[0]);
    }
    fclose(output);
    return text;
}

/* addr2line prints two lines for each level of inlining, the innermost first: the function, and
 * file:line. The strings of the result lie in `answer`. */
static struct ism_source parse(char *answer)
{
    static const char *const headers[] = {"include/isomem/",
                                          "include/openshmem/",
                                          "include/aclshmem/",
                                          "/usr/include/",
                                          "/lib/gcc/",
                                          "/lib/clang/",
                                          NULL};
    struct ism_source source = {.file = "", .function = "", .in_header = false};
    char *rest;
    for (const char *function = strtok_r(answer, "\n", &rest); function != NULL;
         function = strtok_r(NULL, "\n", &rest)) {
        char *place = strtok_r(NULL, "\n", &rest);
        char *colon = place != NULL ? strrchr(place, ':') : NULL;
        if (colon == NULL)
            break;
        *colon = '\0';
        source.line = (unsigned)strtoul(colon + 1, NULL, 10);
        source.file = source.line != 0 ? place : "";
        source.function = strcmp(function, "??") != 0 ? function : "";
        source.in_header = has_one_of(source.file, headers);
        if (!source.in_header)
            break;
    }
    return source;
}

struct entry {
    struct entry *next;
    uint64_t key;
    struct ism_source source;
    char strings[];
};

static struct entry *look_up(const char *object, uintptr_t offset)
{
    enum {
        TEXT_SIZE = 256
    };
    char address[24];
    snprintf(address, sizeof address, "%#zx", (size_t)offset);
    char *answer = run_tool((const char *[]){"addr2line", "-fiCe", object, address, NULL});
    if (answer == NULL)
        return NULL;
    const struct ism_source found = parse(answer);
    const size_t file_size = strlen(found.file) + 1;
    const size_t function_size = strlen(found.function) + 1;
    struct entry *entry = malloc(sizeof *entry + TEXT_SIZE + file_size + function_size);
    if (entry != NULL) {
        char *text = entry->strings;
        entry->source =
            (struct ism_source){memcpy(text + TEXT_SIZE, found.file, file_size), found.line,
                                memcpy(text + TEXT_SIZE + file_size, found.function, function_size),
                                text, found.in_header};
        if (found.line != 0)
            snprintf(text, TEXT_SIZE, "%s:%u%s%s", base_name(found.file), found.line,
                     function_size > 1 ? " in " : "", found.function);
        else if (function_size > 1)
            snprintf(text, TEXT_SIZE, "%s", found.function);
        else
            snprintf(text, TEXT_SIZE, "%s+%#zx", base_name(object), (size_t)offset);
    }
    free(answer);
    return entry;
}

static const struct ism_source unknown = {"", 0, "", "an unknown place", false};

const struct ism_source *ism_source_in(const char *object, uintptr_t offset)
{
    /* Entries are only added, with no lock that a fork could leave taken. The default ordering
     * publishes them. */
    static _Atomic(struct entry *) entries;
    const uint64_t key = ism_digest_bytes(offset, object, strlen(object));
    for (const struct entry *known = entries; known != NULL; known = known->next)
        if (known->key == key)
            return &known->source;
    const int saved_errno = errno;
    struct entry *entry = look_up(object, offset);
    errno = saved_errno;
    if (entry == NULL)
        return &unknown;
    entry->key = key;
    entry->next = entries;
    while (!atomic_compare_exchange_weak(&entries, &entry->next, entry)) {
    }
    return &entry->source;
}

/* NULL if there is no such file. */
static const char *file_of(const struct object *object, char buffer[PATH_MAX])
{
    return object->is_first ? realpath("/proc/self/exe", buffer) : object->path;
}

const struct ism_source *ism_source_of(uintptr_t return_address)
{
    const struct object object = object_at(return_address - 1);
    char buffer[PATH_MAX];
    const char *file = file_of(&object, buffer);
    return file != NULL ? ism_source_in(file, object.address - object.bias) : &unknown;
}

bool ism_variable_at(const void *address, struct ism_source_variable *variable)
{
    const struct object object = object_at((uintptr_t)address);
    char buffer[PATH_MAX];
    const char *file = file_of(&object, buffer);
    char *symbols =
        file != NULL ? run_tool((const char *[]){"nm", "-CS", "--size-sort", file, NULL}) : NULL;
    bool found = false;
    char *rest = symbols;
    for (char *line; !found && (line = strsep(&rest, "\n")) != NULL;) { /* start size kind name */
        variable->offset = object.address - object.bias - strtoull(line, &line, 16);
        found = variable->offset < strtoull(line, &line, 16) && strlen(line) > 3;
        if (found)
            snprintf(variable->name, sizeof variable->name, "%s", line + 3);
    }
    free(symbols);
    return found;
}

void ism_stack_capture(struct ism_stack *stack)
{
    stack->depth = 0;
#ifdef __GLIBC__
    void *frames[ISM_STACK_DEPTH];
    const int depth = backtrace(frames, ISM_STACK_DEPTH);
    for (int i = 1; i < depth; i++) /* the first is ours, or a sanitizer's in the program */
        stack->frames[stack->depth++] = (uintptr_t)frames[i];
#endif
}

/* Where the library is linked into the program, only a file's name tells their code apart. */
static bool is_surely_the_programs(const struct ism_source *source)
{
    if (source->line == 0)
        return false;
    const char *ours = ism_source_of((uintptr_t)ism_stack_capture + 1)->file;
    const char *layer = strstr(ours, "base/source.c");
    return layer == NULL || strncmp(source->file, ours, (size_t)(layer - ours)) != 0;
}

const struct ism_source *ism_stack_caller(const struct ism_stack *stack)
{
    static const char *const runtimes[] = {"/libisomem", "/libc.so", "/libpthread.so", "/ld-",
                                           "/libuc",     "san.so",   "/libstdc++",     NULL};
    const struct object library = object_at((uintptr_t)&unknown);
    for (size_t i = 0; i < stack->depth; i++) {
        const struct object object = object_at(stack->frames[i] - 1);
        if (object.path == NULL || (!object.is_first && has_one_of(object.path, runtimes)))
            continue;
        const struct ism_source *source = ism_source_of(stack->frames[i]);
        if (!source->in_header && (object.bias != library.bias || is_surely_the_programs(source)))
            return source;
    }
    return NULL;
}
