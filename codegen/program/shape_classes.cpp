#include "codegen/program/shape_classes.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/limits.hpp"

namespace hipfuse {
namespace {

constexpr int access_bytes = 16;
constexpr std::size_t most_classes = 4096;
constexpr std::int64_t largest_class = std::int64_t{1} << 40;

SizeClass exactly(std::int64_t value) { return {value, value}; }

/// A stride that is neither declared nor packed.
SizeClass class_of_stride(std::int64_t stride) {
    if (std::abs(stride) <= 1 || std::abs(stride) >= largest_class) return exactly(stride);
    const std::int64_t bound = std::int64_t{1}
                               << round_up(std::bit_width(static_cast<std::uint64_t>(std::abs(stride))), 4);
    const std::int64_t multiple = stride % 8 == 0 ? 8 : 1;
    return stride > 0 ? SizeClass{2, bound, multiple} : SizeClass{-bound, -2, multiple};
}

/// The axes of a node's first input that it reduces or scans.
Extents row_of(const GraphSpec& graph, const NodeSpec& node) {
    const Extents input = shape_of(graph.tensors[node.inputs[0]]);
    if (const auto* scan = std::get_if<ScanOp>(&node.op)) return {input[scan->axis]};
    Extents row;
    if (!std::holds_alternative<ReductionOp>(node.op)) return row;
    const Extents output = shape_of(graph.tensors[node.output]);
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
        if (output[axis] == 1) row.push_back(input[axis]);
    }
    return row;
}

}  // namespace

ShapeClassifier::ShapeClassifier(const GraphSpec& graph, const ShapeMatcher& matcher)
    : graph_(graph), matcher_(matcher), is_bounded_(is_bounded(graph)), uses_(graph.symbols.size()) {
    std::set<Extent> lengths;
    for (const TensorSpec& tensor : graph.tensors)
        lengths.insert(tensor.extents.begin(), tensor.extents.end());
    std::ranges::remove_copy_if(lengths, std::back_inserter(lengths_), &Extent::is_constant);
    note_uses();
}

void ShapeClassifier::note_uses() {
    const auto note = [&](const Extent& extent, bool Use::* flag) {
        for (const int id : extent.symbols()) uses_[id].*flag = true;
    };
    for (const Extent& length : lengths_) note(length, &Use::is_length);
    std::vector<bool> is_after_reduction(graph_.tensors.size());
    for (const NodeSpec& node : graph_.nodes) {
        const Extents row = row_of(graph_, node);
        for (const Extent& length : row) note(length, &Use::is_reduced);
        if (!row.empty() ||
            std::ranges::any_of(node.inputs, [&](int id) { return is_after_reduction[id]; })) {
            is_after_reduction[node.output] = true;
            for (const Extent& length : graph_.tensors[node.output].extents)
                note(length, &Use::follows_reduction);
        }
        for_each_extent(node, [&](const Extent& extent) { note(extent, &Use::is_length); });
    }
    for (const int id : matcher_.parameters()) {
        const TensorSpec& tensor = graph_.tensors[id];
        for (std::size_t axis = 0; axis < tensor.extents.size(); ++axis) {
            if (tensor.strides[axis] != 1) continue;
            for (const int symbol : tensor.extents[axis].symbols()) {
                int& bytes = uses_[symbol].dense_bytes;
                bytes = std::min(size_of(tensor.type), bytes > 0 ? bytes : INT32_MAX);
            }
        }
    }
}

/// The length of a row decides much of a schedule, and most where it decides whether the row fits on chip. Of
/// other axes it matters whether they are tiny, and then only roughly how long they are.
SizeClass ShapeClassifier::class_of(int id, std::int64_t value) const {
    const Symbol& symbol = graph_.symbols[id];
    const Use& use = uses_[id];
    if (!use.is_length) return {symbol.least, symbol.most};
    const std::int64_t length = std::abs(value);
    if (value == symbol.most || length >= largest_class) return exactly(value);

    std::int64_t bound = 64;
    if (use.is_reduced && !use.follows_reduction && use.dense_bytes == 0) {
        for (bound = 512; bound < length && bound < symbol.most / 2;) bound *= 8;
    } else if (use.is_reduced || (use.dense_bytes > 0 && is_bounded_)) {
        for (bound = 128; bound < length && bound < symbol.most / 2;)
            bound *= bound < 2048 || (bound >= 65536 && bound < INT32_MAX) ? 4 : 2;
    } else if (!is_bounded_) {
        while (bound < length) bound *= bound < 1024 ? 16 : 8;
    }
    const std::int64_t wide = use.dense_bytes > 0 ? access_bytes / use.dense_bytes : 1;
    const std::int64_t multiple = value % wide == 0 ? wide : 1;
    if (value < 0) return {bound < length ? symbol.least : -bound, 0, multiple};
    return {std::max<std::int64_t>(symbol.least, 0),
            bound < length ? symbol.most : std::min(bound, symbol.most), multiple};
}

ShapeClass ShapeClassifier::classify(const Shapes& shapes) const {
    ShapeClass result{.values = shapes.values};
    result.sizes.reserve(shapes.values.size() + 4 * shapes.layouts.size());
    for (int id = 0; id < std::ssize(shapes.values); ++id)
        result.sizes.push_back(class_of(id, shapes.values[id]));
    for (const Extent& length : lengths_) {
        if (length.at(shapes.values) != 0) continue;
        result.has_empty_axis = true;
        for (const int id : length.symbols()) result.sizes[id] = exactly(shapes.values[id]);
    }
    for (std::size_t position = 0; position < shapes.layouts.size(); ++position) {
        const Dims& declared = matcher_.tensor(position).strides;
        const TensorLayout& given = shapes.layouts[position];
        std::array<std::int64_t, max_rank> strides{};  // with the usual ones for axes of length 1
        for (const auto [axis, inner] : matcher_.axes(position)) {
            std::int64_t usual = declared[axis];
            const bool can_pack =
                inner >= 0 && !__builtin_mul_overflow(strides[inner], given.dims[inner], &usual);
            const std::int64_t stride = strides[axis] = given.dims[axis] <= 1 ? usual : given.strides[axis];
            const SizeClass own = can_pack && stride == usual ? SizeClass{.is_packed = true}
                                  : stride == declared[axis]  ? exactly(stride)
                                                              : class_of_stride(stride);
            result.sizes.push_back(own);
            if (own.least != own.most) result.values.push_back(stride);
        }
    }
    return result;
}

Layouts ShapeClassifier::layouts_of(const ShapeClass& shapes) const {
    Layouts layouts;
    const auto add_symbol = [&](const SizeClass& own) {
        layouts.multiples.push_back(own.multiple);
        return layouts.symbols.add({shapes.values[layouts.symbols.all().size()], own.least, own.most});
    };
    auto next = shapes.sizes.begin();
    for (std::size_t id = 0; id < graph_.symbols.size(); ++id) add_symbol(*next++);
    for (std::size_t position = 0; position < matcher_.parameters().size(); ++position) {
        const Extents shape = shape_of(matcher_.tensor(position));
        std::vector<Size> strides(shape.size());
        for (const auto [axis, inner] : matcher_.axes(position)) {
            const SizeClass& own = *next++;
            strides[axis] = own.is_packed           ? strides[inner] * layouts.size(shape[inner])
                            : own.least == own.most ? Size(own.least)
                                                    : layouts.size(add_symbol(own));
        }
        layouts.strides.emplace(matcher_.parameters()[position], std::move(strides));
    }
    return layouts;
}

Dims ShapeClassifier::values_of_each_class(int id) const {
    const Symbol& symbol = graph_.symbols[id];
    const std::int64_t most = is_bounded_ ? symbol.most : symbol.hint;
    Dims values{symbol.hint};
    // The least values may be too short for a slice, and the guards then leave them out.
    for (std::int64_t least = 1; least < most; least = class_of(id, least).most + 1) {
        const std::int64_t last = std::min(class_of(id, least).most, most - 1);
        for (const std::int64_t value :
             {last, last - 1, last / access_bytes * access_bytes,
              round_up(least, access_bytes / std::max(uses_[id].dense_bytes, 1))}) {
            const auto is_alike = [&](std::int64_t other) {
                return class_of(id, other) == class_of(id, value);
            };
            if (value >= least && value <= last && std::ranges::none_of(values, is_alike))
                values.push_back(value);
        }
        if (last == most - 1) break;
    }
    return values;
}

std::vector<Shapes> ShapeClassifier::members(std::span<const int> varying) const {
    std::vector<Dims> all{matcher_.declared().values};
    for (const int symbol : varying) {
        const Dims values = values_of_each_class(symbol);
        const std::size_t known = all.size();
        if (known * values.size() > most_classes) {
            fail(ErrorCode::INVALID_VALUE,
                 "these dims of graph \"{}\" give more than {} classes of shapes; name fewer", graph_.name,
                 most_classes);
        }
        for (const std::int64_t value : std::span(values).subspan(1)) {
            for (std::size_t id = 0; id < known; ++id) all.emplace_back(Dims(all[id]))[symbol] = value;
        }
    }
    std::vector<Shapes> members;
    for (const Dims& values : all) {
        for (const bool repacks : {true, false}) {
            if (std::optional<Shapes> shapes = matcher_.at(values, repacks))
                members.push_back(*std::move(shapes));
        }
    }
    return members;
}

}  // namespace hipfuse
