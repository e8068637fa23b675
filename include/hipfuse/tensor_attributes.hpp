#pragma once

#include <cstdint>
#include <hipfuse/error.hpp>
#include <hipfuse/graph_attributes.hpp>
#include <hipfuse/types.hpp>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace hipfuse {
namespace detail {

template <class Scalar>
inline constexpr DataType scalar_data_type = std::is_same_v<Scalar, float>          ? DataType::FLOAT
                                             : std::is_same_v<Scalar, double>       ? DataType::DOUBLE
                                             : std::is_same_v<Scalar, half>         ? DataType::HALF
                                             : std::is_same_v<Scalar, bfloat16>     ? DataType::BFLOAT16
                                             : std::is_same_v<Scalar, std::uint8_t> ? DataType::UINT8
                                             : std::is_same_v<Scalar, std::int8_t>  ? DataType::INT8
                                             : std::is_same_v<Scalar, std::int32_t> ? DataType::INT32
                                             : std::is_same_v<Scalar, std::int64_t> ? DataType::INT64
                                             : std::is_same_v<Scalar, bool>         ? DataType::BOOLEAN
                                                                                    : DataType::NOT_SET;

template <class Scalar>
using IfScalar = std::enable_if_t<scalar_data_type<Scalar> != DataType::NOT_SET>;

}  // namespace detail

/// Describes a tensor, or a scalar passed by value. It owns no memory. Strides count elements.
class HIPFUSE_API TensorAttributes {
public:
    using Value = std::variant<float, double, half, bfloat16, std::uint8_t, std::int8_t, std::int32_t,
                               std::int64_t, bool>;

    using pass_by_values_t = Value;
    using ValueVariant = std::variant<std::monostate, float, double, half, bfloat16, std::uint8_t,
                                      std::int8_t, std::int32_t, std::int64_t, bool>;
    using uid_t = std::int64_t;

    TensorAttributes() = default;

    /// A scalar. A run-time one has this value in an execution that gives it no pointer.
    template <class Scalar, class = detail::IfScalar<Scalar>>
    TensorAttributes(Scalar value, ScalarType kind = ScalarType::COMPILE_TIME_CONST) {
        set_value(value);
        is_runtime_scalar_ = kind == ScalarType::RUNTIME_PARAM;
    }

    TensorAttributes& set_name(const std::string& name) { return set(name_, name); }
    TensorAttributes& set_uid(std::int64_t uid) { return set(uid_, uid); }
    TensorAttributes& clear_uid() { return set(uid_, std::nullopt); }
    TensorAttributes& set_data_type(DataType type) { return set(type_, type); }
    TensorAttributes& set_dim(const std::vector<std::int64_t>& dims) { return set(dims_, dims); }
    TensorAttributes& set_stride(const std::vector<std::int64_t>& strides) { return set(strides_, strides); }
    TensorAttributes& set_is_virtual(bool is_virtual) { return set(is_virtual_, is_virtual); }
    TensorAttributes& set_output(bool is_output) { return set_is_virtual(!is_output); }
    /// In bytes. Kernels need only an element's, so it is checked and kept for hipDNN.
    TensorAttributes& set_alignment(std::int64_t bytes) { return set(alignment_, bytes); }
    /// A graph that has such a tensor is refused.
    TensorAttributes& set_ragged_offset(const std::shared_ptr<TensorAttributes>& offsets) {
        return set(ragged_offset_, offsets);
    }

    const std::string& get_name() const { return name_; }
    /// 0 when none is set, although 0 is also a valid uid.
    std::int64_t get_uid() const { return uid_.value_or(0); }
    bool has_uid() const { return uid_.has_value(); }
    DataType get_data_type() const { return type_; }
    const std::vector<std::int64_t>& get_dim() const { return dims_; }
    const std::vector<std::int64_t>& get_stride() const { return strides_; }
    bool get_is_virtual() const { return is_virtual_; }
    std::int64_t get_alignment() const { return alignment_; }
    std::shared_ptr<TensorAttributes> get_ragged_offset() const { return ragged_offset_; }
    /// The product of the dims, or -1 if it overflows.
    std::int64_t get_volume() const;

    /// Makes this a constant, which travels in the graph and needs no pointer. Sets the type, dims and
    /// strides.
    template <class Scalar, class = detail::IfScalar<Scalar>>
    TensorAttributes& set_value(Scalar value) {
        value_.emplace(std::in_place_type<Scalar>, value);
        is_runtime_scalar_ = false;
        return set_data_type(detail::scalar_data_type<Scalar>).set_dim({1}).set_stride({1});
    }
    template <class Scalar, class = detail::IfScalar<Scalar>>
    TensorAttributes& set_compile_time_constant(Scalar value) {
        return set_value(value);
    }
    TensorAttributes& set_compile_time_constant(const Value& value) {
        return std::visit([this](auto own) -> TensorAttributes& { return set_value(own); }, value);
    }
    TensorAttributes& clear_value() { return set(value_, std::nullopt); }

    /// Makes this a scalar that each execution reads through a host pointer.
    TensorAttributes& set_as_runtime_parameter() { return clear_value().set_is_pass_by_value(true); }
    /// The same, or its reverse, but any value stays, and serves where no pointer is given.
    TensorAttributes& set_is_pass_by_value(bool is_runtime_scalar) {
        return set(is_runtime_scalar_, is_runtime_scalar);
    }

    const std::optional<Value>& get_value() const { return value_; }
    ValueVariant get_value_variant() const {
        const auto widen = [](auto own) { return ValueVariant(std::in_place_type<decltype(own)>, own); };
        return value_ ? std::visit(widen, *value_) : ValueVariant();
    }
    /// Whether there is a value.
    bool get_pass_by_value() const { return value_.has_value(); }
    /// The value, if it has exactly this type.
    template <class Scalar>
    std::optional<Scalar> get_pass_by_value() const {
        const Scalar* value = value_ ? std::get_if<Scalar>(&*value_) : nullptr;
        return value != nullptr ? std::optional<Scalar>(*value) : std::nullopt;
    }
    std::optional<Value> get_compile_time_constant() const {
        return is_runtime_scalar_ ? std::nullopt : value_;
    }
    template <class Scalar>
    std::optional<Scalar> get_compile_time_constant() const {
        return is_runtime_scalar_ ? std::nullopt : get_pass_by_value<Scalar>();
    }
    bool get_has_compile_time_constant() const { return value_ && !is_runtime_scalar_; }
    bool get_is_runtime_pass_by_value() const { return is_runtime_scalar_; }
    /// Whether this is a scalar of either kind.
    bool get_is_pass_by_value() const { return value_ || is_runtime_scalar_; }

    /// Takes the graph's type if none is set.
    TensorAttributes& fill_from_context(const GraphAttributes& graph) {
        if (type_ != DataType::NOT_SET) return *this;
        return set_data_type(is_virtual_ ? graph.get_intermediate_data_type() : graph.get_io_data_type());
    }

    /// Checks that the type, dims and strides are set and agree.
    Error validate() const;

    /// Compares all but the name and uid.
    bool logicallyEquals(const TensorAttributes& other) const;
    bool operator==(const TensorAttributes& other) const {
        return name_ == other.name_ && uid_ == other.uid_ && logicallyEquals(other);
    }
    bool operator!=(const TensorAttributes& other) const { return !(*this == other); }

private:
    template <class Member, class Given>
    TensorAttributes& set(Member& member, const Given& given) {
        member = given;
        return *this;
    }

    std::string name_;
    std::optional<std::int64_t> uid_;
    DataType type_ = DataType::NOT_SET;
    std::vector<std::int64_t> dims_;
    std::vector<std::int64_t> strides_;
    bool is_virtual_ = false;
    bool is_runtime_scalar_ = false;
    std::optional<Value> value_;
    std::int64_t alignment_ = 16;
    std::shared_ptr<TensorAttributes> ragged_offset_;
};

/// Nodes share a tensor by holding the same pointer.
using TensorPtr = std::shared_ptr<TensorAttributes>;

}  // namespace hipfuse
