/* From the command line to the list of points to measure. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

#define REFUSE(plan, ...) (snprintf((plan)->error, sizeof(plan)->error, __VA_ARGS__), false)

void bench_plan_init(struct bench_plan *plan)
{
    plan->seconds = 0.1;
    plan->step = 2;
    plan->count = 0;
}

bool bench_plan_set_seconds(struct bench_plan *plan, const char *text)
{
    char *end;
    plan->seconds = strtod(text, &end);
    return (*end == '\0' && plan->seconds > 0 && plan->seconds <= 3600) ||
           REFUSE(plan, "--seconds is \"%s\", but takes a number above 0 and up to 3600", text);
}

bool bench_plan_set_step(struct bench_plan *plan, const char *text)
{
    char *end;
    plan->step = strtoul(text, &end, 10);
    return (*end == '\0' && plan->step >= 2 && plan->step <= 1024) ||
           REFUSE(plan, "--step is \"%s\", but takes a whole number from 2 to 1024", text);
}

static const struct bench_case *find_case(const char *name, size_t length)
{
    for (const struct bench_case *const *table = library_cases; *table != NULL; table++)
        for (const struct bench_case *what = *table; what->name != NULL; what++)
            if (strlen(what->name) == length && strncmp(what->name, name, length) == 0)
                return what;
    return NULL;
}

/* Reads a number with an optional K or M, and moves past it. */
static bool read_size(const char **text, size_t *size)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    const unsigned long long number = strtoull(*text, &end, 10);
    const int suffix = toupper((unsigned char)*end);
    const size_t unit = suffix == 'K' ? BENCH_KIB : suffix == 'M' ? BENCH_MIB : 1;
    *text = unit == 1 ? end : end + 1;
    *size = (size_t)number * unit;
    return number <= SIZE_MAX / unit;
}

static bool add_point(struct bench_plan *plan, const struct bench_case *what, size_t size)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->points[i].what == what && plan->points[i].size == size)
            return true;
    if (plan->count == BENCH_MAX_POINTS)
        return REFUSE(plan, "one run measures at most %d points", BENCH_MAX_POINTS);
    plan->points[plan->count++] = (struct bench_point){.what = what, .size = size};
    return true;
}

static bool add_range(struct bench_plan *plan, const struct bench_case *what, size_t low,
                      size_t high)
{
    for (size_t size = low; size < high; size *= plan->step)
        if (!add_point(plan, what, size))
            return false;
    return add_point(plan, what, high);
}

static bool add_sizes(struct bench_plan *plan, const struct bench_case *what, const char *sizes)
{
    const char *text = sizes;
    do {
        size_t low = 0;
        bool valid = read_size(&text, &low);
        size_t high = low;
        if (valid && *text == '-') {
            text++;
            valid = read_size(&text, &high);
        }
        if (!valid || low > high || (*text != ',' && *text != '\0'))
            return REFUSE(plan, "cannot read the sizes \"%s\"; write them as in %s:8,4K-1M", sizes,
                          what->name);
        if (low < what->least || high > what->most ||
            (!what->counts_threads && (low | high) % sizeof(uint64_t) != 0))
            return REFUSE(plan, "%s takes %zu to %zu %s, not \"%s\"", what->name, what->least,
                          what->most, what->counts_threads ? "threads" : "bytes in multiples of 8",
                          sizes);
        if (!add_range(plan, what, low, high))
            return false;
    } while (*text++ == ',');
    return true;
}

bool bench_plan_add(struct bench_plan *plan, const char *request)
{
    const size_t length = strcspn(request, ":");
    const struct bench_case *what = find_case(request, length);
    if (what == NULL)
        return REFUSE(plan, "there is no case \"%.*s\"; --list shows them", (int)length, request);
    if (request[length] == '\0')
        return what->usual != 0 ? add_point(plan, what, what->usual)
                                : add_range(plan, what, what->least, what->most);
    if (what->most == 0)
        return REFUSE(plan, "%s takes no size", what->name);
    return add_sizes(plan, what, request + length + 1);
}

bool bench_plan_needs_threads(const struct bench_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->points[i].what->counts_threads)
            return true;
    return false;
}

void bench_list_cases(FILE *out)
{
    for (const struct bench_case *const *table = library_cases; *table != NULL; table++)
        for (const struct bench_case *what = *table; what->name != NULL; what++)
            fprintf(out, "%-17s %s\n", what->name, what->summary);
}
