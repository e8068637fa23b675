#include "codegen/ir/verify.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/ir/reducers.hpp"

namespace hipfuse::ir {
namespace {

using Fault = std::string_view;

bool is_below(int id, std::size_t count) { return id >= 0 && static_cast<std::size_t>(id) < count; }

bool share_register(std::span<const DataType> types, DataType type) {
    return std::ranges::all_of(types, [&](DataType own) { return register_of(own) == register_of(type); });
}

Fault mode_fault(const Instruction& instruction, std::span<const DataType> operands) {
    const ModeInfo* mode = find_mode(instruction.mode);
    if (mode == nullptr) return "has no mode";
    const bool has_parameters = mode->parameters != ParameterSet::none && std::ssize(operands) > mode->arity;
    if (std::ssize(operands) != mode->arity && !has_parameters) return "has the wrong number of operands";
    if (instruction.mode == PointwiseMode::WRAP)
        return is_floating(operands[0]) ? "wraps a floating value" : "";
    if (instruction.mode == PointwiseMode::BITCAST) {
        const bool is_sound = find_type(instruction.cast_from) != nullptr &&
                              size_of(instruction.cast_from) == size_of(instruction.type) &&
                              share_register(operands, instruction.cast_from);
        return is_sound ? "" : "casts bits between types that do not match";
    }
    if (mode->is_predicate && instruction.type != DataType::BOOLEAN) return "is a predicate, and not boolean";
    return share_register(operands, mode->is_predicate ? operands[0] : instruction.type)
               ? ""
               : "lacks a conversion";
}

Fault window_fault(const Window& window, const Shape& shape, std::size_t indices) {
    for (const Affine& affine : window) {
        for (const auto& [term, factor] : affine.terms) {
            if (factor == 0) return "has a term with a factor of 0";
            if (term >= first_index_term ? !is_below(term - first_index_term, indices)
                                         : !has_axis(varying_axes(shape), term))
                return "has a window that names an axis or an index that it lacks";
        }
    }
    return {};
}

class Verifier {
public:
    explicit Verifier(const Graph& graph) : graph_(graph) {}

    Fault value_fault(int id) const {
        const Value& value = graph_.values[id];
        std::vector<DataType> types;
        for (const int operand : value.operands) {
            if (!is_below(operand, id)) return "uses a value that does not come before it";
            const Value& source = graph_.values[operand];
            if (source.op == Op::scatter) return "uses a scatter, which only an output may";
            if (source.op == Op::partial && !value.is_reduction()) return "uses partial results unfinished";
            types.push_back(source.type);
        }
        if (const Fault fault = instruction_fault(value, types); !fault.empty()) return fault;
        if (const Fault fault = shape_fault(value); !fault.empty()) return fault;
        return reference_fault(value);
    }

    Fault output_fault(const Output& output) const {
        if (!is_below(output.value, graph_.values.size())) return "stores no value";
        if (!is_buffer(output.tensor)) return "names no buffer";
        const Value& value = graph_.values[output.value];
        const Shape& shape = graph_.shape(output.shape);
        if (value.op == Op::partial) return "stores partial results";
        if (!fits(graph_.shape(value.shape), shape)) return "stores a value that varies along other axes";
        if (output.window < 0) return graph_.find_spill(output.tensor) != nullptr ? "lacks a window" : "";
        return window_fault(graph_.window(output.window), shape,
                            value.op == Op::scatter ? value.index_extents.size() : 0);
    }

private:
    bool is_buffer(int buffer) const {
        return is_below(buffer, graph_.tensor_shapes.size() + graph_.spills.size());
    }

    Fault shape_fault(const Value& value) const {
        const Shape& shape = graph_.shape(value.shape);
        if (shape.size() != graph_.shape(0).size()) return "has another rank than the graph";
        const Shape& frame =
            value.is_reduction() && !value.is_follower() ? graph_.shape(value.domain) : shape;
        for (const int operand : value.operands) {
            if (!fits(graph_.shape_of(operand), frame)) return "has an operand that varies along other axes";
        }
        if ((value.op != Op::reduce && value.op != Op::partial) || value.is_follower()) return {};
        // Axis 0 counts partial results, and gets its symbol only once they have their kernel.
        if ((value.reduced & ~(varying_axes(frame) | 1U)) != 0) return "reduces an axis that it lacks";
        return without(shape, 1U) == without(frame, value.reduced | 1U)
                   ? ""
                   : "has the wrong shape for its reduction";
    }

    Fault reference_fault(const Value& value) const {
        const Shape& shape = graph_.shape(value.shape);
        switch (value.op) {
            case Op::scalar: return is_below(value.slot, graph_.scalars.size()) ? "" : "names no scalar";
            case Op::index:
                if (value.has_border()) return window_fault(graph_.window(value.window), shape, 0);
                return is_below(value.axis, shape.size()) && varying_axes(shape) == 1U << value.axis
                           ? ""
                           : "does not vary along its axis alone";
            case Op::load:
                if (!is_buffer(value.buffer)) return "names no buffer";
                if (graph_.find_spill(value.buffer) != nullptr &&
                    std::ranges::count(graph_.outputs, value.buffer, &Output::tensor) == 0)
                    return "loads a spill that nothing stores";
                return value.window < 0
                           ? ""
                           : window_fault(graph_.window(value.window), shape, value.operands.size());
            default: return {};
        }
    }

    const Graph& graph_;
};

}  // namespace

Fault instruction_fault(const Instruction& instruction, std::span<const DataType> operands) {
    if (find_type(instruction.type) == nullptr) return "has no type";
    if (instruction.has_board) {
        if (operands.empty() || operands.back() != DataType::INT64) return "lacks its board";
        operands = operands.first(operands.size() - 1);
    }
    const auto takes = [&](std::size_t count) -> Fault {
        return operands.size() == count ? "" : "has the wrong number of operands";
    };
    switch (instruction.op) {
        case Op::index:
        case Op::scalar:
        case Op::literal: return takes(0);
        case Op::convert: return takes(1);
        case Op::mode: return mode_fault(instruction, operands);
        case Op::load:
            if (std::ranges::any_of(operands, is_floating)) return "has an index that is no integer";
            return takes(instruction.index_extents.size());
        case Op::scatter: return takes(1 + instruction.index_extents.size());
        case Op::select:
            if (operands.size() != 3) return takes(3);
            return operands[0] == DataType::BOOLEAN && share_register(operands.subspan(1), instruction.type)
                       ? ""
                       : "lacks a conversion";
        case Op::scan:
            if (std::popcount(instruction.reduced) != 1) return "does not scan one axis";
            return share_register(operands, instruction.type) ? takes(2) : "lacks a conversion";
        case Op::reduce:
        case Op::partial:
            if (instruction.reduced == 0) return "reduces no axis";
            if (instruction.has_fields())
                return takes(instruction.is_follower() ? 1 : find_reducer(instruction.reducer)->fields);
            return share_register(operands, instruction.type) ? takes(2) : "lacks a conversion";
    }
    return "has no op";
}

std::string find_fault(const Graph& graph) {
    const Verifier verifier(graph);
    for (int id = 0; id < std::ssize(graph.values); ++id) {
        if (const Fault fault = verifier.value_fault(id); !fault.empty())
            return fmt::format("%{} {}", id, fault);
    }
    for (std::size_t id = 0; id < graph.outputs.size(); ++id) {
        if (const Fault fault = verifier.output_fault(graph.outputs[id]); !fault.empty())
            return fmt::format("output {} {}", id, fault);
    }
    return {};
}

}  // namespace hipfuse::ir
