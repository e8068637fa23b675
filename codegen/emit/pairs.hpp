#pragma once

#include "codegen/emit/values.hpp"

namespace hipfuse::emit {

/// Prints a step for an element and its neighbour at once, if the target has packed float arithmetic and the
/// step can use it. Gives the name of the element's value.
std::optional<std::string> compute_pair(const Context& context, Values& values, int step,
                                        const Element& element);

}  // namespace hipfuse::emit
