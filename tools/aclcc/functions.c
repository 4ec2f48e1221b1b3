/* The parts of a function's declaration, and a call that passes its parameters on. */
#include <stdlib.h>

#include "translate.h"
#include "wrapper.h"

#define TYPE_WORDS                                                                                 \
    "void bool char short int long float double signed unsigned auto wchar_t __int128 typename "   \
    "class"
#define QUALIFIERS "const volatile __restrict __restrict__ struct enum union typename"

/* Words whose brackets hold no parameters. */
#define NO_FUNCTION "__attribute__ attribute decltype __typeof__ alignas noexcept"

static void read_declarator(struct function *function)
{
    struct token *name = NULL;
    for (struct token *token = function->start; token < function->end; token = step(token)) {
        if (is(token, "operator { ="))
            return;
        if (is(token, "<")) {
            struct token *closing = closing_angle(token);
            if (closing == NULL)
                return;
            if (is(token - 1, "template"))
                function->template_parameters = (struct range){token + 1, closing};
            token = closing;
        } else if (is(token, "(") && name != NULL && !token->is_erased) {
            function->name = name;
            function->parameters = (struct range){token + 1, token->partner};
            return;
        } else {
            name = token->kind == TOKEN_WORD && !is(token, NO_FUNCTION) ? token : NULL;
        }
    }
}

struct function read_function(struct token *keyword)
{
    struct function function = {.start = statement_start(keyword)};
    struct token *token = keyword;
    /* A constructor's braces that go on with a comma or a brace initialise a member. */
    while (token->kind != TOKEN_EDGE && !is(token, "; ) ] }") &&
           !(is(token, "{") && !is(step(token), ", {")))
        token = step(token);
    function.body = is(token, "{") ? token : NULL;
    function.end = is(token, "{") ? token->partner : token;
    read_declarator(&function);
    if (function.parameters.first != NULL &&
        function.parameters.first + 1 == function.parameters.end &&
        is(function.parameters.first, "void"))
        function.parameters.first++;
    return function;
}

static struct token *find_name(struct range type)
{
    bool has_type = false;
    struct token *name = NULL;
    for (struct token *token = type.first; token < type.end; token = step(token)) {
        if (is(token, "<") && closing_angle(token) != NULL) {
            token = closing_angle(token);
        } else if (is(token, "(") && is(token + 1, "* &") && !is(token - 1, NO_FUNCTION)) {
            return token->partner[-1].kind == TOKEN_WORD ? token->partner - 1 : NULL;
        } else if (token->kind == TOKEN_WORD && !token->is_erased &&
                   !is(token, QUALIFIERS " __attribute__ attribute") && !is(token + 1, "::")) {
            name = has_type && !is(token, TYPE_WORDS) ? token : NULL;
            has_type = has_type || !is(token + 1, "<") || closing_angle(token + 1) == NULL ||
                       !is(closing_angle(token + 1) + 1, "::");
        }
    }
    return name;
}

bool next_parameter(struct range *list, struct parameter *parameter)
{
    if (list->first >= list->end)
        return false;
    struct token *end = item_end(*list);
    struct token *equals = find_outside_brackets((struct range){list->first, end}, "=");
    const struct range type = {list->first, equals != NULL ? equals : end};
    *parameter =
        (struct parameter){type, end, find_name(type), find_outside_brackets(type, "...") != NULL};
    list->first = end + 1;
    return true;
}

/* One that has no name gets one. */
char *parameter_name(struct parameter *parameter, unsigned index)
{
    if (parameter->name != NULL)
        return format_text("%.*s", TEXT(parameter->name));
    struct token *last = parameter->type.end - 1;
    if (is(last, ") ]"))
        refuse(last, "give this parameter a name");
    if (last->after == NULL)
        insert_after(last, format_text(" isomem_parameter_%u", index));
    return format_text("isomem_parameter_%u", index);
}

/* Up to the first without a name, which has a default or is deduced. */
static void append_template_arguments(char **call, struct range list)
{
    struct parameter parameter;
    const char *separator = "<";
    while (next_parameter(&list, &parameter)) {
        const struct token *last = parameter.type.end - 1;
        if (last == parameter.type.first || last->kind != TOKEN_WORD || is(last, TYPE_WORDS) ||
            is(last - 1, "::"))
            break;
        append(call, "%s%.*s%s", separator, TEXT(last), parameter.is_pack ? "..." : "");
        separator = ", ";
    }
    append(call, "%s", separator[0] == ',' ? ">" : "");
}

/* `suffix` lengthens the function's name. With `moves` the arguments keep their kind of reference.
 */
char *forwarding_call(const struct function *function, const char *suffix, bool moves)
{
    char *specialization =
        text_of((struct range){function->name + 1, function->parameters.end->partner});
    char *call = format_text("%.*s%s%s", TEXT(function->name), suffix, specialization);
    free(specialization);
    append_template_arguments(&call, function->template_parameters);
    append(&call, "(");
    struct range list = function->parameters;
    struct parameter parameter;
    for (unsigned index = 0; next_parameter(&list, &parameter); index++) {
        char *name = parameter_name(&parameter, index);
        append(&call, "%s", index > 0 ? ", " : "");
        if (moves)
            append(&call, "static_cast<decltype(%s) &&>", name);
        append(&call, "(%s)%s", name, parameter.is_pack ? "..." : "");
        free(name);
    }
    append(&call, ")");
    return call;
}
