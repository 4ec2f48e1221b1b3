/* The hub of one job: it holds a session with every PE, serves their exchanges and decides how
 * the job ends. It never blocks. Its host, oshrun or a thread of PE 0, runs the loop and brings the
 * PEs. */
#ifndef ISM_CONTROL_HUB_H
#define ISM_CONTROL_HUB_H

#include "base/status.h"
#include "base/text.h"
#include "control/exit_cause.h"
#include "control/framed_socket.h"

struct ism_hub;

enum ism_job_outcome {
    ISM_JOB_FINISHED,  /* all PEs closed, or all left with status 0 */
    ISM_JOB_ABANDONED, /* a PE gave up during start-up, and has said why */
    ISM_JOB_EXITED,    /* a PE ended it on purpose */
    ISM_JOB_FAILED
};

struct ism_verdict {
    enum ism_job_outcome outcome;
    enum ism_status error; /* what the PEs' calls return */
    int exit_status;       /* what a launcher returns */
    int pe;                /* whom it is about */
    const char *reason;
};

/* Who prints the reason of a failure. */
enum ism_audience {
    ISM_TELL_EVERY_PE, /* each has a terminal of its own */
    ISM_TELL_PE_0,     /* where the hub runs, as another launcher gathers the output */
    ISM_TELL_HOST
};

struct ism_hub_host {
    int loop;
    enum ism_audience audience;
    void *context;
    /* Called once, before the PEs are told. */
    void (*ended)(void *context, const struct ism_verdict *verdict);
};

/* NULL, with a message, when out of memory. */
struct ism_hub *ism_hub_create(int n_pes, const struct ism_hub_host *host);
void ism_hub_destroy(struct ism_hub *hub);

/* Checks that the bytes are a hello. A PE of another protocol gets ISM_ERR_MISMATCH and a reason;
 * anything else that is wrong gets ISM_ERR_INVALID. */
enum ism_status ism_hello_parse(const void *data, size_t size, struct ism_hello *hello,
                                struct ism_text *reason);

/* False, with the reason, if the PE does not fit this job. */
bool ism_hub_accepts(const struct ism_hub *hub, const struct ism_hello *hello,
                     struct ism_text *reason);

/* Takes over the framed socket and the process of a PE that the hub accepts. */
void ism_hub_admit(struct ism_hub *hub, const struct ism_hello *hello,
                   struct ism_framed_socket socket, struct ism_process process);

/* Takes over a further connection of a PE that has joined. */
void ism_hub_readmit(struct ism_hub *hub, const struct ism_hello *hello,
                     struct ism_framed_socket socket);

/* Adds to the message of a time-out at start. */
void ism_hub_set_hint(struct ism_hub *hub, const char *hint);

/* Ends the job, unless it is over. */
void ism_hub_fail(struct ism_hub *hub, enum ism_status error, int pe, const char *reason);

/* From a launcher: the process that it started as `pe` has ended. */
void ism_hub_process_ended(struct ism_hub *hub, int pe, pid_t pid, int wait_status);

/* Does what is due, and returns when to call again at the latest (0: never). Call after every step
 * of the loop. */
uint64_t ism_hub_advance(struct ism_hub *hub);

int ism_hub_missing(const struct ism_hub *hub);

/* The job is over, and every PE that joined has been told or is out of reach. */
bool ism_hub_is_done(const struct ism_hub *hub);

#endif
