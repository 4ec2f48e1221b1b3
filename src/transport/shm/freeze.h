/* Keeps other threads from writing the executable's variables while those are being moved. */
#ifndef ISM_TRANSPORT_SHM_FREEZE_H
#define ISM_TRANSPORT_SHM_FREEZE_H

#include <signal.h>

#include "transport/shm/image.h"

struct ism_freeze {
    bool in_force;
    struct sigaction displaced;
};

/* Until ism_thaw, a thread that writes a variable waits, and the caller must write none. It has no
 * effect if a thread blocks SIGSEGV, since a write would then kill the process. Thawing also
 * tells the threads that sleep on a variable of its new page. */
void ism_freeze(const struct ism_image *image, struct ism_freeze *freeze);
void ism_thaw(const struct ism_image *image, const struct ism_freeze *freeze);

#endif
