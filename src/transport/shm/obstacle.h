/* Whether the executable's variables can be moved into shared memory without the program noticing.
 */
#ifndef ISM_TRANSPORT_SHM_OBSTACLE_H
#define ISM_TRANSPORT_SHM_OBSTACLE_H

#include "transport/shm/image.h"

/* The values of ISOMEM_GLOBALS. */
enum ism_globals_choice {
    ISM_GLOBALS_AUTO,
    ISM_GLOBALS_SHARED, /* the user vouches for the other threads */
    ISM_GLOBALS_PRIVATE
};

enum ism_obstacle {
    ISM_NO_OBSTACLE,
    ISM_OBSTACLE_SETTING,
    ISM_OBSTACLE_PLUGIN,
    ISM_OBSTACLE_PAGES,
    ISM_OBSTACLE_STACK,
    ISM_OBSTACLE_BLOCKED_SIGNAL,
    ISM_OBSTACLE_BUSY_THREAD
};

/* Gives other threads a quarter of a second to fall asleep. */
enum ism_obstacle ism_find_obstacle(const struct ism_image *image, enum ism_globals_choice choice);

/* Completes "... because ", and gives the remedy. */
const char *ism_obstacle_text(enum ism_obstacle obstacle);

#endif
