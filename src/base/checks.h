/* ISOMEM_CHECKS: what becomes of a mistake after which a call can safely carry on. */
#ifndef ISM_BASE_CHECKS_H
#define ISM_BASE_CHECKS_H

#include "base/compiler.h"
#include "base/status.h"

/* True unless off, so that `if (checks)` asks whether to look at all. */
enum ism_checks {
    ISM_CHECKS_OFF,
    ISM_CHECKS_ON,
    ISM_CHECKS_WARN
};

/* Takes the place of ism_error for such a mistake; `checks` is the job's setting.
 *   on    logs the error, adds that ISOMEM_CHECKS=warn carries on, and gives ISM_ERR_INVALID
 *   warn  logs a warning, once for each line of the program and each `format`, and gives ISM_OK
 *   off   gives ISM_OK */
ISM_COLD enum ism_status ism_tolerate(enum ism_checks checks, const char *format, ...)
    ISM_PRINTF(2, 3);

#endif
