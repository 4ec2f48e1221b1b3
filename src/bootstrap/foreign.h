/* Other launchers and libraries, which tell a PE its number and carry PE 0's unique id to it. */
#ifndef ISM_BOOTSTRAP_FOREIGN_H
#define ISM_BOOTSTRAP_FOREIGN_H

#include "bootstrap/bootstrap.h"
#include "bootstrap/task.h"

struct ism_introduction {
    int pe;
    int n_pes;
    struct ism_unique_id id; /* not set in a job of one PE */
};

/* These are collective, and fail on all PEs if PE 0 cannot listen. */
enum ism_status ism_pmix_introduce(const struct ism_settings *settings, uint64_t timeout,
                                   struct ism_introduction *introduction);
enum ism_status ism_pmi_introduce(const struct ism_settings *settings, uint64_t timeout,
                                  struct ism_introduction *introduction);
enum ism_status ism_mpi_introduce(const struct ism_settings *settings, const void *comm,
                                  struct ism_introduction *introduction);

/* For the short job in which the tasks of srun or torchrun find each other: where it meets, and
 * what it does once `control` is open. The second closes `control`. */
struct ism_rendezvous_info;
enum ism_status ism_search_plan(const struct ism_task *task, struct ism_rendezvous_info *info);
enum ism_status ism_search_introduce(struct ism_control *control, const struct ism_task *task,
                                     const struct ism_settings *settings,
                                     struct ism_introduction *introduction);

bool ism_mpi_is_linked(void);

/* Also true after MPI_Finalize. */
bool ism_mpi_was_started(void);

/* An MPI that was initialised here is finalized at exit, if the count of channels is back at 0. */
void ism_mpi_count_client(int change);

/* Loads PMIx without contacting a launcher. */
enum ism_status ism_pmix_load(const char **version);

#endif
