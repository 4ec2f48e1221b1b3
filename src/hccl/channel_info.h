/* How the two ends of a channel find each other. Each publishes its info and then looks for the
 * other's, so neither waits for an answer, and a made end needs no more from its peer. */
#ifndef ISM_HCCL_CHANNEL_INFO_H
#define ISM_HCCL_CHANNEL_INFO_H

#include "hccl/channel.h"

/* Both under the lock. Publishing takes over the info, whatever the outcome. */
enum ism_status ism_channel_info_publish(struct ism_hccl_channel *channel,
                                         struct ism_channel_info *info);
void ism_channel_info_withdraw(struct ism_hccl_channel *channel);

/* Connects the channel, unless ISOMEM_CONNECT_SECONDS have passed since `start`. If ranks turn out
 * to wait for each other in a circle, it succeeds without the peer, to let this rank move on. */
enum ism_status ism_channel_await_peer(const char *call, struct ism_hccl_channel *channel,
                                       uint64_t start);

/* Before a use of the channel: connects it, if that was put off. */
enum ism_status ism_channel_require_peer(const char *call, struct ism_hccl_channel *channel);

#endif
