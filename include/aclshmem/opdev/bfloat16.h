#ifndef ISOMEM_OPDEV_BFLOAT16_H
#define ISOMEM_OPDEV_BFLOAT16_H

#include "opdev/short_real.h"

namespace op
{
ISOMEM_HOST_SHORT_REAL(bfloat16, bfloat16, value);
}

#endif
