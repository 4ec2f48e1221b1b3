/* The control channel: a session from every PE to a hub, which is oshrun or a thread of PE 0.
 * It carries start-up exchanges, stall reports and the news that a PE is lost. */
#ifndef ISM_CONTROL_CONTROL_H
#define ISM_CONTROL_CONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/host_names.h"
#include "base/status.h"
#include "base/text.h"
#include "base/wait.h"

/* A PE's end of it; bootstrap/bootstrap.h opens one. */
struct ism_control;

/* Called on the channel's thread, to say what this PE is doing for a stall report. */
typedef void ism_control_describe(void *context, struct ism_text *text);

/* From now on the loss of any PE ends this process with a non-zero status, whatever it is doing. */
void ism_control_watch(struct ism_control *control, ism_control_describe *describe, void *context);

/* Before that: this process is to outlive the job's failure, and ism_control_check to explain it
 * each time. */
void ism_control_embed(struct ism_control *control);
bool ism_control_has_failed(struct ism_control *control);

/* Ends the job as a failure, and says why. Returns only if the channel is embedded. */
void ism_control_fail(struct ism_control *control, const char *reason);

/* ISM_ERR_PEER once the job has failed. For start-up code that waits outside this channel. */
enum ism_status ism_control_check(struct ism_control *control);

/* What such code waits with, so that a long wait is reported. */
struct ism_waits *ism_control_waits(struct ism_control *control);

int ism_control_pe(const struct ism_control *control);
int ism_control_n_pes(const struct ism_control *control);

/* This host's address on the way to PE 0 (on PE 0, the one that other hosts reached it at). False
 * when the job did not meet over IP, and so lies on one machine. */
bool ism_control_local_address(const struct ism_control *control, struct sockaddr_storage *address);

/* Tells the channel where the PEs run. `hosts` outlives it. */
void ism_control_set_hosts(struct ism_control *control, const struct ism_host_names *hosts);

/* The name of a PE's host, once that is known, or else "?". Never waits. */
const char *ism_control_host(const struct ism_control *control, int pe);

/* Collective: finds the PEs that pass the same `host`. */
enum ism_status ism_control_find_host(struct ism_control *control, uint64_t host, int *leader,
                                      int *n_local);

/* All PEs call it or none. From now on the hub sends a large result only to each host's leader, who
 * passes it on in `fd`: an empty file that the host's PEs share, or -1 for a PE that is alone. The
 * channel takes it over. */
void ism_control_share_results(struct ism_control *control, int fd, bool leads);

/* Collective, one thread at a time. `size` is at most 256, and may be 0 for a plain barrier. There
 * is no time-out, since a slow PE is not a dead one. */
enum ism_status ism_control_allgather(struct ism_control *control, const void *mine, size_t size,
                                      void *all);

/* A store of values by (PE, key), read on demand so that no PE holds everyone's. Thread-safe. A key
 * has at most 63 characters and a value 16 MiB; publishing again replaces the value. A publish is
 * visible to all lookups once it returns. */
enum ism_status ism_control_publish(struct ism_control *control, const char *key, const void *value,
                                    size_t size);

/* Collective. Gives every host a copy of what the PEs have published under `key`. Lookups then
 * read that, without the hub, and see a later publish only after the next such call. */
enum ism_status ism_control_replicate(struct ism_control *control, const char *key);

/* Waits for the value, for at most `time` nanoseconds unless that is 0; then a long wait is
 * reported as a stall. ISM_ERR_TIMEOUT is not logged, since only the caller knows what it means.
 * The caller frees *value. */
enum ism_status ism_control_lookup(struct ism_control *control, int pe, const char *key,
                                   uint64_t time, void **value, size_t *size);

/* Has the hub log a warning, unless it has had one on that `topic` from any PE within a minute.
 * Does not wait for the hub. A topic counts up to its 63rd character. */
void ism_control_warn_once(struct ism_control *control, const char *topic, const char *text);

/* Has the hub ask every PE what it is doing and print one report for the job, however many PEs ask.
 * With `fatal`, the job then ends and the call does not return. */
void ism_control_report_stall(struct ism_control *control, uint64_t waited, bool fatal);

/* Ends every PE with `status`, which may be 0, after flushing its stdio. The caller has already
 * said why. Works from any thread. */
_Noreturn void ism_control_end_job(struct ism_control *control, int status);

/* From an exit handler: this process is leaving with `status` and has not finalized. The job ends
 * with a message, unless the status is 0 and every PE does the same within half a second, which is
 * only a warning. Returns if the process may go on exiting with its own status. */
void ism_control_leave(struct ism_control *control, int status);

/* Collective: returns once every PE has called it, and frees the channel. */
enum ism_status ism_control_close(struct ism_control *control);

/* Gives up during start-up, and frees the channel. The other PEs' calls fail with ISM_ERR_PEER. */
void ism_control_abandon(struct ism_control *control);

#endif
