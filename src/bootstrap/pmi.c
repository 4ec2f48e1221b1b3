/* Start under MPICH's and Intel's mpiexec, and under `srun --mpi=pmi2`. Their launchers ship no
 * client library that isomem could open, but all serve version 1 of PMI: a line of text for each
 * request and each answer. */
#include "bootstrap/foreign.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/text.h"
#include "bootstrap/connect.h"
#include "bootstrap/rendezvous_info.h"
#include "control/ending.h"

#define TIME_TO_PART (2 * ISM_SECOND)

enum {
    LINE_SIZE = 1024,
    ID_DIGITS = 2 * sizeof(struct ism_unique_id)
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `server` */

static struct {
    pid_t client; /* the process that has connected; 0 before that */
    int fd;
    ino_t inode; /* tells the connection from a file that has come to have its number */
    bool owes_answer;
    int pe;
    int n_pes;
    char store[256]; /* the name of the launcher's key-value store */
    unsigned n_rounds;
    uint64_t deadline;
    char line[LINE_SIZE]; /* the last answer, after a blank */
} server;

static enum ism_status lost(void)
{
    return ism_error(ISM_ERR_PEER,
                     "cannot start the job: the connection to the launcher's PMI server is closed. "
                     "It serves one program, until MPI_Finalize; start each program with the "
                     "launcher, and have a wrapper keep descriptors open (in Python: "
                     "close_fds=False)");
}

static bool is_connected(void)
{
    struct stat file;
    return fstat(server.fd, &file) == 0 && S_ISSOCK(file.st_mode) &&
           (server.inode == 0 || file.st_ino == server.inode);
}

/* Byte by byte, since what follows may be for the program's MPI. */
static enum ism_status read_line(void)
{
    size_t length = 0;
    server.line[length++] = ' ';
    for (char next = 0; next != '\n';) {
        if (ism_socket_wait(server.fd, POLLIN, server.deadline) == 0)
            return ism_launcher_timed_out();
        const ssize_t got = recv(server.fd, &next, 1, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            return lost();
        if (got == 1 && next != '\n' && length + 1 < LINE_SIZE)
            server.line[length++] = next;
    }
    server.line[length] = '\0';
    return ISM_OK;
}

/* Copies out a field of the last answer; false if it has none. */
static bool field(const char *name, char *value, size_t capacity)
{
    char label[32];
    snprintf(label, sizeof label, " %s=", name);
    const char *start = strstr(server.line, label);
    start = start != NULL ? start + strlen(label) : NULL;
    if (start != NULL)
        snprintf(value, capacity, "%.*s", (int)strcspn(start, " "), start);
    return start != NULL;
}

static enum ism_status expect(const char *answer)
{
    const enum ism_status status = read_line();
    char command[32];
    char code[16];
    if (status != ISM_OK ||
        (field("cmd", command, sizeof command) && strcmp(command, answer) == 0 &&
         (!field("rc", code, sizeof code) || strcmp(code, "0") == 0)))
        return status;
    return ism_error(ISM_ERR_PEER,
                     "cannot start the job: the launcher's PMI server answered \"%.200s\" where %s "
                     "was due; see its messages",
                     server.line + 1, answer);
}

static ISM_PRINTF(2, 3) enum ism_status ask(const char *answer, const char *format, ...)
{
    char buffer[LINE_SIZE];
    struct ism_text request = ism_text_over(buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    ism_text_add_va(&request, format, arguments);
    va_end(arguments);
    ism_text_add(&request, "\n");
    if (!is_connected() || server.owes_answer ||
        send(server.fd, buffer, request.length, MSG_NOSIGNAL) != (ssize_t)request.length)
        return lost();
    const enum ism_status status = expect(answer);
    server.owes_answer = status == ISM_ERR_TIMEOUT;
    return status;
}

static int number_of(const char *text)
{
    long number;
    return text != NULL && ism_parse_integer(text, 0, INT_MAX, &number) ? (int)number : -1;
}

/* With PMI_PORT the task connects by itself, and is then told the count, its number and a flag. */
static enum ism_status connect_to_port(const char *address)
{
    struct ism_addresses addresses;
    enum ism_status status = ism_address_resolve_from("PMI_PORT", address, &addresses);
    if (status != ISM_OK)
        return status;
    struct ism_connector connector = {.addresses = &addresses};
    int index;
    server.fd = ism_connector_next(&connector, server.deadline, &index);
    ism_connector_close(&connector);
    if (server.fd < 0)
        return ism_system_error(connector.errors[0],
                                "cannot start the job: cannot reach the launcher at PMI_PORT=%s",
                                address);
    status = ask("initack", "cmd=initack pmiid=%d", number_of(getenv("PMI_ID")));
    for (int i = 0; i < 3 && status == ISM_OK && (status = expect("set")) == ISM_OK; i++) {
        char number[16];
        if (field("size", number, sizeof number))
            server.n_pes = number_of(number);
        if (field("rank", number, sizeof number))
            server.pe = number_of(number);
    }
    return status;
}

/* mpiexec takes a task that exits without this for one that has crashed, and kills the others. An
 * MPI that the program has started says it by itself. */
static void disconnect(void)
{
    if (server.client != getpid() || pthread_mutex_trylock(&lock) != 0)
        return;
    if (!ism_mpi_was_started()) {
        char unused[256];
        ism_log_capture(unused, sizeof unused);
        server.deadline = ism_now() + TIME_TO_PART;
        ask("finalize_ack", "cmd=finalize");
        ism_log_capture(NULL, 0);
    }
    server.client = 0;
    pthread_mutex_unlock(&lock);
}

/* Also after a failure: the hub ends the other PEs, which can then flush their output and return
 * the job's status. */
static void disconnect_at_end(int status)
{
    (void)status;
    disconnect();
}

static enum ism_status connect_once(void)
{
    if (server.client != 0)
        return ISM_OK;
    server.fd = number_of(getenv("PMI_FD"));
    server.pe = number_of(getenv("PMI_RANK"));
    server.n_pes = number_of(getenv("PMI_SIZE"));
    const char *address = getenv("PMI_PORT");
    enum ism_status status = server.fd < 0 && address != NULL ? connect_to_port(address) : ISM_OK;
    if (status != ISM_OK)
        return status;
    if (server.pe < 0 || server.pe >= server.n_pes || server.n_pes > ISM_MAX_PES)
        return ism_error(ISM_ERR_LIMIT,
                         "cannot start the job: by PMI_RANK and PMI_SIZE, this is task %d of %d; a "
                         "job has 1 to %d PEs, numbered from 0",
                         server.pe, server.n_pes, ISM_MAX_PES);
    ism_log_set_pe(server.pe);
    status = ask("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1");
    if (status == ISM_OK)
        status = ask("my_kvsname", "cmd=get_my_kvsname");
    struct stat file;
    if (status == ISM_OK && fstat(server.fd, &file) == 0) {
        field("kvsname", server.store, sizeof server.store);
        server.inode = file.st_ino;
        server.client = getpid();
        atexit(disconnect);
        ism_ending_set_farewell(disconnect_at_end);
    }
    return status;
}

static enum ism_status put_id(unsigned round, const struct ism_unique_id *id)
{
    char digits[ID_DIGITS + 1];
    struct ism_text text = ism_text_over(digits, sizeof digits);
    for (size_t i = 0; i < sizeof id->bytes; i++)
        ism_text_add(&text, "%02x", id->bytes[i]);
    return ask("put_result", "cmd=put kvsname=%s key=isomem-id-%u value=%s", server.store, round,
               digits);
}

static enum ism_status get_id(unsigned round, struct ism_unique_id *id)
{
    const enum ism_status status =
        ask("get_result", "cmd=get kvsname=%s key=isomem-id-%u", server.store, round);
    if (status != ISM_OK)
        return status;
    char digits[ID_DIGITS + 1] = "";
    field("value", digits, sizeof digits);
    for (size_t i = 0; i < sizeof id->bytes; i++)
        id->bytes[i] =
            (unsigned char)strtoul((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
    return ism_unique_id_is_valid(id) ? ISM_OK : ISM_ERR_PEER; /* PE 0 has said why */
}

static enum ism_status introduce(const struct ism_settings *settings,
                                 struct ism_introduction *introduction)
{
    *introduction = (struct ism_introduction){.pe = server.pe, .n_pes = server.n_pes};
    if (server.n_pes == 1)
        return ISM_OK;
    const unsigned round = server.n_rounds++;
    enum ism_status listening = ISM_OK;
    enum ism_status status = ISM_OK;
    if (server.pe == 0) {
        const bool one_host = ism_launcher_has_one_host(ISM_LAUNCHER_PMI, server.n_pes);
        listening = ism_unique_id_create_for(settings, one_host, &introduction->id);
        status = put_id(round, &introduction->id);
    }
    if (status == ISM_OK)
        status = ask("barrier_out", "cmd=barrier_in");
    if (status == ISM_OK && server.pe != 0)
        status = get_id(round, &introduction->id);
    return listening != ISM_OK ? listening : status;
}

enum ism_status ism_pmi_introduce(const struct ism_settings *settings, uint64_t timeout,
                                  struct ism_introduction *introduction)
{
    pthread_mutex_lock(&lock);
    server.deadline = ism_deadline(ism_now(), timeout);
    enum ism_status status = connect_once();
    if (status == ISM_OK)
        status = introduce(settings, introduction);
    pthread_mutex_unlock(&lock);
    return status;
}
