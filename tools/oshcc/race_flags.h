/* -fsanitize=shmem: ThreadSanitizer's instrumentation, with our runtime in the place of its own. */
#ifndef OSHCC_RACE_FLAGS_H
#define OSHCC_RACE_FLAGS_H

#include "wrapper.h"

/* Ends the program if the arguments ask for the checker and for something that rules it out. */
bool asks_for_race_checker(const char *const *arguments);

/* An argument as the compiler is to get it; NULL if nothing is left of it. */
const char *without_race_checker(const char *word);

/* Both go before the user's arguments. `compiler` is the command that starts it. */
void add_race_compile_flags(struct command_line *command, const struct command_line *compiler,
                            const char *root);
void add_race_link_flags(struct command_line *command);

#endif
