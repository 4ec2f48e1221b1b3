/* Opens an optional library when a job first needs it, so that other jobs need libc alone. */
#ifndef ISM_BASE_DYNAMIC_H
#define ISM_BASE_DYNAMIC_H

#include <stdatomic.h>
#include <stddef.h>

#include "base/status.h"

struct ism_symbol {
    const char *name;
    size_t offset; /* of its function pointer in the caller's table */
};

/* For a list of functions X(name): the fields of a table, and with ISM_SYMBOL_TABLE defined as that
 * table's type, its symbols. */
#define ISM_FUNCTION_FIELD(name) __typeof__(name) *name;
#define ISM_SYMBOL(name) {#name, offsetof(ISM_SYMBOL_TABLE, name)},

struct ism_library {
    const char *files[3];             /* tried in turn. None: look in what the program has loaded */
    const struct ism_symbol *symbols; /* NULL, or ends with a NULL name */
    void *table;
    atomic_bool loaded; /* setting it publishes the table */
};

/* Loads it for the life of the process and fills its table, unless that is done. Thread-safe.
 * `purpose` completes "... is needed " in the error, as in "between hosts"; NULL logs nothing. */
enum ism_status ism_library_load(struct ism_library *library, const char *purpose);

#endif
