/* Ordered bytes from one PE to another, with bounded memory: through a ring in the receiver's heap
 * on a host, and as messages between hosts. No call waits for the other PE's program. One thread at
 * a time. */
#ifndef ISM_COLLECTIVE_BYTE_STREAM_H
#define ISM_COLLECTIVE_BYTE_STREAM_H

#include "core/job.h"

/* This PE's end of the two streams between it and call.pe. The rest is zero at first. */
struct ism_byte_streams {
    struct ism_job *job;
    struct ism_call call;
    struct ism_range rings; /* in every PE's heap */
    uint64_t written;
    uint64_t read;

    /* Between hosts. A message has a cost, of which only so much may be unconfirmed. */
    uint64_t spent;
    uint64_t confirmed;
    uint64_t consumed;
    uint64_t reported;
    struct ism_message *message; /* the one being read */
    size_t position;
};

/* The most PEs that a host can have. */
size_t ism_byte_streams_limit(struct ism_range rings);

/* Each moves up to `size` bytes, which is not 0, and adds their number to *moved. */
enum ism_status ism_bytes_write(struct ism_byte_streams *streams, const char *data, size_t size,
                                size_t *moved);
enum ism_status ism_bytes_read(struct ism_byte_streams *streams, char *data, size_t size,
                               size_t *moved);

/* While the job runs. */
void ism_byte_streams_close(struct ism_byte_streams *streams);

#endif
