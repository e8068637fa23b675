#pragma once

#include <array>

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/interval.hpp"

namespace hipfuse::reference {

/// Whether converting a value of one type to the other can change it.
bool conversion_matters(DataType from, DataType to);

/// One element of a pointwise node other than GEN_INDEX, from its operands' declared types to its output's.
class PointwiseRule {
public:
    PointwiseRule(const GraphSpec& graph, const NodeSpec& node, Rounding rounding);

    /// Operands past the mode's arity are ignored.
    Interval operator()(const Interval& a, const Interval& b, const Interval& c) const;

private:
    Interval compute(const Interval& a, const Interval& b) const;

    PointwiseOp op_;
    DataType compute_type_;
    DataType first_type_;
    DataType output_type_;
    Precision precision_;
    bool is_predicate_;
    bool is_floating_;
    std::array<bool, 2> converts_operand_{};
};

}  // namespace hipfuse::reference
