#include "codegen/program/workspace.hpp"

#include <algorithm>
#include <map>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

constexpr std::int64_t buffer_alignment = 256;

/// The free parts of a workspace. Neighbours merge, so a search does not grow with the buffers in use.
class Gaps {
public:
    /// The start of the first gap that fits.
    std::int64_t take(std::int64_t bytes) {
        const auto gap =
            std::ranges::find_if(ends_, [&](const auto& each) { return each.second - each.first >= bytes; });
        const auto [start, end] = *gap;
        ends_.erase(gap);
        if (start + bytes < end) ends_[start + bytes] = end;
        return start;
    }

    void release(std::int64_t start, std::int64_t bytes) {
        std::int64_t end = start + bytes;
        if (const auto next = ends_.extract(end)) end = next.mapped();
        const auto after = ends_.lower_bound(start);
        const bool joins_previous = after != ends_.begin() && std::prev(after)->second == start;
        ends_[joins_previous ? std::prev(after)->first : start] = end;
    }

private:
    std::map<std::int64_t, std::int64_t> ends_{{0, INT64_MAX}};  // by their starts
};

class Allocator {
public:
    Allocator(const GraphSpec& spec, const Layouts& layouts) : spec_(spec), layouts_(layouts) {}

    void hold(const Kernel::Operand& operand, const Geometry::Operand& layout, const Size& partials) {
        const Extent elements = operand.spill_elements != 0
                                    ? layouts_.size(operand.spill_elements).exact
                                    : (layout.span + (partials + -1) * layout.partial_stride).exact;
        if (elements.constant() > (INT64_MAX / 2 - workspace.fixed_bytes) / size_of(operand.type))
            fail(ErrorCode::INVALID_VALUE, "graph \"{}\" needs a workspace of more than 2^62 bytes",
                 spec_.name);
        Workspace::Place& place =
            workspace.places[operand.buffer] = {.bytes = elements * size_of(operand.type)};
        if (place.bytes.is_constant()) {
            place.offset = gaps_.take(round_up(place.bytes.constant(), buffer_alignment));
            workspace.fixed_bytes = std::max(workspace.fixed_bytes, place.offset + place.bytes.constant());
        } else if (const auto slot = free_slots_.extract(place.bytes)) {
            place.slot = slot.mapped();
        } else {
            place.slot = static_cast<int>(workspace.slots.size());
            workspace.slots.push_back(place.bytes);
        }
    }

    void release(const Workspace::Place& place) {
        if (place.slot >= 0) free_slots_.emplace(place.bytes, place.slot);
        if (place.slot < 0) gaps_.release(place.offset, round_up(place.bytes.constant(), buffer_alignment));
    }

    Workspace workspace;

private:
    const GraphSpec& spec_;
    const Layouts& layouts_;
    Gaps gaps_;
    std::multimap<Extent, int> free_slots_;
};

}  // namespace

Dims Workspace::slot_starts(std::span<const std::int64_t> values) const {
    Dims starts{fixed_bytes};
    for (const Extent& bytes : slots) {
        starts.back() = round_up(starts.back(), buffer_alignment);
        starts.push_back((Extent(starts.back()) + bytes.at(values)).constant());
    }
    return starts;
}

Workspace lay_out_workspace(const GraphSpec& spec, const std::vector<Kernel>& kernels,
                            const std::vector<BoundKernel>& bound, std::span<const SharedLaunch> launches,
                            const Layouts& layouts) {
    std::unordered_map<int, std::size_t> last_use;
    for (std::size_t id = 0; id < kernels.size(); ++id) {
        for (const Kernel::Operand& operand : kernels[id].operands) {
            if (operand.buffer >= std::ssize(spec.tensors) && !operand.is_status)
                last_use[operand.buffer] = id;
        }
    }
    Allocator allocator(spec, layouts);
    const auto& places = allocator.workspace.places;
    const auto hold = [&](std::size_t id) {
        const std::vector<Kernel::Operand>& operands = kernels[id].operands;
        for (std::size_t own = 0; own < operands.size(); ++own) {
            if (last_use.contains(operands[own].buffer) && !places.contains(operands[own].buffer))
                allocator.hold(operands[own], bound[id].geometry.operands[own], bound[id].instance.partials);
        }
    };
    const auto release = [&](std::size_t id) {
        for (const Kernel::Operand& operand : kernels[id].operands) {
            const auto last = last_use.find(operand.buffer);
            if (last == last_use.end() || last->second != id) continue;
            allocator.release(places.at(operand.buffer));
            last_use.erase(last);
        }
    };
    for (const SharedLaunch& launch : launches) {
        for (std::size_t part = 0; part < launch.count; ++part) hold(launch.first + part);
        for (std::size_t part = 0; part < launch.count; ++part) release(launch.first + part);
    }
    return std::move(allocator.workspace);
}

}  // namespace hipfuse
