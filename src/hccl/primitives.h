/* What the Hcomm calls share. */
#ifndef ISM_HCCL_PRIMITIVES_H
#define ISM_HCCL_PRIMITIVES_H

#include "hccl/thread.h"

/* Starts a task on a channel. `thread_handle` is NULL for a call that takes no thread, and *thread
 * becomes NULL for work that is done in the call. */
HcclResult ism_hcomm_begin(const char *call, const ThreadHandle *thread_handle,
                           ChannelHandle channel_handle, struct ism_hccl_task *task,
                           struct ism_hccl_thread **thread);

/* Refuses a notify that `rank`'s end of a channel lacks. */
enum ism_status ism_hcomm_check_notify(const char *call, uint32_t index,
                                       const struct ism_channel_info *end, int rank);

#endif
