#include "hccl/channel_info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"

static const char need_key[] = "hccl.need";
static const uint64_t at_once = 1;
static const uint64_t first_review = 20 * ISM_MILLISECOND;
static const uint64_t longest_review = ISM_SECOND / 2;

/* The info that a rank has long been waiting for. */
struct need {
    int32_t peer; /* or ISM_NO_PEER */
    uint32_t mode;
};

struct key {
    char text[32];
};

static struct key key_for(int receiver, unsigned mode)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "hccl.channel.%d.%u", receiver, mode);
    return key;
}

static size_t size_of(const struct ism_channel_info *info)
{
    return sizeof *info + info->n_regions * sizeof info->regions[0];
}

static enum ism_status send_info(struct ism_hccl_channel *channel,
                                 const struct ism_channel_info *info)
{
    /* The stored info stays as it is, since transfers read it without the lock. */
    struct ism_channel_info *copy = malloc(size_of(info));
    if (copy == NULL)
        return ism_memory_error("a channel");
    memcpy(copy, info, size_of(info));
    copy->refused_attempt = channel->refused_attempt;
    copy->refused_for = channel->refused_for;
    const enum ism_status status =
        ism_control_publish(channel->comm->job.control, key_for(channel->peer, channel->mode).text,
                            copy, size_of(copy));
    free(copy);
    return status;
}

enum ism_status ism_channel_info_publish(struct ism_hccl_channel *channel,
                                         struct ism_channel_info *info)
{
    info->attempt = channel->info != NULL ? channel->info->attempt + 1 : 1;
    free(channel->info);
    channel->info = info;
    return send_info(channel, info);
}

void ism_channel_info_withdraw(struct ism_hccl_channel *channel)
{
    ism_channel_disconnect(channel);
    send_info(channel,
              &(struct ism_channel_info){.attempt = channel->info->attempt, .withdrawn = true});
}

/* ISM_ERR_TIMEOUT if `sender` has not published one within `time`. */
static enum ism_status fetch(struct ism_comm *comm, int sender, struct key key, uint64_t time,
                             struct ism_channel_info **info)
{
    void *value;
    size_t size;
    const enum ism_status status =
        ism_control_lookup(comm->job.control, sender, key.text, time, &value, &size);
    if (status != ISM_OK)
        return status;
    *info = value;
    if (size >= sizeof **info && size == size_of(*info))
        return ISM_OK;
    free(value);
    return ism_error(ISM_ERR_MISMATCH,
                     "rank %d describes its channel in another form; install the same isomem on "
                     "every host",
                     sender);
}

static bool needs_equal_regions(const struct ism_hccl_channel *channel)
{
    const struct ism_hccl_mode *mode = &ism_hccl_modes[channel->mode];
    return mode->engine == COMM_ENGINE_AIV && mode->protocol != COMM_PROTOCOL_ROCE;
}

/* Under the lock. ISM_ERR_TIMEOUT if the info is not one to take. Each end names the attempt that
 * it refused, so that both fail exactly once, however soon either tries again. */
static enum ism_status judge(const char *call, struct ism_hccl_channel *channel,
                             const struct ism_channel_info *theirs)
{
    const struct ism_channel_info *ours = channel->info;
    uint32_t their_regions = theirs->refused_for;
    /* An end that is made cannot try again, so it goes by the peer's latest info. */
    if (theirs->refused_attempt != ours->attempt || (channel->made && !theirs->withdrawn)) {
        if (theirs->withdrawn || (theirs->attempt == channel->refused_attempt && !channel->made))
            return ISM_ERR_TIMEOUT;
        if (!needs_equal_regions(channel) || theirs->n_regions == ours->n_regions)
            return ISM_OK;
        their_regions = theirs->n_regions;
        channel->refused_attempt = theirs->attempt;
        channel->refused_for = ours->n_regions;
    }
    return ism_error(ISM_ERR_MISMATCH,
                     "%s: memHandleNum is %u here and %u on rank %d; an AIV channel over %s needs "
                     "equally many regions at both ends",
                     call, ours->n_regions - 1, their_regions - 1, channel->peer,
                     ism_protocol_name(ism_hccl_modes[channel->mode].protocol));
}

static enum ism_status try_to_connect(const char *call, struct ism_hccl_channel *channel,
                                      uint64_t time)
{
    struct ism_comm *comm = channel->comm;
    struct ism_channel_info *info;
    enum ism_status status =
        fetch(comm, channel->peer, key_for(comm->job.pe, channel->mode), time, &info);
    if (status != ISM_OK)
        return status;
    pthread_mutex_lock(&comm->lock);
    if (channel->far_end == NULL && (status = judge(call, channel, info)) == ISM_OK)
        status = ism_channel_connect(channel, info);
    else
        free(info);
    pthread_mutex_unlock(&comm->lock);
    return status;
}

static void publish_need(struct ism_comm *comm, struct need need)
{
    ism_control_publish(comm->job.control, need_key, &need, sizeof need);
}

/* Whom `rank` waits for, if that one has really made it no info. */
static int awaited_by(struct ism_comm *comm, int rank)
{
    void *value;
    size_t size;
    if (ism_control_lookup(comm->job.control, rank, need_key, at_once, &value, &size) != ISM_OK)
        return ISM_NO_PEER;
    struct need need = {.peer = ISM_NO_PEER};
    if (size == sizeof need)
        memcpy(&need, value, size);
    free(value);
    struct ism_channel_info *info;
    if (need.peer != ISM_NO_PEER &&
        fetch(comm, need.peer, key_for(rank, need.mode), at_once, &info) == ISM_OK) {
        if (!info->withdrawn)
            need.peer = ISM_NO_PEER;
        free(info);
    }
    return need.peer;
}

static bool waits_in_a_circle(const struct ism_hccl_channel *channel)
{
    struct ism_comm *comm = channel->comm;
    int rank = channel->peer;
    for (int steps = 0; steps < comm->job.n_pes && rank != ISM_NO_PEER; steps++)
        if ((rank = awaited_by(comm, rank)) == comm->job.pe)
            return awaited_by(comm, rank) == channel->peer;
    return false;
}

static void explain(const void *subject, struct ism_text *text)
{
    const struct ism_hccl_mode *mode = subject;
    ism_text_add(text, "to acquire its end of the %s channel over %s",
                 ism_engine_name(mode->engine), ism_protocol_name(mode->protocol));
}

static enum ism_status report_absence(const char *call, const struct ism_hccl_channel *channel)
{
    const struct ism_job *job = &channel->comm->job;
    const struct ism_hccl_mode *mode = &ism_hccl_modes[channel->mode];
    return ism_error(ISM_ERR_TIMEOUT,
                     "%s: rank %d did not acquire a channel to rank %d with engine %s and protocol "
                     "%s within %g s; call HcclChannelAcquire there too, or raise "
                     "ISOMEM_CONNECT_SECONDS",
                     call, channel->peer, job->pe, ism_engine_name(mode->engine),
                     ism_protocol_name(mode->protocol), ism_seconds(job->settings.connect_time));
}

static enum ism_status await(const char *call, struct ism_hccl_channel *channel, uint64_t start,
                             bool may_put_off)
{
    struct ism_comm *comm = channel->comm;
    const uint64_t deadline = ism_deadline(start, comm->job.settings.connect_time);
    struct ism_wait wait = ism_wait_begin(&comm->job.waits, call, channel->peer);
    wait.deadline = deadline;
    wait.sleeps_at_once = wait.ignores_cancel = true;
    wait.explain = explain;
    wait.subject = &ism_hccl_modes[channel->mode];

    uint64_t review_time = first_review;
    uint64_t now = ism_now();
    uint64_t review_at = now + review_time;
    enum ism_status status;
    do {
        const uint64_t until = ism_earlier(review_at, deadline);
        status = try_to_connect(call, channel, until > now ? until - now : at_once);
        now = ism_now();
        if (status != ISM_ERR_TIMEOUT)
            break;
        if (now >= review_at) {
            review_time = ism_min(2 * review_time, longest_review);
            review_at = now + review_time;
            publish_need(comm, (struct need){channel->peer, channel->mode});
            if (may_put_off && waits_in_a_circle(channel)) {
                status = ISM_OK;
                break;
            }
        }
    } while (ism_wait_pause(&wait));
    ism_wait_end(&wait);
    if (review_time != first_review)
        publish_need(comm, (struct need){.peer = ISM_NO_PEER});
    return status == ISM_ERR_TIMEOUT ? report_absence(call, channel) : status;
}

enum ism_status ism_channel_await_peer(const char *call, struct ism_hccl_channel *channel,
                                       uint64_t start)
{
    return channel->far_end != NULL ? ISM_OK : await(call, channel, start, true);
}

enum ism_status ism_channel_require_peer(const char *call, struct ism_hccl_channel *channel)
{
    return channel->far_end != NULL ? ISM_OK : await(call, channel, ism_now(), false);
}
