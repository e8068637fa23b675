#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "src/reference/addressing.hpp"
#include "src/reference/cone.hpp"
#include "src/reference/host_tensor.hpp"
#include "src/reference/interval.hpp"
#include "src/reference/prefixes.hpp"

namespace hipfuse::reference {

/// Evaluates chosen elements of a graph's outputs, and only what they depend on. Each element of a reduction,
/// a scan or an addressing node is worked out once, and remembered. A node that reads a graph output gets
/// what `tensors` holds for it.
class Evaluator {
public:
    Evaluator(const GraphSpec& graph, const HostTensors& tensors, Rounding rounding);

    /// `indices` count in row-major order.
    std::vector<Interval> evaluate(int output, std::span<const std::int64_t> indices);

    /// Elements of any tensor evaluated so far: a measure of time that is the same on every machine.
    std::int64_t work() const { return work_; }

private:
    using Indices = std::vector<std::int64_t>;
    using Demands = std::map<int, Indices>;  // elements to remember, by tensor
    class Batch;
    struct Job;

    /// The cone's demands at these indices must have been satisfied.
    std::vector<Interval> run_cone(const Cone& cone, std::span<const std::int64_t> indices);
    void satisfy(Demands demands);
    /// Each takes a job one phase on, and says whether it is done. If not, it may make demands.
    bool advance_reduction(Job& job, Demands& demands);
    bool advance_scan(Job& job, Demands& demands);
    bool advance_addressing(Job& job, Demands& demands);
    void remember_picks(int tensor, const std::vector<Pick>& picks,
                        const std::vector<std::vector<Interval>>& values);
    void remember_total(int tensor, std::int64_t index, const Interval& total);
    Demands demands_of_reduction(int tensor, const Indices& indices, const Cone& input);
    void reduce(int tensor, const Indices& indices, const Cone& input);

    const GraphSpec& graph_;
    const HostTensors& tensors_;
    Rounding rounding_;
    std::vector<int> producers_;
    std::vector<std::unordered_map<std::int64_t, Interval>> remembered_;  // by tensor, then index
    std::map<int, Prefixes> prefixes_;                                    // of the scans, by tensor
    std::int64_t work_ = 0;
};

}  // namespace hipfuse::reference
