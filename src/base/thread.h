/* The library's own threads, and locking with a limit. */
#ifndef ISM_BASE_THREAD_H
#define ISM_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* Starts a joinable thread that takes none of the application's asynchronous signals. `name` starts
 * with "isomem-", by which our threads are told from the program's, and has at most 15 characters.
 */
enum ism_status ism_thread_start(pthread_t *thread, const char *name, void *(*body)(void *),
                                 void *argument);

/* The kernel's number for this thread. */
int ism_thread_id(void);

/* When this thread wakes, it then runs ahead of a thread that computes on the same core. */
void ism_thread_ask_short_slices(void);

/* False if the mutex is still taken after `time` nanoseconds. */
bool ism_lock_within(pthread_mutex_t *mutex, uint64_t time);

#endif
