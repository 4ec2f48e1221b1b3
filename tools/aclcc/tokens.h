/* Preprocessed C++ as tokens, and edits to them. An edit never adds or removes a line, so the
 * preprocessor's line markers stay true. */
#ifndef ACLCC_TOKENS_H
#define ACLCC_TOKENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum token_kind {
    TOKEN_EDGE, /* one lies before the first token, and one after the last */
    TOKEN_WORD,
    TOKEN_LITERAL,
    TOKEN_MARK /* one character, or :: -> ... */
};

struct token {
    const char *text;
    size_t length;
    enum token_kind kind;
    bool in_system_header;
    bool is_erased;
    unsigned line;
    const char *file;      /* in a line marker, after the opening quote */
    struct token *partner; /* of a round, square or curly bracket; else NULL */
    struct token *parent;  /* the bracket that encloses it, or NULL */
    char *before;          /* inserted text, or NULL */
    char *after;
};

/* From `first` up to, but without, `end`. */
struct range {
    struct token *first;
    struct token *end;
};

/* The tokens point into `text`, which ends in a NUL. Brackets that do not pair are refused. */
struct range read_tokens(const char *text, size_t size);
void write_tokens(struct range tokens, FILE *output);
void free_tokens(struct range tokens);

/* `words` are separated by spaces. */
bool is(const struct token *token, const char *words);
bool same_text(const struct token *a, const struct token *b);
struct token *find_outside_brackets(struct range range, const char *words); /* or NULL */

/* A word that no keyword of an expression, such as `return`, could be. */
bool is_name(const struct token *token);

/* The next and the previous token, past the brackets that this one opens or closes. */
struct token *step(struct token *token);
struct token *step_back(struct token *token);

/* The other end of a template's arguments, or NULL. */
struct token *closing_angle(struct token *opening);
struct token *opening_angle(struct token *closing);

/* The first token of the declaration or statement, and the comma or end that ends a list's item. */
struct token *statement_start(struct token *token);
struct token *item_end(struct range list);

/* The insertions take over `text`. A later one lies farther from the token. */
void insert_before(struct token *token, char *text);
void insert_after(struct token *token, char *text);
void erase(struct range range);

/* The range as edited so far, on one line. The caller frees it. */
char *text_of(struct range range);

/* Adds to `*text`, which starts as NULL. */
__attribute__((format(printf, 2, 3))) void append(char **text, const char *format, ...);

/* Prints an error at the token's line, and ends the program. */
__attribute__((format(printf, 2, 3))) _Noreturn void refuse(const struct token *token,
                                                            const char *format, ...);

/* For a format's "%.*s". */
#define TEXT(token) (int)(token)->length, (token)->text

#endif
