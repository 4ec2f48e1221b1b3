/* Sends and receives of private memory between two PEs of a job. Thread-safe, and independent of
 * the collectives.
 *
 * A receive takes the first message from its PE that has its tag. Transfers advance only inside
 * these calls. A send is done once its bytes are on their way, so a large one needs its receive. */
#ifndef ISM_COLLECTIVE_MAILBOX_H
#define ISM_COLLECTIVE_MAILBOX_H

#include <sys/queue.h>

#include "core/job.h"

enum {
    ISM_ANY_PE = ISM_NO_PEER
};

struct ism_mailbox;

/* It stays in place from the post until it is done, or until the mailbox has failed. */
struct ism_letter {
    const char *call;
    char *data;
    size_t size;
    int64_t tag;
    int pe; /* valid, or for a receive ISM_ANY_PE */
    bool sends;
    bool may_be_shorter; /* the message than the receive */

    atomic_bool done; /* sequentially consistent; hands all of it back */
    size_t moved;     /* once it is done: the message's size, and a receive's PE */
    int sender;
    TAILQ_ENTRY(ism_letter) link;
};

/* `rings` is a range of every PE's heap, and zero at first. NULL when out of memory. */
struct ism_mailbox *ism_mailbox_create(struct ism_job *job, struct ism_range rings);

/* While the job runs: PEs that go on to wait for this one then fail, rather than hang. */
void ism_mailbox_close(struct ism_mailbox *mailbox);
void ism_mailbox_free(struct ism_mailbox *mailbox);

enum ism_status ism_mailbox_post(struct ism_mailbox *mailbox, struct ism_letter *letter);

/* Moves what it can without waiting. True if that was anything. */
bool ism_mailbox_advance(struct ism_mailbox *mailbox);

/* Whether a letter is on its way, and no thread waits for one. */
bool ism_mailbox_is_unattended(const struct ism_mailbox *mailbox);

/* ISM_ERR_MISMATCH is a message of the wrong size, which is dropped. After any other failure the
 * mailbox refuses all calls. */
enum ism_status ism_mailbox_await(struct ism_mailbox *mailbox, struct ism_letter *letter);

#endif
