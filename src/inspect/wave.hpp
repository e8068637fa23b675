#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "src/inspect/integer_rules.hpp"

namespace hipfuse::inspect {

/// A wave's registers, as far as they follow from the launch: what is computed in integers from the
/// arguments, the group and the lane. All else is data, and unknown. A comparison of data goes either way in
/// each lane, by a seeded draw, so a wave takes both sides of a branch on it.
class Wave {
public:
    using Value = std::optional<std::uint64_t>;

    Wave(int size, int active_lanes);

    Value read(const Operand& operand, int lane = 0) const;
    void write(const Operand& operand, Value value, int lane = 0);

    /// Does an instruction's operations, which all read before any writes.
    void execute(const Instruction& instruction, const std::array<IntegerRule, 2>& rules);

    bool scalar_condition() { return condition_ ? *condition_ : draw_() % 2 == 0; }
    /// A bit for each lane.
    std::uint64_t mask(int first_register);

private:
    static constexpr int most_lanes = 64;
    struct Results {
        std::array<Value, most_lanes> values;
        std::uint64_t truths = 0;
    };

    Operand mask_at(int first_register) const { return {Operand::Kind::scalar, first_register, size_ / 32}; }
    Value apply(const IntegerRule& rule, const Operation& operation, std::size_t first_source, Value truth,
                int lane) const;
    void execute_scalar(const Operation& operation, const IntegerRule& rule);
    Results compute(const Operation& operation, const IntegerRule& rule);
    void retire(const Operation& operation, const IntegerRule& rule, const Results& results);

    int size_;
    std::array<std::optional<std::uint32_t>, 128> scalars_;
    std::vector<std::optional<std::uint32_t>> vectors_;
    std::optional<bool> condition_;
    std::mt19937_64 draw_;  // NOLINT(cert-*): a count must repeat
};

}  // namespace hipfuse::inspect
