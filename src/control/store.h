/* Published values by (PE, key), and the lookups that wait for them. Not thread-safe. */
#ifndef ISM_CONTROL_STORE_H
#define ISM_CONTROL_STORE_H

#include "control/framed_socket.h"

enum {
    ISM_NO_OWNER = -1
};

struct ism_store_waiter {
    struct ism_store_waiter *next; /* each is from malloc */
    int pe;
    uint32_t id;
};

struct ism_store_entry {
    struct ism_store_entry *next;
    struct ism_blob *value; /* NULL until published */
    struct ism_store_waiter *waiters;
    bool changed;       /* since the last replica was made */
    uint64_t warned_at; /* in an entry of ISM_NO_OWNER, whose key is a warning's topic */
    int pe;
    char key[ISM_KEY_SIZE];
};

/* Empty when all zero. */
struct ism_store {
    struct ism_store_entry **buckets;
    size_t n_buckets;
    size_t n_entries;
};

/* Finds or adds the entry, which stays in place until the store is cleared. `key` is padded with
 * zeros to ISM_KEY_SIZE. NULL when out of memory. */
struct ism_store_entry *ism_store_entry(struct ism_store *store, int pe, const char *key);

/* Replaces the value of an entry with a copy of `data`. NULL when out of memory. */
struct ism_store_entry *ism_store_put(struct ism_store *store, int pe, const char *key,
                                      const void *data, size_t size);

void ism_store_clear(struct ism_store *store);

#endif
