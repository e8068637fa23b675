#pragma once

#include "src/backend/backend.hpp"

// The entries of this back end's Provider.
namespace hipfuse::hip {

int count_devices();
int current_device();
std::shared_ptr<Device> make_device(int index);
std::shared_ptr<const Compiler> make_compiler(const Target& target);
std::string describe_runtime();
std::string describe_compiler();

/// The device that a stream belongs to. The null stream is the calling thread's current device's.
int device_of_stream(void* stream);

/// Whether an identity is that of a hipRTC whose binaries suit the target.
bool compiles_for(std::string_view identity, const Target& target);

}  // namespace hipfuse::hip
