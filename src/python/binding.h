/* What python/isomem/_library.py calls. Only the Python package's own copy of the library has these
 * functions, so they may change with it. A result is an ism_status, unless it says otherwise. */
#ifndef ISM_PYTHON_BINDING_H
#define ISM_PYTHON_BINDING_H

#include "collective/mailbox.h"
#include "collective/staging.h"
#include "core/guard.h"

/* Not 0 if a signal handler has raised an exception. */
typedef int ism_interrupted(void);

/* The calling thread's. */
struct ism_guard *ism_python_guard(struct ism_job *job, const char *call, uint64_t timeout,
                                   ism_interrupted *interrupted);

/* The ranks of a torch.distributed group: an embedded job with a staging area. */
struct ism_group;

/* An ism_staged_call, in words that Python packs in one step. */
struct ism_packed_call {
    uint64_t kind;
    uint64_t type;
    uint64_t op;
    uint64_t root;
    uint64_t n_dests;
    uint64_t n_sources;
    struct ism_part parts[];
};

enum {
    ISM_NOT_READY = -1
};

#pragma GCC visibility push(default)

/* Why the thread's last call failed. */
const char *isomem_python_message(void);

/* The number of a status, kind, type or operation, by its name in capitals; or -1. */
int isomem_python_constant(const char *name);

/* Guard the public calls between them: on the current job, or else as the start of a new one. A
 * logged error counts as a failure. In between, the check says whether to go on waiting. */
int isomem_python_begin(const char *call, bool on_current_job, ism_interrupted *interrupted);
bool isomem_python_check(void);
int isomem_python_end(void);

size_t isomem_python_id_size(void);
int isomem_python_make_id(bool one_host, struct ism_unique_id *id);

/* Times are in nanoseconds. `call` always lives as long as the group. */
int isomem_python_open(const struct ism_unique_id *id, int rank, int size, uint64_t timeout,
                       struct ism_group **group);

/* One thread at a time. With `if_ready` it gives ISM_NOT_READY rather than wait for another rank;
 * the same call must then follow soon. */
int isomem_python_run(struct ism_group *group, const char *call,
                      const struct ism_packed_call *packed, bool if_ready, uint64_t timeout,
                      ism_interrupted *interrupted);

/* A letter is the caller's memory. It advances while the caller computes. */
size_t isomem_python_letter_size(void);
int isomem_python_post(struct ism_group *group, struct ism_letter *letter, bool sends, void *data,
                       size_t size, int rank, int64_t tag, uint64_t timeout);
bool isomem_python_is_done(const struct ism_letter *letter);
int isomem_python_await(struct ism_group *group, struct ism_letter *letter, uint64_t timeout,
                        ism_interrupted *interrupted);
int isomem_python_sender(const struct ism_letter *letter);

/* Fails the group on all ranks. */
void isomem_python_abort(struct ism_group *group, const char *reason);

/* Once, while no collective runs. The group ends in the background when all ranks have closed it,
 * and an exit with status 0 waits for that. Until it is released, it refuses calls. */
void isomem_python_close(struct ism_group *group);
void isomem_python_release(struct ism_group *group);

#pragma GCC visibility pop

#endif
