/* MPI and isomem in one program. The argument says who starts first, and how isomem does. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bootstrap/bootstrap.h"
#include "support/check.h"

/* isomem knows the MPICH family by this text. */
__attribute__((visibility("default"))) int MPI_Get_library_version(char *version, int *resultlen)
{
    const char *other = getenv("MPI_POSES_AS");
    if (other == NULL)
        return PMPI_Get_library_version(version, resultlen);
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", other);
    return MPI_SUCCESS;
}

static struct ism_control *start(struct ism_boot_config config)
{
    static struct ism_settings settings;
    struct ism_control *control = NULL;
    CHECK_EQUAL(ism_settings_read(&settings), ISM_OK);
    CHECK_EQUAL(ism_boot_open(&config, &settings, &control), ISM_OK);
    ism_control_watch(control, NULL, NULL);
    return control;
}

static void compare(struct ism_control *control, MPI_Comm comm)
{
    int rank = -1;
    int size = -1;
    int world_rank = -1;
    int by_mpi[8] = {0};
    int by_isomem[8] = {0};
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    CHECK_EQUAL(ism_control_pe(control), rank);
    CHECK_EQUAL(ism_control_n_pes(control), size);
    CHECK(size <= 8);
    MPI_Allgather(&world_rank, 1, MPI_INT, by_mpi, 1, MPI_INT, comm);
    CHECK_EQUAL(ism_control_allgather(control, &world_rank, sizeof world_rank, by_isomem), ISM_OK);
    CHECK(memcmp(by_mpi, by_isomem, sizeof by_mpi) == 0);
    printf("PE %d of %d agrees\n", rank, size);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    const struct ism_boot_config automatic = {.method = ISM_BOOT_AUTO};
    if (strcmp(argv[1], "isomem_first") == 0) {
        struct ism_control *control = start(automatic);
        MPI_Init(NULL, NULL);
        compare(control, MPI_COMM_WORLD);
        MPI_Finalize();
        CHECK_EQUAL(ism_control_close(control), ISM_OK);
    } else if (strcmp(argv[1], "through_mpi") == 0) { /* which isomem starts and ends */
        struct ism_control *control = start((struct ism_boot_config){.method = ISM_BOOT_MPI});
        compare(control, MPI_COMM_WORLD);
        CHECK_EQUAL(ism_control_close(control), ISM_OK);
    } else {
        int rank = 0;
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm comm = MPI_COMM_WORLD;
        const bool halves = strcmp(argv[1], "halves") == 0;
        if (halves)
            MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
        struct ism_control *control =
            start(halves ? (struct ism_boot_config){.method = ISM_BOOT_MPI, .mpi_comm = &comm}
                         : automatic);
        compare(control, comm);
        CHECK_EQUAL(ism_control_close(control), ISM_OK);
        MPI_Finalize();
    }
    return 0;
}
