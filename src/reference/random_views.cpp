#include "src/reference/random_views.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "codegen/base/index_modes.hpp"
#include "codegen/base/types.hpp"
#include "src/reference/addressing.hpp"

namespace hipfuse::reference {

std::vector<int> RandomViews::add(int source) {
    const Dims dims = dims_of(source);
    const std::int64_t axis =
        random_.chance(0.4) ? std::ssize(dims) - 1 : random_.between(0, std::ssize(dims) - 1);
    switch (random_.between(0, 14)) {
        case 0:
        case 1: return {reshape(source)};
        case 2:
        case 3: return {permute(source)};
        case 4:
        case 5: return slice(source, axis);
        case 6:
        case 7: return {2 * volume(dims) <= max_elements_ ? concat(source, axis) : permute(source)};
        case 8:
        case 9: return {gather(source, axis)};
        case 10:
        case 11: return scatter(source, axis);
        case 12: return stencil(source, axis);
        default: return {pad(source, axis)};
    }
}

int RandomViews::view(GraphBuilder::Op op, const std::vector<int>& inputs, const Dims& dims) {
    const DataType type =
        random_.chance(0.9) ? builder_.tensor(inputs[0]).type : random_.pick(element_types());
    return builder_.address(std::move(op), inputs, dims, type);
}

int RandomViews::new_input(DataType type, const Dims& dims) {
    space_.move_to(dims);
    return builder_.input(type, dims, space_.strides(dims, false));
}

std::int64_t RandomViews::new_length(const Dims& dims, std::int64_t axis) {
    Dims others = dims;
    others[axis] = 1;
    const std::int64_t most =
        std::max<std::int64_t>(max_elements_ / std::max<std::int64_t>(volume(others), 1), 1);
    const std::int64_t any = random_.between(1, 2 * dims[axis] + 3);
    return std::min(random_.pick<std::int64_t>({1, dims[axis], any, any}), most);
}

std::pair<int, OutOfRange> RandomViews::new_index(Dims dims, std::int64_t axis, std::int64_t length,
                                                  std::int64_t range) {
    const double broadcast_chance = random_.pick({0.0, 0.5, 1.0, 1.0});
    for (std::int64_t& dim : dims) {
        if (random_.chance(broadcast_chance)) dim = 1;
    }
    dims[axis] = length;
    const DataType type = random_.pick({DataType::INT32, DataType::INT64});
    const int index = new_input(type, dims);
    if (random_.chance(0.75))
        return {index, range > 0 && random_.chance(0.5) ? OutOfRange::ERROR : OutOfRange::SKIP};
    builder_.compute_in(type);
    const PointwiseMode mode = random_.pick({PointwiseMode::ADD, PointwiseMode::DIV});
    return {builder_.apply(mode, {index, builder_.constant(type, 2)}), OutOfRange::SKIP};
}

int RandomViews::reshape(int source) {
    Dims dims = dims_of(source);
    const Dims earlier = std::exchange(before_reshape_, dims);
    if (!earlier.empty() && volume(earlier) == volume(dims) && random_.chance(0.6))
        return view(ReshapeOp{}, {source}, earlier);
    // A merge and then a split can leave axes that cut across the old ones.
    for (std::int64_t steps = random_.between(1, 3); steps > 0; --steps) {
        const std::int64_t axis = random_.between(0, std::ssize(dims) - 1);
        if (axis > 0 && (dims.size() > 5 || random_.chance(0.6))) {
            dims[axis - 1] *= dims[axis];
            dims.erase(dims.begin() + axis);
            continue;
        }
        const std::int64_t factor = std::gcd(dims[axis], random_.pick<std::int64_t>({2, 6, 8, 30, 64, 1001}));
        dims[axis] /= factor;
        dims.insert(dims.begin() + axis + random_.between(0, 1), factor);
    }
    return view(ReshapeOp{}, {source}, dims);
}

int RandomViews::permute(int source) {
    const Dims from = dims_of(source);
    Dims order(from.size());
    std::iota(order.begin(), order.end(), 0);
    random_.shuffle(order);
    Dims dims = order;
    for (std::int64_t& dim : dims) dim = from[dim];
    return view(PermuteOp{order}, {source}, dims);
}

std::vector<int> RandomViews::slice(int source, std::int64_t axis) {
    Dims dims = dims_of(source);
    const std::int64_t length = dims[axis];
    if (length >= 2 && random_.chance(0.4)) {  // halves, or even and odd elements
        const std::int64_t step = random_.between(1, 2);
        dims[axis] /= 2;
        return {view(SliceOp{axis, 0, step}, {source}, dims),
                view(SliceOp{axis, step == 1 ? dims[axis] : 1, step}, {source}, dims)};
    }
    const auto step = random_.pick<std::int64_t>({1, 1, 1, 2, 3, -1, -1, -2});
    const std::int64_t most = (length + std::abs(step) - 1) / std::abs(step);
    dims[axis] = most == 0 || random_.chance(0.02) ? 0
                 : random_.chance(0.3)             ? most
                                                   : random_.between(1, most);
    const std::int64_t reach = std::max<std::int64_t>(dims[axis] - 1, 0) * std::abs(step);
    const std::int64_t lowest = random_.between(0, std::max<std::int64_t>(length - 1 - reach, 0));
    return {view(SliceOp{axis, step > 0 ? lowest : lowest + reach, step}, {source}, dims)};
}

int RandomViews::concat(int source, std::int64_t axis) {
    const Dims own = dims_of(source);
    const DataType type = builder_.tensor(source).type;
    std::vector pieces{source};
    for (int count = random_.pick({1, 1, 1, 2, 4}); count > 0; --count) {
        Dims dims = own;
        if (random_.chance(0.5)) dims[axis] = random_.between(0, own[axis] + 2);
        builder_.compute_in(DataType::FLOAT);
        pieces.push_back(dims != own || random_.chance(0.3)
                             ? new_input(random_.chance(0.8) ? type : random_.pick(element_types()), dims)
                         : random_.chance(0.2) ? source
                                               : builder_.apply(PointwiseMode::NEG, {source}, type));
    }
    random_.shuffle(pieces);
    Dims dims = own;
    dims[axis] = 0;
    for (const int piece : pieces) dims[axis] += dims_of(piece)[axis];
    return view(ConcatOp{axis}, pieces, dims);
}

int RandomViews::gather(int source, std::int64_t axis) {
    Dims dims = dims_of(source);
    dims[axis] = new_length(dims, axis);
    for (std::int64_t other = 0; other < std::ssize(dims); ++other) {
        if (other != axis && dims[other] == 1 && random_.chance(0.3))
            dims[other] = 3;  // the source broadcasts
    }
    const auto [index, rule] = new_index(dims, axis, dims[axis], dims_of(source)[axis]);
    for (std::int64_t other = 0; other < std::ssize(dims); ++other) {
        if (dims_of(source)[other] == 1) dims[other] = dims_of(index)[other];
    }
    return view(GatherOp{axis, rule}, {source, index}, dims);
}

std::vector<int> RandomViews::scatter(int source, std::int64_t axis) {
    ScatterOp op{axis};
    Dims written = dims_of(source);
    Dims dims = written;
    for (std::int64_t other = 0; other < std::ssize(dims); ++other) {
        if (dims[other] != 1 || !random_.chance(0.4)) continue;
        dims[other] = 3;
        if (other != axis && random_.chance(0.5)) {
            op.inner_axes.push_back(other);
        } else {
            written[other] = 3;  // the values broadcast
        }
    }
    dims[axis] =
        random_.chance(0.6) ? dims[axis] + random_.between(0, dims[axis] + 1) : new_length(dims, axis);
    std::vector inputs{source, 0};
    std::tie(inputs[1], op.out_of_range) =
        new_index(written, axis, random_.chance(0.05) ? 1 : written[axis], dims[axis]);
    op.unique = random_.chance(0.2);

    const DataType type = builder_.tensor(source).type;
    if (random_.chance(0.6)) {
        inputs.push_back(random_.chance(0.6) ? new_input(type, dims) : builder_.constant(type, 1));
        const DataType compute = random_.pick(
            {DataType::FLOAT, DataType::DOUBLE, DataType::BFLOAT16, DataType::INT32, DataType::INT64});
        builder_.compute_in(size_of(type) >= 4 && random_.chance(0.7) ? type : compute);
        using enum ReductionMode;
        if (random_.chance(0.5))
            op.combine =
                random_.pick({ADD, ADD, MIN, MAX, is_floating(type) || is_floating(compute) ? ADD : MUL});
    }
    space_.move_to(dims);
    const int target = view(op, inputs, dims);
    const bool is_read = !may_vary(builder_.graph().nodes.back()) && random_.chance(0.6);
    if (inputs.size() == 2 || !is_read || random_.chance(0.3))
        builder_.output(target, space_.strides(dims, true));
    return is_read ? std::vector{target} : std::vector<int>{};
}

int RandomViews::pad(int source, std::int64_t axis) {
    Dims dims = dims_of(source);
    const std::int64_t length = dims[axis];
    const std::int64_t most = random_.chance(0.8) ? 5 : 3 * length;
    const std::int64_t before = random_.between(random_.chance(0.2) ? -most : 0, most);
    dims[axis] =
        random_.chance(0.3) ? length : std::max<std::int64_t>(length + before + random_.between(0, most), 1);
    if (volume(dims) > 2 * max_elements_) dims[axis] = length;
    const PadMode mode =
        length == 0 || random_.chance(0.3) ? PadMode::CONSTANT : random_.pick(pad_modes).mode;
    std::vector inputs{source};
    const DataType type = builder_.tensor(source).type;
    if (mode == PadMode::CONSTANT)
        inputs.push_back(random_.chance(0.7) ? builder_.constant(type, 3) : new_input(type, dims));
    return view(PadOp{axis, before, mode}, inputs, dims);
}

/// Two windows of the source's dims, from a border around it.
std::vector<int> RandomViews::stencil(int source, std::int64_t axis) {
    if (volume(dims_of(source)) == 0) return {pad(source, axis)};
    const std::int64_t reach = random_.between(1, 3);
    const PadMode mode = random_.pick(pad_modes).mode;
    const std::set axes{axis, std::max<std::int64_t>(axis - 1, 0)};
    for (const std::int64_t own : axes) {
        Dims dims = dims_of(source);
        dims[own] += 2 * reach;
        std::vector inputs{source};
        if (mode == PadMode::CONSTANT) inputs.push_back(builder_.constant(builder_.tensor(source).type, 1));
        source = view(PadOp{own, reach, mode}, inputs, dims);
    }
    std::vector windows{source, source};
    for (int& window : windows) {
        for (const std::int64_t own : axes) {
            Dims dims = dims_of(window);
            dims[own] -= 2 * reach;
            window = view(SliceOp{own, random_.between(0, 2 * reach)}, {window}, dims);
        }
    }
    return windows;
}

}  // namespace hipfuse::reference
