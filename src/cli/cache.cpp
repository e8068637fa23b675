#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "cache/disk_store.hpp"
#include "codegen/base/failure.hpp"
#include "codegen/base/text.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/compiled_graph.hpp"
#include "src/cli/json.hpp"
#include "src/cli/varying_dims.hpp"
#include "src/runtime/kernel_store.hpp"

namespace hipfuse::cli {
namespace {

/// What a subcommand found, in both of its forms.
struct Report {
    Json json;
    std::string text;
    std::string failure;  // if not empty, goes to stderr and exits 1
};

struct InspectedEntry {
    cache::StoredFile file;
    std::string name;
    std::string producer;
    std::string problem;  // empty if the entry is sound
};

std::string entries_text(std::uint64_t count) { return format_count(count, "entry", "entries"); }

std::string utc_text(std::chrono::system_clock::time_point time) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
    std::tm fields{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &fields));
    return text.data();
}

/// An identity begins with the compiler, its version and the architecture; the options follow.
std::string short_identity(const std::string& identity) {
    constexpr std::size_t width = 48;
    return identity.size() <= width ? identity : identity.substr(0, identity.rfind(' ', width)) + " ...";
}

std::vector<InspectedEntry> inspect(const cache::Folder& folder) {
    std::vector<InspectedEntry> entries;
    for (const cache::StoredFile& file : folder.list()) {
        if (file.is_temporary) continue;
        try {
            const std::optional<cache::Entry> entry = folder.read(file.key);  // none if evicted meanwhile
            if (entry) entries.push_back({file, entry->name, entry->producer});
        } catch (const std::runtime_error& error) {
            entries.push_back({.file = file, .problem = error.what()});
        }
    }
    return entries;
}

Report stats(const cache::Settings& settings) {
    const cache::Folder folder = cache::main_folder(settings);
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
    for (const cache::StoredFile& file : folder.list()) {
        entries += file.is_temporary ? 0 : 1;
        bytes += file.bytes;
    }
    const std::string_view mode = cache::name_of(settings.mode);
    std::string text =
        fmt::format("folder   {}\nmode     {}\nentries  {}\nsize     {} of {}\n", folder.path().string(),
                    mode, entries, format_bytes(bytes), format_bytes(settings.max_bytes));
    const std::vector<std::string> search_path(settings.search_path.begin(), settings.search_path.end());
    for (const std::string& path : search_path) text += fmt::format("search   {}\n", path);
    return {{{"folder", folder.path().string()},
             {"mode", mode},
             {"entries", entries},
             {"bytes", bytes},
             {"max_bytes", settings.max_bytes},
             {"search_path", search_path}},
            text};
}

Report list(const cache::Settings& settings) {
    Report report{Json::array()};
    for (const auto& [file, name, producer, problem] : inspect(cache::main_folder(settings))) {
        report.json.push_back({{"key", cache::to_hex(file.key)},
                               {"path", file.path.string()},
                               {"bytes", file.bytes},
                               {"last_used", utc_text(file.last_used)},
                               {"entry", name},
                               {"compiler", producer},
                               {"problem", problem.empty() ? Json() : Json(problem)}});
        report.text += fmt::format(
            "{}  {:>9}  {}  {}\n", cache::to_hex(file.key), format_bytes(file.bytes),
            utc_text(file.last_used),
            printable(problem.empty() ? name + "  " + short_identity(producer) : "unsound: " + problem));
    }
    return report;
}

Report verify(const cache::Settings& settings) {
    const auto require_folder = [](std::string_view variable, const std::filesystem::path& path) {
        if (std::error_code ignored; !std::filesystem::is_directory(path, ignored))
            fail(ErrorCode::INVALID_VALUE, "{} names {}, which is not a folder", variable, path.string());
    };
    for (const std::filesystem::path& path : settings.search_path) require_folder("HIPFUSE_CACHE_PATH", path);
    // Beside a search path, the folder that is written to need never be made.
    if (settings.search_path.empty()) {
        require_folder(settings.is_default_folder ? "the default of HIPFUSE_CACHE_DIR" : "HIPFUSE_CACHE_DIR",
                       cache::main_folder(settings).path());
    }
    std::vector<cache::Folder> folders(settings.search_path.begin(), settings.search_path.end());
    if (folders.empty() || !settings.folder.empty()) folders.push_back(cache::main_folder(settings));

    std::uint64_t checked = 0;
    Json unsound = Json::array();
    std::string text;
    for (const cache::Folder& folder : folders) {
        for (const InspectedEntry& entry : inspect(folder)) {
            ++checked;
            if (entry.problem.empty()) continue;
            unsound.push_back({{"path", entry.file.path.string()}, {"problem", entry.problem}});
            text += fmt::format("{}: {}\n", entry.file.path.string(), entry.problem);
        }
    }
    return {{{"entries", checked}, {"unsound", unsound}},
            text + fmt::format("{} checked, {} unsound\n", entries_text(checked), unsound.size()),
            unsound.empty()
                ? ""
                : "the cache has " + format_count(unsound.size(), "unsound entry", "unsound entries")};
}

cache::Folder writable_folder(const cache::Settings& settings) {
    if (settings.mode == cache::Mode::readonly) {
        fail(ErrorCode::INVALID_VALUE, "HIPFUSE_CACHE=readonly forbids changing the cache");
    }
    return cache::main_folder(settings);
}

Report removal(const cache::Removed& removed) {
    return {{{"removed_files", removed.files}, {"removed_bytes", removed.bytes}},
            fmt::format("removed {}, {}\n", format_count(removed.files, "file", "files"),
                        format_bytes(removed.bytes))};
}

Report prune(const cache::Settings& settings) {
    const cache::Folder folder = writable_folder(settings);
    const cache::Removed unsound = folder.remove_unsound();
    const cache::Removed evicted = folder.prune(settings.max_bytes);
    return removal({unsound.files + evicted.files, unsound.bytes + evicted.bytes});
}

Report clear(const cache::Settings& settings) { return removal(writable_folder(settings).clear()); }

Report warm(const std::vector<std::string>& paths, const std::string& target,
            const std::vector<std::string>& varying) {
    StoreSettings settings = read_store_settings();
    if (settings.disk.mode == cache::Mode::off)
        fail(ErrorCode::INVALID_VALUE, "HIPFUSE_CACHE=off leaves no cache to warm");
    const cache::Folder folder = writable_folder(settings.disk);
    settings.disk.search_path.clear();  // the folder must be complete in itself

    KernelStore store;
    std::set<cache::Key> keys;
    for (const std::string& path : paths) {
        const CompiledGraph compiled = compile_file(path, target);
        const std::shared_ptr<const Compiler> compiler = open_compiler(compiled.target);
        try {
            const auto variants = varying_sources(compiled, varying);
            std::vector<const KernelSource*> sources = compiled.sources();
            for (const auto& variant : variants) sources.push_back(variant.get());
            store.binaries(settings, *compiler, sources);
            for (const KernelSource* source : sources) keys.insert(kernel_key(*compiler, *source));
        } catch (const Failure& failure) {
            fail(failure.code(), "{}: {}", path, failure.what());
        }
    }
    // A build shrugs off an entry that cannot be stored. Here storing is the whole job.
    const auto lost = std::ranges::count_if(keys, [&](const cache::Key& key) { return !folder.read(key); });
    if (lost > 0) {
        fail(ErrorCode::INVALID_VALUE,
             "{} of {} kernels are not in {}; check its permissions, its disk and HIPFUSE_CACHE_MAX_SIZE",
             lost, keys.size(), folder.path().string());
    }
    const std::uint64_t compiles = store.counts().compiles;
    return {{{"folder", folder.path().string()}, {"kernels", keys.size()}, {"compiled", compiles}},
            fmt::format("{} in {}, {} newly compiled\n", format_count(keys.size(), "kernel", "kernels"),
                        folder.path().string(), compiles)};
}

void print_on_run(Command& command, std::function<Report(const cache::Settings&)> make_report) {
    const bool& json = command.flag("--json", "Print JSON");
    command.on_run([&json, make = std::move(make_report)] {
        const Report report = make(read_store_settings().disk);
        fmt::print("{}", json ? to_text(report.json) : printable(report.text, "\n"));
        if (!report.failure.empty()) throw Failure(ErrorCode::INVALID_VALUE, report.failure);
        return 0;
    });
}

}  // namespace

void add_cache(Command& hipfuse) {
    Command& command = hipfuse.subcommand("cache", "Inspect, trim or fill the kernel cache");
    command.footer(
        "The folder is HIPFUSE_CACHE_DIR, else $XDG_CACHE_HOME/hipfuse, else ~/.cache/hipfuse.\n"
        "HIPFUSE_CACHE_MAX_SIZE bounds it, and HIPFUSE_CACHE_PATH lists read-only folders to search first.");
    print_on_run(command.subcommand("stats", "Show the folder, its size and its bound"), stats);
    print_on_run(command.subcommand("list", "List the entries, the least recently used first"), list);
    print_on_run(
        command.subcommand(
            "verify",
            "Check every entry, changing nothing; exits 1 if any is unsound or the folder is missing"),
        verify);
    print_on_run(command.subcommand("prune", "Remove unsound entries, and evict down to the bound"), prune);
    print_on_run(command.subcommand("clear", "Remove every entry"), clear);

    Command& warming = command.subcommand("warm", "Compile graphs into the cache; needs no GPU");
    const auto& paths = warming.arguments("GRAPH", "Graph files, JSON or binary");
    const auto& target = warming.option("--target", "T", target_help);
    const auto& varying = warming.repeated_option(
        "--vary", "TENSOR:AXIS", "A dim that is given at run time, like x:0; may be repeated");
    print_on_run(warming, [&](const cache::Settings&) { return warm(paths, target, varying); });
}

}  // namespace hipfuse::cli
