/* The nodes that a scheduler has given this shell. */
#ifndef OSHRUN_ALLOCATION_H
#define OSHRUN_ALLOCATION_H

/* Warns if there are several, since the job will use only this one. */
void allocation_check(void);

#endif
