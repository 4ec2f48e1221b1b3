/* A PE's way into a TCP rendezvous. */
#include "bootstrap/rendezvous_info.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "bootstrap/connect.h"
#include "bootstrap/interface.h"
#include "control/socket.h"

#define TIME_TO_GREET ISM_SECOND
#define LEAST_TIME_PER_TRY (500 * ISM_MILLISECOND)
#define FIRST_PAUSE (200 * ISM_MICROSECOND)
#define LONGEST_PAUSE (100 * ISM_MILLISECOND)

/* A step ends in ISM_ERR_TIMEOUT, not logged, if another try is worth making. */
struct attempt {
    const struct ism_rendezvous_info *info;
    struct ism_hello hello;
    uint64_t deadline;
    uint64_t time_to_greet; /* for the first answer, if the port may be a stranger's; else 0 */

    struct sockaddr_storage address;
    struct ism_framed_socket socket;
    struct ism_admission admission;
    const char *setback;
};

/* What each address came to, in the last round of tries. */
struct setbacks {
    struct ism_addresses addresses;
    const char *of[ISM_MAX_ADDRESSES];
};

static enum ism_status try_again(struct attempt *attempt, const char *setback)
{
    attempt->setback = setback;
    return ISM_ERR_TIMEOUT;
}

/* Whether something else at the address is no reason to give up. */
static bool is_searching(const struct attempt *attempt)
{
    return attempt->hello.job != 0 || attempt->hello.ticket != 0;
}

static enum ism_status not_a_hub(struct attempt *attempt)
{
    if (is_searching(attempt))
        return try_again(attempt, "another program listens there");
    return ism_error(ISM_ERR_NETWORK,
                     "what listens at %s is not PE 0 of an isomem job; choose a free port",
                     ism_address_text(&attempt->address).text);
}

static enum ism_status explain_disconnection(struct attempt *attempt)
{
    const char *tls_failure = ism_tls_failure(&attempt->socket);
    if (tls_failure != NULL && is_searching(attempt))
        return try_again(attempt, "TLS failed");
    if (tls_failure != NULL)
        return ism_error(ISM_ERR_NETWORK,
                         "TLS with PE 0 at %s failed: %s; turn TLS on for every PE, with "
                         "certificates from an authority that all of them trust",
                         ism_address_text(&attempt->address).text, tls_failure);
    if (attempt->socket.error == EPROTO)
        return not_a_hub(attempt);
    return try_again(attempt, "the connection was closed"); /* as by a hub that is oversubscribed */
}

/* Sends a message, and copies out the payload of the expected answer. */
static enum ism_status ask(struct attempt *attempt, struct ism_control_message question,
                           enum ism_message_type expected, void *payload, size_t size)
{
    struct ism_framed_socket *socket = &attempt->socket;
    struct ism_control_message answer;
    enum ism_receipt receipt;
    /* Once it has the proof, the hub would take a connection that closes for a lost PE. */
    const uint64_t deadline =
        question.type == ISM_MESSAGE_HELLO
            ? ism_earlier(attempt->deadline, ism_deadline(ism_now(), attempt->time_to_greet))
            : attempt->deadline;
    ism_framed_socket_send(socket, question);
    while ((receipt = ism_framed_socket_receive(socket, &answer)) == ISM_NOTHING_YET) {
        const bool writes = !ism_framed_socket_flush(socket) &&
                            (socket->cipher == NULL || ism_tls_wants_to_write(socket));
        if (ism_socket_wait(socket->fd, writes ? POLLIN | POLLOUT : POLLIN, deadline) == 0)
            return try_again(attempt, "something listens there, but does not answer");
    }
    if (receipt == ISM_DISCONNECTED)
        return explain_disconnection(attempt);
    if (answer.type == ISM_MESSAGE_REFUSED && is_searching(attempt) &&
        (answer.value == ISM_ERR_CANCELLED || attempt->hello.ticket != 0))
        return try_again(attempt, "another job listens there");
    if (answer.type == ISM_MESSAGE_REFUSED) {
        char reason[ISM_REASON_MAX];
        ism_message_text(&answer, reason, sizeof reason);
        return ism_error(ISM_ERR_MISMATCH, "PE 0 at %s refused this PE: %s",
                         ism_address_text(&attempt->address).text, reason);
    }
    if (answer.type != expected || answer.size != size)
        return not_a_hub(attempt);
    memcpy(payload, answer.data, size);
    return ISM_OK;
}

static enum ism_status get_admitted(struct attempt *attempt)
{
    struct ism_admission *admission = &attempt->admission;
    const struct ism_secret *secret = &attempt->info->secret;
    struct ism_hello *hello = &attempt->hello;
    const struct ism_control_message greeting = {
        .type = ISM_MESSAGE_HELLO, .data = hello, .size = sizeof *hello};
    if (secret->kind == ISM_PROOF_NONE)
        return ask(attempt, greeting, ISM_MESSAGE_ADMITTED, admission, sizeof *admission);

    unsigned char nonce[ISM_NONCE_SIZE];
    unsigned char proof[ISM_PROOF_SIZE];
    enum ism_status status = ism_random_fill(hello->nonce, sizeof hello->nonce);
    if (status == ISM_OK)
        status = ask(attempt, greeting, ISM_MESSAGE_CHALLENGE, nonce, sizeof nonce);
    if (status != ISM_OK)
        return status;
    if (!ism_proof_make(secret, ISM_PROVER_PE, hello, nonce, proof))
        return ism_error(ISM_ERR_UNSUPPORTED, "OpenSSL cannot compute HMAC-SHA-256");
    status =
        ask(attempt, (struct ism_control_message){ISM_MESSAGE_PROOF, 0, 0, proof, sizeof proof},
            ISM_MESSAGE_ADMITTED, admission, sizeof *admission);
    if (status != ISM_OK || ism_proof_holds(secret, ISM_PROVER_HUB, hello, nonce, admission->proof))
        return status;
    if (is_searching(attempt))
        return not_a_hub(attempt);
    return ism_error(ISM_ERR_MISMATCH,
                     "what listens at %s cannot prove the job's key, so it is not this job's "
                     "PE 0; choose another port",
                     ism_address_text(&attempt->address).text);
}

static enum ism_status enter(struct attempt *attempt, int fd)
{
    attempt->socket = ism_framed_socket_over(fd, ISM_PENDING_PAYLOAD_MAX);
    attempt->socket.over_ip = true;
    ism_socket_keep_watch(fd);
    struct ism_tls *tls = attempt->info->tls;
    enum ism_status status;
    if (tls != NULL && !ism_tls_secure(tls, &attempt->socket, false))
        status = ism_memory_error("a TLS connection");
    else
        status = get_admitted(attempt);
    if (status != ISM_OK)
        ism_framed_socket_close(&attempt->socket);
    return status;
}

static const char *setback_of(int error)
{
    if (error == ETIMEDOUT)
        return "no answer; a firewall may drop the packets";
    if (error == ECONNREFUSED)
        return "nothing listens there";
    if (error == EAFNOSUPPORT)
        return "this host lacks the address family";
    return error == EINVAL ? "a route discards the packets" : strerror(error);
}

/* Tries each address once. */
static enum ism_status try_all(struct attempt *attempt, struct setbacks *setbacks)
{
    const struct ism_addresses *addresses = &setbacks->addresses;
    struct ism_connector connector = {.addresses = addresses};
    enum ism_status status = ISM_ERR_TIMEOUT;
    for (int fd, index; status == ISM_ERR_TIMEOUT &&
                        (fd = ism_connector_next(&connector, attempt->deadline, &index)) >= 0;) {
        attempt->address = addresses->list[index];
        status = enter(attempt, fd);
        setbacks->of[index] = attempt->setback;
    }
    ism_connector_close(&connector);
    for (int i = 0; status == ISM_ERR_TIMEOUT && i < addresses->count; i++) {
        const int error = connector.errors[i];
        if (error == EMFILE || error == ENFILE)
            return ism_system_error(error, "cannot create the socket that leads to PE 0");
        if (error != 0)
            setbacks->of[i] = setback_of(error);
    }
    return status;
}

/* Of a job's ports, `setbacks` tells of the first, where the hub nearly always is. */
static enum ism_status try_ports(struct attempt *attempt, struct setbacks *setbacks)
{
    const uint64_t job = attempt->info->job;
    *setbacks = (struct setbacks){.addresses = attempt->info->addresses};
    /* Longer each time, since the silent one may be this job's hub on a busy host. */
    if (job != 0)
        attempt->time_to_greet = TIME_TO_GREET + attempt->hello.waited / ISM_JOB_PORTS;
    enum ism_status status = try_all(attempt, setbacks);
    for (int i = 1; job != 0 && status == ISM_ERR_TIMEOUT && i < ISM_JOB_PORTS; i++) {
        struct setbacks others = {.addresses = attempt->info->addresses};
        ism_addresses_set_port(&others.addresses, ism_job_port(job, i));
        status = try_all(attempt, &others);
    }
    return status;
}

static void note_admission(struct ism_rendezvous_info *info, const struct attempt *attempt)
{
    struct ism_addresses offered;
    ism_addresses_unpack(&attempt->admission.ways_back, &offered);
    info->hub_pe = attempt->admission.pe;
    info->ticket = attempt->admission.ticket;
    info->ways_back.count = 0;
    if (!info->frees_port)
        ism_addresses_add(&info->ways_back, &attempt->address);
    for (int i = 0; i < offered.count; i++)
        if (!ism_addresses_hold(&info->ways_back, &offered.list[i]))
            ism_addresses_add(&info->ways_back, &offered.list[i]);
}

static void tell_absence(const struct setbacks *setbacks, const char *when, struct ism_text *text)
{
    for (int i = 0; i < setbacks->addresses.count; i++)
        ism_text_add(text, "%s at %s%s (%s)", i == 0 ? "PE 0 did not appear" : ", nor",
                     ism_address_text(&setbacks->addresses.list[i]).text, i == 0 ? when : "",
                     setbacks->of[i]);
}

static const char *remedy_for(const struct ism_rendezvous_info *info)
{
    if (info->job != 0)
        return "see that every task calls init, or set SHMEM_UID_SESSION_ID to an address and an "
               "open port of PE 0's host";
    return info->secret.unique ? "see that PE 0 runs and that this host reaches it, or choose its "
                                 "network with SHMEM_UID_SOCK_IFNAME"
                               : "start PE 0 with the same address";
}

enum ism_status ism_rendezvous_dial(struct ism_rendezvous_info *info, struct ism_hello hello,
                                    struct ism_framed_socket *socket,
                                    struct ism_process *hub_process)
{
    const uint64_t start = ism_now();
    const uint64_t deadline = ism_deadline(start, hello.timeout);
    uint64_t remind_at = ism_deadline(start, hello.remind);
    struct attempt attempt = {.info = info, .hello = hello};
    attempt.hello.proof_kind = info->secret.kind;
    attempt.hello.job = info->job;
    ism_addresses_prefer_neighbours(&info->addresses);
    for (uint64_t pause = FIRST_PAUSE;; pause = ism_earlier(pause + pause / 4, LONGEST_PAUSE)) {
        struct setbacks setbacks;
        uint64_t now = ism_now();
        attempt.hello.waited = now - start;
        attempt.deadline = deadline != 0 && deadline < now + LEAST_TIME_PER_TRY
                               ? now + LEAST_TIME_PER_TRY
                               : deadline;
        const enum ism_status status = try_ports(&attempt, &setbacks);
        if (status == ISM_OK) {
            const struct ism_admission *admission = &attempt.admission;
            const bool near = hello.pid_space != 0 && admission->pid_space == hello.pid_space;
            *hub_process = ism_process_follow(near ? (pid_t)admission->pid : 0);
            *socket = attempt.socket;
            note_admission(info, &attempt);
        }
        if (status != ISM_ERR_TIMEOUT)
            return status;

        char buffer[800];
        struct ism_text absence = ism_text_over(buffer, sizeof buffer);
        now = ism_now();
        if (deadline != 0 && now >= deadline) {
            char when[48];
            snprintf(when, sizeof when, " within %g s", ism_seconds(hello.timeout));
            tell_absence(&setbacks, when, &absence);
            return ism_error(ISM_ERR_TIMEOUT,
                             "cannot start the job: %s; %s, or raise ISOMEM_CONNECT_SECONDS",
                             buffer, remedy_for(info));
        }
        if (remind_at != 0 && now >= remind_at) {
            tell_absence(&setbacks, " yet", &absence);
            ism_log(ISM_LOG_WARN, "%s; this PE goes on waiting", buffer);
            remind_at = 0;
        }
        const struct timespec time = ism_timespec(pause);
        nanosleep(&time, NULL);
    }
}

bool ism_rendezvous_greet(const struct ism_rendezvous_info *info, struct ism_hello hello, int fd,
                          uint64_t deadline, struct ism_framed_socket *socket)
{
    struct attempt attempt = {.info = info, .hello = hello, .deadline = deadline};
    attempt.hello.proof_kind = info->secret.kind;
    attempt.hello.ticket = info->ticket;
    if (enter(&attempt, fd) != ISM_OK)
        return false;
    *socket = attempt.socket;
    return true;
}
