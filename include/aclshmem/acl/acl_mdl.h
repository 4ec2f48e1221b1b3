/* Graphs: work that is captured from streams once, and run any number of times. CANN calls a graph
 * a model run instance (RI). */
#ifndef ISOMEM_ACL_MDL_H
#define ISOMEM_ACL_MDL_H

#include "acl/acl_rt.h"

/* Which threads are refused aclrtMemcpy and aclrtMemset during the capture, since those would act
 * at once and be missing from the graph: all, the one that began it, or none. */
typedef enum aclmdlRICaptureMode {
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL,
    ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL,
    ACL_MODEL_RI_CAPTURE_MODE_RELAXED
} aclmdlRICaptureMode;

typedef enum aclmdlRICaptureStatus {
    ACL_MODEL_RI_CAPTURE_STATUS_NONE,
    ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE,
    ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED /* memory ran out, and the end will fail */
} aclmdlRICaptureStatus;

ISOMEM_API_BEGIN

/* Between these, the work given to the stream is kept and not run, and the stream cannot be
 * synchronised, queried or destroyed. It may not be the default stream.
 * Another stream joins the capture by waiting for an event that was recorded in it. The first
 * stream must in turn wait for that one's last work, or the end fails and gives no graph.
 * Unless the mode is relaxed, the thread that began a capture ends it. */
aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode);
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *graph);

/* `graph` may be NULL. It gets NULL for a stream that is not being captured. */
aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus *status, aclmdlRI *graph);

/* Swaps *mode with this thread's own, which starts as GLOBAL. A relaxed thread is refused nothing,
 * and a thread-local one only during its own captures. */
aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode *mode);

/* Queues the graph's work on any stream that is not being captured. Arguments are those of the
 * capture; memory is read when the work runs. The work of joined streams runs side by side. It is
 * refused from the first part whose instance or communicator has ended. */
aclError aclmdlRIExecuteAsync(aclmdlRI graph, aclrtStream stream);

/* What has been queued still runs. If other streams joined the capture, this waits for their part.
 */
aclError aclmdlRIDestroy(aclmdlRI graph);

ISOMEM_API_END

#endif
