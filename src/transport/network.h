/* The network transport: one table of operations, and the links behind it.
 *
 * All operations are thread-safe and complete while the target computes or sleeps. Arguments have
 * been checked by the router; the receiver checks them again. Traffic moves off a failed link, and
 * a lost peer ends the job. So an operation fails only for a peer of another version, a cancelled
 * wait, or a named link that does not exist or has failed. If that link fails later, the next quiet
 * does. */
#ifndef ISM_TRANSPORT_NETWORK_H
#define ISM_TRANSPORT_NETWORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/atomic.h"
#include "base/settings.h"
#include "base/status.h"
#include "base/text.h"
#include "base/wait.h"
#include "control/control.h"

enum {
    ISM_MAX_LINKS = 8,
    ISM_MAX_REGIONS = 65536,
    ISM_SHARED_REGIONS = 3,   /* the first regions are whole pages of shared mappings */
    ISM_CLOSING_BARRIERS = 2, /* of the control channel, in ism_network_ops.close */
    ISM_ALL_PES = -1
};

/* A place in a PE's memory, in terms that hold on every host. */
struct ism_place {
    uint64_t offset : 48;
    uint64_t region : 16;
};

static inline struct ism_place ism_place_at(unsigned region, size_t offset)
{
    return (struct ism_place){.offset = offset & 0xffffffffffffU, .region = region & 0xffffU};
}

static inline struct ism_place ism_place_plus(struct ism_place place, size_t bytes)
{
    return ism_place_at(place.region, (size_t)place.offset + bytes);
}

/* Memory of one process, and whether peers may write it. */
struct ism_span {
    char *base;
    size_t size;
    bool writable;
};

/* Who asks for an operation, and how. It is passed in two registers. */
struct ism_call {
    const char *name; /* the public routine, for messages */
    int pe;           /* the target, in the job's numbering */
    bool nonblocking; /* buffers stay in use until a quiet */
    bool by_network;  /* even to a PE that is mapped, where the job has a network */
    bool on_link;     /* on `link` alone, rather than the best link or split over all */
    uint8_t link;
};

enum ism_link_state {
    ISM_LINK_UP,
    ISM_LINK_DOWN,
    ISM_LINK_RETURNING /* it is being tested, and carries nothing yet */
};

struct ism_link_info {
    char device[64];
    bool rdma;
    enum ism_link_state state;
    struct sockaddr_storage address; /* of an IP device */
    double share;                    /* of a large transfer to that peer, from 0 to 1 */
    uint64_t bytes_put;              /* payload that this PE sent to that peer on this link */
    uint64_t bytes_got;              /* and fetched from it */
};

/* A received message. It belongs to the receiver until ism_network_ops.discard. */
struct ism_message {
    const void *data; /* aligned to 16 bytes */
    size_t size;
};

struct ism_network {
    const struct ism_network_ops *ops;
};

struct ism_network_ops {
    /* Lets peers reach `memory` as `region`. Calling it again with the same base
     * and a greater size adds a segment; a transfer may span segments. Not collective. Can fail. */
    enum ism_status (*expose)(struct ism_network *network, unsigned region, struct ism_span memory);

    /* A blocking put returns when `source` can be reused, a blocking get when `dest` is filled. */
    enum ism_status (*put)(struct ism_network *network, struct ism_call call, struct ism_place dest,
                           const void *source, size_t size);
    enum ism_status (*get)(struct ism_network *network, struct ism_call call, void *dest,
                           struct ism_place source, size_t size);

    /* `fetched` receives the old value in atomic->width bytes; NULL fetches nothing. */
    enum ism_status (*atomic)(struct ism_network *network, struct ism_call call,
                              struct ism_place target, const struct ism_atomic *atomic,
                              void *fetched);

    /* A put, and then an atomic that the target sees only after that data. */
    enum ism_status (*put_signal)(struct ism_network *network, struct ism_call call,
                                  struct ism_place dest, const void *source, size_t size,
                                  struct ism_place signal, const struct ism_atomic *update);

    /* Earlier puts and atomics reach each PE before later ones do. */
    enum ism_status (*fence)(struct ism_network *network, const char *call);

    /* Completes all earlier operations to call.pe, which may be ISM_ALL_PES. */
    enum ism_status (*quiet)(struct ism_network *network, struct ism_call call);

    /* For exit handlers. False, with a warning, if a quiet would never start, as when a signal
     * handler has interrupted an operation and called exit. */
    bool (*can_quiet)(struct ism_network *network);

    /* Messages for collectives and channels. One leaves at once, is copied or sent before the call
     * returns, and arrives after the sender's earlier puts to that PE. Those with the same sender
     * and key arrive in order. A quiet does not wait for them. At most 1 MiB. The call waits while
     * that PE leaves 8 MiB of them unclaimed, unless it asks for one that has not come. */
    enum ism_status (*send)(struct ism_network *network, struct ism_call call, uint64_t key,
                            const void *data, size_t size);
    /* The next message from `pe` under `key`, or NULL. Call it inside a wait, which polls. */
    struct ism_message *(*receive)(struct ism_network *network, int pe, uint64_t key);
    void (*discard)(struct ism_network *network, struct ism_message *message);

    /* For struct ism_waits. Polling also sends waiting batches. Whoever handles incoming data rings
     * the PE's bell. */
    bool (*poll)(void *network);
    void (*release)(void *network);
    void (*leave)(void *network);

    /* Fills up to ISM_MAX_LINKS entries, and returns their number. Opens no connection. */
    size_t (*links)(struct ism_network *network, int pe, struct ism_link_info *links);

    /* Adds the outstanding operations per peer to a report. Never waits for long. */
    void (*describe)(struct ism_network *network, struct ism_text *text);

    /* Collective after a quiet and a barrier, unless `abandon` gives up a failed start. */
    void (*close)(struct ism_network *network, bool abandon);
};

/* What a PE publishes for the others. The core copies these values to every host: the address once
 * the network is open, and the keys of a symmetric region after it has grown. */
#define ISM_WORKER_ADDRESS_KEY "net.address"
#define ISM_REGION_KEYS_FORMAT "net.keys.%u"

/* All of them outlive the network. */
struct ism_network_config {
    struct ism_control *control;
    const struct ism_settings *settings;
    struct ism_waits *waits;
    const struct ism_reach *reach; /* NULL or empty on one machine */
    bool cann_classes; /* RoCE takes CANN's traffic class and service level, even if not set */
    unsigned private_regions; /* a bit for each of the first regions that may not be shared */
};

/* False if the library was built without UCX. */
bool ism_network_is_built_in(void);

/* Every PE of the job calls it. Loads UCX and opens the links; connections open on first use. */
enum ism_status ism_network_open(const struct ism_network_config *config,
                                 struct ism_network **network);

#endif
