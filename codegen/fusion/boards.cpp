#include "codegen/fusion/boards.hpp"

#include "codegen/ir/order.hpp"

namespace hipfuse {

void add_boards(ir::Graph& graph, const std::map<int, Extent>& words_by_value) {
    std::vector<int> order;
    const auto append = [&](ir::Instruction instruction, int node) {
        order.push_back(static_cast<int>(graph.values.size()));
        graph.values.push_back({std::move(instruction), 0, 0, node});
        return order.back();
    };
    const int values = static_cast<int>(graph.values.size());
    for (int id = 0; id < values; ++id) {
        if (const auto entry = words_by_value.find(id); entry != words_by_value.end()) {
            const int node = graph.values[id].node;
            const int buffer = static_cast<int>(graph.tensor_shapes.size() + graph.spills.size());
            graph.spills.push_back(
                {.type = DataType::INT64,
                 .elements = entry->second,
                 .node = node,
                 .reader = node,
                 .why = "shares its rows among groups, which post their totals on a cleared board",
                 .is_board = true});
            ir::Shape shape(graph.shape(0).size());
            shape.back().length = entry->second;
            const int zero = append({.op = ir::Op::literal, .type = DataType::INT64}, node);
            const ir::Window all{ir::whole_window(shape).back()};
            graph.outputs.insert(graph.outputs.begin(),
                                 {buffer, zero, node, graph.intern(shape), graph.intern(all)});
            const int board = append({.op = ir::Op::load,
                                      .type = DataType::INT64,
                                      .buffer = buffer,
                                      .window = graph.intern(ir::Window(1))},
                                     node);
            graph.values[id].operands.push_back(board);
            graph.values[id].has_board = true;
        }
        order.push_back(id);
    }
    ir::keep_values(graph, order);
}

}  // namespace hipfuse
