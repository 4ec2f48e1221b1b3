#include "bootstrap/rendezvous.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/machine.h"
#include "base/thread.h"
#include "bootstrap/listener.h"
#include "control/ending.h"

struct ism_rendezvous {
    struct ism_listener listener;
    pthread_t thread;
    pthread_mutex_t joining;
    bool joined;
};

/* Before the PEs hear of the end: one who starts again must not reach the old listener, and once
 * one exits, a launcher may kill this process before it has said why. */
static void job_ended(void *context, const struct ism_verdict *verdict)
{
    struct ism_listener *listener = context;
    if (listener->info->has_launcher && verdict->outcome == ISM_JOB_FAILED &&
        verdict->reason[0] != '\0' && !ism_is_ending())
        ism_log(ISM_LOG_FATAL, "ending the job: %s", verdict->reason);
    ism_listener_close(listener);
}

static void *run(void *argument)
{
    struct ism_listener *listener = argument;
    for (;;) {
        const uint64_t hub_deadline = ism_hub_advance(listener->hub);
        if (ism_hub_is_done(listener->hub))
            break;
        ism_loop_step(listener->loop, ism_earlier(hub_deadline, ism_listener_advance(listener)));
    }
    return NULL;
}

static void destroy(struct ism_rendezvous *rendezvous)
{
    ism_listener_close(&rendezvous->listener);
    if (rendezvous->listener.hub != NULL)
        ism_hub_destroy(rendezvous->listener.hub);
    ism_socket_close(rendezvous->listener.loop);
    pthread_mutex_destroy(&rendezvous->joining);
    free(rendezvous);
}

static enum ism_status prepare(struct ism_listener *listener, const struct ism_hello *hello,
                               struct ism_framed_socket *socket)
{
    int ends[2];
    if (ism_random_fill(&listener->ticket, sizeof listener->ticket) != ISM_OK)
        return ISM_ERR_SYSTEM;
    listener->ticket |= 1; /* 0 is none */
    ism_allow_connections((size_t)hello->n_pes);
    listener->loop = ism_socket_adopt(epoll_create1(EPOLL_CLOEXEC));
    const struct ism_hub_host host = {
        listener->loop, listener->info->has_launcher ? ISM_TELL_PE_0 : ISM_TELL_EVERY_PE, listener,
        job_ended};
    if (listener->loop >= 0 && (listener->hub = ism_hub_create(hello->n_pes, &host)) == NULL)
        return ISM_ERR_NO_MEMORY;
    if (listener->loop < 0 || !ism_listener_open(listener) || ism_socket_pair(ends) != 0)
        return ism_system_error(errno, "cannot set up the rendezvous");

    struct ism_addresses addresses = listener->info->addresses;
    if (!listener->info->only_these)
        addresses = (struct ism_addresses){1, {ism_address_of(listener->info->listen_fd)}};
    char hint[400];
    struct ism_text text = ism_text_over(hint, sizeof hint);
    for (int i = 0; i < addresses.count; i++)
        ism_text_add(&text, "%s %s", i == 0 ? "PE 0 listens at" : ",",
                     ism_address_text(&addresses.list[i]).text);
    if (listener->info->job != 0)
        ism_text_add(&text, " for the launcher's tasks, which must all call init");
    else if (ism_address_is_loopback(&addresses.list[0]))
        ism_text_add(&text, ", which other hosts cannot reach");
    ism_hub_set_hint(listener->hub, hint);
    *socket = ism_framed_socket_over(ends[0], ISM_MEMBER_PAYLOAD_MAX);
    ism_hub_admit(listener->hub, hello, ism_framed_socket_over(ends[1], 0),
                  (struct ism_process){.pidfd = -1});
    return ISM_OK;
}

enum ism_status ism_rendezvous_start(struct ism_rendezvous_info *info,
                                     const struct ism_hello *hello,
                                     struct ism_framed_socket *socket,
                                     struct ism_rendezvous **result)
{
    struct ism_rendezvous *rendezvous = malloc(sizeof *rendezvous);
    if (rendezvous == NULL)
        return ism_memory_error("the rendezvous");
    *rendezvous =
        (struct ism_rendezvous){.listener = {.info = info, .pid_space = hello->pid_space}};
    rendezvous->listener.loop = -1;
    pthread_mutex_init(&rendezvous->joining, NULL);
    enum ism_status status = prepare(&rendezvous->listener, hello, socket);
    if (status == ISM_OK)
        status = ism_thread_start(&rendezvous->thread, "isomem-hub", run, &rendezvous->listener);
    if (status == ISM_OK)
        *result = rendezvous;
    else
        destroy(rendezvous);
    return status;
}

void ism_rendezvous_await(struct ism_rendezvous *rendezvous)
{
    pthread_mutex_lock(&rendezvous->joining);
    if (!rendezvous->joined)
        pthread_join(rendezvous->thread, NULL);
    rendezvous->joined = true;
    pthread_mutex_unlock(&rendezvous->joining);
}

void ism_rendezvous_free(struct ism_rendezvous *rendezvous)
{
    ism_rendezvous_await(rendezvous);
    destroy(rendezvous);
}
