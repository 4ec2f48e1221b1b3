/* What oshcc, oshc++ and aclcc share: reading a compiler's arguments, adding ours, and running it.
 */
#ifndef OSHCC_WRAPPER_H
#define OSHCC_WRAPPER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct wrapper {
    const char *name;
    const char *interface;        /* for the help */
    const char *headers;          /* its folder under include/isomem */
    const char *compiler_setting; /* the variable that names the compiler */
    const char *default_compiler;
};

/* Each program defines it. */
extern const struct wrapper wrapper;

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

/* It starts zeroed, and ends in NULL once it has a word. The words are not copied. */
struct command_line {
    const char **words;
    size_t count;
};

#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})
bool is_one_of(const char *word, const char *const *list);

/* Whether an option's value is the next argument. */
bool takes_value(const char *word);

/* These end the program when memory runs out. */
void *resize(void *memory, size_t count, size_t size);
__attribute__((format(printf, 1, 2))) char *format_text(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *format_text_va(const char *format, va_list arguments);
void add(struct command_line *command, const char *word);

/* Answers a call for help by ending the program. Otherwise it gives the root of our tree. */
const char *start_wrapper(int argc, char **argv);

struct compile_request read_request(const char *const *arguments);

/* The compiler's command for `arguments`, or the part of it that `request` asks to be shown. */
struct command_line compose(const struct compile_request *request, const char *const *arguments);

/* Both give the exit status. `run` returns only if the compiler cannot be started. */
int print_command(const struct command_line *command);
int run(const struct command_line *command);

#endif
