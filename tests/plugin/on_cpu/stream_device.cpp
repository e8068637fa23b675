#include "src/hipdnn/plugin/stream_device.hpp"

std::shared_ptr<hipfuse::Device> hipfuse::plugin::open_stream_device(void* /*stream*/) {
    return open_device("cpu");
}
