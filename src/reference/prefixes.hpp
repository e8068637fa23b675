#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "src/reference/reducer.hpp"

namespace hipfuse::reference {

/// Evaluates elements of a scan, each as the reduction of its row up to it. Totals at regular places are
/// kept, so that later calls need not start from the beginning of a long row.
class Prefixes {
public:
    /// They count in row-major order.
    using Indices = std::span<const std::int64_t>;

    Prefixes(const GraphSpec& graph, const NodeSpec& node);

    /// Lists, in batches, the elements of the input that `evaluate` would now ask for.
    void list_terms(Indices wanted, const std::function<void(Indices)>& take) const;

    /// Gives each wanted element with its value, in the compute type.
    std::vector<std::pair<std::int64_t, Interval>> evaluate(
        Indices wanted, Rounding rounding, const std::function<std::vector<Interval>(Indices)>& terms_at);

private:
    std::int64_t position_of(std::int64_t index) const { return index / stride_ % length_; }
    /// A row goes by the index of its first element.
    std::int64_t row_of(std::int64_t index) const { return index - position_of(index) * stride_; }
    std::vector<std::int64_t> row_by_row(Indices wanted) const;

    DataType input_type_;
    DataType compute_type_;
    Reducer empty_;
    std::int64_t length_ = 1;
    std::int64_t stride_ = 1;
    std::unordered_map<std::int64_t, std::vector<Reducer>> totals_;  // by row, after each whole block
};

}  // namespace hipfuse::reference
