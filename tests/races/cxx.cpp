// The C++ library's copies, and its ways to order threads.
#include <shmem.h>

#include <algorithm>
#include <future>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

#include "races/rule.h"

static long data[8];
static thread_local volatile long sink;

static void produce()
{
    RACES(data[0] = 1);
}

static void consume()
{
    RACES(sink = shmem_long_g(data, shmem_my_pe()));
}

static void copy()
{
    const std::vector<long> source(static_cast<size_t>(shmem_n_pes()) * 4, 1);
    if (shmem_my_pe() == 0)
        RACES(std::copy(source.begin(), source.end(), static_cast<long *>(shmem_ptr(data, 1))));
    MEND(shmem_barrier_all());
    if (shmem_my_pe() == 1)
        RACES(sink = data[5]);
}

static void short_copy()
{
    const long source[2] = {1, 2};
    if (shmem_my_pe() == 0)
        RACES(std::copy_n(source, 2, static_cast<long *>(shmem_ptr(data, 1))));
    MEND(shmem_barrier_all());
    if (shmem_my_pe() == 1)
        RACES(sink = data[1]);
}

static void destroyed_source()
{
    auto *source = new long[4]();
    RACES(shmem_long_put_nbi(&data[4 * shmem_my_pe()], source, 4, 0));
    MEND(shmem_quiet());
    RACES(delete[] source);
}

static void vector_out_of_scope()
{
    std::vector<long> dest(4);
    RACES(shmem_long_get_nbi(dest.data(), data, 4, 0));
    MEND(shmem_quiet());
    RACES(std::vector<long>().swap(dest));
}

static void produce_once()
{
    [[maybe_unused]] static const bool produced = (produce(), true);
}

static void static_variable()
{
    std::jthread thread(mended ? produce_once : produce);
    MEND(produce_once());
    consume();
}

// The checker sees no order in a private volatile.
static void finished_static_variable()
{
    volatile bool is_done = false;
    std::jthread thread([&] {
        produce_once();
        is_done = true;
    });
    while (!is_done)
        std::this_thread::yield();
    MEND(produce_once());
    consume();
}

extern "C" void __tsan_release(void *object);
extern "C" void __tsan_acquire(void *object);

static void annotations()
{
    volatile bool is_done = false;
    std::jthread thread([&] {
        produce();
        MEND(__tsan_release(data));
        is_done = true;
    });
    while (!is_done)
        std::this_thread::yield();
    __tsan_acquire(data);
    consume();
}

static void future()
{
    std::promise<void> promise;
    std::jthread thread([&] {
        MEND(produce());
        promise.set_value();
        if (!mended)
            produce();
    });
    promise.get_future().wait();
    consume();
}

static void latch()
{
    std::latch produced(1);
    std::jthread thread([&] {
        produce();
        MEND(produced.count_down());
    });
    MEND(produced.wait());
    consume();
}

static void mutex()
{
    std::mutex mutexes[2];
    std::jthread thread([&] {
        const std::scoped_lock lock(mutexes[0]);
        produce();
    });
    const std::scoped_lock lock(mutexes[mended ? 0 : 1]);
    consume();
}

static const rule rules[] = {
    {"copy", copy, "offset 40 of the variable data"},
    {"short_copy", short_copy, "offset 8 of the variable data"},
    {"destroyed_source", destroyed_source, "owns its buffer"},
    {"vector_out_of_scope", vector_out_of_scope, ": delete at"},
    {"static_variable", static_variable, "nothing orders the two threads"},
    {"finished_static_variable", finished_static_variable, "nothing orders the two threads"},
    {"annotations", annotations, "nothing orders the two threads"},
    {"future", future, "nothing orders the two threads"},
    {"latch", latch, "nothing orders the two threads"},
    {"mutex", mutex, "nothing orders the two threads"},
    {nullptr, nullptr, nullptr}};

int main(int argc, char **argv)
{
    const rule *chosen = choose_rule(rules, argc, argv);
    if (chosen == nullptr)
        return argc != 1;
    int provided;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    chosen->body();
    shmem_finalize();
    return 0;
}
