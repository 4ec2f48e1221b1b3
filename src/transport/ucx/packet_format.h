/* What our active messages hold, in the hosts' common byte order.
 *
 * A packet's header is a struct ism_packet_header. Its data is a batch: records, each followed by
 * its payload and padded to 8 bytes. A large payload is sent from where it lies instead: then its
 * record follows the header, and the data is the payload alone.
 *
 * Packets form one stream for each link of a pair of PEs, but any link may carry them. A report
 * belongs to no stream. */
#ifndef ISM_TRANSPORT_UCX_PACKET_FORMAT_H
#define ISM_TRANSPORT_UCX_PACKET_FORMAT_H

#include <netinet/in.h>
#include <stdint.h>

#include "base/numbers.h"
#include "transport/network.h"
#include "transport/pairing.h"

enum {
    ISM_PACKET_ID = 0,
    ISM_PACKET_VERSION = 0x69736d02,
    ISM_REPORT = 0xffff, /* in the place of a stream */
    ISM_MAX_MESSAGE = 1 << 20
};

/* Counts run from the start of the job, so a later header replaces an earlier one. */
struct ism_packet_header {
    uint32_t source;
    uint16_t stream; /* the receiver's number for the stream's own link */
    uint16_t wants_ack;
    uint64_t position; /* bytes of data that the source sent before, in this stream */
    uint64_t acked;    /* bytes of our data that it has applied, in this stream */
    uint64_t credit;   /* cost of our messages that no longer counts against us */
};

/* How a PE sees all its links to the receiver. Its worker address follows until it has heard from
 * the receiver. */
struct ism_link_report {
    uint32_t ping; /* a higher number than before asks for a report over the same link */
    uint32_t echo; /* the highest of ours that it has seen there */
    uint32_t generations[ISM_MAX_LINKS]; /* both by the receiver's numbers */
    uint64_t acked[ISM_MAX_LINKS];
};

enum ism_record_kind {
    ISM_RECORD_WORKER_ADDRESS, /* opens every endpoint, so that answering needs no lookup */
    ISM_RECORD_PUT,
    ISM_RECORD_GET,    /* no payload; `size` is what it asks for */
    ISM_RECORD_UPDATE, /* payload: the operand, and for a compare-and-swap the comparand */
    ISM_RECORD_FETCH,  /* the same, with a reply */
    ISM_RECORD_REPLY,  /* to the oldest unanswered get or fetch in this stream */
    ISM_RECORD_MESSAGE /* a struct ism_message_part lies between the record and its payload */
};

struct ism_record {
    uint8_t kind;
    uint8_t op;
    uint16_t width;
    uint32_t size;
    union {
        struct ism_place place;
        uint64_t key;
    };
};

struct ism_message_part {
    uint64_t number; /* counts the messages from one PE to another */
    uint32_t total;
    uint32_t offset;
};

/* A record as it is sent; `part` only for a message. */
struct ism_head {
    struct ism_record record;
    struct ism_message_part part;
};

static inline size_t ism_head_size(unsigned kind)
{
    return kind == ISM_RECORD_MESSAGE ? sizeof(struct ism_head) : sizeof(struct ism_record);
}

static inline size_t ism_payload_size(const struct ism_record *record)
{
    return record->kind == ISM_RECORD_GET ? 0 : record->size;
}

static inline size_t ism_record_length(const struct ism_record *record)
{
    return ism_head_size(record->kind) + ism_round_up(ism_payload_size(record), 8);
}

/* How to reach a PE. The links' UCX addresses follow, one after the other. */
struct ism_worker_address {
    uint32_t version;
    uint32_t n_links;
    struct ism_worker_address_link {
        uint32_t address_size; /* 0: the link is down */
        struct ism_link_end end;
        struct sockaddr_in6 ip; /* or a sockaddr_in; for TCP, with the port for probes */
    } links[ISM_MAX_LINKS];
};

#endif
