#pragma once

#include <string>
#include <string_view>

// What a binary that was compiled here may ask of another machine. No compiler is needed to tell.
namespace hipfuse::cpu {

/// The C library's version and the instruction set's extensions, like "glibc 2.36 x86-64 30d83203:80128:...".
std::string describe_platform();

/// Whether the text holds such a description, and the one in `own` offers all that it does.
bool platform_covers(std::string_view own, std::string_view text);

}  // namespace hipfuse::cpu
