/* What the hub prints: lists of PEs, and one report for a job that has stalled. */
#include "control/hub_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"

#define TIME_TO_ANSWER ISM_SECOND

enum {
    RANGES_MAX = 16,
    GROUPS_MAX = 40
};

void ism_hub_say(const struct ism_hub *hub, int pe, bool warning, const char *text)
{
    if (hub->host.audience == ISM_TELL_HOST)
        ism_log_set_pe(pe);
    ism_log(warning ? ISM_LOG_WARN : ISM_LOG_FATAL, "%s", text);
}

void ism_hub_list(const struct ism_hub *hub, ism_hub_member_filter *chosen, const void *argument,
                  struct ism_text *text)
{
    int left = 0;
    for (int pe = 0; pe < hub->n_pes; pe++)
        left += chosen(&hub->members[pe], argument);
    ism_text_add(text, left == 1 ? "PE" : "PEs");
    for (int pe = 0, ranges = 0; left > 0 && ranges < RANGES_MAX; pe++) {
        if (!chosen(&hub->members[pe], argument))
            continue;
        const int first = pe;
        while (pe + 1 < hub->n_pes && chosen(&hub->members[pe + 1], argument))
            pe++;
        ism_text_add(text, "%s %d", ranges++ > 0 ? "," : "", first);
        if (pe > first)
            ism_text_add(text, "-%d", pe);
        left -= pe - first + 1;
    }
    if (left > 0)
        ism_text_add(text, " and %d more", left);
}

static bool answered(const struct ism_hub_member *member, const void *answer)
{
    if (answer == NULL || member->answer == NULL)
        return answer == member->answer;
    return strcmp(member->answer, answer) == 0;
}

/* Lists the PEs that gave the answer, and forgets theirs. */
static void add_group(struct ism_hub *hub, const char *answer, struct ism_text *text)
{
    char copy[ISM_REASON_MAX];
    snprintf(copy, sizeof copy, "%s", answer);
    ism_text_add(text, "\n    ");
    ism_hub_list(hub, answered, copy, text);
    ism_text_add(text, ": %s", copy);
    for (struct ism_hub_member *member = hub->members; member < hub->members + hub->n_pes;
         member++) {
        if (answered(member, copy)) {
            free(member->answer);
            member->answer = NULL;
        }
    }
}

void ism_hub_report_stall(struct ism_hub *hub)
{
    char report[12000];
    struct ism_text text = ism_text_over(report, sizeof report);
    ism_text_add(&text, "stall report: PE %d has waited %.1f s; %s", hub->stall.asker,
                 ism_seconds(hub->stall.waited),
                 hub->stall.fatal ? "that ends the job"
                                  : "the wait goes on (ISOMEM_TIMEOUT_SECONDS would end it)");
    if (hub->stall.n_answers < hub->n_pes) {
        ism_text_add(&text, "\n    ");
        ism_hub_list(hub, answered, NULL, &text);
        ism_text_add(&text, ": no answer (stopped, in a debugger, or starved of CPU)");
    }
    int n_groups = 0;
    int n_unlisted = 0;
    for (struct ism_hub_member *member = hub->members; member < hub->members + hub->n_pes;
         member++) {
        if (member->answer == NULL)
            continue;
        if (n_groups++ < GROUPS_MAX) {
            add_group(hub, member->answer, &text);
        } else {
            n_unlisted++;
            free(member->answer);
            member->answer = NULL;
        }
    }
    if (n_unlisted > 0)
        ism_text_add(&text, "\n    and %d more PEs", n_unlisted);
    hub->stall.answer_by = 0;
    hub->stall.reported_at = ism_now();
    ism_hub_say(hub, hub->stall.asker, false, report);
    if (hub->stall.fatal) {
        snprintf(report, sizeof report,
                 "PE %d waited longer than ISOMEM_TIMEOUT_SECONDS; see the report%s",
                 hub->stall.asker, hub->host.audience == ISM_TELL_EVERY_PE ? " on PE 0" : "");
        ism_hub_fail(hub, ISM_ERR_TIMEOUT, hub->stall.asker, report);
    }
}

bool ism_hub_hear_stall(struct ism_hub_member *member, const struct ism_control_message *message)
{
    struct ism_hub *hub = member->hub;
    uint64_t waited;
    if (message->size != sizeof waited)
        return false;
    memcpy(&waited, message->data, sizeof waited);
    ism_hub_member_send(member, (struct ism_control_message){.type = ISM_MESSAGE_REPLY});

    const bool fatal = message->value != 0;
    const bool asking = hub->stall.answer_by != 0;
    const uint64_t now = ism_now();
    const bool in_last_report =
        hub->stall.reported_at != 0 && now - hub->stall.reported_at < waited;
    if (!fatal && (asking || in_last_report))
        return true;
    hub->stall.fatal = fatal;
    hub->stall.asker = member->pe;
    hub->stall.waited = waited;
    if (asking)
        return true;
    hub->stall.answer_by = now + TIME_TO_ANSWER;
    hub->stall.n_answers = 0;
    const struct ism_control_message query = {.type = ISM_MESSAGE_QUERY, .id = ++hub->stall.round};
    for (int pe = 0; pe < hub->n_pes; pe++)
        ism_hub_member_send(&hub->members[pe], query);
    return true;
}

bool ism_hub_hear_answer(struct ism_hub_member *member, const struct ism_control_message *message)
{
    struct ism_hub *hub = member->hub;
    if (hub->stall.answer_by == 0 || message->id != hub->stall.round || member->answer != NULL)
        return true; /* too late */
    char answer[ISM_REASON_MAX];
    ism_message_text(message, answer, sizeof answer);
    member->answer = strdup(answer);
    if (member->answer != NULL && ++hub->stall.n_answers == hub->n_pes)
        ism_hub_report_stall(hub);
    return true;
}
