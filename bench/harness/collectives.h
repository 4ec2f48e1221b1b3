/* The collective cases, for the programs whose library has these operations. */
#ifndef BENCH_COLLECTIVES_H
#define BENCH_COLLECTIVES_H

#include "library.h"

extern const struct bench_case collective_cases[];

/* Makes what library_allreduce needs for `work->size` bytes. */
bool library_prepare_allreduce(struct bench_work *work);

/* Over all PEs. The count is of doubles per PE, or per pair in an all-to-all. */
typedef void library_collective(double *dest, const double *source, size_t count);
library_collective library_allreduce, library_allgather, library_alltoall;
/* The root's own `dest` is left undefined. */
void library_broadcast(double *dest, const double *source, size_t count, int root);

#endif
