#include <hipfuse/handle.hpp>

#include "src/api/guarded.hpp"
#include "src/api/handle_access.hpp"

namespace hipfuse {

using detail::HandleAccess;

Error Handle::open(const std::string& device) {
    return guarded([&] { state_ = std::make_shared<FaultWatch>(open_device(device)); });
}

std::string Handle::get_device_name() const { return state_ ? HandleAccess::device(this).name() : ""; }

Error Handle::synchronize() const {
    return guarded([&] {
        HandleAccess::device(this).synchronize(stream_);
        HandleAccess::faults(this).collect();
    });
}

}  // namespace hipfuse
