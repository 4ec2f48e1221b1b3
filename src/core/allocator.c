#include "core/allocator.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/numbers.h"
#include "core/treap.h"

/* The blocks tile the whole capacity, and no two free ones touch. */
struct block {
    struct ism_treap node; /* among the free by (length, offset), or the used by their end */
    struct ism_extent extent;
    size_t offset;
    size_t length;
    struct block *before;
    struct block *after; /* also links the spare records */
};

struct allocator {
    struct ism_allocator hints;
    pthread_mutex_t lock;
    struct ism_treap *free;
    struct ism_treap *used;
    struct block origin; /* empty, and before the first block */
    struct block *spare;
    size_t n_spare;
    size_t capacity;
    size_t used_bytes;
};

static struct allocator *lock(struct ism_allocator *handle)
{
    struct allocator *allocator = (struct allocator *)handle;
    pthread_mutex_lock(&allocator->lock);
    return allocator;
}

static bool is_free(const struct block *block)
{
    return block != NULL && block->length != 0 &&
           atomic_load_explicit(&block->extent.size, memory_order_relaxed) == 0;
}

static void add_spare(struct allocator *allocator, struct block *block)
{
    block->after = allocator->spare;
    allocator->spare = block;
    allocator->n_spare++;
}

/* A change splits a block twice at most. With the records at hand, it cannot fail halfway. */
static bool stock_up(struct allocator *allocator)
{
    while (allocator->n_spare < 2) {
        struct block *block = calloc(1, sizeof *block);
        if (block == NULL)
            return false;
        add_spare(allocator, block);
    }
    return true;
}

static struct block *insert_after(struct allocator *allocator, struct block *block, size_t length)
{
    struct block *added = allocator->spare;
    allocator->spare = added->after;
    allocator->n_spare--;
    added->offset = block->offset + block->length;
    added->length = length;
    added->before = block;
    added->after = block->after;
    if (block->after != NULL)
        block->after->before = added;
    block->after = added;
    return added;
}

/* Cuts a block down to `length`, and returns the rest. */
static struct block *split(struct allocator *allocator, struct block *block, size_t length)
{
    const size_t rest = block->length - length;
    block->length = length;
    return insert_after(allocator, block, rest);
}

static void absorb_next(struct allocator *allocator, struct block *block)
{
    struct block *next = block->after;
    block->length += next->length;
    block->after = next->after;
    if (next->after != NULL)
        next->after->before = block;
    add_spare(allocator, next);
}

static void absorb_next_if_free(struct allocator *allocator, struct block *block)
{
    if (is_free(block->after)) {
        ism_treap_remove(&allocator->free, &block->after->node);
        absorb_next(allocator, block);
    }
}

static void list_as_free(struct allocator *allocator, struct block *block)
{
    block->node.key = (struct ism_treap_key){block->length, block->offset};
    ism_treap_insert(&allocator->free, &block->node);
}

/* Frees what `size` does not need. */
static void list_as_used(struct allocator *allocator, struct block *block, size_t size)
{
    const size_t length = ism_round_up(size, ISM_GRANULE);
    if (block->length > length)
        list_as_free(allocator, split(allocator, block, length));
    atomic_store_explicit(&block->extent.offset, block->offset, memory_order_relaxed);
    atomic_store_explicit(&block->extent.size, size, memory_order_relaxed);
    block->node.key = (struct ism_treap_key){block->offset + size, 0};
    ism_treap_insert(&allocator->used, &block->node);
    allocator->used_bytes += length;
}

static void unlist_as_used(struct allocator *allocator, struct block *block)
{
    ism_treap_remove(&allocator->used, &block->node);
    allocator->used_bytes -= block->length;
}

static struct block *used_block_at(const struct allocator *allocator, size_t offset)
{
    struct block *block =
        (struct block *)ism_treap_ceiling(allocator->used, (struct ism_treap_key){offset + 1, 0});
    return block != NULL && block->offset <= offset ? block : NULL;
}

static struct block *best_fit(const struct allocator *allocator, size_t length, size_t alignment)
{
    /* Alignment leaves many slivers that are long enough but badly placed. After a few of them, go
     * on to the blocks that are sure to fit, and come back only if there is none. */
    const unsigned timeout = 8;
    struct ism_treap_key key = {length, 0};
    for (unsigned misses = 0;; misses++) {
        struct block *block = NULL;
        if (misses == timeout)
            block = (struct block *)ism_treap_ceiling(
                allocator->free, (struct ism_treap_key){length + alignment - ISM_GRANULE, 0});
        if (block == NULL)
            block = (struct block *)ism_treap_ceiling(allocator->free, key);
        if (block == NULL ||
            ism_round_up(block->offset, alignment) + length <= block->offset + block->length)
            return block;
        key = (struct ism_treap_key){block->length, block->offset + 1};
    }
}

bool ism_allocator_take(struct ism_allocator *handle, size_t size, size_t alignment, size_t *offset)
{
    struct allocator *allocator = lock(handle);
    struct block *block = NULL;
    if (size <= allocator->capacity && stock_up(allocator))
        block = best_fit(allocator, ism_round_up(size, ISM_GRANULE), alignment);
    if (block != NULL) {
        ism_treap_remove(&allocator->free, &block->node);
        *offset = ism_round_up(block->offset, alignment);
        if (*offset != block->offset) {
            block = split(allocator, block, *offset - block->offset);
            list_as_free(allocator, block->before);
        }
        list_as_used(allocator, block, size);
    }
    pthread_mutex_unlock(&allocator->lock);
    return block != NULL;
}

bool ism_allocator_release(struct ism_allocator *handle, size_t offset)
{
    struct allocator *allocator = lock(handle);
    struct block *block = used_block_at(allocator, offset);
    const bool found = block != NULL && block->offset == offset;
    if (found) {
        unlist_as_used(allocator, block);
        atomic_store_explicit(&block->extent.size, 0, memory_order_relaxed);
        absorb_next_if_free(allocator, block);
        if (is_free(block->before)) {
            block = block->before;
            ism_treap_remove(&allocator->free, &block->node);
            absorb_next(allocator, block);
        }
        list_as_free(allocator, block);
    }
    pthread_mutex_unlock(&allocator->lock);
    return found;
}

bool ism_allocator_resize(struct ism_allocator *handle, size_t offset, size_t size)
{
    struct allocator *allocator = lock(handle);
    struct block *block = used_block_at(allocator, offset);
    const bool fits = block != NULL && block->offset == offset && stock_up(allocator) &&
                      size <= block->length + (is_free(block->after) ? block->after->length : 0);
    if (fits) {
        unlist_as_used(allocator, block);
        absorb_next_if_free(allocator, block);
        list_as_used(allocator, block, size);
    }
    pthread_mutex_unlock(&allocator->lock);
    return fits;
}

bool ism_allocator_find(struct ism_allocator *handle, size_t offset, struct ism_range *found)
{
    struct allocator *allocator = lock(handle);
    const struct block *block = used_block_at(allocator, offset);
    if (block != NULL) {
        *found = (struct ism_range){
            block->offset, atomic_load_explicit(&block->extent.size, memory_order_relaxed)};
        /* These pair with the loads in ism_allocator_surely_holds, and publish the record. */
        atomic_store_explicit(&handle->chunk_hints[offset >> ISM_HINT_CHUNK_BITS], &block->extent,
                              memory_order_release);
        atomic_store_explicit(&handle->line_hints[ism_hint_line(offset)], &block->extent,
                              memory_order_release);
    }
    pthread_mutex_unlock(&allocator->lock);
    return block != NULL;
}

bool ism_allocator_next_free(struct ism_allocator *handle, struct ism_range *range)
{
    struct allocator *allocator = lock(handle);
    const struct block *block = (struct block *)ism_treap_ceiling(
        allocator->free, (struct ism_treap_key){range->size, range->offset + 1});
    if (block != NULL)
        *range = (struct ism_range){block->offset, block->length};
    pthread_mutex_unlock(&allocator->lock);
    return block != NULL;
}

size_t ism_allocator_used(struct ism_allocator *handle)
{
    struct allocator *allocator = lock(handle);
    const size_t used = allocator->used_bytes;
    pthread_mutex_unlock(&allocator->lock);
    return used;
}

static size_t chunk_hints_size(size_t capacity)
{
    return ((capacity >> ISM_HINT_CHUNK_BITS) + 1) * sizeof(void *);
}

enum ism_status ism_allocator_create(size_t capacity, struct ism_allocator **created)
{
    struct allocator *allocator = calloc(1, sizeof *allocator);
    if (allocator == NULL)
        return ism_memory_error("the heap's records");
    pthread_mutex_init(&allocator->lock, NULL);
    allocator->capacity = capacity;
    /* Not calloc, which may touch all of a table that stays nearly empty. */
    void *table = mmap(NULL, chunk_hints_size(capacity), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    allocator->hints.chunk_hints = table == MAP_FAILED ? NULL : table;
    if (allocator->hints.chunk_hints == NULL || !stock_up(allocator)) {
        ism_allocator_destroy(&allocator->hints);
        return ism_memory_error("the heap's records");
    }
    list_as_free(allocator, insert_after(allocator, &allocator->origin, capacity));
    *created = &allocator->hints;
    return ISM_OK;
}

static void free_chain(struct block *block)
{
    while (block != NULL) {
        struct block *next = block->after;
        free(block);
        block = next;
    }
}

void ism_allocator_destroy(struct ism_allocator *handle)
{
    struct allocator *allocator = (struct allocator *)handle;
    free_chain(allocator->origin.after);
    free_chain(allocator->spare);
    if (handle->chunk_hints != NULL)
        munmap(handle->chunk_hints, chunk_hints_size(allocator->capacity));
    pthread_mutex_destroy(&allocator->lock);
    free(allocator);
}
