#include "src/inspect/path.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/base/failure.hpp"
#include "src/inspect/machine_code.hpp"
#include "src/inspect/wave.hpp"

namespace hipfuse::inspect {
namespace {

using Kind = Operand::Kind;

constexpr std::int64_t most_sampled_groups = 32;
constexpr std::int64_t enough_steps = 50'000;  // after which no further group is sampled
constexpr std::int64_t most_steps = 50'000'000;
constexpr std::uint64_t region_bytes = 1ULL << 40;  // the arguments, and what each points to, have one each
constexpr std::string_view unusual_mark = "s_setprio";

/// What an instruction means for the walk, worked out once.
struct Step {
    enum class Action : std::uint8_t { none, compute, scalar_load, branch, jump, end };
    Action action = Action::none;
    std::array<IntegerRule, 2> rules;
    double IssuedInstructions::* tally = nullptr;
};

Step step_of(const Instruction& instruction) {
    using enum Step::Action;
    const Operation& first = instruction.operations[0];
    const auto is = [&](std::initializer_list<std::string_view> parts) {
        return mentions_any(first.mnemonic, parts);
    };
    if (is({"s_endpgm"})) return {end};
    if (is({"s_branch", "s_cbranch"})) return {branch};
    if (is({"getpc", "setpc", "_pc_"})) return {jump};
    if (first.mnemonic.starts_with("s_load")) return {scalar_load};

    Step step;
    const bool is_vector = first.mnemonic.starts_with("v_");
    const bool is_arithmetic = is_vector || first.mnemonic.starts_with("s_");
    if (is_vector) {
        step.tally = is({"_f64"}) ? &IssuedInstructions::double_precision
                     : is({"_exp_f", "_log_f", "_rcp_", "_rsq_", "_sqrt_", "_sin_", "_cos_", "_tanh_"})
                         ? &IssuedInstructions::transcendental
                         : &IssuedInstructions::ordinary;
    }
    const bool has_result = is_arithmetic
                                ? first.operands.size() > 1 && !is({"s_wait", "s_setreg", "s_prefetch"})
                                : is({"load", "read", "permute", "swizzle", "_rtn"});
    if (!has_result) return step;
    step.action = compute;
    for (std::size_t id = 0; is_arithmetic && id < instruction.operations.size(); ++id)
        step.rules.at(id) = find_integer_rule(instruction.operations[id]);
    // The one hardware register that a kernel reads says whether it runs in a cluster.
    if (is({"s_getreg"})) step.action = scalar_load;
    return step;
}

class Walker {
public:
    Walker(const Listing& listing, const CodeObject& object, const ProgramKernel& kernel)
        : listing_(listing), object_(object) {
        for (const Instruction& instruction : listing) steps_.push_back(step_of(instruction));
        arguments_.resize(max_argument_bytes / 4);
        for (std::size_t id = 0; id < kernel.arguments.size(); ++id) {
            const Argument& argument = kernel.arguments[id];
            const ParameterSlot& slot = kernel.source.parameters[id];
            if (argument.kind == Argument::Kind::runtime_scalar) continue;
            const std::uint64_t value = argument.value + (slot.is_pointer ? (id + 2) * region_bytes : 0);
            for (int word = 0; word < slot.size / 4; ++word)
                arguments_.at(slot.offset / 4 + word) = value >> (32 * word);
        }
    }

    /// Adds a group's instructions to the tally.
    void walk_group(std::int64_t group, int lanes, IssuedInstructions& tally) {
        for (int first = 0; first < lanes; first += object_.wave_size) {
            Wave wave(object_.wave_size, std::min(lanes - first, object_.wave_size));
            wave.write({Kind::scalar, object_.arguments_register, 2}, region_bytes);
            wave.write({Kind::scalar, object_.group_register}, group);
            wave.write({Kind::scalar, first_trap_register + 6}, 0);  // gfx12 has the place in a cluster here,
            wave.write({Kind::scalar, first_trap_register + 9}, group);  // and the group here
            for (int lane = 0; lane < object_.wave_size; ++lane)
                wave.write({Kind::vector, 0}, first + lane, lane);
            walk(wave, tally);
        }
    }

    std::int64_t steps_taken() const { return steps_taken_; }

private:
    void walk(Wave& wave, IssuedInstructions& tally) {
        for (std::size_t at = 0; ++steps_taken_ < most_steps;) {
            const Step& step = steps_.at(at);
            if (step.tally != nullptr) tally.*step.tally += object_.wave_size;
            switch (step.action) {
                case Step::Action::end: return;
                case Step::Action::branch: at = after_branch(wave, at); continue;
                case Step::Action::jump: at = after_jump(wave, at); continue;
                case Step::Action::scalar_load: load(wave, listing_[at].operations[0]); break;
                case Step::Action::compute: wave.execute(listing_[at], step.rules); break;
                case Step::Action::none: break;
            }
            ++at;
        }
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "a group runs more than {} instructions, too many to follow",
             most_steps);
    }

    void load(Wave& wave, const Operation& operation) const {
        const Operand& destination = operation.operands[0];
        if (operation.mnemonic.starts_with("s_getreg")) return wave.write(destination, 0);
        const Wave::Value base = wave.read(operation.operands[1]);
        const Wave::Value offset = wave.read(operation.operands[2]);
        for (int word = 0; word < destination.words; ++word) {
            const std::uint64_t at =
                base && offset
                    ? (*base + *offset + modifier_value(operation, "offset:") - region_bytes) / 4 + word
                    : arguments_.size();
            wave.write({Kind::scalar, destination.value + word},
                       at < arguments_.size() ? arguments_[at] : std::nullopt);
        }
    }

    std::size_t index_of(Wave::Value address) const {
        const auto found = std::ranges::lower_bound(listing_, address.value_or(0), {}, &Instruction::address);
        if (found == listing_.end() || found->address != address)
            fail(ErrorCode::GRAPH_NOT_SUPPORTED, "a jump in a kernel cannot be followed");
        return found - listing_.begin();
    }

    /// Whether the mark comes before the next branch.
    bool is_unusual(std::size_t at) const {
        for (; steps_.at(at).action != Step::Action::branch && steps_[at].action != Step::Action::end; ++at) {
            if (listing_[at].mnemonic() == unusual_mark) return true;
        }
        return false;
    }

    std::size_t after_branch(Wave& wave, std::size_t at) const {
        const Operation& operation = listing_[at].operations[0];
        const std::string& name = operation.mnemonic;
        const std::size_t target =
            index_of(listing_[at].address + 4 + 4 * extended(operation.operands[0].value, 16, true));
        if (name == "s_branch" || is_unusual(at + 1)) return target;
        if (is_unusual(target)) return at + 1;
        const bool is_set = mentions_any(name, {"scc"})
                                ? wave.scalar_condition()
                                : wave.mask(mentions_any(name, {"exec"}) ? exec_register : vcc_register) != 0;
        return is_set == (name.ends_with("nz") || name.ends_with('1')) ? target : at + 1;
    }

    /// A branch reaches 128 KiB. Beyond that the code computes an address.
    std::size_t after_jump(Wave& wave, std::size_t at) const {
        const Operation& operation = listing_[at].operations[0];
        const Operand& operand = operation.operands[0];
        const std::uint64_t next = listing_.at(at + 1 < listing_.size() ? at + 1 : at).address;
        if (mentions_any(operation.mnemonic, {"s_add"})) return index_of(next + operand.value);
        if (mentions_any(operation.mnemonic, {"s_set"})) return index_of(wave.read(operand));
        wave.write(operand, next);
        return at + 1;
    }

    const Listing& listing_;
    const CodeObject& object_;
    std::vector<Step> steps_;
    std::vector<Wave::Value> arguments_;  // by word
    std::int64_t steps_taken_ = 0;
};

}  // namespace

IssuedInstructions count_issued(const Listing& listing, const CodeObject& object,
                                const ProgramKernel& kernel) {
    Walker walker(listing, object, kernel);
    const std::int64_t groups = kernel.launch.groups;
    IssuedInstructions tally;
    std::int64_t sampled = 0;
    // Multiples of the golden ratio spread out evenly, and keep step with no tiling.
    for (; sampled < std::min(groups, most_sampled_groups) && walker.steps_taken() < enough_steps;
         ++sampled) {
        const double place = std::fmod(0.6180339887498949 * static_cast<double>(sampled + 1), 1);
        const auto spread = static_cast<std::int64_t>(place * static_cast<double>(groups));
        walker.walk_group(groups <= most_sampled_groups ? sampled : spread, kernel.launch.lanes, tally);
    }
    const double scale =
        static_cast<double>(groups) / static_cast<double>(std::max<std::int64_t>(sampled, 1));
    return {tally.ordinary * scale, tally.transcendental * scale, tally.double_precision * scale};
}

}  // namespace hipfuse::inspect
