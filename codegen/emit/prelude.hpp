#pragma once

#include <set>
#include <span>
#include <string>

#include "codegen/base/embedded_file.hpp"
#include "codegen/base/target.hpp"

namespace hipfuse {

/// The headers of codegen/prelude.
std::span<const EmbeddedFile> prelude_files();

namespace emit {

/// These headers and all that they include, each once, as one text with no includes and no comment lines.
/// Other compilers are spared the headers that only AMD targets need.
std::string prelude_text(const std::set<std::string>& headers, bool is_for_amd);

/// Tells the prelude which instructions an AMD target has.
std::string amd_macros(const AmdInstructions& instructions, Fp8Encoding fp8);

}  // namespace emit
}  // namespace hipfuse
