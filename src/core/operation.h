/* The one way to a peer: a record of a checked operation, the choice of its route, and its
 * execution. Only the inline paths of address.h go around it. Everything here is thread-safe. */
#ifndef ISM_CORE_OPERATION_H
#define ISM_CORE_OPERATION_H

#include "base/atomic.h"
#include "base/copy.h"
#include "core/address.h"

enum ism_route {
    ISM_ROUTE_MAPPED,    /* loads and stores */
    ISM_ROUTE_NEIGHBOUR, /* a copy between two processes of this host */
    ISM_ROUTE_NETWORK
};

/* The one place that chooses. The call's PE is valid. */
ISM_INLINE enum ism_route ism_choose_route(const struct ism_job *job, struct ism_call call,
                                           unsigned region)
{
    if (job->network != NULL &&
        (call.by_network || call.on_link || !ism_job_shares_host(job, call.pe)))
        return ISM_ROUTE_NETWORK;
    const bool is_mapped = region == ISM_REGION_GLOBALS
                               ? job->regions[region].mapped[call.pe] != NULL
                               : region < ISM_REGION_COUNT || call.pe == job->pe;
    return is_mapped ? ISM_ROUTE_MAPPED : ISM_ROUTE_NEIGHBOUR;
}

/* Whether a call on symmetric memory would take the network. False for a bad PE. */
ISM_INLINE bool ism_takes_network(const struct ism_job *job, struct ism_call call)
{
    return (unsigned)call.pe < (unsigned)job->n_pes &&
           ism_choose_route(job, call, ISM_REGION_HEAP) == ISM_ROUTE_NETWORK;
}

enum ism_operation_kind {
    ISM_PUT,
    ISM_GET,
    ISM_UPDATE,
    ISM_PUT_SIGNAL
};

struct ism_operation {
    enum ism_operation_kind kind;
    bool fenced;          /* over the network, it does not overtake earlier writes to that PE */
    bool is_awaited;      /* the peer reads the data at once; it does not overlap its source */
    struct ism_call call; /* with the PE, and the hints for the route */
    const char *label;    /* for the trace; NULL: the call's name */

    /* The data. A neighbour's registered memory takes only one block. */
    struct ism_place place;
    char *address; /* of memory that is not symmetric, in the process of that PE */
    char *local;   /* of an update: NULL, or where the old value goes */
    struct ism_strides strides;

    /* The update, or the signal. Its variable is symmetric. */
    struct ism_place variable;
    const struct ism_atomic *atomic;
};

ISM_INLINE struct ism_operation ism_transfer_of(enum ism_operation_kind kind, struct ism_call call,
                                                struct ism_place place, const void *local,
                                                size_t size)
{
    return (struct ism_operation){.kind = kind,
                                  .call = call,
                                  .place = place,
                                  .local = (char *)local,
                                  .strides = {.size = size, .blocks = 1}};
}

/* Moves the operation to private memory of this process. */
ISM_INLINE void ism_operation_aim_here(const struct ism_job *job, struct ism_operation *operation,
                                       const void *address)
{
    operation->call = (struct ism_call){.name = operation->call.name, .pe = job->pe};
    operation->place = ism_place_at(ISM_REGION_COUNT, 0);
    operation->address = (char *)address;
}

/* Carries it out, and traces it. */
enum ism_status ism_execute(struct ism_job *job, const struct ism_operation *operation);

/* Completes earlier network operations to `pe`, which may be ISM_ALL_PES. */
enum ism_status ism_quiet_network(struct ism_job *job, const char *call, int pe);

/* Orders earlier puts and atomics before later ones, per target. */
enum ism_status ism_fence(struct ism_job *job, const char *call);

/* Completes earlier operations to `pe`, which may be ISM_ALL_PES. */
enum ism_status ism_quiet(struct ism_job *job, const char *call, int pe);

/* Messages to and from a PE on another host; see ism_network_ops.send. Receiving waits, and gives
 * NULL if that is called off. Trying does not, and belongs inside a wait of the caller's. */
enum ism_status ism_send(struct ism_job *job, struct ism_call call, uint64_t key, const void *data,
                         size_t size);
struct ism_message *ism_receive(struct ism_job *job, struct ism_call call, uint64_t key);
struct ism_message *ism_try_receive(struct ism_job *job, int pe, uint64_t key);
void ism_discard(struct ism_job *job, struct ism_message *message);

/* Adds the outstanding network operations to a report. */
void ism_describe_outstanding(struct ism_job *job, struct ism_text *text);

#endif
