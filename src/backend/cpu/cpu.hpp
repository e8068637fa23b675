#pragma once

#include "src/backend/backend.hpp"

// The entries of this back end's Provider.
namespace hipfuse::cpu {

/// This machine's row. Needs no compiler.
Target host_target();

std::shared_ptr<Device> make_device(int index);
std::shared_ptr<const Compiler> make_compiler(const Target& target);
/// A stream whose kernels run on the threads of the OpenMP runtime that a loaded library uses; null if it
/// uses none. The first such library serves the whole process.
void* openmp_stream(const std::string& library);

std::string describe_runtime();
std::string describe_compiler();

}  // namespace hipfuse::cpu
