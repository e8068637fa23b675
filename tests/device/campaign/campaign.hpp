#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "src/reference/trial.hpp"

// Runs many cases at once and reports them to Catch2. docs/testing.md lists the variables that steer it.
namespace hipfuse::testing {

/// Runs one case, on any thread. `index` is its place in the campaign, or a random graph's seed.
using Runner = std::function<reference::Trial(const reference::Case&, std::uint64_t index)>;

/// Both return the kinds of kernel that ran.
std::set<std::string> check_cases(const std::vector<reference::Case>& cases, const Runner& run);
std::set<std::string> check_random_graphs(const reference::RandomGraphOptions& options, int usual_count,
                                          const Runner& run, int smaller_shapes = 0);

/// Makes a case of each seed. Fails too if any element has more than one right value.
void check_exact_graphs(const std::string& what, std::int64_t usual_count,
                        const std::function<reference::Case(std::int64_t)>& make, const Runner& run);

}  // namespace hipfuse::testing
