#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "src/backend/backend.hpp"
#include "src/reference/cases.hpp"

namespace hipfuse::reference {

/// Every mode, type and kind of schedule, and some random graphs.
std::vector<Case> selftest_cases(const Target& target);

/// Runs the cases, and says whether all passed. The report goes to `write` a piece at a time, so that a crash
/// leaves what was found before it.
bool selftest(const std::shared_ptr<Device>& device, const std::vector<Case>& cases,
              const std::function<void(const std::string&)>& write);

}  // namespace hipfuse::reference
