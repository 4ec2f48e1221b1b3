/* What the hub sends once to a host, rather than to each of its PEs: the results of large
 * exchanges, and the replicas of published values. Not thread-safe. */
#ifndef ISM_CONTROL_DIRECTORY_H
#define ISM_CONTROL_DIRECTORY_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "control/protocol.h"

struct ism_directory {
    bool relays; /* equal on all PEs: only a host's leader gets results from the hub */
    bool leads;
    int fd;     /* the file that the host's PEs share; -1 if this PE keeps its own copies */
    size_t end; /* of the replicas in it; each result is first written there */
    struct ism_replica *replicas;
};

/* For the leader. The others may read once it has returned. */
enum ism_status ism_directory_write(const struct ism_directory *directory, const void *result,
                                    size_t size);

/* For the others: the result that the leader has written last. */
enum ism_status ism_directory_size(const struct ism_directory *directory, size_t *size);
enum ism_status ism_directory_read(const struct ism_directory *directory, void *result,
                                   size_t size);

/* Keeps the last result as the replica of `key`. Takes over `copy`, which may be NULL if the
 * result is in the file. */
enum ism_status ism_directory_keep(struct ism_directory *directory, const char *key, void *copy,
                                   size_t size);

/* *value is from malloc, or NULL if no replica has it. */
enum ism_status ism_directory_find(const struct ism_directory *directory, int pe, const char *key,
                                   void **value, size_t *size);

void ism_directory_clear(struct ism_directory *directory);

#endif
