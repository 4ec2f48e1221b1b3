/* The pipes of the block that this thread runs. Each does its work in order, behind the scalar
 * unit, and knows how far the others are only from events. Only the UB is checked between them. */
#ifndef ISM_SANITIZER_PIPES_H
#define ISM_SANITIZER_PIPES_H

#include "sanitizer/access.h"

/* These two are for a thread inside the checker. */
void ism_pipes_start(const void *ub, size_t size);
void ism_pipe_access(struct ism_actor *actor, uint32_t site, enum ism_race_pipe pipe,
                     struct ism_rows rows, bool writes);

void ism_pipe_sets(enum ism_race_pipe pipe, unsigned event);
void ism_pipe_waits(enum ism_race_pipe pipe, unsigned event);
void ism_pipes_drain(void);
void ism_pipes_stop(void);

/* For two accesses of this block. */
bool ism_pipe_has_finished(const struct ism_access *piped, const struct ism_access *later);

bool ism_is_in_own_ub(const void *address, size_t *offset);
enum ism_race_pipe ism_pipe_of(const struct ism_access *access);
const char *ism_pipe_name(unsigned pipe);

#endif
