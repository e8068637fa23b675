#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cache/folder.hpp"
#include "cache/settings.hpp"

// The folders that the settings name, as one store that never fails: a fault is reported, and is a miss.
namespace hipfuse::cache {

using FaultHandler = std::function<void(std::string_view message)>;

/// The folder that is written to. Throws std::runtime_error if the settings give none.
Folder main_folder(const Settings& settings);

/// The payload from the first folder that has a sound entry.
std::optional<std::string> load(const Settings& settings, const Key& key, const FaultHandler& on_fault);

/// The producer of the most recently used sound entry for which `is_wanted` holds. Reads entries until then.
std::optional<std::string> find_producer(const Settings& settings,
                                         const std::function<bool(const Entry&)>& is_wanted);

void store(const Settings& settings, const Entry& entry, const FaultHandler& on_fault);

}  // namespace hipfuse::cache
