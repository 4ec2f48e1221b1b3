/* Puts, gets and atomics as accesses, and the calls that order and complete them.
 *
 * In OpenSHMEM every put, and every atomic that returns nothing, outlasts its call. In CANN only
 * the _nbi calls do, and an engine keeps the order of its writes to one PE.
 *
 * All of this is for a thread inside the checker. */
#ifndef ISM_SANITIZER_TRANSFER_H
#define ISM_SANITIZER_TRANSFER_H

#include "sanitizer/job.h"
#include "sanitizer/site.h"

void ism_transfer_begins(struct ism_actor *actor, struct ism_checked_job *checked,
                         const struct ism_operation *operation, uintptr_t context);
void ism_transfer_ended(struct ism_actor *actor, const struct ism_checked_job *checked,
                        const struct ism_operation *operation);

void ism_queue_fence(const struct ism_checked_job *checked, struct ism_queue *queue);

/* `pe` may be ISM_ALL_PES. */
void ism_queue_quiet(struct ism_actor *actor, const struct ism_checked_job *checked,
                     struct ism_queue *queue, int pe);

/* A call that names no engine may have taken any, so every quiet completes it; and a quiet that
 * names none completes all. */
void ism_engine_quiet(struct ism_actor *actor, const struct ism_checked_job *checked,
                      enum ism_engine_kind engine, int pe);

/* Completes the copies that a block's pipe MTE2 or MTE3 has a part in. */
void ism_pipe_quiet(struct ism_actor *actor, const struct ism_checked_job *checked,
                    enum ism_race_pipe pipe);

#endif
