#pragma once

#include <vector>

#include "codegen/schedule/variant.hpp"

// What follows for single steps and stores, once a variant has its runs and accesses.
namespace hipfuse {

/// The runs that a reduce or a partial combines.
RunMask reduced_runs(const Kernel& kernel, const Variant& variant, int step);

/// For each step, the runs along which it may vary.
std::vector<RunMask> varying_runs(const Kernel& kernel, const Variant& variant);

/// Whether a store covers the row, and waits for no reduction.
bool is_ready_at_once(const Kernel& kernel, const Kernel::Store& store);

/// The value whose keeping saves the most, if any saves enough. A row has at most `tiles` tiles.
Stash choose_stash(const Kernel& kernel, const Variant& variant, int tiles);

std::vector<Division> choose_divisions(const Kernel& kernel, const Variant& variant);

/// Sets `evicting_sweep` of each large operand that no other row needs.
void mark_last_uses(const Kernel& kernel, const Geometry& geometry, Variant& variant);

/// Sets `pairs_packs` of each output whose packs lie side by side.
void pair_stores(const Kernel& kernel, Variant& variant);

}  // namespace hipfuse
