#include "network/fabric.h"

#include <arpa/inet.h>

#include "support/check.h"

enum {
    RETRY_STEPS = 2 * FABRIC_STEPS_PER_SECOND,
    LATEST_STEPS = 3 * FABRIC_STEPS_PER_SECOND,
    MOST_STEPS = 2000000
};

struct flight {
    TAILQ_ENTRY(flight) next;
    enum {
        PACKET,
        WRITE,
        READ,
        FLUSH
    } kind;
    struct ucp_ep *from;
    const void *header;
    size_t header_size;
    char *local; /* read only as it departs, as UCX may */
    char *remote;
    size_t size;
    char *bytes; /* once it is on the wire */
    bool has_arrived;
    uint64_t due; /* of a stray */
    ucp_send_nbx_callback_t done;
    void *user_data;
};
TAILQ_HEAD(flights, flight);

struct ucp_ep {
    struct ucp_ep *next;
    struct ucp_worker *worker;
    unsigned number; /* it pairs with the peer's of the same number */
    bool is_connected;
    bool is_closed;
    unsigned stuck;
    ucp_err_handler_t handler;
    struct flights flights;
};

static struct ucp_worker {
    struct ism_link *link;
    struct ucp_worker *peer;
    unsigned cable;
    struct ucp_ep *endpoints; /* newest first */
    struct flights strays;    /* that will arrive here */
} workers[2][ISM_MAX_LINKS];

struct fabric fabric;
static uint64_t dice;
static struct ism_bell bell;
static struct ism_waits waits;
static const struct ism_settings settings = {.outage_time = 30 * ISM_SECOND};
static struct {
    char bytes[1024];
    size_t size;
} keys[2];
static int publisher;

static bool one_in(size_t count)
{
    return random_below(&dice, count) == 0;
}

static bool is_cut(const struct ucp_worker *worker)
{
    return fabric.steps < fabric.cut_until[worker->cable];
}

static bool peer_has_closed(const struct ucp_ep *endpoint)
{
    const struct ucp_ep *other = endpoint->worker->peer->endpoints;
    while (other != NULL && other->number != endpoint->number)
        other = other->next;
    return other != NULL && other->is_closed;
}

static void count_event(void)
{
    fabric.events++;
    fabric.observe();
}

static void complete(struct flight *flight, ucs_status_t status)
{
    const ucp_send_nbx_callback_t done = flight->done;
    flight->done = NULL;
    if (done != NULL)
        done(flight, status, flight->user_data);
}

static void free_flight(struct flight *flight)
{
    free(flight->bytes);
    free(flight);
}

static void depart(struct flight *flight)
{
    flight->bytes = malloc(flight->header_size + flight->size + 1);
    CHECK(flight->bytes != NULL);
    if (flight->kind == PACKET)
        memcpy(flight->bytes, flight->header, flight->header_size);
    if (flight->size != 0 && flight->kind != READ)
        memcpy(flight->bytes + flight->header_size, flight->local, flight->size);
    flight->from->is_connected = true;
    if (flight->kind == PACKET)
        complete(flight, UCS_OK);
    count_event();
}

static void arrive(struct flight *flight)
{
    if (flight->kind == PACKET) {
        const char *fault =
            ism_packet_accept(flight->from->worker->peer->link, flight->bytes, flight->header_size,
                              flight->bytes + flight->header_size, flight->size);
        check_true(fault == NULL, fault, __FILE__, __LINE__);
    } else if (flight->kind == WRITE) {
        memcpy(flight->remote, flight->bytes, flight->size);
    } else if (flight->kind == READ) {
        memcpy(flight->local, flight->remote, flight->size);
    }
    flight->has_arrived = true;
    count_event();
}

static void stray(struct flight *flight)
{
    flight->due = fabric.steps + random_below(&dice, LATEST_STEPS);
    TAILQ_INSERT_TAIL(&flight->from->worker->peer->strays, flight, next);
}

static void cancel_flights(struct ucp_ep *endpoint)
{
    for (struct flight *flight = TAILQ_FIRST(&endpoint->flights), *next; flight != NULL;
         flight = next) {
        next = TAILQ_NEXT(flight, next);
        complete(flight, UCS_ERR_CANCELED);
        if (flight->bytes != NULL && flight->kind != READ && one_in(2))
            stray(flight);
        else
            free_flight(flight);
    }
    TAILQ_INIT(&endpoint->flights);
}

/* Like an adapter, it gives up only on a connection that it once had. */
static void move_flights(struct ucp_ep *endpoint)
{
    struct flight *flight = TAILQ_FIRST(&endpoint->flights);
    if (flight == NULL)
        return;
    if (endpoint->is_closed) {
        if (one_in(4))
            cancel_flights(endpoint);
        return;
    }
    if (is_cut(endpoint->worker) || peer_has_closed(endpoint)) {
        if (endpoint->is_connected && ++endpoint->stuck >= RETRY_STEPS) {
            endpoint->is_closed = true;
            endpoint->handler.cb(endpoint->handler.arg, endpoint, UCS_ERR_ENDPOINT_TIMEOUT);
        }
        return;
    }
    endpoint->stuck = 0;
    while (flight != NULL && flight->bytes != NULL)
        flight = TAILQ_NEXT(flight, next);
    if (flight != NULL && !one_in(4))
        depart(flight);
}

/* The acknowledgement of a read or write is an event of its own, so a cut can fall before it. */
static void land_flights(struct ucp_ep *endpoint)
{
    struct flight *flight = TAILQ_FIRST(&endpoint->flights);
    if (flight == NULL || flight->bytes == NULL || endpoint->is_closed ||
        is_cut(endpoint->worker) || peer_has_closed(endpoint) || one_in(3))
        return;
    if (!flight->has_arrived)
        arrive(flight);
    if (is_cut(endpoint->worker))
        return;
    TAILQ_REMOVE(&endpoint->flights, flight, next);
    complete(flight, UCS_OK);
    if (flight->kind == PACKET && one_in(16))
        stray(flight);
    else
        free_flight(flight);
}

static void land_strays(struct ucp_worker *worker)
{
    for (struct flight *flight = TAILQ_FIRST(&worker->strays), *next; flight != NULL;
         flight = next) {
        next = TAILQ_NEXT(flight, next);
        if (flight->due > fabric.steps)
            continue;
        TAILQ_REMOVE(&worker->strays, flight, next);
        fabric.late_packets += flight->kind == PACKET;
        if (flight->kind == WRITE && peer_has_closed(flight->from))
            fabric.blocked_writes++;
        else
            arrive(flight);
        free_flight(flight);
    }
}

static unsigned progress(ucp_worker_h worker)
{
    for (struct ucp_ep *endpoint = worker->endpoints; endpoint != NULL; endpoint = endpoint->next) {
        move_flights(endpoint);
        land_flights(endpoint);
    }
    land_strays(worker);
    return 1;
}

static ucs_status_ptr_t submit(struct flight wanted, const ucp_request_param_t *param)
{
    if (wanted.from->is_closed)
        return UCS_STATUS_PTR(UCS_ERR_CANCELED); /* NOLINT(performance-no-int-to-ptr) */
    struct flight *flight = malloc(sizeof *flight);
    CHECK(flight != NULL);
    *flight = wanted;
    flight->done = param->cb.send;
    flight->user_data = param->user_data;
    TAILQ_INSERT_TAIL(&wanted.from->flights, flight, next);
    return flight;
}

static ucs_status_ptr_t send_packet(ucp_ep_h from, unsigned id, const void *header,
                                    size_t header_size, const void *data, size_t size,
                                    const ucp_request_param_t *param)
{
    CHECK_EQUAL(id, ISM_PACKET_ID);
    return submit((struct flight){.kind = PACKET,
                                  .from = from,
                                  .header = header,
                                  .header_size = header_size,
                                  .local = (char *)data,
                                  .size = size},
                  param);
}

/* A key is the worker that made it. */
static char *reach(ucp_ep_h from, uint64_t remote, ucp_rkey_h key)
{
    CHECK((void *)key == from->worker->peer);
    return (char *)(uintptr_t)remote; /* NOLINT(performance-no-int-to-ptr) */
}

static ucs_status_ptr_t put(ucp_ep_h from, const void *local, size_t size, uint64_t remote,
                            ucp_rkey_h key, const ucp_request_param_t *param)
{
    return submit((struct flight){.kind = WRITE,
                                  .from = from,
                                  .local = (char *)local,
                                  .remote = reach(from, remote, key),
                                  .size = size},
                  param);
}

static ucs_status_ptr_t get(ucp_ep_h from, void *local, size_t size, uint64_t remote,
                            ucp_rkey_h key, const ucp_request_param_t *param)
{
    return submit((struct flight){.kind = READ,
                                  .from = from,
                                  .local = local,
                                  .remote = reach(from, remote, key),
                                  .size = size},
                  param);
}

static ucs_status_ptr_t flush(ucp_ep_h from, const ucp_request_param_t *param)
{
    return submit((struct flight){.kind = FLUSH, .from = from}, param);
}

static ucs_status_t create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *result)
{
    struct ucp_ep *endpoint = malloc(sizeof *endpoint);
    CHECK(endpoint != NULL);
    *endpoint =
        (struct ucp_ep){.next = worker->endpoints,
                        .worker = worker,
                        .number = worker->endpoints != NULL ? worker->endpoints->number + 1 : 0,
                        .is_closed = fabric.refuses_connections,
                        .handler = params->err_handler};
    TAILQ_INIT(&endpoint->flights);
    *result = worker->endpoints = endpoint;
    return fabric.refuses_connections ? UCS_ERR_UNREACHABLE : UCS_OK;
}

static ucs_status_ptr_t close_endpoint(ucp_ep_h endpoint, const ucp_request_param_t *param)
{
    CHECK_EQUAL(param->flags, UCP_EP_CLOSE_FLAG_FORCE);
    endpoint->is_closed = true;
    return NULL;
}

static ucs_status_t map(ucp_context_h context, const ucp_mem_map_params_t *params, ucp_mem_h *pin)
{
    (void)params;
    *pin = (ucp_mem_h)context;
    return UCS_OK;
}

static ucs_status_t unmap(ucp_context_h context, ucp_mem_h pin)
{
    CHECK((void *)pin == context);
    return UCS_OK;
}

static ucs_status_t pack(ucp_context_h context, ucp_mem_h pin, void **key, size_t *size)
{
    (void)pin;
    *size = sizeof(void *);
    *key = &((struct ucp_worker *)context)->link->worker;
    return UCS_OK;
}

static ucs_status_t unpack(ucp_ep_h endpoint, const void *packed, ucp_rkey_h *key)
{
    (void)endpoint;
    memcpy(key, packed, sizeof(void *));
    return UCS_OK;
}

static void forget(void *thing)
{
    (void)thing;
}

static void forget_key(ucp_rkey_h key)
{
    (void)key;
}

static void get_version(unsigned *major, unsigned *minor, unsigned *release)
{
    *major = 1;
    *minor = *release = 22;
}

static const char *describe(ucs_status_t status)
{
    return status == UCS_OK ? "success" : "a simulated fault";
}

/* The linker puts these in the place of the functions that they are named after. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(clock_gettime) __wrap_clock_gettime;
__typeof__(ism_control_publish) __wrap_ism_control_publish;
__typeof__(ism_control_lookup) __wrap_ism_control_lookup;
__typeof__(ism_control_fail) __wrap_ism_control_fail;
__typeof__(ism_control_warn_once) __wrap_ism_control_warn_once;
__typeof__(ism_device_fault) __wrap_ism_device_fault;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = ism_timespec(ISM_SECOND + fabric.steps * ISM_SECOND / FABRIC_STEPS_PER_SECOND);
    return 0;
}

enum ism_status __wrap_ism_control_publish(struct ism_control *control, const char *key,
                                           const void *value, size_t size)
{
    CHECK(control == NULL && strstr(key, "keys") != NULL && size <= sizeof keys[0].bytes);
    memcpy(keys[publisher].bytes, value, keys[publisher].size = size);
    return ISM_OK;
}

enum ism_status __wrap_ism_control_lookup(struct ism_control *control, int pe, const char *key,
                                          uint64_t time, void **value, size_t *size)
{
    (void)control;
    (void)time;
    const struct ism_net *net = (struct ism_net *)fabric.networks[pe];
    const bool wants_keys = strstr(key, "keys") != NULL;
    *size = wants_keys ? keys[pe].size : net->worker_address_size;
    *value = malloc(*size);
    CHECK(*value != NULL);
    memcpy(*value, wants_keys ? (void *)keys[pe].bytes : net->worker_address, *size);
    return ISM_OK;
}

void __wrap_ism_control_fail(struct ism_control *control, const char *reason)
{
    (void)control;
    snprintf(fabric.failure, sizeof fabric.failure, "%s", reason);
    waits.abandoned = true;
}

void __wrap_ism_control_warn_once(struct ism_control *control, const char *topic, const char *text)
{
    (void)control;
    (void)topic;
    CHECK(strstr(text, "has failed at") != NULL);
    fabric.warnings++;
}

const char *__wrap_ism_device_fault(const struct ism_device *device)
{
    (void)device;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void fabric_step(void)
{
    CHECK(++fabric.steps < MOST_STEPS);
    for (int pe = 0; pe < 2; pe++) {
        if (fabric.steps % FABRIC_STEPS_PER_TICK == (uint64_t)pe)
            ism_net_watch((struct ism_net *)fabric.networks[pe], ism_now());
        ism_net_poll(fabric.networks[pe]);
    }
    fabric.observe();
}

static bool step_in_wait(void *network)
{
    (void)network;
    fabric_step();
    return true;
}

static void open_pe(int pe, unsigned n_links, struct ism_span memory)
{
    const struct ism_network_config config = {.settings = &settings, .waits = &waits};
    struct ism_net *net = ism_net_create(&config, pe, 2);
    CHECK(net != NULL);
    net->n_links = n_links;
    net->has_rdma = true;
    net->needs_fences = true;
    net->replays = n_links > 1;
    for (unsigned i = 0; i < n_links; i++) {
        const unsigned cable = pe == 0 ? i : n_links - 1 - i;
        struct ism_device device = {.rdma = true,
                                    .end = {.machine = (uint32_t)pe, .kind = ISM_LINK_ROCE}};
        struct sockaddr_storage address = {.ss_family = AF_INET};
        ((struct sockaddr_in *)&address)->sin_addr.s_addr = htonl(cable << 8 | (unsigned)(pe + 1));
        ism_link_end_set_address(&device.end, &address, 24);
        snprintf(device.name, sizeof device.name, "cable%u", cable);
        ism_link_init(net, i, &device, 0);
        struct ucp_worker *worker = &workers[pe][cable];
        *worker = (struct ucp_worker){
            .link = &net->links[i], .peer = &workers[1 - pe][cable], .cable = cable};
        TAILQ_INIT(&worker->strays);
        net->links[i].worker = worker;
        net->links[i].context = (ucp_context_h)worker;
        net->links[i].address = (ucp_address_t *)"address";
        net->links[i].address_size = 8;
    }
    fabric.networks[pe] = &net->base;
    publisher = pe;
    CHECK_EQUAL(ism_worker_address_create(net), ISM_OK);
    CHECK_EQUAL(ism_net_expose(&net->base, FABRIC_REGION, memory), ISM_OK);
}

static void observe_nothing(void)
{
}

void fabric_open(unsigned n_links, uint64_t seed, void *const memories[2], size_t size)
{
    ism_ucx = (struct ism_ucx){.ucp_am_send_nbx = send_packet,
                               .ucp_put_nbx = put,
                               .ucp_get_nbx = get,
                               .ucp_ep_flush_nbx = flush,
                               .ucp_ep_create = create,
                               .ucp_ep_close_nbx = close_endpoint,
                               .ucp_worker_progress = progress,
                               .ucp_mem_map = map,
                               .ucp_mem_unmap = unmap,
                               .ucp_rkey_pack = pack,
                               .ucp_ep_rkey_unpack = unpack,
                               .ucp_rkey_buffer_release = forget,
                               .ucp_request_free = forget,
                               .ucp_rkey_destroy = forget_key,
                               .ucp_get_version = get_version,
                               .ucs_status_string = describe};
    fabric = (struct fabric){.observe = observe_nothing};
    dice = seed;
    waits = (struct ism_waits){
        .bell = &bell, .network = &fabric, .poll = step_in_wait, .leave = forget};
    for (int pe = 0; pe < 2; pe++)
        open_pe(pe, n_links, (struct ism_span){memories[pe], size, true});
}

static void close_worker(struct ucp_worker *worker)
{
    for (struct ucp_ep *endpoint = worker->endpoints, *next; endpoint != NULL; endpoint = next) {
        next = endpoint->next;
        cancel_flights(endpoint);
        free(endpoint);
    }
    for (struct flight *flight = TAILQ_FIRST(&worker->peer->strays), *next; flight != NULL;
         flight = next) {
        next = TAILQ_NEXT(flight, next);
        free_flight(flight);
    }
    worker->link->worker = NULL;
}

void fabric_close(void)
{
    for (int pe = 0; pe < 2; pe++) {
        const struct ism_net *net = (struct ism_net *)fabric.networks[pe];
        for (unsigned i = 0; i < net->n_links; i++)
            close_worker(&workers[pe][i]);
        fabric.networks[pe]->ops->close(fabric.networks[pe], true);
    }
}
