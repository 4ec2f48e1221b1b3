#include "findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITY_COUNT] = {"ok", "remark", "warning", "problem"};
    return names[severity];
}

void *doctor_resize(void *array, size_t count, size_t width)
{
    array = reallocarray(array, count, width);
    if (array == NULL) {
        (void)ism_memory_error("the doctor's report");
        exit(EXIT_FAILURE);
    }
    return array;
}

void findings_add(struct findings *findings, enum severity severity, const char *check,
                  const char *remedy, const char *format, ...)
{
    findings->items = doctor_resize(findings->items, findings->count + 1, sizeof *findings->items);
    struct finding *finding = &findings->items[findings->count++];
    *finding = (struct finding){.severity = severity};
    snprintf(finding->check, sizeof finding->check, "%s", check);
    snprintf(finding->remedy, sizeof finding->remedy, "%s", remedy != NULL ? remedy : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->text, sizeof finding->text, format, arguments);
    va_end(arguments);
}

static _Thread_local struct listener {
    struct findings *findings;
    enum severity severity;
    const char *check;
    const char *remedy;
} listener;

/* Past "word: " if the text starts with that word. */
static const char *skip_label(const char *text, const char *word)
{
    const char *end = strstr(text, ": ");
    return end != NULL && strncmp(text, word, strlen(word)) == 0 ? end + 2 : text;
}

const char *findings_skip_prefix(const char *message)
{
    return skip_label(message + strlen("isomem: "), "PE ");
}

/* Messages read "isomem: PE 3: warning: what is wrong; what to do". */
static void hear(int level, const char *message)
{
    if (listener.findings == NULL || level < ISM_LOG_WARN || level == ISM_LOG_FATAL) {
        fprintf(stderr, "%s\n", message);
        return;
    }
    const char *text = skip_label(findings_skip_prefix(message), "warning: ");
    const char *remedy = strstr(text, "; ");
    findings_add(listener.findings, level == ISM_LOG_WARN ? SEVERITY_WARNING : listener.severity,
                 listener.check, remedy != NULL ? remedy + 2 : listener.remedy, "%.*s",
                 (int)(remedy != NULL ? (size_t)(remedy - text) : strlen(text)), text);
}

void findings_listen(struct findings *findings, enum severity severity, const char *check,
                     const char *remedy)
{
    listener = (struct listener){findings, severity, check, remedy};
    ism_log_set_sink(hear);
}

void findings_stop_listening(void)
{
    ism_log_set_sink(NULL);
    listener.findings = NULL;
}
