#include "src/backend/os/library.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/os/environment.hpp"

namespace hipfuse {
namespace {

/// Accepts "stem.so", "stem.so.6.3" and a wheel's "stem-1a2b3c4d.so", but not "stem-builtins.so".
bool is_copy_of(std::string_view path, std::string_view stem) {
    std::string_view name = path.substr(path.rfind('/') + 1);
    if (!name.starts_with(stem)) return false;
    name.remove_prefix(stem.size());
    if (name.starts_with('-')) {
        name.remove_prefix(std::min(name.find_first_not_of("0123456789abcdef", 1), name.size()));
    }
    return name == ".so" || name.starts_with(".so.");
}

std::string literal_pattern(std::string_view path) {
    std::string pattern;
    for (const char c : path) {
        if (std::string_view("*?[]{}\\").find(c) != std::string_view::npos) pattern += '\\';
        pattern += c;
    }
    return pattern;
}

std::string own_folder() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&own_folder), &self);
    return self.dli_fname == nullptr ? "" : folder_of(self.dli_fname);
}

}  // namespace

// A child that is forked while the loader is at work cannot load anything itself.
void* load_library(const std::string& path) {
    const ForkHold hold;
    return dlopen(path.c_str(), RTLD_NOW);
}

void unload_library(void* handle) {
    const ForkHold hold;
    dlclose(handle);
}

Library::Library(std::string path) : path_(std::move(path)), handle_(load_library(path_)) {
    if (handle_ != nullptr) return;
    fail(ErrorCode::HIPDNN_BACKEND_ERROR,
         "cannot load {} ({}). If it needs the libraries beside it, add {} to LD_LIBRARY_PATH", path_,
         dlerror(), folder_of(path_));
}

bool Library::has(const char* symbol) const { return dlsym(handle_, symbol) != nullptr; }

void* Library::address(const char* symbol) const {
    if (void* found = dlsym(handle_, symbol)) return found;
    fail(ErrorCode::HIPDNN_BACKEND_ERROR, "{} has no {}: install a newer version", path_, symbol);
}

std::string loaded_library(std::string_view stem) {
    struct Search {
        std::string_view stem;
        const char* path;
    } search{stem, ""};
    const ForkHold hold;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t, void* data) {
            auto& state = *static_cast<Search*>(data);
            if (!is_copy_of(object->dlpi_name, state.stem)) return 0;
            state.path = object->dlpi_name;
            return 1;
        },
        &search);
    return search.path;
}

std::string library_in(const std::vector<std::string>& folders, std::string_view stem) {
    for (const std::string& folder : folders) {
        for (const std::string& path : matching_paths(fmt::format("{}/{}*", literal_pattern(folder), stem))) {
            if (is_copy_of(path, stem)) return path;
        }
    }
    return "";
}

std::string system_library(std::string_view stem, const std::vector<int>& majors) {
    for (const int major : majors) {
        void* handle = load_library(fmt::format("{}.so.{}", stem, major));
        link_map* map = nullptr;
        if (handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0)
            return map->l_name;
    }
    return "";
}

std::string folder_of(const std::string& path) {
    const auto slash = path.rfind('/');
    return slash == std::string::npos ? "." : path.substr(0, slash);
}

std::vector<std::string> folders_under(const std::string& prefix) {
    std::vector<std::string> folders = {prefix + "/lib", prefix + "/lib64"};
    for (const char* pattern : {"/lib/*-linux-gnu", "/core/lib", "/core-*/lib"}) {
        std::ranges::move(matching_paths(literal_pattern(prefix) + pattern), std::back_inserter(folders));
    }
    return folders;
}

std::vector<std::string> environment_folders(std::string_view package_pattern) {
    std::vector<std::string> folders;
    std::istringstream search_path(environment("LD_LIBRARY_PATH"));
    for (std::string folder; std::getline(search_path, folder, ':');) {
        // CUDA's stubs serve the linker, and fail every call.
        if (!folder.empty() && !folder.ends_with("/stubs") && !folder.ends_with("/stubs/"))
            folders.push_back(folder);
    }
    const auto add_packages = [&](const std::string& site_pattern) {
        std::ranges::move(matching_paths(fmt::format("{}/{}", site_pattern, package_pattern)),
                          std::back_inserter(folders));
    };
    // When hipfuse is itself in a wheel, the vendor's wheels are its neighbours.
    const std::string self = own_folder();
    constexpr std::string_view site = "-packages/";
    if (const auto at = self.rfind(site); at != std::string::npos) {
        add_packages(literal_pattern(self.substr(0, at + site.size() - 1)));
    }
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        const std::string prefix = environment(variable);
        if (prefix.empty()) continue;
        add_packages(literal_pattern(prefix) + "/lib/python3*/site-packages");
        folders.push_back(prefix + "/lib");
    }
    add_packages(literal_pattern(environment("HOME")) + "/.local/lib/python3*/site-packages");
    add_packages("/usr/local/lib/python3*/*-packages");
    return folders;
}

std::vector<std::string> matching_paths(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    std::ranges::sort(paths,
                      [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
    return paths;
}

}  // namespace hipfuse
