#include "src/api/graph_access.hpp"

#include "codegen/graph/extents.hpp"
#include "codegen/graph/limits.hpp"
#include "src/model/resolve.hpp"

namespace hipfuse::detail {

Lowering GraphAccess::lower(const Graph& graph) {
    Lowering lowering(graph.draft_.get());
    lowering.spec = {.name = graph.get_name(),
                     .io_type = graph.get_io_data_type(),
                     .intermediate_type = graph.get_intermediate_data_type(),
                     .compute_type = graph.get_compute_data_type(),
                     .preferred_engine_id = graph.preferred_engine_id_,
                     .override_shape_enabled = graph.override_shape_enabled_,
                     .is_batch_invariant = graph.is_batch_invariant_};
    for (const TensorPtr& tensor : graph.kept_tensors_) lowering.add(tensor);
    for (const AnyNode& node : graph.nodes_) {
        std::visit([&](const auto& attributes) { lowering.add(attributes); }, node);
    }
    if (graph.draft_) graph.draft_->complete(lowering.spec);
    lowering.number_tensors();
    return lowering;
}

Lowering GraphAccess::resolve(const Graph& graph) {
    check_node_count(graph.nodes_.size());
    Lowering lowering = lower(graph);
    lowering.spec = resolve_graph(std::move(lowering.spec));
    return lowering;
}

Lowering GraphAccess::complete(Graph& graph) {
    Lowering lowering = resolve(graph);
    lowering.write_back();
    for (std::size_t index = 0; index < lowering.tensors.size(); ++index) {
        TensorAttributes& tensor = *lowering.tensors[index];
        if (!tensor.has_uid()) tensor.set_uid(lowering.spec.tensors[index].uid);
    }
    return lowering;
}

Graph GraphAccess::lift(const GraphSpec& spec) {
    Graph graph;
    graph.set_name(spec.name)
        .set_io_data_type(spec.io_type)
        .set_intermediate_data_type(spec.intermediate_type);
    graph.set_compute_data_type(spec.compute_type).set_preferred_engine_id_ext(spec.preferred_engine_id);
    graph.set_override_shape_enabled(spec.override_shape_enabled)
        .set_batch_invariant(spec.is_batch_invariant);
    // Where the dims tell all, a user may still change them.
    graph.draft_ = std::make_shared<Draft>(dims_tell_extents(spec) ? at_hints(spec) : spec);
    for (int id = 0; id < std::ssize(spec.tensors); ++id)
        graph.kept_tensors_.push_back(graph.draft_->object(id));
    for (std::size_t id = 0; id < spec.nodes.size(); ++id) graph.nodes_.emplace_back(id);
    return graph;
}

Draft& GraphAccess::draft(Graph& graph) {
    if (!graph.draft_) graph.draft_ = std::make_shared<Draft>(GraphSpec{});
    return *graph.draft_;
}

void GraphAccess::publish(Graph& graph) {
    for (const std::size_t node : draft(graph).publish()) graph.nodes_.emplace_back(node);
    graph.build_.reset();
}

}  // namespace hipfuse::detail
