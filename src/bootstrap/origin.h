/* Finds out from the environment who started this process. */
#ifndef ISM_BOOTSTRAP_ORIGIN_H
#define ISM_BOOTSTRAP_ORIGIN_H

#include "base/settings.h"
#include "bootstrap/launcher_socket.h"

enum ism_origin {
    ISM_STARTED_ALONE, /* or by a PE, whose environment it has inherited */
    ISM_STARTED_BY_OSHRUN,
    ISM_STARTED_BY_HAND,
    ISM_STARTED_BY_PMIX
};

/* Changes nothing. Fills the launch info, unless that is NULL, for ISM_STARTED_BY_OSHRUN. */
enum ism_origin ism_origin_of(const struct ism_settings *settings, struct ism_launch_info *launch);

/* Marks the environment, so that the programs that this process starts are not taken for it. */
void ism_origin_claim(const struct ism_settings *settings);

/* Warns if a launcher that we cannot talk to has started several copies of this program. */
void ism_origin_check_alone(void);

#endif
