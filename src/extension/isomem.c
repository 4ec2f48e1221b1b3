/* The calls of isomem.h. */
#include "common/isomem.h"

#include <string.h>

#include "base/log.h"
#include "config.h"
#include "core/router.h"
#include "device/kernel.h"

static struct ism_job *enter(void)
{
    static struct ism_job no_job; /* which the router refuses */
    struct ism_block *block = ism_running_block;
    if (block != NULL) {
        ism_block_enter(block);
        return block->job;
    }
    struct ism_job *job = ism_job_current();
    return job != NULL ? job : &no_job;
}

static int leave(struct ism_site site, enum ism_status status)
{
    if (ism_running_block != NULL)
        ism_block_leave(ism_running_block, site, status);
    return status == ISM_OK ? 0 : -1;
}

const char *isomem_version(void)
{
    return ISM_VERSION;
}

int isomem_has_network(void)
{
    return ism_network_is_built_in();
}

/* The caller's struct may be that of an older or a newer version. */
static void fill(void *info, size_t size, const void *known, size_t known_size)
{
    memset(info, 0, size);
    memcpy(info, known, ism_min(size, known_size));
}

int isomem_heap_query(isomem_heap_t *info, size_t size)
{
    struct ism_job *job = enter();
    enum ism_status status = ism_check_running(job, __func__);
    if (status == ISM_OK && info == NULL)
        status = ism_error(ISM_ERR_INVALID, "%s: info is NULL; pass an isomem_heap_t", __func__);
    if (status == ISM_OK) {
        const struct ism_region *heap = &job->regions[ISM_REGION_HEAP];
        const size_t trimmed =
            job->trimming[ISM_REGION_HEAP].trimmed; /* first: the size only grows */
        const isomem_heap_t known = {heap->capacity, ism_allocator_used(heap->allocator),
                                     heap->size - trimmed};
        fill(info, size, &known, sizeof known);
    }
    return leave((struct ism_site){__func__, NULL, ISM_NO_PEER}, status);
}

int isomem_link_count(int pe)
{
    struct ism_job *job = enter();
    struct ism_link_info links[ISM_MAX_LINKS];
    const enum ism_status status = ism_check_pe(job, __func__, pe);
    const size_t count = status == ISM_OK ? ism_links(job, pe, links) : 0;
    return leave((struct ism_site){__func__, NULL, pe}, status) != 0 ? -1 : (int)count;
}

int isomem_link_query(int pe, int link, isomem_link_t *info, size_t size)
{
    static const int states[] = {[ISM_LINK_UP] = ISOMEM_LINK_UP,
                                 [ISM_LINK_DOWN] = ISOMEM_LINK_DOWN,
                                 [ISM_LINK_RETURNING] = ISOMEM_LINK_RETURNING};
    struct ism_job *job = enter();
    struct ism_link_info found;
    enum ism_status status = ism_find_link(job, __func__, pe, link, &found);
    if (status == ISM_OK && info == NULL)
        status = ism_error(ISM_ERR_INVALID, "%s: info is NULL; pass an isomem_link_t", __func__);
    if (status == ISM_OK) {
        isomem_link_t known = {.rdma = found.rdma,
                               .share = found.share,
                               .bytes_put = found.bytes_put,
                               .bytes_got = found.bytes_got,
                               .state = states[found.state]};
        memcpy(known.device, found.device, sizeof known.device);
        fill(info, size, &known, sizeof known);
    }
    return leave((struct ism_site){__func__, NULL, pe}, status);
}

static int move(struct ism_call call, bool is_put, void *dest, const void *source, size_t bytes,
                int link)
{
    struct ism_job *job = enter();
    enum ism_status status = ISM_OK;
    /* The router checks the link too, but sees neither these numbers nor an empty transfer. */
    if ((unsigned)link >= ISM_MAX_LINKS || bytes == 0)
        status = ism_find_link(job, call.name, call.pe, link, &(struct ism_link_info){0});
    call.on_link = true;
    call.link = (uint8_t)link;
    call.nonblocking &= ism_may_outlast_call(is_put ? source : dest);
    if (status == ISM_OK)
        status = (is_put ? ism_put : ism_get)(job, call, dest, source, bytes, 1);
    return leave((struct ism_site){call.name, is_put ? dest : source, call.pe}, status);
}

#define DEFINE_MOVE(function, is_put, is_nonblocking)                                              \
    int function(void *dest, const void *source, size_t bytes, int pe, int link)                   \
    {                                                                                              \
        return move((struct ism_call){.name = __func__, .pe = pe, .nonblocking = is_nonblocking},  \
                    is_put, dest, source, bytes, link);                                            \
    }
DEFINE_MOVE(isomem_link_put, true, false)
DEFINE_MOVE(isomem_link_get, false, false)
DEFINE_MOVE(isomem_link_put_nbi, true, true)
DEFINE_MOVE(isomem_link_get_nbi, false, true)
