/* The executable's variables and constants as symmetric memory.
 *
 * A neighbour's variables are mapped, unless moving them there would have disturbed its program
 * (see transport/shm/obstacle.h). Those that stay private are reached by the neighbour route. */
#ifndef ISM_CORE_GLOBALS_H
#define ISM_CORE_GLOBALS_H

#include "core/operation.h"
#include "transport/shm/image.h"

/* Lets peers at this PE's. After a barrier, ism_globals_connect finds those of its neighbours. */
enum ism_status ism_globals_open(struct ism_job *job, const struct ism_image *image);
void ism_globals_connect(struct ism_job *job);
void ism_globals_close(struct ism_job *job);

/* Whether the range lies among the executable's constants, outside the region of its variables. */
bool ism_is_constant(const struct ism_job *job, const void *address, size_t size);

/* Where this process sees such a constant of a PE of its host. */
void *ism_constant_pointer(const struct ism_job *job, const void *address, int pe);

/* Aims a get at such a constant of any valid PE. */
void ism_aim_at_constant(const struct ism_job *job, struct ism_operation *get, const void *address);

/* For a neighbour whose variables are private. Both are complete on return, and cannot fail. The
 * first moves an operation's data, and the second gives the old value. */
void ism_private_globals_copy(const struct ism_job *job, const struct ism_operation *operation);
uint64_t ism_private_globals_update(const struct ism_job *job, struct ism_call call, size_t offset,
                                    struct ism_atomic atomic);

/* Says once why such a neighbour's variable has no pointer. */
void ism_explain_private_globals(const struct ism_job *job, int pe);

#endif
