/* Functions that differ only in whether a pointer is __gm__ or __ubuf__.
 *
 * C++ sees one signature. So the first definition keeps the name, and passes a call on to a later
 * one when its pointers lie as that one declares. Where overloads differ in more, C++ chooses
 * without knowing the address spaces, and so each checks that its pointers lie as it declares. */
#include <stdint.h>
#include <stdlib.h>

#include "translate.h"
#include "wrapper.h"

/* Bit i stands for parameter i. */
static struct overload {
    struct function function;
    uint64_t in_ub;
    uint64_t in_gm;
    unsigned n_parameters;
    bool keeps_name; /* a definition to which later ones can be compared */
} * overloads;
static size_t n_overloads;

void forget_overloads(void)
{
    free(overloads);
    overloads = NULL;
    n_overloads = 0;
}

static struct overload describe(const struct function *function)
{
    struct overload overload = {.function = *function};
    struct range list = function->parameters;
    struct parameter parameter;
    for (; next_parameter(&list, &parameter) && overload.n_parameters < 64;
         overload.n_parameters++) {
        const uint64_t bit = UINT64_C(1) << overload.n_parameters;
        if (is_ub_type(parameter.type))
            overload.in_ub |= bit;
        else if (find_outside_brackets(parameter.type, "__gm__") != NULL)
            overload.in_gm |= bit;
    }
    return overload;
}

static bool same_scope(const struct token *a, const struct token *b)
{
    return a == b || (a != NULL && b != NULL && opens_namespace(a) && opens_namespace(b) &&
                      same_text(a - 1, b - 1) && same_scope(a->parent, b->parent));
}

static bool is_spelling(const struct token *token, const struct token *name)
{
    return token->is_erased || token == name || is(token, "inline __inline__");
}

/* Token by token, but for the two names and for address spaces. */
static bool same_tokens(struct range a, const struct token *a_name, struct range b,
                        const struct token *b_name)
{
    for (;; a.first++, b.first++) {
        while (a.first < a.end && is_spelling(a.first, a_name))
            a.first++;
        while (b.first < b.end && is_spelling(b.first, b_name))
            b.first++;
        if (a.first == a.end || b.first == b.end)
            return a.first == a.end && b.first == b.end;
        if (!same_text(a.first, b.first))
            return false;
    }
}

/* Those of `ignored` apart. */
static bool same_parameters(const struct function *a, const struct function *b, uint64_t ignored)
{
    struct range a_list = a->parameters, b_list = b->parameters;
    struct parameter p, q;
    for (; next_parameter(&a_list, &p) && next_parameter(&b_list, &q); ignored >>= 1)
        if ((ignored & 1) == 0 && !same_tokens((struct range){p.type.first, p.end}, p.name,
                                               (struct range){q.type.first, q.end}, q.name))
            return false;
    return true;
}

static bool same_signature(const struct function *a, const struct function *b)
{
    return same_parameters(a, b, 0) &&
           same_tokens((struct range){a->start, a->name}, NULL, (struct range){b->start, b->name},
                       NULL) &&
           same_tokens((struct range){a->parameters.end, a->body}, NULL,
                       (struct range){b->parameters.end, b->body}, NULL);
}

static void erase_defaults(struct range list)
{
    struct parameter parameter;
    while (next_parameter(&list, &parameter))
        erase((struct range){parameter.type.end, parameter.end});
}

static void pass_on(const struct overload *first, const struct overload *later)
{
    const struct function *from = &first->function, *to = &later->function;
    char *suffix = format_text("_ub%llx", (unsigned long long)later->in_ub);
    insert_after(to->name, format_text("%s", suffix));
    if (from->start->parent == NULL || opens_namespace(from->start->parent)) {
        char *declaration = text_of((struct range){to->start, to->body});
        append(&declaration, "; ");
        insert_before(from->start, declaration);
        erase_defaults(to->template_parameters);
        erase_defaults(to->parameters);
    }

    char *condition = NULL;
    struct range list = from->parameters;
    struct parameter parameter;
    for (unsigned i = 0; i < first->n_parameters && next_parameter(&list, &parameter); i++) {
        if (((later->in_ub | later->in_gm) >> i & 1) == 0)
            continue;
        char *name = parameter_name(&parameter, i);
        append(&condition, "%s%s::isomem::is_in_ub(%s)", condition != NULL ? " && " : "",
               (later->in_ub >> i & 1) != 0 ? "" : "!", name);
        free(name);
    }
    char *call = forwarding_call(from, suffix, true);
    insert_after(from->body, format_text(" if (%s) { return %s; }", condition, call));
    free(call);
    free(condition);
    free(suffix);
}

/* False if an earlier definition passes calls on to this one. */
static bool keeps_name(const struct overload *overload)
{
    const struct function *function = &overload->function;
    const uint64_t pointers = overload->in_ub | overload->in_gm;
    const struct overload *rival = NULL;
    for (const struct overload *other = overloads; other < overloads + n_overloads; other++) {
        if (!other->keeps_name || !same_text(other->function.name, function->name) ||
            !same_scope(other->function.start->parent, function->start->parent) ||
            other->n_parameters != overload->n_parameters || other->in_ub == overload->in_ub ||
            (other->in_ub | other->in_gm) != pointers ||
            !same_parameters(&other->function, function, pointers))
            continue;
        if (same_signature(&other->function, function)) {
            pass_on(other, overload);
            return false;
        }
        rival = other;
    }
    if (rival != NULL) /* C++ might choose the wrong one of the two */
        refuse(function->name,
               "%.*s is overloaded on __gm__ and __ubuf__, and also differs from line %u in its "
               "types; declare both alike, or give them two names",
               TEXT(function->name), rival->function.name->line);
    return true;
}

void translate_overload(const struct function *function)
{
    if (function->name == NULL)
        return;
    struct overload overload = describe(function);
    overload.keeps_name =
        function->body != NULL && !is(function->name - 1, "::") && keeps_name(&overload);
    overloads = resize(overloads, n_overloads + 1, sizeof *overloads);
    overloads[n_overloads++] = overload;
}

static bool has_unlike_namesake(const struct overload *overload)
{
    for (const struct overload *other = overloads; other < overloads + n_overloads; other++)
        if (same_text(other->function.name, overload->function.name) &&
            (other->in_ub != overload->in_ub || other->in_gm != overload->in_gm))
            return true;
    return false;
}

void guard_overloads(void)
{
    for (const struct overload *at = overloads; at < overloads + n_overloads; at++) {
        const struct function *function = &at->function;
        if (function->body == NULL || !has_unlike_namesake(at) ||
            find_outside_brackets((struct range){function->start, function->name}, "constexpr"))
            continue;
        struct range list = function->parameters;
        struct parameter parameter;
        for (unsigned i = 0; i < at->n_parameters && next_parameter(&list, &parameter); i++) {
            if (((at->in_ub | at->in_gm) >> i & 1) == 0 || parameter.is_pack ||
                (parameter.name == NULL && is(parameter.type.end - 1, ") ]")))
                continue;
            char *name = parameter_name(&parameter, i);
            insert_after(
                function->body,
                format_text(" ::isomem::expect_in_ub(%s, %s, \"%.*s, chosen for a pointer of "
                            "another address space (give its overloads two names)\");",
                            (at->in_ub >> i & 1) != 0 ? "true" : "false", name,
                            TEXT(function->name)));
            free(name);
        }
    }
}
