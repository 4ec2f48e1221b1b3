#include "device/mark.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "core/jobs.h"

struct ism_mark *ism_mark_hold(struct ism_mark *mark)
{
    if (mark != NULL)
        mark->holders++;
    return mark;
}

void ism_mark_release(struct ism_mark *mark)
{
    if (mark != NULL && --mark->holders == 0)
        free(mark);
}

struct mark_task {
    struct ism_mark *mark;
    struct ism_stream *stream;
    const char *call;
};

static enum ism_status reach(void *payload)
{
    const struct mark_task *task = payload;
    struct ism_mark *mark = task->mark;
    mark->time = ism_now();
    mark->passed = ism_race_mark();
    mark->failure = ism_stream_failure(task->stream, mark->moves_failure);
    mark->reached = true;
    ism_event_signal_all(&mark->event);
    ism_mark_release(mark);
    return ISM_OK;
}

static enum ism_status queue(ism_task_body *body, struct mark_task contents)
{
    struct mark_task *task = ism_task_create(body, sizeof *task);
    if (task == NULL)
        return ISM_ERR_NO_MEMORY;
    *task = contents;
    ism_mark_hold(task->mark);
    ism_stream_submit_uncaptured(contents.stream, task);
    return ISM_OK;
}

struct ism_mark *ism_mark_queue(struct ism_stream *stream, bool moves_failure)
{
    struct ism_mark *mark = malloc(sizeof *mark);
    if (mark == NULL)
        return (void)ism_memory_error("an event's record"), NULL;
    *mark = (struct ism_mark){.holders = 1, .moves_failure = moves_failure};
    if (queue(reach, (struct mark_task){mark, stream, NULL}) == ISM_OK)
        return mark;
    free(mark);
    return NULL;
}

static void explain(const void *subject, struct ism_text *text)
{
    (void)subject;
    ism_text_add(text, "waiting for the work before an event");
}

bool ism_mark_await(const char *call, struct ism_mark *mark, uint64_t deadline)
{
    struct ism_wait wait = ism_wait_begin(ism_process_waits(), call, ISM_NO_PEER);
    wait.event = &mark->event;
    wait.deadline = deadline;
    wait.explain = explain;
    while (!mark->reached && ism_wait_pause(&wait)) {
    }
    if (mark->reached)
        ISM_RACE(follow, mark->passed);
    return ism_wait_end(&wait) == ISM_OK;
}

bool ism_mark_query(const char *call, struct ism_mark *mark)
{
    if (mark->reached)
        return ism_mark_await(call, mark, 0);
    ism_wait_once(ism_process_waits());
    return false;
}

static enum ism_status await_on_stream(void *payload)
{
    const struct mark_task *task = payload;
    ism_mark_await(task->call, task->mark, 0);
    const enum ism_status status = task->mark->moves_failure ? task->mark->failure : ISM_OK;
    ism_mark_release(task->mark);
    return status;
}

enum ism_status ism_mark_queue_wait(const char *call, struct ism_mark *mark,
                                    struct ism_stream *stream)
{
    return queue(await_on_stream, (struct mark_task){mark, stream, call});
}
