#include "tokens.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

static bool continues_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static const char *past_quoted(const char *at)
{
    const char quote = *at++;
    while (*at != quote && *at != '\n' && *at != '\0')
        at += at[0] == '\\' && at[1] != '\0' ? 2 : 1;
    return *at == quote ? at + 1 : at;
}

/* `at` is the quote of R"delimiter(...)delimiter". */
static const char *past_raw_string(const char *at, const char *end)
{
    char *closing = format_text(")%.*s\"", (int)strcspn(at + 1, "(\n"), at + 1);
    const char *found = memmem(at, (size_t)(end - at), closing, strlen(closing));
    const char *past = found != NULL ? found + strlen(closing) : end;
    free(closing);
    return past;
}

static const char *past_number(const char *at)
{
    while (continues_word(*at) || *at == '.' || (*at == '\'' && continues_word(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1]) != NULL))
        at++;
    return at;
}

static void read_token(struct token *token, const char *end)
{
    const char *at = token->text;
    token->kind = TOKEN_LITERAL;
    if (isdigit((unsigned char)at[*at == '.'])) {
        at = past_number(at);
    } else if (*at == '"' || *at == '\'') {
        at = past_quoted(at);
    } else if (continues_word(*at)) {
        while (continues_word(*at))
            at++;
        token->length = (size_t)(at - token->text);
        if (*at == '"' && is(token, "R LR uR UR u8R"))
            at = past_raw_string(at, end);
        else
            token->kind = TOKEN_WORD;
    } else {
        token->kind = TOKEN_MARK;
        at += strncmp(at, "...", 3) == 0                               ? 3
              : strncmp(at, "::", 2) == 0 || strncmp(at, "->", 2) == 0 ? 2
                                                                       : 1;
    }
    token->length = (size_t)(at - token->text);
}

/* A line marker is `# line "file" flags`. Flags 1 and 2 enter and leave a file, and 3 with them
 * means a system header; 3 alone also marks what a system header's macro has expanded to. */
static void read_directive(const char *at, struct token *place)
{
    char *rest;
    const unsigned long line = strtoul(at + 1, &rest, 10);
    if (rest == at + 1 || strncmp(rest, " \"", 2) != 0)
        return;
    place->line = (unsigned)line - 1;
    place->file = rest + 2;
    const char *flags = past_quoted(rest + 1);
    if (flags[0] == ' ' && (flags[1] == '1' || flags[1] == '2'))
        place->in_system_header = strncmp(flags + 2, " 3", 2) == 0;
}

static bool is_bracket(const struct token *token, const char *brackets)
{
    return token->kind == TOKEN_MARK && strchr(brackets, *token->text) != NULL;
}

static void pair_brackets(struct range tokens)
{
    struct token *open = NULL;
    for (struct token *token = tokens.first; token < tokens.end; token++) {
        if (is_bracket(token, ")]}")) {
            if (open == NULL || strchr("()[]{}", *open->text)[1] != *token->text)
                refuse(token, "this '%c' closes no bracket of its kind", *token->text);
            token->partner = open;
            open->partner = token;
            open = open->parent;
        }
        token->parent = open;
        if (is_bracket(token, "([{"))
            open = token;
    }
    if (open != NULL)
        refuse(open, "this '%c' is never closed", *open->text);
}

struct range read_tokens(const char *text, size_t size)
{
    const char *end = text + size;
    struct token place = {.text = text, .line = 1, .file = &"\"\""[1]};
    size_t count = 1, capacity = 1024;
    struct token *tokens = resize(NULL, capacity, sizeof *tokens);
    tokens[0] = place;
    for (const char *at = text, *next; at < end; at = next) {
        if (*at == '#' && (at == text || at[-1] == '\n')) {
            read_directive(at, &place);
            next = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '/') {
            next = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            next = strstr(at + 2, "*/");
            next = next != NULL ? next + 2 : end;
        } else if (isspace((unsigned char)*at) || *at == '\0') {
            next = at + 1;
        } else {
            if (count + 2 > capacity)
                tokens = resize(tokens, capacity *= 2, sizeof *tokens);
            tokens[count] = place;
            tokens[count].text = at;
            read_token(&tokens[count], end);
            next = at + tokens[count++].length;
        }
        for (; at < next; at++)
            place.line += *at == '\n';
    }
    tokens[count] = place;
    tokens[count].text = end;
    const struct range range = {tokens + 1, tokens + count};
    pair_brackets(range);
    return range;
}

void write_tokens(struct range tokens, FILE *output)
{
    const char *written = tokens.first[-1].text;
    for (const struct token *token = tokens.first; token < tokens.end; token++) {
        if (token->before == NULL && token->after == NULL && !token->is_erased)
            continue;
        fwrite(written, 1, (size_t)(token->text - written), output);
        fputs(token->before != NULL ? token->before : "", output);
        for (size_t i = 0; i < token->length; i++) /* spaces keep the later columns */
            putc(token->is_erased && token->text[i] != '\n' ? ' ' : token->text[i], output);
        fputs(token->after != NULL ? token->after : "", output);
        written = token->text + token->length;
    }
    fwrite(written, 1, (size_t)(tokens.end->text - written), output);
}

void free_tokens(struct range tokens)
{
    erase(tokens);
    free(tokens.first - 1);
}

bool is(const struct token *token, const char *words)
{
    while (*words != '\0') {
        const size_t length = (size_t)(strchrnul(words, ' ') - words);
        if (length == token->length && memcmp(words, token->text, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool same_text(const struct token *a, const struct token *b)
{
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

struct token *find_outside_brackets(struct range range, const char *words)
{
    for (struct token *token = range.first; token < range.end; token = step(token))
        if (is(token, words))
            return token;
    return NULL;
}

bool is_name(const struct token *token)
{
    return token->kind == TOKEN_WORD && !is(token, "return else do case throw and or not");
}

struct token *step(struct token *token)
{
    return (is_bracket(token, "([{") ? token->partner : token) + 1;
}

struct token *step_back(struct token *token)
{
    return (is_bracket(token, ")]}") ? token->partner : token) - 1;
}

static bool bounds_list(const struct token *token, const char *brackets)
{
    return token->kind == TOKEN_EDGE || is(token, ";") || is_bracket(token, brackets);
}

struct token *closing_angle(struct token *opening)
{
    unsigned depth = 0;
    for (struct token *token = opening; !bounds_list(token, ")]}"); token = step(token))
        if (is(token, "<") && (token == opening || token[-1].kind == TOKEN_WORD) &&
            !is(token + 1, "< ="))
            depth++;
        else if (is(token, ">") && depth > 0 && --depth == 0)
            return token;
    return NULL;
}

struct token *opening_angle(struct token *closing)
{
    for (struct token *token = closing; !bounds_list(token, "([{"); token = step_back(token))
        if (is(token, "<") && closing_angle(token) == closing)
            return token;
    return NULL;
}

struct token *statement_start(struct token *token)
{
    while (token->parent != NULL && !is(token->parent, "{"))
        token = token->parent;
    struct token *before = token - 1;
    while (before->kind != TOKEN_EDGE && !is(before, "; { }") &&
           !(is(before, ":") && is(before - 1, "public protected private")))
        before = step_back(before);
    return before + 1;
}

struct token *item_end(struct range list)
{
    struct token *token = list.first;
    while (token < list.end && !is(token, ",")) {
        struct token *closing = is(token, "<") ? closing_angle(token) : NULL;
        token = closing != NULL && closing < list.end ? closing + 1 : step(token);
    }
    return token;
}

void append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *addition = format_text_va(format, arguments);
    va_end(arguments);
    char *joined = format_text("%s%s", *text != NULL ? *text : "", addition);
    free(addition);
    free(*text);
    *text = joined;
}

void insert_before(struct token *token, char *text)
{
    append(&text, "%s", token->before != NULL ? token->before : "");
    free(token->before);
    token->before = text;
}

void insert_after(struct token *token, char *text)
{
    append(&token->after, "%s", text);
    free(text);
}

void erase(struct range range)
{
    for (struct token *token = range.first; token < range.end; token++) {
        free(token->before);
        free(token->after);
        token->before = token->after = NULL;
        token->is_erased = true;
    }
}

char *text_of(struct range range)
{
    char *text = format_text("%s", "");
    for (const struct token *token = range.first; token < range.end; token++) {
        const bool touches_next = token->text + token->length == token[1].text;
        append(&text, "%s%.*s%s%s", token->before != NULL ? token->before : "",
               token->is_erased ? 0 : (int)token->length, token->text,
               token->after != NULL ? token->after : "", touches_next ? "" : " ");
    }
    return text;
}

void refuse(const struct token *token, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = format_text_va(format, arguments);
    va_end(arguments);
    const int name_length = (int)(past_quoted(token->file - 1) - token->file) - 1;
    fprintf(stderr, "%.*s:%u: error: aclcc: %s\n", name_length, token->file, token->line, message);
    free(message);
    exit(EXIT_FAILURE);
}
