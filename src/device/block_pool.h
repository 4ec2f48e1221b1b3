/* A stream's pool of threads. Every block of a kernel gets a worker, which is a thread with scratch
 * memory, so that blocks can wait for each other however few cores there are. Worker 0 is the
 * stream's own thread. */
#ifndef ISM_DEVICE_BLOCK_POOL_H
#define ISM_DEVICE_BLOCK_POOL_H

#include <stdbool.h>

#include "base/status.h"

enum {
    ISM_MAX_BLOCKS = 64,
    ISM_SCRATCH_SIZE = 192 * 1024
};

struct ism_block_pool;

typedef void ism_worker_body(void *argument, unsigned worker, char *scratch);

/* NULL, with no message, when memory runs out. */
struct ism_block_pool *ism_block_pool_create(void);
void ism_block_pool_destroy(struct ism_block_pool *pool);

/* Makes sure of that many workers. Thread-safe, also beside a run. */
enum ism_status ism_block_pool_grow(struct ism_block_pool *pool, unsigned n_workers);

/* From the stream's thread: runs `body` on each worker, and returns when all have returned. */
void ism_block_pool_run(struct ism_block_pool *pool, unsigned n_workers, ism_worker_body *body,
                        void *argument);

/* Whether this thread is at work on a worker of `block pool`, or of any if that is NULL. */
bool ism_block_pool_includes_caller(const struct ism_block_pool *pool);

/* Where blocks sleep for each other. On the PE's bell, every message would wake them all. */
struct ism_bell *ism_block_pool_bell(struct ism_block_pool *pool);

#endif
