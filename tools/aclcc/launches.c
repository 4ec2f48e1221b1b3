/* Kernels and their launches.
 *
 * `k<<<blocks, l2, stream>>>(arguments)` becomes `(Launch(blocks, l2, stream), k(arguments))`, so
 * the arguments convert as in any call. A kernel starts with a line that, on the host, queues a
 * call of itself with copies of its parameters. So only its definition needs to know its cores. */
#include <stdlib.h>

#include "translate.h"
#include "wrapper.h"

static struct kernel {
    const struct token *name;
    unsigned ratio; /* vector cores in a block; 0 if this declaration does not say */
} * kernels;
static size_t n_kernels;

void forget_kernels(void)
{
    free(kernels);
    kernels = NULL;
    n_kernels = 0;
}

static bool is_ratio_attribute(const struct token *token)
{
    const struct token *parent = token->parent;
    return is(token, "core_ratio") && parent != NULL && parent->parent == parent - 1 &&
           (is(parent, "[") || is(parent - 2, "__attribute__"));
}

/* What the token says about a kernel's cores, or 0. */
static unsigned ratio_at(const struct token *token)
{
    if (is(token, "__vector__"))
        return 1;
    if (token->kind != TOKEN_WORD || !is(token + 1, "("))
        return 0;
    if (is(token, "KERNEL_TASK_TYPE_DEFAULT")) {
        if (is(token + 2, "KERNEL_TYPE_AIV_ONLY KERNEL_TYPE_MIX_AIV_1_0 KERNEL_TYPE_MIX_AIC_1_1"))
            return 1;
        if (is(token + 2, "KERNEL_TYPE_MIX_AIC_1_2"))
            return 2;
        refuse(token, "%.*s has no vector core, and isomem has no cube unit", TEXT(token + 2));
    }
    if (!is(token, "__mix__") && !is_ratio_attribute(token))
        return 0;
    const bool is_plain = token[1].partner == token + 5 && is(token + 2, "0 1");
    if (is_plain && is(token + 4, "0"))
        refuse(token, "this kernel runs on the cube unit alone, which isomem does not have");
    if (!is_plain || !is(token + 4, is(token + 2, "0") ? "1" : "1 2"))
        refuse(token, "write the ratio of cores as (0, 1), (1, 1) or (1, 2)");
    return is(token + 4, "2") ? 2 : 1;
}

void translate_core_ratio(struct token *token)
{
    if (ratio_at(token) == 0)
        return;
    struct range attribute = {is(token - 1, "::") ? token - 2 : token, step(token + 1)};
    if (is(attribute.first - 1, "[") && is(attribute.end, "]"))
        attribute = (struct range){attribute.first - 2, attribute.end + 2};
    erase(attribute);
}

void translate_kernel(const struct function *kernel, unsigned default_ratio)
{
    if (kernel->name == NULL)
        refuse(kernel->start, "cannot find the name and the parameters of this kernel");
    unsigned ratio = 0;
    for (const struct token *token = kernel->start; token < kernel->end && ratio == 0; token++)
        ratio = ratio_at(token);
    for (size_t i = 0; i < n_kernels && ratio == 0; i++)
        ratio = same_text(kernels[i].name, kernel->name) ? kernels[i].ratio : 0;
    kernels = resize(kernels, n_kernels + 1, sizeof *kernels);
    kernels[n_kernels++] = (struct kernel){kernel->name, kernel->body == NULL ? ratio : 0};
    if (kernel->body == NULL)
        return;
    char *call = forwarding_call(kernel, "", false);
    insert_after(kernel->body,
                 format_text(" if (!isomem_in_kernel()) { return ::isomem::launch<%u>(__func__, "
                             "[=] { %s; }); }",
                             ratio != 0 ? ratio : default_ratio, call));
    free(call);
}

bool starts_launch(const struct token *token)
{
    return is(token, "<") && is(token + 1, "<") && is(token + 2, "<") &&
           token->text + 1 == token[1].text && !is(token - 1, "operator <");
}

/* The first token of the name or postfix expression that ends at `last`. */
static struct token *callee_start(struct token *last)
{
    struct token *token = last;
    for (;;) {
        if (is(token, "]") || (is(token, ")") && is_name(token->partner - 1) &&
                               !is(token->partner - 1, "if while for constexpr"))) {
            token = token->partner - 1;
            continue;
        }
        if (is(token, ")"))
            return token->partner;
        if (is(token, ">") && opening_angle(token) != NULL)
            token = opening_angle(token) - 1;
        if (!is_name(token))
            refuse(last, "cannot find the kernel that is launched here");
        token -= is(token - 1, "template");
        if (!is(token - 1, ":: . ->"))
            return token;
        if (is(token - 1, "::") && !is_name(token - 2) && !is(token - 2, ">"))
            return token - 1;
        token -= 2;
    }
}

/* An ordinary function would simply run on the host. */
static void check_is_kernel(struct range tokens, const struct token *name)
{
    for (size_t i = 0; i < n_kernels; i++)
        if (same_text(kernels[i].name, name))
            return;
    for (const struct token *token = tokens.first; token < name; token++)
        if (same_text(token, name) && is(token + 1, "(") && is(token - 1, "void") &&
            !token->in_system_header && (token->parent == NULL || opens_namespace(token->parent)))
            refuse(name, "%.*s is not a kernel; declare it __global__ __aicore__", TEXT(name));
}

void translate_launch(struct range tokens, struct token *opening)
{
    struct token *closing = opening + 3;
    for (unsigned commas = 0; commas < 2 || !is(closing, ">") || !is(closing + 1, ">") ||
                              !is(closing + 2, ">") || !is(closing + 3, "(");
         closing = step(closing)) {
        if (closing->kind == TOKEN_EDGE || is(closing, "; ) ] }"))
            refuse(opening, "a launch has the form kernel<<<blocks, nullptr, stream>>>(arguments)");
        commas += is(closing, ",");
    }
    const struct range callee = {callee_start(opening - 1), opening};
    const struct token *name = is(opening - 1, ">") ? opening_angle(opening - 1) - 1 : opening - 1;
    if (name->kind == TOKEN_WORD && !is(name - 1, ". ->"))
        check_is_kernel(tokens, name);

    char *kernel = text_of(callee);
    erase((struct range){callee.first, opening + 3});
    erase((struct range){closing, closing + 3});
    insert_after(opening, format_text("(::isomem::Launch("));
    insert_after(closing, format_text("), %s", kernel));
    insert_after(closing[3].partner, format_text(")"));
    free(kernel);
}
