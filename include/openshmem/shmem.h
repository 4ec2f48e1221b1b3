/* OpenSHMEM 1.6 for C99, C11 and C++, with every deprecated name that the specification lists.
 *
 * The routines and their contracts are in the parts that shmem/routines.h names. An object is
 * symmetric if it comes from shmem_malloc or its kin, or is a global or static variable of the
 * executable. A mistake in a call is explained on standard error and ends the whole job with status
 * 1, unless the routine's contract says what it returns instead. A routine is not collective unless
 * its contract says so. Where a failure is "non-zero", the value may change between versions.
 *
 * Names that start with ISOMEM_ or isomem_ in these headers only build the declarations. They are
 * not for programs, and may change. */
#ifndef ISOMEM_SHMEM_H
#define ISOMEM_SHMEM_H

#include "shmem/constants.h"
#include "shmem/families.h"

/* A call through the global offset table saves a jump. */
#ifndef ISOMEM_DIRECT
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6
#define ISOMEM_DIRECT __attribute__((__noplt__))
#else
#define ISOMEM_DIRECT
#endif
#endif

/* Declares `type name(parameters)`. */
#define ISOMEM_ROUTINE(type, name, ...) ISOMEM_DIRECT type name(__VA_ARGS__)

/* Declares shmem_STEM(parameters) and shmem_ctx_STEM(shmem_ctx_t ctx, parameters). In the second,
 * PEs are numbered as in the context's team. */
#define ISOMEM_WITH_CTX(type, stem, ...)                                                           \
    ISOMEM_ROUTINE(type, shmem_##stem, __VA_ARGS__);                                               \
    ISOMEM_ROUTINE(type, shmem_ctx_##stem, shmem_ctx_t ctx, __VA_ARGS__)

#include "shmem/routines.h"

#if !defined(__cplusplus) && defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#include "shmem/generic.h"
#elif defined(__cplusplus) && __cplusplus >= 201103L
#include "shmem/overloads.h"
#endif

/* Programs have variables of these two names, so they are declared only on request. */
#ifdef SHMEMX_OLD_NAMES
#define my_pe() shmem_my_pe()
#define num_pes() shmem_n_pes()
#endif

#endif
