#include "base/settings.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "base/text.h"

/* In lower case, since the table's kinds also name the types in settings.h. */
enum kind {
    kind_present,
    kind_switch,
    kind_checks,
    kind_number,
    kind_advice,
    kind_choice,
    kind_size,
    kind_seconds,
    kind_ports,
    kind_text,
    kind_output,
    kind_secret
};

static const struct setting {
    const char *name;
    size_t offset;
    enum kind kind;
    const char *fallback;
    const char *forms;
    const char *help;
} table[] = {
#define ROW(name, field, kind, fallback, forms, help)                                              \
    {name, offsetof(struct ism_settings, field), kind_##kind, fallback, forms, help},
    ISM_SETTINGS(ROW)
#undef ROW
};

static const char *find_variable(char *const *environment, const char *name)
{
    const size_t length = strlen(name);
    for (; environment != NULL && *environment != NULL; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

/* Also looks under OpenSHMEM's old names, and says which name it found. */
static const char *find_value(char *const *environment, const char **name)
{
    static const char *const old_names[] = {"SMA_SYMMETRIC_SIZE", "SMA_VERSION", "SMA_INFO",
                                            "SMA_DEBUG"};
    const char *value = find_variable(environment, *name);
    if (value != NULL || strncmp(*name, "SHMEM_", strlen("SHMEM_")) != 0)
        return value;
    for (size_t i = 0; i < ISM_COUNT_OF(old_names); i++) {
        if (strcmp(strchr(old_names[i], '_'), strchr(*name, '_')) == 0) {
            *name = old_names[i];
            return find_variable(environment, *name);
        }
    }
    return NULL;
}

struct bounds {
    long low;
    long high;
    long step;
};

static struct bounds bounds_of(const struct setting *setting)
{
    char *rest;
    struct bounds bounds = {.low = strtol(setting->forms, &rest, 10)};
    bounds.high = strtol(rest + strlen(".."), &rest, 10);
    bounds.step = *rest == '/' ? strtol(rest + 1, NULL, 10) : 1;
    return bounds;
}

static bool parse_number(const struct setting *setting, const char *text, int *number)
{
    const struct bounds bounds = bounds_of(setting);
    long value;
    if (!ism_parse_integer(text, bounds.low, bounds.high, &value) || value % bounds.step != 0)
        return false;
    *number = (int)value;
    return true;
}

static bool parse_choice(const char *choices, const char *text, int *index)
{
    for (int i = 0; *choices != '\0'; i++) {
        const size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncasecmp(choices, text, length) == 0) {
            *index = i;
            return true;
        }
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool parse_switch(const char *text, bool *on)
{
    int index;
    if (!parse_choice("0|1|off|on|no|yes|false|true", text, &index))
        return false;
    *on = index % 2 == 1;
    return true;
}

static bool parse_checks(const char *text, enum ism_checks *checks)
{
    bool on;
    if (parse_switch(text, &on))
        *checks = on ? ISM_CHECKS_ON : ISM_CHECKS_OFF;
    else if (parse_choice("warn|warning", text, &(int){0}))
        *checks = ISM_CHECKS_WARN;
    else
        return false;
    return true;
}

static bool parse_output(const char *text, char *path)
{
    bool on;
    if (!parse_switch(text, &on) || on)
        memcpy(path, text, strlen(text) + 1);
    return true;
}

static bool parse_ports(char *text, struct ism_port_range *range)
{
    char *separator = strpbrk(text, ":-");
    if (separator == NULL)
        return false;
    *separator = '\0';
    long first;
    long last;
    if (!ism_parse_integer(text, 0, UINT16_MAX, &first) ||
        !ism_parse_integer(separator + 1, first, UINT16_MAX, &last))
        return false;
    *range = (struct ism_port_range){true, (uint16_t)first, (uint16_t)last};
    return true;
}

static bool trim_into(ism_setting_text trimmed, const char *text)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]) != NULL)
        length--;
    if (length >= ISM_SETTING_TEXT_MAX)
        return false;
    memcpy(trimmed, text, length);
    trimmed[length] = '\0';
    return true;
}

/* An empty value leaves the field as it is. */
static bool parse_value(const struct setting *setting, const char *value, void *field)
{
    ism_setting_text text;
    if (!trim_into(text, value))
        return false;
    if (text[0] == '\0')
        return true;
    switch (setting->kind) {
    case kind_present:
    case kind_switch:
        return parse_switch(text, field);
    case kind_checks:
        return parse_checks(text, field);
    case kind_output:
        return parse_output(text, field);
    case kind_number:
    case kind_advice:
        return parse_number(setting, text, field);
    case kind_choice:
        return parse_choice(setting->forms, text, field);
    case kind_size:
        return ism_parse_size(text, field);
    case kind_seconds:
        return ism_parse_seconds(text, field);
    case kind_ports:
        return parse_ports(text, field);
    case kind_text:
    case kind_secret:
        memcpy(field, text, strlen(text) + 1);
        return true;
    }
    return false;
}

static void describe_forms(const struct setting *setting, char *buffer, size_t size)
{
    static const char *const fixed[kind_secret + 1] = {
        [kind_present] = "any value",
        [kind_switch] = "on or off (also 1, 0, yes, no, true, false)",
        [kind_checks] = "warn, on or off (also 1, 0, yes, no, true, false)",
        [kind_output] = "a file's name, or off",
        [kind_size] = "a size such as 4096, 64k, 512MB or 1.5G",
        [kind_seconds] = "seconds, such as 30 or 0.5",
        [kind_ports] = "first:last, each from 0 to 65535, in rising order"};
    struct ism_text text = ism_text_over(buffer, size);
    if (fixed[setting->kind] != NULL) {
        ism_text_add(&text, "%s", fixed[setting->kind]);
    } else if (setting->kind == kind_choice) {
        ism_text_add(&text, "one of ");
        for (const char *c = setting->forms; *c != '\0'; c++)
            ism_text_add(&text, *c == '|' ? ", " : "%c", *c);
    } else if (setting->kind == kind_number || setting->kind == kind_advice) {
        const struct bounds bounds = bounds_of(setting);
        if (bounds.step == 1)
            ism_text_add(&text, "a whole number");
        else
            ism_text_add(&text, "a multiple of %ld", bounds.step);
        ism_text_add(&text, " from %ld to %ld", bounds.low, bounds.high);
    } else {
        ism_text_add(&text, "text of at most %d characters", ISM_SETTING_TEXT_MAX - 1);
    }
}

static const char *printable(const struct setting *setting, const char *value)
{
    return value != NULL && setting->kind == kind_secret ? "(hidden)" : value;
}

static enum ism_status read_setting(const struct setting *setting, char *const *environment,
                                    bool warn, void *field)
{
    if (setting->kind == kind_number || setting->kind == kind_choice)
        *(int *)field = -1;
    else if (setting->kind == kind_size)
        *(size_t *)field = ISM_SIZE_UNSET;
    parse_value(setting, setting->fallback, field);

    const char *name = setting->name;
    const char *value = find_value(environment, &name);
    if (value == NULL || parse_value(setting, setting->kind == kind_present ? "on" : value, field))
        return ISM_OK;
    char forms[128];
    describe_forms(setting, forms, sizeof forms);
    if (setting->kind != kind_advice)
        return ism_error(ISM_ERR_INVALID, "%s='%.80s' is not valid; expected %s", name,
                         printable(setting, value), forms);
    if (warn)
        ism_log(ISM_LOG_WARN, "%s='%.80s' is not valid; expected %s. Using %s", name, value, forms,
                setting->fallback);
    return ISM_OK;
}

enum {
    LONGEST_NAME = 64
};

/* Edits that turn one name into the other, ignoring case. */
static size_t distance(const char *typed, size_t length, const char *known)
{
    size_t row[LONGEST_NAME + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *known != '\0'; known++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const size_t replaced = diagonal + (strncasecmp(&typed[i - 1], known, 1) != 0);
            diagonal = row[i];
            row[i] = ism_min(replaced, ism_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

static void check_name(const char *variable)
{
    const size_t length = ism_min(strcspn(variable, "="), LONGEST_NAME);
    for (size_t i = 0; i < ISM_COUNT_OF(table); i++)
        if (strncmp(table[i].name, variable, length) == 0 && table[i].name[length] == '\0')
            return;
    const char *nearest = NULL;
    size_t least = length / 2;
    for (size_t i = 0; i < ISM_COUNT_OF(table); i++) {
        const size_t edits = distance(variable, length, table[i].name);
        if (edits < least) {
            least = edits;
            nearest = table[i].name;
        }
    }
    if (nearest != NULL)
        ism_log(ISM_LOG_WARN, "%.*s is not a setting, and is ignored; did you mean %s?",
                (int)length, variable, nearest);
    else
        ism_log(ISM_LOG_WARN, "%.*s is not a setting, and is ignored; `isomem info` lists them",
                (int)length, variable);
}

static enum ism_status parse_all(struct ism_settings *settings, char *const *environment, bool warn)
{
    memset(settings, 0, sizeof *settings);
    enum ism_status status = ISM_OK;
    for (size_t i = 0; i < ISM_COUNT_OF(table); i++)
        if (read_setting(&table[i], environment, warn, (char *)settings + table[i].offset) !=
            ISM_OK)
            status = ISM_ERR_INVALID;
    for (; warn && environment != NULL && *environment != NULL; environment++)
        if (strncasecmp(*environment, "ISOMEM_", strlen("ISOMEM_")) == 0)
            check_name(*environment);
    return status;
}

enum ism_status ism_settings_parse(struct ism_settings *settings, char *const *environment)
{
    return parse_all(settings, environment, true);
}

enum ism_status ism_settings_read(struct ism_settings *settings)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    const enum ism_status status = parse_all(settings, environ, !atomic_flag_test_and_set(&warned));
    if (status == ISM_OK)
        ism_log_configure(settings->log_level < 0 && settings->debug ? ISM_LOG_DEBUG
                                                                     : settings->log_level,
                          settings->log_to_stdout, settings->log_path);
    return status;
}

bool ism_setting_is_given(const char *name)
{
    const char *value = find_value(environ, &name);
    return value != NULL && value[0] != '\0';
}

bool ism_settings_describe(size_t index, struct ism_setting_info *info)
{
    if (index >= ISM_COUNT_OF(table))
        return false;
    const struct setting *setting = &table[index];
    const char *name = setting->name;
    *info = (struct ism_setting_info){.name = setting->name,
                                      .fallback = setting->fallback,
                                      .help = setting->help,
                                      .value = printable(setting, find_value(environ, &name))};
    describe_forms(setting, info->forms, sizeof info->forms);
    return true;
}
