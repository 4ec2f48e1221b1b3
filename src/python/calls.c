/* The guard around Python's calls, and the constants that it needs. */
#include <string.h>

#include "python/binding.h"

static _Thread_local struct ism_guard guard;

struct ism_guard *ism_python_guard(struct ism_job *job, const char *call, uint64_t timeout,
                                   ism_interrupted *interrupted)
{
    guard.job = job;
    guard.call = call;
    guard.timeout = timeout;
    guard.interrupted = interrupted;
    return &guard;
}

const char *isomem_python_message(void)
{
    return guard.message;
}

int isomem_python_begin(const char *call, bool on_current_job, ism_interrupted *interrupted)
{
    struct ism_job *job = on_current_job ? ism_job_current() : NULL;
    ism_python_guard(job != NULL && job->embedded ? job : NULL, call, 0, interrupted);
    return ism_guard_begin(&guard) ? ISM_OK : ISM_ERR_PEER;
}

bool isomem_python_check(void)
{
    return guard.job == NULL || ism_guard_check(&guard);
}

int isomem_python_end(void)
{
    return (int)ism_guard_end(&guard, guard.message[0] != '\0' ? ISM_ERR_INVALID : ISM_OK);
}

int isomem_python_constant(const char *name)
{
#define STATUS(name)                                                                               \
    {                                                                                              \
#name, ISM_ERR_##name                                                                      \
    }
#define KIND(name)                                                                                 \
    {                                                                                              \
#name, ISM_STAGED_##name                                                                   \
    }
    static const struct {
        const char *name;
        int value;
    } constants[] = {STATUS(INVALID),      STATUS(MISMATCH), STATUS(TIMEOUT),         STATUS(PEER),
                     KIND(BARRIER),        KIND(BROADCAST),  KIND(ALLREDUCE),         KIND(REDUCE),
                     KIND(REDUCE_SCATTER), KIND(ALLGATHER),  KIND(ALLGATHER_VARYING), KIND(GATHER),
                     KIND(SCATTER),        KIND(ALLTOALL)};
    for (size_t i = 0; i < ISM_COUNT_OF(constants); i++)
        if (strcmp(name, constants[i].name) == 0)
            return constants[i].value;
    for (enum ism_type type = 0; type < ISM_TYPE_COUNT; type++)
        if (strcmp(name, ism_type_name(type)) == 0)
            return (int)type;
    for (enum ism_reduce_op op = 0; op < ISM_REDUCE_OP_COUNT; op++)
        if (strcmp(name, ism_reduce_op_name(op)) == 0)
            return (int)op;
    return -1;
}
