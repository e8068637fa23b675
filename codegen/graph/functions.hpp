#pragma once

#include <string_view>
#include <vector>

#include "codegen/base/modes.hpp"
#include "codegen/graph/builder.hpp"

// Elementwise functions by name: the modes that have a compute type, and composites of them.
//
// A caller promotes the operands and names their type. The result is a boolean or has that type, though a
// narrow floating one is left in float. Narrow integers wrap.
namespace hipfuse {

struct FunctionInfo {
    std::string_view name;
    int arity = 1;
    ComputeDomain domain = ComputeDomain::floating;
    bool is_predicate = false;
};

std::vector<FunctionInfo> elementwise_functions();

/// Fails on a name that no function has.
FunctionInfo find_function(std::string_view name);

Builder::Value apply_function(Builder& builder, std::string_view name, const Builder::Values& operands,
                              DataType type);

/// A mode with its parameters, by the same rules.
Builder::Value apply_mode(Builder& builder, const PointwiseOp& op, const Builder::Values& operands,
                          DataType type);

/// The cast of C and the array libraries: from one integer type to another it keeps the low bits.
Builder::Value wrapping_cast(Builder& builder, Builder::Value x, DataType type);

/// Shorthand for a composite's steps in one type.
struct Steps {
    using Value = Builder::Value;
    Builder& builder;
    DataType type;

    DataType working() const;
    Value operator()(PointwiseMode mode, const Builder::Values& operands) const {
        return apply_mode(builder, {mode}, operands, type);
    }
    Value number(double value) const;
    Value where(Value mask, Value if_true, Value if_false) const {
        return builder.select(mask, if_true, if_false, working());
    }
    /// A logical mode, on booleans.
    Value logic(PointwiseMode mode, Value a, Value b) const {
        return apply_mode(builder, {mode}, {a, b}, DataType::BOOLEAN);
    }
};

}  // namespace hipfuse
