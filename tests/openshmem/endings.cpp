// Ends in the way that its argument names. endings.sh says what must come of it.
#include <pthread.h>
#include <shmem.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>

static const char *chosen = "";
static long received;
static int me;

static bool is(const char *name)
{
    return std::strcmp(name, chosen) == 0;
}

static void send()
{
    shmem_long_p(&received, 7, (me + 1) % shmem_n_pes());
}

static void finish()
{
    send();
    shmem_finalize();
    std::printf("finalized with %ld\n", received);
}

static struct Finalizer {
    ~Finalizer()
    {
        if (is("static_destructor"))
            finish();
    }
} finalizer;

static std::ofstream result;

// PE 1 ends the job while the others wait, each with text that only a destructor writes out.
static void exit_with_streams(int status)
{
    std::ios::sync_with_stdio(false);
    result.open("result." + std::to_string(me));
    result << "42\n";
    std::cout << "PE " << me << " found it\n";
    static void *block = shmem_malloc(8);
    std::atexit([] {
        shmem_barrier_all();
        std::cout << "passed a barrier\n";
    });
    std::atexit([] {
        shmem_free(block);
        shmem_finalize();
        std::cout << "PE " << shmem_my_pe() << " cleaned up\n";
    });
    shmem_long_atomic_inc(&received, 1);
    if (me == 1) {
        shmem_long_wait_until(&received, SHMEM_CMP_EQ, shmem_n_pes());
        usleep(100000);
        shmem_global_exit(status);
    }
    shmem_barrier_all();
    std::abort();
}

static void use_library()
{
    send();
    shmem_barrier_all();
    std::printf("handler saw %ld\n", received);
}

// The child runs the exit handlers too, and must not take the parent's place in the job.
static void fork_and_exit()
{
    const pid_t child = fork();
    if (child == 0)
        std::exit(0);
    int status = -1;
    if (waitpid(child, &status, 0) != child || status != 0)
        std::abort();
}

// Under start_pes the others' exit must wait for this late PE, whose get needs their memory.
static void read_late()
{
    received = 40 + me;
    shmem_barrier_all();
    if (me == 0) {
        usleep(700000);
        std::printf("read %ld\n", shmem_long_g(&received, 1));
    }
}

// Carries on after the main thread has ended, and for longer than the library takes to notice.
static void *outlive_main(void *main_thread)
{
    pthread_join(*static_cast<pthread_t *>(main_thread), nullptr);
    usleep(700000);
    is("successor_finalizes") ? finish() : use_library();
    return nullptr;
}

static void start_successor()
{
    // UCX opens no connection once the main thread has ended, so all are opened now.
    send();
    shmem_barrier_all();
    received = 0;
    shmem_barrier_all();

    static pthread_t main_thread = pthread_self();
    pthread_t successor;
    if (pthread_create(&successor, nullptr, outlive_main, &main_thread) != 0)
        std::abort();
}

int main(int argc, char **argv)
{
    chosen = argv[1];
    const int status = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
    if (is("handler_before_init"))
        std::atexit(finish);
    if (is("start_pes_handler"))
        std::atexit(use_library);

    if (std::strncmp(chosen, "start_pes", std::strlen("start_pes")) == 0) {
        start_pes(0);
        start_pes(0);
    } else {
        shmem_init();
    }
    me = shmem_my_pe();

    if (is("handler_after_init"))
        std::atexit(finish);
    if (is("forked_child"))
        std::atexit(shmem_finalize);
    if (is("forked_child") || is("start_pes_forked_child")) {
        fork_and_exit();
        use_library();
    }
    if (is("streams"))
        exit_with_streams(status);
    if (is("exit_beside_work"))
        me == 1 ? shmem_global_exit(status) : static_cast<void>(pause());
    if (is("start_pes"))
        read_late();
    if (is("start_pes_finalize"))
        finish();
    if (is("global_exit") || is("early_exit") || is("start_pes_early_exit")) {
        if (me == shmem_n_pes() / 2) {
            std::printf("last words");
            is("global_exit") ? shmem_global_exit(status) : std::exit(status);
        }
        shmem_long_wait_until(&received, SHMEM_CMP_EQ, -1);
    }
    if (is("one_thread_exit") && me != 1)
        shmem_long_wait_until(&received, SHMEM_CMP_EQ, -1);
    if (is("successor_finalizes") || is("start_pes_successor"))
        start_successor();
    if (is("one_thread_exit") || is("successor_finalizes") || is("start_pes_successor"))
        pthread_exit(nullptr);
    return 0;
}
