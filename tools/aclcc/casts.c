/* Casts between offsets and UB pointers.
 *
 * On an NPU a UB pointer is an offset. Here it is an address in the block's scratch, so a cast to
 * such a pointer adds the scratch's base, and a cast to an integer takes it off. The C++ compiler
 * knows the operand's type, and decides; this file only wraps each operand that may need it. */
#include <stdlib.h>

#include "translate.h"
#include "wrapper.h"

#define NAMED_CASTS "reinterpret_cast static_cast const_cast"
#define TYPE_OF "decltype __typeof__ typeof"
#define WIDE_INTEGERS "uint64_t int64_t uintptr_t intptr_t size_t ptrdiff_t long"

/* An alias, or a template's type parameter. */
static struct type_name {
    const struct token *name;
    const struct token *scope_end; /* NULL: the file's end */
    bool is_ub;
    bool is_local; /* nothing outside its scope can name it */
    bool is_wide;  /* an alias of a wide integer */
} * type_names;
static size_t n_type_names;

enum target {
    TARGET_OTHER,
    TARGET_UB,
    TARGET_UNSEEN /* an integer as wide as a pointer, or a type that only the compiler knows */
};

void forget_types(void)
{
    free(type_names);
    type_names = NULL;
    n_type_names = 0;
}

static void remember(struct type_name name)
{
    type_names = resize(type_names, n_type_names + 1, sizeof *type_names);
    type_names[n_type_names++] = name;
}

static enum target look_up(const struct token *token)
{
    if (token->kind != TOKEN_WORD || is(token - 1, ". ->"))
        return TARGET_OTHER;
    bool has_ub = false, has_other = false;
    for (size_t i = n_type_names; i-- > 0;) {
        const struct type_name *name = &type_names[i];
        if (!same_text(name->name, token))
            continue;
        const bool in_scope = name->scope_end == NULL || token < name->scope_end;
        if (in_scope && !is(token - 1, "::"))
            return name->is_ub ? TARGET_UB : TARGET_UNSEEN;
        if (!name->is_local)
            *(name->is_ub ? &has_ub : &has_other) = true;
    }
    if (has_ub && has_other)
        refuse(token,
               "%.*s names a __ubuf__ type in one scope and another type elsewhere, and "
               "aclcc cannot tell which is meant here; rename one",
               TEXT(token));
    return has_ub ? TARGET_UB : TARGET_OTHER;
}

bool is_ub_type(struct range type)
{
    for (struct token *token = type.first; token < type.end; token = step(token))
        if (is(token, "__ubuf__") || look_up(token) == TARGET_UB)
            return true;
    return false;
}

/* By its own name, or by the newest alias of that name. */
static bool is_wide_name(const struct token *token)
{
    for (size_t i = n_type_names; i-- > 0;)
        if (same_text(type_names[i].name, token))
            return type_names[i].is_wide && !is(token - 1, ". ->") &&
                   (type_names[i].scope_end == NULL || token < type_names[i].scope_end);
    return is(token, WIDE_INTEGERS);
}

static bool is_wide_integer(struct range type)
{
    bool is_wide = false;
    for (const struct token *token = type.first; token < type.end; token++)
        if (is_wide_name(token))
            is_wide = true;
        else if (!is(token, "typedef unsigned int const std ::"))
            return false;
    return is_wide;
}

static enum target target_of(struct range type, bool in_device)
{
    if (type.first == type.end || find_outside_brackets(type, NAMED_CASTS " sizeof + - = ?"))
        return TARGET_OTHER;
    if (is_ub_type(type))
        return TARGET_UB;
    if (!in_device)
        return TARGET_OTHER;
    if (is(type.first, TYPE_OF) && step(type.first + 1) == type.end)
        return TARGET_UNSEEN;
    if (type.first + 1 == type.end && look_up(type.first) == TARGET_UNSEEN)
        return TARGET_UNSEEN;
    return is_wide_integer(type) ? TARGET_UNSEEN : TARGET_OTHER;
}

/* Each block has a UB of its own, so a pointer into it cannot be shared or made in advance. */
static void check_runs_in_block(struct token *cast, bool in_device)
{
    struct token *start = statement_start(cast);
    const struct token *scope = start->parent;
    if (in_device
            ? is(start, "static") &&
                  find_outside_brackets((struct range){start, cast}, "__aicore__") == NULL
            : is(start, "static") || scope == NULL || opens_namespace(scope) || is(scope - 1, "="))
        refuse(cast, "a global or static variable cannot hold a __ubuf__ pointer here; keep the "
                     "offset in it, and cast that in the kernel");
}

/* `helper<type, is it UB>`, or NULL if this cast stays as it is. */
static char *helper_for(const char *helper, struct range type, bool in_device)
{
    const enum target target = target_of(type, in_device);
    if (target == TARGET_OTHER)
        return NULL;
    if (target == TARGET_UB)
        check_runs_in_block(type.first, in_device);
    char *text = text_of(type);
    char *call =
        format_text("::isomem::%s<%s, %s>", helper, text, target == TARGET_UB ? "true" : "false");
    free(text);
    return call;
}

static void wrap_operand(struct token *opening, char *helper)
{
    if (helper == NULL)
        return;
    insert_after(opening, format_text("%s((", helper));
    insert_before(opening->partner, format_text("))"));
    free(helper);
}

static bool starts_operand(const struct token *token)
{
    if (token->kind == TOKEN_WORD)
        return !is(token, "const volatile noexcept throw override final mutable try requires asm "
                          "__asm__ __attribute__ attribute __aicore__");
    return token->kind == TOKEN_LITERAL || is(token, "( & * + - ~ ! ::");
}

/* `(T)x` becomes `(T)(Via<T>)x`, which needs no knowledge of where x ends. */
static void translate_c_cast(struct token *opening, bool in_device)
{
    struct token *closing = opening->partner;
    if (is_name(opening - 1) || is(opening - 1, "] ...") || !starts_operand(closing + 1) ||
        (is(closing - 1, ")") && !is(opening + 1, TYPE_OF)))
        return;
    char *helper = helper_for("Via", (struct range){opening + 1, closing}, in_device);
    if (helper != NULL)
        insert_after(closing, format_text("(%s)", helper));
    free(helper);
}

/* `T(x)`, unless that declares something. */
static void translate_functional_cast(struct token *name, bool in_device)
{
    if (!is(name + 1, "( <") || (!is_wide_name(name) && look_up(name) != TARGET_UB))
        return;
    struct token *closing = is(name + 1, "<") ? closing_angle(name + 1) : name;
    if (closing == NULL || !is(closing + 1, "("))
        return;
    struct token *first = name, *opening = closing + 1;
    while (is(first - 1, "::") && is_name(first - 2))
        first -= 2;
    if (is_name(first - 1) || is(first - 1, "; { } <") || opening->partner == opening + 1 ||
        is(step(opening), "( {") || is(opening + 1, "* &"))
        return;
    wrap_operand(opening, helper_for("Via", (struct range){first, opening}, in_device));
}

static void read_alias(struct token *keyword, bool in_device)
{
    struct token *end = keyword;
    while (end->kind != TOKEN_EDGE && !is(end, "; ) ] }"))
        end = step(end);
    const struct token *scope_end = keyword->parent != NULL ? keyword->parent->partner : NULL;
    if (is(keyword, "using")) {
        if (is(keyword + 2, "="))
            remember((struct type_name){keyword + 1, scope_end,
                                        is_ub_type((struct range){keyword + 3, end}), in_device,
                                        is_wide_integer((struct range){keyword + 3, end})});
        return;
    }
    struct range list = {statement_start(keyword), end};
    if (list.first > keyword)
        return;
    struct token *first_end = item_end((struct range){keyword, end});
    const bool is_ub = is_ub_type((struct range){list.first, first_end - 1});
    for (list.first = keyword; list.first < list.end; list.first = item_end(list) + 1) {
        struct token *name = item_end(list) - 1;
        while (is(name, "]"))
            name = step_back(name);
        name -= is(name, ")") && is(name->partner + 1, "*"); /* a pointer to an array */
        if (name->kind == TOKEN_WORD)
            remember((struct type_name){name, scope_end, is_ub, in_device,
                                        is_wide_integer((struct range){list.first, name})});
    }
}

static void read_template_parameters(struct token *keyword)
{
    struct token *closing = is(keyword + 1, "<") ? closing_angle(keyword + 1) : NULL;
    if (closing == NULL)
        return;
    struct token *end = closing;
    while (end->kind != TOKEN_EDGE && !is(end, "; { ) ] }"))
        end = step(end);
    for (struct range list = {keyword + 2, closing}; list.first < list.end;
         list.first = item_end(list) + 1)
        if (is(list.first, "typename class") && is(list.first + 2, ", > ="))
            remember((struct type_name){list.first + 1, is(end, "{") ? end->partner : end, false,
                                        true, false});
}

/* C++ would take Box<__ubuf__ T *> and Box<__gm__ T *> for one type. */
static void check_not_template_argument(struct token *token)
{
    for (struct token *at = token - 1; at->kind != TOKEN_EDGE && !is(at, "; { } ( [");
         at = step_back(at))
        if (is(at, "<") && at[-1].kind == TOKEN_WORD && !is(at - 1, NAMED_CASTS) &&
            closing_angle(at) != NULL && closing_angle(at) > token)
            refuse(token,
                   "a __ubuf__ type cannot be a template's argument here; pass the element's "
                   "type, and write __ubuf__ inside the template");
}

void translate_types(struct token *token, bool in_device)
{
    if (token->in_system_header && !in_device) {
        if (is(token, "__ubuf__") && is(statement_start(token), "typedef using"))
            read_alias(statement_start(token), false);
    } else if (is(token, "(")) {
        translate_c_cast(token, in_device);
    } else if (token->kind != TOKEN_WORD) {
        return;
    } else if (is(token, "typedef using")) {
        read_alias(token, in_device);
    } else if (is(token, "template")) {
        read_template_parameters(token);
    } else if (is(token, "reinterpret_cast") && is(token + 1, "<")) {
        struct token *closing = closing_angle(token + 1);
        if (closing != NULL && is(closing + 1, "("))
            wrap_operand(closing + 1,
                         helper_for("operand", (struct range){token + 2, closing}, in_device));
    } else if (is(token, "__ubuf__") || (is(token + 1, "> , *") && look_up(token) == TARGET_UB)) {
        check_not_template_argument(token);
    } else {
        translate_functional_cast(token, in_device);
    }
}
