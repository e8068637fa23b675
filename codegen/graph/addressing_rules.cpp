#include "codegen/graph/addressing_rules.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/limits.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {
namespace {

std::string with_dims(const TensorSpec& tensor) {
    return fmt::format("{} of dims {}", describe(tensor), describe(tensor.dims));
}

class DimRules {
public:
    DimRules(const NodeSpec& node, std::span<const TensorSpec> tensors) : node_(node), tensors_(tensors) {}

    Dims operator()(const PointwiseOp& /*op*/) const { return given_dims(); }
    Dims operator()(const ReductionOp& /*op*/) const { return given_dims(); }

    Dims operator()(const ReshapeOp& /*op*/) const {
        check_input_count(1);
        if (volume(given_dims()) != volume(input(0).dims)) {
            refuse("cannot reshape {} to {}: they differ in their number of elements", with_dims(input(0)),
                   describe(given_dims()));
        }
        return given_dims();
    }

    Dims operator()(const PermuteOp& op) const {
        check_input_count(1);
        Dims axes(input(0).dims.size());
        std::iota(axes.begin(), axes.end(), 0);
        if (op.order.size() != axes.size() || !std::ranges::is_permutation(op.order, axes)) {
            refuse("has the order {}, which does not name each axis of {} once", describe(op.order),
                   with_dims(input(0)));
        }
        for (std::int64_t& axis : axes) axis = input(0).dims[op.order[axis]];
        return axes;
    }

    Dims operator()(const SliceOp& op) const {
        check_input_count(1);
        check_axis(op.axis);
        if (op.step == 0) refuse("has a step of 0");
        check_equal_off_axis(input(0), given_output(), op.axis);
        const std::int64_t count = given_dims()[op.axis];
        const auto is_inside = [&](std::int64_t index) {
            return index >= 0 && index < input(0).dims[op.axis];
        };
        std::int64_t last = 0;
        if (count > 0 &&
            (!is_inside(op.start.constant()) || __builtin_mul_overflow(count - 1, op.step, &last) ||
             __builtin_add_overflow(last, op.start.constant(), &last) || !is_inside(last))) {
            refuse("takes {} elements from {} in steps of {}, which leaves axis {} of {}", count,
                   op.start.constant(), op.step, op.axis, with_dims(input(0)));
        }
        return given_dims();
    }

    Dims operator()(const ConcatOp& op) const {
        if (node_.inputs.empty() || node_.inputs.size() > max_concat_inputs)
            refuse("takes 1 to {} inputs, but has {}", max_concat_inputs, node_.inputs.size());
        check_axis(op.axis);
        Dims dims = input(0).dims;
        for (std::size_t slot = 1; slot < node_.inputs.size(); ++slot) {
            check_equal_off_axis(input(0), input(slot), op.axis);
            if (__builtin_add_overflow(dims[op.axis], input(slot).dims[op.axis], &dims[op.axis]))
                refuse("is too large: its length on axis {} overflows 63 bits", op.axis);
        }
        return dims;
    }

    Dims operator()(const GatherOp& op) const {
        check_indexed(op.axis);
        return broadcast_inputs(op.axis);
    }

    Dims operator()(const ScatterOp& op) const {
        check_indexed(op.axis);
        Dims written = broadcast_inputs(-1);
        written[op.axis] = 1;
        const auto fits = [](std::int64_t dim, std::int64_t target) { return dim == 1 || dim == target; };
        if (!std::ranges::equal(written, given_dims(), fits)) {
            refuse(
                "cannot write {} by {} to {}: the ranks must be equal, and dims off axis {} must broadcast "
                "to the target's",
                with_dims(input(0)), with_dims(input(1)), with_dims(given_output()), op.axis);
        }
        return given_dims();
    }

private:
    template <class... Args>
    [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
        fail(ErrorCode::INVALID_VALUE, "{} {}", describe_node(node_),
             fmt::format(format, std::forward<Args>(args)...));
    }

    const TensorSpec& input(std::size_t slot) const { return tensors_[node_.inputs[slot]]; }
    const Dims& given_dims() const { return given_output().dims; }

    const TensorSpec& given_output() const {
        const TensorSpec& output = tensors_[node_.output];
        if (output.dims.empty()) refuse("needs the dims of its output, {}", describe(output));
        check_dims(output);
        return output;
    }

    void check_input_count(std::size_t count) const {
        if (node_.inputs.size() != count)
            refuse("takes {} input{}, but has {}", count, count == 1 ? "" : "s", node_.inputs.size());
    }

    void check_axis(std::int64_t axis) const {
        if (axis < 0 || axis >= std::ssize(input(0).dims))
            refuse("has axis {}, which is out of range for {}", axis, with_dims(input(0)));
    }

    void check_equal_off_axis(const TensorSpec& first, const TensorSpec& second, std::int64_t axis) const {
        Dims expected = first.dims;
        if (expected.size() == second.dims.size()) expected[axis] = second.dims[axis];
        if (expected != second.dims)
            refuse("has {} and {}, which may differ only on axis {}", with_dims(first), with_dims(second),
                   axis);
    }

    void check_indexed(std::int64_t axis) const {
        check_input_count(2);
        check_axis(axis);
        const TensorSpec& index = input(1);
        if (index.type != DataType::INT32 && index.type != DataType::INT64) {
            refuse("has the index {} of type {}; it must be int32 or int64", describe(index),
                   find_type(index.type)->name);
        }
        if (index.dims.size() != input(0).dims.size())
            refuse("has {} and the index {}, whose ranks differ", with_dims(input(0)), with_dims(index));
    }

    /// On `own_axis` the index's dim stands.
    Dims broadcast_inputs(std::int64_t own_axis) const {
        Dims dims = input(1).dims;
        for (std::int64_t axis = 0; axis < std::ssize(dims); ++axis) {
            const std::int64_t other = input(0).dims[axis];
            if (axis == own_axis || other == 1 || other == dims[axis]) continue;
            if (dims[axis] != 1) {
                refuse("cannot broadcast {} with the index {} on axis {}", with_dims(input(0)),
                       with_dims(input(1)), axis);
            }
            dims[axis] = other;
        }
        return dims;
    }

    const NodeSpec& node_;
    std::span<const TensorSpec> tensors_;
};

}  // namespace

void resolve_addressing(const NodeSpec& node, std::span<TensorSpec> tensors) {
    const Dims dims = std::visit(DimRules(node, tensors), node.op);
    TensorSpec& output = tensors[node.output];
    if (output.dims.empty()) output.dims = dims;
    if (output.dims != dims) {
        fail(ErrorCode::INVALID_VALUE, "{} gives the dims {}, but its output is {}", describe_node(node),
             describe(dims), with_dims(output));
    }
    check_dims(output);
    if (output.strides.empty()) output.strides = packed_strides(dims);
}

void check_scatter_targets(const GraphSpec& graph) {
    std::vector<const NodeSpec*> scatters(graph.tensors.size());
    for (const NodeSpec& node : graph.nodes) {
        for (const int input : node.inputs) {
            if (scatters[input] == nullptr) continue;
            fail(ErrorCode::INVALID_VALUE,
                 "{} reads {}, the target of {}; no node may read a scatter's target", describe_node(node),
                 describe(graph.tensors[input]), describe_node(*scatters[input]));
        }
        if (!std::holds_alternative<ScatterOp>(node.op)) continue;
        scatters[node.output] = &node;
        if (graph.tensors[node.output].is_virtual) {
            fail(ErrorCode::INVALID_VALUE, "{} has the virtual target {}; it must be an output",
                 describe_node(node), describe(graph.tensors[node.output]));
        }
    }
}

}  // namespace hipfuse
