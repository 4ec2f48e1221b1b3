/* Every environment variable that the library reads. Parsing, `isomem info`, SHMEM_INFO and
 * docs/settings.md all come from the table in settings_table.h. */
#ifndef ISM_BASE_SETTINGS_H
#define ISM_BASE_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/checks.h"
#include "base/parse.h"
#include "base/settings_table.h"
#include "base/status.h"

enum {
    ISM_SETTING_TEXT_MAX = 1024
};

struct ism_port_range {
    bool given;
    uint16_t first;
    uint16_t last;
};

/* How each kind of setting is stored, and what it holds when unset with no default. */
typedef bool ism_setting_present;                    /* set to anything */
typedef bool ism_setting_switch;                     /* false */
typedef enum ism_checks ism_setting_checks;          /* a switch, or warn */
typedef int ism_setting_number;                      /* -1 */
typedef int ism_setting_advice;                      /* a number; a bad one is only a warning */
typedef int ism_setting_choice;                      /* index among the forms; -1 */
typedef size_t ism_setting_size;                     /* ISM_SIZE_UNSET */
typedef uint64_t ism_setting_seconds;                /* in nanoseconds; 0 */
typedef struct ism_port_range ism_setting_ports;     /* not given */
typedef char ism_setting_text[ISM_SETTING_TEXT_MAX]; /* trimmed; empty */
typedef ism_setting_text ism_setting_output;         /* a file; empty for off, 0, no or false */
typedef ism_setting_text ism_setting_secret;         /* text that is never printed */

#define ISM_SIZE_UNSET SIZE_MAX

struct ism_settings {
#define ISM_SETTING_FIELD(name, field, kind, ...) ism_setting_##kind field;
    ISM_SETTINGS(ISM_SETTING_FIELD)
#undef ISM_SETTING_FIELD
};

/* Reads the environment. A bad value is an error that gives the accepted forms; an unknown ISOMEM_
 * name is a warning with a suggestion, once per process. Also applies the log settings. */
enum ism_status ism_settings_read(struct ism_settings *settings);

/* The same from a NULL-terminated list of NAME=value strings, and without touching the log. */
enum ism_status ism_settings_parse(struct ism_settings *settings, char *const *environment);

/* Whether the environment gives it a value, rather than leaving it to its default. */
bool ism_setting_is_given(const char *name);

struct ism_setting_info {
    const char *name;
    const char *fallback; /* the default, or "" */
    const char *help;
    char forms[128];   /* the accepted values, in words */
    const char *value; /* from the environment; NULL if unset, a placeholder for a secret */
};

/* Describes row `index` of the table; false past its end. */
bool ism_settings_describe(size_t index, struct ism_setting_info *info);

#endif
