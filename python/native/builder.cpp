// The Builder and its composites. Types and modes come as the numbers of their tables, and options as words.
#include "codegen/base/failure.hpp"
#include "codegen/base/index_modes.hpp"
#include "codegen/compile.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/functions.hpp"
#include "codegen/graph/indexing.hpp"
#include "codegen/graph/padding.hpp"
#include "codegen/graph/pruning.hpp"
#include "codegen/graph/random_numbers.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "codegen/graph/statistics.hpp"
#include "codegen/program/explanation.hpp"
#include "python/native/bindings.hpp"
#include "src/backend/backend.hpp"
#include "src/formats/graph_file.hpp"

namespace hipfuse::python {
namespace {

using Value = Builder::Value;
using Values = Builder::Values;
using Word = std::string_view;
using Cut = std::tuple<Extent, Extent, std::int64_t>;  // start, count and step
using Writing = std::tuple<Word, bool, int, bool>;     // the fields of ScatterOptions

DataType type(int number) { return static_cast<DataType>(number); }

template <class Rows>
auto named(const Rows& rows, Word option, Word word) {
    std::string words;
    for (const auto& row : rows) {
        if (row.name == word) return row.mode;
        words += fmt::format("{}{:?}", words.empty() ? "" : " or ", row.name);
    }
    fail(ErrorCode::INVALID_VALUE, "{} must be {}, not {:?}", option, words, word);
}

OutOfRange rule(Word word) { return named(out_of_range_rules, "out_of_range", word); }

ScatterOptions options_of(const Writing& given) {
    const auto& [out_of_range, unique, combine, is_deterministic] = given;
    return {rule(out_of_range), unique, static_cast<ReductionMode>(combine), is_deterministic};
}

Value pointwise(Builder& builder, int mode, const Values& operands, int compute, int result,
                const std::vector<std::pair<Word, float>>& parameters) {
    PointwiseOp op{static_cast<PointwiseMode>(mode)};
    PointwiseOp::attributes(op, [&]<class Field>(Word name, Field& field) {
        if constexpr (std::is_same_v<Field, std::optional<float>>) {
            for (const auto& [key, value] : parameters) field = key == name ? value : field;
        }
    });
    return builder.pointwise(op, operands, type(compute), type(result));
}

void bind_extents(nb::module_& module, nb::class_<Builder>& builder) {
    const auto add = [](const Formula& a, const Extent& b) { return a.extent + b; };
    const auto multiply = [](const Formula& a, const Extent& b) { return a.extent * b; };
    nb::class_<Formula>(module, "Extent")
        .def("__add__", add, nb::is_operator())
        .def("__radd__", add, nb::is_operator())
        .def("__mul__", multiply, nb::is_operator())
        .def("__rmul__", multiply, nb::is_operator())
        .def(
            "__eq__", [](const Formula& a, const Extent& b) { return a.extent == b; }, nb::is_operator())
        .def("__hash__", [](const Formula& a) { return a.extent.weight(); })
        .def("__repr__", [](const Formula& a) { return to_text(a.extent); });
    module.def("floor_quotient", floor_quotient);
    module.def("least_of", least_of);
    builder
        .def("symbol", [](Builder& own, std::int64_t hint,
                          std::int64_t least) { return own.symbols().add({hint, least}); })
        .def("integer", &Builder::integer)
        .def("simplified", [](Builder& own, const Extent& a) { return own.symbols().simplified(a); })
        .def("hint", [](Builder& own, const Extent& a) { return own.symbols().hint(a); })
        .def("fix", [](Builder& own, const Extent& a) { return own.symbols().fix(a); })
        .def("is_equal",
             [](Builder& own, const Extent& a, const Extent& b) { return own.symbols().is_equal(a, b); })
        .def("is_at_most",
             [](Builder& own, const Extent& a, const Extent& b) { return own.symbols().is_at_most(a, b); })
        .def("shape", &Builder::shape)
        .def("broadcast_shapes", [](Builder& own, const Extents& a, const Extents& b) {
            return broadcast_shapes(own.symbols(), a, b);
        });
}

void bind_computing(nb::class_<Builder>& builder) {
    builder
        .def("input", [](Builder& own, const std::string& name, int of, const Extents& shape,
                         const Dims& strides) { return own.input(name, type(of), shape, strides); })
        .def("runtime_scalar",
             [](Builder& own, const std::string& name, int of) { return own.runtime_scalar(name, type(of)); })
        .def("integer_literal",
             [](Builder& own, std::int64_t number, int of) { return own.literal(number, type(of)); })
        .def("float_literal",
             [](Builder& own, double number, int of) { return own.literal(number, type(of)); })
        .def("size", &Builder::size)
        .def("output", [](Builder& own, Value x, const std::string& name, int of,
                          const Dims& strides) { return Value{own.output(x, name, type(of), strides)}; })
        .def("pointwise", pointwise)
        .def("function",
             [](Builder& own, Word name, const Values& operands, int of) {
                 const Value result = apply_function(own, name, operands, type(of));
                 return std::pair(result, static_cast<int>(own.type(result)));
             })
        .def("indices", [](Builder& own, const Extents& shape, std::int64_t axis,
                           int of) { return own.indices(shape, axis, type(of)); })
        .def("reduce",
             [](Builder& own, int mode, Value x, const Dims& axes, bool keeps_axes, int compute, int result) {
                 return own.reduce({static_cast<ReductionMode>(mode)}, x, axes, keeps_axes, type(compute),
                                   type(result));
             })
        .def("scan",
             [](Builder& own, int mode, Value x, std::int64_t axis, int of) {
                 return own.scan({static_cast<ReductionMode>(mode), axis}, x, type(of), type(of));
             })
        .def("centre",
             [](Builder& own, Value x, const Dims& axes, int of) {
                 const Centred centred = centre(own, x, axes, type(of));
                 return std::tuple(centred.deviations, centred.mean, centred.variance);
             })
        .def("random_bits", [](Builder& own, const Extents& shape, Value seed,
                               Value offset) { return random_bits(own, shape, {seed, offset}); })
        .def("random_uniform", [](Builder& own, const Extents& shape, Value seed, Value offset,
                                  int of) { return random_uniform(own, shape, {seed, offset}, type(of)); })
        .def("random_normal", [](Builder& own, const Extents& shape, Value seed, Value offset, int of) {
            return random_normal(own, shape, {seed, offset}, type(of));
        });
}

void bind_views(nb::class_<Builder>& builder) {
    using nb::arg;
    builder.def("reshape", &Builder::reshape)
        .def("broadcast_to", &Builder::broadcast_to)
        .def("permute", &Builder::permute)
        .def(
            "cut_of",
            [](Builder& own, const Extent& length, const std::optional<Extent>& start,
               const std::optional<Extent>& stop, std::int64_t step) {
                const AxisSlice taken = own.part(length, start, stop, step);
                return Cut(taken.start, taken.count, taken.step);
            },
            arg(), arg().none(), arg().none(), arg())
        .def("cut", [](Builder& own, Value x, std::int64_t axis, const Extent& start, const Extent& count,
                       std::int64_t step) { return own.slice(x, {axis, start, count, step}); })
        .def("concat", [](Builder& own, const Values& parts, std::int64_t axis,
                          int of) { return own.concat(parts, axis, type(of)); })
        .def("pad",
             [](Builder& own, Value x, std::int64_t axis, const Extent& before, const Extent& after,
                Word mode, Value fill) {
                 std::vector<PadWidth> widths(own.shape(x).size());
                 widths.at(axis) = {before, after};
                 return pad(own, x, widths, named(pad_modes, "the mode", mode), fill);
             })
        .def("roll", roll)
        .def("tril", tril)
        .def("triu", triu)
        .def("assign_slice", [](Builder& own, Value base,
                                const std::vector<std::pair<std::int64_t, Cut>>& cuts, Value values) {
            std::vector<AxisSlice> slices;
            for (const auto& [axis, cut] : cuts)
                slices.push_back({axis, get<0>(cut), get<1>(cut), get<2>(cut)});
            return assign_slice(own, base, slices, values);
        });
}

void bind_indexing(nb::class_<Builder>& builder) {
    builder
        .def("gather", [](Builder& own, Value x, Value index, std::int64_t axis,
                          Word word) { return own.gather({axis, rule(word)}, x, index); })
        .def("take_along_axis", [](Builder& own, Value x, Value index, std::int64_t axis,
                                   Word word) { return take_along_axis(own, x, index, axis, rule(word)); })
        .def("index_by", [](Builder& own, Value x, const Values& indices, const Dims& axes,
                            Word word) { return index_by(own, x, indices, axes, rule(word)); })
        .def("scatter",
             [](Builder& own, Value base, Value index, Value values, std::int64_t axis,
                const Writing& options) {
                 return scatter_onto(own, base, index, values, axis, options_of(options));
             })
        .def("put_along_axis",
             [](Builder& own, Value base, Value index, Value values, std::int64_t axis,
                const Writing& options) {
                 return put_along_axis(own, base, index, values, axis, options_of(options));
             })
        .def("index_put", [](Builder& own, Value base, const Values& indices, const Dims& axes, Value values,
                             const Writing& options) {
            return index_put(own, base, indices, axes, values, options_of(options));
        });
}

}  // namespace

void bind_builder(nb::module_& module) {
    nb::class_<GraphSpec>(module, "GraphSpec")
        .def("to_json", write_graph_json)
        .def("to_binary",
             [](const GraphSpec& graph) {
                 const std::string bytes = write_graph_binary(graph);
                 return nb::bytes(bytes.data(), bytes.size());
             })
        .def("explain", [](const GraphSpec& graph, Word device) {
            const Target& target = open_device(device)->target();
            return explain_program(graph, target, compile_graph(graph, target));
        });
    nb::class_<Builder> builder(module, "Builder");
    builder
        .def("__init__",
             [](Builder* own, const std::string& name) {
                 new (own) Builder({name, DataType::FLOAT, DataType::FLOAT, DataType::FLOAT});
             })
        .def("finish", [](const Builder& own) { return pruned(at_hints(own.finish())); });
    bind_extents(module, builder);
    bind_computing(builder);
    bind_views(builder);
    bind_indexing(builder);
    bind_gradients(builder);
}

}  // namespace hipfuse::python
