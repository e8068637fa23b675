#include "src/cli/device_report.hpp"

#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>
#include <vector>

#include "codegen/base/failure.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/memory_file.hpp"
#include "src/backend/provider.hpp"

namespace hipfuse::cli {
namespace {

std::string without_folders(std::string text) {
    // These come first, since they may have spaces.
    for (const char* variable : {"HIPFUSE_CACHE_DIR", "ROCM_PATH", "TMPDIR", "HOME"}) {
        const std::string folder = environment(variable);
        if (folder.size() < 2 || folder[0] != '/') continue;
        for (std::size_t at = 0; (at = text.find(folder, at)) != std::string::npos; ++at)
            text.replace(at, folder.size(), "/...");
    }
    constexpr std::string_view ends = " \t\n\"'(),:;=";
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t end = std::min(text.find_first_of(ends, start), text.size());
        const std::string_view word = std::string_view(text).substr(start, end - start);
        // One slash within a word is no path, as in GB/s.
        const bool is_path = word.size() > 1 && std::ranges::count(word, '/') > (word[0] == '/' ? 0 : 1);
        const std::size_t folders = is_path ? word.rfind('/') + 1 : 0;
        text.erase(start, folders);
        start = end - folders + 1;
    }
    return text;
}

}  // namespace

DeviceReport::DeviceReport(std::string path) : path_(std::move(path)), file_(path_) { require_written(); }

void DeviceReport::add(const std::string& text) { file_ << without_folders(text) << std::flush; }

void DeviceReport::close() {
    file_.close();
    require_written();
}

void DeviceReport::require_written() const {
    if (!file_) fail(ErrorCode::INVALID_VALUE, "cannot write {}: {}", path_, std::strerror(errno));
}

std::string describe_versions(const Device& device) {
    utsname system{};
    uname(&system);
    // What follows the numbers of a release is its builder's own text.
    const std::string_view release(system.release, std::strspn(system.release, "0123456789."));
    const Provider& provider = *std::ranges::find(providers(), device.target().backend, &Provider::backend);
    return fmt::format("system:   {} {} {}\nruntime:  {}\ntools:    {}\n", system.sysname, release,
                       system.machine, provider.describe_runtime(), provider.describe_compiler());
}

Timings time_workloads(const Device& device, const std::string& filter) {
    std::vector<std::string> command = {
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("bench_fusion"), "--quick",
        "--device", device.name()};
    if (!filter.empty()) command.push_back("--filter=" + filter);
    std::vector<char*> words(command.size() + 1);
    std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

    // Unlike run_program, this shows the progress, heeds Ctrl-C, and keeps the table if a workload is wrong.
    const MemoryFile table;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, table.descriptor(), STDOUT_FILENO);
    pid_t child = 0;
    const int error = posix_spawn(&child, words[0], &files, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) return {fmt::format("FAILED: cannot run {}: {}\n", command[0], std::strerror(error))};

    int status = 0;
    waitpid(child, &status, 0);
    if (status == 0) return {table.read(), true};
    return {fmt::format(
        "{}FAILED: bench_fusion {}\n", table.read(),
        WIFSIGNALED(status) ? fmt::format("was ended by signal {}", WTERMSIG(status)) : "found a fault")};
}

}  // namespace hipfuse::cli
