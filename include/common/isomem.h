/* isomem's own calls, for OpenSHMEM and CANN programs alike.
 *
 * They act on the job that was started or chosen last; in a kernel, on the kernel's instance. A
 * call that fails logs why and returns -1; in a kernel that is a fault. All are thread-safe, and
 * none is collective. `pe` is a number in the whole job. */
#ifndef ISOMEM_H
#define ISOMEM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How a link to one peer fares, as far as this PE has seen. */
enum {
    ISOMEM_LINK_UP = 0,       /* in use, or not tried yet */
    ISOMEM_LINK_DOWN = 1,     /* nothing gets through; any other link carries its traffic */
    ISOMEM_LINK_RETURNING = 2 /* it answers again, and is used once it has kept doing so */
};

/* A network device that reaches a peer. Later versions may add fields at the end. */
typedef struct isomem_link {
    char device[64];    /* such as "eth0" or "mlx5_0" */
    int rdma;           /* 1 for an RDMA device, 0 for TCP */
    double share;       /* of a large transfer to that peer, from 0 to 1 */
    uint64_t bytes_put; /* payload that this PE has sent to that peer on this link */
    uint64_t bytes_got; /* and fetched from it */
    int state;          /* ISOMEM_LINK_UP, _DOWN or _RETURNING */
} isomem_link_t;

/* This PE's symmetric heap, in bytes; in CANN, the device-side one. Later versions may add fields
 * at the end. */
typedef struct isomem_heap {
    size_t capacity; /* the most that it can hold */
    size_t used;     /* by allocations, each rounded up to 16 bytes */
    size_t resident; /* the memory that it takes from the system now */
} isomem_heap_t;

#pragma GCC visibility push(default)

/* "major.minor.patch". These two need no job. */
const char *isomem_version(void);

/* 1 if the library was built with a network transport, and so can reach other hosts; else 0. */
int isomem_has_network(void);

/* Describes the heap, and returns 0. Pass sizeof *info as `size`: no more is written, and fields
 * that this version lacks are zeroed. */
int isomem_heap_query(isomem_heap_t *info, size_t size);

/* The number of links to `pe`. It is 0 in a job that has not opened the network: one that lies on a
 * single host, unless it asked for CANN's RoCE engine. */
int isomem_link_count(int pe);

/* Describes a link, numbered from 0, and returns 0. Pass sizeof *info as `size`: no more is
 * written, and fields that this version lacks are zeroed. */
int isomem_link_query(int pe, int link, isomem_link_t *info, size_t size);

/* Move `bytes` over one link, even to a PE of this host, and return 0. The remote operand is
 * symmetric. A put returns when `source` can be reused, a get when `dest` is filled; the _nbi forms
 * return at once. Fence, quiet and barriers order and complete them like any other transfer.
 * They fail on a link that is not up. If it fails under one that has returned, the next quiet does.
 */
int isomem_link_put(void *dest, const void *source, size_t bytes, int pe, int link);
int isomem_link_get(void *dest, const void *source, size_t bytes, int pe, int link);
int isomem_link_put_nbi(void *dest, const void *source, size_t bytes, int pe, int link);
int isomem_link_get_nbi(void *dest, const void *source, size_t bytes, int pe, int link);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
