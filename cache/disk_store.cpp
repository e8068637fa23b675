#include "cache/disk_store.hpp"

#include <fmt/core.h>

namespace hipfuse::cache {
namespace {

std::optional<std::string> load_from(const Folder& folder, const Key& key, const FaultHandler& on_fault) {
    try {
        if (std::optional<Entry> entry = folder.read(key)) return std::move(entry->payload);
    } catch (const UnsoundEntry& error) {
        on_fault(
            fmt::format("the cache entry {} is ignored: {}", folder.entry_path(key).string(), error.what()));
    } catch (const std::exception& error) {
        on_fault(error.what());
    }
    return std::nullopt;
}

/// Faults are left for `load` to report, should the entry or the folder matter.
std::optional<std::string> find_producer_in(const Folder& folder,
                                            const std::function<bool(const Entry&)>& is_wanted) {
    const auto unless_faulty = [](const auto& read) -> decltype(read()) {
        try {
            return read();
        } catch (const std::runtime_error&) {
            return {};
        }
    };
    std::vector<StoredFile> files = unless_faulty([&] { return folder.list(); });
    for (; !files.empty(); files.pop_back()) {
        std::optional<Entry> entry = unless_faulty([&] { return folder.read(files.back().key); });
        if (entry && is_wanted(*entry)) return std::move(entry->producer);
    }
    return std::nullopt;
}

}  // namespace

Folder main_folder(const Settings& settings) {
    if (settings.folder.empty()) {
        throw std::runtime_error("there is no cache folder; set HIPFUSE_CACHE_DIR, XDG_CACHE_HOME or HOME");
    }
    return Folder(settings.folder, settings.is_default_folder);
}

std::optional<std::string> load(const Settings& settings, const Key& key, const FaultHandler& on_fault) {
    if (settings.mode == Mode::off) return std::nullopt;
    for (const std::filesystem::path& path : settings.search_path) {
        if (std::optional<std::string> payload = load_from(Folder(path), key, on_fault)) return payload;
    }
    if (settings.folder.empty()) return std::nullopt;
    const Folder folder = main_folder(settings);
    std::optional<std::string> payload = load_from(folder, key, on_fault);
    if (payload && settings.mode == Mode::on) folder.mark_used(key);
    return payload;
}

std::optional<std::string> find_producer(const Settings& settings,
                                         const std::function<bool(const Entry&)>& is_wanted) {
    if (settings.mode == Mode::off) return std::nullopt;
    for (const std::filesystem::path& path : settings.search_path) {
        if (std::optional<std::string> producer = find_producer_in(Folder(path), is_wanted)) return producer;
    }
    if (settings.folder.empty()) return std::nullopt;
    return find_producer_in(main_folder(settings), is_wanted);
}

void store(const Settings& settings, const Entry& entry, const FaultHandler& on_fault) {
    if (settings.mode != Mode::on) return;
    try {
        main_folder(settings).write(entry, settings.max_bytes);
    } catch (const std::exception& error) {
        on_fault(error.what());
    }
}

}  // namespace hipfuse::cache
