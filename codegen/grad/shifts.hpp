#pragma once

#include "codegen/grad/flow.hpp"

namespace hipfuse::grad {

/// Whether the results would be the same for any value of a step's output, as a softmax is for any maximum
/// that it subtracts. Its gradient is then exactly zero, and needs no sums and no count of ties.
bool cancels_out(const Builder& builder, const Flow& flow, std::size_t step);

}  // namespace hipfuse::grad
