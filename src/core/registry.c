/* A region that lies inside another is of no use to a search, so the trees by address leave it out.
 * Those that remain are then in the same order by their starts and by their ends. */
#include "core/registry.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

static bool holds(const struct ism_span *outer, const struct ism_span *inner)
{
    const size_t offset = (uintptr_t)inner->base - (uintptr_t)outer->base;
    return offset < outer->size && inner->size <= outer->size - offset;
}

/* Ranges are equal if one holds the other. */
static int compare_ranges(const void *left, const void *right)
{
    const struct ism_span *a = left;
    const struct ism_span *b = right;
    return holds(a, b) || holds(b, a) ? 0 : (uintptr_t)a->base < (uintptr_t)b->base ? -1 : 1;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct ism_span *find_nested(void *const *tree, const struct ism_span *range)
{
    struct ism_span *const *node = tfind(range, tree, compare_ranges);
    return node != NULL ? *node : NULL;
}

/* Takes the place of the regions inside it. */
static bool add_range(void **tree, struct ism_span *range)
{
    for (struct ism_span **node; (node = tsearch(range, tree, compare_ranges)) != NULL;) {
        if (holds(*node, range))
            return true;
        tdelete(*node, tree, compare_ranges);
    }
    return false;
}

void ism_registry_init(struct ism_registry *registry, unsigned first_number)
{
    *registry = (struct ism_registry){.next_number = first_number};
    pthread_rwlock_init(&registry->lock, NULL);
}

static void keep(void *key)
{
    (void)key;
}

void ism_registry_clear(struct ism_registry *registry)
{
    tdestroy(registry->names, keep);
    for (size_t i = 0; i < ISM_COUNT_OF(registry->outermost); i++)
        tdestroy(registry->outermost[i], keep);
    for (struct ism_registered *region = registry->newest, *next; region != NULL; region = next) {
        next = region->next;
        free(region);
    }
    pthread_rwlock_destroy(&registry->lock);
}

static enum ism_status add(struct ism_registry *registry, const char *call, const char *name,
                           struct ism_span memory, int type)
{
    if (tfind(name, &registry->names, compare_names) != NULL)
        return ism_error(ISM_ERR_INVALID,
                         "%s: the tag \"%s\" is registered already; keep its handle, or choose "
                         "another tag",
                         call, name);
    if (registry->next_number == ISM_MAX_REGIONS)
        return ism_error(ISM_ERR_LIMIT,
                         "%s: a communicator holds at most %d regions; register fewer, larger ones",
                         call, ISM_MAX_REGIONS - ISM_SHARED_REGIONS);
    struct ism_registered *region = malloc(sizeof *region + strlen(name) + 1);
    if (region == NULL)
        return ism_memory_error("a registered region");
    *region = (struct ism_registered){memory, registry->next_number++, type, registry->newest};
    memcpy(region->name, name, strlen(name) + 1);
    registry->newest = region;
    if (add_range(&registry->outermost[false], &region->memory) &&
        (!memory.writable || add_range(&registry->outermost[true], &region->memory)) &&
        tsearch(region->name, &registry->names, compare_names) != NULL)
        return ISM_OK;
    return ism_memory_error("a registered region");
}

enum ism_status ism_registry_add(struct ism_registry *registry, const char *call, const char *name,
                                 struct ism_span memory, int type,
                                 const struct ism_registered **region)
{
    pthread_rwlock_wrlock(&registry->lock);
    const enum ism_status status = add(registry, call, name, memory, type);
    if (status == ISM_OK)
        *region = registry->newest;
    pthread_rwlock_unlock(&registry->lock);
    return status;
}

const struct ism_registered *ism_registry_find(struct ism_registry *registry, struct ism_span range)
{
    pthread_rwlock_rdlock(&registry->lock);
    const struct ism_span *found = find_nested(&registry->outermost[range.writable], &range);
    pthread_rwlock_unlock(&registry->lock);
    return found != NULL && holds(found, &range) ? (const struct ism_registered *)found : NULL;
}
