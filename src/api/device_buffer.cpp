#include <hipfuse/device_buffer.hpp>

#include "src/api/guarded.hpp"
#include "src/api/handle_access.hpp"

namespace hipfuse {

using detail::HandleAccess;

Error DeviceBuffer::allocate(HandleRef handle, std::size_t bytes) {
    return guarded([&] {
        const std::shared_ptr<Device> device = HandleAccess::shared_device(handle);
        memory_.reset();
        if (bytes > 0)
            memory_.reset(device->allocate(bytes), [device](void* memory) { device->release(memory); });
        owner_ = *handle.get();
        bytes_ = bytes;
    });
}

void DeviceBuffer::check_copy(HandleRef handle, const void* host, std::size_t bytes) const {
    const Device& device = HandleAccess::device(handle);
    if (bytes > size())
        fail(ErrorCode::INVALID_VALUE, "cannot copy {} bytes: the buffer holds {}", bytes, size());
    if (bytes == 0) return;
    if (host == nullptr) fail(ErrorCode::INVALID_VALUE, "the host pointer of a copy is null");
    if (&device != &HandleAccess::device(owner_)) {
        fail(ErrorCode::HANDLE_ERROR, "the buffer is on {}, but the handle is on {}",
             owner_.get_device_name(), device.name());
    }
}

Error DeviceBuffer::upload(HandleRef handle, const void* host, std::size_t bytes) {
    return guarded([&] {
        check_copy(handle, host, bytes);
        if (bytes > 0) HandleAccess::device(handle).upload(data(), host, bytes, handle.get()->get_stream());
    });
}

Error DeviceBuffer::download(HandleRef handle, void* host, std::size_t bytes) const {
    return guarded([&] {
        check_copy(handle, host, bytes);
        if (bytes > 0) HandleAccess::device(handle).download(host, data(), bytes, handle.get()->get_stream());
        HandleAccess::faults(handle).collect();
    });
}

}  // namespace hipfuse
