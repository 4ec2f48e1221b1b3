#include "control/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "control/socket.h"

/* In the file, each result follows its size. */
#define HEADER_SIZE sizeof(size_t)

struct extent {
    size_t offset;
    size_t size;
};

struct ism_replica {
    struct ism_replica *next;
    char key[ISM_KEY_SIZE];
    unsigned char *copy; /* NULL if it is in the file */
    struct extent now;
    struct extent before; /* which the host's slower PEs may still read */
};

static enum ism_status write_at(int fd, const void *data, size_t size, size_t offset)
{
    const ssize_t written = size > 0 ? pwrite(fd, data, size, (off_t)offset) : 0;
    return written == (ssize_t)size
               ? ISM_OK
               : ism_system_error(written < 0 ? errno : ENOMEM,
                                  "cannot pass an exchange on to this host's other PEs");
}

static enum ism_status read_at(int fd, void *data, size_t size, size_t offset)
{
    const ssize_t got = pread(fd, data, size, (off_t)offset);
    return got == (ssize_t)size ? ISM_OK
                                : ism_system_error(got < 0 ? errno : ENODATA,
                                                   "cannot read what this host's first PE keeps");
}

enum ism_status ism_directory_write(const struct ism_directory *directory, const void *result,
                                    size_t size)
{
    if (directory->fd < 0)
        return ISM_OK;
    const enum ism_status status = write_at(directory->fd, &size, HEADER_SIZE, directory->end);
    return status == ISM_OK ? write_at(directory->fd, result, size, directory->end + HEADER_SIZE)
                            : status;
}

enum ism_status ism_directory_size(const struct ism_directory *directory, size_t *size)
{
    return read_at(directory->fd, size, HEADER_SIZE, directory->end);
}

enum ism_status ism_directory_read(const struct ism_directory *directory, void *result, size_t size)
{
    return read_at(directory->fd, result, size, directory->end + HEADER_SIZE);
}

static struct ism_replica *replica_of(const struct ism_directory *directory, const char *key)
{
    struct ism_replica *replica = directory->replicas;
    while (replica != NULL && memcmp(replica->key, key, ISM_KEY_SIZE) != 0)
        replica = replica->next;
    return replica;
}

enum ism_status ism_directory_keep(struct ism_directory *directory, const char *key, void *copy,
                                   size_t size)
{
    struct ism_replica *replica = replica_of(directory, key);
    if (replica == NULL) {
        if ((replica = calloc(1, sizeof *replica)) == NULL) {
            free(copy);
            return ism_memory_error("the other PEs' details");
        }
        memcpy(replica->key, key, ISM_KEY_SIZE);
        replica->next = directory->replicas;
        directory->replicas = replica;
    }
    if (directory->fd < 0) {
        free(replica->copy);
        replica->copy = copy;
        replica->now.size = size;
        return ISM_OK;
    }
    free(copy);
    if (directory->leads && replica->before.size > 0)
        (void)fallocate(directory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                        (off_t)replica->before.offset, (off_t)replica->before.size);
    replica->before = replica->now;
    replica->now = (struct extent){directory->end + HEADER_SIZE, size};
    directory->end += HEADER_SIZE + size;
    return ISM_OK;
}

static enum ism_status read_part(const struct ism_directory *directory,
                                 const struct ism_replica *replica, void *data, struct extent part)
{
    if (part.offset > replica->now.size || part.size > replica->now.size - part.offset)
        return ism_error(ISM_ERR_PEER, "the hub's copy of \"%s\" is malformed", replica->key);
    if (replica->copy == NULL)
        return read_at(directory->fd, data, part.size, replica->now.offset + part.offset);
    memcpy(data, replica->copy + part.offset, part.size);
    return ISM_OK;
}

enum ism_status ism_directory_find(const struct ism_directory *directory, int pe, const char *key,
                                   void **value, size_t *size)
{
    *value = NULL;
    const struct ism_replica *replica = replica_of(directory, key);
    if (replica == NULL)
        return ISM_OK;
    struct ism_replica_entry entry = {0};
    enum ism_status status = read_part(directory, replica, &entry,
                                       (struct extent){(size_t)pe * sizeof entry, sizeof entry});
    if (status != ISM_OK || entry.offset == 0)
        return status;
    void *found = malloc((size_t)entry.size + 1);
    if (found == NULL)
        return ism_memory_error("a value from another PE");
    status = read_part(directory, replica, found, (struct extent){entry.offset, entry.size});
    if (status != ISM_OK) {
        free(found);
        return status;
    }
    *value = found;
    *size = entry.size;
    return ISM_OK;
}

void ism_directory_clear(struct ism_directory *directory)
{
    while (directory->replicas != NULL) {
        struct ism_replica *replica = directory->replicas;
        directory->replicas = replica->next;
        free(replica->copy);
        free(replica);
    }
    ism_socket_close(directory->fd);
    *directory = (struct ism_directory){.fd = -1};
}
