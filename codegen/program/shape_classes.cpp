#include "codegen/program/shape_classes.hpp"

#include <algorithm>
#include <bit>

#include "codegen/base/failure.hpp"
#include "codegen/schedule/layout.hpp"

namespace hipfuse {
namespace {

using DimSymbol = DimSymbols::Symbol;

constexpr int access_bytes = 16;
constexpr std::size_t most_classes = 4096;

/// The limit of the class of sizes that holds `extent`. The length of a row decides much of a schedule, and
/// most where it decides whether the row fits on chip. Of other axes it only matters whether they are tiny.
std::int64_t size_class(const DimSymbol& symbol, std::int64_t extent) {
    if (!symbol.is_reduced && symbol.dense_bytes == 0)
        return extent <= 64 ? std::min<std::int64_t>(symbol.declared, 64) : symbol.declared;
    std::int64_t bound = 128;
    while (bound < extent && bound < symbol.declared / 2)
        bound *= bound < 2048 || (bound >= 65536 && bound < INT32_MAX) ? 4 : 2;
    return bound < extent ? symbol.declared : std::min(bound, symbol.declared);
}

std::int64_t wide_multiple(const DimSymbol& symbol) {
    return symbol.dense_bytes > 0 ? access_bytes / symbol.dense_bytes : 1;
}

Size classify_extent(const DimSymbol& symbol, std::int64_t extent) {
    if (extent == symbol.declared) return extent;
    return Size::runtime(extent, size_class(symbol, extent),
                         extent % wide_multiple(symbol) == 0 ? wide_multiple(symbol) : 1);
}

/// The axis whose whole length one step along `axis` passes in the declared layout, or -1.
int packed_over(const TensorSpec& tensor, int axis) {
    for (int inner = 0; inner < std::ssize(tensor.dims); ++inner) {
        const std::int64_t stride = tensor.strides[inner];
        if (tensor.dims[inner] > 1 && stride != 0 && tensor.strides[axis] % stride == 0 &&
            tensor.strides[axis] / stride == tensor.dims[inner])
            return inner;
    }
    return -1;
}

/// The axes that are not of length 1, by their declared strides.
std::vector<int> fastest_first(const TensorSpec& tensor) {
    std::vector<int> axes = first_axes(tensor.dims.size());
    std::erase_if(axes, [&](int axis) { return tensor.dims[axis] == 1; });
    std::ranges::sort(axes, {}, [&](int axis) { return std::abs(tensor.strides[axis]); });
    return axes;
}

/// A stride that is neither declared nor packed.
Size classify_stride(std::int64_t stride) {
    if (std::abs(stride) <= 1) return stride;
    const int bits =
        static_cast<int>(round_up(std::bit_width(static_cast<std::uint64_t>(std::abs(stride))), 4));
    return Size::runtime(stride, bits < 40 ? std::int64_t{1} << bits : std::abs(stride),
                         stride % 8 == 0 ? 8 : 1);
}

std::vector<Size> classify_strides(const TensorSpec& tensor, const TensorLayout& given,
                                   std::span<const int> symbols, const Layouts& layouts) {
    std::vector<Size> strides(tensor.dims.size());
    for (const int axis : fastest_first(tensor)) {
        const int inner = packed_over(tensor, axis);
        const Size packed =
            inner < 0 ? Size(tensor.strides[axis]) : strides[inner] * layouts.symbols[symbols[inner]];
        const std::int64_t stride = given.strides[axis];
        if (stride != packed.value && stride == tensor.strides[axis]) {
            strides[axis] = stride;
        } else {
            strides[axis] =
                stride == packed.value || given.dims[axis] == 1 ? packed : classify_stride(stride);
        }
    }
    return strides;
}

std::vector<std::int64_t> extents_of_each_class(const DimSymbol& symbol) {
    std::vector<std::int64_t> extents{symbol.declared};
    for (std::int64_t least = 1; least < symbol.declared; least = size_class(symbol, least) + 1) {
        for (const std::int64_t extent : {least, least + 1, round_up(least, wide_multiple(symbol))}) {
            const auto is_alike = [&](std::int64_t other) {
                const Size a = classify_extent(symbol, extent);
                const Size b = classify_extent(symbol, other);
                return a.is_runtime == b.is_runtime && a.bound == b.bound && a.multiple == b.multiple;
            };
            if (extent < symbol.declared && std::ranges::none_of(extents, is_alike))
                extents.push_back(extent);
        }
    }
    return extents;
}

Shapes shapes_with(const GraphSpec& spec, const DimSymbols& symbols, const Dims& extents, bool repacks) {
    Shapes shapes{extents, std::vector<TensorLayout>(spec.tensors.size())};
    for (std::size_t id = 0; id < spec.tensors.size(); ++id) {
        const TensorSpec& tensor = spec.tensors[id];
        if (tensor.is_virtual) continue;
        TensorLayout& layout = shapes.tensors[id] = {tensor.dims, tensor.strides};
        for (const int axis : fastest_first(tensor)) {
            layout.dims[axis] = extents[symbols.by_tensor[id][axis]];
            if (const int inner = packed_over(tensor, axis); repacks && inner >= 0)
                layout.strides[axis] = layout.strides[inner] * layout.dims[inner];
        }
    }
    return shapes;
}

}  // namespace

Layouts classify_shapes(const GraphSpec& spec, const ir::Graph& graph, const DimSymbols& symbols,
                        const Shapes& shapes) {
    Layouts layouts;
    layouts.symbols.resize(graph.symbols.size());
    for (std::size_t id = 0; id < symbols.symbols.size(); ++id)
        layouts.symbols[id] = classify_extent(symbols.symbols[id], shapes.extents[id]);
    for (int id = 0; id < std::ssize(spec.tensors); ++id) {
        if (spec.tensors[id].is_virtual) continue;
        std::vector<Size> strides =
            classify_strides(spec.tensors[id], shapes.tensors[id], symbols.by_tensor[id], layouts);
        strides.insert(strides.begin(), graph.shape(0).size() - strides.size(), 0);
        layouts.strides.emplace(id, std::move(strides));
    }
    return layouts;
}

std::vector<Shapes> shapes_of_each_class(const GraphSpec& spec, const DimSymbols& symbols,
                                         std::span<const int> varying) {
    std::vector<Dims> all(1);
    for (const DimSymbol& symbol : symbols.symbols) all[0].push_back(symbol.declared);
    for (const int symbol : varying) {
        const std::vector<std::int64_t> extents = extents_of_each_class(symbols.symbols[symbol]);
        const std::size_t known = all.size();
        if (known * extents.size() > most_classes) {
            fail(ErrorCode::INVALID_VALUE,
                 "these dims of graph \"{}\" give more than {} classes of shapes; name fewer", spec.name,
                 most_classes);
        }
        for (const std::int64_t extent : std::span(extents).subspan(1)) {
            for (std::size_t id = 0; id < known; ++id) all.emplace_back(Dims(all[id]))[symbol] = extent;
        }
    }
    std::vector<Shapes> shapes;
    for (const Dims& extents : all) {
        shapes.push_back(shapes_with(spec, symbols, extents, true));
        Shapes padded = shapes_with(spec, symbols, extents, false);
        if (padded.tensors != shapes.back().tensors) shapes.push_back(std::move(padded));
    }
    return shapes;
}

}  // namespace hipfuse
