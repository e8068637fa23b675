#include <algorithm>
#include <numeric>

#include "codegen/graph/extents.hpp"
#include "codegen/graph/shapes.hpp"
#include "src/model/resolve.hpp"
#include "src/reference/cases.hpp"
#include "src/reference/random.hpp"

namespace hipfuse::reference {
namespace {

enum class Striding : std::uint8_t { declared, packed, other };

std::int64_t shorter(Random& random, std::int64_t declared) {
    if (declared <= 1) return declared;
    if (random.chance(0.04)) return 0;
    const std::int64_t any = random.between(1, declared);
    return random.pick<std::int64_t>({declared, declared, declared - 1, 1, any, any,
                                      any < 8 ? any : any / 8 * 8,
                                      random.between(1, std::min<std::int64_t>(declared, 130))});
}

/// `tensor` has its new dims and its declared strides.
Dims new_strides(Random& random, const TensorSpec& tensor, Striding striding, bool is_output) {
    if (striding == Striding::declared) return tensor.strides;
    std::vector<std::size_t> order(tensor.dims.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) { return std::abs(tensor.strides[axis]); });
    const bool is_other = striding == Striding::other;
    if (is_other && random.chance(0.3)) random.shuffle(order);
    Dims strides(order.size());
    std::int64_t next = is_other ? random.pick({1, 1, 1, 2}) : 1;
    for (const std::size_t axis : order) {
        strides[axis] = next * (is_other && !is_output ? random.pick({1, 1, 1, 1, -1, 0}) : 1);
        next *= std::max<std::int64_t>(tensor.dims[axis], 1);
        if (is_other && tensor.dims[axis] > 1) next += random.pick({0, 1, 8});
    }
    return strides;
}

/// Changes one symbol after another, as far as the graph allows.
GraphSpec shrink(Random& random, GraphSpec graph) {
    const ShapeMatcher matcher(graph);
    Dims values = matcher.declared().values;
    for (std::int64_t& value : values) {
        const std::int64_t declared = std::exchange(value, shorter(random, value));
        if (!matcher.at(values, false)) value = declared;
    }
    graph = at_values(std::move(graph), values);
    const std::vector<TensorRole> roles = tensor_roles(graph);
    const Striding usual = random.pick({Striding::declared, Striding::packed, Striding::packed});
    const double other_chance = random.pick({0.0, 0.0, 0.5});
    for (std::size_t index = 0; index < roles.size(); ++index) {
        TensorSpec& tensor = graph.tensors[index];
        if (roles[index] != TensorRole::input && roles[index] != TensorRole::output) continue;
        const Striding striding = random.chance(other_chance) ? Striding::other : usual;
        tensor.strides = new_strides(random, tensor, striding, roles[index] == TensorRole::output);
    }
    return graph;
}

}  // namespace

Case with_smaller_shapes(Case test_case, int count) {
    Random random(test_case.seed ^ test_case.graph.tensors[0].dims[0]);
    test_case.graph.override_shape_enabled = true;
    test_case.graph = resolve_graph(std::move(test_case.graph));
    while (std::ssize(test_case.smaller) < count)
        test_case.smaller.push_back(shrink(random, test_case.graph));
    test_case.graph.name += "_overridden";
    return test_case;
}

}  // namespace hipfuse::reference
