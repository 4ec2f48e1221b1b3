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

static void reply(struct ism_hub_member *member, uint32_t id, enum ism_status status,
                  struct ism_blob *result)
{
    const struct ism_control_message header = {
        .type = ISM_MESSAGE_REPLY, .id = id, .value = (int)status};
    ism_hub_member_send_blob(member, header, result);
}

static bool fail_for_memory(struct ism_hub_member *member)
{
    ism_hub_fail(member->hub, ISM_ERR_NO_MEMORY, member->pe,
                 "oshrun or PE 0 is out of memory for the PEs' exchanges; check `ulimit -v`");
    return true;
}

static void check_gather_against_close(struct ism_hub *hub)
{
    if (hub->gather.count == 0 || hub->n_closing == 0)
        return;
    char reason[ISM_REASON_MAX];
    snprintf(reason, sizeof reason,
             "mismatched collective calls: PE %d is in finalize, but PE %d is in another; all PEs "
             "must make the same calls in the same order",
             hub->first_closing, hub->gather.first_pe);
    ism_hub_fail(hub, ISM_ERR_MISMATCH, hub->first_closing, reason);
}

static bool gather(struct ism_hub_member *member, const struct ism_control_message *message)
{
    struct ism_hub *hub = member->hub;
    if (message->size > ISM_GATHER_MAX || member->state == ISM_MEMBER_GATHERING)
        return false;
    if (member->state != ISM_MEMBER_TAKEN)
        return true; /* from another thread of a PE that is on its way out */
    if (hub->gather.count++ == 0) {
        hub->gather.first_pe = member->pe;
        hub->gather.size = message->size;
        hub->gather.all = ism_blob_create(NULL, message->size * (size_t)hub->n_pes);
        if (hub->gather.all == NULL)
            return fail_for_memory(member);
    }
    if (message->size != hub->gather.size) {
        char reason[ISM_REASON_MAX];
        snprintf(reason, sizeof reason,
                 "mismatched collective calls: PE %d exchanges %zu bytes, but PE %d exchanges %zu; "
                 "all PEs must make the same calls in the same order",
                 member->pe, message->size, hub->gather.first_pe, hub->gather.size);
        ism_hub_fail(hub, ISM_ERR_MISMATCH, member->pe, reason);
        return true;
    }
    memcpy(hub->gather.all->data + (size_t)member->pe * message->size, message->data,
           message->size);
    member->state = ISM_MEMBER_GATHERING;
    member->gather_id = message->id;
    check_gather_against_close(hub);
    if (hub->over || hub->gather.count < hub->n_pes)
        return true;

    for (struct ism_hub_member *each = hub->members; each < hub->members + hub->n_pes; each++) {
        if (each->state == ISM_MEMBER_GATHERING)
            each->state = ISM_MEMBER_TAKEN;
        reply(each, each->gather_id, ISM_OK, hub->gather.all);
    }
    ism_blob_release(hub->gather.all);
    hub->gather.all = NULL;
    hub->gather.count = 0;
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
        return fail_for_memory(member);
    while (entry->waiters != NULL) {
        struct ism_store_waiter *waiter = entry->waiters;
        entry->waiters = waiter->next;
        reply(&hub->members[waiter->pe], waiter->id, ISM_OK, entry->value);
        free(waiter);
    }
    reply(member, message->id, ISM_OK, NULL);
    return true;
}

static void cancel_lookup(struct ism_hub_member *member, struct ism_store_entry *entry, uint32_t id)
{
    for (struct ism_store_waiter **at = &entry->waiters; *at != NULL; at = &(*at)->next) {
        struct ism_store_waiter *waiter = *at;
        if (waiter->pe == member->pe && waiter->id == id) {
            *at = waiter->next;
            free(waiter);
            reply(member, id, ISM_ERR_TIMEOUT, NULL);
            return;
        }
    }
}

static bool look_up(struct ism_hub_member *member, const struct ism_control_message *message)
{
    struct ism_hub *hub = member->hub;
    if (message->size != ISM_KEY_SIZE || message->value < 0 || message->value >= hub->n_pes)
        return false;
    struct ism_store_entry *entry = ism_store_entry(&hub->store, message->value, message->data);
    if (entry == NULL)
        return fail_for_memory(member);
    if (message->type == ISM_MESSAGE_CANCEL) {
        cancel_lookup(member, entry, message->id);
    } else if (entry->value != NULL) {
        reply(member, message->id, ISM_OK, entry->value);
    } else {
        struct ism_store_waiter *waiter = malloc(sizeof *waiter);
        if (waiter == NULL)
            return fail_for_memory(member);
        *waiter = (struct ism_store_waiter){entry->waiters, member->pe, message->id};
        entry->waiters = waiter;
    }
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
    check_gather_against_close(hub);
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
        ism_describe_early_end(&text, hub->leaver, W_EXITCODE(hub->leaver_status, 0));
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
    switch (message->type) {
    case ISM_MESSAGE_GATHER:
        return gather(member, message);
    case ISM_MESSAGE_PUBLISH:
        return publish(member, message);
    case ISM_MESSAGE_LOOKUP:
    case ISM_MESSAGE_CANCEL:
        return look_up(member, message);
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
