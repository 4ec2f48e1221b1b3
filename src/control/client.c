/* The thread that listens to the hub, and the waits of those who talk to it. */
#include "control/client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "control/ending.h"
#include "control/socket.h"

enum {
    FLUSH_SLICE_MILLISECONDS = 100
};

static void report_stall(void *control, uint64_t waited, bool fatal)
{
    ism_control_report_stall(control, waited, fatal);
}

void ism_control_init(struct ism_control *control, uint64_t stall_time, uint64_t timeout_time)
{
    control->pid = getpid();
    control->directory.fd = control->socket.fd = control->hub_process.pidfd = -1;
    ism_session_init(&control->session);
    control->waits = (struct ism_waits){.stall_after = stall_time,
                                        .timeout_after = timeout_time,
                                        .job = control,
                                        .stalled = report_stall};
    pthread_mutex_init(&control->waits.lock, NULL);
    pthread_mutex_init(&control->lock, NULL);
}

void ism_control_free(struct ism_control *control)
{
    if (control->pid != getpid())
        return; /* the threads and descriptors that it names are the parent's */
    ism_control_client_stop(control);
    ism_framed_socket_close(&control->socket);
    ism_session_close(&control->session);
    ism_redial_stop(&control->redial);
    ism_process_forget(&control->hub_process);
    ism_store_clear(&control->store);
    ism_directory_clear(&control->directory);
    pthread_mutex_destroy(&control->waits.lock);
    pthread_mutex_destroy(&control->lock);
    control->release(control);
}

static bool is_live(const struct ism_control *control)
{
    return control->state == ISM_CLIENT_JOINING || control->state == ISM_CLIENT_OPEN;
}

/* In slices, since the thread may replace the connections meanwhile. */
void ism_control_client_flush(struct ism_control *control, uint64_t deadline)
{
    while (!ism_session_flush(&control->session) && (deadline == 0 || ism_now() < deadline)) {
        struct pollfd fds[ISM_MAX_CONNECTIONS];
        const size_t count = ism_session_list(&control->session, false, fds);
        if (count == 0 || (deadline == 0 && !is_live(control)))
            return;
        pthread_mutex_unlock(&control->lock);
        poll(fds, count, FLUSH_SLICE_MILLISECONDS);
        pthread_mutex_lock(&control->lock);
    }
}

void ism_control_client_send(struct ism_control *control, struct ism_control_message message)
{
    ism_session_send(&control->session, message);
    ism_control_client_flush(control,
                             ism_now() + ISM_SECOND); /* the thread sends what may be left */
}

void ism_control_client_await(struct ism_control *control, ism_control_condition *done,
                              const void *subject, const char *activity, uint64_t deadline)
{
    struct ism_wait wait = ism_wait_begin(&control->waits, activity, ISM_NO_PEER);
    wait.event = &control->changed;
    wait.deadline = deadline;
    wait.sleeps_at_once = wait.ignores_cancel = true;
    for (bool goes_on = true; goes_on && !done(control, subject);) {
        pthread_mutex_unlock(&control->lock);
        goes_on = ism_wait_pause(&wait);
        pthread_mutex_lock(&control->lock);
    }
    ism_wait_end(&wait);
}

void ism_control_client_explain(struct ism_control *control)
{
    /* The log could not tell this job's numbers from those of the process's other jobs. */
    char reason[2 * ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    ism_add_with_host_names(&text, control->reason, control->hosts);
    if (control->embedded) {
        ism_log(ISM_LOG_ERROR, "the job has failed: %s", reason);
        return;
    }
    /* Once one job ends the process, the failure of its other jobs is no news. */
    if (control->reason[0] != '\0' && !ism_is_ending())
        ism_log(control->watched ? ISM_LOG_FATAL : ISM_LOG_ERROR, "%s the job: %s",
                control->watched || control->state == ISM_CLIENT_ENDING ? "ending" : "cannot start",
                reason);
    control->reason[0] = '\0';
}

enum ism_status ism_control_client_status(struct ism_control *control)
{
    if (control->state == ISM_CLIENT_ENDING) {
        pthread_mutex_unlock(&control->lock);
        ism_await_ending();
    }
    if (control->state != ISM_CLIENT_FAILED)
        return ISM_OK;
    ism_control_client_explain(control);
    return control->error;
}

static void let_hub_finish(void *context)
{
    struct ism_control *control = context;
    if (atomic_exchange(&control->has_thread, false))
        pthread_detach(control->thread); /* or TSan reports it, and changes the status */
    if (control->await_hub != NULL)
        control->await_hub(control);
}

void ism_control_client_exit(struct ism_control *control, int status, uint64_t time)
{
    ism_end_process(status, time, let_hub_finish, control);
}

static _Noreturn void end_process(struct ism_control *control, int status, uint64_t time)
{
    control->state = ISM_CLIENT_ENDING;
    ism_control_client_explain(control);
    pthread_mutex_unlock(&control->lock);
    ism_control_client_exit(control, status, time);
}

static void fail(struct ism_control *control, enum ism_status error)
{
    if (control->watched && !control->departing && !control->embedded)
        end_process(control, EXIT_FAILURE, ISM_TIME_TO_FAIL);
    control->state = ISM_CLIENT_FAILED;
    control->error = error;
}

static void lose_hub(struct ism_control *control)
{
    struct ism_text text = ism_text_over(control->reason, sizeof control->reason);
    if (control->under_oshrun)
        ism_text_add(&text, "the connection to oshrun was lost, as when it is killed");
    else
        ism_describe_loss(&text, control->hub_pe, &control->session, &control->hub_process);
    if (control->hosts == NULL)
        ism_describe_place(&text, control->hub_pe, &control->session);
    fail(control, ISM_ERR_PEER);
}

/* Releases the lock meanwhile, because the callback takes locks of the layers above. */
static void describe_self(struct ism_control *control, struct ism_text *text)
{
    ism_control_describe *describe = control->describe;
    void *context = control->context;
    const struct ism_control_request *request = control->requests;
    while (request != NULL && request->activity == NULL)
        request = request->next;
    if (request != NULL || describe == NULL) {
        ism_text_add(text, "%s", request != NULL ? request->activity : "in init");
        return;
    }
    pthread_mutex_unlock(&control->lock);
    describe(context, text);
    pthread_mutex_lock(&control->lock);
}

void ism_control_client_report_alone(struct ism_control *control, const char *preface)
{
    char doing[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(doing, sizeof doing);
    describe_self(control, &text);
    ism_log(ISM_LOG_FATAL, "stall report: %s\n    PE %d: %s", preface, control->pe, doing);
}

static void answer_query(struct ism_control *control, uint32_t round)
{
    char doing[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(doing, sizeof doing);
    describe_self(control, &text);
    struct ism_control_message answer = ism_text_message(ISM_MESSAGE_ANSWER, 0, doing);
    answer.id = round;
    ism_session_send(&control->session, answer);
}

static enum ism_status error_from(int32_t value)
{
    return value > ISM_OK && value < ISM_ERR_CANCELLED ? (enum ism_status)value : ISM_ERR_PEER;
}

static void take_reply(struct ism_control *control, const struct ism_control_message *message)
{
    struct ism_control_request *request = control->requests;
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

static void take(struct ism_control *control, const struct ism_control_message *message)
{
    control->stall_heard_by = 0;
    switch (message->type) {
    case ISM_MESSAGE_WELCOME:
        if (message->size == sizeof control->local_address)
            memcpy(&control->local_address, message->data, message->size);
        control->state = ISM_CLIENT_OPEN;
        break;
    case ISM_MESSAGE_REPLY:
        take_reply(control, message);
        break;
    case ISM_MESSAGE_QUERY:
        answer_query(control, message->id);
        break;
    case ISM_MESSAGE_FINISHED:
        control->state = ISM_CLIENT_FINISHED;
        break;
    case ISM_MESSAGE_EXIT:
        ism_message_text(message, control->reason, sizeof control->reason);
        if (!control->embedded)
            end_process(control, message->value, ISM_TIME_TO_EXIT);
        fail(control, ISM_ERR_PEER);
        break;
    case ISM_MESSAGE_FAILED:
    case ISM_MESSAGE_ABANDONED:
        control->abandoned = message->type == ISM_MESSAGE_ABANDONED;
        ism_message_text(message, control->reason, sizeof control->reason);
        fail(control, error_from(message->value));
        break;
    default:
        control->session.error = EPROTO;
        lose_hub(control);
    }
}

static void take_all(struct ism_control *control)
{
    struct ism_control_message message;
    enum ism_receipt receipt;
    while (is_live(control) &&
           (receipt = ism_session_receive(&control->session, &message)) != ISM_NOTHING_YET) {
        if (receipt == ISM_RECEIVED)
            take(control, &message);
        else
            lose_hub(control);
    }
}

static void check_hub(struct ism_control *control)
{
    ism_session_check(&control->session, ism_now());
    if (control->stall_heard_by != 0 && ism_now() >= control->stall_heard_by) {
        control->stall_heard_by = 0;
        char doing[96];
        snprintf(doing, sizeof doing,
                 "PE %d gives no answer (stopped, in a debugger, or starved of CPU)",
                 control->hub_pe);
        ism_control_client_report_alone(control, doing);
    }
}

static void *listen_to_hub(void *argument)
{
    struct ism_control *control = argument;
    pthread_mutex_lock(&control->lock);
    uint64_t check_at = control->session.over_ip ? ism_now() + ISM_SECOND : 0;
    for (;;) {
        /* Not before the welcome: a hub at its limit of descriptors needs them for the others. */
        const uint64_t redial_at = control->state == ISM_CLIENT_OPEN && control->greet != NULL
                                       ? ism_redial_advance(control)
                                       : 0;
        take_all(control);
        if (is_live(control) && check_at != 0 && ism_now() >= check_at) {
            check_at = ism_now() + ISM_SECOND;
            check_hub(control);
            continue;
        }
        ism_session_flush(&control->session);
        const bool live = is_live(control);
        struct pollfd fds[ISM_MAX_CONNECTIONS + ISM_MAX_DIALS];
        size_t count = ism_session_list(&control->session, true, fds);
        for (size_t i = 0; i < control->redial.n_pending; i++)
            fds[count++] = control->redial.pending[i];
        pthread_mutex_unlock(&control->lock);
        ism_event_signal_all(&control->changed); /* unlocked, or the woken would wait again */
        if (!live)
            return NULL;
        poll(fds, count, ism_milliseconds_until(ism_earlier(check_at, redial_at)));
        pthread_mutex_lock(&control->lock);
    }
}

enum ism_status ism_control_client_start(struct ism_control *control)
{
    ism_session_start(&control->session, control->socket,
                      &(struct ism_session_config){.payload_max = ISM_RESULT_MAX,
                                                   .outage_time = control->outage_time,
                                                   .loop = -1});
    control->socket = ism_framed_socket_over(-1, 0);
    const enum ism_status status =
        ism_thread_start(&control->thread, "isomem-control", listen_to_hub, control);
    control->has_thread = status == ISM_OK;
    return status;
}

void ism_control_client_stop(struct ism_control *control)
{
    pthread_mutex_lock(&control->lock);
    if (is_live(control)) {
        control->state = ISM_CLIENT_FAILED;
        control->error = ISM_ERR_PEER;
    }
    ism_session_shut_down(&control->session);
    pthread_mutex_unlock(&control->lock);
    if (atomic_exchange(&control->has_thread, false))
        pthread_join(control->thread, NULL);
    if (control->await_hub != NULL)
        control->await_hub(control);
}
