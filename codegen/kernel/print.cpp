#include "codegen/kernel/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "codegen/base/types.hpp"
#include "codegen/ir/print.hpp"

namespace hipfuse {
namespace {

std::string print_type(DataType type, ir::AxisMask axes) {
    return fmt::format("{}{}", find_type(type)->name, axes == 0 ? "" : "[" + ir::print_axes(axes) + "]");
}

std::string print_operand(const Kernel::Operand& operand) {
    const std::string type = print_type(operand.type, operand.axes);
    if (operand.buffer < 0) return type + " = coordinates";
    return fmt::format("{} = {} t{}{}{}", type, operand.is_written ? "write" : "read", operand.buffer,
                       operand.window.empty() ? "" : ir::print_window(operand.window, operand.indices),
                       operand.is_partial ? ", for each group" : "");
}

std::string print_step(const Kernel& kernel, const Kernel::Step& step) {
    std::string subject;
    if (step.source >= 0) subject = fmt::format("p{}", step.source);
    if (step.op == ir::Op::scalar) subject = ir::print_scalar(kernel.scalars[step.slot], step.type);
    return fmt::format("{} = {}{}", print_type(step.type, step.axes), ir::print_instruction(step, subject),
                       step.sweep == 0 ? "" : fmt::format(", from sweep {}", step.sweep));
}

std::string print_size(const Size& size) {
    return size.is_runtime ? fmt::format("{} at run time", size.value) : fmt::to_string(size.value);
}

}  // namespace

std::string print_kernel(const Kernel& kernel) {
    std::string text = "over " + ir::print_shape(kernel.domain);
    if (kernel.row_axes != 0) text += ", rows along " + ir::print_axes(kernel.row_axes);
    if (kernel.split_axes != 0) text += ", split along " + ir::print_axes(kernel.split_axes);
    text += '\n';
    for (std::size_t id = 0; id < kernel.operands.size(); ++id)
        text += fmt::format("p{}: {}\n", id, print_operand(kernel.operands[id]));
    for (std::size_t id = 0; id < kernel.body.size(); ++id)
        text += fmt::format("%{}: {}\n", id, print_step(kernel, kernel.body[id]));
    for (const Kernel::Store& store : kernel.stores)
        text += fmt::format("store p{} = %{}\n", store.operand, store.step);
    return text;
}

std::string print_geometry(const Geometry& geometry) {
    std::string text;
    for (std::size_t id = geometry.axes.size(); id-- > 0;) {
        const Geometry::Axis& axis = geometry.axes[id];
        text += fmt::format("axis of {} from [{}]{}\n", print_size(axis.extent), ir::print_axes(axis.origin),
                            axis.is_row     ? ", row"
                            : axis.is_split ? ", split"
                                            : "");
    }
    for (std::size_t id = 0; id < geometry.operands.size(); ++id) {
        const Geometry::Operand& operand = geometry.operands[id];
        std::vector<std::string> strides;
        for (const Size& stride : operand.strides) strides.insert(strides.begin(), print_size(stride));
        text += fmt::format("p{}: strides [{}]", id, fmt::join(strides, ", "));
        if (!operand.offset.is(0)) text += ", offset " + print_size(operand.offset);
        if (operand.ways > 1) text += fmt::format(", field {} of {}", operand.phase, operand.ways);
        text += '\n';
    }
    return text;
}

}  // namespace hipfuse
