/* The calls on an open channel. */
#include "bootstrap/control_client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "bootstrap/ending.h"
#include "bootstrap/socket.h"

/* After this long without a word that is due at once, the hub is taken to be stopped. */
#define TIME_FOR_HUB (3 * ISM_SECOND)
#define TIME_FOR_STORE (100 * ISM_MILLISECOND)

int ism_boot_pe(const struct ism_boot *boot)
{
    return boot->pe;
}

int ism_boot_n_pes(const struct ism_boot *boot)
{
    return boot->n_pes;
}

/* A forked child has the channel's memory, but neither its descriptors nor its thread. */
static enum ism_status enter(struct ism_boot *boot)
{
    if (boot->pid != getpid())
        return ism_error(ISM_ERR_INVALID,
                         "a forked child is not a PE; make the call in the process that ran init");
    pthread_mutex_lock(&boot->lock);
    const enum ism_status status =
        boot->state == ISM_CLIENT_FINISHED ? ISM_ERR_PEER : ism_control_client_status(boot);
    if (status != ISM_OK)
        pthread_mutex_unlock(&boot->lock);
    return status;
}

static enum ism_status leave_with(struct ism_boot *boot, enum ism_status status)
{
    pthread_mutex_unlock(&boot->lock);
    return status;
}

enum ism_status ism_boot_check(struct ism_boot *boot)
{
    return enter(boot) == ISM_OK ? leave_with(boot, ISM_OK) : ISM_ERR_PEER;
}

void ism_boot_watch(struct ism_boot *boot, ism_boot_describe *describe, void *context)
{
    pthread_mutex_lock(&boot->lock);
    boot->watched = true;
    boot->describe = describe;
    boot->context = context;
    if (leave_with(boot, ism_control_client_status(boot)) != ISM_OK)
        ism_control_client_exit(boot, EXIT_FAILURE, ISM_TIME_TO_FAIL);
}

static void await_verdict(struct ism_boot *boot, uint64_t time)
{
    const uint64_t deadline = ism_now() + time;
    while (boot->state == ISM_CLIENT_OPEN && ism_control_client_wait(boot, deadline)) {
    }
}

static void report_stall(struct ism_boot *boot, uint64_t waited, bool fatal)
{
    if (!boot->alone) {
        boot->stall_heard_by = fatal ? 0 : ism_now() + TIME_FOR_HUB;
        ism_control_client_send(boot, (struct ism_control){.type = ISM_MESSAGE_STALLED,
                                                           .value = fatal,
                                                           .data = &waited,
                                                           .size = sizeof waited});
        if (!fatal)
            return;
        await_verdict(boot, TIME_FOR_HUB);
    }
    if (ism_control_client_status(boot) == ISM_OK) {
        char preface[256];
        snprintf(preface, sizeof preface, "PE %d has waited %.1f s%s; %s", boot->pe,
                 ism_seconds(waited), boot->alone ? "" : ", and oshrun or PE 0 gives no answer",
                 fatal ? "ISOMEM_TIMEOUT_SECONDS ends the job"
                       : "the wait goes on (ISOMEM_TIMEOUT_SECONDS would end it)");
        ism_control_client_report_alone(boot, preface);
    }
    if (fatal) {
        boot->state = ISM_CLIENT_ENDING;
        pthread_mutex_unlock(&boot->lock);
        ism_control_client_exit(boot, EXIT_FAILURE, ISM_TIME_TO_FAIL);
    }
}

void ism_boot_report_stall(struct ism_boot *boot, uint64_t waited, bool fatal)
{
    if (enter(boot) == ISM_OK) {
        report_stall(boot, waited, fatal);
        pthread_mutex_unlock(&boot->lock);
    } else if (fatal) {
        ism_boot_end_job(boot, EXIT_FAILURE);
    }
}

enum ism_status ism_boot_check_wait(struct ism_boot *boot, uint64_t since, bool *reported)
{
    const uint64_t waited = ism_now() - since;
    const bool fatal = boot->timeout_time != 0 && waited >= boot->timeout_time;
    if (enter(boot) != ISM_OK)
        return ISM_ERR_PEER;
    if (fatal || (!*reported && boot->stall_time != 0 && waited >= boot->stall_time)) {
        *reported = true;
        report_stall(boot, waited, fatal);
    }
    return leave_with(boot, ISM_OK);
}

static bool is_pending(const struct ism_boot *boot, const struct ism_control_request *request)
{
    return !request->answered && boot->state == ISM_CLIENT_OPEN;
}

static void await_reply(struct ism_boot *boot, const struct ism_control_request *request,
                        uint64_t deadline)
{
    while (is_pending(boot, request) && ism_control_client_wait(boot, deadline)) {
    }
}

/* Waits with no deadline, and reports a stall if that takes long. */
static void await_and_report_stall(struct ism_boot *boot, struct ism_control_request *request,
                                   const char *activity)
{
    const uint64_t start = ism_now();
    const uint64_t fatal_at = ism_deadline(start, boot->timeout_time);
    uint64_t report_at = ism_deadline(start, boot->stall_time);
    request->activity = activity;
    while (is_pending(boot, request)) {
        const uint64_t deadline = ism_earlier(report_at, fatal_at);
        if (!ism_control_client_wait(boot, deadline) && is_pending(boot, request)) {
            report_stall(boot, ism_now() - start, deadline == fatal_at);
            report_at = 0;
        }
    }
}

/* A reply that comes at once must not hide from a stall report what else the PE waits for. */
static void await_store(struct ism_boot *boot, struct ism_control_request *request,
                        const char *activity)
{
    await_reply(boot, request, ism_now() + TIME_FOR_STORE);
    await_and_report_stall(boot, request, activity);
}

static uint32_t begin_request(struct ism_boot *boot, struct ism_control_request *request)
{
    if (++boot->last_id == 0) /* 0 is for replies that nobody waits for */
        boot->last_id++;
    *request = (struct ism_control_request){.next = boot->requests, .id = boot->last_id};
    boot->requests = request;
    return request->id;
}

static void forget_request(struct ism_boot *boot, const struct ism_control_request *request)
{
    struct ism_control_request **at = &boot->requests;
    while (*at != request)
        at = &(*at)->next;
    *at = request->next;
}

static enum ism_status end_request(struct ism_boot *boot, const struct ism_control_request *request)
{
    forget_request(boot, request);
    if (request->answered)
        return request->status;
    if (boot->state == ISM_CLIENT_OPEN)
        return ISM_ERR_TIMEOUT;
    return boot->state == ISM_CLIENT_FINISHED ? ISM_ERR_PEER : ism_control_client_status(boot);
}

enum ism_status ism_boot_allgather(struct ism_boot *boot, const void *mine, size_t size, void *all)
{
    if (size > ISM_GATHER_MAX)
        return ism_error(ISM_ERR_LIMIT, "a PE can exchange %d bytes at start-up, not %zu",
                         ISM_GATHER_MAX, size);
    if (boot->alone) {
        if (size > 0)
            memmove(all, mine, size);
        return ISM_OK;
    }
    enum ism_status status = enter(boot);
    if (status != ISM_OK)
        return status;
    struct ism_control_request request;
    const uint32_t id = begin_request(boot, &request);
    ism_control_client_send(boot, (struct ism_control){ISM_MESSAGE_GATHER, id, 0, mine, size});
    await_and_report_stall(boot, &request,
                           boot->watched
                               ? "in a collective call that sets up memory or connections, waiting "
                                 "for all PEs"
                               : "in init, waiting for all PEs");
    status = leave_with(boot, end_request(boot, &request));
    if (status == ISM_OK && request.size != size * (size_t)boot->n_pes)
        status = ism_error(ISM_ERR_PEER, "an exchange of %zu bytes per PE yielded %zu in all", size,
                           request.size);
    if (status == ISM_OK && size > 0)
        memcpy(all, request.result, request.size);
    free(request.result);
    return status;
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

static enum ism_status publish_to_hub(struct ism_boot *boot, const char *key, const void *value,
                                      size_t size)
{
    struct ism_blob *payload = ism_blob_create(NULL, ISM_KEY_SIZE + size);
    if (payload == NULL)
        return ism_memory_error("a value for the other PEs");
    memcpy(payload->data, key, ISM_KEY_SIZE);
    if (size > 0)
        memcpy(payload->data + ISM_KEY_SIZE, value, size);
    struct ism_control_request request;
    const uint32_t id = begin_request(boot, &request);
    ism_framed_socket_send_blob(
        &boot->socket, (struct ism_control){.type = ISM_MESSAGE_PUBLISH, .id = id}, payload);
    ism_blob_release(payload);
    ism_control_client_flush(boot, 0);
    await_store(boot, &request,
                "in a call that sets up memory or connections, waiting for oshrun or PE 0");
    free(request.result);
    return end_request(boot, &request);
}

enum ism_status ism_boot_publish(struct ism_boot *boot, const char *key, const void *value,
                                 size_t size)
{
    char padded[ISM_KEY_SIZE];
    if (size > ISM_VALUE_MAX)
        return ism_error(ISM_ERR_LIMIT, "the value of \"%s\" has %zu bytes; the limit is %s", key,
                         size, ism_size_text(ISM_VALUE_MAX).text);
    enum ism_status status = pad_key(key, padded);
    if (status != ISM_OK || (status = enter(boot)) != ISM_OK)
        return status;
    if (!boot->alone)
        return leave_with(boot, publish_to_hub(boot, padded, value, size));
    if (ism_store_put(&boot->store, 0, padded, value, size) == NULL)
        status = ism_memory_error("a published value");
    pthread_cond_broadcast(&boot->changed);
    return leave_with(boot, status);
}

static enum ism_status look_up_alone(struct ism_boot *boot, const char *key, uint64_t deadline,
                                     struct ism_control_request *request)
{
    const struct ism_store_entry *entry = ism_store_entry(&boot->store, 0, key);
    while (entry != NULL && entry->value == NULL)
        if (!ism_control_client_wait(boot, deadline))
            return ISM_ERR_TIMEOUT;
    if (entry == NULL || (request->result = malloc(entry->value->size + 1)) == NULL)
        return ism_memory_error("a published value");
    request->size = entry->value->size;
    memcpy(request->result, entry->value->data, request->size);
    return ISM_OK;
}

static enum ism_status look_up_at_hub(struct ism_boot *boot, int pe, const char *key,
                                      uint64_t deadline, struct ism_control_request *request)
{
    struct ism_control message = {ISM_MESSAGE_LOOKUP, begin_request(boot, request), pe, key,
                                  ISM_KEY_SIZE};
    ism_control_client_send(boot, message);
    if (deadline == 0)
        await_store(boot, request,
                    boot->watched ? "in a call that needs another PE's details, waiting for them"
                                  : "in init, waiting for another PE");
    else
        await_reply(boot, request, deadline);
    if (is_pending(boot, request)) {
        /* The hub decides, so that a value that is there is found however short the time. */
        message.type = ISM_MESSAGE_CANCEL;
        ism_control_client_send(boot, message);
        await_reply(boot, request, ism_now() + TIME_FOR_HUB);
    }
    return end_request(boot, request);
}

enum ism_status ism_boot_lookup(struct ism_boot *boot, int pe, const char *key, uint64_t time,
                                void **value, size_t *size)
{
    char padded[ISM_KEY_SIZE];
    if (pe < 0 || pe >= boot->n_pes)
        return ism_error(ISM_ERR_INVALID, "cannot look up \"%s\" of PE %d: PEs are 0..%d", key, pe,
                         boot->n_pes - 1);
    enum ism_status status = pad_key(key, padded);
    if (status != ISM_OK || (status = enter(boot)) != ISM_OK)
        return status;
    struct ism_control_request request = {0};
    const uint64_t deadline = ism_deadline(ism_now(), time);
    status = boot->alone ? look_up_alone(boot, padded, deadline, &request)
                         : look_up_at_hub(boot, pe, padded, deadline, &request);
    if (status == ISM_OK) {
        *value = request.result;
        *size = request.size;
    }
    return leave_with(boot, status);
}

/* With a limit, since a signal handler may have interrupted the thread that holds the lock. */
static bool lock_to_depart(struct ism_boot *boot)
{
    return ism_lock_within(&boot->lock, 2 * ISM_SECOND);
}

void ism_boot_end_job(struct ism_boot *boot, int status)
{
    if (boot->pid != getpid()) {
        ism_begin_ending(status, ISM_TIME_TO_EXIT);
        _exit(status);
    }
    if (!boot->alone && lock_to_depart(boot)) {
        if (ism_control_client_status(boot) == ISM_OK && boot->state == ISM_CLIENT_OPEN) {
            boot->state = ISM_CLIENT_ENDING;
            ism_control_client_send(
                boot, (struct ism_control){.type = ISM_MESSAGE_END_JOB, .value = status});
        }
        pthread_mutex_unlock(&boot->lock);
    }
    ism_control_client_exit(boot, status, ISM_TIME_TO_EXIT);
}

void ism_boot_leave(struct ism_boot *boot, int status)
{
    status &= 0xff;
    if (boot->pid != getpid())
        return;
    if (boot->alone && status == 0)
        ism_log(ISM_LOG_WARN,
                "the only PE exited without calling finalize; finalize before the program ends");
    if (boot->alone || !lock_to_depart(boot))
        return;
    boot->departing = true;
    if (boot->state == ISM_CLIENT_OPEN)
        ism_control_client_send(boot,
                                (struct ism_control){.type = ISM_MESSAGE_LEAVE, .value = status});
    await_verdict(boot, TIME_FOR_HUB);
    if (leave_with(boot, ism_control_client_status(boot)) != ISM_OK && status == 0)
        ism_control_client_exit(boot, EXIT_FAILURE, ISM_TIME_TO_FAIL);
    ism_control_client_stop(boot);
}

enum ism_status ism_boot_close(struct ism_boot *boot)
{
    enum ism_status status = boot->alone ? ISM_OK : enter(boot);
    if (!boot->alone && status == ISM_OK) {
        struct ism_control_request request; /* the job's verdict ends it, not a reply */
        begin_request(boot, &request);
        ism_control_client_send(boot, (struct ism_control){.type = ISM_MESSAGE_CLOSE});
        await_and_report_stall(boot, &request, "at the end of finalize, waiting for all PEs");
        forget_request(boot, &request);
        status = leave_with(boot, ism_control_client_status(boot));
    }
    ism_boot_free(boot);
    return status;
}

void ism_boot_abandon(struct ism_boot *boot)
{
    if (!boot->alone && boot->pid == getpid()) {
        pthread_mutex_lock(&boot->lock);
        boot->departing = true;
        if (boot->state == ISM_CLIENT_OPEN)
            ism_control_client_send(boot, (struct ism_control){.type = ISM_MESSAGE_ABANDON});
        await_verdict(boot, ISM_SECOND); /* so that a second try cannot meet the old hub */
        if (!boot->abandoned)            /* a PE has died, which may be why this one gives up */
            ism_control_client_explain(boot);
        pthread_mutex_unlock(&boot->lock);
    }
    ism_boot_free(boot);
}
