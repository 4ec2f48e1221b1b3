/* Which link of one PE leads to which link of another. No packet is sent: both PEs judge from the
 * same published facts, and so agree without a word. */
#ifndef ISM_TRANSPORT_PAIRING_H
#define ISM_TRANSPORT_PAIRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/text.h"

enum ism_link_kind {
    ISM_LINK_TCP,
    ISM_LINK_ROCE,
    ISM_LINK_INFINIBAND
};

/* Which routes lead beyond the link's own subnet. */
enum ism_link_routes {
    ISM_ROUTES_NONE,
    ISM_ROUTES_OF_HOST, /* through other devices only */
    ISM_ROUTES_OF_DEVICE
};

/* What a peer must know of a link. Plain bytes, without padding. */
struct ism_link_end {
    uint8_t address[16]; /* for InfiniBand, the port's GID */
    uint32_t machine;    /* equal for links of one network namespace */
    uint8_t up;
    uint8_t kind;
    uint8_t family; /* AF_UNSPEC without an address */
    uint8_t prefix_bits;
    uint8_t routes;
    uint8_t position;       /* in the user's list, or among all RDMA ports, up or down */
    uint8_t more_addresses; /* the device has others, on which UCX does not listen */
    uint8_t unused[5];
};

void ism_link_end_set_address(struct ism_link_end *end, const struct sockaddr_storage *address,
                              unsigned prefix_bits);
struct sockaddr_storage ism_link_end_address(const struct ism_link_end *end);

/* How likely two ends are to reach each other. */
enum ism_closeness {
    ISM_APART,
    ISM_DOUBTFUL, /* nothing speaks for it, but a route of another device may serve */
    ISM_ROUTED,
    ISM_ADJACENT /* in one subnet */
};
enum ism_closeness ism_link_closeness(const struct ism_link_end *a, const struct ism_link_end *b);

struct ism_link_pair {
    unsigned ours;
    unsigned theirs;
};

/* Fills at most min(n_ours, n_theirs) pairs, and returns their number. Exactly one of two PEs
 * passes `we_lead`; both then get the same pairs, in the order of the leader's links. */
size_t ism_links_pair(const struct ism_link_end *ours, size_t n_ours,
                      const struct ism_link_end *theirs, size_t n_theirs, bool we_lead,
                      struct ism_link_pair *pairs);

/* Adds why there is no pair, and the remedy. */
void ism_links_explain(const struct ism_link_end *ours, size_t n_ours,
                       const struct ism_link_end *theirs, size_t n_theirs, struct ism_text *text);

#endif
