#include <sys/resource.h>

#include "codegen/base/fork_safe.hpp"
#include "src/backend/gpu/binding.hpp"
#include "tests/cache/support.hpp"

// The library in a process that forks, exits and is interrupted while its threads are at work.
namespace hipfuse::testing {
namespace {

using namespace std::chrono_literals;

template <class Condition>
bool eventually(const Condition& holds) {
    for (int tries = 0; tries < 6000 && !holds(); ++tries) std::this_thread::sleep_for(10ms);
    return holds();
}

/// The real compiler behind a script. A row of the target table that no device has makes it be found afresh.
class SlowCompiler {
public:
    SlowCompiler() {
        fs::create_directory(temporaries);
        write_bytes(script_, fmt::format(R"(#!/bin/sh
if rm '{0}/stall' 2>/dev/null; then : > "$TMPDIR/own"; : > '{0}/stalled'; sleep 1; fi
exec c++ "$@")",
                                         root_.path().string()));
        fs::permissions(script_, fs::perms::owner_all);
        target_.name = script_;
    }

protected:
    std::shared_ptr<const Compiler> open() const { return open_compiler(target_); }
    bool compiles() const { return open()->compile(sample_kernel()).starts_with("\177ELF"); }
    void stall_next_run() const { write_bytes(root_ / "stall", ""); }
    bool await_stall() const {
        return eventually([&] { return fs::exists(root_ / "stalled"); });
    }

    /// A child that leads a process group, as a shell's job does, and is in a compile on return.
    pid_t start_job(void (*on_interrupt)(int)) const {
        open();
        stall_next_run();
        const pid_t child = start_child([&] {
            setpgid(0, 0);
            std::signal(SIGINT, on_interrupt);
            return compiles();
        });
        REQUIRE(await_stall());
        return child;
    }

private:
    TemporaryFolder root_;
    fs::path script_ = root_ / "compiler";
    Target target_ = resolve_target("cpu");
    ScopedVariable compiler_{"HIPFUSE_CXX", script_.c_str()};
    ScopedVariable temporary_folder_{"TMPDIR", (root_ / "tmp").c_str()};

protected:
    const fs::path temporaries = root_ / "tmp";
};

TEST_CASE("a forked child finds a contended mutex free, and what it guards whole", "[fork]") {
    ForkSafeMutex mutex;
    std::array<int, 2> twins = {};
    std::vector<std::jthread> writers(2);
    for (std::jthread& writer : writers) {
        writer = std::jthread([&](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
                const std::scoped_lock lock(mutex);
                ++twins[0];
                std::this_thread::sleep_for(200us);
                ++twins[1];
            }
        });
    }
    for (int round = 0; round < 20; ++round) {
        REQUIRE(status_of(start_child([&] {
                    alarm(20);
                    const std::scoped_lock lock(mutex);
                    return twins[0] == twins[1];
                })) == 0);
    }
}

TEST_CASE_METHOD(SlowCompiler, "a child that is forked while a compiler is being found finds it too",
                 "[fork]") {
    stall_next_run();
    const std::jthread opener([&] { open(); });
    REQUIRE(await_stall());
    CHECK(status_of(start_child([&] {
              alarm(60);
              return compiles();
          })) == 0);
}

TEST_CASE("a child that is forked during a GPU compile refuses its own, and does not hang", "[fork]") {
    const auto is_refused = [] { return !failure_of([] { const InVendorCompiler scope; }).empty(); };
    CHECK(status_of(start_child([&] { return !is_refused(); })) == 0);
    const InVendorCompiler running;
    CHECK(status_of(start_child(is_refused)) == 0);
}

TEST_CASE_METHOD(SlowCompiler, "exit during a compile leaves no file", "[fork]") {
    open();
    stall_next_run();
    std::fflush(nullptr);
    const pid_t child = start_child([&]() -> bool {
        std::thread([&] {
            while (compiles()) continue;
        }).detach();
        std::exit(await_stall() && count_files(temporaries) == 1 ? 0 : 1);
    });
    CHECK(status_of(child) == 0);
    CHECK(count_files(temporaries) == 0);
}

TEST_CASE_METHOD(SlowCompiler, "a compile outlasts a Ctrl-C that the host handles", "[fork]") {
    const pid_t job = start_job([](int) {});
    kill(-job, SIGINT);
    CHECK(status_of(job) == 0);
}

TEST_CASE_METHOD(SlowCompiler, "a Ctrl-C that ends the host leaves no file", "[fork]") {
    const pid_t job = start_job(SIG_DFL);
    CHECK(count_files(temporaries) == 1);
    kill(-job, SIGINT);
    CHECK(WTERMSIG(status_of(job)) == SIGINT);
    CHECK(eventually([&] { return count_files(temporaries) == 0; }));
}

TEST_CASE_METHOD(SlowCompiler, "a passing lack of descriptors is not remembered", "[fork]") {
    CHECK(status_of(start_child([&] {
              rlimit limit{};
              getrlimit(RLIMIT_NOFILE, &limit);
              const rlimit none = {3, limit.rlim_max};
              setrlimit(RLIMIT_NOFILE, &none);
              const bool has_failed = !failure_of([&] { open(); }).empty();
              failure_of([] { open_device("cpu"); });
              setrlimit(RLIMIT_NOFILE, &limit);
              return has_failed && compiles() && !open_device("cpu")->compiler().identity().empty();
          })) == 0);
}

}  // namespace
}  // namespace hipfuse::testing
