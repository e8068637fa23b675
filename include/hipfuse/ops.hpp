#pragma once

#include <cstdint>
#include <hipfuse/graph.hpp>
#include <hipfuse/scatter_options.hpp>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// Expressions, which add nodes to a Graph and infer their shapes and types: `auto y = silu(gate) * up;`.
// Shapes broadcast as NumPy's do, and a negative axis counts from the end. Half, bfloat16 and fp8 values are
// computed in float, and rounded only by `cast`, `bitcast`, `output` and `scatter`.
// A mistake throws std::invalid_argument, whose message names the cause.
namespace hipfuse::detail {
struct ExprAccess;
}

namespace hipfuse::ops {

using Shape = std::vector<std::int64_t>;

/// A value in a graph, cheap to copy. The graph must stay where it is while its expressions are combined.
class HIPFUSE_API Expr {
public:
    /// A number, which belongs to no graph.
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
    Expr(Number number) : is_weak_(true) {
        if constexpr (std::is_floating_point_v<Number>) {
            type_ = DataType::DOUBLE;
            number_ = static_cast<double>(number);
        } else {
            type_ = std::is_same_v<Number, bool> ? DataType::BOOLEAN : DataType::INT64;
            number_ = static_cast<std::int64_t>(number);
            if (std::is_unsigned_v<Number> && static_cast<std::int64_t>(number) < 0) type_ = DataType::UINT64;
        }
    }

    /// A tensor made with Graph's own methods. It must have its type and dims.
    Expr(Graph& graph, TensorPtr tensor);

    /// As declared: `size` follows the shape at run time. Empty for a scalar, whose tensor has the dims [1].
    const Shape& shape() const { return shape_; }
    /// The type that `output` would give it.
    DataType type() const { return type_; }
    /// Numbers, run-time scalars and what is computed from those alone take the type of a tensor they meet.
    bool is_weak() const { return is_weak_; }
    /// What `execute` knows an input or a run-time scalar by. Null for a number.
    const TensorPtr& tensor() const { return tensor_; }

private:
    friend struct detail::ExprAccess;
    Graph* graph_ = nullptr;
    TensorPtr tensor_;
    Shape shape_;
    DataType type_ = DataType::NOT_SET;
    bool is_weak_ = false;
    std::variant<std::int64_t, double> number_;
};

// Into and out of a graph. Strides count elements; without them a tensor is packed in row-major order.

HIPFUSE_API Expr input(Graph& graph, const std::string& name, DataType type, const Shape& shape,
                       const Shape& strides = {});
/// A scalar that each execution reads through a host pointer.
HIPFUSE_API Expr runtime_scalar(Graph& graph, const std::string& name, DataType type = DataType::FLOAT);
/// A number as a scalar with a type of its own.
HIPFUSE_API Expr constant(Graph& graph, const Expr& number, DataType type);
/// The length that an axis has in each execution, or the number of all elements. It is weak, as a number is.
HIPFUSE_API Expr size(const Expr& x, std::optional<std::int64_t> axis = {});
/// Writes the value to memory, in its type.
HIPFUSE_API TensorPtr output(const Expr& x, const std::string& name, const Shape& strides = {});

// Elementwise

/// Any mode. The attributes give the mode and its parameters, such as a ReLU's clips.
HIPFUSE_API Expr pointwise(PointwiseMode mode, const std::vector<Expr>& operands);
HIPFUSE_API Expr pointwise(const PointwiseAttributes& attributes, const std::vector<Expr>& operands);

/// Any function or mode of docs/functions.md, such as `elementwise("atan2", {y, x})`.
HIPFUSE_API Expr elementwise(const std::string& name, const std::vector<Expr>& operands);

/// Rounds to the type. An integer type truncates and saturates.
HIPFUSE_API Expr cast(const Expr& x, DataType type);
/// As `cast`, but from one integer type to another it keeps the low bits.
HIPFUSE_API Expr wrap(const Expr& x, DataType type);
/// The same bits as a type of the same size.
HIPFUSE_API Expr bitcast(const Expr& x, DataType type);
HIPFUSE_API Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false);
/// Each element's position along the axis, in the shape of `x`.
HIPFUSE_API Expr indices(const Expr& x, std::int64_t axis, DataType type = DataType::INT32);

/// On integers `/` and `%` truncate, as in C++. On booleans `&`, `|`, `^` and `~` are logical.
HIPFUSE_API Expr operator+(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator-(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator*(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator/(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator%(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator&(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator|(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator^(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator<<(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator>>(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator==(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator!=(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator<(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator<=(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator>(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator>=(const Expr& a, const Expr& b);
HIPFUSE_API Expr operator-(const Expr& x);
HIPFUSE_API Expr operator~(const Expr& x);
HIPFUSE_API Expr operator!(const Expr& x);

HIPFUSE_API Expr maximum(const Expr& a, const Expr& b);
HIPFUSE_API Expr minimum(const Expr& a, const Expr& b);
HIPFUSE_API Expr clip(const Expr& x, const Expr& least, const Expr& greatest);
HIPFUSE_API Expr pow(const Expr& base, const Expr& exponent);
HIPFUSE_API Expr abs(const Expr& x);
HIPFUSE_API Expr ceil(const Expr& x);
HIPFUSE_API Expr floor(const Expr& x);
/// To nearest, with ties to even.
HIPFUSE_API Expr round(const Expr& x);
HIPFUSE_API Expr sqrt(const Expr& x);
HIPFUSE_API Expr rsqrt(const Expr& x);
HIPFUSE_API Expr exp(const Expr& x);
HIPFUSE_API Expr expm1(const Expr& x);
HIPFUSE_API Expr log(const Expr& x);
HIPFUSE_API Expr log1p(const Expr& x);
HIPFUSE_API Expr sin(const Expr& x);
HIPFUSE_API Expr cos(const Expr& x);
HIPFUSE_API Expr tan(const Expr& x);
HIPFUSE_API Expr tanh(const Expr& x);
HIPFUSE_API Expr erf(const Expr& x);
HIPFUSE_API Expr relu(const Expr& x);
HIPFUSE_API Expr sigmoid(const Expr& x);
HIPFUSE_API Expr silu(const Expr& x);
HIPFUSE_API Expr gelu(const Expr& x);

HIPFUSE_API Expr trunc(const Expr& x);
HIPFUSE_API Expr sign(const Expr& x);
HIPFUSE_API Expr signbit(const Expr& x);
HIPFUSE_API Expr square(const Expr& x);
HIPFUSE_API Expr cbrt(const Expr& x);
HIPFUSE_API Expr exp2(const Expr& x);
HIPFUSE_API Expr log2(const Expr& x);
HIPFUSE_API Expr log10(const Expr& x);
HIPFUSE_API Expr asin(const Expr& x);
HIPFUSE_API Expr acos(const Expr& x);
HIPFUSE_API Expr atan(const Expr& x);
HIPFUSE_API Expr sinh(const Expr& x);
HIPFUSE_API Expr cosh(const Expr& x);
HIPFUSE_API Expr asinh(const Expr& x);
HIPFUSE_API Expr acosh(const Expr& x);
HIPFUSE_API Expr atanh(const Expr& x);
HIPFUSE_API Expr erfc(const Expr& x);
HIPFUSE_API Expr isnan(const Expr& x);
HIPFUSE_API Expr isinf(const Expr& x);
HIPFUSE_API Expr isfinite(const Expr& x);
HIPFUSE_API Expr floor_divide(const Expr& a, const Expr& b);
HIPFUSE_API Expr remainder(const Expr& a, const Expr& b);
HIPFUSE_API Expr atan2(const Expr& a, const Expr& b);
HIPFUSE_API Expr hypot(const Expr& a, const Expr& b);
HIPFUSE_API Expr copysign(const Expr& a, const Expr& b);
HIPFUSE_API Expr nextafter(const Expr& a, const Expr& b);
HIPFUSE_API Expr logaddexp(const Expr& a, const Expr& b);
HIPFUSE_API Expr lerp(const Expr& start, const Expr& end, const Expr& weight);
HIPFUSE_API Expr isclose(const Expr& a, const Expr& b, const Expr& relative = 1e-5,
                         const Expr& absolute = 1e-8);
/// By default the infinities become the type's largest and lowest numbers.
HIPFUSE_API Expr nan_to_num(const Expr& x, const Expr& nan = 0, const std::optional<Expr>& positive = {},
                            const std::optional<Expr>& negative = {});

// Random numbers, which depend on the seed, the offset and an element's row-major place alone. The seed and
// the offset are integers: numbers, run-time scalars or inputs of one element.

/// From 0 up to but not including 1.
HIPFUSE_API Expr uniform(Graph& graph, const Shape& shape, const Expr& seed, const Expr& offset,
                         DataType type = DataType::FLOAT);
HIPFUSE_API Expr normal(Graph& graph, const Shape& shape, const Expr& seed, const Expr& offset,
                        DataType type = DataType::FLOAT);
/// In the type of `x` and in its shape, which may vary.
HIPFUSE_API Expr uniform_like(const Expr& x, const Expr& seed, const Expr& offset);
HIPFUSE_API Expr normal_like(const Expr& x, const Expr& seed, const Expr& offset);
/// Zero with the given probability, and else `x / (1 - probability)`.
HIPFUSE_API Expr dropout(const Expr& x, const Expr& probability, const Expr& seed, const Expr& offset);

// Reductions

/// One axis, a list of them, or by default all.
struct Axes {
    Axes() = default;
    Axes(std::int64_t axis) : list(Shape{axis}) {}
    Axes(std::initializer_list<std::int64_t> axes) : list(axes) {}
    Axes(Shape axes) : list(std::move(axes)) {}
    std::optional<Shape> list;
};

/// For `sum(x, -1, keepdims)`, which leaves the axis with a length of 1.
inline constexpr bool keepdims = true;

/// Any mode. Sums and products of integers and booleans are int64.
HIPFUSE_API Expr reduction(ReductionMode mode, const Expr& x, const Axes& axes = {}, bool keep = false);
HIPFUSE_API Expr sum(const Expr& x, const Axes& axes = {}, bool keep = false);
HIPFUSE_API Expr mean(const Expr& x, const Axes& axes = {}, bool keep = false);
HIPFUSE_API Expr max(const Expr& x, const Axes& axes = {}, bool keep = false);
HIPFUSE_API Expr min(const Expr& x, const Axes& axes = {}, bool keep = false);

/// The first place of the greatest or least element, or of a NaN, as int64. Several axes count in row-major
/// order.
HIPFUSE_API Expr argmax(const Expr& x, const Axes& axes = {}, bool keep = false);
HIPFUSE_API Expr argmin(const Expr& x, const Axes& axes = {}, bool keep = false);
/// Divides by the number of elements less `correction`.
HIPFUSE_API Expr var(const Expr& x, const Axes& axes = {}, bool keep = false, double correction = 0);
HIPFUSE_API Expr logsumexp(const Expr& x, const Axes& axes = {}, bool keep = false);

/// Each element is the reduction, by ADD, MUL, MIN or MAX, of those up to it along the axis.
HIPFUSE_API Expr scan(ReductionMode mode, const Expr& x, std::int64_t axis);
HIPFUSE_API Expr cumsum(const Expr& x, std::int64_t axis);
HIPFUSE_API Expr cumprod(const Expr& x, std::int64_t axis);
HIPFUSE_API Expr cummax(const Expr& x, std::int64_t axis);
HIPFUSE_API Expr cummin(const Expr& x, std::int64_t axis);

// Views, which are valid on computed values and move no memory

/// One dim may be -1, for what the others leave.
HIPFUSE_API Expr reshape(const Expr& x, const Shape& shape);
HIPFUSE_API Expr broadcast_to(const Expr& x, const Shape& shape);
/// Axis i of the result is axis order[i] of `x`.
HIPFUSE_API Expr permute(const Expr& x, const Shape& order);
/// Python's `start:stop:step` along the axis, with `{}` for a bound that is left out.
HIPFUSE_API Expr slice(const Expr& x, std::int64_t axis, std::optional<std::int64_t> start,
                       std::optional<std::int64_t> stop, std::int64_t step = 1);
HIPFUSE_API Expr concat(const std::vector<Expr>& parts, std::int64_t axis);
/// The two halves along an axis of even length: `auto [gate, up] = halves(x, -1);`.
HIPFUSE_API std::pair<Expr, Expr> halves(const Expr& x, std::int64_t axis);

// Padded loads, which move no memory either

struct Width {
    std::int64_t before = 0;  // a negative width crops
    std::int64_t after = 0;
};

/// One width for each axis. The fill is a scalar.
HIPFUSE_API Expr pad(const Expr& x, const std::vector<Width>& widths, PadMode mode = PadMode::CONSTANT,
                     const Expr& fill = 0);
/// Moves each element `shift` places on, and those that leave the axis to its other end.
HIPFUSE_API Expr roll(const Expr& x, std::int64_t shift, std::int64_t axis);
/// Zeroes the last two axes above, or below, the diagonal that starts in this column.
HIPFUSE_API Expr tril(const Expr& x, std::int64_t diagonal = 0);
HIPFUSE_API Expr triu(const Expr& x, std::int64_t diagonal = 0);

struct Slice {
    std::int64_t axis = 0;
    std::optional<std::int64_t> start;
    std::optional<std::int64_t> stop;
    std::int64_t step = 1;
};

/// The base, with the values in place of its slices along one or more axes.
HIPFUSE_API Expr assign_slice(const Expr& base, const std::vector<Slice>& slices, const Expr& values);

// Indexing by an int32 or int64 tensor, for which a negative index is out of range. See OutOfRange.

/// NumPy's `take_along_axis` if the index has the source's rank, and otherwise its `take`.
HIPFUSE_API Expr gather(const Expr& source, const Expr& index, std::int64_t axis,
                        OutOfRange out_of_range = OutOfRange::ERROR);
/// Writes the values where `gather(target, index, axis)` would read them, and leaves the rest of the target
/// alone. The target is a new output of this shape, in the values' type. Of several writes to a place, the
/// last wins.
HIPFUSE_API TensorPtr scatter(const Expr& values, const Expr& index, std::int64_t axis,
                              const std::string& name, const Shape& shape, const Shape& strides = {},
                              const ScatterOptions& options = {});
/// The same onto a base, whose type and shape the result has. If the base is an input and the result an
/// output at the same address, only the values are written.
HIPFUSE_API Expr scatter_onto(const Expr& base, const Expr& index, const Expr& values, std::int64_t axis,
                              const ScatterOptions& options = {});

// Indexing as NumPy has it: by any integer type, where a negative index counts from the end.

HIPFUSE_API Expr take(const Expr& x, const Expr& index, std::int64_t axis,
                      OutOfRange out_of_range = OutOfRange::ERROR);
HIPFUSE_API Expr take_along_axis(const Expr& x, const Expr& index, std::int64_t axis,
                                 OutOfRange out_of_range = OutOfRange::ERROR);
/// `index_by(x, {i, j}, {1, 2})` is `x[:, i, j]`.
HIPFUSE_API Expr index_by(const Expr& x, const std::vector<Expr>& indices, const Shape& axes,
                          OutOfRange out_of_range = OutOfRange::ERROR);
/// Each is `scatter_onto` at the places that `take_along_axis`, or `index_by`, would read.
HIPFUSE_API Expr put_along_axis(const Expr& base, const Expr& index, const Expr& values, std::int64_t axis,
                                const ScatterOptions& options = {});
HIPFUSE_API Expr index_put(const Expr& base, const std::vector<Expr>& indices, const Shape& axes,
                           const Expr& values, const ScatterOptions& options = {});

// Gradients, which are expressions like any other

struct GradOptions {
    /// The gradient of `y`, which broadcasts to it. Without one, `y` must be a single element.
    std::optional<Expr> seed;
    /// For the sums that a gather's gradient scatters. See ScatterOptions.
    bool is_deterministic = false;
};

/// The gradient of `y` for each floating value, in that value's shape and type. It is zero for one that `y`
/// does not depend on.
HIPFUSE_API std::vector<Expr> grad(const Expr& y, const std::vector<Expr>& values,
                                   const GradOptions& options = {});
/// The same value, which gradients take for a constant.
HIPFUSE_API Expr stop_gradient(const Expr& x);

}  // namespace hipfuse::ops
