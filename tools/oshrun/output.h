/* Passes the PEs' output on in whole lines. It has a thread of its own, so that a reader that does
 * not keep up slows only the PEs that write, and never the hub. */
#ifndef OSHRUN_OUTPUT_H
#define OSHRUN_OUTPUT_H

#include <stdbool.h>

/* Each returns false with errno set. With `tagged`, a PE's lines start with its number. */
bool output_prepare(int n_pes, bool tagged);

/* Yields the descriptors that become the next PE's standard output and error. */
bool output_add_pe(int writers[2]);

/* From here to output_finish, our own log follows whatever the PEs have written before it. */
bool output_start(void);

/* Passes on what is left. */
void output_finish(void);

/* Whether output was lost for a reason other than a reader that had seen enough. */
bool output_failed(void);

#endif
