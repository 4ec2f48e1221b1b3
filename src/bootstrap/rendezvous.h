/* The hub as a thread of PE 0, for a job that meets over TCP. */
#ifndef ISM_BOOTSTRAP_RENDEZVOUS_H
#define ISM_BOOTSTRAP_RENDEZVOUS_H

#include "bootstrap/rendezvous_info.h"

struct ism_rendezvous;

/* Takes over the rendezvous info's listener; the rendezvous info must outlive it. Yields PE 0's own
 * framed socket. */
enum ism_status ism_rendezvous_start(struct ism_rendezvous_info *info,
                                     const struct ism_hello *hello,
                                     struct ism_framed_socket *socket,
                                     struct ism_rendezvous **result);

/* Waits until the job is over and the PEs are told. Any thread may call it, any number of times. */
void ism_rendezvous_await(struct ism_rendezvous *rendezvous);

/* PE 0's framed socket must be closed, or the job over. */
void ism_rendezvous_free(struct ism_rendezvous *rendezvous);

#endif
