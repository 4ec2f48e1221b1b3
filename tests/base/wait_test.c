#include "support/unit.h"

#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "base/notify.h"

static struct ism_bell bell;
static struct ism_waits waits = {.bell = &bell, .lock = PTHREAD_MUTEX_INITIALIZER};
static atomic_bool done;
static atomic_bool cancel;
static atomic_int reports;
static atomic_int fatal_reports;

static void *waiter(void *result)
{
    ism_wait_configure_thread(&cancel, false);
    struct ism_wait wait = ism_wait_begin(&waits, "the_call", 7);
    while (!done && ism_wait_pause(&wait)) {
    }
    *(enum ism_status *)result = ism_wait_end(&wait);
    return NULL;
}

static bool is_described_as(const char *expected)
{
    char buffer[128];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    ism_waits_describe(&waits, &text);
    return strcmp(buffer, expected) == 0;
}

/* Lets a wait fall asleep, and then sets a flag without ringing. */
static enum ism_status wait_and_set(atomic_bool *flag)
{
    done = cancel = false;
    enum ism_status status = ISM_ERR_SYSTEM;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, waiter, &status), 0);
    while (!is_described_as("in the_call, waiting for PE 7") || bell.sleepers == 0)
        sched_yield();
    *flag = true;
    pthread_join(thread, NULL);
    assert_true(is_described_as(""));
    return status;
}

static void a_plain_store_ends_a_sleeping_wait(void **state)
{
    (void)state;
    assert_int_equal(wait_and_set(&done), ISM_OK);
}

static void a_wait_can_be_called_off(void **state)
{
    (void)state;
    assert_int_equal(wait_and_set(&cancel), ISM_ERR_CANCELLED);
}

static void a_ring_counts_only_with_sleepers(void **state)
{
    (void)state;
    struct ism_bell other = {0};
    ism_bell_ring(&other);
    assert_int_equal(other.rings, 0);
    other.sleepers = 1;
    ism_bell_ring(&other);
    ism_bell_ring(&other);
    assert_int_equal(other.rings, 1);
}

static void count_report(void *job, uint64_t waited, bool fatal)
{
    (void)job;
    assert_true(waited >= (fatal ? waits.timeout_after : waits.stall_after));
    if (!fatal) {
        reports++;
        waits.timeout_after = waited + 20 * ISM_MILLISECOND;
    } else {
        fatal_reports++;
        done = true;
    }
}

static void a_stall_is_reported_once_and_then_times_out(void **state)
{
    (void)state;
    waits.stalled = count_report;
    waits.stall_after = 5 * ISM_MILLISECOND;
    done = cancel = false;
    enum ism_status status;
    waiter(&status);
    assert_int_equal(reports, 1);
    assert_int_equal(fatal_reports, 1);
}

static void a_wait_ends_at_its_deadline(void **state)
{
    (void)state;
    struct ism_event never = {0};
    for (int on_event = 0; on_event < 2; on_event++) {
        struct ism_wait wait = ism_wait_begin(&waits, NULL, ISM_NO_PEER);
        wait.event = on_event ? &never : NULL;
        wait.deadline = ism_now() + 5 * ISM_MILLISECOND;
        while (ism_wait_pause(&wait)) {
        }
        assert_int_equal(ism_wait_end(&wait), ISM_ERR_TIMEOUT);
        assert_true(ism_now() >= wait.deadline);
    }
    assert_int_equal(never.sleepers, 0);
}

static struct ism_notify notify;
static atomic_uint takers;

/* It sleeps with no time-out, so a lost wake-up is a hang. */
static void *take_a_record(void *unused)
{
    struct ism_wait wait = ism_wait_begin(&waits, NULL, ISM_NO_PEER);
    wait.event = &notify.event;
    wait.sleeps_at_once = true;
    while (!ism_notify_take(&notify) && ism_wait_pause(&wait)) {
    }
    ism_wait_end(&wait);
    takers++;
    return unused;
}

static void each_record_ends_one_wait(void **state)
{
    (void)state;
    pthread_t threads[50];
    for (size_t i = 0; i < ISM_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_a_record, NULL), 0);
    for (unsigned i = 0; i < ISM_COUNT_OF(threads); i++) {
        while (takers != i || notify.event.sleepers != ISM_COUNT_OF(threads) - i)
            sched_yield();
        ism_notify_record(&notify);
    }
    for (size_t i = 0; i < ISM_COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_false(ism_notify_take(&notify));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_store_ends_a_sleeping_wait),
        cmocka_unit_test(a_wait_can_be_called_off),
        cmocka_unit_test(a_ring_counts_only_with_sleepers),
        cmocka_unit_test(a_wait_ends_at_its_deadline),
        cmocka_unit_test(each_record_ends_one_wait),
        cmocka_unit_test(a_stall_is_reported_once_and_then_times_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
