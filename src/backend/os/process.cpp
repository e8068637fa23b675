#include "src/backend/os/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "codegen/base/failure.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/memory_file.hpp"

namespace hipfuse {

std::string find_program(const std::vector<std::string>& names) {
    const std::string path = environment("PATH");
    for (const std::string& name : names) {
        std::istringstream folders(path.empty() ? "/usr/bin:/bin" : path);
        for (std::string folder; std::getline(folders, folder, ':');) {
            std::string candidate =
                name.find('/') == std::string::npos ? fmt::format("{}/{}", folder, name) : name;
            if (access(candidate.c_str(), X_OK) == 0) return candidate;
        }
    }
    return "";
}

namespace {

/// Removes the folder if the process that started it has died, as by a signal, and so cannot.
constexpr const char* supervisor = R"(folder=$1; shift; TMPDIR=$folder "$@"; status=$?
kill -0 $PPID 2>/dev/null || rm -rf -- "$folder"; exit $status)";

std::string run(const std::string& name, const std::vector<std::string>& command, std::string_view input) {
    // Files, not pipes: a pipe's end that another thread's fork inherits would keep us waiting.
    const MemoryFile in(input);
    const MemoryFile out;
    const MemoryFile errors;
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, in.descriptor(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, out.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, errors.descriptor(), STDERR_FILENO);
    // Ctrl-C goes to a whole process group. What it means is for the host to decide, not the program.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    const int error = posix_spawn(&child, words[0], &files, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0)
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "cannot run {}: {}", command[0], std::strerror(error));

    int status = 0;
    pid_t ended = 0;
    do {
        ended = waitpid(child, &status, 0);
    } while (ended < 0 && errno == EINTR);
    // A host that ignores SIGCHLD or reaps every child takes the status from us; silence is then success.
    const std::string complaint = errors.read();
    if (ended < 0 ? !complaint.empty() : status != 0) {
        constexpr std::size_t shown = 4000;
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "{} {}:\n{}", name,
             WIFSIGNALED(status) ? "was killed" : "failed", complaint.substr(0, shown));
    }
    return out.read();
}

}  // namespace

std::string run_program(const std::vector<std::string>& command, std::string_view input) {
    return run(command[0], command, input);
}

ScratchFolder::ScratchFolder() {
    const std::string chosen = environment("TMPDIR");
    const std::string parent = chosen.empty() ? "/tmp" : chosen;
    path_ = parent + "/hipfuse-XXXXXX";
    if (mkdtemp(path_.data()) != nullptr) return;
    fail(ErrorCode::HIPDNN_BACKEND_ERROR, "cannot compile in {}: {}. Set TMPDIR to a writable folder", parent,
         std::strerror(errno));
}

ScratchFolder::~ScratchFolder() {
    if (rmdir(path_.c_str()) == 0) return;  // which needs no descriptor
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void ScratchFolder::run_program(const std::vector<std::string>& command, std::string_view input) const {
    std::vector<std::string> supervised = {"/bin/sh", "-c", supervisor, "hipfuse", path_};
    supervised.insert(supervised.end(), command.begin(), command.end());
    run(command[0], supervised, input);
}

}  // namespace hipfuse
