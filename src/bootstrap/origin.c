#include "bootstrap/origin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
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
    const char *parts[] = {settings->session_address, getenv("PMIX_NAMESPACE"),
                           getenv("PMIX_RANK")};
    uint64_t digest = ism_digest((uint64_t)settings->pe, (uint64_t)settings->n_pes);
    for (size_t i = 0; i < ISM_COUNT_OF(parts); i++)
        digest = ism_digest_bytes(digest, parts[i], parts[i] != NULL ? strlen(parts[i]) + 1 : 0);
    return digest;
}

enum ism_origin ism_origin_of(const struct ism_settings *settings, struct ism_launch_info *launch)
{
    const char *claim = claim_in(settings);
    bool inherited = false;
    if (claim[0] != '\0') {
        char *end;
        inherited = strtol(claim + 1, &end, 10) != getpid();
        if (inherited && end[0] == '/' && strtoull(end + 1, NULL, 16) == identity(settings))
            return ISM_STARTED_ALONE;
    }
    struct ism_launch_info unused;
    const bool has_ticket =
        ism_launch_info_read(settings->launcher, launch != NULL ? launch : &unused);
    if (has_ticket && !inherited)
        return ISM_STARTED_BY_OSHRUN;
    /* With a launch info and no address, the numbers are those that oshrun gave to an ancestor. */
    if ((settings->pe >= 0 || settings->n_pes >= 0) &&
        (!has_ticket || settings->session_address[0] != '\0'))
        return ISM_STARTED_BY_HAND;
    return getenv("PMIX_RANK") != NULL ? ISM_STARTED_BY_PMIX : ISM_STARTED_ALONE;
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

void ism_origin_check_alone(void)
{
    static const char *const counts[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE",
                                         "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < ISM_COUNT_OF(counts) && getenv("ISOMEM_LAUNCHER") == NULL; i++) {
        const char *count = getenv(counts[i]);
        if (count != NULL && strtol(count, NULL, 10) > 1) {
            ism_log(ISM_LOG_WARN,
                    "%s=%s, but the launcher offers no PMIx, so this process is a job of one PE; "
                    "use oshrun, `srun --mpi=pmix` or Open MPI's mpirun, or set ISOMEM_PE",
                    counts[i], count);
            return;
        }
    }
}
