#include "codegen/ir/maker.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse::ir {
namespace {

using M = PointwiseMode;
using T = DataType;

/// Whether a conversion leaves the register as it is.
bool is_widening(T from, T to) {
    if (from == to) return true;
    if (register_of(from) != register_of(to)) return false;
    if (!is_floating(from)) return range_of(to).contains(range_of(from));
    return to == T::FLOAT || (size_of(from) == 1 && size_of(to) == 2);
}

void widen(Shape& shape, const Shape& other) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (!other[axis].is_unit()) shape[axis] = other[axis];
    }
}

}  // namespace

int ValueMaker::add(Instruction instruction, int shape, int domain) {
    const int id = static_cast<int>(graph_.values.size());
    if (fuse_) {
        const auto [entry, is_new] = known_.try_emplace({instruction, shape, domain}, id);
        if (!is_new) return entry->second;
    }
    is_reduced_.push_back(
        instruction.is_reduction() ||
        std::ranges::any_of(instruction.operands, [&](int own) { return is_reduced(own); }));
    graph_.values.push_back({std::move(instruction), shape, domain, node_});
    return id;
}

int ValueMaker::elementwise(Instruction instruction) {
    Shape shape(rank_);
    for (const int operand : instruction.operands) widen(shape, graph_.shape_of(operand));
    return add(std::move(instruction), graph_.intern(shape));
}

int ValueMaker::apply(M mode, T type, std::vector<int> operands) {
    return elementwise(Op::mode, find_mode(mode)->is_predicate ? T::BOOLEAN : type, mode,
                       std::move(operands));
}

int ValueMaker::convert(int value, T type) {
    const Value& source = graph_.values[value];
    if (is_widening(source.type, type)) return value;
    // The host converts a size, which keeps 64-bit values out of a float kernel.
    if (source.op == Op::scalar && source.type == T::INT64 && type == T::FLOAT) {
        if (const std::optional<Extent> size = graph_.scalars[source.slot].size) return number(type, *size);
    }
    return elementwise(Op::convert, type, M::NOT_SET, {value});
}

int ValueMaker::select(T type, int mask, int first, int second) {
    return elementwise(Op::select, type, M::NOT_SET, {mask, first, second});
}

int ValueMaker::scalar(T type, Scalar source) {
    graph_.scalars.push_back(std::move(source));
    return add({.op = Op::scalar, .type = type, .slot = static_cast<int>(graph_.scalars.size()) - 1}, 0);
}

int ValueMaker::literal(T type, double number) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    std::int64_t bits = 0;
    if (type == T::FLOAT) {
        bits = std::bit_cast<std::uint32_t>(static_cast<float>(number));
    } else if (type == T::DOUBLE) {
        bits = std::bit_cast<std::int64_t>(number);
    } else if (number == infinity) {
        bits = static_cast<std::int64_t>(range_of(type).highest);
    } else if (number == -infinity) {
        bits = range_of(type).lowest;
    } else {
        bits = static_cast<std::int64_t>(number);
    }
    return integer(type, bits);
}

int ValueMaker::integer(T type, std::int64_t number) {
    return add({.op = Op::literal, .type = type, .bits = number}, 0);
}

int ValueMaker::number(T type, const Extent& extent) {
    if (extent.is_constant()) {
        const std::int64_t known = extent.constant();
        if (!is_floating(type)) return integer(type, known);
        return literal(type, type == T::FLOAT ? static_cast<float>(known) : static_cast<double>(known));
    }
    const auto [entry, is_new] = sizes_.try_emplace({type, extent});
    if (is_new) entry->second = scalar(type, {.size = extent});
    return entry->second;
}

int ValueMaker::evaluate(const Affine& affine, const Shape& frame, T type, int index) {
    int sum = affine.offset != 0 || affine.terms.empty() ? number(type, affine.offset) : -1;
    for (const auto& [axis, factor] : affine.terms) {
        Shape shape(rank_);
        shape[axis] = frame[axis];
        int term = axis == 0 ? convert(index, type)
                             : add({.op = Op::index, .type = type, .axis = axis}, graph_.intern(shape));
        if (factor != 1) term = apply(M::MUL, type, {term, number(type, factor)});
        sum = sum < 0 ? term : apply(M::ADD, type, {sum, term});
    }
    return sum;
}

int ValueMaker::load(Instruction instruction, Window window, const Shape& frame, int index) {
    if (const Spill* spill = graph_.find_spill(instruction.buffer)) instruction.type = spill->type;
    Shape shape(rank_);
    const int next_term = first_index_term + static_cast<int>(instruction.operands.size());
    for (Affine& affine : window) {
        if (auto picked = affine.terms.extract(0)) {
            affine.terms[next_term] = picked.mapped();
            instruction.operands.push_back(index);
            instruction.index_extents.push_back(frame[0].length);
        }
        for (const auto& [axis, factor] : affine.terms) {
            if (axis < first_index_term) shape[axis] = frame[axis];
        }
    }
    instruction.window = window == whole_window(shape) ? -1 : graph_.intern(window);
    for (const int operand : instruction.operands) widen(shape, graph_.shape_of(operand));
    return add(std::move(instruction), graph_.intern(shape));
}

}  // namespace hipfuse::ir
