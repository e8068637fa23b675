#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <sstream>
#include <thread>

#include "cache/folder.hpp"
#include "src/runtime/kernel_store.hpp"
#include "tests/backend/support.hpp"

namespace hipfuse::testing {

namespace fs = std::filesystem;

inline std::string read_bytes(const fs::path& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

inline void write_bytes(const fs::path& path, std::string_view bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
}

inline std::ptrdiff_t count_files(const fs::path& folder) {
    std::error_code missing;
    return std::distance(fs::directory_iterator(folder, missing), {});
}

class TemporaryFolder {
public:
    TemporaryFolder() {
        std::string name = fs::temp_directory_path() / "hipfuse-test-XXXXXX";
        REQUIRE(mkdtemp(name.data()) != nullptr);
        path_ = name;
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    fs::path operator/(const fs::path& name) const { return path_ / name; }
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

/// Sets a variable, or unsets it if the value is null.
class ScopedVariable {
public:
    ScopedVariable(const char* name, const char* value) : name_(name) {
        if (const char* old = std::getenv(name)) old_ = old;
        set(value);
    }
    ScopedVariable(const ScopedVariable&) = delete;
    ~ScopedVariable() { set(old_ ? old_->c_str() : nullptr); }

    void set(const char* value) const { value != nullptr ? setenv(name_, value, 1) : unsetenv(name_); }

private:
    const char* name_;
    std::optional<std::string> old_;
};

inline std::string stderr_of(const std::function<void()>& action) {
    std::FILE* file = std::tmpfile();
    const int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    const std::string failure = failure_of(action);
    dup2(saved, STDERR_FILENO);
    close(saved);
    std::string text(static_cast<std::size_t>(lseek(fileno(file), 0, SEEK_CUR)), '\0');
    std::fseek(file, 0, SEEK_SET);
    text.resize(std::fread(text.data(), 1, text.size(), file));
    std::fclose(file);
    REQUIRE(failure.empty());
    return text;
}

inline std::ptrdiff_t count_lines(std::string_view text) { return std::ranges::count(text, '\n'); }

/// Runs `task(0)` to `task(count - 1)` at once.
inline void in_threads(int count, const std::function<void(int)>& task) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int i = 0; i < count; ++i) threads.emplace_back(task, i);
}

/// A child that exits with 0 if the action returns true. One that hangs is ended by an alarm.
inline pid_t start_child(const std::function<bool()>& action) {
    const pid_t child = fork();
    if (child != 0) {
        REQUIRE(child > 0);
        return child;
    }
    std::signal(SIGALRM, SIG_DFL);
    alarm(600);
    try {
        _exit(action() ? 0 : 1);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        _exit(2);
    }
}

/// Once it has ended or stopped.
inline int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, WUNTRACED);
    return status;
}

inline KernelSource numbered_source(int number) { return {"source " + std::to_string(number), "kernel"}; }

/// Its binary is a known function of its identity and the source.
class FakeCompiler final : public Compiler {
public:
    const std::string& identity() const override { return name; }
    std::string compile(const KernelSource& source) const override {
        ++calls;
        if (before_compile) before_compile(source);
        return expected(source);
    }

    std::string expected(const KernelSource& source) const {
        std::string binary = name + " compiled " + source.text;
        binary.resize(binary_bytes, '.');
        return binary;
    }

    std::string name = "fake 1.0";
    std::size_t binary_bytes = 2500;
    std::function<void(const KernelSource&)> before_compile;
    mutable std::atomic<int> calls = 0;
};

/// Counts what it has loaded, and refuses any binary but the right one.
class FakeDevice final : public Device {
public:
    std::unique_ptr<Function> load(const KernelSource& source, std::string_view binary) override {
        if (binary != fake_compiler.expected(source))
            throw Failure(ErrorCode::INVALID_VALUE, "a bad binary was loaded");
        return std::make_unique<Loaded>(live);
    }
    const Compiler& compiler() const override {
        if (!has_compiler) throw Failure(ErrorCode::HIPDNN_BACKEND_ERROR, "install the fake compiler");
        return fake_compiler;
    }
    bool runs_binaries_of(std::string_view identity) const override { return identity.starts_with("fake "); }

    std::string name() const override { return "fake"; }
    std::string model() const override { return "fake"; }
    const Target& target() const override { return target_; }
    void* allocate(std::size_t /*bytes*/) override { return nullptr; }
    void release(void* /*memory*/) noexcept override {}
    void upload(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/, void* /*stream*/) override {}
    void download(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/, void* /*stream*/) override {}
    void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/, void* /*stream*/) override {}
    void synchronize(void* /*stream*/) override {}

    FakeCompiler fake_compiler;
    bool has_compiler = true;
    std::atomic<int> live = 0;

private:
    struct Loaded final : Function {
        explicit Loaded(std::atomic<int>& counter) : count(counter) { ++count; }
        ~Loaded() override { --count; }
        void launch(const LaunchShape& /*shape*/, const void* /*arguments*/,
                    void* /*stream*/) const override {}
        std::atomic<int>& count;
    };
    Target target_;
};

/// A cache folder that does not exist yet, and a device that builds through it.
struct CacheFixture {
    std::shared_ptr<const Function> build(KernelStore& store, int number) {
        const KernelSource source = numbered_source(number);
        return store.functions(settings, device, std::array{&source}).at(0);
    }

    /// What a new process would do and print.
    struct Outcome {
        KernelCounts counts;
        std::string messages;
    };
    Outcome build_afresh(std::initializer_list<int> numbers = {0}) {
        KernelStore store;
        std::string messages = stderr_of([&] {
            for (const int number : numbers) build(store, number);
        });
        return {store.counts(), std::move(messages)};
    }

    bool hits(int number = 0) {
        const Outcome outcome = build_afresh({number});
        return outcome.counts == KernelCounts{.disk_hits = 1} && outcome.messages.empty();
    }

    cache::Folder folder() const { return cache::Folder(settings.disk.folder); }
    fs::path entry(int number = 0) const {
        return folder().entry_path(kernel_key(compiler, numbered_source(number)));
    }

    TemporaryFolder root;
    StoreSettings settings{.disk = {.folder = root / "cache"}};
    FakeDevice device;
    FakeCompiler& compiler = device.fake_compiler;
};

}  // namespace hipfuse::testing
