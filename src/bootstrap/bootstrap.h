/* How the PEs of a job find their hub. PMIx and MPI only tell them where it is, so every way of
 * starting ends in the same control channel. */
#ifndef ISM_BOOTSTRAP_BOOTSTRAP_H
#define ISM_BOOTSTRAP_BOOTSTRAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/settings.h"
#include "base/status.h"
#include "control/control.h"

enum ism_boot_method {
    ISM_BOOT_AUTO,      /* oshrun, else ISOMEM_PE, else PMIx, else a job of one PE */
    ISM_BOOT_ADDRESS,   /* pe, n_pes and address are given */
    ISM_BOOT_UNIQUE_ID, /* pe, n_pes and unique_id are given */
    ISM_BOOT_MPI        /* the process's own MPI library, initialised here if need be */
};

/* PE 0's address and a secret, as plain bytes that the application distributes. */
struct ism_unique_id {
    unsigned char bytes[124];
};

/* Files are PEM; lists end with NULL. The key is `key_pem` if that is set, else `key_file`. */
struct ism_tls_config {
    const char *certificate_file;
    const char *key_file;
    const char *key_pem;
    const char *key_password;
    const char *const *authority_files;
    const char *const *revocation_files;
    const char *library_directory; /* where OpenSSL is; NULL: the system's */
};

struct ism_boot_config {
    enum ism_boot_method method;
    int pe;
    int n_pes;
    const char *address; /* host:port, optionally after tcp:// or tcp6:// */
    int listen_fd;       /* PE 0's socket, if bound in advance; else 0 */
    const struct ism_unique_id *unique_id;
    const void *mpi_comm;             /* points to an MPI_Comm; NULL: MPI_COMM_WORLD */
    uint64_t connect_time;            /* nanoseconds; 0: ISOMEM_CONNECT_SECONDS */
    const struct ism_tls_config *tls; /* NULL: as the ISOMEM_TLS_ settings say */
    /* For a job beside the process's main one. It leaves the log the PE number that it has, and any
     * PE may have made its unique id. */
    bool background;
};

/* Run on the process that will be PE 0; starts listening at once. */
enum ism_status ism_unique_id_create(const struct ism_settings *settings, struct ism_unique_id *id);
bool ism_unique_id_is_valid(const struct ism_unique_id *id);

/* Checks the form only, without logging or resolving. Writes the port if it is valid. */
bool ism_boot_address_is_valid(const char *address, uint16_t *port);

/* Returns once all PEs have joined, and sets the log's PE number as soon as it is known. From here
 * to ism_control_watch, the loss of a PE makes the calls below fail instead of ending the process.
 */
enum ism_status ism_boot_open(const struct ism_boot_config *config,
                              const struct ism_settings *settings, struct ism_control **control);

#endif
