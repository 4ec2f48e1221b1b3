#ifndef ISOMEM_OPDEV_FP16_T_H
#define ISOMEM_OPDEV_FP16_T_H

#include "opdev/short_real.h"

namespace op
{
ISOMEM_HOST_SHORT_REAL(fp16_t, half, val);
}

#endif
