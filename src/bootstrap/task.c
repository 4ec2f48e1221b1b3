#include "bootstrap/task.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "base/parse.h"
#include "base/text.h"
#include "bootstrap/foreign.h"

#define SEPARATE_JOBS "ISOMEM_NPES=1 makes each process a job of its own"

static const char *value_of(const char *name)
{
    const char *value = getenv(name);
    return value != NULL ? value : "";
}

static bool is_set(const char *name)
{
    return value_of(name)[0] != '\0';
}

/* -1 if the variable holds no count. */
static int number_in(const char *name)
{
    long number;
    return is_set(name) && ism_parse_integer(value_of(name), 0, INT_MAX, &number) ? (int)number
                                                                                  : -1;
}

static enum ism_launcher unless_alone(enum ism_launcher launcher, const char *count)
{
    return number_in(count) == 1 ? ISM_LAUNCHER_NONE : launcher;
}

/* The variables that PyTorch starts from. Other launchers of PyTorch set them too. */
static bool has_torch_variables(void)
{
    return is_set("RANK") && is_set("WORLD_SIZE") && is_set("MASTER_ADDR") && is_set("MASTER_PORT");
}

/* An interactive shell puts each command into a process group of its own. `srun --pty` runs such a
 * shell as task 0, and what is typed there starts on no other task. */
static bool was_typed_in_step(void)
{
    const pid_t task = number_in("SLURM_TASK_PID");
    return is_set("SLURM_PTY_PORT") && number_in("SLURM_PROCID") == 0 && task > 0 &&
           getpgid(task) != getpgrp();
}

/* A batch script and salloc's shell have most of a step's variables, but are not its tasks. */
static bool is_in_step(void)
{
    return is_set("SLURM_STEP_NUM_TASKS") && is_set("SLURM_PROCID") && !was_typed_in_step();
}

static bool has_pmi(void)
{
    return is_set("PMI_FD") || (is_set("PMI_PORT") && is_set("PMI_ID"));
}

static bool is_under_hydra(void)
{
    return has_pmi() && is_set("MPI_LOCALNRANKS");
}

/* Slurm's PMI serves one library of one program. The step's other way works for any number. */
static bool can_take_slurms_pmi(void)
{
    struct pollfd server = {.fd = number_in("PMI_FD")};
    struct stat file;
    return fstat(server.fd, &file) == 0 && S_ISSOCK(file.st_mode) && poll(&server, 1, 0) == 0 &&
           !ism_mpi_is_linked();
}

static const char *count_of_unusable(void)
{
    static const char *const counts[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"};
    for (size_t i = 0; i < ISM_COUNT_OF(counts); i++)
        if (is_set(counts[i]))
            return counts[i];
    return NULL;
}

/* torchrun runs under all the others, and any mpiexec under srun. */
enum ism_launcher ism_launcher_find(bool started_by_pe)
{
    if (getenv("TORCHELASTIC_RUN_ID") != NULL && is_set("WORLD_SIZE"))
        return unless_alone(ISM_LAUNCHER_TORCHRUN, "WORLD_SIZE");
    if (is_under_hydra())
        return unless_alone(ISM_LAUNCHER_PMI, "PMI_SIZE");
    if (is_set("PMIX_RANK"))
        return ISM_LAUNCHER_PMIX;
    const char *count = count_of_unusable();
    const bool step_is_innermost =
        is_set("SLURM_STEP_NUM_TASKS") && !is_set("PMI_PORT") &&
        (count == NULL || number_in(count) == number_in("SLURM_STEP_NUM_TASKS"));
    if (step_is_innermost && is_in_step())
        return unless_alone(can_take_slurms_pmi() ? ISM_LAUNCHER_PMI : ISM_LAUNCHER_SRUN,
                            "SLURM_STEP_NUM_TASKS");
    if (step_is_innermost && was_typed_in_step())
        return ISM_LAUNCHER_NONE;
    if (has_pmi())
        return unless_alone(ISM_LAUNCHER_PMI, "PMI_SIZE");
    if (has_torch_variables() && !started_by_pe)
        return unless_alone(ISM_LAUNCHER_TORCHRUN, "WORLD_SIZE");
    return count != NULL && number_in(count) > 1 ? ISM_LAUNCHER_UNUSABLE : ISM_LAUNCHER_NONE;
}

/* `names` ends with NULL. */
static uint64_t digest_of(const char *const *names)
{
    uint64_t digest = 0;
    for (; *names != NULL; names++) {
        const char *value = value_of(*names);
        digest = ism_digest_bytes(digest, value, strlen(value) + 1);
    }
    return digest;
}

uint64_t ism_launcher_identity(enum ism_launcher launcher)
{
    static const char *const of_torchrun[] = {"TORCHELASTIC_RUN_ID", "MASTER_PORT", "RANK", NULL};
    static const char *const of_others[] = {
        "PMIX_NAMESPACE", "PMIX_RANK",    "PMI_FD",        "PMI_RANK",     "PMI_SIZE", "PMI_PORT",
        "PMI_ID",         "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_PROCID", NULL};
    const bool torchrun = launcher == ISM_LAUNCHER_TORCHRUN && is_set("TORCHELASTIC_RUN_ID");
    return digest_of(torchrun ? of_torchrun : of_others);
}

void ism_launcher_check_alone(void)
{
    if (was_typed_in_step() && number_in("SLURM_STEP_NUM_TASKS") > 1)
        ism_log(ISM_LOG_WARN, "this program was started from the shell of `srun --pty`, so it is "
                              "a job of one PE; start several with srun or oshrun");
}

enum ism_status ism_launcher_explain_unusable(void)
{
    const char *count = count_of_unusable();
    return ism_error(ISM_ERR_UNSUPPORTED,
                     "cannot start the job: %s=%d, but the launcher offers neither PMIx nor PMI; "
                     "turn one of them on, or set ISOMEM_PE, ISOMEM_NPES and SHMEM_UID_SESSION_ID. "
                     "" SEPARATE_JOBS,
                     count, number_in(count));
}

enum ism_status ism_launcher_timed_out(void)
{
    return ism_error(ISM_ERR_TIMEOUT,
                     "cannot start the job: not all of the launcher's processes reached init in "
                     "time, and one may have exited; make all of them call it, or raise "
                     "ISOMEM_CONNECT_SECONDS. " SEPARATE_JOBS);
}

bool ism_launcher_has_one_host(enum ism_launcher launcher, int n_pes)
{
    if (launcher == ISM_LAUNCHER_TORCHRUN)
        return number_in("LOCAL_WORLD_SIZE") == n_pes;
    if (is_under_hydra())
        return number_in("MPI_LOCALNRANKS") == n_pes;
    return number_in("SLURM_STEP_NUM_NODES") == 1 && number_in("SLURM_STEP_NUM_TASKS") == n_pes;
}

static enum ism_status refuse(const char *name, const char *expected)
{
    return ism_error(ISM_ERR_INVALID,
                     "cannot start the job: the launcher's variable %s is \"%s\", not %s; pass it "
                     "on to the program unchanged. " SEPARATE_JOBS,
                     name, value_of(name), expected);
}

/* Of a list such as "rack[2-3]node[07,09],login", that is rack2node07. */
static void add_first_node(struct ism_text *name, const char *list)
{
    while (*list != '\0' && *list != ',') {
        const bool range = *list == '[';
        const size_t length = range ? strcspn(++list, "-,]") : strcspn(list, "[,");
        ism_text_add(name, "%.*s", (int)length, list);
        list += range ? strcspn(list, "]") : length;
        list += range && *list == ']';
    }
}

enum ism_status ism_task_read(enum ism_launcher launcher, struct ism_task *task)
{
    /* A restart of torchrun's workers is not counted alike on all hosts, so it plays no part. */
    static const char *const torchrun_job[] = {"TORCHELASTIC_RUN_ID", "MASTER_PORT", NULL};
    static const char *const srun_job[] = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID",
                                           NULL};
    const bool srun = launcher == ISM_LAUNCHER_SRUN;
    const char *rank = srun ? "SLURM_PROCID" : "RANK";
    const char *count = srun ? "SLURM_STEP_NUM_TASKS" : "WORLD_SIZE";
    *task = (struct ism_task){.pe = number_in(rank),
                              .n_pes = number_in(count),
                              .source = srun ? "SLURM_STEP_NODELIST" : "MASTER_ADDR",
                              .job = digest_of(srun ? srun_job : torchrun_job)};
    if (task->n_pes < 1)
        return refuse(count, "a number of tasks");
    if (task->pe < 0 || task->pe >= task->n_pes)
        return refuse(rank, "the number of one of the tasks");
    task->one_host = ism_launcher_has_one_host(launcher, task->n_pes);
    if (!task->one_host && !is_set(task->source))
        return refuse(task->source, "the name of a host");

    struct ism_text host = ism_text_over(task->first_host, sizeof task->first_host);
    if (task->one_host)
        ism_text_add(&host, "127.0.0.1");
    else if (srun)
        add_first_node(&host, value_of(task->source));
    else
        ism_text_add(&host, "%s", value_of(task->source));
    /* With --distribution=arbitrary, task 0 need not be on the first node. */
    task->is_first = srun && is_set("SLURM_NODEID") && is_set("SLURM_LOCALID")
                         ? number_in("SLURM_NODEID") == 0 && number_in("SLURM_LOCALID") == 0
                         : task->pe == 0;
    return ISM_OK;
}
