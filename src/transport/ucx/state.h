/* The state of the UCX transport. One lock guards all of it, and UCX too, unless a field is atomic.
 *
 * A link is a local device with its own UCX worker. An endpoint joins a link to one peer. It has an
 * ordered stream of packets, which the peer applies in order and acknowledges when asked, and a
 * connection. While that is down, another endpoint's connection carries the stream. */
#ifndef ISM_TRANSPORT_UCX_STATE_H
#define ISM_TRANSPORT_UCX_STATE_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <time.h>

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
    ISM_MAX_KEPT = 4096,           /* packets that an endpoint keeps for replay */
    ISM_KEPT_LIMIT = 64 << 20,     /* bytes in all of those; past it each endpoint may add one */
    ISM_ZERO_COPY_MIN = 32 << 10,  /* UCX copies less than this through its own buffers */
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
    size_t small_max;  /* a payload up to this size is copied into a batch */
    bool cannot_pin;   /* registering a private buffer has failed */
    bool never_queues; /* packets that UCX cannot take at once wait in their connection */
    bool is_near;      /* on the NUMA node where this PE runs */
    int probe_target;  /* a socket that holds the port at which peers probe this host; or -1 */
    struct ism_remote_host *hosts;
    unsigned unfinished; /* requests that UCX holds */

    ucp_context_h context;
    ucp_worker_h worker; /* NULL: left out */
    int event_fd;
    ucp_address_t *address;
    size_t address_size;
};

/* Another host's address on a TCP link, from the first time that a PE there was silent. */
struct ism_remote_host {
    struct ism_remote_host *next;
    struct sockaddr_storage address;
    enum {
        ISM_HOST_UNWATCHED,
        ISM_HOST_WATCHED, /* probed while the kernel waits for it in vain */
        ISM_HOST_PROBED
    } attention;       /* for the next tick */
    unsigned silent;   /* ticks */
    bool lost;         /* nothing has got through for long */
    uint64_t heard_at; /* a tick */
    int probes[2];     /* an old one, for a slow path, and the latest; or -1 */
    bool has_sockets;  /* these three are what the latest look at the link's sockets found */
    bool is_awaited;
    bool was_heard;
};

enum ism_buffer_kind {
    ISM_BUFFER_BATCH,
    ISM_BUFFER_LARGE, /* of ISM_TCP_PACKET bytes */
    ISM_BUFFER_EXACT  /* not pooled */
};

struct ism_buffer_pool {
    void *first; /* each holds the address of the next */
    size_t count;
};

struct ism_packet {
    struct ism_packet *next;
    struct ism_endpoint *endpoint; /* whose stream it belongs to */
    struct ism_transfer *transfer; /* whose buffer it reads, until its first sending has ended */
    const void *data;
    size_t size;
    char *buffer; /* its own, if `data` points there */
    enum ism_buffer_kind buffer_kind;

    TAILQ_ENTRY(ism_packet) kept;
    struct ism_transfer *lender;  /* whose buffer it must leave before that transfer ends */
    struct ism_endpoint *carrier; /* whose connection took it last, in this generation: */
    uint32_t generation;
    bool is_kept;
    bool is_leaving; /* queued, or inside UCX */
    bool is_lost;    /* it has to be sent again */

    size_t header_size;
    struct {
        struct ism_packet_header common;
        struct ism_head head;
    } header;
};

/* docs/failover.md gives the states. Times are counted in ticks of the watch. */
struct ism_link_connection {
    ucp_ep_h ucp_ep; /* NULL until it is needed */
    enum ism_link_state state;
    const char *error; /* why it is about to be closed */

    struct ism_packet *first_waiting; /* for UCX to take it, on a link that never queues */
    struct ism_packet *last_waiting;
    bool is_blocked; /* in the network's list */
    struct ism_endpoint *next_blocked;

    uint32_t generation; /* how often either end has given it up */
    uint32_t their_generation;
    uint32_t opened; /* how often we have asked UCX for it */
    uint64_t opened_at;
    bool is_opening;  /* no packet has left since then */
    bool has_stalled; /* the latest attempt was given up, although the host answers */

    uint32_t pinged; /* the numbers of our latest ping, and of the latest that was answered */
    uint32_t answered;
    uint32_t their_ping;
    uint32_t echoed;
    bool wants_ping;
    bool unproven;    /* it has taken something since the latest ping */
    bool heard;       /* since the latest tick */
    bool established; /* in this generation: something has passed */
    bool answers;     /* in this generation: a ping has come back */
    bool interrupted; /* it has gone down, and the peer is still to confirm that */

    unsigned stale;    /* with something unconfirmed, and no progress */
    unsigned silent;   /* with a ping unanswered, and nothing heard */
    unsigned outrun;   /* of those, with the peer heard on another link */
    uint64_t since;    /* when it took its state */
    unsigned failures; /* recent ones while it was up */
    unsigned attempts; /* to connect, since it was last up */
    struct ism_remote_host *host;

    /* For messages, and the limit on an outage. */
    const char *cause;
    unsigned unnoticed; /* from its failure until that was known */
    uint64_t away;      /* since then */
    bool warned;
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
    struct ism_link_connection connection;
    unsigned remote_link; /* the peer's number for its end */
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

    TAILQ_HEAD(ism_packet_list, ism_packet) kept; /* for replay, by position */
    unsigned n_kept;
    unsigned n_lost;
    unsigned unasked;       /* packets since the last that asked for an acknowledgement */
    uint64_t forgotten;     /* the end of the last packet that left and was not kept */
    uint64_t irreplaceable; /* the same, when the connection was last closed */

    /* How far calls that named this link reach, in the stream and among the fetches. */
    uint64_t named_written;
    uint64_t named_fetches;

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
    struct ism_endpoint *spare; /* brought the latest report, so it can stand in for another */
    bool has_regained_link;     /* since `best` was chosen */
    bool has_answered;          /* so it has our worker address */
    bool is_changing;           /* its connections need a look before the lock is released */
    struct ism_peer *next_changing;

    bool is_busy; /* a quiet has to visit it */
    bool is_pumping;
    uint64_t quiets; /* those up to this number need not */
    uint64_t transfers_at_quiet;
    bool quiets_each_transfer; /* the last quiet followed exactly one */
    struct ism_peer *next;
    struct ism_peer *next_busy;
    struct ism_peer *next_pumping;

    struct ism_transfer *transfers; /* oldest first */
    unsigned n_transfers;
    uint64_t transfers_started;
    unsigned n_signals;                   /* among the transfers */
    struct ism_remote_segment **segments; /* a list for each region */
    size_t n_regions;
    struct ism_message_queue queue;
    struct ism_endpoint endpoints[]; /* by link */
};

/* A put, get or message that is cut into pieces as the endpoints have room; or a signal, which
 * waits until all that came before it has arrived. */
struct ism_transfer {
    struct ism_head head; /* of the next piece */
    char *local;
    size_t remaining;
    struct ism_endpoint *endpoint; /* NULL: striped */
    bool zero_copy;                /* RDMA links read or write the peer's memory in place */

    struct ism_peer *peer;
    struct ism_transfer *next;
    uint64_t number;
    unsigned pieces;      /* that still use `local` */
    unsigned loans;       /* kept packets that point into it */
    bool lends;           /* `local` is gone when the transfer ends, and not only after a quiet */
    bool named;           /* its call named the link */
    bool repeats;         /* a piece that an RDMA link has lost */
    bool is_unrepeatable; /* a small write, which may be a flag */
    bool is_unpinnable;
    bool is_next;                    /* a signal before which no transfer is left */
    uint64_t awaited[ISM_MAX_LINKS]; /* the positions that it then waits for */
    ucp_mem_h pins[ISM_MAX_LINKS];   /* of a private `local` */
    char copy[];                     /* where `local` may point */
};

/* In rising order of how soon the progress thread looks at the state unasked. */
enum ism_alertness {
    ISM_IDLE,
    ISM_WATCHING, /* at the next tick of the watch */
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
    bool replays; /* it has several links, and so keeps packets until they are acknowledged */
    struct ism_link links[ISM_MAX_LINKS];
    struct ism_worker_address *worker_address;
    size_t worker_address_size;

    struct ism_peer *all;
    struct ism_peer *busy;
    struct ism_peer *pumping; /* with pieces that wait for room */
    struct ism_peer *changing;
    struct ism_endpoint *broken; /* it failed under a call that named it; nobody has been told */
    uint64_t quiets;

    struct ism_endpoint *due; /* to be flushed before the lock is released */
    struct ism_endpoint *held;
    unsigned n_held;
    struct ism_packet *outgoing; /* sealed, and not yet given to UCX */
    struct ism_packet **outgoing_end;
    struct ism_endpoint *blocked; /* whose connections have had waiting packets */
    unsigned backlog;
    size_t kept_bytes;
    struct ism_buffer_pool pools[ISM_BUFFER_EXACT];
    bool expects_more; /* the last lone operation was promptly followed by another call */
    uint64_t lone_at;  /* when that one left */
    uint64_t prompt;   /* how soon after it counts as promptly */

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
    unsigned stolen;       /* events that pollers took while the thread listened */
    uint64_t driven_at;    /* by the application */
    bool has_served;       /* a peer has waited for a small answer since then */
    atomic_int hand_overs; /* waits that will still end by handing the links to the thread */

    bool watching; /* something may be unacknowledged */
    bool closing;
    bool has_failed;
    uint64_t watch_at;
    uint64_t ticks;
};

#endif
