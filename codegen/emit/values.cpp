#include "codegen/emit/values.hpp"

#include <algorithm>

#include "codegen/base/modes.hpp"
#include "codegen/emit/borders.hpp"

namespace hipfuse::emit {
namespace {

using ir::Op;

// A divisor's reciprocal pays for itself from this many quotients on, and one guard covers up to twice as
// many.
constexpr int least_shared_quotients = 4;
constexpr int bundle_packs = 4;  // as in the prelude

std::string_view element_name(DataType type) {
    constexpr std::array names{"float", "double", "hf::i32", "hf::i64"};
    return names[static_cast<std::size_t>(register_of(type))];
}

std::string memo_key(int step, const Element& element) { return fmt::format("step {} {}", step, element); }

/// Such a comparison may become a minimum or maximum of a negated value: see `disguised` in the prelude.
bool orders_computed_integers(const Kernel& kernel, const Kernel::Step& step) {
    using enum PointwiseMode;
    if (step.op != Op::mode || step.mode < CMP_GE || step.mode > CMP_LT) return false;
    return std::ranges::any_of(step.operands, [&](int operand) {
        const Kernel::Step& own = kernel.body[operand];
        const bool is_given =
            own.op == Op::load || own.op == Op::index || own.op == Op::scalar || own.op == Op::literal;
        return !is_given && !is_floating(own.type);
    });
}

}  // namespace

Values::Values(const Context& context, Loads& loads) : context_(context), loads_(loads) {
    for (const Kernel::Step& step : context.kernel.body) {
        RunMask runs =
            step.op == Op::load || step.op == Op::index ? context.variant.accesses[step.source].varies : 0;
        for (const int operand : step.operands) runs |= varies_[operand];
        if (step.is_reduction()) {
            if (context.variant.peel > 0) runs = context.tile.all_runs();  // each row has a peel of its own
            const RunMask row = reduced_runs(static_cast<int>(varies_.size()));
            runs = step.op == Op::scan ? runs | row : runs & ~row;
        }
        varies_.push_back(runs);
    }
}

RunMask Values::reduced_runs(int step) const {
    const Kernel::Step& own = context_.kernel.body[step];
    const RunMask rows =
        (own.reduced & context_.kernel.row_axes) != 0 ? context_.tile.runs_where(&Variant::Run::is_row) : 0;
    return own.op == Op::partial ? rows | context_.tile.runs_where(&Variant::Run::is_split) : rows;
}

std::vector<int> Values::needed_by(const std::vector<int>& steps) const {
    const std::vector<Kernel::Step>& body = context_.kernel.body;
    std::vector<bool> is_needed(body.size());
    for (const int step : steps) is_needed[step] = true;
    std::vector<int> needed;
    for (int step = static_cast<int>(body.size()); step-- > 0;) {
        if (!is_needed[step] || body[step].is_reduction()) continue;
        needed.push_back(step);
        for (const int operand : body[step].operands) is_needed[operand] = true;
    }
    std::ranges::reverse(needed);
    return needed;
}

void Values::define(int step, const Element& element, const std::string& name) {
    context_.writer.remember(memo_key(step, restricted(element, varies_[step])), name);
}

std::string Values::at(int step, const Element& element) {
    const Element own = restricted(element, varies_[step]);
    if (auto known = context_.writer.recall(memo_key(step, own))) return *known;
    std::string name = compute(step, own);
    define(step, own, name);
    return name;
}

std::optional<std::string> Values::divide_together(int step, const Element& element) {
    const std::vector<int>& operands = context_.kernel.body[step].operands;
    const std::string divisor = at(operands[1], element);
    for (int run = 0; run < std::ssize(element); ++run) {
        if (!has_run(varies_[operands[0]], run)) continue;
        const int most = 2 * least_shared_quotients;
        std::vector<Element> peers;
        Element peer = element;
        for (peer[run] -= peer[run] % most;
             peer[run] < context_.tile.factors(run).per_lane() && std::ssize(peers) < most; ++peer[run]) {
            peers.push_back(peer);
        }
        std::erase_if(peers, [&](const Element& other) { return at(operands[1], other) != divisor; });
        if (std::ssize(peers) < least_shared_quotients) continue;

        std::vector<std::string> numerators;
        for (const Element& other : peers) numerators.push_back(at(operands[0], other));
        if (numerators.front() == numerators.back()) continue;
        Writer& writer = context_.writer;
        writer.require("shared_divisor.hpp");
        const std::string prepared = writer.let("hf::prepare_divisor({})", divisor);
        const std::string quotients = writer.new_name();
        writer.line("hf::F32 {}[] = {{{}}};", quotients, fmt::join(numerators, ", "));
        writer.line("hf::divide_all({}, {});", quotients, prepared);
        for (std::size_t id = 0; id < peers.size(); ++id)
            define(step, peers[id], fmt::format("{}[{}]", quotients, id));
        return at(step, element);
    }
    return std::nullopt;
}

std::optional<std::string> Values::compute_bundle(int step, const Element& element) {
    const int pack = context_.variant.pack;
    std::vector<Element> peers(bundle_packs, element);
    for (int id = 0; id < bundle_packs; ++id) peers[id][0] += id * pack - element[0] % (bundle_packs * pack);
    if (!has_run(varies_[step], 0) || peers.back()[0] >= context_.tile.factors(0).per_lane())
        return std::nullopt;

    const Kernel::Step& own = context_.kernel.body[step];
    std::vector<std::string> bundles;
    for (const int operand : own.operands) {
        std::vector<std::string> packs;
        for (const Element& peer : peers) packs.push_back(at(operand, peer));
        bundles.push_back(fmt::format("hf::math::Bundle({})", fmt::join(packs, ", ")));
    }
    const ModeInfo& mode = *find_mode(own.mode);
    context_.writer.require(mode.header);
    const std::string results = context_.writer.let("hf::op::{}({})", mode.name, fmt::join(bundles, ", "));
    for (int id = 0; id < bundle_packs; ++id)
        define(step, peers[id], fmt::format("{}.pack[{}]", results, id));
    return at(step, element);
}

std::string Values::compute(int step, const Element& element) {
    const Kernel::Step& own = context_.kernel.body[step];
    Writer& writer = context_.writer;
    if (own.op == Op::mode && own.mode == PointwiseMode::DIV && own.type == DataType::FLOAT &&
        !context_.has_packs()) {
        if (auto quotient = divide_together(step, element)) return *quotient;
    }
    if (own.op == Op::mode && own.type == DataType::FLOAT && context_.variant.bundles &&
        find_mode(own.mode)->takes_bundles) {
        if (auto result = compute_bundle(step, element)) return *result;
    }
    if (own.has_border()) return Border(context_, step).value(element);
    std::vector<std::string> operands;
    for (const int operand : own.operands) {
        if (own.op != Op::load || !context_.kernel.body[operand].has_border()) operands.push_back(at(operand, element));
    }
    if (orders_computed_integers(context_.kernel, own))
        operands[1] = fmt::format("hf::math::disguised({})", operands[1]);

    switch (own.op) {
        case Op::load: return loads_.value(own.source, element);
        case Op::index: return loads_.coordinate(own.source, element);
        case Op::scalar: return writer.let("{}::decode(hf::splat(s{}))", context_.codec(own.type), own.slot);
        case Op::count:
            return writer.let("hf::splat({}({}))", element_name(own.type),
                              context_.math.text(IndexMath::of(context_.variant.counts[own.slot])));
        case Op::scatter: return operands[0];
        case Op::convert:
            if (const DataType from = context_.kernel.body[own.operands[0]].type;
                own.type == DataType::FLOAT && !is_floating(from) && size_of(from) <= 2 &&
                !context_.has_packs()) {
                return writer.let("{}::from_narrow({})", context_.codec(own.type), operands[0]);
            }
            return writer.let("{}::from({})", context_.codec(own.type), operands[0]);
        default: return print_operation(context_, own, operands);
    }
}

std::string print_operation(const Context& context, const ir::Instruction& own, std::span<const std::string> operands) {
    Writer& writer = context.writer;
    const std::string arguments = fmt::to_string(fmt::join(operands, ", "));
    const bool is_wide = size_of(register_of(own.type)) == 8;
    switch (own.op) {
        case Op::literal:
            return writer.let("hf::bit_cast<{}>(hf::splat({:#x}{}))", register_name(own.type),
                              static_cast<std::uint64_t>(own.bits) & (is_wide ? UINT64_MAX : UINT32_MAX),
                              is_wide ? "ULL" : "U");
        case Op::select: writer.require("types.hpp"); return writer.let("hf::select({})", arguments);
        case Op::mode:
            if (own.mode == PointwiseMode::BITCAST) {
                return writer.let("{}::decode({}::encode({}))", context.codec(own.type),
                                  context.codec(own.cast_from), arguments);
            }
            if (own.mode == PointwiseMode::WRAP)
                return writer.let("{}::wrap({})", context.codec(own.type), arguments);
            writer.require(find_mode(own.mode)->header);
            return writer.let("hf::op::{}({})", find_mode(own.mode)->name, arguments);
        default: throw std::logic_error("a reduction's result is used before its sweep has ended");
    }
}

}  // namespace hipfuse::emit
