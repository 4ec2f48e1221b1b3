/* Finds two members whose calls differ, and says how, in one message for the whole team. */
#include <stdio.h>

#include "base/log.h"
#include "collective/sync_message.h"

enum form {
    FORM_NUMBER,
    FORM_SIGNED,
    FORM_BYTES,
    FORM_PLACE,
    FORM_REGION,
    FORM_TYPE,
    FORM_OP,
    FORM_SCAN
};

static const struct field {
    const char *name;
    enum form form;
} fields[ISM_KIND_COUNT][ISM_SIGNATURE_VALUES] = {
    [ISM_KIND_SPLIT] = {{"start", FORM_SIGNED}, {"stride", FORM_SIGNED}, {"size", FORM_SIGNED}},
    [ISM_KIND_SPLIT_2D] = {{"x range", FORM_SIGNED}},
    [ISM_KIND_ALLOCATE] = {{"size", FORM_BYTES}, {"alignment", FORM_BYTES}, {"heap", FORM_REGION}},
    [ISM_KIND_REALLOCATE] = {{"size", FORM_BYTES},
                             {"alignment", FORM_BYTES},
                             {"pointer", FORM_PLACE}},
    [ISM_KIND_FREE] = {{"pointer", FORM_PLACE}},
    [ISM_KIND_BROADCAST] = {{"size", FORM_BYTES}, {"root", FORM_SIGNED}, {"dest", FORM_PLACE}},
    [ISM_KIND_ALLGATHER] = {{"size", FORM_BYTES}, {"dest", FORM_PLACE}},
    [ISM_KIND_COLLECT] = {{"total size", FORM_BYTES}, {"dest", FORM_PLACE}},
    [ISM_KIND_ALLTOALL] = {{"count", FORM_NUMBER},
                           {"element size", FORM_BYTES},
                           {"dest stride", FORM_SIGNED},
                           {"source stride", FORM_SIGNED},
                           {"dest", FORM_PLACE}},
    [ISM_KIND_ALLREDUCE] = {{"count", FORM_NUMBER},
                            {"type", FORM_TYPE},
                            {"operation", FORM_OP},
                            {"dest", FORM_PLACE}},
    [ISM_KIND_SCAN] = {{"count", FORM_NUMBER},
                       {"type", FORM_TYPE},
                       {"form", FORM_SCAN},
                       {"dest", FORM_PLACE}},
    [ISM_KIND_REDUCE] = {{"count", FORM_NUMBER},
                         {"type", FORM_TYPE},
                         {"operation", FORM_OP},
                         {"root", FORM_SIGNED}},
    [ISM_KIND_REDUCE_SCATTER] = {{"type", FORM_TYPE}, {"operation", FORM_OP}},
    [ISM_KIND_SCATTER] = {{"root", FORM_SIGNED}},
    [ISM_KIND_GATHER] = {{"root", FORM_SIGNED}},
};

struct account {
    struct ism_signature signature;
    int pe;
    char call[80];
};

/* Of a group of members: its first, and the one that differs most from that. */
struct dispute {
    struct account first;
    struct account other;
};

/* From the greatest to the least. Between the two lie the indices of the values. */
enum {
    DIFFERENT_KIND = -1,
    NO_DIFFERENCE = ISM_SIGNATURE_VALUES
};

static int difference(const struct account *a, const struct account *b)
{
    if (a->signature.kind != b->signature.kind)
        return DIFFERENT_KIND;
    for (int i = 0; i < ISM_SIGNATURE_VALUES; i++) {
        if (a->signature.values[i] != b->signature.values[i])
            return i;
    }
    return NO_DIFFERENCE;
}

static bool is_value(int difference)
{
    return difference != DIFFERENT_KIND && difference != NO_DIFFERENCE;
}

static void merge_disputes(void *dest, const void *left, const void *right, size_t count)
{
    (void)count;
    struct dispute merged = *(const struct dispute *)left;
    const struct dispute *more = right;
    const struct account *candidates[] = {&more->first, &more->other};
    for (size_t i = 0; i < ISM_COUNT_OF(candidates); i++) {
        if (difference(&merged.first, candidates[i]) < difference(&merged.first, &merged.other))
            merged.other = *candidates[i];
    }
    *(struct dispute *)dest = merged;
}

static const char *region_name(uint64_t region)
{
    static const char *const names[ISM_REGION_COUNT] = {[ISM_REGION_HEAP] = "the heap",
                                                        [ISM_REGION_GLOBALS] = "the globals",
                                                        [ISM_REGION_SECOND_HEAP] =
                                                            "the host-side heap"};
    return region < ISM_REGION_COUNT ? names[region] : "private memory";
}

static void add_value(struct ism_text *text, enum form form, uint64_t value)
{
    switch (form) {
    case FORM_NUMBER:
    case FORM_BYTES:
        ism_text_add(text, "%llu%s", (unsigned long long)value, form == FORM_BYTES ? " bytes" : "");
        break;
    case FORM_SIGNED:
        ism_text_add(text, "%lld", (long long)value);
        break;
    case FORM_PLACE:
        ism_text_add(text, "at offset %llu of %s",
                     (unsigned long long)(value % (UINT64_C(1) << ISM_PLACE_OFFSET_BITS)),
                     region_name(value >> ISM_PLACE_OFFSET_BITS));
        break;
    case FORM_REGION:
        ism_text_add(text, "\"%s\"", region_name(value));
        break;
    case FORM_TYPE:
        ism_text_add(text, "%s", ism_type_name((enum ism_type)value));
        break;
    case FORM_OP:
        ism_text_add(text, "%s", ism_reduce_op_name((enum ism_reduce_op)value));
        break;
    case FORM_SCAN:
        ism_text_add(text, "%s", value != 0 ? "inclusive" : "exclusive");
        break;
    }
}

static void add_account(struct ism_text *text, const struct account *account, int index)
{
    ism_text_add(text, "PE %d calls %.*s", account->pe, (int)sizeof account->call, account->call);
    if (is_value(index)) {
        const struct field *field = &fields[account->signature.kind][index];
        ism_text_add(text, " with %s ", field->name);
        add_value(text, field->form, account->signature.values[index]);
    }
}

static bool allocates(enum ism_kind kind)
{
    return kind == ISM_KIND_ALLOCATE || kind == ISM_KIND_REALLOCATE;
}

static void report(const struct dispute *dispute, int index)
{
    const enum ism_kind kind = dispute->first.signature.kind;
    char buffer[512];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    ism_text_add(&text, "%s: ",
                 allocates(kind) && index == 0 ? "Asymmetric alloc size detected"
                                               : "mismatched collectives");
    add_account(&text, &dispute->first, index);
    ism_text_add(&text, ", but ");
    add_account(&text, &dispute->other, index);
    if (!is_value(index))
        ism_text_add(&text, "; all members of a team must make the same collective calls, in the "
                            "same order");
    else
        ism_text_add(&text, "; pass the same %s on all of them", fields[kind][index].name);
    if (allocates(kind) && index == 0)
        ism_text_add(&text, "; ISOMEM_CHECKS=warn would give all the largest");
    ism_log_mistake(ISM_LOG_ERROR, "%s", buffer);
}

enum ism_status ism_explain_mismatch(struct ism_team *team, const struct ism_sync_request *sync,
                                     enum ism_status failure)
{
    struct dispute dispute = {.first = {.signature = sync->signature, .pe = team->job->pe}};
    snprintf(dispute.first.call, sizeof dispute.first.call, "%s", sync->call);
    dispute.other = dispute.first;
    const struct ism_share share = {.part = &dispute,
                                    .size = sizeof dispute,
                                    .result = &dispute,
                                    .total = sizeof dispute,
                                    .kernel = merge_disputes,
                                    .count = 1};
    struct ism_sync_request again = {.call = sync->call, .share = &share};
    if (ism_exchange_unchecked(team, &again).failure != ISM_OK)
        return ISM_ERR_CANCELLED;

    /* A member that has refused its own arguments has already said more than we could. */
    const int index = difference(&dispute.first, &dispute.other);
    if (index != DIFFERENT_KIND && (failure == ISM_ERR_INVALID || failure == ISM_ERR_MISMATCH))
        return failure;
    if (team->rank == 0 || team->job->embedded) /* there, each exception needs the text */
        report(&dispute, index);
    again.share = NULL;
    if (ism_exchange_unchecked(team, &again).failure != ISM_OK)
        return ISM_ERR_CANCELLED;

    /* An allocation of different sizes fails like any other, and the job can go on. */
    const enum ism_kind kind = sync->signature.kind;
    const bool is_refusal =
        allocates(kind) && is_value(index) && fields[kind][index].form != FORM_PLACE;
    return is_refusal ? ISM_ERR_INVALID : ISM_ERR_MISMATCH;
}
