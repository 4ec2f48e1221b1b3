/* The timeline is in the JSON trace event format, which Perfetto opens. */
#include "core/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "base/thread.h"

enum {
    MOST_EVENTS = 100000 /* per PE */
};

struct event {
    const char *name;
    uint64_t start;
    uint64_t end;
    size_t bytes;
    int peer;
    pid_t thread;
};

struct volume {
    uint64_t sent;
    uint64_t fetched;
};

struct ism_trace {
    pthread_mutex_t lock;
    uint64_t origin;
    size_t n_calls;
    struct event *events;
    struct volume *volumes; /* by peer plus one, so that ISM_NO_PEER has the first */
    FILE *timeline;         /* on PE 0 */
    FILE *summary;
    bool has_summary;
    char path[ISM_SETTING_TEXT_MAX + 16];
};

static enum ism_status open_files(struct ism_trace *trace, const char *name)
{
    static atomic_int earlier_jobs; /* a later job must not overwrite their files */
    struct stat file;
    trace->has_summary = stat(name, &file) != 0 || S_ISREG(file.st_mode); /* not /dev/null.csv */
    const int number = trace->has_summary ? earlier_jobs++ : 0;
    snprintf(trace->path, sizeof trace->path, number == 0 ? "%s" : "%s.%d", name, number);
    char summary_path[sizeof trace->path + 4];
    snprintf(summary_path, sizeof summary_path, "%s.csv", trace->path);
    trace->timeline = fopen(trace->path, "we");
    if (trace->timeline != NULL)
        trace->summary = fopen(trace->has_summary ? summary_path : "/dev/null", "we");
    if (trace->summary == NULL)
        return ism_system_error(errno, "ISOMEM_TRACE: cannot write %s",
                                trace->timeline == NULL ? trace->path : summary_path);
    return ISM_OK;
}

enum ism_status ism_trace_start(struct ism_job *job)
{
    struct ism_trace *trace = job->trace = calloc(1, sizeof *trace);
    if (trace == NULL)
        return ism_memory_error("the trace");
    pthread_mutex_init(&trace->lock, NULL);
    trace->events = calloc(MOST_EVENTS, sizeof *trace->events);
    trace->volumes = calloc((size_t)job->n_pes + 1, sizeof *trace->volumes);
    if (trace->events == NULL || trace->volumes == NULL)
        return ism_memory_error("the trace");
    enum ism_status status = job->pe == 0 ? open_files(trace, job->settings.trace_file) : ISM_OK;

    /* Clocks differ between hosts, so each host counts from when it left this barrier. */
    if (status == ISM_OK)
        status = ism_control_allgather(job->control, NULL, 0, NULL);
    uint64_t *times = calloc((size_t)job->n_pes, sizeof *times);
    if (times == NULL)
        return ism_memory_error("the trace");
    trace->origin = ism_now();
    if (status == ISM_OK)
        status = ism_control_allgather(job->control, &trace->origin, sizeof *times, times);
    for (int pe = 0; pe < job->n_pes; pe++)
        if (ism_job_shares_host(job, pe))
            trace->origin = ism_min(trace->origin, times[pe]);
    free(times);
    return status;
}

void ism_trace_record(struct ism_trace *trace, const char *name, uint64_t start,
                      struct ism_traffic traffic)
{
    static _Thread_local pid_t thread;
    if (thread == 0)
        thread = ism_thread_id();
    const struct event event = {name,         start, ism_now(), traffic.sent + traffic.fetched,
                                traffic.peer, thread};
    pthread_mutex_lock(&trace->lock);
    if (trace->n_calls < MOST_EVENTS)
        trace->events[trace->n_calls] = event;
    trace->n_calls++;
    trace->volumes[traffic.peer + 1].sent += traffic.sent;
    trace->volumes[traffic.peer + 1].fetched += traffic.fetched;
    pthread_mutex_unlock(&trace->lock);
}

/* In microseconds, without printf's %f, whose decimal point follows the locale. */
static void print_time(FILE *out, const char *key, uint64_t time)
{
    fprintf(out, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, time / 1000, time % 1000);
}

/* A kernel's name comes from the user. */
static void print_name(FILE *out, const char *name)
{
    for (size_t i = 0; i < 48 && name[i] != '\0'; i++)
        fputc(name[i] >= ' ' && name[i] <= '~' && strchr("\"\\", name[i]) == NULL ? name[i] : '?',
              out);
}

static void print_events(const struct ism_job *job, FILE *out)
{
    const struct ism_trace *trace = job->trace;
    const char *host = job->host_names.own.text;
    fprintf(out,
            "%s{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%d,\"args\":{\"name\":\"PE "
            "%d%s%s\",\"host\":\"%s\"}}",
            job->pe == 0 ? "" : ",\n", job->pe + 1, job->pe, job->one_machine ? "" : " on ",
            job->one_machine ? "" : host, host);
    for (size_t i = 0; i < ism_min(trace->n_calls, MOST_EVENTS); i++) {
        const struct event *event = &trace->events[i];
        fputs(",\n{\"name\":\"", out);
        print_name(out, event->name);
        fprintf(out, "\",\"ph\":\"X\",\"pid\":%d,\"tid\":%d", job->pe + 1, (int)event->thread);
        print_time(out, "ts", event->start - trace->origin);
        print_time(out, "dur", event->end - event->start);
        if (event->peer != ISM_NO_PEER)
            fprintf(out, ",\"args\":{\"peer\":%d,\"bytes\":%zu}", event->peer, event->bytes);
        else if (event->bytes != 0)
            fprintf(out, ",\"args\":{\"bytes\":%zu}", event->bytes);
        fputc('}', out);
    }
}

static void print_volumes(const struct ism_job *job, FILE *out)
{
    for (int peer = ISM_NO_PEER; peer < job->n_pes; peer++) {
        const struct volume *volume = &job->trace->volumes[peer + 1];
        if (volume->sent + volume->fetched == 0)
            continue;
        fprintf(out, peer == ISM_NO_PEER ? "%d,collectives" : "%d,%d", job->pe, peer);
        fprintf(out, ",%" PRIu64 ",%" PRIu64 "\n", volume->sent, volume->fetched);
    }
}

/* Each PE prints its part, and PE 0 joins the parts: hosts need not share a file system. */
static void gather(struct ism_job *job, const char *name,
                   void (*print)(const struct ism_job *, FILE *), FILE *file)
{
    const size_t piece = 4 * ISM_MIB;
    char key[32];
    char *text = NULL;
    size_t size = 0;
    FILE *out = job->pe == 0 ? file : open_memstream(&text, &size);
    if (out != NULL)
        print(job, out);
    if (job->pe != 0) {
        if (out == NULL || fclose(out) != 0)
            ism_log(ISM_LOG_ERROR, "ISOMEM_TRACE: out of memory; this PE's part is incomplete");
        for (size_t at = 0; at <= size; at += piece) { /* a short piece is the last */
            snprintf(key, sizeof key, "%s.%zu", name, at / piece);
            ism_control_publish(job->control, key, text != NULL ? text + at : "",
                                ism_min(piece, size - at));
        }
        free(text);
        return;
    }
    for (int pe = 1; pe < job->n_pes; pe++) {
        size = piece;
        for (size_t index = 0; size == piece; index++) {
            void *value;
            snprintf(key, sizeof key, "%s.%zu", name, index);
            if (ism_control_lookup(job->control, pe, key, 0, &value, &size) != ISM_OK)
                return;
            if (size != 0)
                fwrite(value, 1, size, file);
            free(value);
        }
    }
}

void ism_trace_finish(struct ism_job *job)
{
    struct ism_trace *trace = job->trace;
    if (trace->n_calls > MOST_EVENTS)
        ism_log(ISM_LOG_WARN,
                "ISOMEM_TRACE: the timeline holds the first %d of this PE's %zu calls; the summary "
                "counts all",
                MOST_EVENTS, trace->n_calls);
    if (job->pe == 0) {
        fputs("{\"traceEvents\":[\n", trace->timeline);
        fputs("pe,peer,bytes_sent,bytes_fetched\n", trace->summary);
    }
    gather(job, "timeline", print_events, trace->timeline);
    gather(job, "volumes", print_volumes, trace->summary);
    if (job->pe != 0)
        return;
    fputs("\n]}\n", trace->timeline);
    if (fflush(trace->timeline) != 0 || fflush(trace->summary) != 0 || ferror(trace->timeline) ||
        ferror(trace->summary))
        ism_log_errno(errno, "ISOMEM_TRACE: cannot write all of %s", trace->path);
    else if (trace->has_summary)
        ism_log_notice("the timeline is in %s, and the bytes between PEs in %s.csv", trace->path,
                       trace->path);
}

void ism_trace_discard(struct ism_job *job)
{
    struct ism_trace *trace = job->trace;
    if (trace == NULL)
        return;
    if (trace->timeline != NULL)
        fclose(trace->timeline);
    if (trace->summary != NULL)
        fclose(trace->summary);
    pthread_mutex_destroy(&trace->lock);
    free(trace->events);
    free(trace->volumes);
    free(trace);
    job->trace = NULL;
}
