#include "src/backend/os/exit_hold.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "codegen/base/gate.hpp"

namespace hipfuse {
namespace {

/// Longer than a compile. It is also how long an exit handler waits for a thread that starts one.
constexpr std::chrono::seconds exit_patience(10);

constinit Gate gate;
constinit std::atomic<bool> exit_has_begun = false;
thread_local bool is_exiting_thread = false;
thread_local int holds = 0;

struct ExitWatch {
    ~ExitWatch() {
        if (exit_has_begun.exchange(true)) return;
        is_exiting_thread = true;
        if (holds == 0) gate.close(exit_patience);
    }
};

/// Exit destroys its own thread's objects before any static, even one that a compiler has only just made.
bool watch_main_thread() {
    if (syscall(SYS_gettid) != getpid()) return false;
    thread_local const ExitWatch watch;
    return true;
}

void start_child() {
    gate.reset(holds > 0 && !is_exiting_thread);
    exit_has_begun = false;
}

const ExitWatch watch_of_other_threads;
[[maybe_unused]] const bool is_main_thread_watched = watch_main_thread();
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, start_child);

}  // namespace

ExitHold::ExitHold() {
    if (holds++ == 0 && !is_exiting_thread) gate.enter();
}

ExitHold::~ExitHold() {
    if (--holds == 0 && !is_exiting_thread) gate.leave();
}

}  // namespace hipfuse
