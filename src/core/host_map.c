#include "core/host_map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "base/machine.h"
#include "base/numbers.h"
#include "transport/shm/handover.h"

enum {
    FEW_PES = 16 /* to whom the hub can as well send everything */
};

/* Small, since every PE receives everyone's. */
struct host_entry {
    uint64_t host;
    uint32_t namespace;
    uint32_t machine;
    uint32_t signature;
    struct ism_affinity affinity;
};

/* The details, which are fetched only to explain a disagreement. */
struct statement {
    struct ism_job_signature signature;
    char program[256];
};

static struct host_entry own_entry(const struct ism_job *job,
                                   const struct ism_job_signature *signature)
{
    const uint64_t namespace = ism_namespace_identity();
    const int per_host = job->settings.pes_per_host;
    /* Memory is shared with one's own user only. */
    const uint64_t host = ism_digest(namespace, getuid());
    return (struct host_entry){
        .host = ism_digest(host, per_host > 0 ? (uint64_t)(job->pe / per_host) : 0),
        .namespace = (uint32_t) namespace,
        .machine = (uint32_t)ism_machine_identity(),
        .signature = (uint32_t)ism_digest_bytes(0, signature, sizeof *signature),
        .affinity = ism_affinity()};
}

static void add_heap_size(struct ism_text *text, uint64_t size, int pe)
{
    if (size == ISM_SIZE_UNSET)
        ism_text_add(text, "PE %d has none set", pe);
    else
        ism_text_add(text, "PE %d has %" PRIu64 " bytes", pe, size);
}

static void explain(const struct ism_job *job, const struct statement *first,
                    const struct statement *other, int pe)
{
    const struct ism_job_signature *a = &first->signature;
    const struct ism_job_signature *b = &other->signature;
    char buffer[1024];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    if (strncmp(a->version, b->version, sizeof a->version) != 0) {
        ism_text_add(&text,
                     "library versions differ: PE 0 has isomem %.16s and PE %d has %.16s; install "
                     "the same one on every host",
                     a->version, pe, b->version);
    } else if (a->program != b->program) {
        ism_text_add(
            &text,
            "different executables: PE 0 runs %.256s and PE %d runs %.256s, another build; "
            "global variables are symmetric only if every PE runs the same one",
            first->program, pe, other->program);
    } else if (a->heap_size != b->heap_size) {
        ism_text_add(&text, "heap sizes differ (local size diffs): ");
        add_heap_size(&text, a->heap_size, 0);
        ism_text_add(&text, " and ");
        add_heap_size(&text, b->heap_size, pe);
        ism_text_add(&text, "; give every PE the same %s", job->heap_size_name);
    } else {
        ism_text_add(&text, "PE 0 and PE %d differ in %s; start every PE alike", pe,
                     a->checks != b->checks     ? "ISOMEM_CHECKS"
                     : a->tracing != b->tracing ? "whether ISOMEM_TRACE is set"
                                                : "their interface or data engines");
    }
    ism_log(ISM_LOG_ERROR, "%s", buffer);
}

/* Under oshrun all PEs share a terminal, so one of them speaks. */
static enum ism_status report_disagreement(struct ism_job *job,
                                           const struct ism_job_signature *signature, int other)
{
    static const char key[] = "signature";
    struct statement own = {.signature = *signature};
    snprintf(own.program, sizeof own.program, "%s", program_invocation_name);
    if (job->pe == 0 || job->pe == other)
        ism_control_publish(job->control, key, &own, sizeof own);
    if (job->pe == 0 || job->settings.launcher[0] == '\0') {
        void *values[2] = {NULL, NULL};
        size_t sizes[2] = {0, 0};
        if (ism_control_lookup(job->control, 0, key, 0, &values[0], &sizes[0]) == ISM_OK &&
            ism_control_lookup(job->control, other, key, 0, &values[1], &sizes[1]) == ISM_OK) {
            if (sizes[0] == sizeof own && sizes[1] == sizeof own)
                explain(job, values[0], values[1], other);
            else
                ism_log(ISM_LOG_ERROR, "library versions differ between PE 0 and PE %d", other);
        }
        free(values[0]);
        free(values[1]);
    }
    ism_control_allgather(job->control, NULL, 0, NULL); /* nobody leaves before it is said */
    return ISM_ERR_MISMATCH;
}

/* `firsts` is a zeroed hash table with more slots than PEs: a host's first PE, plus one. */
static void number_hosts(struct ism_job *job, const struct host_entry *entries, int *firsts,
                         size_t slots)
{
    for (int pe = 0; pe < job->n_pes; pe++) {
        size_t slot = entries[pe].host % slots;
        while (firsts[slot] != 0 && entries[firsts[slot] - 1].host != entries[pe].host)
            slot = (slot + 1) % slots;
        if (firsts[slot] == 0) {
            firsts[slot] = pe + 1;
            job->host_of[pe] = job->n_hosts++;
        } else {
            job->host_of[pe] = job->host_of[firsts[slot] - 1];
        }
    }
}

/* Whether any of this machine's PEs must share a CPU. They all get the same answer, since
 * collectives choose their method by it. Launchers hand out masks that are equal or disjoint, so a
 * mask is known by its first CPU. */
static bool is_oversubscribed(const struct ism_job *job, const struct host_entry *entries)
{
    uint16_t sharers[1024] = {0};
    for (int pe = 0; pe < job->n_pes; pe++) {
        const struct ism_affinity affinity = entries[pe].affinity;
        if (entries[pe].machine == entries[job->pe].machine &&
            ++sharers[affinity.first % ISM_COUNT_OF(sharers)] > affinity.count)
            return true;
    }
    return false;
}

static enum ism_status evaluate(struct ism_job *job, const struct host_entry *entries)
{
    const size_t slots = 2 * (size_t)job->n_pes;
    int *firsts = calloc(slots, sizeof *firsts);
    job->host_of = calloc((size_t)job->n_pes, sizeof *job->host_of);
    job->place_of = calloc((size_t)job->n_pes, sizeof *job->place_of);
    if (firsts == NULL || job->host_of == NULL || job->place_of == NULL) {
        free(firsts);
        return ism_memory_error("the table of hosts");
    }
    number_hosts(job, entries, firsts, slots);
    int *counts = memset(firsts, 0, slots * sizeof *firsts); /* by host */
    job->one_machine = true;
    for (int pe = 0; pe < job->n_pes; pe++) {
        job->one_machine &= entries[pe].namespace == entries[0].namespace;
        job->place_of[pe] = counts[job->host_of[pe]]++;
    }
    job->n_local = counts[job->host_of[job->pe]];
    free(counts);

    job->waits.oversubscribed = is_oversubscribed(job, entries);
    return ISM_OK;
}

/* Gives this host's PEs a file in common, so that the hub need send large results only once. */
static enum ism_status open_directory(struct ism_job *job, uint64_t host)
{
    static const char name[] = "directory";
    int leader;
    int n_local;
    enum ism_status status = ism_control_find_host(job->control, host, &leader, &n_local);
    if (status != ISM_OK)
        return status;
    int fd = -1;
    if (job->pe != leader) {
        struct ism_parcel parcel;
        if ((status = ism_handover_take(job->control, name, leader, &parcel)) != ISM_OK)
            return status;
        fd = parcel.fds[0];
        for (size_t i = 1; i < ISM_COUNT_OF(parcel.fds); i++)
            close(parcel.fds[i]);
    } else if (n_local > 1) {
        if ((fd = memfd_create("isomem-directory", MFD_CLOEXEC)) < 0)
            return ism_system_error(errno, "cannot create a file for this host's PEs");
        struct ism_parcel parcel = {0};
        for (size_t i = 0; i < ISM_COUNT_OF(parcel.fds); i++)
            parcel.fds[i] = fd;
        status = ism_handover_give(job->control, name, n_local - 1, &parcel);
    }
    ism_control_share_results(job->control, fd, job->pe == leader);
    return status;
}

static enum ism_status exchange_names(struct ism_job *job, struct ism_host_names *hosts)
{
    static const char key[] = "host";
    if ((hosts->names = calloc((size_t)job->n_hosts, sizeof *hosts->names)) == NULL)
        return ism_memory_error("the table of hosts");
    enum ism_status status = ISM_OK;
    if (job->place_of[job->pe] == 0)
        status = ism_control_publish(job->control, key, hosts->own.text, strlen(hosts->own.text));
    if (status == ISM_OK)
        status = ism_control_replicate(job->control, key);
    for (int pe = 0; pe < job->n_pes && status == ISM_OK; pe++) {
        void *name;
        size_t size;
        if (job->place_of[pe] == 0 &&
            (status = ism_control_lookup(job->control, pe, key, 0, &name, &size)) == ISM_OK) {
            memcpy(hosts->names[job->host_of[pe]].text, name,
                   ism_min(size, sizeof hosts->own.text - 1));
            free(name);
        }
    }
    return status;
}

static enum ism_status name_hosts(struct ism_job *job)
{
    struct ism_host_names *hosts = &job->host_names;
    *hosts = (struct ism_host_names){
        .n_pes = job->n_pes, .host_of = job->host_of, .own = ism_own_host_name()};
    const enum ism_status status = job->one_machine ? ISM_OK : exchange_names(job, hosts);
    if (status == ISM_OK) {
        ism_host_names_list(hosts);
        ism_control_set_hosts(job->control, hosts);
    }
    return status;
}

enum ism_status ism_host_map_build(struct ism_job *job, const struct ism_job_signature *signature)
{
    struct host_entry *entries = calloc((size_t)job->n_pes, sizeof *entries);
    if (entries == NULL)
        return ism_memory_error("the table of PEs");
    const struct host_entry own = own_entry(job, signature);
    enum ism_status status = job->n_pes > FEW_PES ? open_directory(job, own.host) : ISM_OK;
    if (status == ISM_OK)
        status = ism_control_allgather(job->control, &own, sizeof own, entries);
    if (status == ISM_OK)
        status = evaluate(job, entries);
    if (status == ISM_OK)
        status = name_hosts(job);
    for (int pe = 1; pe < job->n_pes && status == ISM_OK; pe++)
        if (entries[pe].signature != entries[0].signature)
            status = report_disagreement(job, signature, pe);
    free(entries);
    return status;
}

void ism_host_map_free(struct ism_job *job)
{
    ism_host_names_unlist(&job->host_names);
    free(job->host_names.names);
    free(job->host_of);
    free(job->place_of);
}
