#include "src/reference/pointwise.hpp"

#include <bit>

#include "codegen/base/failure.hpp"
#include "codegen/base/modes.hpp"
#include "src/reference/arithmetic.hpp"
#include "src/reference/floating_modes.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;

bool is_comparison(M mode) { return mode >= M::CMP_EQ && mode <= M::CMP_NEQ; }
bool is_logical(M mode) { return mode >= M::LOGICAL_AND && mode <= M::LOGICAL_OR; }

Interval compare(M mode, const Interval& a, const Interval& b) {
    const bool numbers = a.has_numbers && b.has_numbers;
    const bool less = numbers && a.low < b.high;
    const bool greater = numbers && a.high > b.low;
    const bool equal = numbers && a.low <= b.high && b.low <= a.high;
    const bool unordered = a.has_nan || b.has_nan;
    switch (mode) {
        case M::CMP_EQ: return truth(equal, less || greater || unordered);
        case M::CMP_NEQ: return truth(less || greater || unordered, equal);
        case M::CMP_LT: return truth(less, equal || greater || unordered);
        case M::CMP_LE: return truth(less || equal, greater || unordered);
        case M::CMP_GT: return truth(greater, less || equal || unordered);
        default: return truth(greater || equal, less || unordered);
    }
}

Interval logical(M mode, const Interval& a, const Interval& b) {
    const Interval x = convert(DataType::BOOLEAN, a);
    const Interval y = convert(DataType::BOOLEAN, b);
    if (mode == M::LOGICAL_NOT) return truth(x.low == 0, x.high == 1);
    return mode == M::LOGICAL_AND ? minimum(x, y) : maximum(x, y);
}

Real shifted(M mode, DataType type, Real a, Real count) {
    const int width = 8 * size_of(type);
    if (count < 0 || count >= width) return mode == M::SHIFT_RIGHT && a < 0 ? -1 : 0;
    const auto places = static_cast<int>(count);
    if (mode == M::SHIFT_RIGHT) return std::floor(std::ldexp(a, -places));
    return wrap(type, mode == M::SHIFT_LEFT ? encode(type, a) << places : encode(type, a) >> places);
}

/// Modulo 2^64, from the exponent's highest bit down.
std::uint64_t integer_power(Real base, Real exponent) {
    if (exponent < 0 && std::fabs(base) != 1) return 0;
    std::uint64_t power = 1;
    for (int bit = 63; bit >= 0; --bit)
        power *= power * ((modular(exponent) >> bit & 1) != 0 ? modular(base) : 1);
    return power;
}

std::uint64_t philox(std::uint64_t counter, std::uint32_t key) {
    for (std::uint32_t round = 0; round < 10; ++round) {
        const std::uint64_t product = 0xD256D193ULL * static_cast<std::uint32_t>(counter);
        counter =
            std::rotl(product, 32) ^ counter >> 32 ^ static_cast<std::uint32_t>(key + round * 0x9E3779B9);
    }
    return counter;
}

Real integer_result(M mode, DataType type, Real a, Real b) {
    const std::uint64_t x = modular(a);
    const std::uint64_t y = modular(b);
    switch (mode) {
        case M::ADD: return wrap(type, x + y);
        case M::SUB: return wrap(type, x - y);
        case M::MUL: return wrap(type, x * y);
        case M::ADD_SQUARE: return wrap(type, x + y * y);
        case M::NEG: return wrap(type, 0 - x);
        case M::ABS: return wrap(type, a < 0 ? 0 - x : x);
        case M::DIV: {
            const std::uint64_t quotient = b == 0 ? 0 : modular(std::fabs(a)) / modular(std::fabs(b));
            return wrap(type, (a < 0) != (b < 0) ? 0 - quotient : quotient);
        }
        case M::POW: return wrap(type, integer_power(a, b));
        case M::PHILOX: return wrap(type, philox(encode(type, a), static_cast<std::uint32_t>(y)));
        case M::MOD: return b == 0 ? a : std::fmod(a, b) + 0;  // adding 0 drops the sign of a zero
        case M::BITWISE_AND: return wrap(type, x & y);
        case M::BITWISE_OR: return wrap(type, x | y);
        case M::BITWISE_XOR: return wrap(type, x ^ y);
        case M::BITWISE_NOT: return wrap(type, ~x);
        case M::SHIFT_LEFT:
        case M::SHIFT_RIGHT:
        case M::SHIFT_RIGHT_LOGICAL: return shifted(mode, type, a, b);
        default: fail(ErrorCode::GRAPH_NOT_SUPPORTED, "mode {} has no integer form", static_cast<int>(mode));
    }
}

Interval integer_mode(M mode, DataType type, const Interval& a, const Interval& b) {
    switch (mode) {
        case M::MIN: return minimum(a, b);
        case M::MAX: return maximum(a, b);
        case M::RELU_FWD: return maximum(a, Interval::of(0));
        case M::ROUND:
        case M::CEIL:
        case M::FLOOR: return a;
        default: break;
    }
    // Wrapping is not monotonic, so try every pair while they are few.
    if ((a.high - a.low + 1) * (b.high - b.low + 1) > 64) return whole_range(type);
    Interval result;
    for (int i = 0; a.low + i <= a.high; ++i) {
        for (int j = 0; b.low + j <= b.high; ++j)
            result.include(integer_result(mode, type, a.low + i, b.low + j));
    }
    return result;
}

Interval bitcast(DataType from, DataType to, const Interval& x) {
    const auto cast = [&](Real value) { return convert(to, decode(to, encode(from, value))); };
    if (x.is_point() && !x.has_nan) return Interval::of(cast(x.low));
    // On one side of zero, the order of floating numbers is that of their codes, or its reverse.
    const bool is_monotonic = is_floating(from) && !is_floating(to) && to != DataType::BOOLEAN &&
                              !x.has_nan && std::signbit(x.low) == std::signbit(x.high);
    if (!is_monotonic) return convert(to, Interval::anything());
    Interval result = Interval::of(cast(x.low));
    result.include(cast(x.high));
    return result;
}

Interval wrapped(DataType from, DataType to, const Interval& x) {
    if (is_floating(from) || !is_integer(to)) return convert(to, x);
    const Interval result = Interval::between(wrap(to, modular(x.low)), wrap(to, modular(x.high)));
    return result.high - result.low == x.high - x.low ? result : whole_range(to);
}

Interval select(const Interval& a, const Interval& b, const Interval& mask) {
    const Interval chosen = convert(DataType::BOOLEAN, mask);
    Interval result;
    if (chosen.high == 1) result.include(a);
    if (chosen.low == 0) result.include(b);
    return result;
}

}  // namespace

bool conversion_matters(DataType from, DataType to) {
    if (from == to) return to == DataType::FP8_E5M2;  // its infinities saturate
    return !(is_floating(from) && is_floating(to) && size_of(to) >= 4 && size_of(to) > size_of(from));
}

PointwiseRule::PointwiseRule(const GraphSpec& graph, const NodeSpec& node, Rounding rounding)
    : op_(std::get<PointwiseOp>(node.op)),
      compute_type_(node.compute_type),
      first_type_(graph.tensors[node.inputs[0]].type),
      output_type_(graph.tensors[node.output].type),
      precision_(node.compute_type, rounding),
      is_predicate_(is_comparison(op_.mode) || is_logical(op_.mode)),
      is_floating_(false) {
    if (find_mode(op_.mode)->domain == ComputeDomain::any) return;
    is_floating_ = is_floating(compute_type_);
    const auto type_of = [&](std::size_t operand) { return graph.tensors[node.inputs[operand]].type; };
    if (is_comparison(op_.mode) && !is_floating(type_of(0)) && !is_floating(type_of(1))) return;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        converts_operand_.at(i) = conversion_matters(type_of(i), compute_type_);
    }
}

Interval PointwiseRule::compute(const Interval& a, const Interval& b) const {
    if (is_predicate_) return is_comparison(op_.mode) ? compare(op_.mode, a, b) : logical(op_.mode, a, b);
    if (!is_floating_) return integer_mode(op_.mode, compute_type_, a, b);
    const Interval result = floating_mode(op_, precision_, a, b);
    return compute_type_ == precision_.type ? result : convert(compute_type_, result);
}

Interval PointwiseRule::operator()(const Interval& a, const Interval& b, const Interval& c) const {
    if (op_.mode == M::IDENTITY) return convert(output_type_, a);
    if (op_.mode == M::BITCAST) return bitcast(first_type_, output_type_, a);
    if (op_.mode == M::WRAP) return wrapped(first_type_, output_type_, a);
    if (op_.mode == M::BINARY_SELECT) return convert(output_type_, select(a, b, c));
    const Interval result = compute(converts_operand_[0] ? convert(compute_type_, a) : a,
                                    converts_operand_[1] ? convert(compute_type_, b) : b);
    return output_type_ == compute_type_ ? result : convert(output_type_, result);
}

}  // namespace hipfuse::reference
