#include <malloc.h>

#include <latch>
#include <thread>

#include "tests/cache/support.hpp"

namespace hipfuse::testing {
namespace {

/// Holds the first compile until it is destroyed.
class StalledBuild {
public:
    StalledBuild(FakeCompiler& compiler, const std::function<void()>& build) {
        compiler.before_compile = [this](const KernelSource&) {
            if (!is_first_.exchange(false)) return;
            started_.count_down();
            released_.wait();
        };
        thread_ = std::jthread(build);
        started_.wait();
    }
    ~StalledBuild() { released_.count_down(); }

private:
    std::atomic<bool> is_first_ = true;
    std::latch started_{1};
    std::latch released_{1};
    std::jthread thread_;
};

TEST_CASE_METHOD(CacheFixture, "a kernel is compiled once, then found in memory, then on disk") {
    KernelStore store;
    build(store, 0);
    CHECK(store.counts() == KernelCounts{.misses = 1, .compiles = 1});
    build(store, 0);
    CHECK(store.counts() == KernelCounts{.memory_hits = 1, .misses = 1, .compiles = 1});
    CHECK(hits());
    CHECK(compiler.calls == 1);
    CHECK(count_files(settings.disk.folder) == 1);
}

TEST_CASE_METHOD(CacheFixture, "another source or compiler misses, and another device hits") {
    build_afresh({0});
    CHECK_FALSE(hits(1));

    FakeDevice twin;
    KernelStore store;
    const KernelSource source = numbered_source(0);
    CHECK(store.functions(settings, twin, std::array{&source})[0] != build(store, 0));
    CHECK(store.counts().compiles == 0);

    compiler.name = "fake 1.1";
    CHECK_FALSE(hits(0));
}

TEST_CASE_METHOD(CacheFixture, "a build keeps its order, and compiles equal kernels once") {
    std::vector<KernelSource> sources(60);
    std::vector<const KernelSource*> pointers(60);
    for (int i = 0; i < 60; ++i) pointers[i] = &(sources[i] = numbered_source(i * 7 % 20));
    const auto binaries = KernelStore().binaries(settings, compiler, pointers);
    for (int i = 0; i < 60; ++i) CHECK(*binaries.at(i) == compiler.expected(sources[i]));
    CHECK(compiler.calls == 20);
}

TEST_CASE_METHOD(CacheFixture, "the misses of a build compile in parallel") {
    std::latch both_started(std::min(2U, std::thread::hardware_concurrency()));
    std::atomic<int> arrivals = 0;
    compiler.before_compile = [&](const KernelSource&) {
        if (++arrivals == 1 || !both_started.try_wait())
            both_started.arrive_and_wait();  // alone, it would hang
    };
    const KernelSource first = numbered_source(0);
    const KernelSource second = numbered_source(1);
    CHECK(KernelStore().binaries(settings, compiler, std::array{&first, &second}).size() == 2);
}

TEST_CASE_METHOD(CacheFixture, "threads that want one kernel compile it once") {
    constexpr int threads = 16;
    KernelStore store;
    compiler.before_compile = [&](const KernelSource&) {
        while (store.counts().misses < threads) std::this_thread::yield();
    };
    std::vector<std::shared_ptr<const Function>> functions(threads);
    in_threads(threads, [&](int i) { functions[i] = build(store, 0); });
    CHECK(compiler.calls == 1);
    CHECK(std::ranges::count(functions, functions[0]) == threads);
    CHECK(device.live == 1);
}

TEST_CASE_METHOD(CacheFixture, "no other kernel waits for a compile") {
    build_afresh({1});
    KernelStore store;
    const StalledBuild stalled(compiler, [&] { build(store, 0); });
    for (const int number : {1, 1, 2}) build(store, number);
    CHECK(store.counts() == KernelCounts{.memory_hits = 1, .disk_hits = 1, .misses = 2, .compiles = 2});
}

TEST_CASE_METHOD(CacheFixture, "a failed compile reaches every caller, and is not remembered") {
    KernelStore store;
    compiler.before_compile = [](const KernelSource&) { throw Failure(ErrorCode::INVALID_VALUE, "no luck"); };
    std::vector<std::string> failures(8);
    in_threads(8, [&](int i) { failures[i] = failure_of([&] { build(store, 0); }); });
    CHECK(std::ranges::count(failures, "no luck") == 8);
    CHECK(count_files(settings.disk.folder) == 0);
    compiler.before_compile = nullptr;
    CHECK(build(store, 0) != nullptr);
}

TEST_CASE_METHOD(CacheFixture, "threads build, free, evict and clear at once") {
    settings.disk.max_bytes = 30'000;
    KernelStore store;
    const std::string messages = stderr_of([&] {
        in_threads(8, [&](int thread) {
            for (int round = 0; round < 200; ++round) {
                build(store, (round + thread * round / 7) % 30);
                if (thread == 0 && round % 10 == 0) store.forget();
                if (thread == 1 && round % 25 == 0) folder().clear();
            }
        });
    });
    CHECK(messages.empty());
    const KernelCounts counts = store.counts();
    CHECK(counts.memory_hits + counts.disk_hits + counts.misses == 1600);
    CHECK(device.live == 0);
}

TEST_CASE_METHOD(CacheFixture, "a forked child does not wait for its parent's compile", "[fork]") {
    const ScopedVariable named("HIPFUSE_CACHE_DIR", settings.disk.folder.c_str());
    const KernelSource source = numbered_source(0);
    const auto obtain = [&] { return *obtain_binaries(compiler, std::array{&source})[0]; };
    const StalledBuild stalled(compiler, obtain);
    CHECK(status_of(start_child([&] { return obtain() == compiler.expected(source); })) == 0);
}

TEST_CASE_METHOD(CacheFixture, "a loaded kernel is released with its last plan") {
    KernelStore store;
    auto first = build(store, 0);
    auto second = build(store, 0);
    CHECK(first == second);
    first.reset();
    CHECK(device.live == 1);
    second.reset();
    CHECK(device.live == 0);
}

TEST_CASE_METHOD(CacheFixture, "a long run of builds and frees holds its memory steady", "[heap]") {
    settings.disk.mode = cache::Mode::off;
    KernelStore store;
    int number = 0;
    const auto heap_after = [&](int builds) {
        while (builds-- > 0) build(store, number++);
        return mallinfo2().uordblks;
    };
    const std::size_t settled = heap_after(3000);
    CHECK(heap_after(10'000) <= settled + 50'000);
}

TEST_CASE_METHOD(CacheFixture, "HIPFUSE_CACHE=off neither reads nor writes, and readonly only reads") {
    build_afresh({0});
    const auto written = fs::last_write_time(entry()) - std::chrono::hours(1);
    fs::last_write_time(entry(), written);

    settings.disk.mode = cache::Mode::off;
    CHECK(build_afresh({0, 1}).counts.compiles == 2);
    settings.disk.mode = cache::Mode::readonly;
    CHECK(build_afresh({0, 1}).counts == KernelCounts{.disk_hits = 1, .misses = 1, .compiles = 1});
    CHECK(count_files(settings.disk.folder) == 1);
    CHECK((fs::last_write_time(entry()) == written));
}

TEST_CASE_METHOD(CacheFixture, "the search path is read first, and never changed") {
    build_afresh({0, 1});
    const fs::path damaged = entry(1);
    write_bytes(damaged, "damaged");
    settings.disk.search_path = {root / "missing", settings.disk.folder};
    settings.disk.folder = root / "own";

    CHECK(hits(0));
    CHECK_FALSE(fs::exists(settings.disk.folder));
    CHECK(build_afresh({1}).counts.compiles == 1);
    CHECK(build_afresh({1}).counts.disk_hits == 1);
    CHECK(read_bytes(damaged) == "damaged");

    write_bytes(entry(0), "would be reported, if it were read");
    CHECK(hits(0));
}

TEST_CASE_METHOD(CacheFixture,
                 "with no compiler, any version's sound entry for the source and device serves") {
    const std::array<std::string, 4> producers = {"fake 1.0", "fake 2.0", "foreign 1.0", "fake 1.0"};
    for (int number = 0; number < 4; ++number) {
        compiler.name = producers.at(number);
        build_afresh({number});
    }
    write_bytes(entry(3), "damaged");
    if (GENERATE(false, true)) settings.disk = {.folder = root / "empty", .search_path = {root / "cache"}};
    device.has_compiler = false;

    KernelStore store;
    for (const int number : {0, 1, 0}) {
        compiler.name = producers.at(number);  // the device takes only this version's binary
        CHECK(build(store, number) != nullptr);
    }
    CHECK(store.counts() == KernelCounts{.memory_hits = 1, .disk_hits = 2});
    for (const int number : {2, 3, 4}) {
        CHECK_THAT(failure_of([&] { build(store, number); }),
                   mentions("install the fake compiler") && mentions("cache warm"));
    }
    settings.disk.mode = cache::Mode::off;
    KernelStore fresh;
    CHECK_THAT(failure_of([&] { build(fresh, 0); }), mentions("install the fake compiler"));
}

TEST_CASE_METHOD(CacheFixture, "HIPFUSE_COMPILE=never serves hits and refuses misses") {
    build_afresh({0});
    settings.may_compile = false;
    CHECK(hits(0));
    KernelStore store;
    CHECK_THAT(failure_of([&] { build(store, 1); }),
               mentions("HIPFUSE_COMPILE=never") && mentions("cache warm"));
    CHECK(compiler.calls == 1);
}

TEST_CASE_METHOD(CacheFixture,
                 "the log shows misses, compiles and hits, and sources are dumped on a hit too") {
    settings.log = LogLevel::info;
    CHECK_THAT(build_afresh({0, 0}).messages,
               mentions("cache miss") && mentions("compiled in") && mentions("cache hit (memory)"));
    settings.dump_folder = root / "dump";
    CHECK_THAT(build_afresh().messages, mentions("cache hit (disk)"));
    REQUIRE(count_files(settings.dump_folder) == 1);
    CHECK(read_bytes(*fs::directory_iterator(settings.dump_folder)) == "source 0");

    settings.dump_folder = entry() / "below a file";
    CHECK_THAT(build_afresh().messages, mentions("HIPFUSE_DUMP_DIR"));
}

TEST_CASE_METHOD(CacheFixture, "a scratch cache really compiles, then really reads the disk") {
    const ScopedVariable off("HIPFUSE_CACHE", "off");
    const KernelSource source = numbered_source(77);
    const auto obtain = [&] { return obtain_functions(device, std::array{&source})[0]; };
    const auto held = obtain();
    fs::path scratch_folder;
    {
        ScratchCache scratch;
        scratch_folder = scratch.settings().disk.folder;
        const auto cold = obtain();
        scratch.forget();
        CHECK(obtain() != cold);
        CHECK(scratch.store().counts() == KernelCounts{.disk_hits = 1, .misses = 1, .compiles = 1});
    }
    CHECK_FALSE(fs::exists(scratch_folder));
    CHECK(obtain() == held);
}

}  // namespace
}  // namespace hipfuse::testing
