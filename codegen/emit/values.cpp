#include "codegen/emit/values.hpp"

#include <algorithm>

#include "codegen/base/modes.hpp"
#include "codegen/emit/borders.hpp"
#include "codegen/emit/pairs.hpp"

namespace hipfuse::emit {
namespace {

using ir::Op;

constexpr int bundle_packs = 4;  // as in the prelude

Element moved_to(Element element, int run, int place) {
    element[run] = place;
    return element;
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

Values::Values(const Context& context, Loads& loads)
    : context_(context), loads_(loads), varies_(varying_runs(context.kernel, context.variant)) {}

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

std::optional<std::string> Values::divide_together(const Division& division, const Element& element) {
    const std::vector<int>& operands = context_.kernel.body[division.step].operands;
    const std::string divisor = at(operands[1], element);
    for (int run = 0; run < std::ssize(element); ++run) {
        if (!has_run(division.runs, run)) continue;
        const int start = element[run] - element[run] % Division::batch;
        const int end = std::min(start + Division::batch, context_.tile.factors(run).per_lane());
        for (int place = start; place < end; ++place) at(operands[1], moved_to(element, run, place));

        const auto share = std::ranges::find_if(division.shares, [&](const Division::Share& each) {
            return each.run == run && element[run] >= each.first && element[run] < each.first + each.count;
        });
        if (share == division.shares.end()) continue;
        std::vector<std::string> numerators;
        for (int id = 0; id < share->count; ++id)
            numerators.push_back(at(operands[0], moved_to(element, run, share->first + id)));
        Writer& writer = context_.writer;
        writer.require("shared_divisor.hpp");
        const std::string prepared = writer.let("hf::prepare_divisor({})", divisor);
        const std::string quotients = writer.new_name();
        writer.line("hf::F32 {}[] = {{{}}};", quotients, fmt::join(numerators, ", "));
        writer.line("hf::divide_all({}, {});", quotients, prepared);
        for (int id = 0; id < share->count; ++id)
            define(division.step, moved_to(element, run, share->first + id),
                   fmt::format("{}[{}]", quotients, id));
        return at(division.step, element);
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
    for (const Division& division : context_.variant.divisions) {
        if (division.step != step) continue;
        if (auto quotient = divide_together(division, element)) return *quotient;
    }
    if (own.op == Op::mode && own.type == DataType::FLOAT && context_.variant.bundles &&
        find_mode(own.mode)->takes_bundles) {
        if (auto result = compute_bundle(step, element)) return *result;
    }
    if (own.has_border()) return Border(context_, step).value(element);
    if (auto result = compute_pair(context_, *this, step, element)) return *result;
    std::vector<std::string> operands;
    for (const int operand : own.operands) {
        if (own.op != Op::load || !context_.kernel.body[operand].has_border())
            operands.push_back(at(operand, element));
    }
    if (orders_computed_integers(context_.kernel, own))
        operands[1] = fmt::format("hf::math::disguised({})", operands[1]);

    switch (own.op) {
        case Op::load: return loads_.value(own.source, element);
        case Op::index: return loads_.coordinate(own.source, element);
        case Op::scalar: return writer.let("{}::decode(hf::splat(s{}))", context_.codec(own.type), own.slot);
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

std::string print_operation(const Context& context, const ir::Instruction& own,
                            std::span<const std::string> operands) {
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
            if (own.is_rough) return writer.let("hf::math::rough_exp({})", arguments);
            return writer.let("hf::op::{}({})", find_mode(own.mode)->name, arguments);
        default: throw std::logic_error("a reduction's result is used before its sweep has ended");
    }
}

}  // namespace hipfuse::emit
