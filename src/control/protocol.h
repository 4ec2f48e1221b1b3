/* What PEs and their hub say to each other. Fields are in the sender's byte order; a PE of the
 * other order is turned away at its first frame. */
#ifndef ISM_CONTROL_PROTOCOL_H
#define ISM_CONTROL_PROTOCOL_H

#include <stdint.h>

enum {
    ISM_PROTOCOL_MAGIC = 0x6d6f7369,
    ISM_PROTOCOL_VERSION = 2,
    ISM_GATHER_MAX = 256,
    ISM_KEY_SIZE = 64,
    ISM_VALUE_MAX = 16 << 20,
    ISM_REASON_MAX = 1024,
    ISM_NONCE_SIZE = 16,
    ISM_PROOF_SIZE = 32,
    ISM_PENDING_PAYLOAD_MAX = ISM_REASON_MAX,
    ISM_MEMBER_PAYLOAD_MAX = ISM_KEY_SIZE + ISM_VALUE_MAX,
    ISM_RESULT_MAX = 1 << 30 /* the largest payload from the hub */
};

/* A frame, HELLO, REFUSED and a hello's first two fields are the same in every version, so that a
 * PE of another version learns why it is refused. */
struct ism_frame {
    uint32_t type;
    uint32_t size; /* of the payload that follows */
    uint32_t id;   /* pairs a reply with its request */
    int32_t value;
};

enum ism_message_type {
    /* To be admitted. */
    ISM_MESSAGE_HELLO = 1, /* ism_hello */
    ISM_MESSAGE_REFUSED,   /* value: an ism_status; the reason */
    ISM_MESSAGE_CHALLENGE, /* the hub's nonce */
    ISM_MESSAGE_PROOF,     /* the PE's proof */
    ISM_MESSAGE_ADMITTED,  /* the hub's proof */
    /* From a PE. */
    ISM_MESSAGE_GATHER,  /* value: an ism_gather_kind; its part */
    ISM_MESSAGE_PUBLISH, /* a key, then the value */
    ISM_MESSAGE_LOOKUP,  /* value: the owner; a key */
    ISM_MESSAGE_CANCEL,  /* as the lookup that it calls off */
    ISM_MESSAGE_STALLED, /* value: whether fatal; the nanoseconds waited */
    ISM_MESSAGE_ANSWER,  /* what it is doing */
    ISM_MESSAGE_END_JOB, /* value: the exit status */
    ISM_MESSAGE_LEAVE,   /* value: the exit status */
    ISM_MESSAGE_CLOSE,
    ISM_MESSAGE_ABANDON,
    ISM_MESSAGE_WARN, /* a topic, as long as a key; the text */
    /* From the hub. */
    ISM_MESSAGE_WELCOME, /* the address that the hub was reached at */
    ISM_MESSAGE_REPLY,   /* value: an ism_status; the result */
    ISM_MESSAGE_QUERY,
    ISM_MESSAGE_FAILED,    /* value: an ism_status; the reason, unless a launcher prints it */
    ISM_MESSAGE_ABANDONED, /* likewise */
    ISM_MESSAGE_EXIT,      /* value: the exit status; a reason, likewise */
    ISM_MESSAGE_FINISHED,
    /* From either, about one connection of a session. These have no number. */
    ISM_MESSAGE_RESUME,  /* the first on a further connection; id: the next message's number */
    ISM_MESSAGE_CONFIRM, /* id: how many messages have come */
    ISM_MESSAGE_RETIRE,  /* the last */
    ISM_MESSAGE_TYPE_END
};

/* What a PE brings to a gather, and what it gets. */
enum ism_gather_kind {
    ISM_GATHER_PARTS,   /* any bytes; those of all PEs */
    ISM_GATHER_HOSTS,   /* 64 bits that stand for its host; an ism_host_group */
    ISM_GATHER_REPLICA, /* a key; an ism_replica_entry for each PE, then their values */
    ISM_GATHER_WITHOUT_RESULT = 0x100 /* a flag */
};

struct ism_host_group {
    int32_t leader;
    int32_t count;
};

struct ism_replica_entry {
    uint32_t offset; /* from the first entry; 0 if the PE has no such value */
    uint32_t size;
};

enum ism_proof_kind {
    ISM_PROOF_NONE,
    ISM_PROOF_PLAIN, /* a unique id's secret, as it is */
    ISM_PROOF_HMAC
};

struct ism_hello {
    uint32_t magic;
    uint32_t protocol;
    char version[16]; /* the library's */
    int32_t pe;
    int32_t n_pes;
    int32_t pid;
    uint32_t proof_kind;
    uint64_t pid_space; /* equal for processes that see each other's ids */
    uint64_t timeout;   /* nanoseconds that it waits for the others to join; 0: for ever */
    uint64_t waited;    /* how much of that has passed */
    uint64_t remind;    /* nanoseconds after which the missing are named; 0: never */
    uint64_t outage;    /* nanoseconds that it may be out of reach; 0: for ever */
    uint64_t job;       /* tells apart jobs that search for their hub; else 0 */
    uint64_t ticket;    /* of a PE that has joined and connects again; else 0 */
    unsigned char nonce[ISM_NONCE_SIZE];
};

/* Addresses of one host with one port, small enough for a unique id. */
struct ism_packed_addresses {
    uint32_t scope; /* of the first, if it is link-local */
    uint16_t port;
    uint16_t are_ipv6; /* a bit for each */
    uint8_t count;
    unsigned char bytes[75];
};

/* The hub's answer to a PE that it admits. */
struct ism_admission {
    unsigned char proof[ISM_PROOF_SIZE];
    uint64_t pid_space;
    int32_t pid;
    int32_t pe; /* that runs the hub */
    /* With which, and where, the PE may connect again. */
    uint64_t ticket;
    struct ism_packed_addresses ways_back;
    uint32_t unused;
};

#endif
