#pragma once

#include <hipfuse/handle.hpp>

#include "codegen/base/failure.hpp"
#include "src/runtime/index_faults.hpp"

namespace hipfuse::detail {

/// Each fails on a handle that is null or not open.
struct HandleAccess {
    static std::shared_ptr<FaultWatch> shared_faults(HandleRef handle) {
        FaultWatch& watch = faults(handle);
        return {handle.get()->state_, &watch};
    }
    static FaultWatch& faults(HandleRef handle) {
        if (handle.get() == nullptr) fail(ErrorCode::HANDLE_ERROR, "the handle is null");
        if (!handle.get()->state_)
            fail(ErrorCode::HANDLE_ERROR, "the handle has no device; call its open() first");
        return *static_cast<FaultWatch*>(handle.get()->state_.get());
    }

    static Device& device(HandleRef handle) { return *faults(handle).device(); }
    static std::shared_ptr<Device> shared_device(HandleRef handle) { return faults(handle).device(); }
    static Queue queue(HandleRef handle) {
        FaultWatch& watch = faults(handle);
        return {handle.get()->stream_, &watch};
    }
};

}  // namespace hipfuse::detail
