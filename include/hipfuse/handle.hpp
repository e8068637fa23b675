#pragma once

#include <hipfuse/error.hpp>
#include <memory>
#include <string>

namespace hipfuse {
namespace detail {
struct HandleAccess;
}

/// A device and a stream on it. Copies share the device, and each has its own stream.
///
/// On a GPU, an index out of range fails the next `execute`, `synchronize` or download with the handle or a
/// copy of it. If there is none, it is printed when the last copy closes or the process exits.
class HIPFUSE_API Handle {
public:
    /// Opens "hip", "cuda" or "cpu", with an optional ":N". Without a name it opens HIPFUSE_DEVICE, else the
    /// first of the three that is present.
    Error open(const std::string& device = "");

    /// Like "hip:0". Empty until the handle is open.
    std::string get_device_name() const;

    /// A hipStream_t or cudaStream_t that the caller owns. Null is the default stream. The CPU ignores it.
    Handle& set_stream(void* stream) {
        stream_ = stream;
        return *this;
    }
    void* get_stream() const { return stream_; }

    /// Waits for the work on the stream.
    Error synchronize() const;

private:
    friend struct detail::HandleAccess;
    std::shared_ptr<void> state_;
    void* stream_ = nullptr;
};

/// A parameter that takes a Handle or, as hipDNN passes one, a pointer to it.
class HandleRef {
public:
    HandleRef(const Handle& handle) : handle_(&handle) {}
    HandleRef(const Handle* handle) : handle_(handle) {}
    const Handle* get() const { return handle_; }

private:
    const Handle* handle_;
};

}  // namespace hipfuse
