/* Finds out from the environment who started this process. */
#ifndef ISM_BOOTSTRAP_ORIGIN_H
#define ISM_BOOTSTRAP_ORIGIN_H

#include "base/settings.h"
#include "bootstrap/launcher_socket.h"
#include "bootstrap/task.h"

enum ism_origin {
    ISM_STARTED_ALONE, /* or by a PE, whose environment it has inherited */
    ISM_STARTED_BY_OSHRUN,
    ISM_STARTED_BY_HAND,
    ISM_STARTED_BY_OTHER_LAUNCHER
};

struct ism_origin_details {
    struct ism_launch_info launch; /* for ISM_STARTED_BY_OSHRUN */
    enum ism_launcher launcher;    /* for ISM_STARTED_BY_OTHER_LAUNCHER */
};

/* Changes nothing. `details` may be NULL. */
enum ism_origin ism_origin_of(const struct ism_settings *settings,
                              struct ism_origin_details *details);

/* Marks the environment, so that the programs that this process starts are not taken for it. */
void ism_origin_claim(const struct ism_settings *settings);

#endif
