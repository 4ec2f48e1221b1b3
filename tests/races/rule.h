/* A rule is a small program that races, and its twin, which differs by what MEND holds. */
#ifndef TESTS_RACES_RULE_H
#define TESTS_RACES_RULE_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct rule {
    const char *name;
    void (*body)(void);
    const char *report; /* a pattern that a line of the one report matches */
};

static bool mended;

#define MEND(...)                                                                                  \
    do {                                                                                           \
        if (mended) {                                                                              \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* The report must name exactly the lines that have this. */
#define RACES(...)                                                                                 \
    do {                                                                                           \
        printf("line %d\n", __LINE__);                                                             \
        __VA_ARGS__;                                                                               \
    } while (0)

/* The rule that `NAME racy` or `NAME mended` asks for. With no arguments it lists all, and is NULL.
 */
static inline const struct rule *choose_rule(const struct rule *rules, int argc, char **argv)
{
    for (; rules->name != NULL; rules++)
        if (argc != 3) {
            printf("%s %s\n", rules->name, rules->report);
        } else if (strcmp(argv[1], rules->name) == 0) {
            mended = strcmp(argv[2], "mended") == 0;
            return rules;
        }
    return NULL;
}

#endif
