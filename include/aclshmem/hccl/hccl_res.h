/* A communicator's memory, threads and engine contexts. They last until HcclCommDestroy. */
#ifndef ISOMEM_HCCL_RES_H
#define ISOMEM_HCCL_RES_H

#include "hccl/hccl_channel.h"

ISOMEM_API_BEGIN

/* This rank's buffer: twice HCCL_BUFFSIZE, and zero until someone writes to it. The first call
 * takes the memory. Not collective. */
HcclResult HcclGetHcclBuffer(HcclComm comm, void **buffer, uint64_t *size);

/* The same, but its first call zeroes a buffer that HcclGetHcclBuffer has handed out before. */
HcclResult HcclGetHcclBufferCleared(HcclComm comm, void **buffer, uint64_t *size);

/* Makes any memory of this process an operand for reads and writes; a peer reaches it once a
 * channel's memHandles name it. It must stay allocated while transfers use it. Ranges may overlap.
 * The tag has at most 255 characters, and is new to the communicator. */
HcclResult HcclCommMemReg(HcclComm comm, const char *tag, const CommMem *mem,
                          HcclMemHandle *handle);

/* Makes `count` new threads: ordered queues that run beside the caller. The engine is CPU_TS,
 * AICPU or AICPU_TS. A communicator has at most 1024 threads, each with at most 1024 notifies. */
HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count,
                             uint32_t notifies_per_thread, ThreadHandle *threads);

/* A thread whose work runs on `stream`, in order with the stream's copies and kernels: they find
 * its earlier transfers complete, at the peers too. Asking again for the same stream, and for no
 * more notifies, yields the same thread. */
HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle *thread);

/* Every engine can use every thread here, so this checks the handles and copies them. */
HcclResult HcclThreadExportToCommEngine(HcclComm comm, uint32_t count, const ThreadHandle *threads,
                                        CommEngine engine, ThreadHandle *exported);

/* A context is zeroed device memory of this rank, filed under an engine and a tag of at most 255
 * characters. Creating one twice is HCCL_E_PARA, and one that does not exist HCCL_E_NOT_FOUND. The
 * get does not log that, since programs ask in order to learn it. */
HcclResult HcclEngineCtxCreate(HcclComm comm, const char *tag, CommEngine engine, uint64_t size,
                               void **context);
HcclResult HcclEngineCtxGet(HcclComm comm, const char *tag, CommEngine engine, void **context,
                            uint64_t *size);
HcclResult HcclEngineCtxCopy(HcclComm comm, CommEngine engine, const char *tag, const void *src,
                             uint64_t size, uint64_t offset);
HcclResult HcclEngineCtxDestroy(HcclComm comm, const char *tag, CommEngine engine);

ISOMEM_API_END

#endif
