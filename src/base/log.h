/* Messages for the user. Each leaves in one write and starts with "isomem: PE <n>:". */
#ifndef ISM_BASE_LOG_H
#define ISM_BASE_LOG_H

#include <stdbool.h>
#include <stddef.h>

#include "base/compiler.h"
#include "base/status.h"

enum ism_log_level {
    ISM_LOG_DEBUG,
    ISM_LOG_INFO,
    ISM_LOG_WARN,
    ISM_LOG_ERROR,
    ISM_LOG_FATAL
};

typedef void ism_log_sink(int level, const char *message);

/* A message names the call, the value and the remedy, and has no final newline. An error whose
 * format starts with "%s: ", for the name of a call, is logged as a mistake. */
void ism_log(enum ism_log_level level, const char *format, ...) ISM_PRINTF(2, 3);

/* Adds the place from which the program made the call, and then stops in a debugger. */
void ism_log_mistake(enum ism_log_level level, const char *format, ...) ISM_PRINTF(2, 3);

/* For what the user has asked to see: written at any level. */
void ism_log_notice(const char *format, ...) ISM_PRINTF(1, 2);

/* Logs an error and yields `status`. A macro, so that analysers see which status comes back. */
#define ism_error(status, ...) (ism_log(ISM_LOG_ERROR, __VA_ARGS__), (status))

/* Logs "<text>: <errno's meaning>", with the resource limit behind it where there is one. */
void ism_log_errno(int error, const char *format, ...) ISM_PRINTF(2, 3);
#define ism_system_error(error, ...) (ism_log_errno(error, __VA_ARGS__), ISM_ERR_SYSTEM)
#define ism_memory_error(what)                                                                     \
    ism_error(ISM_ERR_NO_MEMORY, "out of memory for %s; check `ulimit -v` and free memory", what)

/* The number in the prefix. Until it is set, or when negative, the prefix is "isomem:". */
void ism_log_set_pe(int pe);

/* The level starts at WARN. A level given by the user's settings wins over ism_log_set_level. */
void ism_log_set_level(enum ism_log_level level);
bool ism_log_enabled(enum ism_log_level level);

/* Replaces the built-in output; NULL restores it. */
void ism_log_set_sink(ism_log_sink *sink);

/* Applies the log settings. `level` is negative and `directory` empty when they are not set. */
void ism_log_configure(int level, bool to_stdout, const char *directory);

/* Until called with NULL, this thread's errors go into `buffer`, without prefix, and are not
 * written. The buffer keeps the first one. FATAL messages, which end the job, are always written.
 */
void ism_log_capture(char *buffer, size_t size);

#endif
