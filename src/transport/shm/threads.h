/* What the other threads of this process are doing with the executable's variables. */
#ifndef ISM_TRANSPORT_SHM_THREADS_H
#define ISM_TRANSPORT_SHM_THREADS_H

#include "transport/shm/image.h"

/* Each flag is true of at least one thread. */
struct ism_thread_survey {
    bool may_write;
    bool blocks_faults; /* and may write */
    bool has_fault_pending;
    bool has_static_stack;
    /* The rest counts only the program's threads. */
    bool any;
    bool is_awake;
    uint64_t activity; /* changes whenever one has run */
};

/* Calls `on_waiter`, unless it is NULL, for each thread that sleeps on a futex among the variables
 * which the kernel knows by its page rather than by its address. */
struct ism_thread_survey ism_survey_threads(const struct ism_image *image,
                                            void (*on_waiter)(int thread));

#endif
