/* An internal header of CANN SHMEM; its names are in ascendc/shmem_internal.h. */
#include "shmem.h"
