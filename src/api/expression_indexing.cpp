// Expressions: gathers, scatters and pads.
#include "codegen/base/types.hpp"
#include "codegen/graph/indexing.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/padding.hpp"
#include "src/api/expression.hpp"
#include "src/model/linked_dims.hpp"

namespace hipfuse::ops {
namespace {

using namespace detail;

/// A narrower integer would pass for the int32 that holds it, and a floating number for an int64.
Expr checked_index(const Expr& index) {
    check_index_type(index.type());
    return index;
}

/// `make` is given the builder and the values of `x` and the indices. The result has the type of `x`.
template <class Make>
Expr read(std::string_view function, const Expr& x, std::vector<Expr> indices, const Make& make) {
    indices.push_back(x);
    const Call call(function, indices);
    indices.pop_back();
    return call.expression(x.type(), [&](Builder& builder) {
        const Value source = call.value(x);
        Builder::Values places;
        for (const Expr& index : indices)
            places.push_back(call.value(index.tensor() ? index : checked_index(index)));
        return make(builder, source, places);
    });
}

/// The same, and then the values. They and the base are rounded to its type, unless they are floats to
/// combine.
template <class Make>
Expr write(std::string_view function, const Expr& base, const std::vector<Expr>& indices, const Expr& values,
           const ScatterOptions& options, const Make& make) {
    const Call call(function, std::vector{base, values});
    const bool rounds = options.combine == ReductionMode::NOT_SET || !is_floating(base.type());
    return read(function, base, indices, [&](Builder& builder, Value own, const Builder::Values& places) {
        const Value written = call.value(values, base.type());
        return make(builder, builder.convert(own, base.type()), places,
                    rounds ? builder.convert(written, base.type()) : written);
    });
}

}  // namespace

Expr gather(const Expr& source, const Expr& index, std::int64_t axis, OutOfRange out_of_range) {
    return read("gather", source, {index}, [&](Builder& builder, Value own, const auto& places) {
        checked_index(index);
        return builder.gather({axis, out_of_range}, own, places[0]);
    });
}

TensorPtr scatter(const Expr& values, const Expr& index, std::int64_t axis, const std::string& name,
                  const Shape& shape, const Shape& strides, const ScatterOptions& options) {
    const Call call("scatter", std::vector{values, index});
    if (!values.tensor()) reject("scatter", "needs a tensor of values; `constant` makes one of a number");
    if (options.combine != ReductionMode::NOT_SET)
        reject("scatter", "has no base to combine with; use `scatter_onto`");
    return call.output([&](Builder& builder) {
        const Value written = call.value(values);
        return builder.scatter({axis, options.out_of_range, options.unique}, written,
                               call.value(checked_index(index)), name, values.type(),
                               free_extents(builder.symbols(), shape), strides);
    });
}

Expr take(const Expr& x, const Expr& index, std::int64_t axis, OutOfRange out_of_range) {
    return read("take", x, {index}, [&](Builder& builder, Value own, const auto& places) {
        return hipfuse::take(builder, own, places[0], axis, out_of_range);
    });
}

Expr take_along_axis(const Expr& x, const Expr& index, std::int64_t axis, OutOfRange out_of_range) {
    return read("take_along_axis", x, {index}, [&](Builder& builder, Value own, const auto& places) {
        return hipfuse::take_along_axis(builder, own, places[0], axis, out_of_range);
    });
}

Expr index_by(const Expr& x, const std::vector<Expr>& indices, const Shape& axes, OutOfRange out_of_range) {
    return read("index_by", x, indices, [&](Builder& builder, Value own, const auto& places) {
        return hipfuse::index_by(builder, own, places, axes, out_of_range);
    });
}

Expr scatter_onto(const Expr& base, const Expr& index, const Expr& values, std::int64_t axis,
                  const ScatterOptions& options) {
    return write("scatter_onto", base, {index}, values, options,
                 [&](Builder& builder, Value own, const auto& places, Value written) {
                     return hipfuse::scatter_onto(builder, own, places[0], written, axis, options);
                 });
}

Expr put_along_axis(const Expr& base, const Expr& index, const Expr& values, std::int64_t axis,
                    const ScatterOptions& options) {
    return write("put_along_axis", base, {index}, values, options,
                 [&](Builder& builder, Value own, const auto& places, Value written) {
                     return hipfuse::put_along_axis(builder, own, places[0], written, axis, options);
                 });
}

Expr index_put(const Expr& base, const std::vector<Expr>& indices, const Shape& axes, const Expr& values,
               const ScatterOptions& options) {
    return write("index_put", base, indices, values, options,
                 [&](Builder& builder, Value own, const auto& places, Value written) {
                     return hipfuse::index_put(builder, own, places, axes, written, options);
                 });
}

Expr assign_slice(const Expr& base, const std::vector<Slice>& slices, const Expr& values) {
    return write("assign_slice", base, {}, values, {},
                 [&](Builder& builder, Value own, const auto&, Value written) {
                     std::vector<AxisSlice> parts;
                     for (const Slice& slice : slices)
                         parts.push_back(builder.part(own, slice.axis, slice.start, slice.stop, slice.step));
                     return hipfuse::assign_slice(builder, own, parts, written);
                 });
}

Expr pad(const Expr& x, const std::vector<Width>& widths, PadMode mode, const Expr& fill) {
    const Call call("pad", std::vector{x, fill});
    return call.expression(x.type(), [&](Builder& builder) {
        std::vector<PadWidth> own;
        for (const Width& width : widths) own.push_back({width.before, width.after});
        const Value source = call.value(x);
        if (mode != PadMode::CONSTANT) return hipfuse::pad(builder, source, own, mode);
        return hipfuse::pad(builder, source, own, mode,
                            builder.convert(call.value(fill, x.type()), x.type()));
    });
}

Expr roll(const Expr& x, std::int64_t shift, std::int64_t axis) {
    return read("roll", x, {}, [&](Builder& builder, Value own, const auto&) {
        return hipfuse::roll(builder, own, shift, axis);
    });
}

Expr tril(const Expr& x, std::int64_t diagonal) {
    return read("tril", x, {}, [&](Builder& builder, Value own, const auto&) {
        return hipfuse::tril(builder, own, diagonal);
    });
}

Expr triu(const Expr& x, std::int64_t diagonal) {
    return read("triu", x, {}, [&](Builder& builder, Value own, const auto&) {
        return hipfuse::triu(builder, own, diagonal);
    });
}

}  // namespace hipfuse::ops
