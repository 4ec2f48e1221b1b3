/* UCX, opened at run time, and the defaults that we give it. */
#ifndef ISM_TRANSPORT_UCX_LIBRARY_H
#define ISM_TRANSPORT_UCX_LIBRARY_H

#include <ucp/api/ucp.h>
/* In recent versions this header uses two keywords that strict C11 lacks. */
#define asm __asm__
#define typeof __typeof__
#include <ucs/debug/log_def.h>
#undef asm
#undef typeof

#include "base/compiler.h"
#include "base/dynamic.h"
#include "transport/devices.h"

/* clang-format off */
#define ISM_UCX_FUNCTIONS(X) \
    X(ucp_am_send_nbx) X(ucp_cleanup) X(ucp_config_modify) X(ucp_config_read) \
    X(ucp_config_release) X(ucp_ep_close_nbx) X(ucp_ep_create) X(ucp_ep_flush_nbx) \
    X(ucp_ep_rkey_unpack) X(ucp_get_version) \
    X(ucp_get_nbx) X(ucp_get_version_string) X(ucp_init_version) X(ucp_mem_map) X(ucp_mem_unmap) \
    X(ucp_put_nbx) X(ucp_request_free) X(ucp_rkey_buffer_release) X(ucp_rkey_destroy) \
    X(ucp_rkey_pack) X(ucp_worker_arm) X(ucp_worker_create) X(ucp_worker_destroy) \
    X(ucp_worker_get_address) X(ucp_worker_get_efd) X(ucp_worker_progress) \
    X(ucp_worker_release_address) X(ucp_worker_set_am_recv_handler) X(ucs_status_string) \
    X(ucs_log_push_handler)
/* clang-format on */

/* Valid after ism_ucx_load. */
extern ISM_HIDDEN struct ism_ucx {
    ISM_UCX_FUNCTIONS(ISM_FUNCTION_FIELD)

} ism_ucx;

/* The most data in one packet: what UCX sends as one fragment. The kernel moves TCP in buffers of
 * a little under 64 KiB. A packet fills three, and leaves no scrap that would cost a fourth. */
enum {
    ISM_TCP_PACKET = 190 << 10,
    ISM_RDMA_PACKET = 8000
};

/* UCX 1.13 would register the local buffer of every read and write anew, so there it copies. */
bool ism_ucx_uses_registrations(void);

/* Once a packet has to wait inside UCX 1.13, or is large, it starts a handshake, and it aborts the
 * process if a TCP connection fails while the answer waits. It starts none while it can take every
 * packet whole and at once. That is what this says, unless the user's variables rule it out. */
bool ism_ucx_must_not_queue(void);

struct ism_ucx_options {
    const struct ism_settings *settings;
    size_t n_pes;
    unsigned receive_buffers;
    bool cann_classes;
    bool fails_over;   /* another link can take over, so this one should give up soon */
    bool never_queues; /* see ism_ucx_must_not_queue */
};

/* A context that sees `device` alone, and its worker. Logs nothing; leaves nothing if it fails. */
ucs_status_t ism_ucx_start(const struct ism_ucx_options *options, const struct ism_device *device,
                           ucp_context_h *context, ucp_worker_h *worker);

#endif
