/* Where in the program's source a code address lies, and from where the program called us. */
#ifndef ISM_BASE_SOURCE_H
#define ISM_BASE_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ism_source {
    const char *file;     /* "" without debugging information */
    unsigned line;        /* 0 likewise */
    const char *function; /* demangled; "" in a stripped program */
    const char *text;     /* "ring.c:12 in main", or "main", or "ring+0x11c9" */
    bool in_header;       /* of isomem or of the system: its caller says more */
};

/* The place of the call that returns to `return_address` in this process. Code that was inlined
 * from our or the system's headers counts as the line that used it. The first look-up of an address
 * runs binutils' addr2line, which takes milliseconds. The result is never NULL, and lasts as long
 * as the process. Thread-safe. */
const struct ism_source *ism_source_of(uintptr_t return_address);

/* The same for an address in another process: `offset` is as addr2line takes it for that file. */
const struct ism_source *ism_source_in(const char *object, uintptr_t offset);

struct ism_source_variable {
    char name[128];
    size_t offset;
};

/* The global or static variable that holds an address of this process. Each call runs nm. */
bool ism_variable_at(const void *address, struct ism_source_variable *variable);

enum {
    ISM_STACK_DEPTH = 24
};

/* Return addresses, the innermost first. */
struct ism_stack {
    size_t depth;
    uintptr_t frames[ISM_STACK_DEPTH];
};

/* Empty with musl, which cannot walk a stack. */
void ism_stack_capture(struct ism_stack *stack);

/* The innermost frame that is the program's; NULL if there is none, as in the library's threads. */
const struct ism_source *ism_stack_caller(const struct ism_stack *stack);

#endif
