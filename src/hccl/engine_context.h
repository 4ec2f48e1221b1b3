/* Engine contexts: memory that a program files under a communicator, an engine and a tag. */
#ifndef ISM_HCCL_ENGINE_CONTEXT_H
#define ISM_HCCL_ENGINE_CONTEXT_H

#include "hccl/comm.h"

void ism_engine_contexts_free(struct ism_comm *comm);

#endif
