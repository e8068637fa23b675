#include "src/reference/exact_cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "codegen/base/modes.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/interval.hpp"
#include "src/reference/random_layout.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

constexpr std::int64_t chains_per_graph = 64;
constexpr int cheap_cost = 2;

Real extreme_value(T type, Random& random) {
    const std::uint64_t sign = 1ULL << (8 * size_of(type) - 1);
    const auto step = static_cast<std::uint64_t>(random.between(-1, 1));
    switch (random.between(0, 5)) {
        case 0: return decode(type, random.bits());
        case 1: return decode(type, random.pick<std::uint64_t>({0, sign}) + step);
        case 2:
            return decode(
                type, encode(type, std::ldexp(random.pick({-1.0L, 1.0L}),
                                              random.pick({7, 8, 15, 16, 23, 24, 31, 32, 53, 63, 2000}))) +
                          step);
        case 3: return convert(type, random.between(-140, 140) / 2.0L);
        default:
            return decode(type,
                          is_floating(type) ? encode(type, random.between(-4, 4)) : random.between(-4, 4));
    }
}

int extreme_literal(GraphBuilder& builder, T type, Random& random) {
    const int tensor = builder.constant(type, extreme_value(type, random));
    builder.tensor(tensor).is_literal = true;
    return tensor;
}

/// A floating zero's sign may be open, so this leaves out what would make a number of that sign.
bool is_exact(const ModeInfo& info, T type) {
    constexpr std::array floating{M::ABS, M::ADD, M::CEIL,     M::FLOOR, M::MAX,  M::MIN,
                                  M::MUL, M::NEG, M::RELU_FWD, M::ROUND, M::SQRT, M::SUB};
    if (info.domain == ComputeDomain::any) return info.mode != M::BITCAST && info.mode != M::GEN_INDEX;
    if (!allows_compute_type(info.domain, type)) return false;
    if (is_floating(type)) return info.is_predicate || std::ranges::count(floating, info.mode) != 0;
    return info.mode != M::CEIL && info.mode != M::FLOOR && info.mode != M::ROUND;  // which do nothing
}

bool is_conversion(const ModeInfo& info) { return info.mode == M::IDENTITY || info.mode == M::WRAP; }

std::vector<ModeInfo> exact_modes(T type) {
    std::vector<ModeInfo> modes(pointwise_modes().begin(), pointwise_modes().end());
    std::erase_if(modes, [&](const ModeInfo& info) { return !is_exact(info, type); });
    return modes;
}

std::vector<ModeInfo> cheap_modes(T type) {
    std::vector<ModeInfo> modes = exact_modes(type);
    std::erase_if(modes, [](const ModeInfo& info) { return info.cost > cheap_cost || is_conversion(info); });
    return modes;
}

std::int64_t chain_count(std::int64_t modes) { return modes * modes * (modes + 1); }

class Forest {
public:
    explicit Forest(std::uint64_t seed)
        : random_(seed ^ 0xE7AC7ULL << 40),
          type_(random_.pick({T::INT32, T::INT32, T::INT32, T::INT32, T::INT32, T::INT32, T::INT64, T::INT64,
                              T::UINT32, T::UINT32, T::UINT64, T::FLOAT, T::FLOAT, T::DOUBLE})),
          builder_(fmt::format("random_exact_{}", seed), type_),
          space_(random_, 2000),
          modes_(exact_modes(type_)) {
        random_.shuffle(modes_);
        if (random_.chance(0.85)) modes_.resize(random_.between(2, 6));
        do {
            add_tree();
        } while (builder_.graph().nodes.size() < 12);
    }

    const GraphSpec& graph() const { return builder_.graph(); }

private:
    void add_tree() {
        int root = tree(random_.between(1, 7), true);
        if (random_.chance(0.3)) {
            Dims dims = builder_.tensor(root).dims;
            for (std::int64_t& dim : dims) dim = random_.chance(0.5) ? 1 : dim;
            const R mode =
                is_floating(type_)
                    ? random_.pick({R::MIN, R::MAX, R::AMAX})
                    : random_.pick({R::MIN, R::MAX, R::AMAX, R::ADD, R::MUL, R::NORM1, R::MUL_NO_ZEROS});
            root = values_.emplace_back(builder_.reduce(mode, root, dims));
        }
        builder_.output(root, space_.strides(builder_.tensor(root).dims, true));
    }

    /// One leaf of a whole tree has all of the space's dims.
    int tree(std::int64_t nodes, bool is_whole) {
        if (nodes == 0) return is_whole ? input(space_.dims()) : leaf();
        const ModeInfo info = random_.pick(modes_);
        std::vector<int> operands;
        for (--nodes; std::ssize(operands) < info.arity;) {
            const bool is_last = std::ssize(operands) == info.arity - 1;
            const std::int64_t share = is_last ? nodes : random_.between(0, nodes);
            operands.push_back(tree(share, is_whole && operands.empty()));
            nodes -= share;
        }
        random_.shuffle(operands);
        return values_.emplace_back(
            builder_.apply(info.mode, operands, type(is_conversion(info) ? 1 : 0.05)));
    }

    int leaf() {
        if (!values_.empty() && random_.chance(0.3)) return random_.pick(values_);
        if (random_.chance(0.2)) return extreme_literal(builder_, type_, random_);
        if (random_.chance(0.1)) return builder_.runtime_scalar(type(0.2));
        return input(space_.operand_dims());
    }

    int input(const Dims& dims) {
        const T own = type(0.15);
        return values_.emplace_back(builder_.input(own, dims, space_.strides(dims, false)));
    }

    T type(double chance_of_another) {
        return random_.chance(chance_of_another) ? random_.pick(element_types()) : type_;
    }

    Random random_;
    T type_;
    GraphBuilder builder_;
    RandomSpace space_;
    std::vector<ModeInfo> modes_;
    std::vector<int> values_;
};

}  // namespace

Case with_extreme_inputs(const GraphSpec& graph, std::uint64_t seed) {
    const auto prepare = [roles = tensor_roles(graph), seed](HostTensors& tensors) {
        Random random(seed);
        for (std::size_t i = 0; i < roles.size(); ++i) {
            if (roles[i] != TensorRole::input && roles[i] != TensorRole::runtime_scalar) continue;
            for (std::int64_t index = volume(tensors[i].dims()); index-- > 0;)
                tensors[i].set(index, extreme_value(tensors[i].type(), random));
        }
    };
    return {graph, prepare, seed, 0};
}

Case exact_case(std::uint64_t seed) { return with_extreme_inputs(Forest(seed).graph(), seed); }

std::int64_t chain_case_count(T type) {
    return (chain_count(std::ssize(cheap_modes(type))) + chains_per_graph - 1) / chains_per_graph;
}

// A compiler merges an operation into the next only if nothing else reads it. So the chains are shuffled, and
// start from many inputs, lest those of one graph share their first steps.
Case chain_case(T type, std::int64_t index) {
    const std::vector<ModeInfo> modes = cheap_modes(type);
    const std::int64_t count = std::ssize(modes);
    std::vector<std::int64_t> chains(chain_count(count));
    for (std::int64_t i = 0; i < std::ssize(chains); ++i) chains[i] = i;
    Random(index / chain_case_count(type)).shuffle(chains);

    GraphBuilder builder(fmt::format("chains_in_{}_{}", find_type(type)->name, index), type);
    std::vector<int> inputs(16);
    for (int& input : inputs) input = builder.input(type, {509});
    Random random(index);
    const std::int64_t first = index % chain_case_count(type) * chains_per_graph;
    for (std::int64_t i = first; i < std::min(first + chains_per_graph, std::ssize(chains)); ++i) {
        const int start = inputs[i % inputs.size()];
        int value = start;
        // The steps are the digits of the chain's number. The highest has one more value, for no third step.
        for (const std::int64_t step :
             {chains[i] % count, chains[i] / count % count, chains[i] / count / count}) {
            if (step == count) break;
            std::vector operands{value};
            while (std::ssize(operands) < modes[step].arity) {
                operands.push_back(random.chance(0.1)   ? extreme_literal(builder, type, random)
                                   : random.chance(0.1) ? start
                                                        : random.pick(inputs));
            }
            random.shuffle(operands);
            value = builder.apply(modes[step].mode, operands);
        }
        builder.output(value);
    }
    return with_extreme_inputs(builder.graph(), index);
}

}  // namespace hipfuse::reference
