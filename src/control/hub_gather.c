/* The exchanges in which every PE takes part. */
#include "control/hub_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void ism_hub_check_gather_against_close(struct ism_hub *hub)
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

static void answer_all(struct ism_hub *hub, struct ism_blob *result)
{
    for (struct ism_hub_member *each = hub->members; each < hub->members + hub->n_pes; each++)
        ism_hub_reply(each, each->gather_id, ISM_OK, each->wants_result ? result : NULL);
}

struct resident {
    uint64_t host;
    int pe;
};

static int by_host_and_pe(const void *left, const void *right)
{
    const struct resident *a = left;
    const struct resident *b = right;
    if (a->host != b->host)
        return a->host < b->host ? -1 : 1;
    return a->pe - b->pe;
}

/* Each of the next two returns false when out of memory. */
static bool answer_hosts(struct ism_hub *hub, const unsigned char *hosts)
{
    struct resident *residents = calloc((size_t)hub->n_pes, sizeof *residents);
    if (residents == NULL)
        return false;
    for (int pe = 0; pe < hub->n_pes; pe++) {
        residents[pe].pe = pe;
        memcpy(&residents[pe].host, hosts + (size_t)pe * sizeof(uint64_t), sizeof(uint64_t));
    }
    qsort(residents, (size_t)hub->n_pes, sizeof *residents, by_host_and_pe);
    for (int first = 0, end = 0; first < hub->n_pes; first = end) {
        while (end < hub->n_pes && residents[end].host == residents[first].host)
            end++;
        const struct ism_host_group group = {residents[first].pe, end - first};
        for (int i = first; i < end; i++) {
            struct ism_hub_member *member = &hub->members[residents[i].pe];
            ism_hub_member_send(member,
                                (struct ism_control_message){ISM_MESSAGE_REPLY, member->gather_id,
                                                             ISM_OK, &group, sizeof group});
        }
    }
    free(residents);
    return true;
}

/* The result is empty if no value has changed since the last replica. */
static bool answer_replica(struct ism_hub *hub, const char *key)
{
    size_t end = (size_t)hub->n_pes * sizeof(struct ism_replica_entry);
    size_t size = end;
    bool changed = false;
    hub->hosts_are_named = true;
    for (int pe = 0; pe < hub->n_pes; pe++) {
        const struct ism_store_entry *entry = ism_store_entry(&hub->store, pe, key);
        if (entry == NULL)
            return false;
        size += entry->value != NULL ? entry->value->size : 0;
        changed |= entry->changed;
    }
    if (!changed) {
        answer_all(hub, NULL);
        return true;
    }
    struct ism_blob *replica = size <= ISM_RESULT_MAX ? ism_blob_create(NULL, size) : NULL;
    if (replica == NULL)
        return false;
    for (int pe = 0; pe < hub->n_pes; pe++) {
        struct ism_store_entry *entry = ism_store_entry(&hub->store, pe, key);
        struct ism_replica_entry place = {0};
        if (entry != NULL && entry->value != NULL) {
            place = (struct ism_replica_entry){(uint32_t)end, (uint32_t)entry->value->size};
            memcpy(replica->data + end, entry->value->data, place.size);
            end += place.size;
            entry->changed = false;
        }
        memcpy(replica->data + (size_t)pe * sizeof place, &place, sizeof place);
    }
    answer_all(hub, replica);
    ism_blob_release(replica);
    return true;
}

static void complete(struct ism_hub *hub)
{
    struct ism_blob *parts = hub->gather.all;
    hub->gather.all = NULL;
    hub->gather.count = 0;
    for (struct ism_hub_member *each = hub->members; each < hub->members + hub->n_pes; each++)
        if (each->state == ISM_MEMBER_GATHERING)
            each->state = ISM_MEMBER_TAKEN;
    bool answered = true;
    if (hub->gather.kind == ISM_GATHER_HOSTS)
        answered = answer_hosts(hub, parts->data);
    else if (hub->gather.kind == ISM_GATHER_REPLICA)
        answered = answer_replica(hub, (const char *)parts->data);
    else
        answer_all(hub, parts);
    ism_blob_release(parts);
    if (!answered)
        ism_hub_fail_for_memory(&hub->members[0]);
}

static bool is_well_formed(int kind, size_t size)
{
    return (kind == ISM_GATHER_PARTS && size <= ISM_GATHER_MAX) ||
           (kind == ISM_GATHER_HOSTS && size == sizeof(uint64_t)) ||
           (kind == ISM_GATHER_REPLICA && size == ISM_KEY_SIZE);
}

bool ism_hub_gather(struct ism_hub_member *member, const struct ism_control_message *message)
{
    struct ism_hub *hub = member->hub;
    const int kind = message->value & ~ISM_GATHER_WITHOUT_RESULT;
    if (!is_well_formed(kind, message->size) || member->state == ISM_MEMBER_GATHERING)
        return false;
    if (member->state != ISM_MEMBER_TAKEN)
        return true; /* from another thread of a PE that is on its way out */
    if (hub->gather.count++ == 0) {
        hub->gather.first_pe = member->pe;
        hub->gather.kind = kind;
        hub->gather.size = message->size;
        hub->gather.all = ism_blob_create(NULL, message->size * (size_t)hub->n_pes);
        if (hub->gather.all == NULL)
            return ism_hub_fail_for_memory(member);
    }
    if (message->size != hub->gather.size || kind != hub->gather.kind) {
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
    member->wants_result = (message->value & ISM_GATHER_WITHOUT_RESULT) == 0;
    ism_hub_check_gather_against_close(hub);
    if (!hub->over && hub->gather.count == hub->n_pes)
        complete(hub);
    return true;
}
