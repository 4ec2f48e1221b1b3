/* Registered memory: ranges that are not symmetric, but that peers may be let at. They may overlap,
 * and last as long as the job. Thread-safe; a search takes logarithmic time. */
#ifndef ISM_CORE_REGISTRY_H
#define ISM_CORE_REGISTRY_H

#include <pthread.h>

#include "transport/network.h"

struct ism_registered {
    struct ism_span memory; /* first, so that a region is its own search key */
    unsigned number;        /* for a struct ism_place */
    int type;               /* the interface's own */
    struct ism_registered *next;
    char name[];
};

struct ism_registry {
    pthread_rwlock_t lock;
    unsigned next_number;
    struct ism_registered *newest;
    /* Trees of tsearch: by name; and by address, of all regions and of the writable ones. */
    void *names;
    void *outermost[2];
};

void ism_registry_init(struct ism_registry *registry, unsigned first_number);
void ism_registry_clear(struct ism_registry *registry);

/* Refuses a name that is taken, and a region past ISM_MAX_REGIONS. */
enum ism_status ism_registry_add(struct ism_registry *registry, const char *call, const char *name,
                                 struct ism_span memory, int type,
                                 const struct ism_registered **region);

/* A region that holds all of `range`, and is writable if the range is; or NULL. */
const struct ism_registered *ism_registry_find(struct ism_registry *registry,
                                               struct ism_span range);

#endif
