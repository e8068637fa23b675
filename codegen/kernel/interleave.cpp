#include "codegen/kernel/interleave.hpp"

#include <algorithm>

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

constexpr int widest_element = 8;

bool steps_evenly(const Operand& operand, int ways) {
    return std::ranges::any_of(operand.strides,
                               [&](const Size& s) { return !s.is_runtime && s.bound == ways; }) &&
           std::ranges::all_of(operand.strides, [&](const Size& s) { return s.divisible_by(ways); }) &&
           std::ranges::all_of(operand.indices,
                               [&](const Operand::Index& i) { return i.stride.divisible_by(ways); });
}

/// The operand that reads or writes `phase` elements after another, at every point; or -1.
int find_member(const Kernel& kernel, const Geometry& geometry, int leader, int phase) {
    const Kernel::Operand& first = kernel.operands[leader];
    const Operand& lead = geometry.operands[leader];
    const auto is_like = [](const Size& a, const Size& b) { return a.is_like(b); };
    for (int id = 0; id < std::ssize(kernel.operands); ++id) {
        const Kernel::Operand& other = kernel.operands[id];
        const Operand& own = geometry.operands[id];
        if (other.buffer == first.buffer && other.is_written == first.is_written &&
            other.axes == first.axes && other.indices == first.indices && own.ways == 1 &&
            own.start.is_like(lead.start + phase) && std::ranges::equal(own.strides, lead.strides, is_like) &&
            std::ranges::equal(own.indices, lead.indices, is_like, &Operand::Index::stride,
                               &Operand::Index::stride))
            return id;
    }
    return -1;
}

void divide(Size& size, int by) {
    size.exact = floor_quotient(size.exact, by);
    size.value /= by;
    size.bound /= by;
    size.multiple /= by;
}

}  // namespace

bool interleave_windows(const Kernel& kernel, Geometry& geometry) {
    bool has_any = false;
    for (int leader = 0; leader < std::ssize(kernel.operands); ++leader) {
        const int bytes = geometry.operands[leader].bytes;
        if (kernel.operands[leader].window.empty() || geometry.operands[leader].ways > 1 || bytes == 0 ||
            geometry.operands[leader].is_combined)
            continue;
        for (int ways = 2; ways * bytes <= widest_element; ways *= 2) {
            if (!steps_evenly(geometry.operands[leader], ways)) continue;
            std::vector<int> members{leader};
            while (std::ssize(members) < ways && members.back() >= 0)
                members.push_back(find_member(kernel, geometry, leader, static_cast<int>(members.size())));
            if (members.back() < 0) continue;

            for (int phase = 0; phase < ways; ++phase) {
                Operand& member = geometry.operands[members[phase]];
                member.ways = ways;
                member.phase = phase;
                member.leader = leader;
                member.bytes = phase == 0 ? ways * bytes : 0;
                for (Size& stride : member.strides) divide(stride, ways);
                for (Operand::Index& index : member.indices) divide(index.stride, ways);
            }
            has_any = true;
            break;
        }
    }
    return has_any;
}

}  // namespace hipfuse
