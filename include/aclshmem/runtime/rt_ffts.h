/* Programs include this for the FFTS address of an NPU's cores, which util_get_ffts_config has made
 * needless, and use only the status type. */
#ifndef ISOMEM_RT_FFTS_H
#define ISOMEM_RT_FFTS_H

#include <stdint.h>

typedef int32_t rtError_t;

#define RT_ERROR_NONE 0

#endif
