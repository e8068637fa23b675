#include "codegen/schedule/slab_tile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;
using Lengths = std::vector<int>;

constexpr int least_slab_elements = 512;
// Small groups overlap one another's phases better, so beyond this a tile has to earn its size.
constexpr std::int64_t usual_points = 5000;
constexpr double least_gain = 0.04;
constexpr std::int64_t cached_bytes = 4 << 20;

class TileGrower {
public:
    explicit TileGrower(const Problem& problem)
        : problem_(problem), geometry_(problem.geometry), tile_(geometry_.axes.size(), 1) {}

    /// Returns the tile's traffic, which is infinite if there is no tile.
    double grow(int cluster) {
        if (revisits() && !hold_rows(cluster)) return INFINITY;
        while (double_a_side()) {
        }
        even_out();
        return traffic(tile_);
    }

    SlabTile result(int cluster) const {
        SlabTile tile{tile_, {}, cluster};
        for (const Operand& operand : geometry_.operands) tile.slabs.push_back(slab_of(operand, tile_));
        return tile;
    }

private:
    int axes() const { return static_cast<int>(tile_.size()); }
    std::int64_t extent(int axis) const { return geometry_.axes[axis].extent.bound; }
    bool revisits() const { return problem_.body.sweeps > 1; }
    bool is_reduced(int axis) const { return geometry_.axes[axis].is_row || geometry_.axes[axis].is_split; }
    bool is_settled(int axis) const {
        return tile_[axis] >= extent(axis) || (revisits() && is_reduced(axis));
    }

    /// Only large operands are worth copying, and of outputs only those that each point writes once.
    std::optional<Slab> slab_of(const Operand& operand, const Lengths& tile) const {
        std::int64_t elements = 1;
        for (int axis = 0; axis < axes(); ++axis) {
            if (!operand.strides[axis].is(0)) {
                elements *= tile[axis];
            } else if (operand.is_written) {
                return std::nullopt;
            }
        }
        if (elements < least_slab_elements) return std::nullopt;
        auto slab = lay_out_slab(geometry_, operand, tile);
        if (slab && slab->length * operand.bytes < (operand.is_written ? sector_bytes : piece_bytes))
            return std::nullopt;
        return slab;
    }

    /// Whether the registers, the compiler's time and shared memory allow a tile.
    bool fits(const Lengths& tile) const {
        const BodyTraits& body = problem_.body;
        const int per_lane = std::min(std::max(1536 / (body.cost + 1), 4), 56 / std::max(body.kept_words, 1));
        std::int64_t accumulators = body.accumulator_words;
        for (int axis = 0; axis < axes(); ++axis) accumulators *= is_reduced(axis) ? 1 : tile[axis];
        if (product(tile) > std::int64_t{per_lane} * usual_lanes ||
            accumulators > std::int64_t{24} * usual_lanes)
            return false;

        std::array<int, 2> bytes{};  // the outputs take the place of the inputs
        for (const Operand& operand : geometry_.operands) {
            if (const auto slab = slab_of(operand, tile)) bytes[operand.is_written ? 1 : 0] += slab->bytes;
        }
        return std::ranges::max(bytes) <= (revisits() ? 44 : 36) * 1024;
    }

    /// What the ends of a stretch cost, in bytes. That is most where a write shares sectors with other
    /// groups.
    int end_bytes(const Operand& operand, const Slab& slab) const {
        const auto inner = std::span(slab.sides).first(slab.inner_sides);
        bool is_even = slab.length * operand.bytes % sector_bytes == 0;
        for (int axis = 0; axis < axes(); ++axis) {
            if (std::ranges::count(inner, axis, &Slab::Side::axis) == 0)
                is_even &= (operand.strides[axis] * operand.bytes).divisible_by(sector_bytes);
        }
        return is_even ? 48 : operand.is_written ? 256 : 64;
    }

    /// Bytes that memory moves for each point.
    double traffic(const Lengths& tile) const {
        double bytes = 0;
        for (const Operand& operand : geometry_.operands) {
            if (!has_plain_address(operand)) continue;
            const auto slab = lay_out_slab(geometry_, operand, tile);
            if (!slab) return INFINITY;
            // What stays in cache costs less to read again, and a result is written once for several tiles.
            const bool is_cached = operand.footprint < cached_bytes && !is_heavy(geometry_, operand);
            const bool is_result = operand.is_written && own_order(operand).size() < tile.size();
            bytes += (is_cached || is_result ? 0.25 : 1) * slab->stretches *
                     (slab->length * operand.bytes + end_bytes(operand, *slab));
        }
        return bytes / static_cast<double>(product(tile));
    }

    /// Rows that are swept again must be in the tile, or in those of a cluster.
    bool hold_rows(int cluster) {
        const std::vector<int> rows = axes_where(geometry_, &Geometry::Axis::is_row);
        if (rows.empty() || geometry_.extent_of(rows).bound > std::int64_t{max_hosting_row} * cluster)
            return false;
        for (const int axis : rows) tile_[axis] = static_cast<int>(extent(axis));
        if (cluster > 1) {
            int& part = tile_[rows.back()];
            const std::int64_t even = ceil_div(part, cluster);
            part = static_cast<int>(round_up(even, std::min(power_of_two_above(even / 8), 32)));
            const bool leaves_a_group_empty = std::int64_t{cluster - 1} * part >= extent(rows.back());
            if (leaves_a_group_empty || geometry_.axes[rows.back()].extent.is_runtime) return false;
        }
        return fits(tile_);
    }

    /// Doubles the side that saves most traffic for its growth.
    bool double_a_side() {
        const double now = traffic(tile_);
        Lengths best;
        double best_gain = -1;
        for (int axis = 0; axis < axes(); ++axis) {
            if (is_settled(axis)) continue;
            Lengths tile = tile_;
            tile[axis] = static_cast<int>(std::min(extent(axis), std::int64_t{2} * tile[axis]));
            const double gain = (now - traffic(tile)) / std::log2(1.0 * tile[axis] / tile_[axis]);
            if (gain > best_gain + 1e-6 && fits(tile)) std::tie(best, best_gain) = std::pair(tile, gain);
        }
        if (best.empty() || (product(best) > usual_points && best_gain < least_gain * now)) return false;
        tile_ = best;
        return true;
    }

    /// Shortens the side whose last tile is emptiest, so that its tiles are about equal.
    void even_out() {
        Lengths best = tile_;
        for (int axis = 0; axis < axes(); ++axis) {
            if (is_settled(axis) || tile_[axis] < 16) continue;
            Lengths tile = tile_;
            const std::int64_t tiles = ceil_div(extent(axis), tile[axis]);
            tile[axis] = static_cast<int>(round_up(ceil_div(extent(axis), tiles), 8));
            if (product(tile) < product(best) && 8 * tile[axis] <= 7 * tile_[axis]) best = tile;
        }
        tile_ = best;
    }

    const Problem& problem_;
    const Geometry& geometry_;
    Lengths tile_;
};

}  // namespace

std::int64_t product(const std::vector<int>& lengths) {
    return std::reduce(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

std::optional<SlabTile> choose_slab_tile(const Problem& problem) {
    std::optional<SlabTile> best;
    double least = INFINITY;
    const Geometry& geometry = problem.geometry;
    const auto row =
        static_cast<double>(geometry.extent_of(axes_where(geometry, &Geometry::Axis::is_row)).bound);
    for (int cluster = 1; cluster <= (problem.body.sweeps > 1 ? problem.target.max_cluster : 1);
         cluster *= 2) {
        TileGrower grower(problem);
        const double traffic = grower.grow(cluster) * (cluster > 1 ? 1.2 + 0.01 * cluster : 1);
        // Each group sends each total to all the others, however little of the row it holds.
        const double cost = traffic * (cluster > 1 ? 1 + 1.6 * cluster * cluster / row : 1);
        if (traffic >= 3 * traffic_of(geometry).per_point() || cost >= least) continue;
        least = cost;
        best = grower.result(cluster);
    }
    return best;
}

}  // namespace hipfuse
