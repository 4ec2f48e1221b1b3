#include "race_flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADD_ALL(command, ...) add_list(command, (const char *const[]){__VA_ARGS__, NULL})

/* The texts that commands point to. */
static struct command_line made;

static char *keep_text(char *text)
{
    add(&made, text);
    return text;
}

static void add_list(struct command_line *command, const char *const *words)
{
    for (; *words != NULL; words++)
        add(command, *words);
}

/* Where `name` stands in the list of a -fsanitize= or -fno-sanitize= option; else NULL. */
static const char *find_sanitizer(const char *word, const char *name)
{
    if (strncmp(word, "-fsanitize=", 11) != 0 && strncmp(word, "-fno-sanitize=", 14) != 0)
        return NULL;
    for (const char *item = strchr(word, '='); item != NULL; item = strchr(item + 1, ','))
        if (strcspn(item + 1, ",") == strlen(name) && strncmp(item + 1, name, strlen(name)) == 0)
            return item + 1;
    return NULL;
}

static bool asks_for(const char *const *arguments, const char *name)
{
    bool asked = false;
    for (; *arguments != NULL; arguments++)
        if (find_sanitizer(*arguments, name) != NULL || find_sanitizer(*arguments, "all") != NULL)
            asked = strncmp(*arguments, "-fno-", 5) != 0;
    return asked;
}

static _Noreturn void refuse(const char *what)
{
    fprintf(stderr, "isomem: %s: -fsanitize=shmem does not go with %s\n", wrapper.name, what);
    exit(EXIT_FAILURE);
}

bool asks_for_race_checker(const char *const *arguments)
{
    if (!asks_for(arguments, "shmem"))
        return false;
    if (sizeof SANITIZERS > 1)
        refuse("an isomem that was built with a sanitizer; use a plain one");
    if (asks_for(arguments, "thread") || asks_for(arguments, "address") ||
        asks_for(arguments, "memory"))
        refuse("the thread, address or memory sanitizer; build once for each");
    for (; *arguments != NULL; arguments++)
        if (IS_ONE_OF(*arguments, "-static", "--static", "-static-pie"))
            refuse("-static, since it must intercept the C library's calls; link dynamically");
        else if (strcmp(*arguments, "-static-libstdc++") == 0)
            refuse("-static-libstdc++, since it must pass calls on to that library; leave it out");
    return true;
}

const char *without_race_checker(const char *word)
{
    const char *item = find_sanitizer(word, "shmem");
    if (item == NULL)
        return word;
    const char *rest = item + strlen("shmem");
    if (*rest == '\0' && item[-1] == '=')
        return NULL;
    return keep_text(
        format_text("%.*s%s", (int)(item - word) - (*rest == '\0'), word, rest + (*rest != '\0')));
}

/* A compiler that cannot be started is explained when it is to compile. */
static bool is_clang(const struct command_line *compiler)
{
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    const pid_t child = fork();
    if (child == 0) {
        struct command_line command = {0};
        add_list(&command, compiler->words);
        add(&command, "--version");
        dup2(ends[1], STDOUT_FILENO);
        close(STDERR_FILENO);
        _exit(run(&command));
    }
    close(ends[1]);
    char answer[4096];
    size_t length = 0;
    for (ssize_t got; (got = read(ends[0], answer + length, sizeof answer - 1 - length)) > 0;)
        length += (size_t)got;
    answer[length] = '\0';
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return strstr(answer, "clang") != NULL;
}

/* Copies must stay calls, to be seen; and equal calls on two lines must stay two. */
void add_race_compile_flags(struct command_line *command, const struct command_line *compiler,
                            const char *root)
{
    if (is_clang(compiler))
        ADD_ALL(command, "-fsanitize=thread", "-fno-sanitize-link-runtime", "-Qunused-arguments",
                "-fno-vectorize", "-fno-slp-vectorize", "-mllvm", "-tsan-distinguish-volatile=1",
                "-mllvm", "-enable-tail-merge=false", "-mllvm", "-simplifycfg-sink-common=false",
                "-mllvm", "-simplifycfg-hoist-common=false", "-gdwarf-4");
    else
        ADD_ALL(command, keep_text(format_text("-specs=%s/lib/isomem/sanitizer.specs", root)),
                "-fno-crossjumping", "-fno-tree-tail-merge", "-fno-ipa-icf");
    ADD_ALL(command, "-g", "-U__SANITIZE_THREAD__", "-D__SANITIZE_SHMEM__", "-U_FORTIFY_SOURCE",
            "-fno-builtin-memcpy", "-fno-builtin-memmove", "-fno-builtin-memset",
            "-fno-builtin-memcmp");
}

/* The linker would drop a library, such as OpenMP's, if the checker intercepts all calls of it. */
void add_race_link_flags(struct command_line *command)
{
    ADD_ALL(command, "-Wl,--no-as-needed", "-lisomem_sanitizer",
            "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=memcmp,--wrap=free",
            "-Wl,--wrap=read,--wrap=write,--wrap=recv,--wrap=send",
            "-Wl,--wrap=_ZdlPv,--wrap=_ZdlPvm,--wrap=_ZdaPv,--wrap=_ZdaPvm",
            "-Wl,--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release");
}
