/* What the rest of the ACL runtime needs to know of graph capture. */
#ifndef ISM_CANN_ACL_GRAPH_H
#define ISM_CANN_ACL_GRAPH_H

#include "cann/acl.h"
#include "device/stream.h"

/* ism_stream_find, for a call that makes no sense on a stream that is being captured. */
aclError ism_find_uncaptured_stream(const char *call, aclrtStream handle,
                                    struct ism_stream **stream);

/* Refuses a copy or a fill that would act at once, if a capture's mode forbids it. */
aclError ism_capture_check_blocking(const char *call);

/* An event's record inside a graph. */
struct ism_captured_record {
    uintptr_t graph; /* its handle; 0: none */
    size_t node;
};

/* Leaves *record alone unless the stream is being captured. */
void ism_capture_record(struct ism_stream *stream, struct ism_captured_record *record);

/* Adds a wait for the record to its graph, whose capture the stream joins if need be. */
aclError ism_capture_wait(const char *call, aclrtStream handle, struct ism_stream *stream,
                          struct ism_captured_record record);

#endif
