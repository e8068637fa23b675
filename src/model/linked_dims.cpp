#include "src/model/linked_dims.hpp"

#include <algorithm>

#include "codegen/graph/shape_inference.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {

Extents free_extents(Symbols& symbols, const Dims& dims) {
    Extents extents;
    for (const std::int64_t dim : dims) extents.push_back(dim <= 1 ? dim : symbols.add({dim, 0, dim}));
    return extents;
}

Extents carried_extents(const Symbols& symbols, const Extents& source, const Dims& dims) {
    Extents extents(dims.begin(), dims.end());
    const Dims from = hints_of(symbols, source);
    const auto carry = [&](auto own, const auto& end, auto wanted, const auto& wanted_end, auto extent,
                           auto carried) {
        // Walks in from one end, up to a -1.
        for (std::int64_t left = 1, filled = 1;
             own != end && wanted != wanted_end && *wanted > 0 && *own > 0;) {
            if (left == filled && *own == *wanted) {
                *carried = *extent;
                ++own, ++extent, ++wanted, ++carried;
            } else if (left < filled || (left == filled && *own < *wanted)) {
                if (__builtin_mul_overflow(left, *own, &left)) return;
                ++own, ++extent;
            } else {
                if (__builtin_mul_overflow(filled, *wanted, &filled)) return;
                ++wanted, ++carried;
            }
        }
    };
    carry(from.begin(), from.end(), dims.begin(), dims.end(), source.begin(), extents.begin());
    carry(from.rbegin(), from.rend(), dims.rbegin(), dims.rend(), source.rbegin(), extents.rbegin());
    return extents;
}

void link_output(Builder& builder, const NodeSpec& node) {
    Symbols& symbols = builder.symbols();
    TensorSpec& output = builder.tensor(node.output);
    if (node.inputs.empty()) return;
    check_dims(output);
    const Extents first = builder.shape({node.inputs[0]});
    if (std::holds_alternative<ReshapeOp>(node.op)) {
        output.extents = carried_extents(symbols, first, output.dims);
        return;
    }
    // The node's own rules tie these to its inputs.
    output.extents = free_extents(symbols, output.dims);

    // A count does not say whether it was meant to follow the length, so neither may change.
    const auto* slice = std::get_if<SliceOp>(&node.op);
    const auto* pad = std::get_if<PadOp>(&node.op);
    const std::int64_t axis = slice != nullptr ? slice->axis : pad != nullptr ? pad->axis : -1;
    if (axis >= 0 && axis < std::ssize(first) && first.size() == output.dims.size()) {
        symbols.fix(first[axis]);
        symbols.fix(output.extents[axis]);
    }
}

}  // namespace hipfuse
