#include "codegen/schedule/layout.hpp"

#include <algorithm>
#include <numeric>

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

Size prefix_extent(const Geometry& geometry, std::span<const int> axes, std::size_t count) {
    Size extent = 1;
    for (const int axis : axes.first(count)) extent = extent * geometry.axes[axis].extent;
    return extent;
}

bool has_partial_vectors(const Geometry& geometry, const Schedule& schedule, int id) {
    const Run& run = schedule.runs[id];
    return (id == 0 && schedule.peel > 0) || !geometry.extent_of(run.axes).divisible_by(run.factors.vector);
}

/// Whether every chunk of an operand starts at a multiple of its width.
bool is_aligned(const Geometry& geometry, const Schedule& schedule, const Operand& operand,
                const Chunk& chunk) {
    // Peeling aligns the anchor, and with it any operand whose rows are out of step by the same amount.
    const Operand& anchor = geometry.operands[geometry.anchor];
    const auto is_even = [&](const Size& own, const Size& anchors) {
        if (schedule.peel == 0 || chunk.run != 0) return own.divisible_by(chunk.width);
        if (own.is_runtime || anchors.is_runtime) return own.is_like(anchors);
        return (own.value - anchors.value) % chunk.width == 0;
    };
    if (!is_even(operand.offset + (chunk.is_reversed ? 1 : 0), anchor.offset)) return false;
    if (!operand.partial_stride.divisible_by(chunk.width)) return false;
    for (const Operand::Index& index : operand.indices) {
        if (!index.stride.divisible_by(chunk.width)) return false;
    }
    for (int id = 0; id < std::ssize(schedule.runs); ++id) {
        const std::vector<int>& axes = schedule.runs[id].axes;
        const bool in_chunk = id == chunk.run || id == chunk.outer;
        for (const int axis :
             std::span(axes).subspan(in_chunk ? linear_prefix(geometry, operand, axes) : 0)) {
            if (!is_even(operand.strides[axis], anchor.strides[axis])) return false;
        }
    }
    return true;
}

}  // namespace

std::vector<int> first_axes(std::size_t count) {
    std::vector<int> axes(count);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

std::vector<int> axes_where(const Geometry& geometry, bool Geometry::Axis::* flag, bool wanted) {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(geometry.axes); ++axis) {
        if (geometry.axes[axis].*flag == wanted) axes.push_back(axis);
    }
    return axes;
}

bool is_heavy(const Geometry& geometry, const Operand& operand) {
    const Operand& anchor = geometry.operands[geometry.anchor];
    return operand.bytes > 0 &&
           8 * (operand.footprint / operand.bytes) > anchor.footprint / std::max(anchor.bytes, 1);
}

Traffic traffic_of(const Geometry& geometry) {
    Traffic traffic;
    const auto points = static_cast<double>(geometry.points());
    for (const Operand& operand : geometry.operands) {
        (operand.is_written ? traffic.stored : traffic.loaded) +=
            static_cast<double>(operand.footprint) / points;
        if (!is_heavy(geometry, operand) || operand.strides[0].is(0)) continue;
        traffic.narrowest = std::min(traffic.narrowest, operand.bytes);
        traffic.widest = std::max(traffic.widest, operand.bytes);
        if (operand.is_written) traffic.widest_stored = std::max(traffic.widest_stored, operand.bytes);
    }
    traffic.widest = std::max(traffic.widest, traffic.narrowest);
    return traffic;
}

double total_bytes(const Geometry& geometry) {
    return traffic_of(geometry).per_point() * static_cast<double>(geometry.points());
}

bool is_busy(const Geometry& geometry, double instructions) {
    return instructions >= 2.4 * traffic_of(geometry).per_point();
}

int vector_width(const Problem& problem) {
    const Traffic traffic = traffic_of(problem.geometry);
    const int bytes = problem.target.vector_bytes;
    // Each store must fill whole sectors with those of its neighbours. The cache forgives two loads per lane.
    int width =
        std::min({bytes / traffic.narrowest, 2 * bytes / traffic.widest, bytes / traffic.widest_stored});
    int loaded_bytes = 0;
    for (const Operand& operand : problem.geometry.operands) {
        if (!operand.is_written && !operand.strides[0].is(0) && operand.overlap.column == 0)
            loaded_bytes += operand.bytes;
    }
    // All loads wait in registers, and each element adds a copy of the body to compile.
    while (width > 1 && (width * loaded_bytes > 320 || width * problem.body.cost > 4096)) width /= 2;
    return width;
}

std::size_t linear_prefix(const Geometry& geometry, const Operand& operand, std::span<const int> axes) {
    std::size_t count = 1;
    while (count < axes.size() && geometry.continues(operand, axes[count - 1], axes[count])) ++count;
    return count;
}

bool straddles(const Geometry& geometry, const Operand& operand, const Schedule& schedule, int id) {
    const Run& run = schedule.runs[id];
    const std::size_t prefix = linear_prefix(geometry, operand, run.axes);
    if (prefix == run.axes.size()) return false;
    return (id == 0 && schedule.peel > 0) ||
           !prefix_extent(geometry, run.axes, prefix).divisible_by(run.factors.vector);
}

std::vector<int> own_order(const Operand& operand) {
    std::vector<int> order = first_axes(operand.strides.size());
    std::erase_if(order, [&](int axis) { return operand.strides[axis].is(0); });
    std::ranges::sort(order, {}, [&](int axis) { return std::pair(operand.strides[axis].bound, axis); });
    return order;
}

std::vector<int> crossing_operands(const Geometry& geometry) {
    std::vector<int> crossing;
    for (int id = 0; id < std::ssize(geometry.operands); ++id) {
        const Operand& operand = geometry.operands[id];
        if (operand.footprint <= 4 * line_bytes || !operand.indices.empty() || operand.ways > 1) continue;
        const std::vector<int> order = own_order(operand);
        std::size_t agreed = 0;
        std::int64_t walked = 1;  // points before the orders part
        for (int axis = 0; agreed < order.size() && walked * operand.bytes < line_bytes; ++axis) {
            if (axis == order[agreed]) {
                ++agreed;
            } else if (!operand.strides[axis].is(0)) {
                if (operand.strides[order[agreed]].bound * operand.bytes < line_bytes) crossing.push_back(id);
                break;
            }
            walked *= geometry.axes[axis].extent.bound;
        }
    }
    return crossing;
}

bool has_gaps_in_sectors(const Geometry& geometry, const Operand& operand) {
    if (!operand.is_written || !is_heavy(geometry, operand)) return false;
    std::int64_t dense = 1;
    for (const int axis : own_order(operand)) {
        if (operand.strides[axis].bound != dense) {
            const bool is_even = dense * operand.bytes % sector_bytes == 0 &&
                                 (operand.strides[axis] * operand.bytes).divisible_by(sector_bytes);
            return !is_even && dense * operand.bytes <= 4 * line_bytes;
        }
        dense *= geometry.axes[axis].extent.bound;
    }
    return false;
}

Reuse find_reuse(const Problem& problem, int width) {
    const Geometry& geometry = problem.geometry;
    const double bytes_per_point = traffic_of(geometry).per_point();
    // Traffic after which a line has probably left the last cache.
    const double cache_lifetime = cache_bytes(problem.target) / 4;
    std::vector<double> inner_bytes;
    for (const Operand& operand : geometry.operands) inner_bytes.push_back(operand.bytes);
    Reuse best;
    double points = 1;
    for (int axis = 0; axis < std::ssize(geometry.axes); ++axis) {
        const std::int64_t extent = geometry.axes[axis].extent.bound;
        double repeated = 0;  // bytes per point that the next step along this axis reads again
        for (std::size_t id = 0; id < inner_bytes.size(); ++id) {
            if (geometry.operands[id].strides[axis].is(0)) {
                repeated += inner_bytes[id] / points;
            } else {
                inner_bytes[id] *= static_cast<double>(extent);
            }
        }
        const bool worth_registers =
            points >= problem.target.wave_size * width && repeated >= 2.5 * bytes_per_point;
        const bool leaves_cache =
            points * bytes_per_point > cache_lifetime && repeated >= 0.05 * bytes_per_point;
        const Reuse here{axis, worth_registers ? static_cast<int>(ceil_div(extent, ceil_div(extent, 4))) : 1,
                         leaves_cache};
        if (leaves_cache) return here;
        if (worth_registers && best.axis < 0) best = here;
        points *= static_cast<double>(extent);
    }
    return best;
}

Chunk find_chunk(const Problem& problem, const Schedule& schedule, int operand_id) {
    const Geometry& geometry = problem.geometry;
    const Operand& operand = geometry.operands[operand_id];
    if (operand.bytes == 0 || (operand.is_combined && problem.target.backend != Backend::cpu)) return {};
    const auto steps_by = [&](int run, std::int64_t stride) {
        return schedule.runs[run].factors.vector > 1 &&
               operand.strides[schedule.runs[run].axes[0]].is(stride) &&
               !geometry.is_indexed(operand, schedule.runs[run].axes[0]) &&
               !straddles(geometry, operand, schedule, run);
    };
    const int runs = static_cast<int>(schedule.runs.size());

    if (problem.target.backend == Backend::cpu) {  // any address will do, and a square of packs can be turned
        if (operand.ways > 2) return {};
        for (int run = 0;
             run < (operand.is_written || !operand.indices.empty() || operand.ways > 1 ? 1 : runs); ++run) {
            if (steps_by(run, 1) && schedule.runs[run].factors.vector == schedule.pack)
                return {run, -1, schedule.pack};
            const int fields = schedule.runs[run].factors.vector;
            if (run > 0 && steps_by(run, 1) && geometry.extent_of(schedule.runs[run].axes).is(fields) &&
                steps_by(0, fields))
                return {run, 0, schedule.pack};
        }
        return {};
    }

    for (int run = 0; run < runs; ++run) {
        const bool is_reversed =
            !operand.is_written && steps_by(run, -1) && !has_partial_vectors(geometry, schedule, run);
        if (!is_reversed && !steps_by(run, 1)) continue;
        Chunk chunk{run, -1, problem.target.vector_bytes / operand.bytes, is_reversed};
        int length = schedule.runs[run].factors.vector;
        if (!is_reversed && schedule.peel == 0 && geometry.extent_of(schedule.runs[run].axes).is(length)) {
            for (int outer = 0; outer < runs && chunk.outer < 0; ++outer) {
                if (outer != run && steps_by(outer, length)) chunk.outer = outer;
            }
            if (chunk.outer >= 0) length *= schedule.runs[chunk.outer].factors.vector;
        }
        for (; chunk.width > 1; chunk.width /= 2) {
            if (length % chunk.width == 0 && is_aligned(geometry, schedule, operand, chunk)) return chunk;
        }
    }
    return {};
}

PaddedRow find_padded_row(const Problem& problem, const Schedule& schedule, int operand_id) {
    const Geometry& geometry = problem.geometry;
    const Operand& operand = geometry.operands[operand_id];
    const int axis = schedule.runs[0].axes[0];
    const int vector = schedule.runs[0].factors.vector;
    if (!operand.is_padded() || operand.ways > 1 || !operand.strides[axis].is(0) || schedule.peel > 0 ||
        straddles(geometry, operand, schedule, 0))
        return {};
    PaddedRow row;
    for (int id = 0; id < std::ssize(operand.indices); ++id) {
        const Operand& border = geometry.operands[operand.indices[id].border];
        if (straddles(geometry, border, schedule, 0)) return {};
        if (border.strides[axis].is(0)) continue;
        if (row.index >= 0 || !border.strides[axis].is(1) || !operand.indices[id].stride.is(1)) return {};
        row.index = id;
    }
    if (row.index < 0) return {};
    if (problem.target.backend == Backend::cpu)
        return vector == schedule.pack ? PaddedRow{row.index, vector} : PaddedRow{};

    const Operand& border = geometry.operands[operand.indices[row.index].border];
    const std::vector<int>& axes = schedule.runs[0].axes;
    const auto along = std::span(axes).first(linear_prefix(geometry, border, axes));
    std::int64_t multiple = std::gcd(border.length.multiple, operand.offset.multiple);
    if (border.start.is_runtime) multiple = std::gcd(multiple, border.start.multiple);
    for (int other = 0; other < std::ssize(geometry.axes); ++other) {
        multiple = std::gcd(multiple, operand.strides[other].multiple);
        if (std::ranges::count(along, other) == 0)
            multiple = std::gcd(multiple, border.strides[other].multiple);
    }
    for (int id = 0; id < std::ssize(operand.indices); ++id) {
        if (id != row.index) multiple = std::gcd(multiple, operand.indices[id].stride.multiple);
    }
    row.width =
        static_cast<int>(std::gcd(multiple, std::gcd(vector, problem.target.vector_bytes / operand.bytes)));
    if (row.width * operand.bytes < word_bytes && vector * operand.bytes >= 2 * word_bytes)
        return {row.index, vector, true};
    return row.width > 1 ? row : PaddedRow{};
}

int aligned_width(const Problem& problem, const std::vector<int>& axes, int most) {
    const Geometry& geometry = problem.geometry;
    const Operand& anchor = geometry.operands[geometry.anchor];
    if (anchor.strides[axes[0]].is_runtime || anchor.strides[axes[0]].bound != 1) return 1;
    const std::size_t prefix = linear_prefix(geometry, anchor, axes);
    const Size row = prefix_extent(geometry, axes, prefix);
    const auto is_even = [&](int width) {
        if (prefix < axes.size() && !row.divisible_by(width)) return false;
        for (int axis = 0; axis < std::ssize(geometry.axes); ++axis) {
            const bool in_row = std::ranges::count(std::span(axes).first(prefix), axis) > 0;
            if (!in_row && !anchor.strides[axis].divisible_by(width)) return false;
        }
        return true;
    };
    int width = most;
    while (width > 1 && !is_even(width)) width /= 2;
    return width;
}

}  // namespace hipfuse
