/* Start through the MPI library that the program is linked to. No header of MPI is used, so that
 * one build serves Open MPI, whose handles are addresses, and the MPICH family, whose are ints. */
#include "bootstrap/foreign.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/at_exit.h"
#include "base/dynamic.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/numbers.h"
#include "bootstrap/rendezvous_info.h"

enum {
    MPICH_COMM_WORLD = 0x44000000,
    MPICH_BYTE = 0x4c00010d,
    VERSION_TEXT_MAX = 8192 /* MPICH's; Open MPI's is shorter */
};

/* Either kind of handle travels in one register, in all the calling conventions that we run on. */
typedef uintptr_t handle;

struct mpi {
    int (*Initialized)(int *flag);
    int (*Finalized)(int *flag);
    int (*Init)(int *argc, char ***argv);
    int (*Finalize)(void);
    int (*Get_library_version)(char *text, int *length);
    int (*Comm_rank)(handle comm, int *rank);
    int (*Comm_size)(handle comm, int *size);
    int (*Bcast)(void *data, int count, handle type, int root, handle comm);
    int (*Allgather)(const void *mine, int count, handle type, void *all, int all_count,
                     handle all_type, handle comm);
    handle comm;
    handle byte;
};

static pid_t initialised_by;
static atomic_int n_open_clients;

void ism_mpi_count_client(int change)
{
    n_open_clients += change;
}

static bool find(const struct ism_symbol *symbols, struct mpi *mpi)
{
    return ism_library_load(&(struct ism_library){.symbols = symbols, .table = mpi}, NULL) ==
           ISM_OK;
}

static bool find_functions(struct mpi *mpi)
{
#define SYMBOL(name) {"MPI_" #name, offsetof(struct mpi, name)},
    static const struct ism_symbol symbols[] = {SYMBOL(Initialized) SYMBOL(Finalized) SYMBOL(Init)
                                                    SYMBOL(Finalize) SYMBOL(Get_library_version)
                                                        SYMBOL(Comm_rank) SYMBOL(Comm_size)
                                                            SYMBOL(Bcast) SYMBOL(Allgather){0}};
    return find(symbols, mpi);
}

bool ism_mpi_is_linked(void)
{
    struct mpi mpi;
    return find_functions(&mpi);
}

bool ism_mpi_was_started(void)
{
    struct mpi mpi;
    int flag = 0;
    return find_functions(&mpi) && mpi.Initialized(&flag) == 0 && flag;
}

/* MVAPICH, Intel MPI and Cray's MPICH keep MPICH's binary interface. */
static bool is_of_mpich_family(const char *version)
{
    return strstr(version, "MPICH") != NULL || strstr(version, "MVAPICH") != NULL ||
           strstr(version, "Intel") != NULL;
}

static enum ism_status find_handles(struct mpi *mpi, const void *comm)
{
    static const struct ism_symbol open_mpi[] = {
        {"ompi_mpi_comm_world", offsetof(struct mpi, comm)},
        {"ompi_mpi_byte", offsetof(struct mpi, byte)},
        {0}};
    if (find(open_mpi, mpi)) {
        if (comm != NULL)
            memcpy(&mpi->comm, comm, sizeof mpi->comm);
        return ISM_OK;
    }
    char version[VERSION_TEXT_MAX + 1] = "";
    int length;
    mpi->Get_library_version(version, &length);
    if (!is_of_mpich_family(version))
        return ism_error(ISM_ERR_UNSUPPORTED,
                         "the program's MPI, \"%.*s\", is neither Open MPI nor of the MPICH "
                         "family; broadcast a unique id with it instead",
                         (int)ism_min(strcspn(version, "\n"), 80), version);
    uint32_t number = MPICH_COMM_WORLD;
    if (comm != NULL)
        memcpy(&number, comm, sizeof number);
    mpi->comm = number;
    mpi->byte = MPICH_BYTE;
    return ISM_OK;
}

/* Not after a failure or with a job still running: MPI would wait for PEs that wait for us. */
static void finalize_at_exit(int status, void *unused)
{
    (void)unused;
    struct mpi mpi;
    int finalized = 1;
    if (status == 0 && n_open_clients == 0 && initialised_by == getpid() && find_functions(&mpi) &&
        mpi.Finalized(&finalized) == 0 && !finalized)
        mpi.Finalize();
}

static enum ism_status check(int result, const char *call)
{
    return result == 0 ? ISM_OK
                       : ism_error(ISM_ERR_PEER,
                                   "cannot start the job: %s failed with code %d; check the "
                                   "communicator",
                                   call, result);
}

static enum ism_status initialise(const struct mpi *mpi)
{
    int flag = 0;
    if (mpi->Finalized(&flag) == 0 && flag)
        return ism_error(ISM_ERR_INVALID,
                         "cannot start a job through MPI after MPI_Finalize; finalize MPI last");
    if (mpi->Initialized(&flag) == 0 && flag)
        return ISM_OK;
    const enum ism_status status = check(mpi->Init(NULL, NULL), "MPI_Init");
    if (status == ISM_OK) {
        initialised_by = getpid();
        ism_at_exit(finalize_at_exit);
    }
    return status;
}

static enum ism_status is_on_one_host(const struct mpi *mpi, int n_pes, bool *one_host)
{
    const uint64_t mine = ism_namespace_identity();
    uint64_t *all = calloc((size_t)n_pes, sizeof *all);
    if (all == NULL)
        return ism_memory_error("the list of the job's hosts");
    const enum ism_status status =
        check(mpi->Allgather(&mine, sizeof mine, mpi->byte, all, sizeof mine, mpi->byte, mpi->comm),
              "MPI_Allgather");
    *one_host = true;
    for (int pe = 0; pe < n_pes; pe++)
        *one_host = *one_host && all[pe] == mine;
    free(all);
    return status;
}

static enum ism_status share_id(const struct mpi *mpi, const struct ism_settings *settings,
                                struct ism_introduction *introduction)
{
    struct ism_unique_id *id = &introduction->id;
    bool one_host;
    enum ism_status status = is_on_one_host(mpi, introduction->n_pes, &one_host);
    if (status != ISM_OK)
        return status;
    const enum ism_status listening =
        introduction->pe == 0 ? ism_unique_id_create_for(settings, one_host, id) : ISM_OK;
    status = check(mpi->Bcast(id, sizeof *id, mpi->byte, 0, mpi->comm), "MPI_Bcast");
    if (status == ISM_OK && !ism_unique_id_is_valid(id))
        status = ISM_ERR_PEER; /* PE 0 has said why */
    return listening != ISM_OK ? listening : status;
}

enum ism_status ism_mpi_introduce(const struct ism_settings *settings, const void *comm,
                                  struct ism_introduction *introduction)
{
    struct mpi mpi;
    if (!find_functions(&mpi))
        return ism_error(ISM_ERR_UNSUPPORTED,
                         "a start through MPI was asked for, but the program has no MPI library; "
                         "link it to one (with -Wl,--no-as-needed if it calls none of MPI itself)");
    *introduction = (struct ism_introduction){0};
    enum ism_status status = find_handles(&mpi, comm);
    if (status == ISM_OK)
        status = initialise(&mpi);
    if (status == ISM_OK)
        status = check(mpi.Comm_rank(mpi.comm, &introduction->pe), "MPI_Comm_rank");
    if (status == ISM_OK)
        status = check(mpi.Comm_size(mpi.comm, &introduction->n_pes), "MPI_Comm_size");
    if (status != ISM_OK || introduction->n_pes == 1)
        return status;
    ism_log_set_pe(introduction->pe);
    return share_id(&mpi, settings, introduction);
}
