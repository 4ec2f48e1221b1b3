#include "launch.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "bootstrap/origin.h"

static void ignore(int level, const char *message)
{
    (void)level;
    (void)message;
}

enum tool_role tool_role(void)
{
    struct ism_settings settings;
    ism_log_set_sink(ignore);
    const enum ism_status status = ism_settings_parse(&settings, environ);
    ism_log_set_sink(NULL);
    if (status != ISM_OK)
        return TOOL_UNKNOWN;
    return ism_origin_of(&settings, NULL) == ISM_STARTED_ALONE ? TOOL_ALONE : TOOL_PE;
}

void tool_launch(int n_pes, char *const *arguments)
{
    char self[PATH_MAX];
    if (realpath("/proc/self/exe", self) == NULL) {
        ism_log_errno(errno, "cannot find this program through /proc/self/exe");
        return;
    }
    char oshrun[PATH_MAX + sizeof "/oshrun"];
    snprintf(oshrun, sizeof oshrun, "%.*s/oshrun", (int)(strrchr(self, '/') - self), self);
    char count[16];
    snprintf(count, sizeof count, "%d", n_pes);

    char *const head[] = {oshrun, "-n", count, self};
    size_t length = 0;
    while (arguments[length] != NULL)
        length++;
    char **command = malloc(sizeof head + (length + 1) * sizeof *command);
    if (command == NULL) {
        (void)ism_memory_error("a command line");
        return;
    }
    memcpy(command, head, sizeof head);
    memcpy(command + ISM_COUNT_OF(head), arguments, (length + 1) * sizeof *command);
    unsetenv("ISOMEM_NPES"); /* a 1 there would ask oshrun for separate jobs */
    execv(oshrun, command);
    ism_log_errno(errno, "cannot run %s, which belongs beside isomem", oshrun);
    free(command);
}
