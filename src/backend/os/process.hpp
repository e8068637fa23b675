#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/backend/os/exit_hold.hpp"

namespace hipfuse {

/// The full path of the first of these programs that is on PATH, or an empty string.
std::string find_program(const std::vector<std::string>& names);

/// Runs a program, with no shell, and returns its output. Fails with what it said if it does not succeed.
std::string run_program(const std::vector<std::string>& command, std::string_view input = {});

/// A private folder under TMPDIR for a compiler's files. It goes away however the process ends.
class ScratchFolder {
public:
    ScratchFolder();
    ~ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    const std::string& path() const { return path_; }

    /// Runs a program whose own temporary files go here too. No shell interprets its words.
    void run_program(const std::vector<std::string>& command, std::string_view input) const;

private:
    ExitHold hold_;
    std::string path_;
};

}  // namespace hipfuse
