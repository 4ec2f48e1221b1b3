/* What the CANN samples share: their first six arguments, their start and their end. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include "acl/acl.h"
#include "host/shmem_host_def.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SAMPLE_ARGUMENTS = 7 /* with the program's name */
};

struct sample {
    int n_pes;
    int pe;
    const char *address;
    int device;
    aclrtStream stream;
};

/* A decimal number from `low` to `high`; else it says what is wrong with `name` and gives false. */
bool sample_number(const char *name, const char *text, long low, long high, long *value);

/* Reads n_pes pe_id ipport g_npus f_pe f_npu, and checks that `n_more` arguments follow. */
bool sample_parse(struct sample *sample, int argc, char **argv, int n_more);

/* `more` names the further arguments, and `help` has a line for each. Returns the exit status. */
int sample_usage(const char *program, const char *more, const char *help);

/* A failed call ends the PE, and with it the job. */
#define REQUIRE(call) sample_require(call, #call)
void sample_require(int status, const char *call);

/* Attributes for a heap of 1 GiB. */
aclshmemx_init_attr_t sample_attributes(const struct sample *sample, data_op_engine_type_t engine);

/* Opens the device, a stream and instance 0. */
void sample_start(struct sample *sample, data_op_engine_type_t engine);

void *sample_allocate(size_t size);

/* Waits for the stream; a fault is reported, and ends the PE. */
void sample_synchronize(const struct sample *sample);

/* Says what has carried this PE's RoCE calls to `peer`. */
void sample_print_path(const struct sample *sample, int peer);

/* Closes all that sample_start opened. */
void sample_close(const struct sample *sample);

/* Closes, prints the verdict and returns the exit status. */
int sample_finish(const struct sample *sample, bool passed);

#ifdef __cplusplus
}
#endif

#endif
