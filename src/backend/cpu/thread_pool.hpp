#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <thread>
#include <vector>

namespace hipfuse::cpu {

/// Works on the groups from `first` up to `end`. A compiled kernel is one.
using Task = void (*)(const void* context, std::int64_t first, std::int64_t end);

/// An OpenMP runtime, by the entries that all of them have for GCC's code.
struct OpenMp {
    void (*parallel)(void (*work)(void*), void* context, unsigned threads, unsigned flags) = nullptr;
    int (*max_threads)() = nullptr;
};

/// Shares the groups of a task between the calling thread and helpers. Tasks run with IEEE's default rounding
/// and subnormals, whatever mode the caller is in.
class ThreadPool {
public:
    /// `threads` counts the caller. Helpers run on `cpus`, whatever their maker is pinned to.
    ThreadPool(int threads, std::set<int> cpus);
    ~ThreadPool();
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;

    /// `work` is a rough count of operations, which decides how many threads pay. Never allocates.
    /// The threads of `borrowed` stand in for the helpers, if the caller's team has several: they spin long
    /// after their own work, on the cores that the helpers would need.
    void run(Task task, const void* context, std::int64_t groups, std::int64_t work,
             const OpenMp* borrowed = nullptr);

private:
    /// One thread's contiguous share of the groups. Others take from it when their own is done.
    struct alignas(128) Seat {
        std::atomic<std::int64_t> next = 0;
        std::int64_t end = 0;
        std::atomic<std::uint32_t> calls = 0;  // changes to wake the thread
    };
    struct Job {
        Task task = nullptr;
        const void* context = nullptr;
        std::int64_t chunk = 1;
        int seats = 0;
    };

    void share(const Job& job, std::int64_t first, std::int64_t end, const OpenMp* borrowed);
    void take_part(int seat);
    void wake_others(int seat);
    void wake(int seat);
    void serve(int seat);

    static constexpr std::uint32_t gate_open = 1U << 31;

    std::set<int> cpus_;
    std::vector<Seat> seats_;
    std::vector<std::thread> helpers_;
    std::atomic<int> borrowed_seats_ = 0;  // that have been taken in this job
    std::atomic<bool> is_taken_ = false;
    std::atomic<bool> is_stopping_ = false;
    Job job_;
    /// The helpers inside the job, plus gate_open while more may join. A caller waits only for those inside,
    /// never for one that has yet to wake.
    alignas(128) std::atomic<std::uint32_t> gate_ = 0;
};

}  // namespace hipfuse::cpu
