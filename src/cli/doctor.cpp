#include <fmt/core.h>
#include <unistd.h>

#include <functional>
#include <stdexcept>

#include "cache/disk_store.hpp"
#include "codegen/base/text.hpp"
#include "src/backend/provider.hpp"
#include "src/cli/commands.hpp"
#include "src/runtime/kernel_store.hpp"

namespace hipfuse::cli {
namespace {

/// Prints what `describe` found, or why it failed, which says what to install.
bool report(std::string_view label, const std::function<std::string()>& describe) {
    try {
        fmt::print("  {:<9} {}\n", label, printable(describe()));
        return true;
    } catch (const std::runtime_error& error) {
        fmt::print("  {:<9} not available: {}\n", label, printable(error.what()));
        return false;
    }
}

std::string describe_device(const Device& device) {
    const Target& target = device.target();
    if (target.backend == Backend::cpu) return device.model();
    return fmt::format("{} ({}, waves of {})", device.model(), target.name, target.wave_size);
}

void report_backend(const Provider& provider) {
    fmt::print("{}\n", provider.name);
    report("compiler", provider.describe_compiler);
    int count = 0;
    const auto count_devices = [&] { return std::to_string(count = provider.count_devices()); };
    if (report("runtime", provider.describe_runtime)) report("devices", count_devices);
    for (int index = 0; index < count; ++index) {
        const std::string name = fmt::format("{}:{}", provider.name, index);
        report(name, [&] { return describe_device(*open_device(name)); });
    }
}

std::string describe_cache(const cache::Settings& settings) {
    const cache::Folder folder = cache::main_folder(settings);
    const std::string path = folder.path().string();
    if (access(path.c_str(), F_OK) != 0) return path + " (not made yet)";
    return fmt::format("{} ({}{})", path, format_count(folder.list().size(), "file", "files"),
                       access(path.c_str(), W_OK) == 0 ? "" : ", read-only");
}

std::string describe_kernels(const Device& device, const cache::Settings& settings) {
    try {
        device.compiler();
        return "from the cache, else the compiler";
    } catch (const Failure&) {
        const auto suits = [&](const cache::Entry& entry) { return device.runs_binaries_of(entry.producer); };
        if (!cache::find_producer(settings, suits)) throw;
        return "from the cache alone, since there is no compiler";
    }
}

/// Whether a build could start with the present variables.
bool report_choices() {
    fmt::print("in use\n");
    std::shared_ptr<Device> device;
    report("device", [&] { return (device = open_device())->name(); });
    StoreSettings settings;
    const bool has_settings = report("cache", [&] {
        settings = read_store_settings();
        return std::string(cache::name_of(settings.disk.mode));
    });
    if (has_settings) report("folder", [&] { return describe_cache(settings.disk); });
    for (const auto& path : settings.disk.search_path) report("search", [&] { return path.string(); });
    return device && has_settings &&
           report("kernels", [&] { return describe_kernels(*device, settings.disk); });
}

}  // namespace

void add_doctor(Command& hipfuse) {
    hipfuse
        .subcommand("doctor", "List the libraries, devices and cache found, and how to get what is missing")
        .on_run([] {
            fmt::print("hipfuse {}\n", HIPFUSE_VERSION);
            for (const Provider& provider : providers()) report_backend(provider);
            if (!report_choices()) throw std::runtime_error("no graph can be built: see 'in use' above");
            return 0;
        });
}

}  // namespace hipfuse::cli
