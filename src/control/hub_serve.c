/* The requests of PEs that have joined. */
#include "control/hub_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"

/* How long the others get to leave as well. After a failure it lets a PE finish its message. */
#define TIME_TO_LEAVE (500 * ISM_MILLISECOND)
#define TIME_TO_LEAVE_AFTER_FAILURE (150 * ISM_MILLISECOND)
#define TIME_BETWEEN_WARNINGS (60 * ISM_SECOND)

void ism_hub_reply(struct ism_hub_member *member, uint32_t id, enum ism_status status,
                   struct ism_blob *result)
{
    const struct ism_control_message header = {
        .type = ISM_MESSAGE_REPLY, .id = id, .value = (int)status};
    ism_hub_member_send_blob(member, header, result);
}

bool ism_hub_fail_for_memory(struct ism_hub_member *member)
{
    ism_hub_fail(member->hub, ISM_ERR_NO_MEMORY, member->pe,
                 "oshrun or PE 0 is out of memory for the PEs' exchanges; check `ulimit -v`");
    return true;
}

static bool publish(struct ism_hub_member *member, const struct ism_control_message *message)
{
    struct ism_hub *hub = member->hub;
    if (message->size < ISM_KEY_SIZE)
        return false;
    const char *key = message->data;
    struct ism_store_entry *entry = ism_store_put(&hub->store, member->pe, key, key + ISM_KEY_SIZE,
                                                  message->size - ISM_KEY_SIZE);
    if (entry == NULL)
        return ism_hub_fail_for_memory(member);
    while (entry->waiters != NULL) {
        struct ism_store_waiter *waiter = entry->waiters;
        entry->waiters = waiter->next;
        ism_hub_reply(&hub->members[waiter->pe], waiter->id, ISM_OK, entry->value);
        free(waiter);
    }
    ism_hub_reply(member, message->id, ISM_OK, NULL);
    return true;
}

static void cancel_lookup(struct ism_hub_member *member, struct ism_store_entry *entry, uint32_t id)
{
    for (struct ism_store_waiter **at = &entry->waiters; *at != NULL; at = &(*at)->next) {
        struct ism_store_waiter *waiter = *at;
        if (waiter->pe == member->pe && waiter->id == id) {
            *at = waiter->next;
            free(waiter);
            ism_hub_reply(member, id, ISM_ERR_TIMEOUT, NULL);
            return;
        }
    }
}

static bool look_up(struct ism_hub_member *member, const struct ism_control_message *message)
{
    struct ism_hub *hub = member->hub;
    if (message->size != ISM_KEY_SIZE || message->value < 0 || message->value >= hub->n_pes)
        return false;
    hub->counts.lookups++;
    struct ism_store_entry *entry = ism_store_entry(&hub->store, message->value, message->data);
    if (entry == NULL)
        return ism_hub_fail_for_memory(member);
    if (message->type == ISM_MESSAGE_CANCEL) {
        cancel_lookup(member, entry, message->id);
    } else if (entry->value != NULL) {
        ism_hub_reply(member, message->id, ISM_OK, entry->value);
    } else {
        struct ism_store_waiter *waiter = malloc(sizeof *waiter);
        if (waiter == NULL)
            return ism_hub_fail_for_memory(member);
        *waiter = (struct ism_store_waiter){entry->waiters, member->pe, message->id};
        entry->waiters = waiter;
    }
    return true;
}

static bool warn_once(struct ism_hub_member *member, const struct ism_control_message *message)
{
    if (message->size < ISM_KEY_SIZE)
        return false;
    const char *key = message->data;
    struct ism_store_entry *entry = ism_store_entry(&member->hub->store, ISM_NO_OWNER, key);
    if (entry == NULL)
        return ism_hub_fail_for_memory(member);
    const uint64_t now = ism_now();
    if (entry->warned_at != 0 && now - entry->warned_at < TIME_BETWEEN_WARNINGS)
        return true;
    entry->warned_at = now;
    char text[ISM_REASON_MAX];
    ism_message_text(&(struct ism_control_message){.data = key + ISM_KEY_SIZE,
                                                   .size = message->size - ISM_KEY_SIZE},
                     text, sizeof text);
    ism_hub_say(member->hub, member->pe, true, text);
    return true;
}

static void close_member(struct ism_hub_member *member)
{
    struct ism_hub *hub = member->hub;
    if (member->state == ISM_MEMBER_CLOSING || member->state == ISM_MEMBER_LEAVING)
        return;
    member->state = ISM_MEMBER_CLOSING;
    if (hub->n_closing++ == 0)
        hub->first_closing = member->pe;
    ism_hub_check_gather_against_close(hub);
    if (hub->n_closing == hub->n_pes)
        ism_hub_end(hub, (struct ism_verdict){.outcome = ISM_JOB_FINISHED});
}

void ism_hub_judge_leavers(struct ism_hub *hub)
{
    if (hub->n_leaving == hub->n_pes && hub->leaver_status == 0) {
        ism_hub_say(hub, 0, true,
                    "all PEs exited without calling finalize; finalize before the program ends");
        ism_hub_end(hub, (struct ism_verdict){.outcome = ISM_JOB_FINISHED});
        return;
    }
    char reason[ISM_REASON_MAX];
    struct ism_text text = ism_text_over(reason, sizeof reason);
    const int status =
        ism_describe_early_end(&text, hub->leaver, hub->leaver_status << 8 /* as from wait */);
    ism_hub_end(hub,
                (struct ism_verdict){ISM_JOB_FAILED, ISM_ERR_PEER, status, hub->leaver, reason});
}

static void leave(struct ism_hub_member *member, int status)
{
    struct ism_hub *hub = member->hub;
    if (member->state == ISM_MEMBER_LEAVING)
        return;
    member->state = ISM_MEMBER_LEAVING;
    if (hub->n_leaving++ == 0 || (hub->leaver_status == 0 && status != 0)) {
        hub->leaver = member->pe;
        hub->leaver_status = status;
        const uint64_t time = status == 0 ? TIME_TO_LEAVE : TIME_TO_LEAVE_AFTER_FAILURE;
        hub->leave_by = ism_earlier(hub->leave_by, ism_now() + time);
    }
    if (hub->n_leaving == hub->n_pes)
        ism_hub_judge_leavers(hub);
}

static void end_on_request(struct ism_hub_member *member, enum ism_job_outcome outcome, int status)
{
    char reason[128] = "";
    if (outcome == ISM_JOB_ABANDONED)
        snprintf(reason, sizeof reason, "PE %d gave up during start-up; see its message",
                 member->pe);
    else if (status != 0)
        snprintf(reason, sizeof reason, "PE %d ended it with status %d", member->pe, status);
    ism_hub_end(member->hub,
                (struct ism_verdict){outcome, ISM_ERR_PEER, status, member->pe, reason});
}

/* A PE that gives a reason has failed an embedded job. */
static void abandon(struct ism_hub_member *member, const struct ism_control_message *message)
{
    char reason[ISM_REASON_MAX];
    ism_message_text(message, reason, sizeof reason);
    if (reason[0] != '\0')
        ism_hub_fail(member->hub, ISM_ERR_PEER, member->pe, reason);
    else
        end_on_request(member, ISM_JOB_ABANDONED, EXIT_FAILURE);
}

bool ism_hub_serve(struct ism_hub_member *member, const struct ism_control_message *message)
{
    member->hub->counts.received++;
    member->hub->counts.bytes_received += sizeof(struct ism_frame) + message->size;
    switch (message->type) {
    case ISM_MESSAGE_GATHER:
        return ism_hub_gather(member, message);
    case ISM_MESSAGE_PUBLISH:
        return publish(member, message);
    case ISM_MESSAGE_LOOKUP:
    case ISM_MESSAGE_CANCEL:
        return look_up(member, message);
    case ISM_MESSAGE_WARN:
        return warn_once(member, message);
    case ISM_MESSAGE_STALLED:
        return ism_hub_hear_stall(member, message);
    case ISM_MESSAGE_ANSWER:
        return ism_hub_hear_answer(member, message);
    case ISM_MESSAGE_END_JOB:
        end_on_request(member, ISM_JOB_EXITED, message->value & 0xff);
        return true;
    case ISM_MESSAGE_ABANDON:
        abandon(member, message);
        return true;
    case ISM_MESSAGE_LEAVE:
        leave(member, message->value & 0xff);
        return true;
    case ISM_MESSAGE_CLOSE:
        close_member(member);
        return true;
    default:
        return false;
    }
}
