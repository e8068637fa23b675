#include "codegen/ir/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "codegen/base/index_modes.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse::ir {
namespace {

std::string print_factor(const Extent& factor) {
    const bool is_sum = factor.terms().size() + (factor.constant() != 0 ? 1 : 0) > 1;
    return is_sum ? "(" + to_text(factor) + ")" : to_text(factor);
}

std::string print_affine(const Affine& affine, std::span<const int> indices) {
    std::vector<std::string> parts;
    for (const auto& [term, factor] : affine.terms) {
        const std::string name = term < first_index_term
                                     ? fmt::format("i{}", term)
                                     : fmt::format("%{}", indices[term - first_index_term]);
        parts.push_back(factor == 1 ? name : fmt::format("{}*{}", print_factor(factor), name));
    }
    if (affine.offset != 0 || parts.empty()) parts.push_back(to_text(affine.offset));
    return fmt::to_string(fmt::join(parts, " + "));
}

std::string print_number(Register held_in, std::uint64_t bits) {
    switch (held_in) {
        case Register::f32: return fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
        case Register::f64: return fmt::to_string(std::bit_cast<double>(bits));
        case Register::i32: return fmt::to_string(static_cast<std::int32_t>(bits));
        case Register::u32: return fmt::to_string(static_cast<std::uint32_t>(bits));
        case Register::u64: return fmt::to_string(bits);
        case Register::i64: break;
    }
    return fmt::to_string(static_cast<std::int64_t>(bits));
}

std::string print_buffer(const Graph& graph, int buffer, int window, std::span<const int> indices) {
    return fmt::format("t{}{}", buffer, window < 0 ? "" : print_window(graph.window(window), indices));
}

std::string subject_of(const Graph& graph, const Value& value) {
    switch (value.op) {
        case Op::load: return print_buffer(graph, value.buffer, value.window, value.operands);
        case Op::index:
            return value.has_border() ? print_window(graph.window(value.window), {})
                                      : fmt::format("i{}", value.axis);
        case Op::scalar: return print_scalar(graph.scalars[value.slot], value.type);
        default: return {};
    }
}

std::string print_value(const Graph& graph, int id) {
    const Value& value = graph.values[id];
    const Shape& shape = graph.shape(value.shape);
    std::string line = fmt::format("%{}: {}{} = {}", id, find_type(value.type)->name,
                                   varying_axes(shape) == 0 ? "" : print_shape(shape),
                                   print_instruction(value, subject_of(graph, value)));
    if (value.reduced != 0) line += " of " + print_shape(graph.shape(value.domain));
    return line + '\n';
}

std::string print_output(const Graph& graph, const Output& output) {
    const Value& value = graph.values[output.value];
    const auto indices =
        std::span(value.operands).last(value.op == Op::scatter ? value.index_extents.size() : 0);
    return fmt::format("store {} = %{} over {}\n", print_buffer(graph, output.tensor, output.window, indices),
                       output.value, print_shape(graph.shape(output.shape)));
}

}  // namespace

std::string print_shape(const Shape& shape) {
    std::vector<std::string> parts;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Dim& dim = shape[axis];
        if (dim.is_unit()) continue;
        parts.push_back(dim.partials < 0 ? fmt::format("i{}<{}", axis, to_text(dim.length))
                                         : fmt::format("i{}<partials{}", axis, dim.partials));
    }
    return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string print_axes(AxisMask axes) {
    std::vector<std::string> parts;
    for (; axes != 0; axes &= axes - 1) parts.push_back(fmt::format("i{}", std::countr_zero(axes)));
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string print_window(const Window& window, std::span<const int> indices) {
    std::vector<std::string> parts;
    for (const Affine& affine : window) {
        if (!parts.empty() || affine != Affine{} || &affine == &window.back())
            parts.push_back(print_affine(affine, indices));
    }
    return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string print_scalar(const Scalar& scalar, DataType type) {
    if (scalar.size) return to_text(*scalar.size);
    if (scalar.tensor >= 0) return fmt::format("t{}", scalar.tensor);
    const Register held_in = register_of(type);
    return size_of(type) == size_of(held_in) ? print_number(held_in, scalar.bits)
                                             : fmt::format("{:#x}", scalar.bits);
}

std::string print_instruction(const Instruction& instruction, std::string_view subject) {
    const auto mode = [&] {
        return instruction.has_fields() ? find_mode(instruction.reducer)->name
                                        : find_mode(instruction.mode)->name;
    };
    const auto applied = [&](std::string_view name) {
        return fmt::format("{} %{}", name, fmt::join(instruction.operands, ", %"));
    };
    const std::string axes = print_axes(instruction.reduced);
    if (instruction.is_follower()) return applied(fmt::format("field {} of", instruction.field));
    switch (instruction.op) {
        case Op::load: return fmt::format("load {}", subject);
        case Op::index:
            if (!instruction.has_border()) return fmt::format("index {}", subject);
            return fmt::format("index {} within {}, {} beyond", subject, to_text(instruction.length),
                               find_mode(instruction.border)->name);
        case Op::scalar: return fmt::format("scalar {}", subject);
        case Op::literal: return "literal " + print_number(register_of(instruction.type), instruction.bits);
        case Op::scan: return fmt::format("scan {} along {}", applied(mode()), axes);
        case Op::convert: return applied("convert");
        case Op::select: return applied("select");
        case Op::scatter:
            return applied(instruction.mode == PointwiseMode::NOT_SET ? "scatter"
                                                                      : fmt::format("scatter {}", mode()));
        case Op::reduce: return fmt::format("reduce {} along {}", applied(mode()), axes);
        case Op::partial:
            return fmt::format(
                "partial {} along {}{}", applied(mode()), axes,
                instruction.host_axes == 0 ? "" : " in rows along " + print_axes(instruction.host_axes));
        case Op::mode: break;
    }
    if (instruction.cast_from == DataType::NOT_SET) return applied(mode());
    return fmt::format("{} from {}", applied(mode()), find_type(instruction.cast_from)->name);
}

std::string print_graph(const Graph& graph) {
    std::string text;
    for (std::size_t id = 0; id < graph.spills.size(); ++id) {
        text += fmt::format("spill t{}: {}[{}]\n", graph.tensor_shapes.size() + id,
                            find_type(graph.spills[id].type)->name, to_text(graph.spills[id].elements));
    }
    for (const Guard& guard : graph.symbols.guards()) text += fmt::format("guard {}\n", to_text(guard));
    for (int id = 0; id < std::ssize(graph.values); ++id) text += print_value(graph, id);
    for (const Output& output : graph.outputs) text += print_output(graph, output);
    return text;
}

}  // namespace hipfuse::ir
