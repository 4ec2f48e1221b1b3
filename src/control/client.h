/* A PE's end of the control channel, as the files that implement control.h share it. */
#ifndef ISM_CONTROL_CLIENT_H
#define ISM_CONTROL_CLIENT_H

#include <pthread.h>
#include <stdatomic.h>

#include "control/control.h"
#include "control/directory.h"
#include "control/exit_cause.h"
#include "control/redial.h"
#include "control/session.h"
#include "control/store.h"

enum ism_control_client_state {
    ISM_CLIENT_JOINING,
    ISM_CLIENT_OPEN,
    ISM_CLIENT_FINISHED,
    ISM_CLIENT_FAILED,
    ISM_CLIENT_ENDING /* a thread is ending the process */
};

/* A call that waits for its reply. */
struct ism_control_request {
    struct ism_control_request *next;
    uint32_t id;
    const char *activity; /* for a stall report; NULL: not worth a mention */
    bool answered;
    enum ism_status status;
    void *result; /* from malloc */
    size_t size;
};

struct ism_control {
    /* Constant once the thread runs. */
    int pe;
    int n_pes;
    pid_t pid;  /* a forked child has another, and no channel */
    bool alone; /* no hub, session or thread */
    bool background;
    bool under_oshrun;
    int hub_pe;
    uint64_t outage_time;
    struct ism_waits waits;
    /* From the bootstrap. `await_hub`, set on the PE that hosts the hub, returns once that has told
     * all PEs its verdict. `release` frees what opened the channel, this struct included. */
    void (*await_hub)(struct ism_control *control);
    void (*release)(struct ism_control *control);
    /* Also from the bootstrap, on a PE that has dialled: where the hub takes further connections
     * from it, the first being the address that it came by. `greet` takes over a socket that is
     * connected to one of them, and has it admitted by the deadline. It logs no failure. */
    const struct sockaddr_storage *hub_addresses;
    int n_hub_addresses;
    bool (*greet)(struct ism_control *control, int fd, uint64_t deadline,
                  struct ism_framed_socket *socket);
    struct ism_process hub_process;
    _Atomic(const struct ism_host_names *) hosts; /* NULL until it is set, and so published */
    pthread_t thread;
    atomic_bool has_thread; /* who clears it joins or detaches; setting it publishes `thread` */

    pthread_mutex_t lock; /* guards the rest */
    struct ism_event changed;
    struct ism_framed_socket socket; /* from the bootstrap, until the session takes it over */
    struct ism_session session;
    struct ism_redial redial;
    struct sockaddr_storage local_address;
    enum ism_control_client_state state;
    enum ism_status error;
    char reason[ISM_REASON_MAX]; /* of the failure, until it is logged */
    bool abandoned;              /* that reason is only that a PE gave up */
    bool watched;
    bool embedded;  /* see ism_control_embed */
    bool departing; /* the thread that set it decides how the process ends */
    ism_control_describe *describe;
    void *context;
    struct ism_control_request *requests;
    uint32_t last_id;
    uint64_t stall_heard_by; /* when to conclude that the hub is not listening */
    struct ism_store store;  /* when alone */
    struct ism_directory directory;
};

/* `control` is zero. */
void ism_control_init(struct ism_control *control, uint64_t stall_time, uint64_t timeout_time);
void ism_control_free(struct ism_control *control);

/* Starts the thread that reads the session. */
enum ism_status ism_control_client_start(struct ism_control *control);

/* Stops the thread, and waits until a hub in this process has told all PEs its verdict. */
void ism_control_client_stop(struct ism_control *control);

/* Flushes stdio, lets a hub in this process tell the others, and exits. */
_Noreturn void ism_control_client_exit(struct ism_control *control, int status, uint64_t time);

/* Reports a stall without the hub. */
void ism_control_client_report_alone(struct ism_control *control, const char *preface);

/* The rest need the lock, and may release it meanwhile. */
void ism_control_client_flush(struct ism_control *control, uint64_t deadline);
void ism_control_client_send(struct ism_control *control, struct ism_control_message message);

/* Waits until `done` holds, or until `deadline` (0: never). Only a wait that has an `activity`
 * counts as a stall. */
typedef bool ism_control_condition(const struct ism_control *control, const void *subject);
void ism_control_client_await(struct ism_control *control, ism_control_condition *done,
                              const void *subject, const char *activity, uint64_t deadline);

/* Logs the reason of a failure, once. */
void ism_control_client_explain(struct ism_control *control);

/* ISM_OK, or why the channel has failed. Does not return while the process is being ended. */
enum ism_status ism_control_client_status(struct ism_control *control);

#endif
