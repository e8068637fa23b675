#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "src/reference/graph_builder.hpp"
#include "src/reference/random_layout.hpp"

namespace hipfuse::reference {

/// Adds random views, gathers, scatters and pads to a graph.
class RandomViews {
public:
    RandomViews(GraphBuilder& builder, Random& random, RandomSpace& space, std::int64_t max_elements)
        : builder_(builder), random_(random), space_(space), max_elements_(max_elements) {}

    /// Returns one or two new values, of equal dims; none after a scatter whose bits may vary.
    std::vector<int> add(int source);

private:
    Dims dims_of(int tensor) { return builder_.tensor(tensor).dims; }
    int view(GraphBuilder::Op op, const std::vector<int>& inputs, const Dims& dims);
    int new_input(DataType type, const Dims& dims);
    std::int64_t new_length(const Dims& dims, std::int64_t axis);
    /// `range` is the number of places that it names.
    std::pair<int, OutOfRange> new_index(Dims dims, std::int64_t axis, std::int64_t length,
                                         std::int64_t range);

    int reshape(int source);
    int permute(int source);
    std::vector<int> slice(int source, std::int64_t axis);
    int concat(int source, std::int64_t axis);
    int gather(int source, std::int64_t axis);
    std::vector<int> scatter(int source, std::int64_t axis);
    int pad(int source, std::int64_t axis);
    std::vector<int> stencil(int source, std::int64_t axis);

    GraphBuilder& builder_;
    Random& random_;
    RandomSpace& space_;
    std::int64_t max_elements_;
    Dims before_reshape_;
};

}  // namespace hipfuse::reference
