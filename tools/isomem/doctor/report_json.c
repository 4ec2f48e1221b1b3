/* The report as JSON. */
#include <stdio.h>

#include "config.h"
#include "report.h"

/* The length of the UTF-8 sequence at `text`, or 0 if it is not valid. */
static size_t sequence_length(const unsigned char *text)
{
    const unsigned char lead = text[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
    const unsigned char low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const unsigned char high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (text[1] < low || text[1] > high)
        return 0;
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t i = 2; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static void print_string(const char *key, const char *value)
{
    printf("\"%s\": \"", key);
    for (const unsigned char *at = (const unsigned char *)value; *at != '\0';) {
        const size_t length = sequence_length(at);
        if (length == 0)
            fputs("\\ufffd", stdout);
        else if (*at < ' ')
            printf("\\u%04x", *at);
        else if (*at == '"' || *at == '\\')
            printf("\\%c", *at);
        else
            fwrite(at, 1, length, stdout);
        at += length > 0 ? length : 1;
    }
    putchar('"');
}

static void print_finding(const struct finding *finding)
{
    printf("{\"severity\": \"%s\", ", severity_name(finding->severity));
    print_string("check", finding->check);
    fputs(", ", stdout);
    print_string("text", finding->text);
    if (*finding->remedy != '\0') {
        fputs(", ", stdout);
        print_string("remedy", finding->remedy);
    }
    putchar('}');
}

static void print_link(const struct report *report, const struct link_result *result)
{
    const bool works = result->fault == LINK_WORKS;
    printf("{\"to\": %d, ", result->to);
    print_string("to_name", report->hosts[result->to].name);
    printf(", \"link\": %d, ", result->link);
    print_string("device", result->device);
    printf(", \"rdma\": %s, \"correct\": %s, \"fault\": \"%s\", \"round_trip_ns\": %.0f, "
           "\"bytes_per_second\": %.0f}",
           result->rdma ? "true" : "false", works ? "true" : "false",
           link_fault_name(result->fault), result->fault > LINK_SILENT ? result->round_trip : 0,
           result->fault > LINK_STALLS ? result->rate * 1e9 : 0);
}

static void print_host(const struct report *report, const struct host_report *host)
{
    putchar('{');
    print_string("name", host->name);
    printf(", \"first_pe\": %d,\n   \"findings\": [", host->first_pe);
    for (size_t i = 0; i < host->findings.count; i++) {
        fputs(i == 0 ? "\n    " : ",\n    ", stdout);
        print_finding(&host->findings.items[i]);
    }
    fputs("],\n   \"links\": [", stdout);
    for (size_t i = 0; i < host->n_links; i++) {
        fputs(i == 0 ? "\n    " : ",\n    ", stdout);
        print_link(report, &host->links[i]);
    }
    fputs("]}", stdout);
}

void report_print_json(const struct report *report)
{
    printf("{\"version\": \"" ISM_VERSION "\", \"problems\": %zu, \"warnings\": %zu, \"hosts\": [",
           report_count(report, SEVERITY_PROBLEM), report_count(report, SEVERITY_WARNING));
    for (size_t i = 0; i < report->n_hosts; i++) {
        fputs(i == 0 ? "\n  " : ",\n  ", stdout);
        print_host(report, &report->hosts[i]);
    }
    puts("]}");
}
