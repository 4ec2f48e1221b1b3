/* Streams: order, failures, and that they run beside their caller. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/stream.h"
#include "support/unit.h"

struct step {
    sem_t *wait_for;
    sem_t *then_post;
    int *counter;
    int expected;
    enum ism_status result;
};

static enum ism_status take_step(void *payload)
{
    const struct step *step = payload;
    if (step->wait_for != NULL)
        sem_wait(step->wait_for);
    if (step->counter != NULL && *step->counter == step->expected)
        ++*step->counter;
    if (step->then_post != NULL)
        sem_post(step->then_post);
    return step->result;
}

static void queue(struct ism_stream *stream, struct step step)
{
    struct step *payload = ism_task_create(take_step, sizeof step);
    assert_non_null(payload);
    *payload = step;
    ism_stream_submit(stream, payload);
}

static enum ism_status drain(struct ism_stream *stream)
{
    enum ism_status failure;
    assert_int_equal(ism_stream_synchronize("test", stream, 0, &failure), ISM_OK);
    return failure;
}

static int create_stream(void **state)
{
    struct ism_stream *stream;
    const enum ism_status status = ism_stream_create(&stream);
    *state = stream;
    return (int)status;
}

static int destroy_stream(void **state)
{
    ism_stream_destroy("test", *state);
    return 0;
}

static void tasks_run_in_order(void **state)
{
    int counter = 0;
    for (int i = 0; i < 10000; i++)
        queue(*state, (struct step){.counter = &counter, .expected = i});
    assert_int_equal(drain(*state), ISM_OK);
    assert_int_equal(counter, 10000);
}

/* Each side waits for the other, so neither can finish unless they run side by side. */
static void a_stream_runs_beside_its_caller(void **state)
{
    sem_t started, go;
    sem_init(&started, 0, 0);
    sem_init(&go, 0, 0);
    queue(*state, (struct step){.then_post = &started});
    queue(*state, (struct step){.wait_for = &go});
    sem_wait(&started);
    enum ism_status failure;
    assert_int_equal(ism_stream_synchronize("test", *state, ism_now() + ISM_MILLISECOND, &failure),
                     ISM_ERR_TIMEOUT);
    queue(*state, (struct step){.result = ISM_ERR_INVALID});

    struct ism_stream *other;
    assert_int_equal(ism_stream_find("test", NULL, &other), ISM_OK);
    queue(other, (struct step){.then_post = &go});
    assert_int_equal(ism_stream_synchronize_all("test"), ISM_ERR_INVALID);
    ism_stream_end_default("test");
}

static void the_first_failure_is_reported_once(void **state)
{
    int counter = 0;
    queue(*state, (struct step){.result = ISM_ERR_LIMIT});
    queue(*state, (struct step){.result = ISM_ERR_INVALID});
    queue(*state, (struct step){.counter = &counter});
    assert_int_equal(drain(*state), ISM_ERR_LIMIT);
    assert_int_equal(counter, 1);
    assert_int_equal(drain(*state), ISM_OK);
}

struct member {
    struct ism_stream *stream;
    char *answer;
};

static enum ism_status ask_for_more(void *payload)
{
    const struct member *member = payload;
    *member->answer = ism_stream_series_goes_on(member->stream) ? 'y' : 'n';
    return ISM_OK;
}

static void queue_member(struct member member, const void *series)
{
    struct member *payload = ism_task_create(ask_for_more, sizeof member);
    assert_non_null(payload);
    *payload = member;
    ism_stream_submit_in_series(member.stream, payload, series);
}

static void another_task_or_a_synchronisation_ends_a_series(void **state)
{
    sem_t go;
    char answers[7] = "";
    enum ism_status failure;
    sem_init(&go, 0, 0);
    queue(*state, (struct step){.wait_for = &go});
    for (size_t i = 0; i < 6; i++) {
        if (i == 2)
            queue(*state, (struct step){0});
        if (i == 3)
            assert_int_equal(ism_stream_synchronize("test", *state, ism_now(), &failure),
                             ISM_ERR_TIMEOUT);
        queue_member((struct member){*state, &answers[i]}, &answers[i / 5]);
    }
    sem_post(&go);
    assert_int_equal(drain(*state), ISM_OK);
    assert_string_equal(answers, "ynnynn");
}

static void destroying_runs_the_queue_and_retires_the_handle(void **state)
{
    (void)state;
    struct ism_stream *stream, *found;
    int counter = 0;
    assert_int_equal(ism_stream_create(&stream), ISM_OK);
    void *handle = ism_stream_handle(stream);
    assert_int_equal(ism_stream_find("test", handle, &found), ISM_OK);
    assert_ptr_equal(found, stream);
    for (int i = 0; i < 100; i++)
        queue(stream, (struct step){.counter = &counter, .expected = i});
    ism_stream_destroy("test", stream);
    assert_int_equal(counter, 100);
    assert_int_equal(ism_stream_create(&stream), ISM_OK); /* likely at the same address */
    assert_int_equal(ism_stream_find("test", handle, &found), ISM_ERR_INVALID);
    ism_stream_destroy("test", stream);
}

static void a_child_refuses_its_parents_stream(void **state)
{
    const pid_t child = fork();
    struct ism_stream *found;
    if (child == 0)
        _exit(ism_stream_find("test", ism_stream_handle(*state), &found) == ISM_ERR_INVALID ? 0
                                                                                            : 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static enum ism_status read_clock_id(void *payload)
{
    return pthread_getcpuclockid(pthread_self(), *(clockid_t **)payload) == 0 ? ISM_OK
                                                                              : ISM_ERR_SYSTEM;
}

/* A thread that polled, however seldom, would never show one CPU time twice in 100 ms. */
static void an_idle_stream_uses_no_cpu(void **state)
{
    clockid_t clock;
    clockid_t **payload = ism_task_create(read_clock_id, sizeof *payload);
    *payload = &clock;
    ism_stream_submit(*state, payload);
    assert_int_equal(drain(*state), ISM_OK);
    struct timespec before, after;
    do {
        assert_int_equal(clock_gettime(clock, &before), 0);
        usleep(100000);
        assert_int_equal(clock_gettime(clock, &after), 0);
    } while (before.tv_sec != after.tv_sec || before.tv_nsec != after.tv_nsec);
}

#define STREAM_TEST(name) cmocka_unit_test_setup_teardown(name, create_stream, destroy_stream)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(tasks_run_in_order),
        STREAM_TEST(a_stream_runs_beside_its_caller),
        STREAM_TEST(the_first_failure_is_reported_once),
        STREAM_TEST(another_task_or_a_synchronisation_ends_a_series),
        STREAM_TEST(a_child_refuses_its_parents_stream),
        STREAM_TEST(an_idle_stream_uses_no_cpu),
        cmocka_unit_test(destroying_runs_the_queue_and_retires_the_handle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
