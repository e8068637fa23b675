#pragma once

#include <memory>
#include <string>

#include "src/backend/backend.hpp"

namespace hipfuse::testing {

/// A GPU whose machine code runs in tinygrad's emulator, from a checkout of that project. For one thread's
/// use.
class EmulatedDevice : public Device {
public:
    /// The vector instructions that the launches so far have executed, each counted for every lane of its
    /// wave.
    virtual double issued() const = 0;
};

std::shared_ptr<EmulatedDevice> open_emulator(const std::string& checkout, Target target,
                                              std::shared_ptr<const Compiler> compiler);

}  // namespace hipfuse::testing
