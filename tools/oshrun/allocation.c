#include "allocation.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/parse.h"

static long number_in(const char *name)
{
    const char *value = getenv(name);
    long number;
    return value != NULL && ism_parse_integer(value, 1, INT_MAX, &number) ? number : 0;
}

/* PBS writes a line for each slot, and a node's slots side by side. */
static long count_pbs_nodes(void)
{
    const char *path = getenv("PBS_NODEFILE");
    FILE *file = path != NULL ? fopen(path, "re") : NULL;
    if (file == NULL)
        return 0;
    long count = 0;
    char names[2][256] = {"", ""};
    while (fscanf(file, "%255s", names[count % 2]) == 1)
        count += strcmp(names[count % 2], names[(count + 1) % 2]) != 0;
    fclose(file);
    return count;
}

/* LSF lists each node's name and then its number of slots. */
static long count_lsf_nodes(void)
{
    long words = 0;
    for (const char *at = getenv("LSB_MCPU_HOSTS"); at != NULL && *at != '\0'; at++)
        words += at[0] != ' ' && (at[1] == ' ' || at[1] == '\0');
    return words / 2;
}

void allocation_check(void)
{
    /* Who runs oshrun as a task of another launcher has chosen the node already. */
    if ((getenv("SLURM_STEP_NUM_TASKS") != NULL && getenv("SLURM_PTY_PORT") == NULL) ||
        getenv("PMIX_RANK") != NULL || getenv("PMI_RANK") != NULL)
        return;
    const long slurm = number_in("SLURM_JOB_NUM_NODES");
    long nodes = slurm;
    if (nodes == 0)
        nodes = count_pbs_nodes();
    if (nodes == 0)
        nodes = count_lsf_nodes();
    if (nodes == 0)
        nodes = number_in("NHOSTS"); /* Grid Engine */
    if (nodes > 1)
        ism_log(ISM_LOG_WARN,
                "oshrun: the allocation has %ld nodes, but all PEs will run on only this one; use "
                "%s to spread them",
                nodes, slurm > 0 ? "srun" : "mpirun");
}
