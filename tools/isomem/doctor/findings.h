/* What the doctor has found on one host. */
#ifndef DOCTOR_FINDINGS_H
#define DOCTOR_FINDINGS_H

#include <stddef.h>

#include "base/compiler.h"

enum severity {
    SEVERITY_OK,
    SEVERITY_REMARK,  /* worth knowing, and nothing is wrong */
    SEVERITY_WARNING, /* some jobs will fail or be slow */
    SEVERITY_PROBLEM, /* jobs with these settings will fail */
    SEVERITY_COUNT
};

/* Plain bytes, so that it can be sent to PE 0. */
struct finding {
    enum severity severity;
    char check[16];
    char text[512];
    char remedy[320]; /* empty if there is nothing to do */
};

struct findings {
    struct finding *items;
    size_t count;
};

const char *severity_name(enum severity severity);

/* `remedy` may be NULL. */
void findings_add(struct findings *findings, enum severity severity, const char *check,
                  const char *remedy, const char *format, ...) ISM_PRINTF(5, 6);

/* Until stopped, what the library logs on this thread becomes findings: a warning as such, and an
 * error with `severity`. `remedy` serves for a message that has none of its own. */
void findings_listen(struct findings *findings, enum severity severity, const char *check,
                     const char *remedy);
void findings_stop_listening(void);

/* Past the "isomem: PE 3: " of one of the library's messages. */
const char *findings_skip_prefix(const char *message);

/* As realloc for an array, but ends the program when memory runs out. */
void *doctor_resize(void *array, size_t count, size_t width);

#endif
