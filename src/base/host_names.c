#include "base/host_names.h"

#include <ctype.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/thread.h"

enum {
    RUNS_MAX = 8
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ism_host_names *listed;
static atomic_int n_spanning; /* listed jobs with names; only a hint, which spares the lock */

struct ism_host_name ism_own_host_name(void)
{
    struct ism_host_name name = {{0}};
    gethostname(name.text, sizeof name.text - 1);
    for (char *at = name.text; *at != '\0'; at++)
        if (*at <= ' ' || *at > '~' || strchr("\"\\,", *at) != NULL)
            *at = '?';
    return name;
}

const char *ism_host_name_of(const struct ism_host_names *hosts, int pe)
{
    return hosts->names != NULL ? hosts->names[hosts->host_of[pe]].text : hosts->own.text;
}

void ism_host_names_list(struct ism_host_names *hosts)
{
    pthread_mutex_lock(&lock);
    hosts->next = listed;
    listed = hosts;
    n_spanning += hosts->names != NULL;
    pthread_mutex_unlock(&lock);
}

void ism_host_names_unlist(const struct ism_host_names *hosts)
{
    pthread_mutex_lock(&lock);
    for (struct ism_host_names **at = &listed; *at != NULL; at = &(*at)->next) {
        if (*at == hosts) {
            *at = hosts->next;
            n_spanning -= hosts->names != NULL;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* NULL if there is no telling. */
static const char *host_in(const struct ism_host_names *hosts, long pe)
{
    if (hosts != NULL)
        return pe < hosts->n_pes ? ism_host_name_of(hosts, (int)pe) : NULL;
    const char *found = NULL;
    for (hosts = listed; hosts != NULL; hosts = hosts->next) {
        if (pe >= hosts->n_pes)
            continue;
        const char *name = ism_host_name_of(hosts, (int)pe);
        if (found != NULL && strcmp(found, name) != 0)
            return NULL;
        found = name;
    }
    return found;
}

/* The PEs that one line mentions, as runs of numbers on one host. */
struct mentions {
    const struct ism_host_names *hosts;
    bool as_ranks;
    bool overflows;
    size_t count;
    struct run {
        const char *host;
        long first;
        long last;
    } runs[RUNS_MAX];
};

static void mention(struct mentions *mentions, long pe, const char *host)
{
    for (struct run *run = mentions->runs; run < mentions->runs + mentions->count; run++) {
        if (pe >= run->first && pe <= run->last + 1 && strcmp(run->host, host) == 0) {
            run->last += pe > run->last;
            return;
        }
    }
    if (mentions->count < RUNS_MAX)
        mentions->runs[mentions->count++] = (struct run){host, pe, pe};
    else
        mentions->overflows = true;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void read_numbers(struct mentions *mentions, const char *at, bool is_list)
{
    while (isdigit((unsigned char)*at)) {
        char *end;
        const long first = strtol(at, &end, 10);
        const long last = is_list && end[0] == '-' ? strtol(end + 1, &end, 10) : first;
        /* These tell which numbers there are, perhaps in a team's numbering. */
        if (starts_with(end, " is out of range") || starts_with(end, "..") ||
            (is_list && starts_with(end, " to ")))
            return;
        for (long pe = first; pe <= last && pe <= SHRT_MAX; pe++) {
            const char *host = host_in(mentions->hosts, pe);
            if (host != NULL)
                mention(mentions, pe, host);
        }
        if (!is_list || !starts_with(end, ", "))
            return;
        at = end + 2;
    }
}

static void read_line(struct mentions *mentions, const char *line, const char *end)
{
    static const struct {
        const char *word;
        bool is_list;
    } words[] = {{"PE ", false}, {"PEs ", true}, {"rank ", false}, {"ranks ", true}};
    for (const char *at = line; at < end; at++) {
        if (at > line && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
            continue;
        for (size_t i = 0; i < ISM_COUNT_OF(words); i++) {
            if (!starts_with(at, words[i].word))
                continue;
            const size_t before = mentions->count;
            read_numbers(mentions, at + strlen(words[i].word), words[i].is_list);
            mentions->as_ranks |= *at == 'r' && mentions->count > before;
        }
    }
}

static void add_mentions(struct ism_text *text, const struct mentions *mentions)
{
    const char *word = mentions->as_ranks ? "rank" : "PE";
    for (size_t i = 0; i < mentions->count; i++) {
        const struct run *run = &mentions->runs[i];
        ism_text_add(text, "%s%s: %s", i == 0 ? " [" : "; ", run->host, word);
        if (run->first == run->last)
            ism_text_add(text, " %ld", run->first);
        else
            ism_text_add(text, "s %ld-%ld", run->first, run->last);
    }
    if (mentions->count > 0)
        ism_text_add(text, mentions->overflows ? "; and more]" : "]");
}

static void add_lines(struct ism_text *text, const char *line, const struct ism_host_names *hosts)
{
    for (const char *end = line; *end != '\0'; line = end + 1) {
        end = line + strcspn(line, "\n");
        struct mentions mentions = {.hosts = hosts};
        if (end > line && end[-1] != ']') /* else it has been here before */
            read_line(&mentions, line, end);
        ism_text_add(text, "%.*s", (int)(end - line), line);
        add_mentions(text, &mentions);
        ism_text_add(text, "%.1s", end);
    }
}

void ism_add_with_host_names(struct ism_text *text, const char *message,
                             const struct ism_host_names *hosts)
{
    if (hosts != NULL && hosts->names != NULL) {
        add_lines(text, message, hosts);
    } else if (hosts == NULL && n_spanning > 0 &&
               ism_lock_within(&lock, 100 * ISM_MILLISECOND)) { /* a signal handler may log */
        add_lines(text, message, NULL);
        pthread_mutex_unlock(&lock);
    } else {
        ism_text_add(text, "%s", message);
    }
}
