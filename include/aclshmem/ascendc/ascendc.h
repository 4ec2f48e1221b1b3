/* All of the language. shmem.h includes it too, which alone does not make a file AscendC. */
#ifndef ISOMEM_ASCENDC_ASCENDC_H
#define ISOMEM_ASCENDC_ASCENDC_H

#include "ascendc/buffers.h"
#include "ascendc/copies.h"
#include "ascendc/debug.h"
#include "ascendc/vector.h"

#endif
