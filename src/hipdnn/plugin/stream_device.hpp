#pragma once

#include "src/backend/backend.hpp"

namespace hipfuse::plugin {

/// The device that the pointers of a hipDNN handle with this stream belong to. Fails if there is none.
std::shared_ptr<Device> open_stream_device(void* stream);

}  // namespace hipfuse::plugin
