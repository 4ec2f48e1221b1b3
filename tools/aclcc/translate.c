#include "translate.h"

#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

/* kernel_operator.h holds the last. */
#define KEYWORDS "__global__ __aicore__ __gm__ __ubuf__ __vector__ __host_aicore__ __ascendc__"

#define CUBE_WORDS "__cube__ __cbuf__ __ca__ __cb__ __cc__"
#define SIMT_WORDS "__simt_vf__ __simt_callee__ asc_vf_call asc_syncthreads"

/* bisheng takes `attribute((...))` for `__attribute__((...))`. */
static bool is_short_attribute(const struct token *token)
{
    return is(token, "attribute") && is(token + 1, "(") && is(token + 2, "(") &&
           token[2].partner + 1 == token[1].partner && !is(token - 1, ". -> ::");
}

/* Kernels define `inline` to add always_inline, which would also hit `inline namespace` and
 * recursive functions in the headers that follow. It changes no result. */
static bool is_inlining_hint(const struct token *token)
{
    return is_short_attribute(token) && is(token + 3, "always_inline __always_inline__") &&
           is(token + 4, ")");
}

/* Text that does not even have these words is left to the compiler, whatever is wrong with it. */
static bool may_be_ascendc(const char *text, size_t size)
{
    static const char *const signs[] = {"__global__", "aicore__",    "__gm__",     "__ubuf__",
                                        "<<<",        "__ascendc__", " attribute", "__simt_"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (memmem(text, size, signs[i], strlen(signs[i])) != NULL)
            return true;
    return false;
}

bool is_ascendc(const char *text, size_t size)
{
    if (!may_be_ascendc(text, size))
        return false;
    const struct range tokens = read_tokens(text, size);
    const struct token *token = tokens.first;
    while (token < tokens.end && !is(token, KEYWORDS " " SIMT_WORDS) && !starts_launch(token) &&
           !is_inlining_hint(token))
        token++;
    const bool found = token < tokens.end;
    free_tokens(tokens);
    return found;
}

bool opens_namespace(const struct token *brace)
{
    const struct token *token = brace - 1;
    if (token->kind == TOKEN_LITERAL)
        return is(token - 1, "extern");
    while ((token->kind == TOKEN_WORD || is(token, "::")) && !is(token, "namespace"))
        token--;
    return is(brace, "{") && is(token, "namespace");
}

static void translate_word(struct token *token)
{
    if (is(token, CUBE_WORDS))
        refuse(token, "%.*s needs the cube unit, which isomem does not have", TEXT(token));
    if (is(token, SIMT_WORDS) || (is(token, "simt Simt") && is(token + 1, "::")))
        refuse(token, "%.*s needs SIMT, which isomem does not have", TEXT(token));
    if (is(token, KEYWORDS))
        erase((struct range){token, token + 1});
    else if (is_inlining_hint(token))
        erase((struct range){token, step(token + 1)});
    else if (is_short_attribute(token)) {
        insert_before(token, format_text("__"));
        insert_after(token, format_text("__"));
    } else
        translate_core_ratio(token);
}

/* The one call whose result has another type in a kernel than on the host. */
static void translate_device_name(struct token *token)
{
    if (!is(token, "aclshmemx_instance_ctx_get"))
        return;
    erase((struct range){token, token + 1});
    insert_after(token, format_text("isomem_instance_id"));
}

void translate(const char *text, size_t size, unsigned default_ratio, FILE *output)
{
    const struct range tokens = read_tokens(text, size);
    for (struct token *token = tokens.first; token < tokens.end; token++)
        if (token->kind == TOKEN_WORD)
            translate_word(token);

    const struct token *device_end = tokens.first;
    for (struct token *token = tokens.first; token < tokens.end; token++) {
        if (token >= device_end && is(token, "__global__ __aicore__ __host_aicore__")) {
            const struct function function = read_function(token);
            device_end = function.end;
            if (find_outside_brackets((struct range){token, function.end}, "__global__") != NULL)
                translate_kernel(&function, default_ratio);
            else
                translate_overload(&function);
        }
        if (token < device_end)
            translate_device_name(token);
        translate_types(token, token < device_end);
    }
    guard_overloads();

    for (struct token *token = tokens.first; token < tokens.end; token++)
        if (starts_launch(token))
            translate_launch(tokens, token);
    write_tokens(tokens, output);
    forget_kernels();
    forget_overloads();
    forget_types();
    free_tokens(tokens);
}
