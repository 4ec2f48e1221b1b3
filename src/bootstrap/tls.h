/* TLS 1.3 for the framed sockets of a rendezvous, with certificates on both sides. */
#ifndef ISM_BOOTSTRAP_TLS_H
#define ISM_BOOTSTRAP_TLS_H

#include "bootstrap/bootstrap.h"
#include "control/framed_socket.h"

enum {
    ISM_TLS_FIRST_BYTE = 0x16 /* of a handshake; no frame of ours starts with it */
};

struct ism_tls;

/* From `config`, or from the settings if it is NULL. *tls is NULL if they do not ask for TLS. */
enum ism_status ism_tls_create(const struct ism_tls_config *config,
                               const struct ism_settings *settings, struct ism_tls **tls);

/* After the framed sockets that use it are closed. Takes NULL. */
void ism_tls_destroy(struct ism_tls *tls);

/* Puts a fresh framed socket under TLS. The handshake runs inside its first reads and writes. */
bool ism_tls_secure(struct ism_tls *tls, struct ism_framed_socket *socket, bool as_hub);

/* Why TLS failed on a framed socket, or NULL if it did not. */
const char *ism_tls_failure(const struct ism_framed_socket *socket);

/* Whether the handshake cannot go on until the socket takes more. */
bool ism_tls_wants_to_write(const struct ism_framed_socket *socket);

#endif
