#pragma once

#include "src/backend/backend.hpp"

namespace hipfuse::inspect {

/// A clang program, given hipRTC's options. It serves to inspect targets that are newer than the hipRTC at
/// hand.
std::shared_ptr<const Compiler> open_clang(const std::string& program, const Target& target);

}  // namespace hipfuse::inspect
