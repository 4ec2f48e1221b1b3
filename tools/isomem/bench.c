/* isomem bench: the cases of bench/, with a table, CSV and a plot. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "commands.h"
#include "config.h"
#include "core/router.h"
#include "harness/library.h"
#include "launch.h"
#include "plot/plot.h"

static const char usage[] =
    "Usage: isomem bench [OPTION...] [CASE[:SIZES]...]\n\n"
    "Measures isomem and checks the results. It starts its own PEs on this host, unless a\n"
    "launcher has started it as one. Cases for two PEs run between PE 0 and the last PE.\n"
    "SIZES are sizes and ranges between commas, as in put:8,4K-1M. Without a case it measures\n"
    "the small operations, and puts, gets and all-reduce by size.\n\n"
    "  -n N          Start N PEs (2)\n"
    "  --list        Show the cases\n"
    "  --seconds S   Time for each case and size (0.1)\n"
    "  --step N      Factor between the sizes of a range (2)\n"
    "  --csv FILE    Write the results as CSV\n"
    "  --svg FILE    Plot latency and bandwidth by size\n"
    "  --quiet       Print no table\n";

static char *const usual_cases[] = {"p",      "g",   "add", "fetch_add", "pingpong",  "barrier",
                                    "malloc", "put", "get", "put_fresh", "allreduce", NULL};

struct output {
    const char *path; /* NULL if not wanted */
    FILE *file;       /* on PE 0 */
};

static struct {
    int n_pes; /* 0 if not given */
    bool quiet;
    struct output csv;
    struct output svg;
    struct bench_plan plan;
    struct plot_sample samples[2 * BENCH_MAX_POINTS];
    size_t n_samples;
} bench;

/* A lone point of a case without a bandwidth would only clutter the plot. */
static bool is_plotted(const struct bench_point *point)
{
    size_t sizes = 0;
    for (size_t i = 0; i < bench.plan.count; i++)
        sizes += bench.plan.points[i].what == point->what;
    return point->what->moves_size || (sizes > 1 && !point->what->counts_threads);
}

static bool can_plot(void)
{
    for (size_t i = 0; i < bench.plan.count; i++)
        if (is_plotted(&bench.plan.points[i]))
            return true;
    return false;
}

static bool set_n_pes(const char *text)
{
    char *end;
    const long number = strtol(text, &end, 10);
    bench.n_pes = *end == '\0' && number >= 2 && number <= ISM_MAX_PES ? (int)number : 0;
    return bench.n_pes != 0;
}

enum {
    PROCEED = -1
};

static int parse_cases(const char *command, char *const *requests)
{
    for (requests = *requests != NULL ? requests : usual_cases; *requests != NULL; requests++)
        if (!bench_plan_add(&bench.plan, *requests))
            return tool_usage_error(command, "%s", bench.plan.error);
    if (bench.svg.path != NULL && !can_plot())
        return tool_usage_error(command, "--svg needs a case with sizes to plot, such as put");
    return PROCEED;
}

/* Returns PROCEED or the exit status. */
static int parse(int argc, char **argv)
{
    static const struct option options[] = {
        {"list", no_argument, NULL, 'l'},       {"seconds", required_argument, NULL, 's'},
        {"step", required_argument, NULL, 'x'}, {"csv", required_argument, NULL, 'c'},
        {"svg", required_argument, NULL, 'g'},  {"quiet", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},       {0}};
    bench_plan_init(&bench.plan);
    for (int option; (option = getopt_long(argc, argv, ":hn:", options, NULL)) != -1;) {
        switch (option) {
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        case 'l':
            bench_list_cases(stdout);
            return EXIT_SUCCESS;
        case 'n':
            if (!set_n_pes(optarg))
                return tool_usage_error(argv[0], "-n is \"%s\", but takes 2 to %d PEs", optarg,
                                        ISM_MAX_PES);
            break;
        case 's':
        case 'x':
            if (!(option == 's' ? bench_plan_set_seconds : bench_plan_set_step)(&bench.plan,
                                                                                optarg))
                return tool_usage_error(argv[0], "%s", bench.plan.error);
            break;
        case 'c':
            bench.csv.path = optarg;
            break;
        case 'g':
            bench.svg.path = optarg;
            break;
        case 'q':
            bench.quiet = true;
            break;
        default:
            return tool_option_error(option, argv);
        }
    }
    return parse_cases(argv[0], argv + optind);
}

static bool open_output(struct output *output)
{
    if (output->path == NULL || (output->file = fopen(output->path, "we")) != NULL)
        return true;
    ism_log_errno(errno, "bench: cannot write %s", output->path);
    return false;
}

static bool close_output(struct output *output)
{
    if (output->file == NULL)
        return true;
    const bool failed_before = ferror(output->file) != 0;
    if (fclose(output->file) == 0 && !failed_before)
        return true;
    ism_log_errno(errno, "bench: cannot write %s", output->path);
    return false;
}

/* On PE 0. */
static bool can_begin(void)
{
    const int n_pes = library_n_pes();
    if (n_pes < 2) {
        ism_log(ISM_LOG_ERROR, "bench: the job has 1 PE; start at least 2");
        return false;
    }
    if (bench.n_pes != 0 && bench.n_pes != n_pes) {
        ism_log(ISM_LOG_ERROR, "bench: -n is %d, but the launcher started %d PEs; leave -n out",
                bench.n_pes, n_pes);
        return false;
    }
    return open_output(&bench.csv) && open_output(&bench.svg);
}

/* The way from PE 0 to the last PE, which the cases for two PEs take. */
static void describe_route(struct ism_job *job, struct ism_text *text)
{
    const int last = job->n_pes - 1;
    ism_text_add(text, "; to PE %d", last);
    if (ism_job_shares_host(job, last)) {
        ism_text_add(text, " through shared memory");
        return;
    }
    ism_text_add(text, " on %s over", ism_control_host(job->control, last));
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = ism_links(job, last, links);
    for (size_t i = 0; i < count; i++)
        ism_text_add(text, "%s %s (%s)", i > 0 ? "," : "", links[i].device,
                     links[i].rdma ? "RDMA" : "TCP");
}

static void describe_job(struct ism_text *text)
{
    struct ism_job *job = ism_job_current();
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    ism_text_add(text, "%d PEs on %d %shost%s; PE 0 on %s", job->n_pes, job->n_hosts,
                 job->settings.pes_per_host > 0 ? "simulated " : "", job->n_hosts == 1 ? "" : "s",
                 host);
    describe_route(job, text);
}

/* The table is printed as it is measured, and its first column is the progress. */
static void print_row(const struct bench_point *point, enum bench_outcome outcome)
{
    char size[32] = "";
    if (point->what->counts_threads)
        snprintf(size, sizeof size, "%zu", point->size);
    else if (point->size != 0)
        snprintf(size, sizeof size, "%s", plot_size_label((double)point->size).text);
    printf("%4td/%-4zu %-16s %9s", point - bench.plan.points + 1, bench.plan.count,
           point->what->name, size);
    if (outcome == BENCH_MEASURED) {
        const struct plot_label time = plot_time_label(point->nanoseconds);
        printf(" %*s", strstr(time.text, "µ") != NULL ? 11 : 10, time.text);
        if (point->what->moves_size)
            printf(" %11s", plot_rate_label((double)point->size / point->nanoseconds).text);
        putchar('\n');
    } else {
        printf("   %s\n", bench_outcome_text(outcome));
    }
    fflush(stdout);
}

static void add_sample(const struct bench_point *point, const char *panel, bool as_rate)
{
    bench.samples[bench.n_samples++] = (struct plot_sample){
        panel, as_rate, point->what->name, (double)point->size, point->nanoseconds};
}

static void record(const struct bench_point *point, enum bench_outcome outcome)
{
    if (!bench.quiet)
        print_row(point, outcome);
    if (bench_failed(outcome))
        ism_log(ISM_LOG_ERROR, "bench: %s:%zu %s", point->what->name, point->size,
                bench_outcome_text(outcome));
    if (outcome != BENCH_MEASURED)
        return;
    if (bench.csv.file != NULL)
        bench_print_csv_row(bench.csv.file, point, library_n_pes());
    if (is_plotted(point))
        add_sample(point, "Time per operation", false);
    if (point->what->moves_size)
        add_sample(point, "Bandwidth", true);
}

static bool measure(void)
{
    const bool reports = library_pe() == 0;
    char description[512];
    struct ism_text text = ism_text_over(description, sizeof description);
    if (reports)
        describe_job(&text);
    if (reports && !bench.quiet)
        printf("isomem " ISM_VERSION ": %s\n\n%9s %-16s %9s %10s %11s\n", description, "", "Case",
               "Size", "Time", "Bandwidth");
    if (bench.csv.file != NULL)
        bench_print_csv_head(bench.csv.file);

    bool succeeded = true;
    for (size_t i = 0; i < bench.plan.count; i++) {
        const enum bench_outcome outcome = bench_measure(&bench.plan.points[i], bench.plan.seconds);
        succeeded &= !bench_failed(outcome);
        if (reports)
            record(&bench.plan.points[i], outcome);
    }
    if (bench.svg.file != NULL)
        plot_write(bench.svg.file, "isomem " ISM_VERSION, description, bench.samples,
                   bench.n_samples);
    return succeeded;
}

int tool_bench(int argc, char **argv)
{
    const int status = parse(argc, argv);
    if (status != PROCEED)
        return status;
    if (tool_role() == TOOL_ALONE) {
        tool_launch(bench.n_pes != 0 ? bench.n_pes : 2, argv);
        return EXIT_FAILURE;
    }
    library_start(bench_plan_needs_threads(&bench.plan));
    const bool reports = library_pe() == 0;
    bool succeeded = library_max(reports && !can_begin()) == 0 && measure();
    succeeded &= close_output(&bench.csv);
    succeeded &= close_output(&bench.svg);
    library_finish();
    return succeeded || !reports ? EXIT_SUCCESS : EXIT_FAILURE;
}
