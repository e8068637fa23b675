#pragma once

#include <hipfuse/graph.hpp>

#include "src/api/draft.hpp"
#include "src/api/lowering.hpp"

namespace hipfuse::detail {

struct GraphAccess {
    /// The graph as it is described, valid or not.
    static Lowering lower(const Graph& graph);

    /// The resolved graph. The user's objects are left alone.
    static Lowering resolve(const Graph& graph);

    /// The resolved graph. The user's objects get their uids and all that was inferred.
    static Lowering complete(Graph& graph);

    static Graph lift(const GraphSpec& spec);

    static Draft& draft(Graph& graph);

    /// Makes what was last added to the draft a part of the graph.
    static void publish(Graph& graph);

    /// Whether it has nodes that were made with Graph's own methods, which its draft does not see.
    static bool has_objects(Graph& graph) {
        return graph.nodes_.size() > draft(graph).builder().graph().nodes.size();
    }

    static void keep(Graph& graph, TensorPtr tensor) { graph.kept_tensors_.push_back(std::move(tensor)); }
};

}  // namespace hipfuse::detail
