/* Graph capture and replay.
 *
 * A graph lists, in the order of the calls, what its streams were given. Each of those streams is a
 * lane. A replay queues lane 0 on the caller's stream and every other lane on a stream of the
 * graph's own, since kernels of different lanes may wait for each other. */
#include "cann/acl_graph.h"

#include <stdlib.h>

#include "cann/caller.h"
#include "device/mark.h"

enum {
    MOST_LANES = 64
};

struct node {
    enum {
        TASK,
        RECORD,
        WAIT
    } kind;
    unsigned lane;
    void *task;
    size_t record;         /* the node that a wait is for */
    bool is_awaited;       /* by lane 0, in the end */
    struct ism_mark *mark; /* of a record, during a replay */
};

struct graph {
    uintptr_t handle;
    struct node *nodes;
    size_t n_nodes;
    size_t room;
    unsigned n_lanes;
    struct ism_stream *lanes[MOST_LANES]; /* the program's during the capture, and then its own */
    pthread_mutex_t replay_lock;

    aclmdlRICaptureMode mode;
    pthread_t beginner;
    bool is_incomplete; /* memory ran out */
    struct graph *next_capture;
};

static const struct ism_handle_kind kind = {.name = "a graph", .maker = "aclmdlRICaptureEnd"};

/* Guards the graphs that are being captured. Their list is atomic only so that a copy can see that
 * it is empty. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct graph *) captures;
static _Thread_local aclmdlRICaptureMode thread_mode;

/* Under the lock, as are the next two. */
static struct graph *capture_of(const struct ism_stream *stream, unsigned *lane)
{
    for (struct graph *graph = captures; graph != NULL; graph = graph->next_capture)
        for (*lane = 0; *lane < graph->n_lanes; ++*lane)
            if (graph->lanes[*lane] == stream)
                return graph;
    return NULL;
}

static struct graph *capture_named(uintptr_t handle)
{
    struct graph *graph = captures;
    while (graph != NULL && graph->handle != handle)
        graph = graph->next_capture;
    return graph;
}

static bool add_node(struct graph *graph, struct node node)
{
    if (graph->n_nodes == graph->room && !graph->is_incomplete) {
        const size_t room = 2 * graph->room + 16;
        struct node *nodes = realloc(graph->nodes, room * sizeof *nodes);
        graph->is_incomplete = nodes == NULL;
        if (nodes != NULL) {
            graph->nodes = nodes;
            graph->room = room;
        }
    }
    if (!graph->is_incomplete)
        graph->nodes[graph->n_nodes++] = node;
    return !graph->is_incomplete;
}

static bool keep_task(struct ism_stream *stream, void *payload)
{
    struct node node = {TASK, .task = payload};
    pthread_mutex_lock(&lock);
    struct graph *graph = capture_of(stream, &node.lane);
    if (graph != NULL && !add_node(graph, node))
        ism_task_discard(payload);
    pthread_mutex_unlock(&lock);
    return graph != NULL;
}

void ism_capture_record(struct ism_stream *stream, struct ism_captured_record *record)
{
    if (!ism_stream_is_capturing(stream))
        return;
    struct node node = {.kind = RECORD};
    pthread_mutex_lock(&lock);
    struct graph *graph = capture_of(stream, &node.lane);
    if (graph != NULL) {
        *record = (struct ism_captured_record){graph->handle, graph->n_nodes};
        add_node(graph, node);
    }
    pthread_mutex_unlock(&lock);
}

static aclError refuse_default_stream(const char *call)
{
    return ism_error(ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT,
                     "%s: the default stream cannot be captured; use one from aclrtCreateStream",
                     call);
}

/* Under the lock. */
static aclError add_wait(const char *call, struct ism_stream *stream,
                         struct ism_captured_record record)
{
    struct graph *graph = capture_named(record.graph);
    struct node node = {WAIT, .record = record.node};
    const struct graph *own = capture_of(stream, &node.lane);
    if (graph == NULL)
        return ism_error(ACL_ERROR_RT_EVENT_CAPTURED,
                         "%s: the event's last record is part of a graph whose capture has ended; "
                         "record it again",
                         call);
    if (own != NULL && own != graph)
        return ism_error(ACL_ERROR_STREAM_CAPTURE_CONFLICT,
                         "%s: the stream and the event belong to different captures; end one first",
                         call);
    if (own == NULL) {
        if (graph->n_lanes == MOST_LANES)
            return ism_error(ACL_ERROR_INVALID_PARAM,
                             "%s: a capture has at most %d streams; use some of them again", call,
                             MOST_LANES);
        node.lane = graph->n_lanes++;
        graph->lanes[node.lane] = stream;
        ism_stream_capture(stream, keep_task);
    }
    add_node(graph, node);
    return ACL_SUCCESS;
}

aclError ism_capture_wait(const char *call, aclrtStream handle, struct ism_stream *stream,
                          struct ism_captured_record record)
{
    if (handle == NULL)
        return refuse_default_stream(call);
    pthread_mutex_lock(&lock);
    const aclError code = add_wait(call, stream, record);
    pthread_mutex_unlock(&lock);
    return code;
}

static aclError refuse_captured_stream(const char *call, aclrtStream handle)
{
    return ism_error(ACL_ERROR_RT_STREAM_CAPTURED,
                     "%s: stream %p is being captured, so its work does not run yet; call "
                     "aclmdlRICaptureEnd first",
                     call, handle);
}

aclError ism_find_uncaptured_stream(const char *call, aclrtStream handle,
                                    struct ism_stream **stream)
{
    const enum ism_status status = ism_stream_find(call, handle, stream);
    return status == ISM_OK && ism_stream_is_capturing(*stream)
               ? refuse_captured_stream(call, handle)
               : ism_acl_code(status);
}

static bool binds_this_thread(const struct graph *graph)
{
    return pthread_equal(graph->beginner, pthread_self())
               ? graph->mode != ACL_MODEL_RI_CAPTURE_MODE_RELAXED
               : graph->mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL &&
                     thread_mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
}

aclError ism_capture_check_blocking(const char *call)
{
    if (ISM_LIKELY(captures == NULL) || thread_mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED)
        return ACL_SUCCESS;
    pthread_mutex_lock(&lock);
    const struct graph *graph = captures;
    while (graph != NULL && !binds_this_thread(graph))
        graph = graph->next_capture;
    pthread_mutex_unlock(&lock);
    if (graph == NULL)
        return ACL_SUCCESS;
    return ism_error(ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT,
                     "%s: it would act at once, and be missing from the graph that is being "
                     "captured; use %sAsync, or ACL_MODEL_RI_CAPTURE_MODE_RELAXED",
                     call, call);
}

static bool is_mode(const char *call, aclmdlRICaptureMode mode)
{
    return (unsigned)mode <= ACL_MODEL_RI_CAPTURE_MODE_RELAXED ||
           ism_error(false, "%s: the mode is %d; use an ACL_MODEL_RI_CAPTURE_MODE_ value", call,
                     (int)mode);
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode *mode)
{
    if (mode == NULL)
        return ism_acl_refuse_null(__func__, "mode");
    if (!is_mode(__func__, *mode))
        return ACL_ERROR_INVALID_PARAM;
    const aclmdlRICaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return ACL_SUCCESS;
}

/* The lanes are the graph's own by now. */
static void free_graph(const char *call, struct graph *graph)
{
    if (graph->handle != 0)
        ism_handle_drop(graph->handle);
    for (unsigned lane = 1; lane < graph->n_lanes; lane++)
        if (graph->lanes[lane] != NULL)
            ism_stream_destroy(call, graph->lanes[lane]);
    for (size_t i = 0; i < graph->n_nodes; i++)
        if (graph->nodes[i].kind == TASK)
            ism_task_discard(graph->nodes[i].task);
    pthread_mutex_destroy(&graph->replay_lock);
    free(graph->nodes);
    free(graph);
}

static void forget_captures(void)
{
    pthread_mutex_init(&lock, NULL);
    captures = NULL;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_captures);
}

/* False if the stream is being captured already. */
static bool start_capture(struct graph *graph)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    const bool is_free = !ism_stream_is_capturing(graph->lanes[0]);
    if (is_free) {
        graph->next_capture = captures;
        captures = graph;
        ism_stream_capture(graph->lanes[0], keep_task);
    }
    pthread_mutex_unlock(&lock);
    return is_free;
}

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode)
{
    if (stream == NULL)
        return refuse_default_stream(__func__);
    struct ism_stream *found;
    if (!is_mode(__func__, mode) || ism_stream_find(__func__, stream, &found) != ISM_OK)
        return ACL_ERROR_INVALID_PARAM;
    struct graph *graph = malloc(sizeof *graph);
    if (graph == NULL)
        return ism_acl_code(ism_memory_error("a graph"));
    *graph =
        (struct graph){.n_lanes = 1, .lanes = {found}, .mode = mode, .beginner = pthread_self()};
    pthread_mutex_init(&graph->replay_lock, NULL);
    graph->handle = ism_handle_create(&kind, NULL, graph);
    const aclError code = graph->handle == 0     ? ACL_ERROR_RT_MEMORY_ALLOCATION
                          : start_capture(graph) ? ACL_SUCCESS
                                                 : refuse_captured_stream(__func__, stream);
    if (code != ACL_SUCCESS)
        free_graph(__func__, graph);
    return code;
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus *status, aclmdlRI *graph)
{
    if (status == NULL)
        return ism_acl_refuse_null(__func__, "status");
    struct ism_stream *found;
    const enum ism_status finding = ism_stream_find(__func__, stream, &found);
    if (finding != ISM_OK)
        return ism_acl_code(finding);
    pthread_mutex_lock(&lock);
    const struct graph *capture = capture_of(found, &(unsigned){0});
    *status = capture == NULL          ? ACL_MODEL_RI_CAPTURE_STATUS_NONE
              : capture->is_incomplete ? ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED
                                       : ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE;
    if (graph != NULL)
        *graph = capture != NULL ? (aclmdlRI)capture->handle : NULL;
    pthread_mutex_unlock(&lock);
    return ACL_SUCCESS;
}

/* Under the lock. Gives the program its streams back. */
static aclError stop_capture(const char *call, const struct ism_stream *stream,
                             struct graph **stopped)
{
    unsigned lane = 0;
    struct graph *graph = capture_of(stream, &lane);
    if (graph == NULL)
        return ism_error(ACL_ERROR_RT_STREAM_NOT_CAPTURED,
                         "%s: the stream is not being captured; call aclmdlRICaptureBegin first",
                         call);
    if (lane != 0)
        return ism_error(ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED,
                         "%s: the stream has only joined the capture; pass the one that began it",
                         call);
    if (graph->mode != ACL_MODEL_RI_CAPTURE_MODE_RELAXED &&
        !pthread_equal(graph->beginner, pthread_self()))
        return ism_error(ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD,
                         "%s: another thread began the capture; end it there, or use "
                         "ACL_MODEL_RI_CAPTURE_MODE_RELAXED",
                         call);
    for (lane = 0; lane < graph->n_lanes; lane++) {
        ism_stream_capture(graph->lanes[lane], NULL);
        graph->lanes[lane] = NULL;
    }
    struct graph *first = captures;
    struct graph **link = &first;
    while (*link != graph)
        link = &(*link)->next_capture;
    *link = graph->next_capture;
    captures = first;
    *stopped = graph;
    return ACL_SUCCESS;
}

/* Whether lane 0 ends after every task, following the waits backward from its end. */
static bool is_joined(struct graph *graph)
{
    bool is_awaited[MOST_LANES] = {true};
    for (size_t i = graph->n_nodes; i-- > 0;) {
        const struct node *node = &graph->nodes[i];
        is_awaited[node->lane] |= node->is_awaited;
        if (node->kind == WAIT)
            graph->nodes[node->record].is_awaited |= is_awaited[node->lane];
        else if (node->kind == TASK && !is_awaited[node->lane])
            return false;
    }
    return true;
}

static aclError complete(const char *call, struct graph *graph)
{
    if (graph->is_incomplete)
        return ism_acl_code(ism_memory_error("a graph"));
    if (!is_joined(graph))
        return ism_error(ACL_ERROR_RT_STREAM_UNJOINED,
                         "%s: a stream that joined the capture has work that the first one does "
                         "not wait for; record an event after that work, and wait for it there",
                         call);
    enum ism_status status = ISM_OK;
    for (unsigned lane = 1; lane < graph->n_lanes && status == ISM_OK; lane++)
        status = ism_stream_create(&graph->lanes[lane]);
    return ism_acl_code(status);
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *graph)
{
    if (graph == NULL)
        return ism_acl_refuse_null(__func__, "the place for the graph");
    struct ism_stream *found;
    struct graph *captured = NULL;
    aclError code = ism_acl_code(ism_stream_find(__func__, stream, &found));
    if (code != ACL_SUCCESS)
        return code;
    pthread_mutex_lock(&lock);
    code = stop_capture(__func__, found, &captured);
    pthread_mutex_unlock(&lock);
    if (code != ACL_SUCCESS)
        return code;
    code = complete(__func__, captured);
    if (code == ACL_SUCCESS)
        *graph = (aclmdlRI)captured->handle;
    else
        free_graph(__func__, captured);
    return code;
}

static aclError find_complete(const char *call, aclmdlRI handle, struct graph **graph)
{
    if ((*graph = ism_acl_find(call, &kind, handle)) == NULL)
        return ACL_ERROR_INVALID_PARAM;
    if (captures == NULL)
        return ACL_SUCCESS;
    pthread_mutex_lock(&lock);
    const bool is_open = capture_named((uintptr_t)handle) != NULL;
    pthread_mutex_unlock(&lock);
    return !is_open
               ? ACL_SUCCESS
               : ism_error(ACL_ERROR_RT_MODEL_CAPTURED,
                           "%s: the graph is still being captured; call aclmdlRICaptureEnd", call);
}

static enum ism_status replay_node(const char *call, struct graph *graph, struct node *node)
{
    struct ism_stream *stream = graph->lanes[node->lane];
    if (node->kind == TASK)
        return ism_stream_replay(stream, node->task);
    if (node->kind == WAIT)
        return ism_mark_queue_wait(call, graph->nodes[node->record].mark, stream);
    node->mark = ism_mark_queue(stream, false);
    return node->mark != NULL ? ISM_OK : ISM_ERR_NO_MEMORY;
}

/* Hands a lane's failure to the caller's stream. That also joins the lanes of a replay which was
 * refused half way. */
static enum ism_status join(const char *call, struct graph *graph, unsigned lane)
{
    struct ism_mark *end = ism_mark_queue(graph->lanes[lane], true);
    const enum ism_status status =
        end != NULL ? ism_mark_queue_wait(call, end, graph->lanes[0]) : ISM_ERR_NO_MEMORY;
    ism_mark_release(end);
    return status;
}

static enum ism_status replay(const char *call, struct graph *graph)
{
    enum ism_status status = ISM_OK;
    size_t count = 0;
    while (count < graph->n_nodes && status == ISM_OK)
        status = replay_node(call, graph, &graph->nodes[count++]);
    for (size_t i = 0; i < count; i++)
        ism_mark_release(graph->nodes[i].mark);
    for (unsigned lane = 1; lane < graph->n_lanes; lane++) {
        const enum ism_status joined = join(call, graph, lane);
        if (status == ISM_OK)
            status = joined;
    }
    return status;
}

aclError aclmdlRIExecuteAsync(aclmdlRI graph, aclrtStream stream)
{
    ism_refuse_in_kernel(__func__);
    struct graph *found;
    struct ism_stream *first_lane;
    aclError code = find_complete(__func__, graph, &found);
    if (code == ACL_SUCCESS)
        code = ism_find_uncaptured_stream(__func__, stream, &first_lane);
    if (code != ACL_SUCCESS)
        return code;
    pthread_mutex_lock(&found->replay_lock);
    found->lanes[0] = first_lane;
    const enum ism_status status = replay(__func__, found);
    pthread_mutex_unlock(&found->replay_lock);
    return ism_acl_code(status);
}

aclError aclmdlRIDestroy(aclmdlRI graph)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    struct graph *found;
    const aclError code = find_complete(__func__, graph, &found);
    if (code == ACL_SUCCESS)
        free_graph(__func__, found);
    return code;
}
