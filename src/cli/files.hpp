#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace hipfuse::cli {

/// The caller adds the file's name to a failure.
std::string read_file(const std::filesystem::path& path);

/// Files that appear together, once all are written. Until then older files of their names are untouched.
class OutputFiles {
public:
    /// Makes the folder.
    explicit OutputFiles(std::filesystem::path folder);
    OutputFiles(const OutputFiles&) = delete;
    OutputFiles& operator=(const OutputFiles&) = delete;
    ~OutputFiles();

    void add(const std::string& name, std::string_view bytes);
    /// Also removes those of the `superseded` files that no new one replaces.
    void publish(std::set<std::string> superseded = {});

private:
    std::filesystem::path temporary(std::size_t index) const;

    std::filesystem::path folder_;
    unsigned tag_;
    std::vector<std::string> names_;
};

}  // namespace hipfuse::cli
