/* The file through which the PEs of a host see each other's global variables. */
#ifndef ISM_TRANSPORT_SHM_WINDOW_H
#define ISM_TRANSPORT_SHM_WINDOW_H

#include "base/status.h"
#include "transport/shm/obstacle.h"

struct ism_window {
    struct ism_image image;
    size_t n_local;
    char *base; /* of a mapping of the whole file */
};

size_t ism_window_size(const struct ism_window *window);

/* Puts this PE's variables there, unless there is an obstacle. */
enum ism_status ism_window_fill(const struct ism_window *window, int fd, size_t local,
                                enum ism_globals_choice choice);

/* What a PE has put there, once it has filled its part. */
struct ism_window_part {
    enum ism_obstacle obstacle;
    char *variables; /* in this process; with an obstacle, in that PE's */
    char *relro;     /* a copy */
};
struct ism_window_part ism_window_part(const struct ism_window *window, size_t local);

/* For reaching variables that are not in the window; see neighbour.h. */
char *ism_window_bounce_areas(const struct ism_window *window);

#endif
