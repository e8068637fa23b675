#include "src/reference/prefixes.hpp"

#include <algorithm>

namespace hipfuse::reference {
namespace {

constexpr std::int64_t block_terms = 1024;
constexpr std::size_t batch_terms = 1 << 17;

}  // namespace

Prefixes::Prefixes(const GraphSpec& graph, const NodeSpec& node)
    : input_type_(graph.tensors[node.inputs[0]].type),
      compute_type_(node.compute_type),
      empty_(std::get<ScanOp>(node.op).mode, node.compute_type) {
    const Dims& dims = graph.tensors[node.output].dims;
    const std::int64_t axis = std::get<ScanOp>(node.op).axis;
    length_ = dims[axis];
    stride_ = packed_strides(dims)[axis];
}

std::vector<std::int64_t> Prefixes::row_by_row(Indices wanted) const {
    std::vector<std::int64_t> sorted(wanted.begin(), wanted.end());
    std::ranges::sort(sorted, {}, [&](std::int64_t index) { return std::pair(row_of(index), index); });
    return sorted;
}

void Prefixes::list_terms(Indices wanted, const std::function<void(Indices)>& take) const {
    std::vector<std::int64_t> batch;
    std::int64_t row = -1;
    std::int64_t next = 0;
    for (const std::int64_t index : row_by_row(wanted)) {
        if (row != row_of(index)) next = 0;
        row = row_of(index);
        const auto known = totals_.find(row);
        const std::int64_t blocks = known == totals_.end() ? 0 : std::ssize(known->second);
        next = std::max(next, std::min(blocks, position_of(index) / block_terms) * block_terms);
        for (; next <= position_of(index); ++next) {
            batch.push_back(row + next * stride_);
            if (batch.size() < batch_terms) continue;
            take(batch);
            batch.clear();
        }
    }
    take(batch);
}

std::vector<std::pair<std::int64_t, Interval>> Prefixes::evaluate(
    Indices wanted, Rounding rounding, const std::function<std::vector<Interval>(Indices)>& terms_at) {
    const std::vector<std::int64_t> order = row_by_row(wanted);
    std::vector<std::pair<std::int64_t, Interval>> results;
    Reducer total = empty_;
    list_terms(wanted, [&](Indices batch) {
        std::vector<Interval> terms = terms_at(batch);
        for (std::size_t id = 0; id < batch.size(); ++id) {
            const std::int64_t row = row_of(batch[id]);
            const std::int64_t position = position_of(batch[id]);
            const std::int64_t block = position / block_terms;
            if (position % block_terms == 0) total = block == 0 ? empty_ : totals_.at(row)[block - 1];
            if (input_type_ != compute_type_) terms[id] = convert(compute_type_, terms[id]);
            total.add({&terms[id], 1});
            if ((position + 1) % block_terms == 0 && std::ssize(totals_[row]) == block)
                totals_[row].push_back(total);
            if (batch[id] == order[results.size()]) results.emplace_back(batch[id], total.result(rounding));
        }
    });
    return results;
}

}  // namespace hipfuse::reference
