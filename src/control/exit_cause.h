/* Finds out how the process at the other end of a lost session ended. */
#ifndef ISM_CONTROL_EXIT_CAUSE_H
#define ISM_CONTROL_EXIT_CAUSE_H

#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"
#include "control/session.h"

struct ism_process {
    pid_t pid; /* 0 if it is not on this machine */
    int pidfd; /* -1 if there is none */
};

/* Equal for processes that see each other's ids; 0 if unknown. */
uint64_t ism_pid_space(void);

/* Holds on to a process, so that its status can be read even after its parent has. */
struct ism_process ism_process_follow(pid_t pid);
void ism_process_forget(struct ism_process *process);

/* Adds "PE 2 was killed by signal 9 (SIGKILL)" or "PE 2 exited with status 1". Returns the status
 * that a shell would give. */
int ism_describe_end(struct ism_text *text, int pe, int wait_status);

/* The same for a PE that has not finalized, with the remedy. Never returns 0. */
int ism_describe_early_end(struct ism_text *text, int pe, int wait_status);

/* The same from whatever is known about the peer of a session that has ended. */
int ism_describe_loss(struct ism_text *text, int pe, const struct ism_session *session,
                      const struct ism_process *process);

/* Adds the peer's address, if it is on another host. For as long as the hosts have no names. */
void ism_describe_place(struct ism_text *text, int pe, const struct ism_session *session);

#endif
