#include "codegen/ir/locate.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hipfuse::ir {
namespace {

using Kind = Location::Kind;

std::int64_t floor_div(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Axis 0 is a gather's index, and a symbol's extent is not known yet.
bool is_divisible(const Shape& frame, int axis) { return axis != 0 && frame[axis].symbol < 0; }

struct Digit {
    std::int64_t stride = 1;
    std::int64_t extent = 1;
    int axis = -1;  // none for the steps between the elements of a strided region
};

std::vector<Digit> digits_of(const Affine& place, const Shape& frame) {
    std::vector<Digit> digits;
    for (const auto& [axis, factor] : place.terms) digits.push_back({factor, frame[axis].extent, axis});
    std::ranges::sort(digits, {}, &Digit::stride);
    if (digits.empty() || digits[0].stride != 1) digits.insert(digits.begin(), Digit{});
    return digits;
}

/// What to do about a digit that reaches its radix.
Location avoid_carry(const Affine& digit, const Shape& frame, std::int64_t radix) {
    for (const auto& [axis, factor] : digit.terms) {
        const std::int64_t period = radix / std::gcd(factor, radix);
        const std::int64_t extent = frame[axis].extent;
        if (period < extent && extent % period == 0 && is_divisible(frame, axis))
            return {Kind::needs_split, axis, period};
    }
    return {Kind::not_affine};
}

/// Parts the slowest axis of a digit that takes values both below `boundary` and from it on.
Location avoid_crossing(const Affine& digit, const Shape& frame, std::int64_t boundary) {
    const auto [axis, factor] =
        *std::ranges::max_element(digit.terms, {}, [](const auto& term) { return std::abs(term.second); });
    if (!is_divisible(frame, axis)) return {Kind::not_affine};
    Affine first = digit;
    first.terms.erase(axis);
    const Range range = range_of(first, frame);
    const std::int64_t room = factor > 0 ? boundary - 1 - range.most : range.least - boundary;
    return {Kind::needs_cut, axis, std::max<std::int64_t>(room, 0) / std::abs(factor) + 1};
}

}  // namespace

Range range_of(const Affine& affine, const Shape& frame) {
    Range range{affine.offset, affine.offset};
    for (const auto& [axis, factor] : affine.terms)
        (factor < 0 ? range.least : range.most) += factor * (frame[axis].extent - 1);
    return range;
}

Location locate(const Region& region, const Window& coordinates, const Shape& frame) {
    Location found{.point = Window(frame.size())};
    const auto note = [&](Location obstacle) {
        if (found.kind == Kind::inside || obstacle.kind < found.kind) {
            obstacle.point = std::move(found.point);
            found = std::move(obstacle);
        }
    };
    for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
        Affine rest = coordinates[axis];
        rest.offset -= region.place[axis].offset;
        const Range whole = range_of(rest, frame);
        const Range own = range_of({0, region.place[axis].terms}, region.frame);
        if (whole.most < 0 || whole.least > own.most) return {Kind::outside};

        const std::vector<Digit> digits = digits_of(region.place[axis], region.frame);
        for (std::size_t id = 0; id < digits.size(); ++id) {
            Affine digit = std::exchange(rest, {});
            if (id + 1 < digits.size()) {
                if (digits[id + 1].stride % digits[id].stride != 0) {
                    note({Kind::not_affine});
                    break;
                }
                const std::int64_t radix = digits[id + 1].stride / digits[id].stride;
                for (const auto& [term, factor] : digit.terms) {
                    if (factor % radix == 0) rest.terms[term] = factor / radix;
                }
                for (const auto& [term, factor] : rest.terms) digit.terms.erase(term);
                rest.offset = floor_div(range_of(digit, frame).least, radix);
                digit.offset -= rest.offset * radix;
                if (range_of(digit, frame).most >= radix) {
                    note(avoid_carry(digit, frame, radix));
                    break;
                }
            }
            const Range range = range_of(digit, frame);
            if (range.most < 0 || range.least >= digits[id].extent) return {Kind::outside};
            if (range.least < 0 || range.most >= digits[id].extent)
                note(avoid_crossing(digit, frame, range.least < 0 ? 0 : digits[id].extent));
            if (digits[id].axis >= 0) found.point[digits[id].axis] = std::move(digit);
        }
    }
    return found;
}

Region cut(Region region, int axis, std::int64_t start, std::int64_t count) {
    region.frame[axis].extent = count;
    for (Affine& coordinate : region.place) {
        const auto term = coordinate.terms.find(axis);
        if (term == coordinate.terms.end()) continue;
        coordinate.offset += start * term->second;
        if (count == 1) coordinate.terms.erase(term);
    }
    return region;
}

Region split(Region region, int axis, std::int64_t inner, int outer) {
    region.frame[outer].extent = region.frame[axis].extent / inner;
    region.frame[axis].extent = inner;
    for (Affine& coordinate : region.place) {
        if (const auto term = coordinate.terms.find(axis); term != coordinate.terms.end())
            coordinate.terms[outer] = term->second * inner;
    }
    return region;
}

int free_axis(const Shape& frame) {
    int axis = static_cast<int>(frame.size()) - 1;
    while (axis > 0 && !frame[axis].is_unit()) --axis;
    return axis;
}

}  // namespace hipfuse::ir
