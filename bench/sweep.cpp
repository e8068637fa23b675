#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "bench/suites.hpp"
#include "bench/traffic.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/random.hpp"

namespace hipfuse::bench {
namespace {

using reference::Random;
using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

constexpr int sweep_size = 200;
constexpr std::int64_t least_bytes = 100'000'000;

/// About the registers and shared memory of the largest set of lanes that can cooperate on any target.
constexpr std::int64_t most_held_bytes = 4 << 20;

enum class Kind : std::uint8_t { pointwise, reduction, norm };

Kind kind_of(int seed) {
    if (seed % 10 < 5) return Kind::pointwise;
    return seed % 10 < 8 ? Kind::reduction : Kind::norm;
}

/// One graph of the sweep. A seed decides all but the length of one axis, which sets the size.
class SweepGraph {
public:
    SweepGraph(int seed, std::int64_t free_length)
        : random_(seed),
          kind_(kind_of(seed)),
          builder_(fmt::format("sweep_{:03}_{}", seed,
                               kind_ == Kind::pointwise   ? "pointwise"
                               : kind_ == Kind::reduction ? "reduction"
                                                          : "norm")) {
        choose_dims(free_length);
        usual_type_ = random_.pick({T::FLOAT, T::HALF, T::BFLOAT16});
        const int value = add_pointwise_nodes();
        if (kind_ == Kind::pointwise) {
            add_output(builder_.apply(M::IDENTITY, {value}, choose_type()));
        } else if (kind_ == Kind::reduction) {
            const R mode =
                random_.pick({R::ADD, R::ADD, R::AVG, R::MAX, R::MIN, R::AMAX, R::NORM1, R::NORM2});
            builder_.output(builder_.reduce(mode, value, choose_reduced_dims()));
        } else {
            reduced_dims_ = choose_reduced_dims();
            const int statistic =
                builder_.reduce(random_.pick({R::AVG, R::MAX, R::AMAX}), value, reduced_dims_);
            add_output(builder_.apply(random_.pick({M::SUB, M::MUL}), {value, statistic}, usual_type_));
        }
    }

    const GraphSpec& graph() const { return builder_.graph(); }

    std::int64_t floor_bytes() const {
        const std::vector<TensorRole> roles = tensor_roles(graph());
        std::int64_t bytes = 0;
        for (std::size_t i = 0; i < roles.size(); ++i) {
            const TensorSpec& tensor = graph().tensors[i];
            if (roles[i] == TensorRole::output) bytes += sector_bytes(tensor) + partial_sector_bytes(tensor);
            if (roles[i] == TensorRole::input)
                bytes += sector_bytes(tensor) * (must_be_read_twice(tensor) ? 2 : 1);
        }
        return bytes;
    }

private:
    void choose_dims(std::int64_t free_length) {
        dims_.assign(random_.pick({1, 2, 2, 2, 3, 3, 3, 4, 4, 5}), 1);
        const bool has_short_rows = dims_.size() > 1 && random_.chance(0.25);
        const std::int64_t free_axis = random_.between(0, std::ssize(dims_) - (has_short_rows ? 2 : 1));
        for (std::int64_t axis = std::ssize(dims_) - 1; axis >= 0; --axis) {
            if (axis == free_axis) continue;
            std::int64_t dim = random_.between(1, 7);
            if (!has_short_rows || axis != std::ssize(dims_) - 1) {
                dim = random_.pick({3,   8,   13,  16,  31,   49,   56,   64,   97,   128,  197,   255,
                                    256, 509, 768, 999, 1024, 2047, 3001, 4096, 4099, 8191, 30011, 50257});
            }
            dims_[axis] = volume(dims_) * dim <= 1 << 21 ? dim : random_.pick({2, 3, 5});
        }
        dims_[free_axis] = free_length;
    }

    DataType choose_type() {
        if (random_.chance(0.7)) return usual_type_;
        return random_.pick({T::FLOAT, T::FLOAT, T::HALF, T::BFLOAT16, T::FP8_E4M3, T::INT8, T::UINT8});
    }

    /// Packed, or a permuted or cropped view of something that is.
    Dims choose_strides(const Dims& dims, double permute_chance, double crop_chance) {
        std::vector<std::size_t> order(dims.size());
        std::iota(order.rbegin(), order.rend(), 0);
        if (random_.chance(permute_chance)) random_.shuffle(order);
        const bool is_cropped = random_.chance(crop_chance);
        const std::size_t cropped_axis = random_.pick(order);
        const std::int64_t margin = random_.pick({1, 2, 3, 8, 16});
        Dims strides(dims.size());
        std::int64_t stride = 1;
        for (const std::size_t axis : order) {
            strides[axis] = stride;
            stride *= dims[axis] + (is_cropped && axis == cropped_axis ? std::min(margin, dims[axis]) : 0);
        }
        return strides;
    }

    int add_input(double broadcast_chance) {
        Dims dims = dims_;
        if (random_.chance(broadcast_chance)) {
            for (std::int64_t& dim : dims) dim = random_.chance(0.5) ? 1 : dim;
        }
        const DataType type = choose_type();
        return builder_.input(type, dims, choose_strides(dims, 0.25, 0.2));
    }

    void add_output(int tensor) { builder_.output(tensor, choose_strides(dims_, 0.1, 0.1)); }

    int add_pointwise_nodes() {
        int value = add_input(0);
        for (std::int64_t more = random_.between(kind_ == Kind::pointwise ? 1 : 0, 2); more > 0; --more) {
            const int operand = add_input(0.6);
            value = builder_.apply(random_.pick({M::ADD, M::ADD, M::MUL, M::MUL, M::SUB, M::MAX}),
                                   {value, operand});
        }
        if (!random_.chance(0.5)) return value;
        return builder_.apply(
            random_.pick({M::RELU_FWD, M::ABS, M::SIGMOID_FWD, M::TANH_FWD, M::GELU_FWD, M::SWISH_FWD}),
            {value});
    }

    Dims choose_reduced_dims() {
        Dims dims = dims_;
        const std::int64_t surely_reduced = random_.between(0, std::ssize(dims) - 1);
        for (std::int64_t axis = 0; axis < std::ssize(dims); ++axis) {
            if (random_.chance(0.25) || axis == surely_reduced) dims[axis] = 1;
        }
        return dims;
    }

    /// A norm reads an input again if the sectors behind one statistic cannot wait on the chip until it is
    /// known.
    bool must_be_read_twice(TensorSpec slice) const {
        if (kind_ != Kind::norm) return false;
        for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
            if (reduced_dims_[axis] != 1) slice.dims[axis] = 1;
        }
        return sector_bytes(slice) > most_held_bytes;
    }

    Random random_;
    Kind kind_;
    reference::GraphBuilder builder_;
    Dims dims_;
    Dims reduced_dims_;
    DataType usual_type_ = T::FLOAT;
};

Workload sweep_workload(int seed) {
    const std::int64_t wanted = Random(-seed).between(least_bytes, 3 * least_bytes);
    const std::int64_t grain = seed % 3 == 0 ? 8 : 2;  // the other lengths are odd
    for (std::int64_t length = 3;;) {
        const SweepGraph sweep(seed, length);
        const std::int64_t bytes = element_bytes(sweep.graph());
        if (bytes >= wanted) return {sweep.graph(), sweep.floor_bytes()};
        length = (length * wanted / bytes / grain + 1) * grain + (grain == 2 ? 1 : 0);
    }
}

}  // namespace

std::vector<Workload> sweep_workloads(int seed) {
    std::vector<Workload> workloads;
    workloads.reserve(sweep_size);
    for (int id = 0; id < sweep_size; ++id) workloads.push_back(sweep_workload(seed * sweep_size + id));
    return workloads;
}

}  // namespace hipfuse::bench
