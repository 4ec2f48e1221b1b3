/* CANN releases differ in the folder of this header. */
#include "hccl/hccl_rank_graph.h"
