#include "codegen/schedule/family.hpp"

#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <set>

namespace hipfuse {
namespace {

constexpr std::size_t least_lengths = 3;

/// All that members have in common. There is none if the rest of the layout depends on the length.
std::optional<Dims> likeness(const Kernel& kernel, const Geometry& geometry) {
    const BodyTraits body = traits_of(kernel);
    const Geometry::Axis& slowest = geometry.axes.back();
    if (body.scans || body.board_words != 0 || body.is_batch_invariant || (slowest.is_row && body.sweeps > 1))
        return std::nullopt;
    Dims key;
    for (const Geometry::Axis& axis : geometry.axes) {
        if (axis.extent.is_runtime) return std::nullopt;
        key.insert(key.end(), {&axis == &slowest ? 0 : axis.extent.value, axis.is_row, axis.is_split});
    }
    for (const Geometry::Operand& operand : geometry.operands) {
        if (!operand.offset.is(0) || operand.span.is_runtime || operand.partial_stride.is_runtime ||
            !operand.indices.empty() || !operand.length.is(0))
            return std::nullopt;
        key.insert(key.end(), {operand.bytes, operand.is_written, operand.partial_stride.value});
        for (const Size& stride : operand.strides) {
            if (stride.is_runtime || stride.value < 0) return std::nullopt;
            key.push_back(stride.value);
        }
    }
    for (const Kernel::Step& step : kernel.body)
        key.insert(key.end(),
                   {static_cast<int>(step.op), static_cast<int>(step.mode), static_cast<int>(step.type)});
    return key;
}

}  // namespace

std::vector<Family> find_families(std::span<const Kernel> kernels, std::span<const Geometry> geometries) {
    std::vector<Family> families(kernels.size());
    if (kernels.size() < least_lengths) return families;
    std::map<Dims, std::vector<std::size_t>> alike;
    for (std::size_t id = 0; id < kernels.size(); ++id) {
        if (auto key = likeness(kernels[id], geometries[id])) alike[*std::move(key)].push_back(id);
    }
    for (const auto& [key, members] : alike) {
        std::set<std::int64_t> lengths;
        for (const std::size_t id : members) lengths.insert(geometries[id].axes.back().extent.value);
        if (lengths.size() < least_lengths) continue;
        Family family{*lengths.rbegin()};
        for (const std::int64_t length : lengths) family.multiple = std::gcd(family.multiple, length);
        for (const std::size_t id : members) families[id] = family;
    }
    return families;
}

Geometry loosened(Geometry geometry, const Family& family) {
    Size& extent = geometry.axes.back().extent;
    const std::int64_t length = extent.value;
    // All members take the longest for their value, so that nothing in a schedule can tell them apart.
    extent = Size::runtime(Extent::symbol(0), family.longest, family.longest, family.multiple);
    for (Geometry::Operand& operand : geometry.operands) {
        const Size& stride = operand.strides.back();
        if (stride.is(0)) continue;
        operand.span = operand.span + stride * -length + extent * stride;
        operand.footprint = operand.footprint / length * family.longest;
    }
    return geometry;
}

void settle(Instance& instance, std::int64_t length) {
    const std::array values{length};
    for (Formula& number : instance.numbers) number.size = number.size.at(values);
    instance.groups = instance.most_groups = instance.groups.at(values);
    instance.points = instance.points.at(values);
    instance.partials = instance.partials.exact.at(values);
}

}  // namespace hipfuse
