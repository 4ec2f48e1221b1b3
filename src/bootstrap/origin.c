#include "bootstrap/origin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

/* ISOMEM_LAUNCHER is "<launch info>@<pid>/<identity>": oshrun writes the first part, a PE the
 * second. */
static const char *claim_in(const struct ism_settings *settings)
{
    return settings->launcher + strcspn(settings->launcher, "@");
}

/* A child that is given another number or address is a PE in its own right. */
static uint64_t identity(const struct ism_settings *settings)
{
    uint64_t digest = ism_launcher_identity(ism_launcher_find(true));
    digest = ism_digest(ism_digest(digest, (uint64_t)settings->pe), (uint64_t)settings->n_pes);
    return ism_digest_bytes(digest, settings->session_address, strlen(settings->session_address));
}

enum ism_origin ism_origin_of(const struct ism_settings *settings,
                              struct ism_origin_details *details)
{
    struct ism_origin_details unused;
    if (details == NULL)
        details = &unused;
    const char *claim = claim_in(settings);
    bool inherited = false;
    if (claim[0] != '\0') {
        char *end;
        inherited = strtol(claim + 1, &end, 10) != getpid();
        if (inherited && end[0] == '/' && strtoull(end + 1, NULL, 16) == identity(settings))
            return ISM_STARTED_ALONE;
    }
    const bool has_launch_info = ism_launch_info_read(settings->launcher, &details->launch);
    /* ISOMEM_NPES=1 asks for separate jobs, unless it comes from `oshrun -n 1`. */
    if (settings->n_pes == 1 && (has_launch_info ? details->launch.n_pes > 1 : settings->pe < 0))
        return ISM_STARTED_ALONE;
    if (has_launch_info && !inherited)
        return ISM_STARTED_BY_OSHRUN;
    /* With a launch info and no address, the numbers are those that oshrun gave to an ancestor. */
    if ((settings->pe >= 0 || settings->n_pes >= 0) &&
        (!has_launch_info || settings->session_address[0] != '\0'))
        return ISM_STARTED_BY_HAND;
    details->launcher = ism_launcher_find(inherited);
    return details->launcher != ISM_LAUNCHER_NONE ? ISM_STARTED_BY_OTHER_LAUNCHER
                                                  : ISM_STARTED_ALONE;
}

void ism_origin_claim(const struct ism_settings *settings)
{
    const enum ism_origin origin = ism_origin_of(settings, NULL);
    if (origin == ISM_STARTED_ALONE)
        return;
    /* Someone else's launch info stays, but out of use, since the claim then is not this process's.
     */
    if (origin != ISM_STARTED_BY_OSHRUN && settings->launcher[0] != '\0' &&
        settings->launcher[0] != '@')
        return;
    const int launch_info_length = (int)(claim_in(settings) - settings->launcher);
    char value[ISM_SETTING_TEXT_MAX];
    snprintf(value, sizeof value, "%.*s@%d/%" PRIx64, launch_info_length, settings->launcher,
             (int)getpid(), identity(settings));
    if (strcmp(value, settings->launcher) != 0)
        setenv("ISOMEM_LAUNCHER", value, 1);
}
