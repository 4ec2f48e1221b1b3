/* isomem doctor: checks this host, or as a job each of its hosts and the links between them. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../commands.h"
#include "../launch.h"
#include "base/log.h"
#include "checks.h"
#include "diagnosis.h"
#include "link_test.h"
#include "matrix.h"

static const char usage[] =
    "Usage: isomem doctor [--json] [--no-self-test]\n\n"
    "Checks the settings, optional libraries, RDMA devices, limits, interfaces and ports of this\n"
    "host, and runs small jobs on it. Started as a job on several hosts, it checks each host and\n"
    "measures each link between each two. The exit status is 1 if it finds a problem.\n\n"
    "  --json           Print the report as JSON\n"
    "  --no-self-test   Run no jobs\n";

struct doctor_options {
    bool json;
    bool self_test;
};

static struct checkup checkup;

static struct host_report examine_host(const struct doctor_options *options,
                                       const struct ism_job *job)
{
    checkup.reach = job != NULL ? &job->reach : NULL;
    check_settings(&checkup);
    check_libraries(&checkup);
    check_interfaces(&checkup);
    if (job == NULL) /* which would hold its port itself */
        check_ports(&checkup);
    check_links(&checkup);
    check_rdma(&checkup);
    check_limits(&checkup);
    if (options->self_test)
        check_by_running(&checkup);
    struct host_report host = {.findings = checkup.findings};
    gethostname(host.name, sizeof host.name - 1);
    return host;
}

static void forget_host(struct host_report *host)
{
    free(host->findings.items);
    free(host->links);
}

static int conclude(const struct doctor_options *options, const struct report *report)
{
    if (options->json)
        report_print_json(report);
    else
        report_print_text(report);
    fflush(stdout);
    return report_count(report, SEVERITY_PROBLEM) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* With `failure`, explains why this PE's job did not start. */
static int examine_alone(const struct doctor_options *options, const char *failure)
{
    struct host_report host = examine_host(options, NULL);
    if (failure != NULL)
        findings_add(&host.findings, SEVERITY_PROBLEM, "job",
                     "mend what the messages and the other findings name, and start again",
                     "the job did not start: %s",
                     *failure != '\0' ? failure : "see the other hosts' reports");
    const int status = conclude(options, &(struct report){&host, 1});
    forget_host(&host);
    return status;
}

/* The reports travel through the bootstrap's store, which does not depend on the links. */
static enum ism_status publish(struct ism_control *boot, const struct host_report *own)
{
    enum ism_status status = ism_control_publish(boot, "doctor.host", own, sizeof *own);
    if (status == ISM_OK)
        status = ism_control_publish(boot, "doctor.findings", own->findings.items,
                                     own->findings.count * sizeof *own->findings.items);
    if (status == ISM_OK && own->n_links > 0)
        status = ism_control_publish(boot, "doctor.links", own->links,
                                     own->n_links * sizeof *own->links);
    return status;
}

static enum ism_status look_up(struct ism_control *boot, int pe, struct host_report *host)
{
    void *head = NULL;
    void *findings = NULL;
    void *links = NULL;
    size_t size;
    enum ism_status status = ism_control_lookup(boot, pe, "doctor.host", 0, &head, &size);
    if (status != ISM_OK)
        return status;
    memcpy(host, head, sizeof *host);
    free(head);
    status = ism_control_lookup(boot, pe, "doctor.findings", 0, &findings, &size);
    if (status == ISM_OK && host->n_links > 0)
        status = ism_control_lookup(boot, pe, "doctor.links", 0, &links, &size);
    host->findings.items = findings;
    host->links = links;
    return status;
}

static int conclude_for_job(const struct doctor_options *options, struct ism_job *job)
{
    struct report report = {doctor_resize(NULL, (size_t)job->n_hosts, sizeof *report.hosts), 0};
    for (int host = 0; host < job->n_hosts; host++)
        if (look_up(job->control, first_pe_of_host(job, host), &report.hosts[report.n_hosts++]) !=
            ISM_OK)
            ism_job_end(job, EXIT_FAILURE);
    diagnosis_find_bad_hosts(&report);
    const int status = conclude(options, &report);
    for (size_t i = 0; i < report.n_hosts; i++)
        forget_host(&report.hosts[i]);
    free(report.hosts);
    return status;
}

/* The tests have limits of their own, and the PEs that take no part wait for all of them. */
static void set_time_limits(void)
{
    setenv("ISOMEM_STALL_SECONDS", "0", 1);
    setenv("ISOMEM_TIMEOUT_SECONDS", "0", 1);
    /* A launcher starts its tasks together, so one that is this late cannot reach PE 0. */
    if (getenv("ISOMEM_PE") == NULL)
        setenv("ISOMEM_CONNECT_SECONDS", "30", 0);
}

/* Written by the hub's thread, which has ended when a start has failed. */
static char hubs_verdict[480];

static void note_verdict(int level, const char *message)
{
    fprintf(stderr, "%s\n", message);
    if (level == ISM_LOG_FATAL)
        snprintf(hubs_verdict, sizeof hubs_verdict, "%s", findings_skip_prefix(message));
}

static int examine_job(const struct doctor_options *options)
{
    static struct ism_job job;
    const struct ism_job_config config = {.heap_size = ISM_SIZE_UNSET, .without_network = true};
    char failure[480] = "";
    set_time_limits();
    ism_log_capture(failure, sizeof failure);
    ism_log_set_sink(note_verdict);
    const enum ism_status started = ism_job_start(&job, &config);
    ism_log_set_sink(NULL);
    ism_log_capture(NULL, 0);
    if (started != ISM_OK)
        return examine_alone(options, failure[0] != '\0' ? failure : hubs_verdict);

    if (first_pe_of_host(&job, job.host_of[job.pe]) == job.pe) {
        struct host_report own = examine_host(options, &job);
        own.first_pe = job.pe;
        if (matrix_measure(&job, &checkup.plan, &own) != ISM_OK ||
            publish(job.control, &own) != ISM_OK)
            ism_job_end(&job, EXIT_FAILURE);
        forget_host(&own);
    }
    const int status = job.pe == 0 ? conclude_for_job(options, &job) : EXIT_SUCCESS;
    ism_job_stop(&job);
    return status;
}

int tool_doctor(int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"no-self-test", no_argument, NULL, 't'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    if (argc == 2 && strcmp(argv[1], LINK_TEST_OPTION) == 0)
        return link_test_serve();
    struct doctor_options options = {.self_test = true};
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        switch (option) {
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        case 'j':
            options.json = true;
            break;
        case 't':
            options.self_test = false;
            break;
        default:
            return tool_option_error(option, argv);
        }
    }
    if (optind < argc)
        return tool_usage_error(argv[0], "unexpected argument \"%s\"", argv[optind]);
    return tool_role() == TOOL_PE ? examine_job(&options) : examine_alone(&options, NULL);
}
