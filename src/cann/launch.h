/* Kernels of an instance. */
#ifndef ISM_CANN_LAUNCH_H
#define ISM_CANN_LAUNCH_H

#include "cann/instance.h"
#include "device/kernel.h"

/* An on-stream call, which runs as a kernel of one block that bears the call's name. */
struct ism_stream_call {
    const char *name;
    void (*body)(const void *arguments);
    const void *arguments;
    size_t size;
    /* One of the next two, or a function that calls the first. */
    enum ism_status (*queued)(struct ism_kernel *kernel);
};

/* Both count a kernel that enters a queue. The host's ordering calls wait for an implicit one. */
enum ism_status ism_count_kernel(struct ism_kernel *kernel);
enum ism_status ism_count_implicit_kernel(struct ism_kernel *kernel);

enum ism_status ism_queue_call(struct ism_instance *instance, struct ism_stream_call call,
                               aclrtStream stream);

/* For an on-stream call that was refused and has no status to return: the stream's next
 * synchronisation fails. */
void ism_queue_failure(const char *call, aclrtStream stream);

#endif
