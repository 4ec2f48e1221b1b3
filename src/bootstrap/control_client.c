/* The thread that listens to the hub, and the waits of those who talk to it. */
#include "bootstrap/control_client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "bootstrap/ending.h"
#include "bootstrap/rendezvous.h"
#include "bootstrap/socket.h"

void ism_control_client_flush(struct ism_boot *boot, uint64_t deadline)
{
    const int fd = boot->socket.fd;
    bool writable = true;
    while (writable && !ism_framed_socket_flush(&boot->socket)) {
        pthread_mutex_unlock(&boot->lock);
        writable = ism_socket_wait(fd, POLLOUT, deadline) != 0;
        pthread_mutex_lock(&boot->lock);
    }
}

void ism_control_client_send(struct ism_boot *boot, struct ism_control message)
{
    ism_framed_socket_send(&boot->socket, message);
    ism_control_client_flush(boot, ism_now() + ISM_SECOND); /* the thread sends what may be left */
}

bool ism_control_client_wait(struct ism_boot *boot, uint64_t deadline)
{
    if (deadline == 0)
        return pthread_cond_wait(&boot->changed, &boot->lock) == 0;
    const struct timespec until = ism_timespec(deadline);
    return pthread_cond_timedwait(&boot->changed, &boot->lock, &until) != ETIMEDOUT;
}

void ism_control_client_explain(struct ism_boot *boot)
{
    /* Once one job ends the process, the failure of its other jobs is no news. */
    if (boot->reason[0] != '\0' && !ism_is_ending())
        ism_log(boot->watched ? ISM_LOG_FATAL : ISM_LOG_ERROR, "%s the job: %s",
                boot->watched || boot->state == ISM_CLIENT_ENDING ? "ending" : "cannot start",
                boot->reason);
    boot->reason[0] = '\0';
}

enum ism_status ism_control_client_status(struct ism_boot *boot)
{
    if (boot->state == ISM_CLIENT_ENDING) {
        pthread_mutex_unlock(&boot->lock);
        ism_await_ending();
    }
    if (boot->state != ISM_CLIENT_FAILED)
        return ISM_OK;
    ism_control_client_explain(boot);
    return boot->error;
}

void ism_control_client_exit(struct ism_boot *boot, int status, uint64_t time)
{
    ism_begin_ending(status, time);
    if (atomic_exchange(&boot->has_thread, false)) /* or TSan reports it, and changes the status */
        pthread_detach(boot->thread);
    if (boot->rendezvous != NULL)
        ism_rendezvous_await(boot->rendezvous);
    _exit(status);
}

static _Noreturn void end_process(struct ism_boot *boot, int status, uint64_t time)
{
    boot->state = ISM_CLIENT_ENDING;
    ism_control_client_explain(boot);
    pthread_mutex_unlock(&boot->lock);
    ism_control_client_exit(boot, status, time);
}

static void fail(struct ism_boot *boot, enum ism_status error)
{
    if (boot->watched && !boot->departing)
        end_process(boot, EXIT_FAILURE, ISM_TIME_TO_FAIL);
    boot->state = ISM_CLIENT_FAILED;
    boot->error = error;
}

static void lose_hub(struct ism_boot *boot)
{
    struct ism_text text = ism_text_over(boot->reason, sizeof boot->reason);
    if (boot->under_oshrun)
        ism_text_add(&text, "the connection to oshrun was lost, as when it is killed");
    else
        ism_describe_loss(&text, boot->info.hub_pe, &boot->socket, &boot->hub_process);
    fail(boot, ISM_ERR_PEER);
}

/* Releases the lock meanwhile, because the callback takes locks of the layers above. */
static void describe_self(struct ism_boot *boot, struct ism_text *text)
{
    ism_boot_describe *describe = boot->describe;
    void *context = boot->context;
    const struct ism_control_request *request = boot->requests;
    while (request != NULL && request->activity == NULL)
        request = request->next;
    if (request != NULL || describe == NULL) {
        ism_text_add(text, "%s", request != NULL ? request->activity : "in init");
        return;
    }
    pthread_mutex_unlock(&boot->lock);
    describe(context, text);
    pthread_mutex_lock(&boot->lock);
}

void ism_control_client_report_alone(struct ism_boot *boot, const char *preface)
{
    char doing[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(doing, sizeof doing);
    describe_self(boot, &text);
    ism_log(ISM_LOG_FATAL, "stall report: %s\n    PE %d: %s", preface, boot->pe, doing);
}

static void answer_query(struct ism_boot *boot, uint32_t round)
{
    char doing[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(doing, sizeof doing);
    describe_self(boot, &text);
    struct ism_control answer = ism_text_message(ISM_MESSAGE_ANSWER, 0, doing);
    answer.id = round;
    ism_framed_socket_send(&boot->socket, answer);
}

static enum ism_status error_from(int32_t value)
{
    return value > ISM_OK && value < ISM_ERR_CANCELLED ? (enum ism_status)value : ISM_ERR_PEER;
}

static void take_reply(struct ism_boot *boot, const struct ism_control *message)
{
    struct ism_control_request *request = boot->requests;
    while (request != NULL && request->id != message->id)
        request = request->next;
    if (request == NULL || request->answered)
        return; /* its caller has given up */
    request->answered = true;
    request->status = message->value == ISM_OK ? ISM_OK : error_from(message->value);
    if (request->status != ISM_OK)
        return;
    request->size = message->size;
    request->result = malloc(message->size + 1);
    if (request->result == NULL)
        request->status = ism_memory_error("a value from another PE");
    else
        memcpy(request->result, message->data, message->size);
}

static void take(struct ism_boot *boot, const struct ism_control *message)
{
    boot->stall_heard_by = 0;
    switch (message->type) {
    case ISM_MESSAGE_WELCOME:
        if (message->size == sizeof boot->local_address)
            memcpy(&boot->local_address, message->data, message->size);
        boot->state = ISM_CLIENT_OPEN;
        break;
    case ISM_MESSAGE_REPLY:
        take_reply(boot, message);
        break;
    case ISM_MESSAGE_QUERY:
        answer_query(boot, message->id);
        break;
    case ISM_MESSAGE_FINISHED:
        boot->state = ISM_CLIENT_FINISHED;
        break;
    case ISM_MESSAGE_EXIT:
        ism_message_text(message, boot->reason, sizeof boot->reason);
        end_process(boot, message->value, ISM_TIME_TO_EXIT);
    case ISM_MESSAGE_FAILED:
    case ISM_MESSAGE_ABANDONED:
        boot->abandoned = message->type == ISM_MESSAGE_ABANDONED;
        ism_message_text(message, boot->reason, sizeof boot->reason);
        fail(boot, error_from(message->value));
        break;
    default:
        boot->socket.error = EPROTO;
        lose_hub(boot);
    }
}

static bool is_live(const struct ism_boot *boot)
{
    return boot->state == ISM_CLIENT_JOINING || boot->state == ISM_CLIENT_OPEN;
}

static void take_all(struct ism_boot *boot)
{
    struct ism_control message;
    enum ism_receipt receipt;
    while (is_live(boot) &&
           (receipt = ism_framed_socket_receive(&boot->socket, &message)) != ISM_NOTHING_YET) {
        if (receipt == ISM_RECEIVED)
            take(boot, &message);
        else
            lose_hub(boot);
    }
}

static void check_hub(struct ism_boot *boot)
{
    ism_framed_socket_check(&boot->socket);
    if (boot->stall_heard_by != 0 && ism_now() >= boot->stall_heard_by) {
        boot->stall_heard_by = 0;
        char doing[96];
        snprintf(doing, sizeof doing,
                 "PE %d gives no answer (stopped, in a debugger, or starved of CPU)",
                 boot->info.hub_pe);
        ism_control_client_report_alone(boot, doing);
    }
}

static void *listen_to_hub(void *argument)
{
    struct ism_boot *boot = argument;
    pthread_mutex_lock(&boot->lock);
    for (;;) {
        take_all(boot);
        const bool flushed = ism_framed_socket_flush(&boot->socket);
        const bool live = is_live(boot);
        const int fd = boot->socket.fd;
        const uint64_t check_at = boot->socket.over_ip ? ism_now() + ISM_SECOND : 0;
        pthread_mutex_unlock(&boot->lock);
        pthread_cond_broadcast(&boot->changed); /* unlocked, or the woken would wait again */
        if (!live)
            return NULL;
        const int events = ism_socket_wait(fd, (short)(POLLIN | (flushed ? 0 : POLLOUT)), check_at);
        pthread_mutex_lock(&boot->lock);
        if (events == 0)
            check_hub(boot);
    }
}

enum ism_status ism_control_client_start(struct ism_boot *boot)
{
    boot->socket.payload_max = ISM_MEMBER_PAYLOAD_MAX;
    const enum ism_status status =
        ism_thread_start(&boot->thread, "isomem-control", listen_to_hub, boot);
    boot->has_thread = status == ISM_OK;
    return status;
}

void ism_control_client_stop(struct ism_boot *boot)
{
    pthread_mutex_lock(&boot->lock);
    if (is_live(boot)) {
        boot->state = ISM_CLIENT_FAILED;
        boot->error = ISM_ERR_PEER;
    }
    if (boot->socket.fd >= 0)
        shutdown(boot->socket.fd, SHUT_RDWR);
    pthread_mutex_unlock(&boot->lock);
    if (atomic_exchange(&boot->has_thread, false))
        pthread_join(boot->thread, NULL);
    if (boot->rendezvous != NULL)
        ism_rendezvous_await(boot->rendezvous);
}
