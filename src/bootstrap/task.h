/* What a launcher other than oshrun tells a process through the environment. */
#ifndef ISM_BOOTSTRAP_TASK_H
#define ISM_BOOTSTRAP_TASK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

enum ism_launcher {
    ISM_LAUNCHER_NONE, /* also one that has started only this process */
    ISM_LAUNCHER_PMIX,
    ISM_LAUNCHER_PMI,
    ISM_LAUNCHER_SRUN, /* without either of those */
    ISM_LAUNCHER_TORCHRUN,
    ISM_LAUNCHER_UNUSABLE /* it has started several processes, and gives them no way to meet */
};

/* The innermost one, if launchers are nested. `started_by_pe` says that the environment comes from
 * a PE, which may have set variables for other libraries. */
enum ism_launcher ism_launcher_find(bool started_by_pe);

/* Differs between this task and the tasks of a launcher that it starts. */
uint64_t ism_launcher_identity(enum ism_launcher launcher);

/* Warns if this process runs alone although its shell belongs to a step of several tasks. */
void ism_launcher_check_alone(void);

/* Logs why the tasks of ISM_LAUNCHER_UNUSABLE cannot meet. */
enum ism_status ism_launcher_explain_unusable(void);

/* Logs that the launcher's barrier has not ended in time. */
enum ism_status ism_launcher_timed_out(void);

/* Whether the launcher says that all of its `n_pes` tasks are on this host. */
bool ism_launcher_has_one_host(enum ism_launcher launcher, int n_pes);

/* A task of srun or torchrun. These launchers carry no message for us, but name a host. */
struct ism_task {
    int pe;
    int n_pes;
    bool one_host;
    bool is_first;        /* it is the one task that listens, on the first host */
    char first_host[256]; /* a name or an IP address */
    const char *source;   /* the variable that names that host */
    uint64_t job;         /* equal for these tasks, and for no others */
};

enum ism_status ism_task_read(enum ism_launcher launcher, struct ism_task *task);

#endif
