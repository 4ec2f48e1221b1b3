/* CANN keeps its experimental calls here; isomem has them with the rest. */
#include "hccl/hccl_res.h"
