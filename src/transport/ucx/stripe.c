/* Splits a transfer over the endpoints to a peer: by the weights, or so that all finish together.
 */
#include "transport/ucx/internal.h"

enum {
    PIECE_MIN = 32 << 10,
    PIECES_PER_REST = 8 /* pieces shrink toward the end, where the balance is decided */
};

/* In nanoseconds. */
static const double piece_time = 2e6;
static const double queue_time = 32e6; /* an endpoint is given this much work in advance */
static const double memory_time = 200e6;

/* An unmeasured endpoint counts as slow, so that it is given little until it has shown its rate. */
static const double prior_bytes = 2000;
static const double prior_time = 100e3;

/* Bytes per nanosecond. */
static double rate_of(const struct ism_meter *meter)
{
    return (meter->bytes + prior_bytes) / (meter->nanoseconds + prior_time);
}

static bool is_measured(const struct ism_meter *meter)
{
    return meter->bytes >= 1 << 20;
}

void ism_meter_start(struct ism_meter *meter, size_t size)
{
    if (meter->pending == 0)
        meter->since = ism_now();
    meter->pending += size;
}

void ism_meter_finish(struct ism_meter *meter, size_t size)
{
    if (meter->pending == 0)
        return;
    const uint64_t now = ism_now();
    size = ism_min(size, meter->pending);
    meter->pending -= size;
    meter->bytes += (double)size;
    meter->nanoseconds += (double)(now - meter->since);
    meter->since = now;
    if (meter->nanoseconds > memory_time) {
        meter->bytes *= memory_time / 2 / meter->nanoseconds;
        meter->nanoseconds = memory_time / 2;
    }
}

static size_t bytes_in(const struct ism_meter *meter, double nanoseconds, size_t least)
{
    return ism_max(least, (size_t)(rate_of(meter) * nanoseconds) / 4096 * 4096);
}

struct ism_endpoint *ism_stripe_choose(struct ism_peer *peer, enum ism_direction direction,
                                       size_t *size)
{
    const size_t step = ism_max(PIECE_MIN, *size / PIECES_PER_REST / 4096 * 4096);
    struct ism_endpoint *chosen = NULL;
    size_t chosen_piece = 0;
    double soonest = 0;
    for (unsigned i = 0; i < peer->n_usable; i++) {
        struct ism_endpoint *endpoint = peer->usable[i];
        if (!ism_endpoint_is_up(endpoint))
            continue;
        const struct ism_meter *meter = &endpoint->meters[direction];
        const unsigned weight = endpoint->link->weight;
        const size_t piece =
            weight != 0 ? step : ism_min(step, bytes_in(meter, piece_time, PIECE_MIN));
        const double finish = weight != 0 ? meter->turn + (double)PIECE_MIN / weight
                                          : (double)(meter->pending + piece) / rate_of(meter);
        if (chosen == NULL || finish < soonest) {
            chosen = endpoint;
            chosen_piece = piece;
            soonest = finish;
        }
    }
    if (chosen == NULL)
        return NULL;
    const struct ism_meter *meter = &chosen->meters[direction];
    if (chosen->link->weight == 0 && meter->pending >= bytes_in(meter, queue_time, 4 * PIECE_MIN))
        return NULL;
    if (*size >= chosen_piece + PIECE_MIN / 2)
        *size = chosen_piece;
    return chosen;
}

void ism_stripe_assign(struct ism_endpoint *endpoint, enum ism_direction direction, size_t size)
{
    struct ism_meter *meter = &endpoint->meters[direction];
    meter->passed_over = false;
    if (endpoint->link->weight != 0)
        meter->turn += (double)size / endpoint->link->weight;
}

/* An endpoint that one bad measurement has put out of use looks better with each transfer that
 * passes it over, until it is tried again. */
void ism_stripe_begin(struct ism_peer *peer, enum ism_direction direction)
{
    const double origin = peer->usable[0]->meters[direction].turn;
    for (unsigned i = 0; i < peer->n_usable; i++) {
        struct ism_meter *meter = &peer->usable[i]->meters[direction];
        meter->turn -= origin;
        if (meter->passed_over && meter->pending == 0) {
            meter->bytes += meter->bytes / 16 + prior_bytes;
            meter->nanoseconds *= 0.9;
            meter->bytes *= 0.9;
        }
        meter->passed_over = true;
    }
}

void ism_stripe_restart(struct ism_endpoint *endpoint)
{
    struct ism_peer *peer = endpoint->peer;
    peer->has_regained_link = true;
    for (size_t direction = 0; direction < ISM_COUNT_OF(endpoint->meters); direction++) {
        struct ism_meter *meter = &endpoint->meters[direction];
        *meter = (struct ism_meter){.pending = meter->pending, .since = ism_now()};
        for (unsigned i = 0; i < peer->n_usable; i++)
            peer->usable[i]->meters[direction].turn = 0;
    }
}

static double strength_of(const struct ism_endpoint *endpoint)
{
    if (!ism_endpoint_is_up(endpoint))
        return 0;
    return endpoint->link->weight != 0 ? endpoint->link->weight
                                       : rate_of(&endpoint->meters[ISM_OUTWARD]);
}

double ism_stripe_share(const struct ism_endpoint *endpoint)
{
    double sum = 0;
    for (unsigned i = 0; i < endpoint->peer->n_usable; i++)
        sum += strength_of(endpoint->peer->usable[i]);
    return sum > 0 ? strength_of(endpoint) / sum : 0;
}

/* Pairs of PEs take turns at equal adapters, and both ends of a pair come to the same one. */
static unsigned turn_of(const struct ism_endpoint *endpoint)
{
    const struct ism_peer *peer = endpoint->peer;
    unsigned place = 0;
    while (peer->usable[place] != endpoint)
        place++;
    return (place + (unsigned)(endpoint->link->net->pe + peer->pe)) % peer->n_usable;
}

static bool is_better(const struct ism_endpoint *endpoint, const struct ism_endpoint *than,
                      bool first_choice)
{
    const struct ism_link *a = endpoint->link;
    const struct ism_link *b = than->link;
    if (ism_endpoint_is_up(endpoint) != ism_endpoint_is_up(than))
        return ism_endpoint_is_up(endpoint);
    if (a->device.rdma != b->device.rdma)
        return a->device.rdma;
    if (a->weight != b->weight)
        return a->weight > b->weight;
    if (!first_choice)
        return a->weight == 0 && is_measured(&endpoint->meters[ISM_OUTWARD]) &&
               is_measured(&than->meters[ISM_OUTWARD]) &&
               strength_of(endpoint) > 1.25 * strength_of(than);
    if (a->device.mbit != b->device.mbit)
        return a->device.mbit > b->device.mbit;
    if (a->is_near != b->is_near)
        return a->is_near;
    return a->device.rdma && turn_of(endpoint) < turn_of(than);
}

/* Only while nothing to the peer is outstanding, so that small operations keep their order. */
void ism_stripe_choose_best(struct ism_peer *peer)
{
    const bool first_choice = peer->best == NULL || peer->has_regained_link;
    peer->has_regained_link = false;
    for (unsigned i = 0; i < peer->n_usable; i++)
        if (peer->best == NULL || is_better(peer->usable[i], peer->best, first_choice))
            peer->best = peer->usable[i];
}
