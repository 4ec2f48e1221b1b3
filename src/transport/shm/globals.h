/* Moves the executable's variables into shared memory, at the addresses that they already have. */
#ifndef ISM_TRANSPORT_SHM_GLOBALS_H
#define ISM_TRANSPORT_SHM_GLOBALS_H

#include "base/status.h"
#include "transport/shm/image.h"

/* `window` is a mapping of `fd` from `offset`, and still zero. Threads that write a variable
 * meanwhile are held up (see freeze.h). The variables stay there after the job, so that its end
 * cannot lose a write; a forked child gets a private copy. */
enum ism_status ism_globals_share(const struct ism_image *image, int fd, size_t offset,
                                  char *window);

/* Of the file that they have been moved to; 0 if they have not. */
uint64_t ism_globals_inode(void);

/* Copies the words from offset `start` to `end` into memory that is zero. */
void ism_copy_nonzero(char *dest, const char *source, size_t start, size_t end);

#endif
