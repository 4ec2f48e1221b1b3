/* The communicator and the stream on which the tests of collectives run. */
#ifndef TESTS_HCCL_COLLECTIVES_H
#define TESTS_HCCL_COLLECTIVES_H

#include "hccl/harness.h"

extern HcclComm comm;
extern aclrtStream stream;

void begin_collectives(void);
void end_collectives(void);

#define RUN(call) (OK(call), OK(aclrtSynchronizeStream(stream)))

#endif
