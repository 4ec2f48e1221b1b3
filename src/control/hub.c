/* Members, sessions and deadlines: who is in the job, and how it ends. */
#include "control/hub_state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/ip_address.h"
#include "base/log.h"

#define TIME_TO_HANG_UP (400 * ISM_MILLISECOND)

static void disconnect_member(struct ism_hub_member *member)
{
    if (!member->connected)
        return;
    member->connected = false;
    ism_session_close(&member->session);
    ism_process_forget(&member->process);
    member->hub->n_connected--;
}

static void count_sent(struct ism_hub *hub, size_t size)
{
    hub->counts.sent++;
    hub->counts.bytes_sent += sizeof(struct ism_frame) + size;
}

void ism_hub_member_send(struct ism_hub_member *member, struct ism_control_message message)
{
    if (!member->connected)
        return;
    count_sent(member->hub, message.size);
    ism_session_send(&member->session, message);
}

void ism_hub_member_send_blob(struct ism_hub_member *member, struct ism_control_message header,
                              struct ism_blob *payload)
{
    if (!member->connected)
        return;
    count_sent(member->hub, payload != NULL ? payload->size : 0);
    ism_session_send_blob(&member->session, header, payload);
}

/* Over IP, a close could wipe out a verdict that has yet to be sent again. */
static bool has_been_told(struct ism_hub_member *member)
{
    struct ism_session *session = &member->session;
    return !ism_session_has_connection(session) ||
           (session->over_ip ? ism_session_is_delivered(session) : ism_session_flush(session));
}

static void tell_verdict(struct ism_hub_member *member)
{
    const struct ism_verdict *verdict = &member->hub->verdict;
    const char *reason = member->hub->host.audience == ISM_TELL_EVERY_PE ? verdict->reason : "";
    if (!ism_session_has_connection(&member->session))
        disconnect_member(member);
    /* That is the cue to close it. Over IP the PE's own close is, or the next check. */
    member->session.watches_for_room = !member->session.over_ip;
    if (verdict->outcome == ISM_JOB_FINISHED)
        ism_hub_member_send(member, (struct ism_control_message){.type = ISM_MESSAGE_FINISHED});
    else if (verdict->outcome == ISM_JOB_EXITED)
        ism_hub_member_send(member,
                            ism_text_message(ISM_MESSAGE_EXIT, verdict->exit_status, reason));
    else if (verdict->outcome == ISM_JOB_ABANDONED)
        ism_hub_member_send(member,
                            ism_text_message(ISM_MESSAGE_ABANDONED, (int)verdict->error, reason));
    else
        ism_hub_member_send(member,
                            ism_text_message(ISM_MESSAGE_FAILED, (int)verdict->error, reason));
}

void ism_hub_end(struct ism_hub *hub, struct ism_verdict verdict)
{
    if (hub->over)
        return;
    hub->over = true;
    snprintf(hub->reason, sizeof hub->reason, "%s", verdict.reason != NULL ? verdict.reason : "");
    hub->verdict = verdict;
    hub->verdict.reason = hub->reason;
    hub->hang_up_at = ism_now() + TIME_TO_HANG_UP;
    ism_log(ISM_LOG_DEBUG,
            "the hub took %zu messages of %zu bytes, %zu lookups among them, and sent %zu of %zu "
            "bytes",
            hub->counts.received, hub->counts.bytes_received, hub->counts.lookups, hub->counts.sent,
            hub->counts.bytes_sent);
    hub->host.ended(hub->host.context, &hub->verdict);
    for (int pe = hub->n_pes - 1; pe >= 0; pe--) /* PE 0 last: it may be this process */
        tell_verdict(&hub->members[pe]);
}

void ism_hub_fail(struct ism_hub *hub, enum ism_status error, int pe, const char *reason)
{
    ism_hub_end(hub, (struct ism_verdict){ISM_JOB_FAILED, error, EXIT_FAILURE, pe, reason});
}

static void lose(struct ism_hub_member *member)
{
    struct ism_hub *hub = member->hub;
    char reason[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    const int status =
        hub->over ? 0 : ism_describe_loss(&text, member->pe, &member->session, &member->process);
    if (!hub->hosts_are_named)
        ism_describe_place(&text, member->pe, &member->session);
    disconnect_member(member);
    ism_hub_end(hub,
                (struct ism_verdict){ISM_JOB_FAILED, ISM_ERR_PEER, status, member->pe, reason});
}

/* False if the session has ended. */
static bool serve_all(struct ism_hub_member *member)
{
    struct ism_control_message message;
    enum ism_receipt receipt;
    while ((receipt = ism_session_receive(&member->session, &message)) == ISM_RECEIVED) {
        if (!member->hub->over && !ism_hub_serve(member, &message)) {
            member->session.error = EPROTO;
            return false;
        }
    }
    return receipt == ISM_NOTHING_YET;
}

static void member_ready(void *subject)
{
    struct ism_hub_member *member = subject;
    if (!serve_all(member)) {
        lose(member);
        return;
    }
    ism_session_flush(&member->session);
    if (member->hub->over && has_been_told(member))
        disconnect_member(member);
}

static void check_members(struct ism_hub *hub, uint64_t now)
{
    for (struct ism_hub_member *member = hub->members; member < hub->members + hub->n_pes;
         member++) {
        if (!member->connected || !member->session.over_ip)
            continue;
        /* After a failure all are hung up on soon, and a check can cost a look at every socket. */
        if (!hub->over || hub->verdict.outcome == ISM_JOB_FINISHED)
            ism_session_check(&member->session, now);
        if (member->session.ended || hub->over)
            member_ready(member);
    }
}

/* A job that has finished must not fail for an outage at its very end. */
static void hang_up(struct ism_hub *hub)
{
    for (int pe = 0; pe < hub->n_pes; pe++)
        if (hub->verdict.outcome != ISM_JOB_FINISHED || !hub->members[pe].session.over_ip)
            disconnect_member(&hub->members[pe]);
}

struct ism_hub *ism_hub_create(int n_pes, const struct ism_hub_host *host)
{
    struct ism_hub *hub = calloc(1, sizeof *hub);
    struct ism_hub_member *members = calloc((size_t)n_pes, sizeof *members);
    if (hub == NULL || members == NULL) {
        free(hub);
        free(members);
        (void)ism_memory_error("the list of the job's PEs");
        return NULL;
    }
    hub->host = *host;
    hub->n_pes = n_pes;
    hub->members = members;
    for (int pe = 0; pe < n_pes; pe++) {
        members[pe] = (struct ism_hub_member){.hub = hub, .pe = pe};
        ism_session_init(&members[pe].session);
    }
    return hub;
}

void ism_hub_destroy(struct ism_hub *hub)
{
    for (int pe = 0; pe < hub->n_pes; pe++) {
        disconnect_member(&hub->members[pe]);
        free(hub->members[pe].answer);
    }
    ism_blob_release(hub->gather.all);
    ism_store_clear(&hub->store);
    free(hub->members);
    free(hub);
}

enum ism_status ism_hello_parse(const void *data, size_t size, struct ism_hello *hello,
                                struct ism_text *reason)
{
    *hello = (struct ism_hello){0};
    memcpy(hello, data, size < sizeof *hello ? size : sizeof *hello);
    if (size < offsetof(struct ism_hello, version) || hello->magic != ISM_PROTOCOL_MAGIC)
        return ISM_ERR_INVALID;
    if (hello->protocol != ISM_PROTOCOL_VERSION) {
        ism_text_add(reason,
                     "versions differ: a PE speaks start-up protocol %u, but the job speaks %d; "
                     "use one version of isomem for all PEs and for oshrun",
                     hello->protocol, ISM_PROTOCOL_VERSION);
        return ISM_ERR_MISMATCH;
    }
    const struct ism_control_message version = {
        .data = hello->version, .size = strnlen(hello->version, sizeof hello->version)};
    ism_message_text(&version, hello->version, sizeof hello->version);
    const bool valid = size == sizeof *hello && hello->pe >= 0 && hello->pe < hello->n_pes;
    return valid ? ISM_OK : ISM_ERR_INVALID;
}

bool ism_hub_accepts(const struct ism_hub *hub, const struct ism_hello *hello,
                     struct ism_text *reason)
{
    if (hub->n_joined > 0 && strcmp(hello->version, hub->version) != 0)
        ism_text_add(reason,
                     "library versions differ: PE %d has isomem %s, but the job has %s; use one "
                     "version for all PEs",
                     hello->pe, hello->version, hub->version);
    else if (hello->n_pes != hub->n_pes)
        ism_text_add(reason,
                     "PE counts differ: PE %d says %d PEs, but PE 0 says %d; give all PEs the same "
                     "count, and each job its own port",
                     hello->pe, hello->n_pes, hub->n_pes);
    else if (hub->members[hello->pe].state != ISM_MEMBER_EMPTY)
        ism_text_add(reason,
                     "two PEs have the number %d; give each PE its own number, and each job its "
                     "own port",
                     hello->pe);
    else
        return true;
    return false;
}

static void note_timeout(struct ism_hub *hub, const struct ism_hello *hello)
{
    const uint64_t now = ism_now();
    uint64_t deadline = ism_deadline(now, hello->timeout);
    if (deadline != 0)
        deadline -= hello->waited < hello->timeout ? hello->waited : hello->timeout;
    if (ism_earlier(hub->join_by, deadline) != hub->join_by) {
        hub->join_by = deadline;
        hub->timeout = hello->timeout;
    }
    if (hub->n_joined == 1)
        hub->remind_at = ism_deadline(now, hello->remind);
}

static void note_address(struct ism_hub *hub, int fd)
{
    /* A PE of this host reaches any of its addresses, so its choice counts only for want of one. */
    if (!hub->reached_from_afar) {
        hub->reached_at = ism_address_of(fd);
        hub->reached_from_afar = !ism_connection_is_local(fd);
    }
    if (hub->check_at == 0)
        hub->check_at = ism_now() + ISM_SECOND;
}

static void welcome(struct ism_hub *hub)
{
    hub->join_by = hub->remind_at = 0;
    for (int pe = 0; pe < hub->n_pes; pe++)
        ism_hub_member_send(&hub->members[pe],
                            (struct ism_control_message){.type = ISM_MESSAGE_WELCOME,
                                                         .data = &hub->reached_at,
                                                         .size = sizeof hub->reached_at});
}

void ism_hub_admit(struct ism_hub *hub, const struct ism_hello *hello,
                   struct ism_framed_socket socket, struct ism_process process)
{
    struct ism_hub_member *member = &hub->members[hello->pe];
    member->state = ISM_MEMBER_TAKEN;
    member->connected = true;
    const bool watched = ism_session_start(
        &member->session, socket,
        &(struct ism_session_config){
            ISM_MEMBER_PAYLOAD_MAX, hello->outage, hub->host.loop, {member_ready, member, 0}});
    member->process = process;
    hub->n_joined++;
    hub->n_connected++;
    memcpy(hub->version, hello->version, sizeof hub->version);
    note_timeout(hub, hello);
    if (socket.over_ip)
        note_address(hub, socket.fd);

    if (hub->over) {
        tell_verdict(member);
    } else if (!watched) {
        ism_hub_fail(hub, ISM_ERR_SYSTEM, member->pe,
                     "epoll cannot watch another PE; raise fs.epoll.max_user_watches");
    } else if (hub->n_joined == hub->n_pes) {
        welcome(hub);
    }
}

/* Second connections must leave descriptors to the program and its links. The kernel hands out the
 * lowest free number, which so tells how many are taken. */
static bool can_spare(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)fd < limit.rlim_cur / 2;
}

void ism_hub_readmit(struct ism_hub *hub, const struct ism_hello *hello,
                     struct ism_framed_socket socket)
{
    struct ism_hub_member *member = &hub->members[hello->pe];
    if (member->connected && member->session.over_ip &&
        (!ism_session_is_healthy(&member->session) || can_spare(socket.fd)))
        ism_session_add(&member->session, socket, false);
    else
        ism_framed_socket_close(&socket);
}

void ism_hub_process_ended(struct ism_hub *hub, int pe, pid_t pid, int wait_status)
{
    struct ism_hub_member *member = &hub->members[pe];
    if (hub->over)
        return;
    char reason[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    int status;
    if (member->state == ISM_MEMBER_EMPTY) {
        status = ism_describe_end(&text, pe, wait_status);
        ism_text_add(&text, "; it never joined the job, and other PEs wait for it in init");
    } else if (member->process.pid != pid && wait_status == 0) {
        return; /* a wrapper, whose program lives on or has a session that tells */
    } else {
        serve_all(member); /* it may have ended the job on purpose */
        status = ism_describe_early_end(&text, pe, wait_status);
    }
    ism_hub_end(hub, (struct ism_verdict){ISM_JOB_FAILED, ISM_ERR_PEER,
                                          status != 0 ? status : EXIT_FAILURE, pe, reason});
}

void ism_hub_set_hint(struct ism_hub *hub, const char *hint)
{
    snprintf(hub->hint, sizeof hub->hint, "; %s", hint);
}

static bool is_missing(const struct ism_hub_member *member, const void *unused)
{
    (void)unused;
    return member->state == ISM_MEMBER_EMPTY;
}

static void name_the_missing(struct ism_hub *hub, bool timed_out)
{
    char reason[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    int first = 0;
    while (!is_missing(&hub->members[first], NULL))
        first++;
    ism_hub_list(hub, is_missing, NULL, &text);
    if (timed_out) {
        ism_text_add(&text,
                     " of %d did not join within %g s; start every PE, or raise "
                     "ISOMEM_CONNECT_SECONDS%s",
                     hub->n_pes, ism_seconds(hub->timeout), hub->hint);
        ism_hub_fail(hub, ISM_ERR_TIMEOUT, first, reason);
    } else {
        ism_text_add(&text, " of %d did not join yet; the others go on waiting in init%s",
                     hub->n_pes, hub->hint);
        ism_hub_say(hub, first, true, reason);
    }
}

static bool is_due(uint64_t *deadline, uint64_t now)
{
    if (*deadline == 0 || now < *deadline)
        return false;
    *deadline = 0;
    return true;
}

uint64_t ism_hub_advance(struct ism_hub *hub)
{
    const uint64_t now = ism_now();
    if (!hub->over && is_due(&hub->join_by, now))
        name_the_missing(hub, true);
    if (!hub->over && is_due(&hub->remind_at, now))
        name_the_missing(hub, false);
    if (!hub->over && is_due(&hub->leave_by, now))
        ism_hub_judge_leavers(hub);
    if (!hub->over && is_due(&hub->stall.answer_by, now))
        ism_hub_report_stall(hub);
    if (is_due(&hub->check_at, now)) {
        check_members(hub, now);
        hub->check_at = now + ISM_SECOND;
    }
    if (is_due(&hub->hang_up_at, now))
        hang_up(hub);
    if (hub->over)
        return ism_earlier(hub->hang_up_at, hub->check_at);
    return ism_earlier(ism_earlier(ism_earlier(hub->join_by, hub->remind_at), hub->leave_by),
                       ism_earlier(hub->stall.answer_by, hub->check_at));
}

int ism_hub_missing(const struct ism_hub *hub)
{
    return hub->n_pes - hub->n_joined;
}

bool ism_hub_is_done(const struct ism_hub *hub)
{
    return hub->over && hub->n_connected == 0;
}
