#include "src/hipdnn/plugin/stream_device.hpp"

#include "src/backend/hip/hip.hpp"

namespace hipfuse::plugin {

// hipDNN passes HIP's pointers whatever HIPFUSE_DEVICE says, so no other back end may stand in.
std::shared_ptr<Device> open_stream_device(void* stream) {
    return open_device("hip:" + std::to_string(hip::device_of_stream(stream)));
}

}  // namespace hipfuse::plugin
