#include "codegen/schedule/slab.hpp"

#include <algorithm>

#include "codegen/schedule/layout.hpp"

namespace hipfuse {
namespace {

constexpr int bank_bytes = 4;

/// The least pitch from `least` on that keeps step with the stride, or a later one that meets more banks.
int choose_pitch(int least, std::int64_t stride, int bytes) {
    const int width = piece_bytes / bytes;
    const int first = least + static_cast<int>(((stride - least) % width + width) % width);
    const auto turns = [&](int pitch) {
        std::array<std::int64_t, shared_banks> offsets{};
        for (int lane = 0; lane < shared_banks; ++lane) offsets[lane] = std::int64_t{lane} * pitch * bytes;
        return bank_turns(offsets);
    };
    return std::ranges::min({first, first + width}, {}, turns);
}

}  // namespace

std::optional<Slab> lay_out_slab(const Geometry& geometry, const Geometry::Operand& operand,
                                 std::span<const int> tile) {
    if (!has_plain_address(operand)) return std::nullopt;
    const int width = piece_bytes / operand.bytes;
    Slab slab;
    int size = 1;
    bool may_go_on = true;
    for (const int axis : own_order(operand)) {
        if (tile[axis] == 1) continue;
        const Size& stride = operand.strides[axis];
        const Size& extent = geometry.axes[axis].extent;
        if (stride.is_runtime) return std::nullopt;
        const int count = static_cast<int>(std::min<std::int64_t>(tile[axis], extent.bound));
        // A read may take a short gap along, and a write may not.
        const int gap = operand.is_written ? 0 : std::max(slab.inner_sides == 0 ? 1 : width, size / 8);
        if (may_go_on && stride.value > 0 && stride.value <= size + gap) {
            slab.sides.push_back({axis, count, static_cast<int>(stride.value)});
            ++slab.inner_sides;
            may_go_on = !operand.is_written || extent.is(count);
            slab.length = size += (count - 1) * slab.sides.back().pitch;
        } else {
            may_go_on = false;
            slab.sides.push_back({axis, count, choose_pitch(size + width - 1, stride.value, operand.bytes)});
            slab.stretches *= count;
            size += (count - 1) * slab.sides.back().pitch;
        }
    }
    slab.bytes = static_cast<int>(round_up(std::int64_t{size + width - 1} * operand.bytes, piece_bytes));
    return slab;
}

int bank_turns(std::array<std::int64_t, shared_banks> offsets) {
    for (std::int64_t& offset : offsets) offset /= bank_bytes;
    std::ranges::sort(offsets);
    std::array<int, shared_banks> turns{};
    for (const std::int64_t word : std::span(offsets.begin(), std::ranges::unique(offsets).begin()))
        ++turns[word % shared_banks];
    return std::ranges::max(turns);
}

}  // namespace hipfuse
