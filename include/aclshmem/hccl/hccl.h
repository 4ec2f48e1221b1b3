/* All of HCCL that isomem has: communicators, collectives and channels. */
#ifndef ISOMEM_HCCL_H
#define ISOMEM_HCCL_H

#include "acl/acl.h"
#include "hccl/hccl_collectives.h"
#include "hccl/hccl_comm.h"
#include "hccl/hccl_rank_graph.h"
#include "hccl/hccl_res.h"
#include "hcomm_primitives.h"

#endif
