#include "codegen/base/modes.hpp"

#include <algorithm>
#include <array>

namespace hipfuse {
namespace {

using M = PointwiseMode;
using D = ComputeDomain;
using P = ParameterSet;

constexpr std::array pointwise_table{
    ModeInfo{M::ABS, "abs", 1, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::ADD, "add", 2, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::ADD_SQUARE, "add_square", 2, D::integer, P::none, false, 2, "arithmetic.hpp"},
    ModeInfo{M::BINARY_SELECT, "binary_select", 3, D::any, P::none, false, 1, ""},
    ModeInfo{M::CEIL, "ceil", 1, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::CMP_EQ, "cmp_eq", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::CMP_GE, "cmp_ge", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::CMP_GT, "cmp_gt", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::CMP_LE, "cmp_le", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::CMP_LT, "cmp_lt", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::CMP_NEQ, "cmp_neq", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::DIV, "div", 2, D::integer, P::none, false, 10, "arithmetic.hpp"},
    ModeInfo{M::ELU_BWD, "elu_bwd", 2, D::floating, P::elu, false, 10, "activation.hpp"},
    ModeInfo{M::ELU_FWD, "elu_fwd", 1, D::floating, P::elu, false, 10, "activation.hpp"},
    ModeInfo{M::ERF, "erf", 1, D::floating, P::none, false, 20, "erf.hpp"},
    ModeInfo{M::EXP, "exp", 1, D::floating, P::none, false, 7, "exponential.hpp", true},
    ModeInfo{M::FLOOR, "floor", 1, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::GELU_APPROX_TANH_BWD, "gelu_approx_tanh_bwd", 2, D::floating, P::none, false, 10, "gelu.hpp",
             true},
    ModeInfo{M::GELU_APPROX_TANH_FWD, "gelu_approx_tanh_fwd", 1, D::floating, P::none, false, 10, "gelu.hpp",
             true},
    ModeInfo{M::GELU_BWD, "gelu_bwd", 2, D::floating, P::none, false, 10, "gelu.hpp"},
    ModeInfo{M::GELU_FWD, "gelu_fwd", 1, D::floating, P::none, false, 10, "gelu.hpp", true},
    ModeInfo{M::GEN_INDEX, "gen_index", 1, D::any, P::none, false, 1, ""},
    ModeInfo{M::IDENTITY, "identity", 1, D::any, P::none, false, 1, ""},
    ModeInfo{M::LOG, "log", 1, D::floating, P::none, false, 20, "logarithm.hpp"},
    ModeInfo{M::LOGICAL_AND, "logical_and", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::LOGICAL_NOT, "logical_not", 1, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::LOGICAL_OR, "logical_or", 2, D::boolean, P::none, true, 1, "logic.hpp"},
    ModeInfo{M::MAX, "max", 2, D::boolean, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::MIN, "min", 2, D::boolean, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::MUL, "mul", 2, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::NEG, "neg", 1, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::RECIPROCAL, "reciprocal", 1, D::floating, P::none, false, 8, "arithmetic.hpp"},
    ModeInfo{M::RELU_BWD, "relu_bwd", 2, D::floating, P::relu, false, 2, "arithmetic.hpp"},
    ModeInfo{M::RELU_FWD, "relu_fwd", 1, D::integer, P::relu, false, 1, "arithmetic.hpp"},
    ModeInfo{M::RSQRT, "rsqrt", 1, D::floating, P::none, false, 4, "exponential.hpp"},
    ModeInfo{M::SIGMOID_BWD, "sigmoid_bwd", 2, D::floating, P::none, false, 10, "activation.hpp", true},
    ModeInfo{M::SIGMOID_FWD, "sigmoid_fwd", 1, D::floating, P::none, false, 10, "activation.hpp", true},
    ModeInfo{M::SIN, "sin", 1, D::floating, P::none, false, 30, "trigonometry.hpp"},
    ModeInfo{M::SOFTPLUS_BWD, "softplus_bwd", 2, D::floating, P::softplus, false, 10, "activation.hpp", true},
    ModeInfo{M::SOFTPLUS_FWD, "softplus_fwd", 1, D::floating, P::softplus, false, 10, "activation.hpp"},
    ModeInfo{M::SQRT, "sqrt", 1, D::floating, P::none, false, 8, "arithmetic.hpp"},
    ModeInfo{M::SUB, "sub", 2, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::SWISH_BWD, "swish_bwd", 2, D::floating, P::swish, false, 10, "activation.hpp", true},
    ModeInfo{M::SWISH_FWD, "swish_fwd", 1, D::floating, P::swish, false, 10, "activation.hpp", true},
    ModeInfo{M::TAN, "tan", 1, D::floating, P::none, false, 40, "trigonometry.hpp"},
    ModeInfo{M::TANH_BWD, "tanh_bwd", 2, D::floating, P::none, false, 10, "activation.hpp", true},
    ModeInfo{M::TANH_FWD, "tanh_fwd", 1, D::floating, P::none, false, 13, "exponential.hpp", true},
    ModeInfo{M::MOD, "mod", 2, D::integer, P::none, false, 25, "modulo.hpp"},
    ModeInfo{M::POW, "pow", 2, D::integer, P::none, false, 100, "power.hpp"},
    ModeInfo{M::COS, "cos", 1, D::floating, P::none, false, 30, "trigonometry.hpp"},
    ModeInfo{M::ROUND, "round", 1, D::integer, P::none, false, 1, "arithmetic.hpp"},
    ModeInfo{M::LOG1P, "log1p", 1, D::floating, P::none, false, 35, "logarithm.hpp"},
    ModeInfo{M::EXPM1, "expm1", 1, D::floating, P::none, false, 20, "expm1.hpp"},
    ModeInfo{M::BITWISE_AND, "bitwise_and", 2, D::bits, P::none, false, 1, "bitwise.hpp"},
    ModeInfo{M::BITWISE_OR, "bitwise_or", 2, D::bits, P::none, false, 1, "bitwise.hpp"},
    ModeInfo{M::BITWISE_XOR, "bitwise_xor", 2, D::bits, P::none, false, 1, "bitwise.hpp"},
    ModeInfo{M::BITWISE_NOT, "bitwise_not", 1, D::bits, P::none, false, 1, "bitwise.hpp"},
    ModeInfo{M::SHIFT_LEFT, "shift_left", 2, D::bits, P::none, false, 2, "bitwise.hpp"},
    ModeInfo{M::SHIFT_RIGHT, "shift_right", 2, D::bits, P::none, false, 2, "bitwise.hpp"},
    ModeInfo{M::SHIFT_RIGHT_LOGICAL, "shift_right_logical", 2, D::bits, P::none, false, 2, "bitwise.hpp"},
    ModeInfo{M::BITCAST, "bitcast", 1, D::any, P::none, false, 1, ""},
    ModeInfo{M::LOG2, "log2", 1, D::floating, P::none, false, 20, "logarithm.hpp"},
    ModeInfo{M::LOG10, "log10", 1, D::floating, P::none, false, 22, "logarithm.hpp"},
    ModeInfo{M::WRAP, "wrap", 1, D::any, P::none, false, 2, ""},
    ModeInfo{M::EXP2, "exp2", 1, D::floating, P::none, false, 15, "power.hpp"},
    ModeInfo{M::ERFC, "erfc", 1, D::floating, P::none, false, 55, "erfc.hpp"},
    ModeInfo{M::CBRT, "cbrt", 1, D::floating, P::none, false, 45, "power.hpp"},
    ModeInfo{M::ASIN, "asin", 1, D::floating, P::none, false, 25, "arcs.hpp"},
    ModeInfo{M::ACOS, "acos", 1, D::floating, P::none, false, 25, "arcs.hpp"},
    ModeInfo{M::ATAN2, "atan2", 2, D::floating, P::none, false, 35, "arcs.hpp"},
    ModeInfo{M::SINH, "sinh", 1, D::floating, P::none, false, 40, "hyperbolic.hpp"},
    ModeInfo{M::COSH, "cosh", 1, D::floating, P::none, false, 35, "hyperbolic.hpp"},
    ModeInfo{M::ASINH, "asinh", 1, D::floating, P::none, false, 60, "hyperbolic.hpp"},
    ModeInfo{M::ACOSH, "acosh", 1, D::floating, P::none, false, 50, "hyperbolic.hpp"},
    ModeInfo{M::ATANH, "atanh", 1, D::floating, P::none, false, 50, "hyperbolic.hpp"},
    ModeInfo{M::HYPOT, "hypot", 2, D::floating, P::none, false, 25, "power.hpp"},
    ModeInfo{M::COPYSIGN, "copysign", 2, D::floating, P::none, false, 1, "copysign.hpp"},
    ModeInfo{M::PHILOX, "philox", 2, D::bits, P::none, false, 20, "philox.hpp"},
};

constexpr std::array reduction_table{
    ReductionInfo{ReductionMode::ADD, "add", D::integer},
    ReductionInfo{ReductionMode::MUL, "mul", D::integer},
    ReductionInfo{ReductionMode::MIN, "min", D::boolean},
    ReductionInfo{ReductionMode::MAX, "max", D::boolean},
    ReductionInfo{ReductionMode::AMAX, "amax", D::integer},
    ReductionInfo{ReductionMode::AVG, "avg", D::floating},
    ReductionInfo{ReductionMode::NORM1, "norm1", D::integer},
    ReductionInfo{ReductionMode::NORM2, "norm2", D::floating},
    ReductionInfo{ReductionMode::MUL_NO_ZEROS, "mul_no_zeros", D::integer},
    ReductionInfo{ReductionMode::ARGMAX, "argmax", D::boolean, true},
    ReductionInfo{ReductionMode::ARGMIN, "argmin", D::boolean, true},
    ReductionInfo{ReductionMode::VAR, "var", D::floating},
    ReductionInfo{ReductionMode::LOGSUMEXP, "logsumexp", D::floating},
};

}  // namespace

std::span<const ModeInfo> pointwise_modes() { return pointwise_table; }

std::span<const ReductionInfo> reduction_modes() { return reduction_table; }

const ModeInfo* find_mode(PointwiseMode mode) {
    const auto* row = std::ranges::find(pointwise_table, mode, &ModeInfo::mode);
    return row == pointwise_table.end() ? nullptr : row;
}

const ReductionInfo* find_mode(ReductionMode mode) {
    const auto* row = std::ranges::find(reduction_table, mode, &ReductionInfo::mode);
    return row == reduction_table.end() ? nullptr : row;
}

bool allows_compute_type(ComputeDomain domain, DataType type) {
    switch (type) {
        case DataType::FLOAT:
        case DataType::DOUBLE:
        case DataType::HALF:
        case DataType::BFLOAT16: return domain != D::bits;
        case DataType::UINT32:
        case DataType::UINT64:
        case DataType::INT32:
        case DataType::INT64: return domain != D::floating;
        case DataType::BOOLEAN: return domain == D::boolean || domain == D::any;
        default: return domain == D::any;
    }
}

}  // namespace hipfuse
