#pragma once

#include <span>
#include <vector>

#include "codegen/ir/maker.hpp"

// Reductions whose running total has several fields. Each merges any number of totals in a few rounds of
// plain sums, minima and maxima, so lanes, groups and packs exchange them as they do any other.
namespace hipfuse::ir {

/// The values of a total's fields.
using Fields = std::vector<int>;

/// Writes a reducer's formulas.
class FieldMaker {
public:
    /// `type` is that of the elements, and `index_type` that of their positions.
    FieldMaker(ValueMaker& maker, DataType type, DataType index_type)
        : maker_(maker), type_(type), index_type_(index_type) {}

    DataType type() const { return type_; }
    int number(double value) { return maker_.literal(type_, value); }
    int no_index();
    int operator()(PointwiseMode mode, std::vector<int> operands);
    /// Takes the mask, then the two sides.
    int select(std::vector<int> operands);
    /// For a term of a sum, of a number that is at most 0. Its error grows as its weight in the sum falls.
    int rough_exp(int value);
    int bitcast(int value, DataType to);
    int bits(std::int64_t pattern);
    /// Combines a value over all the totals that are being merged.
    int across(PointwiseMode combiner, int value);

private:
    DataType type_of(int value) const { return maker_.graph().values[value].type; }

    ValueMaker& maker_;
    DataType type_;
    DataType index_type_;
};

struct Reducer {
    ReductionMode mode;
    int fields;
    int cost;  // instructions for each element
    Fields (*empty)(FieldMaker&);
    /// The total of one element. Only the modes that give an index have a position.
    Fields (*start)(FieldMaker&, int element, int position);
    Fields (*merge)(FieldMaker&, const Fields&);
    int (*finish)(FieldMaker&, const Fields&);
};

/// Null for a mode that has one field.
const Reducer* find_reducer(ReductionMode mode);

/// A reducer's merge as data. A load stands for the field `buffer` of each total, and a reduce for a
/// combination across the totals.
struct Merge {
    std::vector<Instruction> steps;
    Fields empty;
    Fields results;

    Merge(const Reducer& reducer, DataType type, DataType index_type);
};

/// Merges totals that are values of the graph, and whose elements had this type.
Fields merge_totals(ValueMaker& maker, const Reducer& reducer, std::span<const Fields> totals, DataType type);

/// Adds the reduction of these terms over some axes of a shape, and gives its fields.
Fields reduce_totals(ValueMaker& maker, const Reducer& reducer, Fields terms, DataType type, AxisMask reduced,
                     int domain);

/// The instruction that gives one of the later fields of the value `leader_id`.
Instruction follower_of(const Instruction& leader, int leader_id, int field, DataType type);

}  // namespace hipfuse::ir
