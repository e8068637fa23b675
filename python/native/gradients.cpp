// The Builder's gradients, and the copies of a graph that backward passes and batches are made from.
#include "codegen/grad/replay.hpp"
#include "python/native/bindings.hpp"

namespace hipfuse::python {
namespace {

using Value = Builder::Value;
using Values = Builder::Values;
using Differentiating = std::pair<bool, bool>;  // the fields of grad::Options

}  // namespace

void bind_gradients(nb::class_<Builder>& builder) {
    builder.def("type", [](const Builder& own, Value x) { return static_cast<int>(own.type(x)); })
        .def("redirect_gradient", &Builder::redirect_gradient)
        .def("set_slope",
             [](Builder& own, Value x, int place, Value slope) {
                 own.notes().stand_ins.at(x.tensor).slopes[place] = slope.tensor;
                 return x;
             })
        .def("mark_boundary",
             [](Builder& own, Value x) {
                 own.notes().boundaries.insert(x.tensor);
                 return x;
             })
        .def("depend_on", grad::depend_on)
        .def("gradients",
             [](Builder& own, const std::vector<std::pair<Value, Value>>& pairs, const Values& variables,
                const Differentiating& options) {
                 std::vector<grad::Seed> seeds;
                 for (const auto& [result, gradient] : pairs) seeds.push_back({result, gradient});
                 return grad::gradients(own, seeds, variables, {options.first, options.second});
             })
        .def("needs",
             [](const Builder& own, const Values& results, const Values& variables, const Values& sources,
                const Differentiating& options) {
                 grad::Needs needs =
                     grad::needs_of(own, results, variables, sources, {options.first, options.second});
                 return std::pair(std::move(needs.reductions), std::move(needs.sources));
             })
        .def("free_symbols", grad::free_symbols)
        .def("include", [](Builder& own, const Builder& other, const Extents& symbols,
                           const std::vector<std::pair<Value, std::optional<Value>>>& given,
                           const Values& wanted, const Extents& batch, bool checks_indices) {
            return grad::include(own, other, {symbols, given, batch, checks_indices}, wanted);
        });
}

}  // namespace hipfuse::python
