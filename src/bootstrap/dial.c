/* A PE's way into a TCP rendezvous. */
#include "bootstrap/rendezvous_info.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "control/socket.h"

#define TIME_PER_CONNECT (3 * ISM_SECOND)
#define LEAST_TIME_PER_TRY (500 * ISM_MILLISECOND)
#define FIRST_PAUSE (200 * ISM_MICROSECOND)
#define LONGEST_PAUSE (100 * ISM_MILLISECOND)

/* One try. It ends in ISM_ERR_TIMEOUT, not logged, if another is worth making. */
struct attempt {
    const struct ism_rendezvous_info *info;
    const struct sockaddr_storage *address;
    struct ism_hello hello;
    struct ism_framed_socket socket;
    uint64_t deadline;
    const char *setback;
};

static enum ism_status try_again(struct attempt *attempt, const char *setback)
{
    attempt->setback = setback;
    return ISM_ERR_TIMEOUT;
}

/* Dialling a free port of one's own host can be given that very port, and then reaches itself. */
static bool reached_itself(int fd)
{
    struct sockaddr_storage own = {0};
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof own;
    if (getsockname(fd, (struct sockaddr *)&own, &size) != 0 ||
        getpeername(fd, (struct sockaddr *)&peer, &size) != 0 || memcmp(&own, &peer, size) != 0)
        return false;
    const struct linger at_once = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    return true;
}

static enum ism_status connect_to_hub(struct attempt *attempt)
{
    const int fd = ism_socket_open(attempt->address->ss_family);
    if (fd < 0 && errno == EAFNOSUPPORT)
        return try_again(attempt, "this host lacks the address family");
    if (fd < 0)
        return ism_system_error(errno, "cannot create the socket that leads to PE 0");
    attempt->socket = ism_framed_socket_over(fd, ISM_PENDING_PAYLOAD_MAX);
    attempt->socket.over_ip = true;
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on); /* never in PE 0's way */

    int error = 0;
    if (connect(fd, (const struct sockaddr *)attempt->address, ism_address_size(attempt->address)))
        error = errno;
    if (error == EINPROGRESS) {
        socklen_t size = sizeof error;
        const uint64_t deadline = ism_earlier(attempt->deadline, ism_now() + TIME_PER_CONNECT);
        if (ism_socket_wait(fd, POLLOUT, deadline) == 0)
            return try_again(attempt, "no answer; a firewall may drop the packets");
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error == ECONNREFUSED || (error == 0 && reached_itself(fd)))
        return try_again(attempt, "nothing listens there");
    if (error != 0)
        return try_again(attempt, strerror(error));
    ism_socket_keep_watch(fd);
    if (attempt->info->tls != NULL && !ism_tls_secure(attempt->info->tls, &attempt->socket, false))
        return ism_memory_error("a TLS connection");
    return ISM_OK;
}

static enum ism_status not_a_hub(const struct attempt *attempt)
{
    return ism_error(ISM_ERR_NETWORK,
                     "what listens at %s is not PE 0 of an isomem job; choose a free port",
                     ism_address_text(attempt->address).text);
}

static enum ism_status explain_disconnection(struct attempt *attempt)
{
    const char *tls_failure = ism_tls_failure(&attempt->socket);
    if (tls_failure != NULL)
        return ism_error(ISM_ERR_NETWORK,
                         "TLS with PE 0 at %s failed: %s; turn TLS on for every PE, with "
                         "certificates from an authority that all of them trust",
                         ism_address_text(attempt->address).text, tls_failure);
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
    ism_framed_socket_send(socket, question);
    while ((receipt = ism_framed_socket_receive(socket, &answer)) == ISM_NOTHING_YET) {
        const bool writes = !ism_framed_socket_flush(socket) &&
                            (socket->cipher == NULL || ism_tls_wants_to_write(socket));
        if (ism_socket_wait(socket->fd, writes ? POLLIN | POLLOUT : POLLIN, attempt->deadline) == 0)
            return try_again(attempt, "something listens there, but does not answer");
    }
    if (receipt == ISM_DISCONNECTED)
        return explain_disconnection(attempt);
    if (answer.type == ISM_MESSAGE_REFUSED) {
        char reason[ISM_REASON_MAX];
        ism_message_text(&answer, reason, sizeof reason);
        return ism_error(ISM_ERR_MISMATCH, "PE 0 at %s refused this PE: %s",
                         ism_address_text(attempt->address).text, reason);
    }
    if (answer.type != expected || answer.size != size)
        return not_a_hub(attempt);
    memcpy(payload, answer.data, size);
    return ISM_OK;
}

static enum ism_status get_admitted(struct attempt *attempt, struct ism_admission *admission)
{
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
    if (status == ISM_OK &&
        !ism_proof_holds(secret, ISM_PROVER_HUB, hello, nonce, admission->proof))
        return ism_error(ISM_ERR_MISMATCH,
                         "what listens at %s cannot prove the job's key, so it is not this job's "
                         "PE 0; choose another port",
                         ism_address_text(attempt->address).text);
    return status;
}

enum ism_status ism_rendezvous_dial(struct ism_rendezvous_info *info, struct ism_hello hello,
                                    struct ism_framed_socket *socket,
                                    struct ism_process *hub_process)
{
    const uint64_t start = ism_now();
    const uint64_t deadline = ism_deadline(start, hello.timeout);
    uint64_t remind_at = ism_deadline(start, hello.remind);
    struct attempt attempt = {.info = info, .hello = hello, .socket.fd = -1};
    attempt.hello.proof_kind = info->secret.kind;
    for (uint64_t pause = FIRST_PAUSE;; pause = ism_earlier(pause + pause / 4, LONGEST_PAUSE)) {
        for (int i = 0; i < info->addresses.count; i++) {
            const uint64_t now = ism_now();
            struct ism_admission admission;
            attempt.address = &info->addresses.list[i];
            attempt.hello.waited = now - start;
            attempt.deadline = deadline != 0 && deadline < now + LEAST_TIME_PER_TRY
                                   ? now + LEAST_TIME_PER_TRY
                                   : deadline;
            enum ism_status status = connect_to_hub(&attempt);
            if (status == ISM_OK)
                status = get_admitted(&attempt, &admission);
            if (status == ISM_OK) {
                const bool near = hello.pid_space != 0 && admission.pid_space == hello.pid_space;
                *hub_process = ism_process_follow(near ? (pid_t)admission.pid : 0);
                info->hub_pe = admission.pe;
                *socket = attempt.socket;
                return ISM_OK;
            }
            ism_framed_socket_close(&attempt.socket);
            if (status != ISM_ERR_TIMEOUT)
                return status;
        }
        const uint64_t now = ism_now();
        if (deadline != 0 && now >= deadline)
            return ism_error(ISM_ERR_TIMEOUT,
                             "cannot start the job: PE 0 did not appear at %s within %g s (%s); "
                             "start PE 0 with the same address, or raise ISOMEM_CONNECT_SECONDS",
                             ism_address_text(attempt.address).text, ism_seconds(hello.timeout),
                             attempt.setback);
        if (remind_at != 0 && now >= remind_at) {
            ism_log(ISM_LOG_WARN, "PE 0 did not appear at %s yet (%s); this PE goes on waiting",
                    ism_address_text(attempt.address).text, attempt.setback);
            remind_at = 0;
        }
        const struct timespec time = ism_timespec(pause);
        nanosleep(&time, NULL);
    }
}
