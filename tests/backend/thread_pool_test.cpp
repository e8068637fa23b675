#include "src/backend/cpu/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <set>

#include "src/backend/cpu/machine.hpp"
#include "tests/catch.hpp"

using hipfuse::cpu::process_cpus;
using hipfuse::cpu::ThreadPool;

namespace {

constexpr std::int64_t heavy = 1LL << 40;

template <class Body>
void run(ThreadPool& pool, std::int64_t groups, std::int64_t work, const Body& body) {
    pool.run([](const void* context, std::int64_t first,
                std::int64_t end) { (*static_cast<const Body*>(context))(first, end); },
             &body, groups, work);
}

bool visits_each_group_once(ThreadPool& pool, std::int64_t groups, std::int64_t work) {
    std::vector<int> visits(groups);
    run(pool, groups, work, [&](std::int64_t first, std::int64_t end) {
        for (auto group = first; group < end; ++group) ++visits.at(group);
    });
    return std::ranges::count(visits, 1) == groups;
}

}  // namespace

TEST_CASE("a borrowed team does the work in place of the helpers") {
    static thread_local bool is_in_team = false;
    static int team = 0;
    team = GENERATE(2, 7);
    const hipfuse::cpu::OpenMp runtime{
        [](void (*work)(void*), void* context, unsigned, unsigned) {
            std::vector<std::jthread> threads;
            while (std::ssize(threads) < team)
                threads.emplace_back([=] { is_in_team = true, work(context); });
        },
        [] { return team; }};
    std::vector<int> visits(1000);
    ThreadPool(4, process_cpus())
        .run(
            [](const void* context, std::int64_t first, std::int64_t end) {
                for (auto group = first; group < end; ++group)
                    (*static_cast<std::vector<int>*>(const_cast<void*>(context)))[group] +=
                        is_in_team ? 1 : 2;
            },
            &visits, std::ssize(visits), heavy, &runtime);
    CHECK(std::ranges::count(visits, 1) == std::ssize(visits));
}

TEST_CASE("a pool visits each group once") {
    ThreadPool pool(GENERATE(1, 2, 5, 40), process_cpus());
    for (const std::int64_t groups : {0, 1, 2, 3, 39, 41, 1000, 65537}) {
        for (const std::int64_t work : {std::int64_t{0}, std::int64_t{160'000}, heavy}) {
            CHECK(visits_each_group_once(pool, groups, work));
        }
    }
}

TEST_CASE("a pool serves several callers at once") {
    ThreadPool pool(3, process_cpus());
    std::atomic<int> wrong = 0;
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
        caller = std::jthread([&] {
            for (int groups = 1; groups < 500; ++groups)
                wrong += visits_each_group_once(pool, groups, heavy) ? 0 : 1;
        });
    }
    callers.clear();
    CHECK(wrong == 0);
}

TEST_CASE("heavy work reaches every thread, and light work only the caller") {
    constexpr int threads = 20;  // more than the caller wakes itself
    ThreadPool pool(threads, process_cpus());
    std::atomic<int> arrived = 0;
    std::mutex mutex;
    std::set<std::thread::id> ids;
    run(pool, threads, heavy, [&](std::int64_t, std::int64_t) {
        ++arrived;
        for (int tries = 0; arrived < threads && tries < 2000; ++tries) {
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        const std::lock_guard lock(mutex);
        ids.insert(std::this_thread::get_id());
    });
    CHECK(ids.size() == threads);

    std::vector<std::thread::id> calls;
    run(pool, 1000, 99'999, [&](std::int64_t, std::int64_t) { calls.push_back(std::this_thread::get_id()); });
    CHECK(calls == std::vector{std::this_thread::get_id()});
}
