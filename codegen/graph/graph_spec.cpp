#include "codegen/graph/graph_spec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/base/modes.hpp"

namespace hipfuse {

std::string_view op_name(const NodeSpec& node) {
    const auto name_of = [](const auto* mode) { return mode != nullptr ? mode->name : ""; };
    if (const auto* op = std::get_if<PointwiseOp>(&node.op)) return name_of(find_mode(op->mode));
    if (const auto* op = std::get_if<ReductionOp>(&node.op)) return name_of(find_mode(op->mode));
    return std::visit([]<class Op>(const Op& /*op*/) { return Op::kind; }, node.op);
}

std::vector<TensorRole> tensor_roles(const GraphSpec& graph) {
    std::vector roles(graph.tensors.size(), TensorRole::unused);
    for (const NodeSpec& node : graph.nodes) {
        for (const int input : node.inputs) {
            const TensorSpec& tensor = graph.tensors[input];
            roles[input] = tensor.is_runtime_scalar ? TensorRole::runtime_scalar
                           : tensor.constant        ? TensorRole::constant
                                                    : TensorRole::input;
        }
    }
    for (const NodeSpec& node : graph.nodes) {
        roles[node.output] =
            graph.tensors[node.output].is_virtual ? TensorRole::intermediate : TensorRole::output;
    }
    return roles;
}

std::int64_t volume(const Dims& dims) {
    if (std::ranges::find(dims, 0) != dims.end()) return 0;  // the other dims' product may overflow
    std::int64_t count = 1;
    for (const std::int64_t dim : dims) count *= dim;
    return count;
}

Dims packed_strides(const Dims& dims) {
    Dims strides(dims.size(), 1);
    if (volume(dims) == 0) return strides;
    for (std::size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
    return strides;
}

OffsetRange offset_range(const Dims& dims, const Dims& strides) {
    OffsetRange range;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        const std::int64_t reach = (dims[axis] - 1) * strides[axis];
        (reach < 0 ? range.first : range.last) += reach;
    }
    return range;
}

std::string describe(const TensorSpec& tensor) {
    if (tensor.name.empty()) return fmt::format("tensor with uid {}", tensor.uid);
    return fmt::format("tensor {:?} (uid {})", tensor.name, tensor.uid);
}

std::string describe(const Dims& dims) {
    std::string text;
    for (const std::int64_t dim : dims) text += fmt::format("{}{}", text.empty() ? "" : ", ", dim);
    return "[" + text + "]";
}

}  // namespace hipfuse
