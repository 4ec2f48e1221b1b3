/* AscendC for the vector cores, on this host's CPU. docs/ascendc.md says what is here. */
#ifndef ISOMEM_KERNEL_OPERATOR_H
#define ISOMEM_KERNEL_OPERATOR_H

#if !defined(__CCE_AICORE__)
#error "this file holds AscendC; compile it with aclcc"
#elif defined(ISOMEM_ACLSHMEM_KERNEL_H)
#error "a file holds either AscendC or kernels for aclshmem_kernel.h"
#else
__ascendc__ /* tells aclcc so, even if the file has no kernel */
#include "ascendc/ascendc.h"
#endif

#endif
