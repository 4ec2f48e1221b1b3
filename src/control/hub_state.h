/* What the files of the hub share. */
#ifndef ISM_CONTROL_HUB_STATE_H
#define ISM_CONTROL_HUB_STATE_H

#include <sys/socket.h>

#include "control/hub.h"
#include "control/loop.h"
#include "control/store.h"

enum ism_hub_member_state {
    ISM_MEMBER_EMPTY,
    ISM_MEMBER_TAKEN,
    ISM_MEMBER_GATHERING,
    ISM_MEMBER_CLOSING,
    ISM_MEMBER_LEAVING
};

struct ism_hub_member {
    struct ism_hub *hub;
    int pe;
    enum ism_hub_member_state state;
    bool connected;
    struct ism_session session;
    struct ism_process process;
    uint32_t gather_id;
    bool wants_result;
    char *answer; /* to the current stall query */
};

struct ism_hub {
    struct ism_hub_host host;
    int n_pes;
    int n_joined;
    int n_connected;
    struct ism_hub_member *members;
    struct sockaddr_storage reached_at;
    bool reached_from_afar;
    char version[16];
    char hint[ISM_REASON_MAX / 2];

    /* Deadlines; 0 when not running. */
    uint64_t join_by;
    uint64_t remind_at;
    uint64_t leave_by;
    uint64_t check_at;
    uint64_t hang_up_at;
    uint64_t timeout; /* of the PE that set join_by */

    struct {
        int count;
        int first_pe;
        int kind;
        size_t size;
        struct ism_blob *all;
    } gather;
    struct ism_store store;
    bool hosts_are_named; /* PEs replicate their hosts' names before anything else */
    int n_closing;
    int first_closing;
    int n_leaving;
    int leaver; /* the first whose status is not 0, else the first */
    int leaver_status;

    struct {
        uint64_t answer_by;
        uint64_t reported_at;
        uint64_t waited;
        uint32_t round;
        int asker;
        int n_answers;
        bool fatal;
    } stall;

    struct {
        size_t received;
        size_t bytes_received;
        size_t sent;
        size_t bytes_sent;
        size_t lookups;
    } counts;

    bool over;
    struct ism_verdict verdict;
    char reason[ISM_REASON_MAX];
};

void ism_hub_member_send(struct ism_hub_member *member, struct ism_control_message message);
void ism_hub_member_send_blob(struct ism_hub_member *member, struct ism_control_message header,
                              struct ism_blob *payload);
void ism_hub_reply(struct ism_hub_member *member, uint32_t id, enum ism_status status,
                   struct ism_blob *result);
bool ism_hub_fail_for_memory(struct ism_hub_member *member); /* true */
void ism_hub_end(struct ism_hub *hub, struct ism_verdict verdict);

/* Logs in the name of `pe` if the host is no PE itself. */
void ism_hub_say(const struct ism_hub *hub, int pe, bool warning, const char *text);

/* Adds "PE 3" or "PEs 0-2, 5", for the members that are `chosen`. */
typedef bool ism_hub_member_filter(const struct ism_hub_member *member, const void *argument);
void ism_hub_list(const struct ism_hub *hub, ism_hub_member_filter *chosen, const void *argument,
                  struct ism_text *text);

/* Each returns false for a message that a PE of this version never sends. */
bool ism_hub_serve(struct ism_hub_member *member, const struct ism_control_message *message);
bool ism_hub_gather(struct ism_hub_member *member, const struct ism_control_message *message);
bool ism_hub_hear_stall(struct ism_hub_member *member, const struct ism_control_message *message);
bool ism_hub_hear_answer(struct ism_hub_member *member, const struct ism_control_message *message);

void ism_hub_check_gather_against_close(struct ism_hub *hub);
void ism_hub_judge_leavers(struct ism_hub *hub);
void ism_hub_report_stall(struct ism_hub *hub);

#endif
