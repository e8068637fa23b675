#include "src/reference/interpreter.hpp"

#include <numeric>

#include "codegen/graph/node_rules.hpp"
#include "src/reference/evaluator.hpp"

namespace hipfuse::reference {

void interpret(const GraphSpec& graph, HostTensors& tensors) {
    constexpr std::int64_t chunk = 1 << 18;
    Evaluator evaluator(graph, tensors, Rounding::nearest);
    for (const NodeSpec& node : graph.nodes) {
        if (graph.tensors[node.output].is_virtual) continue;
        HostTensor& output = tensors[node.output];
        if (writes_in_part(node)) output.keep_initial();
        const std::int64_t count = volume(output.dims());
        for (std::int64_t index = 0; index < count;) {
            std::vector<std::int64_t> indices(std::min(chunk, count - index));
            std::iota(indices.begin(), indices.end(), index);
            for (const Interval& value : evaluator.evaluate(node.output, indices)) {
                output.set(index++, value.has_numbers ? value.high : std::nanl(""));
            }
        }
    }
}

}  // namespace hipfuse::reference
