#pragma once

#include "codegen/emit/context.hpp"

// The stores that do not simply replace what memory holds.
namespace hipfuse::emit {

/// Stores an element's code in the status word, unless it is 0.
void write_status(const Context& context, int operand, const Element& element, const std::string& code);

/// The prelude's function that combines one element or a pack with memory, as a scatter asks.
std::string update_function(const Context& context, int operand, std::string_view unit);

}  // namespace hipfuse::emit
