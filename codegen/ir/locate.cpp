#include "codegen/ir/locate.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hipfuse::ir {
namespace {

using Kind = Location::Kind;

struct Digit {
    Extent stride = 1;
    Extent extent = 1;
    int axis = -1;  // none for the steps between the elements of a strided region
};

/// Finds coordinates in a region, one digit at a time. Axis 0 of the frame is a gather's index, which can be
/// neither cut nor split.
class Locator {
public:
    Locator(Symbols& symbols, const Shape& frame)
        : symbols_(symbols), frame_(frame), found_{.point = Window(frame.size())} {}

    Location run(const Region& region, const Window& coordinates) && {
        for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
            Affine rest = coordinates[axis];
            rest.offset -= region.place[axis].offset;
            const Extent last = range_of(symbols_, {0, region.place[axis].terms}, region.frame).most;
            if (misses(range(rest), last + 1) ||
                !read_digits(std::move(rest), digits_of(region.place[axis], region.frame)))
                return {Kind::outside};
        }
        return std::move(found_);
    }

private:
    Range range(const Affine& affine) const { return range_of(symbols_, affine, frame_); }

    bool misses(const Range& own, const Extent& length) {
        return symbols_.assumes_less(own.most, 0) || symbols_.assumes_at_most(length, own.least);
    }

    void note(Location obstacle) {
        if (found_.kind != Kind::inside && obstacle.kind >= found_.kind) return;
        obstacle.point = std::move(found_.point);
        found_ = std::move(obstacle);
    }

    std::vector<Digit> digits_of(const Affine& place, const Shape& frame) const {
        std::vector<Digit> digits;
        for (const auto& [axis, factor] : rising_terms(symbols_, place))
            digits.push_back({factor, frame[axis].length, axis});
        if (digits.empty() || digits[0].stride != 1) digits.insert(digits.begin(), Digit{});
        return digits;
    }

    /// False if no point is inside.
    bool read_digits(Affine rest, const std::vector<Digit>& digits) {
        for (std::size_t id = 0; id < digits.size(); ++id) {
            Affine digit = std::exchange(rest, {});
            if (id + 1 < digits.size()) {
                const std::optional<Extent> radix = exact_quotient(digits[id + 1].stride, digits[id].stride);
                if (Location obstacle = radix ? carry(digit, rest, *radix) : Location{Kind::not_affine};
                    obstacle.kind != Kind::inside) {
                    note(std::move(obstacle));
                    break;
                }
            }
            const Range own = range(digit);
            if (misses(own, digits[id].extent)) return false;
            if (!symbols_.assumes_at_most(0, own.least)) {
                note(avoid_crossing(digit, 0));
            } else if (!symbols_.assumes_less(own.most, digits[id].extent)) {
                note(avoid_crossing(digit, digits[id].extent));
            }
            if (digits[id].axis >= 0) found_.point[digits[id].axis] = std::move(digit);
        }
        return true;
    }

    /// The quotient, rounded down, if one formula gives it for a good range of the symbols.
    std::optional<Extent> whole_multiples(const Extent& number, const Extent& radix) {
        if (std::optional<Extent> exact = exact_quotient(number, radix)) return exact;
        Extent quotient;
        for (const Extent::Term& term : number.terms())
            quotient += exact_quotient(Extent::sum_of({term}), radix).value_or(0);
        const Extent rest = number - quotient * radix;
        if (radix.is_constant() && !rest.is_constant()) return std::nullopt;
        quotient += floor_quotient(symbols_.hint(rest), symbols_.hint(radix));
        symbols_.is_at_most(quotient * radix, number);
        return quotient;
    }

    /// Moves the multiples of the radix from a digit to the rest, and says what keeps them apart.
    Location carry(Affine& digit, Affine& rest, const Extent& radix) {
        for (const auto& [term, factor] : digit.terms) {
            if (std::optional<Extent> quotient = exact_quotient(factor, radix))
                rest.terms[term] = *std::move(quotient);
        }
        for (const auto& [term, factor] : rest.terms) digit.terms.erase(term);
        const std::optional<Extent> whole = whole_multiples(range(digit).least, radix);
        if (!whole) return avoid_carry(digit, radix);
        rest.offset = *whole;
        digit.offset -= rest.offset * radix;
        // A split serves all shapes, even if those at hand could do without.
        const Extent most = range(digit).most;
        if (symbols_.most(most - radix) < 0) return {};
        Location way = avoid_carry(digit, radix);
        return way.kind == Kind::not_affine && symbols_.assumes_less(most, radix) ? Location{} : way;
    }

    /// What to do about a digit that reaches its radix.
    Location avoid_carry(const Affine& digit, const Extent& radix) const {
        for (const auto& [axis, factor] : digit.terms) {
            const Extent period =
                exact_quotient(radix, magnitude(factor))
                    .value_or(floor_quotient(radix, std::gcd(factor.content(), radix.content())));
            const std::optional<Extent> periods = exact_quotient(frame_[axis].length, period);
            if (axis != 0 && periods && *periods != 1) return {Kind::needs_split, axis, period};
        }
        return {Kind::not_affine};
    }

    Extent magnitude(const Extent& factor) const { return symbols_.hint(factor) < 0 ? -factor : factor; }

    /// Parts the slowest axis of a digit that takes values both below `boundary` and from it on.
    Location avoid_crossing(const Affine& digit, const Extent& boundary) {
        const auto [axis, factor] = rising_terms(symbols_, digit).back();
        Affine first = digit;
        first.terms.erase(axis);
        const Range own = range(first);
        const Extent room = symbols_.hint(factor) > 0 ? boundary - 1 - own.most : own.least - boundary;
        const Extent amount =
            symbols_.assumes_at_most(0, room) ? floor_quotient(room, magnitude(factor)) + 1 : 1;
        if (axis == 0 || !symbols_.assumes_less(amount, frame_[axis].length)) return {Kind::not_affine};
        return {Kind::needs_cut, axis, amount};
    }

    Symbols& symbols_;
    const Shape& frame_;
    Location found_;
};

}  // namespace

/// A factor is a product of lengths and a step, so it has one sign at all shapes.
Range range_of(const Symbols& symbols, const Affine& affine, const Shape& frame) {
    Range range{affine.offset, affine.offset};
    for (const auto& [axis, factor] : affine.terms)
        (symbols.hint(factor) < 0 ? range.least : range.most) += factor * (frame[axis].length - 1);
    return range;
}

std::vector<std::pair<int, Extent>> rising_terms(const Symbols& symbols, const Affine& affine) {
    std::vector<std::pair<int, Extent>> terms(affine.terms.begin(), affine.terms.end());
    // Where a length happens to be 1, the longer formula is the greater step.
    std::ranges::stable_sort(terms, {}, [&](const auto& term) {
        return std::pair(std::abs(symbols.hint(term.second)), term.second.weight());
    });
    return terms;
}

Location locate(Symbols& symbols, const Region& region, const Window& coordinates, const Shape& frame) {
    return Locator(symbols, frame).run(region, coordinates);
}

Region cut(Region region, int axis, const Extent& start, const Extent& count) {
    region.frame[axis].length = count;
    for (Affine& coordinate : region.place) {
        const auto term = coordinate.terms.find(axis);
        if (term == coordinate.terms.end()) continue;
        coordinate.offset += start * term->second;
        if (count == 1) coordinate.terms.erase(term);
    }
    return region;
}

Region split(Region region, int axis, const Extent& inner, int outer) {
    region.frame[outer].length = floor_quotient(region.frame[axis].length, inner);
    region.frame[axis].length = inner;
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
