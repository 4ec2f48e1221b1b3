/* Other launchers and libraries, which tell a PE its number and carry PE 0's unique id to it. */
#ifndef ISM_BOOTSTRAP_FOREIGN_H
#define ISM_BOOTSTRAP_FOREIGN_H

#include "bootstrap/bootstrap.h"

struct ism_introduction {
    int pe;
    int n_pes;
    struct ism_unique_id id; /* not set in a job of one PE */
};

/* Both are collective, and fail on all PEs if PE 0 cannot listen. */
enum ism_status ism_pmix_introduce(const struct ism_settings *settings, uint64_t timeout,
                                   struct ism_introduction *introduction);
enum ism_status ism_mpi_introduce(const struct ism_settings *settings, const void *comm,
                                  struct ism_introduction *introduction);

/* An MPI that was initialised here is finalized at exit, if the count of channels is back at 0. */
void ism_mpi_count_client(int change);

/* Loads PMIx without contacting a launcher. */
enum ism_status ism_pmix_load(const char **version);

#endif
