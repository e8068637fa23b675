// Graphs and their expressions. Types cross as numbers, and modes as names.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <hipfuse/ops.hpp>

#include "python/native/bindings.hpp"

namespace hipfuse::python {
namespace {

using ops::Expr;
using ops::Shape;

#define HIPFUSE_NAMED(mode) {#mode, Mode::mode}

PointwiseMode pointwise_mode(const std::string& name) {
    using Mode = PointwiseMode;
    // clang-format off
    static const std::map<std::string, Mode> modes{
        HIPFUSE_NAMED(ABS), HIPFUSE_NAMED(ADD), HIPFUSE_NAMED(ADD_SQUARE), HIPFUSE_NAMED(CEIL),
        HIPFUSE_NAMED(CMP_EQ), HIPFUSE_NAMED(CMP_GE), HIPFUSE_NAMED(CMP_GT), HIPFUSE_NAMED(CMP_LE),
        HIPFUSE_NAMED(CMP_LT), HIPFUSE_NAMED(CMP_NEQ), HIPFUSE_NAMED(COS), HIPFUSE_NAMED(DIV),
        HIPFUSE_NAMED(ELU_BWD), HIPFUSE_NAMED(ELU_FWD), HIPFUSE_NAMED(ERF), HIPFUSE_NAMED(EXP),
        HIPFUSE_NAMED(EXPM1), HIPFUSE_NAMED(FLOOR), HIPFUSE_NAMED(GELU_APPROX_TANH_BWD),
        HIPFUSE_NAMED(GELU_APPROX_TANH_FWD), HIPFUSE_NAMED(GELU_BWD), HIPFUSE_NAMED(GELU_FWD),
        HIPFUSE_NAMED(LOG), HIPFUSE_NAMED(LOG1P), HIPFUSE_NAMED(LOGICAL_AND), HIPFUSE_NAMED(LOGICAL_NOT),
        HIPFUSE_NAMED(LOGICAL_OR), HIPFUSE_NAMED(MAX), HIPFUSE_NAMED(MIN), HIPFUSE_NAMED(MOD),
        HIPFUSE_NAMED(MUL), HIPFUSE_NAMED(NEG), HIPFUSE_NAMED(POW), HIPFUSE_NAMED(RECIPROCAL),
        HIPFUSE_NAMED(RELU_BWD), HIPFUSE_NAMED(RELU_FWD), HIPFUSE_NAMED(ROUND), HIPFUSE_NAMED(RSQRT),
        HIPFUSE_NAMED(SHIFT_LEFT), HIPFUSE_NAMED(SHIFT_RIGHT), HIPFUSE_NAMED(SHIFT_RIGHT_LOGICAL),
        HIPFUSE_NAMED(SIGMOID_BWD), HIPFUSE_NAMED(SIGMOID_FWD), HIPFUSE_NAMED(SIN),
        HIPFUSE_NAMED(SOFTPLUS_BWD), HIPFUSE_NAMED(SOFTPLUS_FWD), HIPFUSE_NAMED(SQRT), HIPFUSE_NAMED(SUB),
        HIPFUSE_NAMED(SWISH_BWD), HIPFUSE_NAMED(SWISH_FWD), HIPFUSE_NAMED(TAN), HIPFUSE_NAMED(TANH_BWD),
        HIPFUSE_NAMED(TANH_FWD)};
    // clang-format on
    return modes.at(name);
}

ReductionMode reduction_mode(const std::string& name) {
    using Mode = ReductionMode;
    static const std::map<std::string, Mode> modes{
        HIPFUSE_NAMED(ADD),   HIPFUSE_NAMED(MUL),   HIPFUSE_NAMED(MIN),
        HIPFUSE_NAMED(MAX),   HIPFUSE_NAMED(AMAX),  HIPFUSE_NAMED(AVG),
        HIPFUSE_NAMED(NORM1), HIPFUSE_NAMED(NORM2), HIPFUSE_NAMED(MUL_NO_ZEROS)};
    return modes.at(name);
}

Expr pointwise(const std::string& mode, const std::vector<Expr>& operands,
               const std::map<std::string, float>& parameters) {
    const auto given = [&](const char* name) {
        return parameters.contains(name) ? std::optional(parameters.at(name)) : std::nullopt;
    };
    PointwiseAttributes attributes;
    attributes.mode = pointwise_mode(mode);
    attributes.relu_lower_clip = given("relu_lower_clip");
    attributes.relu_upper_clip = given("relu_upper_clip");
    attributes.relu_lower_clip_slope = given("relu_lower_clip_slope");
    attributes.swish_beta = given("swish_beta");
    attributes.elu_alpha = given("elu_alpha");
    attributes.softplus_beta = given("softplus_beta");
    return ops::pointwise(attributes, operands);
}

/// Calls `use` with a Python number as a bool, an integer or a double.
template <class Use>
Expr with_number(nb::handle value, Use use) {
    if (nb::isinstance<nb::bool_>(value)) return use(nb::cast<bool>(value));
    if (nb::isinstance<nb::int_>(value)) return use(nb::cast<std::int64_t>(value));
    return use(nb::cast<double>(value));
}

/// A number that can be computed with on its own, and still takes the type of a tensor that it meets.
Expr weak_constant(Graph& graph, nb::handle value) {
    return with_number(value, [&](auto number) {
        Expr scalar = ops::runtime_scalar(graph, "constant", Expr(number).type());
        scalar.tensor()->set_value(number);
        return scalar;
    });
}

Expr with_uid(Expr x, std::int64_t uid) {
    x.tensor()->set_uid(uid);
    return x;
}

/// Gives the size of the workspace.
std::int64_t build(Graph& graph, const Handle& handle, bool takes_shapes) {
    const nb::gil_scoped_release unlocked;
    check(graph.set_override_shape_enabled(takes_shapes).build(handle));
    std::int64_t bytes = 0;
    check(graph.get_workspace_size(bytes));
    return bytes;
}

template <class Form>
Form serialized(Graph& graph) {
    Form form;
    check(graph.serialize(form));
    return form;
}

void bind_ends(nb::module_& module) {
    using Name = const std::string&;
    using Uid = std::int64_t;
    module.def("input",
               [](Graph& graph, Name name, Uid uid, int type, const Shape& shape, const Shape& strides) {
                   return with_uid(ops::input(graph, name, static_cast<DataType>(type), shape, strides), uid);
               });
    module.def("runtime_scalar", [](Graph& graph, Name name, Uid uid) {
        return with_uid(ops::runtime_scalar(graph, name, DataType::DOUBLE), uid);
    });
    module.def("number",
               [](nb::handle value) { return with_number(value, [](auto number) { return Expr(number); }); });
    module.def("weak_constant", weak_constant);
    module.def("output", [](const Expr& x, Name name, Uid uid, const Shape& strides) {
        ops::output(x, name, strides)->set_uid(uid);
    });
    module.def("scatter", [](const Expr& values, const Expr& index, int axis, Name name, Uid uid,
                             const Shape& shape, const Shape& strides) {
        ops::scatter(values, index, axis, name, shape, strides, {OutOfRange::SKIP})->set_uid(uid);
    });
}

void bind_operations(nb::module_& module) {
    using X = const Expr&;
    module.def("pointwise", pointwise);
    module.def("reduction", [](X x, const std::string& mode, const Shape& axes, bool keepdims) {
        return ops::reduction(reduction_mode(mode), x, axes, keepdims);
    });
    module.def("cast", [](X x, int type) { return ops::cast(x, static_cast<DataType>(type)); });
    module.def("bitcast", [](X x, int type) { return ops::bitcast(x, static_cast<DataType>(type)); });
    module.def("indices",
               [](X x, int axis, int type) { return ops::indices(x, axis, static_cast<DataType>(type)); });
    module.def("where", ops::where);
    module.def("bitwise_and", ops::operator&);
    module.def("bitwise_or", ops::operator|);
    module.def("bitwise_xor", ops::operator^);
    module.def("invert", ops::operator~);
    module.def("reshape", ops::reshape);
    module.def("broadcast_to", ops::broadcast_to);
    module.def("permute", ops::permute);
    module.def("slice", ops::slice, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
    module.def("concat", ops::concat);
    module.def("gather", [](X x, X index, std::int64_t axis) { return ops::gather(x, index, axis, OutOfRange::SKIP); });
}

}  // namespace

void bind_graphs(nb::module_& module) {
    nb::class_<Handle>(module, "Handle").def("__init__", [](Handle* self, const std::string& device) {
        Handle opened;
        {
            const nb::gil_scoped_release unlocked;
            check(opened.open(device));
        }
        new (self) Handle(std::move(opened));
    });
    nb::class_<Graph>(module, "Graph")
        .def(nb::init<>())
        .def("set_name", [](Graph& graph, const std::string& name) { graph.set_name(name); })
        .def("build", build)
        .def("to_json", serialized<std::string>)
        .def("to_binary", [](Graph& graph) {
            const auto bytes = serialized<std::vector<std::uint8_t>>(graph);
            return nb::bytes(bytes.data(), bytes.size());
        });
    nb::class_<Expr>(module, "Expr")
        .def_prop_ro("shape", &Expr::shape)
        .def_prop_ro("type", [](const Expr& x) { return static_cast<int>(x.type()); });
    bind_ends(module);
    bind_operations(module);
}

}  // namespace hipfuse::python
