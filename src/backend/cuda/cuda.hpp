#pragma once

#include "src/backend/backend.hpp"

// The entries of this back end's Provider.
namespace hipfuse::cuda {

int count_devices();
int current_device();
std::shared_ptr<Device> make_device(int index);
std::shared_ptr<const Compiler> make_compiler(const Target& target);
std::string describe_runtime();
std::string describe_compiler();

/// Whether an identity is that of an NVRTC whose binaries suit the target and the driver.
bool compiles_for(std::string_view identity, const Target& target, int driver_major);

}  // namespace hipfuse::cuda
