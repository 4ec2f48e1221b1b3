/* Extensions that other OpenSHMEM libraries have too. isomem's own are in isomem.h. */
#ifndef ISOMEM_SHMEMX_H
#define ISOMEM_SHMEMX_H

#include "shmem.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Seconds since a moment that the PEs of one machine share. It needs no job. */
#define HAVE_SHMEMX_WTIME 1
__attribute__((__visibility__("default"))) double shmemx_wtime(void);

#ifdef __cplusplus
}
#endif

#endif
