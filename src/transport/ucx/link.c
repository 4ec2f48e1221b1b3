/* A link's worker and endpoints: where packets enter and leave UCX. */
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "transport/ucx/internal.h"

enum {
    CONNECTION_DESCRIPTORS = 3, /* ours, and what peers open meanwhile */
    DRAIN_ROUNDS = 1000
};

static ucs_status_t on_packet(void *argument, const void *header, size_t header_size, void *data,
                              size_t size, const ucp_am_recv_param_t *param)
{
    struct ism_link *link = argument;
    const char *fault = (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0
                            ? "its data is missing"
                            : ism_packet_accept(link, header, header_size, data, size);
    if (fault != NULL) {
        struct ism_packet_header common = {0};
        memcpy(&common, header, ism_min(header_size, sizeof common));
        ism_log(ISM_LOG_FATAL,
                "refused a packet from PE %u on link %s: %s; check that all PEs run the same "
                "program and make the same allocations",
                common.source, link->device.name, fault);
        ism_control_end_job(link->net->config.control, 1);
    }
    return UCS_OK;
}

static ucs_status_t listen_for_packets(struct ism_link *link)
{
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = ISM_PACKET_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_packet,
        .arg = link};
    ucs_status_t status = ism_ucx.ucp_worker_set_am_recv_handler(link->worker, &handler);
    if (status == UCS_OK)
        status = ism_ucx.ucp_worker_get_efd(link->worker, &link->event_fd);
    if (status == UCS_OK)
        status = ism_ucx.ucp_worker_get_address(link->worker, &link->address, &link->address_size);
    return status;
}

/* By where this thread runs now, which for a bound PE is where it stays. */
static bool is_near(const struct ism_device *device)
{
    char folder[128];
    snprintf(folder, sizeof folder, "/sys/class/infiniband/%s/device", device->hardware);
    unsigned cpu;
    unsigned node;
    return syscall(SYS_getcpu, &cpu, &node, NULL) == 0 &&
           ism_read_number(folder, "numa_node", "", 10, UINT64_MAX) == node;
}

void ism_link_init(struct ism_net *net, unsigned index, const struct ism_device *device,
                   unsigned weight)
{
    const size_t batch_max = device->rdma ? ISM_RDMA_PACKET : ISM_BATCH;
    net->links[index] =
        (struct ism_link){.net = net,
                          .index = index,
                          .device = *device,
                          .weight = weight,
                          .packet_max = device->rdma ? ISM_RDMA_PACKET : ISM_TCP_PACKET,
                          .batch_max = batch_max,
                          .small_max = batch_max / 4,
                          .probe_target = -1};
}

enum ism_status ism_link_open(struct ism_link *link)
{
    const struct ism_net *net = link->net;
    const struct ism_settings *settings = net->config.settings;
    const int error = ism_start_check(ISM_LINK_DESCRIPTORS);
    if (error != 0)
        return ism_system_error(error, "cannot open link %s", link->device.name);
    if (link->device.rdma && ism_pinning_check(link, ism_pinned_reserve(net)) != ISM_OK)
        return ISM_ERR_NO_MEMORY;
    link->is_near = link->device.rdma && is_near(&link->device);
    link->never_queues = net->replays && !link->device.rdma && ism_ucx_must_not_queue();
    const struct ism_ucx_options options = {.settings = settings,
                                            .n_pes = (size_t)net->n_pes,
                                            .receive_buffers = ism_receive_buffers(net),
                                            .cann_classes = net->config.cann_classes,
                                            .fails_over = net->replays,
                                            .never_queues = link->never_queues};
    ucp_worker_h worker = NULL;
    ucs_status_t status = ism_ucx_start(&options, &link->device, &link->context, &worker);
    if (status == UCS_OK) {
        link->worker = worker;
        status = listen_for_packets(link);
    }
    if (status == UCS_OK && (link->device.rdma || ism_link_open_probe_target(link) == ISM_OK))
        return ISM_OK;
    ism_link_close(link);
    if (status == UCS_OK)
        return ISM_ERR_SYSTEM;

    char buffer[256];
    struct ism_text remedy = ism_text_over(buffer, sizeof buffer);
    if (link->device.rdma)
        ism_add_locked_memory_hint(&remedy);
    else if (settings->data_ports.given)
        ism_text_add(&remedy, "; ISOMEM_PORT_RANGE=%u:%u needs a free port for each PE of a host",
                     settings->data_ports.first, settings->data_ports.last);
    return ism_error(ISM_ERR_NETWORK,
                     "UCX cannot open link %s (%s)%s; check ISOMEM_LINKS and any UCX_ variables, "
                     "or run `isomem doctor`",
                     link->device.name, ism_ucx.ucs_status_string(status), buffer);
}

/* The worker takes its endpoints with it, and needs no answer from their peers. */
void ism_link_close(struct ism_link *link)
{
    if (link->worker == NULL)
        return;
    if (link->address != NULL)
        ism_ucx.ucp_worker_release_address(link->worker, link->address);
    ism_ucx.ucp_worker_destroy(link->worker);
    ism_ucx.ucp_cleanup(link->context);
    ism_link_free_hosts(link);
    link->worker = NULL;
    link->address = NULL;
    link->address_size = 0;
}

static void on_endpoint_failure(void *endpoint, ucp_ep_h ucp_ep, ucs_status_t status)
{
    (void)ucp_ep;
    ism_endpoint_fail(endpoint, ism_ucx.ucs_status_string(status));
}

static void finish_sending(struct ism_packet *packet, ucs_status_t status)
{
    struct ism_endpoint *carrier = packet->carrier;
    carrier->link->unfinished--;
    carrier->connection.is_opening &= status != UCS_OK;
    if (packet->generation == carrier->connection.generation) {
        if (status == UCS_OK)
            carrier->connection.established = true;
        else
            ism_endpoint_fail(carrier, ism_ucx.ucs_status_string(status));
    }
    ism_packet_finish(packet, status == UCS_OK);
}

static void finish_first_waiting(struct ism_link_connection *connection, ucs_status_t status)
{
    struct ism_packet *packet = connection->first_waiting;
    connection->first_waiting = packet->next;
    finish_sending(packet, status);
}

void ism_endpoint_disconnect(struct ism_endpoint *endpoint)
{
    struct ism_link_connection *connection = &endpoint->connection;
    if (connection->ucp_ep == NULL)
        return;
    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request = ism_ucx.ucp_ep_close_nbx(connection->ucp_ep, &param);
    if (UCS_PTR_IS_PTR(request))
        ism_ucx.ucp_request_free(request);
    connection->ucp_ep = NULL;
    while (connection->first_waiting != NULL)
        finish_first_waiting(connection, UCS_ERR_CANCELED);
    ism_net_alert(endpoint->link->net, ISM_AWAKE); /* UCX finishes the work when it is driven */
}

static bool has_reconnected(const struct ism_link *link)
{
    for (const struct ism_peer *peer = link->net->all; peer != NULL; peer = peer->next)
        if (peer->endpoints[link->index].connection.opened > 1)
            return true;
    return false;
}

static bool has_working_connection(const struct ism_link *link)
{
    for (const struct ism_peer *peer = link->net->all; peer != NULL; peer = peer->next) {
        const struct ism_link_connection *connection = &peer->endpoints[link->index].connection;
        if (connection->ucp_ep != NULL && connection->error == NULL)
            return true;
    }
    return false;
}

static void progress_once(const struct ism_link *link)
{
    if (ism_ucx.ucp_worker_progress(link->worker) == 0)
        sched_yield();
}

/* UCX can lose track of a TCP connection that was reset while it opened, and then aborts the
 * process if that is closed before it has failed. */
void ism_link_drain(struct ism_link *link)
{
    if (link->worker == NULL || (link->unfinished == 0 && !has_reconnected(link)))
        return;
    if (!link->device.rdma) {
        ism_link_abort_sockets(link, NULL);
        for (unsigned i = 0; i < DRAIN_ROUNDS && has_working_connection(link); i++)
            progress_once(link);
    }
    for (struct ism_peer *peer = link->net->all; peer != NULL; peer = peer->next)
        ism_endpoint_disconnect(&peer->endpoints[link->index]);
    for (unsigned i = 0; i < DRAIN_ROUNDS && link->unfinished != 0; i++)
        progress_once(link);
}

/* UCX merges the connections of two PEs that open them at the same moment. */
bool ism_endpoint_connect(struct ism_endpoint *endpoint)
{
    struct ism_net *net = endpoint->link->net;
    struct ism_link_connection *connection = &endpoint->connection;
    if (connection->ucp_ep != NULL)
        return true;
    if (net->has_failed || net->closing) /* the peer may have stopped listening */
        return false;
    const int error =
        endpoint->link->device.rdma ? 0 : ism_descriptors_check(CONNECTION_DESCRIPTORS);
    if (error != 0) {
        ism_log_capture(NULL, 0);
        ism_log_errno(error, "cannot connect to PE %d", endpoint->peer->pe);
        ism_control_end_job(net->config.control, 1);
    }
    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                                  UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                                  UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                    .address = endpoint->address,
                                    .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                                    .err_handler = {.cb = on_endpoint_failure, .arg = endpoint}};
    ucp_ep_h ucp_ep;
    connection->opened++;
    connection->has_stalled = false;
    const ucs_status_t status = ism_ucx.ucp_ep_create(endpoint->link->worker, &params, &ucp_ep);
    if (status != UCS_OK) {
        ism_endpoint_fail(endpoint, ism_ucx.ucs_status_string(status));
        return false;
    }
    connection->ucp_ep = ucp_ep;
    connection->opened_at = net->ticks;
    connection->is_opening = true;
    ism_net_alert(net, ISM_AWAKE); /* UCX may have queued work that raises no event */
    return true;
}

static void on_sent(void *request, ucs_status_t status, void *packet)
{
    finish_sending(packet, status);
    ism_ucx.ucp_request_free(request);
}

static ucs_status_ptr_t offer(struct ism_packet *packet, uint32_t attributes)
{
    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                       UCP_OP_ATTR_FIELD_USER_DATA |
                                                       UCP_OP_ATTR_FIELD_FLAGS | attributes,
                                       .flags = UCP_AM_SEND_FLAG_EAGER,
                                       .cb.send = on_sent,
                                       .user_data = packet};
    return ism_ucx.ucp_am_send_nbx(packet->carrier->connection.ucp_ep, ISM_PACKET_ID,
                                   &packet->header, packet->header_size, packet->data, packet->size,
                                   &param);
}

/* UCX raises an event when a connection that has refused a packet has room. */
static unsigned offer_waiting(struct ism_link_connection *connection)
{
    unsigned taken = 0;
    for (; connection->first_waiting != NULL; taken++) {
        ucs_status_ptr_t result = offer(connection->first_waiting, UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL);
        const ucs_status_t status = UCS_PTR_STATUS(result);
        if (status == UCS_ERR_NO_RESOURCE)
            break;
        finish_first_waiting(connection, status);
    }
    return taken;
}

static void wait_in_line(struct ism_net *net, struct ism_packet *packet)
{
    struct ism_endpoint *carrier = packet->carrier;
    struct ism_link_connection *connection = &carrier->connection;
    packet->next = NULL;
    *(connection->first_waiting != NULL ? &connection->last_waiting->next
                                        : &connection->first_waiting) = packet;
    connection->last_waiting = packet;
    if (connection->first_waiting == packet)
        offer_waiting(connection);
    if (connection->first_waiting == NULL || connection->is_blocked)
        return;
    connection->is_blocked = true;
    connection->next_blocked = net->blocked;
    net->blocked = carrier;
}

unsigned ism_net_unblock(struct ism_net *net)
{
    unsigned taken = 0;
    for (struct ism_endpoint **place = &net->blocked; *place != NULL;) {
        struct ism_link_connection *connection = &(*place)->connection;
        taken += offer_waiting(connection);
        connection->is_blocked = connection->first_waiting != NULL;
        if (connection->is_blocked)
            place = &connection->next_blocked;
        else
            *place = connection->next_blocked;
    }
    return taken;
}

/* Data waits behind lost packets, which the peer would have to buffer it for. */
static struct ism_endpoint *choose_carrier(const struct ism_packet *packet)
{
    struct ism_endpoint *endpoint = packet->endpoint;
    if (ISM_UNLIKELY(packet->header.common.stream == ISM_REPORT))
        return endpoint->connection.state != ISM_LINK_DOWN ? endpoint : NULL;
    if (ISM_UNLIKELY(endpoint->n_lost != 0 && packet->size != 0))
        return NULL;
    return ISM_LIKELY(ism_endpoint_is_up(endpoint)) ? endpoint : ism_endpoint_carrier(endpoint);
}

static void send_packet(struct ism_net *net, struct ism_packet *packet)
{
    struct ism_endpoint *carrier = choose_carrier(packet);
    if (carrier == NULL || !ism_endpoint_connect(carrier)) {
        ism_packet_lose(packet);
        ism_packet_finish(packet, false);
        return;
    }
    packet->carrier = carrier;
    packet->generation = carrier->connection.generation;
    carrier->link->unfinished++;
    carrier->connection.unproven |= net->replays && packet->header.common.stream != ISM_REPORT;
    if (carrier->link->never_queues) {
        wait_in_line(net, packet);
        return;
    }
    ucs_status_ptr_t request = offer(packet, 0);
    if (!UCS_PTR_IS_PTR(request))
        finish_sending(packet, UCS_PTR_STATUS(request));
}

void ism_net_transmit(struct ism_net *net)
{
    for (;;) {
        if (ISM_UNLIKELY(net->changing != NULL))
            ism_net_fail_over(net);
        struct ism_packet *packet = ism_net_next_packet(net);
        if (packet == NULL)
            break;
        net->watching |= packet->size != 0 || net->replays;
        send_packet(net, packet);
    }
    if (net->watching)
        ism_net_alert(net, ISM_WATCHING);
}
