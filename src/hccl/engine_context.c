#include "hccl/engine_context.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "device/memory.h"
#include "hccl/memory.h"

struct engine_context {
    CommEngine engine;
    char tag[ISM_HCCL_TAG_SIZE];
    void *memory;
    uint64_t size;
};

static int compare(const void *left, const void *right)
{
    const struct engine_context *a = left;
    const struct engine_context *b = right;
    return a->engine != b->engine ? (int)a->engine - (int)b->engine : strcmp(a->tag, b->tag);
}

static void release(void *context)
{
    ism_device_free("HcclEngineCtxDestroy", ((struct engine_context *)context)->memory);
    free(context);
}

void ism_engine_contexts_free(struct ism_comm *comm)
{
    tdestroy(comm->engine_contexts, release);
}

/* One call's view of the communicator's contexts. */
struct context_search {
    struct ism_comm *comm;
    struct engine_context key;
    struct engine_context *found; /* or NULL */
};

/* On success the communicator is locked. */
static HcclResult lock_and_find(const char *call, HcclComm comm, const char *tag, CommEngine engine,
                                struct context_search *search)
{
    if (tag == NULL)
        return ism_hccl_refuse_null(call, "tag");
    HcclResult result = ism_comm_find(call, comm, &search->comm);
    if (result == HCCL_SUCCESS)
        result = ism_check_engine(call, engine);
    if (result != HCCL_SUCCESS)
        return result;
    const size_t length = strlen(tag);
    if (length >= ISM_HCCL_TAG_SIZE)
        return ism_error(HCCL_E_PARA, "%s: the tag has %zu characters; use at most %d", call,
                         length, ISM_HCCL_TAG_SIZE - 1);
    search->key = (struct engine_context){.engine = engine};
    memcpy(search->key.tag, tag, length + 1);
    pthread_mutex_lock(&search->comm->lock);
    struct engine_context *const *node =
        tfind(&search->key, &search->comm->engine_contexts, compare);
    search->found = node != NULL ? *node : NULL;
    return HCCL_SUCCESS;
}

static HcclResult unlock(const struct context_search *search, HcclResult result)
{
    pthread_mutex_unlock(&search->comm->lock);
    return result;
}

static HcclResult refuse_absent(const char *call, const struct engine_context *key)
{
    return ism_error(HCCL_E_NOT_FOUND,
                     "%s: engine %s has no context \"%s\"; call HcclEngineCtxCreate first", call,
                     ism_engine_name(key->engine), key->tag);
}

static HcclResult add(const char *call, const struct context_search *search, uint64_t size,
                      void **memory)
{
    if (search->found != NULL)
        return ism_error(HCCL_E_PARA,
                         "%s: engine %s has a context \"%s\" already; take it from "
                         "HcclEngineCtxGet, or use another tag",
                         call, ism_engine_name(search->key.engine), search->key.tag);
    if (size == 0)
        return ism_error(HCCL_E_PARA, "%s: the size is 0; ask for a byte or more", call);
    struct engine_context *context = malloc(sizeof *context);
    if (context == NULL)
        return ism_hccl_result(ism_memory_error("a context"));
    *context = search->key;
    context->size = size;
    if (ism_device_allocate(call, size, &context->memory) != ISM_OK) {
        free(context);
        return HCCL_E_MEMORY;
    }
    if (tsearch(context, &search->comm->engine_contexts, compare) == NULL) {
        release(context);
        return ism_hccl_result(ism_memory_error("a context"));
    }
    *memory = memset(context->memory, 0, size);
    return HCCL_SUCCESS;
}

HcclResult HcclEngineCtxCreate(HcclComm comm, const char *tag, CommEngine engine, uint64_t size,
                               void **context)
{
    if (context == NULL)
        return ism_hccl_refuse_null(__func__, "the place for the context");
    struct context_search search;
    const HcclResult result = lock_and_find(__func__, comm, tag, engine, &search);
    return result != HCCL_SUCCESS ? result : unlock(&search, add(__func__, &search, size, context));
}

HcclResult HcclEngineCtxGet(HcclComm comm, const char *tag, CommEngine engine, void **context,
                            uint64_t *size)
{
    if (context == NULL || size == NULL)
        return ism_hccl_refuse_null(__func__, "the place for a result");
    struct context_search search;
    const HcclResult result = lock_and_find(__func__, comm, tag, engine, &search);
    if (result != HCCL_SUCCESS)
        return result;
    if (search.found == NULL)
        return unlock(&search, HCCL_E_NOT_FOUND);
    *context = search.found->memory;
    *size = search.found->size;
    return unlock(&search, HCCL_SUCCESS);
}

HcclResult HcclEngineCtxCopy(HcclComm comm, CommEngine engine, const char *tag, const void *src,
                             uint64_t size, uint64_t offset)
{
    if (src == NULL)
        return ism_hccl_refuse_null(__func__, "src");
    struct context_search search;
    HcclResult result = lock_and_find(__func__, comm, tag, engine, &search);
    if (result != HCCL_SUCCESS)
        return result;
    const struct engine_context *context = search.found;
    if (context == NULL)
        result = refuse_absent(__func__, &search.key);
    else if (offset > context->size || size > context->size - offset)
        result = ism_error(HCCL_E_PARA,
                           "%s: %" PRIu64 " bytes at offset %" PRIu64
                           " run past \"%s\", which has %" PRIu64 "; copy less",
                           __func__, size, offset, tag, context->size);
    else
        memmove((char *)context->memory + offset, src, size);
    return unlock(&search, result);
}

HcclResult HcclEngineCtxDestroy(HcclComm comm, const char *tag, CommEngine engine)
{
    struct context_search search;
    const HcclResult result = lock_and_find(__func__, comm, tag, engine, &search);
    if (result != HCCL_SUCCESS)
        return result;
    if (search.found == NULL)
        return unlock(&search, refuse_absent(__func__, &search.key));
    tdelete(search.found, &search.comm->engine_contexts, compare);
    release(search.found);
    return unlock(&search, HCCL_SUCCESS);
}
