#include "codegen/base/fork_safe.hpp"

#include <pthread.h>

#include "codegen/base/gate.hpp"

namespace hipfuse {
namespace {

constexpr std::chrono::seconds fork_patience(10);

constinit Gate gate;
constinit std::mutex forking;
thread_local int holds = 0;

// A thread that forks inside a hold is a vendor's library starting a program. It must not wait for itself.
void before_fork() {
    if (holds > 0) return;
    forking.lock();
    gate.close(fork_patience);
}

void after_fork() {
    if (holds > 0) return;
    gate.open();
    forking.unlock();
}

void start_child() {
    gate.reset(holds > 0);
    after_fork();
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(before_fork, after_fork, start_child);

}  // namespace

void ForkHold::begin() {
    if (holds++ == 0) gate.enter();
}

void ForkHold::end() {
    if (--holds == 0) gate.leave();
}

}  // namespace hipfuse
