#include "control/store.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

static struct ism_store_entry **bucket_of(const struct ism_store *store, int pe, const char *key)
{
    const uint64_t digest =
        ism_digest_bytes(ism_digest(0, (uint64_t)pe), key, strnlen(key, ISM_KEY_SIZE));
    return &store->buckets[digest & (store->n_buckets - 1)];
}

static void insert(struct ism_store *store, struct ism_store_entry *entry)
{
    struct ism_store_entry **bucket = bucket_of(store, entry->pe, entry->key);
    entry->next = *bucket;
    *bucket = entry;
    store->n_entries++;
}

static bool grow(struct ism_store *store)
{
    struct ism_store larger = {.n_buckets = ism_max(64, store->n_buckets * 2)};
    larger.buckets = calloc(larger.n_buckets, sizeof(struct ism_store_entry *));
    if (larger.buckets == NULL)
        return false;
    for (size_t i = 0; i < store->n_buckets; i++) {
        while (store->buckets[i] != NULL) {
            struct ism_store_entry *entry = store->buckets[i];
            store->buckets[i] = entry->next;
            insert(&larger, entry);
        }
    }
    free(store->buckets);
    *store = larger;
    return true;
}

struct ism_store_entry *ism_store_entry(struct ism_store *store, int pe, const char *key)
{
    if (store->n_entries == store->n_buckets && !grow(store))
        return NULL;
    struct ism_store_entry *entry = *bucket_of(store, pe, key);
    while (entry != NULL && (entry->pe != pe || memcmp(entry->key, key, ISM_KEY_SIZE) != 0))
        entry = entry->next;
    if (entry == NULL && (entry = calloc(1, sizeof *entry)) != NULL) {
        entry->pe = pe;
        memcpy(entry->key, key, ISM_KEY_SIZE);
        insert(store, entry);
    }
    return entry;
}

struct ism_store_entry *ism_store_put(struct ism_store *store, int pe, const char *key,
                                      const void *data, size_t size)
{
    struct ism_store_entry *entry = ism_store_entry(store, pe, key);
    struct ism_blob *value = entry != NULL ? ism_blob_create(data, size) : NULL;
    if (value == NULL)
        return NULL;
    ism_blob_release(entry->value);
    entry->value = value;
    entry->changed = true;
    return entry;
}

void ism_store_clear(struct ism_store *store)
{
    for (size_t i = 0; i < store->n_buckets; i++) {
        while (store->buckets[i] != NULL) {
            struct ism_store_entry *entry = store->buckets[i];
            store->buckets[i] = entry->next;
            while (entry->waiters != NULL) {
                struct ism_store_waiter *waiter = entry->waiters;
                entry->waiters = waiter->next;
                free(waiter);
            }
            ism_blob_release(entry->value);
            free(entry);
        }
    }
    free(store->buckets);
    *store = (struct ism_store){0};
}
