#pragma once

#include "codegen/base/modes.hpp"
#include "codegen/graph/builder.hpp"

namespace hipfuse {

/// Shorthand for arithmetic on positions along an axis.
struct Coordinates {
    using Value = Builder::Value;
    Builder& builder;
    DataType type;

    Coordinates(Builder& own, DataType chosen) : builder(own), type(chosen) {}
    /// In int32, if that holds every number as large as this.
    Coordinates(Builder& own, const Extent& most)
        : builder(own),
          type(own.symbols().assumes_at_most(most, INT32_MAX) ? DataType::INT32 : DataType::INT64) {}

    Value number(const Extent& extent) const {
        const Extent known = builder.symbols().simplified(extent);
        return known.is_constant() ? builder.literal(known.constant(), type) : builder.size(known);
    }
    Value operator()(PointwiseMode mode, Value a, Value b) const {
        return builder.pointwise({mode}, {a, b}, type,
                                 find_mode(mode)->is_predicate ? DataType::BOOLEAN : type);
    }
    Value both(Value a, Value b) const {
        return builder.pointwise({PointwiseMode::LOGICAL_AND}, {a, b}, DataType::BOOLEAN, DataType::BOOLEAN);
    }
    /// Whether 0 <= x < limit.
    Value is_below(Value x, const Extent& limit) const {
        const Value not_negative = (*this)(PointwiseMode::CMP_GE, x, number(0));
        return both(not_negative, (*this)(PointwiseMode::CMP_LT, x, number(limit)));
    }
    /// The positions along one axis of a shape, with 1 on its other axes.
    Value along(const Extents& shape, std::int64_t axis) const {
        Extents line(shape.size(), 1);
        line[axis] = shape[axis];
        return builder.indices(line, axis, type);
    }
};

}  // namespace hipfuse
