/* The calls on an open channel. */
#include "control/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "control/ending.h"
#include "control/socket.h"

/* After this long without a word that is due at once, the hub is taken to be stopped. */
#define TIME_FOR_HUB (3 * ISM_SECOND)
#define TIME_FOR_STORE (100 * ISM_MILLISECOND)

enum {
    DIRECT_RESULT_MAX = 512 /* cheaper to send to every PE than a second round would be */
};

void ism_control_set_hosts(struct ism_control *control, const struct ism_host_names *hosts)
{
    control->hosts = hosts;
}

const char *ism_control_host(const struct ism_control *control, int pe)
{
    const struct ism_host_names *hosts = control != NULL ? control->hosts : NULL;
    return hosts != NULL && pe >= 0 && pe < hosts->n_pes ? ism_host_name_of(hosts, pe) : "?";
}

struct ism_waits *ism_control_waits(struct ism_control *control)
{
    return &control->waits;
}

bool ism_control_local_address(const struct ism_control *control, struct sockaddr_storage *address)
{
    *address = control->local_address;
    return address->ss_family != AF_UNSPEC;
}

int ism_control_pe(const struct ism_control *control)
{
    return control->pe;
}

int ism_control_n_pes(const struct ism_control *control)
{
    return control->n_pes;
}

/* A forked child has the channel's memory, but neither its descriptors nor its thread. */
static enum ism_status enter(struct ism_control *control)
{
    if (control->pid != getpid())
        return ism_error(ISM_ERR_INVALID,
                         "a forked child is not a PE; make the call in the process that ran init");
    pthread_mutex_lock(&control->lock);
    const enum ism_status status =
        control->state == ISM_CLIENT_FINISHED ? ISM_ERR_PEER : ism_control_client_status(control);
    if (status != ISM_OK)
        pthread_mutex_unlock(&control->lock);
    return status;
}

static enum ism_status leave_with(struct ism_control *control, enum ism_status status)
{
    pthread_mutex_unlock(&control->lock);
    return status;
}

enum ism_status ism_control_check(struct ism_control *control)
{
    return enter(control) == ISM_OK ? leave_with(control, ISM_OK) : ISM_ERR_PEER;
}

void ism_control_watch(struct ism_control *control, ism_control_describe *describe, void *context)
{
    pthread_mutex_lock(&control->lock);
    control->watched = true;
    control->describe = describe;
    control->context = context;
    if (leave_with(control, control->embedded ? ISM_OK : ism_control_client_status(control)) !=
        ISM_OK)
        ism_control_client_exit(control, EXIT_FAILURE, ISM_TIME_TO_FAIL);
}

void ism_control_embed(struct ism_control *control)
{
    pthread_mutex_lock(&control->lock);
    control->embedded = true;
    pthread_mutex_unlock(&control->lock);
}

bool ism_control_has_failed(struct ism_control *control)
{
    pthread_mutex_lock(&control->lock);
    const bool failed = control->state == ISM_CLIENT_FAILED;
    pthread_mutex_unlock(&control->lock);
    return failed;
}

void ism_control_fail(struct ism_control *control, const char *reason)
{
    if (!control->embedded) {
        ism_log(ISM_LOG_FATAL, "%s", reason);
        ism_control_end_job(control, EXIT_FAILURE);
    }
    pthread_mutex_lock(&control->lock);
    if (control->state == ISM_CLIENT_OPEN) {
        control->state = ISM_CLIENT_FAILED;
        control->error = ISM_ERR_PEER;
        snprintf(control->reason, sizeof control->reason, "%s", reason);
        if (!control->alone)
            ism_control_client_send(control, ism_text_message(ISM_MESSAGE_ABANDON, 0, reason));
        ism_event_signal_all(&control->changed);
    }
    pthread_mutex_unlock(&control->lock);
}

static bool has_verdict(const struct ism_control *control, const void *unused)
{
    (void)unused;
    return control->state != ISM_CLIENT_OPEN;
}

static void await_verdict(struct ism_control *control, uint64_t time)
{
    ism_control_client_await(control, has_verdict, NULL, NULL, ism_now() + time);
}

static void report_stall(struct ism_control *control, uint64_t waited, bool fatal)
{
    if (!control->alone) {
        control->stall_heard_by = fatal ? 0 : ism_now() + TIME_FOR_HUB;
        ism_control_client_send(control, (struct ism_control_message){.type = ISM_MESSAGE_STALLED,
                                                                      .value = fatal,
                                                                      .data = &waited,
                                                                      .size = sizeof waited});
        if (!fatal)
            return;
        await_verdict(control, TIME_FOR_HUB);
    }
    if (ism_control_client_status(control) == ISM_OK) {
        char preface[256];
        snprintf(preface, sizeof preface, "PE %d has waited %.1f s%s; %s", control->pe,
                 ism_seconds(waited), control->alone ? "" : ", and oshrun or PE 0 gives no answer",
                 fatal ? "ISOMEM_TIMEOUT_SECONDS ends the job"
                       : "the wait goes on (ISOMEM_TIMEOUT_SECONDS would end it)");
        ism_control_client_report_alone(control, preface);
    }
    if (fatal) {
        control->state = ISM_CLIENT_ENDING;
        pthread_mutex_unlock(&control->lock);
        ism_control_client_exit(control, EXIT_FAILURE, ISM_TIME_TO_FAIL);
    }
}

void ism_control_report_stall(struct ism_control *control, uint64_t waited, bool fatal)
{
    if (enter(control) == ISM_OK) {
        report_stall(control, waited, fatal);
        pthread_mutex_unlock(&control->lock);
    } else if (fatal) {
        ism_control_end_job(control, EXIT_FAILURE);
    }
}

static bool is_settled(const struct ism_control *control, const void *request)
{
    return ((const struct ism_control_request *)request)->answered || has_verdict(control, NULL);
}

static void await_reply(struct ism_control *control, const struct ism_control_request *request,
                        uint64_t deadline)
{
    ism_control_client_await(control, is_settled, request, NULL, deadline);
}

static void await_and_report_stall(struct ism_control *control, struct ism_control_request *request,
                                   const char *activity)
{
    request->activity = activity;
    ism_control_client_await(control, is_settled, request, activity, 0);
}

/* A reply that comes at once must not hide from a stall report what else the PE waits for. */
static void await_store(struct ism_control *control, struct ism_control_request *request,
                        const char *activity)
{
    await_reply(control, request, ism_now() + TIME_FOR_STORE);
    await_and_report_stall(control, request, activity);
}

static uint32_t begin_request(struct ism_control *control, struct ism_control_request *request)
{
    if (++control->last_id == 0) /* 0 is for replies that nobody waits for */
        control->last_id++;
    *request = (struct ism_control_request){.next = control->requests, .id = control->last_id};
    control->requests = request;
    return request->id;
}

static void forget_request(struct ism_control *control, const struct ism_control_request *request)
{
    struct ism_control_request **at = &control->requests;
    while (*at != request)
        at = &(*at)->next;
    *at = request->next;
}

static enum ism_status end_request(struct ism_control *control,
                                   const struct ism_control_request *request)
{
    forget_request(control, request);
    if (request->answered)
        return request->status;
    if (control->state == ISM_CLIENT_OPEN)
        return ISM_ERR_TIMEOUT;
    return control->state == ISM_CLIENT_FINISHED ? ISM_ERR_PEER
                                                 : ism_control_client_status(control);
}

static enum ism_status pad_key(const char *key, char padded[ISM_KEY_SIZE])
{
    const size_t length = strlen(key);
    if (length >= ISM_KEY_SIZE)
        return ism_error(ISM_ERR_LIMIT, "the key \"%s\" is longer than %d characters", key,
                         ISM_KEY_SIZE - 1);
    memset(padded, 0, ISM_KEY_SIZE);
    memcpy(padded, key, length + 1);
    return ISM_OK;
}

/* One round with the hub. The caller frees request->result. */
static enum ism_status gather(struct ism_control *control, int kind, const void *mine, size_t size,
                              struct ism_control_request *request)
{
    *request = (struct ism_control_request){0};
    const enum ism_status status = enter(control);
    if (status != ISM_OK)
        return status;
    const uint32_t id = begin_request(control, request);
    ism_control_client_send(control,
                            (struct ism_control_message){ISM_MESSAGE_GATHER, id, kind, mine, size});
    await_and_report_stall(control, request,
                           control->watched
                               ? "in a collective call that sets up memory or connections, waiting "
                                 "for all PEs"
                               : "in init, waiting for all PEs");
    return leave_with(control, end_request(control, request));
}

/* The same, but only a host's leader gets the result. The others get its size, and find it in the
 * directory until they begin the next round. */
static enum ism_status gather_by_host(struct ism_control *control, int kind, const void *mine,
                                      size_t size, struct ism_control_request *request)
{
    const struct ism_directory *directory = &control->directory;
    enum ism_status status = gather(
        control, directory->leads ? kind : kind | ISM_GATHER_WITHOUT_RESULT, mine, size, request);
    if (status == ISM_OK && directory->leads)
        status = ism_directory_write(directory, request->result, request->size);
    struct ism_control_request barrier = {0};
    if (status == ISM_OK)
        status = gather(control, ISM_GATHER_PARTS, NULL, 0, &barrier);
    free(barrier.result);
    return status == ISM_OK && !directory->leads ? ism_directory_size(directory, &request->size)
                                                 : status;
}

enum ism_status ism_control_allgather(struct ism_control *control, const void *mine, size_t size,
                                      void *all)
{
    if (size > ISM_GATHER_MAX)
        return ism_error(ISM_ERR_LIMIT, "a PE can exchange %d bytes at start-up, not %zu",
                         ISM_GATHER_MAX, size);
    if (control->alone) {
        if (size > 0)
            memmove(all, mine, size);
        return ISM_OK;
    }
    const size_t total = size * (size_t)control->n_pes;
    const bool by_host = control->directory.relays && total > DIRECT_RESULT_MAX;
    struct ism_control_request request;
    enum ism_status status =
        (by_host ? gather_by_host : gather)(control, ISM_GATHER_PARTS, mine, size, &request);
    if (status == ISM_OK && request.size != total)
        status = ism_error(ISM_ERR_PEER, "an exchange of %zu bytes per PE yielded %zu in all", size,
                           request.size);
    if (status == ISM_OK && by_host && !control->directory.leads)
        status = ism_directory_read(&control->directory, all, total);
    else if (status == ISM_OK && size > 0)
        memcpy(all, request.result, total);
    free(request.result);
    return status;
}

enum ism_status ism_control_find_host(struct ism_control *control, uint64_t host, int *leader,
                                      int *n_local)
{
    struct ism_host_group group = {0, 1};
    struct ism_control_request request = {0};
    enum ism_status status =
        control->alone ? ISM_OK : gather(control, ISM_GATHER_HOSTS, &host, sizeof host, &request);
    if (status == ISM_OK && request.size == sizeof group)
        memcpy(&group, request.result, sizeof group);
    else if (status == ISM_OK && !control->alone)
        status = ism_error(ISM_ERR_PEER, "the hub's account of this host is malformed");
    free(request.result);
    *leader = group.leader;
    *n_local = group.count;
    return status;
}

void ism_control_share_results(struct ism_control *control, int fd, bool leads)
{
    pthread_mutex_lock(&control->lock);
    control->directory.relays = true;
    control->directory.leads = leads;
    control->directory.fd = ism_socket_adopt(fd);
    pthread_mutex_unlock(&control->lock);
}

enum ism_status ism_control_replicate(struct ism_control *control, const char *key)
{
    char padded[ISM_KEY_SIZE];
    enum ism_status status = pad_key(key, padded);
    if (status != ISM_OK || control->alone)
        return status;
    struct ism_control_request request;
    status = (control->directory.relays ? gather_by_host : gather)(control, ISM_GATHER_REPLICA,
                                                                   padded, sizeof padded, &request);
    if (status != ISM_OK || request.size == 0) {
        free(request.result);
        return status;
    }
    pthread_mutex_lock(&control->lock);
    return leave_with(
        control, ism_directory_keep(&control->directory, padded, request.result, request.size));
}

void ism_control_warn_once(struct ism_control *control, const char *topic, const char *text)
{
    if (control->alone) {
        ism_log(ISM_LOG_WARN, "%s", text);
        return;
    }
    char payload[ISM_KEY_SIZE + ISM_REASON_MAX] = {0};
    snprintf(payload, ISM_KEY_SIZE, "%s", topic);
    snprintf(payload + ISM_KEY_SIZE, ISM_REASON_MAX, "%s", text);
    const size_t size = ISM_KEY_SIZE + strlen(payload + ISM_KEY_SIZE);
    pthread_mutex_lock(&control->lock);
    if (control->state == ISM_CLIENT_OPEN)
        ism_session_send(&control->session,
                         (struct ism_control_message){ISM_MESSAGE_WARN, 0, 0, payload, size});
    pthread_mutex_unlock(&control->lock);
}

static enum ism_status publish_to_hub(struct ism_control *control, const char *key,
                                      const void *value, size_t size)
{
    struct ism_blob *payload = ism_blob_create(NULL, ISM_KEY_SIZE + size);
    if (payload == NULL)
        return ism_memory_error("a value for the other PEs");
    memcpy(payload->data, key, ISM_KEY_SIZE);
    if (size > 0)
        memcpy(payload->data + ISM_KEY_SIZE, value, size);
    struct ism_control_request request;
    const uint32_t id = begin_request(control, &request);
    ism_session_send_blob(&control->session,
                          (struct ism_control_message){.type = ISM_MESSAGE_PUBLISH, .id = id},
                          payload);
    ism_blob_release(payload);
    ism_control_client_flush(control, 0);
    await_store(control, &request,
                "in a call that sets up memory or connections, waiting for oshrun or PE 0");
    free(request.result);
    return end_request(control, &request);
}

enum ism_status ism_control_publish(struct ism_control *control, const char *key, const void *value,
                                    size_t size)
{
    char padded[ISM_KEY_SIZE];
    if (size > ISM_VALUE_MAX)
        return ism_error(ISM_ERR_LIMIT, "the value of \"%s\" has %zu bytes; the limit is %s", key,
                         size, ism_size_text(ISM_VALUE_MAX).text);
    enum ism_status status = pad_key(key, padded);
    if (status != ISM_OK || (status = enter(control)) != ISM_OK)
        return status;
    if (!control->alone)
        return leave_with(control, publish_to_hub(control, padded, value, size));
    if (ism_store_put(&control->store, 0, padded, value, size) == NULL)
        status = ism_memory_error("a published value");
    ism_event_signal_all(&control->changed);
    return leave_with(control, status);
}

static bool is_published(const struct ism_control *control, const void *entry)
{
    (void)control;
    return ((const struct ism_store_entry *)entry)->value != NULL;
}

static enum ism_status look_up_alone(struct ism_control *control, const char *key,
                                     uint64_t deadline, struct ism_control_request *request)
{
    const struct ism_store_entry *entry = ism_store_entry(&control->store, 0, key);
    if (entry != NULL)
        ism_control_client_await(control, is_published, entry, NULL, deadline);
    if (entry != NULL && entry->value == NULL)
        return ISM_ERR_TIMEOUT;

    if (entry == NULL || (request->result = malloc(entry->value->size + 1)) == NULL)
        return ism_memory_error("a published value");
    request->size = entry->value->size;
    memcpy(request->result, entry->value->data, request->size);
    return ISM_OK;
}

static enum ism_status look_up_at_hub(struct ism_control *control, int pe, const char *key,
                                      uint64_t deadline, struct ism_control_request *request)
{
    struct ism_control_message message = {ISM_MESSAGE_LOOKUP, begin_request(control, request), pe,
                                          key, ISM_KEY_SIZE};
    ism_control_client_send(control, message);
    if (deadline == 0)
        await_store(control, request,
                    control->watched ? "in a call that needs another PE's details, waiting for them"
                                     : "in init, waiting for another PE");
    else
        await_reply(control, request, deadline);
    if (!is_settled(control, request)) {
        /* The hub decides, so that a value that is there is found however short the time. */
        message.type = ISM_MESSAGE_CANCEL;
        ism_control_client_send(control, message);
        await_reply(control, request, ism_now() + TIME_FOR_HUB);
    }
    return end_request(control, request);
}

enum ism_status ism_control_lookup(struct ism_control *control, int pe, const char *key,
                                   uint64_t time, void **value, size_t *size)
{
    char padded[ISM_KEY_SIZE];
    if (pe < 0 || pe >= control->n_pes)
        return ism_error(ISM_ERR_INVALID, "cannot look up \"%s\" of PE %d: PEs are 0..%d", key, pe,
                         control->n_pes - 1);
    enum ism_status status = pad_key(key, padded);
    if (status != ISM_OK || (status = enter(control)) != ISM_OK)
        return status;
    struct ism_control_request request = {0};
    const uint64_t deadline = ism_deadline(ism_now(), time);
    status = ism_directory_find(&control->directory, pe, padded, &request.result, &request.size);
    if (status == ISM_OK && request.result == NULL)
        status = control->alone ? look_up_alone(control, padded, deadline, &request)
                                : look_up_at_hub(control, pe, padded, deadline, &request);
    if (status == ISM_OK) {
        *value = request.result;
        *size = request.size;
    }
    return leave_with(control, status);
}

/* With a limit, since a signal handler may have interrupted the thread that holds the lock. */
static bool lock_to_depart(struct ism_control *control)
{
    return ism_lock_within(&control->lock, 2 * ISM_SECOND);
}

void ism_control_end_job(struct ism_control *control, int status)
{
    if (control->pid != getpid()) {
        ism_begin_ending(status, ISM_TIME_TO_EXIT);
        _exit(status);
    }
    if (!control->alone && lock_to_depart(control)) {
        if (ism_control_client_status(control) == ISM_OK && control->state == ISM_CLIENT_OPEN) {
            control->state = ISM_CLIENT_ENDING;
            ism_control_client_send(control, (struct ism_control_message){
                                                 .type = ISM_MESSAGE_END_JOB, .value = status});
        }
        pthread_mutex_unlock(&control->lock);
    }
    ism_control_client_exit(control, status, ISM_TIME_TO_EXIT);
}

void ism_control_leave(struct ism_control *control, int status)
{
    status &= 0xff;
    if (control->pid != getpid())
        return;
    if (control->alone && status == 0)
        ism_log(ISM_LOG_WARN,
                "the only PE exited without calling finalize; finalize before the program ends");
    if (control->alone || !lock_to_depart(control))
        return;
    control->departing = true;
    if (control->state == ISM_CLIENT_OPEN)
        ism_control_client_send(
            control, (struct ism_control_message){.type = ISM_MESSAGE_LEAVE, .value = status});
    await_verdict(control, TIME_FOR_HUB);
    if (leave_with(control, control->embedded ? ISM_OK : ism_control_client_status(control)) !=
            ISM_OK &&
        status == 0)
        ism_control_client_exit(control, EXIT_FAILURE, ISM_TIME_TO_FAIL);
    ism_control_client_stop(control);
}

enum ism_status ism_control_close(struct ism_control *control)
{
    enum ism_status status = control->alone ? ISM_OK : enter(control);
    if (!control->alone && status == ISM_OK) {
        struct ism_control_request request; /* the job's verdict ends it, not a reply */
        begin_request(control, &request);
        ism_control_client_send(control, (struct ism_control_message){.type = ISM_MESSAGE_CLOSE});
        await_and_report_stall(control, &request, "at the end of finalize, waiting for all PEs");
        forget_request(control, &request);
        status = leave_with(control, ism_control_client_status(control));
    }
    ism_control_free(control);
    return status;
}

void ism_control_abandon(struct ism_control *control)
{
    if (!control->alone && control->pid == getpid()) {
        pthread_mutex_lock(&control->lock);
        control->departing = true;
        if (control->state == ISM_CLIENT_OPEN)
            ism_control_client_send(control,
                                    (struct ism_control_message){.type = ISM_MESSAGE_ABANDON});
        await_verdict(control, ISM_SECOND); /* so that a second try cannot meet the old hub */
        if (!control->abandoned)            /* a PE has died, which may be why this one gives up */
            ism_control_client_explain(control);
        pthread_mutex_unlock(&control->lock);
    }
    ism_control_free(control);
}
