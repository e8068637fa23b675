#include "src/reference/checker.hpp"

#include <fmt/core.h>

#include <numeric>

#include "src/reference/evaluator.hpp"
#include "src/reference/sample.hpp"

namespace hipfuse::reference {
namespace {

constexpr std::int64_t faults_per_output = 3;
constexpr std::size_t fault_text_limit = 4000;
constexpr std::int64_t chunk_elements = 1 << 18;
constexpr std::int64_t sample_elements = 1 << 16;
constexpr std::int64_t sample_work = 12'000'000;

std::string describe_mode(const NodeSpec& node) {
    if (is_addressing(node)) return std::string(op_name(node));
    return fmt::format("{}{} in {}", std::holds_alternative<ReductionOp>(node.op) ? "reduction " : "",
                       op_name(node), find_type(node.compute_type)->name);
}

/// Judges the elements of one output.
class OutputJudge {
public:
    OutputJudge(const GraphSpec& graph, const NodeSpec& node, const HostTensor& actual)
        : node_(node), spec_(graph.tensors[node.output]), actual_(actual) {}

    void check(Evaluator& evaluator, std::span<const std::int64_t> indices) {
        const std::vector<Interval> expected = evaluator.evaluate(node_.output, indices);
        OffsetWalker offset(actual_.dims(), actual_.strides());
        for (std::size_t i = 0; i < indices.size(); ++i) {
            const std::uint64_t bits = actual_.bits_at(offset(indices[i]));
            // Only 0 or 1 is written, but a scatter's base that stays in place keeps its own bytes for true.
            const bool is_strict = spec_.type == DataType::BOOLEAN &&
                                   !(std::holds_alternative<ScatterOp>(node_.op) && node_.inputs.size() > 2);
            const Real value = is_strict ? bits : decode(spec_.type, bits);
            if (!expected[i].contains(value) && ++verdict_.wrong <= faults_per_output) {
                verdict_.faults += fmt::format(
                    "{} at {} is {:.19g} ({} {:#x}); {} gives {}\n", describe(spec_),
                    describe(coordinates_of(indices[i], spec_.dims)), value, find_type(spec_.type)->name,
                    bits, describe_mode(node_), to_text(expected[i]));
            }
            weigh(expected[i]);
        }
    }

    Verdict verdict() const {
        Verdict verdict = verdict_;
        // A wide range near zero still tells much, if it is small beside the output's other elements.
        const double scale = sized_ == 0 ? 0 : total_size_ / static_cast<double>(sized_);
        verdict.undecided +=
            std::ranges::count_if(doubtful_widths_, [&](double width) { return width > 1e-3 * scale; });
        verdict.worst_undecided_share = static_cast<double>(verdict.undecided) /
                                        static_cast<double>(std::max<std::int64_t>(verdict.checked, 1));
        return verdict;
    }

private:
    void weigh(const Interval& expected) {
        ++verdict_.checked;
        const bool is_single = !expected.has_numbers || expected.low == expected.high;
        if (is_single && !(expected.has_numbers && expected.has_nan)) ++verdict_.exact;
        if (!expected.has_numbers) return;
        const Real width = is_single ? 0 : expected.high - expected.low;
        if (std::isinf(width)) {
            ++verdict_.undecided;
        } else if (expected.is_inherited && width > expected.greatest_magnitude() / 4) {
            doubtful_widths_.push_back(static_cast<double>(width));
        } else {
            total_size_ += static_cast<double>(std::min(expected.greatest_magnitude(), 1.0L));
            ++sized_;
        }
    }

    const NodeSpec& node_;
    const TensorSpec& spec_;
    const HostTensor& actual_;
    Verdict verdict_;
    std::vector<double> doubtful_widths_;
    double total_size_ = 0;
    std::int64_t sized_ = 0;
};

void check_all(OutputJudge& judge, Evaluator& evaluator, std::int64_t count) {
    for (std::int64_t first = 0; first < count; first += chunk_elements) {
        std::vector<std::int64_t> indices(std::min(chunk_elements, count - first));
        std::iota(indices.begin(), indices.end(), first);
        judge.check(evaluator, indices);
    }
}

/// Doubles the sample while the budget lasts. The first round is free, since it pays for what all elements
/// share.
void check_sample(OutputJudge& judge, Evaluator& evaluator, const Dims& dims, std::int64_t budget) {
    const std::vector<std::int64_t> indices = sample_indices(dims, sample_elements);
    std::size_t done = std::min<std::size_t>(2, indices.size());
    judge.check(evaluator, std::span(indices).first(done));
    const std::int64_t start = evaluator.work();
    while (done < indices.size() && (evaluator.work() - start) * 2 <= budget) {
        const std::size_t count = std::min(done, indices.size() - done);
        judge.check(evaluator, std::span(indices).subspan(done, count));
        done += count;
    }
}

}  // namespace

std::string Verdict::summary() const {
    return fmt::format("{} elements checked: {} wrong, {} exact, {} undecided{}{}", checked, wrong, exact,
                       undecided, faults.empty() ? "" : "\n", faults);
}

Verdict& Verdict::operator+=(const Verdict& other) {
    checked += other.checked;
    exact += other.exact;
    undecided += other.undecided;
    wrong += other.wrong;
    worst_undecided_share = std::max(worst_undecided_share, other.worst_undecided_share);
    if (faults.size() < fault_text_limit) faults += other.faults;
    return *this;
}

Verdict check_outputs(const GraphSpec& graph, const HostTensors& tensors, Coverage coverage) {
    const auto is_output = [&](const NodeSpec& node) { return !graph.tensors[node.output].is_virtual; };
    const std::int64_t outputs = std::ranges::count_if(graph.nodes, is_output);
    Evaluator evaluator(graph, tensors, Rounding::permitted);
    Verdict verdict;
    for (const NodeSpec& node : graph.nodes) {
        if (!is_output(node)) continue;
        const Dims& dims = graph.tensors[node.output].dims;
        OutputJudge judge(graph, node, tensors[node.output]);
        if (coverage == Coverage::all) {
            check_all(judge, evaluator, volume(dims));
        } else {
            check_sample(judge, evaluator, dims, sample_work / outputs);
        }
        verdict += judge.verdict();
    }
    return verdict;
}

}  // namespace hipfuse::reference
