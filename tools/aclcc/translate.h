/* From preprocessed AscendC to C++. What the result calls is in ascendc/compiler.h. */
#ifndef ACLCC_TRANSLATE_H
#define ACLCC_TRANSLATE_H

#include "tokens.h"

/* Whether the text has any of AscendC's keywords, or a launch. */
bool is_ascendc(const char *text, size_t size);

/* A kernel with no attribute has `default_ratio` vector cores in each block. */
void translate(const char *text, size_t size, unsigned default_ratio, FILE *output);

/* The rest is what the translation's parts share. Each sees the tokens in their order. */

struct parameter {
    struct range type;  /* the declaration, up to a default */
    struct token *end;  /* past the default */
    struct token *name; /* NULL if it has none */
    bool is_pack;
};

/* A function that is marked __aicore__ or __global__. */
struct function {
    struct token *start;
    struct range template_parameters; /* empty if it is no template */
    struct token *name;               /* NULL if aclcc cannot tell, as for an operator */
    struct range parameters;
    struct token *body; /* its opening brace; NULL in a declaration */
    struct token *end;  /* its closing brace, or the semicolon */
};

/* functions.c */
struct function read_function(struct token *keyword);
bool next_parameter(struct range *list, struct parameter *parameter);
char *forwarding_call(const struct function *function, const char *suffix, bool moves);
char *parameter_name(struct parameter *parameter, unsigned index);

/* launches.c */
bool starts_launch(const struct token *token);
void translate_launch(struct range tokens, struct token *opening);
void translate_kernel(const struct function *kernel, unsigned default_ratio);
void translate_core_ratio(struct token *token);
void forget_kernels(void);

/* casts.c. `in_device` is true inside a marked function. */
void translate_types(struct token *token, bool in_device);
bool is_ub_type(struct range type);
void forget_types(void);

/* overloads.c */
void translate_overload(const struct function *function);
void guard_overloads(void); /* after the last of them */
void forget_overloads(void);

/* Whether the brace opens a namespace or an extern "C". */
bool opens_namespace(const struct token *brace);

#endif
