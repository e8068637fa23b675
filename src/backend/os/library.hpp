#pragma once

#include <string>
#include <string_view>
#include <vector>

// Finding and opening vendor libraries. A stem is a name like "libhiprtc"; an empty path means "not found".
namespace hipfuse {

/// dlopen and dlclose, safe beside a fork.
void* load_library(const std::string& path);
void unload_library(void* handle);

/// A shared library, which stays loaded for the life of the process.
class Library {
public:
    explicit Library(std::string path);

    const std::string& path() const { return path_; }
    bool has(const char* symbol) const;

    template <class Signature>
    void bind(Signature*& function, const char* symbol) const {
        function = reinterpret_cast<Signature*>(address(symbol));
    }

private:
    void* address(const char* symbol) const;

    std::string path_;
    void* handle_;
};

/// The copy that this process has loaded already.
std::string loaded_library(std::string_view stem);

/// The newest copy in the first of the folders that has one.
std::string library_in(const std::vector<std::string>& folders, std::string_view stem);

/// The first of these major versions that the system's loader can open.
std::string system_library(std::string_view stem, const std::vector<int>& majors);

std::string folder_of(const std::string& path);

/// The library folders of an installation.
std::vector<std::string> folders_under(const std::string& prefix);

/// LD_LIBRARY_PATH, then the folders of the active Python and conda environments. Those of pip's packages
/// match a pattern below site-packages.
std::vector<std::string> environment_folders(std::string_view package_pattern);

/// The paths that match a shell pattern, highest version first.
std::vector<std::string> matching_paths(const std::string& pattern);

}  // namespace hipfuse
