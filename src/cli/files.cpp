#include "src/cli/files.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "codegen/base/failure.hpp"

namespace hipfuse::cli {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (error) fail(ErrorCode::INVALID_VALUE, "cannot read it: {}", error.message());
    std::string bytes(size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
        fail(ErrorCode::INVALID_VALUE, "cannot read it: {}", std::strerror(errno));
    }
    return bytes;
}

OutputFiles::OutputFiles(fs::path folder) : folder_(std::move(folder)), tag_(std::random_device()()) {
    std::error_code error;
    if (!folder_.empty()) fs::create_directories(folder_, error);
    if (error)
        fail(ErrorCode::INVALID_VALUE, "cannot make the folder {}: {}", folder_.string(), error.message());
}

OutputFiles::~OutputFiles() {
    std::error_code ignored;
    for (std::size_t i = 0; i < names_.size(); ++i) fs::remove(temporary(i), ignored);
}

fs::path OutputFiles::temporary(std::size_t index) const {
    return folder_ / fmt::format(".hipfuse-{:08x}-{}.part", tag_, index);
}

void OutputFiles::add(const std::string& name, std::string_view bytes) {
    const fs::path path = folder_ / name;
    if (fs::is_directory(path))
        fail(ErrorCode::INVALID_VALUE, "cannot write {}: it is a folder", path.string());
    names_.push_back(name);
    std::ofstream file(temporary(names_.size() - 1), std::ios::binary);
    file << bytes;
    file.close();
    if (!file) fail(ErrorCode::INVALID_VALUE, "cannot write {}: {}", path.string(), std::strerror(errno));
}

void OutputFiles::publish(std::set<std::string> superseded) {
    for (std::size_t i = 0; i < names_.size(); ++i) {
        fs::rename(temporary(i), folder_ / names_[i]);
        superseded.erase(names_[i]);
    }
    for (const std::string& name : superseded) fs::remove(folder_ / name);
    names_.clear();
}

}  // namespace hipfuse::cli
