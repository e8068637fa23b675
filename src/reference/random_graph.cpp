#include "src/reference/random_graph.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "codegen/base/modes.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/random_views.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

/// Grows one connected part of a graph.
class Part {
public:
    Part(GraphBuilder& builder, Random& random, const RandomGraphOptions& options)
        : builder_(builder),
          random_(random),
          space_(random, options.max_elements),
          views_(builder, random, space_, options.max_elements),
          compute_type_(random.chance(0.7) ? T::FLOAT : random.pick(compute_types())),
          io_type_(is_floating(compute_type_)
                       ? random.pick({compute_type_, compute_type_, T::HALF, T::BFLOAT16})
                       : compute_type_),
          reduced_axes_(random_axes()) {
        values_.push_back(new_input(space_.dims()));
    }

    void add_pointwise() {
        const bool is_plain = random_.chance(0.4);
        const T compute_type = next_compute_type();
        ModeInfo info{};
        do {
            info = is_plain ? *find_mode(random_.pick({M::ADD, M::SUB, M::MUL, M::MAX}))
                            : random_.pick(pointwise_modes());
        } while (!allows_compute_type(info.domain, compute_type));

        std::vector<int> inputs{recent_value()};
        while (std::ssize(inputs) < info.arity) inputs.push_back(any_operand());
        random_.shuffle(inputs);
        builder_.compute_in(compute_type);
        constexpr std::array need_magnitudes{M::LOG, M::LOG2, M::LOG10, M::LOG1P, M::SQRT, M::RSQRT, M::POW};
        const bool needs_magnitude = std::ranges::count(need_magnitudes, info.mode) != 0;
        if (needs_magnitude && random_.chance(0.9)) {
            inputs[0] = builder_.apply(M::ABS, {inputs[0]});  // or NaN would hide all that follows
        }
        const Dims dims = random_.chance(0.05) ? space_.dims() : builder_.broadcast_dims(inputs);
        PointwiseOp op = with_parameters(info, compute_type);
        if (info.mode == M::GEN_INDEX) op.axis = random_.between(0, std::ssize(dims) - 1);
        T type = info.is_predicate && random_.chance(0.6) ? T::BOOLEAN : result_type(compute_type);
        while (info.mode == M::BITCAST && size_of(type) != size_of(builder_.tensor(inputs[0]).type))
            type = any_type();
        values_.push_back(builder_.apply(op, inputs, type, dims));
        if (random_.chance(0.05)) values_.push_back(builder_.apply(op, inputs, type, dims));
    }

    void add_reduction() {
        const T compute_type = next_compute_type();
        ReductionInfo info{};
        do {
            info = random_.chance(0.3) ? *find_mode(R::ADD) : random_.pick(reduction_modes());
        } while (!allows_compute_type(info.domain, compute_type));

        const int source = random_.chance(0.3) ? values_.front() : recent_value();
        const std::uint64_t axes = random_.chance(0.7) ? reduced_axes_ : random_axes();
        Dims dims = builder_.tensor(source).dims;
        if (is_combiner(info.mode) && info.mode != R::MUL && random_.chance(0.25)) {
            builder_.compute_in(compute_type);
            const std::int64_t axis = random_.between(0, std::ssize(dims) - 1);
            values_.push_back(builder_.scan(info.mode, source, axis, result_type(compute_type)));
            return;
        }
        std::int64_t length = 1;
        for (std::size_t axis = 0; axis < dims.size(); ++axis) {
            if ((axes >> (dims.size() - 1 - axis) & 1) != 0) length *= std::exchange(dims[axis], 1);
        }
        builder_.compute_in(compute_type);
        const bool is_long_product = (info.mode == R::MUL || info.mode == R::MUL_NO_ZEROS) && length > 16;
        const int terms = is_long_product && is_floating(compute_type) ? near_one(source, length) : source;
        const int reduced = builder_.reduce(info.mode, terms, dims, result_type(compute_type));
        values_.push_back(reduced);
        if (compute_type != T::BOOLEAN && random_.chance(0.6)) {
            values_.push_back(
                builder_.apply(random_.pick({M::SUB, M::MUL, M::ADD, M::DIV}), {source, reduced}));
        }
    }

    /// The part goes on over the view's dims, with the values that still fit them.
    void add_view() {
        const Dims before = space_.dims();
        const std::vector<int> added = views_.add(random_.chance(0.25) ? values_.front() : recent_value());
        space_.move_to(added.empty() ? before : builder_.tensor(added[0]).dims);
        if (added.empty()) return;
        std::vector<int> earlier = std::exchange(set_aside_, {});
        earlier.insert(earlier.end(), values_.begin(), values_.end());
        values_ = {added[0]};
        for (const int value : earlier) (fits_space(value) ? values_ : set_aside_).push_back(value);
        if (added.size() == 1) {
            values_.push_back(added[0]);
            return;
        }
        builder_.compute_in(T::FLOAT);
        values_.push_back(added[1]);
        values_.push_back(builder_.apply(random_.pick({M::SUB, M::MUL}), added));
    }

    /// Most results that nothing reads become outputs, and the others stay as dead nodes.
    void choose_outputs() {
        values_.insert(values_.begin(), set_aside_.begin(), set_aside_.end());
        std::set<int> read;
        for (const NodeSpec& node : builder_.graph().nodes)
            read.insert(node.inputs.begin(), node.inputs.end());
        for (const int value : values_) {
            const TensorSpec& tensor = builder_.tensor(value);
            if (tensor.is_virtual &&
                (value == values_.back() || random_.chance(read.contains(value) ? 0.15 : 0.85))) {
                builder_.output(value, space_.strides(tensor.dims, true));
            }
        }
    }

private:
    /// A bit for each axis, counted from the right.
    std::uint64_t random_axes() {
        const auto rank = static_cast<int>(space_.dims().size());
        return random_.pick<std::uint64_t>({1, 1, 1ULL << random_.between(0, rank - 1), 1ULL << (rank - 1),
                                            random_.bits(), random_.bits(), ~0ULL});
    }

    bool fits_space(int value) {
        const Dims& dims = builder_.tensor(value).dims;
        const auto fits = [](std::int64_t own, std::int64_t whole) { return own == 1 || own == whole; };
        return dims.size() <= space_.dims().size() &&
               std::equal(dims.rbegin(), dims.rend(), space_.dims().rbegin(), fits);
    }

    T any_type() { return random_.pick(element_types()); }
    T next_compute_type() { return random_.chance(0.88) ? compute_type_ : random_.pick(compute_types()); }
    T result_type(T compute_type) {
        return random_.chance(0.7) ? compute_type : random_.chance(0.5) ? io_type_ : any_type();
    }

    int new_input(const Dims& dims) {
        const T type = random_.chance(0.75) ? io_type_ : any_type();
        return builder_.input(type, dims, space_.strides(dims, false));
    }

    int recent_value() { return random_.chance(0.7) ? values_.back() : random_.pick(values_); }

    int any_operand() {
        if (random_.chance(0.35)) return random_.pick(values_);
        if (random_.chance(0.7))
            return *values_.insert(values_.begin() + 1, new_input(space_.operand_dims()));
        const T type = random_.chance(0.6) ? compute_type_ : any_type();
        if (random_.chance(0.4)) return builder_.runtime_scalar(type);
        return builder_.constant(type, random_.pick({0.1L, 0.5L, -1.25L, 1.0L, 2.0L, 3.0L, -7.0L}));
    }

    PointwiseOp with_parameters(const ModeInfo& info, T compute_type) {
        PointwiseOp op{info.mode};
        if (!is_floating(compute_type)) return op;
        const auto maybe = [&](std::optional<float>& parameter, std::initializer_list<float> choices) {
            if (random_.chance(0.5)) parameter = random_.pick(choices);
        };
        switch (info.parameters) {
            case ParameterSet::relu:
                maybe(op.relu_lower_clip, {-1, -0.3F, 0, 0.25F});
                maybe(op.relu_upper_clip, {0.7F, 1, 6});
                maybe(op.relu_lower_clip_slope, {0, 0.01F, 0.2F, -0.5F});
                break;
            case ParameterSet::elu: maybe(op.elu_alpha, {0.5F, 1.67F, -1}); break;
            case ParameterSet::swish: maybe(op.swish_beta, {0.5F, 1.702F, -2}); break;
            case ParameterSet::softplus: maybe(op.softplus_beta, {0.5F, 3, 25}); break;
            case ParameterSet::none: break;
        }
        return op;
    }

    /// Terms whose product neither overflows nor vanishes.
    int near_one(int source, std::int64_t length) {
        const float reach = 8 / static_cast<float>(length);
        return builder_.apply({M::RELU_FWD, 1 - reach, 1 + reach}, {source});
    }

    GraphBuilder& builder_;
    Random& random_;
    RandomSpace space_;
    RandomViews views_;
    T compute_type_;
    T io_type_;
    std::uint64_t reduced_axes_;
    std::vector<int> values_;     // an input of the space's dims is first, and the newest result last
    std::vector<int> set_aside_;  // values that do not broadcast to the space as it is now
};

}  // namespace

GraphSpec random_graph(std::uint64_t seed, const RandomGraphOptions& options) {
    Random random(seed * 2 + (options.reductions ? 1 : 0) + (options.views ? 1ULL << 63 : 0));
    const std::string kind = options.views ? "views" : options.reductions ? "reduction" : "pointwise";
    GraphBuilder builder("random_" + kind + "_" + std::to_string(seed));
    const int parts = random.pick({1, 1, 1, 1, 1, 1, 1, 2, 2, 3});
    for (int index = 0; index < parts; ++index) {
        Part part(builder, random, options);
        const std::int64_t steps = random.between(1, std::max(options.max_nodes / parts, 1));
        const std::int64_t sure_step = index == 0 ? random.between(0, steps - 1) : -1;
        for (std::int64_t step = 0; step < steps; ++step) {
            if (options.views && (step == sure_step || random.chance(0.3))) {
                part.add_view();
            } else if (options.reductions && (step == sure_step || random.chance(0.2))) {
                part.add_reduction();
            } else {
                part.add_pointwise();
            }
        }
        part.choose_outputs();
    }
    return builder.graph();
}

}  // namespace hipfuse::reference
