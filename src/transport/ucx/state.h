/* The state of the UCX transport. One lock guards all of it, and UCX too, unless a field is atomic.
 *
 * A link is a local device with its own UCX worker. An endpoint is a link's connection to one peer:
 * an ordered stream of packets, which the peer applies in order and acknowledges when asked. */
#ifndef ISM_TRANSPORT_UCX_STATE_H
#define ISM_TRANSPORT_UCX_STATE_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "transport/devices.h"
#include "transport/network.h"
#include "transport/ucx/library.h"
#include "transport/ucx/packet_format.h"

enum {
    ISM_WINDOW = 4 << 20,          /* bytes that an endpoint has on their way, in each direction */
    ISM_MAX_FETCHES = 8192,        /* unanswered on an endpoint */
    ISM_MAX_TRANSFERS = 64,        /* unfinished, to one peer */
    ISM_MAX_BACKLOG = 256,         /* packets that UCX holds; past it each endpoint may have one */
    ISM_MAX_HELD = 256,            /* endpoints with a batch that waits for more */
    ISM_UNCLAIMED_LIMIT = 8 << 20, /* cost of the messages that a peer has not claimed */
    ISM_BATCH = 64 << 10,
    ISM_TRANSFER_BIT = 1 << ISM_MAX_LINKS /* beside one bit per endpoint, in a set of paths */
};

struct ism_link {
    struct ism_net *net;
    unsigned index;
    struct ism_device device;
    unsigned weight; /* 0: follow the measured rate */
    size_t packet_max;
    size_t batch_max;
    size_t small_max; /* a payload up to this size is copied into a batch */
    bool cannot_pin;  /* registering a private buffer has failed */

    ucp_context_h context;
    ucp_worker_h worker; /* NULL: left out */
    int event_fd;
    ucp_address_t *address;
    size_t address_size;
};

struct ism_packet {
    struct ism_packet *next;
    struct ism_endpoint *endpoint;
    struct ism_transfer *transfer; /* whose buffer it reads */
    const void *data;
    size_t size;
    size_t header_size;
    struct {
        struct ism_packet_header common;
        struct ism_head head;
    } header;
    char batch[]; /* ISM_BATCH bytes, if `data` points here */
};

/* The rate that an endpoint delivers in one direction while it is kept busy. */
struct ism_meter {
    size_t pending;
    uint64_t since;
    double bytes;
    double nanoseconds;
    double turn;      /* bytes per weight that it has been given, beyond the first endpoint */
    bool passed_over; /* by the latest transfer, so far */
};

enum ism_direction {
    ISM_OUTWARD,
    ISM_INWARD
};

struct ism_fetch {
    void *dest;
    size_t size;
    struct ism_transfer *transfer;
};

struct ism_endpoint {
    char *cursor; /* the free part of the open batch; both NULL without one */
    char *limit;
    uint64_t bytes_put;
    uint64_t bytes_got;
    struct ism_packet *batch;
    struct ism_link *link;
    struct ism_peer *peer;
    unsigned remote_link; /* the peer's index of the link that this one pairs with */
    ucp_ep_h ucp_ep;
    const void
        *address; /* inside the peer's worker address; NULL if the link is down at either end */

    /* Positions in the outgoing stream. */
    uint64_t sent;
    uint64_t acked;
    uint64_t asked;    /* an acknowledgement of this much is on its way */
    uint64_t written;  /* the end of the last put or atomic */
    bool batch_writes; /* the open batch holds one */
    bool wants_ack;    /* the next packet asks for one */
    bool owes_header;  /* the peer waits for our acknowledgement or credit */
    bool introduced;
    unsigned backlog; /* packets that UCX has not finished with */
    bool deferred;    /* a flush waits for the backlog */
    bool is_due;
    bool is_held;
    struct ism_endpoint *next_due;
    struct ism_endpoint *next_held;

    uint64_t received;
    struct ism_early_packet *early; /* arrived ahead of their turn */
    size_t early_bytes;

    struct ism_fetch *fetches; /* a ring, indexed by the next two counts */
    size_t fetch_capacity;
    uint64_t fetches_sent;
    uint64_t fetches_done;
    size_t awaited;         /* bytes of their replies */
    size_t zero_copy_bytes; /* bytes in unfinished RDMA reads and writes */

    struct ism_meter meters[2];
    uint64_t acked_at_watch;
    unsigned silent_watches;
};

struct ism_tagged_message {
    struct ism_message message;
    struct ism_tagged_message *next;
    uint64_t key;
    uint64_t number;
    size_t missing;
    alignas(16) char data[];
};

struct ism_message_queue {
    uint64_t numbered; /* outgoing */
    uint64_t spent;
    uint64_t credit;

    struct ism_tagged_message *first; /* incoming, by number */
    struct ism_tagged_message *last;
    uint64_t known; /* a part of every message below this number has arrived */
    uint64_t arrived;
    uint64_t claimed;
    uint64_t granted;
    uint64_t announced;
};

struct ism_peer {
    /* Set while a small put or atomic needs nothing but room in this endpoint's open batch. */
    struct ism_endpoint *fast_path;
    uint64_t fences; /* how many of the network's fences it has noticed */
    unsigned fenced; /* paths that may hold operations from before the last */
    int pe;

    struct ism_worker_address *worker_address;
    unsigned n_usable;
    struct ism_endpoint *usable[ISM_MAX_LINKS];
    struct ism_endpoint *best;

    bool is_busy; /* a quiet has to visit it */
    bool is_pumping;
    uint64_t quiets; /* those up to this number need not */
    struct ism_peer *next;
    struct ism_peer *next_busy;
    struct ism_peer *next_pumping;

    struct ism_transfer *transfers; /* oldest first */
    unsigned n_transfers;
    uint64_t transfers_started;
    struct ism_remote_segment *segments;
    struct ism_message_queue queue;
    struct ism_endpoint endpoints[]; /* by link */
};

/* A large put, get or message, which is cut into pieces as the endpoints have room. */
struct ism_transfer {
    struct ism_head head; /* of the next piece */
    char *local;
    size_t remaining;
    struct ism_endpoint *endpoint; /* NULL: striped */
    bool zero_copy;                /* RDMA links read or write it in place */

    struct ism_peer *peer;
    struct ism_transfer *next;
    uint64_t number;
    unsigned pieces; /* that still use `local` */
};

/* In rising order of how soon the progress thread looks at the state unasked. */
enum ism_alertness {
    ISM_IDLE,
    ISM_WATCHING, /* within a second */
    ISM_TICKING,  /* within a tick */
    ISM_STANDBY,  /* the same, while it leaves the links to a thread that polls */
    ISM_AWAKE
};

struct ism_net {
    struct ism_network base;
    pthread_mutex_t lock;
    struct ism_peer **peers; /* by PE; NULL until first used */
    _Atomic uint64_t fences;
    atomic_bool needs_fences; /* false while all that is outstanding lies in one link's endpoints */
    atomic_uint contenders;   /* threads that wait for the lock */
    atomic_bool has_busy;     /* these two let a quiet or a receive return without it */
    atomic_size_t unclaimed;  /* messages */

    struct ism_network_config config;
    int pe;
    int n_pes;
    unsigned n_links;
    bool has_rdma;
    struct ism_link links[ISM_MAX_LINKS];
    struct ism_worker_address *worker_address;
    size_t worker_address_size;

    struct ism_peer *all;
    struct ism_peer *busy;
    struct ism_peer *pumping; /* with pieces that wait for room */
    uint64_t quiets;

    struct ism_endpoint *due; /* to be flushed before the lock is released */
    struct ism_endpoint *held;
    unsigned n_held;
    struct ism_packet *outgoing; /* sealed, and not yet given to UCX */
    struct ism_packet **outgoing_end;
    unsigned backlog;
    struct ism_packet *spare_batches;
    unsigned n_spare_batches;
    bool expects_more; /* the last lone operation was promptly followed by another call */
    uint64_t lone_at;  /* when that one left */

    struct ism_span *regions;
    size_t n_regions;
    struct ism_segment *segments; /* registered with the RDMA links, newest first */
    pthread_mutex_t expose_lock;  /* taken before `lock` */

    pthread_t thread;
    bool has_thread;
    bool stopping;
    int wake_fd;
    _Atomic enum ism_alertness alertness;
    _Atomic uint64_t polled_at;
    unsigned stolen; /* events that pollers took while the thread listened */

    bool watching; /* something may be unacknowledged */
    bool closing;
    uint64_t watch_at;
    uint64_t fail_at; /* 0: nothing has failed */
    char failure[384];
};

#endif
