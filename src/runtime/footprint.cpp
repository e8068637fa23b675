#include "src/runtime/footprint.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <span>
#include <utility>

namespace hipfuse {
namespace {

__extension__ using Wide = __int128;
using Step = Footprint::Step;
using Steps = std::span<const Step>;

constexpr std::size_t most_steps = 2 * 17;  // of two tensors: one for each axis, and one within an element
constexpr int most_sums_tried = 4096;

std::uint64_t reach_of(Steps steps) {
    std::uint64_t reach = 0;
    for (const Step& step : steps) reach += step.stride * step.most;
    return reach;
}

/// Takes steps by rising stride, and joins those that only lengthen the one before. Gives how many are left.
/// Only a stride of 1 absorbs larger ones, since that would hide which steps belong to one axis of an array.
std::size_t join(std::span<Step> steps) {
    std::size_t count = 0;
    for (const Step step : steps) {
        if (count > 0 && steps[count - 1].stride == step.stride) {
            steps[count - 1].most += step.most;
        } else if (count > 0 && steps[count - 1].stride == 1 && step.stride <= steps[count - 1].most + 1) {
            steps[count - 1].most += step.stride * step.most;
        } else {
            steps[count++] = step;
        }
    }
    return count;
}

/// Whether some number of short steps and some of long ones add up to `sum`, by Euclid's algorithm.
bool two_steps_reach(const Step& small, const Step& large, std::uint64_t sum) {
    auto divisor = static_cast<std::int64_t>(small.stride);
    std::int64_t factor = 1;  // times the small stride, it is the divisor modulo the large one
    for (std::int64_t rest = static_cast<std::int64_t>(large.stride), other = 0; rest != 0;) {
        const std::int64_t quotient = divisor / rest;
        divisor = std::exchange(rest, divisor - quotient * rest);
        factor = std::exchange(other, factor - quotient * other);
    }
    if (sum % divisor != 0) return false;
    const Wide period = large.stride / divisor;
    const std::uint64_t left = sum - std::min(sum, large.stride * large.most);
    const std::uint64_t least = left / small.stride + (left % small.stride != 0 ? 1 : 0);
    const Wide beyond = ((Wide{sum / divisor} * factor - least) % period + period) % period;
    return least + beyond <= std::min(small.most, sum / small.stride);
}

/// A way to part steps into short and long ones, with the sums that the short ones would have to make.
struct Parting {
    std::size_t count = 0;  // of short steps
    std::uint64_t first = 0;
    std::uint64_t spacing = 0;
    std::uint64_t sums = UINT64_MAX;
};

/// The long steps make only multiples of their common divisor. Between two axes of an array that divisor is
/// near the reach of all the short steps, which leaves them one or two sums to make.
Parting best_parting(Steps steps, std::uint64_t sum) {
    Parting best;
    std::uint64_t divisor = 0;
    std::uint64_t long_reach = 0;
    std::uint64_t short_reach = reach_of(steps);
    for (std::size_t count = steps.size() - 1; count > 0 && best.sums > 0; --count) {
        divisor = std::gcd(divisor, steps[count].stride);
        long_reach += steps[count].stride * steps[count].most;
        short_reach -= steps[count].stride * steps[count].most;
        const std::uint64_t first = sum > long_reach ? sum - long_reach : sum % divisor;
        const std::uint64_t last = std::min(sum, short_reach);
        const std::uint64_t sums = first > last ? 0 : (last - first) / divisor + 1;
        if (sums <= best.sums) best = {count, first, divisor, sums};
    }
    return best;
}

/// Whether the steps can add up to `sum`. Also true once the budget is spent.
bool can_reach(Steps steps, std::uint64_t sum, int& budget) {  // NOLINT(misc-no-recursion): a level a step
    if (steps.empty()) return sum == 0;
    if (steps.size() == 1) return sum % steps[0].stride == 0 && sum / steps[0].stride <= steps[0].most;
    if (steps.size() == 2 && steps[0].stride > 1) return two_steps_reach(steps[0], steps[1], sum);
    const Parting parting = best_parting(steps, sum);
    for (std::uint64_t tried = 0; tried < parting.sums; ++tried) {
        if (--budget < 0) return true;
        const std::uint64_t part = parting.first + tried * parting.spacing;
        if (can_reach(steps.first(parting.count), part, budget) &&
            can_reach(steps.subspan(parting.count), sum - part, budget))
            return true;
    }
    return false;
}

}  // namespace

Footprint footprint_of(const TensorLayout& layout, int element_bytes) {
    if (volume(layout.dims) == 0) return {};
    const OffsetRange range = offset_range(layout.dims, layout.strides);
    Footprint footprint{range.first * element_bytes, (range.last + 1) * element_bytes};
    const auto add = [&](std::int64_t stride, std::int64_t count) {
        footprint.steps.push_back(
            {static_cast<std::uint64_t>(stride), static_cast<std::uint64_t>(count - 1)});
    };
    add(1, element_bytes);
    for (std::size_t axis = 0; axis < layout.dims.size(); ++axis) {
        if (layout.dims[axis] > 1 && layout.strides[axis] != 0)
            add(std::abs(layout.strides[axis]) * element_bytes, layout.dims[axis]);
    }
    std::ranges::sort(footprint.steps, {}, &Step::stride);
    footprint.steps.resize(join(footprint.steps));
    return footprint;
}

Overlap find_overlap(const Footprint& a, const Footprint& b, std::int64_t distance) {
    if (a.is_empty() || b.is_empty() || distance >= Wide{a.end} - b.begin ||
        distance <= Wide{a.begin} - b.end)
        return Overlap::no;
    if (a.steps.size() + b.steps.size() > most_steps) return Overlap::undecided;

    // They meet if steps up from the first byte of `a` and steps down from the last of `b` close the gap.
    std::array<Step, most_steps> storage;
    const std::span both(
        storage.begin(),
        std::ranges::merge(a.steps, b.steps, storage.begin(), {}, &Step::stride, &Step::stride).out);
    const std::uint64_t gap = static_cast<std::uint64_t>(distance) + (b.end - 1) - a.begin;
    int budget = most_sums_tried;
    if (!can_reach(both.first(join(both)), gap, budget)) return Overlap::no;
    return budget < 0 ? Overlap::undecided : Overlap::yes;
}

}  // namespace hipfuse
