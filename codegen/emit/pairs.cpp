#include "codegen/emit/pairs.hpp"

#include <algorithm>
#include <array>

#include "codegen/base/modes.hpp"

namespace hipfuse::emit {
namespace {

using enum PointwiseMode;

// Their formulas are mostly sums and products, and need no more than amd_pair.hpp has.
constexpr std::array paired_modes = {
    ADD,       ADD_SQUARE, ERF,         EXP,         GELU_APPROX_TANH_BWD, GELU_APPROX_TANH_FWD, GELU_BWD,
    GELU_FWD,  MUL,        SIGMOID_BWD, SIGMOID_FWD, SOFTPLUS_BWD,         SOFTPLUS_FWD,         SUB,
    SWISH_BWD, SWISH_FWD,  TANH_BWD,    TANH_FWD};

}  // namespace

std::optional<std::string> compute_pair(const Context& context, Values& values, int step,
                                        const Element& element) {
    const Kernel::Step& own = context.kernel.body[step];
    if (!context.variant.amd.packed_float || own.op != ir::Op::mode || own.type != DataType::FLOAT ||
        std::ranges::count(paired_modes, own.mode) == 0)
        return std::nullopt;
    for (int run = 0; run < std::ssize(element); ++run) {
        if (!has_run(values.varies(step), run) || context.tile.factors(run).per_lane() == 1) continue;
        Element first = element;
        Element second = element;
        first[run] &= ~1;
        second[run] |= 1;
        if (second[run] == context.tile.factors(run).per_lane()) break;

        std::vector<std::string> pairs;
        for (const int operand : own.operands) {
            const std::string x = values.at(operand, first);
            pairs.push_back(fmt::format("hf::math::pair({}, {})", x, values.at(operand, second)));
        }
        const ModeInfo& mode = *find_mode(own.mode);
        context.writer.require(mode.header);
        const std::string results =
            context.writer.let("HF_IN_PAIRS(hf::op::{}, {})", mode.name, fmt::join(pairs, ", "));
        values.define(step, first, results + ".x");
        values.define(step, second, results + ".y");
        return values.at(step, element);
    }
    return std::nullopt;
}

}  // namespace hipfuse::emit
