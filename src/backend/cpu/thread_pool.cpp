#include "src/backend/cpu/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <system_error>

#include "src/backend/cpu/machine.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace hipfuse::cpu {
namespace {

constexpr std::int64_t work_per_thread =
    50'000;  // below twice this, waking a helper costs more than it saves
constexpr std::int64_t chunks_per_seat = 16;
constexpr int wakes_per_thread = 16;
constexpr std::chrono::microseconds spin_time(50);  // bridges the gap between the kernels of a graph

#if defined(__x86_64__)
class DefaultFloatMode {
public:
    DefaultFloatMode() {
        if (differs()) _mm_setcsr(default_mode);
    }
    ~DefaultFloatMode() {
        if (differs()) _mm_setcsr(saved_);
    }

private:
    static constexpr unsigned default_mode = 0x1F80;
    static constexpr unsigned status_flags = 0x3F;
    bool differs() const { return (saved_ & ~status_flags) != default_mode; }
    unsigned saved_ = _mm_getcsr();
};

void relax() { _mm_pause(); }
#else
class DefaultFloatMode {
public:
    DefaultFloatMode() {
        std::fegetenv(&saved_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatMode() { std::fesetenv(&saved_); }

private:
    std::fenv_t saved_;
};

void relax() { std::this_thread::yield(); }
#endif

/// Returns the new value.
std::uint32_t await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    while (word == old && std::chrono::steady_clock::now() < deadline) relax();
    word.wait(old);
    return word;
}

}  // namespace

ThreadPool::ThreadPool(int threads, std::set<int> cpus) : cpus_(std::move(cpus)), seats_(threads) {
    // Helpers inherit a mask that leaves the host's signals to the host's own threads.
    sigset_t blocked;
    sigset_t saved;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    helpers_.reserve(threads);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved);
    for (int seat = 1; seat < threads; ++seat) {
        try {
            helpers_.emplace_back(&ThreadPool::serve, this, seat);
        } catch (const std::system_error&) {
            break;  // a limit on processes costs speed, not the result
        }
    }
    pthread_sigmask(SIG_SETMASK, &saved, nullptr);
}

ThreadPool::~ThreadPool() {
    is_stopping_ = true;
    for (int seat = 1; seat <= std::ssize(helpers_); ++seat) wake(seat);
    for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::run(Task task, const void* context, std::int64_t groups, std::int64_t work,
                     const OpenMp* borrowed) {
    const DefaultFloatMode mode;
    const std::int64_t seats =
        std::min<std::int64_t>({std::ssize(helpers_) + 1, groups, work / work_per_thread});
    if (seats < 2) return task(context, 0, groups);

    const std::int64_t chunk = std::max<std::int64_t>(groups / (seats * chunks_per_seat), 1);
    // While another caller has the helpers, this one makes progress alone.
    for (std::int64_t first = 0; first < groups; first += chunk) {
        if (!is_taken_.exchange(true)) {
            share({task, context, chunk, static_cast<int>(seats)}, first, groups, borrowed);
            is_taken_ = false;
            return;
        }
        task(context, first, std::min(first + chunk, groups));
    }
}

void ThreadPool::share(const Job& job, std::int64_t first, std::int64_t end, const OpenMp* borrowed) {
    job_ = job;
    for (int seat = 0; seat < job.seats; ++seat) {
        seats_[seat].next.store(first, std::memory_order_relaxed);
        first += (end - first) / (job.seats - seat);
        seats_[seat].end = first;
    }
    if (borrowed != nullptr && borrowed->max_threads() > 1) {
        const auto join = [](void* context) {
            auto& pool = *static_cast<ThreadPool*>(context);
            const DefaultFloatMode mode;
            pool.take_part(pool.borrowed_seats_++);
        };
        borrowed_seats_ = 0;
        return borrowed->parallel(join, this, 0, 0);  // a team of another size would end some of its threads
    }
    gate_ = gate_open;
    wake_others(0);
    take_part(0);
    for (std::uint32_t inside = gate_ -= gate_open; inside != 0;) inside = await_change(gate_, inside);
}

void ThreadPool::wake_others(int seat) {
    const int first = seat * wakes_per_thread + 1;
    for (int other = first; other < std::min(first + wakes_per_thread, job_.seats); ++other) wake(other);
}

void ThreadPool::take_part(int seat) {
    const Job job = job_;
    if (seat >= job.seats) return;  // woken late for an earlier job, or one of too large a team
    for (int step = 0; step < job.seats; ++step) {
        Seat& source = seats_[(seat + step) % job.seats];
        while (source.next.load(std::memory_order_relaxed) < source.end) {
            const std::int64_t first = source.next.fetch_add(job.chunk, std::memory_order_relaxed);
            if (first < source.end) job.task(job.context, first, std::min(first + job.chunk, source.end));
        }
    }
}

void ThreadPool::wake(int seat) {
    ++seats_[seat].calls;
    seats_[seat].calls.notify_one();
}

void ThreadPool::serve(int seat) {
    pthread_setname_np(pthread_self(), "hipfuse");
    run_on(cpus_);
    const DefaultFloatMode mode;
    for (std::uint32_t seen = 0; !is_stopping_;) {
        seen = await_change(seats_[seat].calls, seen);
        std::uint32_t gate = gate_;
        while ((gate & gate_open) != 0 && !gate_.compare_exchange_weak(gate, gate + 1)) relax();
        if ((gate & gate_open) == 0) continue;
        wake_others(seat);
        take_part(seat);
        if (--gate_ == 0) gate_.notify_one();
    }
}

}  // namespace hipfuse::cpu
